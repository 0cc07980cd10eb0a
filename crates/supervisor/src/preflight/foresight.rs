//! Expanding what can be expanded before the run, so that a bad value stops step one and not
//! step nine.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use runbooks_record::{
    Action, Analysis, Code, Knowledge, Name, Problem, Runbook, Step, Template, Value, Verdict,
    limits,
};

use crate::call::assess_tool;
use crate::values::{Captures, Values};
use crate::{Call, Start, Work};

static NO_CAPTURES: LazyLock<HashMap<String, Captures>> = LazyLock::new(HashMap::new);

/// A command of the run, as far as it is known before step one.
pub struct Foreseen {
    /// Its step's path, such as `outer/inner`.
    pub step: String,
    /// Absent if it uses a captured value.
    pub call: Option<Call>,
    pub analysis: Analysis,
}

pub(super) struct Foresight<'a> {
    knowledge: &'a Knowledge,
    /// What analysis cannot tell, each with its step.
    pub(super) unread: Vec<(String, String)>,
    pub(super) obstacles: Vec<Problem>,
    pub(super) locks: BTreeSet<String>,
    pub(super) commands: Vec<Foreseen>,
}

impl<'a> Foresight<'a> {
    pub(super) fn of(start: &Start, runbook: &Runbook, knowledge: &'a Knowledge) -> Self {
        let mut foresight = Self {
            knowledge,
            unread: Vec::new(),
            obstacles: Vec::new(),
            locks: BTreeSet::new(),
            commands: Vec::new(),
        };
        foresight.look(&[before_the_run(start, runbook, &start.params)], "");
        foresight
    }

