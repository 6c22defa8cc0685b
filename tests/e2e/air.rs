//! The colour that is air, in a terrain image with no transparency.

use ballpit_protocol::Color;
use serde_json::json;

use crate::{
    harness::{Home, eventually},
    screen::{BACKGROUND, Desktop, Rgb, scene},
    terrain::surface,
};

const WHITE: Rgb = [255; 3];
const BLACK: Rgb = [0; 3];
const MAGENTA: Rgb = [255, 0, 255];

/// An opaque image of 640 × 360 px, which is `below` from row `floor` down.
fn map(above: Rgb, below: Rgb, floor: usize) -> Vec<u8> {
    let pixels = [vec![above; 640 * floor], vec![below; 640 * (360 - floor)]].concat();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 640, 360);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(pixels.as_flattened()).unwrap();
    file
}

#[test]
fn a_chosen_air_holds_through_edits_saves_and_restarts() {
    let home = Home::new();
    home.write("map.png", map(BLACK, WHITE, 200));
    let mut server = home.serve(&["map.png", "--air", "black", "--state", "state.json"]);
    assert!(server.log().contains("took black (#000000) for air"), "{}", server.log());
    assert_eq!(surface(&mut server.client()), 200.0);
    assert_eq!(server.viewer().snapshot(|_| true).settings.air, Some(Color(0)));

    home.write("map.png", map(BLACK, WHITE, 250));
    eventually("the edit shows", || (surface(&mut server.client()) == 250.0).then_some(()));
    assert_eq!(server.client().cmd("save")["scene"]["air"], "#000000");

    server.process.signal("TERM");
    server.process.wait();
    let server = home.serve(&["map.png", "--state", "state.json"]);
    assert_eq!(surface(&mut server.client()), 250.0);
    home.write("map.png", map(BLACK, WHITE, 300));
    eventually("edits still show", || (surface(&mut server.client()) == 300.0).then_some(()));
}

#[test]
fn loading_says_which_colour_it_took_for_air() {
    let home = Home::new();
    let server = home.serve(&["classic"]);
    home.write("art.png", map(MAGENTA, BLACK, 100));
    home.write("mask.png", map(BLACK, WHITE, 150));
    home.write("mask.toml", "terrain = 'mask.png'\nair = '#000000'");
    home.write("wrong.toml", "terrain = 'mask.png'\nair = '#123456'");
    let load = |args: &[&str]| home.run(&[&["load", "--url", &server.url], args].concat());
    for (args, words, floor) in [
        (&["art.png"][..], "magenta (#ff00ff)", 100.0),
        (&["mask.png", "--air", "#000000"], "black", 150.0),
        (&["mask.toml"], "black", 150.0),
        (&["wrong.toml", "--air", "0a0a0a"], "#0a0a0a", 150.0),
    ] {
        let loaded = load(args);
        assert!(loaded.code == Some(0) && loaded.stderr.contains(words), "{loaded:?}");
        assert_eq!(surface(&mut server.client()), floor, "{args:?}");
    }
    assert!(load(&["mask.png"]).stderr.contains("took white (#ffffff) for air"));
    load(&["wrong.toml"]).assert_failed(1, "no pixel is #123456");
    load(&["mask.png", "--air", "sky"]).assert_failed(2, "six hex digits");
    load(&["hills", "--air", "black"]).assert_failed(1, "not with a preset");
    let reply = server.client().ok(json!({"cmd": "load", "preset": "hills"}));
    assert_eq!(reply.get("air"), None, "its terrain has transparency");
}

#[test]
#[ignore = "needs Xvfb"]
fn the_window_draws_the_servers_mask_when_only_the_air_changes() {
    let (desktop, mut scene) = (Desktop::new(), scene());
    (scene["terrain"], scene["balls"], scene["spawn"]) = ("map.png".into(), json!([]), json!([]));
    // The image fills only a quarter of this world, so that a screenshot shows where the world
    // lies. Points on the screenshot are then at half scale.
    (scene["width"], scene["height"]) = (1280.into(), 720.into());
    desktop.home.write("map.png", map(MAGENTA, WHITE, 200));
    let server = desktop.home.serve_scene(scene, &[]);
    let _window = desktop.join(&server, &[]);
    let (upper, lower) = ([100.0, 80.0], [100.0, 140.0]);
    desktop.wait_for("white is air", &[(upper, MAGENTA), (lower, BACKGROUND)]);

    desktop.home.run(&["load", "scene.json", "--air", "magenta", "--url", &server.url]);
    desktop.wait_for("magenta is air", &[(upper, BACKGROUND), (lower, WHITE)]);
}
