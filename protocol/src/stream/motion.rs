//! Where the balls are, and the predictive coding that says so in few bits.
//!
//! A ball's displacement since the last snapshot is predicted from the one before it. One byte, the
//! kind, says which prediction fits, and often holds the residual too:
//!
//! | Kind | The displacement is | Extra |
//! |---|---|---|
//! | 0 | near what a collision leaves of free flight on average | a residual of two bytes |
//! | 1 | anything else (an escape code) | a residual of any size |
//! | 2 to 10 | within a step of zero | |
//! | 11 to 35 | within two steps of free flight: the last displacement, plus gravity | |
//!
//! On a grid so coarse that collisions are lost in the rounding, those two predictions only compete.
//! Then there is a single one, fitted to the delta by least squares, and kinds 2 to 50 are within
//! three steps of it. A step, here, is a cell of the layer's precision.
//!
//! All of it is in wrapping integers, so both ends agree exactly and no input can overflow.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{
    DecodeError, Precision, Rotation,
    entropy::{PackedBytes, count},
    planes::{PackedPairs, unzigzag, zigzag},
};
use crate::limits::TICKS_PER_SECOND;

/// Rounding to this grid is off by at most 1/16 px on each axis.
pub const STEPS_PER_PIXEL: f64 = 8.0;

const COLLIDED: u8 = 0;
const ESCAPE: u8 = 1;
const STILL: KindRange = KindRange { first: 2, radius: 1 };
const FLYING: KindRange = KindRange { first: 11, radius: 2 };

const NEAR_FIT: KindRange = KindRange { first: 2, radius: 3 };
/// How many balls a prediction is fitted to, and the fewest that a layer must have to be given one.
const SAMPLE: usize = 256;
/// A fitted prediction is used if its residuals have a mean square of at most this many steps.
const MAX_FIT_VARIANCE: f64 = 2.2;

/// A run of kinds: one for each residual of up to `radius` steps along both axes.
struct KindRange {
    first: u8,
    radius: i32,
}

impl KindRange {
    /// The kind for `offset`, or `otherwise` if that is too large.
    fn kind_or(&self, offset: [i32; 2], otherwise: u8) -> u8 {
        let side = 2 * self.radius as u32 + 1;
        let [x, y] = add(offset, [self.radius; 2]).map(|place| place as u32);
        let kind = y.wrapping_mul(side).wrapping_add(x).wrapping_add(self.first.into());
        if (x < side) & (y < side) { kind as u8 } else { otherwise }
    }

    fn offsets(&self) -> impl Iterator<Item = [i32; 2]> {
        let axis = || -self.radius..=self.radius;
        axis().flat_map(move |y| axis().map(move |x| [x, y]))
    }
}

pub fn quantise(position: [f64; 2]) -> [i32; 2] {
    // Adding 1.5 × 2⁵² leaves the nearest integer in the low bits, without a call to `round`.
    position.map(|px| (px * STEPS_PER_PIXEL + 6_755_399_441_055_744.0).to_bits() as i32)
}

/// Whether a ball is near terrain, and a wrapping count of its jumps. A count rather than a
/// flag, so that a client which skipped snapshots still sees that there was one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Flags(u8);

impl Flags {
    /// The flags that a new ball is taken to have had before, so that appearing counts as a jump.
    pub(super) const ABSENT: Self = Self(0xfe);

    pub fn new(near_terrain: bool, jumps: u8) -> Self {
        Self(jumps << 1 | u8::from(near_terrain))
    }

    pub fn near_terrain(self) -> bool {
        self.0 & 1 == 1
    }

    /// Whether the ball was teleported. If so, it must not be interpolated between the two
    /// positions.
    pub fn jumped_since(self, before: Self) -> bool {
        (self.0 ^ before.0) > 1
    }
}

/// Each list has one entry for each ball, in id order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Motion {
    /// Positions, in steps of 1/8 px.
    pub positions: Vec<[i32; 2]>,
    /// How far each ball moved in the last `ticks`, in steps. It is zero after a jump, and if
    /// no tick has passed.
    pub displacements: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
    pub rotation: Rotation,
    pub ticks: u32,
}

