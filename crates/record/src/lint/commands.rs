//! A step's command is no more than the step says it is.

use runbooks_command::Knowledge;

use super::Subject;
use crate::document::{Node, Reader};
use crate::{Action, Assessment, Capability, Draft, Finding, Name, Severity, Step, Template, text};

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    let knowledge = Knowledge::default();
    for (_, step, node) in subject.steps() {
        let path = &subject.path(step);
        secrets(reader, path, step, node);
        host(reader, step, node);
        scope(reader, step, node);
        let place = node.at(step.action.key());
        let Some(draft) =
            is_readable(reader, step, place).then(|| step.analyse(&knowledge)).flatten()
        else {
            continue;
        };
        if let Some(name) = draft.as_verb.first() {
            let message = format!("`{name}` would choose the program or its verb");
            reader.error(
                "value-as-program",
                place,
                message,
                "write it out; use `choose` to pick between commands",
            );
            continue;
        }
        for name in draft.parsed.iter().filter(|name| !is_constrained(subject, step, name)) {
            let message =
                format!("`{name}` will be read as code by another parser, so it needs a `pattern`");
            let fix = "give it one such as `pattern: '[a-z0-9_]+'`, or pass it as an argument or variable";
            reader.error("value-needs-pattern", place, message, fix);
        }
        // What is published stays as it is while the tables grow, so it is for the preflight to refuse.
        let severity = if subject.root.get("content_hash").is_some() {
            Severity::Warning
        } else {
            Severity::Error
        };
        claims(reader, severity, path, step, &draft.assessment, node);
        privilege(reader, severity, step, &draft, node);
    }
}

/// `cli:sudo` lifts confinement, so it must not be declared for that alone.
fn privilege(reader: &mut Reader, severity: Severity, step: &Step, draft: &Draft<'_>, node: &Node) {
    let trace = &draft.analysis.trace;
    // The preflight reads these.
    let names_a_file = !trace.scripts.is_empty()
        || trace.starts.iter().any(|start| {
            start.contains('/') || runbooks_command::is_interpreter(start) && start != "make"
        });
    if let Some(why) = step.unused_privilege([trace]).filter(|_| !names_a_file) {
        reader.report(severity, "unused-sudo", node.at("capabilities"), why.message, why.fix);
    }
}

/// Reports a command whose very program is in question.
fn is_readable(reader: &mut Reader, step: &Step, node: &Node) -> bool {
    let (place, code, message, fix) = match &step.action {
        Action::Shell(script) if script.contains(Template::OPEN) => (
            node,
            "template-in-shell",
            "a script cannot hold `${{ … }}`, because bash would read the value as code".into(),
            "pass it with `env: {NAME: '${{ … }}'}` and write \"$NAME\"".into(),
        ),
        Action::Run(argv) => match argv.first().map(Template::literal) {
            Some(None) => (
                node.nth(0),
                "value-as-program",
                "a value cannot stand for the program".into(),
                "write the program out, as `./NAME` with `cwd` if its folder is a value; use `choose` to pick between programs".into(),
            ),
            Some(Some(path)) if path.contains('/') && let Err(why) = format!("cli:{path}").parse::<Capability>() => (
                node.nth(0),
                "program-path",
                format!("`{}` cannot be a program's path", text::excerpt(path)),
                why.fix,
            ),
            Some(Some(name))
                if name.contains(':') || format!("cli:{name}").parse::<Capability>().is_err() =>
            {
                (
                    node.nth(0),
                    "invalid-value",
                    format!("`{}` is not a program's name", text::excerpt(name)),
                    "give the program and each argument as separate items".into(),
                )
            }
            _ => return true,
        },
        _ => return true,
    };
    reader.error(code, place, message, fix);
    false
}

