//! Plays the queued impacts in order of time, and hands lasting contacts to the contact solver.

use glam::DVec2;

use super::{
    event_queue::Event,
    predict::Scope,
    timeline::{Kick, Timeline},
    trajectory::Obstacle,
};
use crate::{
    boundary::Surface,
    buffer::at_least,
    capsule::Capsule,
    impact::{self, ImpactBody, ImpactContact, Tangential},
    settings::Collision,
    tolerances::{COLLAPSE_IMPACTS, IMPACT_PRECISION, MAX_IMPACTS, MIN_IMPACT_SPEED, PASS_IMPACTS},
};

/// This much of the pair finder's work counts as one impact against a pass's budget.
const SEARCH_PER_IMPACT: usize = 16;

/// Simultaneous impacts, as the law of impact takes them.
#[derive(Default)]
struct Group {
    events: Vec<Event>,
    /// The balls, ascending. Each one's body is one place later, as the boundary's comes first.
    balls: Vec<u32>,
    bodies: Vec<ImpactBody>,
    contacts: Vec<ImpactContact>,
}

impl Timeline<'_> {
    /// Plays every queued impact, and those that follow from them. Past its budget it stops, if the
    /// span may be shortened, and otherwise leaves the rest to the contact solver.
    pub fn play(&mut self) {
        let budget = PASS_IMPACTS * MAX_IMPACTS[0] * self.balls.len() + MAX_IMPACTS[1];
        self.scratch.work = 0;
        at_least(&mut self.scratch.partners, self.balls.len());
        let (mut due, mut group, mut played) =
            (std::mem::take(&mut self.scratch.due), Group::default(), 0);
        let (mut changed, settings) = (Vec::new(), self.span.settings);
        let is_plain = !settings.has_friction() && settings.collision == Collision::Momentum;
        for bucket in 0..self.scratch.queue.len {
            while self.scratch.queue.take(bucket, &mut due) {
                let Some(now) = due.sort(self.span.duration, |event| self.is_valid(event)) else {
                    continue;
                };
                let spent = played.max(self.scratch.work / SEARCH_PER_IMPACT);
                self.bands[0].usage = self.bands[0].usage.max(spent as f64 / budget as f64);
                if spent > budget && self.span.may_shorten {
                    return self.scratch.queue.clear();
                } else if spent > budget {
                    due.groups().flatten().for_each(|event| self.hand_over(event));
                    continue;
                }
                for events in due.groups() {
                    let is_alone = is_plain && events.len() == 1;
                    for event in events {
                        if self.is_valid(event) {
                            played += 1;
                            if !(is_alone && self.bounce_plain_pair(event, now)) {
                                group.events.push(*event);
                            }
                        }
                    }
                    if !group.events.is_empty() {
                        self.bounce_group(&mut group, now);
                    }
                }
                for scope in [Scope::All, Scope::LastLeg] {
                    let scratch = &mut *self.scratch;
                    changed.append(if scope == Scope::All {
                        &mut scratch.undone
                    } else {
                        &mut scratch.deflected
                    });
                    if !changed.is_empty() {
                        self.predict(&mut changed, now, scope);
                        changed.clear();
                    }
                }
            }
        }
        self.scratch.due = due;
    }

    /// Carries out by far the commonest event, in closed form: a lone, frictionless impact of two
    /// free balls that nothing presses together. Says whether `event` was one.
    #[inline(always)]
    fn bounce_plain_pair(&mut self, event: &Event, now: f64) -> bool {
        let Obstacle::Ball(other) = event.obstacle else { return false };
        let (a, b, time) = (event.ball as usize, other as usize, event.time);
        let (body_a, body_b, settings) = (&self.bodies[a], &self.bodies[b], self.span.settings);
        let fall_alike = (body_a.drag == body_b.drag) & !(body_a.is_held | body_b.is_held);
        if !(self.can_bounce(a) && self.can_bounce(b) && fall_alike) {
            return false;
        }
        self.roll_back(a, time);
        self.roll_back(b, time);
        let offset = self.leg(b).at(time) - self.leg(a).at(time);
        let relative = self.leg(b).velocity - self.leg(a).velocity;
        let lost = offset
            * ((1.0 + settings.restitution) * relative.dot(offset) / offset.length_squared());
        let [share_a, share_b] = settings.collision.shares(body_a.mass, body_b.mass);
        let [kick_a, kick_b] = self.kicks(a, b, [(lost * share_a, 0.0), (lost * -share_b, 0.0)]);
        self.deflect(kick_a, [now, time]);
        self.deflect(kick_b, [now, time]);
        true
    }

    /// Pairs two balls with their changes of velocity and spin. Only the smaller counts the impact,
    /// as a large ball takes many from all sides without any collapse.
    #[inline(always)]
    fn kicks(&self, a: usize, b: usize, changes: [(DVec2, f64); 2]) -> [Kick; 2] {
        let a_is_smaller = self.bodies[a].radius <= self.bodies[b].radius;
        let kick = |ball, other: usize, (velocity, spin), counts| Kick {
            ball,
            obstacle: Obstacle::Ball(other as u32),
            velocity,
            spin,
            counts,
        };
        [kick(a, b, changes[0], a_is_smaller), kick(b, a, changes[1], !a_is_smaller)]
    }

    /// Carries out the group's events together, but for those that start a lasting contact.
    fn bounce_group(&mut self, group: &mut Group, now: f64) {
        let Group { events, balls, bodies, contacts } = group;
        let time = events.iter().map(|event| event.time).fold(0.0, f64::max);
        // Both balls of a pair may have predicted its impact.
        let key = |event: &Event| match event.obstacle {
            Obstacle::Ball(other) if other < event.ball => (other, Obstacle::Ball(event.ball)),
            obstacle => (event.ball, obstacle),
        };
        events.sort_unstable_by_key(key);
        events.dedup_by_key(|event| key(event));
        events.retain(|event| self.begin_bounce(event, time));

        balls.clear();
        balls.extend(events.iter().flat_map(balls_of));
        balls.sort_unstable();
        balls.dedup();
        bodies.clear();
        bodies.push(ImpactBody::default());
        bodies.extend(balls.iter().map(|&ball| self.impact_body(ball as usize, time)));
        contacts.clear();
        contacts.extend(events.iter().map(|event| self.impact_contact(event, time, balls)));
        impact::solve(bodies, contacts, self.span.settings, IMPACT_PRECISION);

        for (event, contact) in events.drain(..).zip(&*contacts) {
            let (ball, obstacle) = (event.ball as usize, event.obstacle);
            let changes = [0, 1].map(|end| contact.kick(end, bodies));
            if let Obstacle::Ball(other) = obstacle {
                for kick in self.kicks(ball, other as usize, changes) {
                    self.deflect(kick, [now, time]);
                }
            } else {
                let (velocity, spin) = changes[1];
                self.deflect(Kick { ball, obstacle, velocity, spin, counts: true }, [now, time]);
            }
        }
        if contacts.len() > 1 {
            // One contact may have set another closing again.
            balls
                .iter()
                .for_each(|&ball| self.scratch.partners[ball as usize - self.balls.start] = ball);
        }
    }

    /// Rolls the event's balls back to `time` and returns true, or else hands them over.
    fn begin_bounce(&mut self, event: &Event, time: f64) -> bool {
        let mut bounces = balls_of(event).all(|ball| self.can_bounce(ball as usize));
        if bounces {
            balls_of(event).for_each(|ball| self.roll_back(ball as usize, time));
            bounces = !self.is_lasting(event, time);
        }
        if !bounces {
            self.hand_over(event);
        }
        bounces
    }

    /// An inelastic cluster collides without end in finite time, and the sooner the softer it is.
    #[inline(always)]
    fn can_bounce(&self, ball: usize) -> bool {
        let spent = f64::from(self.leg(ball).impacts) * (1.0 - self.span.settings.restitution);
        !self.needs_contacts[ball - self.balls.start] && spent < COLLAPSE_IMPACTS
    }

    /// Whether gravity or unequal drag presses a contact together too hard for it to bounce, or a
    /// held ball meets the boundary.
    fn is_lasting(&self, event: &Event, time: f64) -> bool {
        let (a, settings) = (event.ball as usize, self.span.settings);
        let (normal, closing) = self.approach(event, time);
        let acceleration = match event.obstacle {
            Obstacle::Ball(b) => {
                let velocity =
                    |ball| self.leg(ball).parabola(settings.gravity, self.span.duration).velocity;
                let common = velocity(a).lerp(velocity(b as usize), 0.5);
                let (own, other) = (&self.bodies[a], &self.bodies[b as usize]);
                // A held ball doesn't fall with the other.
                let held = f64::from(i8::from(other.is_held) - i8::from(own.is_held));
                (common * (other.drag - own.drag) + settings.gravity * held).dot(normal)
            }
            Obstacle::Boundary(_) if self.bodies[a].is_held => return true,
            Obstacle::Boundary(_) if settings.gravity.dot(normal) < 0.0 => {
                settings.gravity.length()
            }
            Obstacle::Boundary(_) => 0.0,
        };
        acceleration > 0.0 && closing <= settings.resting_speed(acceleration)
            || closing <= MIN_IMPACT_SPEED && self.moving_wall(event).is_some()
    }

    fn moving_wall(&self, event: &Event) -> Option<&Capsule> {
        let Obstacle::Boundary(Surface::Capsule(index)) = event.obstacle else { return None };
        Some(&self.span.boundary.capsules.all()[usize::from(index)]).filter(|own| !own.is_still())
    }

    /// The velocity of the boundary where the event's ball meets it.
    fn surface_velocity(&self, event: &Event, time: f64) -> DVec2 {
        self.moving_wall(event).map_or(DVec2::ZERO, |capsule| {
            let path = self.leg(event.ball as usize).parabola(self.span.settings.gravity, time);
            capsule.nearest(path.position, time).velocity
        })
    }

    /// The event's normal, which points away from the boundary or else from its own ball, and the
    /// speed at which it is closing.
    fn approach(&self, event: &Event, time: f64) -> (DVec2, f64) {
        let own = self.leg(event.ball as usize);
        let (normal, velocity) = match event.obstacle {
            Obstacle::Ball(other) => {
                let other = self.leg(other as usize);
                ((other.at(time) - own.at(time)).normalize_or_zero(), other.velocity - own.velocity)
            }
            Obstacle::Boundary(_) => {
                let velocity = own.parabola(self.span.settings.gravity, time).velocity;
                (event.normal, velocity - self.surface_velocity(event, time))
            }
        };
        (normal, -velocity.dot(normal))
    }

    fn impact_body(&self, ball: usize, time: f64) -> ImpactBody {
        let (body, settings) = (&self.bodies[ball], self.span.settings);
        let velocity = self.leg(ball).parabola(settings.gravity, time).velocity;
        ImpactBody::new(
            velocity,
            self.spin(ball),
            body.radius,
            settings.collision.effective_mass(body.mass),
        )
    }

    fn impact_contact(&self, event: &Event, time: f64, balls: &[u32]) -> ImpactContact {
        let (body, settings) =
            (|ball| 1 + balls.partition_point(|&other| other < ball), self.span.settings);
        let (ends, tangential) = match event.obstacle {
            Obstacle::Ball(other) => {
                ([body(event.ball), body(other)], Tangential::between_balls(settings))
            }
            Obstacle::Boundary(Surface::Terrain { curved: true }) => {
                ([0, body(event.ball)], Tangential::FollowCurve)
            }
            Obstacle::Boundary(_) => ([0, body(event.ball)], Tangential::Unchanged),
        };
        let (normal, closing) = self.approach(event, time);
        let mut contact =
            ImpactContact::new(ends, normal, tangential, [closing, settings.restitution * closing]);
        contact.surface = self.surface_velocity(event, time);
        contact
    }

    /// Leaves the event's balls to the contact solver, which redoes their whole span.
    fn hand_over(&mut self, event: &Event) {
        balls_of(event)
            .for_each(|ball| self.needs_contacts[ball as usize - self.balls.start] = true);
    }
}

fn balls_of(event: &Event) -> impl Iterator<Item = u32> + use<> {
    let other = if let Obstacle::Ball(other) = event.obstacle { Some(other) } else { None };
    std::iter::once(event.ball).chain(other)
}
