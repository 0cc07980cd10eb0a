//! The Gateway's door: the one way out of a Sandbox.

mod calls;
mod listing;
mod model;

mod question;
mod request;
mod routes;
mod tokens;

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use calls::{outcome, proposal};
pub(crate) use listing::{description, listed_tools};
use runbooks_gateway::{Gateway, Model};
use runbooks_guest::protocol;
use runbooks_guest::protocol::Assignment;
use runbooks_record::limits;
use runbooks_record::runner::Skill;
use runbooks_runtime::Desk;
use runbooks_store::background;
use runbooks_supervisor::Finish;
use tempfile::TempDir;
use tokens::Tokens;
use tokio::sync::{Mutex, RwLock, Semaphore};
use tokio::task::JoinHandle;

const MOST_CONNECTIONS: usize = 64;
const ROOM_KIB: usize = limits::MESSAGE_BYTES >> 10;
const JOURNAL_KIB: usize = 256 << 10;
const LAST_WORDS: usize = 3;

/// Open until it is dropped.
pub(crate) struct Door {
    shared: Arc<Shared>,
    serving: JoinHandle<()>,
    /// Private. The folder in it is open to all, since the Sandbox may be another user.
    outer: TempDir,
}

/// What lies behind a door.
pub(crate) struct Behind {
    pub(crate) desk: Desk,
    pub(crate) gateway: Arc<Gateway>,
    /// The error says how to set one up.
    pub(crate) model: Result<Arc<Model>, String>,
    pub(crate) assignment: Assignment,
}

struct Shared {
    behind: Behind,
    tokens: Tokens,
    result: OnceLock<Finish>,
    /// Read-locked by each call until its outcome is on record.
    in_flight: Arc<RwLock<()>>,
    /// One write at a time, so that a lost one is known of before the next is sent.
    writing: Mutex<()>,
    /// One question to the model at a time, so that each is judged by what the last has spent.
    asking: Arc<Mutex<()>>,
    /// The ids of the agent's calls inside, whose results it has yet to give.
    own_calls: Mutex<HashSet<String>>,
    /// Room for the requests in hand, in KiB. A call keeps its room even if the agent hangs up.
    room: Arc<Semaphore>,
    /// KiB that the agent may still add to the journal.
    journal_room: Semaphore,
    /// Questions that the model may be asked after the run is over.
    last_words: Semaphore,
}

impl Door {
    pub(crate) fn open(behind: Behind, skills: &[Skill], token_life: Duration) -> io::Result<Self> {
        let mut private = tempfile::Builder::new();
        let outer =
            private.prefix("runbooks-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let folder = folder_in(&outer);
        for (skill, (name, text)) in skills.iter().flat_map(|s| s.files.iter().map(move |f| (s, f)))
        {
            share(&folder, &Path::new(protocol::SKILLS).join(&skill.name).join(name), text)?;
        }
        let tokens = Tokens::new(folder.clone(), token_life);
        tokens.renew()?;
        let listener = UnixListener::bind(folder.join(protocol::SOCKET))?;
        fs::set_permissions(folder.join(protocol::SOCKET), Permissions::from_mode(0o666))?;
        listener.set_nonblocking(true)?;

        let threads = background()?;
        let listener = {
            let _context = threads.enter();
            tokio::net::UnixListener::from_std(listener)?
        };
        let (result, in_flight, writing, asking) = Default::default();
        let shared = Arc::new(Shared {
            behind,
            tokens,
            result,
            in_flight,
            writing,
            asking,
            own_calls: Mutex::default(),
            room: Semaphore::new(ROOM_KIB).into(),
            journal_room: Semaphore::new(JOURNAL_KIB),
            last_words: Semaphore::new(LAST_WORDS),
        });
        let (router, held) = (routes::router(shared.clone()), shared.clone());
        let serving = threads.spawn(async move {
            let serve = crate::http::serve(listener, router, MOST_CONNECTIONS, None);
            tokio::join!(serve, held.tokens.keep_fresh());
        });
        Ok(Self { shared, serving, outer })
    }

    /// What the Sandbox is shown.
    pub(crate) fn folder(&self) -> PathBuf {
        folder_in(&self.outer)
    }

    /// Kills every token, and issues one for the next attempt.
    pub(crate) fn change_tokens(&self) -> io::Result<()> {
        self.shared.tokens.revoke();
        self.shared.tokens.renew()
    }

    /// Lets nothing more through. True once the calls that were let through are on record.
    pub(crate) fn close(&self) -> bool {
        self.shared.tokens.close();
        self.shared.in_flight.try_write().is_ok()
    }

    pub(crate) fn result(&self) -> Option<Finish> {
        self.shared.result.get().cloned()
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.shared.tokens.close();
        self.serving.abort();
    }
}

fn folder_in(outer: &TempDir) -> PathBuf {
    outer.path().join("gateway")
}

/// Puts a whole file where any user can read it, whatever our umask.
fn share(folder: &Path, name: &Path, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    let parent = path.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    for made in parent.ancestors().take_while(|made| made.starts_with(folder)) {
        fs::set_permissions(made, Permissions::from_mode(0o755))?;
    }
    let next = folder.with_file_name("next");
    fs::write(&next, text)?;
    fs::set_permissions(&next, Permissions::from_mode(0o755))?;
    fs::rename(next, path)
}
