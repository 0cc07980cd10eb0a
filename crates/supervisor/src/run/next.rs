//! What the driver does next. It brings what only it can know, and decides nothing.

use std::time::Duration;

use super::{Effect, Run};
use crate::{
    Cause, Deadline, DueItem, Event, Gate, Moment, Order, Owner, Proposer, Refusal, State,
};

/// A worker sits this out, since the queue's timers are whole seconds.
const SHORT_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// Why the operator has left, if they have.
    pub interruption: Option<Cause>,
    /// The node is stopping, and wants its runs put down.
    pub is_stopping: bool,
    pub agent: Option<AgentState>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AgentState {
    /// It has asked for the current step to be carried out.
    pub has_asked: bool,
    /// The Gateway is making a write for it.
    pub is_writing: bool,
    pub has_left: bool,
    /// It lives on while a person settles a doubt.
    pub stays: bool,
}

#[derive(Debug)]
pub enum Move<'a> {
    Record(Event),
    /// Open the gate that is due.
    Ask,
    Await(&'a Gate),
    Dispatch(&'a Order),
    /// Serve the agent in its task.
    Attend,
    /// Start a child on this item, or resume it.
    StartItem(DueItem<'a>),
    /// Follow the children that are at work, and send what becomes of them.
    Follow,
    /// End the children that it has gone on without.
    CloseChildren,
    /// Let this much of a `delay` pass.
    Pause(Duration),
    /// Wait for the agent to ask, or for a person to settle its doubt.
    Wait,
    /// Leave the run for the next worker.
    PutDown,
    /// The run has ended, or needs `resolve` or `resume`.
    Stop,
}

impl Run {
    /// It is refused while a command is in flight, since whoever started that must see it out.
    pub fn next(&self, now: Moment, here: &Circumstances) -> Result<Move<'_>, Refusal> {
        let (effect, cause) = (self.effect(), self.cause_to_leave(here));
        let pause = self.pause.map(|pause| pause.remaining(now)).filter(|left| !left.is_zero());
        let is_past = |deadline: Option<Deadline>| deadline.is_some_and(|it| it.has_passed(now));
        let is_idle = match effect {
            Effect::Await(gate) => !is_past(gate.deadline),
            _ => pause.is_some_and(|left| left > SHORT_PAUSE),
        };
        let needs_no_worker = self.mode().owner == Owner::Service && !self.is_in_flight();
        // A pinned command runs only when the agent asks for it.
        let is_unasked = here.agent.is_some_and(|it| !it.has_asked)
            && (self.step().action.is_command() || self.has_waves());
        Ok(match effect {
            _ if self.has_active_children() => {
                self.with_children(now, cause.or(here.is_stopping.then_some(Cause::Signal)))
            }
            _ if self.children.has_any_to_close() && !self.is_in_flight() => Move::CloseChildren,
            Effect::Halt => self.halted(cause.is_none() && here.agent.is_some_and(|it| it.stays)),
            Effect::Watch(_) => return Err(Refusal::OutOfTurn),
            _ if needs_no_worker && (is_idle || here.is_stopping) => Move::PutDown,
            _ if let Some(cause) = cause => Move::Record(Event::Interrupted { cause }),
            _ if let Some(left) = pause => Move::Pause(left),
            Effect::Attend if is_past(self.task_deadline()) => Move::Record(Event::Expired),
            Effect::Attend => Move::Attend,
            Effect::Await(gate) if is_past(gate.deadline) => Move::Record(Event::Expired),
            Effect::Await(gate) => Move::Await(gate),
            Effect::Ask(_) | Effect::Dispatch(_) | Effect::Roll if is_unasked => Move::Wait,
            Effect::Roll => Move::StartItem(self.due_item().ok_or(Refusal::OutOfTurn)?),
            Effect::Ask(_) => Move::Ask,
            Effect::Dispatch(order) => Move::Dispatch(order),
        })
    }

    fn with_children(&self, now: Moment, cause: Option<Cause>) -> Move<'_> {
        let has_expired = self
            .open()
            .and_then(|gate| gate.deadline)
            .is_some_and(|deadline| deadline.has_passed(now));
        match cause.filter(|_| !self.is_interrupted()) {
            _ if has_expired => Move::Record(Event::Expired),
            Some(cause) => Move::Record(Event::Interrupted { cause }),
            None => self.due_item().map_or(Move::Follow, Move::StartItem),
        }
    }

    /// An agent that is still there goes on once a person has said what its call did.
    fn halted(&self, has_agent: bool) -> Move<'_> {
        match self.state() {
            State::InDoubt if has_agent && self.open().is_some_and(Gate::is_about_a_call) => {
                Move::Wait
            }
            _ if has_agent && self.is_just_settled() && self.can_resume() => {
                Move::Record(Event::AgentStayed)
            }
            _ => Move::Stop,
        }
    }

    pub fn cause_to_leave(&self, here: &Circumstances) -> Option<Cause> {
        let (agent, effect) = (here.agent.unwrap_or_default(), self.effect());
        // A Runner's agent ends its task by leaving, unless its call is at a gate.
        let is_missed =
            self.mode().proposer != Proposer::Runner || matches!(effect, Effect::Await(_));
        match here.interruption {
            // A hang-up waits for a write through the Gateway, as it does for a command.
            Some(Cause::HangUp) if agent.is_writing && matches!(effect, Effect::Attend) => None,
            cause => cause.or((agent.has_left && is_missed).then_some(Cause::AgentLeft)),
        }
    }

    /// A dropped connection is not a wish to stop, so a hang-up lets the call in flight finish.
    pub fn must_stop_call(&self, interruption: Option<Cause>) -> bool {
        interruption == Some(Cause::Signal)
            || self.aborting.is_some()
            || self.state() == State::Ended
    }

    /// What to record when a move is refused. Nothing, if another process has ended the run.
    pub fn after(&self, refusal: Refusal) -> Result<Option<Event>, Refusal> {
        Ok(Some(match refusal {
            _ if self.state() == State::Ended => return Ok(None),
            Refusal::Void(why) => Event::Voided { why },
            Refusal::Blocked(why) => Event::Blocked { why },
            Refusal::Late => Event::Expired,
            refusal => return Err(refusal),
        }))
    }
}
