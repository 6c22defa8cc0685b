//! The world and everything about it that is not physics: ids, colours, paint and the scene.
//!
//! Every change either applies whole or is refused with nothing changed, the random generator
//! included. There is no clock here and no I/O.

mod balls;
mod brush;
mod canvas;
mod census;
mod ground;
mod landscape;
mod restraint;
mod spawn;

use std::sync::Arc;

use ballpit_physics::{self as physics, BallsCopy, NoRoom, Settings, Workers, World};
use ballpit_protocol::{
    BallId, ErrorCode, Refusal, Scene,
    command::Set,
    image::TerrainMask,
    paint::Paint,
    quantity::Seed,
    scene::{Collision, DEFAULT_SIZE, State, Terrain, Top},
    stream::{BallInfo, Flags, Poses, quantise},
};
use bytes::Bytes;
use glam::DVec2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub use self::{brush::Brushwork, census::Later, landscape::Landscape};
use self::{canvas::Canvas, restraint::Restraint, spawn::Batch};

pub struct Sandbox {
    world: World,
    /// As loaded and then `set`, without its terrain and state.
    scene: Arc<Scene>,
    landscape: Option<Arc<Landscape>>,
    canvas: Canvas,
    /// By the world's slots, which is in id order.
    balls: Arc<Vec<BallInfo>>,
    /// By slot: a wrapping count of the times that the ball was put somewhere.
    jumps: Vec<u8>,
    next_id: BallId,
    random: Pcg64Mcg,
    rules: Rules,
    restraint: Restraint,
    /// Rises whenever anything that `save` writes may have changed.
    revision: u64,
    /// Each with the revision that it shows.
    poses: Option<(u64, Arc<Poses>)>,
    copy: Option<(u64, Arc<BallsCopy>)>,
}

/// What outlasts a scene.
#[derive(Clone)]
pub struct Rules {
    pub workers: Workers,
    pub max_balls: usize,
}

/// A scene with its terrain decoded, which is the slow part of loading one.
pub struct Blueprint {
    pub scene: Scene,
    landscape: Option<Arc<Landscape>>,
}

impl Blueprint {
    /// `mask` is the terrain's, if that is known already.
    pub fn new(mut scene: Scene, mask: Option<TerrainMask>) -> Result<Self, Refusal> {
        let landscape = match scene.terrain.take() {
            None => None,
            Some(Terrain::Png(png)) => Some(Arc::new(Landscape::new(png, mask)?)),
            Some(Terrain::Path(_)) => return Err(Refusal::invalid("terrain must be embedded")),
        };
        Ok(Self { scene, landscape })
    }

    /// The part of the saved state that is the simulation's rather than the sandbox's.
    pub fn settings(&self) -> State {
        let settings = |state: &State| (state.time_scale, state.allow.clone());
        let (time_scale, allow) = self.scene.state.as_ref().map(settings).unwrap_or_default();
        State { time_scale, allow, ..State::default() }
    }
}

impl Sandbox {
    pub fn new(blueprint: Blueprint, seed: Seed, rules: Rules) -> Result<Self, Refusal> {
        Self::build(blueprint, seed, rules, BallId(1))
    }

    fn build(plan: Blueprint, seed: Seed, rules: Rules, next_id: BallId) -> Result<Self, Refusal> {
        let Blueprint { mut scene, landscape } = plan;
        let state = scene.state.take();
        let canvas = Canvas::restore(state.as_ref().map_or(&[], |state| &state.paint))?;
        let world = empty_world(&scene, landscape.as_deref(), &canvas, &rules);
        let mut sandbox = Self {
            world,
            scene: Arc::new(scene),
            landscape,
            canvas,
            balls: Arc::default(),
            jumps: Vec::new(),
            next_id,
            random: Pcg64Mcg::seed_from_u64(seed.0),
            rules,
            revision: 0,
            poses: None,
            copy: None,
            restraint: Restraint::default(),
        };
        match state {
            Some(state) => sandbox.restore(&state.balls)?,
            None => drop(sandbox.reset(Some(seed))?),
        }
        Ok(sandbox)
    }

    pub fn load(&mut self, blueprint: Blueprint) -> Result<Vec<BallId>, Refusal> {
        let seed = blueprint.scene.seed.unwrap_or_else(|| self.fresh_seed());
        let loaded = Self::build(blueprint, seed, self.rules.clone(), self.next_id)?;
        *self = Self { revision: self.revision + loaded.revision, ..loaded };
        Ok(self.ids(0..self.len()))
    }

    /// Follows from the last seed, so that a seeded run stays repeatable.
    fn fresh_seed(&self) -> Seed {
        Seed(self.random.clone().random_range(Seed::RANGE))
    }

