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

/// Cuts `items` into chunks of `len`, and then yields empty ones for ever. So an array that is
/// either parallel to another or empty can be zipped with that one's chunks.
pub fn optional_chunks<T>(items: &mut [T], len: usize) -> impl Iterator<Item = &mut [T]> {
    items.chunks_mut(len).chain(std::iter::repeat_with(Default::default))
}

/// Takes the first `len` of `items`, or none if it is an optional array that is empty.
pub fn take_front<'a, T>(items: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    items.split_off_mut(..len).unwrap_or_default()
}
