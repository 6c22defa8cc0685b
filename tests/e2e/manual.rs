//! Reads the pages under `docs/`, so that tests run the very text that users copy.

use std::{fs, path::Path};

pub fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)).unwrap()
}

/// The first code block in `language` after `heading`.
#[track_caller]
pub fn block(name: &str, heading: &str, language: &str) -> String {
    let page = page(name);
    let (_, section) = page.split_once(&format!("# {heading}\n")).expect("no such heading");
    let (_, rest) = section.split_once(&format!("```{language}\n")).expect("no such block");
    rest.split_once("```").unwrap().0.to_owned()
}

/// `text` with every `from` replaced. There must be one, or a test would reach past its sandbox.
#[track_caller]
pub fn adapt(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no {from} in {text}");
    text.replace(from, to)
}
