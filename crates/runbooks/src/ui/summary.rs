//! How a run closes: what came of it, what it wrote, and what to type next.

use runbooks_record::{Problem, Risk, Value, text};
use runbooks_supervisor::report::{
    CallReport, DecidedBy, Outcome, Report, StepOutcome, StepReport, Verdict,
};
use runbooks_supervisor::{Gate, ItemState, Question, State, WorkFolder};

use super::{Page, Tone, items, step};
use crate::cli::Format;

/// With JSON on stdout, the words go to stderr. So does a refusal, which is an error.
pub(crate) fn print(report: &Report, format: Format) {
    let is_refused = report.outcome == Outcome::Refused;
    let mut page = if format.json || is_refused { Page::stderr() } else { Page::stdout() };
    if is_refused {
        obstacles(&mut page, "Refused. Nothing ran.", &report.refusals);
    } else {
        closing(&mut page, report);
        report.undo.iter().for_each(|undo| closing(&mut page, undo));
    }
    page.print();
    if format.json {
        super::print_json(report);
    }
}

pub(crate) fn obstacles(page: &mut Page, heading: &str, obstacles: &[Problem]) {
    page.span(Tone::Bad, heading).end();
    for obstacle in obstacles {
        page.span(Tone::Plain, &format!("- {}", obstacle.message)).end();
        page.lines(Tone::Plain, "  fix: ", "       ", &obstacle.fix);
    }
}

pub(super) fn closing(page: &mut Page, report: &Report) {
    let run = report.run.as_deref().unwrap_or_default();
    let verdict = match report.state {
        Some(state @ (State::Running | State::Waiting)) => state.word(),
        _ if report.undoes.is_none() => report.outcome.word(),
        _ if report.outcome == Outcome::Success => "undone",
        _ => "not all undone",
    };
    page.blank().span(report.outcome.into(), verdict);
    match &report.reason {
        Some(reason) => page.span(Tone::Plain, &format!(": {reason}")).end(),
        None if let Some(undone) = &report.undoes => {
            page.span(Tone::Plain, &format!(": run {undone}")).end()
        }
        None => {
            page.span(
                Tone::Plain,
                &format!(" at `{}`", report.step.as_deref().unwrap_or_default()),
            );
            // `max_failures` has let the run go on, and the first line must not hide that.
            let failed = report
                .children
                .iter()
                .filter(|child| child.ended_at.is_some() && child.state != ItemState::Succeeded)
                .count();
            if failed > 0 && report.outcome == Outcome::Success {
                page.span(Tone::Caution, &format!(", but {} failed", super::count(failed, "item")));
            }
            page.end();
        }
    }
    // A command's failure is shown as it happens, and a write's is listed below.
    if let [.., last, _] = &report.steps[..]
        && (last.kind, last.outcome, last.risk) == ("agent", StepOutcome::Failed, Risk::ReadOnly)
        && report.reason.is_none()
    {
        step::outcome(page.span(Tone::Plain, &format!("  {}  ", last.id)), last);
    }
    if let Some(body) =
        report.steps.last().filter(|last| last.kind == "end").and_then(|end| end.detail.as_ref())
    {
        page.block(Tone::Plain, "  ", body);
    }
    page.blank().field("run", &format!("{run} of {}", report.reference));
    page.field("hash", &report.content_hash.map(|hash| hash.to_string()).unwrap_or_default());
    let mut started = Vec::from_iter(report.calls.iter().filter_map(|call| call.run.as_ref()));
    started.dedup();
    for run in started {
        page.field("started", &format!("run {run}"));
    }
    items::by_outcome(page, report);
    for (n, (name, value)) in report.outputs.iter().enumerate() {
        let value = if let Value::List(list) = value {
            format!("({})", items::some_of(list))
        } else {
            text::shell_word(&value.to_string()).into()
        };
        page.field(if n == 0 { "outputs" } else { "" }, &format!("{name}={value}"));
    }
    if report.writes.is_empty() && report.unverified.is_empty() {
        page.field("writes", "none");
    }
    for (n, write) in report.writes.iter().enumerate() {
        page.span(Tone::Faint, if n == 0 { "  writes    " } else { "            " });
        step::outcome(page.span(Tone::Plain, &format!("{} [{}]  ", write.id, write.risk)), write);
    }
    if !report.unverified.is_empty() {
        let steps = report.unverified.join(", ");
        let label = if report.writes.is_empty() { "writes" } else { "" };
        page.field_in(
            Tone::Caution,
            label,
            &format!("{steps} [unverified]  declared read-only, which analysis could not confirm"),
        );
    }
    let denied = report.calls.iter().filter(|call| call.verdict == Verdict::Denied).count();
    if denied > 0 {
        page.field_in(
            Tone::Caution,
            "denied",
            &format!("{} by the agent", super::count(denied, "call")),
        );
    }
    if let Some(usage) = report.usage.filter(|usage| usage.turns > 0) {
        let cost = usage.cost.map(|cost| format!(", costing {cost}")).unwrap_or_default();
        page.field(
            "model",
            &format!(
                "{}, {} tokens{cost}",
                super::count(usage.turns as usize, "turn"),
                usage.tokens()
            ),
        );
    }
    folder(page, &report.folder);
    what_is_left(page, report);
    if !report.locks.is_empty() {
        let (locks, until) = (
            Vec::from_iter(&report.locks),
            if report.state == Some(State::Ended) { "is undone" } else { "ends" },
        );
        page.field(
            "lock",
            &format!(
                "{} {} held until the run {until}",
                items::some_of(&locks),
                if locks.len() == 1 { "is" } else { "are" }
            ),
        );
    }
    for warning in report.warnings.iter().chain(&report.no_node) {
        page.field_in(Tone::Caution, "warning", warning);
    }
    if report.undo.is_none() {
        let commands =
            Vec::from_iter(next_commands(report, run).iter().map(|line| super::at_service(line)));
        page.field_in(Tone::Strong, "next", &commands.join("\n"));
    }
}

