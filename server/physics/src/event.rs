//! What a step reports to its caller.

use glam::DVec2;

use crate::parts::PartId;

/// Something that happened to a ball during a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// The seconds since the step began.
    pub time: f64,
    /// What happened.
    pub kind: EventKind,
}

/// What can happen to a ball.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventKind {
    /// Its centre entered a zone.
    Entered {
        /// The zone.
        zone: PartId,
        /// The ball's slot.
        ball: usize,
    },
    /// It hit something faster than a resting contact closes.
    Impact {
        /// The ball's slot, which is the lower if there are two.
        ball: usize,
        /// The other ball's slot, or none for an edge of the world, a wall or terrain.
        other: Option<usize>,
        /// Where they touched.
        point: DVec2,
        /// The size of the change in the ball's momentum.
        impulse: f64,
    },
}

impl Event {
    /// An impact whose balls may be given in either order.
    pub(crate) fn impact(
        time: f64,
        (slot, other): (u32, Option<u32>),
        point: DVec2,
        impulse: f64,
    ) -> Self {
        let ball = other.map_or(slot, |other| other.min(slot)) as usize;
        let other = other.map(|other| other.max(slot) as usize);
        Self { time, kind: EventKind::Impact { ball, other, point, impulse } }
    }
}
