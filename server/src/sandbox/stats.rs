//! The physical part of `stats`, which is worked out from a copy of the balls on another thread.

use ballpit_physics::{self as physics, WorldCopy};
use ballpit_protocol::reply::{Speeds, Stats, StepTime, WallImpulse};

const SPEED_BINS: usize = 32;
/// With fewer balls than this, the histogram's range reaches the fastest one.
const CROWD: usize = 200;
/// The Maxwell-Boltzmann curve is drawn for the masses of a sample of this many balls.
const MASS_SAMPLES: usize = 128;

/// Leaves all that does not follow from the balls for the sandbox and the simulation to fill in.
pub fn measure(copy: &WorldCopy, walls: physics::WallImpulse) -> Stats {
    let physics::WallImpulse { left, right, top, bottom } = walls;
    let totals = copy.totals();
    Stats {
        balls: copy.len(),
        kinetic_energy: totals.kinetic_energy,
        potential_energy: totals.potential_energy,
        momentum: totals.momentum.into(),
        wall_impulse: WallImpulse { left, right, top, bottom },
        hash: format!("{:016x}", copy.hash()),
        speeds: speeds(copy, totals.kinetic_energy),
        time: 0.0,
        elapsed: 0.0,
        impacts: 0,
        clients: 0,
        paused: false,
        step_ms: StepTime::default(),
    }
}

fn speeds(copy: &WorldCopy, kinetic_energy: f64) -> Speeds {
    let count = copy.len();
    let speeds: Vec<f64> = copy.balls().map(|ball| ball.velocity.length()).collect();
    let rms = (speeds.iter().map(|speed| speed * speed).sum::<f64>() / count.max(1) as f64).sqrt();
    let fastest = speeds.iter().copied().fold(0.0, f64::max);
    // The range takes in the fastest ball. It moves in thirds of an octave, and the last bin takes
    // the rare fast tail of a crowd, so that the axis holds still while a gas fluctuates.
    let range = (2.6 * rms.max(1.0)).max(if count < CROWD { fastest } else { 0.0 });
    let bin_width = ((3.0 * (range / SPEED_BINS as f64).log2()).ceil() / 3.0).exp2();
    let mut counts = vec![0; SPEED_BINS];
    for speed in speeds {
        counts[((speed / bin_width) as usize).min(SPEED_BINS - 1)] += 1;
    }

    // In two dimensions kT is the mean kinetic energy, and e^(−mv²/2kT) of balls outrun v.
    let temperature = (kinetic_energy / count as f64).max(f64::MIN_POSITIVE);
    let sampled = (0..count).step_by(count.div_ceil(MASS_SAMPLES).max(1));
    let masses: Vec<f64> = sampled.map(|slot| copy.ball(slot).mass).collect();
    let outrunning = |bin: usize| {
        let energy = (bin as f64 * bin_width).powi(2) / 2.0;
        let shares = masses.iter().map(|mass| (-mass * energy / temperature).exp());
        shares.sum::<f64>() * count as f64 / masses.len().max(1) as f64
    };
    let edges: Vec<f64> = (0..SPEED_BINS).map(outrunning).chain([0.0]).collect();
    let expected = edges.windows(2).map(|pair| (pair[0] - pair[1]) as f32).collect();
    Speeds { bin_width, counts, expected }
}
