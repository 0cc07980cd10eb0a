//! Keeping account of a run's writes, each with what would undo it.

use runbooks_record::Value;

use super::Run;
use super::routing::Outcome;
use crate::{Change, Made, PieceKind, Write};

impl Run {
    /// Notes what the current step's outcome says of its write.
    pub(super) fn note_outcome(&mut self, outcome: &Outcome, has_begun: bool) {
        let step = self.step();
        match outcome {
            // The steps inside have noted their own.
            Outcome::Success if step.inner().is_some() && step.undo.is_some() => {
                self.note_write(Made::Yes)
            }
            _ if step.inner().is_some() || !step.writes() || !has_begun => {}
            Outcome::Success | Outcome::Unmet(_) | Outcome::Unread(_) | Outcome::Error(_) => {
                self.note_write(Made::Yes)
            }
            // Undoing a write that is safe to repeat is as if it had been made once more first.
            Outcome::Unknown(_) if step.idempotent => self.note_write(Made::Yes),
            Outcome::Failed(_) | Outcome::Unknown(_) | Outcome::Unseen(_) => {
                self.note_write(Made::Partly)
            }
        }
    }

    /// A person's word on the current step's write outweighs what was seen of it.
    pub(super) fn note_verdict(&mut self, had_effect: bool, was_in_doubt: bool) {
        let is_made =
            |index| matches!(&self.changes[index], Change::Write(write) if write.made == Made::Yes);
        match self.frame.visit.change {
            _ if had_effect => self.note_outcome(&Outcome::Success, true),
            Some(index) if was_in_doubt || is_made(index) => self.set_write(Made::No),
            _ => {}
        }
    }

    /// One item of one visit is one write, however many attempts it takes.
    pub(super) fn note_write(&mut self, made: Made) {
        let noted = self.frame.visit.change.map(|index| &self.changes[index]);
        if made == Made::Yes || !matches!(noted, Some(Change::Write(Write { made: Made::Yes, .. })))
        {
            self.set_write(made);
        }
    }

    fn set_write(&mut self, made: Made) {
        let (step, path) = (self.step(), self.path(&self.step().id));
        let undo = step
            .undo
            .as_ref()
            .and_then(|id| self.frame.runbook.step(id))
            .filter(|_| made == Made::Yes);
        let mut undo = undo
            .map(|undo| self.set_aside(undo, PieceKind::Undo(path.clone()), self.current_item()));
        // Of a list that gathers from every item, an item's undo has that item's part.
        for (name, value) in
            undo.iter_mut().filter_map(|undo| undo.values.captures.get_mut(&step.id)).flatten()
        {
            if let (Value::List(items), Some(earlier)) =
                (value, self.frame.visit.gathered.get(name))
            {
                items.drain(..items.len().min(*earlier));
            }
        }
        let is_final = step.risk().needs_gate() && step.undo.is_none();
        let index = *self.frame.visit.change.get_or_insert(self.changes.len());
        let covers = index - self.frame.visit.changes_before.unwrap_or(index);
        let write = Change::Write(Write { step: path, made, is_final, undo, covers });
        match self.changes.get_mut(index) {
            Some(noted) => *noted = write,
            None => self.changes.push(write),
        }
    }
}
