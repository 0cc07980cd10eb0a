//! From an order to a durable intent: the last looks before a command starts.

use std::time::{Duration, Instant};

use runbooks_record::{Action, Assessment, Profile, Step};
use runbooks_store::{Error, now};
use runbooks_supervisor::{Applied, Call, Edition, Event, Move, Order, Refusal, Snapshot};

use super::launch::Examined;
use super::{Driver, Notice, TICK};
use crate::desk::off_limits;
use crate::programs::Asked;
use crate::{snapshot, variables};

/// A node that has taken this long over an intent may have been frozen, and taken for dead.
const SLOW_COMMIT: Duration = Duration::from_secs(1);

impl Driver<'_> {
    pub(super) fn dispatch(&mut self, order: &Order) -> Result<(), Error> {
        self.tell(Notice::Proposed(order));
        while !self.operator.consents() {
            self.wait(TICK)?;
            if !matches!(self.next()?, Move::Dispatch(_)) {
                return Ok(());
            }
        }
        self.secrets.recall(self.env).map_err(Refusal::Blocked)?;
        if order.step().tool().is_some() {
            // A failure is kept for the attempt to report.
            let _ = self.gateway();
        }
        let step = order.step();
        let (assessment, examined) = self.examine(&order.call, step)?;
        let place = &self.ledger.run().start().environment;
        // Judged here too, so that no secret is read for a command that will not run.
        self.ledger.run().admit(step, &assessment)?;
        self.check_target(step)?;
        let secrets = self
            .secrets
            .reveal(variables::secrets_of(place, step), self.env)
            .map_err(Refusal::Blocked)?;
        if !secrets.is_empty() {
            // A password manager may have kept us waiting.
            self.check_target(step)?;
        }
        let trace = examined.as_ref().map(|it| &it.analysis.trace);
        let is_of_set = step.is_gated() && self.run().is_approved_in_set();
        let snapshot = match (step.is_gated(), step.writes()) {
            (true, _) if self.run().is_mid_attempt() => {
                Some(snapshot::item(self.run(), &order.call, trace))
            }
            _ if is_of_set => Some(self.in_use.snapshot(self.run(), &order.call, trace)),
            (true, _) => Some(snapshot::attempt(self.run())),
            // For whoever may have to settle a doubt about it.
            (false, true) => Some(Snapshot {
                target: snapshot::target(&self.run().start().environment, step, Some(&order.call)),
                ..Snapshot::default()
            }),
            (false, false) => None,
        };
        let changes = self.changes(Some(&order.call))?.map(|changes| changes.unshown().into());
        let snapshot = snapshot.map(|snapshot| Snapshot { changes, ..snapshot });
        // All of that takes time, in which the operator may have left.
        if self.run().cause_to_leave(&self.circumstances()).is_some() {
            return Ok(());
        }
        self.revocations.check(self.run(), step, &assessment).map_err(Refusal::Blocked)?;
        self.run().check_fresh(now())?;
        let intent = Event::Dispatched { attempt: order.attempt.clone(), assessment, snapshot };
        let began = Instant::now();
        let Applied::Dispatched(permit) = self.ledger.commit_event(&intent)? else {
            return Err(Refusal::OutOfTurn.into());
        };
        if began.elapsed() > SLOW_COMMIT {
            self.ledger.catch_up()?;
        }
        if is_of_set {
            self.in_use.add(self.run(), &order.call);
        }
        self.execute(order, permit, examined, &secrets)
    }

    /// Analyses a call and, unless it is a tool's, holds it against the files as they are now.
    pub(super) fn examine(
        &mut self,
        call: &Call,
        step: &Step,
    ) -> Result<(Assessment, Option<Examined>), Refusal> {
        self.follow_revocations()?;
        let (start, knowledge) = (self.ledger.run().start(), &self.policy.knowledge);
        let Some((analysis, assessment)) = call.analyse(step, knowledge) else {
            let assessment = call.assess(step, knowledge, &start.environment);
            return Ok((assessment.map_err(|why| Refusal::Blocked(why.message))?, None));
        };
        let asked = Asked { step, call: Some(call), analysis: &analysis };
        let mut rights = self.finder.rights(asked);
        // It may be about a file that has been made, or mended, since it was last read.
        if !rights.faults.is_empty() {
            self.finder.forget();
            rights = self.finder.rights(asked);
        }
        if let Some(fault) = rights.faults.first() {
            return Err(Refusal::Blocked(format!(
                "{}; {}",
                fault.problem.message,
                fault.fix_in_a_run()
            )));
        }
        // The first edition's preflight did not look for this.
        let is_promised = start.profile == Profile::P3 && start.edition > Edition::First;
        if let Some(why) = rights.any.as_ref().filter(|_| is_promised) {
            let fix = "the preflight could not see that, so give the step `exec:any`";
            return Err(Refusal::Blocked(format!("{why}, and the run is P3; {fix}")));
        }
        let is_agents = matches!(step.action, Action::Agent(_));
        let is_unverified = !step.writes() && !assessment.unknown.is_empty() && !is_agents;
        let can_hold = start.confinement.can_hold(step) && rights.lifted.is_none();
        if is_unverified && !can_hold && !self.run().step().is_gated() {
            let why = "with these values analysis cannot tell that it only reads, and the kernel cannot hold it to that; give the step `requires_approval: true`";
            return Err(Refusal::Blocked(why.into()));
        }
        if rights.lifted.is_some()
            && let Some(why) = off_limits::check_text(
                &call.command.to_string(),
                call.cwd.as_deref(),
                &[&self.hidden[..], &self.ssh_keys].concat(),
                &start.environment,
            )
        {
            return Err(Refusal::Blocked(why));
        }
        Ok((assessment, Some(Examined { analysis, rights, is_unverified })))
    }

    pub(super) fn check_target(&self, step: &Step) -> Result<(), Refusal> {
        let drift = snapshot::drift(&self.run().start().environment, step);
        drift.map_or(Ok(()), |why| Err(self.run().drifted(why)))
    }
}
