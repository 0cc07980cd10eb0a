//! Starting, confining and ending processes. Internal to `runbooks`, with no stable API.
//!
//! A step owns its process tree: once it has exited, timed out or been stopped, or its supervisor
//! has died, nothing that it started lives on, unless it [keeps running](Ending::keeps_running). A supervisor cannot clean up after its own SIGKILL,
//! so each run has a [`Guardian`]: a second process that starts the steps, adopts their orphans,
//! and kills them all when its socket to the supervisor closes.
//!
//! A step's output goes straight to the supervisor. The guardian never carries it, and so keeps
//! time however slowly the output is read.
//!
//! Only Linux lets a process adopt orphans. On other Unixes the tree is the step's process group.
//!
//! Only Linux can hold a step to a [`Confinement`], too. [`probe`] tells whether this machine does.
//!
//! A [`Sandbox`] goes further, for programs that are not trusted at all: namespaces of its own, a
//! root built from an allowlist, and limits. [`self_test`] tells whether this machine can build one.
use std::sync::atomic::Ordering;
use std::{env, io};

mod account;
mod clock;
#[cfg_attr(not(target_os = "linux"), path = "confine/unsupported.rs")]
mod confine;
mod contained;
mod copy;
mod enforcement;
mod guardian;
#[cfg_attr(not(target_os = "linux"), path = "isolate/unsupported.rs")]
mod isolate;
mod job;
mod loader;
mod nohup;
mod paths;
mod programs;
mod random;
mod sandbox;
mod serve;
mod stdio;
mod step;
mod tree;
mod untrusted;
mod wire;

pub use account::account_name;
pub use clock::{Uptime, uptime};
pub use confine::{hiding, probe};
pub use contained::Contained;
pub use enforcement::{Enforcement, Shortfall};
pub use guardian::Guardian;
pub use guardian::process::{Process, Progress, Running};
pub use isolate::{controllers, self_test, stand_in};
pub use loader::loader;
pub use nohup::ignores_hang_up;
pub use programs::{Program, Programs, Role};
pub use random::random_word;
pub use sandbox::{InPlace, Limits, Mechanism, Mount, Sandbox, inside};
pub use step::{Confinement, Ended, Ending, Exit, Files, Launch, Refused};
pub use untrusted::{FileKind, Seen, Untrusted, remove_all};

/// If this process was started as a guardian or as part of a Sandbox, serves and exits. Call it
/// first thing in `main`.
pub fn serve_if_guardian() {
    if env::args_os().eq([serve::NAME]) {
        std::process::exit(i32::from(serve::run().is_err()));
    }
    confine::serve_if_asked();
    isolate::serve_if_asked();
    guardian::CAN_SERVE.store(true, Ordering::Relaxed);
}

/// Waits for the helpers that would otherwise be left to process 1, which may never reap them.
/// Call it last thing in `main`.
pub fn dismiss_helpers() {
    isolate::close_fork_server();
    for reaper in std::mem::take(&mut *guardian::reapers()) {
        let _ = reaper.join();
    }
}

impl Sandbox<'_> {
    /// Builds the Sandbox and starts the program. After an error it is certain that nothing ran.
    pub fn start(&self) -> io::Result<Contained> {
        match isolate::start(self) {
            Ok((contained, _)) => Ok(contained),
            Err(Shortfall { why, fix }) if fix.is_empty() => Err(io::Error::other(why)),
            Err(Shortfall { why, fix }) => Err(io::Error::other(format!("{why}; {fix}"))),
        }
    }
}
