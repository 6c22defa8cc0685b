//! Converts between the protocol's types and the engine's.

use ballpit_physics::{self as physics, Ball, Settings};
use ballpit_protocol::{
    Scene,
    ball::{BallFields, Field},
    quantity::{Angle, Coordinate, Drag, Mass, Radius, Spin, Velocity},
    scene::{Collision, DEFAULT_SIZE, Top},
    stream::BallInfo,
};
use glam::DVec2;

/// `image_size` is that of the scene's terrain, if it has one.
pub fn to_settings(scene: &Scene, image_size: Option<[u32; 2]>) -> Settings {
    let [width, height] = image_size.map_or(DEFAULT_SIZE, |size| size.map(f64::from));
    Settings {
        size: DVec2::new(scene.width.map_or(width, |w| w.0), scene.height.map_or(height, |h| h.0)),
        open_top: scene.top == Top::Open,
        gravity: scene.gravity.0.into(),
        restitution: scene.restitution.0,
        friction: scene.friction.0,
        rolling_friction: scene.rolling_friction.0,
        collision: match scene.collision {
            Collision::Momentum => physics::Collision::Momentum,
            Collision::Swap => physics::Collision::Swap,
        },
    }
}

/// Returns `ball` with the properties that `fields` gives.
pub fn with_fields(ball: Ball, fields: &BallFields) -> Ball {
    let Ball { position, velocity, angle, spin, radius, mass, drag } = ball;
    let BallFields { x, y, vx, vy, .. } = fields;
    Ball {
        position: DVec2::new(x.map_or(position.x, |x| x.0), y.map_or(position.y, |y| y.0)),
        velocity: DVec2::new(vx.map_or(velocity.x, |v| v.0), vy.map_or(velocity.y, |v| v.0)),
        angle: fields.angle.map_or(angle, |angle| angle.0),
        spin: fields.spin.map_or(spin, |spin| spin.0),
        radius: fields.radius.map_or(radius, |radius| radius.0),
        mass: fields.mass.map_or(mass, |mass| mass.0),
        drag: fields.drag.map_or(drag, |drag| drag.0),
    }
    .capped()
}

/// Returns the `wanted` fields of a ball.
pub fn to_fields(info: &BallInfo, ball: Ball, near_terrain: bool, wanted: &[Field]) -> BallFields {
    let mut fields = BallFields::default();
    for field in wanted {
        match field {
            Field::Id => fields.id = Some(info.id),
            Field::X => fields.x = Some(Coordinate(ball.position.x)),
            Field::Y => fields.y = Some(Coordinate(ball.position.y)),
            Field::Vx => fields.vx = Some(Velocity(ball.velocity.x)),
            Field::Vy => fields.vy = Some(Velocity(ball.velocity.y)),
            Field::Angle => fields.angle = Some(Angle(ball.angle)),
            Field::Spin => fields.spin = Some(Spin(ball.spin)),
            Field::Radius => fields.radius = Some(Radius(ball.radius)),
            Field::Mass => fields.mass = Some(Mass(ball.mass)),
            Field::Drag => fields.drag = Some(Drag(ball.drag)),
            Field::Color => fields.color = Some(info.color),
            Field::Label => {}
            Field::NearTerrain => fields.near_terrain = Some(near_terrain),
        }
    }
    fields
}
