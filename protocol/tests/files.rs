//! Images and scenes as ordinary programs save them.

use std::{io, path::Path};

use ballpit_protocol::{
    Color, ErrorCode, Scene,
    image::{TerrainImage, TerrainMask},
    paint::TileKey,
    scene::{Collision, Overlay, TerrainSource, Top},
    scene_file::{self, Format},
};
use png::{
    BitDepth::{self, Eight, Four, One, Sixteen, Two},
    ColorType::{self, Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba},
    Encoder, Info,
};

const AIR: [u8; 4] = [0; 4];

fn solid(r: u8, g: u8, b: u8) -> [u8; 4] {
    [r, g, b, 255]
}

fn grey(level: u8) -> [u8; 4] {
    solid(level, level, level)
}

/// The header of an image that is one row of `width` pixels.
fn row(width: u32, color_type: ColorType, bit_depth: BitDepth) -> Info<'static> {
    let mut info = Info::with_size(width, 1);
    (info.color_type, info.bit_depth) = (color_type, bit_depth);
    info
}

fn encode(info: Info, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_image_data(samples).unwrap();
    writer.finish().unwrap();
    file
}

fn pixels(info: Info, samples: &[u8]) -> Vec<[u8; 4]> {
    decoded(info.size(), &encode(info, samples))
}

/// Row by row.
fn decoded((width, height): (u32, u32), file: &[u8]) -> Vec<[u8; 4]> {
    let TerrainImage { tiles } = TerrainImage::decode(file, None).unwrap();
    let pixel = |x: usize, y: usize| {
        let tile = tiles.get(&TileKey { x: (x / 32) as u8, y: (y / 32) as u8 });
        tile.map_or(AIR, |tile| tile[y % 32][x % 32])
    };
    (0..height as usize).flat_map(|y| (0..width as usize).map(move |x| pixel(x, y))).collect()
}

#[test]
fn a_pixel_is_solid_from_alpha_128_and_then_opaque() {
    let rgba = [[1, 2, 3, 0], [1, 2, 3, 127], [1, 2, 3, 128], [255, 255, 255, 255]];
    let expected = [AIR, AIR, solid(1, 2, 3), grey(255)];
    assert_eq!(pixels(row(4, Rgba, Eight), rgba.as_flattened()), expected);
    assert_eq!(pixels(row(2, GrayscaleAlpha, Eight), &[9, 127, 7, 128]), [AIR, grey(7)]);
}

#[test]
fn near_white_is_air_only_where_nothing_is_transparent() {
    let rgb = [[240, 240, 240], [255, 239, 255], [0, 0, 0]];
    let expected = [AIR, solid(255, 239, 255), grey(0)];
    assert_eq!(pixels(row(3, Rgb, Eight), rgb.as_flattened()), expected);
    // An alpha channel that is not used is no transparency.
    let rgba = rgb.map(|[r, g, b]| [r, g, b, 255]);
    assert_eq!(pixels(row(3, Rgba, Eight), rgba.as_flattened()), expected);
    assert_eq!(pixels(row(2, GrayscaleAlpha, Eight), &[255, 255, 0, 0]), [grey(255), AIR]);
}

