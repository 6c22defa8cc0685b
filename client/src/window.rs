//! The window, on the desktop and in the browser.
//!
//! ```text
//! link ──events──▶ Session ──▶ App::frame ──shapes──▶ Renderer
//!   ▲                 │            ▲
//!   └────commands─────┘          Input
//! ```
//!
//! [`App`] is all of the behaviour, and touches neither the screen nor the network. What differs
//! between the desktop and the browser is in the one `platform` module that is compiled.

mod action;
mod app;
mod camera;
mod ground;
mod input;
mod paint;
#[cfg_attr(target_arch = "wasm32", path = "window/browser.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "window/desktop.rs")]
mod platform;
mod render;
#[cfg(test)]
mod tests;
mod tools;
mod ui;
mod world;

use macroquad::{miniquad::conf::Conf, window::next_frame};

pub use self::{
    app::{App, Frame},
    paint::Batch,
    platform::*,
};
use self::{input::Input, render::Renderer};
use crate::session::Tone;

/// Opens the window. On the desktop this returns when it closes, and in a page at once.
fn launch(platform: impl FnOnce() -> Platform + 'static) {
    let miniquad_conf = Conf {
        window_title: "Ballpit".into(),
        window_width: 1280,
        window_height: 800,
        high_dpi: true,
        icon: Some(ui::logo::icon()),
        ..Conf::default()
    };
    let conf = macroquad::conf::Conf { miniquad_conf, ..Default::default() };
    macroquad::Window::from_config(conf, async move { run(platform()).await });
}

async fn run(mut platform: Platform) {
    let (mut app, mut input, mut renderer) = (App::default(), Input::new(), Renderer::new());
    while platform.is_open() {
        platform.receive(&mut app.session);
        let frame = app.frame(input.take(), platform.now());
        app.session.take_outbox().into_iter().for_each(|message| platform.send(message));

        if let Some(text) = &frame.copied {
            platform.copy(text);
        }
        if let Some(scene) = app.session.readings.saved.take() {
            match platform.save(&scene) {
                Ok(place) => app.session.notify(Tone::News, format!("Saved the scene to {place}")),
                Err(error) => app.session.notify(Tone::Trouble, format!("cannot save: {error}")),
            }
        }
        input.show_cursor(frame.cursor);
        renderer.draw(&frame);
        next_frame().await;
        platform.pace(frame.still);
    }
}
