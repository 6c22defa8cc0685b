//! Relays, against a real `nats-server`.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use ballpit_protocol::{Role, stream::SUBPROTOCOL};
use serde_json::{Value, json};

use crate::{
    access::TOKENS,
    arrays::{ask_for_array, send_array},
    events::{events_of, listen, step},
    harness::{Client, Home, Server, eventually, number},
    nats::Nats,
    parts::build,
    people::await_role,
    rooms::open,
    stream::{assert_views_are_true, large_gas},
};

/// Passes a connection on to NATS, but loses the next message in either direction that holds
/// the chosen text.
struct LossyLink {
    url: String,
    doomed: Arc<Mutex<Option<&'static str>>>,
}

impl LossyLink {
    fn to(nats: &Nats) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Self { url: listener.local_addr().unwrap().to_string(), doomed: Arc::default() };
        let (far, doomed) = (TcpStream::connect(&nats.url).unwrap(), link.doomed.clone());
        thread::spawn(move || {
            let near = listener.accept().unwrap().0;
            thread::scope(|scope| {
                scope.spawn(|| Self::pass(&near, &far, &doomed));
                scope.spawn(|| Self::pass(&far, &near, &doomed));
            });
        });
        link
    }

    fn pass(from: &TcpStream, mut to: &TcpStream, doomed: &Mutex<Option<&str>>) -> io::Result<()> {
        let (mut from, mut line) = (BufReader::new(from), String::new());
        to.set_nodelay(true)?;
        while from.read_line(&mut line)? > 0 {
            let mut payload = Vec::new();
            if line.starts_with("PUB ") || line.starts_with("MSG ") {
                let length: usize = line.split_whitespace().next_back().unwrap().parse().unwrap();
                payload.resize(length + 2, 0);
                from.read_exact(&mut payload)?;
            }
            let text = String::from_utf8_lossy(&payload);
            if doomed.lock().unwrap().take_if(|words| text.contains(*words)).is_none() {
                to.write_all(&[line.as_bytes(), &payload].concat())?;
            }
            line.clear();
        }
        Ok(())
    }

    fn lose(&self, words: &'static str) {
        *self.doomed.lock().unwrap() = Some(words);
    }
}

struct Cluster {
    relays: [Server; 2],
    host: Server,
    nats: Nats,
    home: Home,
}

impl Cluster {
    fn new(host_flags: &[&str]) -> Self {
        let (home, nats) = (Home::new(), Nats::start(&[]));
        let host = home.serve(&[&["--paused", "--nats", &nats.url], host_flags].concat());
        let relays = [(); 2].map(|()| home.listen("relay", &["--nats", &nats.url]));
        Self { relays, host, nats, home }
    }

    fn relay(&self, flags: &[&str]) -> Server {
        self.home.listen("relay", &[&["--nats", &self.nats.url], flags].concat())
    }
}

fn assert_shows_the_true_world(viewer: &mut Client, host: &Server) {
    let truth = host.viewer().snapshot(|_| true);
    let shown = viewer.snapshot(|snapshot| snapshot.header.sequence >= truth.header.sequence);
    assert!(shown.balls == truth.balls && shown.motion.positions == truth.motion.positions);
    assert!(shown.terrain == truth.terrain && shown.paint == truth.paint);
}

/// As a window would, it tries until the relay lets it in.
fn rejoin(relay: &Server) -> Client {
    eventually("it gets in", || relay.connect("", &[("Sec-WebSocket-Protocol", SUBPROTOCOL)]).ok())
}

fn grab() -> Value {
    json!({"cmd": "grab", "id": 1, "x": 10, "y": 10})
}

