//! The commands for parts, arrays, history, rooms and people, in worlds that have many parts.

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    commands::time,
    harness::{Client, Home, Server},
    measure::{Column, median, timed},
    scenes,
};

const ROUNDS: u32 = 5;

/// Each figure is the median of five, in ms. A change is timed with the tick that follows it, less
/// a tick by itself, since the engine puts off some of its work until then.
pub fn measure(home: &Home, server: &Server, side: u32) -> Column {
    let mut client = server.client();
    let (linked, built) = timed(|| scenes::furnish(&mut client, side));
    let mut rows = vec![("build all".to_owned(), built)];
    client.step(30);
    let join = median((0..ROUNDS).map(|_| timed(|| server.viewer().snapshot(|_| true)).1));
    rows.push(("join".to_owned(), join));

    let step = json!({"cmd": "step"});
    let mut change = |name: &str, command: &dyn Fn(u32) -> Value| {
        let times = (0..ROUNDS).map(|round| {
            let bare = time(&mut client, &step);
            (time(&mut client, &command(round)) + time(&mut client, &step) - bare).max(0.0)
        });
        rows.push((name.to_owned(), median(times)));
    };
    let build = |part: Value| json!({"cmd": "build", "parts": [part]});
    change("build a zone", &|n| {
        build(json!({"name": format!("new {n}"), "kind": "zone", "x": [0, 90], "y": [0, 90]}))
    });
    change("drag a wall", &|n| {
        build(json!({"name": "wall 0", "from": [20 + n, 20], "to": [60 + n, 20]}))
    });
    change("change a link", &|n| build(json!({"name": "link 0", "length": 40 + n})));
    change("undo", &|_| json!({"cmd": "undo"}));
    change("redo", &|_| json!({"cmd": "redo"}));
    change("remove a zone", &|n| json!({"cmd": "remove", "parts": [format!("new {n}")]}));
    change("remove a linked ball", &|n| json!({"cmd": "remove", "ids": [linked[n as usize]]}));

    let commands = [
        ("parts, one", json!({"cmd": "parts", "names": ["zone 1"]})),
        ("parts", json!({"cmd": "parts"})),
        ("save", json!({"cmd": "save"})),
        ("mark", json!({"cmd": "mark"})),
        ("history", json!({"cmd": "history"})),
        ("rewind a tick", json!({"cmd": "rewind", "ticks": 1})),
        ("rename", json!({"cmd": "rename", "name": "Ada"})),
        ("invite", json!({"cmd": "invite"})),
        ("rooms", json!({"cmd": "rooms"})),
    ];
    for (name, command) in commands {
        let times = (0..ROUNDS).map(|_| {
            client.step(1);
            time(&mut client, &command)
        });
        rows.push((name.to_owned(), median(times)));
    }
    rows.extend(arrays(&mut client));
    rows.extend(rooms(&mut client));
    rows.extend(shell(home, server));
    rows
}

/// Reads every velocity as an array, and sends that back as an edit.
fn arrays(client: &mut Client) -> Column {
    let get = json!({"cmd": "get", "fields": ["id", "vx", "vy"], "format": "npy"});
    let mut round = |_| {
        client.step(1);
        let (array, got) = timed(|| {
            client.ok(get.clone());
            std::iter::repeat_with(|| client.socket.read().unwrap()).find(Message::is_binary)
        });
        let (reply, edited) = timed(|| {
            client.socket.send(array.unwrap()).unwrap();
            client.receive()
        });
        assert_eq!(reply["ok"], true, "{reply}");
        [got, edited]
    };
    medians(["get an array", "edit with an array"], (0..ROUNDS).map(&mut round).collect())
}

fn rooms(client: &mut Client) -> Column {
    let round = |_| {
        ["open_room", "close_room"].map(|cmd| time(client, &json!({"cmd": cmd, "name": "copy"})))
    };
    medians(["open a copy as a room", "close it"], (0..ROUNDS).map(round).collect())
}

fn shell(home: &Home, server: &Server) -> Column {
    let lines = [
        ("ballpit send build", &["send", "build", "parts={name: zone 1, drain: false}"][..]),
        ("ballpit send parts", &["send", "parts"]),
        ("ballpit send --output", &["send", "get", "format=npy", "--output", "balls.npy"]),
        ("ballpit save", &["save", "built.json"]),
        ("ballpit load", &["load", "built.json"]),
    ];
    let run = |words: &[&str]| {
        let (finished, ms) = timed(|| home.run(&[words, &["--url", &server.url]].concat()));
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        ms
    };
    lines.map(|(name, words)| (name.to_owned(), median((0..3).map(|_| run(words))))).into()
}

fn medians<const N: usize>(names: [&str; N], rounds: Vec<[f64; N]>) -> Column {
    let of = |index: usize| median(rounds.iter().map(|round| round[index]));
    names.into_iter().enumerate().map(|(index, name)| (name.to_owned(), of(index))).collect()
}
