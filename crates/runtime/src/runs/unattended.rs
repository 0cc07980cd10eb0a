//! The service's runs, which workers take up and put down, with nobody at a terminal.

use std::fs::File;

use runbooks_record::policy::Policy;
use runbooks_record::{Problem, Reference};
use runbooks_store::{Error, Job, Seat, create_private};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Cause, Event, Offered, Run, Start, State};

use super::Runs;
use crate::driver::{Driver, SERVICE};
use crate::revocation::offer;
use crate::{HeldRun, Setup, folder};

impl Runs {
    /// Makes this process one of the service's nodes, which takes the offered runbooks of `pools`.
    pub fn enlist(&self, pools: Vec<String>) -> Result<(), Error> {
        let machine = if self.store.file().is_some() { String::new() } else { self.home.machine() };
        self.store.enlist(Seat { machine, pools }).map(drop)
    }

    /// For Runners. Among many nodes, each has folders of its own for as long as the file is open.
    pub fn set_apart(&self) -> Result<(Self, Option<File>), Error> {
        let (mut apart, node) = (self.clone(), self.store.node()?);
        let own = self.store.file().is_none().then(|| apart.home.set_apart(node)).transpose()?;
        Ok((apart, own))
    }

    /// Where a run of `reference` would stay, if this node started it.
    pub fn offered(
        &self,
        policy: &Policy,
        reference: &Reference,
        trigger: Option<&str>,
    ) -> Result<Offered, Problem> {
        let pool = offer(policy, reference)?.pool.clone();
        Ok(Offered { trigger: trigger.map(String::from), pool, machine: self.store.seat().machine })
    }

    /// Why no live node can take an offered runbook that has yet to end, with the fix.
    pub fn no_node(&self, run: &Run) -> Result<Option<String>, Error> {
        let goes_on = run.state() != State::Ended || run.wake_at().is_some();
        let Some(offered) = run.start().asked.offered.as_ref().filter(|_| goes_on) else {
            return Ok(None);
        };
        if self.store.is_placed(&run.start().run)? {
            return Ok(None);
        }
        let flag = offered.pool.as_ref().map(|pool| format!(" --pool {pool}")).unwrap_or_default();
        let (host, home) = offered.machine.split_once(':').unwrap_or_default();
        let place = if self.store.file().is_some() {
            String::new()
        } else {
            format!(" on {host} with this database and the home {home}")
        };
        Ok(Some(format!(
            "no live node can take this run; start its `runbooks serve{flag}` again, as it was{place}, or have the run aborted and start another"
        )))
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
        let mut obstacle = self.stop_of(ledger.run().start())?;
        if folder::travels(&self.store, ledger.run().start()) {
            obstacle = obstacle.or(folder::restore(&self.store, origin, &work)?);
        }
        create_private(&work)?;
        let mut held = HeldRun { ledger, guardian: None };
        obstacle.map_or(Ok(()), |reason| held.refuse(reason)).map(|()| held)
    }

    fn stop_of(&self, start: &Start) -> Result<Option<String>, Error> {
        let caller = start.asked.caller.as_ref().and_then(|caller| caller.runner.as_deref());
        let own = start.runner.as_ref().map(|bundle| &*bundle.runner.name).or(caller);
        let Some((name, what)) = own
            .map(|name| (name, "Runner"))
            .or(start.asked.trigger().map(|name| (name, "trigger")))
        else {
            return Ok(None);
        };
        Ok(self.store.stop_of(name)?.map(|stop| format!("{} has stopped its {what}", stop.by)))
    }

    /// Drives it until it ends or has to wait.
    pub fn advance<'a>(&'a self, held: HeldRun, setup: Setup<'a>) -> Result<Report, Error> {
        let (id, origin) = (held.ledger.id().to_owned(), held.run().start().origin().to_owned());
        let travels = folder::travels(&self.store, held.run().start());
        let report = Driver::new(held, setup, self).advance()?;
        if travels {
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
