//! JSON Schemas, generated from the types.
//!
//! The types describe the published form. A working copy is looser, so its schema is widened to
//! whatever the reader accepts: an editor must never mark a valid runbook as wrong.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::{Capability, Condition, Digest, Kind, Pattern, Period, Problem, Reference, Template};

pub(crate) const NAME: &str = "^[a-z][a-z0-9_]*$";
pub(crate) const KEBAB: &str = "^[a-z0-9]+(-[a-z0-9]+)*$";

/// The schema of what `T` serialises to.
pub fn of<T: JsonSchema>() -> Value {
    settings().into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of a JSON file in a catalog, as its author may write it.
pub(crate) fn declaration<T: JsonSchema>() -> Value {
    let settings = settings().for_deserialize().with_transform(RecursiveTransform(as_written));
    let mut root = settings.into_generator().into_root_schema_for::<T>().to_value();
    root["properties"]["schema"] = version();
    root["properties"]["$schema"] = json!({ "type": "string" });
    root
}

pub(crate) fn version() -> Value {
    json!({ "description": "The version of this format.", "enum": [1, "1"] })
}

/// Draft 7 is the newest that every editor reads.
pub(crate) fn settings() -> SchemaSettings {
    SchemaSettings::draft07().for_serialize().with(|settings| settings.inline_subschemas = true)
}

pub(crate) fn as_written(schema: &mut Schema) {
    schema.remove("format");
    without_null(schema);
    hoist_kinds(schema);
    if schema.get("properties").is_some() {
        schema.insert("additionalProperties".into(), false.into());
    }
    // The reader takes every scalar as the text that was typed, whatever YAML would make of it.
    let (types, spelling) = match schema.get("type").and_then(Value::as_str) {
        Some("string") if schema.get("enum").is_none() => {
            (json!(["string", "number", "boolean", "null"]), None)
        }
        Some("integer") => (json!(["integer", "string"]), Some("^[+-]?[0-9]+$")),
        Some("boolean") => {
            (json!(["boolean", "string"]), Some("^(true|True|TRUE|false|False|FALSE)$"))
        }
        _ => return,
    };
    schema.insert("type".into(), types);
    if let Some(spelling) = spelling {
        schema.insert("pattern".into(), spelling.into());
    }
}

/// An optional field is left out, never null.
fn without_null(schema: &mut Schema) {
    for key in ["type", "enum", "anyOf"] {
        let Some(options) = schema.get_mut(key) else { continue };
        remove(options, |option| option.is_null() || option == "null" || option["type"] == "null");
        if let ("type", Some([only])) = (key, options.as_array().map(Vec::as_slice)) {
            *options = only.clone();
        }
    }
}

/// Lists each kind of step beside the other fields, since `additionalProperties` sees only those.
fn hoist_kinds(schema: &mut Schema) {
    let Some(Value::Array(kinds)) = schema.remove("oneOf") else { return };
    let mut one_of = Vec::new();
    for kind in &kinds {
        for (key, field) in kind["properties"].as_object().into_iter().flatten() {
            let mut field = field.clone();
            field["description"] = kind["description"].clone();
            schema.ensure_object().entry("properties").or_insert(json!({}))[key] = field;
            one_of.push(json!({ "required": [key] }));
        }
    }
    schema.insert("oneOf".into(), one_of.into());
}

pub(crate) fn remove(list: &mut Value, is_unwanted: impl Fn(&Value) -> bool) {
    if let Some(items) = list.as_array_mut() {
        items.retain(|item| !is_unwanted(item));
    }
}

pub(crate) fn block(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "array", "items": { "$ref": "#/properties/steps/items" }, "minItems": 1 })
}

pub(crate) fn exit_codes(_: &mut SchemaGenerator) -> Schema {
    let code = json!({ "type": "integer", "minimum": 0, "maximum": 255 });
    json_schema!({ "anyOf": [code, { "type": "array", "items": code, "minItems": 1 }] })
}

pub(crate) fn pin(generator: &mut SchemaGenerator) -> Schema {
    let (reference, hash) = (Reference::json_schema(generator), Digest::json_schema(generator));
    let properties = json!({ "ref": reference, "hash": hash });
    json_schema!({ "anyOf": [reference, { "type": "object", "properties": properties, "required": ["ref"] }] })
}

pub(crate) fn params(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = texts(generator);
    schema.insert("propertyNames".into(), json!({ "pattern": NAME }));
    schema
}

/// Names, each with a text or a list of them.
pub(crate) fn texts(_: &mut SchemaGenerator) -> Schema {
    let text = json!({ "type": "string" });
    json_schema!({
        "type": "object",
        "additionalProperties": { "anyOf": [text, { "type": "array", "items": text }] },
    })
}

pub(crate) fn contact(_: &mut SchemaGenerator) -> Schema {
    let fields = ["name", "team", "github", "email"].map(|key| (key, json!({ "type": "string" })));
    json_schema!({ "type": "object", "properties": Value::from_iter(fields) })
}

/// Implements `JsonSchema` for enums that [`keywords!`](crate::keywords) declared.
#[macro_export]
macro_rules! schema_of_keywords {
    ($($type:ident),+) => {$(
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "enum": Self::WORDS })
            }
        }
    )+};
}

schema_of_keywords!(Kind);

macro_rules! schema_of_text {
    ($($type:ident $(= $pattern:literal)?),+ $(,)?) => {$(
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string" $(, "pattern": $pattern)? })
            }
        }
    )+};
}

pub(crate) use schema_of_text;

schema_of_text! {
    Capability = "^(cli:[^ *]+|ssh:[^ /]+|(gateway|client|secret|env):[^ */]+|exec:any)$",
    Condition,
    Digest = "^(sha256:)?[0-9a-fA-F]{64}$",
    Pattern,
    Period,
    Reference = "^[a-z0-9-]+/[a-z0-9-]+@[0-9]+[.][0-9]+[.][0-9]+",

    Template,
}

pub(crate) fn check_version(typed: &str) -> Result<(), Problem> {
    match crate::value::integer(typed)? {
        1 => Ok(()),
        other => Err(Problem::new(
            format!("this version of runbooks reads schema 1, not {other}"),
            "write `schema: 1`, or upgrade runbooks",
        )),
    }
}
