//! The eraser for balls. It takes those that the user sees under its whole path, however fast that
//! was swept.

use std::collections::{BTreeSet, VecDeque};

use ballpit_protocol::{BallId, Command, CommandKind, command::Remove};
use egui::{Pos2, Rect};

use super::{DRAG_PERIOD, ToolContext, distance_to_line};
use crate::session::RequestId;

/// This many ids fit in a player's message.
const MAX_IDS: usize = 50_000;

#[derive(Default)]
pub struct BallEraser {
    /// The path since the last sweep, in px.
    path: Vec<Pos2>,
    unsent: BTreeSet<BallId>,
    /// The balls whose removal is on its way, each list in order. They are still drawn.
    sent: VecDeque<(RequestId, Vec<BallId>)>,
}

impl BallEraser {
    pub fn extend(&mut self, to: Pos2) {
        self.path.push(to);
    }

    /// Collects the balls that touch the path, which then starts again from its end.
    pub fn sweep(&mut self, radius: f32, ctx: &ToolContext) {
        let Some(&end) = self.path.last() else { return };
        self.path.push(end);
        let bounds = Rect::from_points(&self.path).expand(radius);
        for (ball, info) in ctx.balls.iter().zip(ctx.snapshot.balls.iter()) {
            let touches = |line: &[Pos2]| {
                distance_to_line(ball.from, [line[0], line[1]]) <= radius + ball.radius
            };
            if bounds.expand(ball.radius).contains(ball.from)
                && self.path.windows(2).any(touches)
                && self.sent.iter().all(|(_, ids)| ids.binary_search(&info.id).is_err())
            {
                self.unsent.insert(info.id);
            }
        }
        self.path = vec![end];
    }

    pub fn lift(&mut self) {
        self.path.clear();
    }

    /// Call this in each frame, also after the gesture.
    pub fn send(&mut self, ctx: &mut ToolContext) {
        let Some(newest) = ctx.session.snapshot() else { return };
        let exists = |id: &BallId| newest.index_of(*id).is_some();
        self.sent.retain(|(request, ids)| {
            // One ball that has just gone, as into a drain, makes the server refuse the whole list.
            let is_refused = ctx.session.request_status(*request).is_refused();
            if is_refused && !ids.iter().all(exists) {
                self.unsent.extend(ids);
            }
            ctx.session.is_in_flight(*request)
        });
        self.unsent.retain(|id| exists(id) && ctx.session.denial(CommandKind::Remove).is_none());
        if !self.unsent.is_empty() && ctx.session.is_due(CommandKind::Remove, DRAG_PERIOD) {
            let ids: Vec<_> =
                std::iter::from_fn(|| self.unsent.pop_first()).take(MAX_IDS).collect();
            let remove = Remove::Ids { ids: ids.clone() };
            let request = ctx.history.record(ctx.session, Command::Remove, remove);
            self.sent.extend(request.map(|request| (request, ids)));
        }
    }
}
