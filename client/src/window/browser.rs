//! The window in a page. `web/ballpit.js` is the other half of this file.

use std::{
    io, mem,
    path::{Path, PathBuf},
    time::Duration,
};

use ballpit_protocol::{identity::RoomName, stream::StreamRequest};

use super::{
    App, FrameOutput, event_loop, files,
    input::KeyOrder,
    platform_request::{PlatformEvent, PlatformRequest},
    ui::Focus,
};
use crate::session::{Disconnect, LinkEvent, StreamReceiver};

/// A slow device decodes for this long, then draws. The page drops what falls far behind.
const DECODING_PER_FRAME: Duration = Duration::from_millis(40);

/// The kinds of message that `ballpit_next` can find at the head of the page's queue.
const BINARY: u32 = 1;
const TEXT: u32 = 2;
/// The socket closed, with this reason.
const CLOSED: u32 = 3;
/// No socket could be opened: an HTTP status or 0, a space, and the reason.
const FAILED: u32 = 4;
/// Binary messages were thrown away here, because no frame was there to take them.
const DROPPED: u32 = 5;
/// The files that the user gave come as a name each, then the bytes of each, then an end.
const FILE_NAME: u32 = 6;
const FILE_BYTES: u32 = 7;
const FILES_END: u32 = 8;
const PASTED: u32 = 9;
const ANSWERED: u32 = 10;
/// The page's path, which is the first message of all.
const PATH: u32 = 11;

const NOT_GIVEN: &str = "a page sees only the files that it is given, so drop or choose the scene \
                         and its PNG together";

#[allow(unsafe_code, reason = "calls into JavaScript")]
mod page {
    // SAFETY: `web/ballpit.js` defines these, with these signatures.
    #[link(wasm_import_module = "env")]
    unsafe extern "C" {
        /// The page's steady clock, in ms.
        pub safe fn ballpit_now() -> f64;
        pub safe fn ballpit_schedule_frame(millis: f64);
        pub safe fn ballpit_connect();
        pub safe fn ballpit_disconnect();
        pub safe fn ballpit_pixel_ratio() -> f32;
        pub safe fn ballpit_choose_files();
        /// Says whether Tab, and Shift+Tab, should now take the focus out of the canvas.
        pub safe fn ballpit_let_tab_out(forward: bool, backward: bool);
        /// The kind of the next message, or 0 if there is none.
        pub safe fn ballpit_next() -> u32;
        safe fn ballpit_next_length() -> usize;
        /// Removes the next message, writes it to `into`, and gives its time of arrival in ms.
        fn ballpit_take(into: *mut u8) -> f64;
        // These only read, and any part of wasm's memory may be read.
        pub safe fn ballpit_send(bytes: *const u8, length: usize, is_text: bool);
        pub safe fn ballpit_remember_name(text: *const u8, length: usize);
        pub safe fn ballpit_visit(path: *const u8, length: usize);
        pub safe fn ballpit_copy(text: *const u8, length: usize);
        pub safe fn ballpit_download(
            name: *const u8,
            name_length: usize,
            bytes: *const u8,
            length: usize,
        );
        pub safe fn ballpit_prompt(
            title: *const u8,
            title_length: usize,
            text: *const u8,
            length: usize,
        );
    }

    pub fn take() -> (Vec<u8>, f64) {
        let mut bytes = vec![0; ballpit_next_length()];
        // SAFETY: the page writes exactly the length that it has just given.
        let at = unsafe { ballpit_take(bytes.as_mut_ptr()) };
        (bytes, at)
    }
}

/// Shows the world of the server that this page came from.
pub fn open() {
    assert_eq!(page::ballpit_next(), PATH, "the page and the client are from one build");
    let path = String::from_utf8_lossy(&page::take().0).into_owned();
    event_loop::launch(None, || Platform {
        path,
        reconnect_at: Some(Duration::ZERO),
        ..Platform::default()
    });
}

#[derive(Default)]
pub(super) struct Platform {
    /// The page's folder on its server.
    path: String,
    receiver: StreamReceiver,
    /// When to connect again, while there is no socket.
    reconnect_at: Option<Duration>,
    failures: u32,
    /// What has come so far of the files that the user gave.
    file_names: Vec<PathBuf>,
    file_bytes: Vec<Vec<u8>>,
}

impl Platform {
    /// How many points one unit of a wheel event scrolls by.
    pub const WHEEL_STEP: f32 = 0.5;
    pub const KEY_ORDER: KeyOrder = KeyOrder::CodeFirst;

    pub fn room(&self) -> RoomName {
        RoomName::of_folder(&self.path).1
    }

    pub fn is_open(&self) -> bool {
        true
    }

    pub fn now(&self) -> Duration {
        from_millis(page::ballpit_now())
    }

    /// miniquad reads this only once, but it changes with the screen and the browser's zoom.
    pub fn pixel_ratio(&self) -> f32 {
        page::ballpit_pixel_ratio()
    }

