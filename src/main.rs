//! Parses the command line and dispatches.

mod page;

use std::{
    env,
    io::{self, Write},
    process::ExitCode,
    sync::{atomic::Ordering, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Error, Result};
use ballpit_client::{
    headless::{HeadlessCommand, ServerArgs, tell},
    window,
};
use ballpit_server::{
    HostOptions, Log, RelayOptions, Server,
    presets::{self, Preset},
};
use clap::{Parser, Subcommand, error::ContextKind};

/// A shared bouncing-balls sandbox. With no command: hosts a scene and opens a window on it
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    host: HostOptions,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Host a sandbox, without a window
    Serve(HostOptions),
    /// Open a window on a running sandbox
    Join {
        #[command(flatten)]
        server: ServerArgs,
        /// Simulate a link that adds this much to each round trip
        #[arg(long, value_name = "MS", default_value_t = 0)]
        lag: u16,
        /// Simulate a link whose delay varies by this much
        #[arg(long, value_name = "MS", default_value_t = 0)]
        jitter: u16,
    },
    #[command(flatten)]
    Headless(HeadlessCommand),
    /// Serve more clients of a host that was started with --nats
    Relay(RelayOptions),
    /// List the presets, or print one as a scene file to start from
    Scenes {
        /// The preset to print
        name: Option<Preset>,
    },
}

fn main() -> ExitCode {
    if let Some(error) = mistyped_command() {
        error.exit();
    }
    let arguments = Arguments::parse();
    let log = Log::start();
    tracing_subscriber::fmt().with_writer(move || log.clone()).with_target(false).init();
    // Each client is an open file. If the limit cannot rise, the server says so on reaching it.
    let _ = rlimit::increase_nofile_limit(u64::MAX);

    run(arguments).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        tell(format_args!("ballpit: {error:#}"));
        ExitCode::FAILURE
    })
}

/// The first word may also be a scene, so clap would not take `serv` for a slip of the finger.
fn mistyped_command() -> Option<clap::Error> {
    let word = env::args_os().nth(1)?.into_string().ok()?;
    let is_scene = word.parse::<Preset>().is_ok() || !word.chars().all(char::is_alphabetic);
    if is_scene || CliCommand::has_subcommand(&word) {
        return None;
    }
    let commands = CliCommand::augment_subcommands(clap::Command::new("ballpit"));
    let error = commands.try_get_matches_from(["ballpit", &word]).err()?;
    error.get(ContextKind::SuggestedSubcommand).is_some().then_some(error)
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments.command {
        None => show(Server::host(&arguments.host, page::FILES, true)?)?,
        Some(CliCommand::Serve(options)) => Server::host(&options, page::FILES, false)?.wait()?,
        Some(CliCommand::Relay(options)) => Server::relay(&options, page::FILES)?.wait()?,
        Some(CliCommand::Join { server, lag, jitter }) => {
            let [lag, jitter] = [lag, jitter].map(|millis| Duration::from_millis(millis.into()));
            let options = window::Options::new(server.address(), ballpit_server::replace_file);
            window::open(window::Options { lag, jitter, ..options })?
        }
        Some(CliCommand::Headless(task)) => return task.run(ballpit_server::replace_file),
        Some(CliCommand::Scenes { name: Some(name) }) => {
            write!(io::stdout(), "{}", presets::text(name))?
        }
        Some(CliCommand::Scenes { name: None }) => {
            for preset in Preset::ALL {
                writeln!(io::stdout(), "{preset:12}{}", preset.summary())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Opens a window on `server`. Whichever of the two ends first ends the other.
fn show(server: Server) -> Result<()> {
    let address = server.own_url().parse().map_err(Error::msg)?;
    let mut options = window::Options::new(address, ballpit_server::replace_file);
    options.default_name = Some("Host".into());
    options.recovered = server.recovered();
    if let Some(path) = &options.recovered {
        tell(format_args!("Your unsaved work from last time is in {}", path.display()));
    }
    let (stopper, closing) = (server.stopper(), options.closing.clone());
    let (early_stopper, (stopped, has_stopped)) = (server.stopper(), mpsc::channel());
    options.before_exit = Some(Box::new(move || {
        early_stopper.stop();
        let _ = has_stopped.recv();
    }));
    let serving = thread::spawn(move || {
        let outcome = server.wait();
        closing.store(true, Ordering::Relaxed);
        let _ = stopped.send(());
        outcome
    });
    match window::open(options) {
        Ok(()) => stopper.stop(),
        Err(no_display) => {
            tell(format_args!("ballpit: {no_display}. Still serving; Ctrl-C stops it."))
        }
    }
    serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
