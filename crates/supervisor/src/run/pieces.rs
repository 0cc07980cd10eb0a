//! Setting one step aside with its values, and doing it on its own.

use std::sync::Arc;

use runbooks_record::{Ending, Name, Runbook, Step};

use super::describe::EVIDENCE_BYTES;
use super::{Attempt, End, Frame, Phase, Run};
use crate::{Frozen, Piece, PieceKind};

impl Run {
    /// Takes only the values that `step` reads, so that a long list is not copied for each of its items.
    pub(super) fn set_aside(&self, step: &Step, kind: PieceKind, item: Option<&str>) -> Piece {
        let (frame, mut values) = (&self.frame, Frozen::default());
        let list = step.list_names().filter(|_| kind != PieceKind::Item).cloned();
        for name in frame.runbook.names_for(step).into_iter().chain(list) {
            match name {
                Name::Param(name) => values
                    .params
                    .extend(frame.params.get(&name).cloned().map(|value| (name, value))),
                Name::Captured { step, name } => {
                    if let Some(value) =
                        frame.captures.get(&step).and_then(|captures| captures.get(&name))
                    {
                        values.captures.entry(step).or_default().insert(name, value.clone());
                    }
                }
                _ => {}
            }
        }
        let undo = step.undo.iter().filter_map(|id| frame.runbook.step(id));
        for id in undo.chain([step]).flat_map(|step| &step.recheck) {
            if let Some(Some(printed)) = frame.outputs.get(id) {
                let start =
                    printed.ceil_char_boundary(printed.len().saturating_sub(EVIDENCE_BYTES));
                values.printed.insert(id.clone(), printed[start..].into());
            }
        }
        (values.run, values.item) =
            (frame.run.clone(), item.map(String::from).or(frame.item.clone()));
        Piece { step: self.path(&step.id), kind, values, caution: None }
    }

    /// Goes to the next of the run's pieces, if there is one.
    pub(super) fn begin_piece(&mut self) -> bool {
        let Some(piece) = self.start.pieces.get(self.pieces_done) else { return false };
        let record = self.start.record.amended(&self.start.amendments);
        let Some((runbook, index)) = record.runbook().locate(&piece.step) else { return false };
        let Frozen { run, item, params, captures, printed } = piece.values.clone();

        let mut frame = Frame::new(alone(runbook, index, piece), run, params);
        frame.prefix = piece.step.trim_end_matches(|c| c != '/').into();
        frame.captures.extend(captures);
        frame.outputs.extend(printed.into_iter().map(|(id, printed)| (id, Some(printed))));
        self.frame = Frame { item, current: index, is_piece: true, ..frame };
        (self.attempt, self.phase) = (Attempt::default(), Phase::Arriving(index));
        true
    }

    pub(super) fn finish_piece(&mut self) {
        if let Some(piece @ Piece { kind: PieceKind::UndoItems(items), .. }) = self.piece() {
            let left = self.still_to_undo(items.clone());
            let left = (!left.is_empty())
                .then(|| Piece { kind: PieceKind::UndoItems(left), ..piece.clone() });
            self.passed_over.extend(left);
        }
        self.pieces_done += 1;
        if !self.begin_piece() {
            self.end(match self.passed_over.is_empty() {
                true => End::Terminal(Ending::Success),
                false => End::Failed("it went on without the items that failed".into()),
            });
        }
    }

    /// The write that is being undone.
    pub fn is_undoing(&self) -> Option<&str> {
        if let PieceKind::Undo(write) = &self.start.pieces.get(self.pieces_done)?.kind {
            Some(write)
        } else {
            None
        }
    }

    pub(crate) fn pieces_done(&self) -> &[Piece] {
        &self.start.pieces[..self.pieces_done]
    }

    /// The piece whose own step is the current one.
    pub(super) fn piece(&self) -> Option<&Piece> {
        self.start.pieces.get(self.pieces_done).filter(|_| self.frame.is_piece)
    }
}

/// `runbook`, with the step at `index` as `piece` does it. Its list and its routes were the parent's.
fn alone(runbook: &Arc<Runbook>, index: usize, piece: &Piece) -> Arc<Runbook> {
    if piece.kind != PieceKind::Item && piece.caution.is_none() {
        return runbook.clone();
    }
    let mut changed = Runbook::clone(runbook);
    let step = &mut changed.steps[index];
    step.requires_approval |= piece.caution.is_some();
    if piece.kind == PieceKind::Item {
        step.outer_item = runbook.constrains_item(step);
        (step.for_each, step.next, step.on_failure, step.on_unmet) = (None, None, None, None);
    }
    changed.into()
}
