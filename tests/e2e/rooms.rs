//! Several rooms in one server.

use std::fs;

use serde_json::{Value, json};

use crate::{
    access::TOKENS,
    harness::{Client, Home, Server, eventually},
};

impl Server {
    /// A JSON client of a room. On a refusal: its status.
    pub fn enter(&self, room: &str, query: &str) -> Result<Client, u16> {
        let url = format!("ws://{}/r/{room}/ws?{query}", self.address);
        joined(Client::connect(&self.address, &url, &[]))
    }
}

/// Waits for the join, which follows the handshake, so that players get their ids in order.
pub fn joined(mut client: Result<Client, u16>) -> Result<Client, u16> {
    client.iter_mut().for_each(|client| drop(client.cmd("players")));
    client
}

/// The `token=…` of the links for a host, a player and a viewer.
pub fn queries(reply: &Value) -> [String; 3] {
    ["host", "player", "viewer"].map(|role| {
        let invite = reply["invites"].as_array().unwrap().iter().find(|it| it["role"] == role);
        invite.unwrap()["url"].as_str().unwrap().split_once('?').unwrap().1.to_owned()
    })
}

pub fn open(host: &mut Client, name: &str) -> [String; 3] {
    queries(&host.ok(json!({"cmd": "open_room", "name": name, "preset": "classic"})))
}

#[test]
fn a_room_is_served_like_main_and_has_a_world_of_its_own() {
    let home = Home::new();
    let server = home.serve(&["hills", "--paused"]);
    let mut main = server.client();
    main.step(20);
    let copy = main.ok(json!({"cmd": "open_room", "name": "copy"}));
    let prefix = format!("http://{}/r/copy/?token=", server.address);
    assert!(copy["invites"][0]["url"].as_str().unwrap().starts_with(&prefix), "{copy}");
    let scene = json!({"balls": [{"x": 50, "y": 50}]});
    main.ok(json!({"cmd": "open_room", "name": "7", "scene": scene}));

    let mut copy = server.enter("copy", "").unwrap();
    [&mut main, &mut copy].into_iter().for_each(|client| client.step(30));
    let stats = main.cmd("stats");
    assert_eq!(copy.cmd("stats")["hash"], stats["hash"]);
    copy.ok(json!({"cmd": "remove", "all": true}));
    let listed = json!([
        {"name": "main", "balls": stats["balls"], "clients": 1},
        {"name": "7", "balls": 1, "clients": 0},
        {"name": "copy", "balls": 0, "clients": 1},
    ]);
    assert_eq!(main.cmd("rooms")["rooms"], listed);
    assert_eq!(server.enter("main", "").unwrap().cmd("stats")["hash"], stats["hash"]);
    assert_eq!(server.metric("rooms"), 3.0);

    let url = format!("http://{}/r/7/", server.address);
    assert_eq!(home.run(&["send", "--url", &url, "stats"]).json_lines()[0]["balls"], 1);
    for path in ["", "ballpit.js", "schema.json", "healthz"] {
        assert_eq!(server.get(&format!("/r/7/{path}"), &[]), server.get(&format!("/{path}"), &[]));
        let (status, words) = server.get(&format!("/r/8/{path}"), &[]);
        assert!(status == 404 && words.contains("no room named 8"), "{path}: {words}");
    }
    assert!(server.get_with_head("/r/7?token=a", &[]).0.contains("location: 7/?token=a"));
    assert_eq!(server.enter("Copy", "").err(), Some(404));
    assert!(server.get("/mistyped", &[]).1.contains("check the link"));
    home.run(&["send", "--url", &server.url, "close_room", "name=7"]).json_lines();
    home.run(&["send", "--url", &url, "stats"]).assert_failed(1, "no room named 7");
}

#[test]
fn a_bad_name_a_name_in_use_and_one_room_too_many_are_refused() {
    let server = Home::new().serve(&["classic", "--max-rooms", "2"]);
    let mut host = server.client();
    for name in ["", "A", "a b", "../a", "é", &"a".repeat(33)] {
        host.refused(json!({"cmd": "open_room", "name": name}), "invalid", "a-z, 0-9");
    }
    let no_room = json!({"width": 20, "height": 20, "spawn": [{"count": 99, "radius": 9}]});
    host.refused(json!({"cmd": "open_room", "name": "a", "scene": no_room}), "limit", "ball");
    open(&mut host, "a");
    host.refused(json!({"cmd": "open_room", "name": "a"}), "invalid", "already");
    host.refused(json!({"cmd": "open_room", "name": "b"}), "limit", "--max-rooms");
    host.refused(json!({"cmd": "close_room", "name": "main"}), "invalid", "cannot be closed");
    host.refused(json!({"cmd": "close_room", "name": "b"}), "not_found", "no room b");
}

