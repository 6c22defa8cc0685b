//! The tools' visual feedback: rings, the aiming arrow, the brush's outline and the cursor.

use std::time::Duration;

use egui::{Color32, CursorIcon, Painter, Stroke, emath::easing};

use super::{Gesture, Tool, Tools};
use crate::window::{
    batch::Capsule,
    ui::theme::ACCENT,
    world::{Markers, arrowhead},
};

const BLAST: Duration = Duration::from_millis(350);

impl Tools {
    /// Strokes that the server's paint may not show yet.
    pub fn strokes(&self, background: Color32) -> Vec<Capsule> {
        self.stroke.capsules(background)
    }

    pub fn draw(&self, painter: &Painter, markers: &Markers) {
        let Markers { camera, contrast, now, own_color, .. } = *markers;
        let to_screen = camera.to_screen();
        if let Some((at, radius, since)) = self.blast.filter(|(.., since)| now < *since + BLAST) {
            let age = (now - since).div_duration_f32(BLAST);
            let radius = radius * camera.scale() * easing::cubic_out(age);
            let glow = ACCENT.gamma_multiply(1.0 - age);
            painter.circle(
                to_screen * at,
                radius,
                glow.gamma_multiply(0.35),
                Stroke::new(3.0, glow),
            );
        }
        let Some(pointer) = self.pointer else { return };

        if let Some(ball) = self.hovered {
            markers.ring(painter, ball, contrast.gamma_multiply(0.6));
        }
        if let Some(grab) = self.grab.as_ref().filter(|grab| grab.is_held())
            && let Some(centre) = markers.ring(painter, grab.ball, own_color)
        {
            painter.line_segment([centre, pointer], Stroke::new(2.0, own_color));
        }
        if let Gesture::Aiming { origin } = self.gesture {
            let (origin, stroke) = (to_screen * origin, Stroke::new(2.5, contrast));
            painter.line_segment([origin, pointer], stroke);
            let [left, right] = arrowhead(origin, pointer, 11.0);
            painter.line(vec![left, pointer, right], stroke);
            painter.circle(origin, 7.0, own_color, Stroke::new(2.0, contrast));
        }
        if self.options.tool.has_size() {
            let radius = self.options.radius(camera) * camera.scale();
            painter.circle_stroke(pointer, radius, Stroke::new(1.0, contrast.gamma_multiply(0.7)));
            painter.circle_stroke(
                pointer,
                radius + 1.0,
                Stroke::new(1.0, Color32::from_white_alpha(90)),
            );
        }
        painter.ctx().set_cursor_icon(match (&self.gesture, self.options.tool) {
            (Gesture::Grabbing | Gesture::Panning, _) => CursorIcon::Grabbing,
            _ if self.hovered.is_some() => CursorIcon::Grab,
            (_, Tool::Grab | Tool::Inspect) => CursorIcon::Default,
            _ => CursorIcon::Crosshair,
        });
    }
}