fn folder(page: &mut Page, folder: &WorkFolder) {
    folder.commit.iter().for_each(|commit| page.field("checkout", commit));
    folder.memory_from.iter().for_each(|run| page.field("memory", &format!("from run {run}")));
    if folder.downloads > 0 {
        page.field(
            "packages",
            &format!(
                "{}, {} bytes",
                super::count(folder.downloads as usize, "request"),
                folder.downloaded_bytes
            ),
        );
    }
    if !folder.files.is_empty() {
        page.field(
            "files",
            &items::some_of(&Vec::from_iter(folder.files.iter().map(|file| &file.path))),
        );
    }
}

fn what_is_left(page: &mut Page, report: &Report) {
    if matches!(report.state, Some(State::Running | State::Waiting)) || report.undo.is_some() {
        return;
    }
    if !report.undoable.is_empty() {
        page.field_in(Tone::Caution, "to undo", &report.undoable.join(", "));
    }
    for (n, stays) in report.stays.iter().enumerate() {
        let items = if stays.items.is_empty() {
            String::new()
        } else {
            format!(" for {}", items::some_of(&stays.items))
        };
        page.field_in(
            Tone::Caution,
            if n == 0 { "stays" } else { "" },
            &format!("{}{items}: {}", stays.step, stays.why),
        );
    }
}

fn next_commands(report: &Report, run: &str) -> Vec<String> {
    let doubts = report.children.iter().filter(|child| child.state == ItemState::InDoubt);
    let mut commands = Vec::from_iter(doubts.take(20).map(|child| {
        format!("runbooks resolve {} --outcome success|failed --reason TEXT   # for {}, once you have looked", child.run, text::shell_word(&child.item))
    }));
    let is_at_rest = matches!(report.state, Some(State::Interrupted)) && report.undoes.is_none()
        || (report.state == Some(State::Ended) && report.gate.is_none());
    let undo = (commands.is_empty() && is_at_rest && !report.undoable.is_empty()).then(|| {
        let ends = if report.state == Some(State::Ended) { "" } else { "ends the run, and " };
        format!("runbooks undo {run}   # {ends}undoes {}", report.undoable.join(", "))
    });
    match (&report.undone_by, &report.parent) {
        (Some(undo), _) => commands.push(format!("runbooks report {undo}   # its undoing")),
        (_, Some(parent)) if report.state == Some(State::Interrupted) && report.resumable => {
            commands.push(format!("runbooks resume {parent}"))
        }
        _ if commands.is_empty() => commands = own_commands(report, run),
        _ => commands
            .extend((report.state != Some(State::Ended)).then(|| format!("runbooks abort {run}"))),
    }
    commands.splice(commands.len().saturating_sub(1)..commands.len().saturating_sub(1), undo);
    commands
}

