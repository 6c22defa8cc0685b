//! Draws the world, back to front: background, terrain, balls, and the markers that point at them.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use ballpit_protocol::{
    BallId, PlayerId,
    scene::Overlay,
    stream::{Cursor, Snapshot},
};
use egui::{
    Color32, Context, FontId, LayerId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Vec2,
    emath::Rot2, pos2, vec2,
};

use super::{
    batch::{Batch, Capsule, Shading, color32, contrast_color},
    camera::Camera,
    measurements::{Measurements, Subject},
    spin_marks::spin_marks,
    terrain::TerrainTextures,
    tools::{Tool, Tools, draw_selection},
    trails::Trails,
    ui::{
        GAP,
        theme::{ACCENT, BACKDROP, HOVERED},
    },
    velocities::PausedVelocities,
};
use crate::session::Session;

/// A velocity arrow is as long as this many seconds of flight.
const ARROW_TIME: f32 = 0.1;
/// With more balls than this, arrowheads would only be clutter.
const MAX_ARROWHEADS: usize = 3_000;
/// The time constant of the exponential smoothing of other players' pointers, in seconds.
const CURSOR_SMOOTHING: f32 = 0.05;

/// What the world is drawn from, in one frame.
pub struct WorldView<'a> {
    pub session: &'a Session,
    pub camera: &'a Camera,
    pub tools: &'a Tools,
    pub overlays: &'a BTreeSet<Overlay>,
    pub selected: Option<&'a Subject>,
    pub measurements: &'a Measurements,
    pub trails: &'a Trails,
    /// These stand in for the stream's velocities while the world is paused.
    pub paused_velocities: &'a PausedVelocities,
    /// Whether this frame is for a picture, which has no pointers and no markers.
    pub is_picture: bool,
    /// The part of the screen that is left for the world.
    pub viewport: Rect,
}

/// Draws the world, and holds what that needs from one frame to the next.
#[derive(Default)]
pub struct WorldPainter {
    terrain: TerrainTextures,
    /// Where each of the others' pointers was drawn, in px.
    cursors: HashMap<PlayerId, Pos2>,
}

/// The balls at the playhead, in the order of the snapshot's ball list.
pub fn balls(session: &Session, overlays: &BTreeSet<Overlay>) -> Vec<Capsule> {
    let Some(interpolation) = session.playback().interpolation() else { return Vec::new() };
    let tint = overlays.contains(&Overlay::Tint);
    let capsules = interpolation.balls().map(|ball| Capsule {
        from: ball.position.into(),
        to: ball.position.into(),
        radius: ball.info.radius() as f32,
        color: if tint && ball.flags.near_terrain() {
            Color32::WHITE
        } else {
            color32(ball.info.color)
        },
    });
    capsules.collect()
}

impl WorldPainter {
    pub fn draw(&mut self, context: &Context, view: &WorldView, balls: Vec<Capsule>) {
        let WorldView { session, camera, tools, overlays, selected, .. } = *view;
        let Some((interpolation, newest)) =
            session.playback().interpolation().zip(session.snapshot())
        else {
            return;
        };
        let (snapshot, to_screen) = (interpolation.snapshot(), camera.to_screen());
        let background = color32(newest.settings.background);
        let contrast = contrast_color(background);
        let painter = backdrop(&context.layer_painter(LayerId::background()), view, background);
        let inside = painter.with_clip_rect(to_screen * camera.world());
        self.terrain.update(context, session.terrain(), &newest.paint);
        self.terrain.draw(&inside, to_screen);
        Batch::Capsules { capsules: tools.strokes(background), shading: Shading::Flat }
            .add_to(&inside, to_screen);
        if overlays.contains(&Overlay::Tiles) {
            self.terrain.draw_rough_map(&inside, to_screen);
        }

        // Markers go on top of the balls, but are drawn first, while these are still at hand.
        let above = context.layer_painter(LayerId::new(egui::Order::Background, "markers".into()));
        let own_color = session.me().map_or(ACCENT, |me| color32(me.color));
        let markers =
            Markers { camera, snapshot, balls: &balls, contrast, own_color, now: session.now() };
        super::parts::draw(&painter, &above, &markers, interpolation);
        super::parts::readings::draw(&above, &markers, view.measurements, selected);
        if !view.is_picture {
            selected.inspect(|it| draw_selection(&above, &markers, it, tools.options.tool));
            self.draw_cursors(&above, &markers, session, &newest.cursors);
            tools.draw(&above, &markers);
        }
        view.trails.draw(&painter, to_screen);
        let arrows = overlays.contains(&Overlay::Velocity).then(|| {
            if session.is_paused() {
                let known = view.paused_velocities.known();
                arrows(&markers, known.filter_map(|(id, it)| Some((snapshot.index_of(id)?, it))))
            } else {
                let velocity = |index| snapshot.motion.velocity(index).map(|v| v as f32).into();
                arrows(&markers, (0..balls.len()).map(|index| (index, velocity(index))))
            }
        });
        let visible = to_screen.inverse() * painter.clip_rect();
        let spin_marks = spin_marks(&balls, interpolation.angles(), visible, camera.scale());

        let shading =
            if overlays.contains(&Overlay::Outline) { Shading::Outlined } else { Shading::Shaded };
        Batch::Capsules { capsules: balls, shading }.add_to(&painter, to_screen);
        for capsules in [spin_marks, arrows.unwrap_or_default()] {
            Batch::Capsules { capsules, shading: Shading::Flat }.add_to(&painter, to_screen);
        }
        if !session.is_current() {
            above.rect_filled(context.content_rect(), 0.0, BACKDROP.gamma_multiply(0.6));
        }
    }

