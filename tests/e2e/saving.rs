//! `save`, `load` and `--state`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Client, Home, number};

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
fn a_crushed_world_comes_back_bit_for_bit_from_a_save_and_from_the_state_file() {
    let home = Home::new();
    let server = home.serve(&["pile", "--paused", "--seed", "1"]);
    let mut client = server.client();
    client.step(200);
    client.ok(json!({"cmd": "spawn", "count": 300, "radius": 10, "mass": 1e6, "y": [10, 300]}));
    client.step(90);
    let before = state(&mut client);
    home.write("pit.json", before.0.to_string());
    client.ok(json!({"cmd": "load", "scene": before.0}));
    assert!(state(&mut client) == before);
    assert!(state(&mut home.serve(&["--paused", "--state", "pit.json"]).client()) == before);
}

#[test]
fn an_empty_scene_file_is_refused_and_the_world_stays() {
    let home = Home::new();
    let server = home.serve(&["classic", "--paused"]);
    for (name, text) in [("a.toml", ""), ("b.toml", "\u{feff} \r\n"), ("c.json", "")] {
        home.write(name, text);
        home.run(&["load", name, "--url", &server.url]).assert_failed(1, "the file is empty");
    }
    assert_eq!(server.client().cmd("stats")["balls"], 30);
}

#[test]
fn a_file_of_each_version_opens_whole() {
    let home = Home::new();
    for file in
        [include_str!("../fixtures/version-1.json"), include_str!("../fixtures/version-2.json")]
    {
        home.write("old.json", file);
        let server = home.serve(&["--state", "old.json", "--paused"]);
        let mut expected = json!({"friction": 0.0, "rolling_friction": 0.0});
        expected.as_object_mut().unwrap().append(&mut serde_json::from_str(file).unwrap());
        let mut opened = state(&mut server.client()).0;
        // Only the release that wrote a checkpoint can use it.
        for scene in [&mut expected, &mut opened] {
            (scene["version"], scene["state"]["checkpoint"]) = (Value::Null, Value::Null);
        }
        assert_eq!(opened, expected);
    }
}

/// Commands that use random numbers, then ten seconds. Returns the hash and the colours.
fn future(client: &mut Client) -> (Value, Value) {
    client.cmd("spawn");
    client.step(300);
    client.cmd("energize");
    client.step(300);
    let colors = client.ok(json!({"cmd": "get", "fields": ["color"]}))["balls"].take();
    (client.cmd("stats")["hash"].take(), colors)
}

#[test]
fn a_loaded_save_goes_on_exactly_as_the_original_does() {
    let home = Home::new();
    for (preset, ticks, file) in
        [("galton", 200, "a.json"), ("hourglass", 100, "b.toml"), ("pile", 900, "c.json")]
    {
        let first = home.serve(&[preset, "--paused", "--seed", "1", "--threads", "1"]);
        first.client().step(ticks);
        assert_eq!(home.run(&["save", file, "--url", &first.url]).code, Some(0));
        let second = home.serve(&["classic", "--paused", "--seed", "2", "--threads", "1"]);
        assert_eq!(home.run(&["load", file, "--url", &second.url]).code, Some(0));
        assert!(future(&mut second.client()) == future(&mut first.client()), "{preset}");
    }
}

#[test]
fn a_save_whose_balls_or_checkpoint_were_edited_still_loads() {
    let server = Home::new().serve(&["pile", "--paused", "--seed", "1"]);
    let mut client = server.client();
    client.step(200);
    let (saved, hash) = state(&mut client);
    for checkpoint in [Value::Null, json!(""), json!("not base64!"), json!("A".repeat(400))] {
        let mut scene = saved.clone();
        scene["state"]["checkpoint"] = checkpoint;
        client.ok(json!({"cmd": "load", "scene": scene}));
        assert_eq!(client.cmd("stats")["hash"], hash);
    }
    let mut scene = saved;
    let balls = scene["state"]["balls"].as_array_mut().unwrap();
    balls.truncate(2_000);
    balls[0]["y"] = json!(20.0);
    client.ok(json!({"cmd": "load", "scene": scene}));
    client.step(30);
    assert!((number(&client.balls()[0]["y"]) - 82.5).abs() < 15.0, "it falls freely");
}

