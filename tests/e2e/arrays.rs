//! Balls as NumPy arrays. The files here are put together by hand; `examples` tries NumPy's own.

use std::fs;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::harness::{Client, Home, Server, number};

fn serve(home: &Home) -> Server {
    let balls = json!([{"x": 100, "y": 100, "vx": 60, "label": "Zoë"}, {"x": 200, "y": 300}]);
    home.serve_scene(json!({"gravity": [0, 0], "balls": balls}), &[])
}

fn npy(descr: &str, rows: usize, records: &[&[u8]]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({rows},), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), &records.concat()].concat()
}

/// The reply to `command`, and the array that follows it.
pub fn ask_for_array(client: &mut Client, command: Value) -> (Value, Vec<u8>) {
    let reply = client.ok(command);
    loop {
        if let Message::Binary(array) = client.socket.read().unwrap() {
            return (reply, array.into());
        }
    }
}

pub fn send_array(client: &mut Client, array: Vec<u8>) -> Value {
    client.socket.send(Message::binary(array)).unwrap();
    client.receive()
}

#[test]
fn a_step_replies_with_the_asked_fields_as_json_or_as_an_array() {
    let home = Home::new();
    let server = serve(&home);
    let mut client = server.client();
    let stepped = client.ok(json!({"cmd": "step", "ticks": 30, "fields": ["id", "x"]}));
    assert_eq!(stepped["balls"][1], json!({"id": 2, "x": 200.0}));
    assert!((number(&stepped["balls"][0]["x"]) - 130.0).abs() < 1e-9);

    let step = json!({"cmd": "step", "fields": ["y", "id", "label"], "format": "npy"});
    let (reply, array) = ask_for_array(&mut client, step);
    assert_eq!(reply, json!({"ok": true, "tick": 31}));
    let (header, records) = array.split_at(128);
    let descr = "[('y', '<f8'), ('id', '<u8'), ('label', '<U3')]";
    assert!(String::from_utf8_lossy(header).contains(descr) && header.ends_with(b"\n"));
    let record = |y: f64, id: u64, label: [char; 3]| {
        let label = label.map(|c| u32::from(c).to_le_bytes()).concat();
        [&y.to_le_bytes()[..], &id.to_le_bytes(), &label].concat()
    };
    assert_eq!(records, [record(100.0, 1, ['Z', 'o', 'ë']), record(300.0, 2, ['\0'; 3])].concat());
}

#[test]
fn an_array_of_every_field_is_an_edit_that_brings_the_balls_back() {
    let home = Home::new();
    let server = serve(&home);
    let mut client = server.client();
    let before = client.balls();
    let (_, array) = ask_for_array(&mut client, json!({"cmd": "get", "format": "npy"}));
    client.ok(json!({"cmd": "edit", "ids": [1, 2], "label": "other", "color": "#000000", "vy": 9}));
    client.step(10);
    assert_eq!(send_array(&mut client, array), json!({"ok": true, "tick": 10}));
    assert_eq!(client.balls(), before);
}

#[test]
fn an_edit_takes_any_of_numpys_usual_numbers() {
    let home = Home::new();
    let server = serve(&home);
    let mut client = server.client();
    let descr = "[('vx', '>f4'), ('', '|V3'), ('id', '|u1'), ('vy', '<i2'), ('mass', '>i8')]";
    let record: [&[u8]; 4] =
        [&2.5_f32.to_be_bytes(), &[9, 9, 9, 2], &(-7_i16).to_le_bytes(), &5_i64.to_be_bytes()];
    assert_eq!(send_array(&mut client, npy(descr, 1, &record))["ok"], true);
    let ball = &client.balls()[1];
    assert_eq!([&ball["vx"], &ball["vy"], &ball["mass"]].map(number), [2.5, -7.0, 5.0]);
}

#[test]
fn a_bad_array_is_refused_whole_and_says_why() {
    let home = Home::new();
    let server = serve(&home);
    let mut client = server.client();
    let before = client.balls();
    let (both, [one, nan]) =
        ("[('id', '|u1'), ('vx', '<f8')]", [1.0, f64::NAN].map(f64::to_le_bytes));
    let cases = [
        (npy(both, 2, &[&[1], &one, &[2], &nan]), "invalid", "array[1].vx must be between"),
        (npy(both, 2, &[&[1], &one, &[7], &one]), "not_found", "no ball with id 7"),
        (npy(both, 2, &[&[1], &one]), "invalid", "promises 2 rows"),
        (npy(both, usize::MAX, &[]), "limit", "at most"),
        (npy("[('id', '<f8')]", 1, &[&1.5_f64.to_le_bytes()]), "invalid", "whole number"),
        (npy("[('vx', '<f8')]", 1, &[&one]), "invalid", "must have id"),
        (npy("[('id', '|u1'), ('speed', '<f8')]", 0, &[]), "invalid", "got \"speed\""),
        (npy("[('id', '|u1'), ('vx', '|O')]", 0, &[]), "invalid", "cannot have the type"),
        (npy("'<f8'", 1, &[&one]), "invalid", "named fields"),
        (b"\x93NUMPY\x01".to_vec(), "invalid", ".npy file"),
    ];
    for (array, code, words) in cases {
        let error = send_array(&mut client, array)["error"].take();
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    assert_eq!(client.balls(), before);
    server.viewer().refused(json!({"cmd": "get", "format": "npy"}), "invalid", "subprotocol");
}

#[test]
fn send_writes_an_array_to_a_file_and_edits_from_one() {
    let home = Home::new();
    let server = serve(&home);
    let send =
        |args: &[&str]| home.run(&[&["send", "--url", &server.url], args].concat()).json_lines();
    let mut client = server.client();
    let before = client.balls();
    send(&["get", "format=npy", "--output", "balls.npy"]);
    let (_, array) = ask_for_array(&mut client, json!({"cmd": "get", "format": "npy"}));
    assert_eq!(fs::read(home.path("balls.npy")).unwrap(), array);

    let inline = send(&["step", "format=npy"]).remove(0)["npy"].take();
    let stepped = client.balls();
    send(&["--input", "balls.npy"]);
    assert_eq!(client.balls(), before);
    client.ok(json!({"cmd": "edit", "npy": inline}));
    assert_eq!(client.balls(), stepped);
}
