//! The agent's side of a run. It can propose and ask. There is no way to approve through it.

mod briefing;
mod calls;
mod inbox;
pub(crate) mod off_limits;
mod session;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use briefing::{opening, task_text};
pub(crate) use calls::{Outside, OutsideCommand, OutsideRunbook, call_ended};
pub use inbox::Inbox;
use inbox::{Message, Shared};
use runbooks_supervisor::{
    Briefing, CallOutcome, CallPermit, Finish, Observation, Spending, Tool, ToolCall, Usage,
};
pub(crate) use session::{Session, completed};

/// Below any hook's timeout, since a client that times out may let the call through.
const VERDICT_PATIENCE: Duration = Duration::from_secs(15);
const STEP_PATIENCE: Duration = Duration::from_secs(55);
const SILENT: &str = "the supervisor did not answer";

/// Shared by every thread that serves the agent. Its calls block.
#[derive(Clone)]
pub struct Desk {
    messages: Sender<Message>,
    shared: Arc<Shared>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

enum Request {
    Status(Sender<Briefing>),
    Step(Finish, Sender<Briefing>),
    Propose(ToolCall, Asker),
    Ended {
        id: String,
        made: Option<Tool>,
        outcome: CallOutcome,
        said: Option<String>,
        noted: Option<Sender<()>>,
    },
    CheckValues(BTreeMap<String, String>, Sender<Result<(), String>>),
    Allowance(Sender<Result<Spending, String>>),
    Spent(Usage, Sender<()>),
}

/// Who is waiting for a verdict.
enum Asker {
    /// It cannot wait at a gate, so it is denied there and asks again.
    Hook(Sender<Result<(), String>>),
    Gateway(Sender<Result<CallPermit, String>>),
    /// It wants the supervisor to run the command.
    Command(Sender<Result<Observation, String>>),
    /// It wants the runbook run, and is told whether that succeeded, and how it went.
    Runbook(Sender<Result<(bool, String), String>>),
}

impl Desk {
    pub fn new() -> (Self, Inbox) {
        let inbox = Inbox::new();
        (inbox.desk(), inbox)
    }

    /// Whether the run still needs the agent.
    pub fn is_open(&self) -> bool {
        self.shared.closing.get().is_none()
    }

    /// Where the run stands. It changes nothing.
    pub fn status(&self) -> Result<Briefing, String> {
        self.or_closing(self.ask(Request::Status, VERDICT_PATIENCE))
    }

    /// Has the current step carried out or, in an `agent` step, says that it is finished. It
    /// answers within a minute, and picks up where it was if it is repeated.
    pub fn step(&self, finish: Finish) -> Result<Briefing, String> {
        self.or_closing(self.ask(|reply| Request::Step(finish, reply), STEP_PATIENCE))
    }

    /// `Ok` only once the permit is durable. The error is what to tell the agent.
    pub fn propose(&self, call: ToolCall) -> Result<(), String> {
        let is_step = call.tool.asks_for_step(&own_program());
        match self.ask(|reply| Request::Propose(call, Asker::Hook(reply)), VERDICT_PATIENCE) {
            None if is_step && !self.is_open() => Ok(()),
            answer => self.or_over(answer),
        }
    }

    /// Reports the end of a permitted call. `made` is the call as it really ran, if that is known,
    /// and `said` is its result or its error.
    pub fn ended(
        &self,
        id: String,
        made: Option<Tool>,
        outcome: CallOutcome,
        said: Option<String>,
    ) {
        self.ask(
            |noted| Request::Ended { id, made, outcome, said, noted: Some(noted) },
            VERDICT_PATIENCE,
        );
    }

    /// As [`Self::ended`] for a call that changed nothing outside, whose end nobody need wait for.
    pub fn read_ended(&self, id: String, outcome: CallOutcome, said: String) {
        let ended = Request::Ended { id, made: None, outcome, said: Some(said), noted: None };
        let _ = self.messages.send(Message::Request(ended));
    }

    /// As [`Self::propose`], but waits for as long as the call is at a gate.
    pub fn propose_patiently(&self, call: ToolCall) -> Result<CallPermit, String> {
        self.or_over(self.ask(|reply| Request::Propose(call, Asker::Gateway(reply)), Duration::MAX))
    }

    /// Has a contained agent's command judged, and then run outside its Sandbox.
    pub fn carry_out(&self, id: String, command: String) -> Result<Observation, String> {
        let call = ToolCall { id, tool: Tool::Shell { command, background: false }, cwd: None };
        self.or_over(self.ask(|reply| Request::Propose(call, Asker::Command(reply)), Duration::MAX))
    }

    /// Has a call to a runbook judged, and waits until that run has come to rest.
    pub fn run_runbook(&self, call: ToolCall) -> Result<(bool, String), String> {
        self.or_over(self.ask(|reply| Request::Propose(call, Asker::Runbook(reply)), Duration::MAX))
    }

    /// Whether the agent could finish its step with these values.
    pub fn check_values(&self, values: BTreeMap<String, String>) -> Result<(), String> {
        self.or_over(self.ask(|reply| Request::CheckValues(values, reply), VERDICT_PATIENCE))
    }

    /// What the model may still use, or why it may use nothing.
    pub fn allowance(&self) -> Result<Spending, String> {
        self.or_over(self.ask(Request::Allowance, VERDICT_PATIENCE))
    }

    pub fn spent(&self, usage: Usage) {
        self.ask(|noted| Request::Spent(usage, noted), VERDICT_PATIENCE);
    }

    /// Passes on what an agent in a Sandbox has printed.
    pub fn printed(&self, stream: Stream, bytes: &[u8]) {
        let _ = self.messages.send(Message::Printed(stream, bytes.into()));
    }

    /// Says that the agent has gone. For a Runner's, `finish` is how its task came out.
    pub fn leave(&self, finish: Finish) {
        let _ = self.shared.left.set(finish);
        self.wake();
    }

    /// Has the driver look up from its wait.
    pub(crate) fn wake(&self) {
        let _ = self.messages.send(Message::Wake);
    }

    fn or_over<T>(&self, answer: Option<Result<T, String>>) -> Result<T, String> {
        answer.unwrap_or_else(|| match self.shared.closing.get() {
            Some(closing) => Err(format!("runbooks denied this call. {}", closing.text)),
            None => Err(format!("runbooks denied this call: {SILENT}.")),
        })
    }

    fn ask<T>(&self, request: impl FnOnce(Sender<T>) -> Request, patience: Duration) -> Option<T> {
        let (reply, answer) = mpsc::channel();
        self.messages.send(Message::Request(request(reply))).ok()?;
        answer.recv_timeout(patience).ok()
    }

    fn or_closing(&self, answer: Option<Briefing>) -> Result<Briefing, String> {
        answer.or_else(|| self.shared.closing.get().cloned()).ok_or_else(|| SILENT.into())
    }
}

fn own_program() -> String {
    static PATH: OnceLock<String> = OnceLock::new();
    let find =
        || std::env::current_exe().map_or("runbooks".into(), |path| path.to_string_lossy().into());
    PATH.get_or_init(find).clone()
}
