//! Works out what a command would do to the parts, so that it can be checked before it is made.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, PlayerId, Refusal, Role,
    command::Build,
    identity::PartId,
    part::{Design, Part},
    text::PartName,
};
use glam::DVec2;

use super::{
    Parts,
    change::{Credits, PartChange},
    checks::{about, check_emitter, measure},
    counts::Counts,
};
use crate::sandbox::{author::Author, balls::Balls, motion_limit::Stirring};

/// About how long the engine takes to drag a wall to another place.
const DRAG_SECONDS: f64 = 0.1;

impl Parts {
    /// What `build` would change. A name that is listed twice is changed twice.
    pub fn plan_build(
        &self,
        build: &Build,
        balls: &Balls,
        by: Author,
    ) -> Result<Vec<PartChange>, Refusal> {
        let (mut changes, mut places) = (Vec::new(), BTreeMap::new());
        for (index, fields) in build.parts.0.iter().enumerate() {
            let place = *places.entry(&fields.name).or_insert_with(|| {
                let (name, editor) = (fields.name.clone(), Some(by));
                let author = self.credits(&name).map_or(Some(by.player), |credits| credits.author);
                let (part, credits) = (self.standing(&name, balls), Credits { author, editor });
                changes.push(PartChange { name, replaces: part.is_some(), part, credits });
                changes.len() - 1
            });
            if build.new && changes[place].part.is_some() {
                let taken = Refusal::invalid("somebody has already built a part of that name");
                return Err(about(index, fields, taken));
            }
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

    /// The removal of every link to one of the balls in `ids`.
    pub fn plan_untying(&self, ids: &[BallId]) -> Vec<PartChange> {
        let links_of =
            |&ball: &BallId| self.ties.range((ball, PartId(0))..=(ball, PartId(u64::MAX)));
        let links: BTreeSet<PartId> =
            ids.iter().flat_map(links_of).map(|&(_, link)| link).collect();
        links.iter().map(|id| PartChange::removal(&self.built[id].name)).collect()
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
        // One sweep of removals may have taken two links of the same name.
        let mut names = BTreeSet::new();
        changes.iter().filter(applies).filter(|it| names.insert(&it.name)).cloned().collect()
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
