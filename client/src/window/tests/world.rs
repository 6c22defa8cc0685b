//! What is drawn in the world.

use std::f64::consts::FRAC_PI_2;

use ballpit_protocol::{BallId, Color, stream::BallInfo};

use super::*;
use crate::fixture::turned;

#[test]
fn a_ball_has_a_mark_only_if_the_world_has_spin_and_the_ball_is_large_enough() {
    let mut window = Window::new(Role::Viewer);
    assert!(window.capsules(Shading::Flat).is_empty());

    let mut world = turned(snapshot(0, &[[BALL.x.into(), BALL.y.into()]]), &[FRAC_PI_2]);
    window.app.session.handle(received(world.clone(), window.now));
    window.frame([]);
    let [mark] = window.capsules(Shading::Flat)[..] else { panic!("{:?}", window.drawn) };
    let direction = (mark.to - BALL).normalized();
    assert!((direction - vec2(0.0, 1.0)).length() < 1e-3, "a quarter turn clockwise points down");

    world.balls = vec![BallInfo::new(BallId(0), 2.0, Color(0))].into();
    window.app.session.handle(received(world, window.now));
    window.frame([]);
    assert!(window.capsules(Shading::Flat).is_empty());
}

#[test]
fn a_paused_world_has_the_servers_own_velocity_arrows() {
    let mut window = Window::new(Role::Viewer);
    window.change_settings(|settings| settings.paused = true);
    window.keys("4");
    window.serve(|_| ball_reply());
    let shaft = window.capsules(Shading::Flat)[0];
    assert_eq!((shaft.from, shaft.to), (BALL, BALL + vec2(3.0, -4.0)));
}

#[test]
fn the_view_follows_a_ball_which_leaves_a_trail_until_the_user_pans() {
    let mut window = Window::new(Role::Viewer);
    window.drag(BALL, BALL);
    window.keys("L T Escape");
    window.change_world(|world| *world = snapshot(1, &[[900.0, 100.0]]));
    window.change_settings(|settings| settings.paused = true);
    window.settle();
    let middle = window.app.camera.viewport().center();
    assert!(window.on_screen(pos2(900.0, 100.0)).distance(middle) < 0.1);
    let start = window.on_screen(BALL);
    let is_trail =
        |shape: &Shape| matches!(shape, Shape::Path(it) if it.points.first() == Some(&start));
    assert!(window.shapes.iter().any(is_trail));

    window.drag(EMPTY, EMPTY + vec2(50.0, 0.0));
    window.frame([]);
    assert!(window.on_screen(pos2(900.0, 100.0)).distance(middle) > 30.0);
}

#[test]
fn a_name_shows_whole_at_the_screens_edge_and_what_the_font_lacks_is_a_box() {
    let mut window = Window::new(Role::Viewer);
    let cursor = ballpit_protocol::stream::Cursor {
        player: ballpit_protocol::PlayerId(9),
        name: "Somebody with a long name 球".into(),
        color: Color(0),
        position: [1_279.0, 719.0],
        holding: None,
    };
    window.change_world(|world| world.cursors = vec![cursor].into());
    assert!(window.app.camera.viewport().contains_rect(window.find("球")));
    let font = egui::FontId::proportional(12.0);
    let width = |letter| window.app.context.fonts_mut(|fonts| fonts.glyph_width(&font, letter));
    assert!(width('球') == width('□') && width('□') != width('?'));
}
