//! A Runner's checkout, and the repository of our own that it was made from.
//!
//! Git runs only in that repository, which no Sandbox can write to. Once a Sandbox has had the
//! checkout, it is read only as data: its `.git`, with whatever hooks and settings, is the agent's own.

mod changes;
mod checkout;
mod concerns;
mod saved;
mod scan;

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runbooks_record::runner::REPO;
use runbooks_sandbox::{Mount, remove_all};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

pub use self::changes::NOTHING as NOTHING_TO_PROPOSE;
use crate::git::program;

/// Where a Sandbox sees our repository's objects, which its own repository borrows.
const OBJECTS_INSIDE: &str = "/run/workspace/objects";

pub struct Workspace {
    /// The `git` system that it is a checkout of.
    pub system: String,
    tree: PathBuf,
    /// Beside the work folder, and so out of a Sandbox's reach.
    own: PathBuf,
    /// With `began`, who its commits are by and when.
    runner: String,
    began: Timestamp,
}

/// It is written last, so a checkout that has one is whole.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkout {
    pub commit: String,
    /// What it took of the disk.
    pub room: u64,
}

impl Workspace {
    /// Of a run of `runner` that `began` then, with the work folder `work`. It may not be there yet.
    pub fn new(system: &str, work: &Path, runner: &str, began: Timestamp) -> Self {
        Self {
            system: system.into(),
            tree: work.join(REPO),
            own: own_folder(work),
            runner: runner.into(),
            began,
        }
    }

    pub fn checkout(&self) -> Option<Checkout> {
        serde_json::from_slice(&fs::read(self.checkout_file()).ok()?).ok()
    }

    /// What a Sandbox must be shown for git to work inside.
    pub fn mount(&self) -> Mount {
        Mount { host: self.git_dir().join("objects"), inside: OBJECTS_INSIDE.into() }
    }

    /// Removes the one that goes with the work folder `work`, if any does.
    pub fn remove(work: &Path) {
        if own_folder(work).exists() {
            let _ = remove_all(&work.join(REPO)).and_then(|()| remove_all(&own_folder(work)));
        }
    }

    pub(crate) fn git_dir(&self) -> PathBuf {
        self.own.join("git")
    }

    fn checkout_file(&self) -> PathBuf {
        self.own.join("checkout.json")
    }

    fn base(&self) -> Result<String, String> {
        self.checkout()
            .map(|checkout| checkout.commit)
            .ok_or_else(|| "the workspace is not there".into())
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = program::within(&self.git_dir());
        command.args(arguments);
        command
    }

    async fn ask(&self, arguments: &[&str]) -> Result<String, String> {
        program::text(self.git(arguments), program::LONG).await
    }
}

fn own_folder(work: &Path) -> PathBuf {
    work.with_file_name("workspace")
}
