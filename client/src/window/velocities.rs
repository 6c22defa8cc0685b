//! The velocities of a paused world's balls, for the arrows.
//!
//! The stream says only how far each ball has moved since the last snapshot. During a pause that
//! is nothing, or stale, so the server is asked.

use std::time::Duration;

use ballpit_protocol::{BallId, Command, ball::Field, command::Get, reply::BallList};
use egui::{Rect, Vec2, vec2};

use super::{batch::Capsule, query::Query};
use crate::session::Session;

/// More arrows than this could not be told apart. Zooming in brings those of the others.
const MAX_ARROWS: usize = 20_000;
/// How often a few balls are asked about. The period grows by this for each thousand more.
const PERIOD: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct PausedVelocities(Query<BallList>);

impl PausedVelocities {
    /// Asks about the balls in `visible`. An edit of only a velocity changes no snapshot, so this
    /// keeps asking.
    pub fn poll(&mut self, session: &mut Session, balls: &[Capsule], visible: Rect) {
        let Some(shown) = session.playback().interpolation().map(|it| it.snapshot()) else {
            return;
        };
        let in_view = shown.balls.iter().zip(balls).filter(|(_, it)| visible.contains(it.from));
        let mut ids: Vec<BallId> = in_view.map(|(info, _)| info.id).collect();
        ids = ids.iter().copied().step_by(ids.len().div_ceil(MAX_ARROWS).max(1)).collect();
        let period = PERIOD * (1 + ids.len() as u32 / 1_000);
        let fields = Some(vec![Field::Id, Field::Vx, Field::Vy]);
        self.0.poll(session, period, &Command::Get(Get { ids: Some(ids), fields, format: None }));
    }

    /// Each ball that is known, and its velocity in px/s.
    pub fn known(&self) -> impl Iterator<Item = (BallId, Vec2)> {
        let balls = self.0.answer.iter().flat_map(|list| &list.balls);
        balls.filter_map(|ball| Some((ball.id?, vec2(ball.vx?.0 as f32, ball.vy?.0 as f32))))
    }
}
