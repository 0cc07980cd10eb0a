//! What can be read from a run.

use std::collections::BTreeSet;

use jiff::Timestamp;
use runbooks_record::Route;

use super::{End, OnResume, Phase, Run, Stop};
use crate::report::{ApprovalReport, Outcome, Report, ResolutionReport, StepReport};
use crate::run::StepOutcome;
use crate::{Call, Cause, Deadline, Gate, Mode, Owner, Snapshot, Start, State, Work};

/// A run that keeps killing its node must not kill them all for ever.
const MOST_TAKEOVERS: u32 = 20;

impl Run {
    pub fn start(&self) -> &Start {
        &self.start
    }

    pub fn mode(&self) -> Mode {
        self.start.mode
    }

    pub fn started_at(&self) -> Timestamp {
        self.started_at.wall
    }

    pub fn ended_at(&self) -> Option<Timestamp> {
        self.ended_at
    }

    /// The time of the latest event.
    pub fn changed_at(&self) -> Timestamp {
        self.now.wall
    }

    /// Whether a command, a child or an agent has been started, and has not been accounted for.
    pub fn is_in_flight(&self) -> bool {
        let has_agent = self.attempt.task.as_ref().is_some_and(|task| task.has_begun);
        matches!(self.phase, Phase::Running(_))
            || self.has_active_children()
            || (has_agent && self.task_number().is_some())
    }

