//! Turns serde's errors into ones that name the field, and suggest what was meant.

use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, de};

/// Deserializes a `T`. On failure, gives the path to the offending field with the format's error.
pub(crate) fn tracked<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<T, (String, D::Error)> {
    serde_path_to_error::deserialize(from).map_err(|e| (e.path().to_string(), e.into_inner()))
}

/// The message of a JSON error, without the position that serde_json appends.
pub(crate) fn json_message(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).to_owned()
}

/// One sentence from a field's path and serde's `message` about it.
pub(crate) fn explain(path: &str, message: &str) -> String {
    // A key that could not be read is shown as `?`.
    let path = path.trim_end_matches(['?', '.']);
    let message = &mismatch(message).unwrap_or_else(|| message.to_owned());
    let sentence = if let Some(rest) = message.strip_prefix("unknown field `") {
        let (key, expected) = rest.rsplit_once("`, expected ").unwrap_or((rest, ""));
        let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        let parent = path.strip_suffix(key).unwrap_or("").trim_end_matches('.');
        let place = if parent.is_empty() { String::new() } else { format!(" in {parent}") };
        format!("unknown field {}{place}{}{}", quote(key), hint(key, &known), allowed(&known))
    } else if let Some(field) = message.strip_prefix("missing field ") {
        let parent = if path.is_empty() { String::new() } else { format!("{path}.") };
        format!("{parent}{} is missing", field.trim_matches('`'))
    } else if path.is_empty() {
        message.to_owned()
    } else if message.starts_with("must ") {
        format!("{path} {message}")
    } else {
        format!("{path}: {message}")
    };
    plain(&sentence, 600)
}

/// Serde's complaint about the kind of a value, without Rust's names for things.
fn mismatch(message: &str) -> Option<String> {
    let (got, expected) = message.strip_prefix("invalid ")?.rsplit_once(", expected ")?;
    let got = match got.split_once(' ')? {
        ("length", length) => &format!("a list of {length}"),
        ("type:", "sequence") => "a list",
        ("type:", "map") => "an object",
        (_, value) => value,
    };
    let expected = match expected {
        "a sequence" => "a list",
        "an array of length 2" => "[x, y]",
        "a boolean" => "true or false",
        "f64" => "a number",
        "u64" => "a whole number",
        other => other,
    };
    Some(format!("must be {expected}, got {got}"))
}

fn allowed(known: &[&str]) -> String {
    match known {
        [] => "; it takes no fields".to_owned(),
        _ => format!("; the fields are {}", known.join(", ")),
    }
}

/// A suggestion of the nearest of the `known` words, or nothing if none is near.
pub(crate) fn hint(typed: &str, known: &[&str]) -> String {
    let typed = plain(typed, 40).to_lowercase();
    let scored = known.iter().map(|word| (strsim::jaro_winkler(&typed, word), word));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, word)) if score > 0.7 => format!(" (did you mean \"{word}\"?)"),
        _ => String::new(),
    }
}

pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", plain(text, 40))
}

/// Users' text, cut to `limit` characters and with control characters spelled out.
pub(crate) fn plain(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == limit => return shown + "…",
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}

/// A struct that must be written as an object. Serde would also take a list of its fields'
/// values, and so read `[]` as a struct of defaults.
pub(crate) struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(fields))
            }
        }
        from.deserialize_map(Fields(PhantomData)).map(Self)
    }
}

pub(crate) fn optional_object<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(Option::deserialize(from)?.map(|Object(value)| value))
}
