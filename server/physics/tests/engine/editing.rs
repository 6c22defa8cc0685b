//! Adding, moving, removing and copying balls.

use std::f64::consts::PI;

use ballpit_physics::{Ball, NoRoom, Placement, Settings, Workers, World, WorldCopy};
use glam::{DVec2, dvec2};

use crate::{
    resting::rain,
    scene::{
        assert_at, assert_near, ball, exact, moving, run, run_until_at_rest, settings, terrain,
        terrain_of, world,
    },
    workloads::{GAS, balls, overlap, rms_speed, scatter},
};

#[test]
fn overlapping_and_coincident_balls_are_parted_without_speed_and_repeatably() {
    for gap in [5.0, 0.0] {
        let pair = [ball(100.0, 100.0, 10.0), ball(100.0 + gap, 100.0, 10.0)];
        let [mut first, second] = [(); 2].map(|()| world(settings(0.9, 0.0), &[], &pair));
        run(&mut first, 60);
        assert!(first.ball(0).position.distance(first.ball(1).position) >= 20.0);
        assert_eq!((first.totals().kinetic_energy, first.hash()), (0.0, second.hash()));
        assert!(first.is_at_rest());
    }
}

#[test]
fn a_thousand_balls_at_one_point_or_outside_the_walls_are_all_moved_clear() {
    for at in [100.0, -1e9] {
        let world = world(settings(0.9, 0.0), &[], &[ball(at, at, 3.0); 1000]);
        assert!(overlap(&balls(&world), world.settings()).worst < 1e-3);
    }
}

#[test]
fn random_placement_fills_45_percent_with_small_or_large_balls() {
    for (radius, seed) in [3.0, 20.0, 100.0].into_iter().flat_map(|r| (0..10).map(move |s| (r, s)))
    {
        let mut world = world(settings(0.9, 0.0), &[], &[]);
        let count = 0.45 * 1280.0 * 720.0 / (PI * radius * radius);
        scatter(&mut world, &vec![ball(0.0, 0.0, radius); count as usize], seed);
        assert_eq!(overlap(&balls(&world), world.settings()).worst, 0.0);
    }
}

#[test]
fn random_placement_fills_45_percent_of_the_air_above_deep_ground() {
    for (air, seed) in [72.0, 360.0].into_iter().flat_map(|air| (0..5).map(move |s| (air, s))) {
        let mut world = world(settings(0.9, 0.0), &terrain(|_, y| y > air), &[]);
        let count = 0.45 * 1280.0 * air / (PI * 4.0);
        scatter(&mut world, &vec![ball(0.0, 0.0, 2.0); count as usize], seed);
        assert!(balls(&world).iter().all(|ball| ball.position.y <= air - 2.0));
    }
}

#[test]
fn the_balls_of_a_large_pile_can_be_placed_again_as_exact_ones() {
    let mut pile = world(settings(0.2, 500.0), &[], &[]);
    scatter(&mut pile, &vec![ball(0.0, 0.0, 3.0); 10_000], 1);
    run(&mut pile, 150);
    let mut copy = world(*pile.settings(), &[], &balls(&pile));
    run(&mut copy, 30);
    assert!(rms_speed(&balls(&copy)) < 20.0, "it does not fly apart");
}

#[test]
fn random_spots_are_spread_evenly_whatever_the_order_of_the_balls() {
    let mut world = world(settings(0.9, 0.0), &[], &[]);
    scatter(&mut world, &vec![ball(0.0, 0.0, 2.0); 32_000], 1);
    for part in balls(&world).chunks(16_000) {
        let mut counts = [[0.0; 4]; 4];
        for at in part.iter().map(|ball| ball.position / world.settings().size * 4.0) {
            counts[at.y as usize][at.x as usize] += 1.0;
        }
        // Four standard deviations.
        counts.as_flattened().iter().for_each(|&count| assert_near(count, 1_000.0, 125.0));
    }
}

