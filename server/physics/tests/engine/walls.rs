//! Built walls: their motion, the work that they do, and what they never do to a ball.

use std::f64::consts::PI;

use ballpit_physics::{
    Ball, MAX_SPEED, NoRoom, Part, PartId, Settings, TICK, Wall, Workers, World,
};
use glam::{DVec2, dvec2};

use crate::{
    parts::{build, walls},
    scene::*,
    workloads::{balls, overlap, scatter},
};

/// An upright wall across the usual box.
fn piston(x: f64, speed: f64) -> Wall {
    let ends = [dvec2(x, -10.0), dvec2(x, 730.0)];
    Wall { velocity: dvec2(speed, 0.0), ..Wall::new(ends, 4.0) }
}

fn with_wall(settings: Settings, balls: &[Ball], wall: Wall) -> World {
    let mut world = world(settings, &[], balls);
    build(&mut world, [Part::Wall(wall)]);
    world
}

/// `count` balls that fly off in all directions, in rows of 40 from the bottom left corner.
fn lattice(count: u32, radius: f64, spacing: f64, speed: f64) -> Vec<Ball> {
    let one = |own: u32| {
        let [x, y] = [own % 40, own / 40].map(|place| (f64::from(place) + 0.5) * spacing);
        let velocity = DVec2::from_angle(f64::from(own) * 2.4) * speed;
        Ball { velocity, ..ball(x, 720.0 - y + 0.4 * (f64::from(own) * 7.0).sin(), radius) }
    };
    (0..count).map(one).collect()
}

/// The side of the wall's line that each ball is on.
fn sides(world: &World) -> Vec<bool> {
    let [a, b] = walls(world)[0].ends;
    balls(world).iter().map(|ball| (b - a).perp_dot(ball.position - a) > 0.0).collect()
}

#[test]
fn a_wall_shuttles_and_spins_on_time_even_in_an_empty_world() {
    let ends = [dvec2(100.0, 300.0), dvec2(200.0, 300.0)];
    let wall =
        Wall { velocity: dvec2(42.0, 56.0), range: Some(100.0), spin: 7.0, ..Wall::new(ends, 4.0) };
    let mut world = with_wall(settings(1.0, 500.0), &[], wall);
    for tick in 1..=600 {
        world.step(&[]);
        let (time, [a, b]) = (f64::from(tick) * TICK, walls(&world)[0].ends);
        let out = 100.0 - (70.0 * time % 200.0 - 100.0).abs();
        assert_at((a + b) / 2.0, 150.0 + 0.6 * out, 300.0 + 0.8 * out, 1e-6);
        assert_at(b - a, 100.0 * (7.0 * time).cos(), 100.0 * (7.0 * time).sin(), 1e-6);
    }
}

#[test]
fn a_wall_with_no_range_stops_at_the_edge_of_the_world() {
    let mut world = with_wall(settings(1.0, 500.0), &[], piston(1000.0, 333.0));
    run_until_at_rest(&mut world, 1);
    assert_near(walls(&world)[0].ends[0].x, 1280.0, 1e-6);
}

#[test]
fn a_ball_bounces_off_a_moving_wall_as_in_the_frame_of_the_wall() {
    let mut world = with_wall(
        settings(0.5, 0.0),
        &[moving(ball(500.0, 300.0, 10.0), -200.0, 30.0)],
        piston(400.0, 100.0),
    );
    run(&mut world, 30);
    assert_at(world.ball(0).velocity, 100.0 + 0.5 * 300.0, 30.0, 1e-6);
    assert_at(walls(&world)[0].impulse, -100.0 * 450.0, 0.0, 1e-4);
}

#[test]
fn a_spinning_wall_bats_a_ball_at_twice_its_own_speed() {
    let wall = Wall { spin: 2.0, ..Wall::new([dvec2(440.0, 360.0), dvec2(840.0, 360.0)], 4.0) };
    let mut world = with_wall(settings(1.0, 0.0), &[ball(640.0 - 14.0, 510.0, 10.0)], wall);
    run(&mut world, 50);
    assert_at(world.ball(0).velocity, -2.0 * 2.0 * 150.0, 0.0, 1.0);
}

#[test]
fn a_piston_heats_a_gas_adiabatically_and_its_impulse_gives_the_pressure() {
    let gas = lattice(800, 1.0, 30.0, 400.0);
    let mut world = with_wall(settings(1.0, 0.0), &gas, piston(1244.0, -15.0));
    let start = world.totals().kinetic_energy;
    run(&mut world, 40 * 60);
    // In two dimensions, energy times the area that the centres are free to roam stays the same.
    let free = |width: f64| (width - 2.0) * 718.0 - 2.0 * 800.0 * PI;
    let heated = world.totals().kinetic_energy;
    assert_near(heated / start, free(1240.0) / free(640.0), 0.04);
    assert_near((heated - start) / (walls(&world)[0].impulse.x * 15.0), 1.0, 1e-6);

    let stopped = Wall::new(walls(&world)[0].ends, 4.0);
    build(&mut world, [Part::Wall(stopped)]);
    run(&mut world, 20 * 60);
    let pressure = walls(&world)[0].impulse.x / 20.0 / 718.0;
    assert_near(pressure * free(640.0) / heated, 1.0, 0.03);
    assert!(sides(&world).iter().all(|&is_left| is_left));
}

