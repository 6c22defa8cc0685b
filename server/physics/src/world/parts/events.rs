//! Gathers the events and counts of a step.

use std::collections::BTreeSet;

use crate::{
    event::{Event, EventKind},
    span::Attempt,
    world::state::World,
};

impl World {
    /// Whether impacts are among the [events](Self::events). At first they aren't.
    pub fn report_impacts(&mut self, wanted: bool) {
        self.report.lists_impacts = wanted;
    }

    /// What happened in the last step, in order of time.
    pub fn events(&self) -> &[Event] {
        &self.report.events
    }

    /// The slots of the balls that drains took in the last step, ascending. The caller is to remove
    /// them. Each has gone on moving until the end of that step, but has entered no other zone.
    pub fn drained(&self) -> &[usize] {
        &self.report.drained
    }

    /// How many impacts there have been between two balls.
    pub fn impacts(&self) -> u64 {
        self.report.impacts
    }

    /// Takes in the span that began at `time`, and that has just been played.
    pub(in crate::world) fn report_span(&mut self, attempt: Attempt, time: f64, by_contacts: bool) {
        let mut events = std::mem::take(&mut self.report.events);
        let (span, first, bodies) = (self.span(attempt), events.len(), &self.table.awake.bodies);
        let mut impacts = self.events.count_impacts(by_contacts);
        if span.lists_impacts {
            self.events.report_impacts(&span, bodies, &mut events);
        }
        if by_contacts {
            impacts += self.contacts.count_impacts();
            events.extend(self.contacts.impacts(bodies));
        }
        if !self.parts.zones.is_empty() {
            events.extend(self.entries(&span, by_contacts));
        }
        events[first..].iter_mut().for_each(|event| event.time += time);
        (self.report.events, self.report.impacts) = (events, self.report.impacts + impacts as u64);
        if by_contacts {
            self.contacts.links.store_tensions(&mut self.parts);
        }
    }

    /// Sorts the step's events, drops those of balls that had been drained, and counts the entries.
    pub(in crate::world) fn finish_events(&mut self) {
        let (zones, mut drained) = (&mut self.parts.zones, BTreeSet::new());
        self.report.events.sort_by(|a, b| a.time.total_cmp(&b.time));
        self.report.events.retain(|event| match event.kind {
            EventKind::Impact { ball, other, .. } => {
                !drained.contains(&ball) || other.is_some_and(|other| !drained.contains(&other))
            }
            EventKind::Entered { ball, .. } if drained.contains(&ball) => false,
            EventKind::Entered { zone, ball } => {
                if let Some(index) = zones.index(zone) {
                    zones.items[index].entered = zones.items[index].entered.saturating_add(1);
                    drained.extend(zones.items[index].drain.then_some(ball));
                }
                true
            }
        });
        self.report.drained.extend(drained);
    }
}
