//! Sizing and walking the engine's large arrays.

/// Makes room for `len` items, and gives back room for far more. A `Vec` would double and never
/// shrink, which for these arrays wastes too much.
pub fn reserve<T>(items: &mut Vec<T>, len: usize) {
    let roomy = len + len / 32;
    if items.capacity() < len {
        items.reserve_exact(roomy - items.len());
    } else if items.capacity() > len + len / 4 + 4096 / size_of::<T>() {
        items.truncate(len);
        items.shrink_to(roomy);
    }
}

/// Gives `items` this length, with blanks for any that are new.
pub fn fit<T: Clone + Default>(items: &mut Vec<T>, len: usize) {
    reserve(items, len);
    items.resize(len, T::default());
}

/// Makes room for `more` items, growing by a smaller share than a `Vec` would. Growing an array of
/// aligned items copies it, so room for many should be made at once.
#[inline]
pub fn grow<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        items.reserve_exact(more.max(items.len() / 8 + 4));
    }
}

/// Adds an item, and grows as [`grow`] does.
pub fn push<T>(items: &mut Vec<T>, item: T) {
    grow(items, 1);
    items.push(item);
}

/// The first `len` of `items`, which grow if they are fewer.
#[inline(always)]
pub fn at_least<T: Clone + Default>(items: &mut Vec<T>, len: usize) -> &mut [T] {
    if items.len() < len {
        items.resize(len, T::default());
    }
    &mut items[..len]
}

/// Takes the first `len` of `items`, or none if it is an optional array that is empty.
pub fn take_front<'a, T>(items: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    items.split_off_mut(..len).unwrap_or_default()
}

/// The positions of the bits that are set, ascending.
#[inline(always)]
pub fn set_bits(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits = bits.into();
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits - 1;
        lowest
    })
}
