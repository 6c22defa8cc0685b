//! Rapier, on whichever Rayon pool the calling thread is in.

use ballpit_physics::{Ball, Settings};
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Vector};

use crate::{Engine, metric};

pub struct Rapier {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
}

fn vector(vector: glam::Vec2) -> Vector {
    Vector::new(vector.x, vector.y)
}

impl Rapier {
    pub fn new(balls: &[Ball], settings: &Settings) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = vector(metric::metres(settings.gravity));
        let material = |shape: ColliderBuilder| {
            shape.friction(settings.friction as f32).restitution(settings.restitution as f32)
        };
        for (centre, half) in metric::walls(settings) {
            let body = RigidBodyBuilder::fixed().translation(vector(centre));
            world.insert(body, material(ColliderBuilder::cuboid(half.x, half.y)));
        }
        let create = |ball: &Ball| {
            let body = RigidBodyBuilder::dynamic()
                .translation(vector(metric::metres(ball.position)))
                .linvel(vector(metric::metres(ball.velocity)));
            let body = if settings.friction == 0.0 { body.lock_rotations() } else { body };
            let shape = ColliderBuilder::ball(metric::radius(ball)).density(metric::density(ball));
            world.insert(body, material(shape)).0
        };
        let bodies = balls.iter().map(create).collect();
        Self { world, bodies }
    }
}

impl Engine for Rapier {
    fn tick(&mut self) {
        self.world.step();
    }

    fn read(&self, balls: &mut [Ball]) {
        for (ball, &handle) in balls.iter_mut().zip(&self.bodies) {
            let (at, velocity) =
                (self.world.bodies[handle].translation(), self.world.bodies[handle].linvel());
            ball.position = metric::pixels(at.x, at.y);
            ball.velocity = metric::pixels(velocity.x, velocity.y);
            ball.spin = self.world.bodies[handle].angvel().into();
        }
    }
}
