//! The limits on how many parts a room has.

use ballpit_protocol::{
    Refusal,
    limits::{MAX_EMISSION, MAX_PARTS, MAX_PARTS_OF_A_KIND},
    part::{Design, Part, PartKind},
};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// How many parts there are of each [`PartKind`].
    kinds: [usize; PartKind::ALL.len()],
    /// The sum of the emitters' rates, each rounded down so that it can be taken off exactly.
    emission: usize,
    /// The area of the walls, in px², rounded likewise.
    pub wall_area: usize,
}

impl Counts {
    pub fn of(&self, kind: PartKind) -> usize {
        self.kinds[kind as usize]
    }

    pub fn replace(&mut self, old: Option<&Part>, new: Option<&Part>) {
        let rate =
            |part: &Part| if let Design::Emitter(it) = &part.design { it.rate as usize } else { 0 };
        old.iter().for_each(|old| self.kinds[old.design.kind() as usize] -= 1);
        new.iter().for_each(|new| self.kinds[new.design.kind() as usize] += 1);
        let area =
            |part: &Part| if let Design::Wall(it) = &part.design { it.area() as usize } else { 0 };
        self.wall_area = self.wall_area + new.map_or(0, area) - old.map_or(0, area);
        self.emission = self.emission + new.map_or(0, rate) - old.map_or(0, rate);
    }

    /// Each count that has a limit, with what it counts and that limit.
    pub fn limited(&self) -> [(usize, &'static str, usize); 6] {
        [
            (self.of(PartKind::Zone), "zones", MAX_PARTS_OF_A_KIND),
            (self.of(PartKind::Emitter), "emitters", MAX_PARTS_OF_A_KIND),
            (self.of(PartKind::Wall), "walls", MAX_PARTS_OF_A_KIND),
            (self.of(PartKind::Text), "texts", MAX_PARTS_OF_A_KIND),
            (self.kinds.iter().sum(), "parts", MAX_PARTS),
            (self.emission, "balls a second from all emitters", MAX_EMISSION),
        ]
    }

    pub fn check(&self) -> Result<(), Refusal> {
        match self.limited().into_iter().find(|(count, _, most)| count > most) {
            Some((count, things, most)) => Err(Refusal::limit(format!(
                "that would make {count} {things}, and the limit is {most}"
            ))),
            None => Ok(()),
        }
    }
}
