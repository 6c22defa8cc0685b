//! Headless Chromium, driven through its DevTools protocol.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, Process, eventually},
    phone::{self, DENSITY, Phone, SCREEN},
    screen::Point,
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

pub struct Chromium {
    devtools: Client,
    tab: Value,
    /// This is absent until the tab is attached, and calls then go to the browser as a whole.
    session: Option<Value>,
    browser: Process,
    _home: Home,
}

impl Chromium {
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        phone::call(&mut self.devtools, request)
    }

    fn new_tab(&mut self) -> Value {
        self.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take()
    }
}

impl Phone for Chromium {
    fn launch() -> Self {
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
        phone.set_density(DENSITY);
        phone.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true}));
        phone
    }

    fn set_density(&mut self, density: f64) {
        let [width, height] = SCREEN;
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": density, "mobile": true});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    fn navigate(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
    }

    fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    fn swipe<const FINGERS: usize>(&mut self, frames: &[[Point; FINGERS]]) {
        for (index, fingers) in frames.iter().enumerate() {
            let point = |(id, [x, y]): (usize, &Point)| json!({"id": id, "x": x, "y": y});
            let points: Vec<_> = fingers.iter().enumerate().map(point).collect();
            let kind = if index == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points}));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
    }

    fn capture(&mut self) -> Value {
        self.call("Page.captureScreenshot", json!({"optimizeForSpeed": true}))["data"].take()
    }

    fn hide(&mut self) {
        self.new_tab();
    }

    fn come_to_front(&mut self) {
        self.call("Target.activateTarget", json!({"targetId": self.tab}));
    }
}

impl Drop for Chromium {
    /// Asked politely, Chromium also ends the processes that it started.
    fn drop(&mut self) {
        self.browser.signal("TERM");
        let _ = self.browser.0.wait();
    }
}
