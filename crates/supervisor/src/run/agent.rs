//! An `agent` step: the agent picks its calls, and each is judged.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use runbooks_record::{Action, Digest, Risk, text};

use super::dispatch::unseen_hazard;
use super::routing::{Outcome, is_doubt};
use super::{Phase, Run, with_reason};
use crate::report::{CallReport, Verdict};
use crate::{
    Applied, AttemptId, Call, CallOutcome, CallPermit, Command, Deadline, Edition, Made, Order,
    Permit, Proposal, Proposer, Purpose, Refusal, Reported, Sent, Snapshot, State, Tool, Work,
};

pub(super) const UNKNOWN_WRITE: &str = "the outcome of one of the agent's writes is unknown";
const FAILED_WRITE: &str =
    "the agent says that it has finished, but one of its writes did not succeed";

/// The attempt of an `agent` step that the agent is working on.
#[derive(Debug)]
pub(super) struct Task {
    pub(super) text: String,
    pub(super) deadline: Deadline,
    /// The call that a gate is about, or that an approval covers, with its folder.
    wanted: Option<(Digest, Option<String>)>,
    pub(super) wanted_risk: Option<Risk>,
    /// Its latest write that worked.
    pub(super) last_made: Option<(Digest, Sent)>,
    /// A Runner's task waits for a worker. Any other has its agent from the first.
    pub(super) has_begun: bool,
    /// Where this attempt's calls start in [`Run::calls`].
    pub(super) first_call: usize,
    /// Writes through the Gateway that are not known to have worked.
    unconfirmed: HashSet<Digest>,
    /// Its latest call to a runbook that writes. One that did not help may be followed by another.
    last_runbook: Option<Digest>,
    /// What it had left when it began to wait for a runbook.
    pub(super) time_left: Option<Duration>,
}

/// A permitted call whose end has not been reported.
#[derive(Debug)]
pub(super) struct OpenCall {
    /// Its place in [`Run::calls`].
    pub(super) index: usize,
    pub(super) digest: Digest,
    /// It is a write that is not safe to repeat.
    can_be_doubted: bool,
    /// The Gateway makes it, and so knows what became of it.
    is_seen: bool,
}

impl Run {
    pub(super) fn is_for_agent(&self) -> bool {
        self.has_agent && matches!(self.step().action, Action::Agent(_))
    }

    /// Nobody can approve a command that has not been chosen yet, so the gates are on the calls.
    pub(super) fn gates_each_call(&self) -> bool {
        self.is_for_agent() && self.step().risk().needs_gate()
    }

    /// Gives the step to the agent, or gives it back after a gate, with its time anew.
    pub(super) fn hand_over(&mut self) -> Result<(), String> {
        let delay = self.pause.map(|pause| pause.remaining(self.now)).unwrap_or_default();
        let deadline = Deadline::after(self.now, delay + self.time_allowed());
        if let Some(task) = &mut self.attempt.task {
            task.deadline = deadline;
        } else {
            if self.step().is_gated() && !self.gates_each_call() {
                self.check_approval(None).map_err(|why| why.to_string())?;
            }
            let Some(Work::Task { task: text }) = self.attempt.work.clone() else {
                return Err("it has no task".into());
            };
            let runbook = self.frame.runbook.clone();
            self.begin_entry(&runbook.steps[self.frame.current]);
            self.attempt.approval = None;
            self.attempt.task = Some(Task {
                text,
                deadline,
                wanted: None,
                wanted_risk: None,
                last_made: None,
                has_begun: self.mode().proposer != Proposer::Runner,
                first_call: self.calls.len(),
                unconfirmed: self.frame.visit.failed.keys().copied().collect(),
                last_runbook: None,
                time_left: None,
            });
        }
        self.phase = Phase::Working;
        Ok(())
    }

    pub(super) fn begin_task(&mut self) -> Result<(), Refusal> {
        let (deadline, entry) =
            (Deadline::after(self.now, self.time_allowed()), self.attempt.entry);
        let waiting = self.attempt.task.as_mut().filter(|task| !task.has_begun);
        let (task, entry) = waiting
            .zip(entry)
            .filter(|_| matches!(self.phase, Phase::Working))
            .ok_or(Refusal::OutOfTurn)?;
        (task.has_begun, task.deadline, self.steps[entry].started_at) =
            (true, deadline, self.now.wall);
        Ok(())
    }

