//! Ballpit's authoritative server and relay.
