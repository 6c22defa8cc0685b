//! A moving wall between two snapshots.

use ballpit_protocol::{
    identity::PartId,
    stream::{PartState, Snapshot},
};
use egui::{Pos2, Vec2, emath::Rot2};

use super::Interpolation;

impl Interpolation<'_> {
    /// Where a wall's ends are, in px, if it is in both snapshots. It turns about its middle, so that
    /// it keeps its length.
    pub fn wall_ends(self, id: PartId) -> Option<[Pos2; 2]> {
        let pose = |snapshot: &Snapshot| {
            let &PartState::Ends(ends) = snapshot.annotations.states.get(&id)? else { return None };
            let [a, b] = ends.map(Pos2::from);
            Some((a.lerp(b, 0.5), (b - a) / 2.0))
        };
        let ((start, before), (end, after)) = (pose(self.from)?, pose(self.to)?);
        let turned = Vec2::new(before.dot(after), before.x * after.y - before.y * after.x).angle();
        let half = Rot2::from_angle(turned * (self.blend - 1.0)) * after;
        let middle = start.lerp(end, self.blend);
        Some([middle - half, middle + half])
    }
}