    /// Every proposal is accepted as an event, so that denials are on record too.
    pub(super) fn propose(&mut self, call: &Proposal, snapshot: Option<&Snapshot>) -> Applied {
        let (risk, is_to_a_runbook) = (call.risk(), self.is_to_a_runbook(call));
        let (verdict, why) = match self.check_call(call, risk) {
            Err(why) => (Verdict::Denied, Some(why)),
            Ok(()) if risk > Risk::ReadOnly && self.gates_each_call() && !is_to_a_runbook => {
                self.gate_call(call, snapshot)
            }
            Ok(()) if let Some(why) = unseen_hazard(snapshot) => (Verdict::Denied, Some(why)),
            Ok(()) => (Verdict::Permitted, None),
        };
        if verdict == Verdict::Permitted {
            if let (Some(task), Purpose::Gateway, true) =
                (&mut self.attempt.task, &call.kind, risk > Risk::ReadOnly)
            {
                if is_to_a_runbook && let Some(earlier) = task.last_runbook.replace(call.digest) {
                    task.unconfirmed.remove(&earlier);
                }
                task.unconfirmed.insert(call.digest);
            }
            self.count_call(&call.assessment);
            if risk > Risk::ReadOnly {
                self.has_written = true;
                self.note_write(Made::Partly);
            }
            let can_be_doubted = risk > Risk::ReadOnly && is_doubt(self.step());
            let (index, is_seen) = (self.calls.len(), call.kind == Purpose::Gateway);
            if can_be_doubted && !is_to_a_runbook {
                let target = snapshot.map(|snapshot| snapshot.target.clone()).unwrap_or_default();
                let sent = Sent {
                    work: Some(call.work().into()),
                    sent_at: self.now.wall,
                    target,
                    call: Some(index),
                };
                self.unsettled.insert(index, (call.digest, sent));
            }
            let open = OpenCall { index, digest: call.digest, can_be_doubted, is_seen };
            self.open_calls.insert(call.id.clone(), open);
        }
        let applied = match verdict {
            Verdict::Permitted => Applied::Permitted(CallPermit::of(call, snapshot)),
            Verdict::Gated => Applied::Gated,
            Verdict::Denied => Applied::Denied(why.clone().unwrap_or_default()),
        };
        let (step, call) = (self.position(), text::excerpt_of(&call.text, 400));
        self.calls.push(CallReport {
            step,
            call,
            risk,
            verdict,
            why,
            outcome: None,
            result: None,
            resolved_by: None,
            run: None,
            is_to_a_runbook,
            at: self.now.wall,
        });
        applied
    }

    fn check_call(&self, call: &Proposal, risk: Risk) -> Result<(), String> {
        let (step, assessment) = (self.step(), &call.assessment);
        match &call.kind {
            Purpose::Step => return Ok(()),
            Purpose::Own if self.start.mode.proposer.is_contained() => return Ok(()),
            Purpose::Own => return Err("this run's agent is not in a Sandbox".into()),
            Purpose::Barred(why) => return Err(why.clone()),
            Purpose::Shell | Purpose::Tool | Purpose::Gateway => {}
        }
        if self.attempt.task.is_none()
            || self.interruption.is_some()
            || self.aborting.is_some()
            || matches!(self.phase, Phase::Stopped(_))
        {
            return Err("the current step is not one in which the agent makes calls".into());
        }
        if self.task_deadline().is_some_and(|deadline| deadline.has_passed(self.now)) {
            return Err("the step has timed out".into());
        }
        if self.pause.is_some_and(|pause| !pause.has_passed(self.now)) {
            return Err("the delay before this attempt has not passed".into());
        }
        let earlier = self.frame.visit.made.get(&call.digest).zip(self.attempt.task.as_ref());
        if self.edition > Edition::First
            && earlier.is_some_and(|(made, task)| *made < task.first_call)
        {
            return Err(
                "an earlier attempt made this very write, so it is done, and is not made again"
                    .into(),
            );
        }
        if risk > Risk::ReadOnly {
            self.check_called(call)?;
        }
        self.admit(step, assessment).map_err(|why| why.to_string())?;
        match assessment.unknown.first() {
            Some(why) if risk > step.risk() => Err(format!(
                "it cannot be analysed ({why}), so it counts as irreversible, and the step is {}",
                step.risk()
            )),
            _ => Ok(()),
        }
    }

