//! The events that wait for each connection that has sent `listen`.
//!
//! A connection fetches its events a page at a time, so nothing is pushed at a slow reader, and a
//! relay needs no path of its own for them.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, Refusal, Role,
    command::Listen,
    event::{WorldEvent, WorldEventKind},
    limits::{EVENTS_PER_PAGE, MAX_ROOM_LISTENED_BALLS, MAX_STEP_EVENTS, MAX_WAITING_EVENTS},
};

use crate::session::ConnectionId;

#[derive(Default)]
pub struct Listeners {
    listeners: BTreeMap<ConnectionId, Listener>,
    /// Each ball that a listener has named, with that listener.
    named: BTreeSet<(BallId, ConnectionId)>,
}

#[derive(Default)]
struct Listener {
    kinds: BTreeSet<WorldEventKind>,
    /// With none, it hears of every ball.
    ids: Option<Vec<BallId>>,
    /// The events of each tick, oldest first. Those who listen for the same share them.
    batches: VecDeque<Arc<[WorldEvent]>>,
    /// How many events of the first batch have been taken, and how many wait in all.
    taken: usize,
    waiting: usize,
    missed: u64,
}

impl Listeners {
    /// Events that are already waiting for the connection stay. Each event is copied for everyone who
    /// has named its ball, so there is a limit to how many are named.
    pub fn set(
        &mut self,
        connection: ConnectionId,
        role: Role,
        listen: &Listen,
    ) -> Result<(), Refusal> {
        let own =
            self.listeners.get(&connection).and_then(|it| it.ids.as_ref()).map_or(0, Vec::len);
        let wanted = listen.ids.as_ref().map_or(0, Vec::len);
        if role < Role::Host
            && wanted > own
            && self.named.len() + wanted - own > MAX_ROOM_LISTENED_BALLS
        {
            return Err(Refusal::limit(format!(
                "a room's listeners may name {MAX_ROOM_LISTENED_BALLS} ids in all: leave ids out"
            )));
        }
        let mut listener = self.take(connection).unwrap_or_default();
        (listener.kinds, listener.ids) = (listen.kinds.clone(), listen.ids.clone());
        self.named.extend(listener.ids.iter().flatten().map(|&ball| (ball, connection)));
        if listen.is_for_anything() || listener.waiting > 0 {
            self.listeners.insert(connection, listener);
        }
        Ok(())
    }

    pub fn remove(&mut self, connection: ConnectionId) {
        self.take(connection);
    }

    fn take(&mut self, connection: ConnectionId) -> Option<Listener> {
        let listener = self.listeners.remove(&connection)?;
        for &ball in listener.ids.iter().flatten() {
            self.named.remove(&(ball, connection));
        }
        Some(listener)
    }

    pub fn wants(&self, kind: WorldEventKind) -> bool {
        self.listeners.values().any(|listener| listener.kinds.contains(&kind))
    }

    /// Queues the `events` of one tick. The connection that is `stepping` cannot fetch any before
    /// its step ends, so more are kept for it.
    pub fn publish(&mut self, events: &[WorldEvent], stepping: Option<ConnectionId>) {
        let mut narrowed: BTreeMap<ConnectionId, Vec<usize>> = BTreeMap::new();
        for (index, event) in events.iter().enumerate().filter(|_| !self.named.is_empty()) {
            for &ball in event.balls() {
                let from_ball = self.named.range((ball, ConnectionId::default())..);
                for &(_, connection) in from_ball.take_while(|&&(named, _)| named == ball) {
                    let indices = narrowed.entry(connection).or_default();
                    indices.extend(Some(index).filter(|index| indices.last() != Some(index)));
                }
            }
        }
        let mut shared: BTreeMap<BTreeSet<WorldEventKind>, Arc<[WorldEvent]>> = BTreeMap::new();
        let share_of_room = MAX_STEP_EVENTS / self.listeners.len().max(1);
        for (&connection, listener) in &mut self.listeners {
            let is_wanted =
                |event: &&WorldEvent| event.kind().is_some_and(|it| listener.kinds.contains(&it));
            let batch = if listener.ids.is_some() {
                let own =
                    narrowed.get(&connection).into_iter().flatten().map(|&index| &events[index]);
                own.filter(is_wanted).cloned().collect()
            } else {
                let of_kinds = || events.iter().filter(is_wanted).cloned().collect();
                shared.entry(listener.kinds.clone()).or_insert_with(of_kinds).clone()
            };
            let most = match (stepping == Some(connection), &listener.ids) {
                (true, _) => MAX_STEP_EVENTS,
                (false, None) => MAX_WAITING_EVENTS,
                (false, Some(_)) => MAX_WAITING_EVENTS.min(share_of_room),
            };
            listener.push(batch, most);
        }
    }

    /// The next page of a connection's events. It is the last unless it is full.
    pub fn fetch(&mut self, connection: ConnectionId) -> Vec<WorldEvent> {
        let Some(listener) = self.listeners.get_mut(&connection) else { return Vec::new() };
        let missed = Some(std::mem::take(&mut listener.missed)).filter(|&count| count > 0);
        let mut page = Vec::from_iter(missed.map(|count| WorldEvent::Missed { count }));
        listener.pop(EVENTS_PER_PAGE - page.len(), |events| page.extend_from_slice(events));
        page
    }
}

impl Listener {
    /// Past `most` events, the oldest are dropped.
    fn push(&mut self, batch: Arc<[WorldEvent]>, most: usize) {
        if !batch.is_empty() {
            self.waiting += batch.len();
            self.batches.push_back(batch);
            let excess = self.waiting.saturating_sub(most);
            self.missed += excess as u64;
            self.pop(excess, |_| ());
        }
    }

    /// Takes up to `count` of the oldest events, and shows them to `visit`.
    fn pop(&mut self, mut count: usize, mut visit: impl FnMut(&[WorldEvent])) {
        while let Some(batch) = self.batches.front().filter(|_| count > 0) {
            let events = &batch[self.taken..batch.len().min(self.taken + count)];
            visit(events);
            (count, self.waiting) = (count - events.len(), self.waiting - events.len());
            self.taken += events.len();
            if self.taken == batch.len() {
                self.taken = 0;
                self.batches.pop_front();
            }
        }
    }
}
