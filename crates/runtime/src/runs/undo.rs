//! Starting the run that undoes another.

use runbooks_record::Code;
use runbooks_store::{Error, Ledger, create_private, random_word};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Event, ItemState, Owner, Run, State};

use super::Runs;
use crate::{HeldRun, withheld};

pub enum Undo {
    /// For the caller to drive.
    Held(Box<HeldRun>),
    /// The service's workers drive this run.
    Queued(String),
}

impl Runs {
    /// The run itself, or the last of those that have taken on its undoing.
    pub fn latest_undo(&self, id: &str) -> Result<Ledger, Error> {
        let mut ledger = self.find(id)?;
        while let Some(undo) = ledger.run().undone_by() {
            ledger = self.find(undo)?;
        }
        Ok(ledger)
    }

    /// With that of its latest undoing.
    pub fn report(&self, id: &str) -> Result<Report, Error> {
        let run = self.find(id)?.into_run();
        let mut report = Report { no_node: self.no_node(&run)?, ..run.report() };
        if let Some(undo) = &report.undone_by {
            report.undo = Some(self.latest_undo(undo)?.run().report().into());
        }
        Ok(report)
    }

    /// Undoes what is left to undo of a run, which is first ended if it has only stopped.
    /// `changed` is as for [`Self::resume`].
    pub fn undo(&self, id: &str, by: String, changed: &[String]) -> Result<Undo, Error> {
        let mut ledger = self.latest_undo(id)?;
        let (id, is_served) = (ledger.id().to_owned(), ledger.run().mode().owner == Owner::Service);
        check_at_rest(ledger.run())?;
        self.account_for_children(&mut ledger)?;
        ledger.run().check_undo()?;
        if ledger.run().start().undoes.is_some() && ledger.run().state() != State::Ended {
            check_not_failed(ledger.run())?;
            return match is_served {
                true => ledger.record(&Event::Resumed { by }).map(|()| Undo::Queued(id)),
                false => self.resume(&id, by, changed).map(|held| Undo::Held(held.into())),
            };
        }

        let mut variables = Default::default();
        if !is_served {
            self.check_here(ledger.run())?;
            variables = withheld::changed(ledger.run().start(), &self.env, &self.home, changed)?;
        }
        let caution = self.written_since(ledger.run())?;
        if ledger.run().state() != State::Ended {
            ledger.record(&Event::Aborted {
                by: by.clone(),
                reason: Some("it is to be undone".into()),
            })?;
            self.account_for_children(&mut ledger)?;
        }
        let mut undo = match self.begin_undo(&mut ledger, by.clone(), caution) {
            // A worker was quicker.
            Err(Error::Refused(_)) if is_served && let Some(undo) = ledger.run().undone_by() => {
                Undo::Queued(undo.into())
            }
            begun => begun?,
        };
        if let (Undo::Held(held), false) = (&mut undo, variables.is_empty()) {
            held.ledger.record(&Event::Rebound { by, variables })?;
        }
        Ok(undo)
    }

    pub(crate) fn begin_undo(
        &self,
        ended: &mut Ledger,
        by: String,
        caution: Option<String>,
    ) -> Result<Undo, Error> {
        let run = random_word(12)?;
        let started = Event::UndoStarted { run: run.clone(), by, caution };
        if ended.run().mode().owner == Owner::Service {
            return ended.link(&started, None).map(|_| Undo::Queued(run));
        }
        create_private(&self.home.work_folder(ended.run().start().origin()))?;
        let lease = self.store.lease_new(&run, &self.home.run_folder(&run))?;
        let ledger =
            ended.link(&started, Some(lease)).inspect_err(|_| self.home.clear_run(&run))?;
        Ok(Undo::Held(HeldRun { ledger, guardian: None }.into()))
    }

    /// An undo puts back what was there at the time, and would do so over a later run's work too.
    fn written_since(&self, run: &Run) -> Result<Option<String>, Error> {
        let own = run.start();
        for id in
            self.store.changed_since(&own.name(), run.ended_at().unwrap_or(run.changed_at()))?
        {
            let later = self.store.ledger(&id)?.into_run();
            let is_alike = match own.locks.is_empty() {
                true => later.start().params == own.params,
                false => !later.start().locks.is_disjoint(&own.locks),
            };
            if is_alike
                && later.start().origin() != own.origin()
                && !later.report().writes.is_empty()
            {
                return Ok(Some(format!(
                    "run {id} of the same runbook has written since, and this may undo its work too"
                )));
            }
        }
        Ok(None)
    }
}

fn check_at_rest(run: &Run) -> Result<(), Error> {
    let id = &run.start().run;
    if !matches!(run.state(), State::Running | State::Waiting) {
        return Ok(());
    }
    Err(match &run.start().undoes {
        Some(undone) => Code::Undo.because(
            format!("run {undone} is being undone, by run {id}"),
            format!("see `runbooks report {id}`"),
        ),
        None => Code::Undo.because(
            format!("run {id} is still going"),
            format!("wait for it, or end it with `runbooks abort {id}`"),
        ),
    }
    .into())
}

/// Sending a failed undo again takes a person who has seen it fail.
fn check_not_failed(undo: &Run) -> Result<(), Error> {
    if undo.standing().state != ItemState::Failed {
        return Ok(());
    }
    let (id, why) = (&undo.start().run, undo.reason().unwrap_or_default());
    let fix = format!(
        "mend the cause, then use `runbooks resume {id}`; `runbooks report {id}` says what is left"
    );
    Err(Code::Undo.because(format!("the undoing has stopped, in run {id}: {why}"), fix).into())
}
