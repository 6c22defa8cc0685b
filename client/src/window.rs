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

use std::{fs, path::Path, time::Duration};

use ballpit_protocol::{Command, command::Load, scene_file};
use macroquad::{DroppedFile, input::get_dropped_files, miniquad::conf::Conf, window::next_frame};

pub use self::{
    app::{App, Frame},
    paint::Batch,
    platform::*,
};
use self::{input::Input, render::Renderer};
use crate::session::{Session, Tone};

/// While nothing moves, frames last for this share of the time that nothing has, up to a limit:
/// the first sign of life may have to wait for the next one.
const DOZING: f64 = 0.02;
const LONGEST_FRAME: Duration = Duration::from_millis(200);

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
        load_dropped_file(&mut app.session);
        let frame = app.frame(input.take(), platform.now());
        app.session.take_outbox().into_iter().for_each(|message| platform.send(message));

        frame.errands.iter().for_each(|errand| platform.run_errand(errand, &mut app.session));
        input.show_cursor(frame.cursor);
        renderer.draw(&frame);
        platform.pace(frame.still_for.mul_f64(DOZING).min(LONGEST_FRAME));
        next_frame().await;
    }
}

fn load_dropped_file(session: &mut Session) {
    let Some(DroppedFile { path: Some(path), bytes }) = get_dropped_files().pop() else { return };
    // A page is handed the dropped file, and cannot read a terrain that lies beside it.
    let read = |wanted: &Path| {
        bytes.clone().filter(|_| path == wanted).map_or_else(|| fs::read(wanted), Ok)
    };
    match scene_file::open(&path, read) {
        Ok(opened) => {
            session.send(&Command::Load(Load::Scene { scene: Box::new(opened.scene) }));
        }
        Err(refusal) => session.notify(Tone::Trouble, refusal),
    }
}
