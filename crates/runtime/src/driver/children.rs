//! Driving a run's children, each on a thread with a driver of its own.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use runbooks_record::Code;
use runbooks_store::{Error, random_word, unless_moot};
use runbooks_supervisor::{Cause, Event, Move, Refusal};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::relay::{Message, Orders, Relay, Waits};
use super::sets::Asked;
use super::{Driver, HeldRun, ItemNews, Notice, Setup, TICK};
use crate::snapshot::InUse;

/// Each is at most one read of a command's output.
const MOST_UNREAD: usize = 256;
/// For a child's lease, guardian, pipes and connection, with room to spare.
const FILES_EACH: u64 = 16;

pub(super) struct Children {
    pub(super) at_work: BTreeMap<String, AtWork>,
    /// The question that the operator has been shown.
    pub(super) asked: Option<Asked>,
    pub(super) in_use: InUse,
    orders: Arc<Orders>,
    sender: SyncSender<(String, Message)>,
    messages: Receiver<(String, Message)>,
    /// When the journal was last read for what others have recorded.
    looked: Instant,
}

pub(super) struct AtWork {
    item: String,
    pub(super) waits: Waits,
    pub(super) may_ask: Arc<AtomicBool>,
    is_aborted: bool,
    thread: JoinHandle<()>,
}

impl Default for Children {
    fn default() -> Self {
        let (sender, messages) = mpsc::sync_channel(MOST_UNREAD);
        Self {
            at_work: BTreeMap::new(),
            asked: None,
            in_use: InUse::default(),
            orders: Arc::default(),
            sender,
            messages,
            looked: Instant::now(),
        }
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        self.orders.set(Some(Cause::Signal), false);
    }
}

