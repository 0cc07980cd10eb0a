//! A run as Markdown, for a postmortem.

use std::collections::HashMap;

use jiff::Timestamp;
use runbooks_record::markdown::{block, code};
use runbooks_record::{Digest, text};
use runbooks_store::{Entry, Replayed};
use runbooks_supervisor::report::{CallReport, DecidedBy, Report, StepReport, Verdict};
use runbooks_supervisor::{Answer, Call, Effect, Event, Kept, Question, Run, State, Work};

/// What happened, in the journal's order, which holds even if the clock was set back.
#[derive(Default)]
pub struct Timeline {
    with_output: bool,
    lines: Vec<(Timestamp, Line)>,
    /// The blocks under each attempt, by its place in the report.
    blocks: Vec<String>,
    /// What the report lacks about the command that was last dispatched.
    input: Option<(String, String)>,
    opened: HashMap<Digest, Timestamp>,
    /// What each attempt's agent printed.
    said: HashMap<usize, String>,
}

/// How an attempt, a call or an approval turned out is known only later, from the report.
enum Line {
    Attempt(usize),
    Call,
    Approval,
    Resolution { settles: &'static str },
    Said(String),
}

impl Timeline {
    pub fn new(with_output: bool) -> Self {
        Self { with_output, ..Self::default() }
    }

    /// `run` is as it was just before `entry`.
    pub fn note(&mut self, run: &Run, entry: &Entry) {
        self.catch_up(run);
        let at = || code(&run.position());
        let line = match &entry.event {
            Event::Dispatched { .. } => return self.input = input(run),
            Event::Finished { attempt, observation } => {
                let item = attempt.item.map(|n| format!(" of item {}", n + 1)).unwrap_or_default();
                self.keep(run, &attempt.step, &format!("Output{item}"), &observation.stdout);
                return self.keep(
                    run,
                    &attempt.step,
                    &format!("Errors{item}"),
                    &observation.stderr,
                );
            }
            Event::Said { output } => return self.overhear(run, output),
            Event::Completed { output, reason, .. } => {
                self.overhear(run, output);
                Line::Said(format!("The agent reported on {}{}", at(), because(reason)))
            }
            Event::Proposed { .. } => Line::Call,
            Event::Decided(decision) => match (&decision.answer, run.open().map(|it| &it.question))
            {
                (Answer::Approve | Answer::Deny { .. }, _) => Line::Approval,
                (_, Some(Question::Doubt { .. })) => {
                    Line::Resolution { settles: "settled the doubt at" }
                }
                (_, Some(Question::Stop { .. })) => {
                    Line::Resolution { settles: "ruled on the stop at" }
                }
                _ => Line::Resolution { settles: "answered" },
            },
            Event::Expired => Line::Said(format!("**Time ran out** at {}", at())),
            Event::Voided { why } => {
                Line::Said(format!("**Approval void** at {}: {}", at(), code(why)))
            }
            Event::Blocked { why } => Line::Said(format!("**Blocked** at {}: {}", at(), code(why))),
            Event::Interrupted { cause } => {
                Line::Said(format!("**Interrupted** at {}: {}", at(), cause.explanation()))
            }
            Event::ItemStarted { .. } | Event::GatesGathered { .. } => return,
            Event::ItemReported { run: id, standing, .. } => {
                let Some(child) = run.child(id).filter(|child| child.state != standing.state)
                else {
                    return;
                };
                let state = standing.state.word().replace('_', " ");
                Line::Said(format!(
                    "Item {} of {} **{state}**, in run {}{}",
                    code(&child.item),
                    code(&child.step),
                    code(id),
                    because(&standing.reason)
                ))
            }
            Event::Released { why } => {
                Line::Said(format!("**Ended with its parent**: {}", code(why)))
            }
            Event::UndoStarted { run, by, .. } => {
                Line::Said(format!("**Undoing** began in run {}, for {}", code(run), code(by)))
            }
            Event::Upgraded { .. } => {
                Line::Said("A newer release of runbooks took the run up".into())
            }
            Event::AgentStayed => Line::Said("The agent went on".into()),
            Event::Rebound { by, variables } => {
                let names = Vec::from_iter(variables.keys().map(|name| code(name)));
                Line::Said(format!("{} gave a new value to {}", code(by), names.join(", ")))
            }
            Event::RunbookCalled { run, .. } => {
                Line::Said(format!("The agent's call is run {}", code(run)))
            }
            Event::AlertChanged { resolved_at: Some(_) } => {
                Line::Said("**The alert resolved**".into())
            }
            Event::AlertChanged { resolved_at: None } => {
                Line::Said("**The alert fired again**".into())
            }
            Event::Resumed { by } => Line::Said(format!("**Resumed** by {}", code(by))),
            Event::Aborted { by, reason } => {
                Line::Said(format!("**Aborted** by {}{}", code(by), because(reason)))
            }
            Event::FolderSetUp { commit: Some(commit), .. } => {
                Line::Said(format!("Checked out {}", code(commit)))
            }
            Event::FolderSetUp { .. }
            | Event::FilesKept { .. }
            | Event::Downloaded { .. }
            | Event::Started(_)
            | Event::GateOpened { .. }
            | Event::HandedOver
            | Event::CallEnded { .. }
            | Event::ModelUsed(_) => return,
        };
        self.lines.push((entry.at.wall, line));
    }

