//! Letting a command start, and accounting for how it ended.

use std::time::Duration;

use runbooks_record::{Assessment, Route, Step, Value, limits, text};

use super::routing::{Outcome, unmet_route};
use super::{OnResume, Phase, Run, Stop};
use crate::report::StepOutcome;
use crate::values::Captures;
use crate::{
    AttemptId, Call, Edition, Exit, Mishap, Observation, Order, Permit, Question, Reading, Refusal,
    Snapshot, Work,
};

impl Run {
    /// Sets up the attempt's next move: a recheck, its command, its next item or its task.
    pub(super) fn continue_attempt(&mut self) -> Result<(), String> {
        if let Some(&index) = self.attempt.rechecks.front() {
            let step = &self.frame.runbook.steps[index];
            let id = AttemptId {
                step: self.path(&step.id),
                number: self.next_number(&step.id),
                item: None,
            };
            let mut order = Order::render(&self.frame.runbook, index, id, self.values())?;
            order.recheck_for = Some(self.step().id.clone());
            self.phase = Phase::Ready(Box::new(order));
            return Ok(());
        }
        let is_first_move = self.attempt.entry.is_none();
        if self.attempt.approval.is_some()
            && self.attempt.task.is_none()
            && !self.work_is_unchanged()?
        {
            let culprit = if is_first_move { "a recheck" } else { "an earlier item" };
            self.void_approval(&format!("{culprit} changed a value that the command uses"));
            return Ok(());
        }
        // No event starts these, so nothing else would judge the deadline after their rechecks.
        let starts_unasked = self.is_for_agent() || self.step().inner().is_some();
        if starts_unasked && self.check_approval(None) == Err(Refusal::Late) {
            self.expire_approval();
            return Ok(());
        }
        if self.is_for_agent() {
            return self.hand_over();
        }
        if self.step().inner().is_some() {
            return self.enter();
        }
        if let Some(Work::Task { task }) = &self.attempt.work {
            let captures =
                self.step().capture.iter().map(|(name, c)| (name.clone(), c.spec.clone()));
            self.phase =
                Phase::Asking(Question::Task { text: task.clone(), captures: captures.collect() });
            return Ok(());
        }
        let item = self.current_item();
        let id = AttemptId {
            step: self.path(&self.step().id),
            number: self.attempt.number,
            item: item.map(|_| self.frame.visit.items_done),
        };
        let values = self.values().with_item(item);
        let mut order = Order::render(&self.frame.runbook, self.frame.current, id, values)?;
        if item.is_some() {
            order.timeout = order.timeout.saturating_sub(self.attempt.time_spent);
            order.keep = order.keep.saturating_sub(self.attempt.bytes_kept) / 2;
            if order.timeout.is_zero() {
                self.conclude(Outcome::Failed("it timed out between items".into()));
                return Ok(());
            }
        }
        self.phase = Phase::Ready(Box::new(order));
        Ok(())
    }

    fn work_is_unchanged(&self) -> Result<bool, String> {
        let step = self.step();
        // Part-way through a list the items are frozen, but the step's own captures are not.
        if let (Some(Work::Each { call, .. }), Some(_)) = (&self.attempt.work, self.attempt.entry) {
            return Ok(*call == Call::render_each(step, self.values())?);
        }
        let same_items = match (&step.for_each, &self.frame.visit.items) {
            (Some(source), Some(frozen)) if self.frame.visit.items_done == 0 => {
                self.values().items(source)? == *frozen
            }
            _ => true,
        };
        Ok(same_items && self.attempt.work == Some(self.render_work()?))
    }

    /// The preflight judged the record. This judges a call that one of its steps became.
    pub fn admit(&self, step: &Step, assessment: &Assessment) -> Result<(), Refusal> {
        let excess = assessment.excess(step, &self.start.allowlist);
        excess.map_or_else(|| self.check_count(assessment), Err).map_err(Refusal::Blocked)
    }

