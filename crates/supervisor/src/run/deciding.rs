//! Opening gates, and taking people's decisions at them.

use std::collections::BTreeMap;

use runbooks_record::policy::Strength;
use runbooks_record::{Action, Digest, Period, Problem, Route, Step, password, text};

use super::routing::Outcome;
use super::{Approval, OnResume, Phase, Run, Stop, with_reason};
use crate::approval::{Accepted, Bar};
use crate::report::{ApprovalReport, DecidedBy, Granted, ResolutionReport, StepOutcome};
use crate::values::Captures;
use crate::{
    Answer, Cause, Deadline, Decision, Edition, Gate, Question, Refusal, Reported, Snapshot, State,
};

impl Run {
    pub(super) fn open_gate(&mut self, nonce: &str, snapshot: &Snapshot) -> Result<(), Refusal> {
        let Phase::Asking(question) = &self.phase else { return Err(Refusal::OutOfTurn) };
        let (question, runbook) = (question.clone(), self.frame.runbook.clone());
        let step = &runbook.steps[self.frame.current];
        let length = match question {
            Question::Approval { .. } => Some(self.gate_timeout()),
            _ => step.timeout.as_ref().map(Period::length),
        };
        if let Question::Task { .. } = question {
            if step.is_gated() {
                self.check_approval(None)?;
            }
            self.begin_entry(step);
            self.has_written |= step.writes();
            self.note_outcome(&Outcome::Failed(String::new()), true);
        }
        let deadline = length.map(|length| Deadline::after(self.now, length));
        self.phase = Phase::Gated(self.gate(question, nonce, snapshot.clone(), deadline));
        self.pause = None;
        Ok(())
    }

    pub(super) fn gate_timeout(&self) -> std::time::Duration {
        self.start
            .rules
            .approval_timeout
            .as_ref()
            .map_or(self.step().gate_timeout(), Period::length)
    }

    /// Voids the approval of a list that has stood still for longer than its gate could have stayed open.
    pub fn check_fresh(&self, now: crate::Moment) -> Result<(), Refusal> {
        let stale = self.attempt.approval.as_ref().and_then(|approval| approval.goes_stale);
        let why = "its list stood still for longer than a gate stays open";
        stale
            .filter(|stale| stale.has_passed(now))
            .map_or(Ok(()), |_| Err(Refusal::Void(why.into())))
    }

    pub(super) fn gate(
        &self,
        question: Question,
        nonce: &str,
        snapshot: Snapshot,
        deadline: Option<Deadline>,
    ) -> Box<Gate> {
        let (step, values) = (self.step(), self.values());
        let call_risk = match &question {
            Question::Approval { .. } => {
                self.attempt.task.as_ref().and_then(|task| task.wanted_risk)
            }
            Question::Doubt { sent, .. } => sent.call.map(|index| self.calls[index].risk),
            _ => None,
        };
        let gate = Gate {
            digest: Digest::from([0; 32]),
            step: self.path(&step.id),
            attempt: self.attempt.number,
            title: step.title.as_deref().map(|title| values.prose(title)),
            body: step.body.as_deref().map(|body| values.prose(body)),
            risk: call_risk.unwrap_or_else(|| step.highest_risk()),
            opened_at: self.now.wall,
            strength: self.start.rules.needed(bar(&question)).unwrap_or(Strength::Terminal),
            question,
            snapshot,
            expires_at: deadline.map(|deadline| deadline.wall()),
            deadline,
            gates: Vec::new(),
        };
        Box::new(gate.sealed(&self.start, self.edition, nonce))
    }

    pub(super) fn awaits_approval(&self) -> bool {
        matches!(&self.phase, Phase::Gated(gate) if matches!(gate.question, Question::Approval { .. }))
    }

