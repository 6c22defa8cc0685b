//! A TCP proxy on loopback that stands in for a slow link.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

/// One way of a round trip of 40 ms.
const LATENCY: Duration = Duration::from_millis(20);
/// The payload of a full TCP segment on Ethernet.
const SEGMENT_BYTES: usize = 1_448;

/// It carries one connection. Like a bloated router it takes all that it is given at once, so the
/// sender's socket never fills.
pub struct Throttle {
    pub address: String,
    bits_per_second: Arc<AtomicU64>,
}

impl Throttle {
    pub fn start(server: &str, megabits: f64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let throttle = Self { address, bits_per_second: Arc::default() };
        throttle.set_megabits(megabits);
        let (server, rate) =
            (TcpStream::connect(server).unwrap(), throttle.bits_per_second.clone());
        thread::spawn(move || {
            let (client, _) = listener.accept().unwrap();
            carry(&server, &client, rate);
            carry(&client, &server, Arc::new(u64::MAX.into()));
        });
        throttle
    }

    /// Sets the rate toward the client.
    pub fn set_megabits(&self, megabits: f64) {
        self.bits_per_second.store((megabits * 1e6) as u64, Relaxed);
    }
}

/// Starts the threads for one direction, which end with the connection.
fn carry(from: &TcpStream, to: &TcpStream, bits_per_second: Arc<AtomicU64>) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    let (queue, queued) = mpsc::channel();
    thread::spawn(move || {
        let (mut buffer, mut idle_at) = (vec![0; 64 << 10], Instant::now());
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            for segment in buffer[..length].chunks(SEGMENT_BYTES) {
                let seconds = 8.0 * segment.len() as f64 / bits_per_second.load(Relaxed) as f64;
                idle_at = idle_at.max(Instant::now()) + Duration::from_secs_f64(seconds);
                let _ = queue.send((idle_at + LATENCY, segment.to_vec()));
            }
        }
    });
    thread::spawn(move || {
        let _ = queued.iter().try_for_each(|(due, segment): (Instant, Vec<u8>)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&segment)
        });
        let _ = to.shutdown(Shutdown::Both);
    });
}
