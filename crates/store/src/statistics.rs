//! Sums over many runs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use runbooks_record::Money;
use runbooks_supervisor::report::Outcome;
use runbooks_supervisor::{Spending, Start, State};

use crate::{DAY, Error, Store, ago, now};

/// Each row starts with the name of a Runner or a runbook.
pub struct Statistics {
    pub open: Vec<(String, State, i64)>,
    /// Of the last 24 hours, as `tokens` is.
    pub ended: Vec<(String, Outcome, i64)>,
    pub tokens: Vec<(String, i64)>,
    /// How many runs wait for a worker, and since when the oldest has been due.
    pub queue: (i64, Timestamp),
}

pub struct Cost {
    pub owner: String,
    pub runner: String,
    pub money: Money,
}

columns!(Cost { owner, runner, money });
columns!(Spending { tokens, money });

impl Store {
    pub fn statistics(&self) -> Result<Statistics, Error> {
        let open = "SELECT name, state, COUNT(*) FROM runs WHERE state <> 'ended' AND parent IS NULL GROUP BY state, name";
        let ended = "SELECT name, outcome, COUNT(*) FROM runs
            WHERE started_at > $1 AND state = 'ended' AND origin IS NULL GROUP BY name, outcome";
        let tokens = "SELECT name, CAST(SUM(tokens) AS BIGINT) FROM runs
            WHERE tokens > 0 AND changed_at > $1 GROUP BY name";
        // A run that its Runner has no room for is put off, so it is not due though it is queued.
        let queue = "SELECT COUNT(*), COALESCE(MIN(CASE WHEN wake_at <= $1 THEN wake_at END), $1)
            FROM runs WHERE wake_at IS NOT NULL AND holder IS NULL
            AND (wake_at <= $1 OR state <> 'waiting')";
        Ok(Statistics {
            open: self.database.rows(open, &[])?,
            ended: self.database.rows(ended, cells![ago(DAY)])?,
            tokens: self.database.rows(tokens, cells![ago(DAY)])?,
            queue: self.database.row(queue, cells![now().wall])?.unwrap_or_default(),
        })
    }

    /// What the Runner's runs of the last 24 hours have used, if it has a budget for that.
    pub fn spent_today(&self, start: &Start) -> Result<Spending, Error> {
        let budget = start.runner.as_ref().map(|bundle| &bundle.runner.budget);
        if budget.is_none_or(|it| it.tokens_per_day.is_none() && it.cost_per_day.is_none()) {
            return Ok(Spending::default());
        }
        let query = "SELECT CAST(COALESCE(SUM(tokens), 0) AS BIGINT), CAST(COALESCE(SUM(cost), 0) AS BIGINT)
            FROM runs WHERE name = $1 AND tokens > 0 AND changed_at > $2";
        Ok(self.database.row(query, cells![start.name(), ago(DAY)])?.unwrap_or_default())
    }

    /// Of the runs that changed after `since`, by owner and then by Runner.
    pub fn costs(&self, since: Timestamp) -> Result<Vec<Cost>, Error> {
        let query = "SELECT owner, name, CAST(SUM(cost) AS BIGINT) FROM runs
            WHERE tokens > 0 AND changed_at > $1 AND cost IS NOT NULL GROUP BY owner, name ORDER BY owner, name";
        self.database.rows(query, cells![since])
    }

    /// By the midnight, in UTC, with which each day begins. A day with none is left out.
    pub fn spent_by_day(
        &self,
        name: &str,
        since: Timestamp,
    ) -> Result<BTreeMap<Timestamp, (u64, Option<Money>)>, Error> {
        let query = "SELECT changed_at / $1 * $1, CAST(SUM(tokens) AS BIGINT), CAST(SUM(cost) AS BIGINT) FROM runs
            WHERE name = $2 AND tokens > 0 AND changed_at >= $3 GROUP BY 1";
        self.database
            .rows(query, cells![DAY.as_micros() as i64, name, since])
            .map(BTreeMap::from_iter)
    }
}
