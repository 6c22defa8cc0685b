//! Names memory that the clones of a sandbox share, so that history can count it once.

use std::sync::Arc;

/// Something that clones share until one of them changes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allocation {
    address: usize,
    /// Two versions may share much of this, so it errs on the high side.
    pub bytes: usize,
}

impl Allocation {
    pub(super) fn of<T>(shared: &Arc<T>, bytes: usize) -> Self {
        Self { address: Arc::as_ptr(shared).addr(), bytes }
    }
}
