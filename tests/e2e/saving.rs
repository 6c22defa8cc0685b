//! `save`, `load` and `--state`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Client, Home};

fn state(client: &mut Client) -> (Value, Value) {
    (client.cmd("save")["scene"].take(), client.cmd("stats")["hash"].take())
}

fn play(client: &mut Client) {
    client.ok(json!({"cmd": "paint", "points": [[300, 300], [500, 350]], "color": "#102030"}));
    client.ok(json!({"cmd": "paint", "points": [[400, 700]], "radius": 40, "solid": false}));
    let set = json!({"cmd": "set", "gravity": [1.5, 321], "time_scale": 0.5, "allow": ["grab"]});
    client.ok(set);
    client.step(200);
}

#[test]
fn save_then_load_gives_everything_back_bit_for_bit() {
    let home = Home::new();
    let first = home.serve(&["hills", "--paused"]);
    play(&mut first.client());
    for file in ["pit.json", "pit.TOML"] {
        let second = home.serve(&["classic", "--paused"]);
        assert_eq!(home.run(&["save", file, "--url", &first.url]).code, Some(0));
        assert_eq!(home.run(&["load", file, "--url", &second.url]).code, Some(0));
        assert_eq!(state(&mut second.client()), state(&mut first.client()));
        assert_eq!(
            state(&mut home.serve(&[file, "--paused"]).client()),
            state(&mut first.client())
        );
    }
}

#[test]
fn a_version_1_file_opens_whole() {
    let home = Home::new();
    let file = include_str!("../fixtures/version-1.json");
    home.write("old.json", file);
    let server = home.serve(&["--state", "old.json", "--paused"]);
    assert_eq!(state(&mut server.client()).0, serde_json::from_str::<Value>(file).unwrap());
}

#[test]
fn a_state_file_that_is_damaged_newer_or_in_use_is_left_alone() {
    let home = Home::new();
    let serve = || home.run(&["serve", "--state", "pit.json", "--bind", "127.0.0.1:0"]);
    for (contents, words) in [
        (r#"{"version":1,"state":{"balls":[{"x":1,"#, "damaged"),
        ("", "damaged"),
        (r#"{"version":2,"novelty":1}"#, "newer"),
        (r#"{"gravity":[0,1]}"#, "give it as SCENE"),
    ] {
        home.write("pit.json", contents);
        serve().assert_failed(1, words);
        assert_eq!(fs::read_to_string(home.path("pit.json")).unwrap(), contents);
    }
    fs::remove_file(home.path("pit.json")).unwrap();
    let _first = home.serve(&["classic", "--state", "pit.json"]);
    serve().assert_failed(1, "in use by another host");
}

#[cfg(unix)]
mod on_unix {
    use super::*;
    use crate::harness::{Server, eventually};

    #[test]
    fn state_is_saved_on_a_signal_and_wins_over_the_scene() {
        let home = Home::new();
        let mut server = home.serve(&["hills", "--paused", "--state", "pit.json"]);
        play(&mut server.client());
        let before = state(&mut server.client());
        server.process.signal("TERM");
        assert_eq!(server.process.wait().code(), Some(0));
        let server = home.serve(&["classic", "--paused", "--state", "pit.json"]);
        assert_eq!(state(&mut server.client()), before);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn state_survives_a_kill_in_the_middle_of_saving() {
        let home = Home::new();
        let arguments = ["classic", "--paused", "--state", "pit.json"];
        let server = home.serve(&arguments);
        eventually("the first save", || home.path("pit.json").exists().then_some(()));
        server.client().ok(json!({"cmd": "spawn", "count": 20_000, "radius": 0.5}));
        let saved = || fs::metadata(home.path("pit.json")).unwrap().len() > 1 << 20;
        // The next state is written to a file that has no name until it is whole.
        let saving = || {
            let open = fs::read_dir(format!("/proc/{}/fd", server.process.0.id())).unwrap();
            let mut files = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
            files.any(|file| file.starts_with(home.path("")) && !file.exists())
        };
        while !saving() && !saved() {
            std::thread::yield_now();
        }
        drop(server);
        let balls = home.serve(&arguments).client().cmd("stats")["balls"].take();
        assert!(balls == 30 || balls == 20_030);
    }

    #[test]
    fn a_full_disk_leaves_the_last_state_and_the_server_running() {
        let home = Home::new();
        // A limit on file size fails a write part of the way through, as a full disk does.
        let script = r#"trap '' XFSZ; ulimit -f 100; exec "$0" "$@""#;
        let mut shell = home.program("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_ballpit"), "serve", "classic", "--paused"]);
        let server = Server::start(shell.args(["--state", "pit.json", "--bind", "127.0.0.1:0"]));
        let good = eventually("the first save", || fs::read(home.path("pit.json")).ok());
        server.client().ok(json!({"cmd": "spawn", "count": 5_000, "radius": 0.5}));
        eventually("it fails", || server.log().contains("cannot save").then_some(()));
        assert_eq!(fs::read(home.path("pit.json")).unwrap(), good);
        server.client().cmd("reset");
        eventually("it recovers", || {
            (fs::read(home.path("pit.json")).unwrap() != good).then_some(())
        });
    }
}
