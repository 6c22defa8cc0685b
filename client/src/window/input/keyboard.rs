//! Works out which key the user means, on any system and in any layout.
//!
//! A press comes as two events: a key code, which mostly says where the key is, and the character
//! that it types. A key means the Latin letter or the sign that it types. If it types none, as in a
//! Cyrillic layout, it means what it would on a US keyboard.

use std::mem;

use egui::{Event, Key, Modifiers};
use macroquad::miniquad::{KeyCode, KeyMods};

/// X11 gives no key code for these letters, so they are listed by their place on a US keyboard.
const PLACES: &str = "qwertyuiop[]asdfghjklzxcvbnm.";
const OTHER_ALPHABETS: [&str; 2] =
    ["йцукенгшщзхъфывапролдячсмитью", ";ςερτυθιοπ[]ασδφγηξκλζχψωβνμ."];
/// macOS types these for the arrows and the other function keys.
const PRIVATE_USE: std::ops::RangeInclusive<char> = '\u{e000}'..='\u{f8ff}';

/// Which of a press's two events the system sends first.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyOrder {
    CodeFirst,
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only X11 does this"))]
    CharacterFirst,
}

pub struct Keyboard {
    order: KeyOrder,
    modifiers: Modifiers,
    /// The half of a press that has come: a code and whether it repeats, or a character.
    code: Option<(KeyCode, bool)>,
    character: Option<char>,
    /// What each key that is down was taken to mean.
    held: Vec<(KeyCode, Key)>,
    events: Vec<Event>,
}

impl Keyboard {
    pub fn new(order: KeyOrder) -> Self {
        let (held, events) = Default::default();
        Self { order, modifiers: Modifiers::NONE, code: None, character: None, held, events }
    }

    pub fn modifiers(&self) -> Modifiers {
        self.modifiers
    }

    pub fn take(&mut self) -> Vec<Event> {
        self.finish_press();
        mem::take(&mut self.events)
    }

    pub fn key_down(&mut self, code: KeyCode, held: KeyMods, repeat: bool) {
        if self.order == KeyOrder::CodeFirst {
            self.finish_press();
        }
        self.set_modifiers(code, held, true);
        self.code = Some((code, repeat));
        if self.order == KeyOrder::CharacterFirst {
            self.finish_press();
        }
    }

    pub fn character(&mut self, character: char) {
        self.character = Some(character);
        if self.order == KeyOrder::CodeFirst {
            self.finish_press();
        }
    }

    pub fn key_up(&mut self, code: KeyCode, held: KeyMods) {
        self.finish_press();
        self.set_modifiers(code, held, false);
        self.release(code);
    }

    pub fn release_all(&mut self) {
        self.finish_press();
        self.modifiers = Modifiers::NONE;
        while let Some(&(code, _)) = self.held.last() {
            self.release(code);
        }
    }

    /// X11 reports the modifiers as they were before the event, so Shift's own is corrected.
    fn set_modifiers(&mut self, code: KeyCode, held: KeyMods, pressed: bool) {
        let is_shift = matches!(code, KeyCode::LeftShift | KeyCode::RightShift);
        // Control with Alt is how Windows reports AltGr, which types characters.
        let command = held.logo || (held.ctrl && !held.alt);
        let shift = if is_shift { pressed } else { held.shift };
        self.modifiers = Modifiers { alt: held.alt, shift, command, ..Modifiers::NONE };
    }

    fn release(&mut self, code: KeyCode) {
        let released: Vec<_> = self.held.extract_if(.., |(down, _)| *down == code).collect();
        released.into_iter().for_each(|(_, key)| self.emit(key, false));
    }

    fn finish_press(&mut self) {
        let character = self.character.take();
        if let Some((code, repeat)) = self.code.take() {
            // macOS sends no release for a key that was pressed with Cmd.
            if !repeat {
                self.release(code);
            }
            if let Some(key) = meaning(code, character) {
                self.held.retain(|&held| held != (code, key));
                self.held.push((code, key));
                self.emit(key, true);
            }
        }
        let types = |c: &char| !c.is_control() && !PRIVATE_USE.contains(c);
        let text = character.filter(types).filter(|_| !self.modifiers.command);
        self.events.extend(text.map(|character| Event::Text(character.into())));
    }

    /// egui works out for itself which presses are repeats.
    fn emit(&mut self, key: Key, pressed: bool) {
        let modifiers = self.modifiers;
        self.events.push(Event::Key { key, physical_key: None, pressed, repeat: false, modifiers });
    }
}

fn meaning(code: KeyCode, typed: Option<char>) -> Option<Key> {
    let key_of = |character: char| Key::from_name(character.encode_utf8(&mut [0; 4]));
    // The codes of the keys that type something on a US keyboard are named by it.
    let place = match code {
        KeyCode::LeftBracket => Some('['),
        KeyCode::RightBracket => Some(']'),
        _ => match format!("{code:?}").trim_start_matches("Key").as_bytes() {
            &[name] => Some(char::from(name)),
            _ => None,
        },
    };
    function_key(code).or_else(|| match typed {
        Some(typed) if typed.is_ascii_alphanumeric() || "+=[].?".contains(typed) => key_of(typed),
        // With Control, Windows and macOS type the letter's control character.
        Some(control @ '\x01'..='\x1a') => key_of(char::from(control as u8 + b'a' - 1)),
        // A French keyboard has signs where the digits are.
        Some(typed) if typed.is_ascii() => place.filter(char::is_ascii_digit).and_then(key_of),
        _ => place.or_else(|| place_of_letter(typed?)).and_then(key_of),
    })
}

