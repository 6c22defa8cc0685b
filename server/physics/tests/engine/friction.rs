//! Friction, rolling friction and spin, against the closed forms for a uniform disc.

use ballpit_physics::{Ball, MAX_SPEED, Placement, Settings, World};
use glam::{DVec2, dvec2};

use crate::{
    scene::{
        assert_at, assert_corrected_at_most, assert_near, ball, moving, rough, run,
        run_until_at_rest, settings, terrain, terrain_of, total_energy, world,
    },
    workloads::{balls, overlap, scatter},
};

fn spinning(ball: Ball, spin: f64) -> Ball {
    Ball { spin, ..ball }
}

/// The angular momentum about `origin`, clockwise.
fn angular_momentum(world: &World, origin: DVec2) -> f64 {
    let own = |ball: &Ball| {
        (ball.position - origin).perp_dot(ball.velocity)
            + 0.5 * ball.radius * ball.radius * ball.spin
    };
    balls(world).iter().map(|ball| ball.mass * own(ball)).sum()
}

/// A ball of radius 10 at rest on a slope: one of pixels, or else the floor under a tilted gravity.
/// Also returns the direction down the slope.
fn on_slope(degrees: f64, of_pixels: bool, friction: f64, rolling_friction: f64) -> (World, DVec2) {
    let (down, level) =
        (DVec2::from_angle(degrees.to_radians()), rough(0.3, friction, rolling_friction));
    if of_pixels {
        let slope = terrain(|x, y| down.perp_dot(dvec2(x - 100.0, y - 100.0)) > 0.0);
        let start = dvec2(100.0, 100.0) - down.perp() * 10.1;
        (world(level, &slope, &[ball(start.x, start.y, 10.0)]), down)
    } else {
        let tilted = Settings { gravity: dvec2(down.y, down.x) * 500.0, ..level };
        (world(tilted, &[], &[ball(100.0, 710.0, 10.0)]), DVec2::X)
    }
}

#[test]
fn a_sliding_disc_ends_up_rolling_at_two_thirds_of_its_speed() {
    let ground = terrain(|_, y| y > 600.0);
    for (tiles, y) in [(&[][..], 710.0), (&ground[..], 590.0)] {
        for friction in [0.2, 1.0, 10.0] {
            let mut world = world(
                rough(0.5, friction, 0.0),
                tiles,
                &[moving(ball(100.0, y, 10.0), 300.0, 0.0)],
            );
            run(&mut world, 120);
            let Ball { position, velocity, spin, angle, .. } = world.ball(0);
            assert_at(velocity, 200.0, 0.0, 0.05);
            assert_near(spin, 20.0, 0.005);
            // It slips for v/(3·μ·g), at a mean of 5/6 of its speed, while its rim averages 1/3.
            let slipping = 300.0 / (3.0 * friction * 500.0);
            assert_near(position.x, 100.0 + 400.0 + 50.0 * slipping, 0.3);
            assert_near(angle * 10.0, 400.0 - 100.0 * slipping, 0.3);
        }
    }
}

#[test]
fn a_disc_rolls_down_a_slope_at_two_thirds_of_g_sine() {
    for (of_pixels, tolerance) in [(false, 1e-3), (true, 0.03)] {
        for degrees in [5.0, 10.0, 20.0, 30.0, 45.0] {
            let (mut world, down) = on_slope(degrees, of_pixels, 0.6, 0.0);
            run(&mut world, 90);
            let speed = 2.0 / 3.0 * 500.0 * f64::to_radians(degrees).sin() * 1.5;
            assert_near(world.ball(0).velocity.dot(down) / speed, 1.0, tolerance);
            assert_near(world.ball(0).spin * 10.0 / speed, 1.0, tolerance);
        }
    }
}