    pub(super) fn expire(&mut self) -> Result<(), Refusal> {
        match &self.phase {
            Phase::Gated(gate)
                if gate.deadline.is_some_and(|deadline| deadline.has_passed(self.now)) =>
            {
                if self.awaits_approval() {
                    let why = format!("the gate at `{}` expired unanswered", gate.step);
                    self.deny(why);
                } else {
                    self.conclude(Outcome::Unknown("nobody answered before its timeout".into()));
                }
            }
            Phase::Working
                if self.task_deadline().is_some_and(|deadline| deadline.has_passed(self.now)) =>
            {
                self.conclude(self.cut_short("it timed out".into()));
            }
            Phase::Ready(_) | Phase::Asking(_)
                if self.check_approval(None) == Err(Refusal::Late) =>
            {
                self.expire_approval();
            }
            _ => return Err(Refusal::OutOfTurn),
        }
        Ok(())
    }

    pub(super) fn expire_approval(&mut self) {
        let why = format!("the approval of `{}` expired before it could be used", self.position());
        self.deny(why);
    }

    pub(super) fn decide(&mut self, decision: &Decision) -> Result<(), Refusal> {
        let gate = self.open().ok_or(Refusal::NoGate)?;
        if gate.digest != decision.gate {
            return Err(Refusal::WrongGate);
        }
        if gate.deadline.is_some_and(|deadline| deadline.has_passed(self.now)) {
            return Err(Refusal::Late);
        }
        gate.takes(&decision.answer)?;
        self.check_set(decision)?;
        // It is signed, so it cannot be masked.
        if let (Answer::Deny { reason } | Answer::Report { reason, .. }, true) =
            (&decision.answer, self.edition > Edition::First)
        {
            let refused = |why: Problem| {
                Refusal::Invalid(Problem::new(
                    format!("the reason: {}", why.message),
                    "leave the password out",
                ))
            };
            reason.iter().try_for_each(|reason| password::refuse(reason)).map_err(refused)?;
        }
        let gate = gate.clone();
        let runbook = self.frame.runbook.clone();
        let step = &runbook.steps[self.frame.current];
        let judge = |bar| self.start.rules.judge(&self.start.run, decision, bar, self.now.wall);
        let is_one_call =
            self.last_doubt.is_some() || (gate.is_about_a_call() && self.edition > Edition::First);
        match (&decision.answer, &step.action) {
            _ if self.is_at_set() => self.decide_set(&gate, decision),
            (answer, _) if is_one_call => {
                let (Answer::Report { outcome, reason, values }, Question::Doubt { sent, .. }) =
                    (answer, &gate.question)
                else {
                    return Err(Refusal::WrongAnswer("an outcome, and has no options"));
                };
                if !values.is_empty() {
                    let why = "this is about one call, and no step will take values from it";
                    return Err(Refusal::Invalid(Problem::new(why, "leave out `--set`")));
                }
                let accepted = judge(Bar::Approver)?;
                self.record_resolution(&gate, decision, &accepted, outcome.word(), reason.clone());
                self.settle_call(sent, *outcome, &decision.by);
                Ok(())
            }
            (Answer::Approve, _) => {
                let accepted = judge(Bar::Approver)?;
                self.approve(gate, decision, &accepted)
            }
            (Answer::Deny { reason }, _) => {
                let accepted = judge(Bar::Anyone)?;
                self.record_approval(&gate, decision, &accepted, Granted::Denied, reason.clone());
                let what = format!("{} denied `{}`", decision.by, gate.step);
                self.deny(with_reason(what, reason.as_deref()));
                Ok(())
            }
            (Answer::Pick { option }, Action::Choose(options)) => {
                let accepted = judge(bar(&gate.question))?;
                let choice =
                    options.get(*option).ok_or(Refusal::WrongAnswer("one of its options"))?;
                // A receipt states it, so it must read as it did then.
                let label = match self.edition {
                    Edition::First => choice.label().into(),
                    _ => self.prose(choice.label()),
                };
                self.record_resolution(&gate, decision, &accepted, &label, None);
                if matches!(self.phase, Phase::Stopped(_)) {
                    // No executor is driving a stopped run, so it must wait for one.
                    self.interruption = Some(Cause::Paused);
                }
                self.take_option(*option, choice);
                Ok(())
            }
            (Answer::Report { outcome: Reported::Success, .. }, Action::Choose(_)) => {
                Err(Refusal::WrongAnswer("one of its options, with `--choose`"))
            }
            (Answer::Report { outcome, reason, values }, _) => {
                let accepted = judge(bar(&gate.question))?;
                let captures = match outcome {
                    // Its children have captured them.
                    Reported::Success if self.frame.visit.waves.is_some() && values.is_empty() => {
                        Some(Captures::new())
                    }
                    Reported::Success => {
                        Some(self.given_captures(step, values).map_err(Refusal::Invalid)?)
                    }
                    Reported::Failed if self.edition > Edition::First => {
                        values
                            .values()
                            .try_for_each(|typed| password::refuse(typed))
                            .map_err(Refusal::Invalid)?;
                        None
                    }
                    Reported::Failed => None,
                };
                self.record_resolution(&gate, decision, &accepted, outcome.word(), reason.clone());
                let failure =
                    with_reason(format!("{} says that it failed", decision.by), reason.as_deref());
                match self.phase {
                    Phase::Stopped(_) => self.settle(step, captures.ok_or(failure), &decision.by),
                    _ => self.report_task(step, captures.ok_or(failure)),
                }
                Ok(())
            }
            (Answer::Pick { .. }, _) => Err(Refusal::WrongAnswer("an outcome, and has no options")),
        }
    }

