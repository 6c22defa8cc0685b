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
mod batch;
mod camera;
mod input;
mod panel;
#[cfg_attr(target_arch = "wasm32", path = "window/browser.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "window/desktop.rs")]
mod platform;
mod platform_request;
mod render;
mod spin_marks;
mod terrain;
#[cfg(test)]
mod tests;
mod tools;
mod ui;
mod world;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use ballpit_protocol::{Command, command::Load, scene_file};
use macroquad::{DroppedFile, input::get_dropped_files, miniquad::conf::Conf, window::next_frame};

pub use self::{
    app::{App, FrameOutput},
    batch::Batch,
    platform::*,
};
use self::{input::Input, render::Renderer};
use crate::session::{Session, Severity};

/// An idle window lowers its frame rate: a frame lasts for this share of the idle time. There is a
/// limit, because the first new input may have to wait for the next frame.
const IDLE_FRAME_SHARE: f64 = 0.02;
const LONGEST_FRAME: Duration = Duration::from_millis(200);

/// Opens the window. On the desktop this returns when it closes, and in a page at once.
fn launch(recovered: Option<PathBuf>, platform: impl FnOnce() -> Platform + 'static) {
    let miniquad_conf = Conf {
        window_title: "Ballpit".into(),
        window_width: 1280,
        window_height: 800,
        high_dpi: true,
        icon: Some(ui::logo::icon()),
        ..Conf::default()
    };
    let conf = macroquad::conf::Conf { miniquad_conf, ..Default::default() };
    macroquad::Window::from_config(conf, async move { run(platform(), recovered).await });
}

async fn run(mut platform: Platform, recovered: Option<PathBuf>) {
    let (mut app, mut input, mut renderer) = (App::default(), Input::new(), Renderer::new());
    app.recovered = recovered;
    while platform.is_open() {
        platform.receive(&mut app.session);
        if let Some(DroppedFile { path: Some(path), bytes }) = get_dropped_files().pop() {
            load_scene_file(&mut app.session, &path, bytes);
        }
        let frame = app.frame(input.take(), platform.now());
        app.session.take_outbox().into_iter().for_each(|message| platform.send(message));

        frame
            .platform_requests
            .iter()
            .for_each(|request| platform.handle_request(request, &mut app.session));
        input.show_cursor(frame.cursor);
        renderer.draw(&frame);
        platform.pace(frame.idle_for.mul_f64(IDLE_FRAME_SHARE).min(LONGEST_FRAME));
        next_frame().await;
    }
}

/// `bytes` is the file's content where the platform supplies it. A page is handed a dropped file
/// in that way, and cannot read any other, such as a terrain that lies beside it.
fn load_scene_file(session: &mut Session, path: &Path, bytes: Option<Vec<u8>>) {
    let read = |wanted: &Path| {
        bytes.clone().filter(|_| path == wanted).map_or_else(|| fs::read(wanted), Ok)
    };
    match scene_file::open(path, None, read) {
        Ok(opened) => {
            session.send(&Command::Load(Load::Scene { scene: Box::new(opened.scene) }));
        }
        Err(refusal) => session.notify(Severity::Warning, refusal),
    }
}
