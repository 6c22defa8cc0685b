//! A saved state comes back as it stood, and an edited one is refused or made sane.

use ballpit_physics::{Ball, NoRoom, Placement, Settings, Tile, Workers, World, WorldCopy};
use glam::{DVec2, dvec2};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    resting::rain,
    scene::{
        assert_corrected_at_most, assert_near, ball, exact, rough, run, run_until_at_rest,
        settings, terrain, terrain_of, total_energy, world,
    },
    workloads::{balls, overlap, rms_speed, scatter},
};

fn solver_state(world: &World) -> Vec<u8> {
    let mut copy = WorldCopy::default();
    world.copy_into(&mut copy);
    copy.solver_state()
}

fn restored(original: &World, tiles: &[Tile], state: Option<&[u8]>) -> World {
    let mut restored = World::new(*original.settings(), tiles, Workers::new(1));
    restored.restore(&balls(original), state).unwrap();
    restored
}

#[track_caller]
fn assert_restores(original: &World, tiles: &[Tile]) -> World {
    let restored = restored(original, tiles, None);
    assert_eq!(restored.hash(), original.hash());
    restored
}

fn hash_after(mut world: World, ticks: usize) -> u64 {
    run(&mut world, ticks);
    world.hash()
}

/// Does one of the things that a user can do, picked by `seed`, and steps on.
fn play(world: &mut World, seed: u64) {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let slot = world.slots().nth(rng.random_range(0..world.len())).unwrap();
    let size = world.settings().size;
    let (spot, own) = (size * dvec2(rng.random(), rng.random()), world.ball(slot));
    let tile = Tile { x: spot.x as u32 / 32, y: spot.y as u32 / 32, rows: [0xff00; 32] };
    match rng.random_range(0..10) {
        0 => scatter(world, &assorted(rng.random_range(1..100), [2.0, 6.0]), seed),
        1 => world.add(&exact(&[own; 3]), seed).unwrap(),
        2 => world.remove(&world.within(own.position, 15.0)),
        3 => world.edit(&[(slot, Ball { position: spot, spin: 9.0, ..own })]).unwrap(),
        4 => world.edit(&[(slot, Ball { radius: own.radius * 1.2, ..own })]).unwrap(),
        5 => (0..5).for_each(|_| _ = world.step(&[(slot, spot)])),
        6 => world.set_velocity(slot, dvec2(700.0, -300.0)),
        7 => {
            // The tile is erased again, so that the test needn't track the terrain.
            world.set_tiles(&[tile]).unwrap();
            world.set_tiles(&[Tile { rows: [0; 32], ..tile }]).unwrap();
        }
        8 => {
            let friction = if world.settings().friction > 0.0 { 0.0 } else { 0.4 };
            world.set_settings(Settings { friction, rolling_friction: 0.0, ..*world.settings() });
        }
        _ => world.close_gaps(),
    }
    run(world, rng.random_range(0..30));
}

/// `count` balls with radii spread evenly over `radii`.
fn assorted(count: u32, [min, max]: [f64; 2]) -> Vec<Ball> {
    let radius = |index| min + (max - min) * f64::from(index) / f64::from(count);
    (0..count).map(|index| ball(0.0, 0.0, radius(index))).collect()
}

/// Adds balls at random spots from y = 10 to 300.
fn drop_in(world: &mut World, ball: Ball, count: usize) {
    let region = Some([dvec2(0.0, 10.0), dvec2(1280.0, 300.0)]);
    world.add(&vec![Placement { ball, region }; count], 1).unwrap();
}

#[test]
fn a_pile_that_heavy_balls_have_crushed_is_restored_bit_for_bit() {
    for fillers in [0, 1500] {
        let mut pile = world(settings(0.5, 500.0), &[], &[]);
        scatter(&mut pile, &assorted(3000, [4.0, 7.0]), 1);
        run(&mut pile, 70);
        drop_in(&mut pile, ball(0.0, 0.0, 5.0), fillers);
        run(&mut pile, 50);
        drop_in(&mut pile, Ball { mass: 1e6, ..ball(0.0, 0.0, 10.0) }, 300);
        run(&mut pile, 80);
        assert!(overlap(&balls(&pile), pile.settings()).worst > 1.0);
        assert_restores(&pile, &[]);
    }
}

