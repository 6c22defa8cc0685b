//! `spawn count=5 radius=[4,7]`: a command as people type it.

use ballpit_protocol::Refusal;
use serde_json::{Map, Value};

/// Fields that are always lists, so that `ids=7` can do without brackets.
const LISTS: [&str; 6] = ["ids", "fields", "allow", "parts", "names", "kinds"];
/// Fields that are always text, so that `label=7` and `label=a,b` can do without quotes.
const TEXTS: [&str; 2] = ["label", "name"];

/// The JSON that `line` stands for. What it means is left to the server to judge.
pub fn expand(line: &str) -> Result<String, Refusal> {
    let line = line.trim();
    if line.starts_with('{') {
        // A `ref` is echoed as written, and a reply has to stay on one line.
        return Ok(line.replace(['\r', '\n'], " "));
    }
    let mut words = split(line).into_iter();
    let mut object = Map::new();
    object.insert("cmd".to_owned(), words.next().unwrap_or_default().into());
    for word in words {
        let (key, text) = word.split_once('=').ok_or_else(|| {
            Refusal::invalid(format!(
                "write key=value, like count=5, ticks=10 or preset=gas; got {word:?}"
            ))
        })?;
        let value = match value(text) {
            other if TEXTS.contains(&key) && !other.is_string() => text.into(),
            single if LISTS.contains(&key) && !single.is_array() => Value::Array(vec![single]),
            value => value,
        };
        if object.insert(key.to_owned(), value).is_some() {
            return Err(Refusal::invalid(format!("{key:?} is given twice")));
        }
    }
    Ok(Value::Object(object).to_string())
}

/// Each character with whether it lies within a string, quotes included.
fn scan(text: &str) -> impl Iterator<Item = (char, bool)> {
    let (mut quoted, mut escaped) = (false, false);
    text.chars().map(move |c| {
        let within = quoted || c == '"';
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        (c, within)
    })
}

/// At spaces, but not those within brackets or strings.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut depth) = (Vec::new(), String::new(), 0_usize);
    for (c, quoted) in scan(line) {
        match c {
            '[' | '{' if !quoted => depth += 1,
            ']' | '}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if c.is_whitespace() && !quoted && depth == 0 {
            words.push(std::mem::take(&mut word));
        } else {
            word.push(c);
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// JSON, except that words need no quotes and a list no brackets. Anything else is a string.
fn value(text: &str) -> Value {
    let (mut json, mut bare) = (String::from("["), String::new());
    for (c, quoted) in scan(text).chain([(']', false)]) {
        if !(quoted || "[]{},:".contains(c)) {
            bare.push(c);
            continue;
        }
        if !bare.trim().is_empty() {
            json += &literal(bare.trim()).to_string();
        }
        bare.clear();
        json.push(c);
    }
    match serde_json::from_str::<Vec<Value>>(&json) {
        Ok(mut items) if items.len() == 1 => items.remove(0),
        Ok(items) => Value::Array(items),
        Err(_) => text.into(),
    }
}

/// What `word` stands for, which may have spaces in it, and single quotes around it.
fn literal(word: &str) -> Value {
    let quoted = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    // Rust also reads `.5` and `+1`, as people write them.
    let number = || word.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
    let literal = serde_json::from_str(word).ok().or_else(number);
    literal.unwrap_or_else(|| quoted.unwrap_or(word).into())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, seq::IndexedRandom};
    use serde_json::json;

    use super::*;

    #[test]
    fn shorthand_means_what_it_looks_like() {
        for (line, meaning) in [
            ("spawn count=5 radius=[4, 7]", json!({"cmd": "spawn", "count": 5, "radius": [4, 7]})),
            ("spawn color=#ff0000 vx=-.5", json!({"cmd": "spawn", "color": "#ff0000", "vx": -0.5})),
            ("spawn mass={one_of:[1,2]}", json!({"cmd": "spawn", "mass": {"one_of": [1, 2]}})),
            ("get ids=7 fields=id,x", json!({"cmd": "get", "ids": [7], "fields": ["id", "x"]})),
            ("set allow= gravity=0,9", json!({"cmd": "set", "allow": [], "gravity": [0, 9]})),
            (r#" stats  ref="a \" b" "#, json!({"cmd": "stats", "ref": "a \" b"})),
            (
                "build parts={name: bin 1, text: '7'}",
                json!({"cmd": "build", "parts": [{"name": "bin 1", "text": "7"}]}),
            ),
            ("remove all=true", json!({"cmd": "remove", "all": true})),
        ] {
            assert_eq!(serde_json::from_str::<Value>(&expand(line).unwrap()).unwrap(), meaning);
        }
        assert!(expand("spawn 5").unwrap_err().message.contains("key=value"));
    }

    #[test]
    fn fuzzed_shorthand_gives_json_or_a_refusal() {
        let pieces =
            ["a=", "ids=", " ", "[", "]", "{", "}", ",", ":", "\"", "\\", "1e999", "é", "-"];
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let rounds = std::env::var("BALLPIT_FUZZ").map_or(1, |times| times.parse().unwrap());
        for _ in 0..5_000 * rounds {
            let length = random.random_range(0..12);
            let rest: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            match expand(&format!("spawn {rest}")) {
                Ok(json) => {
                    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["cmd"], "spawn")
                }
                Err(Refusal { message, .. }) => {
                    assert!(
                        message.contains("key=value") || message.contains("twice"),
                        "{message}"
                    );
                }
            }
        }
    }
}
