//! This process among those that drive a shared database's runs.
//!
//! Heartbeats only say when a run may be taken over. What keeps a node that was taken for dead
//! from going on is the journal, which accepts a driver's entries from the run's holder alone.

use std::sync::{Arc, Weak};
use std::time::Duration;

use apalis_core::worker::context::WorkerContext;
use apalis_postgres::queries::{keep_alive, reenqueue_orphaned, register_worker};

use crate::queue::QUEUE;
use crate::{Database, Error, Sql, cells, random_word, surroundings};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A node that has been silent for this long is taken for dead.
const SILENCE_SECONDS: u32 = 10;

pub(crate) struct Node {
    pub(crate) worker: WorkerContext,
    /// Its heart beats for as long as this exists.
    _life: Arc<()>,
}

impl Node {
    pub(crate) fn join(database: &Arc<Database>) -> Result<Self, Error> {
        let host = surroundings::host();
        let worker = WorkerContext::new(&format!("{host}-{}", random_word(8)?));
        let life = Arc::new(());
        if database.is_shared() {
            database.write(|sql| register(sql, &worker))?;
            let (database, worker, life) =
                (database.aside(), worker.clone(), Arc::downgrade(&life));
            let beating =
                std::thread::Builder::new().spawn(move || beat(&database, &worker, &life));
            beating.map_err(sqlx::Error::Io)?;
        }
        Ok(Self { worker, _life: life })
    }

    pub(crate) fn name(&self) -> &str {
        self.worker.name()
    }
}

fn register(sql: &mut Sql, worker: &WorkerContext) -> Result<(), Error> {
    // Those that left long ago, and hold nothing.
    sql.run(
        "DELETE FROM apalis.workers WHERE id IN (SELECT id FROM apalis.workers w
         WHERE worker_type = $1 AND last_seen < now() - interval '1 day'
         AND NOT EXISTS (SELECT FROM apalis.jobs WHERE lock_by = w.id) FOR UPDATE SKIP LOCKED)",
        cells![QUEUE],
    )?;
    sql.on_postgres(async |on| {
        register_worker(&mut *on, QUEUE, worker, &Default::default(), "runbooks").await?;
        // By the server's clock, as every later one is.
        keep_alive(on, QUEUE, worker).await
    })
    .map(drop)
}

fn beat(database: &Database, worker: &WorkerContext, life: &Weak<()>) {
    while life.strong_count() > 0 {
        std::thread::sleep(HEARTBEAT);
        let beaten = database.read(|sql| {
            let has_settled = has_settled(sql)?;
            sql.on_postgres(async |on| {
                keep_alive(&mut *on, QUEUE, worker).await?;
                if has_settled {
                    reenqueue_orphaned(on, QUEUE, SILENCE_SECONDS.into()).await?;
                }
                Ok(())
            })
        });
        if beaten.is_err() {
            // It may have been forgotten, and otherwise the next beat tries again.
            let _ = database.write(|sql| register(sql, worker));
        }
    }
}

/// Just after the server has started, every node seems to have been silent.
fn has_settled(sql: &mut Sql) -> Result<bool, Error> {
    let query = "SELECT pg_postmaster_start_time() < now() - make_interval(secs => $1)";
    let settled = sql.row(query, cells![i64::from(SILENCE_SECONDS)])?;
    Ok(settled.is_some_and(|(settled,)| settled))
}

pub(crate) fn is_alive(sql: &mut Sql, node: &str) -> Result<bool, Error> {
    let query = "SELECT id FROM apalis.workers WHERE id = $1 AND last_seen > now() - make_interval(secs => $2)";
    let heard = sql.row::<(String,)>(query, cells![node, i64::from(SILENCE_SECONDS)])?;
    Ok(heard.is_some() || !has_settled(sql)?)
}

/// Whether a live node is driving the run. In a transaction, nobody else can claim it meanwhile.
pub(crate) fn is_held(sql: &mut Sql, run: &str) -> Result<bool, Error> {
    match sql.row("SELECT holder FROM runs WHERE id = $1 FOR NO KEY UPDATE", cells![run])? {
        Some((Some::<String>(holder),)) => is_alive(sql, &holder),
        _ => Ok(false),
    }
}

pub(crate) fn hold(sql: &mut Sql, run: &str, node: &str) -> Result<(), Error> {
    sql.run("UPDATE runs SET holder = $1, put_off = NULL WHERE id = $2", cells![node, run])
        .map(drop)
}

/// False if the run had been taken over.
pub(crate) fn let_go(sql: &mut Sql, run: &str, node: &str) -> Result<bool, Error> {
    Ok(sql.run("UPDATE runs SET holder = NULL WHERE id = $1 AND holder = $2", cells![run, node])?
        > 0)
}
