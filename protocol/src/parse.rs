//! Turns serde's errors into ones that name the field, and suggest what was meant.

use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, de};

use crate::{ErrorCode, Refusal};

/// How a message begins that is about a size beyond a limit, and not about a mistake.
pub(crate) const OVER_LIMIT: &str = "must have at most";

/// The refusal of a command, from a field's path and serde's `message` about it.
pub(crate) fn refusal(path: &str, message: &str) -> Refusal {
    let code = if message.starts_with(OVER_LIMIT) { ErrorCode::Limit } else { ErrorCode::Invalid };
    Refusal::new(code, explain(path, message))
}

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

/// A suggestion of the `known` word that `typed` is likely to be a slip for, if there is one.
///
/// A slip keeps the first letter, or swaps it with the second: "walls" is not one for "balls". It
/// is a letter or two off, or is cut short, or is one word of the known one.
pub(crate) fn hint(typed: &str, known: &[&str]) -> String {
    let typed = plain(typed, 40).to_lowercase();
    let distance = |word: &str| strsim::osa_distance(&typed, word);
    let is_slip = |word: &&&str| {
        let begins_alike = word.chars().take(2).any(|letter| typed.starts_with(letter));
        let is_near = distance(word) <= word.len().max(typed.len()) / 3;
        let is_part = word.split('_').any(|piece| piece.starts_with(&typed));
        begins_alike && is_near || typed.len() >= 3 && is_part
    };
    let nearest = known.iter().filter(is_slip).min_by_key(|word| distance(word));
    nearest.map_or(String::new(), |word| format!(" (did you mean \"{word}\"?)"))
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

/// Reads a list of `things`, and gives up as soon as there are more than `most`.
pub(crate) fn at_most<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    most: usize,
    things: &'static str,
    from: D,
) -> Result<Vec<T>, D::Error> {
    struct List<T>(usize, &'static str, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            let (Self(most, things, _), mut list) = (self, Vec::new());
            while let Some(item) = items.next_element()? {
                if list.len() == most {
                    return Err(de::Error::custom(format!("{OVER_LIMIT} {most} {things}")));
                }
                list.push(item);
            }
            Ok(list)
        }
    }
    from.deserialize_seq(List(most, things, PhantomData))
}
