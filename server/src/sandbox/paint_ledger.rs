//! What players below host have done to the terrain.

use std::{collections::BTreeMap, sync::Arc};

use ballpit_protocol::PlayerId;

#[derive(Clone, Default)]
pub struct PaintLedger {
    /// The pixels that each has made solid, less those that they have erased.
    pub solid: Arc<BTreeMap<PlayerId, f64>>,
    /// Whether any of the paint may be theirs, even if it is no longer known whose.
    pub has_any: bool,
}

impl PaintLedger {
    /// For paint from a saved file, which names no authors.
    pub fn of_unknown_paint(has_any: bool) -> Self {
        Self { has_any, ..Self::default() }
    }
}
