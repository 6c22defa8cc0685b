//! The parts that stand in the world, and what they read.

mod blueprint;
mod change;
mod checks;
mod counts;
pub mod display;
pub mod emitters;
mod engine;
mod listing;
mod plans;

use std::{collections::BTreeSet, sync::Arc};

use ballpit_physics as physics;
use ballpit_protocol::{
    BallId, ErrorCode, PlayerId, Refusal,
    identity::PartId,
    limits::MAX_ORDER,
    part::{Design, Emitter, Part, PartKind},
    stream::Table,
    text::{Label, PartName},
};

pub use self::{
    blueprint::{Blueprint, WrittenIds},
    change::PartChange,
};
use self::{
    change::Credits,
    counts::Counts,
    emitters::{EmitterState, Emitters},
};
use super::{author::Author, balls::Balls, spawn::NewBalls};

#[derive(Clone, Default)]
pub struct Parts {
    pub emitters: Emitters,
    /// Each part as it was last built. The engine knows how a wall has moved since.
    built: Table<PartId, Arc<Part>>,
    /// The zones, each with the labels of the first balls that entered it.
    zones: Table<PartId, Vec<Label>>,
    walls: Arc<BTreeSet<PartId>>,
    /// Each ball that has a link, with that link.
    ties: Arc<BTreeSet<(BallId, PartId)>>,
    ids: Table<PartName, (PartId, Credits)>,
    next_id: PartId,
    counts: Counts,
}

impl Parts {
    pub fn len(&self) -> usize {
        self.built.len()
    }

    pub fn zones(&self) -> usize {
        self.zones.len()
    }

    pub fn table(&self) -> &Table<PartId, Arc<Part>> {
        &self.built
    }

    /// For each part that is not the scene's own, who built or changed it last.
    pub fn editors(&self) -> impl Iterator<Item = Author> {
        self.ids.values().filter_map(|(_, credits)| credits.editor)
    }

    pub fn count_of(&self, player: PlayerId) -> usize {
        self.ids.values().filter(|(_, credits)| credits.author == Some(player)).count()
    }

    fn get(&self, name: &PartName) -> Option<&Arc<Part>> {
        self.built.get(&self.ids.get(name)?.0)
    }

    /// The part of this name as it stands now.
    fn standing(&self, name: &PartName, balls: &Balls) -> Option<Arc<Part>> {
        let (built, now) = (self.get(name)?, balls.world.part(engine::id(self.ids.get(name)?.0)));
        Some(engine::moved(built, now).map_or_else(|| built.clone(), Arc::new))
    }

    fn credits(&self, name: &PartName) -> Option<Credits> {
        self.ids.get(name).map(|&(_, credits)| credits)
    }

    fn id(&self, name: &PartName) -> Result<PartId, Refusal> {
        let message = || format!("there is no part named \"{name}\"; `parts` lists them");
        let id = self.ids.get(name).map(|&(id, _)| id);
        id.ok_or_else(|| Refusal::new(ErrorCode::NotFound, message()))
    }

    /// Makes all of `changes` or none, and gives their inverse. No name may stand in them twice.
    pub fn change(
        &mut self,
        changes: Vec<PartChange>,
        balls: &mut Balls,
    ) -> Result<Vec<PartChange>, Refusal> {
        let (mut counts, mut next_id) = (self.counts, self.next_id.0..);
        let (mut set, mut gone, mut standing) = (Vec::new(), Vec::new(), Vec::new());
        for PartChange { name, part, .. } in &changes {
            counts.replace(self.get(name).map(Arc::as_ref), part.as_deref());
            let known = self.ids.get(name).map(|&(id, _)| id);
            let id =
                engine::id(known.unwrap_or_else(|| PartId(next_id.next().unwrap_or_default())));
            let now = known.and_then(|_| balls.world.part(id));
            match part
                .as_ref()
                .and_then(|it| engine::to_engine(&it.design, now, |id| balls.find(id)))
            {
                Some(new) => set.extend((now != Some(new)).then_some((id, new))),
                None => gone.extend(now.map(|_| id)),
            }
            standing.push(self.standing(name, balls));
        }
        counts.check()?;
        // Zones are counted again whenever the world has been borrowed like this.
        let world = &mut *balls.world;
        if !set.is_empty() {
            world.set_parts(&set).map_err(Refusal::limit)?;
        }
        if !gone.is_empty() {
            world.remove_parts(&gone);
        }
        let inverse = |(change, part)| PartChange { part, ..self.record(change).1 };
        Ok(changes.into_iter().zip(standing).map(inverse).collect())
    }

