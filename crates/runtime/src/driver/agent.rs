//! An agent's part in a run, from its start to its last word.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use runbooks_gateway::{Gateway, Model};
use runbooks_store::Error;
use runbooks_supervisor::{Event, Finish, Proposer, Run};

use super::transcript::Transcript;
use super::{Driver, Notice, Provisions, TICK};
use crate::desk::{Desk, Inbox, Session, completed};
use crate::model;

/// How long a contained agent has for its last word, once the run is over.
const PARTING: Duration = Duration::from_secs(60);

pub enum Agent {
    /// It is running already, and has the desk of this inbox. If it `stays`, the run waits with it
    /// for a doubt to be settled.
    Running { inbox: Inbox, stays: bool },
    /// The driver starts it in a Sandbox: a Runner's for each attempt, and any other once.
    Contained(Box<dyn Harness>),
}

pub trait Harness {
    /// What the operator knows it by.
    fn name(&self) -> &str;

    fn start(&self, run: &Run, given: Given) -> Result<Box<dyn AgentProcess>, String>;
}

/// What a contained agent works with.
pub struct Given {
    /// All that it asks or prints, and its end, come by this.
    pub desk: Desk,
    pub gateway: Arc<Gateway>,
    /// The error says how to set one up.
    pub model: Result<Arc<Model>, String>,
    pub provisions: Provisions,
}

/// Dropping it ends the agent's processes and its tokens.
pub trait AgentProcess {
    fn change_tokens(&self) -> io::Result<()>;
}

#[derive(Default)]
pub(super) struct Life {
    /// Its session opens at once, and not with each task.
    pub(super) is_for_the_run: bool,
    pub(super) stays: bool,
    harness: Option<Box<dyn Harness>>,
    process: Option<Box<dyn AgentProcess>>,
    /// The attempt that the process, or its tokens, are for.
    attempt: (u64, Option<usize>),
    pub(super) transcript: Transcript,
}

impl Life {
    pub(super) fn of(agent: Option<Agent>, run: &Run) -> (Self, Inbox) {
        let is_for_the_run = agent.is_some() && run.mode().proposer != Proposer::Runner;
        let (stays, harness, inbox) = match agent {
            Some(Agent::Running { inbox, stays }) => (stays, None, inbox),
            Some(Agent::Contained(harness)) => (is_for_the_run, Some(harness), Inbox::new()),
            None => (false, None, Inbox::new()),
        };
        (Self { is_for_the_run, stays, harness, ..Self::default() }, inbox)
    }
}

fn attempt(run: &Run) -> (u64, Option<usize>) {
    match run.mode().proposer {
        Proposer::Runner => (0, run.task_number()),
        _ => (run.arrivals(), Some(run.steps().len())),
    }
}

