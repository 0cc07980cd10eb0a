//! A confined thread of the guardian, from which steps are started.

use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::{io, path, thread};

use rustix::process::{Pid, chdir};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::covers::{Covers, c_path};
use super::landlock::Ruleset;
use super::plan::{Hiding, Plan};
use super::seccomp::{self, Filter};
use super::witness::{Witness, can_read_paths};
use crate::job::Job;

/// Its thread ends when it is dropped.
pub(super) struct Launcher {
    plan: Plan,
    walls: Arc<Walls>,
    commands: mpsc::Sender<Command>,
    started: mpsc::Receiver<io::Result<Pid>>,
    pub(super) witness: Option<Witness>,
}

pub(super) struct Walls {
    covers: Option<Covers>,
    rulesets: Vec<Ruleset>,
}

impl Walls {
    pub(super) fn of(plan: &Plan) -> io::Result<Self> {
        let covers = (plan.hiding != Hiding::Rules).then(|| Covers::new(plan)).transpose()?;
        Ok(Self { covers, rulesets: plan.rulesets()? })
    }

    /// Around the calling thread. Does not allocate.
    pub(super) fn raise(&self) -> io::Result<()> {
        self.covers.as_ref().map_or(Ok(()), Covers::apply)?;
        self.rulesets.iter().try_for_each(Ruleset::enforce)
    }
}

impl Launcher {
    pub(super) fn new(plan: Plan) -> io::Result<Self> {
        let walls = Arc::new(Walls::of(&plan)?);
        // A thread cannot enter a user namespace, so there each step raises the walls itself.
        let own_walls = (plan.hiding != Hiding::UserMounts).then(|| Arc::clone(&walls));
        let filter = Filter {
            execs: true,
            attributes: !plan.only_in.is_empty(),
            // Its id may be given to another while the step's processes live on.
            shields_parent: !plan.keeps_running,
        };
        let may_trace = !plan.uses_landlock;

        let (commands, to_start) = mpsc::channel::<Command>();
        let (report, started) = mpsc::channel();
        let (report_confined, confined) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let outcome = confine_this_thread(own_walls.as_deref(), filter, may_trace);
            let is_confined = outcome.is_ok();
            if report_confined.send(outcome).is_ok() && is_confined {
                for mut command in to_start {
                    let _ = report.send(command.spawn().map(|child| Pid::from_child(&child)));
                }
            }
        })?;
        let listener = confined.recv().map_err(io::Error::other)??;
        if plan.needs_witness() && !(listener.is_some() && can_read_paths()) {
            return Err(io::Error::other(
                "it takes seccomp notification, which is unavailable here; see `runbooks doctor`",
            ));
        }
        let witness = listener.map(|listener| Witness::start(listener, &plan)).transpose()?;
        Ok(Self { plan, walls, commands, started, witness })
    }

    pub(super) fn follows(&self, plan: &Plan) -> bool {
        self.plan == *plan
    }

    pub(super) fn start(&self, job: &Job) -> io::Result<Pid> {
        // The launcher's working directory is not the guardian's.
        let cwd = path::absolute(&job.cwd)?;
        let mut command = job.command()?;
        command.current_dir(&cwd);
        if self.plan.hiding == Hiding::UserMounts {
            let (walls, cwd) = (Arc::clone(&self.walls), c_path(&cwd)?);
            #[allow(unsafe_code)]
            // SAFETY: the closure only makes system calls, with arguments prepared beforehand.
            unsafe {
                command.pre_exec(move || walls.raise().and_then(|()| Ok(chdir(&*cwd)?)));
            }
        }
        self.commands.send(command).map_err(|_| io::Error::other("its launcher has gone"))?;
        self.started.recv().map_err(io::Error::other)?
    }
}

/// Returns the descriptor on which each exec is announced, if there is one.
fn confine_this_thread(
    walls: Option<&Walls>,
    filter: Filter,
    may_trace: bool,
) -> io::Result<Option<OwnedFd>> {
    walls.map_or(Ok(()), Walls::raise)?;
    // Landlock already bars tracing what is outside, so all that this would add is the launcher.
    let mut sets = capabilities(None)?;
    if !may_trace && sets.permitted.contains(CapabilitySet::SYS_PTRACE) {
        for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
            set.remove(CapabilitySet::SYS_PTRACE);
        }
        set_capabilities(None, sets)?;
    }
    seccomp::install(filter).map(seccomp::Installed::into_listener)
}
