//! The list of runs.

use askama::Template;
use jiff::Timestamp;
use runbooks_store::{Filter, Status};
use runbooks_supervisor::State;

use super::frame::Frame;
use super::reply::{self, Reply};
use super::visit::Visit;
use super::words;

const ROWS: u32 = 50;

#[derive(Template)]
#[template(path = "runs.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    state: &'a str,
    runner: &'a str,
    runs: Vec<Status>,
    next: Option<String>,
}

pub(super) fn list(visit: &Visit<'_>) -> Reply {
    let (state, runner) = (visit.fields.optional("state"), visit.fields.optional("runner"));
    let time = |micros| Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
    let mut runs = visit.service.runs.list(Filter {
        state: state.map(|_| visit.fields.parse("state")).transpose()?,
        runner,
        after: visit.cursor()?.map(|(at, id)| (time(at), id)),
        limit: Some(ROWS + 1),
        ..Filter::default()
    })?;
    let has_more = runs.len() > ROWS as usize;
    runs.truncate(ROWS as usize);
    let last = runs.last().filter(|_| has_more);
    reply::page(&Page {
        frame: &Frame::new(visit, "/console/runs")?,
        state: state.unwrap_or_default(),
        runner: runner.unwrap_or_default(),
        next: last.map(|last| format!("{}.{}", last.started_at.as_microsecond(), last.run)),
        runs,
    })
}
