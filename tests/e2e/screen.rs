//! A virtual X display with a mouse and a keyboard, and what can be read off a screenshot.

use std::{
    fs,
    io::{BufRead, BufReader, Cursor},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::harness::{Home, Process, Server, eventually};

/// Nothing but the world of [`scene`] has these colours.
pub const BACKGROUND: Rgb = [0xc8, 0xf0, 0xdc];
pub const RED: Rgb = [0xff, 0x00, 0x00];
pub const BLUE: Rgb = [0x00, 0x00, 0xff];
/// The brush's first colour.
pub const INK: Rgb = [0x7a, 0x5c, 0x44];
pub const WORLD: Point = [640.0, 360.0];
pub const RED_BALL: Point = [160.0, 120.0];

pub type Rgb = [u8; 3];
pub type Point = [f64; 2];

/// Two balls at rest, with no gravity. New ones are blue.
pub fn scene() -> Value {
    json!({
        "width": WORLD[0], "height": WORLD[1], "gravity": [0, 0], "background": "#c8f0dc",
        "balls": [{"x": RED_BALL[0], "y": RED_BALL[1], "radius": 24, "color": "#ff0000"}],
        "spawn": [{"x": 560, "y": 60, "radius": 16, "color": "#0000ff"}],
    })
}

pub struct Screenshot {
    width: usize,
    pixels: Vec<Rgb>,
}

impl Screenshot {
    pub fn from_png(png: &[u8]) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut samples).unwrap();
        let pixels = samples.chunks(frame.color_type.samples()).map(|px| [px[0], px[1], px[2]]);
        Self { width: frame.width as usize, pixels: pixels.collect() }
    }

    /// An X window dump, at 32 bits a pixel with no padding.
    fn from_xwd(dump: &[u8]) -> Self {
        let field = |index: usize| u32::from_be_bytes(dump.as_chunks().0[index]) as usize;
        let (width, height) = (field(4), field(5));
        let pixels = dump[dump.len() - 4 * width * height..].as_chunks().0;
        Self { width, pixels: pixels.iter().map(|&[b, g, r, _]| [r, g, b]).collect() }
    }

    /// Where the world lies, if it shows and is in proportion.
    pub fn world(&self) -> Option<Placement> {
        let (mut min, mut max) = ([usize::MAX; 2], [0; 2]);
        for (index, _) in self.pixels.iter().enumerate().filter(|(_, rgb)| **rgb == BACKGROUND) {
            let [x, y] = [index % self.width, index / self.width];
            (min, max) = ([min[0].min(x), min[1].min(y)], [max[0].max(x + 1), max[1].max(y + 1)]);
        }
        let [width, height] = [max[0].checked_sub(min[0])?, max[1] - min[1]].map(|px| px as f64);
        let scale = width / WORLD[0];
        ((height - scale * WORLD[1]).abs() < 4.0)
            .then(|| Placement { corner: min.map(|px| px as f64), scale })
    }

    pub fn count(&self, color: Rgb) -> usize {
        self.pixels.iter().filter(|&&rgb| rgb == color).count()
    }

    /// Whether the world shows, with about these colours at these points of it.
    pub fn shows(&self, expected: &[(Point, Rgb)]) -> bool {
        self.world().is_some_and(|world| {
            expected.iter().all(|&(point, color)| {
                let [x, y] = world.on_screen(point).map(|px| px as usize);
                self.pixels[y * self.width + x].iter().zip(color).all(|(a, b)| a.abs_diff(b) <= 12)
            })
        })
    }
}

#[derive(Clone, Copy)]
pub struct Placement {
    corner: Point,
    /// Physical pixels for each px of the world.
    pub scale: f64,
}

impl Placement {
    pub fn on_screen(self, point: Point) -> Point {
        [0, 1].map(|axis| self.corner[axis] + point[axis] * self.scale)
    }
}

/// Xvfb, with no window manager.
pub struct Desktop {
    xvfb: Process,
    display: String,
    pub home: Home,
}

impl Desktop {
    pub fn new() -> Self {
        let home = Home::new();
        let mut command = home.program("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "1280x800x24", "-fbdir", "."]);
        command.args(["-nocursor", "-noreset", "-nolisten", "tcp"]).stderr(Stdio::null());
        let mut xvfb = Process(command.stdout(Stdio::piped()).spawn().expect("Xvfb is installed"));
        let mut number = String::new();
        BufReader::new(xvfb.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        Self { xvfb, display: format!(":{}", number.trim()), home }
    }

    /// Ends the X server under its windows, as logging out does.
    pub fn kill_display(&mut self) {
        self.xvfb.signal("TERM");
        self.xvfb.wait();
    }

    /// Any program, on this display.
    pub fn program(&self, program: &str) -> Command {
        let mut command = self.home.program(program);
        command.env("DISPLAY", &self.display);
        command
    }

    pub fn ballpit(&self, args: &[&str]) -> Command {
        let mut command = self.home.ballpit(args);
        // A file dialog must come from `answer_dialogs`, and never from the tester's own desktop.
        command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").env("PATH", self.home.path(""));
        command.env("DISPLAY", &self.display);
        command
    }

    /// Stands in for the system's file dialog, as a user who chooses this file of the home folder.
    #[cfg(unix)]
    pub fn answer_dialogs(&self, name: &str) {
        use std::os::unix::fs::PermissionsExt;

        self.home
            .write("zenity", format!("#!/bin/sh\necho '{}'\n", self.home.path(name).display()));
        fs::set_permissions(self.home.path("zenity"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Opens a window, and waits until it shows the world.
    pub fn join(&self, server: &Server, args: &[&str]) -> Process {
        let window = Process(self.ballpit(&["join", &server.url]).args(args).spawn().unwrap());
        self.wait_for("the world shows", &[]);
        window
    }

    pub fn xdotool(&self, line: &str) {
        let status = self.program("xdotool").args(line.split(' ')).status();
        assert!(status.expect("xdotool is installed").success(), "xdotool {line}");
    }

    /// Moves the mouse to each point of the world, and there runs the xdotool command beside it.
    pub fn mouse(&self, steps: &[(Point, &str)]) {
        let world = eventually("the world shows", || self.screenshot().world());
        for (point, after) in steps {
            let [x, y] = world.on_screen(*point).map(f64::round);
            self.xdotool(format!("mousemove {x} {y} {after}").trim());
        }
    }

    pub fn screenshot(&self) -> Screenshot {
        Screenshot::from_xwd(&fs::read(self.home.path("Xvfb_screen0")).unwrap())
    }

    #[track_caller]
    pub fn wait_for(&self, what: &str, expected: &[(Point, Rgb)]) {
        eventually(what, || self.screenshot().shows(expected).then_some(()));
    }
}
