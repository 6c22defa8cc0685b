//! Worlds with every kind of part at once: their determinism, their saves, and random ones.

use ballpit_physics::{
    Ball, LinkEnd, LinkKind, Part, PartId, Settings, Wall, Workers, World, WorldCopy, Zone,
};
use glam::{DVec2, dvec2};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    parts::{build, link, walls, zone},
    scene::{ball, moving, run, settings},
    workloads::{balls, scatter},
};

/// Random balls and parts, of which only the first wall spans the box.
fn machine(seed: u64, count: usize, workers: Workers) -> World {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let side = (count as f64 * 250.0).sqrt().ceil();
    let mut pick = |choices: &[f64]| choices[rng.random_range(0..choices.len())];
    let base = settings(pick(&[0.0, 0.5, 1.0]), pick(&[0.0, 500.0, 500.0]));
    let settings = Settings { size: DVec2::splat(side), friction: pick(&[0.0, 0.6]), ..base };
    let (speed, spin, stiffness) =
        (pick(&[0.0, 40.0, 900.0]), pick(&[0.0, 2.0, -30.0]), pick(&[50.0, 1e5, 1e11]));
    let mut point = || dvec2(rng.random(), rng.random()) * side;

    let across = Wall::new([dvec2(-10.0, 0.7 * side), dvec2(side + 10.0, 0.8 * side)], 1.0);
    let mut parts = vec![
        Part::Wall(Wall { velocity: dvec2(0.0, -speed), range: Some(side / 2.0), ..across }),
        Part::Wall(Wall { spin, ..Wall::new([point(), point()], 3.0) }),
        Part::Wall(Wall { spin, ..Wall::new([point(); 2], 9.0) }),
        Part::Zone(Zone { max: point(), ..zone([0.0; 2], [0.0; 2]) }),
    ];
    let mut world = World::new(settings, &[], workers);
    build(&mut world, parts.iter().copied());
    let one =
        |own: usize| moving(ball(0.0, 0.0, 2.0 + (own % 4) as f64), (own % 7) as f64 * 30.0, 0.0);
    scatter(&mut world, &(0..count).map(one).collect::<Vec<Ball>>(), seed);
    let kinds = [LinkKind::Rod, LinkKind::Rope, LinkKind::Spring { stiffness, damping: 1.0 }];
    for own in 0..12 {
        let (from, other) = (world.ball(own).position, own * 5 % 13 + 1);
        let to = if own % 4 == 0 || other == own { point() } else { world.ball(other).position };
        let end = if to == world.ball(other).position {
            LinkEnd::Ball(other)
        } else {
            LinkEnd::Point(to)
        };
        parts.push(link(kinds[own % 3], [LinkEnd::Ball(own), end], from.distance(to)));
    }
    build(&mut world, parts);
    world
}

fn state(world: &World) -> (u64, Vec<Part>) {
    (world.hash(), world.parts().map(|(_, part)| part).collect())
}

fn restored(world: &World, change: impl Fn(Part) -> Part) -> World {
    let mut copy = WorldCopy::default();
    world.copy_into(&mut copy);
    assert_eq!(copy.totals(), world.totals());
    let balls: Vec<_> = (0..copy.len()).map(|slot| copy.ball(slot)).collect();
    let parts: Vec<_> =
        (100..).map(PartId).zip(copy.parts().map(|(_, part)| change(part))).collect();
    let mut other = World::new(*world.settings(), &[], Workers::new(1));
    other.restore_with_parts(&balls, &parts, Some(&copy.solver_state())).unwrap();
    other
}

#[test]
fn parts_give_the_same_bits_on_any_threads_and_vectors() {
    let states =
        [Workers::new(1), Workers::new(3), Workers::new(2).with_baseline_simd()].map(|workers| {
            let mut world = machine(5, 3500, workers);
            run(&mut world, 30);
            state(&world)
        });
    assert!(states.iter().all(|state| *state == states[0]));
}

#[test]
fn a_restored_machine_goes_on_exactly_even_after_removals() {
    for seed in 0..12 {
        let mut world = machine(seed, 80, Workers::new(1));
        run(&mut world, 60);
        world.remove(&[2, 30, 31]);
        world.remove_parts(&[PartId(1)]);
        run(&mut world, [0, 1, 200][seed as usize % 3]);
        let mut other = restored(&world, |part| part);
        run(&mut world, 40);
        run(&mut other, 40);
        assert_eq!(state(&restored(&world, |part| part)), state(&other), "seed {seed}");
    }
}

#[test]
fn a_save_whose_wall_was_moved_leaves_no_ball_asleep_in_the_air() {
    let mut world = crate::scene::world(settings(0.0, 500.0), &[], &[ball(100.0, 286.0, 10.0)]);
    build(&mut world, [Part::Wall(Wall::new([dvec2(0.0, 300.0), dvec2(200.0, 300.0)], 4.0))]);
    run(&mut world, 60);
    assert!(restored(&world, |part| part).is_at_rest());
    let mut edited = restored(&world, |_| Part::Wall(Wall::new([dvec2(500.0, 300.0); 2], 4.0)));
    run(&mut edited, 30);
    assert!(edited.ball(0).position.y > 340.0);
}

#[test]
fn in_random_machines_no_ball_passes_a_wall_or_leaves_the_box() {
    for seed in 100..130 {
        let mut world = machine(seed, 60, Workers::new(1));
        let sides = |world: &World| -> Vec<bool> {
            let [a, b] = walls(world)[0].ends;
            balls(world).iter().map(|ball| (b - a).perp_dot(ball.position - a) > 0.0).collect()
        };
        let (start, size) = (sides(&world), world.settings().size);
        for _ in 0..120 {
            world.step(&[(20, size / 2.0)]);
            assert_eq!(sides(&world), start, "seed {seed}");
        }
        assert!(
            balls(&world)
                .iter()
                .all(|ball| ball.position.clamp(DVec2::ZERO, size) == ball.position)
        );
    }
}