#[test]
fn a_shelf_bears_the_weight_of_a_heap_awake_or_asleep() {
    let shelf = Wall::new([dvec2(-10.0, 400.0), dvec2(210.0, 430.0)], 4.0);
    let narrow = Settings { size: dvec2(200.0, 720.0), ..settings(0.2, 500.0) };
    let heap: Vec<_> = (0..60)
        .map(|own| ball(f64::from(own % 10) * 19.0 + 12.0, f64::from(own / 10) * 19.0 + 280.0, 8.0))
        .collect();
    let mut world = with_wall(narrow, &heap, shelf);
    run_until_at_rest(&mut world, 20);
    let weight = 60.0 * 64.0 * 500.0;
    assert_near(walls(&world)[0].impulse.y / (20.0 * weight), 1.0, 0.005);
    world.remove_parts(&[PartId(0)]);
    run(&mut world, 120);
    assert!(balls(&world).iter().all(|ball| ball.position.y > 500.0));
}

#[test]
fn a_lift_wakes_a_heap_and_carries_it_at_full_speed() {
    let lift = Wall {
        velocity: dvec2(0.0, -100.0),
        ..Wall::new([dvec2(-10.0, 924.0), dvec2(1290.0, 924.0)], 4.0)
    };
    let mut world = world(rough(0.2, 0.5, 0.1), &[], &lattice(400, 5.0, 11.0, 0.0));
    run_until_at_rest(&mut world, 20);
    build(&mut world, [Part::Wall(lift)]);
    run(&mut world, 300);
    assert_near(walls(&world)[0].ends[0].y, 424.0, 2.0);
    assert!(balls(&world).iter().all(|ball| ball.position.y < 420.0));
    assert_near(world.totals().momentum.y / (400.0 * 25.0), -100.0, 1.0);
    let before = walls(&world)[0].impulse.y;
    run(&mut world, 60);
    assert_near((walls(&world)[0].impulse.y - before) / (400.0 * 25.0 * 500.0), 1.0, 0.01);
}

#[test]
fn a_rough_belt_spins_a_ball_up_to_a_third_of_its_speed() {
    let belt = Wall {
        velocity: dvec2(90.0, 0.0),
        ..Wall::new([dvec2(0.0, 400.0), dvec2(900.0, 400.0)], 4.0)
    };
    let mut world = with_wall(rough(0.0, 0.5, 0.0), &[ball(600.0, 386.0, 10.0)], belt);
    run(&mut world, 60);
    assert_at(world.ball(0).velocity, 30.0, 0.0, 0.1);
    assert_near(world.ball(0).spin, -6.0, 0.01);
    assert_at(walls(&world)[0].impulse / 100.0, -30.0, 500.0, 0.5);
}

#[test]
fn a_wall_waits_rather_than_crush_and_goes_on_when_the_way_is_clear() {
    let ground = terrain(|x, _| (97.0..100.0).contains(&x));
    for (speed, restitution) in [(30.0, 0.0), (300.0, 0.5), (300.0, 1.0), (MAX_SPEED, 0.5)] {
        for count in [1, 8] {
            let row: Vec<_> =
                (0..count).map(|own| ball(120.0 + 21.0 * f64::from(own), 300.0, 10.0)).collect();
            let mut world = world(settings(restitution, 0.0), &ground, &row);
            build(&mut world, [Part::Wall(piston(300.0, -speed))]);
            run(&mut world, 30 + (180.0 / speed / TICK) as usize);
            let (x, squeezed) = (walls(&world)[0].ends[0].x - 4.0, balls(&world));
            let room = 107.5..=x - 7.5;
            assert!(squeezed.iter().all(|ball| room.contains(&ball.position.x)), "{squeezed:?}");
            // One at the speed limit may reach the overlap from which the engine parts balls outright.
            let worst = overlap(&squeezed, world.settings()).worst;
            assert!(worst < if speed < MAX_SPEED { 0.25 } else { 0.31 }, "{speed}: {worst}");
            assert_near((x - 100.0) / f64::from(count), 20.0, 2.5);
            world.remove(&(0..count as usize).collect::<Vec<_>>());
            run(&mut world, 60);
            assert!(walls(&world)[0].ends[0].x < x - 20.0);
        }
    }
}

#[test]
fn a_piston_that_has_jammed_a_heap_lets_the_world_sleep() {
    let mut world =
        with_wall(settings(0.3, 500.0), &lattice(200, 6.0, 14.0, 20.0), piston(600.0, -200.0));
    let mut worst = 0.0_f64;
    for _ in 0..90 {
        run(&mut world, 6);
        worst = worst.max(overlap(&balls(&world), world.settings()).worst);
    }
    assert!(sides(&world).iter().all(|&is_left| is_left) && worst < 0.5, "{worst}");
    assert!(world.is_at_rest());
}

