//! What a step has to tell its caller.

use glam::DVec2;

use crate::{
    body::BodyStore,
    event::{Event, EventKind},
    parts::{Parts, zone::Piece},
};

/// What the last step has to tell.
#[derive(Default)]
pub struct Report {
    /// Whether impacts are among the events.
    pub lists_impacts: bool,
    pub events: Vec<Event>,
    pub drained: Vec<usize>,
    /// The impacts between two balls in all steps.
    pub impacts: u64,
    /// Where the awake balls were before the contact solver moved them, if there are zones.
    pub starts: Vec<DVec2>,
}

impl Report {
    /// The same, without what belongs to the last step.
    pub fn emptied(&self) -> Self {
        Self { lists_impacts: self.lists_impacts, impacts: self.impacts, ..Self::default() }
    }

    pub fn start_step(&mut self) {
        self.events.clear();
        self.drained.clear();
    }

    /// Notes where the `awake` balls are, if there are zones that they could be moved into.
    pub fn note_starts(&mut self, parts: &Parts, awake: &BodyStore) {
        self.starts.clear();
        if !parts.zones.is_empty() {
            self.starts.extend(awake.bodies.iter().map(|body| body.position));
        }
    }

    /// Reports the balls that have been put into a zone since their starts were noted, at `time`.
    pub fn enter_from_starts(&mut self, parts: &Parts, awake: &BodyStore, time: f64) {
        let paths = self.starts.iter().zip(&awake.bodies);
        for (&start, body) in paths.filter(|(start, body)| **start != body.position) {
            let piece = Piece::straight([start, body.position], [0.0, 1.0]);
            for (id, zone) in parts.zones.iter() {
                let kind = EventKind::Entered { zone: id, ball: body.slot as usize };
                zone.for_each_entry(&piece, |_| self.events.push(Event { time, kind }));
            }
        }
    }
}
