//! Client-side prediction for painting: a stroke shows at once, until the server's paint replaces
//! it.

use std::collections::VecDeque;

use ballpit_protocol::{
    Color, Command, CommandKind, command::Stroke, limits::MAX_STROKE_POINTS, quantity::Radius,
};
use egui::{Color32, Pos2};

use super::{DRAG_PERIOD, ToolContext, coordinates};
use crate::{
    session::{RequestId, RequestStatus},
    window::batch::{Capsule, color32},
};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Brush {
    /// The radius in px.
    pub radius: f32,
    /// A brush with no colour erases.
    pub color: Option<Color>,
}

#[derive(Default)]
pub struct StrokePrediction {
    /// The segments that were sent and may not be in a snapshot yet, oldest first. One that the link
    /// could not take has no request.
    sent: VecDeque<(Option<RequestId>, Line)>,
    /// The segment that is yet to be sent. It starts where the last one ended.
    line: Line,
    /// The strokes that were lost with a connection, to be sent on the next.
    lost: VecDeque<Line>,
    /// Whether `line` holds anything that the server has not been told.
    unsent: bool,
}

#[derive(Clone, Default)]
struct Line {
    brush: Brush,
    points: Vec<Pos2>,
}

impl Line {
    /// Gives what to keep until the server shows it, which is nothing if the user may not paint.
    fn send(&self, ctx: &mut ToolContext) -> Option<(Option<RequestId>, Self)> {
        let Self { brush, points } = self;
        let paint = |extend| {
            Command::Paint(Stroke {
                points: points.iter().copied().map(coordinates).collect(),
                radius: Radius(brush.radius.into()),
                solid: brush.color.is_some(),
                color: brush.color.unwrap_or_else(Stroke::default_color),
                extend,
            })
        };
        let may_paint =
            ctx.session.me().is_none() || ctx.session.denial(CommandKind::Paint).is_none();
        let request = ctx.history.record_with(ctx.session, paint);
        may_paint.then(|| (request, self.clone()))
    }

    fn leads_into(&self, next: &Self) -> bool {
        (self.brush, self.points.last()) == (next.brush, next.points.first())
            && self.points.len() + next.points.len() <= MAX_STROKE_POINTS
    }
}

impl StrokePrediction {
    pub fn begin(&mut self, at: Pos2, brush: Brush) {
        self.line = Line { brush, points: vec![at] };
        self.unsent = true;
    }

    pub fn extend(&mut self, to: Pos2) {
        let points = &mut self.line.points;
        if points.last() != Some(&to) {
            points.truncate(MAX_STROKE_POINTS - 1);
            points.push(to);
            self.unsent = true;
        }
    }

    pub fn send(&mut self, ctx: &mut ToolContext) {
        if std::mem::take(&mut self.unsent) {
            self.sent.extend(self.line.send(ctx));
            self.line.points.drain(..self.line.points.len() - 1);
        }
    }

    /// Drops the segments from the request `since` on, or all.
    pub fn forget(&mut self, since: Option<RequestId>) {
        match since {
            Some(since) => self.sent.retain(|(request, _)| request.is_some_and(|own| own < since)),
            None => *self = Self::default(),
        }
    }

    /// Drops the segments that the server's paint now shows or that it refused. Those that were lost
    /// are sent again, in order, while no gesture is under way, which `is_idle` says. One that did
    /// arrive is then painted twice, which looks the same.
    pub fn reconcile(&mut self, ctx: &mut ToolContext, is_idle: bool) {
        let (Self { sent, lost, .. }, mut is_waiting) = (self, false);
        sent.retain(|(request, line)| {
            let status = match request {
                Some(request) => ctx.session.request_status(*request),
                None if is_waiting => return true,
                None => RequestStatus::Lost,
            };
            match (status, lost.back_mut()) {
                (RequestStatus::Lost, Some(last)) if last.leads_into(line) => {
                    last.points.extend(&line.points[1..]);
                }
                (RequestStatus::Lost, _) => lost.push_back(line.clone()),
                _ => is_waiting |= status == RequestStatus::Pending,
            }
            request.is_some_and(|request| ctx.session.is_in_flight(request))
        });
        let may_send = ctx.session.is_current()
            && !ctx.session.is_stalled()
            && (ctx.session.is_due(CommandKind::Paint, DRAG_PERIOD)
                || ctx.session.denial(CommandKind::Paint).is_some());
        if let Some(line) = lost.pop_front_if(|_| is_idle && may_send) {
            ctx.history.begin_step();
            sent.extend(line.send(ctx));
        }
    }

    /// The shapes to draw. Erasing is drawn in the `background` colour.
    pub fn capsules(&self, background: Color32) -> Vec<Capsule> {
        let lines = self
            .sent
            .iter()
            .map(|(_, line)| line)
            .chain(&self.lost)
            .chain(self.unsent.then_some(&self.line));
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