#[test]
fn a_disc_slips_once_the_slope_passes_three_times_the_friction() {
    for (of_pixels, ratio, tolerance) in
        [(false, 0.97, 2e-3), (false, 1.03, 2e-3), (false, 2.0, 2e-3), (true, 2.0, 0.03)]
    {
        let (sin, cos) = 30_f64.to_radians().sin_cos();
        let friction = sin / cos / (3.0 * ratio);
        let (mut world, down) = on_slope(30.0, of_pixels, friction, 0.0);
        run(&mut world, 90);
        let grip = 750.0 * f64::min(friction * cos, sin / 3.0);
        assert_near(world.ball(0).velocity.dot(down) / (750.0 * sin - grip), 1.0, tolerance);
        assert_near(world.ball(0).spin * 10.0 / (2.0 * grip), 1.0, tolerance);
    }
}

#[test]
fn a_glancing_bounce_trades_speed_for_spin() {
    let ground = terrain(|_, y| y > 600.0);
    for (tiles, y) in [(&[][..], 700.0), (&ground[..], 580.0)] {
        for (friction, restitution) in [(0.1, 1.0), (0.1, 0.5), (1.0, 0.5)] {
            let weightless = Settings { gravity: DVec2::ZERO, ..rough(restitution, friction, 0.0) };
            let mut world = world(weightless, tiles, &[moving(ball(100.0, y, 10.0), 300.0, 100.0)]);
            run(&mut world, 30);
            let lost = f64::min(friction * (1.0 + restitution) * 100.0, 100.0);
            assert_at(world.ball(0).velocity, 300.0 - lost, -100.0 * restitution, 1e-9);
            assert_near(world.ball(0).spin, 2.0 * lost / 10.0, 1e-9);
            assert_near(world.ball(0).angle, 2.0 * lost / 10.0 * 0.4, 1e-9);
        }
    }
}

#[test]
fn a_ball_with_backspin_comes_back() {
    // Its angular momentum about the floor is kept, so it ends at (2·v + spin·r)/3.
    for height in [710.0, 650.0] {
        let thrown = spinning(moving(ball(640.0, height, 10.0), 100.0, 0.0), -50.0);
        let mut world = world(rough(0.5, 0.5, 0.0), &[], &[thrown]);
        run(&mut world, 180);
        assert_at(world.ball(0).velocity, -100.0, 0.0, 0.05);
        assert!(world.ball(0).position.x < 640.0);
    }
}

#[test]
fn a_spinning_ball_throws_another_sideways() {
    let weightless = Settings { gravity: DVec2::ZERO, ..rough(1.0, 1.0, 0.0) };
    let pair =
        [spinning(moving(ball(500.0, 300.0, 10.0), 200.0, 0.0), 12.0), ball(560.0, 300.0, 10.0)];
    let mut world = world(weightless, &[], &pair);
    run(&mut world, 30);
    // Stopping a slip of 120 px/s takes a sixth of it from each centre, and a third from each rim.
    assert_at(world.ball(0).velocity, 0.0, -20.0, 1e-9);
    assert_at(world.ball(1).velocity, 200.0, 20.0, 1e-9);
    assert_near(world.ball(0).spin, 8.0, 1e-9);
    assert_near(world.ball(1).spin, -4.0, 1e-9);
}

#[test]
fn rolling_friction_stops_a_ball_for_good() {
    for rolling in [0.05, 0.3] {
        let rolls = spinning(moving(ball(100.0, 710.0, 10.0), 150.0, 0.0), 15.0);
        let mut world = world(rough(0.5, 0.6, rolling), &[], &[rolls]);
        run_until_at_rest(&mut world, 11);
        let distance = 150.0 * 150.0 / (2.0 * 2.0 / 3.0 * rolling * 500.0);
        assert_near((world.ball(0).position.x - 100.0) / distance, 1.0, 2e-3);
        assert_eq!(world.totals().kinetic_energy, 0.0);
    }
}

