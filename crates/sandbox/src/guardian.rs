//! The supervisor's handle on its guardian.

pub(crate) mod process;

use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::{io, thread};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::guardian::process::Heard;
use crate::job::{Job, Request};
use crate::stdio::{self, Output};
use crate::{Launch, Process, copy, serve, wire};

/// Without this check, a program that cannot serve would start its own `main` over and over.
pub(crate) static CAN_SERVE: AtomicBool = AtomicBool::new(false);

pub(crate) fn reapers() -> MutexGuard<'static, Vec<JoinHandle<()>>> {
    static REAPERS: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
    REAPERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A process that runs steps, one at a time, and outlives this one for long enough to kill them.
#[derive(Debug)]
pub struct Guardian {
    pub(crate) socket: UnixStream,
    /// A child of this process, so that its number is its own until it is dropped.
    pub(crate) pid: Pid,
    /// Whether dropping it waits for its exit. If not, another thread does.
    pub(crate) is_awaited: bool,
    /// It may outlive this process.
    is_left: bool,
}

impl Guardian {
    /// Executes this program again as a guardian, without waiting for it to be ready.
    ///
    /// The guardian keeps `hold` open until it exits, so a lock on it outlasts every step even if
    /// this process is killed. Steps do not inherit it.
    pub fn start(hold: Option<BorrowedFd<'_>>) -> io::Result<Self> {
        Self::start_as(serve::NAME, hold)
    }

    pub(crate) fn start_as(name: &str, hold: Option<BorrowedFd<'_>>) -> io::Result<Self> {
        if !CAN_SERVE.load(Ordering::Relaxed) {
            return Err(io::Error::other("`main` has not called `serve_if_guardian`"));
        }
        let (socket, theirs) = wire::pair()?;
        // The guardian prints nothing, so its standard output is free to carry `hold`.
        Ok(Self::new(socket, copy::start(name, theirs.as_fd(), hold)?))
    }

    pub(crate) fn new(socket: UnixStream, pid: Pid) -> Self {
        Self { socket, pid, is_awaited: true, is_left: false }
    }

    /// Starts a step. After an error it is certain that nothing was started.
    ///
    /// A guardian that has been [lost](crate::Exit::Lost) refuses every launch: start another.
    pub fn launch(&mut self, launch: &Launch<'_>) -> io::Result<Process<'_>> {
        let running = self.send(launch)?;
        Ok(Process::new(self, running))
    }

    pub(crate) fn send(&self, launch: &Launch<'_>) -> io::Result<Heard> {
        let input = stdio::input(launch.stdin)?;
        let output = Output::new()?;
        let [stdout, stderr] = output.writers();
        // The guardian acts only on a whole request, so a failure part-way starts nothing.
        wire::send_with(
            &self.socket,
            &Request::Launch(Job::of(launch).into()),
            &[input.as_fd(), stdout, stderr],
        )
        .inspect_err(|_| self.hang_up())?;
        Ok(Heard::new(output))
    }

    /// If the guardian is gone, whoever listens for its report finds out.
    pub(crate) fn ask_to_stop(&self) {
        let _ = wire::send(&self.socket, &Request::Stop);
    }

    pub(crate) fn ask_to_kill(&self) {
        let _ = wire::send(&self.socket, &Request::Kill);
    }

    /// Lets it stay with the processes that [live on](crate::Ended::lives_on), until they end.
    pub fn leave(mut self) {
        self.is_left = true;
    }

    /// Tells it to kill what is running and exit. Dropping it does that too, and waits.
    ///
    /// Unlike closing, this works while another thread's fork holds a copy of the socket.
    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        self.hang_up();
        let pid = self.pid;
        let reap = move || {
            let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        };
        if self.is_left {
            return drop(thread::Builder::new().spawn(reap));
        }
        match (!self.is_awaited).then(|| thread::Builder::new().spawn(reap)) {
            Some(Ok(reaper)) => {
                let mut reapers = reapers();
                reapers.retain(|earlier| !earlier.is_finished());
                reapers.push(reaper);
            }
            _ => reap(),
        }
    }
}
