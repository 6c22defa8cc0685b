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
