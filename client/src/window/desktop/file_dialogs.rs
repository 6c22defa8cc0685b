//! Opening and saving files on the desktop, each on a thread so that the world keeps moving.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::scene_file::Format;
use rfd::AsyncFileDialog;

use crate::{
    headless::ReplaceFile,
    window::{
        files::{self, NewFile},
        platform_request::PlatformEvent,
    },
};

/// A dialog that is over sooner than anybody could cancel it never showed. That is all that tells
/// a Linux desktop with neither a portal nor zenity.
const QUICKEST_CANCEL: Duration = Duration::from_millis(300);
const NO_DIALOG: &str = "this desktop has no file dialog. Drop the file on the window, or install \
                         xdg-desktop-portal or zenity";

pub struct FileDialogs {
    sender: Sender<PlatformEvent>,
    pub events: Receiver<PlatformEvent>,
    replace_file: ReplaceFile,
}

impl FileDialogs {
    pub fn new(replace_file: ReplaceFile) -> Self {
        let (sender, events) = mpsc::channel();
        Self { sender, events, replace_file }
    }

    /// Runs `work` on a thread of its own, and gives it a way to report.
    fn spawn(&self, work: impl FnOnce(&dyn Fn(PlatformEvent)) + Send + 'static) {
        let sender = self.sender.clone();
        thread::spawn(move || work(&|event| drop(sender.send(event))));
    }

    pub fn load(&self, paths: Vec<PathBuf>) {
        self.spawn(move |report| read(&paths, report));
    }

    pub fn open(&self) {
        let dialog = AsyncFileDialog::new().set_title("Open a scene or a picture");
        let dialog = dialog.add_filter("Scenes and pictures", &["json", "toml", "png"]);
        let (asked, choice) = (Instant::now(), dialog.pick_file());
        self.spawn(move |report| match pollster::block_on(choice) {
            Some(file) => read(&[file.path().into()], report),
            None if asked.elapsed() < QUICKEST_CANCEL => {
                report(PlatformEvent::Read(Err(ballpit_protocol::Refusal::invalid(NO_DIALOG))));
            }
            None => {}
        });
    }

    pub fn save(&self, file: NewFile) {
        let (asked, replace_file) = (Instant::now(), self.replace_file);
        let choice = AsyncFileDialog::new().set_file_name(&file.name).save_file();
        self.spawn(move |report| {
            let path = match pollster::block_on(choice) {
                Some(chosen) => Ok(with_extension_of(&file.name, chosen.path())),
                None if asked.elapsed() < QUICKEST_CANCEL => unused_download_path(&file.name),
                None => return,
            };
            let written = path.and_then(|path| write(file, &path, replace_file).map(|()| path));
            report(PlatformEvent::Saved(match written {
                Ok(path) => Ok(path.display().to_string()),
                Err(error) => Err(error.to_string()),
            }));
        });
    }
}

fn read(paths: &[PathBuf], report: &dyn Fn(PlatformEvent)) {
    if let Some(name) = files::main_file(paths).ok().and_then(Path::file_name) {
        report(PlatformEvent::Reading(name.to_string_lossy().into()));
    }
    report(PlatformEvent::Read(files::open(paths, |path| fs::read(path))));
}

/// A scene is written as TOML if the user's name for it says so.
fn write(
    NewFile { name, mut bytes }: NewFile,
    path: &Path,
    replace: ReplaceFile,
) -> io::Result<()> {
    if [name.as_ref(), path].map(Format::of) == [Some(Format::Json), Some(Format::Toml)] {
        bytes = Format::Toml.write(&Format::Json.parse(&bytes).map_err(io::Error::other)?).into();
    }
    replace(path, &bytes)
}

/// Gives a bare name the extension that it needs, unless that would replace a file unasked.
fn with_extension_of(suggested: &str, chosen: &Path) -> PathBuf {
    let extended = chosen.with_extension(Path::new(suggested).extension().unwrap_or_default());
    if chosen.extension().is_some() || extended.exists() { chosen.into() } else { extended }
}

/// `name` with a number, in the downloads folder or else in the current one.
fn unused_download_path(name: &str) -> io::Result<PathBuf> {
    let downloads = dirs::download_dir().filter(|folder| folder.is_dir());
    let folder = downloads.map_or_else(env::current_dir, Ok)?;
    let numbered = (1..).map(|number: u32| folder.join(name.replace('.', &format!("-{number}."))));
    numbered.into_iter().find(|path| !path.exists()).ok_or(io::ErrorKind::AlreadyExists.into())
}