impl Motion {
    /// Whether no ball moved or turned in the last `ticks`.
    pub(super) fn is_at_rest(&self) -> bool {
        self.displacements.iter().all(|displacement| *displacement == [0; 2])
            && self.rotation.turned.iter().all(|turned| *turned == 0)
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// A ball's position, in px.
    pub fn position(&self, index: usize) -> [f64; 2] {
        self.positions[index].map(|steps| f64::from(steps) / STEPS_PER_PIXEL)
    }

    /// A ball's mean velocity since the snapshot before, in px/s.
    #[inline]
    pub fn velocity(&self, index: usize) -> [f64; 2] {
        let seconds = f64::from(self.ticks.max(1)) / f64::from(TICKS_PER_SECOND);
        self.displacements[index].map(|steps| f64::from(steps) / STEPS_PER_PIXEL / seconds)
    }

    /// The motion that takes each ball from here to `positions` in `ticks`, with no rotation.
    pub(super) fn advanced_to(
        &self,
        positions: Vec<[i32; 2]>,
        flags: Vec<Flags>,
        ticks: u32,
    ) -> Self {
        let moves = positions.iter().zip(&self.positions).zip(flags.iter().zip(&self.flags));
        let displacements =
            moves
                .map(|((&to, &from), (now, &before))| {
                    if now.jumped_since(before) | (ticks == 0) {
                        [0; 2]
                    } else {
                        subtract(to, from)
                    }
                })
                .collect();
        Self { positions, displacements, flags, rotation: Rotation::default(), ticks }
    }
}

fn add(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])]
}

fn subtract(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0].wrapping_sub(b[0]), a[1].wrapping_sub(b[1])]
}

/// Multiplies by `factor / 256`, to the nearest step.
fn scale(displacement: [i32; 2], factor: i32) -> [i32; 2] {
    let scale = |steps: i32| steps.wrapping_mul(factor).wrapping_add(128) >> 8;
    [scale(displacement[0]), scale(displacement[1])]
}

/// Predicts a ball's next displacement from its last.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Predictor {
    /// How much longer the next interval is than the last, in 1/256 of that.
    stretch: i32,
    /// What gravity adds, in steps.
    gravity: [i32; 2],
}

impl Predictor {
    /// The share of its velocity that a ball in a gas keeps in a collision, on average, in 1/256.
    const PERSISTENCE: i32 = 128;

    /// The predictor that best fits a sample of the balls, if it fits them closely.
    fn fit(old: &Motion, new: &Motion, gravity: [i32; 2]) -> Option<Self> {
        let stride = Some(new.len() / SAMPLE).filter(|&stride| stride > 0)?;
        let (mut last_squares, mut products, mut squares, mut count) = (0.0, 0.0, 0.0, 0.0);
        for (last, &next) in old.displacements.iter().zip(&new.displacements).step_by(stride) {
            for (&last, next) in last.iter().zip(subtract(next, gravity)) {
                let (last, next) = (f64::from(last), f64::from(next));
                (last_squares, products) = (last_squares + last * last, products + last * next);
                (squares, count) = (squares + next * next, count + 1.0);
            }
        }
        let slope = products / last_squares.max(1.0);
        let fit = Self { stretch: (256.0 * (slope - 1.0)).round() as i32, gravity };
        (squares - slope * products <= MAX_FIT_VARIANCE * count).then_some(fit)
    }

    fn flight(self, last: [i32; 2]) -> [i32; 2] {
        add(scale(last, self.stretch.wrapping_add(256)), self.gravity)
    }

