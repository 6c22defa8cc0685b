//! The panels that can be open beside the world, one at a time.

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Panel {
    Scene,
    View,
    People,
    Network,
    Help,
    /// The numbers of the ball or part that is selected.
    Inspector,
}

impl Panel {
    /// The panels that have a key, and a button in the top bar if there is room.
    pub const TABS: [Self; 5] = [Self::Scene, Self::View, Self::People, Self::Network, Self::Help];
}
