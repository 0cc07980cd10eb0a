//! What of a run can be undone, and starting the run that does it.

use std::collections::{BTreeMap, HashSet};

use runbooks_record::{Code, Ending};

use super::{End, Phase, Run};
use crate::{
    Applied, Change, Made, OfItem, Piece, PieceKind, Refusal, Start, State, Stays, Triggered,
};

#[derive(Debug, Default)]
pub(super) enum Undoing {
    #[default]
    NotBegun,
    /// A person has aborted the run instead of letting `auto_undo` begin.
    Declined,
    By(String),
}

/// What undoing would do, newest first, and what it would leave.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) pieces: Vec<Piece>,
    /// For each step and reason, the items.
    stays: BTreeMap<(String, String), Vec<String>>,
    /// The point of no return that has been passed on the way back.
    point: Option<String>,
    /// A write has been passed that may have been one, so the next undo needs a person's yes.
    caution: Option<String>,
}

impl Plan {
    /// Without `is_whole`, only the changes of items that failed are looked at.
    fn add(&mut self, changes: &[Change], is_whole: bool, item: Option<&str>) {
        let mut newest = changes.iter().rev();
        while let Some(change) = newest.next() {
            let write = match change {
                Change::Items { step, items } => {
                    self.add_items(step, items, is_whole);
                    continue;
                }
                Change::Write(write) => write,
            };
            newest.by_ref().take(write.covers).for_each(drop);
            let why = match (write.made, &write.undo, &self.point) {
                _ if !is_whole => None,
                (Made::No, ..) => None,
                (Made::Partly, ..) => {
                    Some("it did not succeed, and may have changed something".into())
                }
                (Made::Yes, None, _) => Some("it has no undo".into()),
                (Made::Yes, Some(_), Some(point)) => {
                    Some(format!("`{point}` came after it, and cannot be undone"))
                }
                (Made::Yes, Some(undo), None) => {
                    self.push(undo.clone());
                    None
                }
            };
            if let Some(why) = why {
                self.stays
                    .entry((write.step.clone(), why))
                    .or_default()
                    .extend(item.map(String::from));
            }
            match write.made {
                Made::Yes if write.is_final => {
                    self.point.get_or_insert_with(|| write.step.clone());
                }
                // What a person did not see may still be on its way.
                Made::Partly | Made::No if write.is_final => {
                    self.caution = Some(format!(
                        "`{}` began and did not succeed. If it had its effect, this undo may do harm",
                        write.step
                    ));
                }
                _ => {}
            }
        }
    }

    /// Items are independent, so each has its own point of no return. Any of them is one for all that came before.
    fn add_items(&mut self, step: &str, items: &[OfItem<Change>], is_whole: bool) {
        let (mut undone, mut point, mut caution) = (Vec::new(), None, None);
        for OfItem { item, wave, run, has_succeeded, list } in items.iter().rev() {
            let mut own = Self {
                point: self.point.clone(),
                stays: std::mem::take(&mut self.stays),
                ..Self::default()
            };
            own.add(list, is_whole || !has_succeeded, Some(item));
            (self.stays, point, caution) =
                (own.stays, point.or(own.point), caution.or(own.caution));
            if !own.pieces.is_empty() {
                undone.push(OfItem {
                    item: item.clone(),
                    wave: *wave,
                    run: run.clone(),
                    has_succeeded: false,
                    list: own.pieces,
                });
            }
        }
        if !undone.is_empty() {
            self.push(Piece {
                step: step.into(),
                kind: PieceKind::UndoItems(undone),
                values: Default::default(),
                caution: None,
            });
        }
        (self.point, self.caution) = (self.point.take().or(point), self.caution.take().or(caution));
    }

    fn push(&mut self, mut piece: Piece) {
        self.caution.take().iter().for_each(|caution| warn(&mut piece, caution));
        self.pieces.push(piece);
    }

    /// The writes that it would undo.
    pub(super) fn undoable(&self) -> Vec<String> {
        let (mut all, mut seen) = (writes_of(&self.pieces), HashSet::new());
        all.retain(|step| seen.insert(*step));
        all.into_iter().map(String::from).collect()
    }

