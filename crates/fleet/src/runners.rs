//! How each Runner and each trigger stands.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use runbooks_catalog::registry::{Kind, Ready, Status};
use runbooks_record::alert::Selector;
use runbooks_record::policy::Policy;
use runbooks_record::runner::{Budget, Maturity, Schedule, TriggerKind};
use runbooks_record::{Code, Digest, Money, Owner, Period, Reference, Template, ValueSpec};
use runbooks_store::{Adopted, DAY, Error, Stop, Store, now};
use serde::Serialize;

use crate::Service;
use crate::registry::Declared;
use crate::trigger::admit::Unstarted;
use crate::trigger::{Fired, Firing};

const DAYS_SHOWN: i64 = 14;
/// How long a scheduled run has to succeed in, unless its budget gives it longer.
const TIME_TO_SUCCEED: Duration = Duration::from_secs(3600);

/// A Runner that has never been readable has only its name and its `problem`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunnerStatus {
    pub name: String,
    pub kind: Kind,
    /// The one that a trigger starts.
    pub runbook: Option<Reference>,
    pub description: String,
    pub trigger: TriggerKind,
    pub owners: Vec<Owner>,
    pub maturity: Maturity,
    pub content_hash: Option<Digest>,
    #[serde(flatten)]
    pub status: Status,
    /// With the values that the Runner declares as their defaults.
    pub params: BTreeMap<String, ValueSpec>,
    pub schedule: Option<Schedule>,
    pub alert: Option<Selector>,
    /// Those that fire, and have yet to start their run.
    pub alerts_queued: i64,
    pub next_fire_at: Option<Timestamp>,
    /// When its latest successful run started.
    pub last_success_at: Option<Timestamp>,
    pub overdue: bool,
    pub stopped: Option<Stop>,
    /// Why it cannot run.
    pub problem: Option<String>,
    pub budget: Budget,
    /// The last 14 days in UTC, oldest first.
    pub tokens_by_day: Vec<DayOfTokens>,
}