impl Driver<'_> {
    /// Starts the agent too, if it is ours to start. One that cannot start has left.
    pub(super) fn open_session(&mut self) {
        let (run, knowledge) = (self.ledger.run(), &self.policy.knowledge);
        let connects =
            |name: &str| knowledge.variables(name).iter().any(|it| it == "SSH_AUTH_SOCK");
        let needs_keys =
            run.start().record.all_steps().iter().any(|(_, step)| step.programs().any(connects));
        let hidden = self
            .hidden
            .iter()
            .chain(self.ssh_keys.iter().filter(|_| !needs_keys))
            .cloned()
            .collect();
        self.session = Some(Session::new(
            run,
            knowledge.clone(),
            hidden,
            self.revocations.clone(),
            self.workspace.clone(),
        ));
        self.agent.attempt = attempt(run);
        if !run.mode().proposer.is_contained() {
            return;
        }

        let model = self.model();
        let started = self.use_gateway().and_then(|gateway| {
            let provisions = self.provisions(&self.run().step().clone())?;
            let harness = self.agent.harness.as_ref().ok_or("there is no agent to give it to")?;
            harness.start(self.run(), Given { desk: self.inbox.desk(), gateway, model, provisions })
        });
        self.agent.process =
            started.map_err(|why| self.inbox.desk().leave(Finish::failed(why))).ok();
    }

    fn model(&mut self) -> Result<Arc<Model>, String> {
        model::open(self.ledger.run().start(), &self.policy, &mut self.secrets, self.env)
            .map(Arc::new)
    }

    /// Once an attempt is over, ends a Runner's agent, or the tokens of one that goes on.
    pub(super) fn follow_agent(&mut self) -> Result<(), Error> {
        let now = attempt(self.run());
        if self.session.is_none() || std::mem::replace(&mut self.agent.attempt, now) == now {
            return Ok(());
        } else if !self.agent.is_for_the_run {
            return self.end_task();
        }
        if let Some(why) = self.agent.process.as_ref().and_then(|it| it.change_tokens().err()) {
            self.inbox
                .desk()
                .leave(Finish::failed(format!("it could not be given a token: {why}")));
            self.agent.process = None;
        }
        Ok(())
    }

    /// Called between moves, so that nothing of a contained agent's comes between a gate and its
    /// prompt, or into a step's output.
    pub(super) fn show_agent(&mut self) {
        if self.agent.is_for_the_run {
            for (stream, bytes) in std::mem::take(&mut self.inbox.printed) {
                self.tell(Notice::Output(stream, &bytes));
            }
        }
    }

    /// Journals what a Runner's agent has printed.
    pub(super) fn transcribe(&mut self, is_shown: bool) -> Result<(), Error> {
        if self.agent.is_for_the_run {
            return Ok(());
        }
        for (stream, bytes) in std::mem::take(&mut self.inbox.printed) {
            let masked = self.agent.transcript.push(&bytes);
            if is_shown {
                self.tell(Notice::Output(stream, &masked));
            }
        }
        self.agent.transcript.news().map_or(Ok(()), |said| self.ledger.note(said))
    }

    /// Serves the agent in its task. A Runner's is started first, and its end is the task's.
    pub(super) fn attend(&mut self) -> Result<(), Error> {
        if !self.agent.is_for_the_run {
            if self.session.is_none() {
                self.ledger.record(&Event::HandedOver)?;
                self.tell(Notice::HandedOver);
                self.open_session();
            }
            // A write that was permitted as it left is reported too, if only as not made.
            let is_writing = self.circumstances().agent.is_some_and(|agent| agent.is_writing);
            if let Some(finish) = self.inbox.left().filter(|_| !is_writing).cloned() {
                return self.complete(finish);
            }
        }
        self.transcribe(true)?;
        self.follow_downloads()?;
        self.wait(TICK)
    }

    fn complete(&mut self, mut finish: Finish) -> Result<(), Error> {
        if let Some(session) = &mut self.session {
            session.drain(&mut self.inbox, &mut self.ledger, &self.secrets.mask())?;
        }
        self.transcribe(true)?;
        let refusal = self.end_task().and_then(|()| self.put_folder_by())?;
        finish.failed = finish.failed.or(refusal);
        let event = completed(finish, self.run(), &self.revocations, &self.secrets.mask());
        match self.ledger.record(&event) {
            // It was too late, and the next attempt is not this one's to end.
            Err(Error::Refused(_)) => self.ledger.record(&Event::Expired),
            recorded => recorded,
        }
    }

    /// The next attempt has a desk of its own, so nothing of this one's reaches it.
    fn end_task(&mut self) -> Result<(), Error> {
        (self.session, self.agent.process) = (None, None);
        while self.inbox.wait(Duration::ZERO) {}
        self.transcribe(false)?;
        self.follow_downloads()?;
        self.finder.forget();
        self.inbox = Inbox::new();
        std::mem::take(&mut self.agent.transcript)
            .finish()
            .map_or(Ok(()), |said| self.ledger.note(said))
    }

    /// Tells the agent how the run stands, for good. A Runner's has no more to do.
    pub(super) fn close_session(&mut self) {
        self.session.take().into_iter().for_each(|it| it.close(&self.inbox, self.ledger.run()));
        self.agent.process.take_if(|_| !self.agent.is_for_the_run);
    }

    /// Shows a contained agent's last words. Gives a warning if it did not end well.
    pub(super) fn see_agent_out(&mut self) -> Option<String> {
        self.agent.harness.as_ref().filter(|_| self.agent.is_for_the_run)?;
        let began = Instant::now();
        while self.inbox.left().is_none()
            && self.operator.interruption().is_none()
            && began.elapsed() < PARTING
        {
            self.inbox.deny_requests();
            self.inbox.wait(TICK);
            self.show_agent();
        }
        while self.inbox.wait(Duration::ZERO) {}
        self.show_agent();
        self.tell(Notice::Advanced);
        let (name, why) =
            (self.agent.harness.as_ref()?.name(), self.inbox.left()?.failed.as_ref()?);
        Some(format!("`{name}` did not end well: {why}"))
    }
}
