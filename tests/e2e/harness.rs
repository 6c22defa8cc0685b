//! Runs the real executable, and talks to it over real sockets.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, ExitStatus, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::stream::{SUBPROTOCOL, Snapshot, SnapshotDecoder, Update};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{
    self, HandshakeError, Message, WebSocket, client::ClientRequestBuilder,
    protocol::WebSocketConfig,
};

/// Only a failing test waits this long.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A user's home folder, which is also where commands run.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Any program, as this user, with no display and no token.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("HOME", self.0.path());
        command.envs(["XDG_CONFIG_HOME", "APPDATA"].map(|name| (name, self.path("config"))));
        command.env("XDG_DATA_HOME", self.path("data"));
        for name in ["", "HOST_", "PLAYER_", "VIEWER_"] {
            command.env_remove(format!("BALLPIT_{name}TOKEN"));
        }
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn ballpit(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ballpit"));
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        self.ballpit(args).output().unwrap().into()
    }

    /// `ballpit serve`, on a free port of loopback unless `args` name one.
    pub fn serve(&self, args: &[&str]) -> Server {
        self.listen("serve", args)
    }

    pub fn listen(&self, name: &str, args: &[&str]) -> Server {
        let mut command = self.ballpit(&[name]);
        if !args.contains(&"--bind") {
            command.args(["--bind", "127.0.0.1:0"]);
        }
        Server::start(command.args(args))
    }

    /// A paused server on `scene`.
    pub fn serve_scene(&self, scene: Value, args: &[&str]) -> Server {
        self.write("scene.json", scene.to_string());
        self.serve(&[&["scene.json", "--paused"], args].concat())
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Finished {
    /// Each line of a successful run, as JSON.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_failed(&self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{words:?} in {self:?}");
    }
}

/// A process that is killed when this is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Process {
    pub fn signal(&self, name: &str) {
        let line = format!("kill -s {name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process ends", || self.0.try_wait().unwrap())
    }
}

pub struct Server {
    pub process: Process,
    /// `host:port`.
    pub address: String,
    pub url: String,
    pub stdout: BufReader<ChildStdout>,
    log: tempfile::NamedTempFile,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        command.stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut process = Process(command.spawn().unwrap());
        let mut stdout = BufReader::new(process.0.stdout.take().unwrap());
        let mut line = String::new();
        stdout.read_line(&mut line).unwrap();
        let Some(url) = line.trim_end().strip_prefix("listening on ") else {
            panic!("no server: {line}{}", fs::read_to_string(log.path()).unwrap());
        };
        let address = url.strip_prefix("ws://").unwrap().strip_suffix("/ws").unwrap().to_owned();
        Self { process, address, url: url.to_owned(), stdout, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// A JSON client.
    pub fn client(&self) -> Client {
        self.connect("", &[]).unwrap()
    }

    pub fn client_with(&self, token: &str) -> Client {
        self.connect(&format!("?token={token}"), &[]).unwrap()
    }

    /// A client of the binary stream.
    pub fn viewer(&self) -> Client {
        self.connect("", &[("Sec-WebSocket-Protocol", SUBPROTOCOL)]).unwrap()
    }

    /// On a refusal: its status.
    pub fn connect(&self, query: &str, headers: &[(&str, &str)]) -> Result<Client, u16> {
        Client::connect(&self.address, &format!("{}{query}", self.url), headers)
    }

    /// The status and body of a GET.
    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
        let (head, body) = self.get_with_head(path, headers);
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body)
    }

    pub fn get_with_head(&self, path: &str, headers: &[(&str, &str)]) -> (String, String) {
        let mut request = format!("GET {path} HTTP/1.0\r\n");
        if headers.iter().all(|(name, _)| *name != "Host") {
            request += &format!("Host: {}\r\n", self.address);
        }
        request.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.write_all((request + "\r\n").as_bytes()).unwrap();
        let mut response = Vec::new();
        socket.read_to_end(&mut response).unwrap();
        let response = String::from_utf8_lossy(&response);
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }

    pub fn metric(&self, name: &str) -> f64 {
        let (_, page) = self.get("/metrics", &[]);
        let value = |line: &str| line.strip_prefix(&format!("ballpit_{name} "))?.parse().ok();
        page.lines().find_map(value).unwrap_or_else(|| panic!("no {name} in {page}"))
    }
}

