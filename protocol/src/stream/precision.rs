//! How finely positions are sent: each ball is rounded to a cell of a square grid.
//!
//! Every ball has a grid of its own, shifted by a hash of its id. This is subtractive dither: on a
//! shared grid, a coarse crowd would line up in rows and show moiré against the screen's pixels.
//! A ball's grids are nested, so each cell lies within one cell of any coarser grid.

use serde::{Deserialize, Serialize};

use super::{BallInfo, DecodeError, Motion, STEPS_PER_PIXEL};
use crate::BallId;

/// A cell is 2^n steps wide. A greater precision in this order is a coarser one.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Precision(u8);

impl Precision {
    /// Cells of one step, 1/8 px.
    pub const FULL: Self = Self(0);
    /// Cells of 512 px, which is 1/128 of the largest world.
    pub(super) const COARSEST: Self = Self(12);

    /// The coarsest precision whose cells are at most `px` wide, or else the finest.
    pub(super) fn within(px: f32) -> Self {
        let steps = (px * STEPS_PER_PIXEL as f32) as u32;
        Self(steps.max(1).ilog2() as u8).min(Self::COARSEST)
    }

    /// This precision or the next finer one, whichever has cells of a power of four steps.
    pub(super) fn round_to_even(self) -> Self {
        Self(self.0 & !1)
    }

    /// The width of a cell, in px. A position is off by at most half of that on each axis.
    pub fn cell_size(self) -> f64 {
        f64::from(1 << self.0) / STEPS_PER_PIXEL
    }

    /// How many low bits of a position in steps are left out.
    pub(super) fn shift(self) -> u32 {
        self.0.into()
    }

    /// The precision with cells 2^`levels` times as wide, as far as there is one.
    pub(super) const fn coarser(self, levels: i8) -> Self {
        let level = self.0.saturating_add_signed(levels);
        if level < Self::COARSEST.0 { Self(level) } else { Self::COARSEST }
    }

    /// Every precision from this one to `coarsest`.
    pub(super) fn up_to(self, coarsest: Self) -> impl Iterator<Item = Self> {
        (self.0..=coarsest.0).map(Self)
    }

    pub(super) fn check(self) -> Result<Self, DecodeError> {
        (self <= Self::COARSEST).then_some(self).ok_or(DecodeError::Malformed("no such precision"))
    }

    /// How far a ball's grid is shifted, in steps. The multipliers are those of the R2 sequence,
    /// which spreads neighbouring ids evenly over a square.
    fn dither(self, id: BallId) -> [i32; 2] {
        let shift = |multiplier: u32| ((id.0 as u32).wrapping_mul(multiplier) >> 16) as i32;
        let mask = (1 << self.0) - 1;
        [shift(0xc13f_a9a9) & mask, shift(0x91e1_0da5) & mask]
    }

    fn cell(self, id: BallId, [x, y]: [i32; 2]) -> [i32; 2] {
        let [dx, dy] = self.dither(id);
        [x.wrapping_add(dx) >> self.0, y.wrapping_add(dy) >> self.0]
    }

    /// The middle of a ball's cell, in steps.
    pub(super) fn centre(self, id: BallId, [x, y]: [i32; 2]) -> [i32; 2] {
        let ([dx, dy], half) = (self.dither(id), 1 << self.0 >> 1);
        [(x << self.0).wrapping_add(half - dx), (y << self.0).wrapping_add(half - dy)]
    }

    /// The cell of each of `balls`, from its position in steps.
    pub(super) fn cells(self, balls: &[BallInfo], positions: &[[i32; 2]]) -> Vec<[i32; 2]> {
        if self == Self::FULL {
            return positions.to_vec();
        }
        balls.iter().zip(positions).map(|(ball, &at)| self.cell(ball.id, at)).collect()
    }

    /// Converts the `motion` of `balls` from cells of this precision to cells of `other`.
    pub(super) fn convert(self, other: Self, balls: &[BallInfo], motion: &Motion) -> Motion {
        let position =
            |(ball, &cell): (&BallInfo, _)| other.cell(ball.id, self.centre(ball.id, cell));
        let distance = |cells: i32| (cells << self.0).wrapping_add(1 << other.0 >> 1) >> other.0;
        Motion {
            positions: balls.iter().zip(&motion.positions).map(position).collect(),
            displacements: motion
                .displacements
                .iter()
                .map(|&[x, y]| [distance(x), distance(y)])
                .collect(),
            flags: motion.flags.clone(),
            rotation: motion.rotation.clone(),
            ticks: motion.ticks,
        }
    }
}
