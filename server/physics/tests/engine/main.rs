//! The engine, through its public interface. Expected values come from physics, not from a run,
//! but for the hashes in `determinism`.

mod blows;
mod determinism;
mod editing;
mod events;
mod friction;
mod impacts;
mod links;
mod machines;
mod parts;
mod properties;
mod resting;
mod saving;
mod scene;
mod standard;
mod terrain;
mod walls;
mod workloads;