#[test]
fn air_is_the_given_colour_or_else_white_or_else_magenta() {
    let [white, magenta, black] = [0xffffff, 0xff00ff, 0].map(|rgb| Some(Color(rgb)));
    let (near_magenta, far_magenta) = ([240, 15, 250], [255, 16, 255]);
    for (rgb, given, taken, solid_bits) in [
        ([[0; 3], [255; 3], near_magenta], None, white, 0b101),
        ([[0; 3], far_magenta, near_magenta], None, magenta, 0b011),
        ([[15; 3], [255; 3], [0, 16, 0]], black, black, 0b110),
        ([[0; 3], [255; 3], near_magenta], magenta, magenta, 0b011),
    ] {
        let file = encode(row(3, Rgb, Eight), rgb.as_flattened());
        let (mask, key) = (TerrainMask::decode(&file, given).unwrap(), TileKey { x: 0, y: 0 });
        assert_eq!((mask.air, mask.tile(key)[0]), (taken, solid_bits), "{rgb:?}");
        // A window is told the colour that the server took.
        let drawn = TerrainImage::decode(&file, mask.air).unwrap().tiles[&key][0];
        assert!((0..3).all(|x| (drawn[x] != AIR) == (solid_bits >> x & 1 == 1)), "{rgb:?}");
    }
    let transparent = encode(row(2, GrayscaleAlpha, Eight), &[0, 255, 9, 0]);
    let mask = TerrainMask::decode(&transparent, black).unwrap();
    assert_eq!((mask.air, mask.tile(TileKey { x: 0, y: 0 })[0]), (None, 0b01));
}

#[test]
fn an_image_without_the_air_colour_is_refused_with_that_colour() {
    let file = encode(row(2, Grayscale, Eight), &[0, 99]);
    for (air, words) in [(None, "white or magenta"), (Some(Color(0x87ceeb)), "#87ceeb")] {
        let message = TerrainMask::decode(&file, air).unwrap_err().message;
        assert!(message.contains(words) && message.contains("--air"), "{message}");
    }
}

#[test]
fn transparency_in_the_last_row_makes_the_white_above_it_solid() {
    let mut info = row(33, GrayscaleAlpha, Eight);
    info.height = 2;
    let file = encode(info, &[[[255, 255]; 33], [[255, 0]; 33]].concat().concat());
    let expected = [[grey(255); 33], [AIR; 33]].concat();
    assert_eq!(decoded((33, 2), &file), expected);
    let mask = TerrainMask::decode(&file, None).unwrap();
    let top_rows = [0, 1, 2].map(|x| mask.tile(TileKey { x, y: 0 })[0]);
    assert_eq!((mask.air_pixels(), top_rows), (33, [u32::MAX, 1, 0]));
}

#[test]
fn grey_of_every_depth_is_scaled_to_a_byte() {
    assert_eq!(pixels(row(3, Grayscale, One), &[0b0100_0000]), [grey(0), AIR, grey(0)]);
    assert_eq!(pixels(row(3, Grayscale, Two), &[0b0110_1100]), [grey(85), grey(170), AIR]);
    assert_eq!(pixels(row(2, Grayscale, Four), &[0xef]), [grey(238), AIR]);
    assert_eq!(pixels(row(2, Grayscale, Eight), &[239, 240]), [grey(239), AIR]);
    assert_eq!(pixels(row(2, Grayscale, Sixteen), &[239, 239, 240, 240]), [grey(239), AIR]);
}

#[test]
fn sixteen_bit_samples_are_read_by_their_high_byte() {
    let rgba = [[1, 9, 2, 9, 3, 9, 0x7f, 0xff], [1, 9, 2, 9, 3, 9, 0x80, 0x00]];
    assert_eq!(pixels(row(2, Rgba, Sixteen), rgba.as_flattened()), [AIR, solid(1, 2, 3)]);
    let grey_alpha = [5, 9, 0x7f, 0xff, 6, 9, 0x80, 0x00];
    assert_eq!(pixels(row(2, GrayscaleAlpha, Sixteen), &grey_alpha), [AIR, grey(6)]);
}

#[test]
fn a_palette_takes_its_alpha_from_trns_which_may_be_short() {
    let mut info = row(3, Indexed, Two);
    info.palette = Some([10, 20, 30, 40, 50, 60, 255, 255, 255][..].into());
    assert_eq!(pixels(info.clone(), &[0b0001_1000]), [solid(10, 20, 30), solid(40, 50, 60), AIR]);
    info.trns = Some([127, 128][..].into());
    assert_eq!(pixels(info, &[0b0001_1000]), [AIR, solid(40, 50, 60), grey(255)]);
}

