//! This process among those that drive a database's runs.
//!
//! Heartbeats only say when a run may be taken over. What keeps a node that was taken for dead
//! from going on is the journal, which accepts a driver's entries from the run's holder alone.

use std::fs::File;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::database::{Database, Sql};
use crate::{Error, Store, random_word};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A node that has been silent for this long is taken for dead.
const SILENCE: Duration = Duration::from_secs(10);
/// A heartbeat that takes longer is given up, so that a server which vanished is soon left.
const BEAT_PATIENCE: Duration = Duration::from_secs(4);
/// After a restart, a failover or any other outage, every node seems to have been silent. Only a
/// connection this old may judge one, since by then those that live have been heard again.
const SETTLING: Duration = HEARTBEAT.saturating_add(BEAT_PATIENCE);
/// The server's clock, which all nodes share.
const NOW: &str = "CAST(EXTRACT(EPOCH FROM now()) * 1000000 AS BIGINT)";

pub(crate) struct Node {
    /// Its heart beats for as long as this exists.
    name: Arc<str>,
    /// On SQLite, a lock that keeps a second service out.
    _only: Option<File>,
    /// Absent unless it serves.
    seat: Option<Seat>,
}

/// Which offered runbooks a node takes.
#[derive(Clone, Debug, Default)]
pub struct Seat {
    /// Empty on SQLite, whose runs all belong to its one node.
    pub machine: String,
    /// With an empty name for the runs that have no pool.
    pub pools: Vec<String>,
}

impl Seat {
    pub fn takes(&self, pool: Option<&str>) -> bool {
        self.pools.iter().any(|own| own == pool.unwrap_or_default())
    }

    /// As SQL matches it, with `LIKE`.
    pub(crate) fn listed(&self) -> String {
        if self.pools.is_empty() { String::new() } else { format!(",{},", self.pools.join(",")) }
    }
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

impl Store {
    /// Makes this process one of the service's nodes, and gives its name.
    pub fn enlist(&self, seat: Seat) -> Result<&str, Error> {
        self.join(Some(seat))
    }

    pub fn seat(&self) -> Seat {
        self.node.get().and_then(|node| node.seat.clone()).unwrap_or_default()
    }

    /// Tells other nodes that this one takes no more runs.
    pub fn retire(&self) -> Result<(), Error> {
        self.database
            .run("UPDATE nodes SET pools = '' WHERE name = $1", cells![self.node()?])
            .map(drop)
    }

    /// False for an offered runbook's run that no live node can take.
    pub fn is_placed(&self, run: &str) -> Result<bool, Error> {
        let query =
            "SELECT NULLIF(pool, ''), machine FROM runs WHERE id = $1 AND machine IS NOT NULL";
        let place = self.database.row::<(Option<String>, String)>(query, cells![run])?;
        place.map_or(Ok(true), |(pool, machine)| self.has_node(pool.as_deref(), Some(&machine)))
    }

    /// Whether a live node takes the runs of `pool`, on `machine` or on any. On SQLite only the
    /// node itself can tell.
    pub fn has_node(&self, pool: Option<&str>, machine: Option<&str>) -> Result<bool, Error> {
        if !self.database.is_shared() {
            return Ok(self
                .node
                .get()
                .and_then(|node| node.seat.as_ref())
                .is_none_or(|seat| seat.takes(pool)));
        }
        let query = format!(
            "SELECT name FROM nodes WHERE heard_at > {NOW} - $1 AND pools LIKE '%,' || $2 || ',%'
             AND ($3 IS NULL OR machine = $3) LIMIT 1"
        );
        let cells = cells![SILENCE.as_micros() as i64, pool.unwrap_or_default(), machine];
        Ok(self.database.row::<String>(&query, cells)?.is_some())
    }

    pub fn node(&self) -> Result<&str, Error> {
        self.node.get().map_or_else(|| self.join(None), |node| Ok(&node.name))
    }

