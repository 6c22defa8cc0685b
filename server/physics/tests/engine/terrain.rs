//! Terrain obeys the same laws as the walls, and lets nothing through.

use ballpit_physics::{Ball, MAX_SPEED, Settings};
use glam::{DVec2, dvec2};

use crate::{
    scene::{
        assert_at, assert_corrected_at_most, assert_near, ball, moving, run, run_until_at_rest,
        settings, terrain, total_energy, world,
    },
    workloads::{balls, scatter},
};

#[test]
fn flat_terrain_acts_exactly_as_a_floor_across_the_seams_of_its_tiles() {
    let ground = terrain(|_, y| y > 600.0);
    for restitution in [0.0, 0.5, 1.0] {
        let pair = [ball(64.0, 300.0, 10.0), moving(ball(100.0, 590.0, 10.0), 100.0, 0.0)];
        let mut on_terrain = world(settings(restitution, 500.0), &ground, &pair);
        let low_box = Settings { size: dvec2(1280.0, 600.0), ..*on_terrain.settings() };
        let mut on_wall = world(low_box, &[], &pair);
        for tick in 1..=600 {
            on_terrain.step(&[]);
            on_wall.step(&[]);
            assert_at(on_terrain.ball(0).position, 64.0, on_wall.ball(0).position.y, 0.01);
            assert_at(on_terrain.ball(1).position, 100.0 + f64::from(tick) / 0.6, 590.0, 0.01);
        }
    }
}

#[test]
fn a_ball_slides_down_a_pixel_slope_at_g_sine() {
    for degrees in [3.0_f64, 10.0, 20.0, 30.0, 45.0, 60.0] {
        let down = DVec2::from_angle(degrees.to_radians());
        let slope = terrain(|x, y| down.perp_dot(dvec2(x - 100.0, y - 100.0)) > 0.0);
        let start = dvec2(100.0, 100.0) - down.perp() * 10.1;
        let mut world = world(settings(0.3, 500.0), &slope, &[ball(start.x, start.y, 10.0)]);
        run(&mut world, 90);
        assert_near(world.ball(0).velocity.dot(down) / (500.0 * down.y * 1.5), 1.0, 0.03);
    }
}

#[test]
fn a_pixel_slope_reflects_like_a_mirror() {
    for degrees in (0..90).step_by(7) {
        let along = DVec2::from_angle(f64::from(degrees).to_radians());
        let slope = terrain(|x, y| along.perp_dot(dvec2(x - 640.0, y - 360.0)) > 0.0);
        for shift in 0..8 {
            let start =
                dvec2(640.0, 360.0) + along * (f64::from(shift) * 3.3) - along.perp() * 30.0;
            let shot = Ball { velocity: along.perp() * 200.0, ..ball(start.x, start.y, 6.0) };
            let mut world = world(settings(1.0, 0.0), &slope, &[shot]);
            run(&mut world, 15);
            let error = world.ball(0).velocity.angle_between(-along.perp()).to_degrees();
            assert!(error.abs() < 5.0, "{error}° off on a slope of {degrees}°");
            assert_near(world.ball(0).velocity.length(), 200.0, 1e-9);
        }
    }
}

#[test]
fn a_round_peg_deflects_as_a_circle_does() {
    let peg = terrain(|x, y| dvec2(x - 640.0, y - 352.0).length() < 8.0);
    for aim in -10..=10 {
        let shot = moving(ball(640.0 + f64::from(aim), 300.0, 5.0), 0.0, 200.0);
        let mut world = world(settings(1.0, 0.0), &peg, &[shot]);
        run(&mut world, 30);
        let turn = DVec2::NEG_Y.angle_between(world.ball(0).velocity);
        assert_near(turn / 2.0, (f64::from(aim) / 13.0).asin(), 0.09);
    }
}

#[test]
fn nothing_crosses_a_line_one_pixel_thick() {
    for degrees in [90.0_f64, 0.0, 45.0, 20.0, 71.0, 135.0] {
        let along = DVec2::from_angle(degrees.to_radians());
        let side = |at: DVec2| along.perp_dot(at - dvec2(640.5, 360.4)) / along.abs().max_element();
        let line = terrain(|x, y| (-0.5..0.5).contains(&side(dvec2(x, y))));
        for (restitution, gravity) in [(1.0, 0.0), (0.5, 100_000.0)] {
            let shot = |index: i32| {
                let at = dvec2(640.0, 360.0) + along * f64::from(index * 3) - along.perp() * 100.0;
                let velocity = DVec2::from_angle(f64::from(index)) * MAX_SPEED;
                Ball { velocity, ..ball(at.x, at.y, if index % 4 == 0 { 2.0 } else { 0.5 }) }
            };
            let shots: Vec<_> = (-20..20).map(shot).collect();
            let mut world = world(settings(restitution, gravity), &line, &shots);
            for _ in 0..120 {
                world.step(&[]);
                let crossed = balls(&world).into_iter().find(|ball| side(ball.position) >= 0.5);
                assert_eq!(crossed, None, "at {degrees}°, restitution {restitution}");
            }
        }
    }
}

