//! All that a button or a key can do. The toolbar, the shortcuts and the help share this table.

use ballpit_protocol::{CommandKind, scene::Overlay};
use egui::{Event, Key};
use egui_phosphor::regular as icon;

use super::{panel::Panel, tools::Tool};
use crate::session::Session;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Use(Tool),
    Undo,
    Redo,
    /// Remove the ball or part that is selected.
    Remove,
    Spawn,
    Energize,
    Reset,
    Pause,
    Resume,
    Step,
    ClearPaint,
    OpenFile,
    Save,
    SavePicture,
    Fit,
    Follow,
    Trail,
    Smaller,
    Larger,
    Toggle(Overlay),
    Open(Panel),
    Close,
    /// Load the recovered work that is on offer.
    Restore,
    Leave,
    /// Put away the offer that shows.
    Dismiss,
}

/// How an action is shown to the user.
pub struct ActionLabel {
    pub icon: &'static str,
    pub title: &'static str,
    /// The key that does it. Ctrl stands for Cmd too.
    pub key: &'static str,
    pub hint: &'static str,
}

impl Action {
    #[rustfmt::skip]
    pub fn label(self) -> ActionLabel {
        let (icon, title, key, hint) = match self {
            Self::Use(Tool::Grab) => (icon::HAND_GRABBING, "Grab", "G", "Drag a ball to throw it. Click to add one."),
            Self::Use(Tool::Spawn) => (icon::PLUS_CIRCLE, "Spawn", "S", "Drag to aim a new ball. Hold to pour."),
            Self::Use(Tool::Draw) => (icon::PAINT_BRUSH, "Draw", "D", "Drag to draw solid terrain."),
            Self::Use(Tool::Erase) => (icon::ERASER, "Erase", "E", "Drag to rub out terrain, or balls."),
            Self::Use(Tool::Explode) => (icon::BOMB, "Explode", "X", "Click to blow balls apart."),
            Self::Use(Tool::Inspect) => (icon::MAGNIFYING_GLASS, "Inspect", "I", "Click a ball or a part for its numbers. Drag to pan."),
            Self::Use(Tool::Build) => (icon::WRENCH, "Build", "B", "Walls, zones, emitters, rods, ropes, springs and text."),
            Self::Undo => (icon::ARROW_U_UP_LEFT, "Undo", "Z", "Take back what you did last."),
            Self::Redo => (icon::ARROW_U_UP_RIGHT, "Redo", "Y", "Do again what you took back."),
            Self::Remove => (icon::TRASH, "Remove", "Delete", "The ball or part that you inspect."),
            Self::Spawn => (icon::PLUS, "Add a ball", "+", "Somewhere at random."),
            Self::Energize => (icon::LIGHTNING, "Energize", "Enter", "Kick a random ball."),
            Self::Reset => (icon::ARROW_COUNTER_CLOCKWISE, "Reset", "Space", "Place the scene's balls again."),
            Self::Pause => (icon::PAUSE, "Pause", "P", "Stop time, for everyone."),
            Self::Resume => (icon::PLAY, "Resume", "P", "Start time again."),
            Self::Step => (icon::SKIP_FORWARD, "Step", ".", "Move on by one tick."),
            Self::Fit => (icon::CORNERS_OUT, "Fit", "F", "Show the whole world. Scroll or pinch to zoom."),
            Self::ClearPaint => (icon::BROOM, "Clear paint", "", "Everybody's drawing goes."),
            Self::OpenFile => (icon::FOLDER_OPEN, "Open", "Ctrl+O", "Load a scene file or a PNG. You can also drop one here."),
            Self::Save => (icon::FLOPPY_DISK, "Save", "Ctrl+S", "Keep this world as a scene file."),
            Self::SavePicture => (icon::CAMERA, "Save a picture", "C", "The view, as a PNG."),
            Self::Follow => (icon::CROSSHAIR, "Follow", "L", "Keep the ball that you inspect in the middle."),
            Self::Trail => (icon::PATH, "Trail", "T", "Draw where the ball that you inspect has been."),
            Self::Smaller => (icon::MINUS, "Smaller", "[", "The brush, the blast or new balls."),
            Self::Larger => (icon::PLUS, "Larger", "]", "The brush, the blast or new balls."),
            Self::Toggle(Overlay::Outline) => (icon::CIRCLE, "Outlines", "1", "A black line round each ball"),
            Self::Toggle(Overlay::Tint) => (icon::CIRCLE_HALF, "Tint", "2", "White for balls near terrain"),
            Self::Toggle(Overlay::Tiles) => (icon::GRID_FOUR, "Rough map", "3", "Red for tiles that hold terrain"),
            Self::Toggle(Overlay::Velocity) => (icon::ARROW_UP_RIGHT, "Velocity", "4", "An arrow for the next 0.1 s"),
            Self::Toggle(Overlay::Histogram) => (icon::CHART_BAR, "Speeds", "5", "Against Maxwell-Boltzmann"),
            Self::Toggle(Overlay::Energy) => (icon::CHART_LINE, "Energy", "6", "Kinetic, potential and total"),
            Self::Open(Panel::Scene) => (icon::SLIDERS_HORIZONTAL, "Scene", "H", "Presets, physics and time."),
            Self::Open(Panel::View) => (icon::EYE, "View", "V", "See the physics."),
            Self::Open(Panel::People) => (icon::USERS, "People", "U", "Who is here, and how to invite more."),
            Self::Open(Panel::Network) => (icon::PULSE, "Network", "N", "How the connection is doing."),
            Self::Open(Panel::Help) => (icon::QUESTION, "Help", "?", "Keys and gestures."),
            Self::Open(Panel::Inspector) => (icon::MAGNIFYING_GLASS, "Inspector", "", "The numbers of a ball or a part."),
            Self::Close => (icon::X, "Close", "Esc", "Put the panel away."),
            Self::Leave => (icon::DOOR_OPEN, "Go back to the first room", "", ""),
            Self::Restore => (icon::CLOCK_COUNTER_CLOCKWISE, "Restore", "R", "Replace this world with it."),
            Self::Dismiss => (icon::X, "Not now", "Esc", "Carry on with this world."),
        };
        ActionLabel { icon, title, key, hint }
    }

