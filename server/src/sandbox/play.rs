//! Kicks, blasts and throws. The journal keeps them only if the command asks for that.

use ballpit_physics::Ball;
use ballpit_protocol::{
    BallId, Refusal,
    ball::Field,
    changes::BallChanges,
    command::{Energize, Explode, Grab, Release},
};
use glam::DVec2;
use rand::RngExt;

use super::{Author, Sandbox, journal::Change, kick};

impl Sandbox {
    pub fn energize(&mut self, energize: &Energize, by: Author) -> Result<Vec<BallId>, Refusal> {
        let (mut random, count) = (self.random.cloned(), self.balls.len());
        let slots = match &energize.ids {
            Some(ids) => self.balls.slots(ids)?,
            None if energize.all == Some(true) || count == 0 => self.balls.world.slots().collect(),
            None => Vec::from_iter(self.balls.world.slots().nth(random.random_range(0..count))),
        };
        let velocity = kick::energize(energize.speed, self.settings(), &mut random);
        let ids = self.set_velocities(slots, by, energize.undoable == Some(true), velocity)?;
        *self.random = random;
        Ok(ids)
    }

    pub fn explode(&mut self, blast: &Explode, by: Author) -> Result<Vec<BallId>, Refusal> {
        let slots = self.balls.world.within(DVec2::new(blast.x.0, blast.y.0), blast.radius.0);
        self.set_velocities(slots, by, blast.undoable, |ball| kick::explode(blast, ball))
    }

    pub fn grab(&mut self, grab: &Grab, by: Author) -> Result<(), Refusal> {
        let (slot, target) = (self.balls.slot(grab.id)?, DVec2::new(grab.x.0, grab.y.0));
        self.motion_limit.check_grab(&self.balls.world, by, slot, target)?;
        let is_new = self.grabs.held_by(by.player) != Some(grab.id);
        self.grabs.insert(by.player, grab.id, target)?;
        if is_new && grab.undoable {
            self.record(by, self.motion_of(&[slot]));
        }
        Ok(())
    }

    /// The ball is let go even if it may not be thrown that fast.
    pub fn release(&mut self, &Release { vx, vy }: &Release, by: Author) -> Result<(), Refusal> {
        let held = self.grabs.held_by(by.player).and_then(|ball| self.balls.find(ball));
        self.grabs.release(by.player);
        let Some(slot) = held.filter(|_| vx.or(vy).is_some()) else { return Ok(()) };
        let velocity = |&Ball { velocity: own, .. }: &Ball| {
            DVec2::new(vx.map_or(own.x, |vx| vx.0), vy.map_or(own.y, |vy| vy.0))
        };
        self.set_velocities(vec![slot], by, false, velocity).map(drop)
    }

    fn set_velocities(
        &mut self,
        slots: Vec<usize>,
        by: Author,
        is_undoable: bool,
        mut velocity: impl FnMut(&Ball) -> DVec2,
    ) -> Result<Vec<BallId>, Refusal> {
        let inverse = is_undoable.then(|| self.motion_of(&slots));
        // The balls are scattered in memory, and a short loop lets the processor fetch many at once.
        let mut kicked: Vec<Ball> = slots.iter().map(|&slot| self.balls.world.ball(slot)).collect();
        kicked
            .iter_mut()
            .for_each(|ball| *ball = Ball { velocity: velocity(ball), ..*ball }.capped());
        let changes = slots.iter().zip(&kicked).map(|(&slot, &ball)| (Some(slot), ball));
        let ids = self.motion_limit.guard(&mut self.balls, by, changes, |balls| {
            for (&slot, ball) in slots.iter().zip(&kicked) {
                balls.world.set_velocity(slot, ball.velocity);
            }
            Ok(balls.ids(slots.iter().copied()))
        })?;
        inverse.into_iter().for_each(|inverse| self.record(by, inverse));
        Ok(ids)
    }

    /// The change that puts these balls back where they are, moving as they do.
    fn motion_of(&self, slots: &[usize]) -> Change {
        let fields = [Field::X, Field::Y, Field::Vx, Field::Vy].into_iter().collect();
        let rows: Vec<_> = slots.iter().map(|&slot| self.balls.row(slot, fields)).collect();
        Change::EditBalls(BallChanges::from_rows(&rows))
    }
}
