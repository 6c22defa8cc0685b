//! People, rooms and the timeline.

use ballpit_protocol::identity::RoomName;

use super::*;

fn invite() -> Value {
    json!({"role": "player", "url": "http://pit/?token=t"})
}

fn reply_of_server(command: &Value) -> Value {
    let person = |id, name, role| json!({"id": id, "name": name, "role": role, "color": "#e4572e"});
    let room = |name| json!({"name": name, "balls": 3, "clients": 1});
    match command["cmd"].as_str().unwrap() {
        "players" => {
            json!({"players": [person(1, "Tester", "host"), person(7, "Vandal", "player")]})
        }
        "invite" => json!({"invites": [], "shared": false}),
        "share" if command["stop"] == true => json!({"invites": [], "shared": false}),
        "share" => json!({"invites": [invite()], "shared": true}),
        "rooms" => json!({"rooms": [room("main"), room("lab")]}),
        "history" => json!({"marks": [], "ticks": 600}),
        "load" | "clear_paint" | "reset" | "undo" => json!({"ids": [], "mark": 41}),
        "rewind" => json!({"mark": 42}),
        _ => json!({}),
    }
}

fn on_tab(key: &str, tab: &str) -> Window {
    let mut window = Window::new(Role::Host);
    window.keys(key);
    window.serve(reply_of_server);
    window.click(tab);
    window.serve(reply_of_server);
    window
}

#[test]
fn one_button_lets_others_in_and_another_stops_that() {
    let mut window = on_tab("U", "Invite");
    window.click("Let others in");
    window.serve(reply_of_server);
    assert!(window.kinds() == ["share"] && window.shows("http://pit/?token=t"));

    ["Stop letting others in", "Really?"].into_iter().for_each(|text| window.click(text));
    window.serve(reply_of_server);
    assert_eq!(window.commands()[1], json!({"cmd": "share", "stop": true}));
    assert!(window.shows("Let others in") && !window.shows("http://pit/"));
}

#[test]
fn sharing_is_offered_in_any_room_but_only_where_it_can_work() {
    for (shared, is_host_of_main, buttons) in [
        (json!(false), true, [true, false]),
        (json!(true), true, [false, true]),
        (json!(null), true, [false, false]),
        (json!(false), false, [false, false]),
        (json!(true), false, [false, false]),
    ] {
        let mut window = Window::new(Role::Host);
        window.keys("U");
        window.serve(|command| match command["cmd"].as_str() {
            Some("invite") => json!({"invites": [invite()], "shared": shared}),
            _ if is_host_of_main => reply_of_server(command),
            _ => json!({"error": {"code": "forbidden", "message": "only a host of main may"}}),
        });
        assert_eq!(["Let others in", "Stop letting"].map(|text| window.shows(text)), buttons);
    }
}

#[test]
fn a_name_is_changed_in_place_and_remembered_if_the_server_takes_it() {
    let mut window = Window::new(Role::Viewer);
    window.keys("U");
    window.retype("Tester", "Zoë");
    assert_eq!(window.commands(), [json!({"cmd": "rename", "name": "Zoë"})]);
    window.serve(reply_of_server);
    window.retype("Tester", "Host");
    window.serve(|_| refusal("invalid"));
    assert_eq!(window.platform_requests, [PlatformRequest::RememberName("Zoë".into())]);
}

#[test]
fn a_host_changes_a_players_role_undoes_their_work_and_removes_them() {
    let mut window = on_tab("U", "Here");
    ["Vandal", "Viewer", "Undo their work", "Remove"].into_iter().for_each(|it| window.click(it));
    let expected = [
        json!({"cmd": "set_role", "player": 7, "role": "viewer"}),
        json!({"cmd": "undo", "player": 7}),
        json!({"cmd": "kick", "player": 7}),
    ];
    assert_eq!(window.commands(), expected);
}

#[test]
fn a_host_opens_and_visits_a_room_and_closes_it_only_with_two_clicks() {
    let mut window = on_tab("U", "Rooms");
    window.click_at(window.find("New room").center() + vec2(180.0, 0.0));
    window.frame([Event::Text("Group 2".into())].into_iter().chain(stroke("Enter")));
    ["lab", "Visit", "Close"].into_iter().for_each(|text| window.click(text));
    assert_eq!(window.commands(), [json!({"cmd": "open_room", "name": "group-2"})]);
    let lab: RoomName = "lab".parse().unwrap();
    assert_eq!(window.platform_requests, [PlatformRequest::Visit(lab)]);
    window.click("Really?");
    assert_eq!(window.commands()[1], json!({"cmd": "close_room", "name": "lab"}));
}

