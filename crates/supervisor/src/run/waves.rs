//! A step whose items are child runs: which may start, and what their outcomes add up to.

use std::collections::{BTreeSet, VecDeque};

use runbooks_record::{Route, Step, Value, limits, text};

use super::children::Child;
use super::routing::{Outcome, unmet_route};
use super::{OnResume, Phase, Run, Stop};
use crate::report::{ChildReport, ItemsReport, StepOutcome};
use crate::values::Captures;
use crate::{
    Applied, Cause, Change, Deadline, Decision, ItemState, OfItem, Owner, Parent, Piece, PieceKind,
    Refusal, Start,
};

/// The items that a reason names.
const NAMED: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Waves {
    slots: Vec<Slot>,
    /// The first item of the next wave.
    next: usize,
    /// Of this wave, those still to start or to resume.
    due: VecDeque<usize>,
    /// Of this wave, those that have come to rest without succeeding.
    troubled: BTreeSet<usize>,
    /// How many more may fail, besides those.
    allowed: usize,
    succeeded: usize,
    /// A person has been shown its failures, so a resume tries those of this wave again.
    has_stopped: bool,
    /// Its place in [`Run::changes`].
    change: usize,
    /// The last decision on a set of gates, once for each of them.
    pub(super) decisions: Vec<(String, Decision)>,
}

#[derive(Debug)]
struct Slot {
    item: String,
    wave: usize,
    child: Option<usize>,
}

/// An item that may start now.
#[derive(Debug)]
pub struct DueItem<'a> {
    pub item: usize,
    /// Its child, if that has only to be resumed.
    pub run: Option<&'a str>,
}

impl Run {
    pub(super) fn has_waves(&self) -> bool {
        self.step().has_child_runs()
    }

    /// Begins an attempt, which goes on where the last one stopped.
    pub(super) fn begin_waves(&mut self, step: &Step) -> Result<(), String> {
        if self.frame.visit.waves.is_none() {
            self.frame.visit.waves = Some(self.lay_out(step)?);
            self.frame.captures.remove(&step.id);
            self.changes.push(Change::Items { step: self.path(&step.id), items: Vec::new() });
        }
        let entry = self.begin_entry(step);
        let Some(waves) = &mut self.frame.visit.waves else { return Ok(()) };
        let retries = std::mem::take(&mut waves.has_stopped);
        let standing = |slot: usize| self.children.all[waves.slots[slot].child?].standing.as_ref();
        let goes_on = |slot: &usize| {
            standing(*slot)
                .is_some_and(|it| it.can_resume && (retries || it.state != ItemState::Failed))
        };
        for slot in Vec::from_iter(waves.troubled.extract_if(.., goes_on)).into_iter().rev() {
            waves.due.push_front(slot);
        }
        self.steps[entry].items =
            Some(ItemsReport { done: waves.succeeded, total: waves.slots.len() });
        self.steps[entry].risk = step.highest_risk();
        self.phase = Phase::Rolling;
        Ok(())
    }

    fn lay_out(&self, step: &Step) -> Result<Waves, String> {
        let slot = |(item, wave)| Slot { item, wave, child: None };
        let (slots, allowed) = match (self.items_to_undo(), &step.for_each) {
            (Some(items), _) => {
                let waves = items.chunk_by(|one, next| one.wave == next.wave).zip(1..);
                (
                    waves
                        .flat_map(|(items, wave)| {
                            items.iter().map(move |it| (it.item.clone(), wave))
                        })
                        .map(slot)
                        .collect(),
                    0,
                )
            }
            (None, Some(source)) => {
                let items = self.values().distinct_items(source)?;
                let (waves, allowed) =
                    (step.waves_of(items.len()), step.failures_allowed(items.len()));
                (items.into_iter().zip(waves).map(slot).collect(), allowed)
            }
            (None, None) => return Err("it has no list".into()),
        };
        Ok(Waves { slots, allowed, change: self.changes.len(), ..Waves::default() })
    }

    fn items_to_undo(&self) -> Option<&[OfItem<Piece>]> {
        if let PieceKind::UndoItems(items) = &self.piece()?.kind { Some(items) } else { None }
    }

