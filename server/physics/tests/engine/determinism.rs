//! The same calls give the same bits, whatever runs them.

use ballpit_physics::{Ball, Collision, Settings, Workers, World};
use glam::dvec2;

use crate::{
    scene::{ball, exact, moving, rough, run, settings, terrain, total_energy},
    workloads::{BOUNCE, GAS, MIXED, PILE, Workload, balls, overlap, scatter},
};

#[test]
fn the_result_is_the_same_for_any_thread_count_and_vector_width() {
    for workload in [BOUNCE, MIXED, Workload { friction: 0.5, ..PILE }] {
        let outcome = |workers| {
            let mut world = workload.world(4100, 2, workers);
            run(&mut world, 50);
            (world.hash(), world.wall_impulse())
        };
        let expected = outcome(Workers::new(1));
        assert_eq!(outcome(Workers::new(3).with_baseline_simd()), expected);
    }
}

#[test]
fn a_world_of_many_bands_is_as_accurate_at_its_seams_on_any_threads() {
    let gas = Workload { speed: 200.0, ..GAS };
    let heap = Workload { gravity: 2000.0, height: 150.0, friction: 0.5, ..PILE };
    for (workload, ticks, allowed) in [(gas, 6, 1e-6), (heap, 16, 0.41)] {
        let [mut alone, mut shared] =
            [1, 5].map(|threads| workload.world(52_000, 3, Workers::new(threads)));
        let first = total_energy(&alone);
        run(&mut alone, ticks);
        run(&mut shared, ticks);
        assert_eq!(alone.hash(), shared.hash());
        assert!(overlap(&balls(&alone), alone.settings()).worst < allowed);
        let kept = total_energy(&alone) / first;
        assert!(
            if workload.restitution == 1.0 { (kept - 1.0).abs() < 1e-9 } else { kept < 0.9 },
            "{kept}"
        );
    }
}

/// A scene with terrain, drag, spin, a grab and every way of placing balls. Like the engine, it
/// uses nothing from the platform's maths library.
fn hash_of_scene(settings: Settings, count: u32) -> u64 {
    let ground = terrain(|x, y| {
        y > 700.0 - 0.2 * (x - 500.0).abs() || dvec2(x - 640.0, y - 400.0).length() < 40.0
    });
    let mut world = World::new(settings, &ground, Workers::new(2));
    let one = |index: u32| {
        let own = |period: u32| f64::from(index % period);
        let thrown =
            moving(ball(0.0, 0.0, 4.0 + own(7) / 2.0), own(11) * 20.0 - 100.0, own(13) * 30.0);
        Ball {
            drag: if index.is_multiple_of(50) { own(9) * 5.0 } else { 0.0 },
            spin: own(5),
            ..thrown
        }
    };
    world.add(&exact(&[ball(300.0, 200.0, 20.0); 12]), 1).unwrap();
    scatter(&mut world, &(0..count).map(one).collect::<Vec<_>>(), 1);
    (0..20).for_each(|_| _ = world.step(&[(0, dvec2(900.0, 650.0))]));
    run(&mut world, 50);
    world.hash()
}

/// These hashes come from a run, and hold on x86-64 and ARM. A change of the engine's arithmetic
/// changes them; if it also changes what the solver's saved state means, raise that state's
/// version.
#[test]
fn known_scenes_have_the_same_hash_on_every_platform() {
    let swapping = Settings { collision: Collision::Swap, ..settings(1.0, 36.0) };
    let scenes = [(settings(0.3, 500.0), 3300), (rough(0.5, 0.6, 0.2), 1000), (swapping, 500)];
    let hashes = scenes.map(|(settings, count)| format!("{:016x}", hash_of_scene(settings, count)));
    assert_eq!(hashes, ["928f051bc4aef7ca", "0eea7e69b45ef273", "a65e17a696edab73"]);
}