    fn draw_cursors(
        &mut self,
        painter: &Painter,
        markers: &Markers,
        session: &Session,
        cursors: &[Cursor],
    ) {
        let step = 1.0 - (-painter.ctx().input(|input| input.unstable_dt) / CURSOR_SMOOTHING).exp();
        let before = std::mem::take(&mut self.cursors);
        for cursor in cursors.iter().filter(|c| session.me().is_some_and(|me| me.id != c.player)) {
            let target = Pos2::from(cursor.position);
            let at = before.get(&cursor.player).map_or(target, |at| at.lerp(target, step));
            self.cursors.insert(cursor.player, at);

            let (tip, color) = (markers.camera.to_screen() * at, color32(cursor.color));
            cursor.holding.and_then(|ball| markers.ring(painter, ball, color));
            let outline =
                [vec2(0.0, 0.0), vec2(13.0, 11.0), vec2(1.5, 17.0)].map(|corner| tip + corner);
            painter.add(Shape::convex_polygon(
                outline.into(),
                color,
                Stroke::new(1.5, Color32::WHITE),
            ));
            if markers.camera.viewport().expand(GAP).contains(tip) {
                tag(painter, markers, tip + vec2(12.0, 16.0), &cursor.name, color);
            }
        }
    }
}

/// What is needed to draw markers on things in the world.
#[derive(Clone, Copy)]
pub struct Markers<'a> {
    pub camera: &'a Camera,
    pub snapshot: &'a Snapshot,
    pub balls: &'a [Capsule],
    /// A colour that stands out from the background.
    pub contrast: Color32,
    /// This player's colour.
    pub own_color: Color32,
    pub now: Duration,
}

impl Markers<'_> {
    /// Draws a ring round a ball, if it is still there, and gives its centre on the screen.
    pub fn ring(&self, painter: &Painter, ball: BallId, color: Color32) -> Option<Pos2> {
        let ball = self.balls[self.snapshot.index_of(ball)?];
        let centre = self.camera.to_screen() * ball.from;
        painter.circle_stroke(
            centre,
            ball.radius * self.camera.scale() + 3.0,
            Stroke::new(2.0, color),
        );
        Some(centre)
    }
}

/// Writes `text` on a pill of `color`, at `corner` or as near to it as shows all of it.
pub fn tag(painter: &Painter, markers: &Markers, corner: Pos2, text: &str, color: Color32) {
    let (font, padding) = (FontId::proportional(12.0), vec2(7.0, 3.0));
    let text = painter.layout_no_wrap(text.to_owned(), font, contrast_color(color));
    let (size, viewport) = (text.size() + 2.0 * padding, markers.camera.viewport());
    let pill = Rect::from_min_size(corner.min(viewport.max - size).max(viewport.min), size);
    painter.rect_filled(pill, 9.0, color);
    painter.galley(pill.min + padding, text, color);
}

/// Draws the background, which goes on up above an open top, and gives a painter for all of it.
fn backdrop(painter: &Painter, view: &WorldView, background: Color32) -> Painter {
    let to_screen = view.camera.to_screen();
    let (world, ball_bounds) =
        (to_screen * view.camera.world(), to_screen * view.camera.ball_bounds());
    let ball_bounds =
        ball_bounds.with_min_y(ball_bounds.top().max(view.viewport.top().min(world.top())));
    // This is rounded inward to whole pixels, so that no background shows round the terrain's edge.
    let density = painter.pixels_per_point();
    let ball_bounds = Rect::from_min_max(
        (ball_bounds.min * density).ceil() / density,
        (ball_bounds.max * density).floor() / density,
    );
    painter.rect_stroke(ball_bounds, 0.0, Stroke::new(1.0, HOVERED), StrokeKind::Outside);
    painter.rect_filled(ball_bounds, 0.0, background);
    let painter = painter.with_clip_rect(ball_bounds);

    // Nothing can be painted in the sky, so the brush is shown where that begins.
    if matches!(view.tools.options.tool, Tool::Draw | Tool::Erase)
        && ball_bounds.top() + 2.0 < world.top()
    {
        let (visible, stroke) =
            (painter.clip_rect(), Stroke::new(1.0, contrast_color(background).gamma_multiply(0.3)));
        let ends = [visible.left(), visible.right()].map(|x| pos2(x, world.top()));
        painter.extend(Shape::dashed_line(&ends, stroke, 6.0, 6.0));
    }
    painter
}

/// `velocities` gives balls by their index, each with its velocity in px/s.
fn arrows(
    Markers { camera, balls, contrast, .. }: &Markers,
    velocities: impl Iterator<Item = (usize, Vec2)>,
) -> Vec<Capsule> {
    let (point, color) = (1.0 / camera.scale(), contrast.gamma_multiply(0.8));
    let line = |from, to| Capsule { from, to, radius: 0.65 * point, color };
    let mut arrows = Vec::with_capacity(balls.len());
    for (index, velocity) in velocities {
        let (ball, flight) = (balls[index], velocity * ARROW_TIME);
        if flight.length_sq() > 4.0 * point * point {
            let tip = ball.from + flight;
            arrows.push(line(ball.from, tip));
            if balls.len() <= MAX_ARROWHEADS {
                arrows.extend(arrowhead(ball.from, tip, 5.0 * point).map(|barb| line(barb, tip)));
            }
        }
    }
    arrows
}

/// The ends of an arrow's two barbs, which are `size` long unless the arrow is too short.
pub fn arrowhead(tail: Pos2, tip: Pos2, size: f32) -> [Pos2; 2] {
    let back = (tail - tip).normalized() * size.min(tail.distance(tip) / 2.0);
    [-0.5, 0.5].map(|angle| tip + Rot2::from_angle(angle) * back)
}
