//! Keeps players from making a world that is too slow for everyone.
//!
//! A command is quick, but the balls that it adds or speeds up cost time in every tick after it.
//! That cost is estimated as [`MotionCost::travel`]. Players have an allowance of it, which shrinks
//! when ticks are measured to be slow.

use std::collections::BTreeMap;

use ballpit_physics::{Ball, MotionCost, World};
use ballpit_protocol::{PlayerId, Refusal, Role, limits::MAX_PLAYERS_TRAVEL};
use glam::DVec2;

use super::{author::Author, balls::Balls};

/// Players may always add this share to what the scene and the hosts have made, or this much
/// travel if that is more. The costliest world with so little takes about half of a tick's time.
const HEADROOM: f64 = 0.1;
const ORDINARY_TRAVEL: f64 = 12_000.0;
/// Players who have lately added less than the first share of the allowance may pass it by the
/// second. So one player's excess doesn't keep the others from playing.
const ORDINARY_SHARES: [f64; 2] = [0.05, 0.3];
/// Loads, as shares of a tick's time. Below the first the allowance grows back, from the second
/// players can add no more, and past the third what they have added is taken back.
const LOADS: [f64; 3] = [0.6, 0.85, 1.1];
/// The load that taking back aims for.
const RELIEVED_LOAD: f64 = 0.7;
/// The factor by which the allowance grows back with each reading of the load.
const RECOVERY: f64 = 1.1;
/// For how many ticks the cost is taken as known, since working it out is a pass over every ball.
const COST_TICKS: u32 = 15;

#[derive(Clone)]
pub struct MotionLimit {
    /// The most travel that players may bring about, unless they are sure of more.
    allowance: f64,
    /// The part of the travel that is the doing of the scene and the hosts.
    hosts: f64,
    /// Whether a host has changed the world since `cost` was worked out.
    host_has_acted: bool,
    /// The players below host who have changed this run of the scene, and the travel that each has
    /// lately added.
    players: BTreeMap<PlayerId, f64>,
    cost: MotionCost,
    /// The ticks since `cost` was worked out.
    age: u32,
    /// Whether the last reading of the load was too high as well.
    was_overloaded: bool,
}

/// A wall that moves at up to `speed`, within `reach` of `centre`.
pub struct Stirring {
    pub centre: DVec2,
    pub reach: f64,
    pub speed: f64,
}

/// More travel than a world keeps up with.
pub struct Excess {
    pub travel: f64,
    pub allowed: f64,
    /// Whether taking back has just been tried already.
    pub is_repeated: bool,
}

impl Excess {
    /// The share of the travel that may stay.
    pub fn kept(&self) -> f64 {
        self.allowed / self.travel
    }
}

impl MotionLimit {
    /// For a world that has only the scene's own balls, which count as the host's doing.
    pub fn new() -> Self {
        Self {
            allowance: MAX_PLAYERS_TRAVEL,
            hosts: 0.0,
            host_has_acted: true,
            players: BTreeMap::new(),
            cost: MotionCost::default(),
            age: 0,
            was_overloaded: false,
        }
    }

    /// Begins another run of the scene, in which the parts of these `editors` still stand. What the
    /// machine can afford is no different.
    pub fn restart(&mut self, world: &World, editors: impl Iterator<Item = Author>) {
        *self = Self { allowance: self.allowance, ..Self::new() };
        editors.for_each(|editor| self.note_author(world, editor));
    }

    pub fn note_tick(&mut self) {
        self.age = self.age.saturating_add(1);
    }

    pub fn note_host(&mut self) {
        self.host_has_acted = true;
    }

    /// Notes who is about to change the world.
    fn note_author(&mut self, world: &World, Author { player, role, .. }: Author) {
        if role == Role::Host {
            return self.note_host();
        }
        self.refresh(world);
        self.players.entry(player).or_default();
    }

    fn refresh(&mut self, world: &World) {
        if self.host_has_acted || self.players.is_empty() || self.age >= COST_TICKS {
            self.travel_now(world);
        }
    }

    pub fn is_player(&self, player: PlayerId) -> bool {
        self.players.contains_key(&player)
    }

    /// Works the cost out afresh. What it has grown by is the hosts' doing if one has acted.
    pub fn travel_now(&mut self, world: &World) -> f64 {
        let before = std::mem::replace(&mut self.cost, world.motion_cost()).travel();
        let travel = self.cost.travel();
        if std::mem::take(&mut self.host_has_acted) || self.players.is_empty() {
            // Whatever players had added is lost in a change that large.
            self.hosts += if travel > 2.0 * before { travel } else { (travel - before).max(0.0) };
        }
        (self.hosts, self.age) = (self.hosts.min(travel), 0);
        travel
    }

    /// The travel that players are sure of, however slow the ticks are.
    fn assured(&self) -> f64 {
        (self.hosts * (1.0 + HEADROOM)).max(self.hosts + ORDINARY_TRAVEL)
    }

