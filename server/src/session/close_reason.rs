//! Why a connection ends.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CloseReason {
    /// The client closed the connection, or its socket broke.
    ClientLeft,
    Unresponsive,
    MessageTooLarge,
    InvalidUtf8,
    ProtocolViolation,
    ServerStopping,
    HostStopped,
    HostRestarted,
    HostLost,
}

impl CloseReason {
    /// What the client is told.
    pub fn text(self) -> &'static str {
        match self {
            Self::ClientLeft => "",
            Self::Unresponsive => "the client stopped reading",
            Self::MessageTooLarge => "the message is too large",
            Self::InvalidUtf8 => "text must be UTF-8",
            Self::ProtocolViolation => "a frame broke the WebSocket protocol",
            Self::ServerStopping => "the server is stopping",
            Self::HostStopped => "the host has stopped",
            Self::HostRestarted => "the host has restarted",
            Self::HostLost => "the relay lost touch with its host",
        }
    }
}
