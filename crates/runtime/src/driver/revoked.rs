//! What a driver does about a right that has been taken away.

use runbooks_record::Code;
use runbooks_store::{Error, unless_moot};
use runbooks_supervisor::{Effect, Event, Refusal};

use super::Driver;
use crate::withheld;

impl Driver<'_> {
    /// Blocks a run that has lost a right, and has a new deny reach the programs that a step may start.
    pub(super) fn follow_revocations(&mut self) -> Result<(), Refusal> {
        let denied = self.revocations.check_run(self.ledger.run()).map_err(Refusal::Blocked)?;
        let known = &mut self.policy.allowlist.deny;
        let new = Vec::from_iter(denied.into_iter().filter(|deny| !known.contains(deny)));
        if !new.is_empty() {
            known.extend(new);
            self.finder = super::finder(self.ledger.run(), &self.policy, self.env, &self.work);
        }
        Ok(())
    }

    /// A node that was started again may have other credentials, and they may lead elsewhere.
    fn check_variables(&self) -> Result<(), Error> {
        let start = self.run().start();
        if start.asked.offered.is_none() || start.bound.is_empty() {
            return Ok(());
        }
        withheld::changed(start, self.env, self.home, &[]).map(drop).map_err(|why| {
            let fix =
                "start the node with it as it was and resume, or abort the run and start another";
            Code::Revoked.because(why.to_string(), fix).into()
        })
    }

    /// For a run that is taken up: asks no person and starts no agent for one that could not act.
    pub(super) fn halt_if_revoked(&mut self) -> Result<(), Error> {
        let is_agents = match self.run().effect() {
            Effect::Attend => true,
            Effect::Ask(_) | Effect::Dispatch(_) => false,
            _ => return Ok(()),
        };
        let why = match self.revocations.rights(self.run()).and_then(|_| self.check_variables()) {
            Err(why) if why.code() == Code::Revoked => why.with_fix(),
            // A file that cannot be read has taken nothing away, so the run stays in the queue.
            other => return other.map(drop),
        };
        // An agent's task has no stop to be resumed from.
        let event = if is_agents {
            Event::Aborted { by: super::SERVICE.into(), reason: Some(why) }
        } else {
            Event::Blocked { why }
        };
        unless_moot(self.ledger.record(&event))
    }
}
