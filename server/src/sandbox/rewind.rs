//! What history needs of a sandbox besides a clone: the memory that one takes, and going back to one.

use ballpit_protocol::{ball::ExactBall, paint::Mark, stream::BallInfo};

use super::{Sandbox, allocation::Allocation};

/// About the memory of a ball or part in the journal, of a part, and of a label.
const BYTES_PER_JOURNAL_ITEM: usize = 130;
const BYTES_PER_PART: usize = 400;
const BYTES_PER_LABEL: usize = 80;
/// A mark of paint is kept as it was laid and as it shows, and the engine has its tile and contour.
const BYTES_PER_MARK: usize = 5 * size_of::<Mark>();

impl Sandbox {
    /// About the memory that a clone takes for itself.
    pub fn own_bytes(&self) -> usize {
        let slots = self.balls.len() + self.balls.world.gaps();
        size_of::<Self>() + self.balls.world.bytes() + slots * (size_of::<BallInfo>() + 1)
    }

    pub fn shared_allocations(&self) -> Vec<Allocation> {
        let scene_bytes = self.scene.balls.len() * size_of::<ExactBall>()
            + self.scene.parts.0.len() * BYTES_PER_PART;
        let mut allocations = vec![
            Allocation::of(&self.scene, scene_bytes),
            Allocation::of(self.parts.table(), self.parts.len() * BYTES_PER_PART),
            Allocation::of(self.labels.table(), self.labels.table().len() * BYTES_PER_LABEL),
            self.terrain.paint.allocation(BYTES_PER_MARK),
        ];
        allocations.extend(self.journal.allocations(BYTES_PER_JOURNAL_ITEM));
        allocations.extend(self.terrain.image.iter().map(|image| {
            // The mask and the engine each have a bit for every pixel.
            let [width, height] = image.mask.size.map(|side| side as usize);
            Allocation::of(&image.png, image.png.len() + width * height / 4)
        }));
        allocations
    }

    /// Becomes `past`, except in what must not go back: the next id, and what players may do. A
    /// ball that was held then is still held only if the same player holds it now.
    pub fn go_back_to(&mut self, mut past: Self) {
        past.balls.follow(&self.balls);
        past.config.allow.clone_from(&self.config.allow);
        past.grabs.retain(|holder, ball| self.grabs.held_by(holder) == Some(ball));
        *self = Self { rewinds: self.rewinds + 1, ..past };
    }
}
