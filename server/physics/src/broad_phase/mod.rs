//! The broad phase, which finds the balls that may touch.

pub mod aabb;
pub mod grid;
pub mod level;
pub mod pair_finder;
mod partition;
pub mod proxies;
pub mod region;
pub mod spatial_hash;
