//! SQLite or PostgreSQL, behind one blocking interface. The SQL given to it is what they share.

mod connect;
mod sql;
mod sqlite;

use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use connect::Address;
pub use sql::{Cell, Row, Sql};

use crate::Error;

/// Long enough for PostgreSQL to restart, so that a step's result is not lost to that.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(20);

pub struct Database {
    address: Address,
    pool: Mutex<Pool>,
    returned: Condvar,
}

struct Pool {
    idle: Vec<Sql>,
    /// How many more connections may be in use at once.
    room: usize,
}

/// A place in the pool, given back even if its user panics.
struct Turn<'a>(&'a Database, Option<Sql>);

impl Database {
    /// Opens the database at `url`, or else the SQLite `file`, and brings its tables up to date.
    pub(crate) fn open(url: Option<&str>, file: &Path) -> Result<Self, Error> {
        let address = Address::parse(url, file)?;
        let pool = Pool { idle: vec![address.set_up()?], room: address.most_connections() };
        Ok(Self { address, pool: pool.into(), returned: Condvar::new() })
    }

    /// The same database by a connection of its own, for what must not queue behind the workers.
    pub(crate) fn aside(&self) -> Self {
        let pool = Pool { idle: Vec::new(), room: 1 };
        Self { address: self.address.clone(), pool: pool.into(), returned: Condvar::new() }
    }

    /// Whether other machines may be using it.
    pub fn is_shared(&self) -> bool {
        self.file().is_none()
    }

    /// SQLite's file.
    pub fn file(&self) -> Option<&Path> {
        self.address.file()
    }

    /// Runs statements with no transaction. `work` must not use the database in any other way.
    pub fn read<T>(&self, mut work: impl FnMut(&mut Sql) -> Result<T, Error>) -> Result<T, Error> {
        let (mut turn, read) = self.reach(&mut work)?;
        turn.1.take_if(|sql| sql.is_broken());
        Ok(read)
    }

    /// Commits what `work` does, unless it fails. It must not use the database in any other way.
    pub fn write<T>(&self, work: impl FnOnce(&mut Sql) -> Result<T, Error>) -> Result<T, Error> {
        let (mut turn, ()) = self.reach(&mut Sql::begin)?;
        // Taken out, so that a panic closes the connection and ends its transaction.
        let mut sql = turn.1.take().ok_or(sqlx::Error::PoolClosed)?;
        let done = work(&mut sql).and_then(|done| sql.script("COMMIT").map(|()| done));
        if done.is_ok() || (!sql.is_broken() && sql.roll_back().is_ok()) {
            turn.1 = Some(sql);
        }
        done
    }

    /// Does something that is safe to repeat, on new connections for as long as they break.
    fn reach<T>(
        &self,
        first: &mut dyn FnMut(&mut Sql) -> Result<T, Error>,
    ) -> Result<(Turn<'_>, T), Error> {
        let (mut turn, began) = (self.turn(), Instant::now());
        loop {
            let is_new = turn.1.is_none();
            let why = match turn.1.take().map_or_else(|| self.address.connect(), Ok) {
                Ok(sql) => match first(turn.1.insert(sql)) {
                    Ok(done) => return Ok((turn, done)),
                    Err(why) if turn.1.take_if(|sql| sql.is_broken()).is_none() => return Err(why),
                    Err(why) => why,
                },
                Err(why) => why,
            };
            if !self.is_shared() || began.elapsed() >= RECONNECT_PATIENCE {
                return Err(why);
            } else if is_new {
                std::thread::sleep(Duration::from_millis(200));
            }
        }
    }

    fn turn(&self) -> Turn<'_> {
        let pool = self.returned.wait_while(self.pool(), |pool| pool.room == 0);
        let mut pool = pool.unwrap_or_else(PoisonError::into_inner);
        pool.room -= 1;
        Turn(self, pool.idle.pop())
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut pool = self.0.pool();
        pool.idle.extend(self.1.take());
        pool.room += 1;
        self.0.returned.notify_one();
    }
}
