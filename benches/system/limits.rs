//! Time and memory on both sides of each limit.

use serde_json::{Value, json};

use crate::{
    harness::{Home, number, terrain},
    measure::{cpu_shares, peak_mib, resident_mib, timed},
    scenes,
};

pub fn zigzag(side: u32, radius: u32) -> Value {
    let points: Vec<_> = (0..4_096).map(|i| [i * side / 4_096, i % 2 * side]).collect();
    json!({"cmd": "paint", "points": points, "radius": radius})
}

pub fn run() {
    let square = |side: u32| json!({"width": side, "height": side});
    let one_point = json!({"cmd": "spawn", "count": 250_000, "x": 2_000, "y": 2_000, "radius": 1});
    let flood = json!({"cmd": "paint", "points": [[0, 300], [1_280, 300]], "radius": 512});
    let deep = format!(r#"{{"cmd":"spawn","x":{}{}}}"#, "[".repeat(400_000), "]".repeat(400_000));
    let spawn = json!({"cmd": "spawn", "count": 250_000, "radius": 2}).to_string();
    let ball = r#"{"x":100.5,"y":100.5}"#;
    let balls = format!("{ball},").repeat((198 << 20) / (ball.len() + 1)) + ball;
    let too_many = format!(r#"{{"cmd":"load","scene":{{"balls":[{balls}]}}}}"#);
    let full = json!({"spawn": [{"count": 20_000, "radius": 2}]});
    let trillion = json!({"cmd": "spawn", "count": 1e12}).to_string();
    println!("request                            ms  peak MiB  outcome");
    for (name, is_accepted, scene, command) in [
        ("a count of 10¹²", false, square(1_000), trillion),
        ("a load of 198 MiB", false, square(1_000), too_many),
        ("an overfull box", false, square(1_000), spawn.clone()),
        ("a box 80% full", false, square(1_980), spawn.clone()),
        ("a box 45% full", true, square(2_642), spawn),
        ("250,000 at one point", false, square(4_000), one_point.to_string()),
        ("paint that leaves no room", false, full, flood.to_string()),
        ("the largest paint", true, square(8_192), zigzag(8_192, 512).to_string()),
        ("400,000 levels of nesting", false, square(1_000), deep),
    ] {
        let server = Home::new().serve_scene(scene, &[]);
        let mut client = server.client();
        let (reply, ms) = timed(|| client.request(command));
        let outcome = reply["error"]["message"].as_str().unwrap_or("accepted");
        assert_eq!(reply["ok"], is_accepted, "{name}: {outcome}");
        println!("{name:28} {ms:8.1} {:9.0}  {outcome:.90}", peak_mib(&server.process));
    }

    let home = Home::new();
    home.write("large.png", scenes::hills(8_192));
    let (server, ms) = timed(|| home.serve(&["large.png", "--paused"]));
    let (peak, resident) = (peak_mib(&server.process), resident_mib(&server.process));
    println!("8,192 px terrain: listening after {ms:.0} ms, {resident:.0} MiB, peak {peak:.0}");

    home.write("low.png", terrain(8_192, 8_192, |_, y| y >= 832));
    let server = home.serve_scene(json!({"terrain": "low.png"}), &[]);
    for (fill, radius) in [(56, 2.2), (45, 1.97)] {
        let spawn = json!({"cmd": "spawn", "count": 250_000, "radius": radius});
        let (reply, ms) = timed(|| server.client().request(spawn));
        let (accepted, peak) = (&reply["ok"], peak_mib(&server.process));
        assert_eq!(accepted, fill == 45);
        println!("{fill}% of a tenth that is air: {ms:.0} ms, ok {accepted}, peak {peak:.0} MiB");
    }

    let (server, ms) = timed(|| home.serve_scene(scenes::gas(250_000), &[]));
    let _viewer = server.viewer();
    server.client().step(60);
    let (tick, peak) =
        (server.client().cmd("stats")["step_ms"]["mean"].take(), peak_mib(&server.process));
    println!(
        "250,000 balls: listening after {ms:.0} ms, {:.1} ms a tick, peak {peak:.0} MiB",
        number(&tick)
    );

    let server = home.serve(&["--paused"]);
    let (_clients, ms) = timed(|| (0..10_000).map(|_| server.client()).collect::<Vec<_>>());
    let ([share], resident) = (cpu_shares([&server.process], 5.0), resident_mib(&server.process));
    println!(
        "10,000 idle clients: connected in {ms:.0} ms, {resident:.0} MiB, {:.1}% of a core",
        100.0 * share
    );
}
