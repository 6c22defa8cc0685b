//! Whatever a client looks at, what it holds is true.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use ballpit_protocol::{
    paint::Paint,
    stream::{Area, BallInfo, Precision, Snapshot, StreamRequest, View},
};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    link::{Client, WHOLE_WORLD, zoomed},
    world::World,
};

/// The world as it was when a snapshot was taken.
struct Truth {
    balls: Arc<Vec<BallInfo>>,
    positions: Vec<[f64; 2]>,
    paint: Paint,
}

impl Truth {
    fn of(world: &World) -> Self {
        let positions = world.balls.iter().map(|ball| ball.position).collect();
        Self { balls: world.infos.clone(), positions, paint: world.paint.clone() }
    }

    /// Each ball is there once, and is as near as its precision promises unless it is a stand-in.
    #[track_caller]
    fn assert_shown_by(&self, snapshot: &Snapshot) {
        assert!(snapshot.balls == self.balls && snapshot.paint == self.paint);
        let tolerance = (snapshot.coverage.precision.cell_size() / 2.0).max(1.0 / 16.0)
            + if snapshot.coverage.precision == Precision::FULL { 0.0 } else { 1.0 / 16.0 };
        for index in (0..self.balls.len()).filter(|&at| !snapshot.coverage.is_stand_in(at)) {
            let ([x, y], [true_x, true_y]) =
                (snapshot.motion.position(index), self.positions[index]);
            assert!((x - true_x).abs().max((y - true_y).abs()) <= tolerance, "ball {index}");
        }
    }

    /// No ball that reaches into `area`, in truth or as it is shown, is a stand-in.
    #[track_caller]
    fn assert_covered(&self, snapshot: &Snapshot, Area { min, max }: Area) {
        for (index, ball) in self.balls.iter().enumerate() {
            let radius = ball.radius() as f32;
            let reach = Area { min: min.map(|px| px - radius), max: max.map(|px| px + radius) };
            let places = [self.positions[index], snapshot.motion.position(index)];
            let shows = places.iter().any(|place| reach.contains(place.map(|px| px as f32)));
            assert!(!(shows && snapshot.coverage.is_stand_in(index)), "ball {index} at {places:?}");
        }
    }
}

fn random_view(world: &mut World) -> View {
    let zoom = *[0.0, 0.3, 2.0, 3.0, 5.0, 12.0].choose(&mut world.random).unwrap();
    if zoom == 0.0 { WHOLE_WORLD } else { zoomed(world.place().map(|px| px - 100.0), zoom) }
}

#[test]
fn any_run_of_views_edits_and_skips_leaves_a_true_replica() {
    const BALLS: usize = 5_000;
    let (mut with_regions, mut coarse) = (0, 0);
    for seed in 0..10 {
        let mut world = World::new(seed, BALLS);
        world.radii = 0.5..[4.0, 300.0][seed as usize % 2];
        let mut clients = [0.5, 2.0, 10.0, 100.0].map(|rate| (Client::new(rate), WHOLE_WORLD));
        let mut truths = BTreeMap::new();
        for tick in 0..600 {
            // After 3 s the world stops, so that every client can finish.
            let is_settling = tick >= 180;
            if !is_settling {
                (0..2).for_each(|_| world.disturb());
                world.terrain = None;
                (world.balls.len()..BALLS).for_each(|_| world.spawn());
                world.paused ^= world.random.random_bool(0.03);
            }
            world.paused |= is_settling;
            if !world.paused {
                world.jostle();
            }
            if tick <= 180 {
                truths.insert(world.publish().header().sequence, Truth::of(&world));
            }
            for (client, view) in &mut clients {
                if tick == 0 || tick < 200 && world.random.random_bool(0.08) {
                    *view = random_view(&mut world);
                    client.set_view(*view);
                }
                client.is_stalled =
                    !is_settling && client.is_stalled ^ world.random.random_bool(0.02);
                if !is_settling && world.random.random_bool(0.005) {
                    client.request(StreamRequest::Restart);
                }
                for arrival in client.run_tick(world.history.as_ref().unwrap()) {
                    let snapshot = &arrival.snapshot;
                    truths[&snapshot.header.sequence].assert_shown_by(snapshot);
                    with_regions += u32::from(!snapshot.coverage.stand_ins.is_empty());
                    coarse += u32::from(snapshot.coverage.precision != Precision::FULL);
                }
            }
        }
        let (&newest, truth) = truths.last_key_value().unwrap();
        for (client, view) in &clients {
            let snapshot = client.snapshot();
            assert_eq!(snapshot.header.sequence, newest);
            let pixel = f64::from(view.pixel_size([world.side; 2]));
            assert!(snapshot.coverage.precision.cell_size() <= (pixel * 0.67).max(1.0 / 8.0));
            truth.assert_covered(
                snapshot,
                view.area.unwrap_or(Area { min: [0.0; 2], max: [2e3; 2] }),
            );
        }
    }
    assert!(with_regions > 500 && coarse > 500, "{with_regions} with regions, {coarse} coarse");
}

