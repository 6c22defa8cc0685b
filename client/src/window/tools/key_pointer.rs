//! A pointer that the keyboard moves and presses, so that every tool works without a mouse.

use egui::{Event, InputState, Key, Modifiers, PointerButton, Pos2, Vec2};

use crate::window::camera::Camera;

/// The key that is the pointer's button.
const BUTTON: Key = Key::A;
const ARROWS: [(Key, Vec2); 4] = [
    (Key::ArrowLeft, Vec2::LEFT),
    (Key::ArrowRight, Vec2::RIGHT),
    (Key::ArrowUp, Vec2::UP),
    (Key::ArrowDown, Vec2::DOWN),
];
/// How far one tap of an arrow moves the pointer, and how far it moves the view, in points.
const POINTER_STEP: f32 = 8.0;
const VIEW_STEP: f32 = 60.0;
const ZOOM_STEP: f32 = 1.25;
/// An arrow that is held starts to glide after this many seconds, and speeds up to a limit, in
/// points a second.
const GLIDE_AFTER: f32 = 0.15;
const ACCELERATION: f32 = 1_200.0;
const TOP_SPEED: f32 = 700.0;

#[derive(Default)]
pub struct KeyPointer {
    /// Where it is on the screen, until the real pointer moves.
    pub position: Option<Pos2>,
    /// For how many seconds an arrow has been held.
    held: f32,
}

impl KeyPointer {
    /// Turns a key into what the real pointer would have sent, or moves the view with it. `pointer`
    /// is where that is.
    pub fn translate(
        &mut self,
        event: &Event,
        pointer: Option<Pos2>,
        camera: &mut Camera,
    ) -> Option<Event> {
        let &Event::Key { key, pressed, repeat, modifiers, .. } = event else {
            self.position.take_if(|_| matches!(event, Event::PointerMoved(_)));
            return None;
        };
        let arrow = ARROWS.iter().find(|(arrow, _)| *arrow == key).map(|&(_, way)| way);
        let middle = camera.viewport().center();
        let pos = self.position.or(pointer).unwrap_or(middle);
        match (key, arrow) {
            (BUTTON, _) if !repeat && (!pressed || modifiers.is_none()) => {
                let (button, modifiers) = (PointerButton::Primary, Modifiers::NONE);
                self.position = self.position.or(pressed.then_some(pos));
                return self.position.map(|pos| Event::PointerButton {
                    pos,
                    button,
                    pressed,
                    modifiers,
                });
            }
            _ if !pressed => {}
            (_, Some(way)) if modifiers.shift => camera.pan(-way * VIEW_STEP),
            (_, Some(way)) if !repeat => {
                return Some(self.move_to(pos + way * POINTER_STEP, camera));
            }
            (Key::PageUp, _) if modifiers.shift => camera.zoom(ZOOM_STEP, pos),
            (Key::PageDown, _) if modifiers.shift => camera.zoom(1.0 / ZOOM_STEP, pos),
            _ => {}
        }
        None
    }

    /// Moves on for one frame, if an arrow is held.
    pub fn glide(&mut self, input: &InputState, camera: &Camera) -> Option<Event> {
        let held = ARROWS.iter().filter(|(key, _)| input.key_down(*key) && !input.modifiers.shift);
        let way = held.fold(Vec2::ZERO, |sum, (_, way)| sum + *way);
        let is_new =
            input.events.iter().any(|event| matches!(event, Event::Key { repeat: false, .. }));
        // The frame in which a key went down may have been an idle one, and long.
        let seconds = if is_new { 0.0 } else { input.unstable_dt };
        self.held = if way == Vec2::ZERO { 0.0 } else { self.held + seconds };
        let speed = ((self.held - GLIDE_AFTER) * ACCELERATION).min(TOP_SPEED);
        let from = self.position.filter(|_| speed > 0.0)?;
        Some(self.move_to(from + way * speed * seconds, camera))
    }

    fn move_to(&mut self, to: Pos2, camera: &Camera) -> Event {
        let inside =
            camera.viewport().shrink2(camera.viewport().size().min(Vec2::splat(4.0)) / 2.0);
        Event::PointerMoved(*self.position.insert(inside.clamp(to)))
    }
}
