//! A step declares what it uses, and a dangerous one has a gate.

use super::Subject;
use crate::document::{Node, Reader};
use crate::runbook::{capabilities_of, profile_for};
use crate::{Capability, Step};

/// Variables that choose which code a program loads, whatever the program.
const CODE_VARIABLES: [&str; 7] =
    ["PATH", "BASH_ENV", "ENV", "SHELLOPTS", "BASHOPTS", "PS4", "GCONV_PATH"];

/// What a person might type at a gate to mean something else.
const ANSWERS: [&str; 5] = ["y", "yes", "n", "no", "deny"];

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    for (_, step, node) in subject.steps() {
        gate(reader, step, node);
        recheck(reader, subject, step, node);
        environment(reader, step, node);
    }
}

fn gate(reader: &mut Reader, step: &Step, node: &Node) {
    if step.risk().needs_gate()
        && !step.requires_approval
        && !reader.is_flawed(node, "requires_approval")
    {
        let message = format!("`{}` is {} and has no gate", step.id, step.risk());
        reader.error("missing-gate", node.at("risk"), message, "add `requires_approval: true`");
    }
    if step.is_gated() && ANSWERS.contains(&step.id.as_str()) {
        let message =
            format!("typing its id approves a step, so a gated one cannot be `{}`", step.id);
        reader.error("invalid-name", node.at("id"), message, "name it after what it does");
    }
}

fn recheck(reader: &mut Reader, subject: &Subject<'_>, step: &Step, node: &Node) {
    for (n, id) in step.recheck.iter().enumerate() {
        let place = node.at("recheck").nth(n);
        let Some(check) = subject.step_named(id) else {
            let (message, fix) = subject.no_such_step(reader, id);
            reader.error("unknown-name", place, message, fix);
            continue;
        };
        if !check.action.is_command()
            || check.writes()
            || check.is_gated()
            || check.for_each.is_some()
        {
            let fix = "name a read-only `run` or `shell` step that has no gate and no `for_each`";
            reader.error("invalid-recheck", place, format!("`{id}` cannot be rechecked"), fix);
        }
    }
}

fn environment(reader: &mut Reader, step: &Step, node: &Node) {
    let loads_code = |name: &&String| {
        CODE_VARIABLES.contains(&name.as_str())
            || name.starts_with("LD_")
            || name.starts_with("DYLD_")
    };
    for name in step.env.keys().filter(loads_code) {
        let message = format!("a runbook cannot set `{name}`, because it chooses what code runs");
        let fix = "use another name; the operator's environment decides where programs come from";
        reader.error("reserved-variable", node.at("env").at(name), message, fix);
    }
}

pub(super) fn derived_fields(reader: &mut Reader, subject: &Subject<'_>) {
    let (runbook, root) = (subject.runbook, subject.root);
    let union = capabilities_of(&runbook.steps);
    let mut holders = crate::step_nodes(root).into_iter().chain([root]);
    let is_flawed = |node| reader.is_flawed(node, "capabilities") || reader.is_flawed(node, "use");
    if runbook.capabilities != union && !holders.any(is_flawed) {
        let union: Vec<&str> = union.iter().map(Capability::as_str).collect();
        let message = "`capabilities` is not the union of the steps' capabilities";
        let fix = format!("remove it, or write `capabilities: [{}]`", union.join(", "));
        reader.error("capabilities-mismatch", root.at("capabilities"), message, fix);
    }
    let least = profile_for(&runbook.steps);
    if runbook.min_runtime_profile < least {
        let fix = format!("remove it, or write `min_runtime_profile: {least}`");
        let message = format!("these steps need at least {least}");
        reader.error("profile-too-low", root.at("min_runtime_profile"), message, fix);
    }
}
