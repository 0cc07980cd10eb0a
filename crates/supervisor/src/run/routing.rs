//! Moving from step to step, until something is needed from outside.

use runbooks_record::{Action, Choice, Ending, FAILED, Route, SUCCEEDED, Step, Value};

use super::{Attempt, End, OnResume, Phase, Run, Stop, Visit};
use crate::report::{StepOutcome, StepReport};
use crate::{Cause, Deadline, Evidence, Exit, Gate, ItemState, Question, Work};

/// Bounded loops inside used runbooks multiply, so routing alone could take for ever.
const MOST_MOVES: usize = 200_000;

/// How an attempt, or one item of it, turned out.
#[derive(Debug)]
pub(super) enum Outcome {
    Success,
    Failed(String),
    Unmet(String),
    /// It was done, and what it gave could not be read.
    Unread(String),
    /// It may or may not have had its effect.
    Unknown(String),
    /// As `Unknown`, and it may still be running, so that not even a safe write can be repeated.
    Unseen(String),
    /// The supervisor could not judge it. That is never a reason to take a route.
    Error(String),
}

impl Run {
    pub(super) fn proceed(&mut self) {
        if matches!(self.phase, Phase::Running(_) | Phase::Ended(_)) || self.has_active_children() {
            return;
        }
        if let Some(why) = self.denial.take() {
            return self.end(End::Denied(why));
        }
        if let Some(why) = self.aborting.take() {
            return self.end(End::Aborted(why));
        }
        if let Some(cause) = self.interruption {
            if matches!(self.phase, Phase::Rolling) {
                self.roll_on();
            }
            if !matches!(self.phase, Phase::Arriving(_) | Phase::Stopped(_)) {
                self.abandon_attempt(&format!("the run was interrupted: {}", cause.explanation()));
                self.phase = Phase::Due;
            }
            return;
        }
        for moves in 0.. {
            let moved = match self.phase {
                Phase::Due if moves > MOST_MOVES => {
                    Err("it has gone round in circles without doing anything".into())
                }
                Phase::Arriving(index) => {
                    self.arrive(index);
                    Ok(())
                }
                Phase::Due => self.begin_attempt(),
                Phase::Continuing => self.continue_attempt(),
                Phase::Rolling => match self.roll_on() {
                    true => Ok(()),
                    false => return,
                },
                _ => return,
            };
            if let Err(why) = moved {
                self.stop(why, OnResume::NewAttempt);
            }
        }
    }

    fn arrive(&mut self, index: usize) {
        self.abandon_attempt("the run left the step");
        self.children.release();
        self.arrivals += 1;
        self.frame.current = index;
        self.frame.visit = Visit::default();
        self.phase = Phase::Due;
        let Some(most) = self.step().max_visits else { return };
        if self.frame.visits[index] < most {
            self.frame.visits[index] += 1;
            self.frame.ran_out.clear();
            return;
        }
        let why = format!("it has used all {most} of its visits");
        // Coming back with no budget spent on the way would go on for ever.
        let circling = !self.frame.ran_out.insert(index);
        if circling || !self.take_route(Route::Failure) {
            self.stop_failed(why, OnResume::StayStopped);
        }
    }

    fn begin_attempt(&mut self) -> Result<(), String> {
        self.abandon_attempt("a new attempt began");
        let runbook = self.frame.runbook.clone();
        let step = &runbook.steps[self.frame.current];
        self.attempt = Attempt { number: self.next_number(&step.id), ..Attempt::default() };
        match &step.action {
            Action::End(ending) => {
                let body = step.body.as_deref().map(|body| self.values().prose(body));
                self.record_attempt(step, (*ending).into()).detail = body;
                self.leave(*ending);
                Ok(())
            }
            Action::Choose(options) => self.choose(options),
            _ if self.has_waves() => self.begin_waves(step),
            _ => self.prepare(step),
        }
    }

    fn choose(&mut self, options: &[Choice]) -> Result<(), String> {
        if options.iter().all(|option| option.when.is_none()) {
            let options =
                options.iter().map(|option| self.values().prose(option.label())).collect();
            self.phase = Phase::Asking(Question::Choice { options });
            return Ok(());
        }
        for (n, option) in options.iter().enumerate() {
            if option.when.as_ref().map_or(Ok(true), |when| self.values().holds(when))? {
                self.take_option(n, option);
                return Ok(());
            }
        }
        Err("no option applies".into())
    }

