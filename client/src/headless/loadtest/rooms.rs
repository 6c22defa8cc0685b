//! The rooms that `loadtest --rooms` opens for its clients, and closes again.

use anyhow::{Context, Result, bail};
use ballpit_protocol::{
    Command,
    command::{CloseRoom, OpenRoom},
    identity::RoomName,
};

use crate::{address::Address, headless::connection::ServerConnection, socket::Subprotocol};

/// Opens copies of the room at `address`. Each goes into `opened` before it is asked for, so that
/// none is left behind by a failure or by Ctrl-C.
pub async fn open(address: &Address, count: u32, opened: &mut Vec<RoomName>) -> Result<()> {
    let (run, mut server) =
        (rand::random::<u32>(), ServerConnection::open(address, Subprotocol::Json).await?);
    let open_all = async {
        for number in 1..=count {
            let name: RoomName =
                format!("loadtest-{run:08x}-{number}").parse().expect("it is valid");
            opened.push(name.clone());
            let reply = server.request_text(&Command::OpenRoom(OpenRoom::named(name))).await;
            reply.with_context(|| format!("cannot open room {number} of {count}"))?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        outcome = open_all => outcome?,
        _ = tokio::signal::ctrl_c() => bail!("interrupted"),
    }
    server.close().await;
    Ok(())
}

/// A room that the server refuses to close was never opened, or has been closed already.
pub async fn close(address: &Address, names: Vec<RoomName>) -> Result<()> {
    let mut server = ServerConnection::open(address, Subprotocol::Json).await?;
    for name in names {
        server
            .send_text(Command::CloseRoom(CloseRoom { name, discard: Some(true) }).to_json())
            .await?;
        server.receive_text().await?;
    }
    server.close().await;
    Ok(())
}