    /// Makes a change to the tables, but not to the engine. Gives the part's id, and the inverse.
    fn record(
        &mut self,
        PartChange { name, part, credits, .. }: PartChange,
    ) -> (PartId, PartChange) {
        let (built, ids) = (Arc::make_mut(&mut self.built), Arc::make_mut(&mut self.ids));
        let (id, old_credits) = ids.remove(&name).unwrap_or_else(|| {
            self.next_id.0 += 1;
            (PartId(self.next_id.0 - 1), Credits::default())
        });
        let old = built.remove(&id);
        self.counts.replace(old.as_deref(), part.as_deref());
        for ball in old.iter().flat_map(|old| old.design.balls()) {
            Arc::make_mut(&mut self.ties).remove(&(ball, id));
        }
        for ball in part.iter().flat_map(|part| part.design.balls()) {
            Arc::make_mut(&mut self.ties).insert((ball, id));
        }
        let [was, is] = [&old, &part].map(|part| part.as_ref().map(|part| part.design.kind()));
        if was != is {
            match was {
                Some(PartKind::Zone) => drop(Arc::make_mut(&mut self.zones).remove(&id)),
                Some(PartKind::Wall) => drop(Arc::make_mut(&mut self.walls).remove(&id)),
                Some(PartKind::Emitter) => self.emitters.remove(id),
                _ => {}
            }
            match is {
                Some(PartKind::Zone) => drop(Arc::make_mut(&mut self.zones).insert(id, Vec::new())),
                Some(PartKind::Wall) => drop(Arc::make_mut(&mut self.walls).insert(id)),
                Some(PartKind::Emitter) => self.emitters.insert(id, EmitterState::default()),
                _ => {}
            }
        }
        if let Some(part) = part {
            built.insert(id, part);
            ids.insert(name.clone(), (id, credits));
        }
        (id, PartChange { name, part: old, credits: old_credits, replaces: is.is_some() })
    }

    /// Replaces the balls with `new`, and starts the parts again: the scene's `own`, and then as many
    /// of the others as need no ball and find room. Gives the balls' ids.
    pub fn restart(
        &mut self,
        own: &Blueprint,
        new: &NewBalls,
        seed: u64,
        balls: &mut Balls,
    ) -> Result<Vec<BallId>, Refusal> {
        let mut walls = own.in_engine();
        walls.retain(|(_, part)| matches!(part, physics::Part::Wall(_)));
        let old: Vec<_> = balls.world.parts().map(|(id, _)| id).collect();
        let ids = if walls.is_empty() && self.walls.is_empty() {
            balls.replace(new, seed).inspect(|_| balls.world.remove_parts(&old))?
        } else {
            // The walls must be back in place first, so that the new balls keep clear of them.
            let mut cleared = balls.clone();
            cleared.replace(&NewBalls::default(), seed)?;
            cleared.world.remove_parts(&old);
            cleared.world.set_parts(&walls).map_err(Refusal::limit)?;
            cleared.replace(new, seed).inspect(|_| *balls = cleared)?
        };
        let before = std::mem::take(self);
        let position =
            |index| balls.world.ball(balls.find(ids[index]).unwrap_or_default()).position;
        self.change(own.measured(position).with_ids(&ids), balls)
            .expect("they were checked, and the walls stand");

        let mut counts = self.counts;
        let stays = |part: &&Arc<Part>| {
            let mut with_it = counts;
            with_it.replace(None, Some(part));
            let stays = part.design.balls().next().is_none()
                && self.get(&part.name).is_none()
                && with_it.check().is_ok();
            counts = if stays { with_it } else { counts };
            stays
        };
        let again = |part: &Arc<Part>| {
            PartChange::addition(part.clone(), before.credits(&part.name).unwrap_or_default())
        };
        let mut others: Vec<_> = before.built.values().filter(stays).map(again).collect();
        if self.change(others.clone(), balls).is_err() {
            others.retain(|change| change.wall().is_none());
            self.change(others, balls).expect("only walls need room");
        }
        Ok(ids)
    }

    /// Notes that a ball with this label has entered a zone.
    pub fn note_entry(&mut self, zone: PartId, label: &Label) {
        if self.zones[&zone].len() < MAX_ORDER && !self.zones[&zone].contains(label) {
            Arc::make_mut(&mut self.zones).entry(zone).or_default().push(label.clone());
        }
    }

    /// An emitter, and who set it up.
    pub fn emitter(&self, id: PartId) -> (Emitter, Option<Author>) {
        let part = &self.built[&id];
        let Design::Emitter(emitter) = &part.design else {
            unreachable!("it has an emitter's state")
        };
        (emitter.clone(), self.credits(&part.name).and_then(|credits| credits.editor))
    }
}
