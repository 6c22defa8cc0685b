//! All that a saved file holds, and the commands that change it: the engine's world, ids, colours,
//! paint and the scene.
//!
//! Every change either applies whole or is refused with nothing changed, the random generator
//! included. There is no clock here and no I/O.

mod allocation;
mod author;
mod ball_edit;
mod balls;
mod checkpoint;
mod config;
mod convert;
mod edits;
mod grabs;
mod journal;
mod kick;
mod labels;
mod motion_limit;
mod owners;
mod paint_layer;
mod paint_ledger;
mod parts;
mod play;
pub mod presets;
mod quota;
mod raster;
mod relief;
mod report;
mod rewind;
mod saving;
mod spawn;
mod stats;
mod terrain;
mod tick;
mod tracked;

use std::sync::Arc;

use ballpit_physics::Settings;
use ballpit_protocol::{
    BallId, Color, Preset, Refusal, Role, Scene,
    ball::Field,
    command::{Format, Get, Set},
    cost::RoomSize,
    image::TerrainMask,
    paint::Paint,
    part::PartList,
    quantity::Seed,
    reply::{ReplyBody, Stats},
    rows::BallTable,
    scene::TerrainSource,
    stream::Annotations,
    text::PartName,
};
use bytes::Bytes;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub use self::{
    allocation::Allocation, author::Author, config::SandboxConfig, raster::RasterStroke,
    report::Report, terrain::ImageLayer,
};
use self::{
    balls::Balls,
    convert::to_settings,
    grabs::Grabs,
    journal::Journal,
    labels::Labels,
    motion_limit::MotionLimit,
    owners::Owners,
    paint_layer::PaintLayer,
    paint_ledger::PaintLedger,
    parts::{Blueprint, Parts, WrittenIds, display::PartDisplay},
    report::Stopwatch,
    spawn::NewBalls,
    terrain::TerrainLayers,
    tracked::Tracked,
};

/// A clone has the same future, and is what history keeps.
#[derive(Clone)]
pub struct Sandbox {
    pub balls: Balls,
    pub grabs: Grabs,
    labels: Tracked<Labels>,
    owners: Owners,
    journal: Journal,
    parts: Tracked<Parts>,
    part_display: PartDisplay,
    stopwatch: Stopwatch,
    /// The parts that `reset` builds.
    scene_parts: Blueprint,
    /// The scene as it was loaded and then `set`, without its terrain and state.
    scene: Tracked<Arc<Scene>>,
    terrain: Tracked<TerrainLayers>,
    random: Tracked<Pcg64Mcg>,
    config: Tracked<SandboxConfig>,
    motion_limit: MotionLimit,
    paint_ledger: PaintLedger,
    /// How many balls `reset` places.
    scene_balls: usize,
    /// How many times `load` has replaced the scene.
    loads: u64,
    /// How many times it has gone back to a clone, whose other counters it then took.
    rewinds: u64,
    /// The preset that the scene was when it was loaded.
    preset: Option<Preset>,
}

/// A scene with its terrain decoded, which is the slow part of loading one.
pub struct DecodedScene {
    pub scene: Scene,
    image: Option<ImageLayer>,
}

impl DecodedScene {
    /// `mask` is the terrain's, if that is known already.
    pub fn new(mut scene: Scene, mask: Option<TerrainMask>) -> Result<Self, Refusal> {
        let image = match scene.terrain.take() {
            None => None,
            Some(TerrainSource::Png(png)) => Some(ImageLayer::new(png, scene.air, mask)?),
            Some(TerrainSource::Path(_)) => {
                return Err(Refusal::invalid("terrain must be embedded"));
            }
        };
        Ok(Self { scene, image })
    }
}

/// Differs whenever anything that [`Sandbox::save`] writes may have changed.
#[derive(Clone, Copy, PartialEq)]
pub struct Revision([u64; 9]);

/// Starting and replacing the scene.
impl Sandbox {
    pub fn new(scene: DecodedScene, seed: Seed, config: SandboxConfig) -> Result<Self, Refusal> {
        Self::build(scene, seed, config, BallId(1))
    }