#[test]
fn rolling_friction_holds_a_ball_on_a_gentle_slope_and_slows_it_on_a_steep_one() {
    for (of_pixels, tolerance) in [(false, 2e-3), (true, 0.05)] {
        let (mut gentle, _) = on_slope(8.0, of_pixels, 0.6, 0.2);
        let start = gentle.ball(0).position;
        run_until_at_rest(&mut gentle, 2);
        assert_at(gentle.ball(0).position, start.x, start.y, 0.3);

        let (mut steep, down) = on_slope(30.0, of_pixels, 0.6, 0.2);
        run(&mut steep, 90);
        let (sin, cos) = 30_f64.to_radians().sin_cos();
        assert_near(steep.ball(0).velocity.dot(down) / (500.0 * (sin - 0.2 * cos)), 1.0, tolerance);
    }
}

#[test]
fn balls_among_themselves_keep_their_angular_momentum_and_never_gain_energy() {
    let centre = DVec2::splat(10_000.0);
    // The bouncy cloud stays with the event solver, and the soft ones clump.
    for (restitution, rolling, tolerance) in
        [(1.0, 0.0, 1e-9), (0.9, 0.2, 1e-9), (0.0, 0.0, 2e-3), (0.2, 0.2, 2e-3)]
    {
        let space = Settings {
            size: centre * 2.0,
            gravity: DVec2::ZERO,
            ..rough(restitution, 0.5, rolling)
        };
        let inward = |index: i32| {
            let way = DVec2::from_angle(f64::from(index) * 2.4);
            let at = centre + way * (15.0 * f64::from(index).sqrt());
            let ball = ball(at.x, at.y, f64::from(4 + index % 5));
            Ball {
                velocity: way.perp() * 20.0 - way * 100.0,
                spin: f64::from(index % 7 - 2) * 5.0,
                ..ball
            }
        };
        let mut world = world(space, &[], &(1..200).map(inward).collect::<Vec<_>>());
        let (first, mut energy) = (angular_momentum(&world, centre), total_energy(&world));
        let first_energy = energy;
        for _ in 0..240 {
            world.step(&[]);
            assert!(total_energy(&world) <= energy * (1.0 + 1e-7));
            energy = total_energy(&world);
        }
        assert!(energy < 0.9 * first_energy, "friction should have acted");
        assert_corrected_at_most(&world, 1e-4 * first_energy);
        assert_near(angular_momentum(&world, centre) / first, 1.0, tolerance);
    }
}

#[test]
fn without_friction_a_ball_keeps_its_spin_in_the_air_and_on_the_floor() {
    let pair = [spinning(ball(100.0, 710.0, 10.0), 0.01), spinning(ball(300.0, 100.0, 10.0), -7.0)];
    let mut world = world(settings(0.5, 500.0), &[], &pair);
    run(&mut world, 600);
    for (slot, start) in pair.iter().enumerate() {
        assert_eq!(
            (world.ball(slot).spin, world.ball(slot).position.x),
            (start.spin, start.position.x)
        );
        assert_near(world.ball(slot).angle, 10.0 * start.spin, 1e-9);
    }
    assert_near(world.totals().kinetic_energy, 100.0 * (0.01 + 4900.0) / 4.0, 1e-3);
    let mut angles = [0.0; 2];
    world.for_each_angle(|slot, angle| angles[slot] = angle);
    assert_eq!(angles, [0, 1].map(|slot| world.ball(slot).angle));
}

#[test]
fn spin_is_capped_and_counts_in_the_hash_only_where_there_is_some() {
    let mut world = world(settings(0.5, 0.0), &[], &[ball(100.0, 100.0, 10.0)]);
    let hash = world.hash();
    world.edit(&[(0, spinning(world.ball(0), -1e9))]).unwrap();
    assert_eq!((world.ball(0).spin, world.has_rotation()), (-MAX_SPEED / 10.0, true));
    assert_ne!(world.hash(), hash);
    world.edit(&[(0, spinning(world.ball(0), 0.0))]).unwrap();
    assert_eq!((world.hash(), world.has_rotation()), (hash, false));
}

