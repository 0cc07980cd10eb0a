//! One connection to each host for as long as a family is driven, which its commands share.
//!
//! Each is an `ssh` master under a guardian of its own, so none outlives this process.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, mem};

use runbooks_record::{Digest, limits, text};
use runbooks_sandbox::{
    Confinement, Ending, Exit, Files, Guardian, Launch, Programs, Progress, Running,
};
use tempfile::TempDir;

use super::{CONNECTION_FAILED, ssh};
use crate::operator_command;

/// Past this many, those that have been idle for longest are closed.
const MOST_OPEN: usize = 64;
/// sshd's default `MaxSessions`. A command past it connects for itself.
const MOST_SESSIONS: usize = 10;
/// A host that answered this lately is not asked again whether it is there.
const FRESH: Duration = Duration::from_secs(1);
/// Longer than ssh's own time to connect.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(3);

#[derive(Clone, Default)]
pub(crate) struct Connections(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    /// By host and variables, since the policy may give reads and writes different keys.
    open: HashMap<Digest, Arc<Connection>>,
    threads: Vec<JoinHandle<()>>,
    made: usize,
    folder: Option<TempDir>,
}

struct Connection {
    socket: PathBuf,
    began: Instant,
    heard: Mutex<Option<Instant>>,
    master: Arc<Master>,
}

#[derive(Default)]
struct Master {
    must_stop: AtomicBool,
    /// Set when it has gone. `Ok` if the host may well be there, and its connections are not ours to share.
    end: OnceLock<Result<(), String>>,
}

/// How a step would start ssh.
pub(crate) struct Dial {
    pub(crate) host: String,
    pub(crate) program: PathBuf,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) cwd: PathBuf,
    pub(crate) programs: Option<Programs>,
    pub(crate) files: Option<Files>,
}

/// One command's use of a connection.
pub(crate) struct Session(Option<Arc<Connection>>);

impl Connections {
    /// Where the sockets are. Whoever reaches one is logged in.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        lock(&self.0).folder.as_ref().map(|folder| folder.path().into())
    }

    /// Waits for the host to answer. An error means that it cannot be reached.
    pub(crate) fn open(
        &self,
        dial: Dial,
        must_stop: &mut dyn FnMut() -> bool,
    ) -> io::Result<Session> {
        let host = dial.host.clone();
        let connection = lock(&self.0).connection(dial)?;
        loop {
            match connection.master.end.get() {
                Some(Err(why)) => {
                    return Err(io::Error::other(format!("ssh cannot reach {host}: {why}")));
                }
                Some(Ok(())) => return Ok(Session(None)),
                None if connection.socket.exists() => break,
                // It is some other program under that name.
                None if connection.began.elapsed() > PATIENCE => connection.master.stop(),
                None if must_stop() => {
                    return Err(io::Error::other(format!(
                        "it was stopped while connecting to {host}"
                    )));
                }
                None => {}
            }
            thread::sleep(POLL);
        }
        lock(&connection.heard).get_or_insert_with(Instant::now);
        // One of them is the pool's.
        Ok(Session((Arc::strong_count(&connection) <= MOST_SESSIONS + 1).then_some(connection)))
    }
}

