//! The ids of parts, and a table of the parts of one kind in order of id.

use std::ops::Range;

/// Names a part. The caller chooses it, and only the order of the ids shapes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId(pub u32);

#[derive(Clone)]
pub struct Table<T> {
    pub ids: Vec<PartId>,
    pub items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { ids: Vec::new(), items: Vec::new() }
    }
}

/// The ids must be ascending.
impl<T> FromIterator<(PartId, T)> for Table<T> {
    fn from_iter<I: IntoIterator<Item = (PartId, T)>>(parts: I) -> Self {
        let (ids, items) = parts.into_iter().unzip();
        Self { ids, items }
    }
}

impl<T: Copy + PartialEq> Table<T> {
    pub fn index(&self, id: PartId) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    pub fn get(&self, id: PartId) -> Option<T> {
        self.index(id).map(|index| self.items[index])
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (PartId, T)> {
        self.ids.iter().copied().zip(self.items.iter().copied())
    }

    /// Its parts that `other` doesn't have as they are, each with what that has under the same id.
    pub fn changes(&self, other: &Self) -> impl Iterator<Item = (T, Option<T>)> {
        let pairs = self.iter().map(|(id, own)| (own, other.get(id)));
        pairs.filter(|&(own, other)| other != Some(own))
    }

    /// The table in which each of `changes`, whose ids are ascending, is set or removed. Gives none
    /// if that is this one.
    pub fn with(&self, changes: impl Iterator<Item = (PartId, Option<T>)>) -> Option<Self> {
        let mut changes = changes.filter(|&(id, new)| new != self.get(id)).peekable();
        changes.peek()?;
        let (mut table, mut first) = (Self::default(), 0);
        for (id, new) in changes {
            let place = self.ids.binary_search(&id);
            table.copy_from(self, first..place.unwrap_or_else(|at| at));
            first = place.map_or_else(|at| at, |at| at + 1);
            table.ids.extend(new.map(|_| id));
            table.items.extend(new);
        }
        table.copy_from(self, first..self.ids.len());
        Some(table)
    }

    fn copy_from(&mut self, other: &Self, range: Range<usize>) {
        self.ids.extend_from_slice(&other.ids[range.clone()]);
        self.items.extend_from_slice(&other.items[range]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_add_overwrite_and_remove_in_order_of_id() {
        let table: Table<char> = [(2, 'a'), (4, 'b'), (6, 'c')].map(numbered).into_iter().collect();
        let changes = [(1, Some('x')), (2, None), (3, None), (6, Some('y')), (7, Some('z'))];
        let changed = table.with(changes.map(numbered).into_iter()).unwrap();
        let expected = [(1, 'x'), (4, 'b'), (6, 'y'), (7, 'z')].map(numbered);
        assert_eq!(Vec::from_iter(changed.iter()), expected);
        assert!(table.with([(3, None), (4, Some('b'))].map(numbered).into_iter()).is_none());
    }

    fn numbered<T>((id, item): (u32, T)) -> (PartId, T) {
        (PartId(id), item)
    }
}
