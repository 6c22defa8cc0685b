//! `ballpit send`.

use std::{
    io::{self, BufRead, Write},
    process::ExitCode,
    thread,
};

use anyhow::{Context, Result};
use ballpit_protocol::reply::ReplyHeader;
use clap::Args;
use serde::Deserialize;
use tokio::sync::mpsc;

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
  ballpit send < commands.txt

Commands: spawn, energize, reset, remove, edit, grab, release, explode, paint, undo, cursor,
clear_paint, set, pause, resume, step, load, invite, save, get, stats, players, subscribe.
Events after subscribe are printed while standard input stays open; see also `ballpit watch`.
The exit status is 1 if any was refused."#;

#[derive(Args)]
pub struct Options {
    /// A command and its key=value fields, or one JSON object [default: each line of standard input]
    command: Vec<String>,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let address = options.server.address();
    let mut server = ServerConnection::open(&address, Subprotocol::Json).await?;
    let mut lines = lines(options.command);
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
                server.send_text(command).await?;
                loop {
                    if let Some(accepted) = print(&server.receive_text().await?)? {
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

/// Prints a reply and says whether it was an acceptance, or prints an event.
fn print(text: &str) -> Result<Option<bool>> {
    #[derive(Deserialize)]
    struct ReplyStatus {
        ok: Option<bool>,
    }
    let ReplyStatus { ok } = parse(text)?;
    writeln!(io::stdout(), "{text}")?;
    Ok(ok)
}
