//! Makes up for two things that miniquad's window procedure lacks on Windows.
//!
//! It does not capture the mouse, so a release outside the window is lost. And it never reports a
//! dropped file, and aborts on a dropped folder. So a subclass sees those messages first.
#![allow(unsafe_code, reason = "calls into Windows")]

use std::{cell::Cell, ffi::OsString, os::windows::ffi::OsStringExt, path::PathBuf, ptr};

use windows_sys::Win32::{
    Foundation::{HWND, LPARAM, LRESULT, WPARAM},
    Graphics::{Gdi::WindowFromDC, OpenGL::wglGetCurrentDC},
    UI::{
        Input::KeyboardAndMouse::{ReleaseCapture, SetCapture},
        Shell::{DefSubclassProc, DragFinish, DragQueryFileW, HDROP, SetWindowSubclass},
        WindowsAndMessaging::{
            WM_DROPFILES, WM_LBUTTONDOWN, WM_LBUTTONUP, WM_MBUTTONDOWN, WM_MBUTTONUP,
            WM_RBUTTONDOWN, WM_RBUTTONUP,
        },
    },
};

/// The bits of a mouse message that say which of the three buttons are down.
const BUTTONS_DOWN: WPARAM = 0x13;

thread_local! {
    static DROPPED: Cell<Option<Vec<PathBuf>>> = const { Cell::new(None) };
}

/// Call this on the window's thread, once its OpenGL context is current.
pub fn install() {
    // SAFETY: these take any handle, and `procedure` has a subclass procedure's signature.
    unsafe { SetWindowSubclass(WindowFromDC(wglGetCurrentDC()), Some(procedure), 0, 0) };
}

pub fn take_dropped() -> Option<Vec<PathBuf>> {
    DROPPED.take()
}

unsafe extern "system" fn procedure(
    window: HWND,
    message: u32,
    wparam: WPARAM,
    lparam: LPARAM,
    _id: usize,
    _data: usize,
) -> LRESULT {
    // SAFETY: Windows gives a live window, and with `WM_DROPFILES` a drop that is ours to free.
    unsafe {
        match message {
            WM_LBUTTONDOWN | WM_MBUTTONDOWN | WM_RBUTTONDOWN => _ = SetCapture(window),
            WM_LBUTTONUP | WM_MBUTTONUP | WM_RBUTTONUP if wparam & BUTTONS_DOWN == 0 => {
                ReleaseCapture();
            }
            WM_DROPFILES => {
                let drop = wparam as HDROP;
                let path = |index: u32| {
                    let length = DragQueryFileW(drop, index, ptr::null_mut(), 0);
                    let mut wide = vec![0; length as usize + 1];
                    DragQueryFileW(drop, index, wide.as_mut_ptr(), length + 1);
                    PathBuf::from(OsString::from_wide(&wide[..length as usize]))
                };
                let count = DragQueryFileW(drop, u32::MAX, ptr::null_mut(), 0);
                DROPPED.set(Some((0..count).map(path).collect()));
                DragFinish(drop);
                return 0;
            }
            _ => {}
        }
        DefSubclassProc(window, message, wparam, lparam)
    }
}
