//! The desktop window's connection: a thread that dials, decodes, and dials again.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::limits::KEEPALIVE;
use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::mpsc,
    time::{sleep, sleep_until, timeout},
};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    address::Address,
    session::{Decoder, Event, Loss},
    socket::{self, ConnectError, Dialect, Socket},
};

/// Pictures that wait for a window which has stopped drawing. Beyond this, the oldest go.
const MAX_WAITING_PICTURES: usize = 16;
/// Messages in a simulated lag, each way. Beyond this, the link stops taking them.
const MAX_DELAYED: usize = 1_024;
/// A server pings every `KEEPALIVE`, so one that is silent for this long is out of reach.
const SILENCE: Duration = KEEPALIVE.saturating_mul(3);

/// Makes a good link bad, to show how the window copes.
#[derive(Clone, Copy)]
pub struct Impairment {
    pub lag: Duration,
    pub jitter: Duration,
}

impl Impairment {
    /// When a message that sets out now gets to the other end.
    fn due(self) -> Instant {
        Instant::now() + self.lag / 2 + self.jitter.mul_f64(rand::random())
    }
}

/// Dropping it hangs up.
pub struct Link {
    inbox: Arc<Mutex<Inbox>>,
    /// Unbounded, but a session has only so many commands without a reply.
    outbox: mpsc::UnboundedSender<Outgoing>,
    impairment: Impairment,
    /// How many connections had ended when the session was last brought up to date.
    losses_seen: u64,
}

struct Outgoing {
    text: String,
    due: Instant,
    /// A command that was meant for an earlier connection is not sent: its reply would be taken
    /// for another's.
    losses_seen: u64,
}

#[derive(Default)]
struct Inbox {
    events: VecDeque<Event>,
    losses: u64,
}

impl Inbox {
    fn push(&mut self, event: Event) {
        let is_picture = |event: &Event| matches!(event, Event::Snapshot(_));
        if matches!(event, Event::Lost(_)) {
            self.losses += 1;
            self.events.clear();
        } else if self.events.iter().filter(|event| is_picture(event)).count()
            == MAX_WAITING_PICTURES
            && let Some(oldest) = self.events.iter().position(is_picture)
        {
            self.events.remove(oldest);
        }
        self.events.push_back(event);
    }
}

impl Link {
    /// The events' times are since `epoch`.
    pub fn dial(address: Address, impairment: Impairment, epoch: Instant) -> Self {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let line = Line { address, impairment, epoch, inbox: inbox.clone() };
        thread::spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(line.keep_connected(outgoing)),
                Err(error) => line.report(Event::Lost(Loss::passing(error))),
            }
        });
        Self { inbox, outbox, impairment, losses_seen: 0 }
    }

    pub fn take_events(&mut self) -> VecDeque<Event> {
        let mut inbox = self.inbox.lock().expect("the link's thread does not panic");
        self.losses_seen = inbox.losses;
        mem::take(&mut inbox.events)
    }

    pub fn send(&self, text: String) {
        let outgoing = Outgoing { text, due: self.impairment.due(), losses_seen: self.losses_seen };
        // If the thread has ended, it has said why.
        let _ = self.outbox.send(outgoing);
    }
}

/// The thread's end of a [`Link`].
struct Line {
    address: Address,
    impairment: Impairment,
    epoch: Instant,
    inbox: Arc<Mutex<Inbox>>,
}

impl Line {
    fn report(&self, event: Event) {
        self.inbox.lock().expect("the window does not panic with the lock").push(event);
    }

    async fn keep_connected(&self, mut outgoing: mpsc::UnboundedReceiver<Outgoing>) {
        let (mut losses, mut failures) = (0, 0);
        while !outgoing.is_closed() {
            let loss = match socket::connect(&self.address, Dialect::Stream).await {
                Ok(socket) => {
                    let connected = Instant::now();
                    let loss = self.converse(socket, &mut outgoing, losses).await;
                    failures *= u32::from(connected.elapsed() < KEEPALIVE);
                    loss
                }
                Err(error @ ConnectError::Refused { status, .. }) => {
                    Loss::refused(status.as_u16(), error)
                }
                Err(error) => Loss::passing(error),
            };
            let backoff = loss.backoff(failures);
            self.report(Event::Lost(loss));
            (losses, failures) = (losses + 1, failures.saturating_add(1));
            sleep(backoff).await;
        }
    }

    /// Runs one connection to its end.
    async fn converse(
        &self,
        socket: Socket,
        outgoing: &mut mpsc::UnboundedReceiver<Outgoing>,
        losses: u64,
    ) -> Loss {
        let (mut sink, mut source) = socket.split();
        let (delay_line, mut delayed) = mpsc::channel(MAX_DELAYED);

        let write = async {
            while let Some(Outgoing { text, due, losses_seen }) = outgoing.recv().await {
                wait_until(due).await;
                if losses_seen == losses && sink.send(Message::text(text)).await.is_err() {
                    break;
                }
            }
            // The reading end finds out why.
            let _ = sink.close().await;
            std::future::pending().await
        };
        let read = async {
            loop {
                let message = match timeout(SILENCE, source.next()).await {
                    Ok(Some(Ok(message))) => message,
                    _ => Message::Close(None),
                };
                let last = message.is_close();
                if delay_line.send((self.impairment.due(), message)).await.is_err() || last {
                    return std::future::pending().await;
                }
            }
        };
        let deliver = async {
            let mut decoder = Decoder::default();
            while let Some((due, message)) = delayed.recv().await {
                wait_until(due).await;
                let at = self.epoch.elapsed();
                match message {
                    Message::Text(text) => self.report(Event::Reply { text: text.to_string(), at }),
                    Message::Binary(chunk) => match decoder.receive(&chunk, at) {
                        Ok(event) => event.into_iter().for_each(|event| self.report(event)),
                        Err(loss) => return loss,
                    },
                    Message::Close(Some(frame)) => return Loss::closed(&frame.reason),
                    Message::Close(None) => break,
                    _ => {}
                }
            }
            Loss::closed("")
        };
        tokio::select! {
            loss = write => loss,
            loss = read => loss,
            loss = deliver => loss,
        }
    }
}

/// The timer counts in milliseconds, which a link with no simulated lag should not wait for.
async fn wait_until(due: Instant) {
    if due > Instant::now() {
        sleep_until(due.into()).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{arrival, reply, snapshot};

    #[test]
    fn a_window_that_stops_drawing_is_kept_the_newest_pictures_and_every_reply() {
        let mut inbox = Inbox::default();
        inbox.push(reply("first", Duration::ZERO));
        (0..3_600).for_each(|tick| inbox.push(arrival(snapshot(tick, &[]), Duration::ZERO)));

        assert_eq!(inbox.events.len(), 1 + MAX_WAITING_PICTURES);
        assert!(matches!(inbox.events.front(), Some(Event::Reply { .. })));
        assert!(
            matches!(inbox.events.back(), Some(Event::Snapshot(last)) if last.snapshot.header.tick.0 == 3_599)
        );
    }
}