    pub(super) fn take_option(&mut self, n: usize, option: &Choice) {
        let (runbook, label) = (self.frame.runbook.clone(), self.values().prose(option.label()));
        let step = &runbook.steps[self.frame.current];
        self.record_attempt(step, StepOutcome::Success).detail = Some(label);
        self.take_route(Route::Option(n));
    }

    fn prepare(&mut self, step: &Step) -> Result<(), String> {
        if let (Some(items), None) = (&step.for_each, &self.frame.visit.items) {
            self.frame.visit.items = Some(self.values().items(items)?);
        }
        if step.for_each.is_some() && self.current_item().is_none() {
            self.frame.captures.remove(&step.id);
            self.record_attempt(step, StepOutcome::Success).detail =
                Some("the list is empty".into());
            self.follow_next();
            return Ok(());
        }
        let work = self.render_work()?;
        if step.is_gated() && !self.gates_each_call() {
            self.ask_approval(work);
        } else {
            self.attempt.work = Some(work);
            self.phase = Phase::Continuing;
        }
        Ok(())
    }

    pub(super) fn ask_approval(&mut self, work: Work) {
        let evidence = self.step().recheck.iter().map(|id| self.evidence(id)).collect();
        self.attempt.work = Some(work.clone());
        self.phase = Phase::Asking(Question::Approval { work: Box::new(work), evidence });
    }

    pub(super) fn render_work(&self) -> Result<Work, String> {
        let visit = &self.frame.visit;
        let items = visit.items.as_ref().map(|items| &items[visit.items_done..]);
        Work::render(self.step(), self.values(), items)
    }

    fn evidence(&self, id: &str) -> Evidence {
        let step = self.frame.index_of(id).map(|index| &self.frame.runbook.steps[index]);
        Evidence {
            step: id.to_owned(),
            title: step
                .and_then(|step| step.title.as_deref())
                .map(|title| self.values().prose(title)),
            output: self.frame.outputs.get(id).cloned().flatten(),
        }
    }

    /// Takes the current step's outcome: to its next item, another attempt, a route or a stop.
    pub(super) fn conclude(&mut self, outcome: Outcome) {
        let runbook = self.frame.runbook.clone();
        let step = &runbook.steps[self.frame.current];
        let entry = match self.attempt.entry {
            Some(entry) => entry,
            None => self.begin_entry(step),
        };
        self.close_entry(entry, step, &outcome);
        let has_begun = match step.action.is_command() {
            true => {
                self.attempt.has_open_item
                    && !matches!(self.steps[entry].exit, Some(Exit::NotStarted(_)))
            }
            // An agent's writes are noted as they are permitted.
            false => {
                !self.is_for_agent() || !matches!(outcome, Outcome::Failed(_) | Outcome::Unknown(_))
            }
        };
        self.note_outcome(&outcome, has_begun);
        // A task that was cut short gave no values, and an earlier attempt's must not stand in.
        if !step.action.is_command()
            && step.inner().is_none()
            && matches!(outcome, Outcome::Failed(_) | Outcome::Unknown(_))
        {
            self.frame.captures.remove(&step.id);
        }
        let was_done = matches!(
            outcome,
            Outcome::Success | Outcome::Unmet(_) | Outcome::Unread(_) | Outcome::Error(_)
        );
        let is_made = was_done && is_doubt(step);
        self.frame.has_made_write |= is_made || self.attempt.has_made_write;
        // An item that succeeded is not gone back to.
        self.attempt.has_made_write |= is_made && !matches!(outcome, Outcome::Success);
        match outcome {
            Outcome::Success => self.succeed(entry),
            Outcome::Unseen(why) => self.stop(why, OnResume::Refuse),
            Outcome::Unknown(why) if is_doubt(step) => self.stop(why, OnResume::Refuse),
            Outcome::Failed(why) | Outcome::Unknown(why) => self.fail(why, true, Route::Failure),
            // Repeating a write that worked would not make its check true.
            Outcome::Unmet(why) => self.fail(why, !step.writes(), unmet_route(step)),
            Outcome::Unread(why) => self.fail(why, !is_doubt(step), Route::Failure),
            Outcome::Error(why) => self.stop(why, OnResume::NewAttempt),
        }
    }

