//! Terrain images and paint.

use serde_json::{Value, json};

use crate::harness::{Client, Home, eventually, number, terrain};

fn shelf(y: u32) -> Value {
    json!({"cmd": "paint", "points": [[50, y], [150, y]], "radius": 5})
}

/// Drops a ball of radius 10 at x 100, and gives the height of the surface that stops it.
pub fn surface(client: &mut Client) -> f64 {
    client.ok(json!({"cmd": "set", "restitution": 0}));
    client.ok(json!({"cmd": "remove", "all": true}));
    client.ok(json!({"cmd": "spawn", "balls": [{"x": 100, "y": 15, "radius": 10}]}));
    client.step(150);
    (number(&client.balls()[0]["y"]) + 10.0).round()
}

#[test]
fn undo_leaves_others_later_strokes_alone() {
    let server = Home::new().serve_scene(json!({}), &[]);
    let (mut ada, mut bob) = (server.client(), server.client());
    ada.ok(shelf(400));
    ada.ok(shelf(200));
    bob.ok(shelf(203));
    assert_eq!(surface(&mut ada), 195.0);
    ada.cmd("undo");
    assert_eq!(surface(&mut ada), 198.0);
    bob.cmd("undo");
    assert_eq!(surface(&mut ada), 395.0);
    ada.cmd("reset");
    assert_eq!(surface(&mut ada), 395.0);
    bob.cmd("clear_paint");
    assert_eq!(surface(&mut ada), 720.0);
}

#[test]
fn the_last_100_strokes_can_be_undone_and_an_extended_one_counts_once() {
    let server = Home::new().serve_scene(json!({}), &[]);
    let mut client = server.client();
    client.ok(shelf(600));
    for _ in 0..100 {
        client.ok(shelf(300));
        client.ok(json!({"cmd": "paint", "points": [[100, 100]], "extend": true}));
    }
    (0..100).for_each(|_| drop(client.cmd("undo")));
    client.refused(json!({"cmd": "undo"}), "not_found", "no paint");
    assert_eq!(surface(&mut client), 595.0);
}

#[test]
fn erasing_wakes_what_rested_there() {
    let server = Home::new().serve_scene(json!({}), &[]);
    let mut client = server.client();
    client.ok(shelf(200));
    surface(&mut client);
    client.step(600);
    let before = number(&client.balls()[0]["y"]);
    client.ok(json!({"cmd": "paint", "points": [[100, 200]], "radius": 30, "solid": false}));
    client.step(30);
    assert!((number(&client.balls()[0]["y"]) - before - 62.5).abs() < 0.01);
}

#[test]
fn a_grab_never_drags_a_ball_through_paint() {
    let server = Home::new().serve_scene(json!({"balls": [{"x": 100, "y": 100}]}), &[]);
    let mut client = server.client();
    client.ok(json!({"cmd": "paint", "points": [[300.5, 0], [300.5, 720]], "radius": 0.5}));
    client.ok(json!({"cmd": "grab", "id": 1, "x": 1200, "y": 100}));
    client.step(120);
    assert!((280.0..300.0).contains(&number(&client.balls()[0]["x"])));
}

#[test]
fn each_saved_edit_of_the_image_shows_and_a_half_written_one_does_not() {
    let home = Home::new();
    let floor = |level: u32, height| terrain(300, height, |_, y| y >= level);
    home.write("My Mäp.PNG", floor(250, 300));
    let server = home.serve(&["My Mäp.PNG", "--paused"]);
    let (mut client, mut viewer) = (server.client(), server.viewer());
    assert!(!client.balls().is_empty());
    assert_eq!(surface(&mut client), 250.0);
    client.ok(json!({"cmd": "paint", "points": [[250, 50]]}));

    let edited = floor(200, 300);
    home.write("My Mäp.PNG", &edited[..edited.len() - 12]);
    eventually("it is noticed", || server.log().contains("keeping the old terrain").then_some(()));
    assert_eq!(surface(&mut client), 250.0);

    // Once in place, then by replacing the file, with another size.
    home.write("My Mäp.PNG", &edited);
    viewer.snapshot(|snapshot| snapshot.terrain.as_deref().is_some_and(|png| *png == edited));
    assert_eq!(surface(&mut client), 200.0);
    home.write("draft", floor(450, 500));
    std::fs::rename(home.path("draft"), home.path("My Mäp.PNG")).unwrap();
    assert!(!viewer.snapshot(|snapshot| snapshot.settings.size == [300.0, 500.0]).paint.is_empty());
    assert_eq!(surface(&mut client), 450.0);
}

#[test]
fn edits_still_show_after_the_images_folder_is_deleted_and_made_again() {
    let home = Home::new();
    let draw = |level: u32| {
        let png = terrain(300, 300, |_, y| y >= level);
        std::fs::create_dir_all(home.path("art/maps")).unwrap();
        home.write("art/maps/map.png", &png);
        png
    };
    draw(250);
    let server = home.serve(&["art/maps/map.png", "--paused"]);
    let mut viewer = server.viewer();
    for level in [240, 230] {
        std::fs::remove_dir_all(home.path("art")).unwrap();
        let edited = draw(level);
        viewer.snapshot(|snapshot| snapshot.terrain.as_deref().is_some_and(|png| *png == edited));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_and_its_commands_carry_on_when_standard_error_takes_nothing() {
    let home = Home::new();
    home.write("map.png", terrain(300, 300, |_, y| y >= 250));
    let broken = |arguments: &[&str]| {
        let mut shell = home.program("sh");
        shell.args(["-c", r#"exec "$0" "$@" 2>/dev/full"#, env!("CARGO_BIN_EXE_ballpit")]);
        shell.args(arguments);
        shell
    };
    let server = crate::harness::Server::start(&mut broken(&["map.png", "--bind", "127.0.0.1:0"]));
    let mut viewer = server.viewer();
    // Each of these edits is logged.
    for level in [240, 230] {
        let edited = terrain(300, 300, |_, y| y >= level);
        home.write("map.png", &edited);
        viewer.snapshot(|snapshot| snapshot.terrain.as_deref().is_some_and(|png| *png == edited));
    }
    for (file, code) in [("pit.json", 0), ("pit.txt", 1)] {
        let status = broken(&["save", file, "--url", &server.url]).status().unwrap();
        assert_eq!(status.code(), Some(code));
    }
}

#[test]
fn an_image_that_cannot_be_terrain_says_why() {
    let home = Home::new();
    let serve = |name| home.run(&["serve", name, "--bind", "127.0.0.1:0"]);
    home.write("photo.png", b"\xff\xd8\xff\xe0\0\x10JFIF");
    serve("photo.png").assert_failed(1, "photo.png: the terrain is a JPEG image");
    home.write("solid.png", terrain(8, 8, |_, _| true));
    serve("solid.png").assert_failed(1, "no air");
    home.write("wide.png", terrain(8193, 1, |_, _| false));
    serve("wide.png").assert_failed(1, "at most 8192 px");
    home.write("scene.toml", "terrain = 'missing.png'");
    serve("scene.toml").assert_failed(1, "missing.png: cannot read it");
}
