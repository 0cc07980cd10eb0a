//! The last that was heard of each alert, which is also the queue of those that need a node.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use runbooks_record::alert::Alert;
use runbooks_supervisor::Event;

use crate::clock::after;
use crate::database::Sql;
use crate::{Error, Note, Store, now};

/// Taken by whoever changes more than one alert's row.
pub(crate) const HEARING: &str = "runbooks/alerts";
/// How long other nodes leave an alert to the one that has claimed it.
const CLAIM: Duration = Duration::from_secs(30);
/// For this long after an alert has resolved, word of the same firing is a late copy. After that, its
/// sender had only lost touch with Prometheus.
const LATE_COPY: SignedDuration = SignedDuration::from_mins(5);

/// An alert, for one trigger or Runner that it matches.
pub struct Heard<'a> {
    pub name: &'a str,
    pub pool: Option<&'a str>,
    pub alert: &'a Alert,
}

/// What came of hearing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hearing {
    Queued,
    /// It has been heard before, or a later word of it has.
    Known,
    Resolved,
    /// It resolved while it was still queued.
    Withdrawn,
}

/// An alert that this node has claimed.
pub struct DueAlert {
    pub name: String,
    fingerprint: String,
    pub alert: Alert,
    version: i64,
    /// The latest run that it started.
    pub run: Option<String>,
    pub changed_at: Timestamp,
    /// False the first time that this word of it is acted on.
    pub is_retry: bool,
}

columns!(Alert, |row| serde_json::from_str(&String::take(row)?).map_err(Error::journal));
columns!(bool, |row| Ok(i64::take(row)? != 0));
columns!(DueAlert { name, fingerprint, alert, version, run, changed_at, is_retry });

