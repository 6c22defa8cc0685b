//! Predicts how many bytes a layer's delta will take, at any precision and after any time.
//!
//! A ball whose next cell is uncertain by `s` cells on each axis costs about 2·log₂(1 + s) bits.
//! The model keeps one figure for how fast that uncertainty grows, and solves for it again from each
//! delta that is sent. So it is right for what was last sent, and near enough for its neighbours.

use super::{Precision, encoder::Cost};

/// The uncertainty grows with this power of the time. It would be 1 if no ball collided twice, and
/// ½ if balls only diffused.
const TIME_EXPONENT: f64 = 0.8;
/// What a dense gas at 100 px/s has, which is assumed until something has been measured.
const INITIAL_SPREAD: f64 = 80.0;

#[derive(Clone, Copy)]
pub(super) struct CostModel {
    /// The uncertainty after one second, in px.
    spread: f64,
}

impl Default for CostModel {
    fn default() -> Self {
        Self { spread: INITIAL_SPREAD }
    }
}

impl CostModel {
    /// The bytes for each ball, `seconds` after a layer that was at the precision `from`.
    pub fn bytes_per_ball(self, from: Precision, to: Precision, seconds: f64) -> f64 {
        let cells = 1.0 + self.spread * seconds.powf(TIME_EXPONENT) / to.cell_size();
        // A finer layer must also say where in its old cell each ball was. The variances add.
        let split = (from.cell_size() / to.cell_size()).max(1.0);
        (cells * cells + split * split - 1.0).log2() / 8.0
    }

    pub fn learn(&mut self, Cost { bytes, balls, precision, micros }: Cost) {
        /// More bits than this for a ball are a message's fixed part, or balls that jumped.
        const MAX_BITS: f64 = 24.0;
        let bits = (8.0 * bytes as f64 / balls.max(1) as f64).min(MAX_BITS);
        let px = ((bits / 2.0).exp2() - 1.0) * precision.cell_size();
        let spread = px / (micros as f64 / 1e6).powf(TIME_EXPONENT);
        self.spread = self.spread.midpoint(spread);
    }
}
