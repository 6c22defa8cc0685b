//! Impacts on balls that touch each other, rest on the floor or are held.

use ballpit_physics::{Ball, Settings, TICK, World};
use glam::{DVec2, dvec2};

use crate::{
    scene::{
        assert_at, assert_corrected_at_most, assert_near, ball, exact, moving, run,
        run_until_at_rest, settings, total_energy, world,
    },
    workloads::{balls, scatter},
};

/// Checks that the world has this `energy`, and owes at most the share `corrected` to projection.
#[track_caller]
fn assert_energy(world: &World, energy: f64, corrected: f64) {
    assert_near(total_energy(world) / energy, 1.0, 1e-3);
    assert_corrected_at_most(world, corrected * energy);
}

#[test]
fn a_big_elastic_ball_that_lands_on_a_small_resting_one_keeps_its_energy() {
    for (radius, aside, is_still) in [
        (50.0, 0.5, false),
        (50.0, 0.5, true),
        (50.0, 0.0, true),
        (20.0, 3.0, false),
        (150.0, 0.1, true),
    ] {
        let big = ball(640.0 + aside, 304.0 - radius, radius);
        let mut world = world(settings(1.0, 500.0), &[], &[ball(640.0, 712.0, 8.0), big]);
        if !is_still {
            world.set_velocity(0, dvec2(0.2, 0.0));
        }
        let energy = total_energy(&world);
        run(&mut world, 150);
        assert_energy(&world, energy, 5e-3);
    }
}

#[test]
fn a_heavy_ball_that_slides_into_a_light_one_by_a_wall_comes_back_as_fast() {
    for (mass, impacts) in [(100.0, 31.0), (2000.0, 140.0), (10_000.0, 314.0)] {
        let heavy = Ball { mass, ..moving(ball(120.0, 710.0, 10.0), -60.0, 0.0) };
        let mut world = world(
            settings(1.0, 500.0),
            &[],
            &[heavy, Ball { mass: 1.0, ..ball(60.0, 710.0, 10.0) }],
        );
        let energy = total_energy(&world);
        run(&mut world, 480);
        // Each pair of impacts turns the point (√M·V, √m·v) by twice this angle.
        let angle = f64::sqrt(1.0 / mass).atan() * 2.0 * f64::ceil(impacts / 2.0);
        assert_at(world.ball(0).velocity, -60.0 * angle.cos(), 0.0, 0.05);
        assert_energy(&world, energy, 1e-4);
    }
}

#[test]
fn an_inelastic_ball_and_the_touching_row_that_it_hits_go_on_together() {
    for (gravity, y, count) in
        [(0.0, 300.0, 9), (500.0, 710.0, 9), (0.0, 300.0, 2), (0.0, 300.0, 19)]
    {
        let mut row = vec![moving(ball(200.0, y, 10.0), 300.0, 0.0)];
        row.extend((0..count).map(|index| ball(303.0 + 20.0 * f64::from(index), y, 10.0)));
        let mut world = world(settings(0.0, gravity), &[], &row);
        run(&mut world, 60);
        for Ball { velocity, .. } in balls(&world) {
            assert_at(velocity, 300.0 / f64::from(count + 1), 0.0, 0.2);
        }
    }
}

#[test]
fn a_blow_on_two_touching_balls_dead_centre_is_symmetric() {
    // The second pair overlaps a little, which gives the impact to the contact solver.
    for (apart, tolerance) in [(10.0, 1e-6), (9.999, 1.0)] {
        let trio = [
            moving(ball(500.0, 300.0, 10.0), 300.0, 0.0),
            ball(600.0, 300.0 - apart, 10.0),
            ball(600.0, 300.0 + apart, 10.0),
        ];
        let mut world = world(settings(1.0, 0.0), &[], &[]);
        world.restore(&trio, None).unwrap();
        run(&mut world, 30);
        let sideways = 60.0 * 3_f64.sqrt();
        assert_at(world.ball(0).velocity, -60.0, 0.0, tolerance);
        assert_at(world.ball(1).velocity, 180.0, -sideways, tolerance);
        assert_at(world.ball(2).velocity, 180.0, sideways, tolerance);
    }
}

#[test]
fn a_rack_that_is_hit_dead_centre_breaks_symmetrically() {
    let mut rack = vec![moving(ball(400.0, 360.0, 10.0), 600.0, 0.0)];
    for (row, place) in (0..5).flat_map(|row| (0..=row).map(move |place| (row, place))) {
        rack.push(ball(
            600.0 + 300_f64.sqrt() * f64::from(row),
            360.0 + 10.0 * f64::from(2 * place - row),
            10.0,
        ));
    }
    let mut world = world(settings(1.0, 0.0), &[], &rack);
    let energy = total_energy(&world);
    run(&mut world, 25);
    let mirrored = |ball: &Ball| ball.velocity * dvec2(1.0, -1.0);
    let after = balls(&world);
    assert!(
        after
            .iter()
            .all(|own| after.iter().any(|other| mirrored(own).distance(other.velocity) < 1e-3))
    );
    assert_near(total_energy(&world) / energy, 1.0, 1e-9);
}

