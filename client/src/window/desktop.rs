//! The desktop platform: opening the window, the clipboard, and the frame rate.

#[path = "desktop/exit_hook.rs"]
mod exit_hook;
#[path = "desktop/file_dialogs.rs"]
mod file_dialogs;
#[path = "desktop/link.rs"]
mod link;
#[path = "desktop/profile.rs"]
mod profile;
#[cfg(windows)]
#[path = "desktop/windows.rs"]
mod windows;

use std::{
    fmt, panic,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::{identity::RoomName, stream::StreamRequest};
use macroquad::miniquad::window;
use tokio_tungstenite::tungstenite::Message;

use self::{
    exit_hook::ExitHook,
    file_dialogs::FileDialogs,
    link::{Impairment, Link},
    profile::Profile,
};
use super::{
    App, FrameOutput, event_loop,
    input::KeyOrder,
    platform_request::{PlatformEvent, PlatformRequest},
};
use crate::{address::Address, headless::ReplaceFile};

/// Without a display that sets the pace, frames come no faster than this.
const SHORTEST_FRAME: Duration = Duration::from_millis(4);

pub struct Options {
    pub address: Address,
    /// What the user is called if the address has no name and they have never chosen one.
    pub default_name: Option<String>,
    pub replace_file: ReplaceFile,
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
    pub fn new(address: Address, replace_file: ReplaceFile) -> Self {
        Self {
            address,
            default_name: None,
            replace_file,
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
        event_loop::launch(options.recovered.take(), move || {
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
    profile: Profile,
    /// A window that was given a name is another player, and leaves the user's name as it is.
    has_own_name: bool,
    pub files: FileDialogs,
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

    pub const KEY_ORDER: KeyOrder =
        if cfg!(target_os = "linux") { KeyOrder::CharacterFirst } else { KeyOrder::CodeFirst };

    fn new(
        Options { mut address, default_name, replace_file, lag, jitter, closing, .. }: Options,
    ) -> Self {
        #[cfg(windows)]
        windows::install();
        let (started, files) = (Instant::now(), FileDialogs::new(replace_file));
        let profile = Profile::of_user();
        let alias = address.name.as_ref().or(default_name.as_ref()).map_or("", String::as_str);
        let server = address.origin() + address.split_path().0;
        address.key = address.key.clone().or_else(|| Some(profile.key(&server, alias)));
        let has_own_name = address.name.is_some();
        address.name = address.name.or_else(|| profile.name()).or(default_name);
        let link = Link::connect(address, Impairment { lag, jitter }, started);
        Self { link, profile, has_own_name, files, closing, started, frame_started: started }
    }

    pub fn room(&self) -> RoomName {
        self.link.address().split_path().1
    }

    pub fn is_open(&self) -> bool {
        !self.closing.load(Ordering::Relaxed)
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn pixel_ratio(&self) -> f32 {
        window::dpi_scale()
    }

    /// Hands over all that has come in since the last frame.
    pub fn receive(&mut self, app: &mut App) {
        self.link.take_events().into_iter().for_each(|event| app.session.handle(event));
        #[cfg(windows)]
        windows::take_dropped().into_iter().for_each(|paths| self.files.load(paths));
        self.files.events.try_iter().for_each(|event| app.handle(event));
    }

    pub fn send(&mut self, message: String) {
        self.link.send(Message::text(message));
    }

    pub fn send_stream_request(&mut self, request: StreamRequest) {
        self.link.send(Message::binary(request.encode()));
    }

    pub fn handle_request(&mut self, request: PlatformRequest, app: &mut App) {
        match request {
            PlatformRequest::Copy(text) => copy(&text),
            PlatformRequest::Paste => {
                app.handle(PlatformEvent::Pasted(paste().unwrap_or_default()))
            }
            PlatformRequest::Open => self.files.open(),
            PlatformRequest::Load(path) => self.files.load(vec![path]),
            PlatformRequest::Save(file) => self.files.save(file),
            PlatformRequest::RememberName(name) => {
                if !self.has_own_name {
                    self.profile.set_name(&name);
                }
                self.link.address().name = Some(name);
            }
            PlatformRequest::Visit(room) => {
                let address = self.link.address().in_room(&room);
                self.link = Link::connect(address, self.link.impairment, self.started);
                app.enter_room(room);
            }
            // Only a touch asks for this, and the desktop's window hears none.
            PlatformRequest::Prompt { .. } => {}
        }
    }

    /// Waits out the rest of a frame that should last for `length`.
    pub fn finish_frame(&mut self, _: &FrameOutput, length: Duration) {
        thread::sleep(length.max(SHORTEST_FRAME).saturating_sub(self.frame_started.elapsed()));
        self.frame_started = Instant::now();
    }
}

cfg_select! {
    // miniquad's clipboard does nothing there.
    target_os = "macos" => {
        fn copy(text: &str) {
            let _ = arboard::Clipboard::new().and_then(|mut clipboard| clipboard.set_text(text));
        }

        fn paste() -> Option<String> {
            arboard::Clipboard::new().and_then(|mut clipboard| clipboard.get_text()).ok()
        }
    }
    _ => {
        use window::{clipboard_get as paste, clipboard_set as copy};
    }
}