    fn approve(
        &mut self,
        gate: Gate,
        decision: &Decision,
        accepted: &Accepted,
    ) -> Result<(), Refusal> {
        let deadline = gate.deadline.ok_or(Refusal::OutOfTurn)?;
        let rechecks = self.step().recheck.iter().map(|id| self.frame.index_of(id));
        self.attempt.rechecks = rechecks.collect::<Option<_>>().ok_or(Refusal::OutOfTurn)?;
        let entry = self.approvals.len();
        self.record_approval(&gate, decision, accepted, Granted::Approved, None);
        self.attempt.approval = Some(Approval {
            snapshot: gate.snapshot,
            deadline,
            goes_stale: None,
            entry,
            first_item: self.frame.visit.items_done,
            is_of_set: decision.set.is_some(),
        });
        self.phase = Phase::Continuing;
        Ok(())
    }

    pub(super) fn report_task(&mut self, step: &Step, reported: Result<Captures, String>) {
        self.frame.captures.remove(&step.id);
        let outcome = match reported.and_then(|captures| self.keep(step, captures)) {
            Ok(()) => self.judge_condition(step),
            Err(why) => Outcome::Failed(why),
        };
        self.conclude(outcome);
    }

    /// A person's word on a step that stopped the run. The run moves again only when resumed.
    fn settle(&mut self, step: &Step, reported: Result<Captures, String>, by: &str) {
        self.interruption = Some(Cause::Paused);
        let entry = self.attempt.entry;
        self.attempt.has_made_write = false;
        if self.frame.visit.waves.is_some() {
            entry.into_iter().for_each(|entry| self.steps[entry].resolved_by = Some(by.to_owned()));
            return match reported {
                Ok(_) => self.overrule_items(),
                Err(why) => self.fail(why, false, Route::Failure),
            };
        }
        let was_in_doubt = self.state() == State::InDoubt;
        // In the first edition, this spoke for all of an agent's calls.
        self.unsettled.clear();
        self.frame.has_made_write |= reported.is_ok() && super::routing::is_doubt(step);
        if let Some(entry) = entry.map(|entry| &mut self.steps[entry]) {
            entry.resolved_by = Some(by.to_owned());
            // A known failure stays in the history even when it is overruled.
            if entry.outcome == StepOutcome::InDoubt {
                entry.outcome =
                    if reported.is_ok() { StepOutcome::Success } else { StepOutcome::Failed };
            }
        }
        let is_final =
            matches!(self.phase, Phase::Stopped(Stop { on_resume: OnResume::StayStopped, .. }));
        let kept = reported.and_then(|captures| self.keep(step, captures));
        // A step that never began, and that a person says is done, was done by them.
        self.note_verdict(kept.is_ok(), was_in_doubt);
        match kept {
            // Saying that it failed does not give a step the visit that it has run out of.
            Err(why) if is_final && step.on_failure.is_none() => {
                self.stop(why, OnResume::StayStopped)
            }
            Err(why) => self.fail(why, entry.is_some(), Route::Failure),
            Ok(()) => {
                entry.into_iter().for_each(|entry| self.count_item(entry));
                match entry.and(self.current_item()) {
                    Some(_) => self.phase = Phase::Due,
                    None => self.follow_next(),
                }
            }
        }
    }

