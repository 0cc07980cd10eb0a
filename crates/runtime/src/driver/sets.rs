//! Putting children's questions to the operator: approvals in sets, and the rest one at a time.

use std::sync::atomic::Ordering;

use runbooks_record::Digest;
use runbooks_store::{Error, Ledger, unless_moot};
use runbooks_supervisor::{Change, Event, Member};

use super::relay::Waits;
use super::{Driver, Notice};

pub(super) struct Asked {
    gate: Digest,
    /// The child whose question it is. Absent for the run's own set.
    child: Option<Box<Ledger>>,
}

impl Driver<'_> {
    pub(super) fn put_questions(&mut self) -> Result<(), Error> {
        self.pass_on_decisions()?;
        self.let_gates_open();
        self.gather_gates()?;
        self.withdraw_question();
        self.show_question()?;
        self.listen()
    }

    fn pass_on_decisions(&mut self) -> Result<(), Error> {
        for (run, decision) in self.ledger.run().decisions_to_pass_on() {
            let child = self.children.at_work.get_mut(run);
            if let Some(child) = child
                .filter(|it| matches!(&it.waits, Waits::AtGate(at) if at.0.digest == decision.gate))
            {
                unless_moot(
                    self.ledger.store().ledger(run)?.record(&Event::Decided(decision.clone())),
                )?;
                child.waits = Waits::Nothing;
            }
        }
        Ok(())
    }

    /// No gate opens while a sibling is still on its way, so that none spends its time waiting for the set.
    fn let_gates_open(&mut self) {
        let children = &mut self.children.at_work;
        if children.values().all(|child| !matches!(child.waits, Waits::Nothing)) {
            for child in children.values_mut().filter(|child| matches!(child.waits, Waits::ToAsk)) {
                child.waits = Waits::Opening;
                child.may_ask.store(true, Ordering::SeqCst);
            }
        }
    }

    /// A set that is open never grows, since a person may be reading it. It shrinks if one of its gates is answered apart.
    fn gather_gates(&mut self) -> Result<(), Error> {
        let (run, children) = (self.ledger.run(), &self.children.at_work);
        let at_gate = |id: &str| match &children.get(id)?.waits {
            Waits::AtGate(at) => Some(&**at),
            _ => None,
        };
        let gates: Vec<&(Member, Vec<Change>)> = match run.open() {
            Some(set) => {
                let left =
                    Vec::from_iter(set.gates.iter().filter_map(|was| {
                        at_gate(&was.run).filter(|(it, _)| it.digest == was.digest)
                    }));
                if left.len() == set.gates.len() {
                    return Ok(());
                }
                left
            }
            None => {
                let is_opening =
                    children.values().any(|child| matches!(child.waits, Waits::Opening));
                let soonest = children
                    .keys()
                    .filter_map(|id| at_gate(id))
                    .min_by_key(|(member, _)| member.expires_at);
                let Some((first, _)) =
                    soonest.filter(|_| !is_opening && !run.is_winding_down() && !run.is_aborting())
                else {
                    return Ok(());
                };
                let in_order = run.items().filter_map(|(.., child)| at_gate(&child?.run));
                in_order.filter(|(member, _)| member.step == first.step).collect()
            }
        };
        let gathered = Event::GatesGathered { gates: gates.into_iter().cloned().collect() };
        unless_moot(self.ledger.record(&gathered))?;
        self.children.in_use.clear();
        self.notifier.announce(self.ledger.run());
        Ok(())
    }

    /// Tells the operator if what they were asked is no longer open. A set takes the place of any other question.
    pub(super) fn withdraw_question(&mut self) {
        let set =
            self.ledger.run().open().filter(|gate| !gate.gates.is_empty()).map(|gate| gate.digest);
        let is_awaited = |asked: Digest| {
            self.children
                .at_work
                .values()
                .any(|child| matches!(child.waits, Waits::ForAnswer(_, gate) if gate == asked))
        };
        let is_over = self
            .children
            .asked
            .as_ref()
            .is_some_and(|asked| set.map_or(!is_awaited(asked.gate), |set| set != asked.gate));
        if is_over {
            self.children.asked = None;
            self.tell(Notice::GateClosed);
        }
    }

    fn show_question(&mut self) -> Result<(), Error> {
        if self.children.asked.is_some() {
            return Ok(());
        }
        let alone = self.children.at_work.values().find_map(|child| match &child.waits {
            Waits::ForAnswer(run, gate) => Some((run, *gate)),
            _ => None,
        });
        let asked = match (self.ledger.run().open(), alone) {
            (Some(set), _) => Asked { gate: set.digest, child: None },
            (None, Some((run, gate))) => {
                Asked { gate, child: Some(self.ledger.store().ledger(run)?.into()) }
            }
            (None, None) => return Ok(()),
        };
        let run = asked.child.as_deref().unwrap_or(&self.ledger).run();
        if let Some(gate) = run.open().filter(|gate| gate.digest == asked.gate) {
            self.operator.tell(run, Notice::GateOpened(gate));
        }
        self.children.asked = Some(asked);
        Ok(())
    }

    fn listen(&mut self) -> Result<(), Error> {
        let Some(asked) = &mut self.children.asked else { return Ok(()) };
        let ledger = asked.child.as_deref_mut().unwrap_or(&mut self.ledger);
        let Some(gate) = ledger.run().open().filter(|gate| gate.digest == asked.gate) else {
            return Ok(());
        };
        let Some(decision) = self.operator.listen(ledger.run(), gate) else { return Ok(()) };
        let gate = gate.clone();
        match ledger.record(&Event::Decided(decision)) {
            Err(Error::Refused(why)) => {
                self.operator.tell(ledger.run(), Notice::Refused(&gate, &why))
            }
            recorded => recorded?,
        }
        self.pass_on_decisions()
    }
}
