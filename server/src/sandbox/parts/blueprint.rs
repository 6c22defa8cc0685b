//! The parts of a scene file, checked once and ready to be built around its balls.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, Refusal,
    ball::ExactBall,
    part::{Design, Part, PartList},
};

use super::{Counts, Credits, PartChange, about, check_emitter, fit};
use crate::sandbox::balls::Balls;

/// Its links name each ball by its index in the scene's list, as the ids are not known yet.
#[derive(Clone, Default)]
pub struct Blueprint(Arc<Vec<Part>>);

impl Blueprint {
    /// `listed` are the balls whose written ids the links name. `world` is where they will stand.
    pub fn new(list: &PartList, listed: &[ExactBall], world: &Balls) -> Result<Self, Refusal> {
        let mut indices: HashMap<BallId, Option<usize>> = HashMap::new();
        for (index, ExactBall(ball)) in listed.iter().enumerate().filter(|_| !list.is_empty()) {
            if let Some(id) = ball.id {
                indices.entry(id).and_modify(|shared| *shared = None).or_insert(Some(index));
            }
        }
        let index_of = |id: BallId| match indices.get(&id) {
            Some(&Some(index)) => Ok(BallId(index as u64)),
            Some(None) => Err(Refusal::invalid(format!("two of the scene's balls have id {id}"))),
            None => Err(Refusal::invalid(format!(
                "none of the scene's balls has id {id}: write it on the ball that you mean"
            ))),
        };

        let (mut parts, mut names, mut counts) = (Vec::new(), BTreeSet::new(), Counts::default());
        for (index, fields) in list.0.iter().enumerate() {
            let checked = fields.to_part(None).and_then(|mut part| {
                if !names.insert(&fields.name) {
                    return Err(Refusal::invalid("an earlier part has that name"));
                } else if let Design::Emitter(emitter) = &part.design {
                    check_emitter(&emitter.spawn, world)?;
                }
                for id in part.design.balls_mut() {
                    *id = index_of(*id)?;
                }
                Ok(part)
            });
            parts.push(checked.map_err(|refusal| about(index, fields, refusal))?);
            counts.replace(None, parts.last());
        }
        counts.check()?;
        Ok(Self(Arc::new(parts)))
    }

    /// The parts, once the listed balls have been placed and given the first of `ids`.
    pub fn around(&self, ids: &[BallId], balls: &Balls) -> Vec<PartChange> {
        let placed = |mut part: Part| {
            part.design.balls_mut().for_each(|id| *id = ids[id.0 as usize]);
            fit(part, balls)
                .ok()
                .map(|part| PartChange::addition(Arc::new(part), Credits::default()))
        };
        self.0.iter().cloned().filter_map(placed).collect()
    }
}
