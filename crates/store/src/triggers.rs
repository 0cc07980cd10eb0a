//! The record of every trigger, which a flood cannot make large.

use std::time::Duration;

use jiff::Timestamp;
use runbooks_record::Digest;
use runbooks_record::runner::TriggerKind;
use runbooks_supervisor::Start;
use serde::Serialize;

use crate::clock::after;
use crate::database::Sql;
use crate::schedules::Due;
use crate::{DueAlert, Error, Store, ago, now, random_word};

runbooks_record::keywords! {
    TriggerOutcome {
        Started = "started",
        /// It had been delivered before.
        Duplicate = "duplicate",
        /// The preflight said no.
        Refused = "refused",
        Busy = "busy",
        /// Its last run was going on or is too recent, or a webhook was a ping.
        Skipped = "skipped",
        /// No trigger wants the alert.
        Unmatched = "unmatched",
        /// The alert is kept until it can start its run, or resolves.
        Waiting = "waiting",
        Resolved = "resolved",
        /// A schedule was due while no node was up.
        Missed = "missed",
        /// A request that was never shown to come from the holder of the secret.
        Rejected = "rejected",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TriggerRecord {
    /// Given as `after`, it lists the older ones.
    pub id: String,
    /// A Runner, a trigger or a runbook. Absent if the request named none that there is.
    pub runner: Option<String>,
    pub kind: TriggerKind,
    pub by: String,
    pub outcome: TriggerOutcome,
    pub run: Option<String>,
    pub detail: Option<String>,
    /// Its name, with its labels unless it stands for many.
    pub alert: Option<String>,
    /// How many alike it stands for.
    pub times: u64,
    pub at: Timestamp,
}

/// A trigger that is to be recorded.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Note {
    /// Empty unless it is declared, so that no stranger chooses what is stored.
    pub runner: String,
    pub kind: TriggerKind,
    pub by: String,
    pub outcome: TriggerOutcome,
    pub run: Option<String>,
    pub detail: Option<String>,
    pub alert: Option<String>,
}

columns!(TriggerOutcome as text);
columns!(TriggerRecord { id, runner, kind, by, outcome, run, detail, alert, times, at });

impl TriggerOutcome {
    /// A run was called for, and has not started.
    pub fn is_hindrance(self) -> bool {
        matches!(self, Self::Refused | Self::Waiting | Self::Missed)
    }
}

impl Note {
    /// Adds it to its like of this minute, if there is one.
    pub(crate) fn fold(&self, sql: &mut Sql, times: i64) -> Result<(), Error> {
        if self.alert.is_some() && self.outcome.is_hindrance() {
            crate::notices::leave_for_alert(sql, &self.runner)?;
        }
        let like = Digest::of_json(&serde_json::json!([self, now().wall.as_second() / 60]));
        self.store(sql, Some(like.hex()), times).map(drop)
    }

    /// False if a run has been started on this occasion.
    fn store(&self, sql: &mut Sql, occasion: Option<String>, times: i64) -> Result<bool, Error> {
        let at = now().wall;
        let stored = sql.run(
            "INSERT INTO triggers
             (id, runner, kind, fired_by, occasion, outcome, run, detail, times, fired_at, alert)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (runner, occasion)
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
                self.alert.as_deref(),
            ],
        );
        Ok(stored? > 0)
    }
}

/// Hashed, since a sender chooses its length.
fn keyed(kind: TriggerKind, key: &str) -> String {
    format!("{kind}/{}", Digest::of(key).hex())
}

/// False if another node has fired it.
fn claim(sql: &mut Sql, due: &Due<'_>, missed: Option<(&Note, i64)>) -> Result<bool, Error> {
    let is_ours = due.move_on(sql)?;
    missed
        .filter(|_| is_ours)
        .map_or(Ok(()), |(note, times)| note.fold(sql, times))
        .map(|()| is_ours)
}

/// What a Runner has only one run for.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Any,
    Key(&'a str),
    /// With the earlier times that were missed, and how many.
    Due(Due<'a>, Option<(&'a Note, i64)>),
    Alert(&'a DueAlert),
}

/// How long a run keeps another for the same subject from starting.
#[derive(Clone, Copy)]
pub struct Cooldown {
    pub subject: Digest,
    pub length: Duration,
}

