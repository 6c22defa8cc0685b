//! The marks that show balls turning: on each ball, a short line along one radius.

use egui::{Color32, Rect, Vec2};

use super::batch::Capsule;

/// Where the line starts and ends, and half its width, as shares of the ball's radius.
const INNER_END: f32 = 0.36;
const OUTER_END: f32 = 0.72;
const HALF_WIDTH: f32 = 0.11;
/// A mark fades in between these radii of its ball on the screen, in points.
const FADE_START: f32 = 3.0;
const FADE_END: f32 = 6.0;
const OPACITY: f32 = 0.75;
/// Marks are white, except on balls that are brighter than this.
const PALE: f32 = 0.78;

/// Gives a mark for each ball that reaches into `visible` and is large enough at `scale`, which is
/// in points for each px. At an angle of zero, a mark points to the right.
pub fn spin_marks(
    balls: &[Capsule],
    angles: impl Iterator<Item = f32>,
    visible: Rect,
    scale: f32,
) -> Vec<Capsule> {
    let shows = |ball: &Capsule| {
        ball.radius * scale > FADE_START && visible.expand(ball.radius).contains(ball.from)
    };
    let mark = |(ball, angle): (&Capsule, f32)| {
        let fade = ((ball.radius * scale - FADE_START) / (FADE_END - FADE_START)).min(1.0);
        let color = if ball.color.intensity() > PALE { Color32::DARK_GRAY } else { Color32::WHITE };
        let rim = Vec2::angled(angle) * ball.radius;
        Capsule {
            from: ball.from + rim * INNER_END,
            to: ball.from + rim * OUTER_END,
            radius: ball.radius * HALF_WIDTH,
            color: color.gamma_multiply(OPACITY * fade),
        }
    };
    balls.iter().zip(angles).filter(|(ball, _)| shows(ball)).map(mark).collect()
}
