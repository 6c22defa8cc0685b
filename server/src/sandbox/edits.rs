//! The commands that the journal keeps, and `undo` and `redo`.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use ballpit_physics::Placement;
use ballpit_protocol::{
    BallId, ErrorCode, PlayerId, Refusal, Role,
    ball::Field,
    changes::BallChanges,
    command::{Build, Remove, Spawn},
    rows::FieldSet,
};
use glam::DVec2;
use rand::RngExt;

use super::{
    Sandbox,
    author::Author,
    ball_edit::BallEdit,
    balls::Balls,
    convert::to_ball,
    journal::{Change, History, RemovedBall, Step},
    parts::PartChange,
    raster::RasterStroke,
    spawn::{self, NewBalls},
};

/// How much of what is in the sandbox is one player's doing.
pub struct Usage {
    pub balls: usize,
    pub paint_marks: usize,
    pub parts: usize,
}

/// The new id of each ball that has come back.
type Renamed = BTreeMap<BallId, BallId>;

/// New work.
impl Sandbox {
    pub fn spawn(&mut self, spawn: &Spawn, by: Author) -> Result<Vec<BallId>, Refusal> {
        let (exact, groups) = match spawn {
            Spawn::Exact { balls } => (&balls[..], Vec::new()),
            Spawn::Group(group) => (&[][..], vec![spawn::with_defaults(group, &self.scene.spawn)]),
        };
        let total = spawn::count(exact, &groups).saturating_add(self.balls.len() as u64);
        self.config.check_count(total)?;
        let mut random = self.random.cloned();
        let new = NewBalls::draw(exact, &groups, self.settings(), &mut random)?;
        let ids = self.add_balls(&new, random.random(), Some(by))?;
        *self.random = random;
        self.owners.add(&ids, by.player);
        self.record(by, Change::RemoveBalls(ids.clone()));
        Ok(ids)
    }

    /// Gives the ids of the balls that went.
    pub fn remove(&mut self, remove: &Remove, by: Author) -> Result<Vec<BallId>, Refusal> {
        let balls = &self.balls;
        let ids = match remove {
            Remove::Ids { ids } => balls.ids(balls.slots(ids)?),
            Remove::All { .. } => balls.infos().iter().map(|info| info.id).collect(),
            Remove::Within { x, y, radius } => {
                balls.ids(balls.world.within(DVec2::new(x.0, y.0), radius.0))
            }
            Remove::Parts { parts } => {
                let inverse = self.change_parts(self.parts.plan_removal(parts)?)?;
                self.record(by, Change::Parts(inverse));
                return Ok(Vec::new());
            }
        };
        let inverse = self.take_balls(&ids);
        self.record(by, inverse);
        Ok(ids)
    }

    pub fn edit(&mut self, changes: &BallChanges, by: Author) -> Result<(), Refusal> {
        for (axis, field) in [Field::X, Field::Y].into_iter().enumerate() {
            changes
                .given(field)
                .try_for_each(|at| spawn::check_coordinate(axis, at, self.settings()))?;
        }
        let inverse = self.edit_balls(changes.clone().sorted(|_| true), by)?;
        self.record(by, inverse);
        Ok(())
    }

    pub fn build_parts(&mut self, build: &Build, by: Author) -> Result<(), Refusal> {
        let changes = self.parts.plan_build(build, &self.balls, by)?;
        self.check_part_quota(by, &changes)?;
        self.motion_limit.check_stirring(
            &self.balls.world,
            by,
            self.parts.stirrings(&changes, &self.balls),
        )?;
        let inverse = self.change_parts(changes)?;
        self.record(by, Change::Parts(inverse));
        Ok(())
    }

    pub fn add_stroke(&mut self, stroke: &RasterStroke, by: Author) -> Result<(), Refusal> {
        let stroke = self.terrain.clip_stroke(stroke, self.settings().size)?;
        self.check_mark_quota(by, stroke.tiles.len())?;
        let displaced = self.terrain.paint.make_room(by.player, stroke.tiles.len());
        self.journal.forget_strokes(displaced);
        let last = self.journal.last_stroke(by.player);
        let (edit, stroke) = self.terrain.paint.plan_stroke(by.player, &stroke, last)?;
        self.repaint_as(by, edit)?;
        self.record(by, Change::Paint(stroke));
        Ok(())
    }

    pub fn clear_paint(&mut self) -> Result<(), Refusal> {
        let edit = self.terrain.paint.plan_clear();
        self.terrain.repaint(&mut self.balls.world, edit)?;
        self.journal.forget_strokes(self.journal.players());
        self.paint_ledger = Default::default();
        Ok(())
    }

    pub(super) fn record(&mut self, by: Author, inverse: Change) {
        let expired = self.journal.record(by.player, inverse, by.extend);
        let paint = &mut self.terrain.untracked_mut().paint;
        expired.hidden.iter().for_each(|stroke| paint.discard(stroke));
        expired.shown.iter().for_each(|stroke| paint.retire(stroke));
    }

