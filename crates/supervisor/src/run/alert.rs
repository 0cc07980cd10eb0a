//! The alert that started a run, and the agent that did.

use jiff::Timestamp;

use super::describe::time;
use super::{Phase, Run};
use crate::{Change, Description, Look, Question, Refusal, State};

impl Run {
    /// A question that nobody need answer any more is withdrawn. Anything else is for a person to
    /// judge, who is told at the gate.
    pub(super) fn hear_of_alert(&mut self, resolved_at: Option<Timestamp>) -> Result<(), Refusal> {
        let is_news = |alert: &&mut runbooks_record::alert::Alert| {
            alert.resolved_at.is_some() != resolved_at.is_some()
        };
        self.start.asked.alert.as_mut().filter(is_news).ok_or(Refusal::OutOfTurn)?.resolved_at =
            resolved_at;
        let is_at_gate = self.state() == State::Waiting
            && self.open().is_some_and(|gate| {
                !matches!(gate.question, Question::Task { .. }) || !self.step().writes()
            });
        let is_idle = is_at_gate
            || (self.state() == State::Interrupted && matches!(self.phase, Phase::Stopped(_)));
        // A child leaves that to its parent, which knows what the other items have written.
        if resolved_at.is_some()
            && is_idle
            && !self.has_changed_anything()
            && self.start.parent.is_none()
        {
            self.deny("the alert resolved, and nothing had been written".into());
        }
        Ok(())
    }

    /// `has_written` counts an item from its start. At a gate, each child has said what it has done.
    fn has_changed_anything(&self) -> bool {
        let is_real = |change: &Change| match change {
            Change::Items { items, .. } => items.iter().any(|item| !item.list.is_empty()),
            _ => true,
        };
        (self.has_written && !self.is_at_set())
            || self.start.undoes.is_some()
            || self.changes.iter().any(is_real)
            || self.steps.iter().any(|step| step.is_write())
    }

    /// Puts why the run was started before all else that a person is told.
    pub(super) fn add_why_started(&self, it: &mut Description) {
        let (asked, rest) = (&self.start.asked, std::mem::take(&mut it.facts));
        if let Some(alert) = &asked.alert {
            it.add("alert", Look::Plain, alert.line());
            it.add("it says", Look::Output, alert.remarks());
            let news = |at| {
                format!("the alert stopped firing at {}, so this may no longer be needed", time(at))
            };
            it.add("resolved", Look::Caution, alert.resolved_at.map(news).unwrap_or_default());
        }
        if let Some(caller) = &asked.caller {
            let agent = caller
                .runner
                .as_ref()
                .map_or("an agent".into(), |name| format!("the Runner `{name}`"));
            it.add("chosen by", Look::Plain, format!("{agent}, in run {}", caller.run));
            it.add("reason", Look::Output, &caller.said);
        }
        it.facts.extend(rest);
    }
}

/// Whether a fact is one of those above, which a set of gates says once for all.
pub(super) fn is_about_the_start(label: &str) -> bool {
    matches!(label, "alert" | "it says" | "resolved" | "chosen by" | "reason")
}