    /// A target that has moved stops any step, and voids an approval that has been given.
    pub fn drifted(&self, why: String) -> Refusal {
        if self.step().is_gated() && matches!(self.phase, Phase::Ready(_)) {
            Refusal::Void(why)
        } else {
            Refusal::Blocked(why)
        }
    }

    pub(super) fn block(&mut self, why: &str) -> Result<(), Refusal> {
        let awaits_agent = matches!(self.phase, Phase::Working) && !self.is_in_flight();
        if !(awaits_agent
            || matches!(self.phase, Phase::Ready(_) | Phase::Asking(_) | Phase::Rolling))
            || self.has_active_children()
        {
            return Err(Refusal::OutOfTurn);
        }
        self.stop(why.to_owned(), OnResume::NewAttempt);
        Ok(())
    }

    pub(super) fn dispatch(
        &mut self,
        id: &AttemptId,
        assessment: &Assessment,
        snapshot: Option<&Snapshot>,
    ) -> Result<Permit, Refusal> {
        let order = match &self.phase {
            Phase::Ready(order) if order.attempt == *id => order.clone(),
            _ => return Err(Refusal::OutOfTurn),
        };
        self.admit(order.step(), assessment)?;
        let is_recheck = order.recheck_for.is_some();
        if self.step().is_gated() {
            self.check_approval((!is_recheck).then_some(snapshot))?;
        } else if let Some(why) = unseen_hazard(snapshot) {
            return Err(Refusal::Blocked(why));
        }
        if is_recheck {
            let entry = self.record_attempt(order.step(), StepOutcome::Running);
            entry.describe(Some(&Work::Call(order.call.clone())));
            entry.recheck = true;
        } else if self.attempt.entry.is_none() {
            self.begin_entry(order.step());
        }
        let entry = if is_recheck { self.steps.len().checked_sub(1) } else { self.attempt.entry };
        if let Some(entry) =
            entry.filter(|_| !order.step().writes() && !assessment.unknown.is_empty())
        {
            self.steps[entry].unverified = true;
        }
        self.count_call(assessment);
        self.attempt.has_open_item = !is_recheck;
        if !is_recheck {
            self.attempt.sent = Some((
                self.now.wall,
                snapshot.map(|snapshot| snapshot.target.clone()).unwrap_or_default(),
            ));
        }
        self.has_written |= order.step().writes();
        self.pause = None;
        self.phase = Phase::Running(order.clone());
        Ok(Permit(
            Order { tree: snapshot.and_then(Snapshot::tree).map(String::from), ..*order }.into(),
        ))
    }

    /// `snapshot` is `None` for a move that the approval's snapshot does not describe.
    pub(super) fn check_approval(
        &self,
        snapshot: Option<Option<&Snapshot>>,
    ) -> Result<(), Refusal> {
        let approval = self.attempt.approval.as_ref().ok_or(Refusal::OutOfTurn)?;
        // A list is one attempt: once begun, it may outlast the gate, and change files it named.
        let is_first_move = self.attempt.entry.is_none();
        if is_first_move && approval.deadline.has_passed(self.now) {
            return Err(Refusal::Late);
        }
        let difference = match snapshot {
            None => None,
            Some(None) => Some("its target was not looked at again".into()),
            Some(Some(snapshot)) => {
                approval.snapshot.difference(snapshot, is_first_move && !approval.is_of_set)
            }
        };
        difference.map_or(Ok(()), |why| Err(Refusal::Void(why)))
    }

    pub(super) fn void(&mut self, why: &str) -> Result<(), Refusal> {
        if self.attempt.approval.is_none()
            || !matches!(self.phase, Phase::Ready(_) | Phase::Asking(_))
        {
            return Err(Refusal::OutOfTurn);
        }
        self.void_approval(why);
        Ok(())
    }

