//! The parts that stand in the world, and what they read.

mod blueprint;

use std::{collections::BTreeMap, sync::Arc};

use ballpit_protocol::{
    BallId, ErrorCode, Refusal,
    ball::SpawnGroup,
    identity::PartId,
    limits::{MAX_PARTS, MAX_PARTS_OF_A_KIND},
    part::{Anchor, Design, Link, Part, PartFields, PartKind, PartList},
    stream::{PartState, Table},
    text::PartName,
};
use glam::DVec2;

pub use self::blueprint::Blueprint;
use super::{balls::Balls, spawn};

/// What each of these names is to stand for. With no part, the one of that name goes.
pub type PartChanges = Vec<(PartName, Option<Arc<Part>>)>;

#[derive(Clone, Default)]
pub struct Parts {
    built: Table<PartId, Arc<Part>>,
    ids: Table<PartName, PartId>,
    next_id: PartId,
    counts: Counts,
}

impl Parts {
    pub fn len(&self) -> usize {
        self.built.len()
    }

    pub fn table(&self) -> &Table<PartId, Arc<Part>> {
        &self.built
    }

    pub fn get(&self, name: &PartName) -> Option<&Arc<Part>> {
        self.built.get(self.ids.get(name)?)
    }

    fn id(&self, name: &PartName) -> Result<PartId, Refusal> {
        let message = || format!("there is no part named \"{name}\"; `parts` lists them");
        self.ids.get(name).copied().ok_or_else(|| Refusal::new(ErrorCode::NotFound, message()))
    }

    /// What `build` would change. A name that is listed twice is changed twice.
    pub fn plan_build(&self, list: &PartList, balls: &Balls) -> Result<PartChanges, Refusal> {
        let (mut changes, mut places) = (PartChanges::new(), BTreeMap::new());
        for (index, fields) in list.0.iter().enumerate() {
            let place = *places.entry(&fields.name).or_insert_with(|| {
                changes.push((fields.name.clone(), self.get(&fields.name).cloned()));
                changes.len() - 1
            });
            let part = fields.to_part(changes[place].1.as_deref());
            let part = part.and_then(|part| fit(part, balls));
            changes[place].1 = Some(Arc::new(part.map_err(|it| about(index, fields, it))?));
        }
        self.check_room_for(&changes)?;
        Ok(changes)
    }

    pub fn plan_removal(&self, names: &[PartName]) -> Result<PartChanges, Refusal> {
        names.iter().map(|name| self.id(name).map(|_| (name.clone(), None))).collect()
    }

    fn check_room_for(&self, changes: &PartChanges) -> Result<(), Refusal> {
        let mut counts = self.counts;
        for (name, part) in changes {
            counts.replace(self.get(name).map(Arc::as_ref), part.as_deref());
        }
        counts.check()
    }

    pub fn apply(&mut self, changes: PartChanges) {
        for (name, part) in changes {
            let id = self.ids.get(&name).copied();
            let old = match (id, part.clone()) {
                (Some(id), Some(part)) => Arc::make_mut(&mut self.built).insert(id, part),
                (Some(id), None) => {
                    Arc::make_mut(&mut self.ids).remove(&name);
                    Arc::make_mut(&mut self.built).remove(&id)
                }
                (None, Some(part)) => {
                    self.next_id.0 += 1;
                    Arc::make_mut(&mut self.ids).insert(name, self.next_id);
                    Arc::make_mut(&mut self.built).insert(self.next_id, part)
                }
                (None, None) => None,
            };
            self.counts.replace(old.as_deref(), part.as_deref());
        }
    }

    /// The removal of every link to one of the balls in `ids`, which are ascending.
    pub fn plan_untying(&self, ids: &[BallId]) -> PartChanges {
        let is_tied =
            |part: &&Arc<Part>| part.design.balls().any(|id| ids.binary_search(&id).is_ok());
        self.built.values().filter(is_tied).map(|part| (part.name.clone(), None)).collect()
    }

