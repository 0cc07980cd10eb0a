//! What the driver needs of whoever is following a run, and what it tells them.

use std::time::Duration;

use runbooks_supervisor::report::{Report, StepReport};
use runbooks_supervisor::{Cause, Decision, Gate, Order, Refusal, Run};

use super::RunbookCall;
use crate::Stream;

/// Whoever is following the run. No call waits, but for a question that they are answering.
pub trait Operator {
    fn tell(&mut self, _: &Run, _: Notice<'_>) {}

    /// A decision that has been made here. One made elsewhere comes by the journal.
    fn listen(&mut self, _: &Run, _: &Gate) -> Option<Decision> {
        None
    }

    /// For one of the service's runs: has the service start the runbook that its agent has called.
    fn start_runbook(&mut self, _: &Run, _: RunbookCall) -> Result<(), String> {
        Err("there is no service to start it".into())
    }

    /// Whether the command or the wave that was proposed may start.
    fn consents(&mut self) -> bool {
        true
    }

    /// Whether the approval that is due may be asked for. A child waits for its siblings.
    fn may_ask(&mut self) -> bool {
        true
    }

    /// Whether a worker should put the run down at the next chance, for another to go on with.
    fn is_stopping(&self) -> bool {
        false
    }

    /// Why the operator has left, if they have.
    fn interruption(&self) -> Option<Cause> {
        None
    }

    /// Whether they have asked again, and will not wait for a command to tidy up.
    fn insists(&self) -> bool {
        false
    }
}

pub struct Nobody;

impl Operator for Nobody {}

#[derive(Debug)]
pub enum Notice<'a> {
    /// The run's history may have grown.
    Advanced,
    /// A Runner's workspace is being made, from this repository and revision.
    CheckingOut(&'a str, &'a str),
    Proposed(&'a Order),
    /// A Runner's agent is about to start on the current step.
    HandedOver,
    Output(Stream, &'a [u8]),
    /// The command has been running for this long.
    Running(Duration),
    /// A `delay` has this much left.
    Pausing(Duration),
    /// The run that comes with it may be a child, whose question is not one of a set.
    GateOpened(&'a Gate),
    GateClosed,
    /// The decision that [`Operator::listen`] gave was not accepted.
    Refused(&'a Gate, &'a Refusal),
    Warning(String),
    /// This item is about to start.
    StartingItem(usize),
    /// Of a child, by its run and its item. Its own children's items come after a `/`.
    Item(&'a str, &'a str, &'a ItemNews),
    /// Time has passed while children work.
    Following,
    /// The run that comes with it is about to undo this one.
    Undoing(&'a Report),
    /// The run that comes with it is about to begin, for an agent's call.
    Called,
    /// That one has come to rest, and its caller goes on.
    Returned(&'a Report),
}

#[derive(Clone, Debug)]
pub enum ItemNews {
    /// At this step.
    Doing(String, Doing),
    Output(Stream, Vec<u8>),
    Attempted(Box<StepReport>),
    /// Nobody drives it any more.
    AtRest,
}

runbooks_record::keywords! {
    Doing {
        Running = "running",
        Pausing = "pausing",
        /// Its gate opens with those of its siblings.
        Ready = "ready",
        Waiting = "waiting",
    }
}
