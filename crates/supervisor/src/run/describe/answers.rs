//! What each answer would lead to. It follows the choices that routing makes.

use runbooks_record::{Action, Ending, Route, Step, text};

use crate::report::ChildReport;
use crate::run::routing::is_doubt;
use crate::run::{Attempt, Frame, OnResume, Phase, Run};
use crate::{Description, Owner, Question, State};

const STEPS_NAMED: usize = 5;

impl Run {
    pub(super) fn add_answers(&self, it: &mut Description) {
        let gate = self.open();
        let on_resume = match &self.phase {
            Phase::Stopped(stop) => Some(stop.on_resume),
            _ => None,
        };
        // The service goes on by itself.
        let is_idle = on_resume.is_some() && self.mode().owner != Owner::Service;
        let then = |what: String| if is_idle { format!("once resumed, {what}") } else { what };
        match (gate.map(|gate| &gate.question), &self.step().action) {
            (None, _) => {
                if let Some(child) = self.children.in_doubt() {
                    it.answer(
                        "resolve",
                        format!(
                            "say what the write of run {child} did; this run can then be resumed"
                        ),
                    );
                }
            }
            (Some(_), _) if self.state() == State::Ended => {
                return it.answer(
                    "either",
                    "that is recorded, and nothing runs, since the run has ended",
                );
            }
            (Some(Question::Approval { .. }), _) => {
                it.answer("approve", self.on_approval());
                it.answer("deny", self.on_abort());
                it.answer("no answer", "the run ends, as if denied");
            }
            (Some(_), _) if self.frame.visit.waves.is_some() => {
                it.answer(
                    "success",
                    then(
                        "the step goes on with the rest of its items, and these stay as they are"
                            .into(),
                    ),
                );
                it.answer(
                    "failed",
                    match self.step().on_failure.as_ref().filter(|_| !self.frame.is_piece) {
                        Some(_) => then(self.by_route(Route::Failure)),
                        None => "the run stays stopped".into(),
                    },
                );
            }
            (Some(Question::Doubt { sent, .. }), _) if sent.call.is_some() => {
                let who = match (&self.start.runner, is_idle) {
                    (Some(_), _) => then("the agent goes on with its task, and is".into()),
                    (None, _) => "the agent goes on if it is still running, or else the task goes to whoever resumes the run; they are".into(),
                };
                it.answer("success", format!("{who} told that this call was made"));
                it.answer("failed", format!("{who} told that it was not, and may send it again"));
            }
            (Some(question), Action::Choose(options)) => {
                for (n, option) in options.iter().enumerate() {
                    let label = text::escape_line(&self.prose(option.label())).into_owned();
                    it.answer(format!("{}) {label}", n + 1), then(self.by_route(Route::Option(n))));
                }
                if matches!(question, Question::Choice { .. }) && self.step().timeout.is_some() {
                    it.answer("no answer", self.on_failure(true));
                }
            }
            (Some(Question::Task { .. }), _) => {
                it.answer("done", self.on_success());
                it.answer("failed", self.on_failure(true));
                match (&self.step().timeout, is_doubt(self.step())) {
                    (None, _) => {}
                    (Some(_), true) => it.answer(
                        "no answer",
                        "the step is in doubt, until a person says what was done",
                    ),
                    (Some(_), false) => it.answer("no answer", self.on_failure(true)),
                }
            }
            (Some(_), _) => {
                it.answer("success", then(self.on_success()));
                let is_final =
                    on_resume == Some(OnResume::StayStopped) && self.step().on_failure.is_none();
                let may_retry = self.attempt.entry.is_some();
                it.answer(
                    "failed",
                    match is_final {
                        true => "the run stays stopped".into(),
                        false if self.goes_on_after_failure(may_retry) => {
                            then(self.on_failure(may_retry))
                        }
                        false => self.on_failure(may_retry),
                    },
                );
            }
        }
        if self.can_resume() {
            it.answer("resume", self.again());
        }
        match self.state() {
            State::InDoubt => {
                it.answer("abort", format!("{}. This stays in doubt", self.on_abort()))
            }
            State::Interrupted => it.answer("abort", self.on_abort()),
            _ => {}
        }
    }

