//! A saved state comes back as it stood, and an edited one is refused or made sane.

use ballpit_physics::{Ball, NoRoom, Placement, Settings, Tile, Workers, World};
use glam::{DVec2, dvec2};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    resting::rain,
    scene::{assert_near, ball, laws, run, settle, terrain, terrain_of, world},
    workloads::{balls, overlap, rms_speed, scatter},
};

#[track_caller]
fn assert_restores(original: &World, tiles: &[Tile]) -> World {
    let mut restored = World::new(*original.settings(), tiles, Workers::new(1));
    restored.restore(&balls(original)).unwrap();
    assert_eq!(restored.hash(), original.hash());
    restored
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
    for (fillers, heavy) in [(&[][..], 300), (&[1500, 1500][..], 300)] {
        let mut pile = world(laws(0.5, 500.0), &[], &[]);
        scatter(&mut pile, &assorted(3000, [4.0, 7.0]), 1);
        run(&mut pile, 120);
        for &count in fillers {
            drop_in(&mut pile, ball(0.0, 0.0, 5.0), count);
            run(&mut pile, 70);
        }
        drop_in(&mut pile, Ball { mass: 1e6, ..ball(0.0, 0.0, 10.0) }, heavy);
        for _ in 0..3 {
            run(&mut pile, 30);
            assert_restores(&pile, &[]);
        }
    }
}

#[test]
fn a_pile_a_thousand_balls_deep_is_restored_bit_for_bit() {
    let mut shaft = world(Settings { size: dvec2(50.0, 15_000.0), ..laws(0.3, 500.0) }, &[], &[]);
    scatter(&mut shaft, &assorted(10_000, [2.0, 4.0]), 1);
    run(&mut shaft, 350);
    assert_restores(&shaft, &[]);
}

#[test]
fn crushed_worlds_of_any_kind_are_restored_bit_for_bit() {
    let mut deepest: f64 = 0.0;
    for seed in 0..24 {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let size = dvec2(rng.random_range(60.0..300.0), rng.random_range(100.0..400.0)).round();
        let gravity =
            DVec2::from_angle(rng.random_range(0.0..6.3)) * 10_f64.powi(3 + seed as i32 % 3);
        let settings = Settings { size, gravity, ..laws(rng.random_range(0.0..1.0), 0.0) };
        let bumps = rng.random_range(0.0..20.0);
        let tiles = terrain_of(size, |x, y| y > size.y - bumps * (1.0 + (x / 5.0).sin()));
        let mut world = World::new(settings, &tiles, Workers::new(1));
        for radius in [12.0, 4.0, rng.random_range(0.5..3.0)] {
            let count = (0.04 * size.x * size.y / (radius * radius)).min(200.0) as usize;
            let mass = 10_f64.powi(rng.random_range(-6..=12));
            scatter(&mut world, &vec![Ball { mass, ..ball(0.0, 0.0, radius) }; count], seed);
        }
        for _ in 0..4 {
            run(&mut world, 10);
            deepest = deepest.max(overlap(&balls(&world), &settings).worst);
            assert_restores(&world, &tiles);
        }
    }
    assert!(deepest > 1.0, "some world should be crushed, but the worst overlap is {deepest}");
}

#[test]
fn a_restored_pile_stays_put() {
    let mut pile = rain(0.3, 500);
    settle(&mut pile, 20);
    let mut restored = assert_restores(&pile, &[]);
    settle(&mut restored, 5);
    let moved = |slot| restored.ball(slot).position.distance(pile.ball(slot).position);
    assert_near((0..500).map(moved).sum::<f64>() / 500.0, 0.0, 0.2);
}

#[test]
fn edited_balls_in_each_other_and_in_a_corner_part_with_next_to_no_speed() {
    for (x, apart) in [(5.0, 0.0), (7.0, 17.0), (300.0, 19.5), (0.0, 0.0)] {
        let mut world = world(laws(0.9, 0.0), &[], &[]);
        world.restore(&[ball(x, x, 10.0), ball(x + apart, x, 10.0)]).unwrap();
        run(&mut world, 600);
        assert!(rms_speed(&balls(&world)) < 20.0);
        assert!(overlap(&balls(&world), world.settings()).worst < 0.01);
    }
}

#[test]
fn edited_balls_outside_the_air_are_moved_into_it_and_the_rest_stay() {
    let mut world = world(laws(0.9, 0.0), &terrain(|_, y| y > 600.0), &[]);
    let saved = [ball(-1e9, 1e9, 5.0), ball(300.0, 700.0, 5.0), ball(100.0, 599.0, 5.0)];
    world.restore(&saved).unwrap();
    for Ball { position, .. } in &balls(&world)[..2] {
        assert!(position.x >= 5.0 && (5.0..=595.0).contains(&position.y), "{position}");
    }
    assert_eq!(world.ball(2), saved[2]);
}

#[test]
fn an_edited_heap_at_one_point_is_spread_out_or_refused() {
    let mut world = world(laws(0.9, 0.0), &[], &[]);
    world.restore(&[ball(300.0, 300.0, 1.0); 2000]).unwrap();
    assert!(overlap(&balls(&world), world.settings()).worst < 1e-3);
    let hash = world.hash();
    assert_eq!(world.restore(&vec![ball(9.0, 9.0, 1.0); 100_000]), Err(NoRoom::TooCrowded));
    assert_eq!(world.restore(&[ball(640.0, 360.0, 400.0)]), Err(NoRoom::TooLarge(400.0)));
    assert!(matches!(world.restore(&[ball(640.0, 360.0, 300.0); 4]), Err(NoRoom::Overfull(_))));
    assert_eq!(world.hash(), hash);
}
