//! The decoder rebuilds exactly what the encoder was given.

use std::{f64::consts::TAU, sync::Arc};

use ballpit_protocol::{
    Color, PlayerId, Role,
    identity::Player,
    paint::{Ink, Mark, TileKey},
    stream::{
        Baseline, DecodeError, Packet, RELEASE, STEPS_PER_TURN, SnapshotDecoder, SnapshotHistory,
        quantise_angle,
    },
};
use rand::{RngExt, seq::IndexedRandom};

use crate::world::{World, size};

/// The two ends of one client's full stream.
type Link = (Option<Baseline>, SnapshotDecoder);

/// Brings a client up to the newest snapshot, and gives the bytes that this took.
fn catch_up((baseline, decoder): &mut Link, history: &SnapshotHistory) -> usize {
    let encoded = history.full_stream(baseline.take());
    for chunk in encoded.packets.iter().flat_map(Packet::chunks) {
        decoder.receive(&chunk).unwrap();
    }
    assert_eq!(decoder.snapshot().unwrap().header, history.header());
    *baseline = Some(encoded.baseline);
    size(&encoded.packets)
}

#[test]
fn after_any_changes_skips_and_joins_a_decoder_has_the_quantised_world() {
    for seed in 0..20 {
        let mut world = World::new(seed, 40);
        world.radii = 0.5..[4.0, 512.0][seed as usize % 2];
        let mut links: [Link; 4] = Default::default();
        for _ in 0..150 {
            (0..3).for_each(|_| world.disturb());
            let ticks = *[0, 1, 1, 1, 2, 2, 7, 600].choose(&mut world.random).unwrap();
            world.fly(ticks);
            world.paused = world.tick % 70 > 60;
            if world.random.random_bool(0.05) {
                links[3] = Link::default();
            }
            let is_reading = [1.0, 0.5, 0.05, 0.8].map(|share| world.random.random_bool(share));
            let history = world.publish();
            for (link, _) in links.iter_mut().zip(is_reading).filter(|(_, reads)| *reads) {
                catch_up(link, history);
            }
            let snapshot = links[0].1.snapshot().unwrap();
            assert_eq!((&snapshot.balls, &snapshot.paint), (&world.infos, &world.paint));
            let rotation = &snapshot.motion.rotation;
            assert_eq!(rotation.is_empty(), !world.has_rotation());
            for (index, ball) in world.balls.iter().enumerate() {
                let steps = rotation.angle(index).wrapping_sub(quantise_angle(ball.angle));
                let at_rim = f64::from(steps) / STEPS_PER_TURN * TAU * world.infos[index].radius();
                assert!(at_rim.abs() <= 1.0 / 8.0, "{at_rim} px");
                let errors = snapshot.motion.position(index).into_iter().zip(ball.position);
                assert!(
                    errors.into_iter().all(|(shown, truth)| (shown - truth).abs() <= 1.0 / 16.0)
                );
            }
        }
    }
}

#[test]
fn joining_flying_resting_and_small_changes_each_cost_little() {
    const BALLS: usize = 5_000;
    let (mut world, mut link) = (World::new(1, BALLS), Link::default());
    let mut bytes_after = |change: fn(&mut World)| {
        change(&mut world);
        catch_up(&mut link, world.publish())
    };
    assert!(bytes_after(|_| {}) <= 10 * BALLS);
    bytes_after(|world| world.fly(2));
    assert!(bytes_after(|world| world.fly(2)) * 8 <= 4 * BALLS);
    bytes_after(|world| world.tick += 2);
    assert!(bytes_after(|world| world.tick += 2) <= 20);
    assert!(bytes_after(World::spawn) <= 200);
    let paint = |world: &mut World| {
        let mark = Mark { ink: Ink::Erase, mask: [0xff; 32] };
        world.paint.set(TileKey { y: 0, x: 0 }, vec![mark]);
    };
    assert!(bytes_after(paint) <= 100);
}

#[test]
fn turning_costs_little_and_resting_at_an_angle_costs_nothing() {
    const BALLS: usize = 5_000;
    // The mean over 30 snapshots of balls that turn on the spot, at up to `spin` rad/s.
    let bits_per_ball = |spin: f64| {
        let (mut world, mut link) = (World::new(1, BALLS), Link::default());
        for ball in &mut world.balls {
            ball.angle = world.random.random_range(-9.0..9.0);
            ball.spin = spin * world.random.random_range(-1.0..1.0);
        }
        let sizes = (0..33).map(|_| {
            world.turn(2);
            catch_up(&mut link, world.publish())
        });
        8.0 * sizes.skip(3).sum::<usize>() as f64 / 30.0 / BALLS as f64
    };
    for (spin, most) in [(0.0, 0.04), (0.1, 0.4), (30.0, 2.0), (3_000.0, 2.0)] {
        let bits = bits_per_ball(spin);
        println!("{spin} rad/s: {bits:.3} bits a ball");
        assert!(bits <= most, "{bits} bits a ball at {spin} rad/s");
    }
}

#[test]
fn catching_up_does_not_resend_unchanged_terrain() {
    let (mut world, mut link) = (World::new(1, 100), Link::default());
    world.terrain = Some(Arc::new(vec![7; 100_000].into()));
    catch_up(&mut link, world.publish());
    for _ in 0..100 {
        world.fly(1);
        world.publish();
    }
    assert!(catch_up(&mut link, world.publish()) < 1_000);
}

#[test]
fn another_release_is_put_into_words_even_at_the_same_version() {
    let version = env!("CARGO_PKG_VERSION");
    // The first release sent its version alone.
    for release in ["9.9.9", version, &format!("{version}+00000000")] {
        let hello = [&[0, 0, release.len() as u8], release.as_bytes()].concat();
        let error = SnapshotDecoder::default().receive(&hello).unwrap_err();
        assert_eq!(error, DecodeError::OtherRelease(release.to_owned()));
        assert!(
            error.to_string().contains(&format!("runs Ballpit {release} and this is {RELEASE}"))
        );
    }
}

#[test]
fn the_greeting_opens_with_bytes_that_every_release_can_read() {
    let player = Player { id: PlayerId(1), name: "A".into(), role: Role::Host, color: Color(0) };
    let hello = [&[0, 0, RELEASE.len() as u8], RELEASE.as_bytes()].concat();
    assert_eq!(Packet::greeting(&player)[0].chunks(), [hello]);
}