    fn on_approval(&self) -> String {
        if let Some(first) = self.open().and_then(|gate| gate.gates.first()) {
            let own = first.description.answers.first().map_or("", |answer| &answer.leads_to);
            return format!("for each of these items, {own}");
        }
        let undoable = self.undo_plan().undoable();
        let is_final = self.step().risk().needs_gate()
            && self.step().undo.is_none()
            && self.start.undoes.is_none();
        let point = match is_final && !undoable.is_empty() {
            true => format!("; after that, {} can no longer be undone", named_steps(&undoable)),
            false => String::new(),
        };
        let what = match &self.step().action {
            Action::Steps(_) => "the steps of the block run",
            Action::Use(_) => "that runbook runs",
            _ if self.attempt.task.is_some() => "the agent may make this one call, once",
            _ if self.is_for_agent() => {
                "the agent does the task, and its calls in it are not gated"
            }
            Action::Manual(_) | Action::Agent(_) => "a person is asked to do the task",
            _ if self.step().for_each.is_some() => "it runs once for each item",
            _ => "it runs once",
        };
        match self.step().recheck.is_empty() {
            true => format!("{what}{point}"),
            false => format!("the recheck runs again, and if it holds, {what}{point}"),
        }
    }

    /// What stays changed if the run ends here, and what can or will be undone.
    fn on_abort(&self) -> String {
        let (start, plan) = (&self.start, self.undo_plan());
        let (undoable, origin) = (plan.undoable(), start.origin());
        let mut stays = Vec::from_iter(plan.stays().into_iter().map(|it| it.step));
        stays.dedup();
        let partly = Vec::from_iter(stays.extract_if(.., |step| undoable.contains(step)));
        let mut clauses = vec![match (&start.parent, self.awaits_approval()) {
            (Some(parent), true) => format!("run {} ends, with all of its items", parent.run),
            (Some(parent), false) => format!("this item fails, in run {}", parent.run),
            (None, _) => "the run ends".into(),
        }];
        if !undoable.is_empty() {
            let writes = named_steps(&undoable);
            clauses.push(match start.record.runbook().auto_undo && start.undoes.is_none() {
                true if self.in_doubt().is_none() => format!("what {writes} did will be undone"),
true => format!("what {writes} did stays until the doubt is resolved, and `runbooks undo {origin}` undoes it"),
                false => {
                    format!("what {writes} did stays until `runbooks undo {origin}` undoes it")
                }
            });
        }
        if !partly.is_empty() {
            clauses.push(format!("{} is undone for only some of its items", named_steps(&partly)));
        }
        if !stays.is_empty() {
            clauses.push(format!("nothing that {} did is undone", named_steps(&stays)));
        }
        if self.children.active.len() > self.open().map_or(0, |gate| gate.gates.len()) {
            clauses.push("its other items stop where they are".into());
        }
        clauses.join(", and ")
    }

    fn on_success(&self) -> String {
        let visit = &self.frame.visit;
        let done = visit.items_done + usize::from(self.attempt.has_open_item);
        let left = visit.items.as_ref().map_or(0, |items| items.len().saturating_sub(done));
        if left > 0 && self.attempt.entry.is_some() {
            return format!("the step goes on with the rest of its items ({left})");
        }
        let route = self.by_route(Route::Next);
        match self.step().expect.as_ref().and_then(|expect| expect.when.as_ref()) {
            Some(when) if !matches!(self.phase, Phase::Stopped(_)) => {
                let otherwise = match self.step().on_unmet {
                    Some(_) => self.by_route(Route::Unmet),
                    None => self.on_failure(!self.step().writes()),
                };
                format!(
                    "if `{}` holds, {route}; if not, {otherwise}",
                    text::excerpt(&when.to_string())
                )
            }
            _ => route,
        }
    }

    fn will_retry(&self, may_retry: bool) -> bool {
        may_retry && self.frame.visit.failures + 1 < self.step().max_attempts()
    }

    fn goes_on_after_failure(&self, may_retry: bool) -> bool {
        self.will_retry(may_retry) || self.step().on_failure.is_some()
    }

