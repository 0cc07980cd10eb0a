//! Leaving a run, with a report that claims no more than the journal holds.

use runbooks_supervisor::State;
use runbooks_supervisor::report::{Outcome, Report};

use super::{Driver, Notice, Operator};
use crate::Error;

impl Driver<'_> {
    pub(super) fn give_up(mut self, failure: &Error, operator: &mut dyn Operator) -> Report {
        let salvage = self.ledger.salvage();
        let _ = self.ledger.note_executor_lost();
        if salvage.is_in_step {
            let _ = self.ledger.flush();
        } else {
            // It must hear of nothing that may not be on record.
            self.agent = None;
        }
        self.let_go();
        let mut report = self.close(operator);
        report.warnings.push(format!("{failure}; {}", failure.fix()));
        report.warnings.extend(salvage.warnings());
        if salvage.is_in_step {
            return report;
        }
        let reason = Some("the journal cannot be read back, and may lack the end of this".into());
        let outcome = Outcome::Incomplete;
        Report { outcome, reason, state: None, gate: None, ended_at: None, ..report }
    }

    pub(super) fn finish(mut self, operator: &mut dyn Operator) -> Report {
        let report = self.close(operator);
        if self.run().state() == State::Ended {
            self.executor.retire();
        }
        report
    }

    fn close(&mut self, operator: &mut dyn Operator) -> Report {
        if let Some(agent) = self.agent.take() {
            agent.close(self.ledger.run());
        }
        self.shift = None;
        for warning in self.notifier.finish() {
            operator.tell(self.ledger.run(), Notice::Warning(warning));
        }
        self.run().report()
    }

    pub(super) fn let_go(&mut self) {
        // If this fails, the run is free once this process has gone.
        let _ = self.ledger.let_go();
    }
}
