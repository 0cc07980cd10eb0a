//! Running a block, or another runbook, as one step.

use runbooks_record::Ending;

use super::routing::Outcome;
use super::{Attempt, End, Frame, Phase, Run};
use crate::PieceKind;

impl Run {
    /// The steps inside have their own visits, rights and gates.
    pub(super) fn enter(&mut self) -> Result<(), String> {
        if self.step().is_gated() {
            self.check_approval(None).map_err(|why| why.to_string())?;
        }
        let (step, outer) = (self.step(), &self.frame);
        let mut inner = match (step.used(), step.block()) {
            (Some(used), _) => {
                // Its author took `run.dir` and `run.id` to be theirs alone, and its siblings run beside it.
                let is_item = self.piece().is_some_and(|piece| piece.kind == PieceKind::Item);
                let run = if is_item { &self.start.run } else { &outer.run };
                Frame::new(
                    used.record.runbook().clone(),
                    run.clone(),
                    self.values().params_for(used, |_| true)?,
                )
            }
            (_, Some(block)) => {
                let around = outer.captures.iter().filter(|(id, _)| block.step(id).is_none());
                let captures =
                    around.map(|(id, captures)| (id.clone(), captures.clone())).collect();
                Frame {
                    captures,
                    item: outer.item.clone(),
                    ..Frame::new(block.clone(), outer.run.clone(), outer.params.clone())
                }
            }
            (None, None) => return Err("it has no steps".into()),
        };
        inner.prefix = format!("{}/", self.path(&step.id));
        self.frame.visit.changes_before.get_or_insert(self.changes.len());
        let caller = (std::mem::replace(&mut self.frame, inner), std::mem::take(&mut self.attempt));
        self.callers.push(caller);
        self.phase = Phase::Arriving(0);
        Ok(())
    }

    /// A terminal ends the run, or the step that led to it.
    pub(super) fn leave(&mut self, ending: Ending) {
        let outputs = self.values().outputs();
        let Some((frame, attempt)) = self.callers.pop() else {
            self.outputs = outputs;
            return self.end(End::Terminal(ending));
        };
        let (runbook, terminal) = (&self.frame.runbook, &self.step().id);
        let outcome = match (ending, &self.steps[..]) {
            (Ending::Success, _) => Outcome::Success,
            (_, [.., last, _])
                if runbook.is_block
                    && let Some(why) = &last.detail =>
            {
                Outcome::Failed(format!("it ended at `{terminal}`, after `{}`: {why}", last.id))
            }
            _ if runbook.is_block => Outcome::Failed(format!("it ended at `{terminal}`, {ending}")),
            _ => {
                Outcome::Failed(format!("{} ended at `{terminal}`, {ending}", runbook.reference()))
            }
        };
        let has_made_write = std::mem::replace(&mut self.frame, frame).has_made_write;
        self.attempt = Attempt { has_made_write, ..attempt };
        self.frame.captures.insert(self.step().id.clone(), outputs);
        self.conclude(outcome);
    }

    /// A step's name in the run: its id, after those of the steps that lead to it.
    pub(super) fn path(&self, id: &str) -> String {
        format!("{}{id}", self.frame.prefix)
    }
}
