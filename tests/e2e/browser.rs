//! The real page, in each browser. `.ci/web` installs what these need, and runs them.

use std::net::{TcpListener, TcpStream};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    harness::{Home, Process, Server, eventually, number, terrain},
    phone::{DENSITY, Phone},
    screen::{BACKGROUND, BLUE, Desktop, INK, Point, RED, RED_BALL, scene},
};

/// Where these controls are on the phone's screen.
const DRAW_BUTTON: Point = [111.0, 608.0];
const ERASE_BALLS_CHIP: Point = [304.0, 552.0];
const HERE_TAB: Point = [150.0, 346.0];
const NAME_FIELD: Point = [280.0, 388.0];

/// Makes a test for each browser of each function.
macro_rules! in_each_browser {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs the web feature, Chromium, Xvfb, xdotool and nginx"]
            fn chromium() {
                super::$test::<crate::chromium::Chromium>();
            }

            #[test]
            #[ignore = "needs the web feature, Firefox, Xvfb, xdotool and nginx"]
            fn firefox() {
                super::$test::<crate::firefox::Firefox>();
            }
        }
    )+};
}

in_each_browser!(
    a_stroke_drawn_in_the_page_appears_in_the_window_and_the_other_way_round,
    the_page_is_small_and_sharp_and_zooms_with_two_fingers,
    a_hidden_tab_drops_the_stream_and_returns_to_the_present,
    an_idle_page_slows_down_and_wakes_for_a_tap,
    a_dropped_scene_file_is_loaded,
    a_dropped_scene_takes_the_png_that_comes_with_it_and_can_be_taken_back,
    at_four_frames_a_second_a_tap_erases_and_a_flick_throws,
    the_keys_work_in_any_layout_and_the_browser_keeps_its_own,
    a_new_name_needs_no_reload_and_a_silent_link_is_replaced_as_the_same_player,
    a_visitor_is_told_to_get_an_invite_and_its_link_works_under_a_proxys_sub_path,
    only_an_exception_of_its_own_stops_the_page,
);

fn open<P: Phone>(server: &Server) -> P {
    P::open(&format!("http://{}/", server.address))
}

/// Presses and releases the key at `code` that types `key`. Says whether the page kept it from
/// the browser.
fn press(phone: &mut impl Phone, code: &str, key: &str, modifiers: &[&str]) -> bool {
    let mut init = json!({"code": code, "key": key, "bubbles": true, "cancelable": true});
    modifiers.iter().for_each(|modifier| init[format!("{modifier}Key")] = true.into());
    let send = |kind| format!("canvas.dispatchEvent(new KeyboardEvent('{kind}', {init}))");
    phone.evaluate(&format!("[{}, {}][0]", send("keydown"), send("keyup"))) == false
}

fn drop_files(phone: &mut impl Phone, files: &[(&str, &[u8])]) {
    let files = files.iter().map(|(name, bytes)| json!([name, BASE64_STANDARD.encode(bytes)]));
    phone.evaluate(&format!(
        "{{ const dataTransfer = new DataTransfer();
           for (const [name, data] of {}) {{
             dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
           }}
           dispatchEvent(new DragEvent('drop', {{ dataTransfer }})) }}",
        Value::from_iter(files)
    ));
}

/// Waits until the page has drawn a few frames, and so has dealt with all input.
fn settle(phone: &mut impl Phone) {
    let frames = "frames_drawn";
    phone.evaluate(
        "window.frames_drawn ??= (gl.clear = ((clear) => (mask) => (frames_drawn++, clear(mask)))(gl.clear.bind(gl)), 0)",
    );
    let start = number(&phone.evaluate(frames));
    eventually("it has drawn", || (number(&phone.evaluate(frames)) >= start + 4.0).then_some(()));
}

fn a_stroke_drawn_in_the_page_appears_in_the_window_and_the_other_way_round<P: Phone>() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, mut phone) = (desktop.join(&server, &[]), open::<P>(&server));

    phone.swipe(&[[DRAW_BUTTON]]);
    let [from, to] = phone.locate([[100.0, 250.0], [300.0, 250.0]]);
    phone.swipe(&[[from], [to]]);
    desktop.wait_for("the page's stroke is in the window", &[([200.0, 250.0], INK)]);

    desktop.mouse(&[([450.0, 100.0], "key d mousedown 1"), ([450.0, 300.0], "mouseup 1")]);
    phone.wait_for("the window's stroke is in the page", &[([450.0, 200.0], INK)]);
}

