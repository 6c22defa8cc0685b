//! Mutation fuzzing of everything that the protocol parses.

use ballpit_protocol::{
    Request,
    scene_file::Format,
    stream::{Packet, Snapshot, SnapshotDecoder, StreamRequest, Update},
};
use bytes::Bytes;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use crate::{
    link::{Client, zoomed},
    world::World,
};

/// Calls `parse` with damaged copies of `samples`. `BALLPIT_FUZZ` multiplies the rounds.
fn fuzz(samples: &[impl AsRef<[u8]>], rounds: u64, mut parse: impl FnMut(usize, &[u8])) {
    let times = std::env::var("BALLPIT_FUZZ").map_or(1, |times| times.parse().unwrap());
    let mut random = Pcg64Mcg::seed_from_u64(times);
    for _ in 0..rounds * times {
        let which = random.random_range(0..samples.len());
        let mut bytes = samples[which].as_ref().to_vec();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len().max(1)).min(bytes.len());
            let other = samples.choose(&mut random).unwrap().as_ref();
            let from = random.random_range(0..other.len());
            let patch = match random.random_range(0..4) {
                0 => vec![random.random()],
                1 => [
                    &b"\xfd\xff\xff\xff\xff\xff\xff\xff\x7f"[..],
                    b"\xfc\0\0\0\x08",
                    b"1e308",
                    b"-",
                ]
                .choose(&mut random)
                .unwrap()
                .to_vec(),
                2 => other[from..other.len().min(from + 12)].to_vec(),
                _ => Vec::new(),
            };
            let end = bytes.len().min(at + random.random_range(0..3));
            bytes.splice(at..end, patch);
        }
        parse(which, &bytes);
    }
}

#[test]
fn fuzzed_streams_never_give_balls_that_the_server_did_not_send() {
    let (mut world, mut baseline) = (World::new(3, 300), None);
    let mut chunks: Vec<Bytes> = Vec::new();
    for _ in 0..6 {
        (0..4).for_each(|_| world.disturb());
        world.terrain = None;
        world.balls.iter_mut().step_by(3).for_each(|ball| ball.spin += 9.0);
        world.fly(1);
        let encoded = world.publish().full_stream(baseline);
        chunks.extend(encoded.packets.iter().flat_map(Packet::chunks));
        baseline = Some(encoded.baseline);
    }
    let mut decoder = SnapshotDecoder::default();
    let decode = |chunk: &Bytes| decoder.receive(chunk).unwrap().and(decoder.snapshot().cloned());
    let sent: Vec<Snapshot> = chunks.iter().filter_map(decode).collect();
    // These are the fields that the checksum covers.
    let was_sent = |got: &Snapshot| {
        sent.iter().any(|sent| {
            let (a, b) = (&got.motion, &sent.motion);
            got.balls == sent.balls
                && a.positions == b.positions
                && a.flags == b.flags
                && a.rotation.angles == b.rotation.angles
        })
    };
    let (mut accepted, mut refused) = (0, 0);
    fuzz(&chunks, 2_000, |which, damaged| {
        let mut decoder = SnapshotDecoder::default();
        for (index, chunk) in chunks.iter().enumerate() {
            match decoder.receive(if index == which { damaged } else { chunk }) {
                Ok(Some(Update::Snapshot(snapshot))) => {
                    assert!(was_sent(&snapshot), "chunk {which} as {damaged:?}");
                    accepted += 1;
                }
                Ok(_) => {}
                Err(_) => refused += 1,
            }
        }
    });
    assert!(accepted > 1_000 && refused > 1_000, "{accepted} accepted, {refused} refused");
}

#[test]
fn fuzzed_regions_never_give_a_snapshot_whose_lists_disagree() {
    let (mut world, mut client) = (World::gas(4_000), Client::new(1_000.0));
    client.set_view(zoomed([200.0; 2], 16.0));
    for tick in 0..50 {
        world.jostle();
        world.spawn();
        world.balls[tick].spin = 9.0;
        client.run_tick(world.publish());
    }
    assert!(client.snapshot().coverage.stand_ins.contains(&true));
    let (chunks, mut refused) = (client.chunks, 0);
    fuzz(&chunks, 300, |which, damaged| {
        let mut decoder = SnapshotDecoder::default();
        for (index, chunk) in chunks.iter().enumerate().take(which + 12) {
            match decoder.receive(if index == which { damaged } else { chunk }) {
                Ok(Some(Update::Snapshot(Snapshot { balls, motion, .. }))) => {
                    assert_eq!([motion.len(), motion.flags.len()], [balls.len(); 2]);
                    assert!([0, balls.len()].contains(&motion.rotation.angles.len()));
                }
                Ok(_) => {}
                Err(_) => refused += 1,
            }
        }
    });
    assert!(refused > 300, "only {refused} were refused");
}

#[test]
fn no_short_message_but_the_real_one_restarts_the_stream() {
    let one_byte = (0..=u8::MAX).map(|byte| vec![byte]);
    let two_bytes = (0..=u16::MAX).map(|bytes| bytes.to_le_bytes().to_vec());
    let messages = one_byte.chain(two_bytes).chain([Vec::new()]);
    let accepted: Vec<_> = messages.filter(|bytes| StreamRequest::decode(bytes).is_ok()).collect();
    assert_eq!(accepted, [StreamRequest::Restart.encode()]);
}

#[test]
fn fuzzed_commands_are_refused_or_mean_the_same_when_sent_on() {
    let commands = [
        r##"{"cmd":"spawn","count":2,"radius":[4,7],"color":{"one_of":["#aabbcc"]},"ref":[1]}"##,
        r#"{"cmd":"edit","balls":[{"id":1,"x":5.5,"vy":-3}]}"#,
        r#"{"cmd":"edit","ids":[1,2],"mass":4}"#,
        r#"{"cmd":"remove","x":1,"y":2,"radius":3}"#,
        r#"{"cmd":"paint","points":[[1,2],[3,4]],"radius":5,"solid":false}"#,
        r#"{"cmd":"set","gravity":[0,9],"collision":"swap","allow":["grab"]}"#,
        r#"{"cmd":"load","scene":{"top":"open","state":{"balls":[{"x":1,"y":2}]}}}"#,
        r#"{"cmd":"subscribe","hz":5,"fields":["id","x"]}"#,
    ];
    fuzz(&commands, 20_000, |_, damaged| {
        match Request::parse(&String::from_utf8_lossy(damaged), 100) {
            Ok(request) => {
                assert_eq!(
                    Request::parse(&request.to_json(), 100).unwrap().command,
                    request.command
                )
            }
            Err(malformed) => assert!(!malformed.refusal.message.contains(char::is_control)),
        }
    });
}

#[test]
fn fuzzed_scenes_are_refused_with_a_line_or_can_be_saved_again() {
    let toml = "width = 356\ntop = 'open'\nseed = 5\nterrain = 'data:image/png;base64,AAAA'\n\
                balls = [{x = 1, y = 2.5}]\n[[spawn]]\nradius = {one_of = [4, 5]}\nx = [0, 9]\n";
    let json = Format::Json.write(&Format::Toml.parse(toml.as_bytes()).unwrap());
    fuzz(&[toml, &json], 10_000, |which, damaged| {
        let format = [Format::Toml, Format::Json][which];
        match format.parse(damaged) {
            Ok(scene) => assert_eq!(format.parse(format.write(&scene).as_bytes()), Ok(scene)),
            Err(refusal) => assert!(refusal.message.starts_with("line ")),
        }
    });
}
