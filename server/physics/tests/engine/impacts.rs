//! Free motion and single impacts, against closed forms.

use ballpit_physics::{Ball, Collision, MAX_SPEED, Settings, TICK, Workers, World};
use glam::{DVec2, dvec2};

use crate::{
    scene::{assert_at, assert_near, ball, exact, moving, run, settings, total_energy, world},
    workloads::{GAS, balls, overlap, scatter},
};

#[test]
fn an_elastic_ball_is_on_its_parabola_after_ten_minutes() {
    let mut world = world(settings(1.0, 500.0), &[], &[ball(100.0, 310.0, 10.0)]);
    let period = 2.0 * (2.0 * 400.0 / 500.0_f64).sqrt();
    for tick in 1..=36_000 {
        world.step(&[]);
        let time = f64::from(tick) / 60.0;
        let from_top = time - (time / period).round() * period;
        assert_at(world.ball(0).position, 100.0, 310.0 + 250.0 * from_top * from_top, 1e-4);
    }
}

#[test]
fn a_slow_ball_bounces_off_a_wall_rather_than_gliding() {
    let mut world = world(settings(1.0, 0.0), &[], &[moving(ball(100.0, 6.0, 5.0), 200.0, -2.0)]);
    run(&mut world, 120);
    assert_at(world.ball(0).position, 500.0, 8.0, 1e-9);
    assert_at(world.ball(0).velocity, 200.0, 2.0, 1e-9);
}

#[test]
fn a_cradle_passes_the_blow_on_in_the_air_and_on_the_floor() {
    for (gravity, y, tolerance) in [(0.0, 300.0, 1e-9), (500.0, 710.0, 0.05)] {
        let mut row = vec![moving(ball(200.0, y, 10.0), 100.0, 0.0)];
        row.extend((0..5).map(|index| ball(300.0 + 20.0 * f64::from(index), y, 10.0)));
        let mut world = world(settings(1.0, gravity), &[], &row);
        run(&mut world, 120);
        (0..5).for_each(|slot| assert_at(world.ball(slot).velocity, 0.0, 0.0, tolerance));
        assert_at(world.ball(5).velocity, 100.0, 0.0, tolerance);
    }
}

#[test]
fn head_on_impacts_follow_the_textbook_at_any_masses_and_restitution() {
    for restitution in [0.0, 0.3, 0.9, 1.0] {
        for (mass, speed) in [(1.0, 0.5), (3.0, 100.0), (1e-3, 100.0), (1e6, 1000.0)] {
            let striker = Ball { mass: 1.0, ..moving(ball(579.99, 300.0, 10.0), speed, 0.0) };
            let target = Ball { mass, ..ball(600.0, 300.0, 10.0) };
            let mut world = world(settings(restitution, 0.0), &[], &[striker, target]);
            run(&mut world, 10);
            let common = speed / (1.0 + mass);
            assert_at(world.ball(0).velocity, common * (1.0 - restitution * mass), 0.0, 1e-9);
            assert_at(world.ball(1).velocity, common * (1.0 + restitution), 0.0, 1e-9);
        }
    }
}

#[test]
fn equal_balls_part_at_right_angles_after_a_glancing_blow() {
    // Offset by one radius, the line of centres is at 30° to the path.
    let pair = [moving(ball(500.0, 300.0, 10.0), 200.0, 0.0), ball(600.0, 310.0, 10.0)];
    let mut world = world(settings(1.0, 0.0), &[], &pair);
    run(&mut world, 60);
    let sideways = 50.0 * 3.0_f64.sqrt();
    assert_at(world.ball(0).velocity, 50.0, -sideways, 1e-9);
    assert_at(world.ball(1).velocity, 150.0, sideways, 1e-9);
}

#[test]
fn swapping_balls_exchange_whole_velocities_whatever_their_masses() {
    let settings = Settings { collision: Collision::Swap, ..settings(1.0, 0.0) };
    let pair = [
        moving(ball(500.0, 300.0, 5.0), 100.0, 10.0),
        moving(ball(600.0, 320.0, 20.0), -20.0, -5.0),
    ];
    let mut world = world(settings, &[], &pair);
    run(&mut world, 60);
    assert_at(world.ball(0).velocity, -20.0, -5.0, 1e-9);
    assert_at(world.ball(1).velocity, 100.0, 10.0, 1e-9);
}

