//! Finding runs by their status rows, without reading their entries.

use jiff::Timestamp;
use runbooks_record::Digest;
use runbooks_record::runner::TriggerKind;
use runbooks_supervisor::State;
use runbooks_supervisor::report::Outcome;
use serde::{Deserialize, Serialize};

use crate::database::Cell;
use crate::{Error, Store};

/// A parent stands for its children, but for their doubts and for what they ask while it asks nothing.
const APART: &str = "(parent IS NULL OR state IN ('in_doubt', 'ended') OR (state = 'waiting'
    AND EXISTS (SELECT 1 FROM runs above WHERE above.id = runs.parent AND above.state = 'running')))";

/// A run as `runs` lists it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub run: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub runner: Option<String>,
    /// Absent unless the service started it.
    pub trigger: Option<TriggerKind>,
    pub state: State,
    pub step: String,
    pub gate: Option<Digest>,
    pub expires_at: Option<Timestamp>,
    pub outcome: Outcome,
    pub operator: String,
    pub tokens: u64,
    /// The length of its journal, which grows with every change.
    pub entries: u64,
    pub started_at: Timestamp,
    pub changed_at: Timestamp,
    /// For a child: the run that it is an item of, and which.
    pub parent: Option<String>,
    pub item: Option<String>,
    /// The run whose writes it undoes.
    pub undoes: Option<String>,
    /// Why it has ended or stopped, or what its terminal says.
    #[serde(default)]
    pub why: Option<String>,
    /// The file in `triggers/` that started it.
    #[serde(default)]
    pub trigger_name: Option<String>,
    /// The alert that did, with its labels.
    #[serde(default)]
    pub alert: Option<String>,
    /// The run whose agent did.
    #[serde(default)]
    pub caller: Option<String>,
}

impl Status {
    /// In one word, for a list. A write that is still in doubt matters more than how its run ended.
    pub fn standing(&self) -> &'static str {
        match self.state {
            State::Ended if self.gate.is_some() => State::InDoubt.word(),
            State::Ended => self.outcome.word(),
            state => state.word(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub run: Option<&'a str>,
    pub state: Option<State>,
    /// Only runs that have not ended.
    pub open: bool,
    /// Only runs in which something awaits a person.
    pub gated: bool,
    /// A Runner's name, or a trigger's.
    pub runner: Option<&'a str>,
    /// `publisher/slug`, or a pinned reference.
    pub runbook: Option<&'a str>,
    /// Only runs that have ended so.
    pub outcome: Option<Outcome>,
    /// Who started it.
    pub operator: Option<&'a str>,
    /// When it started: at or after the one, and before the other.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only the runs that this one's agent started.
    pub caller: Option<&'a str>,
    /// Only this run's children.
    pub parent: Option<&'a str>,
    /// Otherwise a child is listed only if it is asked for, or needs a person apart from its parent.
    pub with_children: bool,
    /// Only runs that are listed after the one that started at this time with this id.
    pub after: Option<(Timestamp, &'a str)>,
    pub limit: Option<u32>,
}

columns!(Status {
    run,
    reference,
    runner,
    trigger,
    state,
    step,
    gate,
    expires_at,
    outcome,
    operator,
    tokens,
    entries,
    started_at,
    changed_at,
    parent,
    item,
    undoes,
    why,
    trigger_name,
    alert,
    caller
});

/// That a run's journal had this length at this time.
pub struct Change {
    pub run: String,
    pub entries: u64,
    pub at: Timestamp,
}

columns!(Change { run, entries, at });

/// The two lists of runs that need a person. Each such run is on one of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// At a gate, or stopped by a step.
    Gates,
    /// Whether or not the run has ended.
    InDoubt,
}

impl Waiting {
    fn condition(self) -> &'static str {
        match self {
            Self::Gates => {
                "state <> 'ended' AND (state = 'waiting' OR (state = 'interrupted'
                AND wake_at IS NULL AND (gate IS NOT NULL OR trigger_kind IS NOT NULL)))"
            }
            Self::InDoubt => "gate IS NOT NULL AND state IN ('in_doubt', 'ended')",
        }
    }
}

