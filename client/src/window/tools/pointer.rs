//! Follows the mouse, the fingers and the keyboard's pointer, and says what they do to the world.

use std::time::Duration;

use egui::{Context, Event, Order, PointerButton, Pos2, TouchPhase, Vec2};

use super::key_pointer::KeyPointer;
use crate::window::camera::Camera;

/// How far a click may move before it is a drag, and how far beside a ball it may land, in points.
const MOUSE: Tolerance = Tolerance { drag_threshold: 4.0, pick_radius: 10.0 };
const FINGER: Tolerance = Tolerance { drag_threshold: 8.0, pick_radius: 20.0 };
/// Scrolling by this many points doubles the zoom.
const SCROLL_PER_DOUBLING: f32 = 180.0;

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub drag_threshold: f32,
    pub pick_radius: f32,
}

/// Positions are on the screen.
#[derive(Clone, Copy)]
pub enum PointerEvent {
    Press(Pos2, PointerButton),
    Drag {
        to: Pos2,
        by: Vec2,
    },
    Release,
    /// The gesture ends without doing what a release would.
    Cancel,
}

#[derive(Default)]
pub struct Pointer {
    /// Where it is on the screen, while it is over the world or in a gesture.
    pub position: Option<Pos2>,
    /// The button that the gesture began with.
    pub button: Option<PointerButton>,
    pub is_finger: bool,
    pub keys: KeyPointer,
}

fn is_over_world(context: &Context, at: Pos2) -> bool {
    context.layer_id_at(at).is_none_or(|layer| layer.order == Order::Background)
}

impl Pointer {
    pub fn tolerance(&self) -> Tolerance {
        if self.is_finger { FINGER } else { MOUSE }
    }

    /// What one of egui's events means for the world.
    pub fn interpret(&mut self, context: &Context, event: &Event) -> Vec<PointerEvent> {
        let is_busy = self.button.is_some();
        match *event {
            Event::PointerMoved(to) if is_busy => return self.drag(to).into_iter().collect(),
            Event::PointerMoved(to) => self.position = Some(to),
            Event::PointerButton { pos, button, pressed: true, .. }
                if !is_busy && is_over_world(context, pos) =>
            {
                (self.position, self.button) = (Some(pos), Some(button));
                return vec![PointerEvent::Press(pos, button)];
            }
            Event::PointerButton { pos, button, pressed: false, .. }
                if self.button == Some(button) =>
            {
                self.button = None;
                return self.drag(pos).into_iter().chain([PointerEvent::Release]).collect();
            }
            Event::PointerGone => {
                (self.position, self.is_finger) = (None, false);
                return self.cancel();
            }
            // A second finger makes it a pinch.
            Event::Touch { phase: TouchPhase::Start | TouchPhase::Cancel, .. } => {
                self.is_finger = true;
                return self.cancel();
            }
            _ => {}
        }
        Vec::new()
    }

    fn drag(&mut self, to: Pos2) -> Option<PointerEvent> {
        let by = to - self.position.replace(to)?;
        (by != Vec2::ZERO).then_some(PointerEvent::Drag { to, by })
    }

    pub fn cancel(&mut self) -> Vec<PointerEvent> {
        self.button.take().map(|_| PointerEvent::Cancel).into_iter().collect()
    }

    /// Zooms with the wheel, and zooms and pans with two fingers, unless they are over a control.
    pub fn zoom_and_pan(&mut self, context: &Context, camera: &mut Camera) {
        // A panel may have opened under a pointer that has not moved.
        self.position.take_if(|at| self.button.is_none() && !is_over_world(context, *at));
        let (scroll, pinch) =
            context.input(|input| (input.smooth_scroll_delta, input.multi_touch()));
        if let Some(pinch) = pinch.filter(|pinch| is_over_world(context, pinch.start_pos)) {
            camera.pan(pinch.translation_delta);
            camera.zoom(pinch.zoom_delta, pinch.center_pos);
        } else if let Some(pointer) = self.position.filter(|_| scroll != Vec2::ZERO) {
            camera.pan(scroll * Vec2::X);
            camera.zoom((scroll.y / SCROLL_PER_DOUBLING).exp2(), pointer);
        }
    }
}

/// Events carry no time, so a frame's moves are taken to have been spread evenly over it. Gives the
/// time of each event, which for any other is that of the move before it.
pub fn event_times(events: &[Event], start: Duration, end: Duration) -> Vec<Duration> {
    let is_move = |event: &Event| matches!(event, Event::PointerMoved(_));
    let step = (end - start) / events.iter().filter(|event| is_move(event)).count().max(1) as u32;
    let advance = |time: &mut Duration, event| {
        *time += step * u32::from(is_move(event));
        Some(*time)
    };
    events.iter().scan(start, advance).collect()
}
