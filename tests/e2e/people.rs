//! Players who stay themselves, and what a host can do about them.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    process::Stdio,
};

use ballpit_protocol::{
    Role,
    stream::{SUBPROTOCOL, Update},
};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    access::TOKENS,
    harness::{Client, Home, Process, Server, eventually},
    rooms::{joined, queries},
};

/// A paused server with tokens, and its host, whose id is 1.
fn serve(home: &Home, flags: &[&str]) -> (Server, Client) {
    let server = home.serve(&[&["classic", "--paused"], &TOKENS[..], flags].concat());
    let host = joined(server.connect("?token=h-secret&name=Ms%20Irwin", &[])).unwrap();
    (server, host)
}

fn player(server: &Server, query: &str) -> Result<Client, u16> {
    joined(server.connect(&format!("?token=p-secret&{query}"), &[]))
}

fn players(client: &mut Client) -> Vec<Value> {
    serde_json::from_value(client.cmd("players")["players"].take()).unwrap()
}

fn find(client: &mut Client, id: u64) -> Value {
    players(client).into_iter().find(|player| player["id"] == id).unwrap_or_default()
}

fn leave(client: Client, id: u64, host: &mut Client) {
    drop(client);
    eventually("they have left", || find(host, id).is_null().then_some(()));
}

fn stroke(x: u32) -> Value {
    json!({"cmd": "paint", "points": [[x, 20]]})
}

fn grab() -> Value {
    json!({"cmd": "grab", "id": 1, "x": 10, "y": 10})
}

/// Reads on until the stream greets the client in this role.
pub fn await_role(client: &mut Client, role: Role) {
    loop {
        if let Message::Binary(chunk) = client.socket.read().unwrap()
            && let Some(Update::Welcome(player)) = client.decoder.receive(&chunk).unwrap()
            && player.role == role
        {
            return;
        }
    }
}

#[test]
fn whoever_comes_back_with_a_key_is_the_same_player_even_after_a_restart() {
    let home = Home::new();
    let (mut server, mut host) = serve(&home, &["--state", "pit.json"]);
    let mut ada = player(&server, "key=k-secret&name=Ada").unwrap();
    ada.ok(json!({"cmd": "rename", "name": " Countess "}));
    ada.ok(stroke(20));
    let before = find(&mut ada, 2);
    assert_eq!(before["name"], "Countess");
    leave(ada, 2, &mut host);
    player(&server, "key=other").unwrap().refused(json!({"cmd": "undo"}), "not_found", "no paint");

    let mut ada = player(&server, "key=k-secret&name=Ada").unwrap();
    assert_eq!(find(&mut ada, 2), before);
    ada.cmd("undo");
    ada.cmd("redo");
    assert_eq!(server.connect("?key=k-secret", &[]).err(), Some(401));
    assert_eq!(player(&server, &format!("key={}", "k".repeat(129))).err(), Some(400));
    server.process.signal("TERM");
    assert!(server.process.wait().success());
    let kept = std::fs::read_dir(home.path("config/ballpit")).unwrap();
    let kept = kept.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    assert!(!kept.chain([server.log()]).any(|text| text.contains("k-secret")));

    let (server, _host) = serve(&home, &["--state", "pit.json"]);
    assert_eq!(find(&mut player(&server, "key=k-secret").unwrap(), 2), before);
}

#[test]
fn a_key_keeps_no_role_from_tokens_that_have_been_changed() {
    let home = Home::new();
    let flags =
        |token| ["classic", "--state", "pit.json", "--public", "viewer", "--host-token", token];
    let mut server = home.serve(&flags("old"));
    server.connect("?token=old&key=k", &[]).unwrap().cmd("pause");
    server.process.signal("TERM");
    server.process.wait();
    let former = home.serve(&flags("new"));
    former.connect("?key=k", &[]).unwrap().refused(json!({"cmd": "pause"}), "forbidden", "viewer");
}

#[test]
fn a_second_connection_with_a_key_leaves_no_ghost_and_outlasts_the_first() {
    let (server, mut host) = serve(&Home::new(), &[]);
    let mut ghost = player(&server, "key=k").unwrap();
    ghost.ok(grab());
    let mut second = player(&server, "key=k").unwrap();
    assert_eq!(players(&mut second).len(), 2);
    host.ok(grab());
    host.cmd("release");
    second.ok(grab());
    drop(ghost);
    eventually("the first has gone", || (host.cmd("stats")["clients"] == 2).then_some(()));
    host.refused(grab(), "forbidden", "holding");
    leave(second, 2, &mut host);
    host.ok(grab());
}

