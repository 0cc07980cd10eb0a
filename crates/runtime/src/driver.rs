//! Makes the moves that the supervisor names, and tells it what came of them.

mod agent;
mod called;
mod children;
mod command;
mod dispatch;
mod executor;
mod gate;
mod launch;
mod notify;
mod operator;
mod outcome;
mod output;
mod parting;
mod provisions;
mod reading;
mod relay;
mod revoked;
mod sets;
mod tool;
mod transcript;
mod work_folder;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use agent::{Agent, AgentProcess, Given, Harness};
pub use called::RunbookCall;
use executor::Executor;
use notify::Notifier;
pub use operator::{Doing, ItemNews, Nobody, Notice, Operator};
pub use provisions::Provisions;
use runbooks_gateway::{Gateway, Workspace};
use runbooks_record::policy::Policy;
use runbooks_sandbox::Guardian;
use runbooks_store::{Error, Ledger, now, unless_moot};
use runbooks_supervisor::{Circumstances, Event, Move, Refusal, Run, RunsIn, State};

use crate::desk::{Inbox, Outside, Session};
use crate::programs::Finder;
use crate::revocation::Revocations;
use crate::secrets::Secrets;
use crate::snapshot::InUse;
use crate::{Environment, Home, Runs, confinement, ssh, workspace};

/// The longest wait. Signals, the terminal and other processes' entries send no message.
const TICK: Duration = Duration::from_millis(50);
/// Who resumes and aborts a run when no person did.
pub(crate) const SERVICE: &str = "the service";

/// A run whose lease this process has.
pub struct HeldRun {
    pub(crate) ledger: Ledger,
    /// Started early, since that takes as long as the first entry does to reach the disk.
    pub(crate) guardian: Option<Guardian>,
}

/// Who and what a run is driven with.
pub struct Setup<'a> {
    pub policy: &'a Policy,
    pub operator: &'a mut dyn Operator,
    pub agent: Option<Agent>,
    /// More that steps are kept away from, such as the key that signs approvals.
    pub hidden: Vec<PathBuf>,
    /// For a node that keeps the catalog elsewhere than the one which started the run.
    pub catalog: Option<&'a Path>,
}

pub(crate) struct Driver<'a> {
    /// First, so that they have stopped before anything that they use is gone.
    children: children::Children,
    runs: &'a Runs,
    home: &'a Home,
    env: &'a Environment,
    policy: Policy,
    catalog: Option<&'a Path>,
    operator: &'a mut dyn Operator,
    notifier: Notifier,
    inbox: Inbox,
    /// With the agent that is at work, if one is.
    session: Option<Session>,
    agent: agent::Life,
    /// Kept from one command to the next.
    executor: Option<Box<dyn Executor>>,
    gateway: Option<Result<Arc<Gateway>, String>>,
    /// Another node has the run, so what is in flight here must be stopped.
    is_taken_over: bool,
    /// The family's working folder, on this machine.
    work: PathBuf,
    /// Whether it is known to have a Runner's workspace and memory.
    has_folder: bool,
    workspace: Option<Arc<Workspace>>,
    serving: Option<Arc<provisions::Serving>>,
    /// For the Gateway's clones and keys.
    scratch: PathBuf,
    /// Held while a Sandbox has that folder.
    folder_turn: Arc<Mutex<()>>,
    /// Shared with its siblings.
    in_use: InUse,
    connections: ssh::Connections,
    finder: Finder,
    revocations: Revocations,
    secrets: Secrets,
    /// What no step may read or write.
    hidden: Vec<PathBuf>,
    /// What only a step that connects may read.
    ssh_keys: Vec<PathBuf>,
    /// Last, so that its lease outlasts every process.
    ledger: Ledger,
}

impl HeldRun {
    pub fn run(&self) -> &Run {
        self.ledger.run()
    }

    /// Ends one of the service's runs that cannot go on. One in doubt is left for a person to settle.
    pub fn refuse(&mut self, reason: String) -> Result<(), Error> {
        if self.run().state() == State::InDoubt {
            return Ok(());
        }
        unless_moot(
            self.ledger.record(&Event::Aborted { by: SERVICE.into(), reason: Some(reason) }),
        )
    }
}

impl<'a> Setup<'a> {
    pub fn new(policy: &'a Policy, operator: &'a mut dyn Operator, agent: Option<Agent>) -> Self {
        Self { policy, operator, agent, hidden: Vec::new(), catalog: None }
    }
}

