//! A [`Launch`](crate::Launch) as the guardian holds it, and what is said about one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use crate::enforcement::abi_cap;
use crate::{Confinement, Ended, Files, Launch, Programs, wire};

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    /// Holds a slash, so that it is not looked up in `PATH`.
    #[serde(with = "crate::paths")]
    pub(crate) program: PathBuf,
    pub(crate) argv: Vec<String>,
    pub(crate) env: Vec<(OsString, OsString)>,
    #[serde(with = "crate::paths")]
    pub(crate) cwd: PathBuf,
    /// Input, output and errors, which travel beside the message.
    #[serde(skip)]
    pub(crate) stdio: Vec<OwnedFd>,
    pub(crate) timeout: Duration,
    pub(crate) terms: Option<Terms>,
    pub(crate) grace: Duration,
    pub(crate) by_closing_input: bool,
    pub(crate) keeps_running: bool,
    pub(crate) background: Vec<String>,
}

/// A [`Confinement`](crate::Confinement), and the newest Landlock that may be used for it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
#[derive(Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) programs: Programs,
    pub(crate) files: Option<Files>,
    pub(crate) abi_cap: u32,
}

/// From the supervisor.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Launch(Box<Job>),
    Stop,
    /// Stop, with no grace.
    Kill,
}

/// From the guardian. Every launch is answered by exactly one `Ended`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The step leads this process group.
    Started(i32),
    Ended(Ended),
}

impl Request {
    pub(crate) fn receive(socket: &UnixStream) -> io::Result<Self> {
        match wire::receive_with(socket)? {
            (Self::Launch(job), stdio) if stdio.len() == 3 => {
                Ok(Self::Launch(Job { stdio, ..*job }.into()))
            }
            (Self::Launch(_), _) => Err(wire::malformed()),
            (request, _) => Ok(request),
        }
    }
}

impl Job {
    pub(crate) fn of(launch: &Launch<'_>) -> Self {
        let has_slash = launch.program.as_os_str().as_encoded_bytes().contains(&b'/');
        let terms = |Confinement { programs, files }| Terms {
            programs: Programs::clone(programs),
            files: files.cloned(),
            abi_cap: abi_cap(),
        };
        Self {
            program: Path::new(if has_slash { "" } else { "." }).join(launch.program),
            argv: launch.argv.into(),
            env: launch.env.into(),
            cwd: launch.cwd.into(),
            stdio: Vec::new(),
            timeout: launch.timeout,
            terms: launch.confinement.map(terms),
            grace: launch.ending.grace,
            by_closing_input: launch.ending.by_closing_input,
            keeps_running: launch.ending.keeps_running,
            background: launch.ending.background.into(),
        }
    }

    /// Makes the input a pipe, which ends once it has been fed and the result has been dropped.
    pub(crate) fn hold_input(&mut self) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        let mut input = File::from(std::mem::replace(&mut self.stdio[0], reader.into()));
        let mut feeder = writer.try_clone()?;
        std::thread::Builder::new().spawn(move || io::copy(&mut input, &mut feeder))?;
        Ok(writer)
    }

    /// The step, as the leader of a new process group.
    pub(crate) fn command(&self) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        if let Some((name, arguments)) = self.argv.split_first() {
            command.arg0(name).args(arguments);
        }
        command.env_clear().envs(self.env.iter().map(|(name, value)| (name, value)));
        let copy = |stream: usize| self.stdio[stream].try_clone();
        command.stdin(copy(0)?).stdout(copy(1)?).stderr(copy(2)?);
        command.current_dir(&self.cwd).process_group(0);
        Ok(command)
    }

    /// With no `pre_exec` this is a `posix_spawn`, which copies no page tables.
    pub(crate) fn spawn(&self) -> Result<Pid, String> {
        let child = self.command().and_then(|mut command| command.spawn());
        child.map(|child| Pid::from_child(&child)).map_err(|error| self.explain(&error))
    }

    /// A missing directory and a missing program fail with the same error number.
    pub(crate) fn explain(&self, error: &io::Error) -> String {
        if self.cwd.is_dir() {
            format!("cannot execute {}: {error}", self.program.display())
        } else {
            format!("cannot enter {}: {error}", self.cwd.display())
        }
    }
}
