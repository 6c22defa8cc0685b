//! What a client gets over a link of limited capacity, in a gas.

use std::time::Duration;

use ballpit_protocol::stream::{Precision, View};

use crate::{
    link::{Client, WHOLE_WORLD, zoomed},
    world::World,
};

/// What a client saw during some time.
#[derive(Debug, Default)]
struct Seen {
    per_second: f64,
    /// The greatest age of a snapshot and the longest wait for a reply, in seconds. Both count
    /// from the first snapshot.
    oldest: f64,
    longest_wait: f64,
    coarsest: Precision,
}

fn watch(world: &mut World, client: &mut Client, seconds: f64) -> Seen {
    let mut seen = Seen::default();
    let mut has_begun = client.now > Duration::ZERO;
    for _ in 0..(seconds * 60.0) as u32 {
        world.jostle();
        for arrival in client.run_tick(world.publish()) {
            seen.per_second += 1.0 / seconds;
            seen.coarsest = seen.coarsest.max(arrival.snapshot.coverage.precision);
            if std::mem::replace(&mut has_begun, true) {
                seen.oldest = seen.oldest.max(arrival.age());
            }
        }
        if has_begun {
            seen.longest_wait = seen.longest_wait.max(client.reply_wait());
        }
    }
    seen
}

/// Joins, and checks the rate and the width of a cell in px once it has settled.
#[track_caller]
fn assert_gets(megabits: f64, balls: usize, view: Option<View>, rate: f64, cell: f64) {
    let (mut world, mut client) = (World::gas(balls), Client::new(megabits));
    view.into_iter().for_each(|view| client.set_view(view));
    let (joining, settled) =
        (watch(&mut world, &mut client, 3.0), watch(&mut world, &mut client, 3.0));
    for seen in [&joining, &settled] {
        assert!(seen.oldest <= 0.25 && seen.longest_wait <= 0.15, "{seen:?}");
    }
    assert!(settled.per_second >= rate && settled.coarsest.cell_size() <= cell, "{settled:?}");
}

#[test]
fn ten_thousand_balls_come_in_full_over_two_megabits() {
    assert_gets(2.0, 10_000, None, 12.0, 1.0 / 8.0);
}

#[test]
fn a_hundred_thousand_come_within_a_screen_pixel_over_ten_megabits() {
    assert_gets(10.0, 100_000, Some(WHOLE_WORLD), 29.0, 4.0);
}

#[test]
fn a_part_of_a_hundred_thousand_comes_at_a_high_rate_over_ten_megabits() {
    assert_gets(10.0, 100_000, Some(zoomed([900.0, 1_200.0], 1.0)), 55.0, 1.0);
}

#[test]
fn a_quarter_of_a_million_come_within_a_screen_pixel_over_ten_megabits() {
    assert_gets(10.0, 250_000, Some(WHOLE_WORLD), 10.0, 8.0);
}

#[test]
fn a_link_that_is_far_too_slow_gets_coarser_snapshots_and_not_older_ones() {
    assert_gets(2.0, 50_000, Some(WHOLE_WORLD), 5.5, 8.0);
    assert_gets(2.0, 100_000, Some(WHOLE_WORLD), 5.5, 32.0);
}

#[test]
fn the_rate_follows_the_link_down_and_up_within_two_seconds() {
    let (mut world, mut client) = (World::gas(10_000), Client::new(10.0));
    for (megabits, rate) in [(10.0, 59.0), (2.0, 11.9), (10.0, 59.0), (1.5, 7.9), (50.0, 59.0)] {
        client.megabits = megabits;
        watch(&mut world, &mut client, 2.0);
        let seen = watch(&mut world, &mut client, 2.0);
        assert!(seen.per_second >= rate && seen.oldest <= 0.25, "{megabits} Mbit/s: {seen:?}");
    }
}

#[test]
fn a_small_world_follows_a_very_slow_link_too() {
    let (mut world, mut client) = (World::gas(1_000), Client::new(10.0));
    client.reply_bytes = 30;
    for (megabits, rate) in [(10.0, 59.0), (0.3, 14.0), (10.0, 59.0)] {
        client.megabits = megabits;
        watch(&mut world, &mut client, 2.0);
        let seen = watch(&mut world, &mut client, 3.0);
        assert!(seen.per_second >= rate && seen.oldest <= 0.25, "{megabits} Mbit/s: {seen:?}");
    }
}

#[test]
fn distance_and_jitter_cost_no_snapshots() {
    for (balls, latency, jitter) in [(1_000, 150, 80), (10_000, 150, 0), (10_000, 20, 40)] {
        let (mut world, mut client) = (World::gas(balls), Client::new(50.0));
        watch(&mut world, &mut client, 1.0);
        [client.latency, client.jitter] = [latency, jitter].map(Duration::from_millis);
        watch(&mut world, &mut client, 8.0);
        let seen = watch(&mut world, &mut client, 5.0);
        assert!(seen.per_second >= 58.0, "{balls} balls, {latency} + {jitter} ms: {seen:?}");
    }
}

#[test]
fn a_client_that_keeps_up_with_a_small_world_is_seldom_pinged() {
    let (mut world, mut client) = (World::gas(1_000), Client::new(100.0));
    watch(&mut world, &mut client, 1.0);
    client.pings = 0;
    assert!(watch(&mut world, &mut client, 10.0).per_second > 59.8);
    assert!(client.pings <= 25, "{} pings", client.pings);
}

#[test]
fn little_is_queued_for_a_client_that_stalls_and_it_returns_to_the_present() {
    for stall in [1.0, 5.0] {
        let (mut world, mut client) = (World::gas(10_000), Client::new(50.0));
        watch(&mut world, &mut client, 1.0);
        (client.is_stalled, client.sent) = (true, Vec::new());
        watch(&mut world, &mut client, stall);
        let queued: usize = client.sent.iter().map(|piece| piece.len()).sum();
        assert!(queued < 250_000, "{queued} bytes");
        client.is_stalled = false;
        watch(&mut world, &mut client, 1.0);
        let seen = watch(&mut world, &mut client, 1.0);
        assert!(seen.per_second >= 59.0 && seen.oldest < 0.05, "{seen:?}");
    }
}
