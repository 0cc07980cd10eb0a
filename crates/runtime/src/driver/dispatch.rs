//! From an order to a durable intent: the last looks before a command starts.

use std::time::{Duration, Instant};

use runbooks_record::{Assessment, Step};
use runbooks_supervisor::{Call, Event, Order, Refusal, Scene, State};

use super::{Driver, Notice, Operator, POLL};
use crate::{Error, surroundings, survey};

/// A node that has taken this long over an intent may have been frozen, and taken for dead.
const SLOW_COMMIT: Duration = Duration::from_secs(1);

impl Driver<'_> {
    pub(super) fn dispatch(
        &mut self,
        order: &Order,
        operator: &mut dyn Operator,
    ) -> Result<(), Error> {
        operator.tell(self.run(), Notice::Proposed(order));
        let mut patience = Duration::ZERO;
        while !operator.consents(patience) {
            self.ledger.catch_up()?;
            if operator.interruption().is_some() || self.run().state() == State::Ended {
                return Ok(());
            }
            patience = POLL;
        }
        self.secrets.recall(self.env).map_err(Refusal::Blocked)?;
        if order.step().tool().is_some() {
            // A failure is kept for the attempt to report.
            let _ = self.gateway();
        }
        let (place, step) = (&self.ledger.run().start().surroundings, order.step());
        let assessment = self.assess(&order.call, step)?;
        // Judged here too, so that no secret is read for a command that will not run.
        self.ledger.run().admit(step, &assessment)?;
        self.check_target(order)?;
        let secrets = self
            .secrets
            .reveal(surroundings::secrets_of(place, step), self.env)
            .map_err(Refusal::Blocked)?;
        if !secrets.is_empty() {
            // A password manager may have kept us waiting.
            self.check_target(order)?;
        }
        let scene = step.is_gated().then(|| self.scene(order));
        // All of that takes time, in which the operator may have left.
        if operator.interruption().is_some() {
            return Ok(());
        }
        let intent = Event::Dispatched { attempt: order.attempt.clone(), assessment, scene };
        let began = Instant::now();
        let permit = self.ledger.commit_event(&intent)?.ok_or(Refusal::OutOfTurn)?;
        if began.elapsed() > SLOW_COMMIT {
            self.ledger.catch_up()?;
        }
        self.execute(permit, &secrets, operator)
    }

    pub(super) fn assess(&self, call: &Call, step: &Step) -> Result<Assessment, Refusal> {
        let place = &self.run().start().surroundings;
        call.assess(step, &self.knowledge, place).map_err(|why| Refusal::Blocked(why.message))
    }

    /// A target that has moved stops any step, and voids the approval of a gated one.
    fn check_target(&self, order: &Order) -> Result<(), Refusal> {
        match survey::drift(&self.run().start().surroundings, order.step()) {
            None => Ok(()),
            Some(why) if self.run().step().is_gated() => Err(Refusal::Void(why)),
            Some(why) => Err(Refusal::Blocked(why)),
        }
    }

    fn scene(&mut self, order: &Order) -> Scene {
        let run = self.ledger.run();
        let scene = match run.is_mid_attempt() {
            true => survey::item(run, &order.call, &self.approved, &self.touched),
            false => survey::attempt(run),
        };
        let named = survey::named_files(run.start(), &order.call);
        self.touched.extend(named.into_iter().map(|(path, _)| path));
        scene
    }
}
