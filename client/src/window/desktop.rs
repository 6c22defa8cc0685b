//! The desktop platform: opening the window, saving files, and the frame rate.

#[path = "desktop/exit_hook.rs"]
mod exit_hook;
#[path = "desktop/link.rs"]
mod link;

use std::{
    env, fmt,
    fs::File,
    io::{self, Write},
    panic,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use macroquad::miniquad;

use self::{
    exit_hook::ExitHook,
    link::{Impairment, Link},
};
use super::platform_request::PlatformRequest;
use crate::{
    address::Address,
    session::{Session, Severity},
};

/// Without a display that sets the pace, frames come no faster than this.
const SHORTEST_FRAME: Duration = Duration::from_millis(4);

pub struct Options {
    pub address: Address,
    /// A simulated lag that is added to the round trip, half each way.
    pub lag: Duration,
    /// A simulated jitter: each message is delayed by up to this much more.
    pub jitter: Duration,
    /// Set this to close the window.
    pub closing: Arc<AtomicBool>,
    /// A scene file with the unsaved work of the last run. The window offers to restore it, and
    /// never changes or removes the file.
    pub recovered: Option<PathBuf>,
    /// Called in place of a return from [`open`] when the window system ends the process itself,
    /// as it does for Cmd+Q on macOS and for a lost X11 display. Other threads are still running.
    /// The process ends as soon as this returns, so a host must stop its server here and wait
    /// for the last save.
    pub before_exit: Option<Box<dyn FnOnce() + Send>>,
}

impl Options {
    pub fn new(address: Address) -> Self {
        Self {
            address,
            lag: Duration::ZERO,
            jitter: Duration::ZERO,
            closing: Arc::default(),
            recovered: None,
            before_exit: None,
        }
    }
}

#[derive(Debug)]
pub struct NoDisplay;

impl fmt::Display for NoDisplay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("cannot open a window: there is no display, or it has no OpenGL")
    }
}

impl std::error::Error for NoDisplay {}

/// Shows the server's world until the window closes. Call it once, on the main thread.
pub fn open(mut options: Options) -> Result<(), NoDisplay> {
    let _exit_hook = options.before_exit.take().map(ExitHook::install);
    // A panic is the only way in which miniquad says that it could not make a window.
    static OPENED: AtomicBool = AtomicBool::new(false);
    let (report, opener) = (panic::take_hook(), thread::current().id());
    panic::set_hook(Box::new(move |panic| {
        if OPENED.load(Ordering::Relaxed) || thread::current().id() != opener {
            report(panic);
        }
    }));
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(move || {
        super::launch(options.recovered.take(), move || {
            OPENED.store(true, Ordering::Relaxed);
            Platform::new(options)
        });
    }));
    match (outcome, OPENED.swap(true, Ordering::Relaxed)) {
        (Ok(()), _) => Ok(()),
        (Err(panic), true) => panic::resume_unwind(panic),
        (Err(_), false) => Err(NoDisplay),
    }
}

pub(super) struct Platform {
    link: Link,
    closing: Arc<AtomicBool>,
    started: Instant,
    frame_started: Instant,
}

impl Platform {
    /// How many points one unit of a wheel event scrolls by.
    pub const WHEEL_STEP: f32 = cfg_select! {
        target_os = "windows" => 50.0 / 120.0,
        target_os = "macos" => 1.0,
        _ => 50.0,
    };

    fn new(Options { address, lag, jitter, closing, .. }: Options) -> Self {
        let started = Instant::now();
        let link = Link::connect(address, Impairment { lag, jitter }, started);
        Self { link, closing, started, frame_started: started }
    }

    pub fn is_open(&self) -> bool {
        !self.closing.load(Ordering::Relaxed)
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Hands over all that has come in since the last frame.
    pub fn receive(&mut self, session: &mut Session) {
        self.link.take_events().into_iter().for_each(|event| session.handle(event));
    }

    pub fn send(&mut self, message: String) {
        self.link.send(message);
    }

    pub fn handle_request(&self, request: &PlatformRequest, session: &mut Session) {
        match request {
            PlatformRequest::Copy(text) => miniquad::window::clipboard_set(text),
            PlatformRequest::Load(path) => super::load_scene_file(session, path, None),
            PlatformRequest::Save(scene) => match save(scene) {
                Ok(path) => session.notify(Severity::Info, format!("Saved {}", path.display())),
                Err(error) => session.notify(Severity::Warning, format!("cannot save: {error}")),
            },
        }
    }

    /// Waits out the rest of a frame that should last for `length`.
    pub fn pace(&mut self, length: Duration) {
        thread::sleep(length.max(SHORTEST_FRAME).saturating_sub(self.frame_started.elapsed()));
        self.frame_started = Instant::now();
    }
}

/// Writes a new file in the downloads folder, or else in the current one.
fn save(scene: &str) -> io::Result<PathBuf> {
    let downloads = dirs::download_dir().filter(|folder| folder.is_dir());
    let folder = downloads.map_or_else(env::current_dir, Ok)?;
    let mut number = 1;
    loop {
        let path = folder.join(format!("ballpit-{number}.json"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return file?.write_all(scene.as_bytes()).map(|()| path),
        }
    }
}
