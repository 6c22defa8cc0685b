//! The panels that can be open beside the world, one at a time.

use ballpit_protocol::BallId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Panel {
    Scene,
    View,
    People,
    Network,
    Help,
    Inspector(BallId),
}

impl Panel {
    /// The panels that have a button in the top bar.
    pub const TABS: [Self; 5] = [Self::Scene, Self::View, Self::People, Self::Network, Self::Help];

    /// The ball that the panel inspects, if it is the inspector.
    pub fn ball(self) -> Option<BallId> {
        match self {
            Self::Inspector(ball) => Some(ball),
            _ => None,
        }
    }
}
