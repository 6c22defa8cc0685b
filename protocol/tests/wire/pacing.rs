//! The pacer, on a fake link.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::stream::{Packet, SnapshotDecoder, StreamSender};

use crate::world::{World, packets, size};

const FRAME: Duration = Duration::from_micros(16_667);

/// Streams 1,000 colliding balls for 20 s, over a link that carries `share(time)` of what they
/// need. Gives when each snapshot of the last 10 s arrived, and how old it was.
fn over_a_link(latency: Duration, share: fn(Duration) -> f64) -> Vec<(Duration, Duration)> {
    const NEEDED_BYTES_PER_SECOND: f64 = 60.0 * 1_450.0;
    let (mut world, mut sender, mut decoder) =
        (World::new(1, 1_000), StreamSender::default(), SnapshotDecoder::default());
    let mut downward: VecDeque<(Duration, Vec<Packet>)> = VecDeque::new();
    let mut pongs = VecDeque::from([(2 * latency, sender.next_ping(Duration::ZERO))]);
    let (mut link_free, mut arrivals) = (Duration::ZERO, Vec::new());
    for now in (0..20_000).map(Duration::from_millis) {
        if now >= FRAME * world.tick as u32 {
            world.collide_all();
            world.fly(1);
            world.publish();
        }
        while let Some((_, number)) = pongs.pop_front_if(|(due, _)| *due <= now) {
            sender.handle_pong(number, now);
        }
        let packets = packets(world.history.as_ref().unwrap(), &mut sender, now);
        if !packets.is_empty() {
            let seconds = size(&packets) as f64 / NEEDED_BYTES_PER_SECOND / share(now);
            link_free = link_free.max(now) + Duration::from_secs_f64(seconds);
            downward.push_back((link_free + latency, packets));
            pongs.extend(sender.poll_ping(now).map(|number| (link_free + 2 * latency, number)));
        }
        while let Some((_, packets)) = downward.pop_front_if(|(due, _)| *due <= now) {
            packets.iter().flat_map(Packet::chunks).for_each(|c| drop(decoder.receive(c).unwrap()));
            let made = FRAME * (decoder.snapshot().unwrap().header.tick.0 as u32 - 1);
            arrivals.extend((now.as_secs() >= 10).then_some((now, now - made)));
        }
    }
    arrivals
}

#[test]
fn half_the_bandwidth_gives_steady_fresh_snapshots_at_a_lower_rate() {
    let arrivals = over_a_link(Duration::from_millis(20), |_| 0.5);
    let longest_gap = arrivals.windows(2).map(|pair| pair[1].0 - pair[0].0).max().unwrap();
    let oldest = arrivals.iter().map(|(_, age)| *age).max().unwrap();
    assert!(longest_gap < Duration::from_millis(200), "{longest_gap:?}");
    assert!(oldest < Duration::from_millis(350), "{oldest:?}");
}

#[test]
fn a_distant_client_gets_every_snapshot_and_recovers_from_a_bad_spell() {
    let steady: fn(Duration) -> f64 = |_| 10.0;
    let recovering: fn(Duration) -> f64 = |now| if now.as_secs() < 4 { 0.3 } else { 10.0 };
    for share in [steady, recovering] {
        assert!(over_a_link(Duration::from_millis(150), share).len() >= 599);
    }
}