    /// Notes the attempts and the question that the previous entry led to.
    fn catch_up(&mut self, run: &Run) {
        for (n, step) in run.steps().iter().enumerate().skip(self.blocks.len()) {
            let input = self.input.take_if(|(id, _)| *id == step.id).map(|(_, input)| input);
            self.lines.push((step.started_at, Line::Attempt(n)));
            self.blocks.push(input.unwrap_or_default());
        }
        let Some(gate) = run.open().filter(|gate| !self.opened.contains_key(&gate.digest)) else {
            return;
        };
        let step = code(&gate.step);
        let said = match &gate.question {
            Question::Approval { work, .. } => {
                let target =
                    gate.snapshot.target.iter().map(|(key, it)| code(&format!("{key}={it}")));
                let target: String = target.map(|it| format!(" {it}")).collect();
                let on = if target.is_empty() { "" } else { ", on" };
                let asked = match &**work {
                    Work::Call(call) | Work::Each { call, .. } => call.command.to_string(),
                    Work::Task { task } => task.clone(),
                };
                let asked = code(&text::excerpt_of(&asked, 200));
                format!("{step} asked for approval of {asked} ({}){on}{target}", gate.risk)
            }
            Question::Task { .. } | Question::Choice { .. } => format!("{step} asked a person"),
            Question::Doubt { why, .. } => format!("**In doubt** at {step}: {}", code(why)),
            Question::Stop { why } => format!("**Stopped** at {step}: {}", code(why)),
        };
        self.opened.insert(gate.digest, run.changed_at());
        self.lines.push((run.changed_at(), Line::Said(said)));
    }

    fn overhear(&mut self, run: &Run, kept: &Kept) {
        let attempt = run.steps().iter().rposition(|it| it.kind == "agent");
        if let Some(attempt) = attempt.filter(|_| self.with_output && !kept.is_empty()) {
            *self.said.entry(attempt).or_default() += &kept.to_string();
        }
    }

    fn keep(&mut self, run: &Run, step: &str, label: &str, kept: &Kept) {
        let attempt = run.steps().iter().rposition(|it| it.id == step);
        let blocks = attempt.and_then(|n| self.blocks.get_mut(n));
        if let Some(blocks) = blocks.filter(|_| self.with_output && !kept.is_empty()) {
            *blocks += &labelled(label, &kept.to_string());
        }
    }