    /// Hands over what has come in since the last frame.
    pub fn receive(&mut self, app: &mut App) {
        let started = self.now();
        if self.reconnect_at.take_if(|due| *due <= started).is_some() {
            page::ballpit_connect();
        }
        while let kind @ 1.. = page::ballpit_next()
            && self.now() < started + DECODING_PER_FRAME
        {
            let (bytes, at) = page::take();
            if kind >= FILE_NAME {
                self.take_from_user(kind, bytes, app);
                // Reading a scene holds up the page, so a frame first says that it is loading.
                if kind == FILE_BYTES {
                    return;
                }
                continue;
            }
            let session = &mut app.session;
            match self.interpret(kind, &bytes, from_millis(at)) {
                Ok(event) => event.into_iter().for_each(|event| session.handle(event)),
                Err(disconnect) => {
                    page::ballpit_disconnect();
                    self.receiver = StreamReceiver::default();
                    self.reconnect_at = Some(started + disconnect.backoff(self.failures));
                    self.failures = self.failures.saturating_add(1);
                    session.handle(LinkEvent::Disconnected(disconnect));
                }
            }
        }
    }

    fn take_from_user(&mut self, kind: u32, bytes: Vec<u8>, app: &mut App) {
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        match kind {
            FILE_NAME => {
                self.file_names.push(text().into());
                if let Ok(name) = files::main_file(&self.file_names) {
                    app.handle(PlatformEvent::Reading(name.display().to_string()));
                }
            }
            FILE_BYTES => self.file_bytes.push(bytes),
            FILES_END => {
                let (mut names, contents) =
                    (mem::take(&mut self.file_names), mem::take(&mut self.file_bytes));
                // No bytes come if one of them is a folder.
                names.truncate(contents.len());
                let read = |path: &Path| {
                    let index = names.iter().position(|name| name == path);
                    index.map(|index| contents[index].clone()).ok_or(io::Error::other(NOT_GIVEN))
                };
                app.handle(PlatformEvent::Read(files::open(&names, read)));
            }
            PASTED => app.handle(PlatformEvent::Pasted(text())),
            ANSWERED => app.handle(PlatformEvent::Answered(text())),
            _ => {}
        }
    }

    fn interpret(
        &mut self,
        kind: u32,
        bytes: &[u8],
        at: Duration,
    ) -> Result<Option<LinkEvent>, Disconnect> {
        let text = || String::from_utf8_lossy(bytes).into_owned();
        match kind {
            BINARY => self.receiver.receive(bytes, at),
            TEXT => {
                self.failures = 0;
                Ok(Some(LinkEvent::Reply { text: text(), at }))
            }
            CLOSED => Err(Disconnect::closed(&text())),
            FAILED => {
                let text = text();
                let (status, reason) = text.split_once(' ').unwrap_or_default();
                Err(Disconnect::refused(status.parse().unwrap_or_default(), reason))
            }
            DROPPED => {
                self.receiver.skip_to_greeting();
                self.send_stream_request(StreamRequest::Restart);
                Ok(None)
            }
            _ => Err(Disconnect::temporary("the page is from another release: reload it")),
        }
    }

    pub fn send(&mut self, message: String) {
        page::ballpit_send(message.as_ptr(), message.len(), true);
    }

    pub fn send_stream_request(&mut self, request: StreamRequest) {
        let bytes = request.encode();
        page::ballpit_send(bytes.as_ptr(), bytes.len(), false);
    }

    pub fn handle_request(&mut self, request: PlatformRequest, app: &mut App) {
        match request {
            PlatformRequest::Copy(text) => page::ballpit_copy(text.as_ptr(), text.len()),
            // The browser hands over the clipboard unasked, and a page has no paths.
            PlatformRequest::Paste | PlatformRequest::Load(_) => {}
            PlatformRequest::Open => page::ballpit_choose_files(),
            PlatformRequest::Save(files::NewFile { name, bytes }) => {
                page::ballpit_download(name.as_ptr(), name.len(), bytes.as_ptr(), bytes.len());
                app.handle(PlatformEvent::Saved(Ok(format!("{name} to your downloads"))));
            }
            PlatformRequest::RememberName(name) => {
                page::ballpit_remember_name(name.as_ptr(), name.len())
            }
            PlatformRequest::Visit(room) => {
                let path = RoomName::of_folder(&self.path).0.to_owned() + &room.folder();
                page::ballpit_visit(path.as_ptr(), path.len());
            }
            PlatformRequest::Prompt { title, text } => {
                page::ballpit_prompt(title.as_ptr(), title.len(), text.as_ptr(), text.len());
            }
        }
    }

    /// Asks for the next frame after `length`. Input brings it sooner.
    pub fn finish_frame(&mut self, frame: &FrameOutput, length: Duration) {
        page::ballpit_let_tab_out(frame.focus == Focus::World, frame.focus == Focus::None);
        page::ballpit_schedule_frame(length.as_secs_f64() * 1e3);
    }
}

fn from_millis(millis: f64) -> Duration {
    Duration::from_secs_f64(millis / 1e3)
}