#[test]
fn a_rooms_tokens_open_no_other_and_the_host_of_main_is_a_host_everywhere() {
    let server = Home::new().serve(&[&["classic"], &TOKENS[..]].concat());
    let mut host = server.client_with("h-secret");
    let (links, _) = (open(&mut host, "a"), open(&mut host, "b"));
    for (link, role) in links.iter().zip(["host", "player", "viewer"]) {
        let players = server.enter("a", link).unwrap().cmd("players")["players"].take();
        assert_eq!(players.as_array().unwrap().last().unwrap()["role"], role);
        assert_eq!(["b", "main"].map(|room| server.enter(room, link).err()), [Some(401); 2]);
    }
    assert_eq!(server.enter("a", "token=p-secret").err(), Some(401));

    let mut visitor = server.enter("a", "token=h-secret").unwrap();
    let mut own = server.enter("a", &links[0]).unwrap();
    assert_eq!(queries(&own.cmd("invite")), links);
    for command in [
        json!({"cmd": "rooms"}),
        json!({"cmd": "share"}),
        json!({"cmd": "open_room", "name": "c"}),
        json!({"cmd": "close_room", "name": "a"}),
        json!({"cmd": "kick", "player": 4}),
    ] {
        own.refused(command, "forbidden", "host of main");
    }
    visitor.ok(json!({"cmd": "close_room", "name": "a"}));
    assert_eq!(own.close_frame(), (1001, "the host has closed this room".to_owned()));
    open(&mut host, "a");
    assert_eq!(server.enter("a", &links[0]).err(), Some(401));
}

#[test]
fn an_empty_room_stops_ticking_while_an_empty_main_goes_on() {
    let server = Home::new().serve(&["classic"]);
    open(&mut server.client(), "a");
    let tick = |room| server.enter(room, "").unwrap().cmd("stats")["tick"].as_u64().unwrap();
    let ticks_of_all = || server.metric("tick_seconds_count");
    let start = ticks_of_all();
    eventually("main has run", || (ticks_of_all() > start + 60.0).then_some(()));
    assert!(tick("a") < 30 && tick("main") > 60);
    let mut inside = server.enter("a", "").unwrap();
    eventually("it runs", || (inside.cmd("stats")["tick"].as_u64() > Some(30)).then_some(()));
}

#[test]
fn a_room_runs_while_others_step_without_end() {
    let server = Home::new().serve(&["gas"]);
    let mut host = server.client();
    let _steppers = ["a", "b", "c"].map(|name| {
        host.ok(json!({"cmd": "open_room", "name": name}));
        let mut stepper = server.enter(name, "").unwrap();
        stepper.step(1);
        (0..1_000).for_each(|_| stepper.send(json!({"cmd": "step", "ticks": 3_600})));
        stepper
    });
    let start = host.cmd("stats")["tick"].as_u64().unwrap();
    eventually("it runs", || (host.cmd("stats")["tick"].as_u64() > Some(start + 20)).then_some(()));
}

#[test]
fn rooms_outlast_a_restart_and_a_closed_or_damaged_one_keeps_its_file() {
    let home = Home::new();
    let flags = [&["classic", "--state", "pit.json"], &TOKENS[..]].concat();
    let mut server = home.serve(&flags);
    let mut host = server.client_with("h-secret");
    let links = ["paused", "running", "closed", "damaged"].map(|name| open(&mut host, name));
    let mut paused = server.enter("paused", &links[0][0]).unwrap();
    paused.step(10);
    paused.ok(json!({"cmd": "paint", "points": [[50, 50]]}));
    let saved = paused.cmd("save")["scene"].take();
    server.enter("closed", &links[2][1]).unwrap().cmd("spawn");
    host.ok(json!({"cmd": "close_room", "name": "closed"}));
    host.cmd("pause");
    server.process.signal("TERM");
    assert!(server.process.wait().success());
    home.write("pit.json.rooms/damaged.json", "{");

    let server = home.serve(&flags);
    let mut host = server.client_with("h-secret");
    assert_eq!(host.cmd("rooms")["rooms"].as_array().unwrap().len(), 3);
    let mut paused = server.enter("paused", &links[0][2]).unwrap();
    assert_eq!(paused.cmd("save")["scene"], saved);
    let mut running = server.enter("running", &links[1][1]).unwrap();
    let pauses = [&mut host, &mut paused, &mut running].map(|it| it.cmd("stats")["paused"].take());
    assert_eq!(pauses, [true, true, false]);

    let aside = home.serve(&["pit.json.rooms/closed/closed-1.json"]);
    assert_eq!(aside.client().cmd("stats")["balls"], 31);
    eventually("it is logged", || server.log().contains("damaged stays closed").then_some(()));
    open(&mut host, "damaged");
    assert_eq!(fs::read(home.path("pit.json.rooms/closed/damaged-1.json")).unwrap(), b"{");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let private = fs::metadata(home.path("pit.json.rooms/paused.private.json")).unwrap();
        assert_eq!(private.permissions().mode() & 0o077, 0);
    }

    drop(server);
    let server = home.serve(&[&flags[..], &["--new-tokens"]].concat());
    assert_eq!(server.enter("paused", &links[0][0]).err(), Some(401));
}