    pub fn render(mut self, replayed: &Replayed) -> String {
        self.catch_up(&replayed.run);
        let report = replayed.run.report();
        let mut page = overview(replayed, &report) + "\n### Timeline (UTC)\n\n";
        let (mut calls, mut approvals, mut resolutions) =
            (report.calls.iter(), report.approvals.iter(), report.resolutions.iter());
        for (at, line) in &self.lines {
            let line = match line {
                Line::Attempt(n) => {
                    let said = self.said.get(n).map(|said| labelled("The agent said", said));
                    Some(attempt(&report.steps[*n]) + &self.blocks[*n] + &said.unwrap_or_default())
                }
                Line::Call => calls.next().map(call),
                Line::Approval => approvals.next().map(|it| {
                    let void = it.void.as_ref().map(|why| format!("; never used: {}", code(why)));
                    let how = self.decision(&it.who, it.decision.word(), "");
                    format!("{how}{}{}", because(&it.reason), void.unwrap_or_default())
                }),
                Line::Resolution { settles } => resolutions.next().map(|it| {
                    let values = it
                        .values
                        .iter()
                        .map(|(name, value)| format!(" {}", code(&format!("{name}={value}"))));
                    let outcome = format!(" as {}{}", code(&it.outcome), String::from_iter(values));
                    self.decision(&it.who, settles, &outcome) + &because(&it.reason)
                }),
                Line::Said(said) => Some(said.clone()),
            };
            page.extend(line.map(|line| format!("- {} · {}\n", time(*at), line.trim_end())));
        }
        page += "\n### Writes\n\n";
        if report.writes.is_empty() && report.unverified.is_empty() {
            page += "None.\n";
        }
        for write in &report.writes {
            page += &format!("- {} · {}", time(write.started_at), attempt(write));
        }
        for step in &report.unverified {
            page += &format!(
                "- {} is **unverified**: it is declared read-only, which analysis could not confirm\n",
                code(step)
            );
        }
        page
    }

