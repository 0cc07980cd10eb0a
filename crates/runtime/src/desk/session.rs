//! The driver's session with an agent, however that was started: taking
//! an agent's requests between the run's own work.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use runbooks_gateway::Workspace;
use runbooks_record::{Digest, Knowledge, Problem};
use runbooks_store::{Error, Ledger, now, unless_moot};
use runbooks_supervisor::report::StepOutcome;
use runbooks_supervisor::{
    AgentState, Briefing, Effect, Event, Finish, Kept, Observation, Reported, Run,
};

use super::calls::{Calls, Pace, call_ended};
use super::{Inbox, Outside, Request, briefing};
use crate::mask::Mask;
use crate::revocation::Revocations;

/// The longest that the record of a read waits, to share a commit with others.
const BATCH: Duration = Duration::from_millis(20);
/// How long `step` waits before it says "still running", and "still waiting".
const RUNNING_PATIENCE: Duration = Duration::from_secs(45);
const GATE_PATIENCE: Duration = Duration::from_secs(20);
/// The end of each attempt's output is what the agent is shown.
const OUTPUT_SHOWN: usize = 8 << 10;

pub(crate) struct Session {
    calls: Calls,
    /// The visit that the agent has asked to have carried out.
    asked: Option<u64>,
    told: Told,
    waiting: Vec<(Sender<Briefing>, Instant)>,
    /// Output that the agent has not been shown, by place in the run's history.
    outputs: BTreeMap<usize, String>,
}

/// What the agent last heard. `step` never acts on a state that the agent has not been told of:
/// a repeat that was meant to re-attach would start the next step, or finish it unseen.
#[derive(Default)]
struct Told {
    arrivals: u64,
    /// The task in hand, if there was one: a new attempt or a new approval makes it another.
    task: Option<(usize, usize)>,
    steps: usize,
    gate: Option<Digest>,
}

impl Session {
    /// The agent is taken to have been told of the run's first step.
    pub(crate) fn new(
        run: &Run,
        knowledge: Knowledge,
        off_limits: Vec<PathBuf>,
        revocations: Revocations,
        workspace: Option<Arc<Workspace>>,
    ) -> Self {
        let told = Told { arrivals: run.arrivals(), task: task_in_hand(run), ..Told::default() };
        Self {
            calls: Calls::new(knowledge, off_limits, revocations, workspace),
            asked: None,
            told,
            waiting: Vec::new(),
            outputs: BTreeMap::new(),
        }
    }

    pub(crate) fn take_outside(&mut self) -> Option<Outside> {
        self.calls.outside.pop_front()
    }

    pub(crate) fn state(&self, run: &Run, inbox: &Inbox, stays: bool) -> AgentState {
        let (has_asked, is_writing) =
            (self.asked == Some(run.arrivals()), !self.calls.writing.is_empty());
        AgentState { has_asked, is_writing, has_left: inbox.left().is_some(), stays }
    }

