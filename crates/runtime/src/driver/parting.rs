//! Leaving a run, with a report that claims no more than the journal holds.

use runbooks_store::Error;
use runbooks_supervisor::report::{Outcome, Report};
use runbooks_supervisor::{Cause, Event, State};

use super::Driver;
use crate::{HeldRun, Undo};

impl Driver<'_> {
    /// Drives an operator's run, and gives its `auto_undo` if that has begun. If the journal fails,
    /// nothing more is started, and the report says what a later reader of the journal will find.
    pub(crate) fn drive(mut self) -> (Report, Option<HeldRun>) {
        let worked = self.work_with_children().and_then(|()| self.undo_if_due());
        let (mut report, undo) = match worked {
            Ok(undo) => (self.close(), undo),
            Err(Error::TakenOver(_)) => (self.give_way(), None),
            Err(failure) => (self.give_up(&failure), None),
        };
        report.warnings.extend(self.see_agent_out());
        (report, undo)
    }

    /// Drives a child until it comes to rest, and gives what its parent is to be told.
    pub(super) fn drive_for_parent(&mut self) -> Result<Event, Error> {
        match self.work_with_children() {
            Ok(()) => self.let_go(),
            Err(failure) => {
                let report = if let Error::TakenOver(_) = failure {
                    self.give_way()
                } else {
                    self.give_up(&failure)
                };
                self.warn(report.warnings);
                return Err(failure);
            }
        }
        Ok(self.ledger.report_to_parent())
    }

    fn work_with_children(&mut self) -> Result<(), Error> {
        self.work()
            .inspect_err(|failure| self.recall_children(matches!(failure, Error::TakenOver(_))))
    }

    /// While the lease is still held, so that nobody else takes this for a run whose undo is owed.
    fn undo_if_due(&mut self) -> Result<Option<HeldRun>, Error> {
        if !self.run().is_undo_due() {
            return Ok(None);
        }
        let by = self.run().start().rules.operator.clone();
        match self.runs.begin_undo(&mut self.ledger, by, None) {
            Ok(Undo::Held(undo)) => Ok(Some(*undo)),
            Ok(Undo::Queued(_)) | Err(Error::Refused(_)) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Drives one of the service's runs until it has to wait. After a failure, whoever takes the run
    /// up next accounts for what was in flight.
    pub(crate) fn advance(mut self) -> Result<Report, Error> {
        if let Err(failure) = self
            .halt_if_revoked()
            .and_then(|()| self.work_with_children())
            .and_then(|()| self.undo_if_due())
        {
            let recovery = self.ledger.recover();
            self.warn(recovery.warnings());
            return Err(failure);
        }
        Ok(self.close())
    }

    fn give_up(&mut self, failure: &Error) -> Report {
        let recovery = self.ledger.recover();
        let is_the_journal = matches!(failure, Error::Journal(_) | Error::Unreachable { .. });
        let _ = self.ledger.note_departure(if is_the_journal {
            Cause::JournalFailed
        } else {
            Cause::ExecutorLost
        });
        if recovery.is_in_step {
            let _ = self.runs.account_for_children(&mut self.ledger);
        } else {
            // It must hear of nothing that may not be on record.
            self.session = None;
        }
        let mut report = self.close();
        report.warnings.push(failure.with_fix());
        report.warnings.extend(recovery.warnings());
        if recovery.is_in_step {
            return report;
        }
        let reason = Some("the journal cannot be read back, and may lack the end of this".into());
        let outcome = Outcome::Incomplete;
        Report {
            outcome,
            reason,
            state: None,
            gate: None,
            description: None,
            ended_at: None,
            ..report
        }
    }

    /// For a process that was suspended or cut off for long enough to be taken for dead.
    fn give_way(&mut self) -> Report {
        let (before, recovery) = (self.run().resumes(), self.ledger.stand_back());
        self.session = None;
        let mut report = self.close();
        let what = match self.run().resumed_by().filter(|_| self.run().resumes() > before) {
            Some(by) => format!("{by} has taken the run over"),
            None => "the run was taken from it".into(),
        };
        report.warnings.push(format!(
            "this process was silent for so long that {what}; it does no more in it"
        ));
        report.warnings.extend(recovery.warnings());
        report
    }

    fn close(&mut self) -> Report {
        self.let_go();
        self.run().report()
    }

    fn let_go(&mut self) {
        self.close_session();
        if self.run().state() == State::Ended {
            self.home.clear_after(self.ledger.run());
        }
        self.executor = None;
        // If this fails, the run is free once this process has gone.
        let _ = self.ledger.let_go();
        let failures = self.notifier.finish();
        self.warn(failures);
    }
}
