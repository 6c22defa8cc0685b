//! Where the balls are, and the codec that says so in few bits.
//!
//! Each ball's stride since the last snapshot is of one kind:
//!
//! | Kind | Stride | Extra |
//! |---|---|---|
//! | 0 | near what a collision leaves of free flight on average | two bytes |
//! | 1 | anything else | a pair of numbers |
//! | 2 to 10 | within a step of none | |
//! | 11 to 35 | within two steps of free flight: the last stride, plus gravity | |
//!
//! All of it is in wrapping integers, so both ends agree exactly and no input can overflow.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{
    DecodeError,
    entropy::Packed,
    planes::{Pairs, unzigzag, zigzag},
};
use crate::limits::TICKS_PER_SECOND;

/// Rounding to this grid is off by at most 1/16 px on each axis.
pub const STEPS_PER_PIXEL: f64 = 8.0;

const TURNED: u8 = 0;
const FAR: u8 = 1;
const STILL: Square = Square { first: 2, reach: 1 };
const FLYING: Square = Square { first: 11, reach: 2 };

/// One kind for each offset from a prediction, up to `reach` steps along both axes.
struct Square {
    first: u8,
    reach: i32,
}

impl Square {
    /// The kind for `offset`, or `otherwise` if that is too large.
    fn kind_or(&self, offset: [i32; 2], otherwise: u8) -> u8 {
        let side = 2 * self.reach as u32 + 1;
        let [x, y] = add(offset, [self.reach; 2]).map(|place| place as u32);
        let kind = y.wrapping_mul(side).wrapping_add(x).wrapping_add(self.first.into());
        if (x < side) & (y < side) { kind as u8 } else { otherwise }
    }

    fn offsets(&self) -> impl Iterator<Item = [i32; 2]> {
        let axis = || -self.reach..=self.reach;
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
    /// What a new ball had before it appeared, so that appearing is a jump.
    const ABSENT: Self = Self(0xfe);

    pub fn new(near_terrain: bool, jumps: u8) -> Self {
        Self(jumps << 1 | u8::from(near_terrain))
    }

    pub fn near_terrain(self) -> bool {
        self.0 & 1 == 1
    }

    /// If so, the ball must not be drawn between the two positions.
    pub fn jumped_since(self, before: Self) -> bool {
        (self.0 ^ before.0) > 1
    }
}

/// One entry for each ball, in id order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Motion {
    /// In steps of 1/8 px.
    pub positions: Vec<[i32; 2]>,
    /// How far each moved in the last `ticks`; zero after a jump.
    pub strides: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
    pub ticks: u32,
}

impl Motion {
    pub(super) fn with_capacity(count: usize, ticks: u32) -> Self {
        let pairs = || Vec::with_capacity(count);
        Self { positions: pairs(), strides: pairs(), flags: Vec::with_capacity(count), ticks }
    }

    /// Makes room for new balls.
    pub(super) fn grow(&mut self, count: usize) {
        self.positions.resize(count, [0; 2]);
        self.strides.resize(count, [0; 2]);
        self.flags.resize(count, Flags::ABSENT);
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// In px.
    pub fn position(&self, index: usize) -> [f64; 2] {
        self.positions[index].map(|steps| f64::from(steps) / STEPS_PER_PIXEL)
    }

    /// The mean over its last stride, in px/s.
    #[inline]
    pub fn velocity(&self, index: usize) -> [f64; 2] {
        let seconds = f64::from(self.ticks.max(1)) / f64::from(TICKS_PER_SECOND);
        self.strides[index].map(|steps| f64::from(steps) / STEPS_PER_PIXEL / seconds)
    }

    /// The motion that takes each ball from here to `positions` in `ticks`.
    pub(super) fn then(&self, positions: Vec<[i32; 2]>, flags: Vec<Flags>, ticks: u32) -> Self {
        let moves = positions.iter().zip(&self.positions).zip(flags.iter().zip(&self.flags));
        let strides = moves
            .map(
                |((&to, &from), (now, &before))| {
                    if now.jumped_since(before) { [0; 2] } else { subtract(to, from) }
                },
            )
            .collect();
        Self { positions, strides, flags, ticks }
    }
}

fn add(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])]
}

fn subtract(a: [i32; 2], b: [i32; 2]) -> [i32; 2] {
    [a[0].wrapping_sub(b[0]), a[1].wrapping_sub(b[1])]
}

/// Multiplies by `factor / 256`, to the nearest step.
fn scale(stride: [i32; 2], factor: i32) -> [i32; 2] {
    let scale = |steps: i32| steps.wrapping_mul(factor).wrapping_add(128) >> 8;
    [scale(stride[0]), scale(stride[1])]
}

/// How the next stride follows from the last.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Forecast {
    /// The ratio of their durations, in 1/256.
    stretch: i32,
    /// What gravity adds, in steps.
    fall: [i32; 2],
}

impl Forecast {
    /// In 1/256: what a ball in a gas keeps, on average, of its stride when it collides.
    const PERSISTENCE: i32 = 128;

    fn flight(self, last: [i32; 2]) -> [i32; 2] {
        add(scale(last, self.stretch), self.fall)
    }