#[test]
fn the_classic_sketch_never_overlaps_in_ten_minutes() {
    let settings = Settings {
        size: dvec2(356.0, 200.0),
        open_top: true,
        collision: Collision::Swap,
        ..settings(1.0, 36.0)
    };
    let one = |index: i32| {
        let ball =
            ball(f64::from(index * 11 + 10), f64::from(index * 17 % 50), f64::from(4 + index % 4));
        Ball { mass: 1.0, ..moving(ball, f64::from(index % 7 - 3) * 60.0, 0.0) }
    };
    let mut world = world(settings, &[], &(0..30).map(one).collect::<Vec<_>>());
    let energy = total_energy(&world);
    for _ in 0..36_000 {
        world.step(&[]);
        assert!(overlap(&balls(&world), &settings).worst < 0.01);
    }
    assert_near(total_energy(&world) / energy, 1.0, 1e-4);
}

#[test]
fn the_smallest_balls_meet_at_any_speed() {
    for speed in [1500.0, MAX_SPEED] {
        let pair = [
            moving(ball(400.3, 300.0, 0.5), speed, 0.0),
            moving(ball(800.0, 300.0, 0.5), -speed, 0.0),
        ];
        let mut world = world(settings(1.0, 0.0), &[], &pair);
        for _ in 0..120 {
            world.step(&[]);
            assert!(world.ball(0).position.x < world.ball(1).position.x);
        }
    }
}

#[test]
fn two_blocks_and_a_wall_count_out_pi() {
    // Masses of 1 and 100² collide 314 times, and the heavy one leaves almost as it came.
    let light = Ball { mass: 1.0, ..ball(50.0, 300.0, 10.0) };
    let heavy = Ball { mass: 1e4, ..moving(ball(150.0, 300.0, 10.0), -100.0, 0.0) };
    let mut world = world(settings(1.0, 0.0), &[], &[light, heavy]);
    run(&mut world, 180);
    let turned = 314.0 * 0.01_f64.atan();
    assert_near(world.ball(1).velocity.x, -100.0 * turned.cos(), 1e-6);
}

#[test]
fn drag_slows_a_ball_exponentially_toward_its_terminal_speed() {
    for drag in [0.01, 2.0, 50.0, 1000.0] {
        let thrown = Ball { drag, ..moving(ball(100.0, 100.0, 5.0), 300.0, 0.0) };
        let mut world = world(settings(0.9, 500.0), &[], &[thrown]);
        run(&mut world, 60);
        let (kept, terminal) = ((-drag).exp(), 500.0 / drag);
        let coast = (1.0 - kept) / drag;
        let Ball { position, velocity, .. } = world.ball(0);
        assert_at(velocity, 300.0 * kept, terminal * (1.0 - kept), 1e-6);
        assert_at(position, 100.0 + 300.0 * coast, 100.0 + terminal * (1.0 - coast), 1e-6);
    }
}

#[test]
fn speed_is_capped_and_an_open_top_has_a_far_ceiling() {
    let settings = Settings { open_top: true, ..settings(1.0, -100_000.0) };
    let mut world = world(settings, &[], &[ball(100.0, 100.0, 5.0)]);
    let mut highest: f64 = 0.0;
    for _ in 0..600 {
        world.step(&[]);
        highest = highest.min(world.ball(0).position.y);
        assert!(world.ball(0).velocity.length() <= MAX_SPEED + 1e-9);
    }
    assert_near(highest, -65_531.0 + 100.0, 100.0);
}

#[test]
fn a_gas_of_one_speed_relaxes_to_maxwell_boltzmann() {
    let mut world = world(settings(1.0, 0.0), &[], &[]);
    let one = |index| Ball {
        velocity: DVec2::from_angle(f64::from(index)) * 200.0,
        ..ball(0.0, 0.0, 4.0)
    };
    scatter(&mut world, &(0..3000).map(one).collect::<Vec<_>>(), 1);
    run(&mut world, 300);
    let mut speeds: Vec<_> = balls(&world).iter().map(|ball| ball.velocity.length()).collect();
    speeds.sort_by(f64::total_cmp);
    // Kolmogorov and Smirnov's bound for 3,000 samples, at one chance in a thousand.
    for (rank, speed) in speeds.iter().enumerate() {
        assert_near(rank as f64 / 3000.0, 1.0 - (-(speed / 200.0).powi(2)).exp(), 0.036);
    }
}

#[test]
fn a_gas_presses_on_its_walls_as_hard_discs_do() {
    let mut world = GAS.world(2000, 1, Workers::new(1));
    let size = world.settings().size;
    run(&mut world, 600);
    let walls = world.wall_impulse();
    let pressure =
        (walls.left + walls.right + walls.top + walls.bottom) / (2.0 * (size.x + size.y) * 10.0);
    // Henderson's equation of state. In two dimensions N·k·T is the kinetic energy.
    let excess = (1.0 + GAS.fill * GAS.fill / 8.0) / (1.0 - GAS.fill).powi(2);
    assert_near(pressure * size.x * size.y / world.totals().kinetic_energy / excess, 1.0, 0.04);
}