#[test]
fn a_preset_a_file_clear_paint_and_reset_each_offer_to_be_taken_back() {
    let drop_file =
        |window: &mut Window| window.app.handle(PlatformEvent::Read(Ok(Box::default())));
    let ways: [&dyn Fn(&mut Window); 4] = [
        &|window| window.click("Gas"),
        &drop_file,
        &|window| window.click("Clear paint"),
        &|window| window.click("Reset"),
    ];
    for replace in ways {
        let mut window = on_tab("H", "Presets");
        replace(&mut window);
        window.frame([]);
        window.serve(reply_of_server);
        window.sent.clear();
        window.click("Take it back");
        window.serve(reply_of_server);
        assert!(!window.shows("Take it back"));
        window.keys("Y");
        let (rewind, resume) =
            (|mark| json!({"cmd": "rewind", "mark": mark}), json!({"cmd": "resume"}));
        assert_eq!(window.commands(), [rewind(41), resume.clone(), rewind(42), resume]);
    }
}

#[test]
fn a_player_is_told_that_a_reset_stays_and_can_then_undo_what_came_before() {
    let mut window = Window::new(Role::Player);
    window.keys("Space");
    window.serve(reply_of_server);
    assert!(!window.shows("Take it back"));
    window.keys("Z");
    assert!(window.kinds() == ["reset"] && window.shows("Only a host"));
    window.keys("Z");
    assert_eq!(window.kinds(), ["reset", "undo"]);
}

#[test]
fn the_timeline_follows_the_hand_back_and_forth_with_one_rewind_at_a_time() {
    let mut window = on_tab("H", "Time");
    let end = window.find("now").right_center() + vec2(-8.0, 28.0);
    let at = |points: f32| Event::PointerMoved(end - vec2(points, 0.0));
    window.frame([at(100.0), button(end - vec2(100.0, 0.0), true)]);
    [150.0, 200.0].into_iter().for_each(|points| window.frame([at(points)]));
    window.change_settings(|settings| settings.paused = true);
    window.serve(reply_of_server);
    window.frame([at(-50.0)]);
    window.serve(reply_of_server);

    let [first, second, third] = &window.commands()[..] else { panic!("{:?}", window.commands()) };
    let [near, far] = [first, second].map(|rewind| rewind["ticks"].as_f64().unwrap());
    assert!(first["from"].is_null() && second["from"] == 42 && (far / near - 2.0).abs() < 0.1);
    assert_eq!(*third, json!({"cmd": "rewind", "ticks": 0, "from": 42}));
}

#[test]
fn the_top_bar_names_the_room_and_a_long_name_leaves_the_buttons_clear() {
    let mut window = Window::new(Role::Host);
    window.app.enter_room("w".repeat(32).parse().unwrap());
    join(&mut window.app.session, Role::Host, window.world.clone(), window.now);
    for width in [740.0, 844.0, 1024.0, 1280.0] {
        window.screen.x = width;
        window.wait(2 * FRAME);
        let (name, pause) = (window.find("www"), window.find(Action::Pause.label().icon));
        let (_, status) = window.texts.iter().find(|(text, _)| text.starts_with("1 ball")).unwrap();
        assert!(name.right() < status.left() && status.right() < pause.left(), "{width}");
    }
}

#[test]
fn a_visit_keeps_the_offer_of_unsaved_work_and_has_a_way_back_from_a_closed_room() {
    let mut window = on_tab("U", "Rooms");
    window.app.recovered = Some("kept.json".into());
    let visit = |window: &mut Window, room: &str| {
        window.app.enter_room(room.parse().unwrap());
        window.unanswered.clear();
        join(&mut window.app.session, Role::Host, window.world.clone(), window.now);
        window.wait(2 * FRAME);
        window.serve(reply_of_server);
    };
    window.screen = vec2(390.0, 844.0);
    visit(&mut window, "lab");
    assert!(window.shows("Room lab") && window.shows("New room") && !window.shows("kept.json"));

    window.disconnect(Disconnect::refused(404, "there is no room named lab"));
    window.click("Go back to the first room");
    assert_eq!(window.platform_requests, [PlatformRequest::Visit(RoomName::main())]);
    visit(&mut window, "main");
    assert!(window.shows("kept.json"));
}
