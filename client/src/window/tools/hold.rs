//! A ball in the user's hand.
//!
//! The server's ball follows the pointer one latency late. So it is drawn ahead by as much as the
//! pointer has moved in that time: it answers at once, and still stops where the real one is stuck.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::BallFields,
    command::{Edit, Grab},
};
use egui::{Pos2, Vec2};

use super::{DRAG_PERIOD, Workbench, coordinates};
use crate::session::{Fate, Ticket};

/// Once the server's ball is being pulled, the one drawn gives way to it over this long.
const HANDOVER: Duration = Duration::from_millis(300);
/// After a release, the lead shrinks to nothing over this many latencies, so the ball never
/// seems to turn back.
const SETTLING: u32 = 4;

pub struct Hold {
    pub ball: BallId,
    since: Duration,
    /// Where the pointer has been for the last latency, oldest first.
    trail: VecDeque<(Duration, Pos2)>,
    /// When the server was last asked to pull it, and where to.
    sent: Option<(Duration, Pos2)>,
    first: Option<Ticket>,
    /// From the server's ball to the one that is drawn.
    lead: Vec2,
    released: Option<Duration>,
}

impl Hold {
    pub fn new(ball: BallId, now: Duration) -> Self {
        let trail = VecDeque::new();
        Self { ball, since: now, trail, sent: None, first: None, lead: Vec2::ZERO, released: None }
    }

    pub fn is_held(&self) -> bool {
        self.released.is_none()
    }

    pub fn let_go(&mut self, at: Pos2, bench: &mut Workbench) {
        self.pull(at, bench);

        self.released = Some(bench.session.now());
    }

    /// Pulls the ball after the pointer, and moves it among those to be drawn. False once there
    /// is nothing left to do.
    pub fn carry(&mut self, pointer: Option<Pos2>, bench: &mut Workbench) -> bool {
        let (now, latency) = (bench.session.now(), bench.session.latency());
        let refused = self.first.is_some_and(|first| bench.session.fate(first) == Fate::Refused);
        let Some(index) = bench.snapshot.index_of(self.ball).filter(|_| !refused) else {
            return false;
        };
        let real = bench.balls[index].from;
        let share = match (self.released, pointer) {
            (Some(released), _) => 1.0 - (now - released).div_duration_f32(latency * SETTLING),
            (None, Some(pointer)) => {
                if self.sent.is_none_or(|(at, _)| at + DRAG_PERIOD <= now) {
                    self.pull(pointer, bench);
                }
                self.lead = self.predict(real, pointer, now, latency) - real;
                1.0
            }
            (None, None) => 0.0,
        };
        let drawn = real + self.lead * share.max(0.0);
        (bench.balls[index].from, bench.balls[index].to) = (drawn, drawn);
        share > 0.0
    }

    fn predict(&mut self, real: Pos2, pointer: Pos2, now: Duration, latency: Duration) -> Pos2 {
        self.trail.push_back((now, pointer));
        let then = now.saturating_sub(latency);
        while self.trail.get(1).is_some_and(|(time, _)| *time <= then) {
            self.trail.pop_front();
        }
        let (start, from) = self.trail[0];
        let followed = self.trail.get(1).map_or(from, |&(end, to)| {
            from.lerp(to, then.saturating_sub(start).div_duration_f32(end - start).min(1.0))
        });
        let trust = then.saturating_sub(self.since).div_duration_f32(HANDOVER).min(1.0);
        pointer + (real - followed) * trust
    }

    fn pull(&mut self, to: Pos2, bench: &mut Workbench) {
        if self.sent.replace((bench.session.now(), to)).is_some_and(|(_, last)| last == to) {
            return;
        }
        let (id, session) = (self.ball, &mut *bench.session);
        // Nothing can be pulled while time stands still, so the ball is put there.
        let paused = session.settings().is_some_and(|settings| settings.paused);
        let command = if paused && session.obstacle(CommandKind::Edit).is_none() {
            let [x, y] = coordinates(bench.camera.air().clamp(to)).map(Some);
            Command::Edit(Edit::Alike {
                ids: vec![id],
                change: BallFields { x, y, ..Default::default() },
            })
        } else {
            let [x, y] = coordinates(to);
            Command::Grab(Grab { id, x, y })
        };
        let ticket = session.send(&command);
        self.first = self.first.or(ticket);
    }
}