    /// Changes the laws that `set` names.
    pub fn set_laws(&mut self, set: &Set) {
        let scene = Arc::make_mut(&mut self.scene);
        scene.gravity = set.gravity.unwrap_or(scene.gravity);
        scene.restitution = set.restitution.unwrap_or(scene.restitution);
        scene.collision = set.collision.unwrap_or(scene.collision);
        let Settings { gravity, restitution, collision, .. } = settings(scene, None);
        self.world.set_laws(gravity, restitution, collision);
        self.restraint.host_has_acted = true;
        self.revision += 1;
    }

    /// One tick, with each held ball pulled toward its point.
    pub fn step(&mut self, grabs: impl Iterator<Item = (BallId, DVec2)>) {
        let grabs: Vec<_> = grabs.filter_map(|(id, to)| Some((self.slot(id).ok()?, to))).collect();
        if !grabs.is_empty() || !self.world.is_at_rest() {
            self.revision += 1;
        }
        self.world.step(&grabs);
    }

    pub fn len(&self) -> usize {
        self.balls.len()
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn size(&self) -> DVec2 {
        self.world.settings().size
    }

    pub fn balls(&self) -> &Arc<Vec<BallInfo>> {
        &self.balls
    }

    pub fn terrain(&self) -> Option<&Arc<Bytes>> {
        self.landscape.as_ref().map(|landscape| &landscape.png)
    }

    pub fn paint(&self) -> &Paint {
        self.canvas.paint()
    }

    /// Where the balls are, for a snapshot.
    pub fn poses(&mut self) -> Arc<Poses> {
        if let Some((revision, poses)) = &self.poses
            && *revision == self.revision
        {
            return poses.clone();
        }
        let mut positions = vec![[0; 2]; self.len()];
        let mut flags = vec![Flags::default(); self.len()];
        self.world.for_each_position(|slot, position, near_terrain| {
            positions[slot] = quantise(position.into());
            flags[slot] = Flags::new(near_terrain, self.jumps[slot]);
        });
        self.poses
            .insert((self.revision, Arc::new(Poses { positions, flags, angles: Vec::new() })))
            .1
            .clone()
    }

    pub fn slot(&self, id: BallId) -> Result<usize, Refusal> {
        self.balls.binary_search_by_key(&id, |look| look.id).map_err(|_| {
            Refusal::new(
                ErrorCode::NotFound,
                format!("there is no ball with id {id}; `get` lists them"),
            )
        })
    }

    /// In id order, each once.
    fn slots(&self, ids: &[BallId]) -> Result<Vec<usize>, Refusal> {
        let mut slots = ids.iter().map(|&id| self.slot(id)).collect::<Result<Vec<_>, _>>()?;
        slots.sort_unstable();
        slots.dedup();
        Ok(slots)
    }

    fn ids(&self, slots: impl IntoIterator<Item = usize>) -> Vec<BallId> {
        slots.into_iter().map(|slot| self.balls[slot].id).collect()
    }

    /// Gives ids to the balls that the world has just taken from `batch`.
    fn enrol(&mut self, batch: &Batch) -> Vec<BallId> {
        let first = self.len();
        let balls = batch.placements.iter().zip(&batch.colors).zip(self.next_id.0..);
        let looks = balls.map(|((p, &color), id)| BallInfo::new(BallId(id), p.ball.radius, color));
        Arc::make_mut(&mut self.balls).extend(looks);
        self.jumps.resize(self.balls.len(), 0);
        self.next_id.0 += batch.colors.len() as u64;
        self.revision += 1;
        if 2 * first < self.len() {
            self.make_room_for_copies();
        }
        self.ids(first..self.len())
    }
}

fn settings(scene: &Scene, landscape: Option<&Landscape>) -> Settings {
    let [width, height] = landscape.map_or(DEFAULT_SIZE, |land| land.mask.size.map(f64::from));
    Settings {
        size: DVec2::new(scene.width.map_or(width, |w| w.0), scene.height.map_or(height, |h| h.0)),
        open_top: scene.top == Top::Open,
        gravity: scene.gravity.0.into(),
        restitution: scene.restitution.0,
        collision: match scene.collision {
            Collision::Momentum => physics::Collision::Momentum,
            Collision::Swap => physics::Collision::Swap,
        },
    }
}

fn empty_world(scene: &Scene, land: Option<&Landscape>, canvas: &Canvas, rules: &Rules) -> World {
    let settings = settings(scene, land);
    let tiles = ground::all_tiles(land, canvas.paint(), settings.size);
    World::new(settings, &tiles, rules.workers.clone())
}

fn no_room(error: NoRoom) -> Refusal {
    Refusal::limit(error)
}
