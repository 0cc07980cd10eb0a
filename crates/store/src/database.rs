//! SQLite or PostgreSQL, behind one blocking interface.

#[macro_use]
mod cells;
mod connection;
mod health;
mod migrations;
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use cells::{Cell, Columns, Row};
use connection::Server;
pub(crate) use connection::Sql;
pub use health::Health;
use health::Seen;
use pool::{Pool, Turn};

use crate::Error;

/// Long enough for PostgreSQL to restart.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(20);
/// So that a server which has gone silent, or a writer that hangs, holds nobody for ever.
const STATEMENT_PATIENCE: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(crate) struct Database {
    server: Arc<dyn Server>,
    pool: Arc<Pool>,
    health: Arc<Seen>,
    statement_patience: Duration,
    /// How long a statement waits for a server that is away.
    patience: Duration,
    /// Whether a transaction waits past that, until the server is back or the process stops.
    outwaits: bool,
}

impl Database {
    pub(crate) fn open(url: Option<&str>, file: &Path) -> Result<Self, Error> {
        let server: Arc<dyn Server> = match url.map(|url| (url, url.split_once(':'))) {
            None => Arc::new(sqlite::Sqlite(file.into())),
            #[cfg(feature = "postgres")]
            Some((url, Some(("postgres" | "postgresql", _)))) => {
                Arc::new(postgres::Postgres::at(url)?)
            }
            Some((_, Some(("sqlite", path)))) => {
                let path = std::path::absolute(path.strip_prefix("//").unwrap_or(path));
                Arc::new(sqlite::Sqlite(path.map_err(|_| Error::DatabaseUrl)?))
            }
            Some(_) => return Err(Error::DatabaseUrl),
        };
        // SQLite makes a second writer sleep, where waiting for the one connection wakes it at once.
        let most = if server.file().is_some() { 1 } else { 8 };
        let pool = Pool::new(most, Some(server.set_up(STATEMENT_PATIENCE)?)).into();
        let (health, patience, statement_patience) =
            (Arc::default(), RECONNECT_PATIENCE, STATEMENT_PATIENCE);
        Ok(Self { server, pool, health, statement_patience, patience, outwaits: false })
    }

    /// The same database by a connection of its own, for what must not queue behind the workers.
    /// Each statement is tried once, and given `patience` to answer.
    pub(crate) fn aside(&self, patience: Duration) -> Self {
        let (statement_patience, pool) = (patience, Pool::new(1, None).into());
        Self { statement_patience, pool, patience: Duration::ZERO, outwaits: false, ..self.clone() }
    }

    /// For a worker, which may hold a step's result: a failover can take minutes.
    pub(crate) fn outwaiting(&self) -> Self {
        Self { outwaits: true, ..self.clone() }
    }

    /// Whether other machines may be using it.
    pub(crate) fn is_shared(&self) -> bool {
        self.file().is_none()
    }

    /// SQLite's file.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.server.file()
    }

    /// Runs statements with no transaction. `work` must not use the database in any other way.
    pub(crate) fn read<T>(
        &self,
        mut work: impl FnMut(&mut Sql) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.reach(false, &mut work).map(|(_, read)| read)
    }

    /// Commits what `work` does, unless it fails. It must not use the database in any other way.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(&mut Sql) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut turn, ()) = self.reach(self.outwaits, &mut Sql::begin)?;
        self.health.note_primary();
        // Taken out, so that a panic closes the connection and ends its transaction.
        let mut sql = turn.sql.take().ok_or_else(|| Error::journal("its connection has gone"))?;
        let done = work(&mut *sql).and_then(|done| sql.script("COMMIT").map(|()| done));
        if done.as_ref().is_err_and(sqlite::is_disk_fault) {
            self.health.note_failure();
        }
        if done.is_ok() || (!sql.is_broken() && sql.roll_back().is_ok()) {
            turn.sql = Some(sql);
        } else if self.is_shared() {
            drop((sql, turn));
            self.pool.close_all();
            if self.outwaits {
                // The caller must read back whether it committed, and a read would not wait.
                let _ = self.reach(true, &mut Sql::check_writable);
            }
        }
        done
    }

    pub(crate) fn rows<T: Columns>(&self, text: &str, cells: &[Cell<'_>]) -> Result<Vec<T>, Error> {
        self.read(|sql| sql.rows(text, cells))
    }

    pub(crate) fn row<T: Columns>(
        &self,
        text: &str,
        cells: &[Cell<'_>],
    ) -> Result<Option<T>, Error> {
        Ok(self.rows(text, cells)?.pop())
    }

    /// Commits one statement, and gives the number of rows changed.
    pub(crate) fn run(&self, text: &str, cells: &[Cell<'_>]) -> Result<u64, Error> {
        self.write(|sql| sql.run(text, cells))
    }

    /// Does something that is safe to repeat, on new connections for as long as they break.
    fn reach<T>(
        &self,
        outwaits: bool,
        first: &mut dyn FnMut(&mut Sql) -> Result<T, Error>,
    ) -> Result<(Turn<'_>, T), Error> {
        let began = Instant::now();
        // Every place may be held by a statement to a server that has vanished, until that gives up.
        let for_a_place = match self.patience {
            Duration::ZERO => Duration::ZERO,
            patience => patience + self.statement_patience,
        };
        loop {
            let turn = self.pool.turn(self.is_shared().then_some(for_a_place));
            let was_open = turn.as_ref().is_some_and(|turn| turn.sql.is_some());
            let why = match turn {
                None => Error::journal("every connection to it is in use"),
                Some(mut turn) => match turn.sql.take().map_or_else(|| self.connect(), Ok) {
                    Ok(sql) => match first(&mut **turn.sql.insert(sql)) {
                        Ok(done) => return Ok((turn, done)),
                        Err(why) if !turn.sql.as_ref().is_some_and(|sql| sql.is_broken()) => {
                            return Err(why);
                        }
                        Err(why) => why,
                    },
                    Err(why) => why,
                },
            };
            // A connection that has waited out its patience on a dead server says nothing of the
            // one that now has the address.
            if was_open && !self.patience.is_zero() {
                continue;
            }
            let goes_on = outwaits || began.elapsed() < self.patience;
            if !self.is_shared() || !goes_on || self.health.is_out_of_time() {
                return Err(why);
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
    }

    /// A process that has written reads only from the primary. A server that was demoted would
    /// show it an older journal, and tokens that have since been revoked.
    fn connect(&self) -> Result<Box<Sql>, Error> {
        let connected = self.server.connect(self.statement_patience).and_then(|mut sql| {
            if self.health.has_seen_primary() {
                sql.check_writable()?;
            }
            Ok(sql)
        });
        connected.inspect_err(|_| self.health.note_failure())
    }
}
