//! The clients that need no window: `send`, `watch`, `save`, `load` and `loadtest`.

mod connection;
mod files;
mod loadtest;
mod send;
mod shorthand;
mod watch;

use std::{
    fmt::Arguments,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::address::{Address, DEFAULT_URL};

#[derive(Subcommand)]
pub enum HeadlessCommand {
    /// Send commands to a sandbox, and print its replies
    #[command(after_help = send::EXAMPLES)]
    Send(send::Options),
    /// Print a sandbox's balls or totals as they change
    #[command(after_help = watch::EXAMPLES)]
    Watch(watch::Options),
    /// Write a running sandbox to a scene file
    Save(files::SaveOptions),
    /// Replace a running sandbox with a scene
    Load(files::LoadOptions),
    /// Connect many clients to a sandbox of yours, and measure how it copes
    Loadtest(loadtest::Options),
}

/// Replaces a file atomically, so that a failure leaves an earlier save whole. The server has the
/// one implementation, and this crate does not depend on it.
pub type ReplaceFile = fn(&Path, &[u8]) -> io::Result<()>;

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is broken.
pub fn tell(line: Arguments) {
    let _ = writeln!(io::stderr(), "{line}");
}

impl HeadlessCommand {
    pub fn run(self, replace_file: ReplaceFile) -> Result<ExitCode> {
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
        match self {
            Self::Send(options) => runtime()?.block_on(send::run(options)),
            Self::Watch(options) => runtime()?.block_on(watch::run(options)),
            Self::Save(options) => runtime()?.block_on(files::save(options, replace_file)),
            Self::Load(options) => runtime()?.block_on(files::load(options)),
            Self::Loadtest(options) => loadtest::run(options),
        }
    }
}

/// The flags that say which server to connect to, and as whom.
#[derive(Args, Clone)]
struct ServerFlags {
    /// The server: host, host:port, a ws:// or http:// URL, or an invite link
    #[arg(long, default_value = DEFAULT_URL)]
    url: Address,
    /// A token, unless the link has one or the server is your own
    #[arg(long, env = "BALLPIT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// What the other players call you
    #[arg(long)]
    name: Option<String>,
}

impl ServerFlags {
    /// A link's token is meant for that very server, so it wins over the environment's.
    fn address(self) -> Address {
        let Self { url: mut address, token, name } = self;
        let inherited = token.is_some() && token == std::env::var("BALLPIT_TOKEN").ok();
        address.token = if inherited { address.token.or(token) } else { token.or(address.token) };
        address.name = name.or(address.name);
        address
    }
}

/// The server flags of a command with no argument of its own, whose URL needs no flag.
#[derive(Args, Clone)]
pub struct ServerArgs {
    /// The same as --url
    #[arg(value_name = "URL", conflicts_with = "url")]
    bare_url: Option<Address>,
    #[command(flatten)]
    flags: ServerFlags,
}

impl ServerArgs {
    pub fn address(self) -> Address {
        ServerFlags { url: self.bare_url.unwrap_or(self.flags.url), ..self.flags }.address()
    }
}
