//! The parts that stand in the world, and what they read.

mod blueprint;
mod counts;
mod display;
pub mod emitters;
mod engine;
mod listing;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ballpit_physics as physics;
use ballpit_protocol::{
    BallId, ErrorCode, PlayerId, Refusal, Role,
    ball::SpawnGroup,
    identity::PartId,
    limits::MAX_ORDER,
    part::{Anchor, Design, Emitter, Link, Part, PartFields, PartKind, PartList, Wall},
    quantity::Reach,
    stream::Table,
    text::{Label, PartName},
};
use glam::DVec2;

pub use self::{
    blueprint::{Blueprint, WrittenIds},
    display::PartDisplay,
};
use self::{
    counts::Counts,
    emitters::{EmitterState, Emitters},
};
use super::{
    Author,
    balls::Balls,
    motion_limit::Stirring,
    spawn::{self, NewBalls},
};

/// About how long the engine takes to drag a wall to another place.
const DRAG_SECONDS: f64 = 0.1;

/// Who built a part, and who changed it last. The scene's own parts are nobody's.
#[derive(Clone, Copy, Default)]
struct Credits {
    author: Option<PlayerId>,
    editor: Option<Author>,
}

/// What a name is to stand for.
#[derive(Clone)]
pub struct PartChange {
    name: PartName,
    /// With none, the part of that name goes.
    pub part: Option<Arc<Part>>,
    credits: Credits,
    /// Whether there was a part of that name when the change was planned.
    replaces: bool,
}

impl PartChange {
    fn addition(part: Arc<Part>, credits: Credits) -> Self {
        Self { name: part.name.clone(), part: Some(part), credits, replaces: false }
    }

    fn removal(name: &PartName) -> Self {
        Self { name: name.clone(), part: None, credits: Credits::default(), replaces: true }
    }

    fn wall(&self) -> Option<&Wall> {
        if let Design::Wall(wall) = &self.part.as_ref()?.design { Some(wall) } else { None }
    }

    /// Whether it comes to the same if `earlier` is not made before this.
    pub fn makes_needless(&self, earlier: &Self) -> bool {
        self.name == earlier.name && self.replaces && earlier.replaces
    }
}

#[derive(Clone, Default)]
pub struct Parts {
    pub emitters: Emitters,
    /// Each part as it was last built. The engine knows how a wall has moved since.
    built: Table<PartId, Arc<Part>>,
    /// The zones, each with the labels of the first balls that entered it.
    zones: Table<PartId, Vec<Label>>,
    walls: Arc<BTreeSet<PartId>>,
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