    /// Starts again after the balls have been replaced: with the scene's `own` parts, and then as
    /// many of the others as need no ball and fit the limits.
    pub fn restart(&mut self, own: PartChanges) {
        let old = std::mem::replace(self, Self { next_id: self.next_id, ..Self::default() });
        self.apply(own);
        for part in old.built.values().filter(|part| !matches!(part.design, Design::Link(_))) {
            let again = vec![(part.name.clone(), Some(part.clone()))];
            if self.get(&part.name).is_none() && self.check_room_for(&again).is_ok() {
                self.apply(again);
            }
        }
    }

    /// What windows show of the walls and zones.
    pub fn states(&self) -> Table<PartId, PartState> {
        let state = |(&id, part): (&PartId, &Arc<Part>)| match part.design {
            Design::Wall(wall) => {
                Some((id, PartState::Ends([wall.from, wall.to].map(|end| end.map(|at| at as f32)))))
            }
            _ => None,
        };
        Arc::new(self.built.iter().filter_map(state).collect())
    }

    /// Returns what lists the parts with these `names`, or all, and is for another thread to call.
    pub fn read(
        &self,
        names: Option<&[PartName]>,
    ) -> Result<impl FnOnce() -> Vec<PartFields> + use<>, Refusal> {
        let ids = names.map(|names| names.iter().map(|name| self.id(name)).collect());
        let ids: Option<Result<Vec<PartId>, Refusal>> = ids;
        let (ids, built) = (ids.transpose()?, self.built.clone());
        Ok(move || {
            let mut ids = ids.unwrap_or_else(|| built.keys().copied().collect());
            ids.sort_unstable();
            ids.dedup();
            ids.iter().map(|id| built[id].to_fields()).collect()
        })
    }
}

/// Checks `part` against the world, and gives a link that has no length that of the present.
fn fit(mut part: Part, balls: &Balls) -> Result<Part, Refusal> {
    match &mut part.design {
        Design::Link(Link { ends, length, .. }) => {
            let position = |end: Anchor| match end {
                Anchor::Ball(id) => balls.slot(id).map(|slot| balls.world.ball(slot).position),
                Anchor::Point(point) => Ok(DVec2::from(point)),
            };
            let distance = position(ends[0])?.distance(position(ends[1])?);
            length.get_or_insert(distance);
        }
        Design::Emitter(emitter) => check_emitter(&emitter.spawn, balls)?,
        Design::Zone(_) | Design::Wall(_) | Design::Text(_) => {}
    }
    Ok(part)
}

fn check_emitter(group: &SpawnGroup, balls: &Balls) -> Result<(), Refusal> {
    spawn::check_region(group, balls.world.settings())
        .map_err(|refusal| Refusal::invalid(format!("spawn.{refusal}")))
}

/// Says which part of a list a refusal is about.
fn about(index: usize, fields: &PartFields, refusal: Refusal) -> Refusal {
    Refusal::new(refusal.code, format!("parts[{index}] (\"{}\"): {}", fields.name, refusal.message))
}

/// How many parts there are of each [`PartKind`].
#[derive(Clone, Copy, Default)]
struct Counts([usize; PartKind::ALL.len()]);

impl Counts {
    fn replace(&mut self, old: Option<&Part>, new: Option<&Part>) {
        old.iter().for_each(|old| self.0[old.design.kind() as usize] -= 1);
        new.iter().for_each(|new| self.0[new.design.kind() as usize] += 1);
    }

    fn check(&self) -> Result<(), Refusal> {
        let over = |count: usize, things: &str, most: usize| {
            Err(Refusal::limit(format!(
                "that would make {count} {things}s, and the limit is {most}"
            )))
        };
        for kind in [PartKind::Zone, PartKind::Emitter, PartKind::Wall, PartKind::Text] {
            if self.0[kind as usize] > MAX_PARTS_OF_A_KIND {
                return over(self.0[kind as usize], kind.name(), MAX_PARTS_OF_A_KIND);
            }
        }
        match self.0.iter().sum() {
            total if total > MAX_PARTS => over(total, "part", MAX_PARTS),
            _ => Ok(()),
        }
    }
}