    pub(super) fn stays(&self) -> Vec<Stays> {
        let stays = self.stays.iter().map(|((step, why), items)| {
            let mut items = Vec::from_iter(items.iter().rev().cloned());
            items.dedup();
            Stays { step: step.clone(), items, why: why.clone() }
        });
        stays.collect()
    }
}

fn warn(piece: &mut Piece, caution: &str) {
    match &mut piece.kind {
        PieceKind::UndoItems(items) => {
            items
                .iter_mut()
                .filter_map(|item| item.list.first_mut())
                .for_each(|first| warn(first, caution));
        }
        _ => _ = piece.caution.get_or_insert_with(|| caution.into()),
    }
}

fn writes_of(pieces: &[Piece]) -> Vec<&str> {
    let of_one = |piece| match piece {
        &Piece { kind: PieceKind::Undo(ref write), .. } => vec![write.as_str()],
        Piece { kind: PieceKind::UndoItems(items), .. } => {
            // The item that got furthest has them in their order.
            let mut each = Vec::from_iter(items.iter().map(|item| writes_of(&item.list)));
            each.sort_by_key(|writes| std::cmp::Reverse(writes.len()));
            each.concat()
        }
        Piece { kind: PieceKind::Item, .. } => Vec::new(),
    };
    pieces.iter().flat_map(of_one).collect()
}

impl Run {
    /// As if the run ended now. After a success, only the items that failed are undone.
    pub(super) fn undo_plan(&self) -> Plan {
        let mut plan = Plan::default();
        if self.start.undoes.is_none() {
            plan.add(
                &self.changes,
                !matches!(self.phase, Phase::Ended(End::Terminal(Ending::Success))),
                None,
            );
            return plan;
        }
        plan.stays.extend(self.start.stays.iter().map(|it| {
            ((it.step.clone(), it.why.clone()), it.items.iter().rev().cloned().collect())
        }));
        plan.pieces.extend(self.passed_over.iter().cloned());
        let mut left = self.start.pieces.iter().skip(self.pieces_done).cloned();
        let has_written = self
            .callers
            .iter()
            .map(|(frame, _)| frame)
            .chain([&self.frame])
            .any(|frame| frame.has_made_write);
        match left.next() {
            Some(Piece { kind: PieceKind::UndoItems(items), step, values, caution }) => {
                let items = self.still_to_undo(items);
                plan.pieces.extend((!items.is_empty()).then_some(Piece {
                    kind: PieceKind::UndoItems(items),
                    step,
                    values,
                    caution,
                }));
            }
            // An undo is never made twice.
            Some(Piece { kind: PieceKind::Undo(write), step, .. })
                if has_written || self.has_busy_items() =>
            {
                plan.stays
                    .entry((write, format!("its undo `{step}` wrote, and did not come to its end")))
                    .or_default();
            }
            current => plan.pieces.extend(current),
        }
        plan.pieces.extend(left);
        plan
    }

    /// The writes that `runbooks undo` would undo, newest first.
    pub fn undoable(&self) -> Vec<String> {
        let is_ours = self.start.parent.is_none() && self.undone_by().is_none();
        if is_ours { self.undo_plan().undoable() } else { Vec::new() }
    }

    /// For an undo: the steps that its children do, in their order.
    pub fn undo_order(&self) -> impl Iterator<Item = &str> {
        let items = self.start.pieces.iter().filter_map(|piece| {
            if let PieceKind::UndoItems(items) = &piece.kind { Some(items) } else { None }
        });
        let longest = items.filter_map(|items| items.iter().max_by_key(|item| item.list.len()));
        longest.flat_map(|item| &item.list).map(|piece| &*piece.step)
    }

    /// The run that has taken over what was left to undo.
    pub fn undone_by(&self) -> Option<&str> {
        if let Undoing::By(run) = &self.undoing { Some(run) } else { None }
    }

    pub fn undoes_itself(&self) -> bool {
        self.start.record.runbook().auto_undo && self.start.origin.is_none()
    }

