//! A span: the part of a tick that one sort of the grid serves.

use crate::{ball::Body, enclosure::Enclosure, grid::Grid, settings::Settings, workers::Workers};

/// What stays fixed while the balls move through one span.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// In seconds.
    pub duration: f64,
    pub typical: Typical,
    pub settings: &'a Settings,
    pub enclosure: &'a Enclosure,
    pub grid: &'a Grid,
    pub workers: &'a Workers,
}

/// What most balls are like, from a sample. It steers cost, such as the size of cells.
#[derive(Clone, Copy)]
pub struct Typical {
    /// The median.
    pub radius: f64,
    /// The root mean square.
    pub speed: f64,
}

impl Typical {
    pub fn of(bodies: &[Body]) -> Self {
        const SAMPLES: usize = 128;
        let mut radii = [1.0; SAMPLES];
        let (mut count, mut squares) = (0, 0.0);
        for body in bodies.iter().step_by(bodies.len().div_ceil(SAMPLES).max(1)) {
            radii[count] = body.ball.radius;
            count += 1;
            squares += body.ball.velocity.length_squared();
        }
        let radius = *radii[..count.max(1)].select_nth_unstable_by(count / 2, f64::total_cmp).1;
        Self { radius, speed: (squares / count.max(1) as f64).sqrt() }
    }
}