#[test]
fn trns_makes_exactly_one_colour_air() {
    let keyed = |mut info: Info<'static>, key: &'static [u8]| {
        info.trns = Some(key.into());
        info
    };
    let magenta = keyed(row(2, Rgb, Eight), &[0, 255, 0, 0, 0, 255]);
    assert_eq!(pixels(magenta, &[255, 0, 255, 255, 255, 255]), [AIR, grey(255)]);
    assert_eq!(pixels(keyed(row(2, Grayscale, Four), &[0, 1]), &[0x12]), [AIR, grey(34)]);
    assert_eq!(pixels(keyed(row(2, Grayscale, Sixteen), &[7, 1]), &[7, 1, 7, 2]), [AIR, grey(7)]);
}

#[test]
fn an_interlaced_image_is_put_back_in_order() {
    let (width, height) = (13, 11);
    let level = |x: u8, y: u8| y * width + x;
    // Adam7's passes: the first column and row, and the steps between them.
    let passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ];
    let mut lines = Vec::new();
    for (left, top, across, down) in passes {
        for y in (top..height).step_by(down) {
            let no_filter = 0;
            lines.push(no_filter);
            lines.extend((left..width).step_by(across).map(|x| level(x, y)));
        }
    }
    let mut info = Info::with_size(width.into(), height.into());
    info.interlaced = true;
    let mut file = Vec::new();
    let mut writer = Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &fdeflate::compress_to_vec(&lines)).unwrap();
    writer.finish().unwrap();

    let expected: Vec<_> = (0..width * height).map(grey).collect();
    assert_eq!(decoded((13, 11), &file), expected);
}

#[test]
fn an_image_that_is_cut_short_or_is_no_png_says_so() {
    let file = encode(row(2, Grayscale, Eight), &[0, 255]);
    for length in 0..file.len() {
        let refusal = TerrainImage::decode(&file[..length], None).unwrap_err();
        assert!(refusal.message.contains("not a whole, valid PNG"), "{length}: {refusal}");
    }
    assert!(
        TerrainImage::decode(b"\xff\xd8\xff\xe0", None).unwrap_err().message.contains("a JPEG")
    );
    let wide = TerrainImage::decode(&encode(row(8_193, Grayscale, Eight), &[0; 8_193]), None);
    assert_eq!(wide.unwrap_err().code, ErrorCode::Limit);
}

const TOML: &str = r##"# Jörg's scene
width = 800
gravity = [0, 9.5]
restitution = 1
top = "OPEN"
collision = "Swap"
background = "#EADAB0"
view = ["Tint"]

[[spawn]]
count = 3.0
radius = [4, 7.5]
"##;

const JSON: &str = r##"{
  "width": 800.0, "gravity": [0.0, 9.5], "restitution": 1.0,
  "top": "open", "collision": "swap", "background": "#eadab0", "view": ["tint"],
  "spawn": [{"count": 3, "radius": [4.0, 7.5]}]
}
"##;

/// `text` in each encoding that Notepad offers for it, with Windows line ends.
fn notepad(text: &str) -> [Vec<u8>; 4] {
    let text = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), marked.into(), text.into()]
}

fn parse(format: Format, text: &str) -> Scene {
    format.parse(text.as_bytes()).unwrap()
}

#[test]
fn whole_numbers_and_capitals_mean_the_same() {
    let scene = parse(Format::Toml, TOML);
    assert_eq!(scene, parse(Format::Json, JSON));
    assert_eq!((scene.top, scene.collision), (Top::Open, Collision::Swap));
    assert_eq!((scene.background, &scene.view[..]), (Color(0xeadab0), &[Overlay::Tint][..]));
    assert_eq!((scene.restitution.0, scene.gravity.0), (1.0, [0.0, 9.5]));
    assert_eq!(scene.spawn[0].count(), 3);
}