    /// Whether `auto_undo` has yet to begin. Until it does, the run keeps its lock.
    pub fn owes_undo(&self) -> bool {
        let is_awaited =
            matches!((&self.phase, &self.undoing), (Phase::Ended(_), Undoing::NotBegun));
        is_awaited && self.undoes_itself() && !self.undo_plan().pieces.is_empty()
    }

    /// Whether nothing stands in the way of that.
    pub fn is_undo_due(&self) -> bool {
        self.owes_undo() && self.in_doubt().is_none() && !self.children.has_any_to_close()
    }

    /// This run if a write of its own is in doubt, or else such a child.
    pub fn in_doubt(&self) -> Option<&str> {
        let has_own = self.last_doubt.is_some() || self.state() == State::InDoubt;
        self.children.in_doubt().or(has_own.then_some(&self.start.run))
    }

    /// Why it cannot be undone, even once it has ended.
    pub fn check_undo(&self) -> Result<(), Refusal> {
        let (run, refuse) = (&self.start.run, |why: String, fix: String| {
            Err(Refusal::NoUndo(Code::Undo.because(why, fix)))
        });
        let plan = self.undo_plan();
        if self.start.parent.is_some() {
            let origin = self.start.origin();
            refuse(
                format!("run {run} is an item of run {origin}, and is undone with it"),
                format!("use `runbooks undo {origin}`"),
            )
        } else if let Some(undo) = self.undone_by() {
            refuse(
                format!("run {undo} has taken on the undoing of run {run}"),
                format!("see `runbooks report {undo}`"),
            )
        } else if let Some(doubted) = self.in_doubt() {
            let fix = format!(
                "check the system, then use `runbooks resolve {doubted} --outcome success|failed --reason TEXT`"
            );
            refuse(
                format!(
                    "a write of run {doubted} is in doubt, and nothing is undone until a person says what it did"
                ),
                fix,
            )
        } else if plan.pieces.is_empty() {
            let stays = plan
                .stays()
                .into_iter()
                .map(|it| format!("; `{}` stays, since {}", it.step, it.why));
            let why = match (self.start.undoes.as_ref(), &self.phase) {
                (Some(undone), Phase::Ended(End::Terminal(_))) => {
                    format!("run {undone} has been undone, by run {run}")
                }
                (None, Phase::Ended(End::Terminal(Ending::Success))) => {
                    format!("run {run} succeeded, so there is nothing to undo")
                }
                _ => format!("there is nothing to undo in run {run}"),
            };
            refuse(why + &String::from_iter(stays), format!("see `runbooks report {run}`"))
        } else {
            Ok(())
        }
    }

    /// The run that an [`Event::UndoStarted`](crate::Event::UndoStarted) would begin.
    pub(super) fn undo_start(&self, run: &str, by: &str, caution: Option<&str>) -> Start {
        let (own, mut plan) = (&self.start, self.undo_plan());
        plan.pieces
            .first_mut()
            .zip(caution)
            .into_iter()
            .for_each(|(first, caution)| warn(first, caution));
        let mut start = Start {
            undoes: Some(own.origin().into()),
            params: own.params.clone(),
            locks: own.locks.clone(),
            groups: own.groups.clone(),
            trigger: own
                .trigger
                .as_ref()
                .map(|trigger| Triggered { kind: trigger.kind, payload: None }),
            stays: plan.stays(),
            ..own.linked(run, own.mode.owner, plan.pieces)
        };
        start.rules.operator = by.into();
        // It must be possible after the trigger has gone, or the Runner has been stopped.
        start.asked.caller = None;
        start.asked.offered.iter_mut().for_each(|offered| offered.trigger = None);
        start
    }

    pub(super) fn start_undo(
        &mut self,
        run: &str,
        by: &str,
        caution: Option<&str>,
    ) -> Result<Applied, Refusal> {
        self.check_undo()?;
        if self.state() != State::Ended || self.children.has_any_to_close() {
            return Err(Refusal::OutOfTurn);
        }
        let start = self.undo_start(run, by, caution);
        self.undoing = Undoing::By(run.into());
        Ok(Applied::Linked(start.into()))
    }
}
