//! Users' text of a bounded length. One that was parsed cannot steer a terminal or reverse a line.

use std::{borrow::Cow, fmt, ops::Deref, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{
    limits::{MAX_NAME_CHARS, MAX_TEXT_CHARS},
    parse::OVER_LIMIT,
};

/// Replaces the characters that could steer a terminal or reverse a line.
pub(crate) fn harmless(line: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    line.replace(steers, "\u{fffd}")
}

fn harmless_trimmed(line: &str) -> String {
    harmless(line.trim())
}

fn harmless_lines(text: &str) -> String {
    text.lines().map(harmless).collect::<Vec<_>>().join("\n")
}

macro_rules! texts {
    ($($(#[$meta:meta])* $name:ident($least:literal..=$most:expr, $clean:ident);)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                match text.chars().count() {
                    $least..=$most => Ok(Self($clean(&text).into())),
                    length if length > $most => {
                        Err(format!("{OVER_LIMIT} {} characters, got {length}", $most))
                    }
                    _ => Err("must not be empty".to_owned()),
                }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "minLength": $least, "maxLength": $most })
            }
        }
    )+};
}

texts! {
    /// What is written by a ball. An empty label is no label.
    Label(0..=MAX_NAME_CHARS, harmless);
    /// A part's name, which no other part in the room has.
    PartName(1..=MAX_NAME_CHARS, harmless);
    /// What a player or a mark is called.
    Name(1..=MAX_NAME_CHARS, harmless_trimmed);
    /// What a `text` part says. It may have several lines.
    Caption(0..=MAX_TEXT_CHARS, harmless_lines);
}
