//! `ballpit send`.

use std::{
    fmt::Write as _,
    fs,
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
};

use anyhow::{Context, Result, bail};
use ballpit_protocol::{
    Command, Request, command::Edit, limits::MAX_BALLS, npy::EditArray, reply::ReplyHeader,
    scene_file::about,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use clap::Args;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;

use super::{
    ServerFlags,
    connection::{ServerConnection, parse},
    shorthand,
};
use crate::socket::Subprotocol;

pub const EXAMPLES: &str = r#"Examples:
  ballpit send spawn count=5 'radius=[4,7]'
  ballpit send load preset=galton
  ballpit send '{"cmd":"set","gravity":[0,100]}'
  ballpit send get format=npy --output balls.npy
  ballpit send --input changes.npy
  ballpit send < commands.txt

Commands: spawn, energize, reset, remove, edit, grab, release, explode, paint, build, undo, redo,
cursor, clear_paint, set, pause, resume, step, load, invite, save, get, parts, stats, players,
subscribe, listen.
Events after subscribe or listen are printed while standard input stays open; see also `ballpit watch`.
The exit status is 1 if any was refused."#;

#[derive(Args)]
pub struct Options {
    /// A command and its key=value fields, or one JSON object [default: each line of standard input]
    command: Vec<String>,
    /// Send this .npy file as an edit, in place of a command
    #[arg(short, long, value_name = "FILE", conflicts_with = "command")]
    input: Option<PathBuf>,
    /// Write the array that format=npy asks for to this file [default: the reply's `npy`, in base64]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let address = options.server.address();
    let mut server = ServerConnection::open(&address, Subprotocol::Json).await?;
    let mut lines = lines(match &options.input {
        Some(path) => vec![array_edit(path)?],
        None => options.command,
    });
    let mut all_accepted = true;
    loop {
        // The socket is read while waiting for a line, or a slow typist would miss its pings.
        let line = tokio::select! {
            biased;
            line = lines.recv() => line,
            event = server.receive_text() => {
                print(&event?)?;
                continue;
            }
        };
        let Some(line) = line else { break };
        let line = line.context("cannot read standard input")?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        all_accepted &= match shorthand::expand(line) {
            Err(refusal) => print(&ReplyHeader::refused(None, refusal).to_json())? == Some(true),
            Ok(command) => {
                let asks_for_array = Request::parse(&command, MAX_BALLS)
                    .is_ok_and(|request| request.command.asks_for_array());
                server.send_text(command).await?;
                loop {
                    let mut text = server.receive_text().await?.to_string();
                    if asks_for_array && parse::<ReplyStatus>(&text)?.is_complete() {
                        take_array(&mut server, &mut text, options.output.as_deref()).await?;
                    }
                    if let Some(accepted) = print(&text)? {
                        break accepted;
                    }
                }
            }
        };
    }
    server.close().await;
    Ok(if all_accepted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn lines(arguments: Vec<String>) -> mpsc::Receiver<io::Result<String>> {
    let (sender, lines) = mpsc::channel(16);
    thread::spawn(move || match &arguments[..] {
        [] => io::stdin().lock().lines().try_for_each(|line| sender.blocking_send(line)),
        words => sender.blocking_send(Ok(words.join(" "))),
    });
    lines
}

/// The command that edits the balls in a `.npy` file.
fn array_edit(path: &Path) -> Result<String> {
    let file = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let npy = EditArray::parse(file.into()).map_err(|refusal| about(path, refusal))?;
    Ok(Command::Edit(Edit::Array { npy }.into()).to_json())
}

/// Receives the array that follows `reply`, and puts it in the `output` file or else in the reply.
async fn take_array(
    server: &mut ServerConnection,
    reply: &mut String,
    output: Option<&Path>,
) -> Result<()> {
    let Message::Binary(array) = server.receive().await? else { bail!("the server sent no array") };
    match output {
        Some(path) => {
            fs::write(path, array).with_context(|| format!("cannot write {}", path.display()))
        }
        None => {
            reply.pop();
            Ok(write!(reply, r#","npy":"{}"}}"#, BASE64_STANDARD.encode(array))?)
        }
    }
}

#[derive(Deserialize)]
struct ReplyStatus {
    /// An event has none.
    ok: Option<bool>,
    cancelled_after: Option<u64>,
}

impl ReplyStatus {
    fn is_complete(&self) -> bool {
        self.ok == Some(true) && self.cancelled_after.is_none()
    }
}

/// Prints a reply and says whether it was an acceptance, or prints an event.
fn print(text: &str) -> Result<Option<bool>> {
    let ReplyStatus { ok, .. } = parse(text)?;
    writeln!(io::stdout(), "{text}")?;
    Ok(ok)
}
