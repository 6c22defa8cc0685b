//! The broad phase: finds the pairs of balls that may touch, and rules out the rest.

pub mod grid;
pub mod pair_finder;
pub mod proxies;
