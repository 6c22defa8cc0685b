//! What holds in every scene.

use ballpit_physics::{Ball, Collision, MAX_SPEED, Placement, Settings, Workers, World};
use glam::{DVec2, dvec2};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use crate::{
    scene::{ball, run, settings, terrain, total_energy},
    workloads::{BOUNCE, MIXED, balls},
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
    (restitution, any_vector(100_000.0), any::<bool>()).prop_map(|(restitution, gravity, swap)| {
        let collision = if swap { Collision::Swap } else { Collision::Momentum };
        Settings { gravity, collision, ..settings(restitution, 0.0) }
    })
}

/// A ball, and how many there are like it.
fn any_group() -> impl Strategy<Value = (Ball, usize)> {
    let drag = prop_oneof![3 => Just(0.0), 1 => any_scale(0.01, 1000.0)];
    let traits = (any_scale(0.5, 30.0), any_scale(1e-6, 1e12), any_vector(MAX_SPEED), drag);
    let one =
        |(radius, mass, velocity, drag)| Ball { mass, velocity, drag, ..ball(0.0, 0.0, radius) };
    (traits.prop_map(one), 1..40_usize)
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
        // A heap that a blow has pressed together rises again, by part of a radius for each layer.
        let layers = (world.len() as f64).sqrt();
        let lift = balls(&world).iter().map(|ball| ball.mass * ball.radius).sum::<f64>();
        let allowed = 1e-4 * (totals.kinetic_energy + totals.potential_energy)
            + 0.5 * layers * lift * settings.gravity.length();
        let mut lowest = total_energy(&world);
        for tick in 0..180 {
            world.step(&[]);
            for Ball { position, velocity, .. } in balls(&world) {
                prop_assert!(position.cmpgt(DVec2::ZERO).all() && position.cmplt(settings.size).all());
                prop_assert!(position.distance(dvec2(640.0, 720.0)) > hill - 0.5);
                prop_assert!(velocity.length() <= MAX_SPEED + 1e-6);
            }
            let energy = total_energy(&world);
            lowest = lowest.min(energy);
            prop_assert!(energy - lowest <= allowed, "{} at tick {tick}", energy / lowest);
        }
    }
}

#[test]
fn the_result_is_the_same_for_any_thread_count_and_vector_width() {
    for workload in [BOUNCE, MIXED] {
        let outcome = |workers| {
            let mut world = workload.world(4000, 2, workers);
            run(&mut world, 70);
            (world.hash(), world.wall_impulse())
        };
        let expected = outcome(Workers::new(1));
        assert_eq!(outcome(Workers::new(2)), expected);
        assert_eq!(outcome(Workers::new(3).with_baseline_simd()), expected);
    }
}