fn place_of_letter(letter: char) -> Option<char> {
    let letter = letter.to_lowercase().next()?;
    let mut places = OTHER_ALPHABETS.iter().flat_map(|letters| letters.chars().zip(PLACES.chars()));
    places.find(|&(listed, _)| listed == letter).map(|(_, place)| place)
}

fn function_key(code: KeyCode) -> Option<Key> {
    Some(match code {
        KeyCode::Enter | KeyCode::KpEnter => Key::Enter,
        KeyCode::Space => Key::Space,
        KeyCode::Escape => Key::Escape,
        KeyCode::Tab => Key::Tab,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Delete => Key::Delete,
        KeyCode::Left => Key::ArrowLeft,
        KeyCode::Right => Key::ArrowRight,
        KeyCode::Up => Key::ArrowUp,
        KeyCode::Down => Key::ArrowDown,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use KeyCode as Code;

    use super::*;
    use crate::window::{action::Action, tools::Tool};

    fn mods(names: &str) -> KeyMods {
        let [shift, ctrl, alt, logo] = ["shift", "ctrl", "alt", "cmd"].map(|m| names.contains(m));
        KeyMods { shift, ctrl, alt, logo }
    }

    fn press(order: KeyOrder, code: Code, held: &str, typed: char) -> Vec<Event> {
        let mut keyboard = Keyboard::new(order);
        if order == KeyOrder::CharacterFirst {
            keyboard.character(typed);
        }
        keyboard.key_down(code, mods(held), false);
        if order == KeyOrder::CodeFirst {
            keyboard.character(typed);
        }
        keyboard.take()
    }

    #[test]
    fn a_shortcut_does_its_job_on_every_system_and_layout() {
        let (draw, speeds) = (Action::Use(Tool::Draw), ballpit_protocol::scene::Overlay::Histogram);
        for (who, code, held, typed, action) in [
            ("US", Code::Z, "ctrl", 'z', Some(Action::Undo)),
            ("US", Code::Z, "ctrl shift", 'Z', Some(Action::Redo)),
            ("Mac", Code::Z, "cmd", 'z', Some(Action::Undo)),
            ("German", Code::Y, "ctrl", 'z', Some(Action::Undo)),
            ("German Windows", Code::Y, "ctrl", '\x1a', Some(Action::Undo)),
            ("German Windows", Code::Key8, "ctrl alt", '[', Some(Action::Smaller)),
            ("German Mac", Code::Key5, "alt", '[', Some(Action::Smaller)),
            ("French", Code::Key5, "", '(', Some(Action::Toggle(speeds))),
            ("Russian", Code::D, "", 'в', Some(draw)),
            ("Russian X11", Code::Unknown, "", 'в', Some(draw)),
            ("Russian X11", Code::Unknown, "ctrl", 'я', Some(Action::Undo)),
            ("Greek X11", Code::Unknown, "", 'δ', Some(draw)),
            ("Dvorak", Code::H, "", 'd', Some(draw)),
            ("Dvorak", Code::W, "", ',', None),
            ("a browser's own", Code::D, "ctrl", 'd', None),
            ("a menu's own", Code::D, "alt", 'd', None),
        ] {
            for order in [KeyOrder::CodeFirst, KeyOrder::CharacterFirst] {
                let events = press(order, code, held, typed);
                let actions = events.iter().filter_map(|event| Action::from_key(event, false));
                assert_eq!(Vec::from_iter(actions), Vec::from_iter(action), "{who}: {typed:?}");
            }
        }
    }

    #[test]
    fn text_is_what_the_layout_types() {
        for (code, held, typed, is_text) in [
            (Code::D, "", 'в', true),
            (Code::Key5, "alt", '[', true),
            (Code::A, "ctrl", 'a', false),
            (Code::Up, "", '\u{f700}', false),
        ] {
            let events = press(KeyOrder::CodeFirst, code, held, typed);
            assert_eq!(events.contains(&Event::Text(typed.into())), is_text, "{typed:?}");
        }
    }

    #[test]
    fn a_key_whose_release_never_came_is_not_taken_for_held() {
        let mut keyboard = Keyboard::new(KeyOrder::CodeFirst);
        for repeat in [false, true, false] {
            keyboard.key_down(Code::S, mods("cmd"), repeat);
        }
        let is_press = |event: &Event| matches!(event, Event::Key { pressed: true, .. });
        let presses: Vec<_> = keyboard.take().iter().map(is_press).collect();
        assert_eq!(presses, [true, true, false, true]);
    }
}
