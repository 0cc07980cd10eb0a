//! Putting what awaits a person into words.

mod answers;
mod items;

use std::path::Path;

use jiff::Timestamp;
use runbooks_record::{Action, Digest, Risk, text};

use super::{Phase, Run, with_reason};
use crate::report::Verdict;
use crate::{
    CallOutcome, Command, Description, Evidence, Gate, Look, Owner, Piece, PieceKind, Question,
    Sent, State, Work,
};

const EVIDENCE_LINES: usize = 12;
pub(super) const EVIDENCE_BYTES: usize = 16 << 10;
/// Of files, of the steps inside a used runbook, and of an agent's writes.
const LISTED: usize = 5;

impl Run {
    /// Absent unless the run needs a person's word.
    pub fn describe(&self) -> Option<Description> {
        let gate = self.open();
        let mut it = match gate.map(|gate| (gate, &gate.question)) {
            Some((gate, _)) if self.is_at_set() => self.set_of_gates(gate),
            _ if self.frame.visit.waves.is_some()
                && let Phase::Stopped(stop) = &self.phase =>
            {
                self.stopped_items(&stop.why)
            }
            Some((gate, Question::Approval { work, evidence })) => {
                self.approval(gate, work, evidence)
            }
            Some((gate, Question::Task { text, .. })) => {
                let mut it = self.heading("For you to do", false);
                it.add("done", Look::Caution, listed(self.agent_writes()));
                it.add("task", Look::Exact, text);
                it.add_risk(gate.risk, false);
                it
            }
            Some((_, Question::Choice { .. })) => self.heading("For you to choose", false),
            Some((gate, Question::Doubt { why, sent })) => self.doubted(gate, why, sent),
            Some((_, Question::Stop { .. })) | None => self.stopped()?,
        };
        it.add("since", Look::Plain, time(gate.map_or(self.now.wall, |gate| gate.opened_at)));
        self.add_why_started(&mut it);
        self.add_answers(&mut it);
        Some(it)
    }

    /// The step that a person is asked about, and its title. For a set of gates, that is the children's.
    pub fn asked_about(&self) -> (String, Option<String>) {
        match self.open().filter(|_| self.is_at_set()) {
            Some(set) => (set.step.clone(), set.title.clone()),
            None => (self.position(), self.step().title.as_deref().map(|title| self.prose(title))),
        }
    }

    /// Who decided the gate and how, or what else closed it. Absent while it is open.
    pub fn what_closed(&self, gate: Digest) -> Option<String> {
        if self.open().is_some_and(|open| open.digest == gate) {
            return None;
        }
        let approvals =
            self.approvals.iter().map(|it| (&it.who, format!("{} it", it.decision), &it.reason));
        let resolutions = self
            .resolutions
            .iter()
            .map(|it| (&it.who, format!("answered `{}`", it.outcome), &it.reason));
        Some(match approvals.chain(resolutions).find(|(who, ..)| who.gate == gate) {
            Some((who, what, reason)) => {
                with_reason(format!("{} {what} at {}", who.by, time(who.at)), reason.as_deref())
            }
            None => match (self.state(), &self.resumed_by) {
                (State::Ended, _) => self
                    .reason()
                    .unwrap_or_else(|| format!("the run has ended: {}", self.outcome())),
                (_, Some(by)) => format!("nobody answered it, and {by} resumed the run"),
                (_, None) => "nobody answered it, and the run has left it".into(),
            },
        })
    }

    /// What an agent has written in this run, and what became of each write.
    pub fn agent_writes(&self) -> Vec<String> {
        let calls = self.calls.iter().enumerate();
        let writes = calls
            .filter(|(_, call)| call.verdict == Verdict::Permitted && call.risk > Risk::ReadOnly);
        let told = writes.filter_map(|(index, call)| {
            if let (Some(run), None | Some(CallOutcome::Unknown)) = (&call.run, call.outcome) {
                return Some(format!(
                    "This began run {run}; make the same call to wait for its result: {}",
                    call.call
                ));
            }
            let how = match (call.outcome?, &call.resolved_by) {
                (CallOutcome::Done, None) => "Already done in this run, so not to be repeated",
                (CallOutcome::Done, Some(_)) => {
                    "A person found that this had its effect, so it is not to be repeated"
                }
                (CallOutcome::Failed, Some(_)) => {
                    "A person found that this had no effect, so it is still to be done"
                }
                (CallOutcome::Failed, None)
                    if self.frame.visit.failed.values().any(|it| *it == index) =>
                {
                    "This failed, and the task is not done until it works"
                }
                _ => return None,
            };
            Some(format!("{how}: {}", call.call))
        });
        told.collect()
    }

