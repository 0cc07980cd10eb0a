//! The Runners, and one Runner.

use std::collections::BTreeMap;

use askama::Template;
use runbooks_authoring::site;
use runbooks_catalog::registry::Kind;
use runbooks_record::{Digest, Money};
use runbooks_store::{
    Cost, DAY, EVERY_RUNNER, Error, Filter, Status, Stop, TriggerRecord, ago, random_word,
};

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
    owners: Vec<(String, Money, Money)>,
    stop_of_all: Option<Stop>,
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
    reply::page(&List {
        frame: &Frame::new(visit, "/console/runners")?,
        runners,
        owners: owners(visit)?,
        stop_of_all: visit.service.store().stop_of(EVERY_RUNNER)?,
        triggers,
    })
}

pub(super) fn show(visit: &Visit<'_>) -> Reply {
    if visit.name == EVERY_RUNNER {
        return list(visit);
    }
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

/// What each owner's Runners have cost: in the last 24 hours, and in the last 30 days.
fn owners(visit: &Visit<'_>) -> Result<Vec<(String, Money, Money)>, Error> {
    let mut sums = BTreeMap::<String, [Money; 2]>::new();
    for (column, span) in [DAY, 30 * DAY].into_iter().enumerate() {
        for Cost { owner, money, .. } in visit.service.store().costs(ago(span))? {
            let sum = &mut sums.entry(owner).or_default()[column];
            *sum = sum.plus(money);
        }
    }
    Ok(sums.into_iter().map(|(owner, [day, month])| (owner, day, month)).collect())
}

fn cost(days: &[DayOfTokens]) -> Option<Money> {
    days.iter().filter_map(|day| day.cost).reduce(Money::plus)
}

fn total(days: &[DayOfTokens]) -> u64 {
    days.iter().map(|day| day.tokens).sum()
}

/// Each day with the height of its bar. A day with none still has a baseline.
fn bars(days: &[DayOfTokens]) -> Vec<(&DayOfTokens, u64)> {
    let most = days.iter().map(|day| day.tokens).max().unwrap_or(0).max(1);
    days.iter().map(|day| (day, 2 + day.tokens.saturating_mul(CHART_HEIGHT - 2) / most)).collect()
}
