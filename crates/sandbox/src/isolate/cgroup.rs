//! Having the kernel hold a Sandbox's memory, processes and CPU, where cgroup v2 is delegated to us.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use rustix::process::{geteuid, getpid};

use super::Context;
use super::init::SPARE_THREADS;
use crate::sandbox::{past, size};
use crate::{Limits, Shortfall};

const ROOT: &str = "/sys/fs/cgroup";
const CONTROLLERS: [&str; 3] = ["cpu", "memory", "pids"];
/// A cgroup that shares its limits out may hold no process itself, so ours move to this one below it.
const OWN: &str = "supervisor";
const SANDBOX: &str = "sandbox-";
/// In microseconds.
const CPU_PERIOD: u64 = 100_000;

/// The cgroup in which each Sandbox gets one, and its controllers.
pub(super) static DELEGATED: LazyLock<Result<(PathBuf, Vec<&str>), String>> =
    LazyLock::new(|| take_up().map_err(|why| why.to_string()));

/// Which of `cpu`, `memory` and `pids` the kernel holds a Sandbox to.
pub fn controllers() -> Result<Vec<&'static str>, Shortfall> {
    let fix = "give its unit `Delegate=yes`, or start it with `systemd-run --user --scope -p Delegate=yes`";
    let lack = |why: &String| Shortfall::new(why, if has_version_2() { fix } else { "" });
    DELEGATED.as_ref().map(|(_, controllers)| controllers.clone()).map_err(lack)
}

fn has_version_2() -> bool {
    Path::new(ROOT).join("cgroup.controllers").exists()
}

fn take_up() -> io::Result<(PathBuf, Vec<&'static str>)> {
    let listed = fs::read_to_string("/proc/self/cgroup")?;
    let own = listed.lines().find_map(|line| line.strip_prefix("0::/")).filter(|_| has_version_2());
    let own = Path::new(ROOT)
        .join(own.ok_or_else(|| io::Error::other("this machine does not use cgroup v2"))?);
    let top = own.parent().filter(|_| own.ends_with(OWN)).unwrap_or(&own);
    let offered = fs::read_to_string(top.join("cgroup.controllers"))?;
    let controllers = Vec::from_iter(
        CONTROLLERS.into_iter().filter(|it| offered.split_whitespace().any(|word| word == *it)),
    );
    if !is_delegated(top) || controllers.is_empty() {
        return Err(io::Error::other("no cgroup is delegated to this process"));
    }
    fs::create_dir_all(top.join(OWN)).context(top.display())?;
    for process in fs::read_to_string(top.join("cgroup.procs"))?.lines() {
        // It may have exited. One that cannot be moved fails the next write.
        let _ = fs::write(top.join(OWN).join("cgroup.procs"), process);
    }
    fs::write(top.join("cgroup.subtree_control"), format!("+{}", controllers.join(" +")))
        .context(top.display())?;
    for left in fs::read_dir(top)?.flatten() {
        let keeper = left
            .file_name()
            .to_str()
            .and_then(|name| Some(Path::new("/proc").join(name.strip_prefix(SANDBOX)?)));
        if keeper.is_some_and(|keeper| !keeper.exists()) {
            let _ = fs::remove_dir(left.path());
        }
    }
    Ok((top.into(), controllers))
}

/// Root could write anywhere, so it goes by systemd's mark. Another user may also have been handed one.
/// A user's own manager marks none, and all of its cgroups are theirs, a terminal's too; there it must hold no other program.
fn is_delegated(cgroup: &Path) -> bool {
    let is_marked = |name: &str| rustix::fs::getxattr(cgroup, name, &mut [0_u8; 1]).is_ok();
    let is_ours =
        |path: &Path| path.metadata().is_ok_and(|about| about.uid() == geteuid().as_raw());
    is_marked("user.delegate")
        || is_marked("trusted.delegate")
        || (is_ours(cgroup)
            && cgroup != Path::new(ROOT)
            && (cgroup.parent().is_some_and(|above| !is_ours(above))
                || (!geteuid().is_root() && holds_only_us(cgroup))))
}

fn holds_only_us(cgroup: &Path) -> bool {
    let program = |process: &str| fs::read_link(format!("/proc/{process}/exe")).ok();
    let processes = fs::read_to_string(cgroup.join("cgroup.procs"));
    processes.is_ok_and(|all| all.lines().all(|process| program(process) == program("self")))
}

/// One Sandbox's. It is removed when it is dropped, by when it must be empty.
pub(super) struct Cgroup {
    path: PathBuf,
    limits: Limits,
}

impl Cgroup {
    pub(super) fn new(top: &Path, limits: Limits) -> io::Result<Self> {
        let cgroup = Self { path: top.join(format!("{SANDBOX}{}", getpid())), limits };
        fs::create_dir_all(&cgroup.path).context(cgroup.path.display())?;
        for (name, value) in [
            // Its folders are in memory too, and have a limit of their own.
            ("memory.max", limits.memory_bytes.saturating_add(limits.disk_bytes).to_string()),
            ("memory.swap.max", "0".into()),
            // So that no script goes on without one of its commands.
            ("memory.oom.group", "1".into()),
            // One below the rlimit, which would refuse first and count no event.
            ("pids.max", (u64::from(limits.processes) + SPARE_THREADS - 1).to_string()),
            ("cpu.max", format!("{} {CPU_PERIOD}", u64::from(limits.cpus) * CPU_PERIOD)),
        ] {
            // A controller that was not delegated has no files.
            let file = cgroup.path.join(name);
            file.exists().then(|| fs::write(&file, value)).transpose().context(name)?;
        }
        Ok(cgroup)
    }

    /// Whatever `start` starts is born in it.
    pub(super) fn enclose<T>(&self, start: impl FnOnce() -> T) -> io::Result<T> {
        let enter = |cgroup: &Path| {
            fs::write(cgroup.join("cgroup.procs"), "0").context("entering a cgroup")
        };
        enter(&self.path)?;
        let started = start();
        enter(&self.path.with_file_name(OWN)).map(|()| started)
    }

    /// The limit at which the kernel has stepped in, if it has.
    pub(super) fn exceeded(&self) -> Option<String> {
        let has_happened = |file: &str, event: &str| {
            let events = fs::read_to_string(self.path.join(file)).unwrap_or_default();
            events
                .lines()
                .filter_map(|line| line.split_once(' '))
                .any(|(name, count)| name == event && count != "0")
        };
        match (has_happened("memory.events", "oom_kill"), has_happened("pids.events", "max")) {
            (true, _) => Some(past(&format!("{} of memory", size(self.limits.memory_bytes)))),
            (_, true) => Some(past(&format!("{} processes", self.limits.processes))),
            _ => None,
        }
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.path);
    }
}