fn own_commands(report: &Report, run: &str) -> Vec<String> {
    let decide = report.gate.as_ref().map(|gate| command_to_decide(run, gate));
    let abort = format!("runbooks abort {run}");
    match (report.state, decide) {
        (Some(State::InDoubt), Some(decide)) => {
            vec![format!("{decide}   # once you have looked"), abort]
        }
        (Some(State::Ended), Some(decide)) => vec![format!("{decide}   # once you have looked")],
        (Some(State::Waiting), Some(decide)) => vec![decide],
        (Some(State::Interrupted), Some(decide)) if !report.resumable => {
            vec![format!("{decide}   # its write was made, so look first"), abort]
        }
        // An item that was aborted has ended, so `resume` has nothing to try.
        (Some(State::Interrupted), Some(decide)) if has_only_aborted_items(report) => {
            vec![format!("{decide}   # `success` goes on without the aborted items"), abort]
        }
        (Some(State::Interrupted), Some(decide)) => {
            let step = report.step.as_deref().unwrap_or_default();
            vec![format!("runbooks resume {run}   # tries `{step}` again"), decide, abort]
        }
        (Some(State::Interrupted), None) => vec![format!("runbooks resume {run}"), abort],
        _ if !report.folder.files.is_empty() => vec![
            format!("runbooks report {run} --output"),
            format!("runbooks report {run} --files files-{run}"),
        ],
        _ => vec![format!("runbooks report {run} --output")],
    }
}

fn has_only_aborted_items(report: &Report) -> bool {
    let wave = report
        .children
        .last()
        .filter(|last| Some(&last.step) == report.step.as_ref())
        .map(|last| (&last.step, last.wave));
    let of_wave = report.children.iter().filter(|child| Some((&child.step, child.wave)) == wave);
    let mut troubled = of_wave.filter(|child| child.state != ItemState::Succeeded).peekable();
    troubled.peek().is_some() && troubled.all(|child| child.state == ItemState::Aborted)
}

pub(super) fn command_to_decide(run: &str, gate: &Gate) -> String {
    match gate.question {
        Question::Approval { .. } => format!("runbooks approve {run}"),
        Question::Choice { .. } => format!("runbooks resolve {run} --choose NUMBER"),
        _ => format!("runbooks resolve {run} --outcome success|failed --reason TEXT"),
    }
}

enum Line<'a> {
    Attempt(&'a StepReport),
    Call(&'a CallReport),
    Decision(String),
}

/// Every attempt, call and decision, in the order that they happened.
pub(crate) fn timeline(page: &mut Page, report: &Report) {
    let decision = |who: &DecidedBy, what: String, reason: &Option<String>| {
        let strength = who.strength.map(|strength| format!(" ({strength})")).unwrap_or_default();
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        (
            who.at,
            who.step.clone(),
            Line::Decision(format!("{what} by {}{strength}{reason}", who.by)),
        )
    };
    let approvals = report.approvals.iter().map(|approval| {
        let void = approval.void.as_ref().map(|why| format!("void, because {why}"));
        decision(&approval.who, approval.decision.to_string(), &void.or(approval.reason.clone()))
    });
    let resolutions = report.resolutions.iter().map(|it| {
        let values =
            it.values.iter().map(|(name, value)| format!(" {name}={}", text::shell_word(value)));
        decision(
            &it.who,
            format!("resolved as `{}`{}", it.outcome, String::from_iter(values)),
            &it.reason,
        )
    });
    let attempts =
        report.steps.iter().map(|step| (step.started_at, step.id.clone(), Line::Attempt(step)));
    let calls = report.calls.iter().map(|call| (call.at, call.step.clone(), Line::Call(call)));
    let mut lines: Vec<_> = approvals.chain(resolutions).chain(attempts).chain(calls).collect();
    lines.sort_by_key(|(at, ..)| *at);
    let width = lines.iter().map(|(_, id, _)| id.len()).max().unwrap_or(0);
    page.blank();
    for (at, id, line) in lines {
        page.span(Tone::Faint, &super::local(at).strftime("%F %T  ").to_string());
        page.span(Tone::Strong, &format!("{id:width$}  "));
        match line {
            Line::Call(call) => step::agent_call(page, call),
            Line::Attempt(attempt) => step::outcome(page, attempt),
            Line::Decision(decision) => page.span(Tone::Plain, &decision).end(),
        }
    }
}
