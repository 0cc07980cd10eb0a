//! A child's operator: it passes all that it is told to the parent's driver, and does as that says.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, PoisonError};

use runbooks_record::Digest;
use runbooks_store::Error;
use runbooks_supervisor::report::StepOutcome;
use runbooks_supervisor::{Cause, Change, Event, Member, Run};

use super::{Doing, ItemNews, Notice, Operator};
use crate::secrets::Secrets;

pub(super) enum Message {
    /// With the items of its own children that lead to it.
    News(String, ItemNews),
    Warning(String),
    Waits(Waits),
    Done(Result<Event, Error>, Box<Secrets>),
}

/// What a child needs of a person.
pub(super) enum Waits {
    Nothing,
    /// To be let open its gate.
    ToAsk,
    /// It has been let, and is looking at its target.
    Opening,
    AtGate(Box<(Member, Vec<Change>)>),
    /// An answer to this run's question, which is no part of a set here.
    ForAnswer(String, Digest),
}

/// What a parent's driver says to all of its children.
#[derive(Default)]
pub(super) struct Orders {
    cause: Mutex<Option<Cause>>,
    insists: AtomicBool,
}

impl Orders {
    pub(super) fn set(&self, cause: Option<Cause>, insists: bool) {
        *self.cause.lock().unwrap_or_else(PoisonError::into_inner) = cause;
        self.insists.store(insists, Ordering::Relaxed);
    }
}

pub(super) struct Relay {
    run: String,
    messages: SyncSender<(String, Message)>,
    orders: Arc<Orders>,
    may_ask: Arc<AtomicBool>,
    is_ready: bool,
    steps_told: usize,
    doing: Option<(String, Doing)>,
}

impl Relay {
    pub(super) fn new(
        child: &Run,
        messages: SyncSender<(String, Message)>,
        orders: Arc<Orders>,
        may_ask: Arc<AtomicBool>,
    ) -> Self {
        let (run, steps_told) = (child.start().run.clone(), child.steps().len());
        Self { run, messages, orders, may_ask, is_ready: false, steps_told, doing: None }
    }

    pub(super) fn send(&self, message: Message) {
        // A parent that has gone has told its children to stop.
        let _ = self.messages.send((self.run.clone(), message));
    }

    fn news(&self, news: ItemNews) {
        self.send(Message::News(String::new(), news));
    }

    fn is_doing(&mut self, step: String, doing: Doing) {
        if self.doing.as_ref().is_none_or(|known| (&known.0, known.1) != (&step, doing)) {
            self.doing = Some((step.clone(), doing));
            self.news(ItemNews::Doing(step, doing));
        }
    }
}

impl Operator for Relay {
    fn tell(&mut self, run: &Run, notice: Notice<'_>) {
        match notice {
            Notice::Advanced => {
                for done in run.steps()[self.steps_told.min(run.steps().len())..]
                    .iter()
                    .take_while(|it| it.outcome != StepOutcome::Running)
                {
                    self.steps_told += 1;
                    self.news(ItemNews::Attempted(done.clone().into()));
                }
                self.is_doing(
                    run.position(),
                    if run.pause().is_some() { Doing::Pausing } else { Doing::Running },
                );
            }
            Notice::Proposed(order) => self.is_doing(order.attempt.step.clone(), Doing::Running),
            Notice::Output(stream, bytes) => self.news(ItemNews::Output(stream, bytes.into())),
            Notice::GateOpened(gate) => {
                self.is_doing(gate.step.clone(), Doing::Waiting);
                let member = run.member().filter(|(member, _)| member.run == self.run);
                let alone = || Waits::ForAnswer(run.start().run.clone(), gate.digest);
                self.send(Message::Waits(
                    member.map_or_else(alone, |member| Waits::AtGate(member.into())),
                ));
            }
            Notice::GateClosed => self.send(Message::Waits(Waits::Nothing)),
            Notice::Warning(warning) => self.send(Message::Warning(warning)),
            Notice::Item(_, _, ItemNews::Doing(..)) => {}
            Notice::Item(_, item, news) => {
                self.send(Message::News(format!("/{item}"), news.clone()))
            }
            _ => {}
        }
    }

    fn may_ask(&mut self) -> bool {
        if self.may_ask.swap(false, Ordering::SeqCst) {
            self.is_ready = false;
            return true;
        } else if !std::mem::replace(&mut self.is_ready, true) {
            self.doing.take().into_iter().for_each(|(step, _)| self.is_doing(step, Doing::Ready));
            self.send(Message::Waits(Waits::ToAsk));
        }
        false
    }

    fn interruption(&self) -> Option<Cause> {
        *self.orders.cause.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn insists(&self) -> bool {
        self.orders.insists.load(Ordering::Relaxed)
    }
}
