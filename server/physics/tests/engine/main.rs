//! The engine, through its public interface. Expected values come from physics, not from a run,
//! but for the hashes in `determinism`.

mod blows;
mod determinism;
mod editing;
mod friction;
mod impacts;
mod properties;
mod resting;
mod saving;
mod scene;
mod standard;
mod terrain;
mod workloads;