#[test]
fn a_grab_never_drags_a_ball_through_terrain_or_a_wall() {
    let line = terrain(|x, _| (600.0..601.0).contains(&x));
    for radius in [0.5, 10.0] {
        let mut world = world(settings(0.9, 500.0), &line, &[ball(100.0, 300.0, radius)]);
        (0..120).for_each(|_| _ = world.step(&[(0, dvec2(5000.0, 5000.0))]));
        assert_at(world.ball(0).position, 600.0 - radius, 720.0 - radius, 0.1);
    }
}

#[test]
fn elastic_balls_keep_their_energy_among_hills_and_inelastic_ones_settle() {
    let ground = |x: f64| 600.0 + 80.0 * (x / 70.0).sin();
    let mut world = world(settings(1.0, 500.0), &terrain(|x, y| y > ground(x)), &[]);
    scatter(&mut world, &[ball(0.0, 0.0, 6.0); 300], 1);
    let energy = total_energy(&world);
    run(&mut world, 600);
    assert_near(total_energy(&world) / energy, 1.0, 1e-4);
    world.set_settings(Settings {
        gravity: dvec2(0.0, 500.0),
        restitution: 0.5,
        ..*world.settings()
    });
    run_until_at_rest(&mut world, 40);
    assert!(balls(&world).iter().all(|ball| ball.position.y < ground(ball.position.x) - 5.0));
}

#[test]
fn a_sleeper_falls_when_its_shelf_is_erased() {
    let shelf = terrain(|x, y| (200.0..300.0).contains(&x) && (400.0..410.0).contains(&y));
    let mut world = world(settings(0.5, 500.0), &shelf, &[ball(205.0, 390.0, 10.0)]);
    run_until_at_rest(&mut world, 2);
    world.set_tiles(&terrain(|_, _| false)).unwrap();
    run(&mut world, 30);
    assert_at(world.ball(0).position, 205.0, 452.5, 0.1);
}

#[test]
fn paint_moves_a_ball_clear_without_speed_or_is_refused_whole() {
    let mut world = world(settings(0.5, 0.0), &[], &[ball(300.0, 300.0, 10.0)]);
    let hash = world.hash();
    assert!(world.set_tiles(&terrain(|x, _| x > 15.0)).is_err());
    assert_eq!((world.hash(), world.near_terrain(0)), (hash, false));

    world.set_tiles(&terrain(|x, y| dvec2(x - 300.0, y - 300.0).length() < 50.0)).unwrap();
    run(&mut world, 10);
    assert_near(world.ball(0).position.distance(dvec2(300.0, 300.0)), 63.0, 3.5);
    assert_eq!(world.totals().kinetic_energy, 0.0);
}

#[test]
fn a_ball_is_near_terrain_when_its_box_touches_a_marked_tile() {
    let speck = terrain(|x, y| (x, y) == (100.5, 100.5));
    let probes = [ball(86.5, 86.5, 10.0), ball(85.0, 120.0, 10.0), ball(140.0, 110.0, 10.0)];
    let world = world(settings(1.0, 0.0), &speck, &probes);
    world.for_each_position(|slot, _, near| {
        assert_eq!((near, world.near_terrain(slot)), (slot == 0, slot == 0));
    });
}

#[test]
fn a_ball_keeps_its_energy_through_a_lap_inside_a_circle() {
    let ring = terrain(|x, y| dvec2(x - 640.0, y - 360.0).length() > 180.0);
    // Without gravity the event solver takes it round, and with gravity mostly the contact solver.
    for (gravity, speed) in [(0.0, 400.0), (500.0, 700.0), (500.0, 300.0)] {
        for (restitution, radius) in [(0.0, 10.0), (0.9, 10.0), (0.5, 3.0), (0.0, 40.0)] {
            let start = moving(ball(640.0, 539.9 - radius, radius), speed, 0.0);
            let mut world = world(settings(restitution, gravity), &ring, &[start]);
            let energy = total_energy(&world);
            run(&mut world, 170);
            assert_near((total_energy(&world) - energy) / start.kinetic_energy(), 0.0, 0.02);
            assert_corrected_at_most(&world, 5e-3 * start.kinetic_energy());
        }
    }
}
