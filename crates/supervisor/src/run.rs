//! One run's state, and the only door through which it changes.

mod agent;
mod alert;
mod budget;
mod called;
mod changes;
mod children;
mod deciding;
mod describe;
mod dispatch;
mod doubt;
mod folder;
mod nesting;
mod next;
mod pieces;
mod routing;
mod sets;
mod undo;
mod upgrade;
mod view;
mod waves;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use runbooks_record::{Capability, Digest, Ending, Route, Runbook, Step, Value};

pub use self::next::{AgentState, Circumstances, Move};
use self::routing::Outcome;
pub use self::waves::DueItem;
use crate::report::{ApprovalReport, CallReport, ResolutionReport, StepOutcome, StepReport};
use crate::values::{Captures, Values};
use crate::{
    Applied, CallOutcome, Cause, Change, Deadline, Edition, Event, Gate, Moment, Order, Piece,
    Proposer, Question, Refusal, Sent, Snapshot, Start, Usage, Work, WorkFolder,
};

/// What is due, as far as the journal tells. [`Run::next`] says what to do about it.
#[derive(Debug)]
pub enum Effect<'a> {
    /// Take a snapshot of the target, then send [`Event::GateOpened`].
    Ask(&'a Question),
    /// Wait for a decision, or send [`Event::Expired`] at the deadline.
    Await(&'a Gate),
    /// Send [`Event::Dispatched`], make it durable, and start the command with the permit.
    Dispatch(&'a Order),
    /// A command is in flight. Send [`Event::Finished`].
    Watch(&'a Order),
    /// The agent is at work. Send its proposals, and [`Event::Expired`] at the step's deadline.
    Attend,
    /// Its children are at work. Start those that are due, and send what becomes of each.
    Roll,
    /// The run has ended, or needs `resolve` or `resume`.
    Halt,
}

#[derive(Debug)]
pub struct Run {
    start: Start,
    edition: Edition,
    started_at: Moment,
    /// The time of the latest event.
    now: Moment,
    events: u64,
    frame: Frame,
    attempt: Attempt,
    /// The steps that are waiting at a block or a `use` step, outermost first.
    callers: Vec<(Frame, Attempt)>,
    phase: Phase,
    /// Why no executor is driving the run, if none is.
    interruption: Option<Cause>,
    /// An abort that waits for the command in flight to be accounted for.
    aborting: Option<String>,
    /// A denial that waits for the children to come to rest.
    denial: Option<String>,
    /// The `delay` before the next attempt or item.
    pause: Option<Deadline>,
    /// The last attempt number of each step.
    numbers: HashMap<String, u32>,
    arrivals: u64,
    /// Each with its step's path.
    routes_taken: BTreeSet<(String, Route)>,
    resumes: u32,
    has_written: bool,
    /// Only a Runner has one after a resume. Otherwise its `agent` steps go to a person.
    has_agent: bool,
    calls: Vec<CallReport>,
    open_calls: HashMap<String, agent::OpenCall>,
    /// Writes that are not safe to repeat and whose outcome is not known, by their place in `calls`.
    unsettled: BTreeMap<usize, (Digest, Sent)>,
    /// The runs that calls to runbooks began, and whose results no agent has had.
    called: HashMap<Digest, String>,
    /// The doubt that the run was left with when it was aborted.
    last_doubt: Option<Box<Gate>>,
    ended_at: Option<jiff::Timestamp>,
    resumed_by: Option<String>,
    /// Calls made in each scope that limits them.
    scope_calls: HashMap<Capability, u32>,
    usage: Usage,
    folder: WorkFolder,
    /// How long agents have been at work.
    agent_time: Duration,
    steps: Vec<StepReport>,
    approvals: Vec<ApprovalReport>,
    resolutions: Vec<ResolutionReport>,
    /// Oldest first.
    changes: Vec<Change>,
    children: children::Children,
    pieces_done: usize,
    /// What an undo went on without, on a person's word.
    passed_over: Vec<Piece>,
    undoing: undo::Undoing,
    outputs: Captures,
}

/// A runbook, and how far through it the run is.
#[derive(Debug)]
struct Frame {
    runbook: Arc<Runbook>,
    /// The steps that lead here, each followed by `/`.
    prefix: String,
    params: BTreeMap<String, Value>,
    captures: HashMap<String, Captures>,
    /// That of the block, or of the piece.
    item: Option<String>,
    /// What `run.id` gives.
    run: String,
    /// Only its current step is done, and no route is taken from it.
    is_piece: bool,
    /// The last output of each step that some gate shows.
    outputs: HashMap<String, Option<String>>,
    visits: Vec<u32>,
    /// The steps found out of visits since a visit was last spent, or the run last resumed.
    ran_out: HashSet<usize>,
    current: usize,
    visit: Visit,
    /// As [`Attempt::has_made_write`], for any attempt of any of its steps.
    has_made_write: bool,
}

#[derive(Debug, Default)]
struct Visit {
    failures: u32,
    /// The frozen `for_each` list, and how many of its items are done.
    items: Option<Vec<String>>,
    items_done: usize,
    /// The length of each captured list when the last item was done.
    gathered: HashMap<String, usize>,
    /// The writes that no later attempt's agent may make again, with their places in [`Run::calls`].
    made: HashMap<Digest, usize>,
    /// Likewise those that failed, and that an agent who takes the task over has yet to make.
    failed: HashMap<Digest, usize>,
    /// The current item's place in [`Run::changes`], once it has begun a write.
    change: Option<usize>,
    /// For a `use` step, how many changes there were before it.
    changes_before: Option<usize>,
    waves: Option<waves::Waves>,
}

#[derive(Debug, Default)]
struct Attempt {
    number: u32,
    work: Option<Work>,
    approval: Option<Approval>,
    rechecks: VecDeque<usize>,
    task: Option<agent::Task>,
    /// Its place in [`Run::steps`], once it has begun.
    entry: Option<usize>,
    /// A command was started that has not been counted as done.
    has_open_item: bool,
    /// It has made a write that worked, and that is not safe to repeat.
    has_made_write: bool,
    time_spent: Duration,
    bytes_kept: usize,
    /// When its latest command started, and on what.
    sent: Option<(jiff::Timestamp, BTreeMap<String, String>)>,
}

/// A yes. It lives in the attempt that it covers, and goes when that does.
#[derive(Debug)]
struct Approval {
    snapshot: Snapshot,
    deadline: Deadline,
    /// Between two items of a list, when it would have lain unused for as long as a gate stays open.
    goes_stale: Option<Deadline>,
    /// Its place in [`Run::approvals`].
    entry: usize,
    /// The first item of a list that it covers.
    first_item: usize,
    /// It came with those of its siblings.
    is_of_set: bool,
}

#[derive(Debug)]
enum Phase {
    /// A route leads to this step.
    Arriving(usize),
    /// The current step needs a new attempt.
    Due,
    /// The current attempt has more to do.
    Continuing,
    Asking(Question),
    Gated(Box<Gate>),
    Ready(Box<Order>),
    Running(Box<Order>),
    /// The agent is making its own calls.
    Working,
    /// The step is being done by children.
    Rolling,
    Stopped(Stop),
    Ended(End),
}

#[derive(Debug)]
struct Stop {
    why: String,
    /// What a person can settle with `resolve`, if anything.
    gate: Option<Box<Gate>>,
    on_resume: OnResume,
    /// A step failed, and had no route for that.
    is_failure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OnResume {
    NewAttempt,
    /// A write was made, and a new attempt would make it again.
    AfterResolve,
    StayStopped,
    /// A write is in doubt.
    Refuse,
}

#[derive(Debug)]
enum End {
    Terminal(Ending),
    /// A step failed with no route, and the run is not kept to be resumed.
    Failed(String),
    /// A gate was denied, or expired. As after an abort, no route is taken.
    Denied(String),
    Aborted(String),
}

impl Frame {
    fn new(runbook: Arc<Runbook>, run: String, params: BTreeMap<String, Value>) -> Self {
        let steps = &runbook.steps;
        Self {
            params,
            prefix: String::new(),
            captures: HashMap::new(),
            outputs: steps
                .iter()
                .flat_map(|step| &step.recheck)
                .map(|id| (id.clone(), None))
                .collect(),
            visits: vec![0; steps.len()],
            ran_out: HashSet::new(),
            current: 0,
            visit: Visit::default(),
            has_made_write: false,
            item: None,
            is_piece: false,
            run,
            runbook,
        }
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.runbook.steps.iter().position(|step| step.id == id)
    }
}

impl Run {
    pub fn begin(now: Moment, mut start: Start) -> Result<Self, Refusal> {
        if start.record.runbook().steps.is_empty() {
            return Err(Refusal::OutOfTurn);
        }
        if start.edition == Edition::First {
            start.mode = start.implied_mode();
        }
        let mut run = Self {
            frame: Frame::new(
                start.record.amended(&start.amendments).runbook().clone(),
                start.run.clone(),
                start.params.clone(),
            ),
            edition: start.edition,
            has_agent: start.mode.proposer != Proposer::Person,
            // It keeps the lock of the writes that it is to undo.
            has_written: start.undoes.is_some(),
            start,
            started_at: now,
            now,
            events: 1,
            attempt: Attempt::default(),
            callers: Vec::new(),
            phase: Phase::Arriving(0),
            interruption: None,
            aborting: None,
            denial: None,
            pause: None,
            numbers: HashMap::new(),
            arrivals: 0,
            routes_taken: BTreeSet::new(),
            resumes: 0,

            calls: Vec::new(),
            open_calls: HashMap::new(),
            unsettled: BTreeMap::new(),
            called: HashMap::new(),
            last_doubt: None,
            ended_at: None,
            resumed_by: None,
            scope_calls: HashMap::new(),
            usage: Usage::default(),
            folder: WorkFolder::default(),
            agent_time: Duration::ZERO,
            steps: Vec::new(),
            approvals: Vec::new(),
            resolutions: Vec::new(),
            changes: Vec::new(),
            children: Default::default(),
            pieces_done: 0,
            passed_over: Vec::new(),
            undoing: Default::default(),
            outputs: Captures::new(),
        };
        if run.start.pieces.iter().any(|piece| run.frame.runbook.locate(&piece.step).is_none()) {
            return Err(Refusal::OutOfTurn);
        }
        run.begin_piece();
        run.proceed();
        Ok(run)
    }

    /// Accepts an event or refuses it. Nothing else yields a permit.
    pub fn apply(&mut self, now: Moment, event: &Event) -> Result<Applied, Refusal> {
        match event {
            Event::Said { .. } => return Ok(Applied::Noted),
            Event::FolderSetUp { .. } | Event::FilesKept { .. } | Event::Downloaded { .. } => {
                return self.note_folder(event).map(|()| Applied::Noted);
            }
            Event::Decided(_) if self.last_doubt.is_some() => {}
            Event::Aborted { .. } if self.owes_undo() => {}
            Event::ItemReported { .. } | Event::UndoStarted { .. } => {}
            _ if matches!(self.phase, Phase::Ended(_)) => return Err(Refusal::Ended),
            _ => {}
        }
        let (before, agent_time) = (self.now, self.agent_time);
        if self.task_deadline().is_some() && !self.awaits_runbook() {
            self.agent_time += now.since(before).unwrap_or_default();
        }
        self.now = now;
        let accepted = match event {
            Event::Dispatched { attempt, assessment, snapshot } => {
                self.dispatch(attempt, assessment, snapshot.as_ref()).map(Applied::Dispatched)
            }
            Event::Proposed { call, snapshot } => Ok(self.propose(call, snapshot.as_ref())),
            Event::ItemStarted { item, run } => self.start_item(*item, run),
            Event::UndoStarted { run, by, caution } => self.start_undo(run, by, caution.as_deref()),
            event => self.note(event).map(|()| Applied::Noted),
        };
        if accepted.is_ok() {
            self.events += 1;
            self.proceed();
        } else {
            (self.now, self.agent_time) = (before, agent_time);
        }
        accepted
    }

    fn note(&mut self, event: &Event) -> Result<(), Refusal> {
        match event {
            Event::Blocked { why } => self.block(why)?,
            Event::Finished { attempt, observation } => self.finish(attempt, observation)?,
            Event::GateOpened { nonce, snapshot } => self.open_gate(nonce, snapshot)?,
            Event::Decided(decision) => self.decide(decision)?,
            Event::CallEnded { id, made, outcome, error, result } => {
                self.end_call(id, *made, *outcome, error.as_deref(), result.as_deref())?
            }
            Event::HandedOver => self.begin_task()?,
            Event::RunbookCalled { id, run } => self.call_runbook(id, run)?,
            Event::AlertChanged { resolved_at } => self.hear_of_alert(*resolved_at)?,
            Event::ModelUsed(usage) => self.usage.add(usage),
            Event::Completed { outcome, reason, values, .. } => {
                self.complete(*outcome, reason.as_deref(), values)?
            }
            Event::ItemReported { run, head, standing } => {
                self.hear_of_child(run, head, standing)?
            }
            Event::GatesGathered { gates } => self.gather_gates(gates)?,
            Event::Released { why } => self.release(why)?,
            Event::Expired => self.expire()?,
            Event::Voided { why } => self.void(why)?,
            Event::Interrupted { cause } => self.interrupt(*cause)?,
            Event::Resumed { by } => {
                self.resume()?;
                self.has_agent = self.mode().proposer == Proposer::Runner;
                self.resumed_by = Some(by.clone());
            }
            Event::AgentStayed => self.resume()?,
            Event::Rebound { variables, .. } => self.start.bound.extend(variables.clone()),
            Event::Aborted { by, reason } => self.abort(by, reason.as_deref())?,
            Event::Upgraded { edition, amendments } => self.upgrade(*edition, amendments)?,
            Event::Started(_)
            | Event::Said { .. }
            | Event::FolderSetUp { .. }
            | Event::FilesKept { .. }
            | Event::Downloaded { .. }
            | Event::Dispatched { .. }
            | Event::Proposed { .. }
            | Event::ItemStarted { .. }
            | Event::UndoStarted { .. } => return Err(Refusal::OutOfTurn),
        }
        Ok(())
    }

    pub fn effect(&self) -> Effect<'_> {
        match &self.phase {
            Phase::Asking(question) => Effect::Ask(question),
            Phase::Gated(gate) => Effect::Await(gate),
            Phase::Ready(order) => Effect::Dispatch(order),
            Phase::Running(order) => Effect::Watch(order),
            Phase::Working => Effect::Attend,
            Phase::Rolling => Effect::Roll,
            _ => Effect::Halt,
        }
    }

    fn interrupt(&mut self, cause: Cause) -> Result<(), Refusal> {
        if self.interruption.is_some() || matches!(self.phase, Phase::Stopped(_)) {
            return Err(Refusal::OutOfTurn);
        }
        // Leaving must not be a way to get a fresh deadline for a gate that has expired.
        if self.awaits_approval() && self.expire().is_ok() {
            return Ok(());
        }
        self.interruption = Some(cause);
        self.close_set();
        // A person may have made the write already, and asking again could have it made twice.
        let is_task = |gate: &Gate| matches!(gate.question, Question::Task { .. });
        let why = format!("the run was interrupted: {}", cause.explanation());
        // A Runner's next agent is told of its writes, and cannot repeat one. A person could.
        let would_repeat = match self.edition {
            Edition::First => self.mode().proposer == Proposer::Runner,
            Edition::Second => self.mode().proposer != Proposer::Runner,
        };
        let made = self.last_write(|call| call.outcome == Some(CallOutcome::Done));
        let outcome = match (self.cut_short(why.clone()), made) {
            _ if self.open().is_some_and(is_task) => Outcome::Unknown(why),
            (Outcome::Failed(_), Some(call)) if would_repeat => {
                Outcome::Unknown(format!("{why}, after its agent had written: {call}"))
            }
            (outcome, _) => outcome,
        };
        if matches!(outcome, Outcome::Unknown(_))
            && routing::is_doubt(self.step())
            && !matches!(self.phase, Phase::Running(_))
        {
            self.conclude(outcome);
        }
        Ok(())
    }

    fn resume(&mut self) -> Result<(), Refusal> {
        match &self.phase {
            Phase::Stopped(Stop { on_resume: OnResume::Refuse, .. }) => {
                return Err(Refusal::InDoubt);
            }
            Phase::Stopped(Stop { on_resume: OnResume::AfterResolve, .. })
                if self.edition > Edition::First =>
            {
                return Err(Refusal::WouldRepeat);
            }
            Phase::Stopped(Stop {
                on_resume: OnResume::NewAttempt | OnResume::AfterResolve,
                ..
            }) => self.phase = Phase::Due,
            Phase::Stopped(_) => {}
            Phase::Arriving(_) | Phase::Due if self.interruption.is_some() => {}
            _ => return Err(Refusal::OutOfTurn),
        }
        self.interruption = None;
        self.resumes += 1;
        self.frame.ran_out.clear();
        Ok(())
    }

    fn abort(&mut self, by: &str, reason: Option<&str>) -> Result<(), Refusal> {
        if self.owes_undo() {
            self.undoing = undo::Undoing::Declined;
            return Ok(());
        } else if self.aborting.is_some() {
            return Err(Refusal::OutOfTurn);
        }
        self.close_set();
        self.aborting = Some(with_reason(format!("{by} aborted the run"), reason));
        Ok(())
    }

    /// Drops the current attempt, and with it any approval.
    fn abandon_attempt(&mut self, why: &str) {
        let attempt = std::mem::take(&mut self.attempt);
        if let Some(entry) = attempt.entry.map(|entry| &mut self.steps[entry])
            && entry.outcome == StepOutcome::Running
        {
            entry.outcome = StepOutcome::Interrupted;
        }
        let is_unused = attempt.entry.is_none() || attempt.task.is_some();
        if let Some(approval) = attempt.approval.filter(|_| is_unused) {
            self.approvals[approval.entry].void = Some(why.to_owned());
        }
    }

    fn end(&mut self, end: End) {
        if let End::Aborted(why) | End::Denied(why) = &end {
            self.leave_doubt(why);
            self.abandon_attempt(why);
        }
        self.children.release();
        self.ended_at = Some(self.now.wall);
        self.phase = Phase::Ended(end);
    }

    pub fn step(&self) -> &Step {
        &self.frame.runbook.steps[self.frame.current]
    }

    fn values(&self) -> Values<'_> {
        Values {
            start: &self.start,
            runbook: &self.frame.runbook,
            params: &self.frame.params,
            captures: &self.frame.captures,
            item: self.frame.item.as_deref(),
            run: &self.frame.run,
            is_elsewhere: false,
            edition: self.edition,
        }
    }

    fn current_item(&self) -> Option<&str> {
        let visit = &self.frame.visit;
        visit.items.as_ref()?.get(visit.items_done).map(String::as_str)
    }
}

fn with_reason(what: String, reason: Option<&str>) -> String {
    match reason {
        Some(reason) => format!("{what}: {reason}"),
        None => what,
    }
}
