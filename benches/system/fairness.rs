//! The tick, while players repeat their costliest commands as fast as they are answered.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    harness::{Home, Server, number},
    limits::zigzag,
    measure::{quantile, round_trips_during, timed},
    scenes,
};

const PLAYERS: usize = 8;

pub fn run() {
    let spawn = |count: u32, radius: f64, speed: u32| json!({"cmd": "spawn", "count": count, "radius": radius, "speed": speed});
    let [reset, get, save, undo] = ["reset", "get", "save", "undo"].map(|cmd| json!({"cmd": cmd}));
    let clear = json!({"cmd": "remove", "all": true});
    let gas = scenes::gas(20_000);
    let mut erase = zigzag(number(&gas["width"]) as u32, 512);
    erase["solid"] = json!(false);
    let giant = json!({"cmd": "spawn", "balls": [{"x": 700, "y": 700, "radius": 200}]});
    let no_giant = json!({"cmd": "remove", "x": 700, "y": 700, "radius": 1});
    let kick = json!({"cmd": "energize", "all": true, "speed": 3_500});
    let empty =
        |side: u32| json!({"width": side, "height": side, "gravity": [0, 0], "restitution": 1});

    println!(
        "{PLAYERS} players send                    ticks/s   longest gap ms   under 45 for s   another's command, p99 ms"
    );
    for (name, scene, commands) in [
        ("nothing", &gas, vec![]),
        ("reset", &gas, vec![reset.clone()]),
        ("get and save", &gas, vec![get, save]),
        ("the largest erasure", &gas, vec![erase, undo.clone()]),
        ("a spawn that cannot fit", &gas, vec![spawn(30_000, 3.0, 0)]),
        ("one ball that cannot fit", &gas, vec![spawn(1, 100.0, 0)]),
        ("a giant put among them", &gas, vec![giant, no_giant]),
        ("250,000 that fill 45%", &empty(2_642), vec![spawn(250_000, 2.0, 0), clear]),
        ("paint over all of 8,192 px", &empty(8_192), vec![zigzag(8_192, 512), undo]),
        ("specks at the speed limit", &empty(110), vec![spawn(100, 0.5, 10_000)]),
        ("a dense storm", &empty(175), vec![spawn(1_000, 0.5, 1_000)]),
        ("a storm after each reset", &empty(175), vec![reset, spawn(1_400, 0.5, 10_000)]),
        ("the largest kicks", &gas, vec![kick]),
        ("specks that fall in a heap", &json!({}), vec![spawn(10_000, 0.5, 0)]),
    ] {
        print_row(name, measure(&serve(scene), &commands, Duration::ZERO));
    }

    // A touch wakes a whole island, so here a cheap command costs the most.
    let pile = scenes::pile(100_000);
    let drop = json!({"cmd": "spawn", "x": [0, pile["width"]], "y": 20, "radius": 4});
    let paint = json!({"cmd": "paint", "points": [[500, 498], [540, 498]], "radius": 3});
    for (name, commands) in [
        ("a ball a second on 100,000 asleep", vec![drop]),
        ("paint a second under those", vec![paint, json!({"cmd": "undo"})]),
    ] {
        let server = serve(&pile);
        server.client_with("h").step(900);
        print_row(name, measure(&server, &commands, Duration::from_secs(1)));
    }
}

fn print_row(name: &str, [rate, gap, slow, wait]: [f64; 4]) {
    println!("{name:33} {rate:7.1} {gap:16.0} {slow:16.1} {wait:27.1}");
}

/// A paused server whose visitors are players.
fn serve(scene: &Value) -> Server {
    Home::new().serve_scene(scene.clone(), &["--public", "player", "--host-token", "h"])
}

/// Ticks a second, the longest gap between them in ms, the longest time under 45 a second, and the
/// p99 of a host's round trip in ms. Each player takes a `rest` after each command.
fn measure(server: &Server, commands: &[Value], rest: Duration) -> [f64; 4] {
    server.client_with("h").cmd("resume");
    let (mut viewer, done) = (server.viewer(), AtomicBool::new(false));
    let (first, start) = (viewer.snapshot(|_| true).header, Instant::now());
    thread::scope(|scope| {
        for _ in 0..PLAYERS {
            scope.spawn(|| {
                let mut player = server.client();
                for command in commands.iter().cycle().take_while(|_| !done.load(Relaxed)) {
                    player.send(command);
                    // Some are meant to meet a limit, but none may fail before it is tried.
                    let reply = player.receive_text();
                    let failed = |code| reply.starts_with(r#"{"ok":false"#) && reply.contains(code);
                    assert!(!failed(r#""invalid""#) && !failed(r#""forbidden""#), "{reply}");
                    thread::sleep(rest);
                }
            });
        }
        let (mut last, mut gap) = (first, 0.0_f64);
        let (mut window, mut slow, mut longest) = ((first.tick.0, start), 0.0, 0.0_f64);
        let trips = round_trips_during(&mut server.client_with("h"), || {
            while start.elapsed() < Duration::from_secs(5) {
                let (next, ms) =
                    timed(|| viewer.snapshot(|snapshot| snapshot.header.tick > last.tick));
                (last, gap) = (next.header, gap.max(ms));
                let seconds = window.1.elapsed().as_secs_f64();
                if seconds > 0.25 {
                    let is_slow = ((last.tick.0 - window.0) as f64) < 45.0 * seconds;
                    slow = if is_slow { slow + seconds } else { 0.0 };
                    (window, longest) = ((last.tick.0, Instant::now()), longest.max(slow));
                }
            }
        });
        done.store(true, Relaxed);
        let rate = (last.tick.0 - first.tick.0) as f64 / start.elapsed().as_secs_f64();
        [rate, gap, longest, quantile(trips, 0.99)]
    })
}
