//! Undo and redo.

use super::*;

#[test]
fn a_gesture_is_one_step_and_undo_takes_in_balls() {
    let mut window = Window::new(Role::Player);
    window.keys("S");
    for _ in 0..2 {
        window.press(EMPTY);
        window.wait(Duration::from_millis(600));
        window.release(EMPTY);
    }
    let begun = window.commands().iter().filter(|spawn| spawn["extend"] != true).count();
    assert!(begun == 2 && window.commands().len() > 8, "{:?}", window.commands());

    window.sent.clear();
    window.keys("Z Ctrl+Shift+Z Ctrl+Z Ctrl+Y");
    let [undo, redo] = [json!({"cmd": "undo", "balls": true}), json!({"cmd": "redo"})];
    assert_eq!(window.commands(), [undo.clone(), redo.clone(), undo, redo]);
}

#[test]
fn a_gesture_whose_start_was_refused_does_not_join_the_step_before_it() {
    let mut window = Window::new(Role::Player);
    window.press(EMPTY);
    window.wait(Duration::from_millis(420));
    window.serve(|_| json!({"error": {"code": "limit", "message": "no room"}}));
    window.wait(Duration::from_millis(100));
    assert_eq!(window.commands().iter().filter(|spawn| spawn["extend"] != true).count(), 2);
}

#[test]
fn a_change_of_the_laws_is_undone_in_its_turn() {
    let mut window = Window::new(Role::Host);
    window.drag(EMPTY, EMPTY);
    window.keys("H");
    window.click("Physics");
    window.retype("1", "0.5");
    window.sent.clear();
    window.keys("Z Z Y Y");
    let set = |restitution| json!({"cmd": "set", "restitution": restitution});
    let [undo, redo] = [json!({"cmd": "undo", "balls": true}), json!({"cmd": "redo"})];
    assert_eq!(window.commands(), [set(1.0), undo, redo, set(0.5)]);
}

/// A host's window, in which the restitution has been changed from 1 to 0.5.
fn with_a_changed_law() -> Window {
    let mut window = Window::new(Role::Host);
    window.keys("H");
    window.click("Physics");
    window.retype("1", "0.5");
    window.accept();
    window.change_settings(|settings| settings.restitution = 0.5);
    window.keys("Escape");
    window
}

fn undone(window: &mut Window) -> Vec<Value> {
    window.sent.clear();
    window.keys("Z");
    window.kinds()
}

#[test]
fn a_law_that_somebody_has_changed_since_is_left_alone() {
    let mut window = with_a_changed_law();
    window.change_settings(|settings| settings.restitution = 0.9);
    assert_eq!(undone(&mut window), ["undo"]);
}

#[test]
fn a_blast_is_a_step_only_if_it_reaches_a_ball() {
    for (ids, expected) in [(json!([]), "set"), (json!([0]), "undo")] {
        let mut window = with_a_changed_law();
        window.keys("X");
        window.drag(EMPTY, EMPTY);
        window.serve(|_| json!({"ids": ids}));
        assert_eq!(undone(&mut window), [expected]);
    }
}

#[test]
fn a_step_whose_undo_was_refused_stays_unless_nothing_is_left_of_it() {
    for (code, expected) in [("limit", "undo"), ("not_found", "set")] {
        let mut window = with_a_changed_law();
        window.drag(EMPTY, EMPTY);
        window.accept();
        assert_eq!(undone(&mut window), ["undo"]);
        window.serve(|_| refusal(code));
        assert_eq!(undone(&mut window), [expected]);
    }
}

#[test]
fn a_mark_is_not_trusted_on_another_connection() {
    let mut window = Window::new(Role::Host);
    window.keys("Space");
    window.serve(|_| json!({"ids": [], "mark": 2}));
    window.disconnect(Disconnect::closed(""));
    window.reconnect(Role::Host);
    assert!(undone(&mut window).is_empty() && window.shows("under Time"));
}
