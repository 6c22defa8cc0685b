//! The desktop window's connection: a thread that connects, decodes and reconnects.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::limits::KEEPALIVE;
use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::mpsc,
    time::{sleep, sleep_until},
};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    address::Address,
    session::{Disconnect, LinkEvent, StreamReceiver},
    socket::{self, ConnectError, Socket, Subprotocol},
};

/// How many snapshots are queued for a window that has stopped drawing. Beyond it, the oldest go.
const MAX_QUEUED_SNAPSHOTS: usize = 16;
/// How many messages a simulated lag holds. Beyond this, the link stops reading.
const MAX_DELAYED: usize = 1_024;
/// A server pings every `KEEPALIVE`, so one that is silent for this long is out of reach.
const SILENCE: Duration = KEEPALIVE.saturating_mul(3);

/// Simulated lag and jitter, to show how the window copes with a bad link.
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

/// The window's end of the connection. Dropping it disconnects.
pub struct Link {
    address: Arc<Mutex<Address>>,
    inbox: Arc<Mutex<Inbox>>,
    /// This is unbounded, but a session limits how many commands await a reply.
    outbox: mpsc::UnboundedSender<Outgoing>,
    pub impairment: Impairment,
    /// How many connections had ended when the session was last brought up to date.
    disconnects_seen: u64,
}

struct Outgoing {
    message: Message,
    due: Instant,
    /// A command that was meant for an earlier connection is not sent: its reply would be taken
    /// for another's.
    disconnects_seen: u64,
}

#[derive(Default)]
struct Inbox {
    events: VecDeque<LinkEvent>,
    disconnects: u64,
}

impl Inbox {
    fn push(&mut self, event: LinkEvent) {
        let is_snapshot = |event: &LinkEvent| matches!(event, LinkEvent::Snapshot(_));
        if matches!(event, LinkEvent::Disconnected(_)) {
            self.disconnects += 1;
            self.events.clear();
        } else if self.events.iter().filter(|event| is_snapshot(event)).count()
            == MAX_QUEUED_SNAPSHOTS
            && let Some(oldest) = self.events.iter().position(is_snapshot)
        {
            self.events.remove(oldest);
        }
        self.events.push_back(event);
    }
}

impl Link {
    /// The events' times are since `epoch`.
    pub fn connect(address: Address, impairment: Impairment, epoch: Instant) -> Self {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let (outbox, outgoing) = mpsc::unbounded_channel();
        let address = Arc::new(Mutex::new(address));
        let link_thread =
            LinkThread { address: address.clone(), impairment, epoch, inbox: inbox.clone() };
        thread::spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(link_thread.keep_connected(outgoing)),
                Err(error) => {
                    link_thread.report(LinkEvent::Disconnected(Disconnect::temporary(error)))
                }
            }
        });
        Self { address, inbox, outbox, impairment, disconnects_seen: 0 }
    }

    /// A change to this counts from the next time that the link connects.
    pub fn address(&self) -> MutexGuard<'_, Address> {
        self.address.lock().expect("the link's thread does not panic")
    }

    pub fn take_events(&mut self) -> VecDeque<LinkEvent> {
        let mut inbox = self.inbox.lock().expect("the link's thread does not panic");
        self.disconnects_seen = inbox.disconnects;
        mem::take(&mut inbox.events)
    }

    pub fn send(&self, message: Message) {
        let outgoing = Outgoing {
            message,
            due: self.impairment.due(),
            disconnects_seen: self.disconnects_seen,
        };
        // If the thread has ended, it has said why.
        let _ = self.outbox.send(outgoing);
    }
}

/// The thread's end of a [`Link`].
struct LinkThread {
    address: Arc<Mutex<Address>>,
    impairment: Impairment,
    epoch: Instant,
    inbox: Arc<Mutex<Inbox>>,
}

impl LinkThread {
    fn report(&self, event: LinkEvent) {
        self.inbox.lock().expect("the window does not panic with the lock").push(event);
    }

    async fn keep_connected(&self, mut outgoing: mpsc::UnboundedReceiver<Outgoing>) {
        let (mut disconnects, mut failures) = (0, 0);
        while !outgoing.is_closed() {
            let address =
                self.address.lock().expect("the window does not panic with the lock").clone();
            let disconnect = match socket::connect(&address, Subprotocol::Stream).await {
                Ok(socket) => {
                    let connected = Instant::now();
                    let disconnect = self.run_connection(socket, &mut outgoing, disconnects).await;
                    failures *= u32::from(connected.elapsed() < KEEPALIVE);
                    disconnect
                }
                Err(ConnectError::Refused { status, reason, .. }) => Disconnect::refused(
                    status.as_u16(),
                    format!("the server said {status}: {reason}"),
                ),
                Err(error) => Disconnect::temporary(error),
            };
            let backoff = disconnect.backoff(failures);
            self.report(LinkEvent::Disconnected(disconnect));
            (disconnects, failures) = (disconnects + 1, failures.saturating_add(1));
            sleep(backoff).await;
        }
    }

    /// Runs one connection to its end.
    async fn run_connection(
        &self,
        socket: Socket,
        outgoing: &mut mpsc::UnboundedReceiver<Outgoing>,
        disconnects: u64,
    ) -> Disconnect {
        let (mut sink, mut source) = socket.split();
        let (delay_line, mut delayed) = mpsc::channel(MAX_DELAYED);

        let write = async {
            while let Some(Outgoing { message, due, disconnects_seen }) = outgoing.recv().await {
                wait_until(due).await;
                if disconnects_seen == disconnects && sink.send(message).await.is_err() {
                    break;
                }
            }
            // The reading half reports why the connection ended.
            let _ = sink.close().await;
            std::future::pending().await
        };
        let read = async {
            loop {
                let message = match socket::within(SILENCE, source.next()).await {
                    Some(Some(Ok(message))) => message,
                    _ => Message::Close(None),
                };
                let last = message.is_close();
                if delay_line.send((self.impairment.due(), message)).await.is_err() || last {
                    return std::future::pending().await;
                }
            }
        };
        let deliver = async {
            let mut receiver = StreamReceiver::default();
            while let Some((due, message)) = delayed.recv().await {
                wait_until(due).await;
                let at = self.epoch.elapsed();
                match message {
                    Message::Text(text) => {
                        self.report(LinkEvent::Reply { text: text.to_string(), at })
                    }
                    Message::Binary(chunk) => match receiver.receive(&chunk, at) {
                        Ok(event) => event.into_iter().for_each(|event| self.report(event)),
                        Err(disconnect) => return disconnect,
                    },
                    Message::Close(Some(frame)) => return Disconnect::closed(&frame.reason),
                    Message::Close(None) => break,
                    _ => {}
                }
            }
            Disconnect::closed("")
        };
        tokio::select! {
            disconnect = write => disconnect,
            disconnect = read => disconnect,
            disconnect = deliver => disconnect,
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
    use crate::fixture::{received, reply, snapshot};

    #[test]
    fn a_window_that_stops_drawing_keeps_the_newest_snapshots_and_every_reply() {
        let mut inbox = Inbox::default();
        inbox.push(reply("first", Duration::ZERO));
        (0..3_600).for_each(|tick| inbox.push(received(snapshot(tick, &[]), Duration::ZERO)));

        assert_eq!(inbox.events.len(), 1 + MAX_QUEUED_SNAPSHOTS);
        assert!(matches!(inbox.events.front(), Some(LinkEvent::Reply { .. })));
        let Some(LinkEvent::Snapshot(last)) = inbox.events.back() else { panic!("no snapshot") };
        assert_eq!(last.snapshot.header.tick.0, 3_599);
    }
}
