//! The files that the window opens and makes, apart from where they are kept.

use std::{
    io,
    path::{Path, PathBuf},
};

use ballpit_protocol::{
    Refusal, Scene,
    scene_file::{self, Format},
};
use egui::ColorImage;

const NO_FILE: &str = "that is a folder, or it cannot be read. Give a .toml, .json or .png file";

/// A file for the user to keep.
#[derive(Debug, PartialEq)]
pub struct NewFile {
    /// The name to suggest.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Of the files that the user gave at once, the one to load. A PNG beside a scene is its terrain.
pub fn main_file(given: &[PathBuf]) -> Result<&Path, Refusal> {
    let scenes: Vec<_> = given.iter().filter(|path| Format::of(path).is_some()).collect();
    match (&scenes[..], given) {
        (&[only], _) | ([], [only]) => Ok(only),
        ([], []) => Err(Refusal::invalid(NO_FILE)),
        _ => Err(Refusal::invalid("give one scene at a time, with its PNG if it has one")),
    }
}

/// Opens the scene among `given`. A file that it names is looked for among those first, in any
/// folder and letter case, since a page is told only their names.
pub fn open(
    given: &[PathBuf],
    read: impl Fn(&Path) -> io::Result<Vec<u8>>,
) -> Result<Box<Scene>, Refusal> {
    let name = |path: &Path| path.file_name().map(|name| name.to_string_lossy().to_lowercase());
    let read = |wanted: &Path| {
        read(given.iter().find(|path| name(path) == name(wanted)).map_or(wanted, |path| path))
    };
    scene_file::open(main_file(given)?, None, read).map(|opened| opened.scene.into())
}

pub fn picture(image: &ColorImage) -> NewFile {
    let rgb = image.pixels.iter().flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()]);
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let written =
        encoder.write_header().and_then(|mut to| to.write_image_data(&Vec::from_iter(rgb)));
    written.expect("the image is not empty, and memory takes any write");
    NewFile { name: "ballpit.png".into(), bytes }
}

#[cfg(test)]
mod tests {
    use egui::Color32;

    use super::*;

    #[test]
    fn a_scene_is_opened_with_the_png_that_came_with_it_in_any_order() {
        let mut image = ColorImage::filled([40, 30], Color32::WHITE);
        image.pixels[0] = Color32::BLACK;
        let read = |path: &Path| match path.to_str() {
            Some("cave.toml") => Ok(b"terrain = 'art/Cave.png'\nrestitution = 0.5".to_vec()),
            Some("cave.PNG") => Ok(picture(&image).bytes),
            _ => Err(io::Error::other("not given")),
        };
        let open = |names: &[&str]| open(&Vec::from_iter(names.iter().map(PathBuf::from)), read);
        for names in [["cave.toml", "cave.PNG"], ["cave.PNG", "cave.toml"]] {
            let scene = open(&names).unwrap();
            assert!(scene.terrain.is_some() && scene.restitution.0 == 0.5);
        }
        for (names, complaint) in [
            (&["cave.toml"][..], "Cave.png"),
            (&[], "folder"),
            (&["cave.toml", "hill.json"], "one scene at a time"),
            (&["holiday"], ".toml, .json or .png"),
        ] {
            let message = open(names).unwrap_err().message;
            assert!(message.contains(complaint), "{names:?}: {message}");
        }
    }
}
