//! The parts that stand in the world, and what they read.

mod blueprint;
mod counts;
pub mod emitters;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, ErrorCode, PlayerId, Refusal, Role,
    ball::SpawnGroup,
    identity::PartId,
    part::{Anchor, Design, Emitter, End, Link, Part, PartFields, PartList, PartProgress},
    quantity::{Count, Share},
    stream::{PartState, Table},
    text::PartName,
};
use glam::DVec2;

pub use self::blueprint::{Blueprint, WrittenIds};
use self::{
    counts::Counts,
    emitters::{EmitterState, Emitters},
};
use super::{Author, balls::Balls, spawn};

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

    /// Whether it comes to the same if `earlier` is not made before this.
    pub fn makes_needless(&self, earlier: &Self) -> bool {
        self.name == earlier.name && self.replaces && earlier.replaces
    }
}

#[derive(Clone, Default)]
pub struct Parts {
    pub emitters: Emitters,
    built: Table<PartId, Arc<Part>>,
    ids: Table<PartName, (PartId, Credits)>,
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

    pub fn count_of(&self, player: PlayerId) -> usize {
        self.ids.values().filter(|(_, credits)| credits.author == Some(player)).count()
    }

    fn get(&self, name: &PartName) -> Option<&Arc<Part>> {
        self.built.get(&self.ids.get(name)?.0)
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
                let (part, credits) = (self.get(&name).cloned(), Credits { author, editor });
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

    /// The removal of the parts that are not the scene's, and that a player below host set up last.
    pub fn plan_removal_of_players(&self) -> Vec<PartChange> {
        let is_players =
            |it: &Credits| it.author.and(it.editor).is_some_and(|by| by.role < Role::Host);
        let theirs = self.ids.iter().filter(|(_, (_, credits))| is_players(credits));
        theirs.map(|(name, _)| PartChange::removal(name)).collect()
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

    /// Each name may stand in `changes` only once.
    pub fn check_room_for(&self, changes: &[PartChange]) -> Result<(), Refusal> {
        let mut counts = self.counts;
        for PartChange { name, part, .. } in changes {
            counts.replace(self.get(name).map(Arc::as_ref), part.as_deref());
        }
        counts.check()
    }

    /// Gives the inverse of `changes`.
    pub fn apply(&mut self, changes: Vec<PartChange>) -> Vec<PartChange> {
        let (built, ids) = (Arc::make_mut(&mut self.built), Arc::make_mut(&mut self.ids));
        let swap = |PartChange { name, part, credits, .. }| {
            let (id, old_credits) = ids.remove(&name).unwrap_or_else(|| {
                self.next_id.0 += 1;
                (self.next_id, Credits::default())
            });
            let old = built.remove(&id);
            self.counts.replace(old.as_deref(), part.as_deref());
            match (part.as_ref().map(|part| &part.design), self.emitters.get(id)) {
                (Some(Design::Emitter(_)), Some(_)) => {}
                (Some(Design::Emitter(_)), None) => {
                    self.emitters.insert(id, EmitterState::default())
                }
                _ => self.emitters.remove(id),
            }
            let replaces = part.is_some();
            if let Some(part) = part {
                built.insert(id, part);
                ids.insert(name.clone(), (id, credits));
            }
            PartChange { name, part: old, credits: old_credits, replaces }
        };
        changes.into_iter().map(swap).collect()
    }

    /// Starts again after the balls have been replaced: with the scene's `own` parts, and then as
    /// many of the others as need no ball and fit the limits.
    pub fn restart(&mut self, own: Vec<PartChange>) {
        let old = std::mem::take(self);
        self.apply(own);
        for part in old.built.values().filter(|part| !matches!(part.design, Design::Link(_))) {
            let credits = old.credits(&part.name).unwrap_or_default();
            let again = vec![PartChange::addition(part.clone(), credits)];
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

    /// An emitter, and who set it up.
    pub fn emitter(&self, id: PartId) -> (Emitter, Option<Author>) {
        let part = &self.built[&id];
        let Design::Emitter(emitter) = &part.design else {
            unreachable!("it has an emitter's state")
        };
        (emitter.clone(), self.credits(&part.name).and_then(|credits| credits.editor))
    }

    /// Returns what lists the parts with these `names`, or all, and is for another thread to call.
    pub fn read(
        &self,
        names: Option<&[PartName]>,
    ) -> Result<impl FnOnce() -> Vec<PartFields> + use<>, Refusal> {
        let find = |names: &[PartName]| names.iter().map(|name| self.id(name)).collect();
        let (ids, parts): (Option<BTreeSet<PartId>>, _) =
            (names.map(find).transpose()?, self.clone());
        Ok(move || {
            let ids = ids.unwrap_or_else(|| parts.built.keys().copied().collect());
            ids.into_iter().map(|id| parts.fields(id)).collect()
        })
    }

    /// A part as it stands, with its readings.
    fn fields(&self, id: PartId) -> PartFields {
        let emitted = self.emitters.get(id).map(|state| Count(state.emitted));
        PartFields { emitted, ..self.built[&id].to_fields() }
    }

    /// What a saved file holds. `number` gives the id that a ball has there.
    pub fn save(&self, mut number: impl FnMut(BallId) -> BallId) -> (PartList, Vec<PartProgress>) {
        let (mut parts, mut progress) = (Vec::new(), Vec::new());
        for (&id, part) in self.built.iter() {
            let mut fields = self.fields(id);
            for end in [&mut fields.a, &mut fields.b] {
                if let Some(End::Ball(ball)) = end {
                    *ball = number(*ball);
                }
            }
            parts.push(fields);
            if let Some(state) = self.emitters.get(id) {
                let balls = state.balls.iter().map(|&ball| number(ball)).collect();
                progress.push(PartProgress {
                    name: part.name.clone(),
                    due: Some(Share(state.due)),
                    balls,
                    ends: None,
                });
            }
        }
        (PartList(parts), progress)
    }

    /// Takes the readings and the progress of a saved file, whose parts have just been built.
    /// `find` gives the id that one of its balls has now.
    pub fn resume(
        &mut self,
        saved: &PartList,
        progress: &[PartProgress],
        find: impl Fn(BallId) -> Option<BallId>,
    ) {
        let progress: BTreeMap<_, _> = progress.iter().map(|it| (&it.name, it)).collect();
        let mut claimed = BTreeSet::new();
        for fields in &saved.0 {
            let (Ok(id), progress) = (self.id(&fields.name), progress.get(&fields.name)) else {
                continue;
            };
            if self.emitters.get(id).is_some() {
                let balls = progress.iter().flat_map(|it| &it.balls).filter_map(|&ball| find(ball));
                let state = EmitterState {
                    emitted: fields.emitted.map_or(0, |count| count.0),
                    due: progress.and_then(|it| it.due).map_or(0.0, |due| due.0),
                    balls: Arc::new(balls.filter(|&ball| claimed.insert(ball)).collect()),
                };
                self.emitters.insert(id, state);
            }
        }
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