impl<'a> Driver<'a> {
    pub(crate) fn new(held: HeldRun, setup: Setup<'a>, runs: &'a Runs) -> Self {
        let (home, env) = (runs.home(), runs.environment());
        let HeldRun { ledger, guardian } = held;
        let Setup { policy, operator, catalog, .. } = setup;
        let secrets = Secrets::new(policy.secrets.clone(), home.config_folder().into());
        let mut hidden = confinement::hidden(home, policy, ledger.store().file());
        hidden.extend(setup.hidden.iter().flat_map(std::path::absolute));
        let (work, revocations) =
            (home.work_folder(ledger.run().start().origin()), Revocations::new(home));
        catalog.iter().for_each(|folder| revocations.move_catalog(folder));
        let (agent, inbox) = agent::Life::of(setup.agent, ledger.run());
        Self {
            finder: finder(ledger.run(), policy, env, &work),
            notifier: Notifier::new(policy.approval.notify.clone(), env),
            executor: guardian.map(|guardian| Box::new(guardian) as _),
            ssh_keys: confinement::ssh_keys(env),
            policy: policy.clone(),
            session: None,
            gateway: None,
            is_taken_over: false,
            has_folder: false,
            workspace: workspace::of(ledger.run(), &work),
            serving: None,
            scratch: work.with_file_name(crate::home::SCRATCH),
            children: Default::default(),
            folder_turn: Arc::default(),
            in_use: InUse::default(),
            connections: Default::default(),
            runs,
            ledger,
            home,
            env,
            catalog,
            operator,
            inbox,
            agent,
            work,
            revocations,
            secrets,
            hidden,
        }
    }

    /// Drives the run until it ends, needs `resume`, or is put down.
    fn work(&mut self) -> Result<(), Error> {
        if self.agent.is_for_the_run {
            self.open_session();
        }
        let plain = &self.policy.plain_variables;
        self.secrets.learn(self.ledger.run(), self.env, plain).map_err(Refusal::Blocked)?;
        loop {
            self.follow_agent()?;
            // Before any other move, since its step may be over and its agent still waiting.
            while let Some(asked) = self.session.as_mut().and_then(Session::take_outside) {
                match asked {
                    Outside::Command(command) => self.carry_out(command)?,
                    Outside::Runbook(call) => self.call_runbook(call)?,
                }
            }
            self.tell(Notice::Advanced);
            self.show_agent();
            let made = match self.next()? {
                Move::Ask | Move::Dispatch(_) | Move::Attend | Move::StartItem(_)
                    if self.needs_folder() =>
                {
                    self.set_up_folder()
                }
                Move::Record(event @ Event::Interrupted { .. }) => self.ledger.note(event),
                Move::Record(event) => unless_moot(self.ledger.record(&event)),
                Move::Ask => self.ask(),
                Move::Await(gate) => self.await_decision(&gate.clone()),
                Move::Dispatch(order) => self.dispatch(&order.clone()),
                Move::Attend => self.attend(),
                Move::StartItem(due) => self.start_item(due.item, due.run.map(String::from)),
                Move::Follow => {
                    self.follow_children().and_then(|()| match self.run().has_active_children() {
                        true => Ok(()),
                        false => self.keep_files().map(|refusal| self.warn(refusal)),
                    })
                }
                Move::CloseChildren => self.runs.account_for_children(&mut self.ledger),
                Move::Pause(left) => self.pause(left),
                Move::Wait => {
                    self.notifier.announce(self.ledger.run());
                    self.wait(TICK)
                }
                Move::PutDown => return self.ledger.flush(),
                Move::Stop => {
                    // It takes as long to exit as the last entry does to reach the disk.
                    self.executor.iter().for_each(|executor| executor.hang_up());
                    return self.ledger.flush().map(|()| self.notifier.announce(self.ledger.run()));
                }
            };
            match made {
                Err(Error::Refused(refusal)) => {
                    let Some(event) = self.run().after(refusal)? else { continue };
                    let recorded = self.ledger.record(&event);
                    if self.run().state() == State::Ended {
                        unless_moot(recorded)?
                    } else {
                        recorded?
                    }
                }
                made => made?,
            }
        }
    }

    fn next(&self) -> Result<Move<'_>, Refusal> {
        self.run().next(now(), &self.circumstances())
    }

    fn circumstances(&self) -> Circumstances {
        Circumstances {
            interruption: self.operator.interruption(),
            is_stopping: self.operator.is_stopping(),
            agent: self
                .session
                .as_ref()
                .map(|it| it.state(self.run(), &self.inbox, self.agent.stays)),
        }
    }

    /// Lets up to `patience` pass, serving the agent if there is one, and reads others' entries.
    fn wait(&mut self, patience: Duration) -> Result<(), Error> {
        let Some(session) = &mut self.session else {
            self.inbox.wait(patience);
            return self.ledger.catch_up();
        };
        session.serve(&mut self.inbox, &mut self.ledger, &self.secrets.mask(), patience)
    }

    fn pause(&mut self, left: Duration) -> Result<(), Error> {
        self.ledger.flush()?;
        self.tell(Notice::Pausing(left));
        self.wait(left.min(TICK))
    }

    fn run(&self) -> &Run {
        self.ledger.run()
    }

    fn tell(&mut self, notice: Notice<'_>) {
        self.operator.tell(self.ledger.run(), notice);
    }

    fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(|warning| self.tell(Notice::Warning(warning)));
    }
}

fn finder(run: &Run, policy: &Policy, env: &Environment, work: &Path) -> Finder {
    let seen_inside = (run.mode().runs_in == RunsIn::Sandbox).then_some(work);
    Finder::new(&run.start().environment, policy, env, seen_inside)
}
