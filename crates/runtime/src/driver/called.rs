//! An agent's call to a runbook: starting that run, and waiting until it has come to rest.

use std::path::Path;

use runbooks_record::Problem;
use runbooks_record::policy::Policy;
use runbooks_record::runner::Pin;
use runbooks_store::{Error, random_word, unless_moot};
use runbooks_supervisor::report::Outcome;
use runbooks_supervisor::{Asked, CallOutcome, Caller, Cause, Event, State, Tool};

use super::{Driver, HeldRun, Notice, SERVICE, Setup, TICK};
use crate::desk::{OutsideRunbook, call_ended};
use crate::{Account, Follower, Grounds, Launch};

pub struct RunbookCall {
    /// The id that its run must have.
    pub run: String,
    pub pin: Pin,
    pub params: Vec<(String, String)>,
    pub caller: Caller,
}

impl Driver<'_> {
    /// The run's id is on record before the run is, so that a later attempt which makes the same call
    /// finds that run and begins no second one.
    pub(super) fn call_runbook(
        &mut self,
        OutsideRunbook { permit, tool, reply }: OutsideRunbook,
    ) -> Result<(), Error> {
        let (id, earlier) =
            (permit.id().to_owned(), self.run().called_before(permit.id()).map(String::from));
        let run = earlier.map_or_else(|| random_word(12), Ok)?;
        // What the agent said before its call comes by another way.
        self.inbox.wait(TICK);
        self.transcribe(true)?;
        match self.ledger.record(&Event::RunbookCalled { id: id.clone(), run: run.clone() }) {
            Err(Error::Refused(_)) => return Ok(()),
            recorded => recorded?,
        }
        let begun = match self.runs.store().find(&run) {
            Err(Error::NoSuchRun(_)) => self.begin_called(&run, &tool),
            found => self.resume_called(&found?.run).map(Ok)?,
        };
        let (outcome, said) = match begun {
            Err(why) => {
                (CallOutcome::NotMade, format!("The run was refused, and nothing ran: {why}"))
            }
            Ok(()) if self.await_called(&run)? => {
                let (ledger, mut account) = (self.runs.find(&run)?, Account::default());
                // Its gates are this run's gates, so a no to one is the end of both. So is a change half undone.
                let last = self.runs.latest_undo(&run)?.into_run();
                let why = match (ledger.run().outcome(), last.outcome()) {
                    (Outcome::Incomplete, _) => Some(ledger.run().why()),
                    (_, outcome) if last.start().run == run || outcome == Outcome::Success => None,
                    _ => {
                        Some(Some(format!("its undoing, run {}, did not finish", last.start().run)))
                    }
                };
                if let Some(reason) = why {
                    let by = format!("run {run}, which its agent started, has");
                    unless_moot(self.ledger.record(&call_ended(
                        id,
                        None,
                        CallOutcome::Failed,
                        reason.as_deref(),
                        &self.secrets.mask(),
                    )))?;
                    return unless_moot(self.ledger.record(&Event::Aborted { by, reason }));
                }
                ledger.entries(|entry| account.note(&entry.event))?;
                let has_succeeded = ledger.run().outcome() == Outcome::Success;
                (
                    if has_succeeded { CallOutcome::Done } else { CallOutcome::Failed },
                    account.text(ledger.run()),
                )
            }
            Ok(()) => return Ok(()),
        };
        let ending = self.runs.store().find(&run).ok().map(|it| {
            format!("run {run}: {} at `{}`. {}", it.standing(), it.step, it.why.unwrap_or_default())
        });
        let ended = call_ended(
            id,
            None,
            outcome,
            Some(ending.as_ref().unwrap_or(&said)),
            &self.secrets.mask(),
        );
        unless_moot(self.ledger.record(&ended))?;
        let _ = reply.send(Ok((outcome == CallOutcome::Done, said)));
        Ok(())
    }

    fn begin_called(&mut self, run: &str, tool: &Tool) -> Result<(), String> {
        let (said, start) = (self.agent.transcript.take_words(), self.ledger.run().start());
        let Tool::Gateway { system, name, arguments, .. } = tool else {
            return Err("it is no runbook".into());
        };
        let runbook =
            start.environment.system(system).and_then(|system| system.runbooks()?.get(name));
        let params =
            runbooks_record::assignments(arguments.as_object().cloned().unwrap_or_default());
        let runner = start.runner.as_ref().map(|bundle| bundle.runner.name.clone());
        let call = RunbookCall {
            run: run.into(),
            pin: runbook.ok_or("it is no runbook")?.pin(),
            params: params.map_err(|why| why.to_string())?,
            caller: Caller {
                run: start.run.clone(),
                runner,
                said: self.secrets.mask().text(&said),
            },
        };
        match start.is_unattended() {
            true => self.operator.start_runbook(self.ledger.run(), call),
            false => self.drive_called(call).map_err(|why| why.with_fix())?,
        }
    }

    /// As `run` would, with the rights and the operator of the run that calls it.
    fn drive_called(&mut self, call: RunbookCall) -> Result<Result<(), String>, Error> {
        let (start, grounds) = (self.ledger.run().start(), Grounds::read(self.home)?);
        let root =
            Path::new(start.environment.systems.as_ref().map_or("", |systems| &systems.folder));
        let entry = grounds.client(self.home, root)?.get(&call.pin.reference, call.pin.hash)?;
        let launch = Launch {
            run: Some(call.run),
            asked: Asked { caller: Some(call.caller), ..Asked::default() },
            catalog: Some(root),
            allow: start.flags.as_deref().filter(|_| !grounds.policy.locked).unwrap_or_default(),
            params: &call.params,
            approval_timeout: start.rules.approval_timeout.clone(),
            ..Launch::new(&entry, start.rules.operator.clone(), Follower::Person)
        };
        let held = match self.runs.preflight(&grounds.policy, launch)?.pass() {
            Ok(start) => self.runs.start(start)?,
            Err(obstacles) => {
                return Ok(Err(Problem::lines(&obstacles)));
            }
        };
        self.follow_called(held, &grounds.policy);
        Ok(Ok(()))
    }

    /// The service goes on with its own. One that a person must look at first is left as it is.
    fn resume_called(&mut self, run: &str) -> Result<(), Error> {
        let last = self.runs.latest_undo(run)?.into_run();
        if self.run().start().is_unattended() || !last.can_resume() || last.describe().is_some() {
            return Ok(());
        }
        let run = &last.start().run;
        let (by, policy) =
            (self.run().resumed_by().unwrap_or_default().into(), self.policy.clone());
        match self.runs.resume(run, by, &[]) {
            Ok(held) => self.follow_called(held, &policy),
            Err(why) => self.warn([format!("run {run} cannot be resumed: {}", why.with_fix())]),
        }
        Ok(())
    }

    fn follow_called(&mut self, held: HeldRun, policy: &Policy) {
        self.tell(Notice::Advanced);
        self.operator.tell(held.run(), Notice::Called);
        let setup =
            Setup { hidden: self.hidden.clone(), ..Setup::new(policy, &mut *self.operator, None) };
        let report = self.runs.drive(held, setup);
        self.tell(Notice::Returned(&report));
    }

    /// Until it has ended, and so has its undoing: an agent that was told of a stop or a doubt would try again.
    /// False if this run cannot wait any longer. If it has been ended, so is the one that it called.
    fn await_called(&mut self, run: &str) -> Result<bool, Error> {
        let mut run = run.to_owned();
        loop {
            self.ledger.catch_up()?;
            if self.run().state() == State::Ended {
                return self.runs.store().abort_called(self.ledger.id(), SERVICE).map(|()| false);
            } else if self.run().task_number().is_none() {
                return Ok(false);
            }
            let state = self.runs.store().find(&run)?.state;
            if state == State::Ended {
                let ended = self.runs.find(&run)?.into_run();
                match ended.undone_by() {
                    Some(undo) => {
                        run = undo.into();
                        continue;
                    }
                    None if ended.wake_at().is_none() => return Ok(true),
                    None => {}
                }
            }
            let is_stuck = matches!(state, State::Interrupted | State::InDoubt)
                && !self.run().start().is_unattended();
            if is_stuck {
                self.warn([format!("see `runbooks report {run}`, and bring that run to an end before you resume this one")]);
            }
            // Nothing of this run's is in flight, so a node that is stopping need not wait.
            if let Some(cause) = self
                .operator
                .interruption()
                .or(self.operator.is_stopping().then_some(Cause::Signal))
                .or(is_stuck.then_some(Cause::CalledStopped))
            {
                return unless_moot(self.ledger.record(&Event::Interrupted { cause }))
                    .map(|()| false);
            }
            self.tell(Notice::Advanced);
            self.wait(4 * TICK)?;
        }
    }
}