    /// The counts of the parts that `player` has built or changed last, before and after `changes`,
    /// and those of all parts after them.
    pub fn counts_for(&self, player: PlayerId, changes: &[PartChange]) -> [Counts; 3] {
        let is_theirs = |credits: &Credits| credits.editor.is_some_and(|by| by.player == player);
        let mut before = Counts::default();
        for (id, _) in self.ids.values().filter(|(_, credits)| is_theirs(credits)) {
            before.replace(None, Some(&self.built[id]));
        }
        let (mut after, mut total) = (before, self.counts);
        for PartChange { name, part, .. } in changes {
            let old = self.get(name).map(Arc::as_ref);
            after.replace(
                old.filter(|_| self.credits(name).is_some_and(|it| is_theirs(&it))),
                part.as_deref(),
            );
            total.replace(old, part.as_deref());
        }
        [before, after, total]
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

    /// What `build` would change. A name that is listed twice is changed twice.
    pub fn plan_build(
        &self,
        list: &PartList,
        balls: &Balls,
        by: Author,
    ) -> Result<Vec<PartChange>, Refusal> {
        let (mut changes, mut places) = (Vec::new(), BTreeMap::new());
        for (index, fields) in list.0.iter().enumerate() {
            let place = *places.entry(&fields.name).or_insert_with(|| {
                let (name, editor) = (fields.name.clone(), Some(by));
                let author = self.credits(&name).map_or(Some(by.player), |credits| credits.author);
                let (part, credits) = (self.standing(&name, balls), Credits { author, editor });
                changes.push(PartChange { name, replaces: part.is_some(), part, credits });
                changes.len() - 1
            });
            let part = fields.to_part(changes[place].part.as_deref());
            let part = part.and_then(|part| fit(part, balls));
            changes[place].part = Some(Arc::new(part.map_err(|it| about(index, fields, it))?));
        }
        Ok(changes)
    }

    pub fn plan_removal(&self, names: &[PartName]) -> Result<Vec<PartChange>, Refusal> {
        let names: BTreeSet<_> = names.iter().collect();
        names.into_iter().map(|name| self.id(name).map(|_| PartChange::removal(name))).collect()
    }

    pub fn plan_removal_of(&self, player: PlayerId) -> Vec<PartChange> {
        let own = self.ids.iter().filter(|(_, (_, credits))| credits.author == Some(player));
        own.map(|(name, _)| PartChange::removal(name)).collect()
    }

    /// The removal of every link to one of the balls in `ids`, which are ascending.
    pub fn plan_untying(&self, ids: &[BallId]) -> Vec<PartChange> {
        let is_tied =
            |part: &&Arc<Part>| part.design.balls().any(|id| ids.binary_search(&id).is_ok());
        self.built.values().filter(is_tied).map(|part| PartChange::removal(&part.name)).collect()
    }

    /// Those of the `changes` in `player`'s journal that still fit the world, and overwrite nothing
    /// that somebody else has done since. A player may always take back a part that they built.
    pub fn plan_reversal(
        &self,
        changes: &[PartChange],
        balls: &Balls,
        player: PlayerId,
    ) -> Vec<PartChange> {
        let applies = |change: &&PartChange| {
            let is_theirs = match self.credits(&change.name) {
                None => !change.replaces,
                Some(Credits { author, editor }) => {
                    let is_removal = change.part.is_none();
                    change.replaces
                        && (editor.is_some_and(|by| by.player == player)
                            || is_removal && author == Some(player))
                }
            };
            let mut tied = change.part.iter().flat_map(|part| part.design.balls());
            is_theirs && tied.all(|id| balls.find(id).is_some())
        };
        changes.iter().filter(applies).cloned().collect()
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

    /// How each wall in `changes` would stir the balls, as it is dragged and as it moves by itself.
    pub fn stirrings(&self, changes: &[PartChange], balls: &Balls) -> Vec<Stirring> {
        let stirring = |change: &PartChange| {
            let (wall, standing) = (change.wall()?, self.standing(&change.name, balls));
            let before = if let Some(Design::Wall(it)) = standing.as_ref().map(|it| &it.design) {
                it
            } else {
                wall
            };
            let [from, to, was_from, was_to] =
                [wall.from, wall.to, before.from, before.to].map(DVec2::from);
            let dragged = from.distance(was_from).max(to.distance(was_to));
            let slid = match wall.range {
                _ if wall.velocity == [0.0; 2] => 0.0,
                0.0 => balls.world.settings().size.length(),
                range => range,
            };
            let reach = from.distance(to) / 2.0 + wall.radius + dragged + slid;
            let speed = wall.top_speed() + dragged / DRAG_SECONDS;
            (speed > 0.0).then_some(Stirring { centre: from.midpoint(to), reach, speed })
        };
        changes.iter().filter_map(stirring).collect()
    }

    /// What stops each wall that a player has set moving, where it is.
    pub fn plan_stopping_players_walls(&self, balls: &Balls) -> Vec<PartChange> {
        let stop = |id: &PartId| {
            let name = &self.built[id].name;
            let credits =
                self.credits(name).filter(|it| it.editor.is_some_and(|by| by.role < Role::Host))?;
            let mut part = self.standing(name, balls)?;
            let Design::Wall(wall) = &mut Arc::make_mut(&mut part).design else { return None };
            let was_moving = wall.top_speed() > 0.0;
            (wall.velocity, wall.spin) = ([0.0; 2], 0.0);
            was_moving.then(|| PartChange::addition(part, credits))
        };
        self.walls.iter().filter_map(stop).collect()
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

/// Checks `part` against the world, and gives a link that has no length that of the present.
fn fit(mut part: Part, balls: &Balls) -> Result<Part, Refusal> {
    if let Design::Emitter(emitter) = &part.design {
        check_emitter(&emitter.spawn, balls)?;
    }
    part.design.balls().try_for_each(|id| balls.slot(id).map(drop))?;
    measure(&mut part.design, |id| balls.world.ball(balls.find(id).unwrap_or_default()).position);
    Ok(part)
}

/// Gives a link that has no length the distance between its ends.
fn measure(design: &mut Design, position: impl Fn(BallId) -> DVec2) {
    if let Design::Link(Link { ends, length: length @ None, .. }) = design {
        let [a, b] = ends.map(|end| match end {
            Anchor::Ball(id) => position(id),
            Anchor::Point(point) => point.into(),
        });
        *length = Some(a.distance(b).min(*Reach::RANGE.end()));
    }
}

fn check_emitter(group: &SpawnGroup, balls: &Balls) -> Result<(), Refusal> {
    spawn::check_region(group, balls.world.settings())
        .map_err(|refusal| Refusal::invalid(format!("spawn.{refusal}")))
}

/// Says which part of a list a refusal is about.
fn about(index: usize, fields: &PartFields, refusal: Refusal) -> Refusal {
    Refusal::new(refusal.code, format!("parts[{index}] (\"{}\"): {}", fields.name, refusal.message))
}