fn claims(
    reader: &mut Reader,
    severity: Severity,
    path: &str,
    step: &Step,
    assessment: &Assessment,
    node: &Node,
) {
    let missing: Vec<&Capability> = assessment.undeclared(step).collect();
    if let Some(first) = missing.first().filter(|_| !reader.is_flawed(node, "capabilities")) {
        let message = match first.as_str().strip_prefix("cli:") {
            Some(words) => format!(
                "`{}` runs `{}`, which is not among its capabilities",
                step.id,
                words.replace(':', " ")
            ),
            None => format!("`{}` needs `{first}`, which is not among its capabilities", step.id),
        };
        reader.push(Finding {
            severity,
            ..lacking(
                "undeclared-program",
                node.at(step.action.key()).nth(0),
                message,
                path,
                step,
                &missing,
            )
        });
    }
    if step.risk.is_none() {
        return;
    }
    if let Some((risk, why)) = assessment.understated(step) {
        let gate = if risk.needs_gate() && !step.requires_approval {
            " and `requires_approval: true`"
        } else {
            ""
        };
        let message = format!("`{}` declares {}, but it is {risk}: {why}", step.id, step.risk());
        reader.report(
            severity,
            "risk-understated",
            node.at("risk"),
            message,
            format!("write `risk: {risk}`{gate}"),
        );
    } else if let Some(warning) = assessment.warning(step)
        && !reader.is_flawed(node, "env")
    {
        let fix = "check the risk yourself; `runbooks explain` shows what is understood";
        reader.warning(
            "risk-unknown",
            node.at("risk"),
            format!("in `{}`, {warning}", step.id),
            fix,
        );
    }
}

fn lacking(
    code: &'static str,
    node: &Node,
    message: String,
    path: &str,
    step: &Step,
    missing: &[&Capability],
) -> Finding {
    let all: Vec<&str> =
        step.capabilities.iter().chain(missing.iter().copied()).map(Capability::as_str).collect();
    let fix = format!("write `capabilities: [{}]` on this step", all.join(", "));
    let lacking = Some(Box::new((path.into(), missing.iter().copied().cloned().collect())));
    Finding { lacking, ..Finding::error(code, node.span.clone(), message, fix) }
}

/// Whether the author has limited what the value can be. A name that does not exist is reported elsewhere.
fn is_constrained(subject: &Subject<'_>, step: &Step, name: &Name) -> bool {
    match name {
        Name::Item => subject.runbook.constrains_item(step) != Some(false),
        name => subject.runbook.shape(name).is_none_or(|shape| shape.is_safe_as_code()),
    }
}

fn secrets(reader: &mut Reader, path: &str, step: &Step, node: &Node) {
    for (key, template) in step
        .env
        .values()
        .map(|value| ("env", value))
        .chain(step.stdin.iter().map(|text| ("stdin", text)))
    {
        for name in template.names() {
            if let Name::Secret(secret) = name
                && let Ok(needed) = format!("secret:{secret}").parse::<Capability>()
                && !step.capabilities.contains(&needed)
                && !reader.is_flawed(node, "capabilities")
            {
                let message =
                    format!("`{}` reads `{name}`, which is not among its capabilities", step.id);
                reader.push(lacking(
                    "undeclared-secret",
                    node.at(key),
                    message,
                    path,
                    step,
                    &[&needed],
                ));
            }
        }
    }
}

fn host(reader: &mut Reader, step: &Step, node: &Node) {
    let Some(host) = &step.host else { return };
    if Capability::of_host(&host.with_stand_in("x")).is_none() {
        let fix =
            "write `name` or `user@name`; a port or an IPv6 address goes in the ssh configuration";
        reader.error("invalid-value", node.at("host"), "that is not a host's name", fix);
    } else if host.literal().is_none()
        && !step.capabilities.iter().any(|c| c.as_str().starts_with("ssh:"))
    {
        let fix = "add `ssh:HOST` to its capabilities for each host that it may be, or a pattern such as `ssh:web*`";
        reader.error(
            "undeclared-program",
            node.at("host"),
            format!("`{}` declares no host", step.id),
            fix,
        );
    }
    if step.capture.values().any(|capture| capture.file().is_some()) {
        let fix = "have the command print it, and capture from stdout";
        reader.error(
            "misplaced-key",
            node.at("capture"),
            "a file on another host cannot be captured",
            fix,
        );
    }
}

/// Which scope a tool is in is for its system's definition to say, which a record does not hold.
fn scope(reader: &mut Reader, step: &Step, node: &Node) {
    let Some(tool) = step.tool() else { return };
    let system = format!("gateway:{}.", tool.name.system);
    if !step.capabilities.iter().any(|declared| declared.as_str().starts_with(&system))
        && !reader.is_flawed(node, "capabilities")
    {
        let message = format!("`{}` calls `{}`, and declares no scope of it", step.id, tool.name);
        let fix = format!("add `{system}SCOPE` to its capabilities, with the scope of that tool");
        reader.error("undeclared-program", node.at("tool").at("name"), message, fix);
    }
    if step.expect.as_ref().is_some_and(|expect| !expect.exit.is_empty()) {
        let place = node.at("expect").at("exit");
        reader.error("misplaced-key", place, "a tool has no exit code", "remove `exit`");
    }
}
