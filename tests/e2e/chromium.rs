//! Headless Chromium, driven through its DevTools protocol.

use std::{fs, process::Stdio};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, Process, eventually},
    screen::{Point, Rgb, Screenshot},
};

const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-port=0",
    "--user-data-dir=profile",
    "--no-first-run",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
];

/// One tab, with the screen of a phone.
pub struct Phone {
    devtools: Client,
    tab: Value,
    /// Absent for a call to the browser as a whole.
    session: Option<Value>,
    browser: Process,
    _home: Home,
}

impl Phone {
    pub const DENSITY: f64 = 2.0;

    pub fn open(url: &str) -> Self {
        let mut phone = Self::blank();
        phone.visit(url);
        phone.wait_for("the page shows the world", &[]);
        phone
    }

    pub fn blank() -> Self {
        let home = Home::new();
        let mut command = home.program(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
        // Its sandbox refuses to start as root.
        let is_root = home.program("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        command.args(FLAGS).args(is_root.then_some("--no-sandbox")).stderr(Stdio::null());
        let browser = Process(command.spawn().expect("chromium is on the PATH, or in CHROMIUM"));
        let devtools = eventually("Chromium listens", || {
            let text = fs::read_to_string(home.path("profile/DevToolsActivePort")).ok()?;
            let (port, path) = text.split_once('\n')?;
            let address = format!("127.0.0.1:{port}");
            Client::connect(&address, &format!("ws://{address}{path}"), &[]).ok()
        });

        let mut phone = Self { devtools, tab: Value::Null, session: None, browser, _home: home };
        phone.tab = phone.new_tab();
        let attach = json!({"targetId": phone.tab, "flatten": true});
        phone.session = Some(phone.call("Target.attachToTarget", attach)["sessionId"].take());
        let screen = json!({"width": 390, "height": 640, "deviceScaleFactor": Self::DENSITY, "mobile": true});
        phone.call("Emulation.setDeviceMetricsOverride", screen);
        phone.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true}));
        phone
    }

    pub fn visit(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
        let started = "document.getElementById('status')?.hidden";
        eventually("the client has started", || (self.evaluate(started) == true).then_some(()));
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.devtools.say(request);
        let mut messages = std::iter::repeat_with(|| self.devtools.hear());
        let mut reply = messages.find(|message| message["id"] == 1).unwrap();
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    /// Opens a blank tab in front.
    pub fn new_tab(&mut self) -> Value {
        self.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take()
    }

    pub fn come_to_front(&mut self) {
        self.call("Target.activateTarget", json!({"targetId": self.tab}));
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    /// Puts fingers down at the first of `frames`, moves them through the rest, and lifts them.
    /// The points are in the page's own px.
    pub fn swipe<const FINGERS: usize>(&mut self, frames: &[[Point; FINGERS]]) {
        for (index, fingers) in frames.iter().enumerate() {
            let point = |(id, [x, y]): (usize, &Point)| json!({"id": id, "x": x, "y": y});
            let points: Vec<_> = fingers.iter().enumerate().map(point).collect();
            let kind = if index == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    /// Where these points of the world are, in the page's own px.
    pub fn locate<const N: usize>(&mut self, points: [Point; N]) -> [Point; N] {
        let world = eventually("the world shows", || self.screenshot().world());
        points.map(|point| world.on_screen(point).map(|px| px / Self::DENSITY))
    }

    pub fn screenshot(&mut self) -> Screenshot {
        let data =
            self.call("Page.captureScreenshot", json!({"optimizeForSpeed": true}))["data"].take();
        Screenshot::from_png(&BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap())
    }

    #[track_caller]
    pub fn wait_for(&mut self, what: &str, expected: &[(Point, Rgb)]) {
        eventually(what, || self.screenshot().shows(expected).then_some(()));
    }
}

impl Drop for Phone {
    /// Asked politely, Chromium also ends the processes that it started.
    fn drop(&mut self) {
        self.browser.signal("TERM");
        let _ = self.browser.0.wait();
    }
}
