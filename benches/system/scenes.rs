//! The workloads of the physics benchmark as spawn groups: radii of 2 to 4 px in a closed box.

use std::f64::consts::PI;

use serde_json::{Value, json};

const MEAN_AREA: f64 = PI * 28.0 / 3.0;

fn workload(
    count: usize,
    fill: f64,
    height: f64,
    gravity: f64,
    restitution: f64,
    speed: f64,
) -> Value {
    let area = count as f64 * MEAN_AREA / fill;
    let height = height.min(area.sqrt().ceil());
    json!({
        "width": (area / height).ceil(), "height": height, "gravity": [0, gravity],
        "restitution": restitution, "seed": 1,
        "spawn": [{"count": count, "radius": [2, 4], "speed": speed}],
    })
}

/// The speeds start equal, and relax to Maxwell-Boltzmann within a few ticks.
pub fn gas(count: usize) -> Value {
    workload(count, 0.3, f64::INFINITY, 0.0, 1.0, 100.0)
}

pub fn bounce(count: usize) -> Value {
    workload(count, 0.1, 1_000.0, 100.0, 1.0, 100.0)
}

pub fn pile(count: usize) -> Value {
    workload(count, 0.4, 500.0, 500.0, 0.3, 30.0)
}

/// So sparse that collisions are rare.
pub fn flight(count: usize) -> Value {
    workload(count, 0.002, f64::INFINITY, 500.0, 1.0, 100.0)
}
