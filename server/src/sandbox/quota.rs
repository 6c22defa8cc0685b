//! Keeps one player from taking all of a room's balls, parts, paint or air, or from spoiling `reset`.
//!
//! A player may hold a share of what the others leave, so there is always some for the next.
//! Hosts have no quota.

use std::{f64::consts::PI, sync::Arc};

use ballpit_physics::World;
use ballpit_protocol::{
    BallId, Refusal, Role,
    limits::{MAX_PAINT_MARKS, PLAYERS_SHARE, PLAYERS_SHARE_OF_AIR},
    quantity::Seed,
};

use super::{Sandbox, author::Author, paint_layer::PaintEdit, parts::PartChange};

/// `own` is what the player would hold of `limit`, and `total` what everyone would.
fn check_share(what: &str, share: f64, own: f64, total: f64, limit: f64) -> Result<(), Refusal> {
    let most = share * (limit - (total - own)).max(0.0);
    if own <= most.ceil() {
        return Ok(());
    }
    Err(Refusal::limit(format!(
        "that would give you {own:.0} {what}, and one player may have {most:.0}, which is {:.0}% \
         of what the others leave: remove or undo some of yours",
        share * 100.0
    )))
}

impl Sandbox {
    /// For new balls of these `radii`.
    pub(super) fn check_ball_quota(
        &self,
        by: Author,
        radii: impl Iterator<Item = f64>,
    ) -> Result<(), Refusal> {
        if by.role == Role::Host {
            return Ok(());
        }
        let (count, area) =
            radii.fold((0.0, 0.0), |(count, area), r| (count + 1.0, area + PI * r * r));
        let (own, total) = (self.owners.count(by.player) as f64, self.balls.len() as f64);
        check_share(
            "balls",
            PLAYERS_SHARE,
            own + count,
            total + count,
            self.config.max_balls as f64,
        )?;

        let world = &self.balls.world;
        let (total, limit) = (world.covered_area() + area, World::MAX_FILL * world.air());
        // Only a world this full needs a pass over the balls. Past the limit, the engine says why.
        if total > PLAYERS_SHARE * limit && total <= limit {
            let own =
                self.balls.infos().iter().filter(|it| self.owners.of(it.id) == Some(by.player));
            let own: f64 = own.map(|info| PI * info.radius().powi(2)).sum();
            check_share("px² of balls", PLAYERS_SHARE, own + area, total, limit)?;
        }
        Ok(())
    }

    /// For a change that adds no ball but crowds those that there are, whoever's they are: it makes
    /// them cover `area` more, or takes `air` away.
    pub(super) fn check_crowding(&self, role: Role, area: f64, air: f64) -> Result<(), Refusal> {
        let (world, most) = (&self.balls.world, PLAYERS_SHARE * World::MAX_FILL);
        let is_too_full = world.covered_area() + area > most * (world.air() - air);
        if role < Role::Host && (area > 0.0 || air > 0.0) && is_too_full {
            return Err(Refusal::limit(format!(
                "the balls would cover over {:.0}% of the air, and a player may not crowd them \
                 further: remove some first",
                most * 100.0
            )));
        }
        Ok(())
    }

    /// A player may always change a part in a way that takes no more than it did.
    pub(super) fn check_part_quota(
        &self,
        by: Author,
        changes: &[PartChange],
    ) -> Result<(), Refusal> {
        if by.role == Role::Host {
            return Ok(());
        }
        let [before, after, total] = self.parts.counts_for(by.player, changes);
        let counts = before.limited().into_iter().zip(after.limited()).zip(total.limited());
        for (((_, what, limit), (own, ..)), (total, ..)) in
            counts.filter(|((was, is), _)| is.0 > was.0)
        {
            check_share(what, PLAYERS_SHARE, own as f64, total as f64, limit as f64)?;
        }
        if after.wall_area > before.wall_area {
            let [own, total] = [after, total].map(|counts| counts.wall_area as f64);
            check_share("px² of walls", PLAYERS_SHARE_OF_AIR, own, total, self.balls.world.air())?;
        }
        Ok(())
    }

    pub(super) fn check_mark_quota(&self, by: Author, marks: usize) -> Result<(), Refusal> {
        let paint = &self.terrain.paint;
        let [own, total] =
            [paint.held_by(by.player), paint.marks()].map(|held| (held + marks) as f64);
        match by.role {
            Role::Host => Ok(()),
            _ => check_share("marks of paint", PLAYERS_SHARE, own, total, MAX_PAINT_MARKS as f64),
        }
    }

    /// Makes a change to the paint, if the air that it takes is within the author's quota.
    pub(super) fn repaint_as(&mut self, by: Author, edit: PaintEdit) -> Result<(), Refusal> {
        if by.role == Role::Host {
            return self.terrain.repaint(&mut self.balls.world, edit);
        }
        let taken = self.terrain.solid_gain(&edit, self.settings().size);
        let known = self.paint_ledger.solid.get(&by.player).copied();
        let held = known.filter(|_| self.terrain.paint.held_by(by.player) > 0).unwrap_or(0.0);
        if taken > 0.0 {
            let (own, limit) = (held + taken, self.balls.world.air() + held);
            check_share("px of solid paint", PLAYERS_SHARE_OF_AIR, own, own, limit)?;
            self.check_crowding(by.role, 0.0, taken)?;
        }
        self.terrain.repaint(&mut self.balls.world, edit)?;
        let solid = Arc::make_mut(&mut self.paint_ledger.solid);
        if known.is_none() {
            solid.retain(|&player, _| self.terrain.paint.held_by(player) > 0);
        }
        solid.insert(by.player, (held + taken).max(0.0));
        self.paint_ledger.has_any = true;
        Ok(())
    }

    /// Places the scene's balls again. If players have left them no room, the players' paint
    /// goes, and then any paint that may be theirs.
    pub fn reset(&mut self, seed: Option<Seed>) -> Result<Vec<BallId>, Refusal> {
        let refusal = match self.place_scene(seed) {
            Ok(ids) => return Ok(ids),
            Err(refusal) => refusal,
        };
        let mut cleared = self.clone();
        let ids: Vec<BallId> = cleared.balls.infos().iter().map(|info| info.id).collect();
        cleared.discard_balls(&ids);
        for &player in self.paint_ledger.solid.keys() {
            let edit = cleared.terrain.paint.plan_removal(player);
            cleared.terrain.repaint(&mut cleared.balls.world, edit)?;
        }
        cleared.journal.forget_strokes(self.paint_ledger.solid.keys().copied());
        let ids = match cleared.place_scene(seed) {
            Err(_) if self.paint_ledger.has_any => {
                cleared.clear_paint().and_then(|()| cleared.place_scene(seed))
            }
            placed => placed,
        };
        ids.map_err(|_| refusal).inspect(|_| *self = cleared)
    }
}