impl Cooldown {
    /// One that has been shortened since it began is held to its new length.
    fn ends_at(self, sql: &mut Sql, name: &str) -> Result<Option<Timestamp>, Error> {
        let query =
            "SELECT began_at FROM cooldowns WHERE name = $1 AND subject = $2 AND began_at > $3";
        let began: Option<Timestamp> =
            sql.row(query, cells![name, self.subject.hex(), ago(self.length)])?;
        Ok(began.map(|at| at.checked_add(self.length).unwrap_or(Timestamp::MAX)))
    }

    fn begin(self, sql: &mut Sql, name: &str) -> Result<(), Error> {
        let upsert =
            "INSERT INTO cooldowns (name, subject, began_at, ends_at) VALUES ($1, $2, $3, $4)
            ON CONFLICT (name, subject) DO UPDATE SET began_at = $3, ends_at = $4";
        sql.run(upsert, cells![name, self.subject.hex(), now().wall, after(self.length)]).map(drop)
    }
}

impl Store {
    /// Begins a run for a worker to drive, together with its `note`. False if its occasion is taken,
    /// or a `cooldown` has begun meanwhile.
    pub fn enqueue(
        &self,
        start: Start,
        note: &Note,
        occasion: Occasion<'_>,
        cooldown: Option<Cooldown>,
    ) -> Result<bool, Error> {
        let run = start.run.clone();
        let created = self.create(start, None, |sql| {
            if let Some(cooldown) = &cooldown {
                sql.exclude(&format!("runbooks/{}/{}", note.runner, cooldown.subject))?;
                if cooldown.ends_at(sql, &note.runner)?.is_some() {
                    return Ok(false);
                }
            }
            let is_ours = match occasion {
                Occasion::Any => note.store(sql, None, 1)?,
                Occasion::Key(key) => note.store(sql, Some(keyed(note.kind, key)), 1)?,
                Occasion::Due(due, missed) => {
                    claim(sql, &due, missed)? && note.store(sql, None, 1)?
                }
                Occasion::Alert(due) => due.answer(sql, &run)? && note.store(sql, None, 1)?,
            };
            cooldown
                .filter(|_| is_ours)
                .map_or(Ok(()), |it| it.begin(sql, &note.runner))
                .map(|()| is_ours)
        });
        Ok(created?.is_some())
    }

    /// When the cooldown that is in force ends.
    pub fn cooling_until(
        &self,
        name: &str,
        cooldown: Cooldown,
    ) -> Result<Option<Timestamp>, Error> {
        self.database.read(|sql| cooldown.ends_at(sql, name))
    }

    /// Records triggers that started nothing. False if another node has seen to a time that was due.
    pub fn note_trigger(
        &self,
        note: &Note,
        times: i64,
        occasion: Occasion<'_>,
    ) -> Result<bool, Error> {
        self.database.write(|sql| match occasion {
            Occasion::Due(due, missed) if !claim(sql, &due, missed)? => Ok(false),
            _ => note.fold(sql, times).map(|()| true),
        })
    }

    pub fn run_of_key(
        &self,
        runner: &str,
        kind: TriggerKind,
        key: &str,
    ) -> Result<Option<String>, Error> {
        let query = "SELECT run FROM triggers WHERE runner = $1 AND occasion = $2";
        self.database.row(query, cells![runner, keyed(kind, key)])
    }

    /// Lets a key start another run, if it started its last one `age` ago or more.
    pub fn release_key(
        &self,
        runner: &str,
        kind: TriggerKind,
        key: &str,
        age: Duration,
    ) -> Result<(), Error> {
        let release = "UPDATE triggers SET occasion = NULL WHERE runner = $1 AND occasion = $2 AND fired_at <= $3";
        self.database.run(release, cells![runner, keyed(kind, key), ago(age)]).map(drop)
    }

    /// Newest first. `after` is the `id` of the last one of the page before.
    pub fn triggers(
        &self,
        runner: Option<&str>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<TriggerRecord>, Error> {
        let query = format!(
            "SELECT id, NULLIF(runner, ''), kind, fired_by, outcome, run, detail, alert, times, fired_at
             FROM triggers WHERE id < $1 AND {} ORDER BY id DESC LIMIT $2",
            if runner.is_some() { "runner = $3" } else { "$3 IS NULL" }
        );
        self.database.rows(&query, cells![after.unwrap_or("z"), i64::from(limit), runner])
    }
}
