//! A trigger, held against the runbook that it pins.

use std::sync::Arc;

use runbooks_record::runner::{ReviewStatus, Runner, content_digest};
use runbooks_record::trigger::Trigger;
use runbooks_record::{Digest, Problem, Record, document, text};
use serde_json::json;

use super::{Content, Item, Kind, Registry, Sound, steps};
use crate::Entry;

/// A trigger with its runbook.
#[derive(Clone)]
pub struct Unattended {
    pub trigger: Trigger,
    pub entry: Entry,
    pub hash: Digest,
    pub warnings: Vec<String>,
}

pub(super) fn examine(registry: &mut Registry<'_>, item: &mut Item) -> Result<(), Problem> {
    let (mut remarks, command) = (Vec::new(), item.review_command());
    let checked = document::read_commented(&item.read()?, |reader, root| {
        remarks = Runner::screen(root);
        let trigger = Trigger::read(reader, root, &item.name)?;
        let declaration = item.declaration.insert(trigger.declaration());
        let (namesake, stamps) =
            (Kind::Runner.place(&registry.root, &item.name), Arc::make_mut(&mut item.stamps));
        if stamps.add(namesake) {
            let message = format!("a Runner is called `{}` too", item.name);
            reader.error("invalid-name", root.at("name"), message, "rename one of them");
        }
        let (pinned, place) = (registry.pinned(&trigger.runbook), root.at("runbook"));
        stamps.include(pinned.stamps.clone());
        let entry = pinned
            .entry
            .clone()
            .map_err(|why| reader.error(why.code.word(), place, why.message, why.fix))
            .ok()?;
        if !entry.record.is_published() {
            let fix = format!(
                "publish it with `runbooks publish {}`",
                text::shell_word(&registry.root.to_string_lossy())
            );
            reader.warning(
                "unpublished",
                place,
                "it is only a working copy, which the service does not run",
                fix,
            );
        }
        if let Some(reason) = &entry.remarks.withdrawn {
            let message = format!("it has been withdrawn, so nothing will start: {reason}");
            reader.warning("withdrawn", place, message, "name another version");
        }
        // A value that could not be read would be reported again as missing.
        if !reader.has_errors() {
            trigger.check_params(reader, root, &entry.record);
        }
        for (_, step) in entry.record.all_steps() {
            steps::check(registry, reader, step, place.at("ref"));
        }
        let hash = Digest::of_json(
            &json!({"format": 1, "trigger": content_digest(root), "runbook": entry.record.hash()}),
        );
        let unasked = ungated_write(&entry.record);
        if let Some(step) =
            unasked.as_ref().filter(|_| trigger.security_review.status != ReviewStatus::Passed)
        {
            let message = format!(
                "step `{step}` writes with nobody asked, and this trigger has no `passed` security review"
            );
            reader.warning(
                "unreviewed-write",
                place,
                message,
                format!("have a reviewer run `{command}`"),
            );
        }
        remarks.extend(declaration.governance.judge(root, Some(hash), unasked.is_some(), &command));
        let unattended = Unattended { trigger, entry, hash, warnings: pinned.warnings.clone() };
        Some(Sound {
            hash,
            description: declaration.description.clone(),
            content: Content::Trigger(unattended.into()),
        })
    });
    item.conclude(checked, remarks);
    Ok(())
}

fn ungated_write(record: &Record) -> Option<String> {
    let mut steps = record.all_steps().into_iter();
    steps
        .find(|(_, step)| {
            step.action.is_command() && step.writes() && !step.is_gated() && !step.is_undo
        })
        .map(|(path, _)| path)
}