    fn succeed(&mut self, entry: usize) {
        self.count_item(entry);
        if self.current_item().is_none() {
            return self.follow_next();
        }
        self.steps[entry].outcome = StepOutcome::Running;
        self.pause =
            self.step().delay.as_ref().map(|delay| Deadline::after(self.now, delay.length()));
        let patience =
            self.pause.map(|it| it.remaining(self.now)).unwrap_or_default() + self.gate_timeout();
        if let Some(approval) = &mut self.attempt.approval {
            approval.goes_stale = Some(Deadline::after(self.now, patience));
        }
        self.phase = Phase::Continuing;
    }

    pub(super) fn count_item(&mut self, entry: usize) {
        if std::mem::take(&mut self.attempt.has_open_item) && self.current_item().is_some() {
            let captures = self.frame.captures.get(&self.step().id).into_iter().flatten();
            let lengths = captures.filter_map(|(name, value)| match value {
                Value::List(items) => Some((name.clone(), items.len())),
                _ => None,
            });
            self.frame.visit.gathered = lengths.collect();
            self.frame.visit.items_done += 1;
            self.frame.visit.change = None;
            self.steps[entry].items.iter_mut().for_each(|items| items.done += 1);
        }
    }

    pub(super) fn fail(&mut self, why: String, may_retry: bool, route: Route) {
        self.frame.visit.failures += 1;
        self.frame.visit.failed.clear();
        if may_retry && self.frame.visit.failures < self.step().max_attempts() {
            self.pause = Some(Deadline::after(self.now, self.step().retry_delay()));
            self.phase = Phase::Due;
        } else if !self.take_route(route) {
            self.stop_failed(why, OnResume::NewAttempt);
        }
    }

    /// With `auto_undo`, a failure that has no route ends the run, unless a person has a hand in it.
    fn stop_failed(&mut self, why: String, on_resume: OnResume) {
        let is_unattended = self.interruption.is_none() && self.aborting.is_none();
        if is_unattended && self.undoes_itself() && !self.undo_plan().pieces.is_empty() {
            return self.end(End::Failed(why));
        }
        self.stop(why, on_resume);
        if let Phase::Stopped(stop) = &mut self.phase {
            // A command that we cut short has not failed.
            stop.is_failure = self.aborting.is_none()
                && !matches!(
                    self.interruption,
                    Some(Cause::Signal | Cause::ExecutorLost | Cause::JournalFailed)
                );
        }
    }

    pub(super) fn follow_next(&mut self) {
        match self.take_route(Route::Next) {
            true => {}
            false if self.frame.is_piece => self.finish_piece(),
            false if self.frame.runbook.is_block => self.leave(Ending::Success),
            false => self.stop("no step follows it".into(), OnResume::StayStopped),
        }
    }

    fn take_route(&mut self, route: Route) -> bool {
        self.give_lists(route);
        self.leave_by(self.frame.current, route)
    }

    /// Sets `succeeded` and `failed`, as a `for_each` step is left by `route`.
    fn give_lists(&mut self, route: Route) {
        let (step, visit) = (self.step(), &self.frame.visit);
        if step.for_each.is_none() {
            return;
        }
        let (mut succeeded, mut failed) = (Vec::new(), Vec::new());
        for child in self.items().filter_map(|(.., child)| child) {
            if child.state == ItemState::Succeeded { &mut succeeded } else { &mut failed }
                .push(child.item.clone());
        }
        succeeded.extend(visit.items.iter().flatten().take(visit.items_done).cloned());
        failed.extend(self.current_item().filter(|_| route != Route::Next).map(String::from));
        let lists = [(SUCCEEDED, succeeded), (FAILED, failed)]
            .into_iter()
            .filter(|(name, _)| !step.capture.contains_key(*name));
        let lists = Vec::from_iter(lists.map(|(name, list)| (name.into(), Value::List(list))));
        self.frame.captures.entry(step.id.clone()).or_default().extend(lists);
    }