impl Store {
    /// Takes in part of a delivery. `note` says what is to be recorded of each; those alike are given
    /// back once, with their number.
    pub fn hear_alerts(
        &self,
        all: &[Heard<'_>],
        note: impl Fn(&Heard<'_>, Hearing) -> Option<Note>,
    ) -> Result<HashMap<Note, i64>, Error> {
        self.database.write(|sql| {
            sql.exclude(HEARING)?;
            let mut notes = HashMap::new();
            for heard in all {
                note(heard, hear(sql, heard)?)
                    .into_iter()
                    .for_each(|note| *notes.entry(note).or_default() += 1);
            }
            notes.iter().try_for_each(|(note, times)| note.fold(sql, *times)).map(|()| notes)
        })
    }

    /// Up to `most` that have resolved, and up to `most_firing` that fire for this node's pools.
    pub fn claim_alerts(&self, most: usize, most_firing: usize) -> Result<Vec<DueAlert>, Error> {
        const DUE: &str =
            "FROM alerts WHERE due_at <= $1 AND (claimed_until IS NULL OR claimed_until <= $1)";
        let kinds = [
            ("pool IS NULL AND $2 IS NOT NULL", most),
            ("$2 LIKE '%,' || pool || ',%'", most_firing),
        ];
        let (pools, mut claimed) = (self.seat().listed(), Vec::new());
        for (kind, most) in kinds.into_iter().filter(|(_, most)| *most > 0) {
            let any = format!("SELECT name {DUE} AND {kind} LIMIT 1");
            if self.database.row::<String>(&any, cells![now().wall, &pools])?.is_none() {
                continue;
            }
            let claim = format!(
                "UPDATE alerts SET claimed_until = $3 WHERE (name, fingerprint) IN
                 (SELECT name, fingerprint {DUE} AND {kind} ORDER BY due_at LIMIT $4)
                 RETURNING name, fingerprint, body, version, run, changed_at, due_at - changed_at"
            );
            claimed.extend(self.database.write(|sql| {
                sql.exclude(HEARING)?;
                sql.rows::<DueAlert>(&claim, cells![now().wall, &pools, after(CLAIM), most as i64])
            })?);
        }
        Ok(claimed)
    }

    /// Lets go of one that started no run. With `again`, it is due after that long, for that pool.
    /// One that has changed meanwhile stays due.
    pub fn settle_alert(
        &self,
        due: &DueAlert,
        again: Option<(Duration, Option<&str>)>,
        note: Option<&Note>,
    ) -> Result<(), Error> {
        let update = "UPDATE alerts SET claimed_until = NULL,
            due_at = CASE WHEN version = $3 THEN $4 ELSE due_at END,
            pool = CASE WHEN version = $3 THEN COALESCE($5, pool) ELSE pool END
            WHERE name = $1 AND fingerprint = $2";
        let (at, pool) =
            again.map(|(delay, pool)| (after(delay), pool.unwrap_or_default())).unzip();
        self.database.write(|sql| {
            sql.run(update, cells![&due.name, &due.fingerprint, due.version, at, pool])?;
            note.map_or(Ok(()), |note| note.fold(sql, 1))
        })
    }

    /// Tells the alert's run how it stands, with that run's children and the runs that its agent
    /// started. Gives one of them that goes on.
    pub fn tell_of_alert(&self, due: &DueAlert) -> Result<Option<String>, Error> {
        let Some(run) = &due.run else { return Ok(None) };
        let family =
            "SELECT id FROM runs WHERE state <> 'ended' AND (id = $1 OR origin = $1 OR caller = $1)
            ORDER BY started_at";
        let open = || self.database.rows::<String>(family, cells![run]);
        for run in open()? {
            self.tell(&run, &Event::AlertChanged { resolved_at: due.alert.resolved_at })?;
        }
        Ok(if due.alert.resolved_at.is_some() { None } else { open()?.into_iter().next() })
    }

    /// How many firing alerts have yet to start a run, by trigger or Runner.
    pub fn queued_alerts(&self) -> Result<HashMap<String, i64>, Error> {
        let query = "SELECT name, COUNT(*) FROM alerts WHERE due_at IS NOT NULL AND pool IS NOT NULL GROUP BY name";
        self.database.rows(query, &[]).map(HashMap::from_iter)
    }
}

impl DueAlert {
    /// False if it has changed since it was claimed, or another node has answered it.
    pub(crate) fn answer(&self, sql: &mut Sql, run: &str) -> Result<bool, Error> {
        let update =
            "UPDATE alerts SET run = $4, is_answered = 1, due_at = NULL, claimed_until = NULL
            WHERE name = $1 AND fingerprint = $2 AND version = $3 AND due_at IS NOT NULL";
        Ok(sql.run(update, cells![&self.name, &self.fingerprint, self.version, run])? > 0)
    }
}

fn hear(sql: &mut Sql, Heard { name, pool, alert }: &Heard<'_>) -> Result<Hearing, Error> {
    let fingerprint = alert.fingerprint().hex();
    let query = "SELECT body, is_answered, due_at FROM alerts WHERE name = $1 AND fingerprint = $2";
    let known: Option<(Alert, bool, Option<Timestamp>)> =
        sql.row(query, cells![*name, &fingerprint])?;
    let (is_answered, is_due) =
        known.as_ref().map_or((false, false), |(_, answered, due)| (*answered, due.is_some()));
    let hearing = judge(alert, known.as_ref().map(|(known, ..)| known), is_answered, is_due);
    if hearing == Hearing::Known {
        return Ok(hearing);
    }
    // A run that a node starts meanwhile is kept, and is told when the row comes due.
    let upsert = "INSERT INTO alerts (name, fingerprint, body, version, is_answered, pool, due_at, changed_at)
        VALUES ($1, $2, $3, 0, 0, $4, $5, $5) ON CONFLICT (name, fingerprint) DO UPDATE
        SET body = $3, version = alerts.version + 1, is_answered = 0, pool = $4, due_at = $5, changed_at = $5";
    let pool = (hearing == Hearing::Queued).then(|| pool.unwrap_or_default());
    let body = serde_json::json!(alert).to_string();
    sql.run(upsert, cells![*name, fingerprint, body, pool, now().wall]).map(|_| hearing)
}

/// Deliveries repeat, and those of two senders cross.
fn judge(alert: &Alert, known: Option<&Alert>, is_answered: bool, is_due: bool) -> Hearing {
    use std::cmp::Ordering::*;
    let Some(known) = known else {
        return if alert.resolved_at.is_some() { Hearing::Resolved } else { Hearing::Queued };
    };
    let began = alert.starts_at.zip(known.starts_at).map(|(this, that)| this.cmp(&that));
    match (alert.resolved_at, known.resolved_at, began) {
        (None, _, Some(Greater)) => Hearing::Queued,
        (Some(_), None, Some(Less)) => Hearing::Known,
        (Some(_), None, _) if is_due && !is_answered => Hearing::Withdrawn,
        (Some(_), None, _) | (Some(_), Some(_), Some(Greater)) => Hearing::Resolved,
        (Some(_), Some(_), _) => Hearing::Known,
        (None, Some(at), Some(_)) if now().wall.duration_since(at) < LATE_COPY => Hearing::Known,
        (None, None, _) if is_answered || is_due => Hearing::Known,
        // It fires again, or it started nothing the last time and may now.
        (None, ..) => Hearing::Queued,
    }
}
