//! The journal, leases and the queue, behind typed calls. All SQL is here, and it is what SQLite and
//! PostgreSQL share unless it is in `database`.
//!
//! Internal to `runbooks`: nothing here is a stable API.

#![forbid(unsafe_code)]

#[macro_use]
mod database;
mod files;

mod alerts;
mod background;
mod clock;

mod error;
mod folders;
mod journal;
mod lease;
mod ledger;
mod live;
mod node;
mod notices;
mod people;
mod queue;
mod requests;
mod retention;
mod runs;
mod schedules;
mod statistics;
mod stops;
mod timers;
mod triggers;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

pub use alerts::{DueAlert, Heard, Hearing};
pub use background::background;
pub use clock::{DAY, ago, now, random_word};
pub use database::Health;
pub use error::{Error, create_private};
pub use folders::Folder;
pub use journal::{Entry, Replay, Replayed, Sealed};
pub use lease::{Job, Lease};
pub use ledger::{Ledger, Recovery, unless_moot};
pub use live::LiveOutput;
pub use node::{Seat, host};
pub use notices::{Notice, NoticeKind};
pub use people::{Role, Session, Token};
pub use retention::Leftovers;
pub use runs::{Change, Filter, Status, Waiting};
pub use schedules::{Adopted, Due};
pub use statistics::{Cost, Statistics};
pub use stops::{EVERY_RUNNER, Stop};
pub use triggers::{Cooldown, Note, Occasion, TriggerOutcome, TriggerRecord};

/// One process's use of a database. Its calls block, and its clones share all that it has.
#[derive(Clone)]
pub struct Store {
    database: database::Database,
    node: Arc<OnceLock<node::Node>>,
    /// When the timers were last right.
    timed_at: Arc<Mutex<Option<runbooks_supervisor::Moment>>>,
}

impl Store {
    /// Opens the database at `url`, or else the SQLite `file`, and brings its tables up to date.
    pub fn open(url: Option<&str>, file: &Path) -> Result<Self, Error> {
        let database = database::Database::open(url, file)?;
        Ok(Self { database, node: Arc::default(), timed_at: Arc::default() })
    }

    /// SQLite's file. With none, other machines may be using the database.
    pub fn file(&self) -> Option<&Path> {
        self.database.file()
    }

    pub fn health(&self) -> Health<'_> {
        Health(&self.database)
    }

    /// Copies a SQLite database, as it is at one moment, into an empty file.
    pub fn copy_to(&self, file: &str) -> Result<(), Error> {
        self.database.read(|sql| sql.run("VACUUM INTO $1", cells![file])).map(drop)
    }
}