#[test]
#[ignore = "needs nats-server"]
fn a_client_cannot_tell_a_relay_from_the_host() {
    let Cluster { relays, host, .. } = &Cluster::new(&["hills"]);
    let (mut ada, mut viewer) = (relays[0].connect("?name=Ada", &[]).unwrap(), relays[1].viewer());
    (1..=20).for_each(|tick| ada.send(json!({"cmd": "step", "ref": tick})));
    (1..=20)
        .for_each(|tick| assert_eq!(ada.receive(), json!({"ok": true, "ref": tick, "tick": tick})));

    ada.ok(grab());
    ada.ok(json!({"cmd": "cursor", "x": 1, "y": 2}));
    ada.ok(json!({"cmd": "paint", "points": [[50, 50]]}));
    let snapshot = viewer.snapshot(|snapshot| !snapshot.paint.is_empty());
    assert!(snapshot.cursors[0].name == "Ada" && snapshot.cursors[0].holding.is_some());
    viewer.refused(grab(), "forbidden", "holding");
    viewer.refused(json!({"cmd": "undo"}), "not_found", "no paint");
    assert_eq!(viewer.cmd("players")["players"][0]["name"], "Ada");
    ada.cmd("undo");
    assert_shows_the_true_world(&mut viewer, host);

    ada.ok(json!({"cmd": "subscribe", "ids": [1], "fields": ["id"]}));
    assert_eq!(ada.receive()["balls"], json!([{"id": 1}]));
    assert_eq!((relays[1].metric("clients"), relays[1].get("/healthz", &[]).0), (1.0, 200));
}

#[test]
#[ignore = "needs nats-server"]
fn a_relay_encodes_each_view_for_its_own_clients() {
    let Cluster { relays, host, .. } = &Cluster::new(&["classic"]);
    let mut host = host.client();
    host.ok(json!({"cmd": "load", "scene": large_gas()}));
    assert_views_are_true(&mut relays[0].viewer(), &mut host);
}

#[test]
#[ignore = "needs nats-server"]
fn the_keyframe_for_a_new_relay_makes_no_other_resend_the_terrain() {
    let cluster = Cluster::new(&["hills"]);
    let mut viewer = cluster.relays[0].viewer();
    let before = viewer.snapshot(|_| true);
    cluster.relay(&[]).viewer().snapshot(|_| true);
    cluster.host.client().step(1);
    let after = viewer.snapshot(|snapshot| snapshot.header.tick > before.header.tick);
    assert!(Arc::ptr_eq(&before.terrain.unwrap(), &after.terrain.unwrap()));
}

#[test]
#[ignore = "needs nats-server"]
fn keyframes_and_scenes_may_be_larger_than_a_nats_message() {
    let cluster = Cluster::new(&["classic"]);
    let mut client = cluster.relays[0].client();
    let group = json!({"count": 250_000, "radius": [0.5, 3], "color": ["#000000", "#ffffff"]});
    client.ok(json!({"cmd": "load", "scene": {"width": 9_000, "height": 9_000, "spawn": [group]}}));
    assert_shows_the_true_world(&mut cluster.relay(&[]).viewer(), &cluster.host);

    client.ok(json!({"cmd": "load", "scene": {"spawn": [{"count": 20_000, "radius": 1}]}}));
    let (scene, hash) = (client.cmd("save")["scene"].take(), client.cmd("stats")["hash"].take());
    assert!(scene.to_string().len() > 2 << 20);
    client.cmd("reset");
    client.ok(json!({"cmd": "load", "scene": scene}));
    assert_eq!(client.cmd("stats")["hash"], hash);
}

#[test]
#[ignore = "needs nats-server"]
fn a_relay_admits_nobody_that_the_host_would_refuse() {
    let cluster = Cluster::new(&[&["classic"], &TOKENS[..]].concat());
    let (open, strict) =
        (cluster.relay(&["--public", "player"]), cluster.relay(&["--host-token", "own"]));
    for relay in [&cluster.relays[0], &open, &strict] {
        assert_eq!(relay.connect("", &[]).err(), Some(401));
        assert_eq!(relay.connect("?token=own", &[]).err(), Some(401));
        assert_eq!(relay.get("/metrics", &[]).0, 401);
    }
    assert_eq!(strict.connect("?token=h-secret", &[]).err(), Some(401));
    open.client_with("v-secret").refused(json!({"cmd": "spawn"}), "forbidden", "viewer");
    open.client_with("p-secret").refused(json!({"cmd": "pause"}), "forbidden", "host role");
    open.client_with("h-secret").cmd("pause");
}