    pub fn usage(&self, player: PlayerId) -> Usage {
        Usage {
            balls: self.owners.count(player),
            paint_marks: self.terrain.paint.held_by(player),
            parts: self.parts.count_of(player),
        }
    }
}

/// Taking work back. `undo` and `redo` give the ids of the balls that have come back.
impl Sandbox {
    /// Steps that only changed balls are passed over, unless `balls` is true.
    pub fn undo(&mut self, balls: bool, by: Author) -> Result<Vec<BallId>, Refusal> {
        let nothing = match balls {
            true => "you have no paint, parts or balls left to undo",
            false => "you have no paint or parts left to undo; `balls: true` also undoes balls",
        };
        let wanted = |step: &Step| balls || !step.is_of_balls();
        self.reverse(by, |history| [&mut history.undo, &mut history.redo], wanted, nothing)
    }

    pub fn redo(&mut self, by: Author) -> Result<Vec<BallId>, Refusal> {
        let nothing = "you have nothing to redo";
        self.reverse(by, |history| [&mut history.redo, &mut history.undo], |_| true, nothing)
    }

    /// Makes the last `wanted` step of the first of the `lists`, and puts its inverse on the second.
    /// Steps of which nothing is left to do, such as the spawning of balls that have gone, are
    /// dropped on the way.
    fn reverse(
        &mut self,
        by: Author,
        lists: impl Fn(&mut History) -> [&mut VecDeque<Arc<Step>>; 2],
        wanted: impl Fn(&Step) -> bool,
        nothing: &str,
    ) -> Result<Vec<BallId>, Refusal> {
        let (mut history, mut renamed) = (self.journal.take(by.player), Renamed::new());
        let [from, to] = lists(&mut history);
        let outcome = loop {
            let Some(index) = from.iter().rposition(|step| wanted(step)) else {
                break Err(Refusal::new(ErrorCode::NotFound, nothing));
            };
            let (step, mut inverse) = (Arc::make_mut(&mut from[index]), Step::default());
            let outcome = self.make_step(step, &mut inverse, by, &mut renamed);
            if outcome.is_ok() {
                from.remove(index);
            }
            // A step that is refused halfway counts as two, of which the first is done.
            if !inverse.changes.is_empty() {
                to.push_back(Arc::new(inverse));
                break Ok(());
            } else if outcome.is_err() {
                break outcome;
            }
        };
        history.rename(&renamed);
        self.journal.put(by.player, history);
        outcome.map(|()| renamed.into_values().collect())
    }

    /// Moves each change from `step` to `inverse` as it is made.
    fn make_step(
        &mut self,
        step: &mut Step,
        inverse: &mut Step,
        by: Author,
        renamed: &mut Renamed,
    ) -> Result<(), Refusal> {
        while let Some(change) = step.changes.last_mut() {
            change.rename(renamed);
            inverse.push(self.make(change, by, renamed)?);
            step.pop();
        }
        Ok(())
    }

    /// Takes back all of `player`'s work. What they removed or changed is put back as far as the
    /// journal reaches and there is room.
    pub fn undo_player(&mut self, player: PlayerId) -> Result<Vec<BallId>, Refusal> {
        let Usage { balls, paint_marks, parts } = self.usage(player);
        if balls + paint_marks + parts == 0 && self.journal.history(player).is_none() {
            let message = format!("player {player} has made nothing that is left to undo");
            return Err(Refusal::new(ErrorCode::NotFound, message));
        }
        let edit = self.terrain.paint.plan_removal(player);
        self.terrain.repaint(&mut self.balls.world, edit)?;
        self.remove_work_of(player);
        let (by, mut renamed) =
            (Author { player, role: Role::Host, extend: false }, Renamed::new());
        for step in self.journal.take(player).undo.into_iter().rev() {
            for mut change in Arc::unwrap_or_clone(step).changes.into_iter().rev() {
                change.rename(&renamed);
                match &mut change {
                    Change::Paint(_) => continue,
                    Change::RestoreBalls { balls, .. } => {
                        balls.retain(|it| it.owner != Some(player))
                    }
                    Change::Parts(_) | Change::RemoveBalls(_) | Change::EditBalls(_) => {}
                }
                let _ = self.make(&change, by, &mut renamed);
            }
        }
        self.remove_work_of(player);
        Ok(renamed.into_values().collect())
    }

    fn remove_work_of(&mut self, player: PlayerId) {
        let ids = self.balls.infos().iter().map(|info| info.id);
        let ids: Vec<_> = ids.filter(|&id| self.owners.of(id) == Some(player)).collect();
        self.discard_balls(&ids);
        let removals = self.parts.plan_removal_of(player);
        self.change_parts(removals).expect("a removal needs no room");
    }

