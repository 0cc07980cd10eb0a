//! The supervisor's end of the socket.

use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use runbooks_runtime::Desk;
use runbooks_supervisor::{Briefing, Finish};

use super::{Reply, Request, receive, send};

const MOST_CONNECTIONS: usize = 64;
const SLOWEST_PEER: Duration = Duration::from_secs(10);
/// How long the last answers are given to go out.
const PARTING: Duration = Duration::from_secs(2);

/// Serves until it is dropped.
pub struct Server {
    path: PathBuf,
    shared: Arc<Shared>,
}

struct Shared {
    desk: Desk,
    token: String,
    has_greeted: AtomicBool,
    is_closed: AtomicBool,
    steps: Mutex<Steps>,
}

#[derive(Default)]
struct Steps {
    asked: u64,
    /// The answer to the latest, if its asker had gone by then.
    unheard: Option<Reply>,
}

impl Shared {
    fn greet(&self, token: &str) {
        self.has_greeted.fetch_or(token == self.token, Ordering::SeqCst);
    }

    fn steps(&self) -> MutexGuard<'_, Steps> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    /// `token` is what the installed hook will greet with.
    pub fn listen(path: &Path, desk: Desk, token: String) -> io::Result<Self> {
        let listener = match UnixListener::bind(path) {
            Err(why) if why.kind() == ErrorKind::AddrInUse && is_abandoned(path) => {
                fs::remove_file(path).and_then(|()| UnixListener::bind(path))
            }
            bound => bound,
        }?;
        let shared = Arc::new(Shared {
            desk,
            token,
            has_greeted: false.into(),
            is_closed: false.into(),
            steps: Mutex::default(),
        });
        let server = Self { path: path.into(), shared: shared.clone() };
        fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
        thread::Builder::new().spawn(move || accept(&listener, &shared))?;
        Ok(server)
    }

    /// Whether the hook has proved that it is live.
    pub fn has_heard_hook(&self) -> bool {
        self.shared.has_greeted.load(Ordering::SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = UnixStream::connect(&self.path);
        let _ = fs::remove_file(&self.path);
        let began = Instant::now();
        while Arc::strong_count(&self.shared) > 1 && began.elapsed() < PARTING {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

/// A socket that a killed supervisor left behind.
fn is_abandoned(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|why| why.kind() == ErrorKind::ConnectionRefused)
}

fn accept(listener: &UnixListener, shared: &Arc<Shared>) {
    for stream in listener.incoming().take_while(|_| !shared.is_closed.load(Ordering::SeqCst)) {
        match stream {
            // Closing a connection unanswered is a denial.
            Ok(stream) if Arc::strong_count(shared) < MOST_CONNECTIONS => {
                let shared = shared.clone();
                let _ = thread::Builder::new().spawn(move || converse(&stream, &shared));
            }
            Ok(_) => {}
            Err(_) => thread::sleep(Duration::from_millis(10)),
        }
    }
}

fn converse(stream: &UnixStream, shared: &Shared) -> io::Result<()> {
    stream.set_read_timeout(Some(SLOWEST_PEER))?;
    stream.set_write_timeout(Some(SLOWEST_PEER))?;
    let desk = &shared.desk;
    let verdict = |call| desk.propose(call).map_or_else(Reply::No, |()| Reply::Yes);
    let reply = match receive(stream) {
        Err(why) => Reply::No(format!("runbooks cannot read the request: {why}")),
        Ok(Request::Hello { token }) => {
            shared.greet(&token);
            Reply::Yes
        }
        Ok(Request::Status) => {
            shared.steps().unheard = None;
            briefing(desk.status())
        }
        Ok(Request::IsOpen) if desk.is_open() => Reply::Yes,
        Ok(Request::IsOpen) => Reply::No("the run is over".into()),
        Ok(Request::Step(finish)) => return step(stream, shared, finish),
        Ok(Request::Propose(call)) => verdict(call),
        Ok(Request::Introduce { token, call }) => {
            shared.greet(&token);
            verdict(call)
        }
        Ok(Request::Ended { id, made, outcome, said }) => {
            desk.ended(id, made, outcome, said);
            Reply::Yes
        }
    };
    send(stream, &reply)
}

/// A client may kill a `step` that is waiting. Its repeat gets the answer that it missed, where it
/// would otherwise start the next step unseen.
fn step(stream: &UnixStream, shared: &Shared, finish: Finish) -> io::Result<()> {
    let (number, unheard) = {
        let mut steps = shared.steps();
        steps.asked += 1;
        (steps.asked, steps.unheard.take())
    };
    let reply = unheard.unwrap_or_else(|| briefing(shared.desk.step(finish)));
    let mut steps = shared.steps();
    send(stream, &reply).inspect_err(|_| {
        if steps.asked == number {
            steps.unheard = Some(reply);
        }
    })
}

fn briefing(answer: Result<Briefing, String>) -> Reply {
    answer.map_or_else(Reply::No, |briefing| Reply::Briefing(briefing.into()))
}
