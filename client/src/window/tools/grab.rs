//! Client-side prediction for the ball that the user has grabbed.
//!
//! The server's ball follows the pointer one latency late. So it is drawn ahead by as much as the
//! pointer has moved in that time: it answers at once, and still stops where the real one is stuck.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::BallFields,
    command::{Edit, Grab, Release},
    part::{Anchor, Design, LinkKind},
    quantity::Velocity,
};
use egui::{Pos2, Vec2};

use super::{DRAG_PERIOD, ToolContext, coordinates, part_shape::PartShape};
use crate::session::RequestId;

/// Once the server's ball is being pulled, the drawn ball is reconciled with it over this long.
const HANDOVER: Duration = Duration::from_millis(300);
/// After a release, the offset shrinks to nothing over this many latencies, so that the ball never
/// seems to turn back.
const SETTLING: u32 = 4;
/// A hand that is slower than this, in points a second, puts the ball down.
const SLOWEST_THROW: f32 = 60.0;

pub struct GrabPrediction {
    pub ball: BallId,
    since: Duration,
    /// Where the pointer has been for the last latency, oldest first.
    pointer_history: VecDeque<(Duration, Pos2)>,
    /// When the target was last updated, where it was, and whether the world was paused then.
    sent: Option<(Duration, Pos2, bool)>,
    first: Option<RequestId>,
    /// The offset from the server's ball to the one that is drawn.
    offset: Vec2,
    released: Option<Duration>,
}

impl GrabPrediction {
    pub fn new(ball: BallId, now: Duration) -> Self {
        let pointer_history = VecDeque::new();
        Self {
            ball,
            since: now,
            pointer_history,
            sent: None,
            first: None,
            offset: Vec2::ZERO,
            released: None,
        }
    }

    pub fn is_held(&self) -> bool {
        self.released.is_none()
    }

    /// Sends the pointer to the server as the target, and moves the ball among those to be drawn.
    /// Returns false once the prediction has ended.
    pub fn update(&mut self, pointer: Option<Pos2>, ctx: &mut ToolContext) -> bool {
        let (now, latency) = (ctx.session.now(), ctx.session.latency());
        let refused =
            self.first.is_some_and(|first| ctx.session.request_status(first).is_refused());
        let Some(index) = ctx.snapshot.index_of(self.ball).filter(|_| !refused) else {
            return false;
        };
        let server_position = ctx.balls[index].from;
        let share = match (self.released, pointer) {
            (Some(released), _) => 1.0 - (now - released).div_duration_f32(latency * SETTLING),
            (None, Some(pointer)) => {
                // A paused world takes two commands for each move.
                let period = DRAG_PERIOD * (1 + u32::from(ctx.session.is_paused()));
                if self.sent.is_none_or(|(at, ..)| at + period <= now) {
                    self.send_target(pointer, ctx);
                }
                self.offset =
                    self.predict(server_position, pointer, now, latency) - server_position;
                1.0
            }
            (None, None) => 0.0,
        };
        let drawn = server_position + self.offset * share.max(0.0);
        (ctx.balls[index].from, ctx.balls[index].to) = (drawn, drawn);
        share > 0.0
    }

    fn predict(
        &mut self,
        server_position: Pos2,
        pointer: Pos2,
        now: Duration,
        latency: Duration,
    ) -> Pos2 {
        self.pointer_history.push_back((now, pointer));
        let then = now.saturating_sub(latency);
        while self.pointer_history.get(1).is_some_and(|(time, _)| *time <= then) {
            self.pointer_history.pop_front();
        }
        let (start, from) = self.pointer_history[0];
        let followed = self.pointer_history.get(1).map_or(from, |&(end, to)| {
            from.lerp(to, then.saturating_sub(start).div_duration_f32(end - start).min(1.0))
        });
        let server_weight = then.saturating_sub(self.since).div_duration_f32(HANDOVER).min(1.0);
        pointer + (server_position - followed) * server_weight
    }

    fn send_target(&mut self, to: Pos2, ctx: &mut ToolContext) {
        let paused = ctx.session.is_paused();
        let last = self.sent.replace((ctx.session.now(), to, paused));
        if last.is_some_and(|(_, target, was_paused)| (target, was_paused) == (to, paused)) {
            return;
        }
        let to = if paused { within_reach(self.ball, to, ctx) } else { to };
        let (id, [x, y]) = (self.ball, coordinates(to));
        let grab = |_| Command::Grab(Grab { id, x, y, undoable: true });
        let request = ctx.history.record_with(ctx.session, grab);
        self.first = self.first.or(request);
        // A grab pulls only once time runs, so until then the ball is moved by an edit too.
        if paused && ctx.session.denial(CommandKind::Edit).is_none() {
            let [x, y] = coordinates(ctx.camera.ball_bounds().clamp(to)).map(Some);
            let change = BallFields { x, y, ..Default::default() };
            ctx.history.record(ctx.session, Command::Edit, Edit::Alike { ids: vec![id], change });
        }
    }
}

/// The nearest place to `to` that the ball's first rod or rope allows. An edit ignores links, and a
/// pendulum that was pulled aside in a paused world would otherwise start with a jerk.
fn within_reach(ball: BallId, to: Pos2, ctx: &ToolContext) -> Pos2 {
    let held = ctx.snapshot.annotations.parts.iter().find_map(|(&id, part)| {
        let Design::Link(link) = &part.design else { return None };
        let own = link.ends.iter().position(|&end| end == Anchor::Ball(ball))?;
        let shape = PartShape::of(id, part, ctx.snapshot, ctx.balls)?;
        let (pivot, length) = (shape.handles()[1 - own], link.length? as f32);
        let distance = match link.kind {
            LinkKind::Rod => length,
            LinkKind::Rope => length.min(pivot.distance(to)),
            LinkKind::Spring { .. } => return None,
        };
        Some(pivot + Vec2::angled((to - pivot).angle()) * distance)
    });
    held.unwrap_or(to)
}

/// Lets go at `at`, with the hand's velocity in px/s. There is no prediction after a refusal, but a
/// later `grab` of the drag may have been accepted.
pub fn release(
    grab: Option<&mut GrabPrediction>,
    at: Option<Pos2>,
    hand: Vec2,
    ctx: &mut ToolContext,
) {
    if let Some(grab) = grab {
        at.into_iter().for_each(|at| grab.send_target(at, ctx));
        grab.released = Some(ctx.session.now());
    }
    let running = ctx.session.settings().filter(|settings| !settings.paused);
    let throw = running.filter(|_| hand.length() * ctx.camera.scale() >= SLOWEST_THROW);
    let [vx, vy] = [hand.x, hand.y]
        .map(|speed| throw.map(|it| Velocity((f64::from(speed) / it.time_scale).round())));
    if ctx.session.denial(CommandKind::Release).is_none() {
        ctx.session.send(&Command::Release(Release { vx, vy }));
    }
}
