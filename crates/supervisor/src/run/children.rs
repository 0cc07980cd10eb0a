//! What a parent knows of its children, and what a child tells its parent.

use std::collections::{BTreeSet, HashMap};

use runbooks_record::Ending;

use super::{End, Phase, Run, Stop};
use crate::report::{ChildReport, StepOutcome};
use crate::{Change, Event, ItemState, Refusal, Standing, Start};

#[derive(Debug, Default)]
pub(super) struct Children {
    pub(super) all: Vec<Child>,
    by_run: HashMap<String, usize>,
    /// Those that are being driven.
    pub(super) active: BTreeSet<usize>,
    /// Those that have not ended, or are in doubt.
    unsettled: BTreeSet<usize>,
}

#[derive(Debug)]
pub(super) struct Child {
    pub(super) report: ChildReport,
    /// Its place in its step's list.
    pub(super) slot: usize,
    /// Its place in [`Run::changes`], and among the items there.
    pub(super) change: (usize, usize),
    /// Absent while it is being driven. Its changes are taken out.
    pub(super) standing: Option<Standing>,
    /// Its wave is over, so it will not be resumed.
    pub(super) is_released: bool,
}

impl Children {
    pub(super) fn index_of(&self, run: &str) -> Option<usize> {
        self.by_run.get(run).copied()
    }

    pub(super) fn add(&mut self, child: Child) -> usize {
        self.by_run.insert(child.report.run.clone(), self.all.len());
        self.all.push(child);
        self.all.len() - 1
    }

    pub(super) fn activate(&mut self, index: usize) {
        let child = &mut self.all[index];
        (child.standing, child.report.state, child.report.reason, child.report.ended_at) =
            (None, ItemState::Running, None, None);
        self.active.insert(index);
        self.unsettled.insert(index);
    }

    pub(super) fn release(&mut self) {
        self.unsettled.iter().for_each(|index| self.all[*index].is_released = true);
    }

    fn unsettled(&self) -> impl Iterator<Item = &Child> {
        self.unsettled.iter().map(|index| &self.all[*index])
    }

    pub(super) fn has_any_to_close(&self) -> bool {
        self.unsettled().any(|child| {
            child.is_released && child.standing.as_ref().is_none_or(|it| !it.has_ended)
        })
    }

    pub(super) fn in_doubt(&self) -> Option<&str> {
        self.unsettled()
            .find(|child| child.report.state == ItemState::InDoubt)
            .map(|child| &*child.report.run)
    }
}

