//! Scenes as files. The caller supplies the bytes, so that the server, `ballpit load` and a file
//! dropped on the window all read them alike.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde_json::error::Category;

use crate::{
    Color, Preset, Refusal, Scene,
    ball::{Choice, SpawnGroup},
    image::TerrainMask,
    limits::{MAX_BALLS, check_object_count},
    parse,
    quantity::{Count, Radius, Speed},
    scene::TerrainSource,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Toml,
    Json,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        [("toml", Self::Toml), ("json", Self::Json)]
            .into_iter()
            .find_map(|(extension, format)| has_extension(path, extension).then_some(format))
    }

    /// A refusal names the line that is wrong.
    pub fn parse(self, bytes: &[u8]) -> Result<Scene, Refusal> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        // TOML would take this for a scene of defaults, but it is what a failed save leaves.
        if text.trim().is_empty() {
            return Err(Refusal::invalid("line 1: the file is empty"));
        }
        check_object_count(&text, MAX_BALLS)?;
        let parsed = match self {
            Self::Toml => {
                from_toml(&text).map_err(|(path, error)| toml_error(&text, &path, &error))
            }
            Self::Json => {
                from_json(&text).map_err(|(path, error)| json_error(&text, &path, &error))
            }
        };
        parsed.map_err(|(line, problem)| Refusal::invalid(format!("line {line}: {problem}")))
    }

    pub fn write(self, scene: &Scene) -> String {
        match self {
            Self::Toml => toml::to_string(scene).expect("a scene is a table of TOML's types"),
            Self::Json => {
                serde_json::to_string(scene).expect("a scene has only string keys") + "\n"
            }
        }
    }
}

fn from_toml(text: &str) -> Result<Scene, (String, toml::de::Error)> {
    parse::tracked(toml::Deserializer::parse(text).map_err(|error| (".".to_owned(), error))?)
}

/// The number of the line that is wrong, and what is wrong with it.
fn toml_error(text: &str, path: &str, error: &toml::de::Error) -> (usize, String) {
    let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
    let number = before.split(|&byte| byte == b'\n').count();
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let addition = match path.split_once("].") {
        Some((_, key)) if is_scene_key(key) => ". If it is the scene's, move it above any [[…]]",
        _ if matches!(line.trim(), "[spawn]" | "[balls]" | "[parts]") => ": double the brackets",
        _ if path == "." && line.contains('\\') => ". In a path, write / in place of \\",
        _ if path == "." => &excerpt(line),
        _ => "",
    };
    (number, parse::explain(path, error.message()) + addition)
}

fn is_scene_key(key: &str) -> bool {
    let probe = from_json(&serde_json::json!({ key: null }).to_string());
    !probe.is_err_and(|(_, error)| error.to_string().starts_with("unknown field"))
}

/// The number of the line that is wrong, and what is wrong with it.
fn json_error(text: &str, path: &str, error: &serde_json::Error) -> (usize, String) {
    let number = error.line().max(1);
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let problem = match error.classify() {
        Category::Eof => "the file ends before the scene does".to_owned(),
        Category::Syntax => parse::explain(path, &parse::json_message(error)) + &excerpt(line),
        _ => parse::explain(path, &parse::json_message(error)),
    };
    (number, problem)
}

/// The start of a line with a syntax error, for which there is no field to name.
fn excerpt(line: &str) -> String {
    match line.trim() {
        "" => String::new(),
        line => format!(", in: {}", parse::plain(line, 60)),
    }
}

fn from_json(text: &str) -> Result<Scene, (String, serde_json::Error)> {
    // Tracking the path doubles the time, so it is left to a second reading.
    if let Ok(parse::Object(scene)) = serde_json::from_str(text) {
        return Ok(scene);
    }
    let mut json = serde_json::Deserializer::from_str(text);
    let parse::Object(scene) = parse::tracked(&mut json)?;
    json.end().map_err(|error| (".".to_owned(), error))?;
    Ok(scene)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The preset that a SCENE argument names, or none if it names a file. `air` is `--air`.
pub fn preset(argument: &Path, air: Option<Color>) -> Result<Option<Preset>, Refusal> {
    if argument.extension().is_some() || argument.components().count() > 1 {
        return Ok(None);
    }
    if air.is_some() {
        return Err(Refusal::invalid("--air goes with a .png or a scene file, not with a preset"));
    }
    argument.to_string_lossy().parse().map(Some).map_err(|must| {
        Refusal::invalid(format!("a scene that is not a .toml, .json or .png file {must}"))
    })
}

/// A scene with its terrain embedded.
#[derive(Debug)]
pub struct Opened {
    pub scene: Scene,
    /// If the terrain came from a file of its own: which, and what is solid in it.
    pub terrain_file: Option<(PathBuf, TerrainMask)>,
}

/// Opens a `.toml` or `.json` scene, or a `.png` as terrain, fetching each file through `read`.
/// If `air` is given, it takes the place of the scene's.
pub fn open(
    path: &Path,
    air: Option<Color>,
    read: impl Fn(&Path) -> io::Result<Vec<u8>>,
) -> Result<Opened, Refusal> {
    let read = |path: &Path| {
        read(path)
            .map_err(|error| about(path, Refusal::invalid(format!("cannot read it: {error}"))))
    };
    let (scene, file) = if let Some(format) = Format::of(path) {
        let scene = format.parse(&read(path)?).map_err(|refusal| about(path, refusal))?;
        let scene = Scene { air: air.or(scene.air), ..scene };
        let Some(TerrainSource::Path(name)) = &scene.terrain else {
            return Ok(Opened { scene, terrain_file: None });
        };
        let file = path.parent().unwrap_or(path).join(name);
        (Some(scene), file)
    } else if has_extension(path, "png") {
        (None, path.to_owned())
    } else {
        return Err(about(path, Refusal::invalid("a scene is a .toml, .json or .png file")));
    };
    let png = read(&file)?;
    let air = scene.as_ref().map_or(air, |scene| scene.air);
    let mask = TerrainMask::decode(&png, air).map_err(|refusal| about(&file, refusal))?;
    let terrain = Some(TerrainSource::Png(png.into()));
    let scene = Scene { terrain, air, ..scene.unwrap_or_else(|| around_terrain(&mask)) };
    Ok(Opened { scene, terrain_file: Some((file, mask)) })
}

/// Says which file a refusal is about.
pub fn about(path: &Path, refusal: Refusal) -> Refusal {
    Refusal::new(refusal.code, format!("{}: {}", path.display(), refusal.message))
}

/// The scene for a bare image: balls that suit its size, and cover about 2% of its air.
fn around_terrain(mask: &TerrainMask) -> Scene {
    let (air, [width, height]) = (f64::from(mask.air_pixels()), mask.size);
    let radius = (f64::from(width.min(height)).min(air.sqrt()) / 90.0).max(1.0);
    let group = SpawnGroup {
        count: Some(Count(((0.006 * air / (radius * radius)) as u64).min(100))),
        radius: Some(Choice::Range(Radius(0.6 * radius), Radius(1.4 * radius))),
        speed: Some(Choice::Range(Speed(0.0), Speed(200.0))),
        color: Some(Choice::OneOf { one_of: Color::PALETTE.into() }),
        ..SpawnGroup::default()
    };
    Scene { spawn: vec![group], ..Scene::default() }
}