    /// Keeps the output of the attempt that is last in the history.
    pub(crate) fn overhear(&mut self, run: &Run, seen: &Observation) {
        let output = self.outputs.entry(run.steps().len().saturating_sub(1)).or_default();
        output.extend([seen.stdout.to_string(), seen.stderr.to_string()]);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_SHOWN)));
    }

    /// Answers whoever can be answered, then takes one request if it comes within `patience`.
    pub(crate) fn serve(
        &mut self,
        inbox: &mut Inbox,
        ledger: &mut Ledger,
        mask: &Mask,
        patience: Duration,
    ) -> Result<(), Error> {
        ledger.catch_up()?;
        if self.calls.make_approved(ledger, mask)? {
            // The call's own reply tells of the approval, so the next `step` means "finished".
            if let Some((_, approvals)) = &mut self.told.task {
                *approvals = ledger.run().approvals().len();
            }
            return Ok(());
        }
        self.answer(ledger.run());
        let mut request = inbox.next_request(patience);
        let began = Instant::now();
        while let Some(one) = request
            && self.take(ledger, mask, one)? == Pace::Batched
            && let Some(left) = BATCH.min(patience).checked_sub(began.elapsed())
        {
            request = inbox.next_request(left);
        }
        Ok(())
    }

    fn take(&mut self, ledger: &mut Ledger, mask: &Mask, request: Request) -> Result<Pace, Error> {
        match request {
            Request::Propose(call, asker) => return self.calls.propose(ledger, mask, call, asker),
            Request::Ended { id, made, outcome, said, noted } => {
                self.calls.writing.remove(&id);
                let made = made.map(|tool| tool.digest());
                let event = call_ended(id, made, outcome, said.as_deref(), mask);
                let Some(noted) = noted else {
                    return unless_moot(ledger.note(event)).map(|()| Pace::Batched);
                };
                unless_moot(ledger.record(&event))?;
                let _ = noted.send(());
            }
            Request::Spent(usage, noted) => {
                unless_moot(ledger.record(&Event::ModelUsed(usage)))?;
                let _ = noted.send(());
            }
            Request::Status(reply) => drop(reply.send(self.brief(ledger.run(), None))),
            Request::Step(finish, reply) => self.step(ledger, mask, finish, reply)?,
            Request::Allowance(reply) => {
                let allowance = ledger.allowance()?;
                let _ = reply.send(self.calls.revocations.check_model(ledger.run()).and(allowance));
            }
            Request::CheckValues(values, reply) => {
                let checked = ledger.run().check_values(&values);
                let _ = reply.send(checked.map_err(|why| why.to_string()));
            }
        }
        Ok(Pace::Alone)
    }

    /// For an agent that has gone: records the ends of its calls, and takes no new ones.
    pub(crate) fn drain(
        &mut self,
        inbox: &mut Inbox,
        ledger: &mut Ledger,
        mask: &Mask,
    ) -> Result<(), Error> {
        while inbox.wait(Duration::ZERO) {}
        let mut ends = inbox
            .requests
            .drain(..)
            .filter(|it| matches!(it, Request::Ended { .. } | Request::Spent(..)));
        ends.try_for_each(|ended| self.take(ledger, mask, ended).map(drop))
    }

    /// From here on, the desk answers everything with this.
    pub(crate) fn close(mut self, inbox: &Inbox, run: &Run) {
        inbox.close(self.brief(run, None));
    }

    fn step(
        &mut self,
        ledger: &mut Ledger,
        mask: &Mask,
        finish: Finish,
        reply: Sender<Briefing>,
    ) -> Result<(), Error> {
        let run = ledger.run();
        let is_working = matches!(run.effect(), Effect::Attend);
        let has_news = self.told.arrivals != run.arrivals()
            || (is_working && self.told.task != task_in_hand(run));
        let mut objection = None;
        if !has_news && !is_working {
            self.asked = Some(run.arrivals());
            self.waiting.push((reply, Instant::now()));
            return Ok(());
        } else if !has_news {
            match ledger.record(&completed(finish, run, &self.calls.revocations, mask)) {
                Err(Error::Refused(why)) => objection = Some(Problem::from(why).to_string()),
                recorded => recorded?,
            }
        }
        let _ = reply.send(self.brief(ledger.run(), objection));
        Ok(())
    }

    fn answer(&mut self, run: &Run) {
        let (is_settled, patience) = match run.effect() {
            // The gate is about to open, and the answer should name it.
            Effect::Ask(_)
                if (self.asked == Some(run.arrivals()) || !run.step().action.is_command())
                    && run.pause().is_none_or(|pause| pause.has_passed(now())) =>
            {
                return;
            }
            Effect::Halt | Effect::Attend => (true, Duration::ZERO),
            Effect::Await(gate) => (self.told.gate != Some(gate.digest), GATE_PATIENCE),
            _ => (false, RUNNING_PATIENCE),
        };
        self.calls.turn_away(run);
        let is_due = |(_, since): &(_, Instant)| since.elapsed() >= patience;
        if !self.waiting.is_empty()
            && (is_settled || self.asked != Some(run.arrivals()) || self.waiting.iter().any(is_due))
        {
            let briefing = self.brief(run, None);
            self.waiting.drain(..).for_each(|(reply, _)| drop(reply.send(briefing.clone())));
        }
    }

    fn brief(&mut self, run: &Run, objection: Option<String>) -> Briefing {
        let over = run.steps().iter().enumerate().skip(self.told.steps);
        let over: Vec<_> = over
            .take_while(|(_, step)| step.outcome != StepOutcome::Running)
            .map(|(n, step)| (step, self.outputs.remove(&n)))
            .collect();
        self.told = Told {
            arrivals: run.arrivals(),
            task: task_in_hand(run),
            steps: self.told.steps + over.len(),
            gate: run.open().map(|gate| gate.digest),
        };
        briefing::of(run, &over, self.asked == Some(run.arrivals()), objection)
    }
}

/// An agent that has lost a right during its task has not done it, whatever it says.
pub(crate) fn completed(finish: Finish, run: &Run, rights: &Revocations, mask: &Mask) -> Event {
    let reason = finish.failed.or_else(|| rights.lost(run)).map(|why| mask.text(&why));
    let outcome = if reason.is_some() { Reported::Failed } else { Reported::Success };
    Event::Completed { outcome, reason, values: finish.values, output: Kept::default() }
}

fn task_in_hand(run: &Run) -> Option<(usize, usize)> {
    matches!(run.effect(), Effect::Attend).then(|| (run.steps().len(), run.approvals().len()))
}
