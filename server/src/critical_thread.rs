//! Threads that the server cannot do without.

use std::{
    panic::{self, AssertUnwindSafe},
    process, thread,
};

/// The reason for expecting that a mutex is not poisoned.
pub const UNPOISONED: &str = "nothing panics while holding this lock";

/// Runs `work` on a thread of its own. A panic there ends the process at once: a server that
/// still answered would show a frozen world, and one that still saved could save a broken one.
pub fn spawn(name: &'static str, work: impl FnOnce() + Send + 'static) {
    let guarded = move || {
        if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
            tracing::error!(
                "the {name} crashed, which is a bug in Ballpit, so the server is stopping. \
                 A --state file still holds the last good state."
            );
            process::exit(1);
        }
    };
    thread::Builder::new().name(name.to_owned()).spawn(guarded).expect("a thread can be started");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_ends_the_whole_process_with_status_1() {
        const CHILD: &str = "BALLPIT_TEST_CRASH";
        if std::env::var_os(CHILD).is_some() {
            spawn("simulation", || panic!("on purpose"));
            return thread::park_timeout(std::time::Duration::from_secs(20));
        }
        let mut child = process::Command::new(std::env::current_exe().unwrap());
        let output = child.arg("a_panic_ends_the_whole_process").env(CHILD, "1").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
    }
}
