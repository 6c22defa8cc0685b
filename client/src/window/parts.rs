//! Draws the parts, and the balls' labels.

mod lettering;
mod links;
pub mod readings;
mod zones;

use ballpit_protocol::{
    ball::{Choice, SpawnGroup},
    part::Design,
    quantity::Velocity,
};
use egui::{Align2, Color32, Painter, Rect, Stroke, StrokeKind, Vec2, vec2};

use self::lettering::Lettering;
use super::{
    batch::{Batch, Capsule, Shading, color32, contrast_color},
    tools::part_shape::PartShape,
    world::{Markers, arrowhead},
};
use crate::playback::Interpolation;

/// With more labels than this in view, they would only hide each other and the balls.
const MAX_LABELS_IN_VIEW: usize = 300;
/// The size of a label beside its ball, in points. It goes on the ball if it fits there as large.
const LABEL_SIZE: f32 = 12.0;
/// Labels that would cover each other are stacked this many rows above their balls, and then below.
/// One that still has no room is left out.
const LABEL_ROWS: u8 = 4;

/// Draws the parts on `painter`, which is yet to get the balls, and all that must be read over the
/// balls on `above`.
pub fn draw(painter: &Painter, above: &Painter, markers: &Markers, interpolation: Interpolation) {
    let &Markers { camera, snapshot, balls, contrast, .. } = markers;
    let (to_screen, point) = (camera.to_screen(), 1.0 / camera.scale());
    let above = above.with_clip_rect(painter.clip_rect());
    let background = color32(snapshot.settings.background);
    let (mut links, mut walls) = (Vec::new(), Vec::new());
    for (&id, part) in snapshot.annotations.parts.iter() {
        let Some(shape) = PartShape::of(id, part, snapshot, balls) else { continue };
        let muted = background.lerp_to_gamma(contrast, 0.62);
        let color = part.color.map_or(muted, color32);
        match (&part.design, shape) {
            (Design::Zone(zone), PartShape::Frame([min, max])) => {
                let area = Rect::from_min_max(min, max);
                zones::draw(painter, markers, zone, area, color);
                zones::caption(&above, markers, (id, part, zone), area);
            }
            (Design::Emitter(emitter), PartShape::Block(area)) => {
                draw_emitter(painter, &emitter.spawn, to_screen * area, color);
            }
            (Design::Wall(wall), PartShape::Line { ends, radius }) => {
                let [from, to] = interpolation.wall_ends(id).unwrap_or(ends);
                walls.extend(wall_layers(
                    Capsule { from, to, radius, color },
                    wall.spin != 0.0,
                    point,
                ));
            }
            (Design::Link(link), PartShape::Line { ends, .. }) => {
                links::add(&mut links, markers, link, ends, color);
            }
            (Design::Text(text), PartShape::Block(area)) => {
                let (area, size) = (to_screen * area, text.size as f32 * camera.scale());
                // The area is only an estimate of the text's.
                if painter.clip_rect().intersects(area.scale_from_center(2.0)) {
                    let lettering = Lettering::new(
                        painter,
                        &text.text,
                        size,
                        part.color.map_or(contrast, color32),
                    );
                    lettering.draw(Align2::CENTER_CENTER, area.center());
                }
            }
            _ => {}
        }
    }
    for capsules in [walls, links] {
        Batch::Capsules { capsules, shading: Shading::Flat }.add_to(painter, to_screen);
    }
    draw_labels(&above, markers);
}

/// A wall's rim and face, and the hub of one that spins. `point` is the size of one in px.
fn wall_layers(wall: Capsule, spins: bool, point: f32) -> impl Iterator<Item = Capsule> {
    let rim = Capsule { color: wall.color.lerp_to_gamma(Color32::BLACK, 0.3), ..wall };
    let face = Capsule { radius: wall.radius - (1.2 * point).min(0.3 * wall.radius), ..wall };
    let middle = wall.from.lerp(wall.to, 0.5);
    let hub = Capsule { from: middle, to: middle, radius: 0.5 * wall.radius, ..rim };
    [rim, face].into_iter().chain(spins.then_some(hub))
}

/// A ring round the `area` on the screen where the balls appear, with an arrow where they head.
fn draw_emitter(painter: &Painter, group: &SpawnGroup, area: Rect, color: Color32) {
    let (ring, stroke) = (area.expand(7.0), Stroke::new(1.5, color));
    painter.rect(ring, 7.0, color.gamma_multiply(0.2), stroke, StrokeKind::Middle);
    let heading = vec2(mean(&group.vx), mean(&group.vy)).normalized();
    if heading != Vec2::ZERO {
        let tail = ring.center() + heading * (ring.size() / 2.0 / heading.abs()).min_elem();
        let tip = tail + 12.0 * heading;
        for start in [tail].into_iter().chain(arrowhead(tail, tip, 5.0)) {
            painter.line_segment([start, tip], stroke);
        }
    }
}

fn mean(choice: &Option<Choice<Velocity>>) -> f32 {
    let Some(values) = choice.as_ref().map(Choice::written) else { return 0.0 };
    values.iter().map(|value| value.0 as f32).sum::<f32>() / values.len() as f32
}

fn draw_labels(painter: &Painter, &Markers { camera, snapshot, balls, contrast, .. }: &Markers) {
    let view = painter.clip_rect();
    let in_view = snapshot.annotations.labels.iter().filter_map(|(&id, label)| {
        let ball = balls[snapshot.index_of(id)?];
        let (centre, radius) = (camera.to_screen() * ball.from, ball.radius * camera.scale());
        view.expand(radius).contains(centre).then_some((label, centre, radius, ball.color))
    });
    let mut plates: Vec<Rect> = Vec::new();
    for (label, centre, radius, color) in in_view.take(MAX_LABELS_IN_VIEW) {
        let on_ball = Lettering::new(painter, label, 1.1 * radius, contrast_color(color));
        let on_ball = on_ball.no_wider_than(1.6 * radius);
        // One or two digits read well at a smaller size than a word does.
        let is_short = label.len() <= 2;
        if on_ball.size() >= if is_short { 0.6 * LABEL_SIZE } else { LABEL_SIZE } {
            on_ball.draw(Align2::CENTER_CENTER, centre);
            continue;
        }
        let beside = Lettering::new(painter, label, LABEL_SIZE, contrast);
        let size = beside.extent() + if is_short { vec2(2.0, -3.0) } else { vec2(10.0, 2.0) };
        let row = |(side, row): (f32, u8)| {
            let away = radius + 2.0 + size.y / 2.0 + f32::from(row) * (size.y + 1.0);
            let corner = centre + vec2(0.0, side * away) - size / 2.0;
            Rect::from_min_size(corner.min(view.max - size).max(view.min), size)
        };
        let is_free = |plate: &Rect| !plates.iter().any(|other| other.intersects(*plate));
        let rows =
            [-1.0, 1.0].into_iter().flat_map(|side| (0..LABEL_ROWS).map(move |it| (side, it)));
        // A bare number that is far from its ball would seem to be another's.
        let rows = rows.take(if is_short { 1 } else { usize::MAX });
        let Some(plate) = rows.map(row).find(is_free) else { continue };
        plates.push(plate);
        // The plate of a digit or two would look like another ball.
        if !is_short {
            let fill = color32(snapshot.settings.background).gamma_multiply(0.8);
            painter.rect(plate, 8.0, fill, Stroke::new(1.0, color), StrokeKind::Inside);
        }
        beside.draw(Align2::CENTER_CENTER, plate.center());
    }
}
