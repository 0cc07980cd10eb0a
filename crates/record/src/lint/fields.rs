//! Fields that only make sense together, and sizes that are known before a run.

use super::Subject;
use crate::document::{Node, Reader};
use crate::{Action, Choice, Step, Template, limits};

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    for (_, step, node) in subject.steps() {
        companions(reader, step, node);
        sizes(reader, step, node);
        match &step.action {
            Action::Choose(options) => choices(reader, options, node.at("choose")),
            Action::Run(argv) | Action::Script(argv) => {
                look_alikes(reader, argv, node.at(step.action.key()))
            }
            Action::Manual(_) | Action::Agent(_) => no_output(reader, step, node),
            _ => {}
        }
    }
}

fn companions(reader: &mut Reader, step: &Step, node: &Node) {
    let mut needs = |key: &str, present: bool, companion: &str, is_error: bool| {
        let Some(place) = node.get(key).filter(|_| !present) else { return };
        if reader.is_flawed(node, companion.split(':').next().unwrap_or_default()) {
            return;
        }
        let message = format!("`{key}` has no effect without `{companion}`");
        let fix = format!("add `{companion}`, or remove `{key}`");
        if is_error {
            reader.error("misplaced-key", place, message, fix);
        } else {
            reader.warning("no-effect", place, message, fix);
        }
    };
    needs("recheck", step.is_gated() || step.recheck.is_empty(), "requires_approval: true", true);
    needs("approval_timeout", step.is_gated(), "requires_approval: true", false);
    for key in ["waves", "max_failures", "max_parallel", "delay"] {
        needs(key, step.for_each.is_some(), "for_each", true);
    }
    // Without it, each wave is one item.
    needs(
        "max_parallel",
        step.for_each.is_none() || !step.waves.is_empty(),
        "waves: [100%]",
        false,
    );
    needs("on_unmet", node.get("expect").is_some(), "expect", false);
}

/// A wiki or a word processor turns `'` and `--` into characters that YAML reads as plain text.
fn look_alikes(reader: &mut Reader, argv: &[Template], node: &Node) {
    for (n, word) in argv.iter().enumerate() {
        if let Some(first) = word.as_str().chars().next().filter(|c| "“”‘’–—\u{A0}".contains(*c))
        {
            let message =
                format!("this argument starts with {first:?}, which is passed on as it is");
            let fix = "if it was pasted from a document, type a plain quote, hyphen or space";
            reader.warning("look-alike", node.nth(n), message, fix);
        }
    }
}

fn choices(reader: &mut Reader, options: &[Choice], node: &Node) {
    if options.iter().all(|option| option.when.is_none()) {
        return;
    }
    for (n, option) in options.iter().enumerate() {
        match (n + 1 == options.len(), &option.when) {
            (true, Some(_)) => reader.error(
                "no-default-option",
                node.nth(n).at("when"),
                "the last option is the default, so it has no `when`",
                "add a last option with only `label` and `next`",
            ),
            (false, None) => reader.error(
                "option-without-when",
                node.nth(n),
                "this option has no `when`, so the ones after it could never be taken",
                "give it a `when`, or move it to the end as the default",
            ),
            _ => {}
        }
    }
}

fn no_output(reader: &mut Reader, step: &Step, node: &Node) {
    let kind = step.action.key();
    let checks = ["exit", "stdout", "matches", "not_matches"].map(|key| (key, node.get("expect")));
    let sources = step
        .capture
        .keys()
        .flat_map(|name| ["from", "select"].map(|key| (key, node.at("capture").get(name))));
    for (key, holder) in checks.into_iter().chain(sources) {
        if let Some(place) = holder.and_then(|holder| holder.get(key)) {
            let message = format!("a step with `{kind}` has no output, so `{key}` means nothing");
            let fix = "remove it; captured values are asked for, and `expect.when` can check them";
            reader.error("misplaced-key", place, message, fix);
        }
    }
}

fn sizes(reader: &mut Reader, step: &Step, node: &Node) {
    let mut arguments: Vec<(usize, &Node)> = Vec::new();
    match &step.action {
        Action::Run(argv) | Action::Script(argv) => {
            let numbered = argv.iter().enumerate();
            arguments.extend(
                numbered.map(|(n, word)| (word.as_str().len(), node.at(step.action.key()).nth(n))),
            );
        }
        Action::Shell(script) => arguments.push((script.len(), node.at("shell"))),
        _ => {}
    }
    arguments.extend(step.env.values().map(|value| (value.as_str().len(), node.at("env"))));
    for (_, place) in arguments.into_iter().filter(|(size, _)| *size > limits::ARGUMENT_BYTES) {
        let message = "this is past the limit of 120 KiB for an argument, script or variable";
        reader.error("limit", place, message, "pass long text on `stdin`");
    }
    if step.stdin.as_ref().is_some_and(|stdin| stdin.as_str().len() > limits::VALUE_BYTES) {
        let message = "this is past the limit of 1 MiB for `stdin`";
        reader.error("limit", node.at("stdin"), message, "have the command read a file");
    }
    if step.for_each.as_ref().is_some_and(|items| items.templates().len() > limits::REPEATS) {
        let message = "this is past the limit of 10,000 items";
        reader.error("limit", node.at("for_each"), message, "work in smaller batches");
    }
}