    fn void_approval(&mut self, why: &str) {
        self.abandon_attempt(why);
        if self.frame.visit.items_done == 0 {
            self.frame.visit.items = None;
        }
        let why = format!("its approval is void, because {why}");
        self.phase = Phase::Stopped(Stop {
            why,
            gate: None,
            on_resume: OnResume::NewAttempt,
            is_failure: false,
        });
    }

    pub(super) fn finish(&mut self, id: &AttemptId, seen: &Observation) -> Result<(), Refusal> {
        let order = match &self.phase {
            Phase::Running(order) if order.attempt == *id => order.clone(),
            _ => return Err(Refusal::OutOfTurn),
        };
        let step = order.step();
        let entry = match order.recheck_for {
            Some(_) => self.steps.len() - 1,
            None => self.attempt.entry.ok_or(Refusal::OutOfTurn)?,
        };
        self.steps[entry].observe(seen);
        if let Some(output) = self.frame.outputs.get_mut(&step.id) {
            *output = Some(seen.stdout.to_string());
        }
        let was_cut_off = matches!(seen.exit, Exit::Stopped | Exit::Lost)
            && (self.interruption.is_some() || self.aborting.is_some());
        if was_cut_off && !step.writes() {
            // The check said nothing either way, so a resume simply makes it again.
            self.close_entry(entry, step, &Outcome::Unknown(seen.exit.to_string()));
            self.steps[entry].outcome = StepOutcome::Interrupted;
            self.phase = Phase::Due;
            return Ok(());
        }
        let outcome = self.judge(step, seen, order.recheck_for.is_none());
        if order.recheck_for.is_some() {
            self.close_entry(entry, step, &outcome);
            self.after_recheck(step, outcome);
        } else {
            self.attempt.time_spent += Duration::from_millis(seen.millis);
            self.attempt.bytes_kept += seen.stdout.size() + seen.stderr.size();
            self.conclude(outcome);
        }
        Ok(())
    }

    fn judge(&mut self, step: &Step, seen: &Observation, is_current: bool) -> Outcome {
        let gathers = is_current && self.frame.visit.items_done > 0;
        if !gathers {
            self.frame.captures.remove(&step.id);
        }
        if let Some(outcome) =
            (self.edition > Edition::First).then(|| beyond_its_exit(step, seen)).flatten()
        {
            return outcome;
        }
        match (&seen.exit, &seen.reading) {
            // In the first edition a step went on after a refusal.
            (Exit::Code(_), _) if !seen.denied.is_empty() => Outcome::Failed(refused(seen)),
            (Exit::Code(code), _) if !step.accepts_exit(*code) => {
                Outcome::Failed(seen.exit.to_string())
            }
            (Exit::Code(_), Reading::Failed(why)) => Outcome::Unread(why.clone()),
            (Exit::Code(_), reading) => match (self.keep(step, seen.captures.clone()), reading) {
                (Err(why), _) => Outcome::Unread(why),
                (Ok(()), Reading::Unmet(why)) => Outcome::Unmet(why.clone()),
                (Ok(()), _) => self.judge_condition(step),
            },
            (Exit::NotStarted(_) | Exit::Rejected, _) => Outcome::Failed(seen.exit.to_string()),
            (exit, _) => Outcome::Unknown(exit.to_string()),
        }
    }

    /// Freezes a step's captures. Over a `for_each`, a list gathers from every item.
    pub(super) fn keep(&mut self, step: &Step, captures: Captures) -> Result<(), String> {
        let is_current = step.id == self.step().id;
        let gathered = Some(&self.frame.visit.gathered).filter(|_| is_current);
        let kept = self.frame.captures.entry(step.id.clone()).or_default();
        for (name, value) in captures {
            match (kept.get_mut(&name), value) {
                (Some(Value::List(items)), Value::List(more)) => {
                    // An item that is tried again replaces what it gave before.
                    items.truncate(*gathered.and_then(|lengths| lengths.get(&name)).unwrap_or(&0));
                    if items.len() + more.len() > limits::REPEATS {
                        return Err(format!("`{name}` is past the limit of 10,000 items"));
                    }
                    if items.iter().chain(&more).map(String::len).sum::<usize>()
                        > limits::VALUE_BYTES
                    {
                        return Err(format!("`{name}` is past the limit of 1 MiB"));
                    }
                    items.extend(more);
                }
                (_, value) => drop(kept.insert(name, value)),
            }
        }
        Ok(())
    }

