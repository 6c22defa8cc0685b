//! The flags of `ballpit serve` and `ballpit relay`.

use std::path::PathBuf;

use ballpit_protocol::{Color, air, limits::MAX_BALLS, quantity::Seed};
use clap::{Args, value_parser};

use crate::{net::ListenOptions, relay::NatsOptions};

#[derive(Args)]
pub struct HostOptions {
    /// A preset (see `ballpit scenes`), a .toml or .json scene, or a .png to use as terrain
    #[arg(default_value = "playground")]
    pub scene: PathBuf,
    /// The colour that is air in a PNG with no transparency [default: white, or else magenta]
    #[arg(long, value_name = "COLOR", value_parser = air::parse_flag)]
    pub air: Option<Color>,
    /// Start paused
    #[arg(long)]
    pub paused: bool,
    /// Seed the random numbers, for a repeatable run
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(Seed::RANGE))]
    pub seed: Option<u64>,
    /// Threads for the physics [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=256))]
    pub threads: Option<u32>,
    /// Snapshots a second
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000))]
    pub snapshot_hz: u32,
    /// Refuse to hold more balls than this in a room
    #[arg(long, value_name = "N", default_value_t = 250_000)]
    #[arg(value_parser = value_parser!(u64).range(..=MAX_BALLS as u64))]
    pub max_balls: u64,
    /// Refuse to open more rooms than this, main included
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    pub max_rooms: u32,
    /// Memory for rewinding, for all rooms together; 0 keeps no history
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u32).range(..=1 << 20))]
    pub history: u32,
    /// Keep the sandbox in this file, and other rooms beside it: restored at the start, saved every 5 s and on exit
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    #[command(flatten)]
    pub listen: ListenOptions,
    #[command(flatten)]
    pub nats: NatsOptions,
}

#[derive(Args)]
#[command(mut_arg("url", |url| url.required(true)))]
pub struct RelayOptions {
    #[command(flatten)]
    pub listen: ListenOptions,
    #[command(flatten)]
    pub nats: NatsOptions,
}
