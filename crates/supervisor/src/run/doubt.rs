//! Which one call is in doubt, and what settling it leads to when it is an agent's or the run is over.

use super::agent::UNKNOWN_WRITE;
use super::routing::Outcome;
use super::{OnResume, Phase, Run, Stop};
use crate::report::StepOutcome;
use crate::{CallOutcome, Cause, Edition, Reported, Sent, Work};

impl Run {
    /// The agent's call if there is one to name, and otherwise the step's own.
    pub(super) fn sent_in_doubt(&mut self) -> Sent {
        let last_made = self.attempt.task.as_ref().and_then(|task| task.last_made.clone());
        self.lost_write().or(last_made.map(|(_, sent)| sent)).unwrap_or_else(|| {
            let work =
                Work::render(self.step(), self.values().with_item(self.current_item()), None);
            let began =
                self.attempt.entry.map_or(self.now.wall, |entry| self.steps[entry].started_at);
            let (sent_at, target) =
                self.attempt.sent.clone().unwrap_or((began, Default::default()));
            Sent { work: work.ok().map(Box::new), sent_at, target, call: None }
        })
    }

    /// The first write whose outcome nobody knows. Those still in flight count from now on.
    fn lost_write(&mut self) -> Option<Sent> {
        let first = self.attempt.task.as_ref().map_or(usize::MAX, |task| task.first_call);
        for (index, _) in self.unsettled.range(first..) {
            self.calls[*index].outcome.get_or_insert(CallOutcome::Unknown);
        }
        let mut unsettled = self.unsettled.iter();
        let lost =
            unsettled.find(|(index, _)| self.calls[**index].outcome == Some(CallOutcome::Unknown));
        lost.map(|(_, (_, sent))| sent.clone())
    }

    /// Ending a run does not say what its write did, so the question stays open.
    pub(super) fn leave_doubt(&mut self, why: &str) {
        if self.edition == Edition::First || self.frame.visit.waves.is_some() {
            return;
        }
        if !matches!(self.phase, Phase::Stopped(Stop { on_resume: OnResume::Refuse, .. })) {
            if self.lost_write().is_none() {
                return;
            }
            let why = format!("{why}, and {UNKNOWN_WRITE}");
            if let Some(entry) = self.attempt.entry.filter(|_| self.attempt.task.is_some()) {
                let (runbook, outcome) = (self.frame.runbook.clone(), Outcome::Unseen(why.clone()));
                self.close_entry(entry, &runbook.steps[self.frame.current], &outcome);
            }
            self.last_doubt = Some(self.doubt(why));
        } else if let Phase::Stopped(stop) = &mut self.phase {
            self.last_doubt = stop.gate.take();
        }
    }

    /// A person's word on one call. It says nothing of the rest of an agent's task, so that goes on.
    pub(super) fn settle_call(&mut self, sent: &Sent, reported: Reported, by: &str) {
        let had_effect = reported == Reported::Success;
        if let Some(index) = sent.call {
            let call = &mut self.calls[index];
            call.outcome = Some(if had_effect { CallOutcome::Done } else { CallOutcome::Failed });
            call.resolved_by = Some(by.to_owned());
            self.open_calls.retain(|_, open| open.index != index);
            let last_made = self.attempt.task.as_mut().and_then(|task| task.last_made.take());
            let digest = self.unsettled.remove(&index).or(last_made).map(|(digest, _)| digest);
            self.frame.visit.failed.retain(|failed, _| !had_effect || Some(*failed) != digest);
            self.frame.visit.made.retain(|_, made| *made != index);
            self.frame
                .visit
                .made
                .extend(digest.filter(|_| had_effect).map(|digest| (digest, index)));
        } else {
            self.note_verdict(had_effect, true);
        }
        self.frame.has_made_write |= had_effect;
        let has_ended = self.last_doubt.take().is_some();
        match self.lost_write() {
            Some(_) if has_ended => self.last_doubt = Some(self.doubt(UNKNOWN_WRITE.into())),
            Some(_) => self.stop(UNKNOWN_WRITE.into(), OnResume::Refuse),
            None => {
                if let Some(entry) =
                    self.steps.iter_mut().rfind(|step| step.outcome == StepOutcome::InDoubt)
                {
                    let has_more = sent.call.is_some()
                        || entry.items.is_some_and(|items| items.done + 1 < items.total);
                    entry.items.iter_mut().for_each(|items| items.done += usize::from(had_effect));
                    entry.resolved_by = Some(by.to_owned());
                    entry.outcome = match (has_more, had_effect) {
                        (true, _) => StepOutcome::Interrupted,
                        (false, true) => StepOutcome::Success,
                        (false, false) => StepOutcome::Failed,
                    };
                }
                if !has_ended {
                    (self.interruption, self.phase) = (Some(Cause::Paused), Phase::Due);
                }
            }
        }
    }
}