    fn heading(&self, heading: &'static str, is_grave: bool) -> Description {
        let mut it = Description::new(heading, is_grave);
        it.add(
            "item",
            Look::Exact,
            self.start
                .parent
                .as_ref()
                .map(|parent| text::shell_word(&parent.item))
                .unwrap_or_default(),
        );
        if let Some(Piece { kind: PieceKind::Undo(write), values, .. }) =
            self.start.pieces.get(self.pieces_done)
        {
            let item = values
                .item
                .as_ref()
                .filter(|_| self.start.parent.is_none())
                .map(|item| format!(" for {}", text::shell_word(item)));
            it.add(
                "undoes",
                Look::Plain,
                format!("`{write}`{} of run {}", item.unwrap_or_default(), self.start.origin()),
            );
        }
        let body = self.step().body.as_deref().map(|body| self.prose(body));
        it.add("note", Look::Plain, body.unwrap_or_default());
        it
    }

    fn approval(&self, gate: &Gate, work: &Work, evidence: &[Evidence]) -> Description {
        let mut it = self.heading("Approval needed", gate.risk.needs_gate());
        for check in evidence {
            let title = check.title.as_ref().map(|title| format!(": {}", text::escape_line(title)));
            it.add("recheck", Look::Plain, format!("{}{}", check.step, title.unwrap_or_default()));
            it.add(
                "",
                Look::Output,
                check.output.as_deref().map_or("(it has not run yet)".into(), tail),
            );
        }
        it.add("script", Look::Exact, self.step().script().unwrap_or_default());
        it.add("files", Look::Plain, self.files(gate));
        let changes = gate.snapshot.changes.as_deref();
        if let Some(changes) = changes {
            it.add("diff", Look::Diff, changes.diff.trim_end_matches('\n'));
            it.add("changes", Look::Exact, &changes.summary);
            it.add("base", Look::Plain, &changes.base);
        }
        it.add_target(&gate.snapshot.target);
        it.add("in", Look::Plain, self.starts_in(work).unwrap_or_default());
        self.add_work(&mut it, work);
        let mut inside = self.step().inner().map(|inner| inner.all_steps()).unwrap_or_default();
        inside.retain(|(_, step)| step.writes() && !step.is_undo);
        inside.sort_by_key(|(_, step)| std::cmp::Reverse(step.risk()));
        let inside = inside.iter().map(|(path, step)| {
            let gate =
                if step.is_gated() { "which asks again" } else { "which does not ask again" };
            format!("{path} ({}), {gate}", step.risk())
        });
        it.add("writes", Look::Plain, listed(inside.collect()));
        it.add_risk(gate.risk, work.call().is_some() && gate.snapshot.warnings.is_empty());
        let of_changes =
            changes.into_iter().flat_map(|changes| changes.hazards.iter().chain(&changes.cautions));
        gate.snapshot
            .warnings
            .iter()
            .chain(of_changes)
            .for_each(|warning| it.add("warning", Look::Caution, warning));
        it.add(
            "warning",
            Look::Caution,
            self.piece().and_then(|piece| piece.caution.clone()).unwrap_or_default(),
        );
        it
    }

    fn doubted(&self, gate: &Gate, why: &str, sent: &Sent) -> Description {
        let mut it = self.heading("In doubt", true);
        if !matches!(self.step().action, Action::Manual(_)) {
            it.add_target(&sent.target);
        }
        if let Some(work) = &sent.work {
            it.add("script", Look::Exact, self.step().script().unwrap_or_default());
            it.add("in", Look::Plain, self.starts_in(work).unwrap_or_default());
            self.add_work(&mut it, work);
        }
        it.add("began", Look::Plain, time(sent.sent_at));
        it.add_risk(gate.risk, false);
        self.add_errors(&mut it);
        let why = match sent.call.and_then(|index| self.calls[index].outcome) {
            Some(CallOutcome::Done) => {
                format!("{why}. That was reported as done, and whoever goes on must know of it")
            }
            _ => format!("{why}, so it may or may not have had its effect"),
        };
        it.add("why", Look::Stress, why);
        it
    }