impl Pool {
    fn connection(&mut self, dial: Dial) -> io::Result<Arc<Connection>> {
        let key = Digest::of(format!("{} {:?}", dial.host, dial.env));
        if let Some(known) =
            self.open.get(&key).filter(|known| !matches!(known.master.end.get(), Some(Err(_))))
        {
            return Ok(known.clone());
        }
        let idle = self
            .open
            .iter()
            .filter(|(_, it)| self.open.len() >= MOST_OPEN && Arc::strong_count(it) == 1);
        let oldest = idle.min_by_key(|(_, it)| *lock(&it.heard)).map(|(key, _)| *key);
        oldest.iter().for_each(|key| drop(self.open.remove(key)));

        // TMPDIR may be too long for a socket's path.
        let private = || {
            tempfile::Builder::new()
                .prefix("runbooks-ssh-")
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir_in("/tmp")
        };
        let folder = self.folder.take().map_or_else(private, Ok)?;
        self.made += 1;
        let (socket, master) = (
            self.folder.insert(folder).path().join(self.made.to_string()),
            Arc::<Master>::default(),
        );
        let connection = Connection {
            socket: socket.clone(),
            began: Instant::now(),
            heard: Mutex::default(),
            master: master.clone(),
        };
        self.threads.retain(|thread| !thread.is_finished());
        self.threads.push(
            thread::Builder::new()
                .spawn(move || drop(master.end.set(master.serve(&dial, &socket))))?,
        );
        Ok(self.open.entry(key).insert_entry(connection.into()).get().clone())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.open.clear();
        mem::take(&mut self.threads).into_iter().for_each(|thread| drop(thread.join()));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.master.stop();
    }
}

impl Master {
    fn stop(&self) {
        self.must_stop.store(true, Ordering::Relaxed);
    }

    fn serve(&self, dial: &Dial, socket: &Path) -> Result<(), String> {
        let mut guardian = Guardian::start(None).map_err(|why| why.to_string())?;
        // The operator's own master may hold a login that took a second factor, which we could not repeat.
        if operator_command::complete(
            &mut guardian,
            &dial.launch(&ssh(&["-O", "check"], &dial.host, None), PATIENCE),
        )
        .is_ok()
        {
            return Ok(());
        }
        let argv = ssh(
            &[
                "-N",
                "-o",
                "ControlMaster=yes",
                "-o",
                "ControlPersist=no",
                "-S",
                &socket.to_string_lossy(),
            ],
            &dial.host,
            None,
        );
        let mut process =
            guardian.launch(&dial.launch(&argv, limits::PERIOD)).map_err(|why| why.to_string())?;
        let (mut complaint, mut has_connected) = (String::new(), false);
        loop {
            match process.next(Duration::from_millis(50)) {
                Progress::Stderr(bytes) => {
                    complaint = text::excerpt_of(String::from_utf8_lossy(bytes).trim(), 200)
                }
                Progress::Ended(ended)
                    if has_connected || ended.exit == Exit::Code(CONNECTION_FAILED) =>
                {
                    return Err(if complaint.is_empty() {
                        "the connection closed".into()
                    } else {
                        complaint
                    });
                }
                Progress::Ended(_) => return Ok(()),
                Progress::Stdout(_) | Progress::Quiet => {
                    has_connected = has_connected || socket.exists()
                }
            }
            if self.must_stop.load(Ordering::Relaxed) {
                process.stop();
            }
        }
    }
}

impl Dial {
    fn launch<'a>(&'a self, argv: &'a [String], timeout: Duration) -> Launch<'a> {
        let confinement = self
            .programs
            .as_ref()
            .map(|programs| Confinement { programs, files: self.files.as_ref() });
        Launch {
            program: &self.program,
            argv,
            env: &self.env,
            cwd: &self.cwd,
            stdin: &[],
            timeout,
            confinement,
            ending: Ending::default(),
        }
    }
}

impl Session {
    /// Has `argv`, which starts ssh, use the connection.
    pub(crate) fn share(&self, argv: &mut Vec<String>) {
        if let Some(connection) = &self.0 {
            argv.splice(
                1..1,
                ["-o", "ControlMaster=no", "-S", &connection.socket.to_string_lossy()]
                    .map(String::from),
            );
        }
    }

    pub(crate) fn is_fresh(&self) -> bool {
        self.0
            .as_ref()
            .and_then(|connection| *lock(&connection.heard))
            .is_some_and(|heard| heard.elapsed() < FRESH)
    }

    /// A command has come to its end there.
    pub(crate) fn note_answer(&self) {
        self.0.iter().for_each(|connection| *lock(&connection.heard) = Some(Instant::now()));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