impl Driver<'_> {
    /// `resumed` is its child, if it has one already.
    pub(super) fn start_item(&mut self, item: usize, resumed: Option<String>) -> Result<(), Error> {
        if !self.run().has_active_children() {
            self.tell(Notice::StartingItem(item));
            while !self.operator.consents() {
                self.wait(TICK)?;
                if !matches!(self.next()?, Move::StartItem(_)) {
                    return Ok(());
                }
            }
            // Later ones of the wave find out for themselves, before their first command.
            self.revocations
                .check_item(self.run())
                .and_then(|()| self.secrets.recall(self.env))
                .map_err(Refusal::Blocked)?;
            self.children.orders.set(None, false);
            make_room_for(self.run().step().items_at_once());
        }
        let run = resumed.clone().map_or_else(|| random_word(12), Ok)?;
        let started = Event::ItemStarted { item, run: run.clone() };
        let held = match resumed {
            Some(_) => self.ledger.record(&started).and_then(|()| {
                self.runs.resume_child(&run, self.run().resumed_by().unwrap_or_default().into())
            }),
            None => {
                let lease = self.ledger.store().lease_new(&run, &self.home.run_folder(&run))?;
                let linked = self
                    .ledger
                    .link(&started, Some(lease))
                    .inspect_err(|_| self.home.clear_run(&run));
                linked.map(|ledger| HeldRun { ledger, guardian: None })
            }
        };
        match held {
            // Another process has aborted the run.
            Err(Error::Refused(_)) if !self.run().is_driving(&run) => Ok(()),
            held => self.spawn(held?),
        }
    }

    fn spawn(&mut self, held: HeldRun) -> Result<(), Error> {
        let (start, step) = (held.run().start(), self.run().step());
        let (run, item) = (
            start.run.clone(),
            start.parent.as_ref().map(|it| it.item.clone()).unwrap_or_default(),
        );
        let inside =
            step.inner().into_iter().flat_map(|inner| inner.all_steps()).map(|(_, step)| step);
        let calls_tools = inside.chain([step]).any(|step| step.tool().is_some());
        let gateway = calls_tools.then(|| self.use_gateway().ok()).flatten();

        let (may_ask, children) = (Arc::<AtomicBool>::default(), &self.children);
        let mut relay = Relay::new(
            held.run(),
            children.sender.clone(),
            children.orders.clone(),
            may_ask.clone(),
        );
        let (runs, policy, hidden) = (self.runs.clone(), self.policy.clone(), self.hidden.clone());
        let (catalog, mut secrets) = (self.catalog.map(PathBuf::from), self.secrets.clone());
        let shared = (self.revocations.clone(), self.connections.clone(), self.folder_turn.clone());
        let in_use = children.in_use.clone();
        let drive = move || {
            let driven = catch_unwind(AssertUnwindSafe(|| {
                let setup =
                    Setup { catalog: catalog.as_deref(), ..Setup::new(&policy, &mut relay, None) };
                let mut driver = Driver::new(held, setup, &runs);
                (driver.revocations, driver.connections, driver.folder_turn) = shared;
                (driver.hidden, driver.gateway, driver.secrets) =
                    (hidden, gateway.map(Ok), secrets.clone());
                driver.in_use = in_use;
                let rest = driver.drive_for_parent();
                secrets = driver.secrets.clone();
                rest
            }));
            relay.send(Message::Done(
                driven.unwrap_or_else(|_| Err(no_driver("it panicked"))),
                secrets.into(),
            ));
        };
        let thread = thread::Builder::new().spawn(drive).map_err(no_driver)?;
        self.children.at_work.insert(
            run,
            AtWork { item, waits: Waits::Nothing, may_ask, is_aborted: false, thread },
        );
        Ok(())
    }

    /// Until the run has another move to make.
    pub(super) fn follow_children(&mut self) -> Result<(), Error> {
        while matches!(self.next()?, Move::Follow) {
            self.put_questions()?;
            self.pass_on_orders()?;
            if let Ok((run, message)) = self.children.messages.recv_timeout(TICK) {
                self.hear(run, message)?;
            }
            if self.children.looked.elapsed() >= TICK {
                self.children.looked = Instant::now();
                self.wait(Duration::ZERO)?;
                self.tell(Notice::Following);
            }
        }
        self.withdraw_question();
        Ok(())
    }

    fn pass_on_orders(&mut self) -> Result<(), Error> {
        let run = self.ledger.run();
        let cause =
            self.operator.interruption().or(run.is_winding_down().then_some(Cause::ParentStopped));
        self.children.orders.set(cause, self.operator.insists());
        let Some(abort) = run.abort_for_children() else { return Ok(()) };
        for (id, child) in self.children.at_work.iter_mut().filter(|(_, child)| !child.is_aborted) {
            unless_moot(self.ledger.store().ledger(id)?.record(&abort))?;
            child.is_aborted = true;
        }
        Ok(())
    }

    fn hear(&mut self, run: String, message: Message) -> Result<(), Error> {
        let Some(child) = self.children.at_work.get_mut(&run) else { return Ok(()) };
        match message {
            Message::News(below, news) => {
                self.operator.tell(
                    self.ledger.run(),
                    Notice::Item(&run, &format!("{}{below}", child.item), &news),
                );
            }
            Message::Warning(warning) => {
                let warning =
                    format!("for {}, {warning}", runbooks_record::text::shell_word(&child.item));
                self.tell(Notice::Warning(warning));
            }
            Message::Waits(waits) => child.waits = waits,
            Message::Done(rest, secrets) => {
                let Some(AtWork { item, thread, .. }) = self.children.at_work.remove(&run) else {
                    return Ok(());
                };
                let _ = thread.join();
                self.secrets.take_in(*secrets).map_err(no_driver)?;
                // The child's own entries are durable, so this can wait for the next commit.
                self.ledger.note(rest?)?;
                self.tell(Notice::Item(&run, &item, &ItemNews::AtRest));
            }
        }
        Ok(())
    }

    /// After a failure here. That is no reason to cut a write short, unless another node has the run.
    pub(super) fn recall_children(&mut self, is_taken_over: bool) {
        while !self.children.at_work.is_empty() {
            let cause = if is_taken_over {
                Cause::Signal
            } else {
                self.operator.interruption().unwrap_or(Cause::ParentStopped)
            };
            self.children.orders.set(Some(cause), self.operator.insists());
            match self.children.messages.recv_timeout(TICK) {
                Ok((run, Message::Done(..))) => {
                    drop(self.children.at_work.remove(&run).map(|child| child.thread.join()))
                }
                Ok((run, message)) => drop(self.hear(run, message)),
                Err(_) => {}
            }
        }
    }
}

fn no_driver(why: impl std::fmt::Display) -> Error {
    Code::Run
        .because(
            format!("a child run has no driver: {why}"),
            "resume the run, or give the step a lower `max_parallel`",
        )
        .into()
}

/// The usual limit of 1,024 open files is too few for the widest waves.
fn make_room_for(children: usize) {
    let (limit, needed) = (getrlimit(Resource::Nofile), FILES_EACH * children as u64 + 512);
    if limit.current.is_some_and(|current| current < needed) {
        // If this fails, so does a step, with the system's own words.
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(limit.maximum.map_or(needed, |most| most.min(needed))),
                ..limit
            },
        );
    }
}
