//! Lasting contacts: stacks, piles, sleep and grabs.

use ballpit_physics::{Ball, Settings, Stage, Workers, World};
use glam::{DVec2, dvec2};

use crate::{
    scene::{
        assert_at, assert_corrected_at_most, assert_near, ball, exact, moving, run,
        run_until_at_rest, settings, total_energy, world,
    },
    workloads::{PILE, Workload, balls, overlap, rms_speed, scatter},
};

/// `count` balls of radius 8 to 12, let go all over the box.
pub fn rain(restitution: f64, count: u32) -> World {
    let mut world = world(settings(restitution, 500.0), &[], &[]);
    let drops: Vec<_> = (0..count).map(|index| ball(0.0, 0.0, f64::from(8 + index % 5))).collect();
    scatter(&mut world, &drops, 1);
    world
}

#[test]
fn a_heavy_ball_rests_on_one_a_thousand_times_lighter() {
    let heavy = Ball { mass: 100_000.0, ..ball(640.0, 690.0, 10.0) };
    let mut world = world(settings(0.0, 500.0), &[], &[heavy, ball(640.0, 710.0, 10.0)]);
    for _ in 0..600 {
        world.step(&[]);
        assert_at(world.ball(0).position, 640.0, 690.0, 1.0);
        assert_at(world.ball(1).position, 640.0, 710.0, 1.0);
    }
    assert!(world.is_at_rest());
}

#[test]
fn past_any_mass_ratio_nothing_escapes_or_gains_energy() {
    let heavy = Ball { mass: 1e12, ..ball(640.0, 400.0, 30.0) };
    let light = Ball { mass: 1e-6, ..ball(640.0, 715.0, 5.0) };
    let mut world = world(settings(0.5, 500.0), &[], &[heavy, light]);
    let energy = total_energy(&world);
    for _ in 0..600 {
        world.step(&[]);
        assert!(balls(&world).iter().all(|ball| ball.position.y < 720.0));
        assert!(total_energy(&world) <= energy * (1.0 + 1e-9));
    }
}

#[test]
fn a_bouncy_pile_comes_to_rest_and_its_energy_never_climbs() {
    let mut world = rain(0.9, 500);
    let first = total_energy(&world);
    let mut lowest = first;
    for _ in 0..30 * 60 {
        world.step(&[]);
        lowest = lowest.min(total_energy(&world));
        assert_near(total_energy(&world) / first, lowest / first, 1e-4);
    }
    assert!(world.is_at_rest());
    assert_corrected_at_most(&world, 2e-3 * first);
    assert!(overlap(&balls(&world), world.settings()).worst < 0.05);
}

#[test]
fn a_dropped_ball_rebounds_to_e_squared_of_its_height_and_then_rests() {
    for restitution in [0.0, 0.3, 0.6, 0.9] {
        let mut world = world(settings(restitution, 500.0), &[], &[ball(100.0, 310.0, 10.0)]);
        run(&mut world, 77);
        let height = total_energy(&world) / (100.0 * 500.0) - 10.0;
        // A ball that comes to rest may stop short by what it travels in one substep.
        assert_near(height, 400.0 * restitution * restitution, 0.25);
        run_until_at_rest(&mut world, 30);
        assert_at(world.ball(0).position, 100.0, 710.0, 0.01);
    }
}

#[test]
fn a_ball_bounces_off_a_resting_one_as_a_chain_of_single_impacts() {
    for e in [0.9, 1.0] {
        let pair = [ball(100.0, 290.0, 10.0), ball(100.0, 710.0, 10.0)];
        let mut world = world(settings(e, 500.0), &[], &pair);
        run(&mut world, 80);
        // The upper ball hits the lower, that hits the floor, and then the upper one again.
        let (upper, lower) = ((1.0 - e) / 2.0, -e * (1.0 + e) / 2.0);
        let rebound = (upper * (1.0 - e) + lower * (1.0 + e)) / 2.0;
        let Ball { position, velocity, .. } = world.ball(0);
        let height = 690.0 - position.y + velocity.length_squared() / 1000.0;
        assert_near(height, 400.0 * rebound * rebound, 1.0);
    }
}

#[test]
fn a_ball_slides_along_the_floor_at_a_steady_speed() {
    for speed in [0.5, 100.0] {
        let mut world =
            world(settings(0.5, 500.0), &[], &[moving(ball(100.0, 710.0, 10.0), speed, 0.0)]);
        run(&mut world, 300);
        assert_at(world.ball(0).position, 100.0 + 5.0 * speed, 710.0, 0.01);
    }
}

