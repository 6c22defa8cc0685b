//! Each player's work on paint, parts and balls, as the changes that would take it back.
//!
//! Making a [`Change`] gives its inverse. So `undo` makes the changes of a player's last step and
//! keeps their inverses for `redo`, which does the same the other way.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, PlayerId,
    changes::BallChanges,
    limits::{MAX_UNDO_ITEMS, UNDO_DEPTH},
    rows::BallRow,
    text::Label,
};

use super::{allocation::Allocation, paint_layer::Stroke, parts::PartChange};

/// Each step counts as at least this many balls or parts, which bounds how many are kept.
const LEAST_STEP_ITEMS: usize = 100;
/// All players' histories together hold no more than this many of the largest.
const ROOM_HISTORIES: usize = 5;

#[derive(Clone)]
pub enum Change {
    /// Hides a stroke that shows, or shows one that is hidden.
    Paint(Stroke),
    Parts(Vec<PartChange>),
    RemoveBalls(Vec<BallId>),
    /// Brings balls back, with the links that went with them.
    RestoreBalls {
        balls: Vec<RemovedBall>,
        links: Vec<PartChange>,
    },
    EditBalls(BallChanges),
}

#[derive(Clone)]
pub struct RemovedBall {
    pub row: BallRow,
    pub label: Option<Label>,
    pub owner: Option<PlayerId>,
}

impl Change {
    /// How many balls and parts it holds. An id alone takes a tenth of a ball's memory.
    pub fn items(&self) -> usize {
        match self {
            Self::Paint(_) => 0,
            Self::Parts(changes) => changes.iter().map(PartChange::items).sum(),
            Self::RemoveBalls(ids) => ids.len().div_ceil(10),
            Self::RestoreBalls { balls, links } => balls.len() + links.len(),
            Self::EditBalls(changes) => changes.ids.len() + changes.labels.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items() == 0 && self.stroke().is_none()
    }

    fn is_of_balls(&self) -> bool {
        !matches!(self, Self::Paint(_) | Self::Parts(_))
    }

    fn stroke(&self) -> Option<&Stroke> {
        if let Self::Paint(stroke) = self { Some(stroke) } else { None }
    }

    /// Takes in a change that is to be made before this one, or gives it back if they differ in kind.
    fn absorb(&mut self, first: Self) -> Option<Self> {
        match (self, first) {
            (Self::RemoveBalls(ids), Self::RemoveBalls(more)) => ids.extend(more),
            (
                Self::RestoreBalls { balls, links },
                Self::RestoreBalls { balls: more, links: tied },
            ) => {
                balls.extend(more);
                links.extend(tied);
            }
            // A drag sets the same balls or parts again and again.
            (Self::EditBalls(changes), Self::EditBalls(again))
                if again.labels.is_empty() && changes.has_shape_of(&again) => {}
            (Self::Parts(changes), Self::Parts(again))
                if changes.len() == again.len()
                    && changes.iter().zip(&again).all(|(own, it)| own.makes_needless(it)) => {}
            (_, other) => return Some(other),
        }
        None
    }

    /// Follows the balls that have come back under new ids.
    pub fn rename(&mut self, renamed: &BTreeMap<BallId, BallId>) {
        let rename = |id: &mut BallId| *id = renamed.get(id).copied().unwrap_or(*id);
        match self {
            Self::Paint(_) => {}
            Self::RemoveBalls(ids) => ids.iter_mut().for_each(rename),
            Self::Parts(changes) | Self::RestoreBalls { links: changes, .. } => {
                let parts = changes.iter_mut().filter_map(|change| change.part.as_mut());
                parts.for_each(|part| Arc::make_mut(part).design.balls_mut().for_each(rename));
            }
            Self::EditBalls(BallChanges { ids, labels, .. }) => {
                let labelled = labels.iter_mut().map(|(id, _)| id);
                ids.iter_mut().chain(labelled).for_each(rename);
            }
        }
    }
}

/// What one `undo` or `redo` does. Its last change is made first.
#[derive(Clone, Default)]
pub struct Step {
    pub changes: Vec<Change>,
    items: usize,
}

impl Step {
    pub fn push(&mut self, change: Change) {
        let Some(last) = self.changes.last_mut() else { return self.append(change) };
        let before = last.items();
        match last.absorb(change) {
            Some(change) => self.append(change),
            None => self.items += last.items() - before,
        }
    }

    fn append(&mut self, change: Change) {
        self.items += change.items();
        self.changes.extend(Some(change).filter(|change| !change.is_empty()));
    }

    pub fn pop(&mut self) -> Option<Change> {
        self.changes.pop().inspect(|change| self.items -= change.items())
    }

    pub fn items(&self) -> usize {
        self.items.max(LEAST_STEP_ITEMS)
    }

    /// A stroke is always a step of its own.
    pub fn stroke(&self) -> Option<&Stroke> {
        self.changes.first()?.stroke()
    }

    pub fn is_of_balls(&self) -> bool {
        self.changes.iter().all(Change::is_of_balls)
    }
}

/// One player's steps, oldest first.
#[derive(Clone, Default)]
pub struct History {
    pub undo: VecDeque<Arc<Step>>,
    pub redo: VecDeque<Arc<Step>>,
}

impl History {
    /// See [`Change::rename`].
    pub fn rename(&mut self, renamed: &BTreeMap<BallId, BallId>) {
        for step in self.undo.iter_mut().chain(&mut self.redo).filter(|_| !renamed.is_empty()) {
            Arc::make_mut(step).changes.iter_mut().for_each(|change| change.rename(renamed));
        }
    }

