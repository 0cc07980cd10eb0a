//! An agent in a Sandbox, seen from outside: a Runner's for one attempt, or a client for one run.

mod client;
pub mod runner;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{io, thread};

pub use client::Client;
use runbooks_guest::protocol;
use runbooks_record::Problem;
use runbooks_record::runner::{SandboxProfile, Skill};
use runbooks_runtime::{AgentProcess, Environment, Provisions, Stream, sandbox_limits};
use runbooks_sandbox::{Ended, Exit, Mount, Progress, Running, Sandbox, inside};
use runbooks_supervisor::Finish;
use tempfile::TempDir;

use crate::client_files::{self, ClientFiles};
use crate::door::{Behind, Door};

/// The supervisor keeps an agent's time, and stops it at gates. This is only a backstop.
const LONGEST_LIFE: Duration = Duration::from_secs(31 * 24 * 60 * 60);
/// How soon the thread that reads an agent's output learns that it is no longer wanted.
const LOOK: Duration = Duration::from_millis(10);

/// A Sandbox with its door. A thread passes on what it prints, and its end.
struct Cell {
    is_dropped: Arc<AtomicBool>,
    reader: Option<JoinHandle<()>>,
    door: Arc<Door>,
    /// Its working folder, if that is not the run's.
    work: Option<TempDir>,
}

/// How an agent's work came out, from the result that it gave and any fault in its end.
type Judge = fn(Option<Finish>, Option<String>) -> Finish;

struct Contents<'a> {
    profile: &'a SandboxProfile,
    skills: &'a [Skill],
    mounts: &'a [Mount],
    work: &'a Path,
    provisions: &'a Provisions,
}

impl Cell {
    fn start(behind: Behind, with: &Contents<'_>, judge: Judge) -> io::Result<Self> {
        let desk = behind.desk.clone();
        let door = Arc::new(Door::open(behind, with.skills, with.profile.token_lifetime.length())?);
        let sandbox = Sandbox {
            program: &Path::new(inside::BIN).join("runbooks"),
            argv: &["runbooks", protocol::INSIDE].map(String::from),
            env: &Environment::inside().pairs(),
            cwd: Path::new(inside::WORK),
            stdin: &[],
            timeout: LONGEST_LIFE,
            work: with.work,
            in_place: None,
            port: None,
            gateway: Some(&door.folder()),
            mounts: with.mounts,
            programs: None,
            ending: Default::default(),
            limits: sandbox_limits(with.profile),
        };
        let (mut sandbox, is_dropped) =
            (with.provisions.start(sandbox)?, Arc::<AtomicBool>::default());
        let (its_door, must_stop) = (door.clone(), is_dropped.clone());
        let reader = thread::Builder::new().spawn(move || {
            while !must_stop.load(Ordering::Relaxed) {
                match sandbox.next(LOOK) {
                    Progress::Stdout(bytes) => desk.printed(Stream::Stdout, bytes),
                    Progress::Stderr(bytes) => desk.printed(Stream::Stderr, bytes),
                    Progress::Quiet => {}
                    // It has not left until its calls are on record.
                    Progress::Ended(_) if !its_door.close() => thread::sleep(LOOK),
                    Progress::Ended(ended) => {
                        return desk.leave(judge(its_door.result(), fault(&ended)));
                    }
                }
            }
        })?;
        Ok(Self { is_dropped, reader: Some(reader), door, work: None })
    }
}

impl AgentProcess for Cell {
    fn change_tokens(&self) -> io::Result<()> {
        self.door.change_tokens()
    }
}

impl Drop for Cell {
    /// The Sandbox goes before its door.
    fn drop(&mut self) {
        self.door.close();
        self.is_dropped.store(true, Ordering::Relaxed);
        let _ = self.reader.take().map(JoinHandle::join);
    }
}

/// Why an agent's end is not a clean one.
fn fault(ended: &Ended) -> Option<String> {
    match (&ended.exceeded, &ended.exit) {
        (Some(why), _) | (None, Exit::NotStarted(why)) => Some(why.clone()),
        (None, Exit::Code(0)) => None,
        (None, Exit::Code(code)) => Some(format!("it exited with code {code}")),
        (None, Exit::Signal(signal)) => Some(format!("it was killed by signal {signal}")),
        (None, Exit::TimedOut | Exit::Stopped | Exit::Lost) => Some("its Sandbox ended".into()),
    }
}

fn locate(program: &str, env: &Environment) -> Result<ClientFiles, Problem> {
    client_files::locate(program, env.get("PATH").unwrap_or_default())
}
