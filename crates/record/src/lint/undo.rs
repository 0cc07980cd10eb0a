//! An `undo` belongs to a write, and names a step that does nothing else.

use super::Subject;
use crate::document::{Node, Reader};
use crate::{Action, Name, Risk, Step};

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    shared_folder(reader, subject);
    for (_, step, node) in subject.steps() {
        if let Some(id) = &step.undo {
            write(reader, subject, step, id, node);
        }
        if step.is_undo {
            undo(reader, step, node);
        }
    }
}

pub(super) fn check_whole(reader: &mut Reader, subject: &Subject<'_>) {
    let has_undo = || subject.runbook.all_steps().iter().any(|(_, step)| step.undo.is_some());
    if subject.runbook.auto_undo && !reader.has_errors() && !has_undo() {
        let (message, fix) =
            ("no step has an `undo`", "give the writes one, or remove `auto_undo`");
        reader.warning("no-effect", subject.root.at("auto_undo"), message, fix);
    }
}

fn write(reader: &mut Reader, subject: &Subject<'_>, step: &Step, id: &str, node: &Node) {
    if subject.step_named(id).is_none() {
        let (message, mut fix) = subject.no_such_step(reader, id);
        if message.contains("outside") {
            fix = "move it to the end of the block, where it has the block's `item`".into();
        }
        reader.error("unknown-name", node.at("undo"), message, fix);
    }
    let is_unread = reader.is_flawed(node, "risk") || reader.is_flawed(node, step.action.key());
    if step.highest_risk() == Risk::ReadOnly && step.block().is_none() && !is_unread {
        let message = format!("`{}` changes nothing, so there is nothing to undo", step.id);
        reader.error(
            "misplaced-key",
            node.at("undo"),
            message,
            "remove `undo`, or give the step its real `risk`",
        );
    }
}

fn undo(reader: &mut Reader, step: &Step, node: &Node) {
    if matches!(step.action, Action::Choose(_) | Action::End(_)) {
        let message = format!("`{}` does nothing, so it cannot be an undo", step.id);
        return reader.error("invalid-undo", node.at("id"), message, "name a step that acts");
    }
    for key in ["next", "on_failure", "on_unmet", "max_visits", "undo"] {
        if let Some(place) = node.get(key) {
            let message = format!(
                "`{}` is an undo, which runs on its own, so `{key}` means nothing",
                step.id
            );
            reader.error(
                "invalid-undo",
                place,
                message,
                "remove it; an undo of several steps can be a block of `steps`",
            );
        }
    }
}

/// Used runbooks share `run.dir`, so one could save its backup over another's, whose undo would then restore that.
fn shared_folder(reader: &mut Reader, subject: &Subject<'_>) {
    let saves = |step: &Step| {
        let mut inside = step.used().into_iter().flat_map(|used| used.record.runbook().all_steps());
        step.for_each.is_none()
            && inside.any(|(_, step)| step.is_undo && step.names().contains(&Name::RunDir))
    };
    let mut savers = subject.steps().filter(|(_, step, _)| saves(step));
    let Some((_, first, _)) = savers.next() else { return };
    for (_, step, node) in savers {
        let message = format!(
            "the undos of `{}` and `{}` both read `run.dir`, which they share",
            first.id, step.id
        );
        reader.error(
            "invalid-undo",
            node.at("use"),
            message,
            "add `for_each: [once]`, which gives this step a folder of its own",
        );
    }
}