#[test]
fn a_pile_a_thousand_balls_deep_is_restored_bit_for_bit_and_comes_to_rest() {
    let mut shaft =
        world(Settings { size: dvec2(50.0, 15_000.0), ..settings(0.3, 500.0) }, &[], &[]);
    scatter(&mut shaft, &assorted(10_000, [2.0, 4.0]), 1);
    let energy = total_energy(&shaft);
    run(&mut shaft, 350);
    assert_restores(&shaft, &[]);
    run_until_at_rest(&mut shaft, 14);
    assert!(overlap(&balls(&shaft), shaft.settings()).worst < 0.1);
    assert_corrected_at_most(&shaft, 0.03 * energy);
}

#[test]
fn crushed_worlds_of_any_kind_are_restored_bit_for_bit() {
    let mut deepest: f64 = 0.0;
    for seed in 0..18 {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let size = dvec2(rng.random_range(60.0..300.0), rng.random_range(100.0..400.0)).round();
        let gravity =
            DVec2::from_angle(rng.random_range(0.0..6.3)) * 10_f64.powi(3 + seed as i32 % 3);
        let friction = [0.0, 0.6][seed as usize % 2];
        let settings =
            Settings { size, gravity, ..rough(rng.random_range(0.0..1.0), friction, 0.0) };
        let bumps = rng.random_range(0.0..20.0);
        let tiles = terrain_of(size, |x, y| y > size.y - bumps * (1.0 + (x / 5.0).sin()));
        let mut world = World::new(settings, &tiles, Workers::new(1));
        for radius in [12.0, 4.0, rng.random_range(0.5..3.0)] {
            let count = (0.04 * size.x * size.y / (radius * radius)).min(120.0) as usize;
            let mass = 10_f64.powi(rng.random_range(-6..=12));
            scatter(&mut world, &vec![Ball { mass, ..ball(0.0, 0.0, radius) }; count], seed);
        }
        for _ in 0..4 {
            run(&mut world, 10);
            deepest = deepest.max(overlap(&balls(&world), &settings).worst);
            assert_restores(&world, &tiles);
        }
        let copy = restored(&world, &tiles, Some(&solver_state(&world)));
        assert_eq!(hash_after(copy, 2), hash_after(world, 2), "with seed {seed}");
    }
    assert!(deepest > 1.0, "some world should be crushed, but the worst overlap is {deepest}");
}

#[test]
fn a_restored_pile_stays_put() {
    let mut pile = rain(0.3, 500);
    run_until_at_rest(&mut pile, 20);
    let mut restored = assert_restores(&pile, &[]);
    run_until_at_rest(&mut restored, 5);
    let moved = |slot| restored.ball(slot).position.distance(pile.ball(slot).position);
    assert_near((0..500).map(moved).sum::<f64>() / 500.0, 0.0, 0.2);
}

#[test]
fn edited_balls_in_each_other_and_in_a_corner_part_with_next_to_no_speed() {
    for (x, apart) in [(5.0, 0.0), (7.0, 17.0), (300.0, 19.5), (0.0, 0.0)] {
        let mut world = world(settings(0.9, 0.0), &[], &[]);
        world.restore(&[ball(x, x, 10.0), ball(x + apart, x, 10.0)], None).unwrap();
        run(&mut world, 600);
        assert!(rms_speed(&balls(&world)) < 20.0);
        assert!(overlap(&balls(&world), world.settings()).worst < 0.01);
    }
}

#[test]
fn edited_balls_outside_the_air_are_moved_into_it_and_the_rest_stay() {
    let mut world = world(settings(0.9, 0.0), &terrain(|_, y| y > 600.0), &[]);
    let saved = [ball(-1e9, 1e9, 5.0), ball(300.0, 700.0, 5.0), ball(100.0, 599.0, 5.0)];
    world.restore(&saved, None).unwrap();
    for Ball { position, .. } in &balls(&world)[..2] {
        assert!(position.x >= 5.0 && (5.0..=595.0).contains(&position.y), "{position}");
    }
    assert_eq!(world.ball(2), saved[2]);
}