    fn gate_call(
        &mut self,
        call: &Proposal,
        snapshot: Option<&Snapshot>,
    ) -> (Verdict, Option<String>) {
        let wanted = Some((call.digest, call.cwd.clone()));
        let is_wanted = self.attempt.task.as_ref().is_some_and(|task| task.wanted == wanted);
        if !matches!(self.phase, Phase::Working) {
            return match is_wanted {
                true => (Verdict::Gated, None),
                false => (Verdict::Denied, Some("another call is waiting at a gate".into())),
            };
        }
        // Taken whatever comes of this, so an approval is used at most once.
        if let Some(approval) = self.attempt.approval.take() {
            let void = match snapshot {
                _ if approval.deadline.has_passed(self.now) => {
                    let why = format!(
                        "an approval in `{}` expired before it could be used",
                        self.position()
                    );
                    self.approvals[approval.entry].void = Some(why.clone());
                    self.deny(why.clone());
                    return (Verdict::Denied, Some(why));
                }
                Some(snapshot) if is_wanted => approval.snapshot.difference(snapshot, true),
                _ => Some("the agent made another call instead".into()),
            };
            if void.is_none() {
                return (Verdict::Permitted, None);
            }
            self.approvals[approval.entry].void = void;
        }
        let work = match call.kind {
            Purpose::Gateway if self.edition == Edition::First => {
                Work::Task { task: call.text.clone() }
            }
            _ => call.work(),
        };
        if let Some(task) = &mut self.attempt.task {
            (task.wanted, task.wanted_risk) = (wanted, Some(call.risk()));
        }
        self.ask_approval(work);
        (Verdict::Gated, None)
    }

    /// `made` is the digest of the call as the client says that it ran.
    pub(super) fn end_call(
        &mut self,
        id: &str,
        made: Option<Digest>,
        outcome: CallOutcome,
        error: Option<&str>,
        result: Option<&str>,
    ) -> Result<(), Refusal> {
        let OpenCall { index, digest: judged, can_be_doubted, is_seen } =
            self.open_calls.remove(id).ok_or(Refusal::OutOfTurn)?;
        let outcome =
            if made.is_some_and(|made| made != judged) { CallOutcome::Rewritten } else { outcome };
        self.calls[index].outcome = Some(outcome);
        self.calls[index].why = error.map(str::to_owned);
        self.calls[index].result = result.map(str::to_owned);
        let is_to_a_runbook = self.calls[index].is_to_a_runbook;
        if is_to_a_runbook {
            self.end_runbook_call(index, judged, outcome);
        }
        let is_own = self.attempt.task.as_ref().is_some_and(|task| index >= task.first_call);
        let is_idle = matches!(self.phase, Phase::Working | Phase::Asking(_) | Phase::Gated(_));
        let settled =
            (outcome != CallOutcome::Unknown).then(|| self.unsettled.remove(&index)).flatten();
        if let Some(task) = self
            .attempt
            .task
            .as_mut()
            .filter(|_| can_be_doubted && is_own && outcome == CallOutcome::Done)
        {
            task.last_made = settled;
            (self.attempt.has_made_write, self.frame.has_made_write) = (true, true);
            self.frame.visit.made.extend(is_seen.then_some((judged, index)));
        }
        match outcome {
            CallOutcome::Done if let Some(task) = &mut self.attempt.task => {
                task.unconfirmed.remove(&judged);
                self.frame.visit.failed.remove(&judged);
            }
            CallOutcome::Failed
                if is_seen
                    && is_own
                    && !is_to_a_runbook
                    && self.edition > Edition::First
                    && self.calls[index].risk > Risk::ReadOnly =>
            {
                self.frame.visit.failed.insert(judged, index);
            }
            // Something unjudged has run, so nothing that the run believes can be relied on.
            CallOutcome::Rewritten => {
                self.has_written = true;
                self.aborting.get_or_insert(
                    "a call was rewritten after its verdict, so something ran unsupervised".into(),
                );
            }
            CallOutcome::Unknown if can_be_doubted && is_own && is_idle => {
                self.conclude(Outcome::Unknown(with_reason(UNKNOWN_WRITE.into(), error)));
            }
            // The run has moved on as if the write were settled, and there is no step to go back to.
            CallOutcome::Unknown if can_be_doubted && self.state() != State::InDoubt => {
                self.aborting.get_or_insert(with_reason(UNKNOWN_WRITE.into(), error));
            }
            _ => {}
        }
        Ok(())
    }