    /// Why the user may not do this now.
    pub fn denial(self, session: &Session) -> Option<String> {
        session.denial(match self {
            Self::Use(tool) => return tool.denial(session),
            Self::Undo | Self::Redo => CommandKind::Undo,
            Self::Remove => CommandKind::Remove,
            Self::Spawn => CommandKind::Spawn,
            Self::Energize => CommandKind::Energize,
            Self::Reset => CommandKind::Reset,
            Self::Pause => CommandKind::Pause,
            Self::Resume => CommandKind::Resume,
            Self::Step => CommandKind::Step,
            Self::ClearPaint => CommandKind::ClearPaint,
            Self::OpenFile => CommandKind::Load,
            Self::Save => CommandKind::Save,
            _ => return None,
        })
    }

    /// Whether holding its key down does it again and again.
    fn repeats(self) -> bool {
        use Action::{Energize, Larger, Redo, Smaller, Spawn, Step, Undo};

        matches!(self, Undo | Redo | Spawn | Energize | Step | Smaller | Larger)
    }

    pub fn pause_or_resume(paused: bool) -> Self {
        if paused { Self::Resume } else { Self::Pause }
    }

    /// Every action that has a key, under a heading.
    pub fn shortcuts(paused: bool) -> [(&'static str, Vec<Self>); 6] {
        let tools = Tool::ALL.map(Self::Use).into_iter();
        let world = [Self::Spawn, Self::Energize, Self::Reset];
        [
            ("Tools", tools.chain([Self::Smaller, Self::Larger]).collect()),
            ("Work", vec![Self::Undo, Self::Redo, Self::OpenFile, Self::Save, Self::SavePicture]),
            ("What you inspect", vec![Self::Follow, Self::Trail, Self::Remove]),
            (
                "World",
                world.into_iter().chain([Self::pause_or_resume(paused), Self::Step]).collect(),
            ),
            ("View", Overlay::ALL.iter().copied().map(Self::Toggle).chain([Self::Fit]).collect()),
            ("Panels", Panel::TABS.map(Self::Open).into_iter().chain([Self::Close]).collect()),
        ]
    }

    /// The action that a key event is the shortcut for.
    pub fn from_key(event: &Event, paused: bool) -> Option<Self> {
        let &Event::Key { key, pressed: true, repeat, modifiers, .. } = event else { return None };
        let name = match key {
            Key::Z if modifiers.shift => "Y",
            Key::Z | Key::Y => key.name(),
            Key::O if modifiers.command => "Ctrl+O",
            Key::S if modifiers.command => "Ctrl+S",
            _ if modifiers.command => return None,
            // On many keyboards `=` shares its key with `+`.
            Key::Equals => "+",
            // Some layouts type these with Alt.
            Key::Plus | Key::OpenBracket | Key::CloseBracket | Key::Questionmark | Key::Period => {
                key.symbol_or_name()
            }
            _ if modifiers.alt => return None,
            Key::Escape => "Esc",
            Key::Backspace => "Delete",
            _ => key.name(),
        };
        let shortcuts = Self::shortcuts(paused).into_iter().flat_map(|(_, actions)| actions);
        let action = shortcuts.chain([Self::Restore]).find(|action| action.label().key == name);
        action.filter(|action| !repeat || action.repeats())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_actions_share_a_key() {
        let mut taken = HashSet::new();
        for action in Action::shortcuts(false).into_iter().flat_map(|(_, actions)| actions) {
            assert!(taken.insert(action.label().key), "{action:?}");
        }
        assert!(!taken.contains(Action::Restore.label().key));
    }
}