fn the_page_is_small_and_sharp_and_zooms_with_two_fingers<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let mut phone = open::<P>(&server);
    let sizes =
        "performance.getEntries().reduce((sum, file) => sum + (file.encodedBodySize ?? 0), 0)";
    let download = number(&phone.evaluate(sizes));
    assert!((100_000.0..=1_600_000.0).contains(&download), "{download} bytes");
    assert_eq!(number(&phone.evaluate("canvas.width / innerWidth")), DENSITY);

    let fitted = phone.screenshot().count(RED);
    let [[x, y]] = phone.locate([RED_BALL]);
    phone.swipe(&[20.0, 21.0, 30.0, 45.0, 60.0, 61.0].map(|gap| [[x - gap, y], [x + gap, y]]));
    eventually("the ball is larger", || (phone.screenshot().count(RED) > 3 * fitted).then_some(()));
    assert_eq!(server.client().balls().len(), 2, "a pinch is no tap");

    // On another screen, the button is where it was.
    phone.set_density(1.0);
    eventually("it has fewer pixels", || {
        (phone.evaluate("canvas.width == innerWidth") == true).then_some(())
    });
    settle(&mut phone);
    phone.swipe(&[[DRAW_BUTTON]]);
    settle(&mut phone);
    phone.swipe(&[[[200.0, 300.0]]]);
    server.viewer().snapshot(|snapshot| snapshot.paint.tiles().next().is_some());
}

fn a_hidden_tab_drops_the_stream_and_returns_to_the_present<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let (mut phone, mut client) = (open::<P>(&server), server.client());
    let players = client.cmd("players")["players"].take();
    phone.evaluate(
        "restarts = 0; const send = WebSocket.prototype.send;
         WebSocket.prototype.send = function (data) {
           restarts += typeof data !== 'string';
           send.call(this, data);
         }",
    );
    // Firefox on a desktop still gives a hidden tab some frames, and the page then keeps up.
    phone.evaluate(
        "const request = requestAnimationFrame;
         requestAnimationFrame = (draw) =>
           request(function wait() { document.hidden ? request(wait) : draw(); }); 0",
    );
    phone.hide();
    eventually("the tab is hidden", || (phone.evaluate("document.hidden") == true).then_some(()));

    // Twice as long as the page keeps what it has not drawn.
    client.cmd("resume");
    eventually("4 s have passed", || (number(&client.cmd("stats")["time"]) > 4.0).then_some(()));
    let id = client.balls()[0]["id"].take();
    client.ok(json!({"cmd": "edit", "ids": [id], "x": 400, "y": 250}));
    client.ok(json!({"cmd": "paint", "points": [[100, 300]], "radius": 20, "color": "#0000ff"}));

    phone.come_to_front();
    let present = [([400.0, 250.0], RED), (RED_BALL, BACKGROUND), ([100.0, 300.0], BLUE)];
    phone.wait_for("the present shows", &present);
    assert!(number(&phone.evaluate("restarts")) >= 1.0, "it replayed what it had missed");
    assert_eq!(client.cmd("players")["players"], players, "it kept its connection");
}

fn an_idle_page_slows_down_and_wakes_for_a_tap<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let mut phone = open::<P>(&server);
    phone.evaluate(
        "longestDelay = 0; const set = setTimeout;
         setTimeout = (callback, ms) => (longestDelay = Math.max(longestDelay, ms % 1000), set(callback, ms))",
    );
    eventually("it slows down", || (number(&phone.evaluate("longestDelay")) > 50.0).then_some(()));
    let tap = phone.locate([[300.0, 200.0]]);
    phone.swipe(&[tap]);
    phone.wait_for("a tap has added a ball", &[([300.0, 200.0], BLUE)]);
}

