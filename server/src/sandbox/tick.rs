//! One tick: the engine's step, and then what zones, drains and emitters make of it.

use ballpit_physics::{Event, EventKind, TICK};
use ballpit_protocol::{
    Role,
    event::{OneOrTwo, WorldEvent},
    identity::PartId,
};

use super::{Sandbox, parts::emitters, report::Report};

/// Players' walls are checked against the limit on motion once in this many ticks.
const WALL_CHECK_TICKS: u64 = 30;

impl Sandbox {
    /// Runs one tick, and returns the seconds that it simulated.
    pub fn step(&mut self, report: &mut Report) -> f64 {
        self.balls.world.untracked_mut().report_impacts(report.wants_impacts);
        let impacts_before = self.balls.world.impacts();
        let seconds = self.balls.step(self.grabs.targets());
        self.motion_limit.note_tick();
        self.stopwatch.ticks += 1;
        self.stopwatch.slowed_seconds += TICK - seconds;
        self.stopwatch.impacts += self.balls.world.impacts() - impacts_before;

        self.note_events(report);
        self.discard_balls(&self.balls.ids(self.balls.world.drained().iter().copied()));
        for id in self.parts.emitters.ids() {
            self.emit(id, seconds);
        }
        if self.stopwatch.ticks.is_multiple_of(WALL_CHECK_TICKS) {
            self.restrain_walls();
        }
        seconds
    }

    fn note_events(&mut self, report: &mut Report) {
        for &Event { time, kind } in self.balls.world.events() {
            match kind {
                EventKind::Entered { zone, ball } => {
                    let (zone, id) = (PartId(zone.0.into()), self.balls.id(ball));
                    let label = self.labels.get(id).cloned();
                    label.iter().for_each(|label| self.parts.note_entry(zone, label));
                    if report.wants_zones {
                        let zone = self.parts.table()[&zone].name.clone();
                        report.events.push(WorldEvent::Zone { zone, id, label, time });
                    }
                }
                EventKind::Impact { ball, other, point, impulse } => {
                    let slots = other.map_or(OneOrTwo::One([ball]), |other| {
                        OneOrTwo::Two([ball.min(other), ball.max(other)])
                    });
                    let ids = slots.map(|&slot| self.balls.id(slot));
                    let labels = ids.map(|&id| self.labels.get(id).cloned());
                    let labels =
                        labels.as_slice().iter().any(Option::is_some).then(|| Box::new(labels));
                    report.events.push(WorldEvent::Impact {
                        ids,
                        labels,
                        time,
                        x: point.x,
                        y: point.y,
                        impulse,
                    });
                }
            }
        }
    }

    /// Adds the balls that have become due in `seconds`, as far as there is room. An emitter that a
    /// player has set up is held to that player's limits.
    fn emit(&mut self, id: PartId, seconds: f64) {
        let (emitter, by) = self.parts.emitter(id);
        let parts = if emitter.rate > 0.0 { &mut *self.parts } else { self.parts.untracked_mut() };
        let (due, oldest) = parts.emitters.advance(id, &emitter, seconds);
        self.discard_balls(&oldest);
        if due == 0 {
            return;
        }
        let count = due.min(self.config.max_balls.saturating_sub(self.balls.len()) as u64);
        let limited = by.filter(|by| by.role < Role::Host);
        let added = emitters::draw(&emitter.spawn, count, &self.balls.world, &mut self.random)
            .and_then(|new| self.add_balls(&new, 0, limited))
            .unwrap_or_default();
        by.into_iter().for_each(|by| self.owners.add(&added, by.player));
        self.parts.emitters.settle(id, &added);
    }

    /// A wall keeps doing work for as long as it moves. So those that players have set moving are
    /// stopped once the world has passed the limit on motion.
    fn restrain_walls(&mut self) {
        let stops = self.parts.plan_stopping_players_walls(&self.balls);
        if !stops.is_empty() && self.motion_limit.is_passed(&self.balls.world) {
            self.parts.change(stops, &mut self.balls).expect("a wall that stays needs no room");
        }
    }
}
