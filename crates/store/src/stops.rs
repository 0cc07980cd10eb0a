//! The Runners that people have stopped.

use jiff::Timestamp;
use runbooks_record::password;
use runbooks_supervisor::Event;
use serde::{Deserialize, Serialize};

use crate::{Error, Filter, Status, Store, now};

/// Why a Runner starts no runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub by: String,
    pub reason: Option<String>,
    pub at: Timestamp,
}

columns!(Stop { by, reason, at });

impl Store {
    /// Keeps a Runner or a trigger from starting, and aborts its runs, which ends their tokens. Gives those runs.
    pub fn stop_runner(
        &self,
        name: &str,
        by: &str,
        reason: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        let reason = reason.map(password::masked);
        let insert = "INSERT INTO stopped_runners (name, stopped_by, reason, stopped_at)
            VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        self.database.run(insert, cells![name, by, reason.as_deref(), now().wall])?;
        let mut open = self.list(Filter { runner: Some(name), open: true, ..Filter::default() })?;
        // Those that hold tokens are the oldest that are running, and the rest cannot start.
        open.sort_by_key(|status| (status.state, status.started_at));
        let why = reason.map(|why| format!(": {why}")).unwrap_or_default();
        let (mut aborted, reason) = (Vec::new(), format!("`{name}` was stopped{why}"));
        for Status { run, runner, .. } in open {
            let reason = if runner.is_some() {
                format!("its Runner was stopped{why}")
            } else {
                reason.clone()
            };
            self.tell(&run, &Event::Aborted { by: by.into(), reason: Some(reason) })?;
            aborted.push(run);
        }
        // A Runner's run may be over, and a runbook that it started not.
        let query = "SELECT id FROM runs called WHERE state <> 'ended' AND origin IS NULL AND caller IS NOT NULL
            AND (SELECT name FROM runs WHERE id = called.caller) = $1";
        let reason = format!("the Runner that started it was stopped{why}");
        aborted.extend(self.abort_found(query, name, by, &reason)?);
        Ok(aborted)
    }

    /// Aborts the runs that the agent of `caller` has started.
    pub fn abort_called(&self, caller: &str, by: &str) -> Result<(), Error> {
        let query = "SELECT id FROM runs WHERE caller = $1 AND state <> 'ended' AND origin IS NULL";
        let reason = format!("run {caller}, which started it, has been ended");
        self.abort_found(query, caller, by, &reason).map(drop)
    }

    /// Aborts the runs that `query` selects by `key`, and gives them.
    fn abort_found(
        &self,
        query: &str,
        key: &str,
        by: &str,
        reason: &str,
    ) -> Result<Vec<String>, Error> {
        let runs = self.database.rows::<String>(query, cells![key])?;
        for run in &runs {
            self.tell(run, &Event::Aborted { by: by.into(), reason: Some(reason.into()) })?;
        }
        Ok(runs)
    }

    /// False if it was not stopped.
    pub fn start_runner(&self, name: &str) -> Result<bool, Error> {
        Ok(self.database.run("DELETE FROM stopped_runners WHERE name = $1", cells![name])? > 0)
    }

    pub fn stop_of(&self, name: &str) -> Result<Option<Stop>, Error> {
        let query = "SELECT stopped_by, reason, stopped_at FROM stopped_runners WHERE name = $1";
        self.database.row(query, cells![name])
    }
}
