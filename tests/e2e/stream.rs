//! The binary stream, and clients that cannot keep up with it.

use std::{
    io::{Read, Write},
    time::Instant,
};

use ballpit_protocol::{
    Tick,
    limits::IDLE_TIMEOUT,
    stream::{Area, Snapshot, SnapshotDecoder, StreamRequest, View},
};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::harness::{Client, Home, eventually, number};

#[test]
fn a_command_from_one_client_shows_in_two_others() {
    let server = Home::new().serve(&["classic"]);
    let mut viewers = [server.viewer(), server.viewer()];
    viewers.iter_mut().for_each(|viewer| drop(viewer.snapshot(|p| p.balls.len() == 30)));
    server.client().ok(json!({"cmd": "spawn", "radius": 9.25, "color": "#123456"}));
    for viewer in &mut viewers {
        let new = viewer.snapshot(|snapshot| snapshot.balls.len() == 31).balls[30];
        assert_eq!((new.radius(), new.color.to_string()), (9.25, "#123456".to_owned()));
    }
}

#[test]
fn a_late_joiner_is_within_a_sixteenth_of_a_pixel_of_get() {
    let server = Home::new().serve(&[]);
    let (mut early, mut client) = (server.viewer(), server.client());
    early.snapshot(|snapshot| snapshot.header.tick >= Tick(20));
    client.step(100);
    let late = server.viewer().snapshot(|_| true);
    let balls = client.balls();
    assert_eq!(late.balls.len(), balls.len());
    for (index, ball) in balls.iter().enumerate() {
        let [x, y] = late.motion.position(index);
        assert_eq!(ball["id"], late.balls[index].id.0);
        assert_eq!(ball["near_terrain"], late.motion.flags[index].near_terrain());
        assert!((x - number(&ball["x"])).abs().max((y - number(&ball["y"])).abs()) <= 1.0 / 16.0);
    }
    assert_eq!(
        early.snapshot(|snapshot| snapshot.header.tick == late.header.tick).motion,
        late.motion
    );
}

/// A gas that is large enough to be sent in regions.
pub fn large_gas() -> Value {
    let group = json!({"count": 10_000, "radius": [2, 4], "speed": 100});
    json!({"width": 4_000, "height": 4_000, "gravity": [0, 0], "spawn": [group]})
}

/// Moves `viewer` through several views of a paused [`large_gas`], and compares each with `get`.
pub fn assert_views_are_true(viewer: &mut Client, host: &mut Client) {
    let near = Area { min: [1_000.0, 900.0], max: [1_320.0, 1_100.0] };
    let far = Area { min: [2_500.0, 3_000.0], max: [3_780.0, 3_800.0] };
    for (area, cell) in [(None, 2.0), (Some(near), 0.125), (Some(far), 0.5), (None, 2.0)] {
        let request = StreamRequest::View(View { screen: [1280, 800], area });
        viewer.socket.send(Message::binary(request.encode())).unwrap();
        let tick = host.ok(json!({"cmd": "step", "ticks": 5}))["tick"].take();
        let truth: Vec<_> =
            host.balls().iter().map(|it| [&it["x"], &it["y"]].map(number)).collect();
        let shows =
            |at: &usize| area.is_none_or(|area| area.contains(truth[*at].map(|px| px as f32)));
        let shown: Vec<usize> = (0..truth.len()).filter(shows).collect();
        let Snapshot { motion, coverage, .. } =
            viewer.snapshot(|Snapshot { header, coverage, .. }| {
                let is_covered = !shown.iter().any(|&index| coverage.is_stand_in(index));
                tick == header.tick.0 && coverage.precision.cell_size() == cell && is_covered
            });
        assert_eq!(coverage.stand_ins.contains(&true), area.is_some());
        assert!(shown.len() > 10 && motion.len() == truth.len());
        for index in shown {
            let ([x, y], [true_x, true_y]) = (motion.position(index), truth[index]);
            assert!((x - true_x).abs().max((y - true_y).abs()) <= cell / 2.0 + 1.0 / 16.0);
        }
    }
}

#[test]
fn a_viewer_gets_what_it_shows_at_the_precision_of_its_screen() {
    let server = Home::new().serve_scene(large_gas(), &[]);
    assert_views_are_true(&mut server.viewer(), &mut server.client());
}