impl Store {
    /// Newest first.
    pub fn list(&self, filter: Filter<'_>) -> Result<Vec<Status>, Error> {
        let mut query = String::from(
            "SELECT id, reference, CASE WHEN name NOT LIKE '%/%' THEN name END, trigger_kind, state,
             step, gate, expires_at, outcome, operator,
             tokens, length, started_at, changed_at,
                    parent, item, undoes, why, trigger_name, alert, caller
             FROM runs WHERE TRUE",
        );
        let mut values = Vec::<Cell<'_>>::new();
        // A doubt stays one after its run has ended.
        let state = filter.state.filter(|state| *state != State::InDoubt);
        if state != filter.state {
            query += " AND gate IS NOT NULL AND state IN ('in_doubt', 'ended')";
        }
        if filter.open || state.is_some_and(|state| state != State::Ended) {
            query += " AND state <> 'ended'";
        }
        if filter.gated {
            query += " AND gate IS NOT NULL";
        }
        match filter.with_children || filter.run.or(filter.parent).is_some() {
            true => {}
            false if filter.gated || state != filter.state => query += &format!(" AND {APART}"),
            false => query += " AND parent IS NULL",
        }
        if filter.outcome.is_some() {
            query += " AND state = 'ended'";
        }
        let runbook_name =
            filter.runbook.map(|typed| typed.split_once('@').map_or(typed, |(name, _)| name));
        let texts = [
            ("id = $", filter.run),
            ("parent = $", filter.parent),
            ("caller = $", filter.caller),
            ("state = $", state.map(State::word)),
            ("outcome = $", filter.outcome.map(Outcome::word)),
            ("operator = $", filter.operator),
            ("(name = $ OR trigger_name = $)", filter.runner),
            ("name = $", runbook_name),
            ("reference = $", filter.runbook.filter(|typed| typed.contains('@'))),
        ];
        let times = [("started_at >= $", filter.since), ("started_at < $", filter.until)];
        let texts = texts.into_iter().filter_map(|(test, value)| Some((test, Cell::from(value?))));
        let times = times.into_iter().filter_map(|(test, value)| Some((test, Cell::from(value?))));
        for (test, value) in texts.chain(times) {
            values.push(value);
            query += &format!(" AND {}", test.replace('$', &format!("${}", values.len())));
        }
        if let Some((at, id)) = filter.after {
            values.extend([at.into(), id.into()]);
            query += &format!(" AND (started_at, id) < (${}, ${})", values.len() - 1, values.len());
        }
        values.push(filter.limit.map_or(i64::MAX, i64::from).into());
        query += &format!(" ORDER BY started_at DESC, id DESC LIMIT ${}", values.len());
        self.database.rows(&query, &values)
    }

    /// The one run whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Status, Error> {
        let query = "SELECT id FROM runs WHERE id >= $1 ORDER BY id LIMIT 2";
        let mut ids: Vec<String> = self.database.rows(query, cells![prefix])?;
        ids.retain(|id| !prefix.is_empty() && id.starts_with(prefix));
        let found = match &ids[..] {
            [] => None,
            [id] => self.list(Filter { run: Some(id), ..Filter::default() })?.pop(),
            _ => return Err(Error::AmbiguousRun(prefix.into())),
        };
        found.ok_or_else(|| Error::NoSuchRun(prefix.into()))
    }

    /// The runs whose latest change comes after this time and id, in that order.
    pub fn changes(&self, (at, run): (i64, &str), most: i64) -> Result<Vec<Change>, Error> {
        let query = "SELECT id, length, changed_at FROM runs WHERE (changed_at, id) > ($1, $2)
            ORDER BY changed_at, id LIMIT $3";
        self.database.rows(query, cells![at, run, most])
    }

    pub fn count_waiting(&self, list: Waiting) -> Result<i64, Error> {
        let query = format!("SELECT COUNT(*) FROM runs WHERE {} AND {APART}", list.condition());
        Ok(self.database.row(&query, &[])?.unwrap_or(0))
    }

    /// Each deadline with its run: the soonest first, and then those that have none.
    pub fn waiting(
        &self,
        list: Waiting,
        (due, run): (i64, &str),
        most: i64,
    ) -> Result<Vec<(i64, String)>, Error> {
        let (deadline, condition) =
            (format!("COALESCE(expires_at, {})", i64::MAX), list.condition());
        let query = format!(
            "SELECT {deadline} AS due, id FROM runs WHERE {condition} AND {APART} AND ({deadline}, id) > ($1, $2) ORDER BY due, id LIMIT $3"
        );
        self.database.rows(&query, cells![due, run, most])
    }

    /// The Runners that have run, and whatever has been stopped.
    pub fn runner_names(&self) -> Result<Vec<String>, Error> {
        let query = "SELECT DISTINCT name FROM runs WHERE name NOT LIKE '%/%'
            UNION SELECT name FROM stopped_runners WHERE name <> '*'";
        self.database.rows(query, &[])
    }

    /// When the latest successful run of a Runner, a trigger or a runbook started.
    pub fn last_success(&self, name: &str) -> Result<Option<Timestamp>, Error> {
        let latest = |column| {
            let query = format!(
                "SELECT started_at FROM runs WHERE {column} = $1 AND outcome = 'success' AND origin IS NULL
                 ORDER BY started_at DESC LIMIT 1"
            );
            self.database.row(&query, cells![name])
        };
        match latest("name")? {
            None if !name.contains('/') => latest("trigger_name"),
            found => Ok(found),
        }
    }

    /// The successful run of a Runner that started last.
    pub fn latest_successful(&self, name: &str) -> Result<Option<String>, Error> {
        let query = "SELECT id FROM runs WHERE name = $1 AND outcome = 'success' AND origin IS NULL
            ORDER BY started_at DESC LIMIT 1";
        self.database.row(query, cells![name])
    }

    /// The latest few runs of `name` that changed after this time, children apart.
    pub fn changed_since(&self, name: &str, since: Timestamp) -> Result<Vec<String>, Error> {
        let query = "SELECT id FROM runs WHERE name = $1 AND changed_at > $2 AND parent IS NULL ORDER BY started_at DESC LIMIT 50";
        self.database.rows(query, cells![name, since])
    }

    /// One of the service's runs of `name` that is going on. One that a failure has interrupted is not.
    pub fn unfinished(&self, name: &str) -> Result<Option<String>, Error> {
        let query = "SELECT id FROM runs WHERE state <> 'ended' AND (name = $1 OR trigger_name = $1)
            AND trigger_kind IS NOT NULL AND (state <> 'interrupted' OR wake_at IS NOT NULL) LIMIT 1";
        self.database.row(query, cells![name])
    }
}
