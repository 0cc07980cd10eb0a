//! Handing the service's runs to workers when they are due.
//!
//! On SQLite there is one node, and the status rows are the queue. On PostgreSQL each wake-up is
//! also a delivery, which is made again if the node that took it dies.
//! An offered runbook has only one machine to go to, so its status row is its queue on both.

use std::time::Duration;

use jiff::Timestamp;

use crate::clock::after;
use crate::database::{Columns, Sql};
use crate::{Error, Job, Store, lease, node, now};

/// Taken by whoever counts a Runner's runs in hand.
const COUNTING: &str = "runbooks";
/// When to look again at a run that a live node is driving, in case that node has lost its job.
const HELD: Duration = Duration::from_secs(5);
/// When to look again at a run that its Runner has no room for. One that ends wakes it sooner.
const CROWDED: Duration = Duration::from_secs(30);

columns!(Job, |row| {
    let (run, delivery, machine): (_, _, Option<String>) = Columns::take(row)?;
    Ok(Job { run, delivery, is_local: machine.is_some() })
});

/// The offered runbooks that are due at `$1`, for the machine `$2` and the pools `$3`.
const DUE_HERE: &str =
    "FROM runs WHERE wake_at <= $1 AND holder IS NULL AND (put_off IS NULL OR put_off <= $1)
    AND (machine = $2 OR ($2 = '' AND machine IS NOT NULL)) AND $3 LIKE '%,' || pool || ',%'";

impl Store {
    /// Claims up to `most` Runners' runs that are due. Also says whether there may be more.
    pub fn take_due(&self, most: usize) -> Result<(Vec<Job>, bool), Error> {
        let node = self.node()?;
        self.database.write(|sql| {
            let query = "SELECT id, NULL FROM runs WHERE wake_at <= $1 AND holder IS NULL AND machine IS NULL
                AND (put_off IS NULL OR put_off <= $1) ORDER BY wake_at LIMIT $2";
            let mut due = match sql.deliveries() {
                Some(deliveries) => deliveries.take(node, most)?,
                None => sql.rows(query, cells![now().wall, most as i64])?,
            };
            // Every node takes its locks in one order: that for counting, and then the runs'.
            due.sort();
            if !due.is_empty() {
                sql.exclude(COUNTING)?;
            }
            let (mut taken, is_full) = (Vec::new(), due.len() >= most);
            for job in due.into_iter().map(|(run, delivery)| Job { run, delivery, is_local: false }) {
                match claim(sql, node, &job)? {
                    true => taken.push(job),
                    false => acknowledge(sql, node, &job)?,
                }
            }
            Ok((taken, is_full))
        })
    }

    /// As [`Self::take_due`], for the offered runbooks of this node's machine and pools.
    pub fn take_due_here(&self, most: usize) -> Result<(Vec<Job>, bool), Error> {
        if self.due_here()? == 0 {
            return Ok((Vec::new(), false));
        }
        let (node, seat) = (self.node()?, self.seat());
        let claim = format!(
            "UPDATE runs SET holder = $4, job = NULL, put_off = NULL
             WHERE id IN (SELECT id {DUE_HERE} ORDER BY wake_at LIMIT $5) AND holder IS NULL
             RETURNING id, job, machine"
        );
        let jobs: Vec<Job> = self.database.write(|sql| {
            sql.exclude(&format!("runbooks/{}", seat.machine))?;
            sql.rows(&claim, cells![now().wall, &seat.machine, seat.listed(), node, most as i64])
        })?;
        let is_full = jobs.len() >= most;
        Ok((jobs, is_full))
    }

    /// How many of those are waiting for a worker.
    pub fn due_here(&self) -> Result<u64, Error> {
        let (query, seat) = (format!("SELECT COUNT(*) {DUE_HERE}"), self.seat());
        Ok(self
            .database
            .row(&query, cells![now().wall, &seat.machine, seat.listed()])?
            .unwrap_or(0))
    }

    /// All that this node has claimed, even by a [`Self::take_due`] whose commit went unconfirmed.
    pub fn jobs_held(&self) -> Result<Vec<Job>, Error> {
        let query = "SELECT id, job, machine FROM runs WHERE wake_at IS NOT NULL AND holder = $1";
        self.database.rows(query, cells![self.node()?])
    }