    fn on_failure(&self, may_retry: bool) -> String {
        if self.will_retry(may_retry) {
            format!("{}, since it has `retry`", self.again())
        } else if self.step().on_failure.is_some() {
            self.by_route(Route::Failure)
        } else if let Some(parent) = &self.start.parent {
            format!("this item counts as failed in run {}", parent.run)
        } else if self.undoes_itself()
            && self.state() == State::Waiting
            && !self.undo_plan().pieces.is_empty()
        {
            self.on_abort()
        } else {
            format!("the run stops here, and if it is then resumed, {}", self.again())
        }
    }

    fn again(&self) -> String {
        if self.frame.visit.waves.is_some() {
            let is_stuck = |child: &&ChildReport| {
                self.children
                    .index_of(&child.run)
                    .and_then(|index| self.children.all[index].standing.as_ref())
                    .is_some_and(|it| !it.can_resume)
            };
            let stuck = self
                .all_troubled()
                .find(is_stuck)
                .map(|child| format!(". Run {} cannot, until it is resolved", child.run));
            return format!(
                "each item of this wave goes on at the step where it stopped, and then the rest{}",
                stuck.unwrap_or_default()
            );
        }
        let step = self.step();
        let what = if step.writes() && step.action.is_command() {
            "this write is sent"
        } else {
            "the step is tried"
        };
        let again = if self.attempt.entry.is_some() { " again" } else { "" };
        let gate =
            if step.is_gated() && !self.gates_each_call() { ", after a new approval" } else { "" };
        format!("{what}{again}{gate}")
    }

    fn by_route(&self, route: Route) -> String {
        onward(&self.frame, &self.callers, route)
    }
}

/// Where a route from the current step of `frame` leads, through the end of a used runbook too.
fn onward(frame: &Frame, callers: &[(Frame, Attempt)], route: Route) -> String {
    let runbook = &frame.runbook;
    let routes = if frame.is_piece { Vec::new() } else { runbook.routes(frame.current) };
    let target = routes.iter().find(|(written, _)| *written == route);
    let Some(index) = target.and_then(|(_, id)| frame.index_of(id)) else {
        return match (route, callers.split_last()) {
            (Route::Next, _) if frame.is_piece => {
                format!("`{}{}` is done", frame.prefix, runbook.steps[frame.current].id)
            }
            (Route::Next, Some(((caller, _), callers))) if runbook.is_block => {
                onward(caller, callers, Route::Next)
            }
            _ => "the run stops here".into(),
        };
    };
    let next = &runbook.steps[index];
    match (&next.action, callers.split_last()) {
        (Action::End(ending), None) => format!("the run ends at `{}`: {ending}", next.id),
        (Action::End(ending), Some(((caller, _), callers))) => {
            let step = &caller.runbook.steps[caller.current];
            let then = match ending {
                Ending::Success => onward(caller, callers, Route::Next),
                _ if caller.visit.failures + 1 < step.max_attempts() => {
                    format!("all of it runs again, since `{}` has `retry`", step.id)
                }
                _ => onward(caller, callers, Route::Failure),
            };
            format!(
                "{} ends at `{}{}`: {ending}; then {then}",
                if runbook.is_block { "the block".into() } else { runbook.reference().to_string() },
                frame.prefix,
                next.id
            )
        }
        (Action::Choose(options), _) if options.iter().any(|option| option.when.is_some()) => {
            let routes = runbook.routes(index);
            let options = routes.iter().filter(|(route, _)| matches!(route, Route::Option(_)));
            let steps = options
                .filter_map(|(_, id)| Some(named(frame, &runbook.steps[frame.index_of(id)?])));
            format!(
                "`{}{}` chooses, without asking: {}",
                frame.prefix,
                next.id,
                Vec::from_iter(steps).join(" or ")
            )
        }
        _ => format!("the run goes on to {}", named(frame, next)),
    }
}

fn named(frame: &Frame, step: &Step) -> String {
    let what = match &step.action {
        Action::End(ending) => format!("ends: {ending}"),
        _ if step.is_gated() => format!("{}, gated", step.highest_risk()),
        _ => step.highest_risk().to_string(),
    };
    format!("`{}{}` ({what})", frame.prefix, step.id)
}

fn named_steps(steps: &[String]) -> String {
    match steps.len() {
        ..=STEPS_NAMED => format!("`{}`", steps.join("`, `")),
        count => format!("its {count} writing steps"),
    }
}
