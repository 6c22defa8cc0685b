//! Which part of the world is on the screen.

use ballpit_protocol::{limits::MAX_WORLD_SIDE, scene::Top};
use egui::{Pos2, Rect, Vec2, emath::TSTransform};

/// The closest view, in points to a px. A tiny world may always be seen at four times its fit.
const MAX_SCALE: f32 = 24.0;
/// The farthest view, relative to the fit.
const MIN_ZOOM: f32 = 0.5;
/// In seconds: gliding covers all but 1/e of the way in this time.
const GLIDE: f32 = 0.06;

/// Held relative to the fit, so that the view stays the same when the window is resized.
pub struct Camera {
    /// 1 fits the world to the frame.
    zoom: f32,
    /// In px, from the middle of the world to what is in the middle of the frame.
    shift: Vec2,
    homing: bool,
    /// The part of the screen that no bar or panel covers.
    frame: Rect,
    world: Vec2,
    /// Such a world stands on the frame's floor, with its sky above it.
    has_sky: bool,
}

impl Camera {
    pub fn new(world: Vec2, top: Top) -> Self {
        let (frame, has_sky) = (Rect::ZERO, top == Top::Open);
        Self { zoom: 1.0, shift: Vec2::ZERO, homing: false, frame, world, has_sky }
    }

    /// Glides for `seconds` toward `frame`, and toward the fit if that was asked for.
    pub fn follow(&mut self, frame: Rect, seconds: f32) {
        let step = 1.0 - (-seconds / GLIDE).exp();
        let way = self.frame.min.distance(frame.min) + self.frame.max.distance(frame.max);
        let arrives = way < 0.5 || self.frame == Rect::ZERO;
        self.frame = if arrives { frame } else { self.frame.lerp_towards(&frame, step) };
        if self.homing {
            self.zoom = self.zoom.powf(1.0 - step);
            self.shift *= 1.0 - step;
            if self.is_fitted() {
                (self.zoom, self.shift, self.homing) = (1.0, Vec2::ZERO, false);
            }
        }
    }

    pub fn fit(&mut self) {
        self.homing = true;
    }

    fn is_fitted(&self) -> bool {
        (self.zoom - 1.0).abs() < 1e-3 && self.shift.length() * self.scale() < 0.5
    }

    /// Moves the world by `points` on the screen, but never out of the frame's middle.
    pub fn pan(&mut self, points: Vec2) {
        let half = self.world / 2.0;
        self.shift = (self.shift - points / self.scale()).clamp(-half, half);
        self.homing = false;
    }

    /// What is at `anchor` on the screen stays there.
    pub fn zoom(&mut self, factor: f32, anchor: Pos2) {
        let held = self.to_world(anchor);
        let closest = (MAX_SCALE * self.zoom / self.scale()).max(4.0);
        self.zoom = (self.zoom * factor).clamp(MIN_ZOOM, closest);
        self.pan(anchor - self.to_screen() * held);
    }

    /// Points to a px.
    pub fn scale(&self) -> f32 {
        self.zoom * (self.frame.size().max(Vec2::splat(1.0)) / self.world).min_elem()
    }

    pub fn world(&self) -> Rect {
        Rect::from_min_size(Pos2::ZERO, self.world)
    }

    /// The world and its sky: everywhere that a ball can be.
    pub fn air(&self) -> Rect {
        self.world().with_min_y(if self.has_sky { -MAX_WORLD_SIDE as f32 } else { 0.0 })
    }

    pub fn to_screen(&self) -> TSTransform {
        let (scale, mut middle) = (self.scale(), self.frame.center().to_vec2());
        if self.has_sky {
            middle.y = self.frame.bottom() - self.world.y / 2.0 * scale / self.zoom;
        }
        TSTransform::new(middle - (self.world / 2.0 + self.shift) * scale, scale)
    }

    pub fn to_world(&self, point: Pos2) -> Pos2 {
        self.to_screen().inverse() * point
    }
}

#[cfg(test)]
mod tests {
    use egui::{pos2, vec2};

    use super::*;

    const FRAME: Rect = Rect { min: pos2(0.0, 50.0), max: pos2(400.0, 850.0) };

    fn camera(top: Top) -> Camera {
        let mut camera = Camera::new(vec2(1600.0, 800.0), top);
        camera.follow(FRAME, 0.0);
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
        (0..60).for_each(|_| camera.follow(FRAME, 1.0 / 60.0));
        assert_eq!(camera.to_screen(), fitted);
    }
}
