//! Change detection, so that no code has to remember to mark a value as changed.

use std::ops::{Deref, DerefMut};

/// A value with a revision, which rises each time that the value is borrowed mutably.
#[derive(Clone)]
pub struct Tracked<T> {
    value: T,
    revision: u64,
}

impl<T> Tracked<T> {
    pub fn new(value: T) -> Self {
        Self { value, revision: 0 }
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// A clone of the value, without its revision.
    pub fn cloned(&self) -> T
    where
        T: Clone,
    {
        self.value.clone()
    }

    /// For a change that neither a snapshot nor a saved file shows.
    pub fn untracked_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.revision += 1;
        &mut self.value
    }
}

/// A value that is worked out from a [`Tracked`] one, and kept until that changes.
#[derive(Clone)]
pub struct Cached<T>(Option<(u64, T)>);

impl<T> Cached<T> {
    pub const EMPTY: Self = Self(None);

    /// `update` is given the stale value, if there is one, so that it can reuse its memory.
    pub fn get(&mut self, revision: u64, update: impl FnOnce(Option<T>) -> T) -> &T {
        let value = match self.0.take() {
            Some((cached, value)) if cached == revision => value,
            stale => update(stale.map(|(_, value)| value)),
        };
        &self.0.insert((revision, value)).1
    }

    pub fn set(&mut self, revision: u64, value: T) {
        self.0 = Some((revision, value));
    }
}
