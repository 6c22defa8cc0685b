//! What an `edit` changes, as a column of numbers for each field.
//!
//! A script may steer every ball in every tick, and history keeps each such edit and its inverse.
//! Columns hold only the fields that are given, and are applied in short loops.

use crate::{
    BallId,
    ball::{BallFields, Field},
    rows::{BallRow, FieldSet},
    text::Label,
};

/// Stands for a value that is left as it is. No valid number is NaN.
const UNCHANGED: f64 = f64::NAN;

/// Where a ball is listed twice, the later entry wins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BallChanges {
    pub ids: Vec<BallId>,
    /// Each has a value for each of the ids, which is NaN for none. A colour is `0xrrggbb`.
    pub columns: Vec<(Field, Vec<f64>)>,
    /// With no label, a ball loses its own.
    pub labels: Vec<(BallId, Option<Label>)>,
}

impl BallChanges {
    /// The changes that give each of `balls` its fields.
    pub(crate) fn of<'a>(balls: impl Iterator<Item = (BallId, &'a BallFields)> + Clone) -> Self {
        let label = |(id, fields): (BallId, &BallFields)| Some((id, Some(fields.label.clone()?)));
        let labels = balls.clone().filter_map(label).collect();
        let rows: Vec<_> = balls.map(|(id, fields)| BallRow::new(id, fields)).collect();
        Self { labels, ..Self::from_rows(&rows) }
    }

    /// The changes that give each ball the fields of its row.
    pub fn from_rows(rows: &[BallRow]) -> Self {
        let given = rows.iter().fold(FieldSet::default(), |all, row| all.union(row.fields));
        let column = |&field: &Field| {
            let value =
                |row: &BallRow| if row.fields.contains(field) { row.get(field) } else { UNCHANGED };
            (field, rows.iter().map(value).collect())
        };
        let fields = Field::ALL.iter().filter(|&&field| field.is_number() && given.contains(field));
        let ids = rows.iter().map(|row| row.id).collect();
        Self { ids, columns: fields.map(column).collect(), labels: Vec::new() }
    }

    /// The same changes to only those balls that are `wanted`, each once and in order of id.
    pub fn sorted(self, wanted: impl Fn(BallId) -> bool) -> Self {
        let Self { ids, mut columns, mut labels } = self;
        if ids.is_sorted_by(|a, b| a < b) && ids.iter().all(|&id| wanted(id)) {
            return Self { ids, columns, labels };
        }
        labels.retain(|&(id, _)| wanted(id));
        let mut order: Vec<_> = (0..ids.len()).filter(|&at| wanted(ids[at])).collect();
        order.sort_by_key(|&at| ids[at]);
        let balls = || order.chunk_by(|&a, &b| ids[a] == ids[b]);
        for (_, values) in &mut columns {
            let last_given = |entries: &[usize]| {
                let mut given = entries.iter().map(|&at| values[at]);
                given.rfind(|value| !value.is_nan()).unwrap_or(UNCHANGED)
            };
            *values = balls().map(last_given).collect();
        }
        Self { ids: balls().map(|entries| ids[entries[0]]).collect(), columns, labels }
    }

    /// The values that are given for `field`.
    pub fn given(&self, field: Field) -> impl Iterator<Item = f64> {
        let columns = self.columns.iter().filter(move |(own, _)| *own == field);
        columns.flat_map(|(_, values)| values).copied().filter(|value| !value.is_nan())
    }

    /// Whether both give the same numbers of the same balls a value.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let gaps = |changes: &Self| -> Vec<(Field, Vec<bool>)> {
            let of = |values: &[f64]| values.iter().map(|value| value.is_nan()).collect();
            changes.columns.iter().map(|(field, values)| (*field, of(values))).collect()
        };
        self.ids == other.ids && gaps(self) == gaps(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_merges_the_entries_of_a_ball_and_the_last_value_wins() {
        let changes = BallChanges {
            ids: [7, 3, 7, 5, 7].map(BallId).into(),
            columns: vec![(Field::X, vec![1.0, 2.0, 3.0, 4.0, UNCHANGED])],
            labels: vec![(BallId(5), None), (BallId(3), None)],
        };
        let expected = BallChanges {
            ids: vec![BallId(3), BallId(7)],
            columns: vec![(Field::X, vec![2.0, 3.0])],
            labels: vec![(BallId(3), None)],
        };
        assert_eq!(changes.sorted(|id| id != BallId(5)), expected);
    }
}