#[test]
fn an_edited_heap_at_one_point_is_spread_out_or_refused() {
    let mut world = world(settings(0.9, 0.0), &[], &[]);
    world.restore(&[ball(300.0, 300.0, 1.0); 2000], None).unwrap();
    assert!(overlap(&balls(&world), world.settings()).worst < 1e-3);
    let hash = world.hash();
    assert_eq!(world.restore(&vec![ball(9.0, 9.0, 1.0); 100_000], None), Err(NoRoom::TooCrowded));
    assert_eq!(world.restore(&[ball(640.0, 360.0, 400.0)], None), Err(NoRoom::TooLarge(400.0)));
    assert!(matches!(
        world.restore(&[ball(640.0, 360.0, 300.0); 4], None),
        Err(NoRoom::Overfull(_))
    ));
    assert_eq!(world.hash(), hash);
}

#[test]
fn a_restored_world_goes_on_exactly_through_any_commands() {
    let kinds = [
        (settings(0.3, 500.0), 3300),
        (rough(0.3, 0.6, 0.2), 600),
        (settings(1.0, 0.0), 600),
        (rough(0.8, 0.3, 0.0), 200),
    ];
    for (kind, (settings, count)) in (0..).zip(kinds) {
        let mut original = world(Settings { size: dvec2(640.0, 480.0), ..settings }, &[], &[]);
        scatter(&mut original, &assorted(count, [2.0, 4.0]), kind);
        for round in 0..8 {
            let mut copy = restored(&original, &[], Some(&solver_state(&original)));
            let mut clone = original.clone();
            for seed in (0..3).map(|turn| 100 * kind + 10 * round + turn) {
                play(&mut original, seed);
                play(&mut copy, seed);
                if round % 4 == 0 {
                    play(&mut clone, seed);
                    assert_eq!(
                        (clone.hash(), clone.wall_impulse()),
                        (original.hash(), original.wall_impulse())
                    );
                }
                assert_eq!(copy.hash(), original.hash(), "with seed {seed}");
            }
            assert_eq!(solver_state(&copy), solver_state(&original));
        }
    }
}

#[test]
fn a_heap_on_terrain_that_was_saved_asleep_is_still_asleep_and_wakes_alike() {
    let hill = terrain(|x, y| y > 600.0 + 0.2 * (x - 640.0).abs());
    let mut original = world(rough(0.3, 0.6, 0.3), &hill, &[]);
    scatter(&mut original, &assorted(300, [8.0, 12.0]), 1);
    run_until_at_rest(&mut original, 15);
    let state = solver_state(&original);
    assert!(state.len() < 40 * 300, "{} bytes", state.len());
    let mut copy = restored(&original, &hill, Some(&state));
    assert!(copy.is_at_rest());
    [&mut original, &mut copy]
        .into_iter()
        .for_each(|world| drop_in(world, ball(0.0, 0.0, 20.0), 5));
    assert_eq!(hash_after(copy, 120), hash_after(original, 120));
}

#[test]
fn solver_state_that_is_damaged_or_of_another_world_is_ignored() {
    let mut pile = rain(0.3, 100);
    run(&mut pile, 150);
    let state = solver_state(&pile);
    let future = |world: &World, tiles: &[Tile], state: Option<&[u8]>| {
        hash_after(restored(world, tiles, state), 3)
    };
    let without = future(&pile, &[], None);
    assert_ne!(future(&pile, &[], Some(&state)), without);
    for at in (0..state.len()).step_by(7) {
        let mut damaged = state.clone();
        damaged[at] ^= 0x10;
        assert_eq!(future(&pile, &[], Some(&damaged)), without);
        assert_eq!(future(&pile, &[], Some(&state[..at])), without);
    }
    let speck = terrain(|x, y| x < 2.0 && y < 2.0);
    let (mut edited, mut heavier) = (restored(&pile, &[], None), restored(&pile, &[], None));
    edited.set_velocity(0, DVec2::ONE);
    heavier.set_settings(settings(0.3, 501.0));
    for (world, tiles) in [(&pile, &speck[..]), (&edited, &[]), (&heavier, &[])] {
        assert_eq!(future(world, tiles, Some(&state)), future(world, tiles, None));
    }
}
