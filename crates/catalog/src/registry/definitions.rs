//! Tool definitions and sandbox profiles.

use std::sync::Arc;

use runbooks_record::document::{self, Node};
use runbooks_record::runner::{SandboxProfile, content_digest};
use runbooks_record::tools::System;
use runbooks_record::{Checked, Digest, Problem};
use serde_json::json;

use super::{Content, Item, Registry, Sound, find_runbooks, server};

pub(super) fn system(registry: &mut Registry<'_>, item: &mut Item) -> Result<(), Problem> {
    let bytes = item.read()?;
    let Checked { value, mut findings, source } = System::read(&bytes, &item.name);
    let stamps = Arc::make_mut(&mut item.stamps);
    let sources = value.as_ref().map(|system| server::sources(&registry.root, system, stamps));
    let value = value.zip(sources.transpose()?).and_then(|(mut system, sources)| {
        let checked = document::read_commented(&bytes, |reader, root| {
            find_runbooks(registry, &mut system, reader, root, stamps);
            // A review covers what the file only names.
            let hashes =
                system.runbooks().map(|all| json!(Vec::from_iter(all.values().map(|it| it.hash))));
            let covered = hashes.or((!sources.is_empty()).then(|| json!(sources)));
            let mut sound = sound(root, Content::System(Box::new(system), sources));
            if let Some(sources) = covered {
                sound.hash =
                    Digest::of_json(&json!({"definition": sound.hash, "sources": sources}));
            }
            Some(sound)
        });
        findings.extend(checked.findings);
        checked.value
    });
    item.conclude(Checked { value, findings, source }, Vec::new());
    Ok(())
}

pub(super) fn sandbox(item: &mut Item) -> Result<(), Problem> {
    let checked = document::read_commented(&item.read()?, |reader, root| {
        let profile = SandboxProfile::read(reader, root, &item.name)?;
        Some(sound(root, Content::Sandbox(profile)))
    });
    item.conclude(checked, Vec::new());
    Ok(())
}

fn sound(root: &Node, content: Content) -> Sound {
    let description = root.get("description").and_then(Node::text).unwrap_or_default();
    Sound { hash: content_digest(root), description: description.into(), content }
}
