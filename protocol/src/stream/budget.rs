//! Bounds what a room spends on encoding, however many different views its clients have.
//!
//! It is a token bucket that counts balls encoded, and gains tokens with each snapshot. While it is
//! in debt, all clients but those of the full stream skip the same snapshots. So their rate falls
//! evenly, and they still share their deltas.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What one snapshot earns, as a multiple of encoding all of its balls once.
const ALLOWANCE: f64 = 2.2;
/// A debt is cut to what this many snapshots earn, so that a crowd joining holds up nobody for long.
const MAX_DEBT: f64 = 8.0;
/// Up to this many balls take some tens of microseconds to encode, and a kilobyte or two to send.
/// Such a world is sent whole and in full if the link allows, and has no budget.
pub(super) const SMALL_WORLD: usize = 2_000;

pub(super) enum Work {
    /// Encoding the whole world's layer.
    Whole,
    /// Finding and gathering a region's balls, which serves for every precision.
    Members,
    /// Encoding a region's layer.
    Region,
}

/// The bucket during one snapshot.
pub(super) struct EncodingBudget {
    /// The tokens when the snapshot was taken, which are negative in debt.
    balance: f64,
    spent: AtomicUsize,
}

impl EncodingBudget {
    pub fn next(before: Option<&Self>, balls: usize) -> Self {
        let left = before.map_or(0.0, |before| before.balance - before.spent.load(Relaxed) as f64);
        let earned = ALLOWANCE * balls as f64;
        let balance = (left + earned).clamp(-MAX_DEBT * earned, MAX_DEBT * earned);
        Self { balance: if balls <= SMALL_WORLD { 0.0 } else { balance }, spent: 0.into() }
    }

    /// The weights are the times that the `views` benchmark shows, relative to the whole world's.
    pub fn spend(&self, work: Work, balls: usize) {
        let tokens = match work {
            Work::Whole => balls,
            Work::Members => balls * 9 / 4,
            Work::Region => balls * 4 / 3 + 600,
        };
        self.spent.fetch_add(tokens, Relaxed);
    }

    pub fn is_in_debt(&self) -> bool {
        self.balance < 0.0
    }
}
