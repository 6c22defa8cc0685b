//! A plain `ballpit` keeps the work that it would otherwise lose. With no display it only serves.

use serde_json::{Value, json};

use crate::harness::{Home, Server, eventually};

fn start(home: &Home) -> Server {
    Server::start(&mut home.ballpit(&["classic", "--paused", "--bind", "127.0.0.1:0"]))
}

/// Runs `commands` in a new `ballpit`, stops it, and returns what it wrote to standard error.
fn run(home: &Home, commands: &[Value]) -> String {
    let mut server = start(home);
    let mut client = server.client();
    commands.iter().for_each(|command| drop(client.ok(command.clone())));
    server.process.signal("INT");
    assert_eq!(server.process.wait().code(), Some(0));
    server.log()
}

fn stroke(color: &str) -> Value {
    json!({"cmd": "paint", "points": [[100, 100], [200, 120]], "color": color})
}

#[test]
fn unsaved_work_is_kept_apart_from_earlier_work_and_offered_once() {
    let home = Home::new();
    let [first, second] = [1, 2].map(|n| home.path(&format!("data/ballpit/unsaved-{n}.json")));
    let log = run(&home, &[stroke("#111111")]);
    assert!(log.contains(&format!("kept in {}", first.display())), "{log}");
    let log = run(&home, &[stroke("#222222")]);
    assert!(log.contains(&format!("last time is in {}", first.display())), "{log}");
    assert!(run(&home, &[]).contains(&format!("last time is in {}", second.display())));
    assert!(!run(&home, &[]).contains("unsaved"));

    for (file, color) in [(first, "#111111"), (second, "#222222")] {
        let saved = home.serve(&[file.to_str().unwrap()]).client().cmd("save");
        assert_eq!(saved["scene"]["state"]["paint"][0]["color"], color);
    }
}

#[test]
fn play_leaves_nothing_and_a_save_that_may_have_failed_loses_nothing() {
    let home = Home::new();
    let play = ["energize", "reset", "step"].map(|name| json!({ "cmd": name }));
    assert!(!run(&home, &play).contains("unsaved"));
    assert!(!home.path("data").exists());
    assert!(run(&home, &[stroke("#111111"), json!({"cmd": "save"})]).contains("kept in"));
}

#[test]
fn work_survives_a_kill_and_is_not_offered_while_its_window_is_open() {
    let home = Home::new();
    let server = start(&home);
    server.client().ok(stroke("#111111"));
    eventually("it is kept", || home.path("data/ballpit/unsaved-1.json").exists().then_some(()));
    assert!(!run(&home, &[]).contains("unsaved"));
    drop(server);
    assert!(run(&home, &[]).contains("unsaved-1.json"));
}
