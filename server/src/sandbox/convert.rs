//! Converts between the protocol's types and the engine's.

use ballpit_physics::{self as physics, Ball, Settings};
use ballpit_protocol::{
    Scene,
    rows::{BallRow, FieldSet},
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

/// The ball that `row` describes, whichever of its fields are marked as given.
pub fn to_ball(row: &BallRow) -> Ball {
    let &BallRow { x, y, vx, vy, angle, spin, radius, mass, drag, .. } = row;
    let (position, velocity) = (DVec2::new(x, y), DVec2::new(vx, vy));
    Ball { position, velocity, angle, spin, radius, mass, drag }.capped()
}

/// Fills in every value but `near_terrain`, and marks `fields` as the given ones.
#[inline]
pub fn to_row(info: &BallInfo, ball: Ball, fields: FieldSet) -> BallRow {
    let Ball { position, velocity, angle, spin, radius, mass, drag } = ball;
    let (id, color, [x, y], [vx, vy]) = (info.id, info.color, position.into(), velocity.into());
    BallRow {
        fields,
        id,
        x,
        y,
        vx,
        vy,
        angle,
        spin,
        radius,
        mass,
        drag,
        color,
        near_terrain: false,
    }
}
