//! The service's runs, which workers take up and put down, with nobody at a terminal.

use std::fs::File;

use runbooks_store::{Error, Job, create_private};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Cause, Event, State};

use super::Runs;
use crate::driver::{Driver, SERVICE};
use crate::{HeldRun, Setup, folder};

impl Runs {
    /// Makes this process one of the service's nodes. Among many it has folders of its own, for as
    /// long as the file is open.
    pub fn enlist(&mut self) -> Result<Option<File>, Error> {
        let node = self.store.enlist()?;
        self.store.file().is_none().then(|| self.home.set_apart(node)).transpose()
    }

    /// Takes the lease of a run that is due, and accounts for whatever its last driver left in flight.
    pub fn take_up(&self, job: &Job) -> Result<HeldRun, Error> {
        let id = &job.run;
        let mut ledger =
            self.store.take_up(self.store.lease_job(job, &self.home.run_folder(id))?)?;
        if ledger.run().is_in_flight() {
            ledger.note_departure(Cause::ExecutorLost)?;
        }
        if ledger.run().children().len() > 0 {
            self.account_for_children(&mut ledger)?;
        }
        let origin = &ledger.run().start().origin().to_owned();
        let work = self.home.work_folder(origin);
        if ledger.run().is_interrupted()
            && ledger.run().wake_at().is_some()
            && ledger.run().state() != State::Ended
        {
            ledger.note(Event::Resumed { by: SERVICE.into() })?;
        }
        let stop = self.store.stop_of(&ledger.run().start().name())?;
        let mut obstacle = stop.map(|stop| format!("{} has stopped its Runner", stop.by));
        if self.store.file().is_none() {
            obstacle = obstacle.or(folder::restore(&self.store, origin, &work)?);
        }
        create_private(&work)?;
        let mut held = HeldRun { ledger, guardian: None };
        obstacle.map_or(Ok(()), |reason| held.refuse(reason)).map(|()| held)
    }

    /// Drives it until it ends or has to wait.
    pub fn advance<'a>(&'a self, held: HeldRun, setup: Setup<'a>) -> Result<Report, Error> {
        let (id, origin) = (held.ledger.id().to_owned(), held.run().start().origin().to_owned());
        let report = Driver::new(held, setup, self).advance()?;
        if self.store.file().is_none() {
            // The folder is kept for an undo. One that has begun may be at work in it on this node.
            let is_done_with = report.state == Some(State::Ended) && report.undoable.is_empty();
            if report.undone_by.is_none() {
                folder::clear(&self.store, &origin, is_done_with, &self.home.work_folder(&origin))?;
                self.home.clear_run(&origin);
                self.home.clear_run(&id);
            }
        }
        Ok(report)
    }
}
