//! Sizing the engine's large arrays.

/// Makes room for `len` items. A `Vec` would double, which for these arrays wastes too much.
pub fn reserve<T>(items: &mut Vec<T>, len: usize) {
    if items.capacity() < len {
        items.reserve_exact(len + len / 32 - items.len());
    }
}

/// Gives `items` this length, with blanks for any that are new.
pub fn fit<T: Clone + Default>(items: &mut Vec<T>, len: usize) {
    reserve(items, len);
    items.resize(len, T::default());
}
