//! Why a connection ends.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CloseReason {
    /// The client closed the connection, or its socket broke.
    ClientLeft,
    Unresponsive,
    MessageTooLarge,
    InvalidUtf8,
    ProtocolViolation,
    Kicked,
    RoomClosed,
    RoomCrashed,
    ServerStopping,
    HostStopped,
    HostRestarted,
    HostLost,
}

impl CloseReason {
    /// Whether the room has gone for good.
    pub fn is_final(self) -> bool {
        matches!(self, Self::RoomClosed | Self::RoomCrashed | Self::ServerStopping)
    }

    /// What the client is told.
    pub fn text(self) -> &'static str {
        match self {
            Self::ClientLeft => "",
            Self::Unresponsive => "the client stopped reading",
            Self::MessageTooLarge => "the message is too large",
            Self::InvalidUtf8 => "text must be UTF-8",
            Self::ProtocolViolation => "a frame broke the WebSocket protocol",
            Self::Kicked => "a host has removed you from this room",
            Self::RoomClosed => "the host has closed this room",
            Self::RoomCrashed => "this room has crashed, which is a bug in Ballpit",
            Self::ServerStopping => "the server is stopping",
            Self::HostStopped => "the host has stopped",
            Self::HostRestarted => "the host has restarted",
            Self::HostLost => "the relay lost touch with its host",
        }
    }
}
