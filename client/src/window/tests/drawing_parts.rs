//! What is drawn for parts and labels.

use ballpit_protocol::{
    BallId, Tick, identity::PartId, part::PartFields, stream::PartState, text::Label,
};

use super::*;

fn label(text: &str) -> Label {
    text.to_owned().try_into().unwrap()
}

fn showing(part: Value, state: Option<PartState>) -> Window {
    let mut window = Window::new(Role::Viewer);
    let part = serde_json::from_value::<PartFields>(part).unwrap().to_part(None).unwrap();
    window.change_world(|world| {
        world.annotations.parts = Arc::new([(PartId(1), part.into())].into());
        world.annotations.states = Arc::new(state.map(|it| (PartId(1), it)).into_iter().collect());
    });
    window
}

fn lines(window: &Window) -> Vec<Capsule> {
    window.drawn.iter().map(|&(_, capsule)| capsule).filter(|it| it.from != it.to).collect()
}

#[test]
fn a_zone_shows_its_name_and_its_reading_in_the_scenes_units() {
    let zone = json!({"name": "Finish", "kind": "zone", "x": [600, 900], "y": [100, 500]});
    let window = showing(zone.clone(), Some(PartState::Order(vec![label("Ada"), label("Bob")])));
    let rows = ["Finish", "1. Ada", "2. Bob"].map(|text| window.find(text));
    let area = Rect::from_min_max(
        window.on_screen(pos2(600.0, 100.0)),
        window.on_screen(pos2(900.0, 500.0)),
    );
    assert!(rows.is_sorted_by_key(Rect::top) && rows.iter().all(|&row| area.contains_rect(row)));

    let mut window = showing(zone, Some(PartState::Energy(25_000.0)));
    window.change_settings(|settings| settings.pixels_per_meter = Some(100.0));
    assert!(window.shows("2.50 J"));
}

#[test]
fn a_label_goes_on_its_ball_if_it_fits_and_else_above_it() {
    let mut window = Window::new(Role::Viewer);
    for (text, is_on_ball) in [("8", true), ("<b>A long name</b>", false)] {
        window.change_world(|world| {
            world.annotations.labels = Arc::new([(BallId(0), label(text))].into())
        });
        let offset = window.find(text).center() - window.on_screen(BALL);
        assert!(offset.x.abs() < 2.0 && (offset.y.abs() < 2.0) == is_on_ball, "{offset:?}");
    }
}

#[test]
fn a_text_zooms_with_the_world() {
    let mut window =
        showing(json!({"name": "t", "kind": "text", "x": 640, "y": 360, "text": "Hello"}), None);
    let before = window.find("Hello");
    assert!(before.center().distance(window.on_screen(pos2(640.0, 360.0))) < 3.0);
    window.app.camera.zoom(7.0, before.center());
    window.frame([]);
    assert!((window.find("Hello").width() / before.width() - 7.0).abs() < 0.5);
}

#[test]
fn a_link_joins_its_ends_and_only_a_spring_or_a_slack_rope_bends() {
    for (kind, length, is_straight) in
        [("rod", 200, true), ("rope", 200, true), ("rope", 300, false), ("spring", 200, false)]
    {
        let mut link =
            json!({"name": "l", "kind": kind, "a": [200, 300], "b": 0, "length": length});
        link["stiffness"] = json!((kind == "spring").then_some(1));
        let lines = lines(&showing(link, None));
        assert_eq!((lines[0].from, lines[lines.len() - 1].to), (pos2(200.0, 300.0), BALL));
        assert_eq!(lines.len() == 1, is_straight, "{kind} of {length}");
    }
}

#[test]
fn a_spinning_wall_keeps_its_length_between_two_snapshots() {
    let wall =
        json!({"name": "w", "kind": "wall", "from": [700, 300], "to": [900, 300], "spin": 3});
    let mut window = showing(wall, Some(PartState::Ends([[700.0, 300.0], [900.0, 300.0]])));
    let mut upright = window.world.clone();
    (upright.header.tick, upright.header.micros) = (Tick(30), 500_000);
    upright.annotations.states =
        Arc::new([(PartId(1), PartState::Ends([[800.0, 200.0], [800.0, 400.0]]))].into());
    window.app.session.handle(received(upright, window.now));
    let mut angles = Vec::new();
    for _ in 0..40 {
        window.frame([]);
        let wall = lines(&window)[0];
        assert!((wall.from.distance(wall.to) - 200.0).abs() < 0.01);
        angles.push((wall.to - wall.from).angle());
    }
    assert!(
        angles.is_sorted() && angles.iter().any(|angle| (0.1..1.5).contains(angle)),
        "{angles:?}"
    );
}

#[test]
fn the_labels_of_a_crowd_at_the_top_do_not_cover_each_other() {
    let places = Vec::from_iter((0..8).map(|index| [300.0 + 21.0 * f64::from(index), 10.0]));
    let mut world = snapshot(0, &places);
    let labels = (0..8).map(|id| (BallId(id), label(&format!("Runner {id}"))));
    world.annotations.labels = Arc::new(labels.collect());
    let window = Window::with(Role::Viewer, world);
    let places = Vec::from_iter((0..8).map(|id| window.find(&format!("Runner {id}"))));
    for (index, place) in places.iter().enumerate() {
        assert!(!places[..index].iter().any(|other| other.intersects(*place)), "{places:?}");
    }
}

#[test]
fn a_zones_reading_keeps_clear_of_the_notices() {
    for x in [[0, 640], [640, 1280]] {
        let zone = json!({"name": "Half", "kind": "zone", "x": x, "y": [0, 720]});
        let mut window = showing(zone, Some(PartState::Count(481)));
        window.change_settings(|settings| settings.paused = true);
        assert!((window.find("481").center().x - window.find("Paused").center().x).abs() > 400.0);
    }
}
