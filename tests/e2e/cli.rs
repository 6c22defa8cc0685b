//! The command line.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::Stdio,
};

use ballpit_protocol::Preset;
use serde_json::json;

use crate::harness::{Finished, Home, Process, number};

#[test]
fn send_takes_shorthand_json_or_lines_and_exits_1_on_a_refusal() {
    let home = Home::new();
    let server = home.serve(&["classic", "--paused"]);
    let send = |words: &[&str]| home.run(&[&["send", "--url", &server.address], words].concat());
    assert_eq!(send(&["spawn", "count=2", "radius=[4,7]"]).json_lines()[0]["ids"], json!([31, 32]));
    assert_eq!(send(&["{\"cmd\":\n\"stats\"}"]).json_lines()[0]["balls"], 32);

    home.write(
        "script",
        "\u{feff}step ticks=3\r\n\r\n# a note\r\nspawn radius=0\r\nspawn 5\r\nstats\r\n",
    );
    let mut piped = home.ballpit(&["send", "--url", &server.url]);
    let piped =
        Finished::from(piped.stdin(File::open(home.path("script")).unwrap()).output().unwrap());
    let accepted: Vec<bool> =
        piped.stdout.lines().map(|line| line.contains(r#""ok":true"#)).collect();
    assert_eq!((piped.code, accepted), (Some(1), vec![true, false, false, true]));
}

#[test]
fn watch_prints_snapshots_fields_stats_and_csv() {
    let home = Home::new();
    let ball = json!({"x": 100.03, "y": 50, "vx": 1.5, "radius": 3.3, "color": "#010203"});
    let server = home.serve_scene(json!({"balls": [ball]}), &[]);
    let watch = |flags: &[&str]| home.run(&[&["watch", &server.url, "--count"], flags].concat());
    let streamed = json!({"id": 1, "x": 100.0, "y": 50.0, "radius": 3.3, "color": "#010203"});
    assert_eq!(
        watch(&["1"]).json_lines(),
        [json!({"event": "snapshot", "tick": 0, "balls": [streamed]})]
    );
    assert_eq!(
        watch(&["1", "--fields", "x,vx"]).json_lines()[0]["balls"],
        json!([{"x": 100.03, "vx": 1.5}])
    );
    assert_eq!(
        watch(&["1", "--fields", "id,vx", "--csv"]).stdout,
        "tick,time,id,vx\n0,0.0,1,1.5\n"
    );
    assert_eq!(watch(&["2", "--stats"]).json_lines()[1]["balls"], 1);

    let table = watch(&["2", "--stats", "--csv"]).stdout;
    let widths: Vec<usize> = table.lines().map(|line| line.split(',').count()).collect();
    assert!(table.starts_with("tick,time,balls") && widths == [18; 3], "{table}");
}

#[test]
fn watch_thins_to_its_rate_and_ends_quietly_on_a_closed_pipe() {
    let home = Home::new();
    let server = home.serve(&["classic"]);
    let events = home.run(&["watch", &server.url, "--hz", "4", "--count", "4"]).json_lines();
    assert!(number(&events[3]["tick"]) - number(&events[0]["tick"]) > 20.0);

    let mut watch = home.ballpit(&["watch", &server.url]);
    let log = File::create(home.path("log")).unwrap();
    let mut watch = Process(watch.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
    BufReader::new(watch.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(watch.wait().code(), Some(0));
    assert_eq!(std::fs::read_to_string(home.path("log")).unwrap(), "");
}

#[test]
fn every_printed_preset_runs_as_a_scene_file() {
    let home = Home::new();
    let list = home.run(&["scenes"]).stdout;
    for preset in Preset::ALL.iter().map(|preset| preset.name()) {
        assert!(list.contains(preset));
        home.write("mine.toml", home.run(&["scenes", preset]).stdout);
        let [printed, built_in] = ["mine.toml", preset]
            .map(|scene| home.serve(&[scene, "--paused", "--seed", "1"]).client().cmd("stats"));
        assert_eq!(printed["hash"], built_in["hash"]);
        assert_eq!(number(&printed["balls"]) == 0.0, preset == "empty");
    }
}

#[test]
fn mistakes_get_advice_and_the_right_exit_code() {
    let home = Home::new();
    let server = home.serve(&["classic", "--paused"]);
    home.run(&["serve", "clasic"]).assert_failed(1, "did you mean \"classic\"");
    home.run(&["clasic"]).assert_failed(1, "did you mean \"classic\"");
    home.run(&["sned", "stats"]).assert_failed(2, "'send'");
    home.run(&["serve", "--threads", "0"]).assert_failed(2, "--threads");
    home.run(&["serve", "--bind", &server.address]).assert_failed(1, "choose another with --bind");
    home.run(&["relay"]).assert_failed(2, "--nats");
    home.write("bad.toml", "width = 300\n\ngravty = [0, 1]\n");
    let load = home.run(&["load", "bad.toml", "--url", &server.url]);
    load.assert_failed(1, "bad.toml: line 3: unknown field \"gravty\" (did you mean \"gravity\"?)");
    assert_eq!(server.client().cmd("stats")["balls"], 30);

    let url = server.url.clone();
    drop(server);
    home.run(&["send", "--url", &url, "stats"]).assert_failed(1, "cannot reach");
}

#[test]
fn loadtest_reports_removes_its_balls_and_fails_if_a_client_does() {
    let home = Home::new();
    let server = home.serve(&["classic", "--max-clients", "25"]);
    let loadtest = |clients| {
        let flags = ["--duration", "1", "--ramp", "0.2", "--commands-per-second", "30", "--json"];
        home.run(&[&["loadtest", &server.url, "--clients", clients], &flags[..]].concat())
    };
    let report = loadtest("20").json_lines().remove(0);
    assert_eq!((&report["connected"], &report["decode_errors"]), (&json!(20), &json!(0)));
    assert!(number(&report["snapshot_hz"]["min"]) > 0.0);
    assert!(number(&report["command_latency_ms"]["p50"]) > 0.0);
    assert_eq!(server.client().cmd("stats")["balls"], 30);

    let crowded = loadtest("50");
    assert!(crowded.code == Some(1) && crowded.stdout.contains("HTTP 503"), "{crowded:?}");
}

#[test]
fn the_schema_and_the_front_page_are_served() {
    let server = Home::new().serve(&["classic"]);
    let schema: serde_json::Value =
        serde_json::from_str(&server.get("/schema.json", &[]).1).unwrap();
    assert_eq!(schema["$defs"]["Radius"]["maximum"], 512.0);
    let (status, page) = server.get("/", &[]);
    assert!(status == 200 && !page.is_empty());
    let (status, wasm) = server.get("/ballpit.wasm", &[("Accept-Encoding", "gzip")]);
    assert!(status == 200 && wasm.len() > 100_000, "every build has the browser client");
}

#[test]
fn the_page_is_compressed_only_for_those_who_ask_and_is_not_downloaded_twice() {
    let server = Home::new().serve(&["classic"]);
    let get = |encodings| server.get_with_head("/", &[("Accept-Encoding", encodings)]);
    for encodings in ["identity", "", "br", "gzip;q=0, *", "*; q=0.0"] {
        let (head, body) = get(encodings);
        assert!(!head.contains("content-encoding") && body.contains("<title>Ballpit"), "{head}");
    }
    for encodings in ["br, GZIP;q=0.5", "*"] {
        assert!(get(encodings).0.contains("content-encoding: gzip"));
    }

    let head = get("gzip").0;
    let tag = head.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    let status = |held: &str, encodings| {
        server.get("/", &[("If-None-Match", held), ("Accept-Encoding", encodings)]).0
    };
    for held in [tag, &format!("W/{tag}"), &format!(r#""other", {tag}"#), "*"] {
        assert_eq!(status(held, "gzip"), 304);
    }
    assert_eq!((status(r#""other""#, "gzip"), status(tag, "identity")), (200, 200));
}