#[test]
fn thousands_of_balls_that_are_painted_over_are_moved_clear() {
    let mut world = world(settings(0.9, 0.0), &[], &[]);
    scatter(&mut world, &vec![ball(0.0, 0.0, 2.0); 20_000], 1);
    let is_painted = |at: DVec2| at.distance(dvec2(640.0, 360.0)) < 250.0;
    assert!(balls(&world).iter().filter(|ball| is_painted(ball.position)).count() > 4_000);
    world.set_tiles(&terrain_of(world.settings().size, |x, y| is_painted(dvec2(x, y)))).unwrap();
    assert!(!balls(&world).iter().any(|ball| is_painted(ball.position)));
    assert!(overlap(&balls(&world), world.settings()).worst < 1e-3);
}

#[test]
fn a_new_terrain_lifts_tens_of_thousands_of_balls_out_of_the_ground() {
    let size = DVec2::splat(2_400.0);
    let mut world = world(Settings { size, ..settings(0.9, 0.0) }, &[], &[]);
    let uneven = (0..100_000).map(|index| ball(0.0, 0.0, 0.5 + f64::from(index % 20) / 10.0));
    scatter(&mut world, &uneven.collect::<Vec<_>>(), 1);
    let ground = terrain_of(size + 1.0, |_, y| y > 1_600.0);
    let wider = Settings { size: size + 1.0, ..*world.settings() };
    let mut wider = World::new(wider, &ground, Workers::new(1));
    wider.take_over(&world).unwrap();
    world.replace_terrain(&ground).unwrap();
    for world in [world, wider] {
        assert_eq!(world.len(), 100_000);
        assert!(balls(&world).iter().all(|ball| ball.position.y + ball.radius < 1_600.3));
    }
}

#[test]
fn a_region_is_clipped_to_the_walls_and_may_lie_above_an_open_top() {
    let mut world = world(Settings { open_top: true, ..settings(0.9, 0.0) }, &[], &[]);
    let region = Some([dvec2(5000.0, -900.0), dvec2(5000.0, -100.0)]);
    world.add(&[Placement { ball: ball(0.0, 0.0, 5.0), region }; 20], 1).unwrap();
    let in_region = |at: DVec2| at.x == 1275.0 && (-900.0..=-100.0).contains(&at.y);
    assert!(balls(&world).iter().all(|ball| in_region(ball.position)));
}

#[test]
fn a_request_that_cannot_fit_changes_nothing() {
    let mut world = world(settings(0.9, 0.0), &[], &[ball(100.0, 100.0, 10.0)]);
    let hash = world.hash();
    let anywhere = |radius, count| {
        vec![
            Placement { ball: ball(0.0, 0.0, radius), region: Some([DVec2::ZERO, DVec2::MAX]) };
            count
        ]
    };
    assert!(matches!(world.add(&anywhere(10.0, 2700), 1), Err(NoRoom::Overfull(_))));
    assert_eq!(world.replace(&anywhere(10.0, 2200), 1), Err(NoRoom::NoFreeSpot(10.0)));
    assert_eq!(world.edit(&[(0, ball(0.0, 0.0, 400.0))]), Err(NoRoom::TooLarge(400.0)));
    assert!(world.restore(&vec![ball(9.0, 9.0, 1.0); 250_000], None).is_err());
    assert_eq!(world.hash(), hash);
}

#[test]
fn an_edited_ball_is_moved_clear_and_two_can_change_places() {
    let pair = [ball(100.0, 100.0, 10.0), ball(200.0, 100.0, 10.0)];
    let mut world = world(settings(0.9, 0.0), &[], &pair);
    world.edit(&[(0, pair[1]), (1, pair[0])]).unwrap();
    assert_eq!(balls(&world), [pair[1], pair[0]]);
    world.edit(&[(0, ball(105.0, 100.0, 10.0))]).unwrap();
    assert_at(world.ball(0).position, 120.0, 100.0, 1e-6);
}

#[test]
fn a_kick_wakes_a_sleeping_ball() {
    let mut world = world(settings(0.0, 500.0), &[], &[ball(100.0, 710.0, 10.0)]);
    run_until_at_rest(&mut world, 2);
    world.edit(&[(0, moving(world.ball(0), 0.0, -500.0))]).unwrap();
    run(&mut world, 60);
    assert_at(world.ball(0).position, 100.0, 460.0, 0.5);
}