fn a_dropped_scene_file_is_loaded<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let (mut phone, mut moved) = (open::<P>(&server), scene());
    moved["balls"][0]["x"] = 400.into();
    drop_files(&mut phone, &[("größer.json", moved.to_string().as_bytes())]);
    phone.wait_for("the new scene shows", &[([400.0, RED_BALL[1]], RED), (RED_BALL, BACKGROUND)]);
}

fn a_dropped_scene_takes_the_png_that_comes_with_it_and_can_be_taken_back<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let (mut phone, mut with_shelf) = (open::<P>(&server), scene());
    with_shelf["terrain"] = "art/shelf.png".into();
    let (png, text) =
        (terrain(640, 360, |x, y| x / 100 == 4 && y / 40 == 7), with_shelf.to_string());
    drop_files(&mut phone, &[("Shelf.png", &png), ("shelf.json", text.as_bytes())]);
    phone.wait_for("the terrain shows", &[([450.0, 300.0], [78, 148, 42])]);
    settle(&mut phone);
    press(&mut phone, "KeyZ", "z", &[]);
    phone.wait_for("it has gone", &[([450.0, 300.0], BACKGROUND), (RED_BALL, RED)]);
}

fn at_four_frames_a_second_a_tap_erases_and_a_flick_throws<P: Phone>() {
    let mut lively = scene();
    lively["restitution"] = 1.into();
    let server = Home::new().serve_scene(lively, &[]);
    let (mut phone, mut client) = (open::<P>(&server), server.client());
    client.cmd("resume");
    let [red, past, blue] = phone.locate([RED_BALL, [400.0, RED_BALL[1]], [560.0, 60.0]]);
    press(&mut phone, "KeyE", "e", &[]);
    settle(&mut phone);
    phone.swipe(&[[ERASE_BALLS_CHIP]]);
    phone.evaluate(
        "{ const request = requestAnimationFrame; let timer;
           importObject.env.sapp_schedule_update = () =>
             (timer ??= setTimeout(() => ((timer = undefined), request(animation)), 250)); }; 0",
    );
    settle(&mut phone);

    phone.swipe(&[[blue]]);
    eventually("the tap has erased a ball", || (client.balls().len() == 1).then_some(()));
    press(&mut phone, "KeyG", "g", &[]);
    phone.swipe(&[[red], [past]]);
    let is_thrown = |ball: &Value| number(&ball["vx"]).abs() > 300.0 && number(&ball["x"]) > 450.0;
    eventually("the ball flies past the hand", || is_thrown(&client.balls()[0]).then_some(()));
}

fn the_keys_work_in_any_layout_and_the_browser_keeps_its_own<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let mut phone = open::<P>(&server);
    let dot = [300.0, 200.0];
    press(&mut phone, "KeyD", "в", &[]);
    let tap = phone.locate([dot]);
    phone.swipe(&[tap]);
    phone.wait_for("a Russian D has chosen the brush", &[(dot, INK)]);
    assert!(press(&mut phone, "KeyY", "z", &["ctrl"]));
    phone.wait_for("a German Ctrl+Z has undone the dot", &[(dot, BACKGROUND)]);
    assert!(press(&mut phone, "KeyZ", "Z", &["meta", "shift"]));
    phone.wait_for("Cmd+Shift+Z has redone it", &[(dot, INK)]);

    assert!(!press(&mut phone, "F5", "F5", &[]) && !press(&mut phone, "KeyL", "l", &["ctrl"]));
    let stops = (0..40).position(|_| {
        settle(&mut phone);
        !press(&mut phone, "Tab", "Tab", &[])
    });
    assert!(stops.is_some_and(|stops| stops > 10), "Tab leaves after the last control: {stops:?}");
}

