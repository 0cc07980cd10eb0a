//! On Linux the guardian adopts every orphan, so the tree is all of its descendants.

use std::collections::{BTreeSet, HashSet};
use std::{io, thread};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpid, kill_process, kill_process_group,
    set_child_subreaper, waitid,
};

use super::procfs::{self, Entry, Identity};
use super::{KILL_INTERVAL, KILL_PATIENCE};
use crate::clock::Deadline;

/// The guardian as the parent of last resort.
pub(crate) struct Reaper {
    pid: Pid,
    /// Survivors of earlier steps. They are still descendants, but no later step's doing.
    abandoned: HashSet<Identity>,
}

impl Reaper {
    pub(crate) fn new() -> io::Result<Self> {
        let pid = getpid();
        set_child_subreaper(Some(pid))?;
        Ok(Self { pid, abandoned: HashSet::new() })
    }

    pub(crate) fn tree(&mut self, step: Pid) -> Tree<'_> {
        Tree { reaper: self, step }
    }
}

/// One step and everything that it started.
pub(crate) struct Tree<'a> {
    reaper: &'a mut Reaper,
    step: Pid,
}

impl Tree<'_> {
    pub(crate) fn step(&self) -> Pid {
        self.step
    }

    /// A process with no children has no descendants, so the usual answer costs one system call,
    /// and no amount of forking can fool it.
    pub(crate) fn remains(&self) -> bool {
        has_child(WaitId::All) && (self.reaper.abandoned.is_empty() || !self.members().is_empty())
    }

    /// At least one if anything remains, since `/proc` may hide other users' processes.
    fn count(&self) -> u32 {
        if self.remains() { count_living(&self.members()).max(1) } else { 0 }
    }

    /// The names of the first few that remain, but for `background` helpers and their children.
    pub(crate) fn names(&self, background: &[String]) -> Vec<String> {
        const MOST: usize = 8;
        if !self.remains() {
            return Vec::new();
        }
        let members = self.members();
        let (mut excused, mut names) = (HashSet::new(), BTreeSet::new());
        for member in members.iter().filter(|member| !member.zombie) {
            let line = member.describe("cmdline");
            if excused.contains(&member.parent) || background.iter().any(|part| line.contains(part))
            {
                excused.insert(member.pid);
            } else {
                names.insert(member.describe("comm").trim().to_owned());
            }
        }
        // `/proc` may hide other users' processes, and one that keeps forking may be missed.
        names.extend((names.is_empty() && excused.is_empty()).then(String::new));
        let named = |name: String| if name.is_empty() { "a process".into() } else { name };
        names.into_iter().take(MOST).map(named).collect()
    }

    pub(crate) fn terminate(&self) {
        // A stopped process would not get to handle SIGTERM.
        self.signal(&[Signal::TERM, Signal::CONT]);
    }

    pub(crate) fn freeze(&self) {
        // This takes no reading of `/proc`, and is nearly always all of them.
        if let Some(group) = self.step_group() {
            let _ = kill_process_group(group, Signal::STOP);
        }
        self.signal(&[Signal::STOP]);
    }

    /// Signals whole groups, which a fork cannot slip out of, and each of them once: to many
    /// programs a second SIGTERM means "skip the cleanup".
    fn signal(&self, signals: &[Signal]) {
        let members = self.members();
        let (strays, grouped): (Vec<&Entry>, _) =
            members.iter().partition(|member| member.group == self.reaper.pid);
        let groups: HashSet<Pid> =
            grouped.iter().map(|member| member.group).chain(self.step_group()).collect();
        for &signal in signals {
            for &group in &groups {
                let _ = kill_process_group(group, signal);
            }
            for stray in &strays {
                let _ = kill_process(stray.pid, signal);
            }
        }
    }

    pub(crate) fn kill(&self) {
        if let Some(group) = self.step_group() {
            let _ = kill_process_group(group, Signal::KILL);
        }
        kill_all(&self.members(), self.reaper.pid);
    }

    /// Gives up on what is left, and says how much that is.
    pub(crate) fn abandon(self) -> u32 {
        let survivors = self.count();
        let members = self.members();
        self.reaper.abandoned.extend(members.iter().map(Entry::identity));
        survivors
    }

    /// Once the step has been reaped, its number may be given to a stranger.
    fn step_group(&self) -> Option<Pid> {
        has_child(WaitId::Pid(self.step)).then_some(self.step)
    }

    fn members(&self) -> Vec<Entry> {
        let Reaper { pid, abandoned } = &*self.reaper;
        procfs::families(|entry| entry.parent == *pid && !abandoned.contains(&entry.identity()))
    }
}

/// Kills what can still be traced to a dead guardian: its session, and their descendants. It must
/// not have been reaped, so that its number is still its own. Returns the survivors.
pub(crate) fn kill_unguarded(guardian: Pid, _step: Option<Pid>) -> u32 {
    let patience = Deadline::after(KILL_PATIENCE);
    let mut known = HashSet::new();
    loop {
        let members = procfs::families(|entry| {
            entry.session == guardian || known.contains(&entry.identity())
        });
        kill_all(&members, guardian);
        let living = count_living(&members);
        if living == 0 || patience.has_passed() {
            return living;
        }
        // With their parents dead, nothing else will link these to the session.
        known.extend(members.iter().map(Entry::identity));
        thread::sleep(KILL_INTERVAL);
    }
}

fn has_child(which: WaitId<'_>) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(waitid(which, peek), Err(Errno::CHILD))
}

/// A group never spans sessions, so a member's group holds only members, or else the guardian.
/// Zombies are not skipped: their groups may live on, and so may their other threads.
fn kill_all(members: &[Entry], guardian: Pid) {
    let mut done = HashSet::from([guardian]);
    // The last one seen has had the least time to fork and exit.
    for member in members.iter().rev() {
        let _ = kill_process(member.pid, Signal::KILL);
        if done.insert(member.group) {
            let _ = kill_process_group(member.group, Signal::KILL);
        }
    }
}

fn count_living(members: &[Entry]) -> u32 {
    members.iter().map(|member| u32::from(!member.zombie)).sum()
}