    fn build(
        DecodedScene { mut scene, image }: DecodedScene,
        seed: Seed,
        mut config: SandboxConfig,
        next_id: BallId,
    ) -> Result<Self, Refusal> {
        let state = scene.state.take();
        let preset = presets::identify(&scene, image.as_ref().map(|image| &**image.png));
        let paint = PaintLayer::restore(state.as_ref().map_or(&[], |state| &state.paint))?;
        let paint_ledger = PaintLedger::of_unknown_paint(paint.marks() > 0);
        let terrain = TerrainLayers { image, paint };
        let settings = to_settings(&scene, terrain.image.as_ref().map(|image| image.mask.size));
        let world = terrain.empty_world(terrain.image.as_ref(), settings, config.workers.clone());
        if let Some(state) = &state {
            config.check_count(state.balls.len() as u64)?;
            config.set(state.time_scale, state.allow.as_deref());
        }
        let scene_balls = spawn::count(&scene.balls, &scene.spawn).min(config.max_balls as u64);
        let balls = Balls::new(world, next_id);
        let (written, bounds) = (WrittenIds::of(&scene.balls), state.is_none().then_some(&balls));
        let mut sandbox = Self {
            scene_parts: Blueprint::new(&scene.parts, &written, bounds)?,
            balls,
            labels: Tracked::new(Labels::default()),
            owners: Owners::default(),
            journal: Journal::default(),
            part_display: PartDisplay::default(),
            stopwatch: Stopwatch::default(),
            parts: Tracked::new(Parts::default()),
            grabs: Grabs::default(),
            scene: Tracked::new(Arc::new(scene)),
            terrain: Tracked::new(terrain),
            random: Tracked::new(Pcg64Mcg::seed_from_u64(seed.0)),
            config: Tracked::new(config),
            motion_limit: MotionLimit::new(),
            paint_ledger,
            scene_balls: scene_balls as usize,
            loads: 0,
            rewinds: 0,
            preset,
        };
        match state {
            Some(state) => sandbox.resume(&state)?,
            None => drop(sandbox.place_scene(Some(seed))?),
        }
        Ok(sandbox)
    }

    pub fn load(&mut self, decoded: DecodedScene) -> Result<Vec<BallId>, Refusal> {
        let seed = decoded.scene.seed.unwrap_or_else(|| self.next_seed());
        let loaded = Self::build(decoded, seed, self.config.cloned(), self.balls.next_id())?;
        *self = Self { loads: self.loads + 1, rewinds: self.rewinds, ..loaded };
        Ok(self.balls.ids(0..self.balls.len()))
    }

    /// This is all of `reset`, unless the balls find no room.
    fn place_scene(&mut self, seed: Option<Seed>) -> Result<Vec<BallId>, Refusal> {
        let mut random = Pcg64Mcg::seed_from_u64(seed.unwrap_or_else(|| self.next_seed()).0);
        let Scene { balls, spawn, .. } = &**self.scene;
        self.config.check_count(spawn::count(balls, spawn))?;
        let new = NewBalls::draw(balls, spawn, self.settings(), &mut random)?;
        let mut labels = Labels::default();
        labels.check_room_for(new.labels.len())?;
        let ids = self.parts.restart(&self.scene_parts, &new, random.random(), &mut self.balls)?;
        labels.add(&ids, &new.labels);
        (*self.labels, self.owners) = (labels, Owners::default());
        self.journal.forget_balls();
        self.stopwatch = Stopwatch::default();
        (*self.random, self.grabs) = (random, Grabs::default());
        self.motion_limit
            .restart(&self.balls.world, self.parts.editors().filter(|by| by.role < Role::Host));
        Ok(ids)
    }

    /// A seed that follows from the last one, so that a seeded run stays repeatable.
    fn next_seed(&self) -> Seed {
        Seed(self.random.cloned().random_range(Seed::RANGE))
    }

    pub fn set(&mut self, set: &Set) {
        let scene = Arc::make_mut(&mut self.scene);
        scene.gravity = set.gravity.unwrap_or(scene.gravity);
        scene.restitution = set.restitution.unwrap_or(scene.restitution);
        scene.friction = set.friction.unwrap_or(scene.friction);
        scene.rolling_friction = set.rolling_friction.unwrap_or(scene.rolling_friction);
        scene.collision = set.collision.unwrap_or(scene.collision);
        self.balls.world.set_settings(to_settings(scene, None));
        self.config.set(set.time_scale, set.allow.as_deref());
        self.motion_limit.note_host();
    }
}

