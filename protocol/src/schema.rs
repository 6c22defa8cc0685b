//! `/schema.json`, generated from the types that do the parsing.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::{
    CommandKind, Request, Role, Scene,
    event::WorldEvent,
    limits::{MAX_GRAVITY, MAX_STROKE_POINTS},
    reply::{Event, Reply},
    scene::Version,
};

/// What arrives unasked, after `subscribe` or `listen`.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Event")]
#[expect(dead_code, reason = "only its schema is used")]
enum AnyEvent {
    Snapshot(Event),
    World(WorldEvent),
}

type Definitions = Map<String, Value>;

/// A JSON Schema that accepts any command, reply, event or scene. Each also has its own entry
/// under `$defs`: `Request`, `Reply`, `Event` and `Scene`.
pub fn schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let parts = [
        generator.subschema_for::<Request>(),
        generator.subschema_for::<Reply>(),
        generator.subschema_for::<AnyEvent>(),
        generator.subschema_for::<Scene>(),
    ];
    let mut definitions = generator.take_definitions(true);
    narrow_values(&mut definitions);
    for (name, narrow) in [("Request", narrow_command as fn(&mut _)), ("Reply", narrow_reply)] {
        let mut forms = forms(&definitions[name], &definitions);
        forms.iter_mut().for_each(narrow);
        definitions[name] = json!({ "anyOf": forms });
    }
    // This drops the definitions that `forms` has written out in place.
    let text = json!([parts, definitions]).to_string();
    definitions.retain(|name, _| text.contains(&format!("\"#/$defs/{name}\"")));
    json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Ballpit",
        "anyOf": parts,
        "$defs": definitions,
    })
}

/// Each shape that an object may take, as one flat schema that admits no other fields. A closed
/// part can't stay behind a `$ref`, where it would refuse the `cmd` or `ok` that stands beside it.
fn forms(object: &Value, definitions: &Definitions) -> Vec<Value> {
    let target = object["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/"));
    let listed = ["oneOf", "anyOf"].into_iter().filter_map(|key| object[key].as_array()).flatten();
    let alternatives = listed.chain(target.map(|name| &definitions[name]));
    let mut all: Vec<_> = alternatives.flat_map(|each| forms(each, definitions)).collect();
    if all.is_empty() {
        all.push(json!({
            "type": "object", "properties": {}, "required": [], "additionalProperties": false,
        }));
    }
    for form in &mut all {
        for (name, property) in object["properties"].as_object().into_iter().flatten() {
            form["properties"][name] = property.clone();
        }
        for name in object["required"].as_array().into_iter().flatten() {
            require(form, name.clone());
        }
        if form["description"].is_null() && object["description"].is_string() {
            form["description"] = object["description"].clone();
        }
    }
    all
}

fn require(form: &mut Value, name: impl Into<Value>) {
    form["required"].as_array_mut().expect("`forms` gives each a list").push(name.into());
}

/// The rules that the types check in their `TryFrom`.
fn narrow_values(definitions: &mut Definitions) {
    let ball = &mut definitions["ExactBall"];
    ball["required"] = json!(["x", "y"]);
    for axis in ["x", "y"] {
        ball["properties"][axis] = json!({ "$ref": "#/$defs/Coordinate" });
    }
    definitions["Version"] =
        json!({ "type": "integer", "minimum": 1, "maximum": Version::CURRENT });
    definitions["Gravity"]["items"] =
        json!({ "type": "number", "minimum": -MAX_GRAVITY, "maximum": MAX_GRAVITY });
}

/// The rules that `command::read` checks between a command's fields.
fn narrow_command(form: &mut Value) {
    let kind = form["properties"]["cmd"]["const"].as_str().and_then(|word| word.parse().ok());
    let has = |field: &str| form["properties"].get(field).is_some();
    match kind {
        Some(CommandKind::Energize) => {
            let both = json!({ "ids": { "type": "array" }, "all": { "const": true } });
            form["not"] = json!({ "properties": both, "required": ["ids", "all"] });
        }
        Some(CommandKind::Remove) if has("all") => form["properties"]["all"]["const"] = true.into(),
        Some(CommandKind::Edit) if has("balls") => {
            form["properties"]["balls"]["items"]["required"] = json!(["id"]);
        }
        Some(CommandKind::Paint) => {
            form["properties"]["points"]["minItems"] = 1.into();
            form["properties"]["points"]["maxItems"] = MAX_STROKE_POINTS.into();
        }
        Some(CommandKind::Rewind) if has("ticks") => {
            form["if"] = json!({ "properties": { "ticks": { "const": 0 } } });
            form["then"] =
                json!({ "required": ["from"], "properties": { "from": { "type": "integer" } } });
        }
        Some(CommandKind::Cursor) => form["dependentRequired"] = json!({ "x": ["y"], "y": ["x"] }),
        Some(CommandKind::Set) => {
            let open: Vec<_> =
                CommandKind::ALL.iter().filter(|v| v.least_role() < Role::Host).collect();
            form["properties"]["allow"]["items"] = json!({ "enum": open });
        }
        Some(CommandKind::Load | CommandKind::OpenRoom) if has("scene") => {
            let both = json!({ "preset": { "type": "string" }, "scene": { "type": "object" } });
            form["not"] = json!({ "properties": both, "required": ["preset", "scene"] });
            form["properties"]["scene"]["properties"] =
                json!({ "terrain": { "pattern": "^data:image/png;base64," } });
        }
        _ => {}
    }
}

/// An accepted command's reply has its `tick`, and a refusal its `error`.
fn narrow_reply(form: &mut Value) {
    form["if"] = json!({ "properties": { "ok": { "const": true } } });
    form["then"] = json!({ "required": ["tick"] });
    form["else"] = json!({ "required": ["error"] });
}