#[test]
fn the_floor_bears_the_weight_of_a_pile_awake_or_asleep() {
    let mut world = rain(0.3, 200);
    let weight = 500.0 * balls(&world).iter().map(|ball| ball.mass).sum::<f64>();
    run_until_at_rest(&mut world, 20);
    let (walls, hash) = (world.wall_impulse(), world.hash());
    assert_near((walls.bottom - walls.top) / (weight * 20.0), 1.0, 2e-3);
    run(&mut world, 60);
    assert_near((world.wall_impulse().bottom - walls.bottom) / weight, 1.0, 2e-3);
    assert_eq!(world.hash(), hash);
}

#[test]
fn a_sleeper_falls_when_its_support_is_removed_or_gravity_turns() {
    let stack = [ball(100.0, 620.0, 100.0), ball(100.0, 510.0, 10.0)];
    let mut world = world(settings(0.0, 500.0), &[], &stack);
    run_until_at_rest(&mut world, 2);
    world.remove(&[0]);
    run(&mut world, 30);
    assert_at(world.ball(1).position, 100.0, 572.5, 0.1);
    run_until_at_rest(&mut world, 3);
    world.set_settings(Settings {
        gravity: dvec2(500.0, 0.0),
        restitution: 0.0,
        ..*world.settings()
    });
    run(&mut world, 30);
    assert_at(world.ball(1).position, 162.5, 710.0, 0.1);
}

#[test]
fn a_grabbed_ball_follows_closely_and_can_be_thrown() {
    let mut world = world(settings(0.9, 500.0), &[], &[ball(100.0, 710.0, 10.0)]);
    (0..30).for_each(|_| _ = world.step(&[(0, dvec2(300.0, 300.0))]));
    assert_at(world.ball(0).position, 300.0, 300.0, 0.5);
    (1..=20).for_each(|tick| _ = world.step(&[(0, dvec2(300.0 + 10.0 * f64::from(tick), 300.0))]));
    assert_at(world.ball(0).position, 500.0, 300.0, 20.0);
    run(&mut world, 6);
    assert_at(world.ball(0).velocity, 600.0, 50.0, 5.0);
}

#[test]
fn a_ball_forced_into_a_pile_neither_crushes_nor_explodes_it() {
    let mut world = rain(0.5, 300);
    run(&mut world, 300);
    for tick in 0..240 {
        world.step(&[(0, dvec2(f64::from(tick) * 5.0, 5000.0))]);
        assert!(overlap(&balls(&world), world.settings()).worst < 0.5);
        assert!(balls(&world).iter().all(|ball| ball.velocity.length() < 4000.0));
    }
    run_until_at_rest(&mut world, 30);
}

#[test]
fn a_pile_sleeps_on_any_seed_and_again_after_a_tap() {
    for seed in 1..=6 {
        let mut world = Workload { restitution: 0.5, ..PILE }.world(1500, seed, Workers::new(1));
        run_until_at_rest(&mut world, 10);
        world.add(&exact(&[ball(100.0, 20.0, 3.0)]), 1).unwrap();
        run_until_at_rest(&mut world, 10);
        assert!(overlap(&balls(&world), world.settings()).worst < 0.05);
    }
}

#[test]
fn an_elastic_pile_that_is_stirred_up_keeps_bouncing() {
    let mut world = rain(0.3, 300);
    run_until_at_rest(&mut world, 20);
    world.set_settings(Settings {
        gravity: dvec2(0.0, 500.0),
        restitution: 1.0,
        ..*world.settings()
    });
    let stir = |slot| {
        (slot, Ball { velocity: DVec2::from_angle(slot as f64) * 400.0, ..world.ball(slot) })
    };
    world.edit(&(0..300).map(stir).collect::<Vec<_>>()).unwrap();
    let first = total_energy(&world);
    run(&mut world, 60);
    let later = total_energy(&world);
    run(&mut world, 600);
    assert_near(later / first, 1.0, 1e-3);
    assert_near(total_energy(&world) / later, 1.0, 1e-4);
    assert_corrected_at_most(&world, 2e-3 * first);
}