fn a_new_name_needs_no_reload_and_a_silent_link_is_replaced_as_the_same_player<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let (mut phone, mut client) = (open::<P>(&server), server.client());
    let id = client.cmd("players")["players"][0]["id"].take();
    // The page waits a tenth as long as usual for an answer.
    phone.evaluate(
        "prompt = () => 'Zoë'; sockets = 0;
         WebSocket = class extends WebSocket { constructor(...args) { super(...args); sockets++; } };
         const set = setTimeout; setTimeout = (call, ms) => set(call, ms == 15000 ? 1500 : ms); 0",
    );
    press(&mut phone, "KeyU", "u", &[]);
    for control in [HERE_TAB, NAME_FIELD] {
        settle(&mut phone);
        settle(&mut phone);
        phone.swipe(&[[control]]);
    }
    let mut names_of_id = || {
        let players = client.cmd("players")["players"].take();
        let own = players.as_array().unwrap().iter().filter(|player| player["id"] == id);
        Vec::from_iter(own.map(|player| player["name"].clone()))
    };
    eventually("the name has changed", || (names_of_id() == ["Zoë"]).then_some(()));
    press(&mut phone, "Escape", "Escape", &[]);
    let before = number(&phone.evaluate("sockets"));

    server.process.signal("STOP");
    eventually("it tries again", || (number(&phone.evaluate("sockets")) > before).then_some(()));
    server.process.signal("CONT");
    phone.wait_for("the world is back", &[(RED_BALL, RED)]);
    assert_eq!(names_of_id(), ["Zoë"]);
}

fn a_visitor_is_told_to_get_an_invite_and_its_link_works_under_a_proxys_sub_path<P: Phone>() {
    let home = Home::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (url, token) = (format!("http://{proxy}/pit/"), "a-token-for-the-players");
    let server = home.serve_scene(scene(), &["--public-url", &url, "--player-token", token]);
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path .;"));
    home.write(
        "nginx.conf",
        format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; {} server {{ listen {proxy}; location /pit/ {{
               proxy_pass http://{}/;
               proxy_http_version 1.1;
               proxy_set_header Upgrade $http_upgrade;
               proxy_set_header Connection upgrade;
             }} }} }}",
            temporary.concat(),
            server.address,
        ),
    );
    let mut nginx = home.program("nginx");
    let _nginx =
        Process(nginx.args(["-p", ".", "-c", "nginx.conf", "-e", "stderr"]).spawn().unwrap());
    eventually("nginx listens", || TcpStream::connect(proxy).ok());

    // This reads what the page tells the client, whose clock it hurries on to the next attempt.
    let mut phone = P::launch();
    phone.visit(&url);
    phone.evaluate(
        "told = ''; const encode = TextEncoder.prototype.encode;
         TextEncoder.prototype.encode = function (text) { told += text; return encode.call(this, text); };
         const now = performance.now.bind(performance); performance.now = () => 20 * now(); 0",
    );
    eventually("it says what to do", || {
        phone.evaluate("told").as_str()?.contains("ask its host for an invite link").then_some(())
    });

    // The name is one character too long.
    phone.visit(&format!("{url}?token={token}&name=%3Cb%3Ecaf%C3%A9{}", "x".repeat(26)));
    let tap = phone.locate([[300.0, 200.0]]);
    phone.swipe(&[tap]);
    phone.wait_for("a tap has added a ball", &[([300.0, 200.0], BLUE)]);
    let players = server.client_with(token).cmd("players")["players"].take();
    assert_eq!(
        [&players[0]["name"], &players[0]["role"]],
        [&format!("<b>café{}", "x".repeat(25)), "player"]
    );
}

fn only_an_exception_of_its_own_stops_the_page<P: Phone>() {
    let server = Home::new().serve_scene(scene(), &[]);
    let mut phone = open::<P>(&server);
    // Browsers and extensions add scripts like this one, and some of them throw.
    phone.evaluate(
        "errors = 0; addEventListener('error', () => errors++);
         const script = document.createElement('script');
         script.textContent = 'window.ethereum.selectedAddress = undefined';
         document.body.append(script)",
    );
    assert_eq!(phone.evaluate("errors"), 1);
    let tap = phone.locate([[300.0, 200.0]]);
    phone.swipe(&[tap]);
    phone.wait_for("a tap has added a ball", &[([300.0, 200.0], BLUE)]);

    phone.evaluate("gl.clear = () => { throw new Error('<b>no GPU') }; 0");
    let status = "((p) => p.hidden ? '' : p.textContent)(document.getElementById('status'))";
    eventually("it says that it has stopped, and why", || {
        phone.evaluate(status).as_str()?.contains("has stopped (Error: <b>no GPU)").then_some(())
    });
}
