//! The JSON Schemas that a catalog publishes.

use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::Runbook;
use crate::read::UNHASHED;
use crate::runner::{Runner, SandboxProfile, size_in_words};
use crate::schema::{KEBAB, as_written, declaration, remove, settings, version};

/// The schema of a working copy or a published record.
pub fn runbook() -> Value {
    let settings = settings().with_transform(RecursiveTransform(as_written));
    let mut root = settings.into_generator().into_root_schema_for::<Runbook>().to_value();
    remove(&mut root["required"], |key| key == "capabilities" || key == "min_runtime_profile");
    let computed = json!({
        "description": "Added by a catalog. A working copy leaves it out.",
        "doNotSuggest": true,
    });
    for key in UNHASHED {
        root["properties"][key] = computed.clone();
    }
    root["properties"]["steps"]["items"]["properties"]["untrusted"] = computed;
    root
}

/// The schema of `runner.json`.
pub fn runner() -> Value {
    declaration::<Runner>()
}

/// The schema of `triggers/<name>.json`.
pub fn trigger() -> Value {
    declaration::<crate::trigger::Trigger>()
}

/// The schema of `sandboxes/<name>.json`.
pub fn sandbox() -> Value {
    let base = SandboxProfile::built_in();
    let size = |description: &str, bytes| {
        let (pattern, default) = ("^[0-9]+ *[KMGT]iB$", size_in_words(bytes));
        json!({ "description": description, "type": "string", "pattern": pattern, "default": default })
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Sandbox profile",
        "description": "How much a Sandbox may use. It opens no network and mounts nothing.",
        "type": "object",
        "required": ["name"],
        "additionalProperties": false,
        "properties": {
            "$schema": { "type": "string" },
            "schema": version(),
            "name": {
                "description": "The name of its file, in kebab-case.",
                "type": "string", "pattern": KEBAB, "not": { "const": base.name },
            },
            "description": { "description": "What it is for.", "type": "string" },
            "processes": {
                "description": "Processes and threads at one time.",
                "type": ["integer", "string"], "minimum": 1, "maximum": 65_536, "default": base.processes,
            },
            "cpus": {
                "description": "How many processors' time it may have, where cgroup v2 is delegated.",
                "type": ["integer", "string"],
                "minimum": 1,
                "maximum": 1024,
                "default": base.cpus,
            },
            "memory": size("Memory.", base.memory_bytes),
            "disk": size("The size of its work folder, and what its workspace may gain.", base.disk_bytes),
            "output": size("What its commands may print.", base.output_bytes),
            "tokenLifetime": {
                "description": "How long a Gateway token lasts, from 1s to 15m.",
                "type": "string", "default": base.token_lifetime,
            },
        },
    })
}
