//! Finds the balls that are in zones, and those that enter them.
//!
//! Only a ball near a zone's edge can enter it, so the grid is searched along the edges. A zone
//! costs in proportion to its perimeter, and nothing for the balls elsewhere.

use glam::DVec2;

use crate::{
    broad_phase::{aabb::Aabb, level::Level, region::Region},
    event::{Event, EventKind},
    parts::{PartId, Table, Zone, ZoneContents, zone::Piece},
    span::Span,
    world::state::World,
};

impl World {
    /// The balls that are inside `zone`, which needn't be one of this world's.
    pub fn zone_contents(&self, zone: &Zone) -> ZoneContents {
        let (awake, others) = (&self.table.awake, self.outside_grid_in(zone));
        let sorted =
            self.grid.touching(Aabb::spanning([zone.min, zone.max]).grown(self.drift as f32));
        let sorted = sorted.filter(|&index| {
            let slot = awake.bodies.get(index).map(|body| body.slot as usize);
            slot.is_some_and(|slot| others.binary_search(&slot).is_err())
        });
        let others = others.iter().map(|&slot| self.ball(slot));
        zone.contents(sorted.map(|index| awake.ball(index)).chain(others))
    }

    /// The slots, ascending, of the sleeping and the unsorted balls that are inside `zone`.
    fn outside_grid_in(&self, zone: &Zone) -> Vec<usize> {
        let [min, max] = [zone.min, zone.max].map(|corner| self.boundary.clamp(corner, 0.0));
        let (centre, reach, mut slots) = ((min + max) / 2.0, min.distance(max) / 2.0, Vec::new());
        for hash in [&self.unsorted, &self.table.sleepers.hash] {
            hash.for_each_near(centre, reach, |ball| {
                slots.extend(zone.contains(ball.centre).then_some(ball.slot as usize));
            });
        }
        slots.retain(|&slot| self.contains(slot));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Makes the next step take the balls in the drains that differ from the `old` zones.
    pub(super) fn wake_in_drains(&mut self, old: &Table<Zone>) {
        let drains: Vec<_> = self.parts.zones.changes(old).filter(|(zone, _)| zone.drain).collect();
        for (zone, _) in drains {
            self.wake_all(self.outside_grid_in(&zone));
            self.rest = None;
        }
    }

    /// Wakes the balls that an edited save has in a drain. Any other world is left exactly as it is.
    pub(in crate::world) fn wake_restored_in_drains(&mut self) {
        let drains: Vec<_> = self.parts.zones.iter().filter(|(_, zone)| zone.drain).collect();
        for (_, zone) in drains {
            if self.zone_contents(&zone).inside > 0 {
                self.wake_all(self.outside_grid_in(&zone));
                self.rest = None;
            }
        }
    }

    /// The entries into zones in the `span` that has just been played.
    pub(super) fn entries(
        &self,
        span: &Span,
        by_contacts: bool,
    ) -> impl Iterator<Item = Event> + use<> {
        let in_contact =
            if by_contacts { self.drift.max(self.contacts.traces.reach()) } else { 0.0 };
        let mut found = vec![Vec::new(); span.grid.free().len()];
        span.workers.each(found.iter_mut().enumerate(), |(band, found)| {
            let (free, resting) = (&span.grid.free()[band], &span.grid.in_contact()[band]);
            let reach = |level| self.events.reach(span, band, level).max(in_contact);
            let levels =
                (free.levels.iter().enumerate().map(|(at, level)| (free, level, reach(at))))
                    .chain(resting.levels.iter().map(|level| (resting, level, in_contact)));
            let (mut entries, mut balls) = (Vec::new(), Vec::new());
            for (region, level, reach) in levels {
                for (id, zone) in self.parts.zones.iter() {
                    find_candidates(&zone, (region, level), reach as f32, &mut balls);
                    balls.retain(|&ball| self.may_enter(span, (band, ball as usize), &zone));
                    balls.sort_unstable();
                    balls.dedup();
                    for ball in balls.drain(..) {
                        self.follow(span, (band, ball as usize), (id, &zone), &mut entries);
                    }
                }
            }
            *found = entries;
        });
        found.into_iter().flatten()
    }

    /// A quick test, which most candidates fail.
    #[inline]
    fn may_enter(&self, span: &Span, ball: (usize, usize), zone: &Zone) -> bool {
        zone.drain
            || !self.events.has_moved(ball.1)
            || zone.has_edge_in(self.events.path_bounds(span, ball))
    }

    /// Adds the entries of one `ball` of a `band` into a zone. A drain also takes one that starts
    /// in it.
    #[inline]
    fn follow(
        &self,
        span: &Span,
        (band, ball): (usize, usize),
        (id, zone): (PartId, &Zone),
        entries: &mut Vec<Event>,
    ) {
        let body = &self.table.awake.bodies[ball];
        let mut enter = |time| {
            entries.push(Event {
                time,
                kind: EventKind::Entered { zone: id, ball: body.slot as usize },
            })
        };
        let visit = |piece: &Piece| {
            if zone.drain && zone.contains(piece.path.position) {
                enter(piece.times[0]);
            }
            zone.for_each_entry(piece, &mut enter);
        };
        if self.events.has_moved(ball) {
            self.events.for_each_piece(span, (band, ball), visit);
        } else {
            let ends = [self.report.starts[ball], body.position];
            self.contacts.traces.for_each_piece(span, (ball, ends), visit);
        }
    }
}

/// Adds to `balls`, some more than once, those of a level that started within `reach` of the edge
/// of a `zone`, or anywhere in it if it is a drain.
fn find_candidates(
    zone: &Zone,
    (region, level): (&Region, &Level),
    reach: f32,
    balls: &mut Vec<u32>,
) {
    // The grid finds balls by their rims, and only their centres count here.
    let area = |corners| Aabb::spanning(corners).grown(reach - level.radius);
    let Zone { min, max, .. } = *zone;
    if !Aabb::spanning([min, max]).touches(level.bounds(reach)) {
        return;
    } else if zone.drain {
        return region.touching(level, area([min, max]), balls);
    }
    for corner in [DVec2::new(min.x, max.y), DVec2::new(max.x, min.y)] {
        region.touching(level, area([min, corner]), balls);
        region.touching(level, area([corner, max]), balls);
    }
}