#[test]
fn slots_keep_their_order_through_steps_removals_and_copies() {
    let mut world = GAS.world(500, 1, Workers::new(1));
    let radii = |world: &World| balls(world).iter().map(|ball| ball.radius).collect::<Vec<_>>();
    let odd: Vec<_> = radii(&world).into_iter().skip(1).step_by(2).collect();
    run(&mut world, 30);
    world.remove(&(0..500).step_by(2).collect::<Vec<_>>());
    run(&mut world, 30);
    assert_eq!(radii(&world), odd);

    let mut copy = WorldCopy::default();
    world.copy_into(&mut copy);
    assert_eq!((copy.hash(), copy.totals()), (world.hash(), world.totals()));
    assert_eq!((0..copy.len()).map(|slot| copy.ball(slot)).collect::<Vec<_>>(), balls(&world));
}

#[test]
fn within_agrees_with_looking_at_every_ball_even_in_a_huge_world() {
    let mut world =
        world(Settings { size: DVec2::splat(65_536.0), ..settings(1.0, 0.0) }, &[], &[]);
    let near_origin = Some([DVec2::ZERO, DVec2::splat(600.0)]);
    let cluster =
        Placement { ball: moving(ball(0.0, 0.0, 2.0), 400.0, 300.0), region: near_origin };
    world.add(&[cluster; 3000], 1).unwrap();
    world.add(&exact(&[ball(65_000.0, 65_000.0, 2.0), ball(900.0, 900.0, 300.0)]), 1).unwrap();
    for radius in [0.0, 20.0, 300.0, 1e6] {
        world.step(&[]);
        world.add(&[cluster; 2], 2).unwrap();
        world.remove(&[5, 700].map(|nth| world.slots().nth(nth).unwrap()));
        let centre = world.ball(world.slots().last().unwrap()).position;
        let touches = |ball: Ball| ball.position.distance(centre) <= radius + ball.radius;
        let expected: Vec<_> = world.slots().filter(|&slot| touches(world.ball(slot))).collect();
        assert_eq!(world.within(centre, radius), expected);
    }
}

#[test]
fn a_ball_that_grows_or_is_nudged_under_a_column_stays_and_the_others_make_room() {
    for (growth, nudge, sealed) in [
        (0.05, 0.0, false),
        (0.05, 0.0, true),
        (0.4, 0.0, false),
        (0.0, -0.3, false),
        (-0.01, 0.0, true),
    ] {
        // A shaft of terrain keeps the column upright, and may have a lid 1 px above it.
        let lid = if sealed { 499.0 } else { 0.0 };
        let is_solid = |x: f64, y: f64| {
            y > 700.0
                || y > 400.0 && (11.0..30.0).contains(&(x - 640.0).abs())
                || (lid - 20.0..lid).contains(&y)
        };
        let column: Vec<_> =
            (0..10).map(|index| ball(640.0, 690.0 - 20.0 * f64::from(index), 10.0)).collect();
        let mut world = world(settings(0.5, 500.0), &terrain(is_solid), &column);
        run_until_at_rest(&mut world, 3);
        let bottom = world.ball(0);
        let position = bottom.position + DVec2::Y * nudge;
        world.edit(&[(0, Ball { position, radius: 10.0 + growth, ..bottom })]).unwrap();
        assert_at(world.ball(0).position, position.x, 690.0 - growth + nudge, 0.03);
        run_until_at_rest(&mut world, 3);
        assert_near(world.ball(0).position.y, 690.0 - growth, 0.03);
        // The column may lean across the 2 px that the shaft leaves it, and lose 0.1 px a ball.
        assert_near(world.ball(9).position.y, 510.5 - 2.0 * growth, 0.55);
    }
}

#[test]
fn a_ball_that_grows_tenfold_in_a_pile_stays_and_the_pile_settles_around_it() {
    let mut world = rain(0.3, 500);
    run(&mut world, 300);
    let slot = world.within(dvec2(640.0, 620.0), 5.0)[0];
    let grown = Ball { radius: 90.0, ..world.ball(slot) };
    world.edit(&[(slot, grown)]).unwrap();
    assert_eq!(world.ball(slot), grown);
    run_until_at_rest(&mut world, 20);
    assert!(overlap(&balls(&world), world.settings()).worst < 0.1);
}
