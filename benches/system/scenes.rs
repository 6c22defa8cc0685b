//! The workloads of the physics benchmark as spawn groups, and a scene on hilly terrain with
//! parts to build in it.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::harness::{Client, Home, terrain};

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

/// A square of terrain, with rolling ground in its lowest quarter.
pub fn hills(side: u32) -> Vec<u8> {
    let ground: Vec<u32> = (0..side)
        .map(|x| {
            (f64::from(side) * (0.85 + 0.08 * (f64::from(x) * 25.0 / f64::from(side)).sin())) as u32
        })
        .collect();
    terrain(side, side, |x, y| y > ground[x as usize])
}

/// Writes `map.png`, and gives a scene on it with gravity, drag and uneven radii, which is not one
/// that the engine was tuned on. Also gives its side.
pub fn hilly(home: &Home, balls: u32) -> (Value, u32) {
    let side = (f64::from(balls).sqrt() * 14.0) as u32 + 400;
    home.write("map.png", hills(side));
    let group = json!({"count": balls, "radius": [1, 5], "speed": [0, 150], "drag": [0, 0.1]});
    (json!({"terrain": "map.png", "spawn": [group]}), side)
}

/// Builds parts in the world of [`hilly`], more of them the larger it is: a rope or a spring on
/// every tenth ball, zones, short walls and an emitter. Gives the ids of the linked balls.
pub fn furnish(client: &mut Client, side: u32) -> Vec<Value> {
    let balls = client.ok(json!({"cmd": "get", "fields": ["id", "x", "y"]}))["balls"].take();
    let balls = balls.as_array().unwrap();
    let linked: Vec<_> = balls.iter().step_by(if balls.len() < 100 { 3 } else { 10 }).collect();
    let link = |(n, ball): (usize, &&Value)| {
        let (name, at) = (format!("link {n}"), [&ball["x"], &ball["y"]]);
        let mut link =
            json!({"name": name, "kind": "rope", "a": ball["id"], "b": at, "length": 30});
        if n % 2 == 1 {
            (link["kind"], link["stiffness"]) = (json!("spring"), json!(50));
        }
        link
    };
    let (across, mut parts) = (side / 450 + 1, Vec::from_iter(linked.iter().enumerate().map(link)));
    for n in 0..across * across {
        let [x, y] = [n % across, n / across].map(|at| at * side * 3 / 4 / across + 20);
        let (zone, wall) = (format!("zone {n}"), format!("wall {n}"));
        parts.push(json!({"name": zone, "kind": "zone", "x": [x, x + 150], "y": [y, y + 150]}));
        parts.push(json!({"name": wall, "kind": "wall", "from": [x, y], "to": [x + 40, y]}));
    }
    parts.push(json!({"name": "tap", "kind": "emitter", "rate": 30, "spawn": {"radius": 2}}));
    client.ok(json!({"cmd": "build", "parts": parts}));
    linked.iter().rev().map(|ball| ball["id"].clone()).collect()
}