impl Run {
    /// Every child that has begun, oldest first.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &ChildReport> + ExactSizeIterator {
        self.children.all.iter().map(|child| &child.report)
    }

    pub fn child(&self, run: &str) -> Option<&ChildReport> {
        self.children.index_of(run).map(|index| &self.children.all[index].report)
    }

    /// Each child that may have changed since it was last heard of, with the event that ends it if it is released.
    pub fn unsettled_children(&self) -> Vec<(String, Option<Event>)> {
        let run = &self.start.run;
        let why = match &self.phase {
            Phase::Ended(End::Aborted(why) | End::Denied(why)) => {
                format!("run {run} has ended: {why}")
            }
            Phase::Ended(_) => format!("run {run} has ended"),
            _ => format!("run {run} went on without it"),
        };
        let ending =
            |child: &Child| child.is_released.then(|| Event::Released { why: why.clone() });
        self.children.unsettled().map(|child| (child.report.run.clone(), ending(child))).collect()
    }

    /// For the children that are at work, once it has been aborted.
    pub fn abort_for_children(&self) -> Option<Event> {
        self.aborting
            .as_ref()
            .map(|why| Event::Released { why: format!("run {} has ended: {why}", self.start.run) })
    }

    pub fn has_children_to_close(&self) -> bool {
        self.children.has_any_to_close()
    }

    pub fn is_driving(&self, child: &str) -> bool {
        self.children.index_of(child).is_some_and(|index| self.children.active.contains(&index))
    }

    pub fn has_active_children(&self) -> bool {
        !self.children.active.is_empty()
    }

    /// Whether a child that is at rest stands otherwise than this run knows.
    pub fn is_news(&self, run: &str, head: &str) -> bool {
        let child = self.children.index_of(run).map(|index| &self.children.all[index]);
        child.is_some_and(|child| {
            child.standing.is_none() || child.report.head.as_deref() != Some(head)
        })
    }

    /// The run that `event` would begin, if any.
    pub fn linked_by(&self, event: &Event) -> Option<Start> {
        match event {
            Event::ItemStarted { item, run } => self.child_start(*item, run),
            Event::UndoStarted { run, by, caution } => {
                Some(self.undo_start(run, by, caution.as_deref()))
            }
            _ => None,
        }
    }

    pub(super) fn hear_of_child(
        &mut self,
        run: &str,
        head: &str,
        standing: &Standing,
    ) -> Result<(), Refusal> {
        let index =
            self.children.index_of(run).filter(|index| self.children.unsettled.contains(index));
        let index =
            index.filter(|_| !matches!(standing.state, ItemState::NotStarted | ItemState::Running));
        let (index, mut standing) = (index.ok_or(Refusal::OutOfTurn)?, standing.clone());
        self.note_changes(
            index,
            std::mem::take(&mut standing.changes),
            standing.state == ItemState::Succeeded,
        );

        self.children.active.remove(&index);
        if standing.has_ended && standing.state != ItemState::InDoubt {
            self.children.unsettled.remove(&index);
        }
        let child = &mut self.children.all[index];
        let report = &mut child.report;
        (report.state, report.at, report.reason) =
            (standing.state, standing.step.clone(), standing.reason.clone());
        (report.head, report.ended_at) =
            (Some(head.into()), report.ended_at.or(Some(self.now.wall)));
        child.standing = Some(standing);
        if !child.is_released {
            self.count_child(index);
        }
        Ok(())
    }

    pub(super) fn note_changes(&mut self, child: usize, changes: Vec<Change>, has_succeeded: bool) {
        let (change, place) = self.children.all[child].change;
        if let Some(entry) =
            self.attempt.entry.filter(|_| !changes.is_empty() && self.frame.visit.waves.is_some())
        {
            self.steps[entry].has_child_writes |= !self.children.all[child].is_released;
        }
        if let Change::Items { items, .. } = &mut self.changes[change] {
            (items[place].list, items[place].has_succeeded) = (changes, has_succeeded);
        }
    }

    /// The read-only steps of this run and its children that ran, and that analysis could not read.
    pub(super) fn unverified(&self) -> Vec<String> {
        let own = self.steps.iter().filter(|step| step.unverified).map(|step| &step.id);
        let of_children = self
            .children
            .all
            .iter()
            .flat_map(|child| &child.standing)
            .flat_map(|it| &it.unverified);
        BTreeSet::from_iter(own.chain(of_children)).into_iter().cloned().collect()
    }

    /// For its parent, when nobody is driving it.
    pub fn standing(&self) -> Standing {
        let state = match &self.phase {
            _ if self.in_doubt().is_some() => ItemState::InDoubt,
            Phase::Ended(End::Terminal(Ending::Success)) => ItemState::Succeeded,
            Phase::Ended(End::Terminal(_) | End::Failed(_))
            | Phase::Stopped(Stop { is_failure: true, .. }) => ItemState::Failed,
            Phase::Ended(End::Denied(_)) => ItemState::Denied,
            Phase::Ended(End::Aborted(_)) => ItemState::Aborted,
            _ => ItemState::Interrupted,
        };
        let reason = match &self.phase {
            Phase::Stopped(Stop { why, .. }) | Phase::Ended(End::Failed(why)) => Some(why.clone()),
            _ => self.reason(),
        };
        let is_undo = self.start.undoes.is_some();
        Standing {
            state,
            step: self.position(),
            reason,
            has_ended: matches!(self.phase, Phase::Ended(_)),
            can_resume: self.can_resume(),
            is_unmet: self.steps.last().is_some_and(|last| last.outcome == StepOutcome::Unmet),
            values: self
                .frame
                .captures
                .get(&self.step().id)
                .filter(|_| state == ItemState::Succeeded)
                .cloned()
                .unwrap_or_default(),
            changes: self.changes.clone(),
            left: if is_undo { self.undo_plan().pieces } else { Vec::new() },
            unverified: self.unverified(),
        }
    }

    pub(super) fn release(&mut self, why: &str) -> Result<(), Refusal> {
        match &self.phase {
            _ if self.start.parent.is_none() || self.aborting.is_some() => {
                return Err(Refusal::OutOfTurn);
            }
            Phase::Stopped(Stop { is_failure: true, why, .. }) => {
                self.end(End::Failed(why.clone()))
            }
            _ => {
                self.close_set();
                self.aborting = Some(why.into());
            }
        }
        Ok(())
    }
}
