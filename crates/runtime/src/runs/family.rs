//! Keeping a parent's knowledge of its children true while nobody drives them.

use runbooks_record::Code;
use runbooks_store::{Error, Lease, Ledger, Status, unless_moot};
use runbooks_supervisor::{Event, Refusal, State};

use super::Runs;
use crate::HeldRun;

impl Runs {
    /// Refuses a child, since whoever names one may not mean to set its siblings going.
    pub fn find_to_resume(&self, id: &str) -> Result<Status, Error> {
        let asked = self.store.find(id)?;
        let Some(mut eldest) = asked.parent.clone() else { return Ok(asked) };
        while let Some(parent) = self.store.find(&eldest)?.parent {
            eldest = parent;
        }
        let fix = format!("use `runbooks resume {eldest}`, which goes on with its other items too");
        Err(Code::Run.because(format!("run {} is an item of run {eldest}", asked.run), fix).into())
    }

    /// Learns what has become of each child, and ends those that it has gone on without. Nobody
    /// may be driving them. All that has been noted is durable afterwards.
    pub(crate) fn account_for_children(&self, parent: &mut Ledger) -> Result<(), Error> {
        // What it learns may end it, and so release the rest.
        for _ in 0..2 {
            for (id, ending) in parent.run().unsettled_children() {
                let mut child = self.take_child(&id)?;
                if let Some(ending) = ending {
                    unless_moot(child.record(&ending))?;
                    self.account_for_children(&mut child)?;
                    self.home.clear_after(child.run());
                }
                child.let_go()?;
                report(parent, &child)?;
            }
            if !parent.run().has_children_to_close() {
                break;
            }
        }
        parent.flush()
    }

    /// A child that has stopped, for its parent's driver to go on with.
    pub(crate) fn resume_child(&self, id: &str, by: String) -> Result<HeldRun, Error> {
        let mut ledger = self.take_child(id)?;
        // If it has changed meanwhile, its driver stops at once and says how it stands.
        unless_moot(ledger.record(&Event::Resumed { by }))?;
        Ok(HeldRun { ledger, guardian: None })
    }

    fn take_child(&self, id: &str) -> Result<Ledger, Error> {
        self.take_over(id, Lease::PATIENCE)?.ok_or_else(|| Error::Executing(id.into()))
    }

    /// After a person's word on a child that nobody is driving. If this is lost, the parent finds
    /// out when it is next resumed or undone.
    pub(super) fn tell_parents(&self, child: &Ledger) -> Result<(), Error> {
        let Some(parent) = &child.run().start().parent else { return Ok(()) };
        let mut parent = self.store.ledger(&parent.run)?;
        if parent.run().is_driving(child.id())
            || matches!(child.run().state(), State::Running | State::Waiting)
        {
            return Ok(());
        }
        report(&mut parent, child)?;
        parent.flush()?;
        self.tell_parents(&parent)
    }
}

fn report(parent: &mut Ledger, child: &Ledger) -> Result<(), Error> {
    if matches!(child.run().state(), State::Running | State::Waiting) {
        return Err(Refusal::OutOfTurn.into());
    }
    let is_news = parent.run().is_news(child.id(), child.head());
    if is_news { unless_moot(parent.note(child.report_to_parent())) } else { Ok(()) }
}
