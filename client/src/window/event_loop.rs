//! Opens the window, and joins its events, the app, the platform and the renderer.
//!
//! This handles miniquad's events itself. macroquad's own loop lets go of the pointer in each
//! frame, which loses a release outside the window, and it does not pass every event on.

use std::{path::PathBuf, time::Duration};

use egui::{CursorIcon, Event, vec2};
use macroquad::miniquad::{
    self, EventHandler, KeyCode, KeyMods, MouseButton, TouchPhase, conf::Conf, window,
};

use super::{App, Platform, files, input::Input, platform_request::PlatformRequest};
use super::{render::Renderer, ui::logo};

/// An idle window lowers its frame rate: a frame lasts for this share of the idle time. There is a
/// limit, because the first new input may have to wait for the next frame.
const IDLE_FRAME_SHARE: f64 = 0.02;
const LONGEST_FRAME: Duration = Duration::from_millis(200);

/// Opens the window. On the desktop this returns when it closes, and in a page at once.
pub fn launch(recovered: Option<PathBuf>, platform: impl FnOnce() -> Platform + 'static) {
    let conf = Conf {
        window_title: "Ballpit".into(),
        window_width: 1280,
        window_height: 800,
        high_dpi: true,
        icon: Some(logo::icon()),
        ..Conf::default()
    };
    miniquad::start(conf, move || {
        let (platform, mut app) = (platform(), App::default());
        app.enter_room(platform.room());
        app.recovered = recovered;
        let input = Input::new(Platform::KEY_ORDER, platform.pixel_ratio());
        let (renderer, cursor) = (Renderer::new(), CursorIcon::Default);
        Box::new(Window { platform, app, input, renderer, cursor })
    });
}

struct Window {
    platform: Platform,
    app: App,
    input: Input,
    renderer: Renderer,
    cursor: CursorIcon,
}

impl Window {
    fn show_cursor(&mut self, cursor: CursorIcon) {
        if std::mem::replace(&mut self.cursor, cursor) != cursor {
            window::set_mouse_cursor(match cursor {
                CursorIcon::PointingHand | CursorIcon::Grab => miniquad::CursorIcon::Pointer,
                CursorIcon::Grabbing | CursorIcon::Move => miniquad::CursorIcon::Move,
                CursorIcon::Crosshair => miniquad::CursorIcon::Crosshair,
                CursorIcon::NotAllowed => miniquad::CursorIcon::NotAllowed,
                CursorIcon::Text => miniquad::CursorIcon::Text,
                _ => miniquad::CursorIcon::Default,
            });
        }
    }
}

impl EventHandler for Window {
    fn update(&mut self) {}

    fn draw(&mut self) {
        let Self { platform, app, input, renderer, .. } = self;
        if !platform.is_open() {
            return window::order_quit();
        }
        platform.receive(app);
        let raw_input = input.take(window::screen_size().into(), platform.pixel_ratio());
        let mut frame = app.frame(raw_input, platform.now());
        app.session.take_outbox().into_iter().for_each(|message| platform.send(message));
        app.session
            .take_stream_request()
            .into_iter()
            .for_each(|it| platform.send_stream_request(it));

        let picture = renderer.draw(&frame).map(|image| files::picture(&image));
        for request in frame.platform_requests.drain(..).chain(picture.map(PlatformRequest::Save)) {
            platform.handle_request(request, app);
        }
        platform.finish_frame(&frame, frame.idle_for.mul_f64(IDLE_FRAME_SHARE).min(LONGEST_FRAME));
        self.show_cursor(frame.cursor);
    }

    fn mouse_motion_event(&mut self, x: f32, y: f32) {
        self.input.mouse_moved(vec2(x, y));
    }

    fn mouse_button_down_event(&mut self, button: MouseButton, x: f32, y: f32) {
        self.input.mouse_button(button, vec2(x, y), true);
    }

    fn mouse_button_up_event(&mut self, button: MouseButton, x: f32, y: f32) {
        self.input.mouse_button(button, vec2(x, y), false);
    }

    fn mouse_leave_event(&mut self) {
        self.input.mouse_left();
    }

    fn mouse_wheel_event(&mut self, x: f32, y: f32) {
        let (unit, delta) = (egui::MouseWheelUnit::Point, vec2(x, y) * Platform::WHEEL_STEP);
        self.input.push(Event::MouseWheel { unit, delta, modifiers: egui::Modifiers::NONE });
    }

    fn touch_event(&mut self, phase: TouchPhase, id: u64, x: f32, y: f32) {
        self.input.touch(phase, id, vec2(x, y));
    }

    fn char_event(&mut self, character: char, _: KeyMods, _repeat: bool) {
        self.input.keyboard.character(character);
    }

    fn key_down_event(&mut self, code: KeyCode, held: KeyMods, repeat: bool) {
        self.input.keyboard.key_down(code, held, repeat);
    }

    fn key_up_event(&mut self, code: KeyCode, held: KeyMods) {
        self.input.keyboard.key_up(code, held);
    }

    /// This is also called on losing the focus, after which no release would arrive.
    fn window_minimized_event(&mut self) {
        self.input.lose_focus();
    }

    /// A page takes its drops itself.
    #[cfg(not(target_arch = "wasm32"))]
    fn files_dropped_event(&mut self) {
        let paths = (0..window::dropped_file_count()).filter_map(window::dropped_file_path);
        self.platform.files.load(paths.collect());
    }
}
