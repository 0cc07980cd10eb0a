//! An agent's call to a runbook. That is a run of its own, with its own gates and its own doubts,
//! so the call has neither.

use std::time::Duration;

use runbooks_record::runner::scope_of;

use super::Run;
use crate::{CallOutcome, Deadline, Proposal, Purpose, Refusal};

/// The called run has its own time limits.
const WHILE_IT_LASTS: Duration = Duration::from_secs(365 * 24 * 60 * 60);

impl Run {
    pub(super) fn is_to_a_runbook(&self, call: &Proposal) -> bool {
        let system = call.assessment.capabilities.first().and_then(scope_of);
        let system = system.and_then(|(name, _)| self.start.environment.system(name));
        call.kind == Purpose::Gateway && system.is_some_and(|system| system.runbooks().is_some())
    }

    /// The run that an earlier attempt began with the very call that is open as `id`.
    pub fn called_before(&self, id: &str) -> Option<&str> {
        self.called.get(&self.open_calls.get(id)?.digest).map(String::as_str)
    }

    /// The agent's time stands still until the call ends, as it does at a gate.
    pub(super) fn call_runbook(&mut self, id: &str, run: &str) -> Result<(), Refusal> {
        let open = self.open_calls.get(id).filter(|open| self.calls[open.index].is_to_a_runbook);
        let task = self.attempt.task.as_mut().filter(|task| task.time_left.is_none());
        let (open, task) = open
            .zip(task)
            .filter(|(open, task)| open.index >= task.first_call)
            .ok_or(Refusal::OutOfTurn)?;
        task.time_left = Some(task.deadline.remaining(self.now));
        task.deadline = Deadline::after(self.now, WHILE_IT_LASTS);
        self.calls[open.index].run = Some(run.into());
        self.called.insert(open.digest, run.into());
        Ok(())
    }

    pub(super) fn end_runbook_call(
        &mut self,
        index: usize,
        digest: runbooks_record::Digest,
        outcome: CallOutcome,
    ) {
        if outcome != CallOutcome::Unknown {
            self.called.remove(&digest);
        }
        self.calls[index].run.take_if(|_| outcome == CallOutcome::NotMade);
        if let Some(task) = &mut self.attempt.task
            && let Some(left) = task.time_left.take()
        {
            task.deadline = Deadline::after(self.now, left);
        }
    }

    /// What a run that was begun has done must be heard before anything else is written.
    pub(super) fn check_called(&self, call: &Proposal) -> Result<(), String> {
        match self.called.values().min().filter(|_| !self.called.contains_key(&call.digest)) {
            Some(run) => Err(format!(
                "run {run} was begun earlier; first make that same call, to hear how it went"
            )),
            None => Ok(()),
        }
    }

    pub(super) fn awaits_runbook(&self) -> bool {
        self.attempt.task.as_ref().is_some_and(|task| task.time_left.is_some())
    }
}