    fn join(&self, seat: Option<Seat>) -> Result<&str, Error> {
        let serves = seat.is_some();
        let name: Arc<str> = format!("{}-{}", host(), random_word(8)?).into();
        let only = self.file().filter(|_| serves).map(|file| {
            let path = file.with_extension("serve-lock");
            let only = File::create(&path).map_err(Error::file("create", &path))?;
            only.try_lock().map_err(|_| Error::AlreadyServed(file.into()))?;
            // Whoever held these was the only node before us.
            self.database
                .run("UPDATE runs SET holder = NULL WHERE holder IS NOT NULL", &[])
                .map(|_| only)
        });
        if self.database.is_shared() {
            let forget = format!(
                "DELETE FROM nodes WHERE name IN (SELECT name FROM nodes
                 WHERE heard_at < {NOW} - $1 FOR UPDATE SKIP LOCKED)"
            );
            self.database.write(|sql| {
                sql.run(&forget, cells![crate::DAY.as_micros() as i64])?;
                beat(sql, &name, serves)?;
                let (sit, seat) = (
                    "UPDATE nodes SET machine = $2, pools = $3 WHERE name = $1",
                    seat.clone().unwrap_or_default(),
                );
                sql.run(sit, cells![&*name, &seat.machine, seat.listed()])
            })?;
            self.database.note_written();
            let (database, life) = (self.database.clone(), Arc::downgrade(&name));
            let beating =
                std::thread::Builder::new().spawn(move || keep_beating(&database, &life, serves));
            beating.map_err(Error::journal)?;
        }
        let node = Node { name, _only: only.transpose()?, seat };
        Ok(&self.node.get_or_init(|| node).name)
    }

    /// As [`is_held`], for a process that may have only just connected: it listens for a silent holder.
    pub(crate) fn listen_for_holder(&self, run: &str) -> Result<bool, Error> {
        loop {
            match self.database.read(|sql| Ok((is_heard(sql, run)?, sql.age())))? {
                (Some(false), age) if age < SETTLING => std::thread::sleep(HEARTBEAT / 10),
                (is_heard, _) => return Ok(is_heard == Some(true)),
            }
        }
    }
}

fn beat(sql: &mut Sql, name: &str, serves: bool) -> Result<(), Error> {
    let upsert = format!(
        "INSERT INTO nodes (name, heard_at) VALUES ($1, {NOW})
         ON CONFLICT (name) DO UPDATE SET heard_at = EXCLUDED.heard_at"
    );
    sql.run(&upsert, cells![name])?;
    let silence = (sql.age() >= SETTLING).then_some(SILENCE);
    if serves && silence.is_some() {
        // No delivery brings back an offered runbook whose node has died.
        let free = format!(
            "UPDATE runs SET holder = NULL WHERE id IN (SELECT id FROM runs
             WHERE wake_at IS NOT NULL AND machine IS NOT NULL AND holder IS NOT NULL
               AND holder NOT IN (SELECT name FROM nodes WHERE heard_at > {NOW} - $1)
             FOR NO KEY UPDATE SKIP LOCKED)"
        );
        sql.run(&free, cells![SILENCE.as_micros() as i64])?;
    }
    sql.deliveries().filter(|_| serves).map_or(Ok(()), |deliveries| deliveries.beat(name, silence))
}

fn keep_beating(database: &Database, life: &Weak<str>, serves: bool) {
    let (aside, mut last) = (database.aside(BEAT_PATIENCE), Instant::now());
    loop {
        std::thread::sleep(HEARTBEAT.saturating_sub(last.elapsed()));
        let Some(name) = life.upgrade() else { return };
        last = Instant::now();
        match aside.read(|sql| beat(sql, &name, serves)) {
            Ok(()) => database.note_written(),
            Err(_) => database.note_away(),
        }
    }
}

/// Whether the run's holder, if it has one, has been heard lately.
fn is_heard(sql: &mut Sql, run: &str) -> Result<Option<bool>, Error> {
    let holder = sql.row("SELECT holder FROM runs WHERE id = $1 FOR NO KEY UPDATE", cells![run])?;
    let Some(Some::<String>(holder)) = holder else { return Ok(None) };
    let query = format!("SELECT name FROM nodes WHERE name = $1 AND heard_at > {NOW} - $2");
    Ok(Some(sql.row::<String>(&query, cells![holder, SILENCE.as_micros() as i64])?.is_some()))
}

/// Of a shared database: whether a live node is driving the run. In a transaction, nobody else can
/// claim it meanwhile.
pub(crate) fn is_held(sql: &mut Sql, run: &str) -> Result<bool, Error> {
    Ok(is_heard(sql, run)?.is_some_and(|is_heard| is_heard || sql.age() < SETTLING))
}
