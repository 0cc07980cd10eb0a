//! Forgetting what is old, a few rows at a time so that runs do not wait for the database.

use jiff::Timestamp;

use crate::{DAY, Error, Store, ago, now};

const BATCH: i64 = 50;

/// Rows that belong to no run.
#[derive(Clone, Copy)]
pub enum Leftovers {
    /// With the alerts that no trigger wanted.
    RejectedTriggers,
    Triggers,
    Notices,
}

impl Store {
    /// Gives those that it removed. A family goes whole or not at all.
    /// It spares a doubt that nobody has settled, and what later runs
    /// depend on: the tokens that count against a daily budget, and the latest success.
    pub fn remove_runs(&self, before: Timestamp) -> Result<Vec<String>, Error> {
        let query =
            "SELECT id FROM runs r WHERE started_at < $1 AND changed_at < $1 AND state = 'ended' AND gate IS NULL
               AND origin IS NULL AND NOT EXISTS (SELECT 1 FROM locks WHERE locks.run = r.id)
               AND NOT EXISTS (SELECT 1 FROM runs linked WHERE linked.origin = r.id
                   AND (linked.state <> 'ended' OR linked.gate IS NOT NULL OR linked.changed_at >= $1))
               AND (tokens = 0 OR changed_at < $2)
            AND (outcome <> 'success' OR EXISTS (SELECT 1 FROM runs later WHERE later.name = r.name
                AND later.started_at > r.started_at AND later.outcome = 'success' AND later.origin IS NULL))
            ORDER BY started_at LIMIT $3";
        self.database.write(|sql| {
            sql.exclude("runbooks/retention")?;
            let mut runs = Vec::new();
            for origin in sql.rows::<String>(query, cells![before, ago(DAY), BATCH])? {
                if runs.len() < BATCH as usize {
                    runs.extend(sql.rows::<String>(
                        "SELECT id FROM runs WHERE origin = $1",
                        cells![&origin],
                    )?);
                    runs.push(origin);
                }
            }
            for run in &runs {
                for table in [
                    "entries",
                    "locks",
                    "folders",
                    "files",
                    "live_output",
                    "notices",
                    "triggers",
                    "alerts",
                ] {
                    sql.run(&format!("DELETE FROM {table} WHERE run = $1"), cells![run])?;
                }
                sql.run("DELETE FROM runs WHERE id = $1", cells![run])?;
            }
            Ok(runs)
        })
    }

    /// Forgets the cooldowns and requests that are over, and the alerts that resolved `before`.
    pub fn remove_expired(&self, before: Timestamp) -> Result<(), Error> {
        self.database.write(|sql| {
            sql.exclude(crate::alerts::HEARING)?;
            sql.run("DELETE FROM cooldowns WHERE ends_at < $1", cells![now().wall])?;
            sql.run("DELETE FROM requests WHERE expires_at < $1", cells![ago(DAY)])?;
            let idle = "DELETE FROM alerts WHERE changed_at < $1 AND due_at IS NULL AND (pool IS NULL OR run IS NULL)";
            sql.run(idle, cells![before]).map(drop)
        })
    }

    /// Gives how many it removed.
    pub fn remove(&self, which: Leftovers, before: Timestamp) -> Result<u64, Error> {
        let (table, is_old) = match which {
            Leftovers::RejectedTriggers => {
                ("triggers", "fired_at < $1 AND outcome IN ('rejected', 'unmatched')")
            }
            Leftovers::Triggers => ("triggers", "fired_at < $1"),
            Leftovers::Notices => ("notices", "created_at < $1"),
        };
        let delete = format!(
            "DELETE FROM {table} WHERE id IN
             (SELECT id FROM {table} WHERE run IS NULL AND {is_old} LIMIT $2)"
        );
        self.database.run(&delete, cells![before, BATCH])
    }
}