#[test]
fn those_present_differ_in_colour_and_none_passes_for_the_host() {
    let (server, mut host) = serve(&Home::new(), &[]);
    let names = ["Host", "ms%20lrwin", "Ada"].into_iter().chain(["Bob"; 20]);
    let enter = |name| player(&server, &format!("name={name}")).unwrap();
    let mut clients: Vec<Client> = names.map(enter).collect();
    let colors: HashSet<_> = players(&mut host).iter().map(|it| it["color"].to_string()).collect();
    assert_eq!(colors.len(), 24);
    assert_eq!([2, 3].map(|id| find(&mut host, id)["name"].take()), ["Guest 2", "Guest 3"]);
    clients[0].refused(json!({"cmd": "rename", "name": "Ms. IRWIN"}), "forbidden", "host's");
    clients[0].refused(json!({"cmd": "rename", "name": " "}), "invalid", "blank");
    clients[0].refused(json!({"cmd": "rename", "name": "a".repeat(33)}), "limit", "32");
    host.ok(json!({"cmd": "rename", "name": "Ada"}));
    assert_eq!(find(&mut host, 4)["name"], "Guest 4");
}

#[test]
fn a_new_role_applies_at_once_is_told_to_the_window_and_stays_with_the_key() {
    let (server, mut host) = serve(&Home::new(), &[]);
    let stream = [("Sec-WebSocket-Protocol", SUBPROTOCOL)];
    let mut ada = server.connect("?token=p-secret&key=k", &stream).unwrap();
    ada.ok(grab());
    ada.refused(json!({"cmd": "set_role", "player": 2, "role": "host"}), "forbidden", "host role");
    host.ok(json!({"cmd": "set_role", "player": 2, "role": "host"}));
    await_role(&mut ada, Role::Host);
    ada.step(1);
    host.ok(json!({"cmd": "set_role", "player": 2, "role": "viewer"}));
    host.ok(grab());
    leave(ada, 2, &mut host);
    player(&server, "key=k").unwrap().refused(stroke(20), "forbidden", "viewer");
    host.refused(
        json!({"cmd": "set_role", "player": 9, "role": "host"}),
        "not_found",
        "no player 9",
    );
    host.refused(json!({"cmd": "kick", "player": 1}), "invalid", "is you");
}

#[test]
fn a_vandal_is_kicked_kept_out_and_undone_while_the_work_of_others_stays() {
    let (server, mut host) = serve(&Home::new(), &[]);
    let mut ada = player(&server, "name=Ada").unwrap();
    ada.ok(stroke(20));
    ada.ok(json!({"cmd": "spawn", "count": 2}));
    let work = |host: &mut Client| {
        let mut state = host.cmd("save")["scene"]["state"].take();
        (state["paint"].take(), state["balls"].as_array().unwrap().len())
    };
    let good = work(&mut host);
    let mut vandal = player(&server, "key=k&name=Eve%0Aforged").unwrap();
    let mut second = player(&server, "key=k").unwrap();
    vandal.ok(stroke(22));
    second.ok(json!({"cmd": "spawn", "count": 5}));
    second.ok(json!({"cmd": "remove", "ids": [1]}));

    host.ok(json!({"cmd": "kick", "player": 3}));
    for client in [&mut vandal, &mut second] {
        assert_eq!(
            client.close_frame(),
            (1008, "a host has removed you from this room".to_owned())
        );
    }
    assert_eq!(player(&server, "key=k").err(), Some(403));
    assert_eq!(host.cmd("players")["left"][0]["id"], 3);
    assert!(ada.cmd("players")["left"].is_null());
    ada.refused(json!({"cmd": "undo", "player": 3}), "forbidden", "host role");
    host.ok(json!({"cmd": "undo", "player": 3}));
    assert_eq!(work(&mut host), good);
    host.ok(json!({"cmd": "set_role", "player": 3, "role": "viewer"}));
    player(&server, "key=k").unwrap().cmd("stats");

    let eve = "\"Eve\u{fffd}forged\" (id 3, player)";
    for line in [
        format!("main: {eve} joined"),
        format!("main: {eve} sent remove"),
        format!("main: \"Ms Irwin\" (id 1, host) kicked {eve}"),
        format!("main: {eve} left"),
        format!("sent undo, for all the work of {eve}"),
    ] {
        eventually(&line, || server.log().contains(&line).then_some(()));
    }
}

#[test]
fn while_a_room_is_locked_newcomers_below_host_are_viewers() {
    let (server, mut host) = serve(&Home::new(), &[]);
    player(&server, "key=known").unwrap().cmd("spawn");
    host.ok(json!({"cmd": "set", "locked": true}));
    let mut newcomer = player(&server, "key=new").unwrap();
    newcomer.refused(stroke(20), "forbidden", "viewer");
    player(&server, "key=new").unwrap().refused(stroke(20), "forbidden", "viewer");
    player(&server, "key=known").unwrap().cmd("spawn");
    server.client_with("h-secret").cmd("pause");
    host.ok(json!({"cmd": "set", "locked": false}));
    newcomer.ok(stroke(20));
}

