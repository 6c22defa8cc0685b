//! What holds in every scene.

use ballpit_physics::{Ball, Collision, MAX_SPEED, MAX_SPIN, Placement, Settings, Workers, World};
use glam::{DVec2, dvec2};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{
    scene::{ball, settings, terrain, total_energy},
    workloads::balls,
};

/// A number from `min` to `max`, as likely in one decade as in another.
fn any_scale(min: f64, max: f64) -> impl Strategy<Value = f64> {
    (min.ln()..max.ln()).prop_map(f64::exp)
}

fn any_vector(max: f64) -> impl Strategy<Value = DVec2> {
    let turned =
        (any_scale(1.0, max), 0.0..6.3).prop_map(|(size, angle)| DVec2::from_angle(angle) * size);
    prop_oneof![1 => Just(DVec2::ZERO), 4 => turned]
}

fn any_settings() -> impl Strategy<Value = Settings> {
    let restitution = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let coefficient = |max| prop_oneof![Just(0.0), any_scale(0.01, max)];
    let parts =
        (restitution, any_vector(100_000.0), any::<bool>(), coefficient(10.0), coefficient(1.0));
    parts.prop_map(|(restitution, gravity, swap, friction, rolling_friction)| {
        let collision = if swap { Collision::Swap } else { Collision::Momentum };
        Settings { gravity, collision, friction, rolling_friction, ..settings(restitution, 0.0) }
    })
}

/// A ball, and how many there are like it.
fn any_group() -> impl Strategy<Value = (Ball, usize)> {
    let drag = prop_oneof![3 => Just(0.0), 1 => any_scale(0.01, 1000.0)];
    let spin = prop_oneof![Just(0.0), any_scale(0.1, MAX_SPIN)];
    let traits = (any_scale(0.5, 30.0), any_scale(1e-6, 1e12), any_vector(MAX_SPEED), drag, spin);
    let one = |(radius, mass, velocity, drag, spin)| Ball {
        mass,
        velocity,
        drag,
        spin,
        ..ball(0.0, 0.0, radius)
    };
    (traits.prop_map(one), 1..40_usize)
}

/// The most potential energy that the balls could gain by coming out of their present overlaps.
/// Each could be lifted by the deepest chain of overlaps from it to a wall or to the `hill`.
fn stored_lift(world: &World, hill: f64) -> f64 {
    let (mut balls, Settings { size, gravity, .. }) = (balls(world), *world.settings());
    balls.sort_by(|a, b| gravity.dot(b.position).total_cmp(&gravity.dot(a.position)));
    let mut lifts: Vec<f64> = Vec::new();
    for &Ball { position, radius, .. } in &balls {
        let to_wall = position.min(size - position).min_element();
        // The hill's traced outline is within half a pixel of its circle.
        let to_hill =
            if hill > 0.0 { position.distance(dvec2(640.0, 720.0)) - hill - 0.5 } else { f64::MAX };
        let below = balls.iter().zip(&lifts).filter_map(|(other, lift)| {
            let depth = radius + other.radius - position.distance(other.position);
            (depth > -0.5 * radius).then_some(lift + depth.max(0.0))
        });
        lifts.push(below.fold((radius - to_wall.min(to_hill)).max(0.0), f64::max));
    }
    balls.iter().zip(lifts).map(|(ball, lift)| ball.mass * lift).sum::<f64>() * gravity.length()
}

proptest! {
    #![proptest_config(Config {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn balls_stay_finite_and_in_the_air_and_energy_never_climbs(
        settings in any_settings(),
        groups in prop::collection::vec(any_group(), 1..5),
        hill in prop_oneof![Just(0.0), 50.0..300.0],
    ) {
        let is_solid = |x: f64, y: f64| dvec2(x - 640.0, y - 720.0).length() < hill;
        let mut world = World::new(settings, &terrain(is_solid), Workers::new(1));
        let region = Some([DVec2::ZERO, settings.size]);
        let place = |(ball, count): (Ball, usize)| {
            // Swapping velocities keeps energy only between equal masses.
            let mass = if settings.collision == Collision::Swap { 1.0 } else { ball.mass };
            vec![Placement { ball: Ball { mass, ..ball }, region }; count]
        };
        let placements: Vec<_> = groups.into_iter().flat_map(place).collect();
        prop_assume!(world.add(&placements, 1).is_ok());

        let totals = world.totals();
        let rounding = 1e-4 * (totals.kinetic_energy + totals.potential_energy);
        // A heap that a blow has pressed together rises again, but by no more than it was pressed.
        let mut ceiling = total_energy(&world);
        for tick in 0..180 {
            world.step(&[]);
            for Ball { position, velocity, spin, radius, .. } in balls(&world) {
                prop_assert!(position.cmpgt(DVec2::ZERO).all() && position.cmplt(settings.size).all());
                prop_assert!(position.distance(dvec2(640.0, 720.0)) > hill - 0.5);
                prop_assert!(velocity.length() <= MAX_SPEED + 1e-6);
                prop_assert!(spin.abs() * radius <= MAX_SPEED + 1e-6);
            }
            let energy = total_energy(&world);
            prop_assert!(energy <= ceiling + rounding, "{} at tick {tick}", energy / ceiling);
            ceiling = ceiling.min(energy + stored_lift(&world, hill));
        }
    }
}
