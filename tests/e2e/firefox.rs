//! Firefox, driven through WebDriver BiDi. It runs under Xvfb, where Mesa draws its WebGL.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{
    harness::{Client, Process, eventually},
    phone::{self, DENSITY, Phone, SCREEN},
    screen::{Desktop, Point},
};

/// The remote agent itself switches off updates, telemetry and the first-run pages.
const PREFERENCES: &str = r#"
    user_pref("dom.w3c_touch_events.enabled", 1);
    user_pref("webgl.force-enabled", true);
"#;

pub struct Firefox {
    bidi: Client,
    tab: Value,
    browser: Process,
    _desktop: Desktop,
}

impl Firefox {
    /// Calls `method` on the tab.
    #[track_caller]
    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["context"] = self.tab.clone();
        phone::call(&mut self.bidi, json!({"method": method, "params": params}))
    }

    /// Performs one action with each finger, all at once.
    fn touch(&mut self, actions: &[Value]) {
        let finger = |(id, action): (usize, &Value)| {
            let (id, touch) = (id.to_string(), json!({"pointerType": "touch"}));
            json!({"type": "pointer", "id": id, "parameters": touch, "actions": [action]})
        };
        let fingers: Vec<_> = actions.iter().enumerate().map(finger).collect();
        self.call("input.performActions", json!({ "actions": fingers }));
    }
}

fn new_tab(bidi: &mut Client) -> Value {
    let request = json!({"method": "browsingContext.create", "params": {"type": "tab"}});
    phone::call(bidi, request)["context"].take()
}

impl Phone for Firefox {
    fn launch() -> Self {
        let desktop = Desktop::new();
        fs::create_dir(desktop.home.path("profile")).unwrap();
        desktop.home.write("profile/user.js", PREFERENCES);
        let mut command = desktop.program(&std::env::var("FIREFOX").unwrap_or("firefox".into()));
        command.args(["--no-remote", "--remote-debugging-port=0", "--profile"]);
        command.arg(desktop.home.path("profile")).stdout(Stdio::null()).stderr(Stdio::null());
        let browser = Process(command.spawn().expect("firefox is on the PATH, or in FIREFOX"));
        let mut bidi = eventually("Firefox listens", || {
            let file = fs::read(desktop.home.path("profile/WebDriverBiDiServer.json")).ok()?;
            let server: Value = serde_json::from_slice(&file).ok()?;
            let address = format!("127.0.0.1:{}", server["ws_port"]);
            Client::connect(&address, &format!("ws://{address}/session"), &[]).ok()
        });
        phone::call(&mut bidi, json!({"method": "session.new", "params": {"capabilities": {}}}));

        let tab = new_tab(&mut bidi);
        let mut phone = Self { bidi, tab, browser, _desktop: desktop };
        phone.set_density(DENSITY);
        phone
    }

    fn set_density(&mut self, density: f64) {
        let [width, height] = SCREEN;
        let screen =
            json!({"viewport": {"width": width, "height": height}, "devicePixelRatio": density});
        self.call("browsingContext.setViewport", screen);
    }

    fn navigate(&mut self, url: &str) {
        self.call("browsingContext.navigate", json!({"url": url, "wait": "interactive"}));
    }

    /// Only a number, a string or a boolean comes back as plain JSON.
    fn evaluate(&mut self, script: &str) -> Value {
        let params =
            json!({"expression": script, "target": {"context": self.tab}, "awaitPromise": true});
        let mut outcome = self.call("script.evaluate", params);
        assert_eq!(outcome["type"], "success", "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    fn swipe<const FINGERS: usize>(&mut self, frames: &[[Point; FINGERS]]) {
        let move_to =
            |[x, y]: Point| json!({"type": "pointerMove", "x": x.round(), "y": y.round()});
        for (index, fingers) in frames.iter().enumerate() {
            self.touch(&fingers.map(move_to));
            if index == 0 {
                self.touch(&vec![json!({"type": "pointerDown", "button": 0}); FINGERS]);
            } else {
                // Chromium delivers each move in a frame of its own, as a real screen does.
                self.evaluate("new Promise(requestAnimationFrame)");
            }
        }
        self.touch(&vec![json!({"type": "pointerUp", "button": 0}); FINGERS]);
    }

    fn capture(&mut self) -> Value {
        self.call("browsingContext.captureScreenshot", json!({}))["data"].take()
    }

    fn hide(&mut self) {
        new_tab(&mut self.bidi);
    }

    fn come_to_front(&mut self) {
        self.call("browsingContext.activate", json!({}));
    }
}

impl Drop for Firefox {
    /// Its other processes end when this one does.
    fn drop(&mut self) {
        self.browser.signal("TERM");
        let _ = self.browser.0.wait();
    }
}