fn grains(count: u32) -> Vec<Ball> {
    (0..count).map(|index| ball(0.0, 0.0, 2.5 + f64::from(index % 11) / 10.0)).collect()
}

#[test]
fn sand_runs_through_a_neck_and_stands_as_a_heap_that_sleeps() {
    let size = dvec2(640.0, 720.0);
    // Rough grains arch over a narrow neck, as real ones do.
    for (rolling, neck) in [(0.1, 64.0), (0.3, 96.0)] {
        let funnel = terrain_of(size, |x, y| {
            (0.0..8.0).contains(&(y - 480.0 + 1.3 * (x - 320.0).abs()))
                && (x - 320.0).abs() > neck / 2.0
        });
        let mut world = world(Settings { size, ..rough(0.2, 0.6, rolling) }, &funnel, &[]);
        let region = Some([dvec2(170.0, 0.0), dvec2(470.0, 270.0)]);
        let sand: Vec<_> =
            grains(1000).into_iter().map(|ball| Placement { ball, region }).collect();
        world.add(&sand, 1).unwrap();
        run_until_at_rest(&mut world, 30);
        let heights: Vec<_> = balls(&world).iter().map(|ball| 720.0 - ball.position.y).collect();
        let top = heights.iter().copied().fold(0.0, f64::max);
        // Spread flat, this sand would be 55 px deep. The neck is over 200 px above the floor.
        assert!((1.5 * 55.0..200.0).contains(&top), "the top is at {top} px with {rolling}");
        assert!(overlap(&balls(&world), world.settings()).worst < 0.06);
    }
}

#[test]
fn the_floor_of_a_silo_stops_feeling_more_weight_as_it_fills() {
    let load_and_weight = |count, friction| {
        let mut silo =
            world(Settings { size: dvec2(50.0, 2000.0), ..rough(0.2, friction, 0.2) }, &[], &[]);
        for (layer, sand) in (0..).zip(grains(count).chunks(25)) {
            let top = 1900.0 - 18.0 * f64::from(layer);
            let region = Some([dvec2(0.0, top - 120.0), dvec2(50.0, top)]);
            silo.add(&sand.iter().map(|&ball| Placement { ball, region }).collect::<Vec<_>>(), 1)
                .unwrap();
            run(&mut silo, 25);
        }
        run_until_at_rest(&mut silo, 10);
        let before = silo.wall_impulse().bottom;
        run(&mut silo, 60);
        (
            silo.wall_impulse().bottom - before,
            500.0 * balls(&silo).iter().map(|ball| ball.mass).sum::<f64>(),
        )
    };
    let ((half, _), (full, weight)) = (load_and_weight(400, 0.6), load_and_weight(800, 0.6));
    assert!(full < 1.25 * half && full < 0.4 * weight, "{half}, then {full} of {weight}");
    let (smooth, weight) = load_and_weight(200, 0.0);
    assert_near(smooth / weight, 1.0, 1e-3);
}

#[test]
fn a_rough_pile_sleeps_with_little_overlap_and_its_energy_never_climbs() {
    for (friction, rolling) in [(0.5, 0.0), (0.6, 0.2), (10.0, 1.0)] {
        let mut world = world(
            Settings { size: dvec2(240.0, 500.0), ..rough(0.3, friction, rolling) },
            &[],
            &[],
        );
        scatter(&mut world, &grains(1500), 1);
        let (first, mut lowest) = (total_energy(&world), f64::MAX);
        for _ in 0..480 {
            world.step(&[]);
            lowest = lowest.min(total_energy(&world));
            assert_near(total_energy(&world) / first, lowest / first, 5e-3);
        }
        assert!(world.is_at_rest(), "with {friction} and {rolling}");
        assert_corrected_at_most(&world, 5e-3 * first);
        assert!(overlap(&balls(&world), world.settings()).worst < 0.06);
    }
}
