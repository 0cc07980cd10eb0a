//! A `use` step gives the other runbook what it needs, and claims no less than that one does.

use super::Subject;
use crate::document::{Node, Reader};
use crate::{Action, Step, Use, limits};

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    for (_, step, node) in subject.steps() {
        if let Action::Use(used) = &step.action {
            params(reader, used, node.at("use"));
            claims(reader, step, used, node);
            if used.record.runbook().auto_undo && !subject.runbook.auto_undo {
                let message = format!(
                    "{} has `auto_undo`, which counts only in the runbook that is run",
                    used.reference
                );
                reader.warning(
                    "no-effect",
                    node.at("use"),
                    message,
                    "add `auto_undo: true` here; without it, undoing is only offered",
                );
            }
        }
    }
}

pub(super) fn check_size(reader: &mut Reader, subject: &Subject<'_>) {
    if subject.runbook.steps_with_used() > limits::STEPS_WITH_USED {
        let message = "with the runbooks that it uses, this is past the limit of 10,000 steps";
        reader.error("limit", subject.root.at("steps"), message, "split it into several runs");
    }
}

fn params(reader: &mut Reader, used: &Use, node: &Node) {
    let (wanted, reference) = (&used.record.runbook().params, &used.reference);
    for (name, given) in &used.params {
        let place = node.at("params").at(name);
        let Some(spec) = wanted.get(name) else {
            let fix = reader.suggest(name, wanted.keys().map(String::as_str));
            let message = format!("{reference} has no parameter `{name}`");
            reader.error("unknown-name", place, message, fix.unwrap_or_else(|| "remove it".into()));
            continue;
        };
        let literals: Option<Vec<&str>> =
            given.templates().iter().map(|text| text.literal()).collect();
        if let Some(Err(why)) = literals.map(|texts| spec.read_given(&texts)) {
            reader.error("invalid-value", place, why.message, why.fix);
        }
    }
    for (name, spec) in wanted {
        if spec.default.is_none() && node.at("params").get(name).is_none() {
            let message = format!("{reference} needs the parameter `{name}`");
            reader.error("missing-key", node, message, format!("add `{name}: …` under `params`"));
        }
    }
}

fn claims(reader: &mut Reader, step: &Step, used: &Use, node: &Node) {
    let (risk, needed) = (used.record.risk(), &used.record.runbook().capabilities);
    if step.risk.is_some_and(|declared| declared < risk) {
        let message = format!("{} is {risk}", used.reference);
        reader.error(
            "risk-understated",
            node.at("risk"),
            message,
            "remove `risk`; its own steps have theirs",
        );
    }
    if !step.capabilities.is_empty()
        && needed.iter().ne(std::collections::BTreeSet::from_iter(&step.capabilities))
    {
        let message = format!("these are not the capabilities of {}", used.reference);
        reader.error(
            "capabilities-mismatch",
            node.at("capabilities"),
            message,
            "remove them; they are derived",
        );
    }
}
