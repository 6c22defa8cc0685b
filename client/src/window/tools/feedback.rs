//! The tools' visual feedback: rings, the aiming arrow, the brush's outline and the cursor.

use std::time::Duration;

use ballpit_protocol::part::PartKind;
use egui::{
    Color32, CursorIcon, Painter, Pos2, Rect, Stroke, StrokeKind, Vec2, emath::easing, vec2,
};

use super::{
    Gesture, Target, Tool, Tools, build::snapped_end, geometry::AIM_RATE, part_shape::PartShape,
    snap_to_axes,
};
use crate::window::{
    batch::{Capsule, color32},
    measurements::Subject,
    ui::theme::ACCENT,
    units::{Dimension, Units, rounded},
    world::{Markers, arrowhead, tag},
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
        let Some(pointer) = self.pointer.position else { return };

        match &self.hovered {
            Target::Nothing => {}
            Target::Ball(ball) => _ = markers.ring(painter, *ball, contrast.gamma_multiply(0.6)),
            Target::Part(drag) => {
                outline(painter, markers, drag.shape, contrast.gamma_multiply(0.5))
            }
        }
        if let Some(grab) = self.grab.as_ref().filter(|grab| grab.is_held())
            && let Some(centre) = markers.ring(painter, grab.ball, own_color)
        {
            painter.line_segment([centre, pointer], Stroke::new(2.0, own_color));
        }
        self.draw_drag(painter, markers, camera.to_world(pointer));
        if self.options.tool.has_size() {
            let radius = self.options.radius(camera) * camera.scale();
            painter.circle_stroke(pointer, radius, Stroke::new(1.0, contrast.gamma_multiply(0.7)));
            painter.circle_stroke(
                pointer,
                radius + 1.0,
                Stroke::new(1.0, Color32::from_white_alpha(90)),
            );
        }
        if let Some(at) = self.pointer.keys.position {
            for (width, color) in [(4.0, Color32::WHITE), (2.0, Color32::BLACK)] {
                for arm in [vec2(9.0, 0.0), vec2(0.0, 9.0)] {
                    painter.line_segment([at - arm, at + arm], Stroke::new(width, color));
                }
            }
        }
        painter.ctx().set_cursor_icon(match (&self.gesture, self.options.tool) {
            (Gesture::Grabbing | Gesture::Panning | Gesture::Moving(_), _) => CursorIcon::Grabbing,
            _ if !matches!(self.hovered, Target::Nothing) => CursorIcon::Grab,
            (_, Tool::Grab | Tool::Inspect) => CursorIcon::Default,
            _ => CursorIcon::Crosshair,
        });
    }

    /// Shows what letting go at `at` would make.
    fn draw_drag(&self, painter: &Painter, markers: &Markers, at: Pos2) {
        let Markers { camera, contrast, own_color, .. } = *markers;
        let (kind, spawns) = (self.options.part, self.options.tool == Tool::Spawn);
        let radius =
            self.options.ball_radius.filter(|_| spawns).map(|it| it.0 as f32 * camera.scale());
        let color = self.options.ball_color.filter(|_| spawns).map_or(own_color, color32);
        match &self.gesture {
            &Gesture::Aiming(origin) => {
                let (centre, stroke) = (camera.to_screen() * origin, Stroke::new(2.0, contrast));
                painter.circle(centre, radius.unwrap_or(7.0), color, stroke);
                aim(painter, markers, origin, at);
            }
            Gesture::Placing(start) if kind == PartKind::Emitter => {
                aim(painter, markers, start.at, at)
            }
            Gesture::Placing(start) if kind == PartKind::Zone => {
                outline(painter, markers, PartShape::Frame([start.at, at]), contrast);
            }
            Gesture::Placing(start) if kind != PartKind::Text => {
                let ball = start.ball.and_then(|ball| markers.ring(painter, ball, own_color));
                let from = ball.map_or(start.at, |centre| camera.to_world(centre));
                let ends = [from, snapped_end(kind, from, at)];
                let line = ends.map(|end| camera.to_screen() * end);
                painter.line_segment(line, Stroke::new(2.5, contrast));
                measure(painter, markers, ends[1], from.distance(ends[1]), Dimension::Length);
            }
            Gesture::Moving(drag) => outline(painter, markers, drag.shape_at(at), own_color),
            Gesture::None => {
                let ghost = Stroke::new(1.5, color.gamma_multiply(0.8));
                radius.map(|radius| painter.circle_stroke(camera.to_screen() * at, radius, ghost));
            }
            _ => {}
        }
    }
}

/// Marks what the inspector shows. A part's handles show if the tool can drag them.
pub fn draw_selection(painter: &Painter, markers: &Markers, selected: &Subject, tool: Tool) {
    let Markers { camera, snapshot, balls, contrast, .. } = *markers;
    let name = match selected {
        Subject::Ball(ball) => {
            markers.ring(painter, *ball, contrast);
            return;
        }
        Subject::Part(name) => name,
    };
    let part = snapshot.annotations.parts.iter().find(|(_, part)| part.name == *name);
    if let Some(shape) = part.and_then(|(&id, part)| PartShape::of(id, part, snapshot, balls)) {
        outline(painter, markers, shape, ACCENT);
        for &handle in shape.handles().iter().filter(|_| tool == Tool::Build) {
            painter.circle(camera.to_screen() * handle, 6.0, ACCENT, Stroke::new(1.5, contrast));
        }
    }
}

fn outline(painter: &Painter, markers: &Markers, shape: PartShape, color: Color32) {
    let (to_screen, stroke) = (markers.camera.to_screen(), Stroke::new(2.0, color));
    let frame = |rect: Rect| _ = painter.rect_stroke(rect, 3, stroke, StrokeKind::Outside);
    match shape {
        PartShape::Frame([a, b]) => frame(to_screen * Rect::from_two_pos(a, b)),
        PartShape::Block(rect) => frame((to_screen * rect).expand(10.0)),
        PartShape::Line { ends, radius } => {
            let ([from, to], reach) =
                (ends.map(|end| to_screen * end), radius * to_screen.scaling + 4.0);
            let along = (to - from).angle();
            let cap = |centre: Pos2, way: f32| {
                let turns = (-6..=6).map(|step| step as f32 * std::f32::consts::PI / 12.0);
                turns.map(move |turn| centre + Vec2::angled(along + turn) * way * reach)
            };
            painter.add(egui::Shape::closed_line(
                cap(to, 1.0).chain(cap(from, -1.0)).collect(),
                stroke,
            ));
        }
    }
}

fn aim(painter: &Painter, markers: &Markers, origin: Pos2, at: Pos2) {
    let arrow = snap_to_axes(at - origin);
    let [tail, tip] = [origin, origin + arrow].map(|end| markers.camera.to_screen() * end);
    let ([left, right], stroke) = (arrowhead(tail, tip, 11.0), Stroke::new(2.5, markers.contrast));
    painter.line_segment([tail, tip], stroke);
    painter.line(vec![left, tip, right], stroke);
    measure(painter, markers, origin + arrow, arrow.length() * AIM_RATE, Dimension::Speed);
}

/// Writes a value above `at`, where a finger does not hide it.
fn measure(painter: &Painter, markers: &Markers, at: Pos2, value: f32, dimension: Dimension) {
    let units = Units::of(&markers.snapshot.settings);
    let shown = rounded(f64::from(value) / units.factor(dimension), 3);
    let corner = markers.camera.to_screen() * at + vec2(14.0, -40.0);
    tag(
        painter,
        markers,
        corner,
        &format!("{shown} {}", units.symbol(dimension)),
        markers.contrast,
    );
}