#[test]
fn a_giant_and_a_bullet_among_dust_keep_energy_and_never_overlap() {
    let settings = settings(1.0, 0.0);
    let mut world = world(settings, &[], &[moving(ball(640.0, 360.0, 200.0), 50.0, 0.0)]);
    world.add(&exact(&[moving(ball(50.0, 50.0, 3.0), 9000.0, 700.0)]), 1).unwrap();
    let dust = |index| Ball {
        velocity: DVec2::from_angle(f64::from(index)) * 80.0,
        ..ball(0.0, 0.0, 2.0)
    };
    scatter(&mut world, &(0..5000).map(dust).collect::<Vec<_>>(), 1);
    let energy = total_energy(&world);
    for _ in 0..60 {
        world.step(&[]);
        assert!(overlap(&balls(&world), &settings).worst < 1e-6);
    }
    assert_near(total_energy(&world) / energy, 1.0, 1e-9);
}

#[test]
fn inelastic_impacts_keep_momentum_even_where_balls_clump() {
    let mut world =
        world(Settings { size: DVec2::splat(20_000.0), ..settings(0.2, 0.0) }, &[], &[]);
    let inward = |index: i32| {
        let way = DVec2::from_angle(f64::from(index) * 2.4);
        let at = way * (15.0 * f64::from(index).sqrt()) + 10_000.0;
        Ball {
            velocity: dvec2(40.0, 0.0) - way * 100.0,
            ..ball(at.x, at.y, f64::from(4 + index % 5))
        }
    };
    world.add(&exact(&(1..300).map(inward).collect::<Vec<_>>()), 1).unwrap();
    let first = world.totals();
    run(&mut world, 300);
    assert_at(world.totals().momentum, first.momentum.x, first.momentum.y, 1e-3 * first.momentum.x);
    assert!(world.totals().kinetic_energy < 0.3 * first.kinetic_energy);
    assert!(overlap(&balls(&world), world.settings()).worst < 0.01);
}

/// Specks at the speed limit that fill 41% of their box.
fn storm(count: u32, restitution: f64, gravity: f64) -> World {
    let side = (f64::from(count) * std::f64::consts::FRAC_PI_4 / 0.41).sqrt().round();
    let mut world =
        world(Settings { size: DVec2::splat(side), ..settings(restitution, gravity) }, &[], &[]);
    let speck = |index| Ball {
        velocity: DVec2::from_angle(f64::from(index)) * MAX_SPEED,
        ..ball(0.0, 0.0, 0.5)
    };
    scatter(&mut world, &(0..count).map(speck).collect::<Vec<_>>(), 1);
    world
}

#[test]
fn in_a_dense_elastic_storm_time_slows_and_no_ball_overlaps_another() {
    let mut world = storm(20_000, 1.0, 0.0);
    let time = world.step(&[]);
    assert!(time > 0.0 && time < TICK, "{time}");
    assert_near(overlap(&balls(&world), world.settings()).worst, 0.0, 1e-6);
}

#[test]
fn a_dense_inelastic_storm_clumps_and_no_ball_passes_through_another() {
    for restitution in [0.0, 0.3, 0.9] {
        let mut world = storm(5_000, restitution, 500.0);
        for _ in 0..3 {
            world.step(&[]);
            assert_near(overlap(&balls(&world), world.settings()).worst, 0.0, 0.5);
        }
    }
}

#[test]
fn a_stirred_gas_never_overlaps_and_keeps_its_energy_once_it_is_let_go() {
    let mut gas = GAS.world(4100, 1, Workers::new(1));
    let middle = gas.settings().size / 2.0;
    gas.remove(&gas.within(middle, 41.0));
    gas.add(&exact(&[ball(middle.x, middle.y, 40.0)]), 1).unwrap();
    let (spoon, cold) = (gas.within(middle, 1.0)[0], total_energy(&gas));
    for tick in 0..40 {
        gas.step(&[(spoon, middle + DVec2::from_angle(f64::from(tick) / 8.0) * 150.0)]);
        assert!(overlap(&balls(&gas), gas.settings()).worst < 1e-6);
    }
    let hot = total_energy(&gas);
    run(&mut gas, 10);
    assert!(hot > 2.0 * cold);
    assert_near(total_energy(&gas) / hot, 1.0, 1e-9);
}