    /// Whether the step that stopped the run has this value already.
    pub fn has_captured(&self, name: &str) -> bool {
        let kept = self.frame.captures.get(&self.step().id);
        matches!(self.phase, Phase::Stopped(_)) && kept.is_some_and(|kept| kept.contains_key(name))
    }

    /// The captures that a person typed. One that the step already has may be left out.
    pub(super) fn given_captures(
        &self,
        step: &Step,
        given: &BTreeMap<String, String>,
    ) -> Result<Captures, Problem> {
        if let Some(unknown) = given.keys().find(|name| !step.capture.contains_key(*name)) {
            let message = format!("`{}` captures no `{}`", step.id, text::excerpt(unknown));
            return Err(Problem::new(message, "leave it out"));
        }

        let mut captures = Captures::new();
        for (name, capture) in &step.capture {
            let typed = match given.get(name) {
                None if self.has_captured(name) => continue,
                None if capture.spec.default.is_none() => {
                    let message = format!("`{}` captures `{name}`, which needs a value", step.id);
                    return Err(Problem::new(
                        message,
                        format!(
                            "add `--set {name}=VALUE`, which in the API is a field of `values`"
                        ),
                    ));
                }
                typed => typed.map_or("", String::as_str),
            };
            let is_storable =
                if self.edition > Edition::First { password::refuse(typed) } else { Ok(()) };
            let value = is_storable.and_then(|()| capture.read_typed(typed));
            let value =
                value.map_err(|why| Problem::new(format!("`{name}`: {}", why.message), why.fix))?;
            captures.insert(name.clone(), value);
        }
        Ok(captures)
    }

    fn decided_by(&self, gate: &Gate, decision: &Decision, accepted: &Accepted) -> DecidedBy {
        DecidedBy {
            step: gate.step.clone(),
            attempt: gate.attempt,
            gate: gate.digest,
            by: decision.by.clone(),
            strength: accepted.strength(),
            key: accepted.key().map(str::to_owned),
            at: self.now.wall,
        }
    }

    pub(super) fn record_approval(
        &mut self,
        gate: &Gate,
        decision: &Decision,
        accepted: &Accepted,
        granted: Granted,
        reason: Option<String>,
    ) {
        let who = self.decided_by(gate, decision, accepted);
        self.approvals.push(ApprovalReport { who, decision: granted, reason, void: None });
    }

    fn record_resolution(
        &mut self,
        gate: &Gate,
        decision: &Decision,
        accepted: &Accepted,
        outcome: &str,
        reason: Option<String>,
    ) {
        let who = self.decided_by(gate, decision, accepted);
        let (values, option) = match &decision.answer {
            Answer::Report { values, .. } => (values.clone(), None),
            Answer::Pick { option } => (BTreeMap::new(), Some(*option)),
            Answer::Approve | Answer::Deny { .. } => Default::default(),
        };
        self.resolutions.push(ResolutionReport {
            who,
            outcome: outcome.to_owned(),
            reason,
            option,
            values,
        });
    }
}

fn bar(question: &Question) -> Bar {
    match question {
        Question::Task { .. } | Question::Choice { .. } => Bar::Person,
        Question::Approval { .. } | Question::Doubt { .. } | Question::Stop { .. } => Bar::Approver,
    }
}
