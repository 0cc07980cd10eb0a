//! Process 1 of a Sandbox, from when its root has been built and its privilege given up.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Resource, Rlimit, WaitOptions, getpid, getrlimit, setrlimit, setsid, waitpid,
};
use serde::{Deserialize, Serialize};

use super::gauge::Gauge;
use super::{Context, filter};
use crate::job::{Report, Request};
use crate::serve::{self, Server};
use crate::{Ended, Exit, Limits, inside, wire};

pub(super) const NAME: &str = "sandbox-init";
pub(super) const FLAG: &str = "--sandbox-init";

/// The kernel's limit counts threads as processes, and a JavaScript runtime starts dozens. It only
/// has to hold a runaway until the [`Gauge`] next looks.
pub(super) const SPARE_THREADS: u64 = 512;

/// What it is told before its job.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) limits: Limits,
    pub(super) port: Option<u16>,
    /// One call can take a whole disk, sooner than anything could measure it.
    pub(super) largest_file: Option<u64>,
}

/// What it hands out once it is ready.
pub(super) struct Handles {
    /// It stays readable after init has gone.
    pub(super) work: OwnedFd,
    pub(super) listener: Option<OwnedFd>,
}

/// As bubblewrap starts it.
pub(super) fn run() -> io::Result<()> {
    let keeper = serve::begin(NAME)?;
    serve(&keeper, wire::receive(&keeper)?)
}

/// Runs one program.
pub(super) fn serve(keeper: &UnixStream, terms: Terms) -> io::Result<()> {
    let (mut server, handles) = match prepare(terms) {
        Ok(prepared) => prepared,
        Err(why) => return wire::send(keeper, &Ready::Err(why.to_string())),
    };
    wire::send_with(keeper, &Ready::Ok(()), &Vec::from_iter(handles.iter().map(AsFd::as_fd)))?;
    drop(handles);
    let Request::Launch(mut job) = Request::receive(keeper)? else { return Ok(()) };
    let gauge = Gauge::new(terms.limits);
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

fn prepare(Terms { limits, port, largest_file }: Terms) -> io::Result<(Server, Vec<OwnedFd>)> {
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
    largest_file.map_or(Ok(()), |most| lower(Resource::Fsize, most))?;
    let listener = port.map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port))).transpose()?;
    let handles = [File::open(inside::WORK)?.into()].into_iter().chain(listener.map(OwnedFd::from));
    Ok((Server::new()?, handles.collect()))
}

fn lower(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).maximum.map_or(most, |hard| hard.min(most)));
    setrlimit(resource, Rlimit { current: most, maximum: most }).context("setting a limit")
}

/// Its answer to the keeper. With a yes come its [`Handles`].
pub(super) type Ready = Result<(), String>;

/// The keeper's hold on process 1. Dropping it ends the Sandbox, and waits until it has gone.
pub(super) struct Init {
    pub(super) socket: UnixStream,
    /// Init itself, or the bubblewrap that waits for it.
    pub(super) child: Pid,
}

impl Init {
    pub(super) fn await_ready(&self) -> io::Result<Handles> {
        let (ready, sent): (Ready, _) = wire::receive_with(&self.socket)?;
        ready.map_err(io::Error::other)?;
        let mut sent = sent.into_iter();
        Ok(Handles { work: sent.next().ok_or_else(wire::malformed)?, listener: sent.next() })
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = retry_on_intr(|| waitpid(Some(self.child), WaitOptions::empty()));
    }
}
