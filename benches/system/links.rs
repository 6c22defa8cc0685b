//! What a viewer of a gas gets through a throttled socket, with a round trip of 40 ms.

use std::time::{Duration, Instant};

use ballpit_protocol::stream::{Area, SUBPROTOCOL, StreamRequest, Update, View};
use serde_json::json;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::{
    harness::{Client, Home, Server},
    scenes,
    throttle::Throttle,
};

pub const SCREEN: [u32; 2] = [1280, 800];
pub const WHOLE_WORLD: View = View { screen: SCREEN, area: None };
const ONE_TO_ONE: View =
    View { screen: SCREEN, area: Some(Area { min: [900.0, 1_200.0], max: [2_180.0, 2_000.0] }) };
/// The time from a reply to the next command.
const COMMAND_GAP: Duration = Duration::from_millis(53);

pub fn run() {
    println!("Ages and waits are the longest after the first snapshot, in s. The rest is of 6 s,");
    println!("from 2 s after that snapshot.");
    println!(
        "Mbit/s    balls  view         first    age   wait   a second   cell, px   Mbit/s used"
    );
    for (megabits, balls, name, view) in [
        (2.0, 10_000, "none", None),
        (10.0, 100_000, "whole world", Some(WHOLE_WORLD)),
        (10.0, 100_000, "one to one", Some(ONE_TO_ONE)),
        (10.0, 250_000, "whole world", Some(WHOLE_WORLD)),
        (2.0, 50_000, "whole world", Some(WHOLE_WORLD)),
    ] {
        let server = Home::new().serve_scene(scenes::gas(balls), &[]);
        let mut viewer = Viewer::join(&server, megabits, view);
        let first = viewer.first_snapshot();
        let (joining, settled) = (viewer.watch(2.0), viewer.watch(6.0));
        let (age, wait) = (joining.age.max(settled.age), joining.wait.max(settled.wait));
        println!(
            "{megabits:6} {balls:8}  {name:11} {first:6.2} {age:6.2} {wait:6.2} {:10.1} {:10} {:13.1}",
            settled.per_second, settled.cell, settled.megabits
        );
    }

    println!("\n10,000 balls in full, from 2 s after the link changes:");
    let server = Home::new().serve_scene(scenes::gas(10_000), &[]);
    let mut viewer = Viewer::join(&server, 10.0, None);
    viewer.watch(1.0);
    for megabits in [2.0, 10.0] {
        viewer.throttle.set_megabits(megabits);
        viewer.watch(2.0);
        let Seen { per_second, age, wait, .. } = viewer.watch(2.0);
        println!("to {megabits} Mbit/s: {per_second:.1} a second, age {age:.2}, wait {wait:.2}");
    }
}

struct Viewer {
    client: Client,
    throttle: Throttle,
    /// The moment from which the server counts its timestamps.
    server_epoch: Instant,
    /// When the open command was sent, or else when the next one is due.
    command: Result<Instant, Instant>,
}

#[derive(Default)]
struct Seen {
    per_second: f64,
    megabits: f64,
    /// The greatest age of a snapshot and wait for a reply in s, and the widest cell in px.
    age: f64,
    wait: f64,
    cell: f64,
}

impl Viewer {
    /// Starts the paused `server`, and joins it through a throttle.
    fn join(server: &Server, megabits: f64, view: Option<View>) -> Self {
        // A paused server stamps a snapshot as it sends it, and one of a pointer is tiny.
        let mut direct = server.viewer();
        direct.snapshot(|_| true);
        direct.send(json!({"cmd": "cursor", "x": 1, "y": 1}));
        let stamp = direct.snapshot(|snapshot| !snapshot.cursors.is_empty()).header.micros;
        let server_epoch = Instant::now() - Duration::from_micros(stamp);
        drop(direct);
        let mut host = server.client();
        host.step(20);
        host.cmd("resume");

        let throttle = Throttle::start(&server.address, megabits);
        let headers = [("Sec-WebSocket-Protocol", SUBPROTOCOL)];
        let mut client = Client::connect(&throttle.address, &server.url, &headers).unwrap();
        if let Some(view) = view {
            client.socket.send(Message::binary(StreamRequest::View(view).encode())).unwrap();
        }
        Self { client, throttle, server_epoch, command: Err(Instant::now()) }
    }

    /// Gives the seconds that it took.
    fn first_snapshot(&mut self) -> f64 {
        let start = Instant::now();
        self.client.snapshot(|_| true);
        start.elapsed().as_secs_f64()
    }

    fn watch(&mut self, seconds: f64) -> Seen {
        let (start, mut seen) = (Instant::now(), Seen::default());
        let Client { socket, decoder } = &mut self.client;
        socket.get_ref().set_read_timeout(Some(Duration::from_millis(5))).unwrap();
        while start.elapsed().as_secs_f64() < seconds {
            if self.command.is_err_and(|due| due <= Instant::now()) {
                socket.send(Message::text(r#"{"cmd":"players"}"#)).unwrap();
                self.command = Ok(Instant::now());
            }
            match socket.read() {
                Ok(Message::Text(reply)) => {
                    assert!(reply.contains(r#""ok":true"#), "{reply}");
                    seen.wait = seen.wait.max(self.command.unwrap().elapsed().as_secs_f64());
                    self.command = Err(Instant::now() + COMMAND_GAP);
                }
                Ok(Message::Binary(chunk)) => {
                    seen.megabits += 8e-6 * chunk.len() as f64 / seconds;
                    if let Some(Update::Snapshot(snapshot)) = decoder.receive(&chunk).unwrap() {
                        let due = self.server_epoch + Duration::from_micros(snapshot.header.micros);
                        seen.per_second += 1.0 / seconds;
                        seen.age = seen.age.max(due.elapsed().as_secs_f64());
                        seen.cell = seen.cell.max(snapshot.coverage.precision.cell_size());
                    }
                }
                Ok(_) => {}
                Err(Error::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                Err(error) => panic!("{error}"),
            }
        }
        seen
    }
}
