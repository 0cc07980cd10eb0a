//! Opening a gate, and waiting at it.

use runbooks_gateway::NOTHING_TO_PROPOSE;
use runbooks_store::{Error, now, random_word};
use runbooks_supervisor::{Effect, Event, Gate, Move, Question, Refusal, Run, Snapshot, Work};

use super::launch::Examined;
use super::{Driver, Notice, TICK};
use crate::snapshot;

impl Driver<'_> {
    pub(super) fn ask(&mut self) -> Result<(), Error> {
        while matches!(self.run().effect(), Effect::Ask(Question::Approval { .. }))
            && !self.operator.may_ask()
        {
            self.ledger.flush()?;
            self.wait(TICK)?;
            if !matches!(self.next()?, Move::Ask) {
                return Ok(());
            }
        }
        let snapshot = match self.run().effect() {
            Effect::Ask(Question::Approval { .. }) => {
                let (warnings, changes) =
                    (self.vet()?, self.changes(self.run().work().and_then(Work::call))?);
                if changes.as_ref().is_some_and(|changes| changes.is_empty()) {
                    return Err(Refusal::Blocked(NOTHING_TO_PROPOSE.into()).into());
                }
                Snapshot { warnings, changes, ..snapshot::attempt(self.run()) }
            }
            _ => Snapshot::default(),
        };

        self.ledger.record(&Event::GateOpened { nonce: random_word(26)?, snapshot })?;
        self.notifier.announce(self.ledger.run());
        Ok(())
    }

    /// Nobody is asked to approve what would then be refused. Gives what analysis cannot vouch for.
    fn vet(&mut self) -> Result<Vec<String>, Refusal> {
        let (calls, step) = (Vec::from_iter(self.run().calls()), &self.run().step().clone());
        if step.tool().is_some() {
            calls.iter().try_for_each(|call| self.check_arguments(call))?;
        }
        self.check_target(step)?;
        let mut warnings = [None, None, None, None];
        for call in &calls {
            let (assessment, examined) = self.examine(call, step)?;
            self.run().admit(step, &assessment)?;
            let (any, lifted, in_scripts) = examined
                .map(|Examined { rights, .. }| (rights.any, rights.lifted, rights.in_scripts))
                .unwrap_or_default();
            let found = [
                assessment.warning(step),
                in_scripts,
                any.map(|why| format!("any program may start, since {why}")),
                lifted.map(|lifted| format!("Landlock is not used, since {}", lifted.why)),
            ];
            warnings
                .iter_mut()
                .zip(found)
                .for_each(|(first, found)| *first = first.take().or(found));
        }
        Ok(warnings.into_iter().flatten().collect())
    }

    pub(super) fn await_decision(&mut self, gate: &Gate) -> Result<(), Error> {
        self.tell(Notice::GateOpened(gate));
        let is_open =
            |run: &Run| matches!(run.effect(), Effect::Await(open) if open.digest == gate.digest);
        while is_open(self.run()) && matches!(self.next()?, Move::Await(_)) {
            self.wait(gate.deadline.map_or(TICK, |deadline| deadline.remaining(now()).min(TICK)))?;
            self.transcribe(false)?;
            self.follow_downloads()?;
            let decision = self.operator.listen(self.ledger.run(), gate);
            self.ledger.catch_up()?;
            if let Some(decision) = decision.filter(|_| is_open(self.run())) {
                match self.ledger.record(&Event::Decided(decision)) {
                    Err(Error::Refused(why)) => self.tell(Notice::Refused(gate, &why)),
                    recorded => recorded?,
                }
            }
            let failures = self.notifier.failures();
            self.warn(failures);
        }
        self.tell(Notice::GateClosed);
        Ok(())
    }
}