pub struct Client {
    pub socket: WebSocket<TcpStream>,
    pub decoder: SnapshotDecoder,
}

impl Client {
    pub fn connect(address: &str, url: &str, headers: &[(&str, &str)]) -> Result<Self, u16> {
        let request = ClientRequestBuilder::new(url.parse().unwrap());
        let request = headers.iter().fold(request, |r, &(name, value)| r.with_header(name, value));
        let tcp = TcpStream::connect(address).unwrap();
        tcp.set_nodelay(true).unwrap();
        tcp.set_read_timeout(Some(TIMEOUT)).unwrap();
        let config = WebSocketConfig::default().max_message_size(None).read_buffer_size(16 << 10);
        match tungstenite::client::client_with_config(request, tcp, Some(config)) {
            Ok((socket, _)) => Ok(Self { socket, decoder: SnapshotDecoder::default() }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(no))) => Err(no.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    pub fn send(&mut self, text: impl ToString) {
        self.socket.send(Message::text(text.to_string())).unwrap();
    }

    /// The next text message, unparsed. The stream is decoded meanwhile.
    pub fn receive_text(&mut self) -> String {
        loop {
            match self.socket.read().unwrap() {
                Message::Text(text) => return text.as_str().to_owned(),
                Message::Binary(chunk) => drop(self.decoder.receive(&chunk).unwrap()),
                _ => {}
            }
        }
    }

    pub fn receive(&mut self) -> Value {
        serde_json::from_str(&self.receive_text()).unwrap()
    }

    pub fn request(&mut self, command: impl ToString) -> Value {
        self.send(command);
        self.receive()
    }

    /// The reply to a command that must be accepted.
    #[track_caller]
    pub fn ok(&mut self, command: Value) -> Value {
        let reply = self.request(&command);
        assert_eq!(reply["ok"], true, "{} gave {reply}", command["cmd"]);
        reply
    }

    /// Sends a command that has no fields.
    #[track_caller]
    pub fn cmd(&mut self, name: &str) -> Value {
        self.ok(json!({ "cmd": name }))
    }

    #[track_caller]
    pub fn step(&mut self, ticks: u32) {
        self.ok(json!({"cmd": "step", "ticks": ticks}));
    }

    #[track_caller]
    pub fn balls(&mut self) -> Vec<Value> {
        serde_json::from_value(self.cmd("get")["balls"].take()).unwrap()
    }

    #[track_caller]
    pub fn refused(&mut self, command: impl ToString, code: &str, words: &str) {
        assert!(!words.is_empty(), "every message contains the empty string");
        let reply = self.request(command);
        let message = reply["error"]["message"].as_str().unwrap_or_default();
        assert!(reply["error"]["code"] == code && message.contains(words), "{words:?}: {reply}");
    }

    /// The first snapshot, from the present one on, that passes `test`.
    #[track_caller]
    pub fn snapshot(&mut self, test: impl Fn(&Snapshot) -> bool) -> Snapshot {
        let deadline = Instant::now() + TIMEOUT;
        let mut snapshot = self.decoder.snapshot().cloned();
        while snapshot.as_ref().is_none_or(|snapshot| !test(snapshot)) {
            assert!(Instant::now() < deadline, "no such snapshot came");
            if let Message::Binary(chunk) = self.socket.read().unwrap()
                && let Some(Update::Snapshot(next)) = self.decoder.receive(&chunk).unwrap()
            {
                snapshot = Some(next);
            }
        }
        snapshot.unwrap()
    }

    /// Reads on to the closing message, and gives its code and reason.
    pub fn close_frame(&mut self) -> (u16, String) {
        loop {
            if let Message::Close(Some(frame)) = self.socket.read().unwrap() {
                return (frame.code.into(), frame.reason.as_str().to_owned());
            }
        }
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// A PNG that is solid where `solid` says, and transparent elsewhere.
pub fn terrain(width: u32, height: u32, solid: impl Fn(u32, u32) -> bool) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(&[0, 0, 0, 78, 148, 42]);
    encoder.set_trns(&[0, 255]);
    encoder.set_compression(png::Compression::Fast);
    let pixels: Vec<_> =
        (0..width * height).map(|i| u8::from(solid(i % width, i / width))).collect();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&pixels).unwrap();
    writer.finish().unwrap();
    file
}