#[test]
fn a_state_file_that_is_damaged_newer_or_in_use_is_left_alone() {
    let home = Home::new();
    let serve = || home.run(&["serve", "--state", "pit.json", "--bind", "127.0.0.1:0"]);
    for (contents, words) in [
        (r#"{"version":1,"state":{"balls":[{"x":1,"#, "damaged"),
        ("", "damaged"),
        (r#"{"version":3,"novelty":1}"#, "newer"),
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
    use std::os::unix::{
        fs::{PermissionsExt, symlink},
        process::CommandExt,
    };

    use std::net::TcpStream;

    use tokio_tungstenite::tungstenite;

    use super::*;
    use crate::harness::{Server, eventually};

    /// `ballpit serve classic --paused --state pit.json`, after a shell has run `setup`.
    fn serve_after(home: &Home, setup: &str) -> Server {
        let mut shell = home.program("sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#), env!("CARGO_BIN_EXE_ballpit")]);
        shell.args(["serve", "classic", "--paused", "--state", "pit.json"]);
        Server::start(shell.args(["--bind", "127.0.0.1:0"]))
    }

    fn hidden_files(home: &Home) -> usize {
        let names = fs::read_dir(home.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.as_encoded_bytes().starts_with(b".")).count()
    }

    #[test]
    fn state_is_saved_on_each_signal_to_stop_and_wins_over_the_scene() {
        for signal in ["TERM", "INT", "HUP"] {
            let home = Home::new();
            let mut command = home.ballpit(&["serve", "hills", "--paused", "--state", "pit.json"]);
            // The tests themselves may have been started with SIGHUP ignored.
            #[expect(unsafe_code, reason = "no safe call resets a signal")]
            // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
            unsafe {
                command.pre_exec(|| {
                    libc::signal(libc::SIGHUP, libc::SIG_DFL);
                    Ok(())
                });
            }
            let mut server = Server::start(command.args(["--bind", "127.0.0.1:0"]));
            play(&mut server.client());
            let before = state(&mut server.client());
            server.process.signal(signal);
            assert_eq!(server.process.wait().code(), Some(0));
            let server = home.serve(&["classic", "--paused", "--state", "pit.json"]);
            assert_eq!(state(&mut server.client()), before);
        }
    }

    #[test]
    fn no_command_is_accepted_after_the_last_save() {
        let home = Home::new();
        let scene = json!({"spawn": [{"count": 20_000, "radius": 0.5}]});
        let mut server = home.serve_scene(scene, &["--state", "pit.json"]);
        let (mut early, late) = (server.client(), TcpStream::connect(&server.address).unwrap());
        early.cmd("spawn");
        server.process.signal("TERM");
        early.close_frame();
        drop(early);
        // The server may also be gone by now.
        if let Ok((mut socket, _)) = tungstenite::client(&server.url, late) {
            let _ = socket.send(r#"{"cmd":"spawn"}"#.into());
            assert!(std::iter::from_fn(|| socket.read().ok()).all(|message| !message.is_text()));
        }
        assert!(server.process.wait().success());
        assert_eq!(home.serve(&["--state", "pit.json"]).client().cmd("stats")["balls"], 20_001);
    }

    #[test]
    fn under_nohup_a_hangup_is_still_ignored() {
        let home = Home::new();
        let server = serve_after(&home, "trap '' HUP");
        let mut client = server.client();
        server.process.signal("HUP");
        client.step(3_600);
        server.client().cmd("stats");
    }

    #[test]
    fn a_kill_in_the_middle_of_saving_leaves_the_last_state_and_no_lasting_litter() {
        let home = Home::new();
        // The system kills a process that writes past its limit on file size.
        let mut server = serve_after(&home, "ulimit -c 0; ulimit -f 100");
        eventually("the first save", || home.path("pit.json").exists().then_some(()));
        server.client().ok(json!({"cmd": "spawn", "count": 5_000, "radius": 0.5}));
        assert_eq!((server.process.wait().code(), hidden_files(&home)), (None, 1));
        home.write(".pit.json.backup", "the user's own");
        let mut server = serve_after(&home, ":");
        assert_eq!(server.client().cmd("stats")["balls"], 30);
        server.process.signal("TERM");
        server.process.wait();
        assert!(hidden_files(&home) == 1 && home.path(".pit.json.backup").exists());
    }

    #[test]
    fn saving_writes_through_links_and_keeps_a_files_mode() {
        let home = Home::new();
        fs::create_dir(home.path("kept")).unwrap();
        for (link, target) in
            [("pit.json", "kept/next"), ("kept/next", "a.json"), ("save.json", "kept/b.json")]
        {
            symlink(target, home.path(link)).unwrap();
        }
        let server = serve_after(&home, ":");
        let save = || home.run(&["save", "save.json", "--url", &server.url]).code;
        let mode = |name| fs::symlink_metadata(home.path(name)).unwrap().permissions().mode();
        assert_eq!(save(), Some(0));
        eventually("the first save", || home.path("kept/a.json").exists().then_some(()));
        assert!(home.path("pit.json").is_symlink() && home.path("save.json").is_symlink());
        home.write("plain", "");
        assert_eq!([mode("kept/a.json"), mode("kept/b.json")], [mode("plain"); 2]);

        fs::set_permissions(home.path("kept/b.json"), fs::Permissions::from_mode(0o640)).unwrap();
        assert_eq!((save(), mode("kept/b.json") & 0o777), (Some(0), 0o640));
        assert!(home.program("mkfifo").arg("pipe.json").status().unwrap().success());
        home.run(&["save", "pipe.json", "--url", &server.url]).assert_failed(1, "regular file");
    }

    #[test]
    fn a_full_disk_leaves_the_last_state_and_the_server_running() {
        let home = Home::new();
        // A limit on file size fails a write part of the way through, as a full disk does.
        let server = serve_after(&home, "trap '' XFSZ; ulimit -f 100");
        let good = eventually("the first save", || fs::read(home.path("pit.json")).ok());
        server.client().ok(json!({"cmd": "spawn", "count": 5_000, "radius": 0.5}));
        eventually("it fails", || server.log().contains("cannot save").then_some(()));
        assert_eq!(
            (fs::read(home.path("pit.json")).unwrap(), hidden_files(&home)),
            (good.clone(), 0)
        );
        server.client().cmd("reset");
        eventually("it recovers", || {
            (fs::read(home.path("pit.json")).unwrap() != good).then_some(())
        });
    }
}
