//! A stand-in for the server's world, with its history attached.

use std::{ops::Range, sync::Arc};

use ballpit_protocol::{
    BallId, Color, Tick,
    paint::{Ink, Mark, Paint, TileKey},
    scene::{Collision, Top},
    stream::{
        BallInfo, Flags, Packet, Poses, RawSnapshot, RoomSettings, SnapshotHistory, quantise,
        quantise_angle,
    },
};
use bytes::Bytes;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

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
    /// The side of the square world, in px.
    pub side: f64,
    pub gravity: f64,
    pub paused: bool,
    /// The last snapshot's time in µs.
    stamp: u64,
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
            side: 2_000.0,
            gravity: 500.0,
            paused: false,
            stamp: 0,
            history: None,
        };
        (0..count).for_each(|_| world.spawn());
        world
    }

    /// As dense and as fast as the benchmark's gas, once [`Self::jostle`] moves it.
    pub fn gas(count: usize) -> Self {
        let side = (97.7 * count as f64).sqrt();
        let mut world = Self { side, gravity: 0.0, ..Self::new(1, 0) };
        (0..count).for_each(|_| world.spawn());
        world
    }

    /// One tick of a gas, in which a ball takes a new velocity every third tick or so.
    pub fn jostle(&mut self) {
        for Ball { position, velocity, .. } in &mut self.balls {
            let [chance, a, b, c, d, ..] = self.random.random::<u64>().to_le_bytes().map(f64::from);
            if chance < 95.0 {
                *velocity = [(a - b) * 0.6, (c - d) * 0.6];
            }
            *position = position.map(|px| px.clamp(0.0, self.side));
        }
        self.fly(1);
    }

    fn pair(&mut self, reach: f64) -> [f64; 2] {
        [(); 2].map(|()| self.random.random_range(-reach..reach))
    }

    /// A random point of the world.
    pub fn place(&mut self) -> [f64; 2] {
        self.pair(self.side / 2.0).map(|offset| self.side / 2.0 + offset)
    }

    fn info(&mut self, id: u64) -> BallInfo {
        let color = *Color::PALETTE.choose(&mut self.random).unwrap();
        BallInfo::new(BallId(id), self.random.random_range(self.radii.clone()), color)
    }

    pub fn spawn(&mut self) {
        let (position, velocity) = (self.place(), self.pair(200.0));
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
            position[1] += (velocity[1] + self.gravity * seconds / 2.0) * seconds;
            velocity[1] += self.gravity * seconds;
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
            preset: None,
            scene: 0,
            size: [self.side; 2],
            top: Top::Closed,
            gravity: [0.0, self.gravity],
            restitution: 1.0,
            friction: 0.0,
            rolling_friction: 0.0,
            collision: Collision::Momentum,
            background: Color(0),
            air: None,
            pixels_per_meter: None,
            view: Vec::new(),
            time_scale: 1.0,
            paused: self.paused,
            locked: false,
            allow: Vec::new(),
            interval_micros: 16_667,
        };
        self.stamp = (self.tick * 50_000 / 3).max(self.stamp + 1);
        let raw = RawSnapshot {
            tick: Tick(self.tick),
            micros: self.stamp,
            clients: 1,
            settings: Arc::new(settings),
            terrain: self.terrain.clone(),
            paint: self.paint.clone(),
            annotations: Default::default(),
            balls: self.infos.clone(),
            poses: Arc::new(poses),
            cursors: Arc::default(),
        };
        if let Some(next) = SnapshotHistory::next(self.history.as_ref(), raw) {
            self.history = Some(next);
        }
        self.history.as_ref().unwrap()
    }
}

pub fn size(packets: &[Packet]) -> usize {
    packets.iter().map(Packet::bytes).sum()
}
