//! Whatever a connection has to wait for in order to send: a full socket, a pong, or a keyframe.
//! A client that keeps up gets its deltas from the [`super::Audience`], and never wakes this.

use ballpit_protocol::{identity::Player, stream::Packet};
use tokio::time::Instant;

use super::wire::{Offer, Wire};
use crate::{feed::Editions, venue::Seat};

/// Never ends. Without `editions` there is no stream, and it only drains the queue.
pub async fn run(wire: &Wire, seat: &Seat, editions: Option<Editions>) {
    loop {
        wire.drain().await;
        let newest = editions.as_ref().and_then(|editions| editions.borrow().clone());
        if let Some(edition) = newest.filter(|e| e.snapshot().header.micros >= seat.not_before)
            && let Offer::NeedsKeyframe(reached) = wire.offer(&edition, Instant::now())
        {
            let sequence = edition.sequence();
            let mut packets = opening(wire, &seat.player, reached, sequence);
            packets.extend(Box::pin(seat.venue.keyframes.make(edition, reached)).await);
            wire.send_keyframe(&packets, reached, sequence);
            continue;
        }
        wire.nudge.notified().await;
    }
}

/// What goes before a keyframe: the greeting for a newcomer, and nothing for one who fell behind.
fn opening(wire: &Wire, player: &Player, reached: Option<u64>, sequence: u64) -> Vec<Packet> {
    let Some(reached) = reached else { return Packet::greeting(player).into() };
    wire.metrics.skipped.inc_by(sequence - reached - 1);
    Vec::new()
}
