//! The Runners, and one Runner.

use askama::Template;
use runbooks_authoring::site;
use runbooks_catalog::registry::Kind;
use runbooks_record::Digest;
use runbooks_store::{Filter, Status, TriggerRecord, random_word};

use super::form::{Field, LONGEST_REASON};
use super::frame::Frame;
use super::reply::{self, Reply};
use super::visit::Visit;
use super::words;
use crate::fault::Fault;
use crate::runners::{DayOfTokens, RunnerStatus};

const RECENT_RUNS: u32 = 10;
const RECENT_TRIGGERS: u32 = 20;
const CHART_HEIGHT: u64 = 36;

#[derive(Template)]
#[template(path = "runners.html")]
struct List<'a> {
    frame: &'a Frame<'a>,
    runners: Vec<RunnerStatus>,
    triggers: Vec<TriggerRecord>,
}

#[derive(Template)]
#[template(path = "runner.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    runner: &'a RunnerStatus,
    params: Vec<Field<'a>>,
    key: Digest,
    runs: Vec<Status>,
    triggers: Vec<TriggerRecord>,
}

/// Those that need attention come first.
pub(super) fn list(visit: &Visit<'_>) -> Reply {
    let mut runners = visit.service.runners()?;
    runners.sort_by_key(|it| (!it.overdue, it.problem.is_none(), it.stopped.is_none()));
    let triggers = visit.service.triggers(None, None, RECENT_TRIGGERS)?;
    reply::page(&List { frame: &Frame::new(visit, "/console/runners")?, runners, triggers })
}

pub(super) fn show(visit: &Visit<'_>) -> Reply {
    let (runner, name) = (visit.service.runner(visit.name)?, Some(visit.name));
    let runner = &runner.ok_or_else(|| Fault::no_runner(visit.name))?;
    let recent = Filter { runner: name, limit: Some(RECENT_RUNS), ..Filter::default() };
    reply::page(&Page {
        frame: &Frame::new(visit, "")?,
        runner,
        params: runner.params.iter().map(|(name, spec)| Field::new(name, spec)).collect(),
        key: Digest::of(random_word(26)?),
        runs: visit.service.runs.list(recent)?,
        triggers: visit.service.triggers(name, None, RECENT_TRIGGERS)?,
    })
}

fn total(days: &[DayOfTokens]) -> u64 {
    days.iter().map(|day| day.tokens).sum()
}

/// Each day with the height of its bar. A day with none still has a baseline.
fn bars(days: &[DayOfTokens]) -> Vec<(&DayOfTokens, u64)> {
    let most = days.iter().map(|day| day.tokens).max().unwrap_or(0).max(1);
    days.iter().map(|day| (day, 2 + day.tokens.saturating_mul(CHART_HEIGHT - 2) / most)).collect()
}
