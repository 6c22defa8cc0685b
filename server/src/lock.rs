//! Locking a mutex that several rooms may share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, so that a panic in one room does not spread to the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
