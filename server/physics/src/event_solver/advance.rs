//! Moves the free balls to the ends of the paths that have been planned for them.

use glam::{Vec2Swizzles, Vec4};

use super::trajectory::{Leg, Log, Obstacle};
use crate::{
    ball::capped_spin,
    body::{Body, Rotation},
    boundary::{PerWall, Surface, WALL_NORMALS},
    span::Span,
};

/// The paths of one band's ballistic balls.
pub struct Paths<'a> {
    pub legs: &'a [Leg],
    pub needs_contacts: &'a [bool],
    pub log: &'a Log,
}

/// What came of moving the balls of one band.
#[derive(Clone, Copy, Default)]
pub struct BandMotion {
    /// The farthest that a ball moved along an axis, unless all are still.
    pub farthest: Option<f64>,
    pub wall_impulse: PerWall,
}

impl Paths<'_> {
    pub fn advance(
        &self,
        span: &Span,
        bodies: &mut [Body],
        rotations: &mut [Rotation],
    ) -> BandMotion {
        let mut motion = self.advance_bodies(span, bodies);
        if self.advance_rotations(span, bodies, rotations) {
            motion.farthest.get_or_insert(0.0);
        }
        motion
    }

    /// The balls that were not handed over, each as its own one of `items` and its last leg.
    #[inline]
    fn free<T>(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = (T, &Leg)> {
        let paths = items.zip(self.legs).zip(self.needs_contacts);
        paths.filter_map(|(path, &handed_over)| (!handed_over).then_some(path))
    }

    fn advance_bodies(&self, span: &Span, bodies: &mut [Body]) -> BandMotion {
        let (mut shift, mut moving, mut wall_impulse) = (Vec4::ZERO, false, PerWall::default());
        for (body, leg) in self.free(bodies.iter_mut()) {
            let start = *body;
            leg.finish(body, span);
            body.activity = u16::MAX;
            shift = shift.max((body.position - start.position).as_vec2().xyxy().abs());
            moving = moving || (start.velocity.abs() + body.velocity.abs()).element_sum() > 0.0;
            if leg.hit_wall {
                for (deflection, _) in self.log.history(leg) {
                    if let Some(Obstacle::Boundary(Surface::Wall(wall))) = deflection.obstacle {
                        let wall = usize::from(wall);
                        wall_impulse[wall] += start.mass * deflection.kick.dot(WALL_NORMALS[wall]);
                    }
                }
            }
        }
        BandMotion { farthest: moving.then_some(shift.max_element().into()), wall_impulse }
    }

    /// Says whether any of the balls is spinning.
    fn advance_rotations(&self, span: &Span, bodies: &[Body], rotations: &mut [Rotation]) -> bool {
        let mut spinning = false;
        for ((rotation, body), leg) in self.free(rotations.iter_mut().zip(bodies)) {
            rotation.angle += rotation.spin * span.duration;
            if leg.deflection > 0 && span.settings.has_friction() {
                let mut until = span.duration;
                for (deflection, gain) in self.log.history(leg) {
                    rotation.angle +=
                        gain * (std::mem::replace(&mut until, deflection.time) - deflection.time);
                }
                rotation.spin = capped_spin(rotation.spin + self.log.spin_gain(leg), body.radius);
            }
            spinning |= rotation.spin != 0.0;
        }
        spinning
    }
}
