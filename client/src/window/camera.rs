//! Which part of the world is on the screen.

use ballpit_protocol::{BallId, limits::MAX_WORLD_SIDE, scene::Top};
use egui::{Pos2, Rect, Vec2, emath::TSTransform};

/// The closest zoom, in points for each px. A tiny world may always be seen at four times its fit.
const MAX_SCALE: f32 = 24.0;
/// The farthest zoom, relative to the one that fits the world.
const MIN_ZOOM: f32 = 0.5;
/// The time constant of the camera's exponential smoothing, in seconds.
const SMOOTHING: f32 = 0.06;

/// The camera is relative to the view that fits the world, so resizing the window does not move it.
pub struct Camera {
    /// At 1, the world fits the viewport.
    zoom: f32,
    /// From the middle of the world to what is in the middle of the viewport, in px.
    offset: Vec2,
    is_fitting: bool,
    /// The ball that is kept in the middle, until the user pans or fits the view.
    pub following: Option<BallId>,
    /// The part of the screen that no bar or panel covers.
    viewport: Rect,
    world: Vec2,
    /// A world with an open top stands at the bottom of the viewport, with its sky above it.
    has_sky: bool,
}

impl Camera {
    pub fn new(world: Vec2, top: Top) -> Self {
        let (viewport, has_sky) = (Rect::ZERO, top == Top::Open);
        Self {
            zoom: 1.0,
            offset: Vec2::ZERO,
            is_fitting: false,
            following: None,
            viewport,
            world,
            has_sky,
        }
    }

    /// Eases for `seconds` toward `viewport`, and toward the fit if that was asked for.
    pub fn ease(&mut self, viewport: Rect, seconds: f32) {
        let step = 1.0 - (-seconds / SMOOTHING).exp();
        let distance_left =
            self.viewport.min.distance(viewport.min) + self.viewport.max.distance(viewport.max);
        let arrives = distance_left < 0.5 || self.viewport == Rect::ZERO;
        self.viewport =
            if arrives { viewport } else { self.viewport.lerp_towards(&viewport, step) };
        if self.is_fitting {
            self.zoom = self.zoom.powf(1.0 - step);
            self.offset *= 1.0 - step;
            if self.is_fitted() {
                (self.zoom, self.offset, self.is_fitting) = (1.0, Vec2::ZERO, false);
            }
        }
    }

    pub fn fit(&mut self) {
        (self.is_fitting, self.following) = (true, None);
    }

    pub fn is_fitted(&self) -> bool {
        (self.zoom - 1.0).abs() < 1e-3 && self.offset.length() * self.scale() < 0.5
    }

    /// Puts this point of the world in the middle of the viewport, even if it is in the sky.
    pub fn look_at(&mut self, point: Pos2) {
        self.offset += point - self.to_world(self.viewport.center());
        self.is_fitting = false;
    }

    pub fn viewport(&self) -> Rect {
        self.viewport
    }

    /// Moves the world by `points` on the screen, but keeps some of it in the viewport's middle.
    pub fn pan(&mut self, points: Vec2) {
        self.following = None;
        self.shift(points);
    }

    fn shift(&mut self, points: Vec2) {
        let half = self.world / 2.0;
        self.offset = (self.offset - points / self.scale()).clamp(-half, half);
        self.is_fitting = false;
    }

    /// Zooms by `factor`. What is at `anchor` on the screen stays there.
    pub fn zoom(&mut self, factor: f32, anchor: Pos2) {
        let held = self.to_world(anchor);
        let closest = (MAX_SCALE * self.zoom / self.scale()).max(4.0);
        self.zoom = (self.zoom * factor).clamp(MIN_ZOOM, closest);
        self.shift(anchor - self.to_screen() * held);
    }

    /// Points on the screen for each px of the world.
    pub fn scale(&self) -> f32 {
        self.zoom * (self.viewport.size().max(Vec2::splat(1.0)) / self.world).min_elem()
    }

    pub fn world(&self) -> Rect {
        Rect::from_min_size(Pos2::ZERO, self.world)
    }

    /// The world and its sky: everywhere that a ball can be.
    pub fn ball_bounds(&self) -> Rect {
        self.world().with_min_y(if self.has_sky { -MAX_WORLD_SIDE as f32 } else { 0.0 })
    }

    pub fn to_screen(&self) -> TSTransform {
        let (scale, mut middle) = (self.scale(), self.viewport.center().to_vec2());
        if self.has_sky {
            middle.y = self.viewport.bottom() - self.world.y / 2.0 * scale / self.zoom;
        }
        TSTransform::new(middle - (self.world / 2.0 + self.offset) * scale, scale)
    }

    pub fn to_world(&self, point: Pos2) -> Pos2 {
        self.to_screen().inverse() * point
    }
}

#[cfg(test)]
mod tests {
    use egui::{pos2, vec2};

    use super::*;

    const VIEWPORT: Rect = Rect { min: pos2(0.0, 50.0), max: pos2(400.0, 850.0) };

    fn camera(top: Top) -> Camera {
        let mut camera = Camera::new(vec2(1600.0, 800.0), top);
        camera.ease(VIEWPORT, 0.0);
        camera
    }

    #[test]
    fn the_whole_world_fits_the_frame_in_its_middle_or_below_its_sky() {
        for (top, y) in [(Top::Closed, 350.0), (Top::Open, 650.0)] {
            let (camera, expected) =
                (camera(top), Rect::from_min_size(pos2(0.0, y), vec2(400.0, 200.0)));
            assert_eq!(camera.to_screen() * camera.world(), expected);
        }
    }

    #[test]
    fn zooming_keeps_the_anchor_in_place_and_fitting_undoes_it() {
        let mut camera = camera(Top::Open);
        let (anchor, fitted) = (pos2(300.0, 700.0), camera.to_screen());
        let held = camera.to_world(anchor);
        camera.zoom(3.0, anchor);
        assert_eq!(camera.scale(), 0.75);
        assert!(camera.to_world(anchor).distance(held) < 0.01);

        camera.fit();
        (0..60).for_each(|_| camera.ease(VIEWPORT, 1.0 / 60.0));
        assert_eq!(camera.to_screen(), fitted);
    }
}
