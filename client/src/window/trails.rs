//! The lines that chosen balls leave behind them.

use std::collections::VecDeque;

use ballpit_protocol::{
    BallId, Tick,
    stream::{STEPS_PER_PIXEL, Snapshot},
};
use egui::{Color32, Painter, Pos2, Stroke, emath::TSTransform};

use super::batch::Capsule;

/// Beyond this many trails, or this many points in one, the oldest goes.
const MAX_TRAILS: usize = 16;
const MAX_POINTS: usize = 1_200;
/// A trail fades in steps of this many points.
const FADE_STEP: usize = 40;
/// A ball adds a point when it has moved this many points on the screen.
const SPACING: f32 = 2.0;

#[derive(Default)]
pub struct Trails(Vec<Trail>);

struct Trail {
    ball: BallId,
    color: Color32,
    /// In px, oldest first.
    points: VecDeque<Pos2>,
    /// The last snapshot's tick, and where that had the ball, in px.
    last: Option<(Tick, Pos2)>,
}

impl Trails {
    pub fn contains(&self, ball: BallId) -> bool {
        self.0.iter().any(|trail| trail.ball == ball)
    }

    pub fn toggle(&mut self, ball: BallId) {
        if self.0.extract_if(.., |trail| trail.ball == ball).count() == 0 {
            self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_TRAILS));
            self.0.push(Trail { ball, color: Color32::WHITE, points: VecDeque::new(), last: None });
        }
    }

    /// A trail goes with its ball. `scale` is in points for each px.
    pub fn extend(&mut self, snapshot: &Snapshot, balls: &[Capsule], scale: f32) {
        self.0.retain_mut(|Trail { ball, color, points, last }| {
            let Some(index) = snapshot.index_of(*ball) else { return false };
            let at =
                snapshot.motion.positions[index].map(|steps| steps as f32 / STEPS_PER_PIXEL as f32);
            let (ball, tick, at) = (balls[index], snapshot.header.tick, Pos2::from(at));
            // A ball that has moved with no time passing was edited or rewound, and did not travel.
            let before = last.replace((tick, at));
            if before.is_some_and(|(then, was)| then == tick && was.distance(at) > ball.radius) {
                points.clear();
            }
            *color = ball.color;
            if points.back().is_none_or(|last| last.distance(ball.from) * scale >= SPACING) {
                points.drain(..(points.len() + 1).saturating_sub(MAX_POINTS));
                points.push_back(ball.from);
            }
            true
        });
    }

    pub fn draw(&self, painter: &Painter, to_screen: TSTransform) {
        for Trail { color, points, .. } in &self.0 {
            for start in (0..points.len()).step_by(FADE_STEP) {
                let age = (points.len() - start) as f32 / MAX_POINTS as f32;
                let piece = points.range(start..).take(FADE_STEP + 1).map(|&at| to_screen * at);
                painter
                    .line(piece.collect(), Stroke::new(2.0, color.gamma_multiply(1.0 - age * age)));
            }
        }
    }
}
