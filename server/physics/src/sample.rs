//! What most awake balls are like, estimated from a sample. It steers cost, such as the length of
//! spans and the shape of bands.

use glam::IVec2;

use crate::{
    body::{Body, Mode},
    workers::band_count,
};

/// One ball of a sample.
#[derive(Clone, Copy)]
pub struct Sample {
    /// Its position, in whole pixels.
    pub position: IVec2,
    pub slot: u32,
    pub is_free: bool,
    radius: f32,
    /// Its squared speed in `SPEED_STEPS`. Sums of integers don't depend on their order.
    speed_squared: u64,
}

const SPEED_STEPS: f64 = 65_536.0;

impl Sample {
    /// How many of this many `balls` to take.
    pub fn size(balls: usize) -> usize {
        (48 * band_count(balls)).max(64)
    }

    #[inline]
    pub fn of(body: &Body) -> Self {
        Self {
            position: body.position.as_ivec2(),
            slot: body.slot,
            is_free: body.mode == Mode::Ballistic,
            radius: body.radius as f32,
            speed_squared: (body.velocity.length_squared() * SPEED_STEPS) as i64 as u64,
        }
    }

    /// The root mean square of the speeds of `samples`, or 0 if there are none.
    pub fn rms_speed<'a>(samples: impl Iterator<Item = &'a Self>) -> f64 {
        let (sum, count) = samples.fold((0, 0), |(sum, n), own| (sum + own.speed_squared, n + 1));
        (sum as f64 / (SPEED_STEPS * f64::from(count.max(1)))).sqrt()
    }
}

/// What most balls are like.
#[derive(Clone, Copy)]
pub struct TypicalBall {
    /// The median radius.
    pub radius: f64,
    /// The root mean square speed.
    pub speed: f64,
    /// The share of the balls that the contact solver moves.
    pub in_contact: f64,
}

impl TypicalBall {
    pub fn of(samples: &mut [Sample]) -> Self {
        if samples.is_empty() {
            return Self { radius: 1.0, speed: 0.0, in_contact: 0.0 };
        }
        let (count, middle) = (samples.len() as f64, samples.len() / 2);
        let median = samples.select_nth_unstable_by_key(middle, |own| own.radius.to_bits()).1;
        Self {
            radius: median.radius.into(),
            speed: Sample::rms_speed(samples.iter()),
            in_contact: samples.iter().filter(|sample| !sample.is_free).count() as f64 / count,
        }
    }
}