#[test]
fn renewed_invites_end_the_old_links_but_for_those_who_are_here() {
    let home = Home::new();
    let flags = ["classic", "--rate-limit", "99", "--state", "pit.json"];
    let server = home.serve(&flags);
    let send = |words: &[&str]| {
        home.run(&[&["send", "--url", &server.url], words].concat()).json_lines().remove(0)
    };
    let old = queries(&send(&["invite"]));
    let enter = |link: &str, key: &str| server.enter("main", &format!("{link}&key={key}"));
    let mut here = enter(&old[1], "here").unwrap();
    here.cmd("spawn");
    enter(&old[0], "gone").unwrap().cmd("pause");
    eventually("one is left", || (players(&mut here).len() == 1).then_some(()));

    let new = queries(&send(&["invite", "renew=true"]));
    here.cmd("spawn");
    drop(here);
    enter(&old[1], "here").unwrap().cmd("spawn");
    for (link, key) in [(0, "gone"), (1, "stranger"), (2, "stranger"), (0, "here")] {
        assert_eq!(enter(&old[link], key).err(), Some(401));
    }
    enter(&new[2], "gone").unwrap().refused(json!({"cmd": "pause"}), "forbidden", "viewer");
    assert_eq!(queries(&send(&["invite"])), new);
    drop(server);
    let server = home.serve(&flags);
    assert_eq!(server.enter("main", &old[1]).err(), Some(401));
    server.enter("main", &format!("{}&key=here", old[1])).unwrap().cmd("spawn");
    server.enter("main", &new[0]).unwrap().cmd("pause");
}

#[test]
fn a_host_gets_into_a_full_server() {
    let (server, _host) = serve(&Home::new(), &["--max-clients", "2"]);
    let _last = player(&server, "").unwrap();
    assert_eq!(player(&server, "").err(), Some(503));
    let reserve: Vec<_> = (0..17).map(|_| server.connect("?token=h-secret", &[])).collect();
    assert_eq!(reserve.iter().filter(|client| client.is_ok()).count(), 16);
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_room() {
    let home = Home::new();
    let mut command = home.ballpit(&["serve", "cradle", "--bind", "127.0.0.1:0"]);
    let mut process =
        Process(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
    let url = lines.next().unwrap().unwrap().replace("listening on ", "");
    let mut host = Client::connect(url.split('/').nth(2).unwrap(), &url, &[]).unwrap();
    // These lines are twice what a pipe holds.
    (0..2_000).for_each(|_| drop(host.ok(json!({"cmd": "set", "locked": true}))));
}

#[test]
fn one_player_leaves_balls_and_air_for_the_next() {
    let scene = json!({"width": 400, "height": 400, "gravity": [0, 0]});
    let server = Home::new().serve_scene(scene, &[&["--max-balls", "100"], &TOKENS[..]].concat());
    let (mut greedy, mut next) = (player(&server, "key=k").unwrap(), player(&server, "").unwrap());
    let spawn = |count: u32| json!({"cmd": "spawn", "count": count, "radius": 2});
    greedy.refused(spawn(81), "limit", "one player may have 80");
    greedy.ok(spawn(80));
    player(&server, "key=k").unwrap().refused(spawn(1), "limit", "one player");
    next.ok(spawn(16));
    server.client_with("h-secret").ok(spawn(4));
    greedy.ok(json!({"cmd": "remove", "all": true}));

    let band = |y: u32| json!({"cmd": "paint", "points": [[0, y], [400, y]], "radius": 50});
    [50, 150].into_iter().for_each(|y| drop(greedy.ok(band(y))));
    greedy.refused(band(250), "limit", "solid paint");
    next.ok(band(250));
    next.cmd("undo");
    greedy.cmd("undo");
    greedy.ok(band(350));
    greedy.cmd("undo");
    greedy.cmd("undo");

    let ball = |radius: u32| json!({"x": 200, "y": 200, "radius": radius});
    greedy.refused(json!({"cmd": "spawn", "balls": [ball(199)]}), "limit", "px² of balls");
    let id = next.ok(json!({"cmd": "spawn", "balls": [ball(9)]}))["ids"].take();
    greedy.refused(json!({"cmd": "edit", "ids": id, "radius": 199}), "limit", "crowd");
}

#[test]
fn paint_by_players_cannot_make_reset_fail_and_a_hosts_paint_stays() {
    let home = Home::new();
    let scene = json!({"width": 400, "height": 400, "spawn": [{"count": 400, "radius": 6}]});
    let flags = [&["--state", "pit.json"], &TOKENS[..]].concat();
    let mut server = home.serve_scene(scene.clone(), &flags);
    let mut host = server.client_with("h-secret");
    let paint = |host: &mut Client| host.cmd("save")["scene"]["state"]["paint"].take();
    let flood = |server: &Server| {
        player(server, "").unwrap().ok(json!({"cmd": "remove", "all": true}));
        for y in (70..400).step_by(40) {
            let band = json!({"cmd": "paint", "points": [[0, y], [400, y]], "radius": 20});
            player(server, "").unwrap().ok(band);
        }
    };
    host.ok(stroke(20));
    let hosts_own = paint(&mut host);
    flood(&server);
    assert_eq!(player(&server, "").unwrap().cmd("reset")["ids"].as_array().unwrap().len(), 400);
    assert_eq!(paint(&mut host), hosts_own);

    // A saved file does not say whose its paint is.
    flood(&server);
    server.process.signal("TERM");
    server.process.wait();
    let server = home.serve_scene(scene, &flags);
    assert_eq!(player(&server, "").unwrap().cmd("reset")["ids"].as_array().unwrap().len(), 400);
}
