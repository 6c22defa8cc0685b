//! Runs a function if the window system ends the process without returning from its event loop.
//!
//! AppKit does that for Cmd+Q, the Dock's Quit and logging out, and Xlib when its display goes
//! away. Both call C's `exit`, so one `atexit` handler covers them all. Refusing miniquad's quit
//! request instead would also cancel the user's logout.

use std::{
    ffi::c_int,
    sync::{Mutex, PoisonError},
};

type Hook = Box<dyn FnOnce() + Send>;

static HOOK: Mutex<Option<Hook>> = Mutex::new(None);

// SAFETY: this is the C standard's signature, and any function may be registered.
#[allow(unsafe_code, reason = "the standard library has no `atexit`")]
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The hook is armed until this is dropped.
pub struct ExitHook;

impl ExitHook {
    pub fn install(hook: Hook) -> Self {
        replace(Some(hook));
        assert_eq!(atexit(run), 0, "C guarantees room for 32 exit handlers");
        Self
    }
}

impl Drop for ExitHook {
    fn drop(&mut self) {
        replace(None);
    }
}

extern "C" fn run() {
    if let Some(hook) = replace(None) {
        hook();
    }
}

fn replace(hook: Option<Hook>) -> Option<Hook> {
    std::mem::replace(&mut HOOK.lock().unwrap_or_else(PoisonError::into_inner), hook)
}
