//! Sends one client the binary stream. It queues nothing: whenever the client is ready, it gets
//! whatever takes it to the newest edition.

use std::sync::Arc;

use ballpit_protocol::{identity::Player, stream::Packet};
use tokio_tungstenite::tungstenite::Error;

use super::wire::Wire;
use crate::feed::{self, Editions};

pub async fn run(
    wire: Arc<Wire>,
    mut editions: Editions,
    player: Player,
    not_before: u64,
) -> Result<(), Error> {
    // Ahead of any data, this measures the link's own round trip.
    wire.send_ping().await?;
    let mut reached = None;
    loop {
        let newest = editions.borrow_and_update().clone();
        if wire.take_restart() {
            reached = None;
        }
        let wanted = newest.filter(|edition| {
            edition.picture().head.micros >= not_before && Some(edition.sequence()) != reached
        });
        if let Some(edition) = wanted.filter(|_| wire.is_ready_for_snapshot()) {
            let sequence = edition.sequence();
            let mut packets = Vec::new();
            match reached {
                None => packets.extend(Packet::greeting(&player)),
                Some(reached) if edition.deltas_since(reached).is_none() => {
                    wire.metrics.skipped.inc_by(sequence.saturating_sub(reached + 1));
                }
                Some(_) => {}
            }
            // The edition is let go before sending, so that a client which stalls holds no picture.
            packets.extend(feed::catch_up(edition, reached).await);
            wire.send_packets(&packets).await?;
            reached = Some(sequence);
        }
        tokio::select! {
            biased;
            _ = editions.changed() => {}
            () = wire.nudge.notified() => {}
        }
    }
}
