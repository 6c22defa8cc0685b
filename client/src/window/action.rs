//! All that a button or a key can do. The toolbar, the shortcuts and the help share this table.

use ballpit_protocol::{CommandKind, scene::Overlay};
use egui::{Event, Key};
use egui_phosphor::regular as icon;

use super::{panel::Panel, tools::Tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Use(Tool),
    Undo,
    Spawn,
    Energize,
    Reset,
    Pause,
    Resume,
    Step,
    Fit,
    Smaller,
    Larger,
    Toggle(Overlay),
    Open(Panel),
    Close,
    /// Load the recovered work that is on offer.
    Restore,
    DismissRecovery,
}

/// How an action is shown to the user.
pub struct ActionLabel {
    pub icon: &'static str,
    pub title: &'static str,
    /// The character that it types, or the name of a key that types none.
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
            Self::Use(Tool::Inspect) => (icon::MAGNIFYING_GLASS, "Inspect", "I", "Click a ball for its numbers. Drag to pan."),
            Self::Undo => (icon::ARROW_U_UP_LEFT, "Undo", "Z", "Take back your last stroke."),
            Self::Spawn => (icon::PLUS, "Add a ball", "+", "Somewhere at random."),
            Self::Energize => (icon::LIGHTNING, "Energize", "Enter", "Kick a random ball."),
            Self::Reset => (icon::ARROW_COUNTER_CLOCKWISE, "Reset", "Space", "Place the scene's balls again."),
            Self::Pause => (icon::PAUSE, "Pause", "P", "Stop time, for everyone."),
            Self::Resume => (icon::PLAY, "Resume", "P", "Start time again."),
            Self::Step => (icon::SKIP_FORWARD, "Step", ".", "Move on by one tick."),
            Self::Fit => (icon::CORNERS_OUT, "Fit", "F", "Show the whole world. Scroll or pinch to zoom."),
            Self::Smaller => (icon::MINUS, "Smaller brush", "[", "The blast too."),
            Self::Larger => (icon::PLUS, "Larger brush", "]", "The blast too."),
            Self::Toggle(Overlay::Outline) => (icon::CIRCLE, "Outlines", "1", "A black line round each ball"),
            Self::Toggle(Overlay::Tint) => (icon::CIRCLE_HALF, "Tint", "2", "White for balls near terrain"),
            Self::Toggle(Overlay::Tiles) => (icon::GRID_FOUR, "Rough map", "3", "Red for tiles that hold terrain"),
            Self::Toggle(Overlay::Velocity) => (icon::ARROW_UP_RIGHT, "Velocity", "4", "An arrow for the next 0.1 s"),
            Self::Toggle(Overlay::Histogram) => (icon::CHART_BAR, "Speeds", "5", "Against Maxwell-Boltzmann"),
            Self::Toggle(Overlay::Energy) => (icon::CHART_LINE, "Energy", "6", "Kinetic, potential and total"),
            Self::Open(Panel::Scene) => (icon::SLIDERS_HORIZONTAL, "Scene", "H", "Presets, time, gravity and rules."),
            Self::Open(Panel::View) => (icon::EYE, "View", "V", "See the physics."),
            Self::Open(Panel::People) => (icon::USERS, "People", "U", "Who is here, and how to invite more."),
            Self::Open(Panel::Network) => (icon::PULSE, "Network", "N", "How the connection is doing."),
            Self::Open(Panel::Help) => (icon::QUESTION, "Help", "?", "Keys and gestures."),
            Self::Open(Panel::Inspector(_)) => (icon::MAGNIFYING_GLASS, "Ball", "", "One ball's numbers."),
            Self::Close => (icon::X, "Close", "Esc", "Put the panel away."),
            Self::Restore => (icon::CLOCK_COUNTER_CLOCKWISE, "Restore", "R", "Replace this world with it."),
            Self::DismissRecovery => (icon::X, "Not now", "Esc", "Carry on with this world."),
        };
        ActionLabel { icon, title, key, hint }
    }

    /// The kind of command that the user must be allowed to send for this action.
    pub fn kind(self) -> Option<CommandKind> {
        match self {
            Self::Use(tool) => Some(tool.kind()),
            Self::Undo => Some(CommandKind::Undo),
            Self::Spawn => Some(CommandKind::Spawn),
            Self::Energize => Some(CommandKind::Energize),
            Self::Reset => Some(CommandKind::Reset),
            Self::Pause => Some(CommandKind::Pause),
            Self::Resume => Some(CommandKind::Resume),
            Self::Step => Some(CommandKind::Step),
            _ => None,
        }
    }

    pub fn pause_or_resume(paused: bool) -> Self {
        if paused { Self::Resume } else { Self::Pause }
    }

    /// Every action that has a key, under a heading.
    pub fn shortcuts(paused: bool) -> [(&'static str, Vec<Self>); 4] {
        let tools = Tool::ALL.map(Self::Use).into_iter();
        let world = [Self::Spawn, Self::Energize, Self::Reset];
        [
            ("Tools", tools.chain([Self::Undo, Self::Smaller, Self::Larger]).collect()),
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
        let key = match event {
            // On many keyboards `=` shares its key with `+`.
            Event::Text(text) if text == "=" => "+",
            Event::Text(text) => text,
            Event::Key { key, pressed: true, repeat, modifiers, .. } => match key {
                Key::Enter => "Enter",
                Key::Space if !repeat => "Space",
                Key::Escape => "Esc",
                Key::Z if modifiers.command => "Z",
                _ => return None,
            },
            _ => return None,
        };
        let shortcuts = Self::shortcuts(paused).into_iter().flat_map(|(_, actions)| actions);
        shortcuts.chain([Self::Restore]).find(|action| action.label().key.eq_ignore_ascii_case(key))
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
