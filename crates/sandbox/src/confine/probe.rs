//! Trying each part of confinement on a thread that is then thrown away.

use std::{io, thread};

use super::landlock::{self, ABI_REFER, ABI_TRUNCATE, Execute, Refer, Ruleset};
use super::seccomp::{self, Filter, Installed};
use super::witness;
use crate::enforcement::{ABI_VARIABLE, abi_cap};
use crate::{Enforcement, Shortfall};

const UNNOTICED: &str = "an undeclared program cannot start, but the attempt goes unnoticed, so \
    a step that ignores the error can still succeed";

pub fn probe() -> Enforcement {
    let offered = landlock::abi();
    let landlock_abi = offered.as_ref().map_or(0, |&abi| abi.min(abi_cap()));
    let tried = match offered {
        Err(error) => Err(unavailable(&error)),
        Ok(abi) if abi < ABI_REFER => Err(Shortfall::new(
            "this kernel's Landlock would stop steps from moving files between folders",
            "use Linux 5.19 or later",
        )),
        Ok(_) if landlock_abi < ABI_REFER => Err(Shortfall::new(
            format!("{ABI_VARIABLE} holds Landlock at {landlock_abi}, and it takes {ABI_REFER}"),
            format!("unset {ABI_VARIABLE}"),
        )),
        Ok(_) => rehearse().map_err(|error| unavailable(&error)),
    };
    match tried {
        Ok(filter) => {
            Enforcement { landlock_abi, shortfall: None, notes: notes(landlock_abi, &filter) }
        }
        Err(why) => Enforcement { landlock_abi, shortfall: Some(why), notes: Vec::new() },
    }
}

fn rehearse() -> io::Result<Installed> {
    let thread = thread::Builder::new().spawn(|| {
        Ruleset::forbidding(Execute | Refer)?.enforce()?;
        seccomp::install(Filter { execs: true, attributes: false, shields_parent: true })
    })?;
    thread.join().map_err(|_| io::Error::other("the trial panicked"))?
}

fn unavailable(error: &io::Error) -> Shortfall {
    const CONTAINER: &str = "in a container, allow the three landlock_* system calls in its \
        seccomp profile, as Docker 23 and later do";
    match error.raw_os_error() {
        Some(libc::ENOSYS) => Shortfall::new(
            "this kernel has no Landlock, or a container hides it",
            format!("use Linux 5.19 or later, built with CONFIG_SECURITY_LANDLOCK; {CONTAINER}"),
        ),
        Some(libc::EOPNOTSUPP) => Shortfall::new(
            "Landlock is switched off in this kernel",
            "boot with lsm= set to `landlock,` and the list in /sys/kernel/security/lsm",
        ),
        Some(libc::E2BIG) => Shortfall::new(
            "this process is already inside as many Landlock sandboxes as there can be",
            "start it from outside them",
        ),
        _ => Shortfall::new(format!("Landlock was refused: {error}"), CONTAINER),
    }
}

fn notes(abi: u32, filter: &Installed) -> Vec<String> {
    let mut notes = Vec::new();
    match filter {
        Installed::Listening(_) if witness::can_read_paths() => {}
        Installed::Listening(_) => {
            notes.push(format!("{UNNOTICED}: reading a child's memory is not permitted"));
        }
        Installed::Deaf => notes.push(format!("{UNNOTICED}: seccomp notification is unavailable")),
        Installed::Nothing => {
            notes.push(format!("{UNNOTICED}: seccomp is unavailable"));
            notes.push("a step can signal its supervisor: seccomp is unavailable".into());
        }
    }
    if abi < ABI_TRUNCATE {
        notes.push(
            "without a mount namespace, a step can truncate the journal or policy: \
             stopping that takes Linux 6.2"
                .into(),
        );
    }
    notes
}
