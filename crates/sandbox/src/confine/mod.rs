//! Having the kernel hold a step to its terms.
//!
//! Landlock, seccomp filters and mount namespaces all belong to a thread and pass to its children.
//! So the guardian confines one of its own threads, a [`Launcher`], and starts steps from there.
//! That takes no extra process, and steps with the same terms share the cost of setting it up.
//!
//! Landlock enforces which files may be executed at all. Seccomp lets a [`witness`] hear each
//! attempt first, to keep helpers to the programs that need them, and to have the step stopped
//! before it can ignore a refusal.

mod attributes;
mod caller;
mod covers;
mod exits;
mod hiding;
mod landlock;
mod launcher;
mod plan;
mod probe;
mod rules;
mod seccomp;
mod witness;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{DumpableBehavior, Pid, geteuid, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, capabilities};

pub use self::hiding::hiding;
pub(crate) use self::hiding::serve_if_asked;
pub(crate) use self::landlock::checked;
use self::launcher::Launcher;
use self::plan::{Hiding, Plan};
pub use self::probe::probe;
pub(crate) use self::seccomp::{ARCHITECTURE, load as load_filter};
use self::witness::Witness;
use crate::job::{Job, Terms};
use crate::{Refused, Role};

/// Starts the guardian's steps, confined or not.
pub(crate) struct Starter {
    /// The one that started the latest step, if that was confined.
    launcher: Option<Launcher>,
    /// The way to a mount namespace, until it turns out to be barred.
    namespace: Option<Hiding>,
    mount_table: File,
}

impl Starter {
    pub(crate) fn new() -> io::Result<Self> {
        // Landlock lets a step trace the launcher, which is in its domain. This does not.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let namespace = if capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN) {
            Some(Hiding::Mounts)
        } else {
            // In a user namespace, root would lose its power over other users' files.
            (!geteuid().is_root()).then_some(Hiding::UserMounts)
        };
        Ok(Self { launcher: None, namespace, mount_table: File::open("/proc/self/mountinfo")? })
    }

    pub(crate) fn start(&mut self, job: &Job) -> Result<Pid, String> {
        let Some(terms) = &job.terms else {
            // This step may unmount something, which a copy of the mount table would keep busy.
            self.launcher = None;
            return job.spawn();
        };
        if self.mounts_have_changed() {
            self.launcher = None;
        }
        let hiding = match self.namespace {
            _ if terms.files.is_none() => Hiding::Rules,
            Some(Hiding::Mounts) => Hiding::Mounts,
            Some(Hiding::UserMounts) if needs_user_namespace(job, terms) => Hiding::UserMounts,
            _ => Hiding::Rules,
        };
        match self.start_with(job, terms, hiding) {
            Ok(step) => Ok(step),
            // The step's own fault is no reason to try again, where it can be told from ours.
            Err(Failure::Start(why)) if hiding != Hiding::UserMounts => Err(why),
            Err(Failure::Confine(why)) if hiding == Hiding::Rules => Err(why),
            // Holding the capability does not mean that a container or security module agrees.
            Err(_) => {
                let started = self.start_with(job, terms, Hiding::Rules);
                self.namespace.take_if(|_| started.is_ok());
                started.map_err(|(Failure::Confine(why) | Failure::Start(why))| why)
            }
        }
    }

    /// What the current step has been refused.
    pub(crate) fn refused(&self) -> Option<Refused> {
        self.witness()?.refused()
    }

    /// Those of its programs that a signal has ended.
    pub(crate) fn killed(&self) -> Vec<(PathBuf, i32)> {
        self.witness().map(Witness::killed).unwrap_or_default()
    }

    /// Lets what is left of it start whatever is not denied.
    pub(crate) fn relent(&self) {
        self.witness().into_iter().for_each(Witness::relent);
    }

    /// Forgets it, now that its tree has gone.
    pub(crate) fn clear(&mut self) {
        self.witness().into_iter().for_each(Witness::clear);
    }

    fn witness(&self) -> Option<&Witness> {
        self.launcher.as_ref()?.witness.as_ref()
    }

    fn start_with(&mut self, job: &Job, terms: &Terms, hiding: Hiding) -> Result<Pid, Failure> {
        let unconfinable = |error| Failure::Confine(format!("cannot confine the step: {error}"));
        let kept = self.launcher.take();
        let plan = Plan::new(terms, hiding, job.keeps_running).map_err(unconfinable)?;
        let launcher = match kept.filter(|launcher| launcher.follows(&plan)) {
            Some(launcher) => launcher,
            None => Launcher::new(plan).map_err(unconfinable)?,
        };
        launcher.witness.iter().for_each(|witness| witness.expect(job.cwd.join(&job.program)));
        self.launcher.insert(launcher).start(job).map_err(|why| Failure::Start(job.explain(&why)))
    }

    /// Since the last call. A namespace hears of new mounts only where they are shared.
    fn mounts_have_changed(&self) -> bool {
        let mut table = [PollFd::new(&self.mount_table, PollFlags::PRI)];
        poll(&mut table, Some(&Timespec::default())) != Ok(0)
    }
}

enum Failure {
    Confine(String),
    Start(String),
}

/// In a user namespace other people's files seem to be nobody's. That misleads a diagnosis and
/// makes ssh refuse its configuration, so it is kept for steps that rules alone would hinder.
fn needs_user_namespace(job: &Job, terms: &Terms) -> bool {
    let Some(files) = terms.files.as_ref().filter(|files| !files.looks_inside) else {
        return false;
    };
    let tmpdir = job.env.iter().find(|(name, _)| name == "TMPDIR");
    let temporary = tmpdir.map_or(Path::new("/tmp"), |(_, value)| Path::new(value));
    let is_above_hidden = |folder: &Path| {
        let mut hidden = files.hidden.iter().map(|path| plan::real_path(path));
        folder.canonicalize().is_ok_and(|folder| hidden.any(|path| path.starts_with(&folder)))
    };
    let mut listed = terms.programs.listed.iter().filter(|program| program.role != Role::Denied);
    files.writes
        && !listed.any(|program| program.path.ends_with("ssh"))
        && (is_above_hidden(&job.cwd) || is_above_hidden(temporary))
}