    fn turn(flight: [i32; 2]) -> [i32; 2] {
        scale(flight, Self::PERSISTENCE)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct MotionDelta {
    ticks: u32,
    forecast: Forecast,
    kinds: Packed,
    turns: Packed,
    far: Pairs,
    /// Each ball's flags, XOR what they were.
    flips: Packed,
}

impl MotionDelta {
    /// `old` and `new` hold the same balls. `gravity` is in px/s².
    pub fn between(old: &Motion, new: &Motion, gravity: [f64; 2]) -> Self {
        let [last, next] =
            [old, new].map(|motion| f64::from(motion.ticks) / f64::from(TICKS_PER_SECOND));
        let forecast = Forecast {
            stretch: if last > 0.0 { (256.0 * next / last).round() as i32 } else { 0 },
            fall: quantise(gravity.map(|g| g * next * (last + next) / 2.0)),
        };

        // In a gas the kind is a coin toss, so it is chosen without branches.
        let mut kinds = vec![0; new.len()];
        let mut misses = vec![[0_u8; 2]; new.len()];
        let balls = new.positions.iter().zip(&old.positions).zip(&old.strides);
        for (((&to, &from), &last), (kind, miss)) in balls.zip(kinds.iter_mut().zip(&mut misses)) {
            let (stride, flight) = (subtract(to, from), forecast.flight(last));
            let [tx, ty] = subtract(stride, Forecast::turn(flight)).map(zigzag);
            let surprise = if (tx | ty) < 256 { TURNED } else { FAR };
            *kind = STILL.kind_or(stride, FLYING.kind_or(subtract(stride, flight), surprise));
            *miss = [tx as u8, ty as u8];
        }

        let (mut turned, mut far) = (0, Vec::new());
        for (index, &kind) in kinds.iter().enumerate() {
            misses[turned] = misses[index];
            turned += usize::from(kind == TURNED);
            if kind == FAR {
                let stride = subtract(new.positions[index], old.positions[index]);
                far.push(subtract(stride, forecast.flight(old.strides[index])));
            }
        }

        let flips: Vec<u8> = new.flags.iter().zip(&old.flags).map(|(a, b)| a.0 ^ b.0).collect();
        Self {
            ticks: new.ticks,
            forecast,
            kinds: Packed::pack(&kinds),
            turns: Packed::pack(misses[..turned].as_flattened()),
            far: Pairs::pack(&far),
            flips: Packed::pack(&flips),
        }
    }

    pub fn apply(&self, old: &Motion) -> Result<Motion, DecodeError> {
        let count = old.len();
        let kinds = self.kinds.unpack(count)?;
        let total = |wanted| kinds.iter().filter(|&&kind| kind == wanted).count();
        let turns = self.turns.unpack(2 * total(TURNED))?;
        let turns: &[[u8; 2]] = turns.as_chunks().0;
        let mut far = self.far.unpack(total(FAR))?.into_iter();

        let mut offsets = [[0; 2]; 256];
        for square in [STILL, FLYING] {
            let kinds = &mut offsets[square.first.into()..];
            kinds.iter_mut().zip(square.offsets()).for_each(|(slot, offset)| *slot = offset);
        }

        let mut turned = 0;
        let mut positions = old.positions.clone();
        for ((position, &last), &kind) in positions.iter_mut().zip(&old.strides).zip(&kinds) {
            let flight = self.forecast.flight(last);
            let miss = turns.get(turned).map_or([0; 2], |miss| miss.map(|m| unzigzag(m.into())));
            turned += usize::from(kind == TURNED);
            let guess =
                select_unpredictable((STILL.first..FLYING.first).contains(&kind), [0; 2], flight);
            let near = add(guess, offsets[usize::from(kind)]);
            let turn = add(Forecast::turn(flight), miss);
            *position = add(*position, select_unpredictable(kind == TURNED, turn, near));
            if kind == FAR {
                *position = add(*position, far.next().unwrap_or_default());
            }
        }

        let flips = self.flips.unpack(count)?;
        let flags = old.flags.iter().zip(flips).map(|(flags, flip)| Flags(flags.0 ^ flip));
        Ok(old.then(positions, flags.collect(), self.ticks))
    }
}

/// A whole [`Motion`], for a keyframe.
#[derive(Serialize, Deserialize)]
pub(super) struct MotionDump {
    positions: Pairs,
    strides: Pairs,
    flags: Packed,
    ticks: u32,
}

impl MotionDump {
    pub fn pack(motion: &Motion) -> Self {
        Self {
            positions: Pairs::pack(&motion.positions),
            strides: Pairs::pack(&motion.strides),
            flags: Packed::pack(bytemuck::cast_slice(&motion.flags)),
            ticks: motion.ticks,
        }
    }

    pub fn unpack(&self, count: usize) -> Result<Motion, DecodeError> {
        Ok(Motion {
            positions: self.positions.unpack(count)?,
            strides: self.strides.unpack(count)?,
            flags: self.flags.unpack(count)?.into_iter().map(Flags).collect(),
            ticks: self.ticks,
        })
    }
}
