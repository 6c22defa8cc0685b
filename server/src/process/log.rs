//! Writes the log to standard error without ever stopping the server.
//!
//! Each join is logged by a simulation, and a pipe that nobody reads or a console with selected
//! text blocks its writer for good. So a thread of its own writes. A line's author waits for it only
//! while it keeps up, which makes the log current without making it a hazard.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, SyncSender},
    },
    thread,
    time::Duration,
};

/// Lines are dropped while this many are waiting.
const BACKLOG: usize = 4_096;
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Log {
    /// Each line comes with a channel that closes once it is written.
    lines: SyncSender<(Vec<u8>, SyncSender<()>)>,
    /// This is set when an author gives up waiting, until the thread has caught up.
    is_stalled: Arc<AtomicBool>,
}

impl Log {
    pub fn start() -> Self {
        let (lines, queue) = mpsc::sync_channel::<(Vec<u8>, _)>(BACKLOG);
        let log = Self { lines, is_stalled: Arc::default() };
        let is_stalled = log.is_stalled.clone();
        thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                for (line, _written) in [first].into_iter().chain(queue.try_iter()) {
                    let _ = io::stderr().write_all(&line);
                }
                is_stalled.store(false, Relaxed);
            }
        });
        log
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (written, has_written) = mpsc::sync_channel(0);
        let is_stalled = self.is_stalled.load(Relaxed);
        if self.lines.try_send((line.to_owned(), written)).is_ok()
            && !is_stalled
            && has_written.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout)
        {
            self.is_stalled.store(true, Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