#[test]
fn a_piston_stops_short_of_crushing_an_elastic_gas() {
    let settings = Settings { size: dvec2(200.0, 100.0), ..settings(1.0, 0.0) };
    let mut world = with_wall(settings, &[], piston(200.0, -100.0));
    scatter(&mut world, &lattice(60, 5.0, 0.0, 400.0), 1);
    run(&mut world, 180);
    let fill = 60.0 * PI * 25.0 / ((walls(&world)[0].ends[0].x - 4.0) * 100.0);
    assert!((0.65..0.9).contains(&fill), "{fill}");
    assert!(overlap(&balls(&world), &settings).worst < 0.1);
}

#[test]
fn no_ball_passes_a_spinning_wall_at_any_speed() {
    for (spin, restitution, gravity, speed) in [
        (1.0, 0.3, 500.0, 0.0),
        (-8.0, 1.0, 0.0, 9000.0),
        (100.0, 0.6, 500.0, 300.0),
        (5.0, 0.0, 0.0, 50.0),
    ] {
        let settings = Settings {
            size: DVec2::splat(300.0),
            friction: 1.0 - restitution,
            ..settings(restitution, gravity)
        };
        let mut world = World::new(settings, &[], Workers::new(1));
        build(
            &mut world,
            [Part::Wall(Wall {
                spin,
                ..Wall::new([dvec2(-70.0, 150.0), dvec2(370.0, 150.0)], 0.5)
            })],
        );
        let sizes =
            lattice(150, 2.0, 1.0, speed).into_iter().zip([1.0, 3.0, 7.0].into_iter().cycle());
        scatter(
            &mut world,
            &sizes
                .map(|(own, radius)| Ball { radius, mass: radius * radius, ..own })
                .collect::<Vec<_>>(),
            1,
        );
        let (start, mut turned) = (sides(&world), 0.0);
        for _ in 0..90 {
            let [a, b] = walls(&world)[0].ends;
            world.step(&[]);
            assert_eq!(sides(&world), start, "spin {spin}");
            let [c, d] = walls(&world)[0].ends;
            turned += (b - a).angle_between(d - c);
        }
        assert!(turned / spin > 0.05, "spin {spin}: {turned}");
    }
}

#[test]
fn a_mill_with_room_to_turn_keeps_its_speed_in_a_heap() {
    for (spin, friction) in [(6.0, 0.0), (1.0, 0.5)] {
        let settings = Settings { size: dvec2(440.0, 720.0), ..rough(0.3, friction, 0.0) };
        let mill = Wall { spin, ..Wall::new([dvec2(120.0, 570.0), dvec2(320.0, 570.0)], 4.0) };
        let (mut world, mut turned) =
            (with_wall(settings, &lattice(800, 5.0, 11.0, 0.0), mill), 0.0);
        for _ in 0..180 {
            let [a, b] = walls(&world)[0].ends;
            world.step(&[]);
            let [c, d] = walls(&world)[0].ends;
            turned += (b - a).angle_between(d - c);
        }
        assert_near(turned / (3.0 * spin), 1.0, 0.01);
    }
}

#[test]
fn a_dragged_wall_jumps_over_nothing_and_pushes_what_is_in_its_way() {
    let mut world =
        with_wall(settings(0.5, 0.0), &lattice(200, 5.0, 14.0, 0.0), piston(1000.0, 0.0));
    build(&mut world, [Part::Wall(piston(700.0, 0.0))]);
    assert_eq!(walls(&world), [piston(700.0, 0.0)]);
    build(&mut world, [Part::Wall(piston(300.0, 0.0))]);
    assert_eq!(walls(&world)[0].ends, piston(700.0, 0.0).ends);
    run(&mut world, 60);
    assert_eq!((walls(&world)[0].ends, walls(&world)[0].goal), (piston(300.0, 0.0).ends, None));
    assert!(sides(&world).iter().all(|&is_left| is_left));
}

#[test]
fn a_new_wall_moves_the_balls_that_it_buries_or_changes_nothing() {
    let mut world = with_wall(settings(0.5, 0.0), &[ball(403.0, 300.0, 10.0)], piston(400.0, 0.0));
    assert_at(world.ball(0).position, 414.0, 300.0, 0.01);
    world.add(&exact(&[ball(399.0, 100.0, 10.0)]), 1).unwrap();
    assert_at(world.ball(1).position, 386.0, 100.0, 0.01);

    let (hash, slab) = (world.hash(), Wall { radius: 2000.0, ..piston(400.0, 0.0) });
    assert!(matches!(
        world.set_parts(&[(PartId(1), Part::Wall(slab))]),
        Err(NoRoom::NoFreeSpot(_) | NoRoom::TooCrowded)
    ));
    assert_eq!((world.hash(), walls(&world)), (hash, vec![piston(400.0, 0.0)]));
}
