//! Translates the window's mouse, touch and key events for egui.
//!
//! This half of the egui glue is written by hand so that the app gets each event in order, with
//! every finger of a touch, as a plain `RawInput` that tests can also make with no window.

mod keyboard;

use std::mem;

use egui::{Event, PointerButton, Pos2, RawInput, Rect, Vec2};
use macroquad::miniquad::{MouseButton, TouchPhase};

pub use self::keyboard::KeyOrder;
use self::keyboard::Keyboard;

/// Positions and sizes are given to this in physical pixels.
pub struct Input {
    pub keyboard: Keyboard,
    events: Vec<Event>,
    /// Physical pixels for each point.
    pixel_ratio: f32,
    /// The mouse buttons that are down.
    buttons: Vec<PointerButton>,
    /// The fingers that are down, and the one of them that acts as the pointer.
    fingers: usize,
    pointing: Option<u64>,
}

impl Input {
    pub fn new(key_order: KeyOrder, pixel_ratio: f32) -> Self {
        let (keyboard, events, buttons) = (Keyboard::new(key_order), Vec::new(), Vec::new());
        Self { keyboard, events, pixel_ratio, buttons, fingers: 0, pointing: None }
    }

    /// All that happened since the last frame.
    pub fn take(&mut self, screen_size: Vec2, pixel_ratio: f32) -> RawInput {
        self.pixel_ratio = pixel_ratio;
        self.events.extend(self.keyboard.take());
        let mut input = RawInput {
            screen_rect: Some(Rect::from_min_max(Pos2::ZERO, self.point(screen_size))),
            modifiers: self.keyboard.modifiers(),
            events: mem::take(&mut self.events),
            ..RawInput::default()
        };
        let viewport = input.viewports.entry(input.viewport_id).or_default();
        viewport.native_pixels_per_point = Some(pixel_ratio);
        input
    }

    pub fn push(&mut self, event: Event) {
        self.events.extend(self.keyboard.take());
        self.events.push(event);
    }

    fn point(&self, pixels: Vec2) -> Pos2 {
        (pixels / self.pixel_ratio).to_pos2()
    }

    pub fn mouse_moved(&mut self, to: Vec2) {
        self.push(Event::PointerMoved(self.point(to)));
    }

    pub fn mouse_button(&mut self, button: MouseButton, at: Vec2, pressed: bool) {
        let button = match button {
            MouseButton::Left => PointerButton::Primary,
            MouseButton::Right => PointerButton::Secondary,
            MouseButton::Middle => PointerButton::Middle,
            MouseButton::Unknown => return,
        };
        self.buttons.retain(|&down| down != button);
        self.buttons.extend(pressed.then_some(button));
        let (pos, modifiers) = (self.point(at), self.keyboard.modifiers());
        self.push(Event::PointerButton { pos, button, pressed, modifiers });
    }

    /// A drag goes on outside the window.
    pub fn mouse_left(&mut self) {
        if self.buttons.is_empty() {
            self.push(Event::PointerGone);
        }
    }

    pub fn touch(&mut self, phase: TouchPhase, id: u64, at: Vec2) {
        let phase = match phase {
            TouchPhase::Started => egui::TouchPhase::Start,
            TouchPhase::Moved => egui::TouchPhase::Move,
            TouchPhase::Ended => egui::TouchPhase::End,
            TouchPhase::Cancelled => egui::TouchPhase::Cancel,
        };
        let (device_id, pos) = (egui::TouchDeviceId(0), self.point(at));
        self.push(Event::Touch { device_id, id: id.into(), phase, pos, force: None });

        let is_pointer = self.pointing == Some(id);
        match phase {
            egui::TouchPhase::Start => {
                self.fingers += 1;
                if self.fingers == 1 {
                    self.pointing = Some(id);
                    self.mouse_moved(at);
                    self.mouse_button(MouseButton::Left, at, true);
                }
            }
            egui::TouchPhase::Move if is_pointer => self.mouse_moved(at),
            egui::TouchPhase::Move => {}
            egui::TouchPhase::End | egui::TouchPhase::Cancel => {
                self.fingers = self.fingers.saturating_sub(1);
                if is_pointer {
                    self.pointing = None;
                    self.mouse_button(MouseButton::Left, at, false);
                    self.push(Event::PointerGone);
                }
            }
        }
    }

    /// Nothing that is down now will be heard to come up.
    pub fn lose_focus(&mut self) {
        (self.buttons, self.fingers, self.pointing) = (Vec::new(), 0, None);
        self.keyboard.release_all();
        self.push(Event::WindowFocused(false));
        self.push(Event::PointerGone);
    }
}
