//! How a runbook, a step and its outcome look.

use runbooks_record::{Action, Capability, Step, Value, text};
use runbooks_supervisor::report::{CallReport, StepOutcome, StepReport, Verdict};
use runbooks_supervisor::{Call, Command, Start, Work};

use super::{Page, Tone};

/// `what` says which run this is.
pub(crate) fn heading(page: &mut Page, start: &Start, what: &str) {
    let runbook = start.record.runbook();
    page.span(Tone::Strong, &runbook.title).end();
    page.field("runbook", &runbook.reference().to_string());
    page.field("hash", &start.record.hash().to_string());
    let (label, id) = what
        .split_once(' ')
        .map_or((what, String::new()), |(label, id)| (label, format!("{id}, ")));
    page.field(
        label,
        &format!(
            "{id}as {}, trust {}, profile {}",
            start.rules.operator, start.trust, start.profile
        ),
    );
    for (n, (name, value)) in start.params.iter().enumerate() {
        let value = match value {
            Value::List(items) => format!("({})", text::shell_line(items)),
            value => text::shell_word(&value.to_string()).into(),
        };
        page.field(if n == 0 { "params" } else { "" }, &format!("{name}={value}"));
    }
    for (name, hosts) in &start.groups {
        page.field("group", &format!("{name}=({})", super::items::some_of(hosts)));
    }
    if let Some(parent) = &start.parent {
        page.field("item", &format!("{} of run {}", text::shell_word(&parent.item), parent.run));
    }
    start.undoes.iter().for_each(|undone| page.field("undoes", &format!("run {undone}")));
    start.asked.trigger().into_iter().for_each(|name| page.field("trigger", name));
    if let Some(alert) = &start.asked.alert {
        let resolved = alert
            .resolved_at
            .map(|at| super::local(at).strftime(" (resolved at %F %T)").to_string());
        page.field("alert", &(alert.line() + &resolved.unwrap_or_default()));
    }
    start
        .asked
        .caller
        .iter()
        .for_each(|caller| page.field("chosen by", &format!("the agent of run {}", caller.run)));
    if let Some(bundle) = &start.runner {
        page.field("runner", &format!("{} {}", bundle.runner.name, bundle.hash));
    }
    if let Some(mechanism) = &start.confinement.sandbox {
        page.field("sandbox", &format!("{mechanism}, with no network but the Gateway"));
    }
    for gap in &start.confinement.gaps {
        page.field_in(Tone::Caution, "not P3", gap);
    }
    for note in &start.confinement.notes {
        page.field("kernel", note);
    }
    for warning in &start.warnings {
        page.field_in(Tone::Caution, "warning", warning);
    }
}

pub(crate) fn title(page: &mut Page, path: &str, step: &Step, title: Option<&str>, note: &str) {
    page.span(Tone::Strong, &format!("▸ {path}"));
    if let Some(title) = title {
        page.trusted("  ").span(Tone::Plain, title);
    }
    if step.risk.is_some() || matches!(step.action, Action::Manual(_) | Action::Steps(_)) {
        let risk = step
            .block()
            .map(|_| step.highest_risk())
            .or(step.risk)
            .map_or("manual", |risk| risk.word());
        let gated = if step.is_gated() { ", needs approval" } else { "" };
        page.trusted("  ").span(step.highest_risk().into(), &format!("[{risk}{gated}]"));
    }
    if !note.is_empty() {
        page.trusted("  ").span(Tone::Faint, note);
    }
    page.end();
}

pub(crate) fn rights<'a>(capabilities: impl IntoIterator<Item = &'a Capability>) -> String {
    let names: Vec<&str> = capabilities.into_iter().map(Capability::as_str).collect();
    if names.is_empty() { "no capability".into() } else { names.join(", ") }
}

pub(crate) fn work(page: &mut Page, work: &Work) {
    match work {
        Work::Call(one) => call(page, one),
        Work::Each { call: each, items } => {
            call(page, each);
            page.block(Tone::Plain, "  for each of ", &text::shell_line(items));
        }
        Work::Task { task } => page.block(Tone::Plain, "  ", task),
    }
}

pub(super) fn call(page: &mut Page, call: &Call) {
    let (first, rest) = match call.command {
        Command::Tool { .. } => ("  call ", "    "),
        Command::Run(_) | Command::Shell(_) | Command::Script(_) => ("  $ ", "  > "),
    };
    page.lines(Tone::Plain, first, rest, &call.command.to_string());
    for (name, value) in &call.env {
        page.block(Tone::Plain, "  env ", &format!("{name}={}", text::shell_word(value)));
    }
    if let Some(host) = &call.host {
        page.block(Tone::Plain, "  on ", host);
    }
    if let Some(cwd) = &call.cwd {
        page.block(Tone::Plain, "  in ", &text::shell_word(cwd));
    }
    if let Some(stdin) = &call.stdin {
        page.block(Tone::Plain, "  < ", stdin);
    }
}

pub(super) fn outcome(page: &mut Page, step: &StepReport) {
    let (mark, word) = match step.outcome {
        StepOutcome::Running => ("…", "running"),
        StepOutcome::Success => ("✓", "ok"),
        StepOutcome::Failed => ("✗", "failed"),
        StepOutcome::Unmet => ("✗", "unmet"),
        StepOutcome::Escalated => ("!", "escalated"),
        StepOutcome::InDoubt => ("?", "in doubt"),
        StepOutcome::Interrupted => ("-", "interrupted"),
    };
    page.span(step.outcome.into(), &format!("{mark} {word}"));
    if let Some(detail) = step.detail.as_ref().filter(|_| step.kind != "end") {
        page.span(Tone::Plain, &format!(": {detail}"));
    }
    let took = step.ended_at.and_then(|end| end.duration_since(step.started_at).try_into().ok());
    let notes: Vec<String> = [
        step.items.map(|items| format!("{} of {} items", items.done, items.total)),
        took.filter(|_| step.command.is_some() || step.items.is_some()).map(super::span),
        step.resolved_by.as_ref().map(|by| format!("resolved by {by}")),
    ]
    .into_iter()
    .flatten()
    .collect();
    if !notes.is_empty() {
        page.span(Tone::Faint, &format!(" ({})", notes.join(", ")));
    }
    page.end();
}

pub(super) fn agent_call(page: &mut Page, call: &CallReport) {
    let tone = match call.verdict {
        Verdict::Permitted => Tone::Faint,
        Verdict::Gated => Tone::Caution,
        Verdict::Denied => Tone::Bad,
    };
    page.span(tone, &format!("agent {}", call.verdict))
        .span(Tone::Plain, &format!(": {}", call.call));
    let outcome = call.outcome.map(|outcome| match &call.resolved_by {
        Some(by) => format!("{outcome}, says {by}"),
        None => outcome.to_string(),
    });
    let said = call.why.clone().or(call.result.as_ref().map(|result| text::excerpt(result)));
    if let Some(note) =
        outcome.into_iter().chain(said).reduce(|outcome, said| format!("{outcome}: {said}"))
    {
        page.span(Tone::Faint, &format!(" ({note})"));
    }
    page.end();
}
