//! The Runners that people have stopped.

use jiff::Timestamp;
use runbooks_record::{Code, password};
use runbooks_supervisor::Event;
use serde::{Deserialize, Serialize};

use crate::{Error, Filter, Status, Store, now};

/// In place of a name: every Runner and trigger, and those that are declared later.
pub const EVERY_RUNNER: &str = "*";

/// Why a Runner starts no runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub by: String,
    pub reason: Option<String>,
    pub at: Timestamp,
    /// It is a stop of [`EVERY_RUNNER`].
    #[serde(default, rename = "all")]
    pub is_of_all: bool,
}

columns!(Stop, |row| {
    let ((by, reason, at), name) = <(_, String)>::take(row)?;
    Ok(Stop { by, reason, at, is_of_all: name == EVERY_RUNNER })
});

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
        let runner = Some(name).filter(|name| *name != EVERY_RUNNER);
        let mut open = self.list(Filter { runner, open: true, ..Filter::default() })?;
        open.retain(|status| status.runner.is_some() || status.trigger_name.is_some());
        // Those that hold tokens are the oldest that are running, and the rest cannot start.
        open.sort_by_key(|status| (status.state, status.started_at));
        let why = reason.map(|why| format!(": {why}")).unwrap_or_default();
        let mut aborted = Vec::new();
        for Status { run, runner, trigger_name, .. } in open {
            let stopped = trigger_name
                .filter(|_| runner.is_none())
                .map_or("its Runner".into(), |name| format!("`{name}`"));
            let reason = format!("{stopped} was stopped{why}");
            self.tell(&run, &Event::Aborted { by: by.into(), reason: Some(reason) })?;
            aborted.push(run);
        }
        // A Runner's run may be over, and a runbook that it started not.
        let query = "SELECT id FROM runs called WHERE state <> 'ended' AND origin IS NULL AND caller IS NOT NULL
            AND (SELECT name FROM runs WHERE id = called.caller AND name NOT LIKE '%/%')
                LIKE REPLACE($1, '*', '%')";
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

    /// False if it was not stopped. Starting [`EVERY_RUNNER`] leaves those that were stopped by name.
    pub fn start_runner(&self, name: &str) -> Result<bool, Error> {
        if let Some(stop) =
            self.stop_of(name)?.filter(|stop| stop.is_of_all && name != EVERY_RUNNER)
        {
            let message = format!("{} has stopped every Runner and trigger", stop.by);
            return Err(Code::Stopped
                .because(
                    message,
                    "stop by name those that must stay so, and run `runbooks runner start --all`",
                )
                .into());
        }
        Ok(self.database.run("DELETE FROM stopped_runners WHERE name = $1", cells![name])? > 0)
    }

    pub fn stop_of(&self, name: &str) -> Result<Option<Stop>, Error> {
        let query = "SELECT stopped_by, reason, stopped_at, name FROM stopped_runners
            WHERE name IN ($1, $2) ORDER BY name = $2 DESC LIMIT 1";
        self.database.row(query, cells![name, EVERY_RUNNER])
    }
}
