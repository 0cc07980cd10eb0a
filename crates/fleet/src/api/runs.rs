//! Runs, and the gates that they wait at.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use jiff::Timestamp;
use runbooks_record::Digest;
use runbooks_store::{Error, Filter, Status, Store};
use runbooks_supervisor::report::{Outcome, Report};
use runbooks_supervisor::{
    Answer, Event, Reported, {self as supervisor},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::input::{Asked, Limit, Named, Reason, Sent, Why, unreadable};
use super::{Reply, Shared};
use crate::fault::{Fault, blocking};
use crate::people::Person;
use crate::{Service, actions, kept};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    state: Option<supervisor::State>,
    runner: Option<String>,
    runbook: Option<String>,
    outcome: Option<Outcome>,
    operator: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    caller: Option<String>,
    parent: Option<String>,
    #[serde(default)]
    children: bool,
    #[serde(default)]
    open: bool,
    #[serde(default)]
    limit: Limit,
    after: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Page {
    runs: Vec<Status>,
    next: Option<String>,
}

/// A cursor is a place in the order, so runs that start or are deleted meanwhile shift nothing.
fn page(service: &Service, wanted: &Wanted, gated: bool) -> Result<Page, Fault> {
    fn place(cursor: &str) -> Option<(Timestamp, &str)> {
        let (micros, run) = cursor.split_once('-')?;
        Some((Timestamp::from_microsecond(micros.parse().ok()?).ok()?, run))
    }
    let foreign = || unreadable("query", "`after` is not the `next` of a page");
    let mut runs = service.runs.list(Filter {
        run: None,
        state: wanted.state,
        open: wanted.open,
        gated,
        runner: wanted.runner.as_deref(),
        runbook: wanted.runbook.as_deref(),
        outcome: wanted.outcome,
        operator: wanted.operator.as_deref(),
        since: wanted.since,
        until: wanted.until,
        caller: wanted.caller.as_deref(),
        parent: wanted.parent.as_deref(),
        with_children: wanted.children,
        after: wanted
            .after
            .as_deref()
            .map(|cursor| place(cursor).ok_or_else(foreign))
            .transpose()?,
        limit: Some(wanted.limit.and_one()),
    })?;
    let last = wanted.limit.cut(&mut runs);
    let next = last.map(|last| format!("{}-{}", last.started_at.as_microsecond(), last.run));
    Ok(Page { runs, next })
}

pub(super) async fn list(State(service): Shared, Asked(wanted): Asked<Wanted>) -> Reply<Page> {
    blocking(&service, move |service| page(service, &wanted, false)).await.map(Json)
}

pub(super) async fn gates(State(service): Shared, Asked(wanted): Asked<Wanted>) -> Reply {
    let list = move |service: &Service| {
        let (Page { runs, next }, mut gates) = (page(service, &wanted, true)?, Vec::new());
        for Status { run, reference, runner, operator, state, .. } in runs {
            let ledger = match service.runs.find(&run) {
                // One damaged run must not hide the others; its report names the damage.
                Err(Error::Damaged { .. } | Error::NoSuchRun(_)) => continue,
                found => found?,
            };
            gates.extend(ledger.run().open().map(|gate| {
                json!({"run": run, "ref": reference, "runner": runner, "operator": operator, "state": state, "gate": gate, "description": ledger.run().describe()})
            }));
        }
        Ok(json!({"gates": gates, "next": next}))
    };
    blocking(&service, list).await.map(Json)
}

pub(super) async fn report(State(service): Shared, Named(run): Named) -> Reply<Report> {
    blocking(&service, move |service| Ok(service.runs.report(&run)?)).await.map(Json)
}

pub(super) async fn file(
    State(service): Shared,
    Named((run, path)): Named<(String, String)>,
) -> Result<Response, Fault> {
    blocking(&service, move |service| kept::file(service, &run, &path)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    #[serde(default)]
    from: u32,
    #[serde(default)]
    limit: Limit,
}

pub(super) async fn entries(service: Shared, run: Named, range: Asked<Range>) -> Reply {
    journal(service, run, range, Store::entries).await
}

/// The exact text of the entries, which is what their hashes cover.
pub(super) async fn stored(service: Shared, run: Named, range: Asked<Range>) -> Reply {
    journal(service, run, range, Store::stored).await
}

async fn journal<T: Serialize + 'static>(
    State(service): Shared,
    Named(run): Named,
    Asked(range): Asked<Range>,
    read: fn(&Store, &str, i64) -> Result<Vec<T>, Error>,
) -> Reply {
    let page = move |service: &Service| {
        let Status { run, entries: length, .. } = status(service, &run)?;
        let mut entries = read(service.store(), &run, range.from.into())?;
        range.limit.cut(&mut entries);
        let next = Some(u64::from(range.from) + entries.len() as u64).filter(|next| *next < length);
        Ok(json!({"run": run, "entries": entries, "next": next}))
    };
    blocking(&service, page).await.map(Json)
}

/// As `runs` would list it, which notices if a run's own process has died.
pub(super) fn status(service: &Service, id: &str) -> Result<Status, Error> {
    let status = service.store().find(id)?;
    if status.trigger.is_some() {
        return Ok(status);
    }
    let listed = service.runs.list(Filter { run: Some(&status.run), ..Filter::default() })?.pop();
    Ok(listed.unwrap_or(status))
}

pub(super) async fn output(
    State(service): Shared,
    Named(run): Named,
    Asked(range): Asked<Range>,
) -> Reply {
    let read = move |service: &Service| {
        let Status { run, entries: length, .. } = status(service, &run)?;
        let (mut from, mut outputs, mut bytes) = (i64::from(range.from), Vec::new(), 0);
        // Entries come a few at a time, and each may hold megabytes.
        while from.unsigned_abs() < length
            && outputs.len() < range.limit.0 as usize
            && bytes < 4 << 20
        {
            let entries = service.store().entries(&run, from)?;
            if entries.is_empty() {
                break;
            }
            for entry in entries {
                if outputs.len() < range.limit.0 as usize {
                    from = entry.seq + 1;
                    let printed = Printed::by(entry.event);
                    bytes += printed.as_ref().map_or(0, |it| it.stdout.len() + it.stderr.len());
                    Printed::add(&mut outputs, printed);
                }
            }
        }
        let next = Some(from).filter(|from| from.unsigned_abs() < length);
        Ok(
            json!({"run": run, "outputs": outputs, "live": service.store().live_output(&run)?, "next": next}),
        )
    };
    blocking(&service, read).await.map(Json)
}

#[derive(Serialize)]
struct Printed {
    /// Absent for what a Runner's agent said.
    attempt: Option<supervisor::AttemptId>,
    stdout: String,
    stderr: String,
}

impl Printed {
    /// An agent's words come in many entries.
    fn add(all: &mut Vec<Self>, next: Option<Self>) {
        match (all.last_mut(), next) {
            (Some(last @ Self { attempt: None, .. }), Some(next @ Self { attempt: None, .. })) => {
                last.stdout += &next.stdout
            }
            (_, next) => all.extend(next),
        }
    }

    fn by(event: Event) -> Option<Self> {
        let (attempt, stdout, stderr) = match event {
            Event::Finished { attempt, observation } => {
                (Some(attempt), observation.stdout, observation.stderr)
            }
            event => (None, event.said()?.clone(), Default::default()),
        };
        Some(Self { attempt, stdout: stdout.to_string(), stderr: stderr.to_string() })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Deciding {
    gate: Digest,
    decision: Verb,
    reason: Option<Reason>,
    outcome: Option<Reported>,
    values: Option<BTreeMap<String, String>>,
    option: Option<usize>,
    signature: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Approve,
    Deny,
    Report,
    Pick,
}

pub(super) async fn decide(
    State(service): Shared,
    person: Person,
    Named(run): Named,
    Sent(sent): Sent<Deciding>,
) -> Reply<Report> {
    let answer = match (
        sent.decision,
        sent.reason.map(String::from),
        sent.outcome,
        sent.values,
        sent.option,
    ) {
        (Verb::Approve, None, None, None, None) => Answer::Approve,
        (Verb::Deny, reason, None, None, None) => Answer::Deny { reason },
        (Verb::Report, reason, Some(outcome), values, None) => {
            Answer::Report { outcome, reason, values: values.unwrap_or_default() }
        }
        (Verb::Pick, None, None, None, Some(option)) => Answer::Pick { option },
        _ => {
            let fix = "`approve` takes nothing, `deny` a `reason`, `pick` an `option`, and `report` \
                an `outcome` with a `reason` and `values`";
            return Err(Fault::invalid("those fields do not go with that decision", fix));
        }
    };
    let decide = move |service: &_| {
        actions::decide(service, &person, &run, sent.gate, answer, sent.signature)
    };
    blocking(&service, decide).await.map(Json)
}

pub(super) async fn abort(
    State(service): Shared,
    person: Person,
    Named(run): Named,
    Sent(why): Sent<Why>,
) -> Reply<Report> {
    let reason = why.reason.map(String::from);
    blocking(&service, move |service| actions::abort(service, &person, &run, reason))
        .await
        .map(Json)
}

pub(super) async fn resume(
    State(service): Shared,
    person: Person,
    Named(run): Named,
) -> Reply<Report> {
    blocking(&service, move |service| actions::resume(service, &person, &run)).await.map(Json)
}

pub(super) async fn undo(
    State(service): Shared,
    person: Person,
    Named(run): Named,
) -> Reply<Report> {
    blocking(&service, move |service| actions::undo(service, &person, &run)).await.map(Json)
}
