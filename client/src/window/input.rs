//! Translates the window's mouse, touch and key events for egui, and its cursor back.
//!
//! This half of the egui glue is written by hand so that the app gets each event in order, with
//! every finger of a touch, as a plain `RawInput` that tests can also make with no window.

use std::mem;

use egui::{CursorIcon, Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, pos2, vec2};
use macroquad::{
    input::{simulate_mouse_with_touch, utils},
    miniquad::{self, EventHandler, KeyCode, KeyMods, MouseButton, TouchPhase},
};

use super::Platform;

pub struct Input {
    subscription: usize,
    events: Vec<Event>,
    modifiers: Modifiers,
    /// Physical pixels for each point.
    scale: f32,
    /// The fingers that are down, and the one of them that acts as the pointer.
    fingers: usize,
    pointing: Option<u64>,
    cursor: CursorIcon,
}

impl Input {
    pub fn new() -> Self {
        simulate_mouse_with_touch(false);
        Self {
            subscription: utils::register_input_subscriber(),
            events: Vec::new(),
            modifiers: Modifiers::NONE,
            scale: 1.0,
            fingers: 0,
            pointing: None,
            cursor: CursorIcon::Default,
        }
    }

    /// All that happened since the last frame.
    pub fn take(&mut self) -> RawInput {
        self.scale = miniquad::window::dpi_scale();
        utils::repeat_all_miniquad_input(self, self.subscription);
        // macroquad also queues characters, for ever if nobody takes them.
        macroquad::input::clear_input_queue();

        let (width, height) = miniquad::window::screen_size();
        let mut input = RawInput {
            screen_rect: Some(Rect::from_min_max(Pos2::ZERO, self.point(width, height))),
            modifiers: self.modifiers,
            events: mem::take(&mut self.events),
            ..RawInput::default()
        };
        let viewport = input.viewports.entry(input.viewport_id).or_default();
        viewport.native_pixels_per_point = Some(self.scale);
        input
    }

    pub fn show_cursor(&mut self, cursor: CursorIcon) {
        if mem::replace(&mut self.cursor, cursor) != cursor {
            miniquad::window::set_mouse_cursor(match cursor {
                CursorIcon::PointingHand | CursorIcon::Grab => miniquad::CursorIcon::Pointer,
                CursorIcon::Grabbing | CursorIcon::Move => miniquad::CursorIcon::Move,
                CursorIcon::Crosshair => miniquad::CursorIcon::Crosshair,
                CursorIcon::NotAllowed => miniquad::CursorIcon::NotAllowed,
                _ => miniquad::CursorIcon::Default,
            });
        }
    }

    fn point(&self, x: f32, y: f32) -> Pos2 {
        pos2(x, y) / self.scale
    }

    fn button(&mut self, button: MouseButton, pos: Pos2, pressed: bool) {
        let button = match button {
            MouseButton::Left => PointerButton::Primary,
            MouseButton::Right => PointerButton::Secondary,
            MouseButton::Middle => PointerButton::Middle,
            MouseButton::Unknown => return,
        };
        self.events.push(Event::PointerButton { pos, button, pressed, modifiers: self.modifiers });
    }

    /// Handles only the keys that type no character. The rest arrive as text, in the user's own
    /// layout.
    fn key(&mut self, code: KeyCode, held: KeyMods, pressed: bool) {
        let command = if cfg!(target_os = "macos") { held.logo } else { held.ctrl };
        self.modifiers = Modifiers { alt: held.alt, shift: held.shift, command, ..Modifiers::NONE };
        let key = match code {
            KeyCode::Enter | KeyCode::KpEnter => Key::Enter,
            KeyCode::Space => Key::Space,
            KeyCode::Escape => Key::Escape,
            KeyCode::Tab => Key::Tab,
            KeyCode::Left => Key::ArrowLeft,
            KeyCode::Right => Key::ArrowRight,
            KeyCode::Up => Key::ArrowUp,
            KeyCode::Down => Key::ArrowDown,
            KeyCode::Z => Key::Z,
            _ => return,
        };
        // egui works out for itself which presses are repeats.
        let modifiers = self.modifiers;
        self.events.push(Event::Key { key, physical_key: None, pressed, repeat: false, modifiers });
    }
}

impl EventHandler for Input {
    fn update(&mut self) {}

    fn draw(&mut self) {}

    fn mouse_motion_event(&mut self, x: f32, y: f32) {
        self.events.push(Event::PointerMoved(self.point(x, y)));
    }

    fn mouse_button_down_event(&mut self, button: MouseButton, x: f32, y: f32) {
        self.button(button, self.point(x, y), true);
    }

    fn mouse_button_up_event(&mut self, button: MouseButton, x: f32, y: f32) {
        self.button(button, self.point(x, y), false);
    }

    fn mouse_wheel_event(&mut self, x: f32, y: f32) {
        self.events.push(Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta: vec2(x, y) * Platform::WHEEL_STEP,
            modifiers: Modifiers::NONE,
        });
    }

    fn touch_event(&mut self, phase: TouchPhase, id: u64, x: f32, y: f32) {
        let pos = self.point(x, y);
        let phase = match phase {
            TouchPhase::Started => egui::TouchPhase::Start,
            TouchPhase::Moved => egui::TouchPhase::Move,
            TouchPhase::Ended => egui::TouchPhase::End,
            TouchPhase::Cancelled => egui::TouchPhase::Cancel,
        };
        let device_id = egui::TouchDeviceId(0);
        self.events.push(Event::Touch { device_id, id: id.into(), phase, pos, force: None });

        let is_pointer = self.pointing == Some(id);
        match phase {
            egui::TouchPhase::Start => {
                self.fingers += 1;
                if self.fingers == 1 {
                    self.pointing = Some(id);
                    self.events.push(Event::PointerMoved(pos));
                    self.button(MouseButton::Left, pos, true);
                }
            }
            egui::TouchPhase::Move => {
                self.events.extend(is_pointer.then_some(Event::PointerMoved(pos)));
            }
            egui::TouchPhase::End | egui::TouchPhase::Cancel => {
                self.fingers = self.fingers.saturating_sub(1);
                if is_pointer {
                    self.pointing = None;
                    self.button(MouseButton::Left, pos, false);
                    self.events.push(Event::PointerGone);
                }
            }
        }
    }

    fn char_event(&mut self, character: char, held: KeyMods, _repeat: bool) {
        // Control with Alt is how some layouts type brackets.
        if !character.is_control() && !held.logo && held.ctrl == held.alt {
            self.events.push(Event::Text(character.into()));
        }
    }

    fn key_down_event(&mut self, code: KeyCode, held: KeyMods, _repeat: bool) {
        self.key(code, held, true);
    }

    fn key_up_event(&mut self, code: KeyCode, held: KeyMods) {
        self.key(code, held, false);
    }

    /// This is also called on losing the focus, after which no release would arrive.
    fn window_minimized_event(&mut self) {
        (self.fingers, self.pointing) = (0, None);
        self.events.extend([Event::WindowFocused(false), Event::PointerGone]);
    }
}