#[test]
fn a_held_ball_is_a_bat() {
    for restitution in [1.0, 0.5] {
        let shot = Ball { mass: 20.0, ..moving(ball(300.0, 300.0, 15.0), 800.0, 0.0) };
        let mut world = world(settings(restitution, 0.0), &[], &[ball(600.0, 300.0, 30.0), shot]);
        (0..40).for_each(|_| _ = world.step(&[(0, dvec2(600.0, 300.0))]));
        // The hand is too soft to matter during the impact, and then brings the bat back.
        assert_at(world.ball(1).velocity, 800.0 * (20.0 - restitution * 900.0) / 920.0, 0.0, 0.1);
        assert_at(world.ball(0).position, 600.0, 300.0, 0.1);
    }
}

#[test]
fn a_heavy_ball_lands_on_a_light_one_and_stays_there() {
    for (restitution, ratio) in
        [(0.0, 5.0), (0.0, 30.0), (0.0, 1000.0), (0.5, 100.0), (0.5, 1000.0)]
    {
        let heavy = Ball { mass: 100.0 * ratio, ..ball(640.0, 590.0, 10.0) };
        let mut world =
            world(settings(restitution, 500.0), &[], &[heavy, ball(640.0, 710.0, 10.0)]);
        run(&mut world, 45);
        // Endless impacts with the light ball soak up the whole fall of 100 px.
        for _ in 0..300 {
            world.step(&[]);
            assert_at(world.ball(0).position, 640.0, 690.0, 1.0);
        }
        run_until_at_rest(&mut world, 1);
    }
}

#[test]
fn balls_that_unequal_drag_presses_together_fall_as_one() {
    for (restitution, below, above) in [(0.0, 100.0, 50.0), (0.5, 100.0, 50.0), (0.0, 8.0, 2.0)] {
        let pair = [
            Ball { drag: below, ..ball(640.0, 120.0, 10.0) },
            Ball { drag: above, ..ball(640.0, 100.0, 10.0) },
        ];
        let mut world = world(settings(restitution, 500.0), &[], &pair);
        run(&mut world, 120);
        let terminal = DVec2::Y * 1000.0 / (below + above);
        balls(&world).iter().for_each(|ball| assert_at(ball.velocity / terminal.y, 0.0, 1.0, 2e-3));
    }
}

#[test]
fn a_resting_ball_that_is_knocked_on_never_passes_through_the_next() {
    for (restitution, speed, radius) in
        [(1.0, 3000.0, 10.0), (0.9, 1500.0, 3.0), (0.5, 9000.0, 5.0), (0.9, 10_000.0, 1.0)]
    {
        // Among so many still balls, one fast one doesn't shorten the spans by itself.
        let wide = Settings { size: dvec2(13_000.0, 720.0), ..settings(restitution, 500.0) };
        let row: Vec<_> =
            (1..400).map(|index| ball(30.0 * f64::from(index), 720.0 - radius, radius)).collect();
        let mut world = world(wide, &[], &row);
        run_until_at_rest(&mut world, 1);
        world.set_velocity(1, dvec2(speed, 0.0));
        for _ in 0..30 {
            assert_eq!(world.step(&[]), TICK);
            assert!(
                balls(&world).is_sorted_by(|a, b| a.position.x < b.position.x),
                "at {speed} px/s"
            );
        }
    }
}

#[test]
fn an_inelastic_heap_does_not_spring_a_heavy_ball_back() {
    let grains: Vec<_> =
        (0..30).map(|index| ball(0.0, 0.0, 4.0 + f64::from(index % 7) / 3.0)).collect();
    let rebound = |seed| {
        let mut world =
            world(Settings { size: dvec2(120.0, 720.0), ..settings(0.0, 500.0) }, &[], &[]);
        scatter(&mut world, &grains, seed);
        run(&mut world, 200);
        world.add(&exact(&[ball(60.0, 250.0, 40.0)]), 1).unwrap();
        let upward = (0..100).map(|_| {
            world.step(&[]);
            -world.ball(30).velocity.y
        });
        upward.fold(0.0, f64::max)
    };
    // It lands at about 620 px/s, so this is a thousandth of its energy.
    assert_near((0..12).map(rebound).sum::<f64>() / 12.0, 0.0, 20.0);
}