    /// Calls `apply` if the `author` may bring about `changes`. Each of those is a ball as it will
    /// be, with its slot unless it is new.
    pub fn guard<T>(
        &mut self,
        balls: &mut Balls,
        author: Author,
        changes: impl Iterator<Item = (Option<usize>, Ball)>,
        apply: impl FnOnce(&mut Balls) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let world = &balls.world;
        self.note_author(world, author);
        if author.role == Role::Host {
            return apply(balls);
        }
        let of = |ball: Ball| MotionCost::of(&ball, world.settings());
        let gain = changes.fold(MotionCost::default(), |sum, (slot, ball)| {
            sum + (of(ball) - slot.map(|slot| of(world.ball(slot))).unwrap_or_default())
        });
        self.check(world, author, gain)?;
        let applied = apply(balls)?;
        let before = self.cost.travel();
        self.cost = self.cost + gain;
        *self.players.entry(author.player).or_default() += (self.cost.travel() - before).max(0.0);
        Ok(applied)
    }

    /// Checks that pulling the ball in `slot` toward `target` cannot stir the others too much.
    pub fn check_grab(
        &mut self,
        world: &World,
        author: Author,
        slot: usize,
        target: DVec2,
    ) -> Result<(), Refusal> {
        self.note_author(world, author);
        let (ball, settings) = (world.ball(slot), world.settings());
        let gain = MotionCost::of_pulled(&ball, target, settings) - MotionCost::of(&ball, settings);
        if author.role == Role::Host { Ok(()) } else { self.check(world, author, gain) }
    }

    /// Checks that the balls within reach of moving walls could all be struck by the fastest.
    pub fn check_stirring(
        &mut self,
        world: &World,
        author: Author,
        walls: Vec<Stirring>,
    ) -> Result<(), Refusal> {
        self.note_author(world, author);
        let Some(&Stirring { centre, .. }) = walls.first().filter(|_| author.role != Role::Host)
        else {
            return Ok(());
        };
        let reach =
            walls.iter().map(|it| it.centre.distance(centre) + it.reach).fold(0.0, f64::max);
        let speed = walls.iter().map(|it| it.speed).fold(0.0, f64::max);
        let of = |ball: Ball| MotionCost::of(&ball, world.settings());
        let balls = world.within(centre, reach).into_iter().map(|slot| world.ball(slot));
        let gain = balls.fold(MotionCost::default(), |sum, ball| {
            let velocity = DVec2::X * ball.velocity.length().hypot(2.0 * speed);
            sum + (of(Ball { velocity, ..ball }.capped()) - of(ball))
        });
        self.check(world, author, gain)
    }

    /// Whether the world has more motion than players may bring about.
    pub fn is_passed(&mut self, world: &World) -> bool {
        self.refresh(world);
        self.cost.travel() > self.allowance.max(self.assured())
    }

    /// Refuses a `gain` that adds motion and leaves the world beyond the allowance.
    fn check(&mut self, world: &World, author: Author, gain: MotionCost) -> Result<(), Refusal> {
        let fits = |this: &Self| {
            let (before, after) = (this.cost.travel(), (this.cost + gain).travel());
            let lately = this.players[&author.player] + after - before;
            let [own, past] = ORDINARY_SHARES.map(|share| share * this.allowance);
            let past = if lately < own { past } else { 0.0 };
            let limit = (this.allowance + past).min(MAX_PLAYERS_TRAVEL).max(this.assured());
            if after > limit.max(before) { Err((after, limit)) } else { Ok(()) }
        };
        // The known cost may be out of date, which must not be a reason to refuse.
        let first = fits(self);
        let again = |_| {
            self.travel_now(world);
            fits(self)
        };
        first.or_else(again).map_err(|(after, limit)| {
            Refusal::limit(format!(
                "that would slow the world down for everyone: its balls could travel {after:.0} of \
                 their radii a tick, and the limit for players is now {limit:.0}; remove some, or \
                 use larger, lighter or slower ones"
            ))
        })
    }

    /// Whether a reading of this `load` would change anything.
    pub fn minds(&self, load: f64) -> bool {
        !self.players.is_empty() && load >= LOADS[1] || self.allowance < MAX_PLAYERS_TRAVEL
    }

    /// Fits the allowance to the share of their time that ticks take, and says what must go.
    pub fn adapt(&mut self, world: &World, load: f64) -> Option<Excess> {
        let is_repeated = std::mem::take(&mut self.was_overloaded);
        self.players.values_mut().for_each(|lately| *lately /= 2.0);
        if load < LOADS[0] {
            self.allowance = (self.allowance * RECOVERY).min(MAX_PLAYERS_TRAVEL);
        } else if load >= LOADS[1] {
            let travel = self.travel_now(world);
            let affordable = if load > LOADS[2] { travel * RELIEVED_LOAD / load } else { travel };
            self.allowance = self.allowance.min(affordable.max(ORDINARY_TRAVEL));
            let allowed = affordable.max(self.assured());
            self.was_overloaded = travel > allowed;
            return self.was_overloaded.then_some(Excess { travel, allowed, is_repeated });
        }
        None
    }
}
