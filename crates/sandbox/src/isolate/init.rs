//! Process 1 of a Sandbox, from when its root has been built and its privilege given up.

use std::fs::{self, File};
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Resource, Rlimit, WaitOptions, getpid, getrlimit, setrlimit, setsid, waitpid,
};

use super::gauge::Gauge;
use super::{Context, filter};
use crate::job::{Report, Request};
use crate::serve::{self, Server};
use crate::{Ended, Exit, Limits, inside, wire};

pub(super) const NAME: &str = "sandbox-init";
pub(super) const FLAG: &str = "--sandbox-init";

/// The kernel's limit counts threads as processes, and a JavaScript runtime starts dozens. It only
/// has to hold a runaway until the [`Gauge`] next looks.
const SPARE_THREADS: u64 = 512;

/// As bubblewrap starts it.
pub(super) fn run() -> io::Result<()> {
    let keeper = serve::begin(NAME)?;
    serve(&keeper, wire::receive(&keeper)?)
}

/// Runs one program.
pub(super) fn serve(keeper: &UnixStream, limits: Limits) -> io::Result<()> {
    let (mut server, work) = match prepare(limits) {
        Ok(prepared) => prepared,
        Err(why) => return wire::send(keeper, &Ready::Err(why.to_string())),
    };
    wire::send_with(keeper, &Ready::Ok(()), &[work.as_fd()])?;
    let Request::Launch(mut job) = Request::receive(keeper)? else { return Ok(()) };
    let gauge = Gauge::new(limits);
    let ended = match filter::install(job.terms.is_some()) {
        Ok(()) => server.run(keeper, &mut job, Some(&|| gauge.enforce())),
        Err(why) => Ended::of(Exit::NotStarted(format!("cannot filter system calls: {why}"))),
    };
    // A program can fill the disk and exit between two looks.
    let ended = match gauge.disk() {
        Ok(()) => ended,
        Err(limit) => Ended::past(limit, ended),
    };
    wire::send(keeper, &Report::Ended(ended))
}

fn prepare(limits: Limits) -> io::Result<(Server, File)> {
    // Anywhere else, the gauge's "kill everything" would mean just that.
    if getpid() != Pid::INIT {
        return Err(io::Error::other("this is not process 1"));
    }
    setsid()?;
    // The machine, if it runs short of memory, should take it from here.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    lower(Resource::Nproc, u64::from(limits.processes) + SPARE_THREADS)?;
    // A dump can be piped to a program on the host. For that the kernel heeds 1, and ignores 0.
    lower(Resource::Core, 1)?;
    Ok((Server::new()?, File::open(inside::WORK)?))
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(most, |hard| hard.min(most)));
    setrlimit(resource, Rlimit { current: most, maximum: most }).context("setting a limit")
}

/// Its answer to the keeper. With a yes comes its work folder, which stays readable after it has gone.
pub(super) type Ready = Result<(), String>;

/// The keeper's hold on process 1. Dropping it ends the Sandbox, and waits until it has gone.
pub(super) struct Init {
    pub(super) socket: UnixStream,
    /// Init itself, or the bubblewrap that waits for it.
    pub(super) child: Pid,
}

impl Init {
    pub(super) fn await_ready(&self) -> io::Result<OwnedFd> {
        let (ready, mut work): (Ready, _) = wire::receive_with(&self.socket)?;
        ready.map_err(io::Error::other)?;
        work.pop().ok_or_else(wire::malformed)
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = retry_on_intr(|| waitpid(Some(self.child), WaitOptions::empty()));
    }
}