#[test]
fn a_view_that_pans_has_every_ball_in_it_and_stand_ins_near_the_truth() {
    let (mut world, mut client) = (World::gas(40_000), Client::new(50.0));
    let mut truths = HashMap::new();
    for tick in 0..240 {
        // That is 300 pixels of the screen a second.
        let view = zoomed([100.0 + 2.5 * f64::from(tick), 700.0], 2.0);
        client.set_view(view);
        world.jostle();
        truths.insert(world.publish().header().sequence, Truth::of(&world));
        for arrival in client.run_tick(world.history.as_ref().unwrap()).iter().filter(|_| tick > 60)
        {
            let (snapshot, truth) = (&arrival.snapshot, &truths[&arrival.snapshot.header.sequence]);
            truth.assert_covered(snapshot, view.area.unwrap());
            assert!(snapshot.coverage.stand_ins.iter().filter(|&&it| it).count() > 30_000);
            for (index, [x, y]) in truth.positions.iter().enumerate() {
                let [shown_x, shown_y] = snapshot.motion.position(index);
                assert!((shown_x - x).hypot(shown_y - y) < 100.0);
            }
        }
    }
}

#[test]
fn a_ball_that_enters_the_regions_comes_with_where_it_was() {
    let (mut world, mut client) = (World::gas(20_000), Client::new(100.0));
    client.set_view(zoomed([500.0; 2], 4.0));
    let (mut last, mut entered): (Option<Snapshot>, _) = (None, 0);
    let mut truths = HashMap::new();
    for _ in 0..90 {
        world.jostle();
        truths.insert(world.publish().header().sequence, Truth::of(&world));
        for arrival in client.run_tick(world.history.as_ref().unwrap()) {
            let Some(before) = last.replace(arrival.snapshot.clone()) else { continue };
            let Snapshot { coverage, motion, .. } = &arrival.snapshot;
            let enters =
                |&index: &usize| before.coverage.is_stand_in(index) && !coverage.is_stand_in(index);
            for index in (0..motion.len()).filter(enters) {
                let start =
                    f64::from(motion.positions[index][0] - motion.displacements[index][0]) / 8.0;
                let error = start - truths[&before.header.sequence].positions[index][0];
                assert!(
                    error.abs()
                        <= coverage
                            .precision
                            .cell_size()
                            .max(before.coverage.precision.cell_size())
                );
                entered += 1;
            }
        }
    }
    assert!(entered > 100, "only {entered} balls entered");
}

/// How many bytes were encoded for `clients` in one second, once they had settled. Bytes that they
/// shared count once.
fn encoded_for(world: &mut World, clients: &mut [Client]) -> usize {
    for tick in 0..180 {
        world.jostle();
        let history = world.publish();
        for client in clients.iter_mut() {
            if tick == 120 {
                client.sent.clear();
            }
            client.run_tick(history);
        }
    }
    // Clients may cut one message at different places, so overlapping pieces are merged.
    let pieces = clients.iter().flat_map(|client| &client.sent);
    let mut spans: Vec<_> = pieces.map(|it| (it.as_ptr().addr(), it.len())).collect();
    spans.sort_unstable();
    let mut covered = 0;
    let new_bytes = |(start, length): (usize, usize)| {
        let from = covered.max(start);
        covered = covered.max(start + length);
        covered - from
    };
    spans.into_iter().map(new_bytes).sum()
}

#[test]
fn clients_of_one_view_share_every_delta_though_they_joined_apart() {
    let alone = encoded_for(&mut World::gas(3_000), &mut [Client::new(100.0)]);
    let mut clients = [100.0, 30.0, 10.0, 5.0].map(Client::new);
    let together = encoded_for(&mut World::gas(3_000), &mut clients);
    assert!(together.abs_diff(alone) * 50 < alone, "{together} bytes against {alone}");
}

#[test]
fn many_different_views_cost_less_than_three_full_streams() {
    let full = encoded_for(&mut World::gas(20_000), &mut [Client::new(1_000.0)]);
    let mut world = World::gas(20_000);
    let viewer = |index: usize| {
        let mut client = Client::new([1_000.0, 10.0, 3.0][index % 3]);
        client.set_view(random_view(&mut world));
        client
    };
    let mut clients: Vec<_> = (0..30).map(viewer).collect();
    let views = encoded_for(&mut world, &mut clients);
    assert!(views < 3 * full, "{views} bytes against {full}");
}

#[test]
fn a_world_at_rest_sends_one_tiny_snapshot_a_second_and_wakes_at_once() {
    for view in [WHOLE_WORLD, zoomed([300.0; 2], 8.0)] {
        let (mut world, mut client) = (World::gas(10_000), Client::new(10.0));
        client.set_view(view);
        let mut snapshots = 0;
        for tick in 0..780 {
            if tick == 180 {
                (snapshots, client.chunks) = (0, Vec::new());
            }
            if tick < 60 {
                world.jostle()
            } else {
                world.turn(1)
            }
            snapshots += client.run_tick(world.publish()).len();
        }
        let bytes: usize = client.chunks.iter().map(|chunk| chunk.len()).sum();
        assert!(snapshots == 10 && bytes < 1_000, "{snapshots} snapshots, {bytes} bytes");

        world.jostle();
        let sequence = world.publish().header().sequence;
        (0..3).for_each(|_| drop(client.run_tick(world.history.as_ref().unwrap())));
        assert_eq!(client.snapshot().header.sequence, sequence);
    }
}