    /// When one of the service's runs next needs a worker, unless a person must act first.
    pub fn wake_at(&self) -> Option<Timestamp> {
        match &self.phase {
            _ if self.mode().owner != Owner::Service => None,
            _ if self.children.has_any_to_close() || self.is_undo_due() => Some(self.now.wall),
            Phase::Ended(_) | Phase::Stopped(_) => None,
            _ if self.is_in_flight() => Some(self.now.wall),
            Phase::Gated(_) => None,
            _ if self.interruption == Some(Cause::ExecutorLost)
                && self.resumes >= MOST_TAKEOVERS =>
            {
                None
            }
            _ => Some(self.pause.map_or(self.now.wall, |pause| pause.wall())),
        }
    }

    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Ended(_) => State::Ended,
            Phase::Stopped(Stop { on_resume: OnResume::Refuse, .. }) => State::InDoubt,
            Phase::Stopped(_) | Phase::Arriving(_) | Phase::Due | Phase::Continuing => {
                State::Interrupted
            }
            Phase::Gated(_) => State::Waiting,
            Phase::Asking(_)
            | Phase::Ready(_)
            | Phase::Running(_)
            | Phase::Working
            | Phase::Rolling => State::Running,
        }
    }

    /// The step that the run is at, or will go on at.
    pub fn position(&self) -> String {
        let index = match self.phase {
            Phase::Arriving(index) => index,
            _ => self.frame.current,
        };
        self.path(&self.frame.runbook.steps[index].id)
    }

    /// What awaits a person.
    pub fn open(&self) -> Option<&Gate> {
        match &self.phase {
            Phase::Gated(gate) => Some(gate),
            Phase::Stopped(stop) => stop.gate.as_deref(),
            _ => self.last_doubt.as_deref(),
        }
    }

    /// A run that has written keeps its lock until it ends, or its `auto_undo` takes it; another holds it only while driven.
    pub fn holds_lock(&self) -> bool {
        match self.state() {
            State::Ended => self.owes_undo(),
            State::Running | State::Waiting => true,
            State::Interrupted | State::InDoubt => self.has_written,
        }
    }

    /// The longest that what is in flight may take to stop.
    pub fn time_to_stop(&self) -> std::time::Duration {
        let inside = self.step().inner().into_iter().flat_map(|inner| inner.all_steps());
        inside.map(|(_, step)| step.time_to_stop()).fold(self.step().time_to_stop(), Ord::max)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interruption.is_some()
    }

    pub fn is_aborting(&self) -> bool {
        self.aborting.is_some()
    }

    /// Whether `resume` would get anywhere.
    pub fn can_resume(&self) -> bool {
        match &self.phase {
            Phase::Stopped(stop) => stop.on_resume == OnResume::NewAttempt,
            _ => self.state() == State::Interrupted,
        }
    }

    /// Whether it has stopped at a write that worked, which only `resolve` can get it past.
    pub fn would_repeat_a_write(&self) -> bool {
        matches!(self.phase, Phase::Stopped(Stop { on_resume: OnResume::AfterResolve, .. }))
    }

    /// The runbook that the current step is in.
    pub fn runbook(&self) -> &runbooks_record::Runbook {
        &self.frame.runbook
    }

    /// The `delay` that comes before the next effect.
    pub fn pause(&self) -> Option<Deadline> {
        self.pause
    }

    /// Failed attempts in this visit to the current step.
    pub fn failures(&self) -> u32 {
        self.frame.visit.failures
    }

    /// The length of the current `for_each` list.
    pub fn item_count(&self) -> Option<usize> {
        self.frame.visit.items.as_ref().map(Vec::len)
    }

    /// Whether the current attempt has already started a command.
    pub fn is_mid_attempt(&self) -> bool {
        self.attempt.entry.is_some()
    }

    /// What the current attempt consists of.
    pub fn work(&self) -> Option<&Work> {
        self.attempt.work.as_ref()
    }

    /// Every call that the current attempt has yet to make.
    pub fn calls(&self) -> Box<dyn Iterator<Item = Call> + '_> {
        let visit = &self.frame.visit;
        match &visit.items {
            Some(items) => Box::new(items[visit.items_done..].iter().filter_map(|item| {
                Call::render(self.step(), self.values().with_item(Some(item))).ok()
            })),
            None => Box::new(self.attempt.work.iter().filter_map(Work::call).cloned()),
        }
    }

    /// What was shown at the gate that the current attempt has passed.
    pub fn approved(&self) -> Option<&Snapshot> {
        self.attempt.approval.as_ref().map(|approval| &approval.snapshot)
    }

    /// The calls that the current attempt has made for its list since that gate.
    pub fn calls_made(&self) -> impl Iterator<Item = Call> {
        let (visit, first) =
            (&self.frame.visit, self.attempt.approval.as_ref().map_or(0, |it| it.first_item));
        let items = visit.items.iter().flatten().take(visit.items_done).skip(first);
        items.filter_map(|item| Call::render(self.step(), self.values().with_item(Some(item))).ok())
    }

    /// A title or body with its values filled in.
    pub fn prose(&self, prose: &str) -> String {
        self.values().prose(prose)
    }

    pub(crate) fn routes_taken(&self) -> &BTreeSet<(String, Route)> {
        &self.routes_taken
    }

    pub fn steps(&self) -> &[StepReport] {
        &self.steps
    }

    pub fn resolutions(&self) -> &[ResolutionReport] {
        &self.resolutions
    }

    pub fn approvals(&self) -> &[ApprovalReport] {
        &self.approvals
    }

    pub fn outcome(&self) -> Outcome {
        match &self.phase {
            Phase::Ended(End::Terminal(ending)) => (*ending).into(),
            Phase::Ended(End::Failed(_)) => Outcome::Failed,
            _ => Outcome::Incomplete,
        }
    }

    /// Why the run is incomplete.
    pub fn reason(&self) -> Option<String> {
        let id = self.position();
        match &self.phase {
            Phase::Ended(End::Aborted(why) | End::Denied(why)) if self.in_doubt().is_some() => {
                Some(format!("{why}; a write is still in doubt"))
            }
            Phase::Ended(End::Aborted(why) | End::Denied(why)) => Some(why.clone()),
            Phase::Ended(End::Failed(why)) => Some(format!("`{id}` failed: {why}")),
            Phase::Ended(End::Terminal(_)) => None,
            Phase::Stopped(Stop { why, on_resume: OnResume::Refuse, .. }) => {
                Some(format!("`{id}` is in doubt: {why}"))
            }
            Phase::Stopped(stop) => Some(format!("`{id}` stopped the run: {}", stop.why)),
            _ if self.interruption.is_none() => None,
            _ if self.is_just_settled() => Some(match self.mode().owner {
                Owner::Service => {
                    "a person has settled the last step, and the run is about to go on".into()
                }
                Owner::Operator | Owner::Parent => {
                    "a person has settled the last step, and the run waits to be resumed".into()
                }
            }),
            _ => self
                .interruption
                .map(|cause| format!("the run was interrupted: {}", cause.explanation())),
        }
    }

    /// Why it is at rest: its [`Self::reason`], or what the terminal that it reached says.
    pub fn why(&self) -> Option<String> {
        self.reason()
            .or_else(|| self.steps.last().filter(|last| last.kind == "end")?.detail.clone())
    }

    /// Whether the latest thing to happen was a person's word on a doubt or a stop.
    pub fn is_just_settled(&self) -> bool {
        let is_of_a_child = || {
            self.frame.visit.waves.is_some()
                && self.steps.last().is_some_and(|last| {
                    last.outcome == StepOutcome::Interrupted && last.detail.is_some()
                })
        };
        self.interruption == Some(Cause::Paused)
            && (self.resolutions.last().is_some_and(|last| last.who.at == self.now.wall)
                || is_of_a_child())
    }

    pub fn resumes(&self) -> u32 {
        self.resumes
    }

    /// Who last took the run up.
    pub fn resumed_by(&self) -> Option<&str> {
        self.resumed_by.as_deref()
    }

    /// What `run.id` gives the current step. If that is not the family's, it has a folder of that name in `run.dir`.
    pub fn own_folder(&self) -> Option<&str> {
        Some(&*self.frame.run).filter(|run| *run != self.start.origin())
    }

    pub(super) fn has_undos(&self) -> bool {
        self.start.record.all_steps().iter().any(|(_, step)| step.undo.is_some())
    }

    pub fn report(&self) -> Report {
        let (start, state) = (&self.start, self.state());
        Report {
            run: Some(start.run.clone()),
            reference: start.record.runbook().reference().to_string(),
            content_hash: Some(start.record.hash()),
            runner: start.runner.as_ref().map(|bundle| bundle.runner.name.clone()),
            runner_hash: start.runner.as_ref().map(|bundle| bundle.hash),
            owner: start.owner().map(String::from),
            trigger: start.trigger.as_ref().map(|trigger| trigger.kind),
            trigger_name: start.asked.trigger().map(String::from),
            alert: start.asked.alert.clone(),
            caller: start.asked.caller.clone(),
            pool: start.asked.offered.as_ref().and_then(|offered| offered.pool.clone()),
            no_node: None,
            profile: start.profile,
            confinement: Some(start.confinement.clone()),
            trust: Some(start.trust),
            outcome: self.outcome(),
            state: Some(state),
            step: Some(self.position()),
            reason: self.reason(),
            gate: self.open().cloned(),
            description: self.describe(),
            resumable: self.can_resume(),
            operator: start.rules.operator.clone(),
            params: start
                .parent
                .as_ref()
                .and(start.pieces.first())
                .map_or(&start.params, |piece| &piece.values.params)
                .clone(),
            locks: if self.holds_lock() { start.locks.clone() } else { Default::default() },
            started_at: Some(self.started_at.wall),
            ended_at: self.ended_at,
            writes: self.steps.iter().filter(|step| step.is_write()).cloned().collect(),
            unverified: self.unverified(),
            outputs: self.outputs.clone(),
            parent: start.parent.as_ref().map(|parent| parent.run.clone()),
            item: start.parent.as_ref().map(|parent| parent.item.clone()),
            children: self.children().cloned().collect(),
            not_started: self
                .items()
                .filter(|(.., child)| child.is_none())
                .map(|(item, ..)| item.into())
                .collect(),
            undoable: self.undoable(),
            stays: if start.parent.is_none() && self.has_undos() {
                self.undo_plan().stays()
            } else {
                Vec::new()
            },
            undoes: start.undoes.clone(),
            undone_by: self.undone_by().map(String::from),
            undo: None,
            steps: self.steps.clone(),
            calls: self.calls.clone(),
            usage: start.mode.proposer.is_contained().then_some(self.usage),
            approvals: self.approvals.clone(),
            resolutions: self.resolutions.clone(),
            folder: self.folder.clone(),
            warnings: [&start.warnings[..], &self.folder.warnings].concat(),
            refusals: Vec::new(),
        }
    }
}
