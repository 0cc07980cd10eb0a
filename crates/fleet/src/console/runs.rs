//! The list of runs.

use askama::Template;
use jiff::Timestamp;
use jiff::civil::Date;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use runbooks_store::{DAY, Filter, Status};
use runbooks_supervisor::State;

use super::form::Fields;
use super::frame::Frame;
use super::reply::{self, Reply};
use super::visit::Visit;
use super::words;
use crate::fault::Fault;

const ROWS: u32 = 50;
const FILTERS: [&str; 7] = ["state", "runner", "outcome", "runbook", "person", "from", "to"];

#[derive(Template)]
#[template(path = "runs.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    fields: &'a Fields,
    runs: Vec<Status>,
    next: Option<String>,
}

impl Page<'_> {
    /// The filters in force, as the start of a query.
    fn query(&self, but: &str) -> String {
        let set = FILTERS
            .iter()
            .filter(|name| **name != but)
            .filter_map(|name| Some((name, self.fields.optional(name)?)));
        set.map(|(name, value)| format!("{name}={}&", utf8_percent_encode(value, NON_ALPHANUMERIC)))
            .collect()
    }

    fn is_filtered(&self) -> bool {
        FILTERS[2..].iter().any(|name| self.fields.optional(name).is_some())
    }
}

pub(super) fn list(visit: &Visit<'_>) -> Reply {
    let fields = &visit.fields;
    let time = |micros| Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
    let midnight = |name| {
        let day = fields.optional(name).map(|_| fields.parse::<Date>(name)).transpose()?;
        Ok::<_, Fault>(day.and_then(|day| format!("{day}T00:00Z").parse::<Timestamp>().ok()))
    };
    let mut runs = visit.service.runs.list(Filter {
        state: fields.optional("state").map(|_| fields.parse("state")).transpose()?,
        outcome: fields.optional("outcome").map(|_| fields.parse("outcome")).transpose()?,
        runner: fields.optional("runner"),
        runbook: fields.optional("runbook"),
        operator: fields.optional("person"),
        since: midnight("from")?,
        until: midnight("to")?.and_then(|at| at.checked_add(DAY).ok()),
        after: visit.cursor()?.map(|(at, id)| (time(at), id)),
        limit: Some(ROWS + 1),
        ..Filter::default()
    })?;
    let has_more = runs.len() > ROWS as usize;
    runs.truncate(ROWS as usize);
    let last = runs.last().filter(|_| has_more);
    reply::page(&Page {
        frame: &Frame::new(visit, "/console/runs")?,
        fields,
        next: last.map(|last| format!("{}.{}", last.started_at.as_microsecond(), last.run)),
        runs,
    })
}
