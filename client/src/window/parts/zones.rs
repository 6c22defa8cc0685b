//! A zone's area, and the reading that it shows.

use ballpit_protocol::{
    identity::PartId,
    part::{Part, Show, Zone},
    stream::PartState,
};
use egui::{Align2, Color32, Painter, Rect, Stroke, StrokeKind, Vec2, pos2, vec2};

use super::lettering::Lettering;
use crate::window::{
    batch::color32,
    units::{Dimension, Units, metric},
    world::Markers,
};

/// A drain's corners have up to this radius, in px, so that a small square one is a round hole.
const DRAIN_CORNER: f32 = 24.0;
/// A zone that is narrower than this, in px, is a line, and has its caption beside it.
const THIN: f32 = 16.0;
/// The space beside a caption, in points.
const GAP: f32 = 4.0;
/// The least and the largest size of a reading that has room, in points.
const READING_SIZES: [f32; 2] = [12.0, 22.0];

/// `area` is in px.
pub fn draw(painter: &Painter, markers: &Markers, zone: &Zone, area: Rect, color: Color32) {
    let (area, scale) = (markers.camera.to_screen() * area, markers.camera.scale());
    if zone.drain {
        let corner = (DRAIN_CORNER * scale).min(area.size().min_elem() / 2.0);
        let rim = Stroke::new(1.5, color.gamma_multiply(0.6));
        painter.rect(area, corner, Color32::from_black_alpha(205), rim, StrokeKind::Middle);
    } else {
        let edge = Stroke::new(1.0, color.gamma_multiply(0.45));
        painter.rect(area, 0.0, color.gamma_multiply(0.1), edge, StrokeKind::Middle);
    }
}

/// Writes the zone's name, if there is room, and its reading under that.
pub fn caption(
    painter: &Painter,
    markers: &Markers,
    (id, part, zone): (PartId, &Part, &Zone),
    area: Rect,
) {
    let (is_thin, area) = (area.size().min_elem() < THIN, markers.camera.to_screen() * area);
    if zone.show == Show::Nothing || !painter.clip_rect().intersects(area) {
        return;
    }
    let units = Units::of(&markers.snapshot.settings);
    let lines: Vec<String> = match markers.snapshot.annotations.states.get(&id) {
        Some(PartState::Count(count)) => vec![count.to_string()],
        Some(&PartState::Energy(energy)) => {
            let (value, is_si) =
                (f64::from(energy), markers.snapshot.settings.pixels_per_meter.is_some());
            let unit = if is_si { units.symbol(Dimension::Energy) } else { "" };
            vec![metric(value / units.factor(Dimension::Energy)) + unit]
        }
        Some(PartState::Order(labels)) => {
            labels.iter().zip(1..).map(|(label, place)| format!("{place}. {label}")).collect()
        }
        Some(PartState::Ends(_)) | None => Vec::new(),
    };

    let ink = if zone.drain && !is_thin { Color32::WHITE } else { markers.contrast };
    let ink = part.color.map_or(ink, |own| color32(own).lerp_to_gamma(ink, 0.5));
    let [least, most] = READING_SIZES;
    let (size, width) = match is_thin {
        true => (least, f32::INFINITY),
        false => ((0.2 * area.size().min_elem()).clamp(least, most), 0.78 * area.width()),
    };
    let name =
        Lettering::new(painter, &part.name, (0.7 * size).max(least), ink.gamma_multiply(0.8));
    let name = Some(name.no_wider_than(width))
        .filter(|name| name.size() >= least || zone.show == Show::Name);
    let readings =
        lines.iter().map(|line| Lettering::new(painter, line, size, ink).no_wider_than(width));
    let rows: Vec<_> = name.into_iter().chain(readings).collect();

    let height: f32 = rows.iter().map(|row| row.extent().y).sum();
    let widest = rows.iter().map(|row| row.extent().x).fold(0.0, f32::max);
    let plate = Rect::from_center_size(area.center(), vec2(widest, height));
    let plate = match is_thin {
        true if area.width() > area.height() => {
            Align2::CENTER_BOTTOM.anchor_size(area.center_top() - vec2(0.0, GAP), plate.size())
        }
        true => Align2::LEFT_TOP.anchor_size(area.right_top() + vec2(GAP, 0.0), plate.size()),
        false if zone.drain => plate,
        // The outer corner is clear of the window's notices, which come at the top in the middle.
        false => {
            let margin = (plate.min - area.min).clamp(Vec2::ZERO, Vec2::splat(size / 2.0));
            let is_roomy = area.width() > 3.0 * widest && area.width() > 8.0 * size;
            let middle = (markers.camera.to_screen() * markers.camera.world()).center().x;
            let left = match (is_roomy, area.left() + GAP < middle) {
                (true, true) => area.left() + margin.x + GAP,
                (true, false) => area.right() - margin.x - GAP - widest,
                (false, _) => plate.left(),
            };
            let plate = Rect::from_min_size(pos2(left, area.top() + margin.y), plate.size());
            let fill = color32(markers.snapshot.settings.background).gamma_multiply(0.75);
            // In a narrower zone, such as a bin, the fill would hide what is being counted.
            if area.width() > widest + 4.0 * GAP {
                painter.rect_filled(plate.expand2(vec2(2.0 * GAP, GAP)).intersect(area), 6.0, fill);
            }
            plate
        }
    };
    let mut top = plate.center_top();
    top.x = top.x.min(painter.clip_rect().right().max(area.right()) - widest / 2.0);
    for row in rows {
        let step = row.extent().y;
        row.draw(Align2::CENTER_TOP, top);
        top.y += step;
    }
}
