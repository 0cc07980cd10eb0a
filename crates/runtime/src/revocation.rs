//! Whether a run still has the rights that it started with. It never gains one.
//!
//! This looks at files as they are now, so it is asked before an event and never by the supervisor:
//! a replay depends on none of it.

mod approver;
mod grounds;
mod policy;
mod registry;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use approver::check_decision;
pub use grounds::Grounds;
pub use policy::offer;
pub use registry::Scopes;
use runbooks_record::{Assessment, Code, Grant, Step};
use runbooks_store::Error;
use runbooks_supervisor::Run;

use crate::Home;

/// Asked before every act: a command's start, and each call that an agent makes outside.
#[derive(Clone)]
pub(crate) struct Revocations(Arc<Mutex<Watch>>);

/// Of one run and its children.
struct Watch {
    home: Home,
    catalog: Option<PathBuf>,
    /// What the run's rights were last found to rest on.
    upheld: Option<Arc<Grounds>>,
}

impl Revocations {
    pub(crate) fn new(home: &Home) -> Self {
        Self(Arc::new(Mutex::new(Watch { home: home.clone(), catalog: None, upheld: None })))
    }

    /// In place of the one that the run started from.
    pub(crate) fn move_catalog(&self, folder: &Path) {
        let mut watch = self.watch();
        (watch.catalog, watch.upheld) = (Some(folder.into()), None);
    }

    /// Why the run may not make this call as `step` now, with the fix.
    pub(crate) fn check(&self, run: &Run, step: &Step, call: &Assessment) -> Result<(), String> {
        let checked = self.rights(run).and_then(|grounds| {
            policy::check_call(step, call, &grounds.policy)?;
            policy::check_host(run.start(), step, call, &grounds.policy)?;
            approver::check_approvals(run, &grounds)
        });
        checked.map_err(|why| why.with_fix())
    }

    /// Why the run may start no child now, with the fix.
    pub(crate) fn check_item(&self, run: &Run) -> Result<(), String> {
        self.rights(run)
            .and_then(|grounds| approver::check_approvals(run, &grounds))
            .map_err(|why| why.with_fix())
    }

    /// Why the run may do nothing at all now, with the fix. Gives what the policy denies.
    pub(crate) fn check_run(&self, run: &Run) -> Result<Vec<Grant>, String> {
        let grounds = self.rights(run).map_err(|why| why.with_fix())?;
        Ok(grounds.policy.allowlist.deny.clone())
    }

    /// Why its agent may no longer ask the model that the policy gave it.
    pub(crate) fn check_model(&self, run: &Run) -> Result<(), String> {
        if run.start().model.is_none() {
            return Ok(());
        }
        self.rights(run).map(drop).map_err(|why| why.with_fix())
    }

    /// Reads nothing while no file has changed.
    pub(crate) fn rights(&self, run: &Run) -> Result<Arc<Grounds>, Error> {
        let mut watch = self.watch();
        let grounds = match watch.upheld.take().filter(|grounds| grounds.are_current()) {
            Some(grounds) => grounds,
            None => {
                let mut grounds = Grounds::read(&watch.home)?;
                policy::check_run(run.start(), &grounds)?;
                registry::check(run.start(), watch.catalog.as_deref(), &watch.home, &mut grounds)?;
                grounds.into()
            }
        };
        Ok(watch.upheld.insert(grounds).clone())
    }

    /// Whether they were found in order, and nothing has changed since.
    pub(crate) fn are_upheld(&self) -> bool {
        self.watch().upheld.as_ref().is_some_and(|grounds| grounds.are_current())
    }

    /// An agent that has lost a right has not done its task, whatever it says.
    pub(crate) fn lost(&self, run: &Run) -> Option<String> {
        self.rights(run).err().filter(|why| why.code() == Code::Revoked).map(|why| why.with_fix())
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn revoked(what: impl Into<String>, fix: impl Into<String>) -> Error {
    Code::Revoked.because(what, fix).into()
}