    fn after_collision(flight: [i32; 2]) -> [i32; 2] {
        scale(flight, Self::PERSISTENCE)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct MotionDelta {
    ticks: u32,
    predictor: Predictor,
    is_fitted: bool,
    kinds: PackedBytes,
    /// The residuals of the balls of kind `COLLIDED`, and of kind `ESCAPE`.
    collided: PackedBytes,
    escaped: PackedPairs,
    /// Each ball's flags, XOR what they were.
    flag_changes: PackedBytes,
}

impl MotionDelta {
    /// `old` and `new` hold the same balls. `gravity` is in px/s².
    pub fn between(old: &Motion, new: &Motion, gravity: [f64; 2], precision: Precision) -> Self {
        let [last, next] =
            [old, new].map(|motion| f64::from(motion.ticks) / f64::from(TICKS_PER_SECOND));
        let fall = next * (last + next) / 2.0 / f64::from(1 << precision.shift());
        let gravity = quantise(gravity.map(|g| g * fall));
        let fit =
            (precision > Precision::FULL).then(|| Predictor::fit(old, new, gravity)).flatten();
        let stretch = if last > 0.0 { (256.0 * (next / last - 1.0)).round() as i32 } else { 0 };
        let predictor = fit.unwrap_or(Predictor { stretch, gravity });
        let (kinds, mut residuals) = match fit {
            Some(_) => classify(old, new, predictor, |_, off, other| NEAR_FIT.kind_or(off, other)),
            None => classify(old, new, predictor, |moved, off, other| {
                STILL.kind_or(moved, FLYING.kind_or(off, other))
            }),
        };

        let (mut collisions, mut escaped) = (0, Vec::new());
        for (index, &kind) in kinds.iter().enumerate() {
            residuals[collisions] = residuals[index];
            collisions += usize::from(kind == COLLIDED);
            if kind == ESCAPE {
                let displacement = subtract(new.positions[index], old.positions[index]);
                escaped.push(subtract(displacement, predictor.flight(old.displacements[index])));
            }
        }

        let flag_changes: Vec<u8> =
            new.flags.iter().zip(&old.flags).map(|(a, b)| a.0 ^ b.0).collect();
        Self {
            ticks: new.ticks,
            predictor,
            is_fitted: fit.is_some(),
            kinds: PackedBytes::pack(&kinds),
            collided: PackedBytes::pack(residuals[..collisions].as_flattened()),
            escaped: PackedPairs::pack(&escaped),
            flag_changes: PackedBytes::pack(&flag_changes),
        }
    }

    pub fn apply(&self, old: &Motion) -> Result<Motion, DecodeError> {
        let kinds = self.kinds.unpack(old.len())?;
        let collided = self.collided.unpack(2 * count(&kinds, COLLIDED))?;
        let collided: &[[u8; 2]] = collided.as_chunks().0;
        let mut escaped = self.escaped.unpack(count(&kinds, ESCAPE))?.into_iter();

        let mut offsets = [[0; 2]; 256];
        let (ranges, still): (&[KindRange], _) = match self.is_fitted {
            true => (&[NEAR_FIT], 0..0),
            false => (&[STILL, FLYING], STILL.first..FLYING.first),
        };
        for range in ranges {
            let kinds = &mut offsets[range.first.into()..];
            kinds.iter_mut().zip(range.offsets()).for_each(|(slot, offset)| *slot = offset);
        }

        let mut collisions = 0;
        let mut positions = old.positions.clone();
        for ((position, &last), &kind) in positions.iter_mut().zip(&old.displacements).zip(&kinds) {
            let flight = self.predictor.flight(last);
            let residual = collided
                .get(collisions)
                .map_or([0; 2], |residual| residual.map(|m| unzigzag(m.into())));
            collisions += usize::from(kind == COLLIDED);
            let predicted = select_unpredictable(still.contains(&kind), [0; 2], flight);
            let near = add(predicted, offsets[usize::from(kind)]);
            let after_collision = add(Predictor::after_collision(flight), residual);
            *position =
                add(*position, select_unpredictable(kind == COLLIDED, after_collision, near));
            if kind == ESCAPE {
                *position = add(*position, escaped.next().unwrap_or_default());
            }
        }

        let flag_changes = self.flag_changes.unpack(old.len())?;
        let flags =
            old.flags.iter().zip(flag_changes).map(|(flags, change)| Flags(flags.0 ^ change));
        Ok(old.advanced_to(positions, flags.collect(), self.ticks))
    }
}
/// Each ball's kind, and its residual if that kind is `COLLIDED`. `near` gives the kind from the
/// displacement, its difference from the prediction, and the kind to use if neither is small.
fn classify(
    old: &Motion,
    new: &Motion,
    predictor: Predictor,
    near: impl Fn([i32; 2], [i32; 2], u8) -> u8,
) -> (Vec<u8>, Vec<[u8; 2]>) {
    // In a gas the kind is unpredictable, so it is chosen without branches.
    let (mut kinds, mut residuals) = (vec![0; new.len()], vec![[0_u8; 2]; new.len()]);
    let balls = new.positions.iter().zip(&old.positions).zip(&old.displacements);
    for (((&to, &from), &last), (kind, residual)) in balls.zip(kinds.iter_mut().zip(&mut residuals))
    {
        let (displacement, flight) = (subtract(to, from), predictor.flight(last));
        let [tx, ty] = subtract(displacement, Predictor::after_collision(flight)).map(zigzag);
        let fallback = if (tx | ty) < 256 { COLLIDED } else { ESCAPE };
        *kind = near(displacement, subtract(displacement, flight), fallback);
        *residual = [tx as u8, ty as u8];
    }
    (kinds, residuals)
}