    fn decision(&self, who: &DecidedBy, verb: &str, outcome: &str) -> String {
        let strength = who.strength.map_or("name only", |strength| strength.word());
        let key = who.key.as_ref().map(|key| format!(", key {}", code(key))).unwrap_or_default();
        let wait = self.opened.get(&who.gate).map(|opened| between(*opened, who.at));
        let wait = wait.map(|wait| format!(" after {wait}")).unwrap_or_default();
        let (by, step) = (code(&who.by), code(&who.step));
        format!("{by} **{verb}** {step}{outcome}{wait} ({strength}{key})")
    }
}

fn overview(Replayed { run, head }: &Replayed, report: &Report) -> String {
    let (start, step) = (run.start(), code(&run.position()));
    let (outcome, until) = match run.state() {
        State::Ended => (format!("**{}** at {step}", report.outcome), "Ended"),
        state => {
            (format!("**not ended**, {} at {step}", state.word().replace('_', " ")), "Last entry")
        }
    };
    let why = run.why();
    let params =
        report.params.iter().map(|(name, it)| code(&format!("{name}={}", serde_json::json!(it))));
    let denied = report.calls.iter().filter(|call| call.verdict == Verdict::Denied).count();
    let runner = report.runner.as_deref().zip(report.runner_hash);
    let until_at = run.ended_at().unwrap_or(run.changed_at());
    let took = between(run.started_at(), until_at);
    let facts = [
        ("Outcome", Some(outcome + &because(&why))),
        (
            "Runbook",
            Some(format!("{}, {}", code(&report.reference), code(&start.record.runbook().title))),
        ),
        ("Content hash", Some(format!("`{}`", start.record.hash()))),
        ("Runner", runner.map(|(name, hash)| format!("{}, `{hash}`", code(name)))),
        ("Parameters", params.reduce(|all, next| all + ", " + &next)),
        (
            "Started by",
            Some(format!("{} on {}", code(&report.operator), code(&start.environment.host))),
        ),
        (
            "Trigger",
            report.trigger.map(|kind| {
                report
                    .trigger_name
                    .as_ref()
                    .map_or(kind.to_string(), |name| format!("{kind}, {}", code(name)))
            }),
        ),
        ("Alert", report.alert.as_ref().map(|alert| code(&alert.line()))),
        (
            "Chosen by",
            report.caller.as_ref().map(|caller| format!("the agent of run {}", code(&caller.run))),
        ),
        ("Started", Some(format!("{} UTC", time(run.started_at())))),
        (until, Some(format!("{} UTC, after {took}", time(until_at)))),
        ("Profile and trust", Some(format!("{}, {}", start.profile, start.trust))),
        (
            "Agent's calls",
            report.calls.first().map(|_| format!("{}, with {denied} denied", report.calls.len())),
        ),
        ("Journal head", Some(code(head))),
    ];
    let warnings = report.warnings.iter().map(|warning| ("Warning", Some(code(warning))));
    let facts = facts.into_iter().chain(warnings);
    let facts = facts.filter_map(|(label, fact)| Some(format!("- **{label}:** {}\n", fact?)));
    format!("## Run {}\n\n{}", code(&start.run), facts.collect::<String>())
}

fn attempt(step: &StepReport) -> String {
    let notes = [
        Some(format!("attempt {}", step.attempt)),
        step.recheck.then(|| "checked again after the approval".into()),
        Some(step.risk.to_string()),
        step.items.map(|items| format!("{} of {} items", items.done, items.total)),
        step.ended_at.map(|end| between(step.started_at, end)),
        step.resolved_by.as_ref().map(|by| format!("resolved by {}", code(by))),
    ];
    let (id, outcome) = (code(&step.id), step.outcome.word().replace('_', " "));
    if step.kind == "end" {
        return format!("Reached {id}: **{outcome}**\n");
    }
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let command = step.command.as_ref().map(|command| block("  ", command)).unwrap_or_default();
    let seen = step.resolved_by.as_ref().and(step.detail.as_ref()).map_or("", |_| ". Before that");
    format!("{id} ({notes}): **{outcome}**{seen}{}\n{command}", because(&step.detail))
}

fn call(call: &CallReport) -> String {
    let verdict = match (call.verdict, call.outcome) {
        (Verdict::Denied, _) => "**denied**".into(),
        (verdict, None) => verdict.to_string(),
        (verdict, Some(outcome)) => format!("{verdict}, {}", outcome.word().replace('_', " ")),
    };
    let (text, step) = (code(&call.call), code(&call.step));
    format!(
        "The agent's call {text} in {step} ({}): {verdict}{}",
        call.risk,
        because(&call.why.clone().or(call.result.clone()))
    )
}

/// The step that is about to be dispatched, and what its command line does not show.
fn input(run: &Run) -> Option<(String, String)> {
    let Effect::Dispatch(order) = run.effect() else { return None };
    let (Call { host, cwd, stdin, env, .. }, items) = match (run.work(), order.attempt.item) {
        (Some(Work::Each { call, items }), Some(_)) => (call, items.join("\n")),
        _ => (&order.call, String::new()),
    };
    let env = env.iter().map(|(name, value)| format!("{name}={}\n", text::shell_word(value)));
    let parts = [
        ("Host", host.clone().unwrap_or_default()),
        ("Folder", cwd.clone().unwrap_or_default()),
        ("Variables", env.collect()),
        ("Input", stdin.clone().unwrap_or_default()),
        ("Items", items),
    ];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty());
    Some((order.attempt.step.clone(), parts.map(|(label, text)| labelled(label, text)).collect()))
}

fn labelled(label: &str, text: &str) -> String {
    format!("  {label}:\n{}", block("  ", text))
}

fn because(reason: &Option<String>) -> String {
    reason.as_ref().map(|reason| format!(": {}", code(reason.trim()))).unwrap_or_default()
}

fn time(at: Timestamp) -> String {
    at.strftime("%F %T").to_string()
}

fn between(start: Timestamp, end: Timestamp) -> String {
    runbooks_record::span(end.duration_since(start).try_into().unwrap_or_default())
}
