//! What is drawn beside the balls and the terrain: parts, what they show, and labels.
//!
//! Each is a copy-on-write table, and a delta carries only the entries that changed.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::DecodeError;
use crate::{
    BallId,
    identity::PartId,
    limits::{MAX_LABELS, MAX_PARTS},
    part::Part,
    text::Label,
};

pub type Table<K, V> = Arc<BTreeMap<K, V>>;

/// A table that did not change should be the same allocation in the next snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Annotations {
    /// Each part as it was built, oldest first.
    pub parts: Table<PartId, Arc<Part>>,
    pub labels: Table<BallId, Label>,
    pub states: Table<PartId, PartState>,
}

/// What changes about a part as the world runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PartState {
    /// Where a wall's two ends are now, in px.
    Ends([[f32; 2]; 2]),
    /// The reading that a zone shows, here and below.
    Count(u64),
    Energy(f32),
    Order(Vec<Label>),
}

impl Annotations {
    /// All but the states. It seldom changes, so a preamble has it as a section.
    pub(super) fn section(&self) -> Self {
        Self { states: Table::default(), ..self.clone() }
    }

    pub(super) fn has_section_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.parts, &other.parts) && Arc::ptr_eq(&self.labels, &other.labels)
    }

    pub(super) fn check(&self) -> Result<(), DecodeError> {
        let fits =
            self.parts.len().max(self.states.len()) <= MAX_PARTS && self.labels.len() <= MAX_LABELS;
        fits.then_some(()).ok_or(DecodeError::Malformed("too many parts or labels"))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct AnnotationsDelta {
    parts: TableDelta<PartId, Arc<Part>>,
    labels: TableDelta<BallId, Label>,
    states: TableDelta<PartId, PartState>,
}

impl AnnotationsDelta {
    /// Gives none if nothing changed.
    pub fn between(old: &Annotations, new: &Annotations) -> Option<Self> {
        let parts = TableDelta::between(&old.parts, &new.parts);
        let labels = TableDelta::between(&old.labels, &new.labels);
        let states = TableDelta::between(&old.states, &new.states);
        let changes = parts.0.len() + labels.0.len() + states.0.len();
        (changes > 0).then_some(Self { parts, labels, states })
    }

    pub fn apply(self, annotations: &mut Annotations) {
        self.parts.apply(&mut annotations.parts);
        self.labels.apply(&mut annotations.labels);
        self.states.apply(&mut annotations.states);
    }
}

/// The new value of each key that changed, which is none for one that is gone.
#[derive(Serialize, Deserialize)]
struct TableDelta<K, V>(Vec<(K, Option<V>)>);

impl<K: Copy + Ord, V: Clone + PartialEq> TableDelta<K, V> {
    fn between(old: &Table<K, V>, new: &Table<K, V>) -> Self {
        let mut changes = Vec::new();
        if !Arc::ptr_eq(old, new) {
            let mut old = old.iter().peekable();
            for (&key, value) in new.iter() {
                while let Some((&gone, _)) = old.next_if(|&(&before, _)| before < key) {
                    changes.push((gone, None));
                }
                if old.next_if(|&(&before, _)| before == key).is_none_or(|(_, was)| was != value) {
                    changes.push((key, Some(value.clone())));
                }
            }
            changes.extend(old.map(|(&gone, _)| (gone, None)));
        }
        Self(changes)
    }

    fn apply(self, table: &mut Table<K, V>) {
        for (key, value) in self.0 {
            match value {
                Some(value) => Arc::make_mut(table).insert(key, value),
                None => Arc::make_mut(table).remove(&key),
            };
        }
    }
}