#[test]
fn a_room_of_the_first_release_with_rooms_opens_whole() {
    let home = Home::new();
    fs::create_dir(home.path("pit.json.rooms")).unwrap();
    home.write("pit.json.rooms/lab.json", include_str!("../fixtures/version-2.json"));
    home.write("pit.json.rooms/lab.private.json", include_str!("../fixtures/room-version-1.json"));
    let server = home.serve(&["classic", "--state", "pit.json", "--rate-limit", "99"]);
    let enter = |key| server.enter("lab", &format!("token=PlayerTokenOfVersion1bbb&key={key}"));
    let (mut ada, _newcomer) = (enter("ada").unwrap(), enter("new").unwrap());
    let players = ada.cmd("players")["players"].take();
    assert_eq!(players[0], json!({"id": 1, "name": "Ada", "role": "player", "color": "#e4572e"}));
    assert_eq!((&players[1]["id"], &players[1]["role"]), (&json!(3), &json!("viewer")));
    assert_eq!(
        (enter("vandal").err(), ada.cmd("stats")["paused"].take()),
        (Some(403), json!(true))
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_private_server_lets_others_in_with_tokens_and_without_a_restart() {
    let server = Home::new().serve(&["classic"]);
    let mut host = server.client();
    let shared = host.ok(json!({"cmd": "share", "bind": "127.0.0.2:0"}));
    assert_eq!(host.cmd("invite")["invites"], shared["invites"]);
    assert_eq!(shared["shared"], true);
    let address = shared["invites"][0]["url"].as_str().unwrap().split('/').nth(2).unwrap();
    let enter = |query: &str| Client::connect(address, &format!("ws://{address}/ws?{query}"), &[]);
    assert_eq!(enter("").err(), Some(401));
    let [.., player, _] = queries(&shared);
    let mut guest = enter(&player).unwrap();
    guest.refused(json!({"cmd": "pause"}), "forbidden", "you are a player");
    server.client().cmd("pause");

    assert_eq!(host.ok(json!({"cmd": "share", "stop": true}))["invites"], json!([]));
    assert_eq!(host.cmd("invite")["shared"], false);
    eventually("the socket closes", || std::net::TcpStream::connect(address).err());
    guest.cmd("spawn");
    assert_eq!(host.ok(json!({"cmd": "invite", "renew": true}))["invites"], json!([]));
    assert_ne!(queries(&host.ok(json!({"cmd": "share", "bind": "127.0.0.2:0"})))[1], player);
}

#[test]
fn loadtest_spreads_its_clients_over_rooms_and_leaves_nothing_behind() {
    let home = Home::new();
    let server = home.serve(&["classic", "--state", "pit.json", "--max-rooms", "4"]);
    let loadtest = |rooms| {
        let flags = ["--clients", "6", "--duration", "1", "--json", "--rooms", rooms];
        home.run(&[&["loadtest", &server.url], &flags[..]].concat())
    };
    assert_eq!(loadtest("3").json_lines()[0]["connected"], 6);
    let log = server.log();
    let joins = |end| log.lines().filter(|it| it.contains(end) && it.ends_with("joined")).count();
    assert_eq!(["-1: ", "-2: ", "-3: "].map(joins), [2; 3]);
    loadtest("4").assert_failed(1, "--max-rooms");
    assert_eq!(server.metric("rooms"), 1.0);
    assert_eq!(fs::read_dir(home.path("pit.json.rooms")).unwrap().count(), 0);
}

#[test]
fn a_host_of_main_who_is_demoted_there_is_a_host_nowhere() {
    let server = Home::new().serve(&[&["classic"], &TOKENS[..]].concat());
    let mut host = server.enter("main", "token=h-secret").unwrap();
    open(&mut host, "lab");
    let in_main = server.enter("main", "token=p-secret&key=k").unwrap();
    host.ok(json!({"cmd": "set_role", "player": 2, "role": "host"}));
    let mut in_lab = server.enter("lab", "token=p-secret&key=k").unwrap();
    in_lab.cmd("rooms");
    host.ok(json!({"cmd": "set_role", "player": 2, "role": "viewer"}));
    in_lab.refused(json!({"cmd": "pause"}), "forbidden", "viewer");
    assert_eq!(server.enter("lab", "token=p-secret&key=k").err(), Some(401));

    drop(in_main);
    eventually("they have left", || (host.cmd("stats")["clients"] == 1).then_some(()));
    let [_, [_, link, _]] =
        [(); 2].map(|()| queries(&host.ok(json!({"cmd": "invite", "renew": true}))));
    let mut back = server.enter("main", &format!("{link}&key=k")).unwrap();
    back.refused(json!({"cmd": "spawn"}), "forbidden", "viewer");
}