    /// The memory of the steps other than strokes, whose marks count against the limit on paint.
    fn items(&self) -> usize {
        let steps = self.undo.iter().chain(&self.redo);
        steps.filter(|step| step.stroke().is_none()).map(|step| step.items()).sum()
    }

    fn retain(&mut self, keep: impl Fn(&Step) -> bool) {
        self.undo.retain(|step| keep(step));
        self.redo.retain(|step| keep(step));
    }
}

#[derive(Clone, Default)]
pub struct Journal {
    /// Each history comes with its [`History::items`].
    histories: Arc<BTreeMap<PlayerId, (Arc<History>, usize)>>,
    items: usize,
}

/// Strokes that can no longer be undone or redone.
#[must_use]
#[derive(Default)]
pub struct Expired {
    pub shown: Vec<Stroke>,
    pub hidden: Vec<Stroke>,
}

impl Journal {
    pub fn history(&self, player: PlayerId) -> Option<&History> {
        self.histories.get(&player).map(|(history, _)| &**history)
    }

    /// Takes a player's history out, for [`Self::put`] to put back.
    pub fn take(&mut self, player: PlayerId) -> History {
        let (history, items) =
            Arc::make_mut(&mut self.histories).remove(&player).unwrap_or_default();
        self.items -= items;
        Arc::unwrap_or_clone(history)
    }

    /// Drops the oldest steps until the history is within its limit, though never the newest. If
    /// the room's limit is passed, the largest of the other histories loses all but its paint.
    pub fn put(&mut self, player: PlayerId, mut history: History) {
        let (mut items, mut later) = (history.items(), history.undo.len());
        history.undo.retain(|step| {
            later -= 1;
            let goes = items > MAX_UNDO_ITEMS && later > 0 && step.stroke().is_none();
            items -= if goes { step.items() } else { 0 };
            !goes
        });
        while self.items > 0 && self.items + items > ROOM_HISTORIES * MAX_UNDO_ITEMS {
            let largest = self.histories.iter().max_by_key(|(_, (_, items))| *items);
            let largest = *largest.expect("somebody holds the items").0;
            self.retain(largest, |step| step.stroke().is_some());
        }
        self.insert(player, history, items);
    }

    fn insert(&mut self, player: PlayerId, history: History, items: usize) {
        if !history.undo.is_empty() || !history.redo.is_empty() {
            self.items += items;
            Arc::make_mut(&mut self.histories).insert(player, (Arc::new(history), items));
        }
    }

    fn retain(&mut self, player: PlayerId, keep: impl Fn(&Step) -> bool) {
        let mut history = self.take(player);
        history.retain(keep);
        let items = history.items();
        self.insert(player, history, items);
    }

    /// The last of the player's strokes that can be undone.
    pub fn last_stroke(&self, player: PlayerId) -> Option<&Stroke> {
        self.history(player)?.undo.iter().rev().find_map(|step| step.stroke())
    }

    /// Notes new work, which `inverse` takes back. With `extend`, it joins the last step.
    pub fn record(&mut self, player: PlayerId, inverse: Change, extend: bool) -> Expired {
        if inverse.is_empty() {
            return Expired::default();
        }
        let mut history = self.take(player);
        let hidden = history.redo.drain(..).filter_map(|step| step.stroke().cloned()).collect();
        let joins = |step: &Arc<Step>| match (step.stroke(), inverse.stroke()) {
            (Some(begun), Some(stroke)) => begun.id == stroke.id,
            (begun, stroke) => {
                extend
                    && begun.or(stroke).is_none()
                    && step.items + inverse.items() <= MAX_UNDO_ITEMS
            }
        };
        let last =
            history.undo.iter().rposition(|it| inverse.stroke().is_none() || it.stroke().is_some());
        let begun = last.filter(|&last| joins(&history.undo[last]));
        let mut step = begun.and_then(|last| history.undo.remove(last)).unwrap_or_default();
        match (Arc::make_mut(&mut step), inverse) {
            (Step { changes, .. }, Change::Paint(more)) if begun.is_some() => {
                if let [Change::Paint(stroke)] = &mut changes[..] {
                    stroke.tiles.extend(more.tiles);
                }
            }
            (step, inverse) => step.push(inverse),
        }
        history.undo.push_back(step);

        let mut strokes =
            history.undo.iter().enumerate().rev().filter(|it| it.1.stroke().is_some());
        let oldest = strokes.nth(UNDO_DEPTH).map(|(index, _)| index);
        let shown = oldest.and_then(|index| history.undo.remove(index)?.stroke().cloned());
        self.put(player, history);
        Expired { shown: shown.into_iter().collect(), hidden }
    }

    /// Drops the strokes of those players whose paint is no longer theirs to take back.
    pub fn forget_strokes(&mut self, players: impl IntoIterator<Item = PlayerId>) {
        for player in players {
            self.retain(player, |step| step.stroke().is_none());
        }
    }

    /// Drops every step that involves balls, after the balls have been replaced.
    pub fn forget_balls(&mut self) {
        for player in self.players() {
            self.retain(player, |step| !step.changes.iter().any(Change::is_of_balls));
        }
    }

    pub fn allocations(&self, bytes_per_item: usize) -> impl Iterator<Item = Allocation> {
        self.histories.values().map(move |(history, items)| {
            Allocation::of(history, (items + history.undo.len()) * bytes_per_item)
        })
    }

    pub fn players(&self) -> Vec<PlayerId> {
        self.histories.keys().copied().collect()
    }
}
