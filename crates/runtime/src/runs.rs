//! Starting, finding and resuming the runs of one journal.

mod family;
mod preflight;

mod unattended;
mod undo;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use preflight::Launch;
use runbooks_record::{Code, Problem, Profile, password};
use runbooks_sandbox::Guardian;
use runbooks_store::{Error, Filter, Lease, Ledger, Status, Store, create_private};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Answer, Cause, Decision, Event, Owner, Run, RunsIn, Start, State};
pub use undo::Undo;

use crate::driver::Driver;
use crate::revocation::{self, Grounds, Revocations};
use crate::{Environment, HeldRun, Home, Notice, Setup, withheld};

/// The least that `run` enforces: the driver starts every command, so it sees every call.
pub const PROFILE: Profile = Profile::P2;

/// For a run's driver to stop its command, beyond the command's own grace.
const ABORT_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Runs {
    home: Home,
    env: Environment,
    store: Store,
}

impl Runs {
    /// With no `database`, the journal is the home's own.
    pub fn open(home: Home, env: Environment, database: Option<&str>) -> Result<Self, Error> {
        Ok(Self { store: Store::open(database, &home.journal_file())?, home, env })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn environment(&self) -> &Environment {
        &self.env
    }

    /// Commits the first entry of an operator's run.
    pub fn start(&self, start: Start) -> Result<HeldRun, Error> {
        let id = start.run.clone();
        let lease = self.store.lease_new(&id, &self.home.run_folder(&id))?;
        create_private(&self.home.work_folder(&id))?;
        let has_process =
            start.mode.runs_in == RunsIn::Host && !start.environment.programs.is_empty();
        let guardian = has_process.then(|| Guardian::start(Some(lease.tree())).ok()).flatten();
        let ledger = self.store.begin(start, lease).inspect_err(|_| self.home.clear_run(&id))?;
        Ok(HeldRun { ledger, guardian })
    }

    /// Drives it until it ends or needs `resume`, and then its `auto_undo`.
    pub fn drive(&self, held: HeldRun, setup: Setup<'_>) -> Report {
        let Setup { policy, operator, agent, hidden, catalog } = setup;
        let own =
            Setup { policy, operator: &mut *operator, agent, hidden: hidden.clone(), catalog };
        let (mut report, undo) = Driver::new(held, own, self).drive();
        if let Some(undo) = undo {
            operator.tell(undo.run(), Notice::Undoing(&report));
            report.undo = Some(
                self.drive(undo, Setup { policy, operator, agent: None, hidden, catalog }).into(),
            );
        }
        report
    }

    /// Goes on with a run here. For one of the service's, record [`Event::Resumed`] instead.
    /// `changed` names the variables that are meant to differ from before.
    pub fn resume(&self, id: &str, by: String, changed: &[String]) -> Result<HeldRun, Error> {
        let Status { run: id, trigger, .. } = self.find_to_resume(id)?;
        let claimed = if trigger.is_none() { self.take_over(&id, Lease::PATIENCE)? } else { None };
        let mut ledger = claimed.ok_or(Error::Executing(id))?;
        let resumed = self
            .check_resume(ledger.run())
            .and_then(|()| self.rebind(&mut ledger, &by, changed))
            .and_then(|()| ledger.record(&Event::Resumed { by }));
        if let Err(why) = resumed {
            return ledger.let_go().and(Err(why));
        }
        Ok(HeldRun { ledger, guardian: None })
    }

    fn check_resume(&self, run: &Run) -> Result<(), Error> {
        if run.state() == State::Interrupted { self.check_here(run) } else { Ok(()) }
    }

    /// Whether the run's steps can be done by this process, as things are now.
    fn check_here(&self, run: &Run) -> Result<(), Error> {
        let (start, host) = (run.start(), &run.start().environment.host);
        if self.store.file().is_none() && *host != runbooks_store::host() {
            let message = format!("run {} has its programs and files on {host}", start.run);
            return Err(Code::Home.because(message, "resume it there, or abort it").into());
        }
        self.check_owner(start)?;
        Revocations::new(&self.home).rights(run)?;
        self.check_lock(start)?;
        create_private(&self.home.work_folder(start.origin()))
    }

    /// Steps get the home and the folders that the run began with, which a colleague has no business in.
    fn check_owner(&self, start: &Start) -> Result<(), Error> {
        let is_own_journal = self.store.file() == Some(&self.home.journal_file());
        let home = start.environment.env.get("HOME").map(|home| home.shown());
        let (account, is_on_host) = (&start.rules.account, start.mode.runs_in == RunsIn::Host);
        let what = match home {
            _ if is_own_journal => return Ok(()),
            Some(home) if is_on_host && self.env.get("HOME") != Some(home.as_ref()) => {
                format!("the home {home} and files in {}", start.environment.run_dir)
            }
            _ if runbooks_sandbox::account_name().unwrap_or_default() != *account => {
                format!("the files of the account {account}")
            }
            _ if is_on_host
                && self.home.work_folder(start.origin())
                    != Path::new(&start.environment.run_dir) =>
            {
                format!("files in {}, under another RUNBOOKS_HOME", start.environment.run_dir)
            }
            _ => return Ok(()),
        };
        let (run, operator) = (&start.run, &start.rules.operator);
        let fix = format!(
            "have {operator} resume it, or end it with `runbooks abort {run}` and start your own"
        );
        Err(Code::Home
            .because(format!("run {run} is {operator}'s: its steps have {what}"), fix)
            .into())
    }

    fn rebind(&self, ledger: &mut Ledger, by: &str, meant: &[String]) -> Result<(), Error> {
        if !ledger.run().can_resume() {
            return Ok(());
        }
        match withheld::changed(ledger.run().start(), &self.env, &self.home, meant)? {
            variables if variables.is_empty() => Ok(()),
            variables => ledger.record(&Event::Rebound { by: by.into(), variables }),
        }
    }

    /// Refuses a decision that no longer counts, or an approval that the run could not act on.
    /// `catalog` is the service's, if that is who asks.
    pub fn check_decision(
        &self,
        run: &Run,
        decision: &Decision,
        catalog: Option<&Path>,
    ) -> Result<(), Error> {
        let catalog = catalog.filter(|_| run.start().is_unattended());
        // In any other journal, the run may answer to a home that is not this one.
        let is_ours = catalog.is_some() || self.store.file() == Some(&self.home.journal_file());
        let is_open = run.open().is_some_and(|gate| gate.digest == decision.gate);
        let grounds = match decision.answer {
            _ if !is_ours || !is_open => return Ok(()),
            Answer::Deny { .. } => return Ok(()),
            Answer::Approve => {
                let revocations = Revocations::new(&self.home);
                catalog.iter().for_each(|folder| revocations.move_catalog(folder));
                revocations.rights(run)
            }
            // Saying what happened needs no right of the run's.
            Answer::Report { .. } | Answer::Pick { .. } => Grounds::read(&self.home).map(Arc::new),
        };
        let grounds = grounds.map_err(|why| Problem::from(why).coded(Code::Revoked))?;
        revocation::check_decision(run, decision, &grounds)
    }

    /// Records a decision that was made outside the run's own process.
    pub fn decide(&self, ledger: &mut Ledger, decision: Decision) -> Result<(), Error> {
        ledger.record(&Event::Decided(decision))?;
        self.tell_parents(ledger)
    }

    /// Opens the run whose id starts with `id`, first recording it if its driver has died.
    pub fn find(&self, id: &str) -> Result<Ledger, Error> {
        let status = self.store.find(id)?;
        self.look_for_driver(&status)?;
        let ledger = self.store.ledger(&status.run)?;
        // Its driver may have died between ending it and ending its children.
        if ledger.run().has_children_to_close()
            && status.state == State::Ended
            && status.trigger.is_none()
        {
            self.take_over(&status.run, Duration::ZERO)?
                .map_or(Ok(()), |mut taken| taken.let_go())?;
            return self.store.ledger(&status.run);
        }
        Ok(ledger)
    }

    pub fn list(&self, filter: Filter<'_>) -> Result<Vec<Status>, Error> {
        let listed = self.store.list(filter)?;
        let mut changed = false;
        for status in &listed {
            match self.look_for_driver(status) {
                Ok(has_died) => changed |= has_died,
                // One run that cannot be read must not hide the others; `report` says why.
                Err(why) if why.is_unreadable() => {}
                Err(error) => return Err(error),
            }
        }
        if changed { self.store.list(filter) } else { Ok(listed) }
    }

    /// Ends a run. If a command is in flight, waits until its driver has accounted for it.
    pub fn abort(&self, id: &str, by: String, reason: Option<String>) -> Result<Ledger, Error> {
        let (mut ledger, began) = (self.find(id)?, Instant::now());
        let reason = reason.map(|reason| password::masked(&reason).into());
        ledger.record(&Event::Aborted { by: by.clone(), reason })?;
        if ledger.run().mode().proposer.is_contained() {
            self.store.abort_called(ledger.id(), &by)?;
        }
        let patience = ABORT_PATIENCE + ledger.run().time_to_stop();
        if ledger.run().mode().owner != Owner::Service {
            self.take_over(ledger.id(), patience)?.map_or(Ok(()), |mut taken| taken.let_go())?;
            let ledger = self.store.ledger(ledger.id())?;
            return self.tell_parents(&ledger).map(|()| ledger);
        }
        while ledger.run().state() != State::Ended && began.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(20));
            ledger.catch_up()?;
        }
        Ok(ledger)
    }

    /// True if the run should have a driver and had none. The service's workers see to its own.
    fn look_for_driver(&self, status: &Status) -> Result<bool, Error> {
        if status.trigger.is_some() || !is_driven(status.state) {
            return Ok(false);
        }
        match self.take_over(&status.run, Duration::ZERO)? {
            Some(mut ledger) => ledger.let_go().map(|()| true),
            None => Ok(false),
        }
    }

    /// Takes the run's lease, unless another has it for all of `patience`. That shows that whoever
    /// drove it before is gone, which is recorded.
    fn take_over(&self, id: &str, patience: Duration) -> Result<Option<Ledger>, Error> {
        let mut ledger = match self.store.lease(id, &self.home.run_folder(id), patience) {
            Err(Error::Executing(_)) => return Ok(None),
            lease => self.store.take_up(lease?)?,
        };
        ledger.note_departure(Cause::ExecutorLost)?;
        self.account_for_children(&mut ledger)?;
        if ledger.run().state() == State::Ended {
            self.home.clear_after(ledger.run());
        }
        Ok(Some(ledger))
    }

    /// The append takes the lock. This frees it from a dead holder, and lets a refusal be early.
    fn check_lock(&self, start: &Start) -> Result<(), Error> {
        for lock in &start.locks {
            if let Some(holder) = self.store.lock_holder(lock)?
                && holder != start.run
                && self.find(&holder)?.run().holds_lock()
            {
                return Err(Error::Locked { lock: lock.clone(), holder });
            }
        }
        Ok(())
    }
}

fn is_driven(state: State) -> bool {
    matches!(state, State::Running | State::Waiting)
}
