//! Who proposes a run's calls, and what follows from that for its environment and its profile.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use runbooks_record::runner::{Bundle, SandboxProfile};
use runbooks_record::{Action, Code, Problem, Profile, Record, Step};
use runbooks_sandbox::{Limits, Mechanism, Shortfall};
use runbooks_store::Error;
use runbooks_supervisor::{Confinement, Mode, Owner, Proposer, RunsIn, Systems};

use crate::confinement;

pub enum Follower {
    Person,
    /// An agent that is not contained.
    Agent(Adapter),
    /// An agent in a Sandbox, whose commands the supervisor carries out outside.
    Contained,
    /// Its agent and its commands are all in its Sandbox.
    Runner(Arc<Bundle>),
}

/// The way in that an uncontained agent has to a run.
pub struct Adapter {
    /// What it enforces, which is at most `P2`.
    pub profile: Profile,
    /// Why it is no higher, and what to use instead.
    pub limit: String,
}

impl Follower {
    pub(crate) fn mode(&self, owner: Owner) -> Mode {
        let (proposer, runs_in) = match self {
            Self::Person => (Proposer::Person, RunsIn::Host),
            Self::Agent(_) => (Proposer::Agent, RunsIn::Host),
            Self::Contained => (Proposer::ContainedAgent, RunsIn::Host),
            Self::Runner(_) => (Proposer::Runner, RunsIn::Sandbox),
        };
        Mode { proposer, runs_in, owner }
    }

    pub(crate) fn runner(&self) -> Option<&Arc<Bundle>> {
        match self {
            Self::Runner(bundle) => Some(bundle),
            _ => None,
        }
    }

    /// Probes what is really in force. A Sandbox that does not hold is an obstacle.
    pub(crate) fn assess(&self, record: &Record) -> (Profile, Confinement, Option<Problem>) {
        let (profile, mut confinement) = confinement::assess(record);
        match self {
            Self::Person => (profile, confinement, None),
            Self::Agent(adapter) => {
                confinement.gaps.insert(0, adapter.limit.clone());
                (profile.min(adapter.profile).min(Profile::P2), confinement, None)
            }
            Self::Contained if let Some(step) = unconfined_task(record, &confinement) => {
                let message = format!(
                    "the agent's commands in step `{step}` could not be confined, so they could reach the keys and the journal"
                );
                let fix = "leave out `--contain`, or see `runbooks doctor`; a step with `cli:sudo` is never confined";
                (profile, confinement, Some(Code::Sandbox.because(message, fix)))
            }
            Self::Contained | Self::Runner(_) => match test_sandbox() {
                Err(lack) => {
                    let message = format!("the Sandbox cannot be built: {}", lack.why);
                    (Profile::P2, confinement, Some(Code::Sandbox.because(message, lack.fix)))
                }
                Ok(mechanism) => {
                    confinement.sandbox = Some(mechanism.to_string());
                    (profile, confinement, None)
                }
            },
        }
    }

    /// The systems that the run's own Gateway must reach. An uncontained agent brings its own.
    pub(crate) fn systems(
        &self,
        record: &Record,
        catalog: Option<&Path>,
    ) -> Result<Option<Systems>, Error> {
        let steps = record.all_steps();
        let callers = steps.iter().map(|(_, step)| step);
        let scopes: Vec<&str> = callers
            .filter(|step| {
                step.tool().is_some() || matches!(self, Self::Contained | Self::Runner(_))
            })
            .flat_map(|step| &step.capabilities)
            .filter_map(|capability| {
                capability.as_str().strip_prefix("gateway:")?.split('.').next()
            })
            .chain(
                self.runner().and_then(|bundle| Some(&*bundle.runner.workspace.as_ref()?.system)),
            )
            .collect();
        let Some(catalog) = catalog.filter(|folder| !scopes.is_empty() && folder.is_dir()) else {
            return Ok(None);
        };
        let mut defined = match self.runner() {
            Some(bundle) => bundle.systems.clone(),
            None => runbooks_catalog::systems::load(catalog)?,
        };
        defined.retain(|system| scopes.contains(&system.name.as_str()));
        let folder = std::path::absolute(catalog).map_err(Error::file("find", catalog))?;
        Ok(Some(Systems { folder: folder.to_string_lossy().into(), defined }))
    }
}

/// Runs that start within a second of each other share a test.
fn test_sandbox() -> Result<Mechanism, Shortfall> {
    static PASSED: Mutex<Option<(Instant, Mechanism)>> = Mutex::new(None);
    let mut passed = PASSED.lock().unwrap_or_else(PoisonError::into_inner);
    match passed.filter(|(at, _)| at.elapsed() < Duration::from_secs(1)) {
        Some((_, mechanism)) => Ok(mechanism),
        None => {
            runbooks_sandbox::self_test().inspect(|found| *passed = Some((Instant::now(), *found)))
        }
    }
}

fn unconfined_task(record: &Record, confinement: &Confinement) -> Option<String> {
    let is_unconfined =
        |step: &Step| matches!(step.action, Action::Agent(_)) && !confinement.applies_to(step);
    record.all_steps().into_iter().find(|(_, step)| is_unconfined(step)).map(|(path, _)| path)
}

pub fn sandbox_limits(profile: &SandboxProfile) -> Limits {
    let SandboxProfile { processes, memory_bytes, disk_bytes, output_bytes, cpus, .. } = *profile;
    Limits { processes, memory_bytes, disk_bytes, output_bytes, cpus }
}
