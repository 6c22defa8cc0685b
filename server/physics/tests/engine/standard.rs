//! The four standard workloads, for ten seconds each, large enough to be cut into bands.

use ballpit_physics::{EnergyCorrection, TICK, Workers};

use crate::workloads::{
    BOUNCE, GAS, MIXED, Overlap, PILE, Workload, balls, energy, overlap, rms_speed,
};

const COUNT: usize = 4000;

struct Outcome {
    /// The last energy over the first.
    energy: f64,
    /// The energy that projection added or removed, over the first.
    corrected: f64,
    worst_overlap: f64,
    last_overlap: Overlap,
    last_speed: f64,
}

fn run(workload: Workload) -> Outcome {
    let mut world = workload.world(COUNT, 1, Workers::new(1));
    let settings = *world.settings();
    let first_energy = energy(&balls(&world), &settings);
    let mut worst_overlap: f64 = 0.0;
    for _ in 0..600 {
        let was_at_rest = world.is_at_rest();
        assert_eq!(world.step(&[]), TICK);
        if !was_at_rest {
            worst_overlap = worst_overlap.max(overlap(&balls(&world), &settings).worst);
        }
    }
    let last = balls(&world);
    let EnergyCorrection { removed, added } = world.energy_correction();
    Outcome {
        corrected: (removed + added) / first_energy,
        energy: energy(&last, &settings) / first_energy,
        worst_overlap,
        last_overlap: overlap(&last, &settings),
        last_speed: rms_speed(&last),
    }
}

#[test]
fn elastic_scenes_keep_their_energy_and_never_overlap() {
    for workload in [GAS, BOUNCE] {
        let Outcome { energy, corrected, worst_overlap, .. } = run(workload);
        assert!(corrected < 1e-9, "{}: {corrected}", workload.name);
        assert!((energy - 1.0).abs() < 1e-9, "{}: {energy}", workload.name);
        assert!(worst_overlap < 1e-6, "{}: {worst_overlap}", workload.name);
    }
}

#[test]
fn piles_come_to_rest_with_little_overlap() {
    for (workload, allowed) in [(PILE, 0.05), (MIXED, 0.1)] {
        let Outcome { corrected, worst_overlap, last_overlap, last_speed, .. } = run(workload);
        let name = workload.name;
        assert!(corrected < 0.015, "{name}: {corrected}");
        assert!(worst_overlap < 0.5, "{name}: {worst_overlap}");
        assert!(
            last_overlap.worst < allowed && last_overlap.mean < 0.01,
            "{name}: {last_overlap:?}"
        );
        assert!(last_speed < 1.0, "{name}: {last_speed}");
    }
}