#[test]
fn elastic_balls_keep_their_energy_among_others_that_start_at_rest_on_the_floor() {
    let lying: Vec<_> = (1..30).map(|index| ball(40.0 * f64::from(index), 710.0, 10.0)).collect();
    let mut world = world(settings(1.0, 500.0), &[], &lying);
    scatter(&mut world, &[moving(ball(0.0, 0.0, 10.0), 50.0, 0.0); 30], 1);
    let first = total_energy(&world);
    run(&mut world, 1200);
    assert_near(total_energy(&world) / first, 1.0, 1e-3);
    assert_corrected_at_most(&world, 2e-3 * first);
}

#[test]
fn a_fast_speck_never_passes_through_others_that_lie_on_the_floor() {
    for (restitution, start) in [(0.0, 100.0), (0.5, 100.3), (0.9, 117.7), (1.0, 131.1)] {
        let mut row: Vec<_> = [start, 400.0, 401.0, 430.0].map(|x| ball(x, 719.5, 0.5)).into();
        row[0].velocity.x = 3000.0;
        let mut world = world(settings(restitution, 500.0), &[], &row);
        for _ in 0..120 {
            world.step(&[]);
            assert!(
                balls(&world).is_sorted_by(|a, b| a.position.x < b.position.x),
                "at {restitution}"
            );
        }
    }
}

#[test]
fn a_row_of_any_length_slides_on_for_ever() {
    for count in [100, 1_200] {
        let creeping = |index| moving(ball(10.0 + 6.0 * f64::from(index), 97.0, 3.0), 3.0, 0.0);
        let wide = Settings { size: dvec2(8_000.0, 100.0), ..settings(0.0, 500.0) };
        let mut world = world(wide, &[], &(0..count).map(creeping).collect::<Vec<_>>());
        run(&mut world, 180);
        assert_near(rms_speed(&balls(&world)), 3.0, 0.01);
    }
}

#[test]
fn bouncy_piles_settle_with_next_to_no_correction_of_their_energy() {
    let uneven: Vec<_> =
        (0..150).map(|index| ball(0.0, 0.0, 2.0 + f64::from(index % 9) / 2.0)).collect();
    for (restitution, friction) in [(0.9, 0.0), (0.9, 1.0), (0.99, 0.3), (1.0, 0.3), (1.0, 10.0)] {
        let narrow = Settings {
            size: dvec2(150.0, 300.0),
            gravity: dvec2(100.0, 500.0),
            friction,
            ..settings(restitution, 0.0)
        };
        let mut world = world(narrow, &[], &[]);
        scatter(&mut world, &uneven, 1);
        let energy = total_energy(&world);
        run_until_at_rest(&mut world, 12);
        assert_corrected_at_most(&world, 1e-3 * energy);
    }
}

#[test]
fn a_ball_that_flies_clear_of_a_sleeping_pile_leaves_it_asleep_until_it_lands() {
    let mut pile = rain(0.3, 500);
    run_until_at_rest(&mut pile, 20);
    let asleep = balls(&pile);
    pile.add(&exact(&[ball(640.0, 20.0, 5.0)]), 1).unwrap();
    let mut stages = Vec::new();
    for _ in 0..30 {
        pile.step_profiled(&[], &mut |stage| stages.push(stage));
    }
    assert!(stages.contains(&Stage::Events) && !stages.contains(&Stage::Solve));
    assert_eq!(balls(&pile)[..500], asleep);
    run_until_at_rest(&mut pile, 20);
    assert_ne!(balls(&pile)[..500], asleep);
    assert!(overlap(&balls(&pile), pile.settings()).worst < 0.05);
}

#[test]
fn a_lone_sleeper_is_woken_by_one_of_many_whether_that_flies_or_slides() {
    let crowd = (0..40).map(|nth| moving(ball(20.0 * f64::from(nth + 1), 200.0, 4.0), 0.0, -400.0));
    let floor = settings(0.0, 500.0).size.y - 10.0;
    for striker in [ball(1005.0, floor - 60.0, 10.0), moving(ball(900.0, floor, 10.0), 150.0, 0.0)]
    {
        let mut world = world(settings(0.0, 500.0), &[], &[ball(1000.0, floor, 10.0)]);
        run_until_at_rest(&mut world, 2);
        world.add(&exact(&Vec::from_iter(crowd.clone().chain([striker]))), 1).unwrap();
        run(&mut world, 60);
        let [sleeper, striker] = [0, 41].map(|slot| world.ball(slot));
        assert!(sleeper.velocity.x.abs() > 10.0, "{sleeper:?}");
        assert!(sleeper.position.distance(striker.position) > 19.5);
    }
}
