//! The parts of a scene file, checked once and ready to be built around its balls.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use ballpit_physics as physics;
use ballpit_protocol::{
    BallId, Refusal,
    ball::ExactBall,
    part::{Design, Part, PartList},
};
use glam::DVec2;

use super::{
    change::{Credits, PartChange},
    checks::{about, check_emitter, measure},
    counts::Counts,
    engine,
};
use crate::sandbox::balls::Balls;

/// Its links name each ball by its index in the scene's list, as the ids are not known yet.
#[derive(Clone, Default)]
pub struct Blueprint(Arc<Vec<Part>>);

/// Where in a scene's list the ball with each written `id` is, or none if several share it.
pub struct WrittenIds(HashMap<BallId, Option<usize>>);

impl WrittenIds {
    pub fn of(balls: &[ExactBall]) -> Self {
        let mut indices = HashMap::new();
        for (index, id) in balls.iter().enumerate().filter_map(|(at, ball)| Some((at, ball.0.id?)))
        {
            indices.entry(id).and_modify(|shared| *shared = None).or_insert(Some(index));
        }
        Self(indices)
    }

    pub fn index_of(&self, id: BallId) -> Result<usize, Refusal> {
        match self.0.get(&id) {
            Some(&Some(index)) => Ok(index),
            Some(None) => Err(Refusal::invalid(format!("two of the scene's balls have id {id}"))),
            None => Err(Refusal::invalid(format!(
                "none of the scene's balls has id {id}: write it on the ball that you mean"
            ))),
        }
    }
}

impl Blueprint {
    /// Emitters must lie within `world`, if one is given. Those of a saved world need not, as its
    /// terrain may have shrunk since they were built.
    pub fn new(
        list: &PartList,
        written: &WrittenIds,
        world: Option<&Balls>,
    ) -> Result<Self, Refusal> {
        let (mut parts, mut names, mut counts) = (Vec::new(), BTreeSet::new(), Counts::default());
        for (index, fields) in list.0.iter().enumerate() {
            let checked = fields.to_part(None).and_then(|mut part| {
                if !names.insert(&fields.name) {
                    return Err(Refusal::invalid("an earlier part has that name"));
                } else if let (Design::Emitter(emitter), Some(world)) = (&part.design, world) {
                    check_emitter(&emitter.spawn, world)?;
                }
                for id in part.design.balls_mut() {
                    *id = BallId(written.index_of(*id)? as u64);
                }
                Ok(part)
            });
            parts.push(checked.map_err(|refusal| about(index, fields, refusal))?);
            counts.replace(None, parts.last());
        }
        counts.check()?;
        Ok(Self(Arc::new(parts)))
    }

    /// Gives each link that has no length the distance between its ends. `position` gives that of
    /// the ball with an index.
    pub fn measured(&self, position: impl Fn(usize) -> DVec2) -> Self {
        let mut parts = self.0.to_vec();
        parts.iter_mut().for_each(|part| measure(&mut part.design, |id| position(id.0 as usize)));
        Self(Arc::new(parts))
    }

    /// The engine's parts for a world whose slots are the balls' indices, each with its own index as
    /// its id. Those are the ids that they get when they are the first parts to be built.
    pub fn in_engine(&self) -> Vec<(physics::PartId, physics::Part)> {
        let convert = |part: &Part| engine::to_engine(&part.design, None, |id| Some(id.0 as usize));
        let numbered = self.0.iter().zip(0..);
        numbered.filter_map(|(part, id)| Some((physics::PartId(id), convert(part)?))).collect()
    }

    /// What builds the parts, once the listed balls have been given the first of `ids`.
    pub fn with_ids(&self, ids: &[BallId]) -> Vec<PartChange> {
        let placed = |mut part: Part| {
            part.design.balls_mut().for_each(|id| *id = ids[id.0 as usize]);
            PartChange::addition(Arc::new(part), Credits::default())
        };
        self.0.iter().cloned().map(placed).collect()
    }
}
