//! The record of every trigger, which a flood cannot make large.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use runbooks_record::runner::Trigger;
use runbooks_record::{Digest, text};
use runbooks_runtime::{Error, Sql, cells, now, random_word};
use serde::Serialize;
use tracing::{error, info, warn};

use super::{Fired, Firing, MOST_QUEUED};
use crate::retention::ago;
use crate::service::{Service, lock};

const DETAIL_CHARACTERS: usize = 1_000;

runbooks_record::keywords! {
    TriggerOutcome {
        Started = "started",
        /// It had been delivered before.
        Duplicate = "duplicate",
        /// The preflight said no.
        Refused = "refused",
        Busy = "busy",
        /// A schedule was due while its Runner's last run was going on, or a webhook was a ping.
        Skipped = "skipped",
        /// A schedule was due while no node was up.
        Missed = "missed",
        /// A request that was never shown to come from the holder of the secret.
        Rejected = "rejected",
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TriggerRecord {
    /// Given as `after`, it lists the older ones.
    pub id: String,
    /// Absent if the request named no declared Runner.
    pub runner: Option<String>,
    pub kind: Trigger,
    pub by: String,
    pub outcome: TriggerOutcome,
    pub run: Option<String>,
    pub detail: Option<String>,
    /// How many alike it stands for.
    pub times: u64,
    pub at: Timestamp,
}

/// A trigger that is to be recorded.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Note {
    /// Empty unless it is declared, so that no stranger chooses what is stored.
    pub runner: String,
    pub kind: Trigger,
    pub by: String,
    pub outcome: TriggerOutcome,
    pub run: Option<String>,
    pub detail: Option<String>,
}

/// Requests that were turned away, counted in memory so that none of them costs a commit.
#[derive(Default)]
pub(crate) struct Tally(Mutex<HashMap<Note, i64>>);

impl Tally {
    pub(crate) fn add(&self, note: Note, times: i64) {
        *lock(&self.0).entry(note).or_default() += times;
    }
}

impl Note {
    pub(crate) fn new(firing: &Firing<'_>, outcome: TriggerOutcome, detail: &str) -> Self {
        let detail = (!detail.is_empty()).then(|| text::excerpt_of(detail, DETAIL_CHARACTERS));
        let (runner, by) = (firing.runner.into(), firing.by.into());
        Self { runner, kind: firing.kind, by, outcome, run: None, detail }
    }

    pub(crate) fn of(firing: &Firing<'_>, fired: &Fired) -> Self {
        let new = |outcome, detail: &str| Self::new(firing, outcome, detail);
        let with_run = |outcome, run: &str| Self { run: Some(run.into()), ..new(outcome, "") };
        match fired {
            Fired::Started(run) => with_run(TriggerOutcome::Started, run),
            Fired::Duplicate(run) => with_run(TriggerOutcome::Duplicate, run),
            Fired::Refused(obstacles) => {
                let messages = Vec::from_iter(obstacles.iter().map(|why| why.message.as_str()));
                new(TriggerOutcome::Refused, &messages.join("; "))
            }
            Fired::NoSuchRunner => {
                let detail = format!("there is no Runner `{}`", text::excerpt(firing.runner));
                Self { runner: String::new(), ..new(TriggerOutcome::Refused, &detail) }
            }
            Fired::Busy => new(TriggerOutcome::Busy, &format!("{MOST_QUEUED} runs are queued")),
        }
    }

    /// False if `key` has been used.
    pub(super) fn insert(&self, sql: &mut Sql, key: Option<&str>) -> Result<bool, Error> {
        self.store(sql, key.map(|key| keyed(self.kind, key)), 1)
    }

    /// Adds it to its like of this minute, if there is one.
    pub(crate) fn fold(&self, sql: &mut Sql, times: i64) -> Result<(), Error> {
        let like = Digest::of_json(&serde_json::json!([self, now().wall.as_second() / 60]));
        self.store(sql, Some(like.hex()), times).map(drop)
    }

    fn store(&self, sql: &mut Sql, occasion: Option<String>, times: i64) -> Result<bool, Error> {
        let at = now().wall;
        let stored = sql.run(
            "INSERT INTO triggers
             (id, runner, kind, fired_by, occasion, outcome, run, detail, times, fired_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (runner, occasion)
             DO UPDATE SET times = triggers.times + $9 WHERE triggers.outcome <> 'started'",
            cells![
                format!("{:017}{}", at.as_microsecond(), random_word(6)?),
                &self.runner,
                self.kind.word(),
                &self.by,
                occasion,
                self.outcome.word(),
                self.run.as_deref(),
                self.detail.as_deref(),
                times,
                at,
            ],
        );
        Ok(stored? > 0)
    }
}

/// Hashed, since a sender chooses its length.
fn keyed(kind: Trigger, key: &str) -> String {
    format!("{kind}/{}", Digest::of(key).hex())
}

/// The run that the firing's key has started.
pub(super) fn first_run(sql: &mut Sql, firing: &Firing<'_>) -> Result<Option<String>, Error> {
    let occasion = firing.key.map(|key| keyed(firing.kind, key));
    let query = "SELECT run FROM triggers WHERE runner = $1 AND occasion = $2";
    Ok(sql.row(query, cells![firing.runner, occasion])?.map(|(run,)| run))
}

type Columns = (String, String, String, String, String, Option<String>, Option<String>, i64, i64);

impl Service {
    /// Lets the firing's key start another run, if it started its last one `age` ago or more.
    pub(crate) fn release_key(&self, firing: &Firing<'_>, age: Duration) -> Result<(), Error> {
        let occasion = firing.key.map(|key| keyed(firing.kind, key));
        let release = "UPDATE triggers SET occasion = NULL
             WHERE runner = $1 AND occasion = $2 AND fired_at <= $3";
        let database = self.runs.database();
        database.write(|sql| sql.run(release, cells![firing.runner, occasion, ago(age)])).map(drop)
    }

    /// Newest first. `after` is the `id` of the last one of the page before.
    pub(crate) fn triggers(
        &self,
        runner: Option<&str>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<TriggerRecord>, Error> {
        macro_rules! select {
            ($condition:literal) => {
                concat!(
                    "SELECT id, runner, kind, fired_by, outcome, run, detail, times, fired_at
                     FROM triggers WHERE id < $1 ",
                    $condition,
                    " ORDER BY id DESC LIMIT $2"
                )
            };
        }
        self.record_tally();
        let (before, limit) = (after.unwrap_or("z"), i64::from(limit));
        let rows: Vec<Columns> = self.runs.database().read(|sql| match runner {
            Some(runner) => sql.rows(select!("AND runner = $3"), cells![before, limit, runner]),
            None => sql.rows(select!(""), cells![before, limit]),
        })?;
        Ok(rows.into_iter().filter_map(record).collect())
    }

    pub(crate) fn record_tally(&self) {
        let counted = std::mem::take(&mut *lock(&self.tally.0));
        for (note, times) in counted {
            match self.runs.database().write(|sql| note.fold(sql, times)) {
                Ok(()) => self.announce(&note, times),
                Err(why) => {
                    error!(error = %why, "cannot record a trigger");
                    self.tally.add(note, times);
                }
            }
        }
    }

    /// Logs and counts what has been recorded.
    pub(crate) fn announce(&self, note: &Note, times: i64) {
        self.counters.count_trigger(note, times.unsigned_abs());
        let Note { runner, by, run, detail, .. } = note;
        let (kind, outcome) = (note.kind.word(), note.outcome.word());
        match note.outcome {
            TriggerOutcome::Started | TriggerOutcome::Duplicate => {
                info!(runner, kind, by, outcome, run, "trigger");
            }
            _ => warn!(runner, kind, by, outcome, detail, times, "trigger"),
        }
    }
}

fn record(row: Columns) -> Option<TriggerRecord> {
    let (id, runner, kind, by, outcome, run, detail, times, at) = row;
    Some(TriggerRecord {
        id,
        runner: Some(runner).filter(|name| !name.is_empty()),
        kind: kind.parse().ok()?,
        by,
        outcome: outcome.parse().ok()?,
        run,
        detail,
        times: times.unsigned_abs(),
        at: Timestamp::from_microsecond(at).ok()?,
    })
}