#[test]
#[ignore = "needs nats-server"]
fn a_relay_neither_opens_up_a_local_host_nor_lifts_its_rate_limit() {
    let local = Cluster::new(&["classic"]);
    let proxied = local.relay(&["--public", "player", "--public-url", "https://pit.example/"]);
    assert_eq!(proxied.connect("", &[]).err(), Some(401));

    let strict = Cluster::new(&["classic", "--public", "player", "--rate-limit", "1"]);
    let mut player = strict.relays[0].client();
    (0..10).for_each(|_| player.send(json!({"cmd": "players"})));
    assert!((0..10).any(|_| player.receive()["error"]["code"] == "rate_limited"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_lost_snapshot_is_made_good_and_a_lost_command_is_never_repeated() {
    let Cluster { host, nats, home, .. } = &Cluster::new(&["classic"]);
    let link = LossyLink::to(nats);
    let relay = home.listen("relay", &["--nats", &link.url]);
    let (mut viewer, mut client, mut direct) = (relay.viewer(), relay.client(), host.client());
    client.cmd("stats");
    assert_shows_the_true_world(&mut viewer, host);

    link.lose("Delta");
    direct.cmd("spawn");
    viewer.snapshot(|snapshot| snapshot.balls.len() == 31);
    assert!(link.doomed.lock().unwrap().is_none());

    for (lost, balls) in [("Command", 31), ("Response", 32)] {
        link.lose(lost);
        client.refused(json!({"cmd": "spawn"}), "unavailable", "unknown whether");
        assert_eq!(client.cmd("stats")["balls"], balls);
    }
    client.ok(grab());
    link.lose("Leave");
    drop(client);
    eventually("it lets go", || (direct.request(grab())["ok"] == true).then_some(()));
    assert_shows_the_true_world(&mut viewer, host);
}

#[test]
#[ignore = "needs nats-server"]
fn clients_stay_through_a_restart_of_nats() {
    let Cluster { relays, host, nats, .. } = &mut Cluster::new(&["classic"]);
    let mut viewers = relays.each_ref().map(Server::viewer);
    viewers.iter_mut().for_each(|viewer| drop(viewer.snapshot(|_| true)));
    nats.stop();
    host.client().cmd("spawn");
    let mut refusal =
        || viewers[0].request(json!({"cmd": "stats"}))["error"]["message"].to_string();
    eventually("it knows", || refusal().contains("was not applied").then_some(()));
    nats.restart();
    for viewer in &mut viewers {
        assert_shows_the_true_world(viewer, host);
        eventually("commands work", || {
            (viewer.request(json!({"cmd": "stats"}))["balls"] == 31).then_some(())
        });
    }
}

#[test]
#[ignore = "needs nats-server"]
fn after_a_restart_of_the_host_clients_are_told_and_see_only_the_new_world() {
    let Cluster { relays, host, nats, home } = Cluster::new(&["hills"]);
    let mut viewers = relays.each_ref().map(Server::viewer);
    viewers.iter_mut().for_each(|viewer| drop(viewer.snapshot(|_| true)));
    drop(host);
    let host = home.serve(&["classic", "--paused", "--nats", &nats.url]);
    for (relay, mut viewer) in relays.iter().zip(viewers) {
        assert_eq!(viewer.close_frame().1, "the host has restarted");
        assert_shows_the_true_world(&mut rejoin(relay), &host);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_relay_that_dies_releases_its_players_grabs() {
    let Cluster { relays: [doomed, other], host, nats, home } = Cluster::new(&["classic"]);
    let (mut holder, mut rival) = (doomed.client(), other.client());
    holder.ok(grab());
    rival.refused(grab(), "forbidden", "holding");
    drop(doomed);
    eventually("it lets go", || (rival.request(grab())["ok"] == true).then_some(()));
    eventually("it has left", || (number(&rival.cmd("stats")["clients"]) == 1.0).then_some(()));
    assert_shows_the_true_world(&mut home.listen("relay", &["--nats", &nats.url]).viewer(), &host);
}

#[test]
#[ignore = "needs nats-server"]
fn sandboxes_share_a_cluster_behind_a_password_and_tls() {
    let home = Home::new();
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=nats \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        home.program("openssl").args(certificate.split(' ')).output().unwrap().status.success()
    );
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| home.path(name).display().to_string());
    let nats = Nats::start(&[
        "--user",
        "pit",
        "--pass",
        "p@ss",
        "--tls",
        "--tlscert",
        &cert,
        "--tlskey",
        &key,
    ]);

    let url = format!("tls://pit:p%40ss@{}", nats.url);
    let flags = |subject| ["--nats", &url, "--nats-ca", &cert, "--subject", subject];
    let _hosts =
        ["classic", "cradle"].map(|scene| home.serve(&[&[scene], &flags(scene)[..]].concat()));
    assert_eq!(home.listen("relay", &flags("classic")).client().cmd("stats")["balls"], 30);
    assert_ne!(home.listen("relay", &flags("cradle")).client().cmd("stats")["balls"], 30);

    let wrong = format!("tls://pit:hunter2@{}", nats.url);
    let refused =
        home.run(&["relay", "--bind", "127.0.0.1:0", "--nats", &wrong, "--nats-ca", &cert]);
    refused.assert_failed(1, "authorization");
    assert!(!refused.stderr.contains("hunter2"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_relay_serves_every_room_and_carries_only_those_that_it_has_clients_in() {
    let cluster = Cluster::new(&[&["classic"], &TOKENS[..]].concat());
    let (host, relay) = (&cluster.host, &cluster.relay(&TOKENS));
    let mut admin = relay.client_with("h-secret");
    let (links, _) = (open(&mut admin, "a"), open(&mut admin, "b"));
    assert_eq!(relay.enter("c", "token=h-secret").err(), Some(404));
    assert_eq!((relay.get("/r/a/", &[]).0, relay.get("/r/c/", &[]).0), (200, 404));
    assert_eq!(relay.enter("b", &links[1]).err(), Some(401));
    let url = format!("ws://{}/r/a/ws?{}&key=k", relay.address, links[1]);
    let connect =
        || Client::connect(&relay.address, &url, &[("Sec-WebSocket-Protocol", SUBPROTOCOL)]);
    let mut ada = connect().unwrap();
    ada.cmd("spawn");
    ada.snapshot(|snapshot| snapshot.balls.len() == 31);

    let mut teacher = host.enter("a", "token=h-secret").unwrap();
    teacher.ok(json!({"cmd": "set_role", "player": 1, "role": "host"}));
    await_role(&mut ada, Role::Host);
    ada.step(1);
    teacher.ok(json!({"cmd": "kick", "player": 1}));
    assert_eq!((ada.close_frame().0, connect().err()), (1008, Some(403)));
    let mut last = relay.enter("b", "token=h-secret").unwrap();
    last.cmd("stats");
    admin.ok(json!({"cmd": "close_room", "name": "b"}));
    assert_eq!(last.close_frame().1, "the host has closed this room");

    // A room that is carried has at least two heartbeats a second.
    teacher.cmd("resume");
    drop((admin, ada, last));
    let sent = || {
        host.get("/metrics?token=v-secret", &[])
            .1
            .lines()
            .find(|it| it.starts_with("ballpit_sent"))
            .map(str::to_owned)
    };
    eventually("nothing is published", || {
        let before = sent();
        thread::sleep(Duration::from_secs(1));
        (sent() == before).then_some(())
    });
}

#[test]
#[ignore = "needs nats-server"]
fn parts_events_and_arrays_pass_through_a_relay() {
    let Cluster { relays, host, .. } = &Cluster::new(&["diffusion"]);
    let (mut near, mut far) = (host.client(), relays[0].client());
    let mut viewer = relays[1].client();
    far.cmd("pause");
    far.ok(build(json!({"name": "gap", "kind": "zone", "x": [630, 650], "y": [290, 430]})));
    for client in [&mut near, &mut far, &mut viewer] {
        client.ok(listen(&["zone", "impact"]));
    }
    let events = events_of(&mut far, step(120));
    assert!(events.len() > 1_000 && events.iter().any(|event| event["zone"] == "gap"));
    assert!(events_of(&mut near, listen(&[])) == events);
    assert!(events.iter().all(|event| viewer.receive() == *event));

    let get = json!({"cmd": "get", "format": "npy"});
    let (before, (_, array)) = (near.balls(), ask_for_array(&mut far, get.clone()));
    assert_eq!(ask_for_array(&mut near, get).1, array);
    near.ok(json!({"cmd": "energize", "all": true}));
    assert_eq!(send_array(&mut far, array)["ok"], true);
    assert!(near.balls() == before);
    assert_eq!(relays[1].viewer().snapshot(|_| true).annotations.parts.len(), 5);
}
