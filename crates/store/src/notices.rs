//! What people should be told of. A notice's id names the occasion, so that each is told once.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use runbooks_supervisor::report::Outcome;
use runbooks_supervisor::{Owner, Run, State};

use crate::clock::after;
use crate::database::Sql;
use crate::{Error, Store, now};

/// How long other nodes leave a notice to the one that is sending it.
const SENDING: Duration = Duration::from_secs(120);
const DUE: &str = "SELECT id, kind, runner, run, attempts + 1 FROM notices WHERE due_at <= $1
    ORDER BY due_at LIMIT $2";

runbooks_record::keywords! {
    NoticeKind { Gate = "gate", Doubt = "doubt", Failure = "failure", Overdue = "overdue", Broken = "broken", Alert = "alert" }
}

#[derive(Debug)]
pub struct Notice {
    pub id: String,
    pub kind: NoticeKind,
    pub runner: String,
    pub run: Option<String>,
    /// Counting this one.
    pub attempts: i64,
}

columns!(NoticeKind as text);
columns!(Notice { id, kind, runner, run, attempts });

/// False if there has been one for this occasion.
fn leave(
    sql: &mut Sql,
    id: &str,
    kind: NoticeKind,
    runner: &str,
    run: Option<&Run>,
) -> Result<bool, Error> {
    let insert = "INSERT INTO notices (id, kind, runner, run, created_at, due_at)
        VALUES ($1, $2, $3, $4, $5, $5) ON CONFLICT DO NOTHING";
    let (at, run) =
        (run.map_or_else(|| now().wall, Run::changed_at), run.map(|run| &run.start().run));
    Ok(sql.run(insert, cells![id, kind.word(), runner, run, at])? > 0)
}

/// Nobody is watching one of the service's runs, so what needs a person commits with its cause.
pub(crate) fn leave_for(sql: &mut Sql, run: &Run) -> Result<(), Error> {
    let kind = match run.state() {
        _ if !run.start().is_unattended() => return Ok(()),
        _ if run.mode().owner == Owner::Parent && !run.asks_apart() => return Ok(()),
        State::Waiting => NoticeKind::Gate,
        State::InDoubt => NoticeKind::Doubt,
        State::Ended if run.open().is_some() => NoticeKind::Doubt,
        State::Interrupted if run.wake_at().is_none() => NoticeKind::Failure,
        State::Ended if run.outcome() != Outcome::Success => NoticeKind::Failure,
        _ => return Ok(()),
    };
    let occasion = match run.open() {
        Some(gate) => gate.digest.to_string(),
        None => run.ended_at().unwrap_or(run.changed_at()).as_microsecond().to_string(),
    };
    let id = format!("{}/{occasion}", run.start().run);
    leave(sql, &id, kind, &run.start().name(), Some(run)).map(drop)
}

/// One for each trigger or Runner in a quarter of an hour, however many alerts it could not answer.
pub(crate) fn leave_for_alert(sql: &mut Sql, name: &str) -> Result<(), Error> {
    let id = format!("alert:{name}/{}", now().wall.as_second() / 900);
    leave(sql, &id, NoticeKind::Alert, name, None).map(drop)
}

impl Store {
    /// False if it has been noted before.
    pub fn note_overdue(&self, runner: &str, since: Timestamp) -> Result<bool, Error> {
        let id = format!("{runner}/{since}");
        self.database.write(|sql| leave(sql, &id, NoticeKind::Overdue, runner, None))
    }

    /// `broken` is all that are. A notice has its Runner's own id until that is mended, so no other
    /// node or restart adds a second.
    pub fn note_broken(&self, broken: &BTreeSet<String>) -> Result<(), Error> {
        let query = "SELECT runner FROM notices WHERE run IS NULL AND id = 'broken:' || runner";
        let told = BTreeSet::from_iter(self.database.rows(query, &[])?);
        if told == *broken {
            return Ok(());
        }
        self.database.write(|sql| {
            let (at, id) = (now().wall, |runner| format!("broken:{runner}"));
            for runner in broken.difference(&told) {
                leave(sql, &id(runner), NoticeKind::Broken, runner, None)?;
            }
            for runner in told.difference(broken) {
                let close = "UPDATE notices SET id = $1, due_at = NULL WHERE id = $2";
                sql.run(close, cells![format!("{}/{at}", id(runner)), id(runner)])?;
            }
            Ok(())
        })
    }

    pub fn has_due_notices(&self) -> Result<bool, Error> {
        Ok(self.database.row::<String>(DUE, cells![now().wall, 1])?.is_some())
    }

    /// Up to `most` that are due, which other nodes then leave alone for a while.
    pub fn claim_notices(&self, most: i64) -> Result<Vec<Notice>, Error> {
        self.database.write(|sql| {
            sql.exclude("runbooks/notices")?;
            let notices: Vec<Notice> = sql.rows(DUE, cells![now().wall, most])?;
            for notice in &notices {
                let claim = "UPDATE notices SET attempts = $1, due_at = $2 WHERE id = $3";
                sql.run(claim, cells![notice.attempts, after(SENDING), &notice.id])?;
            }
            Ok(notices)
        })
    }

    /// With no `retry`, it is never due again.
    pub fn close_notice(&self, notice: &Notice, retry: Option<Duration>) -> Result<(), Error> {
        let update = "UPDATE notices SET due_at = $1 WHERE id = $2";
        self.database.run(update, cells![retry.map(after), &notice.id]).map(drop)
    }

    pub fn dismiss_notices(&self) -> Result<(), Error> {
        self.database
            .run("UPDATE notices SET due_at = NULL WHERE due_at IS NOT NULL", &[])
            .map(drop)
    }
}
