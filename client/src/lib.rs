//! Ballpit's window and headless clients.