/// Changing the terrain.
impl Sandbox {
    /// Puts another image under the paint. A world that took its size from the old one follows.
    pub fn set_image(&mut self, image: ImageLayer) -> Result<(), Refusal> {
        let settings = to_settings(&self.scene, Some(image.mask.size));
        if settings.size == self.settings().size {
            let tiles = self.terrain.tiles_changed_by(&image, settings.size);
            self.balls.world.replace_terrain(&tiles).map_err(Refusal::limit)?;
        } else {
            let workers = self.config.workers.clone();
            self.balls.move_to(self.terrain.empty_world(Some(&image), settings, workers))?;
        }
        self.terrain.image = Some(image);
        Ok(())
    }
}

/// Reading. What takes long is returned as a function, to be called on another thread.
impl Sandbox {
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn settings(&self) -> &Settings {
        self.balls.world.settings()
    }

    pub fn config(&self) -> &SandboxConfig {
        &self.config
    }

    pub fn png(&self) -> Option<&Arc<Bytes>> {
        self.terrain.image.as_ref().map(|image| &image.png)
    }

    /// The colour that was taken for air, if the terrain image has no transparency.
    pub fn air(&self) -> Option<Color> {
        self.terrain.image.as_ref()?.mask.air
    }

    pub fn paint(&self) -> &Paint {
        self.terrain.paint.paint()
    }

    pub fn annotations(&mut self, is_paused: bool) -> Annotations {
        let (parts, labels) = (self.parts.table().clone(), self.labels.table().clone());
        let states = self.part_display.update(&self.parts, &self.balls.world, is_paused);
        Annotations { parts, labels, states }
    }

    pub fn read_parts(
        &mut self,
        names: Option<&[PartName]>,
    ) -> Result<impl FnOnce() -> PartList + use<>, Refusal> {
        self.parts.read(names, &mut self.balls)
    }

    /// With `skips_missing`, balls that have gone are left out instead of being an error.
    pub fn get(&mut self, selection: &Get, skips_missing: bool) -> Result<ReplyBody, Refusal> {
        let mut ids = selection.ids.clone();
        if let Some(ids) = ids.as_mut().filter(|_| skips_missing) {
            ids.retain(|&id| self.balls.find(id).is_some());
        }
        let fields = selection.fields.clone().unwrap_or_else(|| Field::ALL.into());
        let balls = self.read_balls(ids.as_deref(), fields)?;
        Ok(match selection.format {
            Some(Format::Npy) => ReplyBody::Array(balls),
            Some(Format::Json) | None => ReplyBody::Balls { balls },
        })
    }

    /// The `fields` of the balls with these `ids`, or of all, in id order.
    fn read_balls(
        &mut self,
        ids: Option<&[BallId]>,
        fields: Vec<Field>,
    ) -> Result<BallTable, Refusal> {
        let wanted = fields.iter().copied().collect();
        let columns = (fields, self.labels.table().clone());
        let Some(ids) = ids else {
            return Ok(BallTable::new(columns, self.balls.len(), self.balls.rows(wanted)));
        };
        let slots = self.balls.slots(ids)?.into_iter();
        let rows: Vec<_> = slots.map(|slot| self.balls.row(slot, wanted)).collect();
        Ok(BallTable::new(columns, rows.len(), move |index| rows[index]))
    }

    pub fn preset(&self) -> Option<Preset> {
        self.preset
    }

    pub fn loads(&self) -> u64 {
        self.loads
    }

    pub fn revision(&self) -> Revision {
        Revision([
            self.loads,
            self.rewinds,
            self.balls.world.revision(),
            self.labels.revision(),
            self.parts.revision(),
            self.scene.revision(),
            self.terrain.revision(),
            self.random.revision(),
            self.config.revision(),
        ])
    }

    pub fn size(&self, players: usize) -> RoomSize {
        RoomSize {
            balls: self.balls.len(),
            max_balls: self.config.max_balls,
            scene_balls: self.scene_balls,
            parts: self.parts.len(),
            zones: self.parts.zones(),
            players,
            paint_marks: self.terrain.paint.marks(),
            terrain_bytes: self.png().map_or(0, |png| png.len()),
        }
    }

    pub fn stats(&mut self) -> impl FnOnce() -> Stats + use<> {
        let (copy, walls) = (self.balls.copy(), self.balls.world.wall_impulse());
        let (elapsed, impacts) = (self.stopwatch.elapsed(), self.stopwatch.impacts);
        move || Stats { elapsed, impacts, ..stats::measure(&copy, walls) }
    }
}