#[test]
fn a_scene_reads_the_same_however_notepad_saves_it() {
    for (format, text) in [(Format::Toml, TOML), (Format::Json, JSON)] {
        for bytes in notepad(text) {
            assert_eq!(format.parse(&bytes), Ok(parse(format, text)));
        }
    }
}

#[test]
fn a_mistake_is_told_with_its_line_and_what_would_be_right() {
    use Format::{Json, Toml};
    for (format, right, wrong, line, words) in [
        (Toml, "gravity", "gravty", 3, r#"did you mean "gravity"?"#),
        (Toml, "width", "Width", 2, r#"did you mean "width"?"#),
        (Toml, "radius", "raduis", 12, r#"in spawn[0] (did you mean "radius"?)"#),
        (Toml, "7.5", "600", 12, "spawn[0].radius[1] must be between 0.5 and 512, got 600"),
        (Toml, "= 1\n", "= nan\n", 4, "restitution must be between 0 and 1"),
        (Toml, "OPEN", "opne", 5, r#"did you mean "open"?"#),
        (Toml, "#EADAB0", "beige", 7, "background must be a colour like"),
        (Toml, "\"Swap\"", "Swap", 6, "quote"),
        (Toml, "top = \"OPEN\"", "width = 5", 5, "duplicate key"),
        (Toml, "OPEN", r"C:\Users", 5, "write /"),
        (Toml, "[0, 9.5]", "500", 3, "gravity must be a list"),
        (Toml, "9.5", "9,5", 3, "gravity must be [x, y], got a list of 3"),
        (Toml, "[[spawn]]", "[spawn]", 10, "must be a list, got an object: double the brackets"),
        (Toml, "radius = [4, 7.5]", "seed = 1", 12, "move it above"),
        (Json, "collision", "colision", 3, r#"did you mean "collision"?"#),
        (Json, "3,", "-3,", 4, "spawn[0].count must be a whole number"),
        (Json, "800.0", "\"800\"", 2, "width must be a number between 1 and 65536"),
        (Json, "\"top\"", "'top'", 3, "3: key must be a string"),
        (Toml, "= 1\n", "= 0,5\n", 4, "in: restitution = 0,5"),
        (Json, "9.5", "NaN", 2, "[0.0, NaN]"),
        (Json, JSON, r#"{"state": {"paint": [{}]}}"#, 1, "state.paint[0].tile is missing"),
        (Json, JSON, "", 1, "the file is empty"),
        (Json, JSON, "{", 1, "the file ends before"),
        (Json, JSON, "[]", 1, "must be an object"),
        (Json, "1.0,", "1.0", 3, "expected `,`"),
        (Json, "}]", "}],", 5, "trailing comma"),
    ] {
        let text = if format == Toml { TOML } else { JSON }.replace(right, wrong);
        for bytes in notepad(&text) {
            let message = format.parse(&bytes).expect_err(wrong).message;
            let placed = message.starts_with(&format!("line {line}: "));
            assert!(placed && message.contains(words), "{wrong}: {message}");
        }
    }
}

#[test]
fn terrain_is_found_beside_the_scene_whatever_its_name() {
    let png = encode(row(2, Grayscale, Eight), &[0, 255]);
    let read = |path: &Path| match path.to_str().unwrap().replace('\\', "/").as_str() {
        "Meine Szenen/Hügel.TOML" => Ok(notepad("terrain = 'grüne Hügel.PNG'")[0].clone()),
        "Meine Szenen/grüne Hügel.PNG" => Ok(png.clone()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    for name in ["Meine Szenen/Hügel.TOML", "Meine Szenen/grüne Hügel.PNG"] {
        let opened = scene_file::open(Path::new(name), None, read).unwrap();
        assert_eq!(opened.scene.terrain, Some(TerrainSource::Png(png.clone().into())));
    }
    let missing = scene_file::open(Path::new("gone.json"), None, read).unwrap_err();
    assert!(missing.message.starts_with("gone.json: cannot read it"), "{missing}");
}