#[test]
fn a_load_test_with_a_screen_is_sent_less_and_with_a_zoom_less_again() {
    let home = Home::new();
    let server = home.serve_scene(large_gas(), &[]);
    server.client().cmd("resume");
    let bytes_per_snapshot = |view: &[&str]| {
        let flags = ["loadtest", &server.url, "--clients", "2", "--duration", "1", "--json"];
        let report = home.run(&[&flags, view].concat()).json_lines().remove(0);
        assert_eq!((&report["connected"], &report["decode_errors"]), (&json!(2), &json!(0)));
        number(&report["bytes_per_second_per_client"]) / number(&report["snapshot_hz"]["mean"])
    };
    let sizes = [&[][..], &["--screen", "160x100"], &["--screen", "160x100", "--zoom", "1"]];
    let sizes = sizes.map(bytes_per_snapshot);
    assert!(sizes.is_sorted_by(|more, less| more > less), "{sizes:?}");
    home.run(&["loadtest", "--screen", "1280"]).assert_failed(2, "like 1280x800");
    home.run(&["loadtest", "--zoom", "2"]).assert_failed(2, "--screen");
}

#[test]
fn a_world_at_rest_sends_a_snapshot_a_second_but_a_subscription_keeps_its_rate() {
    let scene = json!({"gravity": [0, 0], "balls": [{"x": 50, "y": 50, "vx": 0, "vy": 0}]});
    let server = Home::new().serve_scene(scene, &[]);
    let (mut viewer, mut script) = (server.viewer(), server.client());
    script.cmd("resume");
    let resting = viewer.snapshot(|snapshot| snapshot.header.is_at_rest).header;
    script.ok(json!({"cmd": "subscribe", "fields": ["id"]}));
    let ticks: Vec<f64> = (0..10).map(|_| number(&script.receive()["tick"])).collect();
    assert!(ticks[9] - ticks[0] < 180.0, "{ticks:?}");
    let next = viewer.snapshot(|snapshot| snapshot.header.sequence > resting.sequence).header;
    assert!(next.micros - resting.micros >= 1_000_000, "{resting:?}, then {next:?}");
}

#[test]
fn an_edited_position_is_a_jump_and_a_pointer_is_shared() {
    let server = Home::new().serve_scene(json!({"balls": [{"x": 50, "y": 50}]}), &[]);
    let mut viewer = server.viewer();
    let before = viewer.snapshot(|_| true);
    let mut ada = server.connect("?name=Ada%1B%5B2J", &[]).unwrap();
    ada.ok(json!({"cmd": "edit", "ids": [1], "x": 550}));
    ada.ok(json!({"cmd": "cursor", "x": 5, "y": 6}));
    let after = viewer.snapshot(|snapshot| !snapshot.cursors.is_empty());
    assert!(after.motion.flags[0].jumped_since(before.motion.flags[0]));
    assert_eq!(
        (&*after.cursors[0].name, after.cursors[0].position),
        ("Ada\u{fffd}[2J", [5.0, 6.0])
    );
    drop(ada);
    viewer.snapshot(|snapshot| snapshot.cursors.is_empty());
}

#[test]
fn a_reader_that_stalls_skips_to_the_present_and_misses_no_paint() {
    let server = Home::new().serve(&["gas"]);
    let (mut stalled, mut healthy) = (server.viewer(), server.viewer());
    let start = stalled.snapshot(|_| true).header;
    healthy.snapshot(|snapshot| snapshot.header.tick.0 > start.tick.0 + 120);
    healthy.ok(json!({"cmd": "paint", "points": [[100, 100], [200, 100]]}));
    let present = healthy.snapshot(|snapshot| snapshot.header.tick.0 > start.tick.0 + 600);

    let mut backlog = 0;
    let caught_up = loop {
        let snapshot = stalled.decoder.snapshot().unwrap().clone();
        if snapshot.header.tick >= present.header.tick {
            break snapshot;
        }
        stalled.snapshot(|next| next.header.sequence > snapshot.header.sequence);
        backlog += 1;
    };
    assert!(backlog < 60, "{backlog} snapshots were queued for it");
    assert!(!present.paint.is_empty() && caught_up.paint == present.paint);
    assert!(server.metric("snapshots_skipped_total") > 400.0);
}

