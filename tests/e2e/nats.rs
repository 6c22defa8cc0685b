//! A `nats-server` of a test's own.

use std::{
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use crate::harness::{Process, eventually};

pub struct Nats {
    /// `host:port`.
    pub url: String,
    command: Command,
    process: Option<Process>,
}

impl Nats {
    pub fn start(flags: &[&str]) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new("nats-server");
        command.args(["--addr", "127.0.0.1", "--port", &address.port().to_string()]);
        command.args(flags).stderr(Stdio::null());
        let mut nats = Self { url: address.to_string(), command, process: None };
        nats.restart();
        nats
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        self.stop();
        self.process = Some(Process(self.command.spawn().expect("nats-server is on the PATH")));
        eventually("NATS listens", || TcpStream::connect(&self.url).ok());
    }
}
