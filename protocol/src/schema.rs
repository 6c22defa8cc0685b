//! `/schema.json`, generated from the types that do the parsing.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use crate::{
    Request, Scene,
    reply::{Event, Reply},
};

/// A JSON Schema that accepts any command, reply, event or scene. Each also has its own entry
/// under `$defs`: `Request`, `Reply`, `Event` and `Scene`.
pub fn schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let parts = [
        generator.subschema_for::<Request>(),
        generator.subschema_for::<Reply>(),
        generator.subschema_for::<Event>(),
        generator.subschema_for::<Scene>(),
    ];
    let mut definitions = generator.take_definitions(true);
    admit_envelope(&mut definitions["Request"]);
    json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Ballpit",
        "anyOf": parts,
        "$defs": definitions,
    })
}

/// `cmd` and `ref` stand beside a command's own fields, so one rule closes the whole object.
fn admit_envelope(request: &mut Value) {
    fn open(schema: &mut Value) {
        let Some(schema) = schema.as_object_mut() else { return };
        schema.remove("additionalProperties");
        for key in ["oneOf", "anyOf"] {
            schema.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten().for_each(open);
        }
    }
    open(request);
    request["unevaluatedProperties"] = false.into();
}
