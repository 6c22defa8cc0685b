//! Takes back motion that players have added, when the world no longer keeps up with it.

use std::{cmp::Reverse, collections::BTreeMap};

use ballpit_physics::{Ball, TICK};
use ballpit_protocol::BallId;

use super::Sandbox;

/// Slower balls than this, in their radii a tick, cost by their number and not by their speed.
const COSTLY_TRAVEL: f64 = 1.0;

/// What was done to let a world keep up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relief {
    /// The share of its speed that each ball has kept.
    pub speed: f64,
    pub removed: usize,
}

impl Sandbox {
    /// Whether [`Self::adapt_to_load`] has anything to do.
    pub fn minds_load(&self, load: f64) -> bool {
        self.motion_limit.minds(load)
    }

    /// Fits the players' limit to the share of their time that ticks take. If they take too long by
    /// the players' doing, it slows the balls, and then removes some of the players' own.
    pub fn adapt_to_load(&mut self, load: f64) -> Option<Relief> {
        let excess = self.motion_limit.adapt(&self.balls.world, load)?;
        let speed = self.slow_down(excess.kept());
        let travel = self.motion_limit.travel_now(&self.balls.world);
        // Slowing doesn't last where gravity or a wall speeds the balls up again.
        let kept = if excess.is_repeated { excess.kept() } else { excess.allowed / travel };
        let count = (self.balls.len() as f64 * (1.0 - kept)) as usize;
        let ids = self.newest_of_players(count);
        self.discard_balls(&ids);
        self.motion_limit.travel_now(&self.balls.world);
        (speed < 1.0 || !ids.is_empty()).then_some(Relief { speed, removed: ids.len() })
    }

    /// Slows all balls alike, so as to leave the share `kept` of their travel if that can be done.
    /// Returns the share of their speed that they keep.
    fn slow_down(&mut self, kept: f64) -> f64 {
        let world = &self.balls.world;
        let balls: Vec<_> = world.slots().map(|slot| (slot, world.ball(slot))).collect();
        let radii_a_tick = |(_, ball): &(usize, Ball)| ball.velocity.length() * TICK / ball.radius;
        let least =
            COSTLY_TRAVEL * balls.len() as f64 / balls.iter().map(radii_a_tick).sum::<f64>();
        // Travel goes with the root of the energy.
        let totals = world.totals();
        let energy = (totals.kinetic_energy + totals.potential_energy) * kept * kept;
        let speed =
            ((energy - totals.potential_energy).max(0.0) / totals.kinetic_energy).sqrt().max(least);
        if speed < 1.0 {
            let slowed = |(slot, ball): (usize, Ball)| {
                (slot, Ball { velocity: ball.velocity * speed, spin: ball.spin * speed, ..ball })
            };
            let moving = balls.into_iter().filter(|(_, ball)| ball.kinetic_energy() > 0.0);
            self.balls
                .world
                .edit(&moving.map(slowed).collect::<Vec<_>>())
                .expect("no ball is moved");
        }
        speed.min(1.0)
    }

    /// Up to `count` ids, ascending. They are the newest balls of the players who have the most, so
    /// those who have made a few keep them.
    fn newest_of_players(&self, count: usize) -> Vec<BallId> {
        let mut seen = BTreeMap::new();
        let ids = self.balls.infos().iter().map(|info| info.id);
        let owned = ids.filter_map(|id| Some((id, self.owners.of(id)?)));
        let mut ranked: Vec<_> = owned
            .filter(|&(_, owner)| self.motion_limit.is_player(owner))
            .map(|(id, owner)| {
                (Reverse(*seen.entry(owner).and_modify(|nth| *nth += 1).or_insert(0_u32)), id)
            })
            .collect();
        ranked.sort_unstable();
        let mut ids: Vec<_> = ranked.into_iter().take(count).map(|(_, id)| id).collect();
        ids.sort_unstable();
        ids
    }
}

#[cfg(test)]
mod tests {
    use ballpit_physics::Workers;
    use ballpit_protocol::{PlayerId, Role, command::Spawn, quantity::Seed};
    use serde_json::{Value, json};

    use crate::sandbox::{Author, DecodedScene, Sandbox, SandboxConfig};

    fn sandbox(scene: Value) -> Sandbox {
        let scene = DecodedScene::new(serde_json::from_value(scene).unwrap(), None).unwrap();
        Sandbox::new(scene, Seed(1), SandboxConfig::new(Workers::new(1), 250_000)).unwrap()
    }

    fn spawn(sandbox: &mut Sandbox, (player, role): (u64, Role), group: Value) -> bool {
        let by = Author { player: PlayerId(player), role, extend: false };
        sandbox.spawn(&Spawn::Group(serde_json::from_value(group).unwrap()), by).is_ok()
    }

    fn specks(count: u32, speed: u32) -> Value {
        json!({"count": count, "radius": 0.5, "speed": speed})
    }

    fn travel(sandbox: &Sandbox) -> f64 {
        sandbox.balls.world.motion_cost().travel()
    }

    #[test]
    fn a_storm_is_slowed_to_what_the_ticks_can_afford_and_others_play_on() {
        let mut sandbox = sandbox(json!({"gravity": [0, 0]}));
        assert!(spawn(&mut sandbox, (1, Role::Player), specks(1_200, 10_000)));
        let relief = sandbox.adapt_to_load(7.0).unwrap();
        assert!((relief.speed - 0.1).abs() < 1e-9 && relief.removed == 0, "{relief:?}");
        assert!((travel(&sandbox) - 40_000.0).abs() < 1.0);
        assert!(!spawn(&mut sandbox, (1, Role::Player), specks(100, 10_000)));
        assert!(spawn(&mut sandbox, (2, Role::Player), specks(5, 300)));
        sandbox.reset(None).unwrap();
        assert!(!spawn(&mut sandbox, (1, Role::Player), specks(1_200, 10_000)));
        (0..30).for_each(|_| assert_eq!(sandbox.adapt_to_load(0.1), None));
        assert!(spawn(&mut sandbox, (1, Role::Player), specks(1_200, 10_000)));
    }

    #[test]
    fn a_heap_loses_the_balls_of_whoever_made_the_most() {
        let mut sandbox = sandbox(json!({}));
        assert!(spawn(&mut sandbox, (1, Role::Host), specks(50, 0)));
        assert!(spawn(&mut sandbox, (2, Role::Player), specks(10_000, 0)));
        assert!(spawn(&mut sandbox, (3, Role::Player), specks(200, 0)));
        let removed = sandbox.adapt_to_load(2.8).unwrap().removed;
        assert!(removed.abs_diff(10_250 * 3 / 4) < 2, "{removed}");
        let kept = [1, 2, 3].map(|player| sandbox.owners.count(PlayerId(player)));
        assert_eq!(kept, [50, 10_000 - removed, 200]);
    }

    #[test]
    fn ordinary_play_and_a_hosts_own_storm_are_left_alone_on_any_machine() {
        let mut sandbox = sandbox(json!({"gravity": [0, 0]}));
        assert!(spawn(
            &mut sandbox,
            (2, Role::Player),
            json!({"count": 1_000, "radius": 4, "speed": 900})
        ));
        assert_eq!(sandbox.adapt_to_load(50.0), None);
        assert!(spawn(&mut sandbox, (1, Role::Host), specks(3_000, 10_000)));
        assert!(spawn(&mut sandbox, (2, Role::Player), specks(100, 500)));
        assert_eq!(sandbox.adapt_to_load(50.0), None);
    }
}
