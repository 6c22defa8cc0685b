//! Measures the real executable over loopback: `cargo bench --bench system -- NAME…`.
//!
//! CPU time and memory are read from `/proc`, so this runs on Linux only.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/e2e/chromium.rs"]
mod chromium;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/e2e/harness.rs"]
mod harness;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/e2e/nats.rs"]
mod nats;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/e2e/phone.rs"]
mod phone;
#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/e2e/screen.rs"]
mod screen;

mod building;
mod codec;
mod commands;
mod fairness;
mod fanout;
mod frame;
mod limits;
mod links;
mod measure;
mod parts;
mod readers;
mod relays;
mod rewind;
mod rooms;
mod scenes;
mod screens;
mod soak;
mod sweep;
mod throttle;
mod views;

const BENCHMARKS: [(&str, fn(), &str); 23] = [
    ("codec", codec::run, "bits a ball, and time to encode and decode"),
    ("links", links::run, "snapshots a second, their age and replies' waits over slow links"),
    ("views", views::run, "the time to encode for a hundred different views"),
    ("frame", frame::run, "the CPU that the window spends on a frame, rasterising aside"),
    ("realtime", fanout::realtime, "50,000 balls with a client attached"),
    (
        "colyseus",
        fanout::beside_colyseus,
        "CPU and memory a client; needs Node 22 and `npm install`",
    ),
    ("clients", fanout::clients, "3,000 clients, and the latency of a command with 100"),
    ("rooms", rooms::beside_colyseus, "500 small rooms; needs Node 22 and `npm install`"),
    ("neighbors", rooms::empty_and_heavy, "empty rooms, and a small room beside heavy ones"),
    ("rewind", rewind::run, "what history adds to a tick, and the time to rewind"),
    ("script", commands::script, "a script's loop, and the largest commands"),
    (
        "parts",
        parts::parts,
        "what zones, an emitter and a drain add to a tick, and events a second",
    ),
    ("arrays", parts::arrays, "a Python loop with arrays; needs NumPy and websockets"),
    ("sweep", sweep::direct, "every command at 30, 3,000 and 250,000 balls"),
    ("relayed", sweep::relayed, "the same through a relay; needs nats-server"),
    ("window", screens::window, "opening, painting and reloading at those sizes; needs Xvfb"),
    ("page", screens::page, "the same in Chromium; needs Chromium"),
    ("idle", commands::idle, "start-up, and the cost of a world at rest"),
    ("limits", limits::run, "time and memory on both sides of each limit"),
    ("fairness", fairness::run, "the tick while players send their costliest commands"),
    ("readers", readers::run, "the tick while many clients read, subscribe or point"),
    ("relays", relays::run, "the host's cost as viewers grow; needs nats-server"),
    ("soak", soak::run, "20 minutes of 500 unruly clients; BALLPIT_SOAK_MINUTES changes that"),
];

fn main() {
    rlimit::increase_nofile_limit(u64::MAX).expect("the limit on open files can be raised");
    let wanted: Vec<String> = std::env::args().skip(1).filter(|a| !a.starts_with('-')).collect();
    let chosen: Option<Vec<_>> =
        wanted.iter().map(|name| BENCHMARKS.iter().find(|(known, ..)| known == name)).collect();
    let Some(chosen) = chosen.filter(|chosen| !chosen.is_empty()) else {
        println!("Name one or more: cargo bench --bench system -- NAME…");
        return BENCHMARKS.iter().for_each(|(name, _, what)| println!("  {name:10}{what}"));
    };
    for (name, run, _) in chosen {
        println!("\n== {name}");
        run();
    }
}