    /// Lets a run go, for any node to take when it is due and `delay` has passed.
    pub fn release(&self, job: &Job, delay: Option<Duration>) -> Result<(), Error> {
        let node = self.node()?;
        self.database.write(|sql| {
            if job.is_local {
                let update =
                    "UPDATE runs SET holder = NULL, put_off = $3 WHERE id = $1 AND holder = $2";
                return sql.run(update, cells![&job.run, node, delay.map(after)]).map(drop);
            }
            // So that no run is put off for lack of the room that this is making.
            if needs(sql, &job.run)?.is_some_and(|(_, concurrency, _)| concurrency.is_some()) {
                sql.exclude(COUNTING)?;
            }
            acknowledge(sql, node, job)?;
            if !lease::let_go(sql, &job.run, node)? {
                return Ok(());
            }
            let Some((name, concurrency, due_at)) = needs(sql, &job.run)? else { return Ok(()) };
            match (due_at, delay) {
                (Some(due_at), Some(delay)) => put_off(sql, &job.run, after(delay).max(due_at))?,
                (Some(due_at), None) => push(sql, &job.run, due_at)?,
                (None, _) => {}
            }
            concurrency.map_or(Ok(()), |_| call_next(sql, &name, &job.run))
        })
    }

    /// How many runs of `name` are in a worker's hands or waiting for one. Those at gates are not.
    pub fn queued(&self, name: &str) -> Result<i64, Error> {
        // The first condition is the one that selects the index.
        let query = "SELECT COUNT(*) FROM runs WHERE state <> 'ended'
            AND state IN ('running', 'interrupted') AND name = $1 AND wake_at IS NOT NULL";
        Ok(self.database.row(query, cells![name])?.unwrap_or(0))
    }
}

pub(crate) fn push(sql: &mut Sql, run: &str, at: Timestamp) -> Result<(), Error> {
    sql.deliveries().map_or(Ok(()), |deliveries| deliveries.push(run, at))
}

fn acknowledge(sql: &mut Sql, node: &str, job: &Job) -> Result<(), Error> {
    let delivered = sql.deliveries().zip(job.delivery.as_ref());
    delivered.map_or(Ok(()), |(deliveries, id)| deliveries.acknowledge(node, id))
}

fn claim(sql: &mut Sql, node: &str, job: &Job) -> Result<bool, Error> {
    let is_held = job.delivery.is_some() && node::is_held(sql, &job.run)?;
    let Some((name, concurrency, Some(due_at))) = needs(sql, &job.run)? else { return Ok(false) };
    if is_held || due_at > now().wall {
        return push(sql, &job.run, if is_held { after(HELD) } else { due_at }).map(|()| false);
    }
    let driven = "SELECT COUNT(*) FROM runs WHERE name = $1 AND id <> $2 AND state <> 'ended'
        AND holder IS NOT NULL AND wake_at IS NOT NULL";
    if concurrency.is_some() && sql.row(driven, cells![&name, &job.run])? >= concurrency {
        return put_off(sql, &job.run, after(CROWDED)).map(|()| false);
    }
    lease::hold(sql, job, node).map(|()| true)
}

/// A run's name, its limit on concurrency, and when it needs a worker.
type Needs = (String, Option<i64>, Option<Timestamp>);

fn needs(sql: &mut Sql, run: &str) -> Result<Option<Needs>, Error> {
    sql.row("SELECT name, concurrency, wake_at FROM runs WHERE id = $1", cells![run])
}

fn put_off(sql: &mut Sql, run: &str, until: Timestamp) -> Result<(), Error> {
    sql.run("UPDATE runs SET put_off = $1 WHERE id = $2", cells![until, run])?;
    push(sql, run, until)
}

/// Wakes the oldest run of `name` that was put off, now that `done` has made room.
fn call_next(sql: &mut Sql, name: &str, done: &str) -> Result<(), Error> {
    let call = "UPDATE runs SET put_off = NULL WHERE id = (SELECT id FROM runs
        WHERE name = $1 AND id <> $2 AND state <> 'ended' AND holder IS NULL AND put_off IS NOT NULL
        ORDER BY started_at LIMIT 1) RETURNING id";
    let next: Option<String> = sql.row(call, cells![name, done])?;
    next.map_or(Ok(()), |next| push(sql, &next, now().wall))
}
