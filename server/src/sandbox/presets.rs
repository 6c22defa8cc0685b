//! The scenes that are built into the binary.

use std::sync::LazyLock;

pub use ballpit_protocol::Preset;
use ballpit_protocol::{Scene, scene::TerrainSource, scene_file::Format};
use bytes::Bytes;

/// A preset's scene file, and the image that it names.
fn files(preset: Preset) -> (&'static str, Option<&'static [u8]>) {
    macro_rules! embed {
        ($name:literal) => {
            (include_str!(concat!("../../presets/", $name, ".toml")), None::<&[u8]>)
        };
        ($name:literal, terrain) => {
            (embed!($name).0, Some(include_bytes!(concat!("../../presets/", $name, ".png"))))
        };
    }
    match preset {
        Preset::Empty => embed!("empty"),
        Preset::Playground => embed!("playground", terrain),
        Preset::Classic => embed!("classic"),
        Preset::Hills => embed!("hills", terrain),
        Preset::Gas => embed!("gas"),
        Preset::Pile => embed!("pile"),
        Preset::Cradle => embed!("cradle"),
        Preset::Galton => embed!("galton", terrain),
        Preset::Brownian => embed!("brownian"),
        Preset::Hourglass => embed!("hourglass", terrain),
        Preset::Pendulums => embed!("pendulums"),
        Preset::Piston => embed!("piston"),
        Preset::Diffusion => embed!("diffusion"),
        Preset::Race => embed!("race"),
        Preset::Pool => embed!("pool", terrain),
    }
}

pub fn scene(preset: Preset) -> Scene {
    let (text, png) = files(preset);
    let scene = Format::Toml.parse(text.as_bytes()).expect("every preset is tested");
    Scene { terrain: png.map(|png| TerrainSource::Png(Bytes::from_static(png))), ..scene }
}

/// The preset that `scene` is, whose terrain has been taken out of it and is `png`.
pub fn identify(scene: &Scene, png: Option<&[u8]>) -> Option<Preset> {
    static SCENES: LazyLock<Vec<Scene>> = LazyLock::new(|| {
        Preset::ALL.iter().map(|&preset| Scene { terrain: None, ..self::scene(preset) }).collect()
    });
    let mut presets = Preset::ALL.iter().copied().zip(&*SCENES);
    presets.find(|&(preset, own)| own == scene && files(preset).1 == png).map(|(preset, _)| preset)
}

/// The preset as one self-contained TOML file, comments and all.
pub fn text(preset: Preset) -> String {
    let text = files(preset).0;
    match scene(preset).terrain {
        Some(terrain) => text.replace(&format!("{preset}.png"), &terrain.to_text()),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_preset_is_the_same_scene() {
        for &preset in Preset::ALL {
            assert_eq!(Format::Toml.parse(text(preset).as_bytes()).unwrap(), scene(preset));
        }
    }

    #[test]
    fn a_preset_is_known_until_anything_in_it_differs() {
        for &preset in Preset::ALL {
            let (own, png) = (Scene { terrain: None, ..scene(preset) }, files(preset).1);
            assert_eq!((identify(&own, png), identify(&own, Some(b"other"))), (Some(preset), None));
        }
    }
}
