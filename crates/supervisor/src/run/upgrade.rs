//! Bringing a run that an earlier release began under this one's rules.

use runbooks_record::Amendments;

use super::{Phase, Run};
use crate::{Edition, Event, Refusal, State};

impl Run {
    /// What a run that an earlier release began needs, before anything else is added to it.
    pub fn due_upgrade(&self) -> Option<Event> {
        let amendments =
            || self.start.confinement.amendments(&self.start.record, &Default::default());
        (self.edition < Edition::LATEST && self.state() != State::Ended)
            .then(|| Event::Upgraded { edition: Edition::LATEST, amendments: amendments() })
    }

    pub fn edition(&self) -> Edition {
        self.edition
    }

    pub(super) fn upgrade(
        &mut self,
        edition: Edition,
        amendments: &Amendments,
    ) -> Result<(), Refusal> {
        if edition <= self.edition {
            return Err(Refusal::OutOfTurn);
        }
        self.edition = edition;
        let mut amendments = amendments.clone();
        // What a person has been shown is what runs.
        if !matches!(self.phase, Phase::Arriving(_) | Phase::Due | Phase::Stopped(_)) {
            amendments.remove(&self.path(&self.step().id));
        }
        let mut runbook = self.start.record.amended(&amendments).runbook().clone();
        for (frame, _) in &mut self.callers {
            frame.runbook = runbook.clone();
            runbook = frame.runbook.steps[frame.current].inner().cloned().unwrap_or(runbook);
        }
        self.frame.runbook = runbook;
        Ok(())
    }
}
