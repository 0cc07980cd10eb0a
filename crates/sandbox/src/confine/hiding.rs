//! Hiding paths from a program that is not a step, such as an MCP server.
//!
//! A copy of this program stands between, since walls are raised after a fork and a threaded
//! process can do little there. It has the server's own variables and streams, and nothing else.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, io};

use rustix::process::{chdir, geteuid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::covers::c_path;
use super::launcher::Walls;
use super::plan::{Hiding, Plan};
use crate::job::Terms;
use crate::{Files, Programs};

const NAME: &str = "path-hider";
/// Each lets root look inside another process, whatever Landlock says.
const PRYING: CapabilitySet =
    CapabilitySet::SYS_PTRACE.union(CapabilitySet::SYS_ADMIN).union(CapabilitySet::PERFMON);

/// A command for `program` that cannot reach `hidden`, but for the folder that it starts in. Nothing
/// is hidden on a machine that [cannot confine](crate::probe).
pub fn hiding(program: &str, hidden: &[PathBuf]) -> Command {
    if super::probe().shortfall.is_some() {
        return Command::new(program);
    }
    let mut command = Command::new("/proc/self/exe");
    command.arg0(NAME).args(hidden).args(["--", program]);
    command
}

/// If this process was started by [`hiding`], sees the program out and exits as it did.
pub(crate) fn serve_if_asked() {
    let mut arguments = env::args_os();
    if arguments.next().is_none_or(|name| name != NAME) {
        return;
    }
    let hidden = arguments.by_ref().take_while(|word| word != "--").map(PathBuf::from).collect();
    let argv = Vec::from_iter(arguments);
    match start(&argv, hidden).and_then(|mut child| child.wait()) {
        Ok(status) => {
            std::process::exit(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1))
        }
        Err(why) => {
            eprintln!(
                "cannot start `{}`: {why}",
                argv.first().map_or(Path::new(""), Path::new).display()
            );
            std::process::exit(127);
        }
    }
}

fn start(argv: &[OsString], hidden: Vec<PathBuf>) -> io::Result<Child> {
    let files = Files { hidden, open: Some(env::current_dir()?), writes: true, ..Files::default() };
    let programs = Programs { any: true, ..Programs::default() };
    let terms = Terms { programs, files: Some(files), abi_cap: u32::MAX };
    // Rules alone would keep it from making a cache in the home folder.
    let best = if geteuid().is_root() { Hiding::Mounts } else { Hiding::UserMounts };
    start_with(argv, &terms, best).or_else(|_| start_with(argv, &terms, Hiding::Rules))
}

fn start_with(argv: &[OsString], terms: &Terms, hiding: Hiding) -> io::Result<Child> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let (walls, cwd) =
        (Walls::of(&Plan::new(terms, hiding, false)?)?, c_path(&env::current_dir()?)?);
    let confine = move || {
        walls.raise()?;
        let mut sets = capabilities(None)?;
        for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
            set.remove(PRYING);
        }
        set_capabilities(None, sets)?;
        Ok(chdir(&*cwd)?)
    };
    let mut command = Command::new(program);
    #[allow(unsafe_code)]
    // SAFETY: the closure only makes system calls, with arguments prepared beforehand.
    unsafe {
        command.pre_exec(confine);
    }
    command.args(arguments).spawn()
}
