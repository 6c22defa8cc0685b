//! The user's strokes, shown at once and until the server's paint has taken their place.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    Color, Command, command::Stroke, limits::MAX_STROKE_POINTS, quantity::Radius,
};
use egui::{Color32, Pos2};

use super::coordinates;
use crate::{
    session::{Fate, Session, Ticket},
    window::paint::{Capsule, color32},
};

/// The snapshot with the paint may come this long after the reply, on top of the usual delay.
const OVERLAP: Duration = Duration::from_millis(120);

#[derive(Clone, Copy, Default)]
pub struct Brush {
    /// In px.
    pub radius: f32,
    /// None erases.
    pub ink: Option<Color>,
}

#[derive(Default)]
pub struct Sketch {
    /// Oldest first.
    sent: VecDeque<(Ticket, Line)>,
    /// What is yet to be sent. Once a part has been, it starts where that ended.
    line: Line,
    /// Whether a part of this stroke has been sent.
    extends: bool,
    /// Whether `line` holds anything that the server has not been told.
    unsent: bool,
}

#[derive(Clone, Default)]
struct Line {
    brush: Brush,
    points: Vec<Pos2>,
}

impl Sketch {
    pub fn begin(&mut self, at: Pos2, brush: Brush) {
        self.line = Line { brush, points: vec![at] };
        (self.extends, self.unsent) = (false, true);
    }

    pub fn extend(&mut self, to: Pos2) {
        let points = &mut self.line.points;
        if points.last() != Some(&to) {
            points.truncate(MAX_STROKE_POINTS - 1);
            points.push(to);
            self.unsent = true;
        }
    }

    pub fn send(&mut self, session: &mut Session) {
        if !self.unsent {
            return;
        }
        let Line { brush, points } = &self.line;
        let ticket = session.send(&Command::Paint(Stroke {
            points: points.iter().copied().map(coordinates).collect(),
            radius: Radius(brush.radius.into()),
            solid: brush.ink.is_some(),
            color: brush.ink.unwrap_or_else(Stroke::default_color),
            extend: self.extends,
        }));
        self.sent.extend(ticket.map(|ticket| (ticket, self.line.clone())));
        self.line.points.drain(..self.line.points.len() - 1);
        (self.extends, self.unsent) = (self.extends || ticket.is_some(), false);
    }

    /// Drops the parts that the server's paint now shows, and those that it never will.
    pub fn forget_what_shows(&mut self, session: &Session) {
        self.sent.retain(|(ticket, _)| match session.fate(*ticket) {
            Fate::Awaited => true,
            Fate::Accepted(at) => session.now() < at + session.playback().delay() + OVERLAP,
            Fate::Refused => false,
        });
    }

    /// Erasing shows as `background`.
    pub fn capsules(&self, background: Color32) -> Vec<Capsule> {
        let lines = self.sent.iter().map(|(_, line)| line).chain(self.unsent.then_some(&self.line));
        let mut capsules = Vec::new();
        for Line { brush: Brush { radius, ink }, points } in lines {
            let color = ink.map_or(background, color32);
            // The first point is paired with itself, so that a lone one is a dot.
            let pairs = points[..1].iter().chain(points).zip(points);
            capsules.extend(pairs.map(|(&from, &to)| Capsule { from, to, radius: *radius, color }));
        }
        capsules
    }
}
