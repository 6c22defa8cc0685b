//! A stand-in for the server's world, with an encoder attached.

use std::{ops::Range, sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Color, Tick,
    paint::{Ink, Mark, Paint, TileKey},
    scene::{Collision, Top},
    stream::{
        BallInfo, Flags, Packet, Poses, RawSnapshot, RoomSettings, SnapshotEncoder,
        SnapshotHistory, StreamSender, Transmit, quantise, quantise_angle,
    },
};
use bytes::Bytes;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

const GRAVITY: f64 = 500.0;

pub struct Ball {
    pub position: [f64; 2],
    velocity: [f64; 2],
    pub angle: f64,
    pub spin: f64,
    jumps: u8,
}

/// Balls in free flight, which the tests disturb.
pub struct World {
    pub random: Pcg64Mcg,
    pub tick: u64,
    next_id: u64,
    /// The range of the radii that balls are given.
    pub radii: Range<f64>,
    pub balls: Vec<Ball>,
    pub infos: Arc<Vec<BallInfo>>,
    pub terrain: Option<Arc<Bytes>>,
    pub paint: Paint,
    encoder: SnapshotEncoder,
    pub history: Option<SnapshotHistory>,
}

impl World {
    pub fn new(seed: u64, count: usize) -> Self {
        let mut world = Self {
            random: Pcg64Mcg::seed_from_u64(seed),
            tick: 0,
            next_id: 1,
            radii: 2.0..4.0,
            balls: Vec::new(),
            infos: Arc::default(),
            terrain: None,
            paint: Paint::default(),
            encoder: SnapshotEncoder::default(),
            history: None,
        };
        (0..count).for_each(|_| world.spawn());
        world
    }

    fn pair(&mut self, reach: f64) -> [f64; 2] {
        [(); 2].map(|()| self.random.random_range(-reach..reach))
    }

    fn info(&mut self, id: u64) -> BallInfo {
        let color = *Color::PALETTE.choose(&mut self.random).unwrap();
        BallInfo::new(BallId(id), self.random.random_range(self.radii.clone()), color)
    }

    pub fn spawn(&mut self) {
        let (position, velocity) = (self.pair(1_000.0), self.pair(200.0));
        self.balls.push(Ball { position, velocity, angle: 0.0, spin: 0.0, jumps: 0 });
        let info = self.info(self.next_id);
        Arc::make_mut(&mut self.infos).push(info);
        self.next_id += 1;
    }

    pub fn fly(&mut self, ticks: u64) {
        let seconds = ticks as f64 / 60.0;
        self.tick += ticks;
        for Ball { position, velocity, angle, spin, .. } in &mut self.balls {
            *angle += *spin * seconds;
            position[0] += velocity[0] * seconds;
            position[1] += (velocity[1] + GRAVITY * seconds / 2.0) * seconds;
            velocity[1] += GRAVITY * seconds;
        }
    }

    pub fn collide_all(&mut self) {
        (0..self.balls.len()).for_each(|index| self.balls[index].velocity = self.pair(200.0));
    }

    pub fn disturb(&mut self) {
        let index = self.random.random_range(0..self.balls.len().max(1));
        match self.random.random_range(0..14) {
            0 => (0..self.random.random_range(1..30)).for_each(|_| self.spawn()),
            1 => self.collide_all(),
            2 => {
                self.terrain =
                    self.random.random_bool(0.7).then(|| Arc::new(vec![7; 40_000].into()))
            }
            3 | 4 => {
                let key = TileKey {
                    y: self.random.random_range(0..3),
                    x: self.random.random_range(0..3),
                };
                let mark = Mark { ink: Ink::Erase, mask: self.random.random() };
                self.paint.set(key, vec![mark; self.random.random_range(0..2)]);
            }
            5 if self.random.random_bool(0.2) => {
                (self.balls, self.infos, self.paint) = Default::default();
            }
            _ if self.balls.is_empty() => {}
            6 | 7 => {
                self.balls.remove(index);
                Arc::make_mut(&mut self.infos).remove(index);
            }
            8 => Arc::make_mut(&mut self.infos)[index] = self.info(self.infos[index].id.0),
            9 => {
                self.balls[index].position = self.pair(65_536.0);
                self.balls[index].jumps += 1;
            }
            10 | 11 => self.balls[index].spin = self.pair(1.0)[0].powi(5) * 20_000.0,
            12 if self.random.random_bool(0.3) => {
                self.balls.iter_mut().for_each(|ball| (ball.angle, ball.spin) = (0.0, 0.0));
            }
            _ => {}
        }
    }

    /// Lets `ticks` pass in which the balls turn, but stay where they are.
    pub fn turn(&mut self, ticks: u64) {
        self.tick += ticks;
        self.balls.iter_mut().for_each(|ball| ball.angle += ball.spin * ticks as f64 / 60.0);
    }

    pub fn has_rotation(&self) -> bool {
        self.balls.iter().any(|ball| ball.angle != 0.0 || ball.spin != 0.0)
    }

    pub fn publish(&mut self) -> &SnapshotHistory {
        let flags = |ball: &Ball| Flags::new(ball.position[0] > 0.0, ball.jumps);
        let turning = if self.has_rotation() { &self.balls[..] } else { &[] };
        let poses = Poses {
            angles: turning.iter().map(|ball| quantise_angle(ball.angle)).collect(),
            positions: self.balls.iter().map(|ball| quantise(ball.position)).collect(),
            flags: self.balls.iter().map(flags).collect(),
        };
        let settings = RoomSettings {
            scene: 0,
            size: [1280.0, 720.0],
            top: Top::Closed,
            gravity: [0.0, GRAVITY],
            restitution: 1.0,
            friction: 0.0,
            rolling_friction: 0.0,
            collision: Collision::Momentum,
            background: Color(0),
            air: None,
            pixels_per_meter: None,
            view: Vec::new(),
            time_scale: 1.0,
            paused: self.tick % 70 > 60,
            allow: Vec::new(),
            interval_micros: 16_667,
        };
        let (snapshot, delta) = self.encoder.encode(RawSnapshot {
            tick: Tick(self.tick),
            micros: self.tick * 16_667,
            clients: 1,
            settings: Arc::new(settings),
            terrain: self.terrain.clone(),
            paint: self.paint.clone(),
            annotations: Default::default(),
            balls: self.infos.clone(),
            poses: Arc::new(poses),
            cursors: Arc::default(),
        });
        let history = SnapshotHistory::new(self.history.as_ref(), snapshot, delta);
        self.history.insert(history)
    }
}

/// What `sender` has to send now, with any keyframe encoded on the spot.
pub fn packets(history: &SnapshotHistory, sender: &mut StreamSender, now: Duration) -> Vec<Packet> {
    match sender.poll_transmit(history, now) {
        None => Vec::new(),
        Some(Transmit::Deltas(deltas)) => deltas.cloned().collect(),
        Some(Transmit::Keyframe { baseline }) => {
            assert!(sender.handle_keyframe(baseline, history.sequence()));
            history.keyframe(baseline)
        }
    }
}

pub fn size(packets: &[Packet]) -> usize {
    packets.iter().map(Packet::bytes).sum()
}
