//! Client-side prediction for painting: a stroke shows at once, until the server's paint replaces
//! it.

use std::collections::VecDeque;

use ballpit_protocol::{
    Color, Command, command::Stroke, limits::MAX_STROKE_POINTS, quantity::Radius,
};
use egui::{Color32, Pos2};

use super::coordinates;
use crate::{
    session::{RequestId, Session},
    window::batch::{Capsule, color32},
};

#[derive(Clone, Copy, Default)]
pub struct Brush {
    /// The radius in px.
    pub radius: f32,
    /// A brush with no colour erases.
    pub color: Option<Color>,
}

#[derive(Default)]
pub struct StrokePrediction {
    /// The segments that were sent and may not be in a snapshot yet, oldest first.
    sent: VecDeque<(RequestId, Line)>,
    /// The segment that is yet to be sent. It starts where the last one ended.
    line: Line,
    /// Whether a segment of this stroke has been sent.
    extends: bool,
    /// Whether `line` holds anything that the server has not been told.
    unsent: bool,
}

#[derive(Clone, Default)]
struct Line {
    brush: Brush,
    points: Vec<Pos2>,
}

impl StrokePrediction {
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
        let request = session.send(&Command::Paint(Stroke {
            points: points.iter().copied().map(coordinates).collect(),
            radius: Radius(brush.radius.into()),
            solid: brush.color.is_some(),
            color: brush.color.unwrap_or_else(Stroke::default_color),
            extend: self.extends,
        }));
        self.sent.extend(request.map(|request| (request, self.line.clone())));
        self.line.points.drain(..self.line.points.len() - 1);
        (self.extends, self.unsent) = (self.extends || request.is_some(), false);
    }

    /// Drops the segments that the server's paint now shows, and those that it never will.
    pub fn drop_confirmed(&mut self, session: &Session) {
        self.sent.retain(|(request, _)| session.is_in_flight(*request));
    }

    /// The shapes to draw. Erasing is drawn in the `background` colour.
    pub fn capsules(&self, background: Color32) -> Vec<Capsule> {
        let lines = self.sent.iter().map(|(_, line)| line).chain(self.unsent.then_some(&self.line));
        let mut capsules = Vec::new();
        for Line { brush: Brush { radius, color }, points } in lines {
            let color = color.map_or(background, color32);
            // The first point is paired with itself, so that a lone one is a dot.
            let pairs = points[..1].iter().chain(points).zip(points);
            capsules.extend(pairs.map(|(&from, &to)| Capsule { from, to, radius: *radius, color }));
        }
        capsules
    }
}
