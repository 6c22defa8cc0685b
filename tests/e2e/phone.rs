//! One browser tab with the touch screen of a phone, whichever browser shows it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    harness::{Client, eventually},
    screen::{Point, Rgb, Screenshot},
};

/// The screen's width and height, in CSS pixels.
pub const SCREEN: [u32; 2] = [390, 640];
/// Physical pixels for each CSS pixel.
pub const DENSITY: f64 = 2.0;

/// What each browser does through its own remote protocol. Points are in CSS pixels.
pub trait Phone {
    /// Starts the browser with a blank tab.
    fn launch() -> Self;

    /// Moves the tab to a screen with this many physical pixels for each CSS pixel.
    fn set_density(&mut self, density: f64);

    fn navigate(&mut self, url: &str);

    /// Runs a script in the page, and gives its value. An exception fails the test.
    fn evaluate(&mut self, script: &str) -> Value;

    /// Puts fingers down at the first of `frames`, moves them through the rest, and lifts them.
    fn swipe<const FINGERS: usize>(&mut self, frames: &[[Point; FINGERS]]);

    /// The page as a PNG, in base64.
    fn capture(&mut self) -> Value;

    /// Opens a blank tab in front of this one.
    fn hide(&mut self);

    fn come_to_front(&mut self);

    /// Starts the browser, and waits until the page at `url` shows the world.
    fn open(url: &str) -> Self
    where
        Self: Sized,
    {
        let mut phone = Self::launch();
        phone.visit(url);
        phone.wait_for("the page shows the world", &[]);
        phone
    }

    fn visit(&mut self, url: &str) {
        self.navigate(url);
        let status = "((p) => p?.hidden || p?.textContent)(document.getElementById('status'))";
        eventually("the client has started", || {
            let status = self.evaluate(status);
            assert!(!status.to_string().contains("stopped"), "{status}");
            (status == true).then_some(())
        });
    }

    /// Where these points of the world are on the screen.
    fn locate<const N: usize>(&mut self, points: [Point; N]) -> [Point; N] {
        let world = eventually("the world shows", || self.screenshot().world());
        points.map(|point| world.on_screen(point).map(|px| px / DENSITY))
    }

    fn screenshot(&mut self) -> Screenshot {
        Screenshot::from_png(&BASE64_STANDARD.decode(self.capture().as_str().unwrap()).unwrap())
    }

    #[track_caller]
    fn wait_for(&mut self, what: &str, expected: &[(Point, Rgb)]) {
        eventually(what, || self.screenshot().shows(expected).then_some(()));
    }
}

/// Sends a request and gives its result. DevTools and WebDriver BiDi frame these alike.
#[track_caller]
pub fn call(browser: &mut Client, mut request: Value) -> Value {
    request["id"] = json!(1);
    browser.send(&request);
    let mut messages = std::iter::repeat_with(|| browser.receive());
    let mut reply = messages.find(|message| message["id"] == 1).unwrap();
    assert!(reply["error"].is_null(), "{}: {reply}", request["method"]);
    reply["result"].take()
}