    /// False if the step at `index` has no such route.
    pub(super) fn leave_by(&mut self, index: usize, route: Route) -> bool {
        let runbook = self.frame.runbook.clone();
        let routes = runbook.routes(index);
        let Some((_, target)) =
            routes.into_iter().find(|(written, _)| *written == route && !self.frame.is_piece)
        else {
            return false;
        };
        self.routes_taken.insert((self.path(&runbook.steps[index].id), route));
        match self.frame.index_of(target) {
            Some(next) => self.phase = Phase::Arriving(next),
            None => self.stop(format!("there is no step `{target}`"), OnResume::StayStopped),
        }
        true
    }

    pub(super) fn stop(&mut self, why: String, on_resume: OnResume) {
        let on_resume = match on_resume {
            OnResume::NewAttempt if self.attempt.has_made_write && self.attempt.entry.is_some() => {
                OnResume::AfterResolve
            }
            other => other,
        };
        // Overruling a gated step that never began would be a way round its gate.
        let resolvable = !self.step().is_gated() || self.attempt.entry.is_some();
        let gate = resolvable.then(|| match on_resume {
            OnResume::Refuse => self.doubt(why.clone()),
            _ => self.gate_at_stop(Question::Stop { why: why.clone() }),
        });
        if !resolvable {
            self.abandon_attempt(&why);
        }
        if let Some(entry) = self.attempt.entry.map(|entry| &mut self.steps[entry])
            && entry.outcome == StepOutcome::Running
        {
            entry.outcome = StepOutcome::Interrupted;
        }
        self.attempt.approval = None;
        self.phase = Phase::Stopped(Stop { why, gate, on_resume, is_failure: false });
    }

    pub(super) fn doubt(&mut self, why: String) -> Box<Gate> {
        let sent = self.sent_in_doubt();
        self.gate_at_stop(Question::Doubt { why, sent })
    }

    fn gate_at_stop(&self, question: Question) -> Box<Gate> {
        let nonce = format!("{}.{}", self.events, self.resolutions.len());
        self.gate(question, &nonce, Default::default(), None)
    }

    pub(super) fn next_number(&self, step: &str) -> u32 {
        self.numbers.get(&self.path(step)).map_or(1, |last| last + 1)
    }

    /// Adds an attempt of `step` to the history, under its next number.
    pub(super) fn record_attempt(&mut self, step: &Step, outcome: StepOutcome) -> &mut StepReport {
        let number = self.next_number(&step.id);
        let path = self.path(&step.id);
        self.numbers.insert(path.clone(), number);
        self.steps.push_mut(StepReport::new(path, step, number, outcome, self.now.wall))
    }

    /// Marks the current attempt as begun.
    pub(super) fn begin_entry(&mut self, step: &Step) -> usize {
        let work = self.attempt.work.clone();
        self.record_attempt(step, StepOutcome::Running).describe(work.as_ref());
        *self.attempt.entry.insert(self.steps.len() - 1)
    }

    pub(super) fn close_entry(&mut self, entry: usize, step: &Step, outcome: &Outcome) {
        let (outcome, why) = match outcome {
            Outcome::Success => (StepOutcome::Success, None),
            Outcome::Unmet(why) => (StepOutcome::Unmet, Some(why)),
            Outcome::Unknown(why) if is_doubt(step) => (StepOutcome::InDoubt, Some(why)),
            Outcome::Unseen(why) => (StepOutcome::InDoubt, Some(why)),
            Outcome::Failed(why)
            | Outcome::Unread(why)
            | Outcome::Unknown(why)
            | Outcome::Error(why) => (StepOutcome::Failed, Some(why)),
        };
        let entry = &mut self.steps[entry];
        (entry.outcome, entry.detail, entry.ended_at) =
            (outcome, why.cloned(), Some(self.now.wall));
    }
}

pub(super) fn is_doubt(step: &Step) -> bool {
    step.writes() && !step.idempotent
}

pub(super) fn unmet_route(step: &Step) -> Route {
    if step.on_unmet.is_some() { Route::Unmet } else { Route::Failure }
}
