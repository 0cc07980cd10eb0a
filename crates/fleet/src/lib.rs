//! What `runbooks serve` runs: a catalog's site, and its runbooks and Runners with their triggers and approvals.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

mod actions;
mod alerts;
mod api;
mod bell;
mod console;
mod fault;
mod kept;
mod limits;
mod logs;
mod metrics;
mod notices;
mod offered;
mod people;
mod pools;
mod preview;
mod readiness;
mod registry;
mod retention;
mod runners;
mod schedule;
mod server;

mod trigger;

mod webhook;
mod workers;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

pub use preview::News;
use runbooks_record::policy::Policy;
use runbooks_runtime::Runs;
use runbooks_store::Error;
pub use server::Server;

use crate::bell::{Bell, Bells, lock};
use crate::metrics::Counters;
use crate::registry::Loaded;
use crate::trigger::Tally;
use crate::webhook::Hooks;

/// What `serve` was started with.
pub struct Settings {
    /// A source tree, or a folder that `build` wrote, which has no Runners to run.
    pub catalog: PathBuf,
    pub listen: String,
    pub database: Option<String>,
    /// How many runs of runbooks this node drives at once, and as many again of Runners.
    pub workers: usize,
    /// Beside the runbooks that have no pool, it takes those of these.
    pub pools: Vec<String>,
    /// How long steps in flight are given when the node is told to stop.
    pub grace: Duration,
}

/// What every part of one node shares.
struct Service {
    settings: Settings,
    runs: Runs,
    /// The same runs, with the folders that this machine keeps for offered runbooks.
    local: Runs,
    work: Bells,
    bad_tokens: crate::limits::BadTokens,
    registry: Loaded,
    hooks: Hooks,
    tally: Tally,
    counters: Counters,
    /// The last `service.url` that could be read. It grants nothing.
    address: Mutex<Option<String>>,
    stopping: Bell,
    stopping_since: OnceLock<Instant>,
}

impl Service {
    fn store(&self) -> &runbooks_store::Store {
        self.runs.store()
    }

    fn new(settings: Settings, runs: Runs, local: Runs) -> Self {
        let (registry, hooks, tally, counters) = Default::default();
        let (work, stopping, stopping_since) = Default::default();
        Self {
            bad_tokens: Default::default(),
            address: Mutex::default(),
            settings,
            runs,
            local,
            work,
            registry,
            hooks,
            tally,
            counters,
            stopping,
            stopping_since,
        }
    }

    /// Read each time, so that a new deny or secret needs no restart.
    fn policy(&self) -> Result<Policy, Error> {
        self.runs
            .home()
            .policy()
            .inspect(|policy| lock(&self.address).clone_from(&policy.service.url))
    }

    /// For letting people in, which matters most when something is wrong: the policy or, with what
    /// is wrong with it, as much of its `service` as can be read now.
    fn policy_for_people(&self) -> (Policy, Option<String>) {
        self.policy().map(|policy| (policy, None)).unwrap_or_else(|why| {
            let mut policy = self.runs.home().service_policy().unwrap_or_default();
            policy.service.url = policy.service.url.or_else(|| lock(&self.address).clone());
            (policy, Some(why.with_fix()))
        })
    }

    fn stop(&self) {
        self.stopping_since.get_or_init(Instant::now);
        self.store().health().wait_at_most(self.settings.grace);
        self.stopping.ring();
        self.work.ring();
    }

    fn is_stopping(&self) -> bool {
        self.stopping_since.get().is_some()
    }

    fn is_out_of_grace(&self) -> bool {
        self.stopping_since.get().is_some_and(|since| since.elapsed() >= self.settings.grace)
    }

    /// Sleeps for `length`. False, and at once, if the node is stopping.
    fn rest(&self, length: Duration) -> bool {
        !*self.stopping.wait(length)
    }
}
