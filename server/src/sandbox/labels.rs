//! The labels of the few balls that have one.

use std::sync::Arc;

use ballpit_protocol::{BallId, Refusal, limits::MAX_LABELS, stream::Table, text::Label};

#[derive(Clone, Default)]
pub struct Labels(Table<BallId, Label>);

impl Labels {
    pub fn table(&self) -> &Table<BallId, Label> {
        &self.0
    }

    pub fn get(&self, id: BallId) -> Option<&Label> {
        self.0.get(&id)
    }

    pub fn check_room_for(&self, more: usize) -> Result<(), Refusal> {
        let total = self.0.len() + more;
        if total > MAX_LABELS {
            let message = format!("at most {MAX_LABELS} balls can have a label, not {total}");
            return Err(Refusal::limit(message));
        }
        Ok(())
    }

    /// With no label, or an empty one, the ball loses the one that it had.
    pub fn set(&mut self, id: BallId, label: Option<&Label>) {
        let label = label.filter(|label| !label.is_empty());
        if label != self.get(id) {
            let table = Arc::make_mut(&mut self.0);
            match label {
                Some(label) => table.insert(id, label.clone()),
                None => table.remove(&id),
            };
        }
    }

    pub fn remove(&mut self, ids: &[BallId]) {
        ids.iter().for_each(|&id| self.set(id, None));
    }

    /// Labels new balls. Each of `labels` comes with the index of its ball in `ids`.
    pub fn add(&mut self, ids: &[BallId], labels: &[(usize, Label)]) {
        labels.iter().for_each(|(index, label)| self.set(ids[*index], Some(label)));
    }
}
