//! The window in a page. `web/ballpit.js` is the other half of this file.

use std::time::Duration;

use ballpit_protocol::{limits::MAX_NAME_CHARS, stream::StreamRequest};

use super::platform_request::PlatformRequest;
use crate::session::{Disconnect, LinkEvent, Session, Severity, StreamReceiver};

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
        pub safe fn ballpit_rename(most_characters: usize);
        /// The kind of the next message, or 0 if there is none.
        pub safe fn ballpit_next() -> u32;
        safe fn ballpit_next_length() -> usize;
        /// Removes the next message, writes it to `into`, and gives its time of arrival in ms.
        fn ballpit_take(into: *mut u8) -> f64;
        // These only read, and any part of wasm's memory may be read.
        pub safe fn ballpit_send(bytes: *const u8, length: usize, is_text: bool);
        pub safe fn ballpit_copy(text: *const u8, length: usize);
        pub safe fn ballpit_download(text: *const u8, length: usize);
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
    super::launch(None, || Platform { reconnect_at: Some(Duration::ZERO), ..Platform::default() });
}

#[derive(Default)]
pub(super) struct Platform {
    receiver: StreamReceiver,
    /// When to connect again, while there is no socket.
    reconnect_at: Option<Duration>,
    failures: u32,
}

impl Platform {
    /// How many points one unit of a wheel event scrolls by.
    pub const WHEEL_STEP: f32 = 0.5;

    pub fn is_open(&self) -> bool {
        true
    }

    pub fn now(&self) -> Duration {
        from_millis(page::ballpit_now())
    }

    /// Hands over what has come in since the last frame.
    pub fn receive(&mut self, session: &mut Session) {
        let started = self.now();
        if self.reconnect_at.take_if(|due| *due <= started).is_some() {
            page::ballpit_connect();
        }
        while let kind @ 1.. = page::ballpit_next()
            && self.now() < started + DECODING_PER_FRAME
        {
            let (bytes, at) = page::take();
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
                let restart = StreamRequest::Restart.encode();
                page::ballpit_send(restart.as_ptr(), restart.len(), false);
                Ok(None)
            }
            _ => Err(Disconnect::temporary("the page is from another release: reload it")),
        }
    }

    pub fn send(&mut self, message: String) {
        page::ballpit_send(message.as_ptr(), message.len(), true);
    }

    pub fn handle_request(&self, request: &PlatformRequest, session: &mut Session) {
        match request {
            PlatformRequest::Copy(text) => page::ballpit_copy(text.as_ptr(), text.len()),
            PlatformRequest::Save(scene) => {
                page::ballpit_download(scene.as_ptr(), scene.len());
                session.notify(Severity::Info, "Saved to your downloads");
            }
            PlatformRequest::Load(path) => super::load_scene_file(session, path, None),
            PlatformRequest::Rename => page::ballpit_rename(MAX_NAME_CHARS),
        }
    }

    /// Asks for the next frame after `length`. Input brings it sooner.
    pub fn pace(&mut self, length: Duration) {
        page::ballpit_schedule_frame(length.as_secs_f64() * 1e3);
    }
}

fn from_millis(millis: f64) -> Duration {
    Duration::from_secs_f64(millis / 1e3)
}
