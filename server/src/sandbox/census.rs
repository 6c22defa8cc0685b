//! Reading the sandbox. Each reading copies what it needs and leaves the rest for later, so that
//! the tick is not held up while a large one is written out.

use std::sync::Arc;

use ballpit_physics::{Ball, BallsCopy};
use ballpit_protocol::{
    BallId, Refusal, Scene,
    ball::{BallFields, ExactBall, Field},
    command::Get,
    quantity::{Coordinate, Drag, Mass, Radius, Velocity},
    reply::{Speeds, Stats, StepTime, WallImpulse},
    scene::{State, Terrain},
    stream::BallInfo,
};

use super::Sandbox;

const SPEED_BINS: usize = 32;
/// How many balls' masses stand for all in the Maxwell-Boltzmann curve.
const MASS_SAMPLES: usize = 128;

/// What to call, off the tick, for the result.
pub type Later<T> = Box<dyn FnOnce() -> T + Send>;

impl Sandbox {
    pub fn get(&mut self, get: &Get) -> Result<Later<Vec<BallFields>>, Refusal> {
        let fields = get.fields.clone().unwrap_or_else(|| Field::ALL.into());
        let Some(ids) = &get.ids else { return Ok(self.all_rows(fields)) };
        let read = |slot| {
            row(&self.balls[slot], self.world.ball(slot), self.world.near_terrain(slot), &fields)
        };
        let rows: Vec<_> = self.slots(ids)?.into_iter().map(read).collect();
        Ok(Box::new(|| rows))
    }

    /// Those of `ids` that still exist.
    pub fn surviving(&self, ids: &[BallId]) -> Vec<BallId> {
        ids.iter()
            .copied()
            .filter(|id| self.balls.binary_search_by_key(id, |l| l.id).is_ok())
            .collect()
    }

    fn all_rows(&mut self, fields: Vec<Field>) -> Later<Vec<BallFields>> {
        let (copy, roster) = (self.copy(), self.balls.clone());
        Box::new(move || {
            let read = |(slot, look)| row(look, copy.ball(slot), copy.near_terrain(slot), &fields);
            roster.iter().enumerate().map(read).collect()
        })
    }

    /// The scene with `state` filled in: all that is needed to carry on from here.
    pub fn save(&mut self, state: State) -> Later<Scene> {
        let saved = |field: &Field| !matches!(field, Field::Id | Field::NearTerrain);
        let rows = self.all_rows(Field::ALL.iter().copied().filter(saved).collect());
        let (scene, paint, png) =
            (self.scene.clone(), self.paint().clone(), self.terrain().cloned());
        Box::new(move || {
            let balls = rows().into_iter().map(ExactBall).collect();
            Scene {
                terrain: png.map(|png| Terrain::Png((*png).clone())),
                state: Some(State { balls, paint: paint.to_saved(), ..state }),
                ..Arc::unwrap_or_clone(scene)
            }
        })
    }

    /// The physical totals. The simulation adds what it knows of time and clients.
    pub fn stats(&mut self) -> Later<Stats> {
        let (copy, walls) = (self.copy(), self.world.wall_impulse());
        Box::new(move || {
            let totals = copy.totals();
            Stats {
                balls: copy.len(),
                kinetic_energy: totals.kinetic_energy,
                potential_energy: totals.potential_energy,
                momentum: totals.momentum.into(),
                wall_impulse: WallImpulse {
                    left: walls.left,
                    right: walls.right,
                    top: walls.top,
                    bottom: walls.bottom,
                },
                hash: format!("{:016x}", copy.hash()),
                speeds: speeds(&copy, totals.kinetic_energy),
                time: 0.0,
                clients: 0,
                paused: false,
                step_ms: StepTime::default(),
            }
        })
    }

    /// Fresh memory takes several times longer to copy into. This makes it part of the command
    /// that adds many balls, which is slow anyway, rather than of the next reading.
    pub(super) fn make_room_for_copies(&mut self) {
        self.copy = Some((self.revision - 1, Arc::new(BallsCopy::with_room_for(self.len()))));
    }

    /// Shared by every reading of one revision, and reused for the next once they are done.
    fn copy(&mut self) -> Arc<BallsCopy> {
        let copy = match self.copy.take() {
            Some((revision, copy)) if revision == self.revision => copy,
            stale => {
                let mut copy =
                    stale.and_then(|(_, copy)| Arc::into_inner(copy)).unwrap_or_default();
                self.world.copy_into(&mut copy);
                Arc::new(copy)
            }
        };
        self.copy.insert((self.revision, copy)).1.clone()
    }
}

fn row(look: &BallInfo, ball: Ball, near_terrain: bool, fields: &[Field]) -> BallFields {
    let mut row = BallFields::default();
    for field in fields {
        match field {
            Field::Id => row.id = Some(look.id),
            Field::X => row.x = Some(Coordinate(ball.position.x)),
            Field::Y => row.y = Some(Coordinate(ball.position.y)),
            Field::Vx => row.vx = Some(Velocity(ball.velocity.x)),
            Field::Vy => row.vy = Some(Velocity(ball.velocity.y)),
            Field::Radius => row.radius = Some(Radius(ball.radius)),
            Field::Mass => row.mass = Some(Mass(ball.mass)),
            Field::Drag => row.drag = Some(Drag(ball.drag)),
            Field::Color => row.color = Some(look.color),
            Field::NearTerrain => row.near_terrain = Some(near_terrain),
        }
    }
    row
}

fn speeds(copy: &BallsCopy, kinetic_energy: f64) -> Speeds {
    let count = copy.len();
    let speeds: Vec<f64> = copy.balls().map(|ball| ball.velocity.length()).collect();
    let rms = (speeds.iter().map(|speed| speed * speed).sum::<f64>() / count.max(1) as f64).sqrt();
    // In steps of a third of an octave, so that the axis holds still while the gas fluctuates.
    let bin_width = ((3.0 * (2.6 * rms.max(1.0) / SPEED_BINS as f64).log2()).ceil() / 3.0).exp2();
    let mut counts = vec![0; SPEED_BINS];
    for speed in speeds {
        if let Some(bin) = counts.get_mut((speed / bin_width) as usize) {
            *bin += 1;
        }
    }

    // In two dimensions kT is the mean kinetic energy, and e^(−mv²/2kT) of balls outrun v.
    let temperature = (kinetic_energy / count as f64).max(f64::MIN_POSITIVE);
    let sampled = (0..count).step_by(count.div_ceil(MASS_SAMPLES).max(1));
    let masses: Vec<f64> = sampled.map(|slot| copy.ball(slot).mass).collect();
    let outrunning = |bin: usize| {
        let energy = (bin as f64 * bin_width).powi(2) / 2.0;
        let shares = masses.iter().map(|mass| (-mass * energy / temperature).exp());
        shares.sum::<f64>() * count as f64 / masses.len().max(1) as f64
    };
    let edges: Vec<f64> = (0..=SPEED_BINS).map(outrunning).collect();
    let expected = edges.windows(2).map(|pair| (pair[0] - pair[1]) as f32).collect();
    Speeds { bin_width, counts, expected }
}