    /// `all` are the values of each child that would do these steps.
    fn look(&mut self, all: &[Values<'_>], prefix: &str) {
        let Some(runbook) = all.first().map(|values| values.runbook) else { return };
        for (values, lock) in all.iter().zip(runbook.lock.iter().cycle()) {
            match values.locks(lock) {
                Ok(locks) => self.locks.extend(locks),
                Err(why) => self.object(Code::Lock.because(
                    format!(
                        "the lock of {} has no name before the run: {why}",
                        runbook.reference()
                    ),
                    "locks are taken at the start, so give it values that are not captured",
                )),
            }
        }
        for step in &runbook.steps {
            self.analyse(all, step, prefix);
            if let Err(why) = self.look_at(all, step, prefix) {
                let message = format!("in step `{prefix}{}`, {why}", step.id);
                self.object(Code::Parameter.because(message, "give another value"));
            }
        }
    }

    fn object(&mut self, obstacle: Problem) {
        if self.obstacles.last() != Some(&obstacle) {
            self.obstacles.push(obstacle);
        }
    }

    /// Judges the command with the operator's own rules and denies, and its values where known.
    fn analyse(&mut self, all: &[Values<'_>], step: &Step, prefix: &str) {
        let Some(start) =
            all.first().map(|values| values.start).filter(|_| step.action.is_command())
        else {
            return;
        };
        let path = format!("{prefix}{}", step.id);
        let mut keep = |call: Option<Call>, analysis: Analysis| {
            // The items of a list mostly start the same programs in the same place.
            let folder = |call: &Option<Call>| call.as_ref().and_then(|call| call.cwd.clone());
            let is_same = |last: &Foreseen| {
                last.step == path
                    && last.analysis.trace == analysis.trace
                    && folder(&last.call) == folder(&call)
            };
            if !self.commands.last().is_some_and(is_same) {
                self.commands.push(Foreseen { step: path.clone(), call, analysis });
            }
        };
        let mut assessments = Vec::new();
        match (assess_tool(step, &start.environment), calls(all, step)) {
            (Err(why), _) => {
                let message = format!("in step `{path}`, {}", why.message);
                return self.obstacles.push(Code::Tool.because(message, why.fix));
            }
            (Ok(assessment), _) if step.tool().is_some() => assessments.push(assessment),
            (_, Some(calls)) => {
                for (call, (analysis, assessment)) in calls
                    .into_iter()
                    .filter_map(|call| call.analyse(step, self.knowledge).map(|it| (call, it)))
                {
                    keep(Some(call), analysis);
                    assessments.push(assessment);
                }
            }
            (_, None) => assessments.extend(step.analyse(self.knowledge).map(|draft| {
                keep(None, draft.analysis);
                draft.assessment
            })),
        }
        let (allowlist, place) = (&start.allowlist, format!("step `{path}`"));
        // A capability that is not allowed at all has its own obstacle.
        let is_allowed = step.capabilities.iter().all(|c| allowlist.judge(c) == Verdict::Allowed);
        let excess = assessments.iter().find_map(|one| Some((one, one.excess(step, allowlist)?)));
        if let Some((assessment, why)) = excess.filter(|_| is_allowed) {
            let (code, fix) = match assessment.denied(step, allowlist) {
                Some(_) => (
                    Code::CapabilityDenied,
                    "a deny always wins, also over a command that cannot be read".into(),
                ),
                None if let Some(host) = assessment
                    .unallowed_host(step, allowlist)
                    .filter(|host| step.capabilities.iter().any(|it| it.covers(host))) =>
                {
                    (
                        Code::CapabilityMissing,
                        format!(
                            "list `{host}` under `allow` in the policy or, unless that is locked, add `--allow '{host}'`"
                        ),
                    )
                }
                None => (Code::Analysis, "give other values, or correct the step".into()),
            };
            self.obstacles.push(code.because(format!("{place} may not run: {why}"), fix));
        }
        let warning = assessments.iter().find_map(|assessment| assessment.warning(step));
        self.unread.extend(warning.map(|warning| (warning, path)));
    }

    fn look_at(&mut self, all: &[Values<'_>], step: &Step, prefix: &str) -> Result<(), String> {
        let lists = all
            .iter()
            .map(|values| list(*values, step).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        let Some(inner) = step.inner() else {
            return all.iter().try_for_each(|values| check_call(*values, step));
        };
        if lists.iter().flatten().map(Vec::len).sum::<usize>() > limits::REPEATS {
            return Err("its lists together are past the limit of 10,000 items".into());
        }
        // A list that is empty, or not yet known, still has its steps looked at.
        let each = all.iter().zip(&lists).flat_map(|(values, list)| {
            match list.as_ref().filter(|list| !list.is_empty()) {
                Some(list) => list.iter().map(|item| values.with_item(Some(item))).collect(),
                None => vec![Values {
                    item: values.item.filter(|_| step.for_each.is_none()),
                    ..*values
                }],
            }
        });
        let (each, prefix) = (Vec::from_iter(each), format!("{prefix}{}/", step.id));
        let Some(used) = step.used() else {
            self.look(
                &Vec::from_iter(each.into_iter().map(|values| Values { runbook: inner, ..values })),
                &prefix,
            );
            return Ok(());
        };
        let params =
            each.iter().map(|values| values.params_for(used, |name| is_known(*values, name)));
        let params = params.collect::<Result<Vec<_>, _>>()?;
        let inside = each
            .iter()
            .zip(&params)
            .map(|(values, params)| before_the_run(values.start, inner, params));
        self.look(&Vec::from_iter(inside), &prefix);
        Ok(())
    }
}

pub(super) fn preview(start: &Start, step: &Step) -> Option<Result<Work, String>> {
    work(before_the_run(start, start.record.runbook(), &start.params), step)
}

pub(super) fn items(start: &Start, step: &Step) -> Option<Vec<String>> {
    list(before_the_run(start, start.record.runbook(), &start.params), step)?.ok()
}

/// Absent if the step has none, or it is not yet known.
fn list(values: Values<'_>, step: &Step) -> Option<Result<Vec<String>, String>> {
    let source =
        step.for_each.as_ref().filter(|_| step.list_names().all(|name| is_known(values, name)))?;
    Some(if step.has_child_runs() { values.distinct_items(source) } else { values.items(source) })
}

fn work(values: Values<'_>, step: &Step) -> Option<Result<Work, String>> {
    let is_given =
        |name: &Name| is_known(values, name) || (*name == Name::Item && step.for_each.is_some());
    let is_no_work = matches!(step.action, Action::Choose(_) | Action::End(_))
        || (step.inner().is_some() && step.for_each.is_some());
    if is_no_work || !step.item_templates().flat_map(Template::names).all(is_given) {
        return None;
    }
    let items = if step.for_each.is_some() { list(values, step)?.map(Some) } else { Ok(None) };
    Some(items.and_then(|items| Work::render(step, values, items.as_deref())))
}

/// Every call that `step` would make, if all are known.
fn calls(all: &[Values<'_>], step: &Step) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    for values in all {
        match work(*values, step)?.ok()? {
            Work::Call(call) => calls.push(call),
            Work::Each { items, .. } => {
                calls.extend(
                    items
                        .iter()
                        .filter_map(|item| Call::render(step, values.with_item(Some(item))).ok()),
                );
            }
            Work::Task { .. } => {}
        }
    }
    Some(calls)
}

/// As much of it as is known.
fn check_call(values: Values<'_>, step: &Step) -> Result<(), String> {
    let own = Values { item: values.item.filter(|_| step.for_each.is_none()), ..values };
    let is_ready = |word: &&Template| word.names().all(|name| is_known(own, name));
    match (work(values, step), &step.action) {
        (Some(work), _) => work.map(drop),
        (None, Action::Run(argv)) => argv
            .iter()
            .filter(is_ready)
            .try_for_each(|word| own.arguments(std::slice::from_ref(word), step).map(drop)),
        (None, _) => Ok(()),
    }
}

fn is_known(values: Values<'_>, name: &Name) -> bool {
    match name {
        Name::Param(param) => values.params.contains_key(param),
        Name::Group(group) => values.start.groups.contains_key(group),
        Name::Item => values.item.is_some(),
        Name::Captured { .. } => false,
        _ => true,
    }
}

fn before_the_run<'a>(
    start: &'a Start,
    runbook: &'a Runbook,
    params: &'a BTreeMap<String, Value>,
) -> Values<'a> {
    Values {
        start,
        runbook,
        params,
        captures: &NO_CAPTURES,
        item: None,
        run: &start.run,
        is_elsewhere: false,
        edition: start.edition,
    }
}