    fn stopped(&self) -> Option<Description> {
        let is_stranded = self.state() == State::Interrupted
            && self.mode().owner == Owner::Service
            && self.wake_at().is_none();
        let why = match &self.phase {
            Phase::Stopped(stop) => stop.why.clone(),
            _ => self.reason().filter(|_| is_stranded)?,
        };
        let mut it = self.heading("Stopped", false);
        if let Some((_, target)) =
            self.attempt.sent.as_ref().filter(|(_, target)| !target.is_empty())
        {
            it.add_target(target);
        }
        if let Ok(work) = self.render_work() {
            it.add("in", Look::Plain, self.starts_in(&work).unwrap_or_default());
            self.add_work(&mut it, &work);
            it.add_risk(self.step().highest_risk(), false);
        }
        it.add("done", Look::Caution, listed(self.agent_writes()));
        self.add_errors(&mut it);
        it.add("why", Look::Stress, why);
        Some(it)
    }

    fn add_work(&self, it: &mut Description, work: &Work) {
        it.add_work(work);
        let Some(Command::Tool { name, args }) = work.call().map(|call| &call.command) else {
            return;
        };
        let system = self.start.environment.system(&name.system);
        if let Some((git, branch)) =
            system.and_then(|it| it.git()).zip(args.get("branch").and_then(|it| it.as_str()))
        {
            it.add(
                "pushes",
                Look::Plain,
                format!("one commit, to the new branch {}", git.branch(branch)),
            );
        }
        let declared = system.and_then(|it| it.declared());
        let params =
            declared.iter().filter_map(|all| all.get(&*name.tool)).flat_map(|it| &it.params);
        let defaults = params
            .filter(|(name, _)| !args.contains_key(*name))
            .filter_map(|(name, param)| Some(format!("{name}: {}", param.default.as_ref()?)));
        it.add("defaults", Look::Exact, Vec::from_iter(defaults).join("\n"));
    }

    fn add_errors(&self, it: &mut Description) {
        let entry = self.attempt.entry.map(|entry| &self.steps[entry]);
        it.add(
            "errors",
            Look::Output,
            entry.and_then(|entry| entry.stderr_tail.clone()).unwrap_or_default(),
        );
    }

    fn files(&self, gate: &Gate) -> String {
        let programs = &self.start.environment.programs;
        let is_program = |path: &&String| programs.values().any(|program| program.path == **path);
        let files = Vec::from_iter(gate.snapshot.files.keys().filter(|path| !is_program(path)));
        let (shown, rest) = files.split_at(files.len().min(LISTED));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        match shown {
            [] => String::new(),
            _ => format!("{}{more}; a change voids the approval", text::shell_line(shown)),
        }
    }

    /// Where the command starts.
    fn starts_in(&self, work: &Work) -> Option<String> {
        let (call, base) = (work.call()?, Path::new(&self.start.environment.cwd));
        let folder = match (&call.command, &call.host, &call.cwd) {
            (Command::Tool { .. }, ..) => return None,
            (_, Some(_), cwd) => cwd.as_ref()?.into(),
            (_, None, Some(cwd)) => base.join(cwd),
            (_, None, None) => base.to_owned(),
        };
        Some(text::shell_word(&folder.to_string_lossy()).into())
    }
}

fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > LISTED + 1 {
        let more = lines.split_off(LISTED).len();
        lines.push(format!("and {more} more"));
    }
    lines.join("\n")
}

fn tail(output: &str) -> String {
    let end = &output[output.ceil_char_boundary(output.len().saturating_sub(EVIDENCE_BYTES))..];
    let shown = Vec::from_iter(end.lines());
    let shown = &shown[shown.len().saturating_sub(EVIDENCE_LINES)..];
    match output.lines().count() - shown.len() {
        0 if end.len() == output.len() => shown.join("\n"),
        0 => format!("…{}", shown.join("\n")),
        skipped => format!("({skipped} earlier lines)\n{}", shown.join("\n")),
    }
}

pub(super) fn time(at: Timestamp) -> String {
    at.strftime("%F %T UTC").to_string()
}