    /// Makes as much of `change` as still applies, and gives the inverse of that.
    fn make(
        &mut self,
        change: &Change,
        by: Author,
        renamed: &mut Renamed,
    ) -> Result<Change, Refusal> {
        let exists = |id: &BallId| self.balls.find(*id).is_some();
        match change {
            Change::Paint(stroke) => {
                let edit = self.terrain.paint.plan_toggle(stroke);
                self.repaint_as(by, edit).map(|()| change.clone())
            }
            Change::Parts(changes) => {
                let changes = self.parts.plan_reversal(changes, &self.balls, by.player);
                self.change_parts(changes).map(Change::Parts)
            }
            Change::RemoveBalls(ids) => {
                let mut ids: Vec<_> = ids.iter().copied().filter(exists).collect();
                ids.sort_unstable();
                Ok(self.take_balls(&ids))
            }
            Change::EditBalls(changes) => {
                self.edit_balls(changes.clone().sorted(|id| exists(&id)), by)
            }
            Change::RestoreBalls { balls, links } => {
                let ids = self.restore_balls(balls, by)?;
                renamed.extend(balls.iter().map(|ball| ball.row.id).zip(ids.iter().copied()));
                let mut links = Change::Parts(links.clone());
                links.rename(renamed);
                // Where there is no room for the links any more, the balls come back without them.
                let _ = self.make(&links, by, renamed);
                Ok(Change::RemoveBalls(ids))
            }
        }
    }
}

/// The changes themselves, which keep the balls, labels, owners, grabs and parts in step.
impl Sandbox {
    /// Balls that nobody adds are the scene's doing, and no player's limit holds for them.
    pub(super) fn add_balls(
        &mut self,
        new: &NewBalls,
        seed: u64,
        by: Option<Author>,
    ) -> Result<Vec<BallId>, Refusal> {
        if new.placements.is_empty() {
            return Ok(Vec::new());
        }
        self.config.check_count((self.balls.len() + new.placements.len()) as u64)?;
        self.labels.check_room_for(new.labels.len())?;
        let radii = new.placements.iter().map(|placement| placement.ball.radius);
        by.map_or(Ok(()), |by| self.check_ball_quota(by, radii))?;
        let changes = new.expected().map(|ball| (None, ball));
        let add = |balls: &mut Balls| balls.add(new, seed);
        let ids = match by {
            Some(by) => self.motion_limit.guard(&mut self.balls, by, changes, add),
            None => add(&mut self.balls),
        }?;
        self.labels.add(&ids, &new.labels);
        Ok(ids)
    }

    fn restore_balls(&mut self, balls: &[RemovedBall], by: Author) -> Result<Vec<BallId>, Refusal> {
        let mut new = NewBalls::default();
        for RemovedBall { row, label, .. } in balls {
            new.label_next(label.as_ref());
            new.placements.push(Placement { ball: to_ball(row), region: None });
            new.colors.push(row.color);
        }
        let ids = self.add_balls(&new, 0, Some(by))?;
        for (ball, &id) in balls.iter().zip(&ids) {
            ball.owner.into_iter().for_each(|owner| self.owners.add(&[id], owner));
        }
        Ok(ids)
    }

    /// Removes the balls with these ascending `ids`, and gives what brings them back.
    fn take_balls(&mut self, ids: &[BallId]) -> Change {
        let removed = |slot| {
            let row = self.balls.row(slot, FieldSet::default());
            RemovedBall {
                row,
                label: self.labels.get(row.id).cloned(),
                owner: self.owners.of(row.id),
            }
        };
        let balls = ids.iter().filter_map(|&id| self.balls.find(id)).map(removed).collect();
        Change::RestoreBalls { balls, links: self.discard_balls(ids) }
    }

    /// Removes the balls with these ascending `ids`, and gives what brings their links back.
    pub(super) fn discard_balls(&mut self, ids: &[BallId]) -> Vec<PartChange> {
        if ids.is_empty() {
            return Vec::new();
        }
        let links =
            self.change_parts(self.parts.plan_untying(ids)).expect("a removal needs no room");
        let slots: Vec<_> = ids.iter().filter_map(|&id| self.balls.find(id)).collect();
        self.balls.remove(&slots);
        self.grabs.retain(|_, ball| ids.binary_search(&ball).is_err());
        self.labels.remove(ids);
        self.owners.remove(ids);
        self.parts.emitters.forget_balls(ids);
        links
    }

    /// `changes` must be sorted. Gives their inverse.
    fn edit_balls(&mut self, mut changes: BallChanges, by: Author) -> Result<Change, Refusal> {
        let edit = BallEdit::exchange(&mut changes, &self.balls)?;
        self.check_crowding(by.role, edit.growth, 0.0)?;
        let mut relabelled = self.labels.cloned();
        for (id, label) in &mut changes.labels {
            relabelled.set(*id, label.as_ref());
            *label = self.labels.get(*id).cloned();
        }
        relabelled.check_room_for(0)?;

        let edited = edit.balls.iter().map(|&(slot, ball)| (Some(slot), ball.capped()));
        self.motion_limit.guard(&mut self.balls, by, edited, |balls| edit.apply(balls))?;
        *self.labels = relabelled;
        Ok(Change::EditBalls(changes))
    }

    /// Gives the inverse of `changes`.
    fn change_parts(&mut self, changes: Vec<PartChange>) -> Result<Vec<PartChange>, Refusal> {
        if changes.is_empty() {
            return Ok(changes);
        }
        self.parts.change(changes, &mut self.balls)
    }
}
