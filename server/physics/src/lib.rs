//! Ballpit's engine: colliding discs on pixel terrain.
