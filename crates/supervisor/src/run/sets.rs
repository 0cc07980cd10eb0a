//! The gates of several children, put to a person as one.

use super::{Phase, Run};
use crate::approval::Bar;
use crate::report::Granted;
use crate::{
    Answer, Change, Deadline, Decision, Gate, GateSet, Member, Question, Refusal, Snapshot, Work,
};

impl Run {
    /// For its parent: the approval that this child waits for, and what it has changed so far.
    pub fn member(&self) -> Option<(Member, Vec<Change>)> {
        let gate = self.open().filter(|gate| self.awaits_approval() && gate.gates.is_empty())?;
        let member = Member {
            run: self.start.run.clone(),
            item: self.start.parent.as_ref()?.item.clone(),
            digest: gate.digest,
            step: gate.step.clone(),
            title: gate.title.clone(),
            risk: gate.risk,
            expires_at: gate.expires_at?,
            description: self.describe()?,
        };
        Some((member, self.changes.clone()))
    }

    /// Whether a child needs a person for something that its parent does not put to them.
    pub fn asks_apart(&self) -> bool {
        self.open().is_some_and(|gate| match gate.question {
            Question::Approval { .. } => !gate.gates.is_empty(),
            Question::Stop { .. } => false,
            _ => true,
        })
    }

    pub(super) fn gather_gates(&mut self, gates: &[(Member, Vec<Change>)]) -> Result<(), Refusal> {
        let is_leaving =
            self.interruption.is_some() || self.aborting.is_some() || self.denial.is_some();
        let active = |(member, _): &(Member, _)| {
            self.children.index_of(&member.run).filter(|it| self.children.active.contains(it))
        };
        let children: Option<Vec<usize>> = gates.iter().map(active).collect();
        let is_one_step = gates.iter().all(|(member, _)| member.step == gates[0].0.step);
        let children = children
            .filter(|_| self.has_active_children() && is_one_step && !is_leaving)
            .ok_or(Refusal::OutOfTurn)?;

        self.phase = Phase::Rolling;
        self.frame.visit.waves.iter_mut().for_each(|waves| waves.decisions.clear());
        for (child, (_, changes)) in children.into_iter().zip(gates) {
            self.note_changes(child, changes.clone(), false);
        }
        let members = Vec::from_iter(gates.iter().map(|(member, _)| member.clone()));
        let Some(first) = members.iter().min_by_key(|member| member.expires_at) else {
            return Ok(());
        };
        let left = first.expires_at.duration_since(self.now.wall).try_into().unwrap_or_default();
        let work = Work::Task {
            task: format!(
                "{}, for {}",
                first.step,
                runbooks_record::text::shell_line(&Vec::from_iter(
                    members.iter().map(|member| &*member.item)
                ))
            ),
        };
        let question = Question::Approval { work: work.into(), evidence: Vec::new() };
        let own =
            self.gate(question, "", Snapshot::default(), Some(Deadline::after(self.now, left)));
        self.phase = Phase::Gated(Box::new(Gate {
            digest: GateSet::of(&self.start.run, &members).digest(),
            step: first.step.clone(),
            title: first
                .title
                .clone()
                .filter(|_| members.iter().all(|member| member.title == first.title)),
            body: None,
            risk: first.risk,
            gates: members,
            ..*own
        }));
        Ok(())
    }

    pub(super) fn is_at_set(&self) -> bool {
        matches!(&self.phase, Phase::Gated(gate) if !gate.gates.is_empty())
    }

    pub(super) fn close_set(&mut self) {
        if self.is_at_set() {
            self.phase = Phase::Rolling;
        }
    }

    /// Each child judges the decision again for its own gate, when the driver passes it on.
    pub(super) fn decide_set(&mut self, gate: &Gate, decision: &Decision) -> Result<(), Refusal> {
        let (bar, granted, reason) = match &decision.answer {
            Answer::Deny { reason } => (Bar::Anyone, Granted::Denied, reason.clone()),
            _ => (Bar::Approver, Granted::Approved, None),
        };
        let accepted = self.start.rules.judge(&self.start.run, decision, bar, self.now.wall)?;
        self.record_approval(gate, decision, &accepted, granted, reason.clone());
        let set = Some(GateSet::of(&self.start.run, &gate.gates));
        let each = gate.gates.iter().map(|it| {
            (it.run.clone(), Decision { gate: it.digest, set: set.clone(), ..decision.clone() })
        });
        if let Some(waves) = &mut self.frame.visit.waves {
            waves.decisions = each.collect();
        }
        self.phase = Phase::Rolling;
        if granted == Granted::Denied {
            self.deny(super::with_reason(
                format!("{} denied `{}`", decision.by, gate.step),
                reason.as_deref(),
            ));
        }
        Ok(())
    }

    /// A decision on a set counts only for the gates in it, and only if their own parent showed them.
    pub(super) fn check_set(&self, decision: &Decision) -> Result<(), Refusal> {
        let is_ours = |set: &GateSet| {
            set.gates.contains(&decision.gate)
                && self.start.parent.as_ref().is_some_and(|parent| parent.run == set.run)
        };
        if decision.set.as_ref().is_none_or(is_ours)
            && !(decision.set.is_some() && self.is_at_set())
        {
            Ok(())
        } else {
            Err(Refusal::WrongGate)
        }
    }

    pub fn is_approved_in_set(&self) -> bool {
        self.attempt.approval.as_ref().is_some_and(|approval| approval.is_of_set)
    }

    /// The last decision on a set, for each child that was in it.
    pub fn decisions_to_pass_on(&self) -> &[(String, Decision)] {
        self.frame.visit.waves.as_ref().map_or(&[], |waves| &waves.decisions)
    }

    /// Ends the run once its children have come to rest.
    pub(super) fn deny(&mut self, why: String) {
        self.close_set();
        match self.has_active_children() {
            true => self.denial = Some(why),
            false => self.end(super::End::Denied(why)),
        }
    }

    /// Whether its children should stop once their commands have ended.
    pub fn is_winding_down(&self) -> bool {
        self.denial.is_some() || self.interruption.is_some()
    }
}