impl RunnerStatus {
    pub(crate) fn is_stopped_with_all(&self) -> bool {
        self.stopped.as_ref().is_some_and(|stop| stop.is_of_all)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DayOfTokens {
    pub day: Date,
    pub tokens: u64,
    /// Absent if no answer of that day had a price.
    pub cost: Option<Money>,
}

/// What the database says of a Runner.
pub(crate) struct Health {
    pub(crate) last_success_at: Option<Timestamp>,
    pub(crate) stopped: Option<Stop>,
    /// The first fire since its last success, once that is too long ago.
    pub(crate) overdue_since: Option<Timestamp>,
}

impl Service {
    pub(crate) fn runners(&self) -> Result<Vec<RunnerStatus>, Error> {
        let (registry, policy) = (self.current_registry(), self.policy());
        let adopted = self.store().schedules()?;
        let runners = registry.runners.iter();
        runners.map(|(name, it)| self.status(name, it, adopted.get(name), &policy)).collect()
    }

    pub(crate) fn runner(&self, name: &str) -> Result<Option<RunnerStatus>, Error> {
        let Some(declared) = self.declared(name) else { return Ok(None) };
        let adopted = self.store().schedule(name)?;
        self.status(name, &declared, adopted.as_ref(), &self.policy()).map(Some)
    }

    fn status(
        &self,
        name: &str,
        declared: &Declared,
        adopted: Option<&Adopted>,
        policy: &Result<Policy, Error>,
    ) -> Result<RunnerStatus, Error> {
        let health = self.health(name, declared, adopted)?;
        let (runner, schedule) = (declared.declaration.as_ref(), declared.schedule());
        let problem = match (&declared.ready, policy) {
            (None, _) => declared.status.problem(),
            (Some(_), Err(why)) => Some(why.with_fix()),
            (Some(ready), Ok(policy)) => self.obstacle(policy, name, declared, ready),
        };
        let firing = schedule.filter(|_| health.stopped.is_none());
        Ok(RunnerStatus {
            name: name.into(),
            kind: declared.kind,
            runbook: declared.runbook().cloned(),
            alert: declared.selector().cloned(),
            alerts_queued: if declared.selector().is_some() {
                self.store().queued_alerts()?.remove(name).unwrap_or(0)
            } else {
                0
            },
            description: runner.map(|runner| runner.description.clone()).unwrap_or_default(),
            trigger: runner.map_or(TriggerKind::Manual, |runner| runner.trigger),
            owners: runner.map(|runner| runner.governance.owners.clone()).unwrap_or_default(),
            maturity: runner.map(|runner| runner.governance.maturity).unwrap_or_default(),
            content_hash: declared.hash(),
            status: declared.status.clone(),
            params: declared.ready.as_ref().map(params).unwrap_or_default(),
            schedule: schedule.cloned(),
            next_fire_at: firing.and_then(|schedule| schedule.next_after(now().wall)),
            last_success_at: health.last_success_at,
            overdue: health.overdue_since.is_some(),
            stopped: health.stopped,
            problem,
            budget: runner.map(|runner| runner.budget.clone()).unwrap_or_default(),
            tokens_by_day: tokens_by_day(self.store(), name)?,
        })
    }

    pub(crate) fn health(
        &self,
        name: &str,
        declared: &Declared,
        adopted: Option<&Adopted>,
    ) -> Result<Health, Error> {
        let last_success_at = self.store().last_success(name)?;
        let stopped = self.store().stop_of(name)?;
        let overdue_since = || {
            let due = match &declared.declaration {
                Some(_) => {
                    declared.schedule()?.next_after(last_success_at.max(Some(adopted?.since))?)?
                }
                // It could not be read when this node started, so only the database knows its schedule.
                None => adopted?.due,
            };
            let budget =
                declared.declaration.as_ref().and_then(|runner| runner.budget.duration.as_ref());
            let budget = budget.map(Period::length);
            let deadline = due.checked_add(budget.unwrap_or_default().max(TIME_TO_SUCCEED)).ok()?;
            (stopped.is_none() && deadline < now().wall).then_some(due)
        };
        Ok(Health { last_success_at, overdue_since: overdue_since(), stopped })
    }

    /// What a preflight would say now, less what depends on the request or is shown already.
    fn obstacle(
        &self,
        policy: &Policy,
        name: &str,
        declared: &Declared,
        ready: &Ready,
    ) -> Option<String> {
        let kind = declared.declaration.as_ref()?.trigger;
        let params =
            if let Ready::Trigger(it) = ready { it.trigger.fixed_params() } else { Vec::new() };
        let obstacles = match self.preflight(policy, ready, &Firing::new(name, kind, ""), &params) {
            Ok(preflight) => preflight.obstacles().to_vec(),
            Err(Unstarted::Failed(why)) => return Some(why.with_fix()),
            Err(Unstarted::Because(Fired::Elsewhere(pool)))
                if self.store().has_node(pool.as_deref(), None).ok()? =>
            {
                Vec::new()
            }
            Err(Unstarted::Because(fired)) => fired.into_run(name).err()?,
        };
        let is_given = |code: Code| {
            (kind == TriggerKind::Manual || declared.kind == Kind::Trigger)
                && code.is_of_a_parameter()
        };
        let lasting = obstacles
            .iter()
            .find(|it| !is_given(it.code) && ![Code::Lock, Code::Stopped].contains(&it.code));
        lasting.map(ToString::to_string).or_else(|| match (kind, &policy.service.alerts) {
            (TriggerKind::Alert, None) => Some("the service takes no alerts; name a secret under `alerts` in the policy's `service`".into()),
            (TriggerKind::Alert, Some(secret)) => self.hooks.secret(self, policy, secret).err(),
            _ => self.hooks.secret(self, policy, declared.webhook_secret()?).err(),
        })
    }
}

fn params(ready: &Ready) -> BTreeMap<String, ValueSpec> {
    let mut specs = ready.entry().record.runbook().params.clone();
    for (name, spec) in &mut specs {
        let values = match ready {
            Ready::Runner(runnable) => runnable.bundle.runner.params.get(name).cloned(),
            Ready::Trigger(it) => it
                .trigger
                .params
                .get(name)
                .map(|texts| texts.iter().map(ToString::to_string).collect()),
        };
        // What a sender would have given is for the person to give.
        values.iter().for_each(|values| {
            spec.default =
                spec.read_all(values).ok().filter(|_| !values.concat().contains(Template::OPEN))
        });
    }
    specs
}

fn tokens_by_day(store: &Store, runner: &str) -> Result<Vec<DayOfTokens>, Error> {
    let midnight =
        |day| Timestamp::from_second(day * DAY.as_secs().cast_signed()).unwrap_or_default();
    let today = now().wall.as_second() / DAY.as_secs().cast_signed();
    let days = (today + 1 - DAYS_SHOWN..=today).map(midnight);
    let used = store.spent_by_day(runner, midnight(today + 1 - DAYS_SHOWN))?;
    let day = |at| {
        let (tokens, cost) = used.get(&at).copied().unwrap_or_default();
        DayOfTokens { day: TimeZone::UTC.to_datetime(at).date(), tokens, cost }
    };
    Ok(days.map(day).collect())
}