    pub(super) fn judge_condition(&self, step: &Step) -> Outcome {
        let Some(when) = step.expect.as_ref().and_then(|expect| expect.when.as_ref()) else {
            return Outcome::Success;
        };
        match self.values().with_item(self.current_item()).holds(when) {
            Ok(true) => Outcome::Success,
            Ok(false) => Outcome::Unmet(format!("`{}` is false", text::excerpt(&when.to_string()))),
            Err(why) => Outcome::Error(why),
        }
    }

    fn after_recheck(&mut self, check: &Step, outcome: Outcome) {
        let (why, route) = match outcome {
            Outcome::Success => {
                self.attempt.rechecks.pop_front();
                self.phase = Phase::Continuing;
                return;
            }
            Outcome::Unmet(why) => (why, Some(unmet_route(check))),
            Outcome::Failed(why)
            | Outcome::Unread(why)
            | Outcome::Unknown(why)
            | Outcome::Unseen(why) => (why, Some(Route::Failure)),
            Outcome::Error(why) => (why, None),
        };
        self.void_approval(&format!("`{}` no longer holds: {why}", check.id));
        if let Some((index, route)) = self.frame.index_of(&check.id).zip(route) {
            self.leave_by(index, route);
        }
    }
}

/// Why a proposal may not be pushed with nobody having seen its diff.
pub(super) fn unseen_hazard(snapshot: Option<&Snapshot>) -> Option<String> {
    let hazard = snapshot?.changes.as_ref()?.hazards.first()?;
    Some(format!(
        "{hazard}. That needs a gate on the call: propose from a `tool` step with `requires_approval: true`, or leave those files as they were"
    ))
}

/// The outcome of a command whose exit does not tell the whole of it.
fn beyond_its_exit(step: &Step, seen: &Observation) -> Option<Outcome> {
    // Ending the connection is no proof that the command on the other host has ended.
    let unknown = |why| {
        if step.host.is_some() && step.writes() {
            Outcome::Unseen(why)
        } else {
            Outcome::Unknown(why)
        }
    };
    Some(match (&seen.exit, &seen.mishap) {
        _ if !seen.denied.is_empty() => Outcome::Unknown(refused(seen)),
        (Exit::NotStarted(_) | Exit::Rejected, _) => return None,
        (Exit::Code(_), Some(Mishap::CutShort(why))) => Outcome::Unknown(why.clone()),
        (Exit::Stopped, Some(Mishap::CutShort(why))) => unknown(why.clone()),
        // That is how a shell says that its command was killed.
        (Exit::Code(code @ 129..=192), _) if !step.accepts_exit(*code) => Outcome::Unknown(
            format!("{}, as when a command is killed by signal {}", seen.exit, code - 128),
        ),
        (Exit::Code(code), Some(Mishap::LeftRunning(names)))
            if step.writes() && step.accepts_exit(*code) =>
        {
            Outcome::Unread(format!(
                "it left {} running, which was ended; to let it live, give the step `keeps_running: true`",
                text::shell_line(names)
            ))
        }
        (Exit::Code(_), Some(Mishap::Held)) => Outcome::Failed(format!(
            "{}. Analysis cannot read it, so it could change files only in `run.dir` and $TMPDIR; if it has to change others, give it `risk: reversible`",
            seen.exit
        )),
        (Exit::Code(_), _) => return None,
        (exit, _) => unknown(exit.to_string()),
    })
}

fn refused(seen: &Observation) -> String {
    format!("it tried to start {}, which it does not declare", text::shell_line(&seen.denied))
}