    /// The agent's word that it has finished. What the Gateway saw of its writes outweighs that,
    /// and `expect.when` still judges the values that it gives.
    pub(super) fn complete(
        &mut self,
        outcome: Reported,
        reason: Option<&str>,
        values: &BTreeMap<String, String>,
    ) -> Result<(), Refusal> {
        if self.task_deadline().is_none_or(|deadline| deadline.has_passed(self.now)) {
            return Err(Refusal::OutOfTurn);
        }
        let runbook = self.frame.runbook.clone();
        let step = &runbook.steps[self.frame.current];
        let reported = match outcome {
            Reported::Success => Ok(self.given_captures(step, values).map_err(Refusal::Invalid)?),
            Reported::Failed => Err(with_reason("the agent could not do it".into(), reason)),
        };
        match (
            reported,
            self.attempt
                .task
                .as_ref()
                .is_some_and(|task| !task.unconfirmed.is_empty() || !self.called.is_empty()),
        ) {
            (reported, false) => self.report_task(step, reported),
            (Ok(_), true) => self.conclude(self.cut_short(FAILED_WRITE.into())),
            (Err(why), true) => self.conclude(self.cut_short(why)),
        }
        Ok(())
    }

    /// Whether the agent could finish its step with these values.
    pub fn check_values(&self, values: &BTreeMap<String, String>) -> Result<(), Refusal> {
        self.given_captures(self.step(), values).map(drop).map_err(Refusal::Invalid)
    }

    /// For the driver to carry out a contained agent's command. Absent once its attempt is over.
    pub fn redeem(&self, permit: CallPermit, command: &str) -> Option<Permit> {
        let tool = Tool::Shell { command: command.into(), background: false };
        let first = self.attempt.task.as_ref()?.first_call;
        self.open_calls
            .get(permit.id())
            .filter(|open| open.index >= first && open.digest == tool.digest())?;
        let attempt = AttemptId { step: self.position(), number: self.attempt.number, item: None };
        let (call, timeout) = (
            Call::of_agent(Command::Shell(command.into()), None),
            self.task_deadline()?.remaining(self.now),
        );
        let order = Order::unchecked(&self.frame.runbook, self.frame.current, attempt, call);
        Some(Permit(Box::new(Order { timeout, ..order })))
    }

    /// Tells the attempt that the agent is working on from any other.
    pub fn task_number(&self) -> Option<usize> {
        let is_live =
            self.attempt.task.is_some() && matches!(self.state(), State::Running | State::Waiting);
        self.attempt.entry.filter(|_| is_live)
    }

    /// How a task that is cut short turns out.
    pub(super) fn cut_short(&self, why: String) -> Outcome {
        match self.last_write(|call| {
            !call.is_to_a_runbook && matches!(call.outcome, None | Some(CallOutcome::Unknown))
        }) {
            Some(call) => {
                Outcome::Unknown(format!("{why}, during one of the agent's writes: {call}"))
            }
            None => Outcome::Failed(why),
        }
    }

    /// The text of the latest such write that the agent was permitted in this attempt.
    pub(super) fn last_write(&self, such_that: impl Fn(&CallReport) -> bool) -> Option<String> {
        let calls = self.attempt.task.iter().flat_map(|task| &self.calls[task.first_call..]);
        let mut writes =
            calls.filter(|call| call.verdict == Verdict::Permitted && call.risk > Risk::ReadOnly);
        writes.rfind(|call| such_that(call)).map(|call| format!("`{}`", call.call))
    }

    /// When the agent's time runs out. It stands still while a call is at a gate.
    pub fn task_deadline(&self) -> Option<Deadline> {
        self.attempt
            .task
            .as_ref()
            .filter(|task| task.has_begun && matches!(self.phase, Phase::Working))
            .map(|task| task.deadline)
    }

    /// What the agent has been asked to do in the current step.
    pub fn task(&self) -> Option<&str> {
        self.attempt.task.as_ref().map(|task| task.text.as_str())
    }

    /// Whether a call has been approved and not yet made.
    pub fn has_approved_call(&self) -> bool {
        matches!(self.phase, Phase::Working) && self.attempt.approval.is_some()
    }

    pub fn agent_calls(&self) -> &[CallReport] {
        &self.calls
    }

    /// How many times the run has come to a step, which tells one visit from the next.
    pub fn arrivals(&self) -> u64 {
        self.arrivals
    }
}
