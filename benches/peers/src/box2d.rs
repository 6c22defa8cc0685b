//! Box2D 3 through its C API, with its own thread scheduler.

use ballpit_physics::{Ball, Link, LinkEnd, Settings, TICK};
use boxdd_sys::ffi::*;
use glam::{DVec2, Vec2};

use crate::{Engine, metric};

/// The number that Box2D's manual recommends.
const SUBSTEPS: i32 = 4;

pub struct Box2d {
    world: b2WorldId,
    bodies: Vec<b2BodyId>,
}

fn vector(Vec2 { x, y }: Vec2) -> b2Vec2 {
    b2Vec2 { x, y }
}

impl Box2d {
    pub fn new(balls: &[Ball], settings: &Settings, threads: usize) -> Self {
        // SAFETY: definitions start from Box2D's defaults and outlive the calls that copy them, and
        // every id comes from the world made here.
        unsafe {
            let mut definition = b2DefaultWorldDef();
            definition.gravity = vector(metric::metres(settings.gravity));
            definition.workerCount = threads as i32;
            if settings.restitution >= 1.0 {
                definition.restitutionThreshold = 0.0;
            }
            let world = b2CreateWorld(&definition);

            let mut shape = b2DefaultShapeDef();
            shape.material.friction = settings.friction as f32;
            shape.material.restitution = settings.restitution as f32;
            for (centre, half) in metric::walls(settings) {
                let mut body = b2DefaultBodyDef();
                body.position = vector(centre);
                b2CreatePolygonShape(
                    b2CreateBody(world, &body),
                    &shape,
                    &b2MakeBox(half.x, half.y),
                );
            }
            let create = |ball: &Ball| {
                let mut body = b2DefaultBodyDef();
                body.type_ = b2BodyType_b2_dynamicBody;
                body.position = vector(metric::metres(ball.position));
                body.linearVelocity = vector(metric::metres(ball.velocity));
                body.motionLocks.angularZ = settings.friction == 0.0;
                let id = b2CreateBody(world, &body);
                shape.density = metric::density(ball);
                let circle = b2Circle { center: vector(Vec2::ZERO), radius: metric::radius(ball) };
                b2CreateCircleShape(id, &shape, &circle);
                id
            };
            Self { world, bodies: balls.iter().map(create).collect() }
        }
    }

    /// Adds a rigid distance joint for each of `links`. Box2D then ignores contacts between the two
    /// balls of a link, which spares it some work.
    pub fn with_rods(self, links: &[Link]) -> Self {
        // SAFETY: as in `new`.
        unsafe {
            let ground = b2CreateBody(self.world, &b2DefaultBodyDef());
            for link in links {
                let [a, b] = link.ends.map(|end| match end {
                    LinkEnd::Ball(slot) => (self.bodies[slot], Vec2::ZERO),
                    LinkEnd::Point(point) => (ground, metric::metres(point)),
                });
                let mut joint = b2DefaultDistanceJointDef();
                (joint.base.bodyIdA, joint.base.localFrameA.p) = (a.0, vector(a.1));
                (joint.base.bodyIdB, joint.base.localFrameB.p) = (b.0, vector(b.1));
                joint.length = metric::metres(DVec2::X * link.length).x;
                b2CreateDistanceJoint(self.world, &joint);
            }
        }
        self
    }
}

impl Engine for Box2d {
    fn tick(&mut self) {
        // SAFETY: the world lives until `drop`.
        unsafe { b2World_Step(self.world, TICK as f32, SUBSTEPS) }
    }

    fn read(&self, balls: &mut [Ball]) {
        for (ball, &id) in balls.iter_mut().zip(&self.bodies) {
            // SAFETY: bodies live as long as their world.
            let (at, velocity) = unsafe { (b2Body_GetPosition(id), b2Body_GetLinearVelocity(id)) };
            ball.position = metric::pixels(at.x, at.y);
            ball.velocity = metric::pixels(velocity.x, velocity.y);
            // SAFETY: as above.
            ball.spin = unsafe { b2Body_GetAngularVelocity(id) }.into();
        }
    }
}

impl Drop for Box2d {
    fn drop(&mut self) {
        // SAFETY: the world is alive, and nothing uses it after this.
        unsafe { b2DestroyWorld(self.world) }
    }
}
