//! A system whose tools are runbooks.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::System;
use crate::document::{Node, Reader};
use crate::runner::Pin;
use crate::{Digest, Kind, Problem, Record, Reference, ValueSpec};

/// A pinned runbook. Once it has been found, it has its hash and what a model is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callable {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub hash: Option<Digest>,
    pub description: String,
    pub schema: Map<String, Value>,
}

impl Callable {
    pub(super) fn of(reference: Reference, hash: Option<Digest>) -> Self {
        Self { reference, hash, description: String::new(), schema: Map::new() }
    }

    pub fn found(record: &Record) -> Self {
        let runbook = record.runbook();
        let properties = Map::from_iter(
            runbook.params.iter().map(|(name, spec)| (name.clone(), property(spec))),
        );
        let required = runbook.params.iter().filter(|(_, spec)| spec.default.is_none());
        let required = Value::from_iter(required.map(|(name, _)| name.as_str()));
        let schema = [
            ("type", "object".into()),
            ("properties", properties.into()),
            ("required", required),
            ("additionalProperties", false.into()),
        ];
        let description = format!(
            "Runs {}, and waits for its end. A person decides its gates. {}. {}",
            runbook.reference(),
            runbook.title,
            runbook.summary.as_deref().unwrap_or_default()
        );
        let schema = schema.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self { reference: runbook.reference(), hash: Some(record.hash()), description, schema }
    }

    pub fn pin(&self) -> Pin {
        Pin { reference: self.reference.clone(), hash: self.hash }
    }
}

/// In a file, it is only the pin.
impl JsonSchema for Callable {
    fn schema_name() -> Cow<'static, str> {
        "Pin".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        crate::schema::pin(generator)
    }
}

fn property(spec: &ValueSpec) -> Value {
    let mut text = json!({"type": "string"});
    if !spec.values.is_empty() {
        text["enum"] = json!(spec.values);
    } else if let Some(pattern) = &spec.pattern {
        text["pattern"] = pattern.to_string().into();
    }
    let mut property = match spec.kind {
        Kind::Integer | Kind::Boolean => json!({"type": spec.kind.word()}),
        Kind::List => json!({"type": "array", "items": text}),
        Kind::String | Kind::Enum => text,
    };
    spec.description.iter().for_each(|about| property["description"] = json!(about));
    spec.default.iter().for_each(|default| property["default"] = json!(default));
    property
}

pub(super) fn read(reader: &mut Reader, node: &Node) -> Option<BTreeMap<String, Callable>> {
    reader.named(
        node,
        |name| Ok(name.into()),
        |reader, node| {
            crate::runner::read::pin(reader, node).map(|pin| Callable::of(pin.reference, pin.hash))
        },
    )
}

pub(super) fn check(system: &System, reader: &mut Reader, root: &Node) {
    let Some(runbooks) = system.runbooks() else { return };
    if let Some(node) = root.get("timeout") {
        reader.error(
            "invalid-value",
            node,
            "a runbook's steps and gates have their own timeouts",
            "remove it",
        );
    }
    let names = Vec::from_iter(runbooks.keys().map(String::as_str));
    for (name, scope) in &system.scopes {
        for (index, tool) in
            scope.tools.iter().enumerate().filter(|(_, tool)| !runbooks.contains_key(*tool))
        {
            let why = Problem::not_among(tool, &names);
            reader.error(
                "invalid-value",
                root.at("scopes").at(name).at("tools").nth(index),
                why.message,
                why.fix,
            );
        }
    }
}
