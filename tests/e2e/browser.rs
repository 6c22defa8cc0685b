//! The real page, in each browser. `.ci/web` installs what these need, and runs them.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::{
    harness::{Home, Process, Server, eventually, number},
    phone::{DENSITY, Phone},
    screen::{BACKGROUND, BLUE, Desktop, INK, Point, RED, RED_BALL, scene},
};

/// Where the Draw tool's button is on the phone's screen.
const DRAW_BUTTON: Point = [131.0, 608.0];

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
    an_invite_link_works_under_a_proxys_sub_path,
    only_an_exception_of_its_own_stops_the_page,
);

fn open<P: Phone>(server: &Server) -> P {
    P::open(&format!("http://{}/", server.address))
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
    assert!((100_000.0..=1_500_000.0).contains(&download), "{download} bytes");
    assert_eq!(number(&phone.evaluate("canvas.width / innerWidth")), DENSITY);

    let fitted = phone.screenshot().count(RED);
    let [[x, y]] = phone.locate([RED_BALL]);
    phone.swipe(&[20.0, 21.0, 30.0, 45.0, 60.0, 61.0].map(|gap| [[x - gap, y], [x + gap, y]]));
    eventually("the ball is larger", || (phone.screenshot().count(RED) > 3 * fitted).then_some(()));
    assert_eq!(server.client().balls().len(), 2, "a pinch is no tap");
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
    phone.evaluate(&format!(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File([JSON.stringify({moved})], 'größer.json'));
         dispatchEvent(new DragEvent('drop', {{ dataTransfer }}))"
    ));
    phone.wait_for("the new scene shows", &[([400.0, RED_BALL[1]], RED), (RED_BALL, BACKGROUND)]);
}

fn an_invite_link_works_under_a_proxys_sub_path<P: Phone>() {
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

    let mut phone = P::open(&format!("{url}?token={token}&name=%3Cb%3Ecaf%C3%A9"));
    let tap = phone.locate([[300.0, 200.0]]);
    phone.swipe(&[tap]);
    phone.wait_for("a tap has added a ball", &[([300.0, 200.0], BLUE)]);
    let players = server.client_with(token).cmd("players")["players"].take();
    assert_eq!([&players[0]["name"], &players[0]["role"]], ["<b>café", "player"]);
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
