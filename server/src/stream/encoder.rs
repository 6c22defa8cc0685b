//! Keeps slow encoding off the threads that serve sockets.

use std::panic;

use ballpit_protocol::stream::Encoded;
use tokio::{sync::Mutex, task};

/// Encodes on a blocking thread, one job at a time. Those who ask at once mostly want the same
/// deltas, and a thread for each would only wait for the first.
#[derive(Default)]
pub struct Encoder(Mutex<()>);

impl Encoder {
    pub async fn run(&self, encode: impl FnOnce() -> Encoded + Send + 'static) -> Encoded {
        let _exclusive = self.0.lock().await;
        match task::spawn_blocking(encode).await {
            Ok(encoded) => encoded,
            Err(error) if error.is_panic() => panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and is about to drop this task.
            Err(_) => std::future::pending().await,
        }
    }
}