    pub(super) fn due_item(&self) -> Option<DueItem<'_>> {
        let waves = self
            .frame
            .visit
            .waves
            .as_ref()
            .filter(|_| matches!(self.phase, Phase::Rolling | Phase::Gated(_)))?;
        let is_leaving =
            self.interruption.is_some() || self.aborting.is_some() || self.denial.is_some();
        let item = *waves
            .due
            .front()
            .filter(|_| !is_leaving && self.children.active.len() < self.step().items_at_once())?;
        let run = waves.slots[item].child.map(|child| &*self.children.all[child].report.run);
        // One that has begun is seen through. One in doubt may be down, so it counts as failed.
        let may_begin = || {
            waves.troubled.len() <= waves.allowed && self.troubled(ItemState::Interrupted).is_none()
        };
        (run.is_some() || may_begin()).then_some(DueItem { item, run })
    }

    pub(super) fn child_start(&self, item: usize, run: &str) -> Option<Start> {
        let slot =
            self.frame.visit.waves.as_ref()?.slots.get(item).filter(|slot| slot.child.is_none())?;
        let (own, step) = (&self.start, self.step());
        let (pieces, undoes) = match self.items_to_undo() {
            Some(items) => (items[item].list.clone(), Some(items[item].run.clone())),
            None => {
                let caution = self.piece().and_then(|piece| piece.caution.clone());
                (
                    vec![Piece {
                        caution,
                        ..self.set_aside(step, PieceKind::Item, Some(&slot.item))
                    }],
                    None,
                )
            }
        };
        let undo = step.undo.iter().filter_map(|id| self.frame.runbook.step(id));
        let mut read = BTreeSet::from_iter(
            undo.chain([step]).filter_map(Step::inner).flat_map(|inner| inner.groups()),
        );
        read.extend(
            self.frame
                .runbook
                .names_for(step)
                .iter()
                .filter_map(|name| name.group().map(String::from)),
        );
        Some(Start {
            parent: Some(Parent { run: own.run.clone(), item: slot.item.clone() }),
            groups: read
                .into_iter()
                .filter_map(|name| Some((name.clone(), own.groups.get(&name)?.clone())))
                .collect(),
            undoes,
            ..own.linked(run, Owner::Parent, pieces)
        })
    }

    pub(super) fn start_item(&mut self, item: usize, run: &str) -> Result<Applied, Refusal> {
        let is_ours = |due: DueItem<'_>| {
            due.item == item
                && due.run.map_or(self.children.index_of(run).is_none(), |it| it == run)
        };
        if !self.due_item().is_some_and(is_ours)
            || self.pause.is_some_and(|pause| !pause.has_passed(self.now))
        {
            return Err(Refusal::OutOfTurn);
        }
        let (start, step) = (self.child_start(item, run), self.position());
        self.has_written |= self.step().highest_risk() > runbooks_record::Risk::ReadOnly;
        let waves = self.frame.visit.waves.as_mut().ok_or(Refusal::OutOfTurn)?;
        let Slot { item: name, wave, child } = &mut waves.slots[item];
        if let (None, Change::Items { items, .. }) = (&child, &mut self.changes[waves.change]) {
            let (report, change) = (
                ChildReport::new(run, step, name, *wave, self.now.wall),
                (waves.change, items.len()),
            );
            items.push(OfItem {
                item: name.clone(),
                wave: *wave,
                run: run.into(),
                has_succeeded: false,
                list: Vec::new(),
            });
            *child = Some(self.children.add(Child {
                report,
                slot: item,
                change,
                standing: None,
                is_released: false,
            }));
        }
        child.iter().for_each(|child| self.children.activate(*child));
        waves.due.pop_front();
        self.pause = None;
        Ok(start.map_or(Applied::Noted, |start| Applied::Linked(start.into())))
    }

    /// Takes in how a child of this wave now stands.
    pub(super) fn count_child(&mut self, index: usize) {
        let Child { slot, report, .. } = &self.children.all[index];
        let Some(waves) = &mut self.frame.visit.waves else { return };
        // One that was to be resumed has changed meanwhile.
        let mut resumed = waves.due.iter().take_while(|due| waves.slots[**due].child.is_some());
        if let Some(at) = resumed.position(|due| due == slot) {
            waves.due.remove(at);
        }
        if report.state == ItemState::Succeeded {
            waves.troubled.remove(slot);
            waves.succeeded += 1;
            let items = self.attempt.entry.and_then(|entry| self.steps[entry].items.as_mut());
            items.into_iter().for_each(|items| items.done = waves.succeeded);
        } else {
            waves.troubled.insert(*slot);
        }
        let denial =
            (report.state == ItemState::Denied).then(|| format!("for {}", in_words(report)));
        if denial.is_some()
            || self.open().is_some_and(|gate| gate.gates.iter().any(|it| it.run == report.run))
        {
            self.close_set();
        }
        self.denial = self.denial.take().or(denial);
        if matches!(self.phase, Phase::Stopped(Stop { on_resume: OnResume::Refuse, .. })) {
            (self.interruption, self.phase) = (Some(Cause::Paused), Phase::Rolling);
        }
    }

    /// Whether the step will fail, whatever becomes of the items that are under way.
    pub(super) fn is_bound_to_fail(&self) -> bool {
        let failed = self
            .all_troubled()
            .filter(|child| matches!(child.state, ItemState::Failed | ItemState::Aborted))
            .count();
        self.frame.visit.waves.as_ref().is_some_and(|waves| failed > waves.allowed)
    }

    fn troubled(&self, state: ItemState) -> Option<&ChildReport> {
        self.all_troubled().find(|child| child.state == state)
    }

    pub(super) fn all_troubled(&self) -> impl Iterator<Item = &ChildReport> {
        let waves = self.frame.visit.waves.iter();
        let children = waves
            .flat_map(|waves| waves.troubled.iter().filter_map(|slot| waves.slots[*slot].child));
        children.map(|child| &self.children.all[child].report)
    }

    /// Moves on while no child is being driven. False if the next move is not the run's own.
    pub(super) fn roll_on(&mut self) -> bool {
        let Some((waves, entry)) = self.frame.visit.waves.as_ref().zip(self.attempt.entry) else {
            return false;
        };
        let (runbook, interrupted) =
            (self.frame.runbook.clone(), self.troubled(ItemState::Interrupted));
        let (step, is_past_limit) =
            (&runbook.steps[self.frame.current], waves.troubled.len() > waves.allowed);
        // A person who has just said that a write failed has the step's failure at once, as in any run.
        let is_settled =
            self.interruption == Some(Cause::Paused) && is_past_limit && interrupted.is_none();
        if self.due_item().is_some() {
            return false;
        } else if let Some(child) = self.troubled(ItemState::InDoubt) {
            let why = format!("in run {}, for {}", child.run, in_words(child));
            self.close_entry(entry, step, &Outcome::Unseen(why.clone()));
            self.phase = Phase::Stopped(Stop {
                why,
                gate: None,
                on_resume: OnResume::Refuse,
                is_failure: false,
            });
        } else if self.interruption.is_some() && !is_settled {
            self.steps[entry].outcome = StepOutcome::Interrupted;
            return false;
        } else if let Some(child) = interrupted {
            self.stop(format!("for {}", in_words(child)), OnResume::NewAttempt);
        } else if is_past_limit {
            self.fail_waves(entry, step);
        } else if !self.next_wave() {
            let outcome = self.gather(step).map_or_else(Outcome::Error, |()| Outcome::Success);
            self.close_entry(entry, step, &outcome);
            match outcome {
                Outcome::Error(why) => self.stop(why, OnResume::StayStopped),
                _ => self.follow_next(),
            }
        }
        true
    }

    fn next_wave(&mut self) -> bool {
        self.children.release();
        let delay = self
            .step()
            .delay
            .as_ref()
            .filter(|_| self.items_to_undo().is_none())
            .map(|delay| delay.length());
        let Some(waves) = &mut self.frame.visit.waves else { return false };
        waves.allowed -= std::mem::take(&mut waves.troubled).len();
        let Some(wave) =
            waves.slots[waves.next..].chunk_by(|one, next| one.wave == next.wave).next()
        else {
            return false;
        };
        self.pause = delay.filter(|_| waves.next > 0).map(|delay| Deadline::after(self.now, delay));
        waves.due = (waves.next..waves.next + wave.len()).collect();
        waves.next += wave.len();
        true
    }

    fn fail_waves(&mut self, entry: usize, step: &Step) {
        let failed = Vec::from_iter(
            self.items()
                .filter_map(|(.., child)| child.filter(|it| it.state != ItemState::Succeeded)),
        );
        let mut named = Vec::from_iter(failed.iter().take(NAMED).map(|child| in_words(child)));
        named.extend((failed.len() > NAMED).then(|| format!("and {} more", failed.len() - NAMED)));
        let total = self.items().count();
        let allowed = match step.failures_allowed(total) {
            allowed @ 1.. if self.items_to_undo().is_none() => format!(", and only {allowed} may"),
            _ => String::new(),
        };
        let why =
            format!("{} of {total} items failed{allowed}: {}", failed.len(), named.join("; "));
        let standing = |child: &ChildReport| {
            self.children.all[self.children.index_of(&child.run)?].standing.as_ref()
        };
        let (outcome, route) =
            match self.all_troubled().all(|child| standing(child).is_some_and(|it| it.is_unmet)) {
                true if step.inner().is_none() => (Outcome::Unmet(why.clone()), unmet_route(step)),
                _ => (Outcome::Failed(why.clone()), Route::Failure),
            };
        // What cannot be gathered is missing for whichever step reads it.
        let _ = self.gather(step);
        self.frame.visit.waves.iter_mut().for_each(|waves| waves.has_stopped = true);
        self.close_entry(entry, step, &outcome);
        self.fail(why, false, route);
    }

    /// A person counts the step as a success so far: it goes on without the items that stopped it.
    pub(super) fn overrule_items(&mut self) {
        self.children.release();
        self.frame.visit.waves.iter_mut().for_each(|waves| waves.troubled.clear());
        self.phase = Phase::Due;
    }

    /// As over any list, a list gathers from every item and another value keeps the last. A used
    /// runbook's outputs all become lists.
    fn gather(&mut self, step: &Step) -> Result<(), String> {
        let (mut gathered, slots) =
            (Captures::new(), self.frame.visit.waves.iter().flat_map(|waves| &waves.slots));
        let outputs = step.used().into_iter().flat_map(|used| used.record.runbook().outputs.keys());
        gathered.extend(outputs.map(|name| (name.clone(), Value::List(Vec::new()))));
        let given = slots
            .filter_map(|slot| self.children.all[slot.child?].standing.as_ref())
            .flat_map(|it| &it.values);
        for (name, value) in given {
            match (gathered.get_mut(name), value) {
                (Some(Value::List(all)), Value::List(more)) => all.extend_from_slice(more),
                (Some(Value::List(all)), one) => all.push(one.to_string()),
                _ => drop(gathered.insert(name.clone(), value.clone())),
            }
        }
        let is_too_long = |list: &[String]| {
            list.len() > limits::REPEATS
                || list.iter().map(String::len).sum::<usize>() > limits::VALUE_BYTES
        };
        let past = Vec::from_iter(
            gathered
                .extract_if(.., |_, value| matches!(value, Value::List(list) if is_too_long(list))),
        );
        self.frame.captures.insert(step.id.clone(), gathered);
        past.first().map_or(Ok(()), |(name, _)| {
            Err(format!("`{name}` is past the limit of 10,000 items or 1 MiB"))
        })
    }

    /// The current step's items, if they are child runs: each with its wave, and its child once it has one.
    pub fn items(&self) -> impl Iterator<Item = (&str, usize, Option<&ChildReport>)> {
        let slots = self.frame.visit.waves.iter().flat_map(|waves| &waves.slots);
        slots.map(|slot| {
            (&*slot.item, slot.wave, slot.child.map(|child| &self.children.all[child].report))
        })
    }

    pub fn wave_of(&self, item: usize) -> usize {
        self.frame
            .visit
            .waves
            .as_ref()
            .and_then(|waves| waves.slots.get(item))
            .map_or(1, |slot| slot.wave)
    }

    /// Of an undo's `items`, what its children have not done.
    pub(super) fn still_to_undo(&self, mut items: Vec<OfItem<Piece>>) -> Vec<OfItem<Piece>> {
        let slots = self.frame.visit.waves.iter().flat_map(|waves| &waves.slots);
        for (item, slot) in items.iter_mut().zip(slots) {
            if let Some(standing) =
                slot.child.and_then(|child| self.children.all[child].standing.as_ref())
            {
                item.list = standing.left.clone();
            }
        }
        items.retain(|item| !item.list.is_empty());
        items
    }

    /// Whether any child of the current step has written.
    pub(super) fn has_busy_items(&self) -> bool {
        let change = self.frame.visit.waves.as_ref().map(|waves| &self.changes[waves.change]);
        matches!(change, Some(Change::Items { items, .. }) if items.iter().any(|item| !item.list.is_empty()))
    }
}

fn in_words(child: &ChildReport) -> String {
    let (item, why) =
        (text::excerpt(&child.item), child.reason.as_deref().unwrap_or(child.state.word()));
    format!("{} at `{}`: {why}", text::shell_word(&item), child.at)
}
