//! The `state` of a saved scene: writing it, and carrying on from it.

use std::sync::Arc;

use ballpit_protocol::{
    BallId, CommandKind, Refusal, Scene,
    ball::{ExactBall, Field},
    scene::{SavedState, TerrainSource},
};

use super::{
    Sandbox, SandboxConfig,
    checkpoint::Checkpoint,
    parts::{Parts, WrittenIds},
    spawn::NewBalls,
};

impl Sandbox {
    /// The scene with its `state` filled in: all that is needed to carry on from here. What it
    /// returns is to be called on another thread.
    pub fn save(&mut self) -> impl FnOnce() -> Scene + use<> {
        let (copy, random) = (self.balls.copy(), self.random.cloned());
        let mut fields = Field::ALL.to_vec();
        fields.retain(|field| match field {
            Field::Id | Field::NearTerrain => false,
            Field::Angle | Field::Spin => self.balls.world.has_rotation(),
            _ => true,
        });
        let table = self.read_balls(None, fields).expect("no ball is named");
        let (parts, infos) = (self.parts.clone(), self.balls.infos().clone());
        let (scene, paint, png) = (self.scene.cloned(), self.paint().clone(), self.png().cloned());
        let SandboxConfig { time_scale, allow, .. } = self.config.cloned();
        move || {
            let mut balls = Vec::with_capacity(table.len);
            balls.extend(table.to_list().map(ExactBall));
            // Balls get new ids on loading, so those that parts name are numbered by their place.
            let (parts, progress) = parts.save(&copy, |id| {
                let index = infos.partition_point(|info| info.id < id);
                *balls[index].0.id.insert(BallId(index as u64 + 1))
            });
            let checkpoint = Checkpoint { random, solver_state: copy.solver_state() };
            let state = SavedState {
                time_scale: Some(time_scale),
                allow: Some(allow).filter(|allow| *allow != CommandKind::switchable()),
                balls,
                parts: Some(parts).filter(|parts| !parts.is_empty() || !scene.parts.is_empty()),
                progress,
                paint: paint.to_saved(),
                checkpoint: Some(checkpoint.encode()),
            };
            let terrain = png.map(|png| TerrainSource::Png((*png).clone()));
            Scene { terrain, state: Some(state), ..Arc::unwrap_or_clone(scene) }
        }
    }

    /// Fills an empty sandbox with the balls and parts of `state`.
    pub(super) fn resume(&mut self, state: &SavedState) -> Result<(), Refusal> {
        let checkpoint = state.checkpoint.as_deref().and_then(Checkpoint::decode);
        let (random, solver_state) = checkpoint.map(|it| (it.random, it.solver_state)).unzip();
        *self.random = random.unwrap_or_else(|| self.random.cloned());
        let saved = NewBalls::unchecked(&state.balls, &self.random);
        self.labels.check_room_for(saved.labels.len())?;
        let listed = state.parts.as_ref().unwrap_or(&self.scene.parts);
        let balls = (&saved, &WrittenIds::of(&state.balls));
        let (parts, ids) = Parts::resume(
            (listed, &state.progress),
            balls,
            solver_state.as_deref(),
            &mut self.balls,
        )?;
        self.labels.add(&ids, &saved.labels);
        *self.parts = parts;
        Ok(())
    }
}