#[test]
fn a_client_that_threw_messages_away_can_start_again() {
    let server = Home::new().serve(&["hills", "--paused"]);
    let mut viewer = server.viewer();
    let first = viewer.snapshot(|_| true);
    viewer.decoder = SnapshotDecoder::default();
    viewer.socket.send(Message::binary(StreamRequest::Restart.encode())).unwrap();
    assert_eq!(viewer.snapshot(|_| true), first);
}

#[test]
fn a_silent_client_is_dropped_after_30_s_and_lets_go_while_a_quiet_one_stays() {
    let server = Home::new().serve(&["classic", "--paused"]);
    let (mut quiet, mut silent) = (server.viewer(), server.client());
    let grab = json!({"cmd": "grab", "id": 1, "x": 10, "y": 10});
    let since = Instant::now();
    silent.ok(grab.clone());

    let mut pings = 0;
    while quiet.decoder.snapshot().is_none_or(|snapshot| snapshot.header.clients != 1 || pings < 3)
    {
        match quiet.socket.read().unwrap() {
            Message::Binary(chunk) => drop(quiet.decoder.receive(&chunk).unwrap()),
            message => pings += i32::from(message.is_ping()),
        }
    }
    assert!(since.elapsed() >= IDLE_TIMEOUT && pings >= 6);
    quiet.ok(grab);
    silent.socket.get_mut().read_to_end(&mut Vec::new()).unwrap();
}

#[cfg(unix)]
#[test]
fn a_server_and_a_client_that_were_suspended_for_36_s_carry_on() {
    use std::{
        io::{BufRead, BufReader},
        process::Stdio,
        thread,
        time::Duration,
    };

    use crate::harness::Process;

    let home = Home::new();
    let server = home.serve(&["classic"]);
    let mut watch = home.ballpit(&["watch", &server.url, "--hz", "20"]);
    let mut watch = Process(watch.stdout(Stdio::piped()).spawn().unwrap());
    let mut events = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    events.next().unwrap().unwrap();
    // The viewer stops reading, so it owes the server a pong throughout.
    let mut viewer = server.viewer();
    let before = viewer.snapshot(|_| true).header.tick;
    server.client().step(1);

    [&server.process, &watch].iter().for_each(|process| process.signal("STOP"));
    thread::sleep(IDLE_TIMEOUT + Duration::from_secs(6));
    [&watch, &server.process].iter().for_each(|process| process.signal("CONT"));
    server.client().cmd("resume");
    viewer.snapshot(|snapshot| snapshot.header.tick.0 > before.0 + 120);
    assert_eq!(events.take(20).count(), 20);
}

#[test]
fn a_frame_that_breaks_the_protocol_is_closed_with_1002() {
    let server = Home::new().serve(&["classic"]);
    let (unmasked, reserved_opcode) = (&b"\x81\x02{}"[..], &b"\x83\x80\0\0\0\0"[..]);
    for frame in [unmasked, reserved_opcode] {
        let mut client = server.client();
        client.socket.get_mut().write_all(frame).unwrap();
        assert_eq!(client.close_frame().0, 1002);
    }
}

#[test]
fn a_client_of_another_release_is_told_so() {
    let server = Home::new().serve(&["classic"]);
    assert_eq!(server.connect("", &[("Sec-WebSocket-Protocol", "ballpit.v9")]).err(), Some(400));
}

#[test]
fn metrics_count_clients_and_health_is_reported() {
    let server = Home::new().serve(&["classic"]);
    let mut viewer = server.viewer();
    viewer.snapshot(|snapshot| snapshot.header.tick > Tick(3));
    assert_eq!((server.metric("balls"), server.metric("clients")), (30.0, 1.0));
    assert!(server.metric("sent_bytes_total") > 0.0 && server.metric("tick_seconds_count") > 3.0);
    drop(viewer);
    eventually("it has left", || (server.metric("disconnects_total") == 1.0).then_some(()));
    assert_eq!(server.get("/healthz", &[]).0, 200);
}

#[cfg(unix)]
#[test]
fn ctrl_c_closes_clients_cleanly() {
    let mut server = Home::new().serve(&["classic"]);
    let mut clients = [server.viewer(), server.client()];
    clients.iter_mut().for_each(|client| drop(client.cmd("stats")));
    server.process.signal("INT");
    for mut client in clients {
        assert_eq!(client.close_frame(), (1001, "the server is stopping".to_owned()));
    }
    assert_eq!(server.process.wait().code(), Some(0));
}
