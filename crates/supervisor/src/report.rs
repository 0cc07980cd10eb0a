//! What a run did. The JSON of these types is public, so fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use runbooks_record::alert::Alert;
use runbooks_record::policy::Strength;
use runbooks_record::runner::TriggerKind;
use runbooks_record::{Digest, Ending, Problem, Profile, Risk, Step, Trust, Value, keywords};
use serde::Serialize;

use crate::{
    CallOutcome, Caller, Confinement, Description, Exit, Gate, ItemState, Observation, State,
    Stays, Usage, Work, WorkFolder,
};

/// The end of a failed attempt's output is kept in the report; the journal has the rest.
const LAST_WORDS: usize = 400;

keywords! {
    Outcome {
        Success = "success",
        Failed = "failed",
        Escalated = "escalated",
        /// The preflight said no, and nothing ran.
        Refused = "refused",
        /// The run is not at a terminal.
        Incomplete = "incomplete",
    }
}

keywords! {
    StepOutcome {
        Running = "running",
        Success = "success",
        Failed = "failed",
        Unmet = "unmet",
        Escalated = "escalated",
        InDoubt = "in_doubt",
        Interrupted = "interrupted",
    }
}

keywords! {
    Granted { Approved = "approved", Denied = "denied" }
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub run: Option<String>,
    #[serde(rename = "ref")]
    pub reference: String,
    pub content_hash: Option<Digest>,
    /// The Runner whose run this is, and the hash that a review of it binds.
    pub runner: Option<String>,
    pub runner_hash: Option<Digest>,
    /// Who the Runner's spending is counted for.
    pub owner: Option<String>,
    /// Absent unless the service started it.
    pub trigger: Option<TriggerKind>,
    /// The file in `triggers/` that started it.
    pub trigger_name: Option<String>,
    pub alert: Option<Alert>,
    pub caller: Option<Caller>,
    pub pool: Option<String>,
    /// Why no live node can take it, if the service needs one for it.
    pub no_node: Option<String>,
    pub profile: Profile,
    pub confinement: Option<Confinement>,
    pub trust: Option<Trust>,
    pub outcome: Outcome,
    pub state: Option<State>,
    pub step: Option<String>,
    /// Why the run is incomplete.
    pub reason: Option<String>,
    pub gate: Option<Gate>,
    /// What a person is shown of the gate, the doubt or the stop.
    pub description: Option<Description>,
    /// Whether `resume` would get anywhere.
    pub resumable: bool,
    pub operator: String,
    pub params: BTreeMap<String, Value>,
    /// The locks that the run holds now.
    pub locks: BTreeSet<String>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub steps: Vec<StepReport>,
    /// Those of `steps` that may have changed something.
    pub writes: Vec<StepReport>,
    /// The read-only steps that ran, and that analysis could not read.
    pub unverified: Vec<String>,
    /// The runbook's `outputs`, once it is at a terminal.
    pub outputs: BTreeMap<String, Value>,
    /// For a child: the run that it is an item of, and which.
    pub parent: Option<String>,
    pub item: Option<String>,
    pub children: Vec<ChildReport>,
    /// The items that the step at which it stands has not begun.
    pub not_started: Vec<String>,
    /// The writes that `runbooks undo` would undo, newest first.
    pub undoable: Vec<String>,
    /// Those that it would leave, if the runbook has any `undo`.
    pub stays: Vec<Stays>,
    /// The run whose writes this one undoes.
    pub undoes: Option<String>,
    pub undone_by: Option<String>,
    /// The report of that run, from the command that drove both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Box<Report>>,
    /// Every call that an agent proposed, denied ones too.
    pub calls: Vec<CallReport>,
    /// What a contained agent has spent on its model.
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub folder: WorkFolder,
    pub approvals: Vec<ApprovalReport>,
    pub resolutions: Vec<ResolutionReport>,
    pub warnings: Vec<String>,
    pub refusals: Vec<Problem>,
}

impl Report {
    pub fn refused(
        reference: String,
        operator: String,
        profile: Profile,
        refusals: Vec<Problem>,
    ) -> Self {
        Self {
            run: None,
            reference,
            content_hash: None,
            runner: None,
            runner_hash: None,
            owner: None,
            trigger: None,
            trigger_name: None,
            alert: None,
            caller: None,
            pool: None,
            no_node: None,
            profile,
            confinement: None,
            trust: None,
            outcome: Outcome::Refused,
            state: None,
            step: None,
            reason: None,
            gate: None,
            description: None,
            resumable: false,
            operator,
            params: BTreeMap::new(),
            locks: BTreeSet::new(),
            started_at: None,
            ended_at: None,
            steps: Vec::new(),
            writes: Vec::new(),
            unverified: Vec::new(),
            outputs: BTreeMap::new(),
            parent: None,
            item: None,
            children: Vec::new(),
            not_started: Vec::new(),
            undoable: Vec::new(),
            stays: Vec::new(),
            undoes: None,
            undone_by: None,
            undo: None,
            calls: Vec::new(),
            usage: None,
            folder: WorkFolder::default(),
            approvals: Vec::new(),
            resolutions: Vec::new(),
            warnings: Vec::new(),
            refusals,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct StepReport {
    pub id: String,
    pub attempt: u32,
    pub outcome: StepOutcome,
    pub kind: &'static str,
    pub risk: Risk,
    /// It was run again after a yes.
    pub recheck: bool,
    /// It is declared read-only, and analysis could not read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unverified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<Exit>,
    /// Why it did not succeed, the option taken, or a terminal's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr_tail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<ItemsReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) has_child_writes: bool,
}

/// A child run, as its parent last heard of it.
#[derive(Clone, Debug, Serialize)]
pub struct ChildReport {
    pub run: String,
    /// The parent's step.
    pub step: String,
    pub item: String,
    pub wave: usize,
    pub state: ItemState,
    /// Its own step.
    pub at: String,
    pub reason: Option<String>,
    /// The hash of its last entry.
    pub head: Option<String>,
    pub started_at: Timestamp,
    /// When it came to rest.
    pub ended_at: Option<Timestamp>,
}

impl ChildReport {
    pub(crate) fn new(
        run: &str,
        step: String,
        item: &str,
        wave: usize,
        started_at: Timestamp,
    ) -> Self {
        let (run, item, state) = (run.into(), item.into(), ItemState::Running);
        Self {
            run,
            at: step.clone(),
            step,
            item,
            wave,
            state,
            reason: None,
            head: None,
            started_at,
            ended_at: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct ItemsReport {
    pub done: usize,
    pub total: usize,
}

impl StepReport {
    pub(crate) fn new(
        id: String,
        step: &Step,
        attempt: u32,
        outcome: StepOutcome,
        at: Timestamp,
    ) -> Self {
        Self {
            id,
            attempt,
            outcome,
            kind: step.action.key(),
            risk: step.risk(),
            recheck: false,
            unverified: false,
            command: None,
            exit: None,
            detail: None,
            stderr_tail: None,
            items: None,
            resolved_by: None,
            has_child_writes: false,
            started_at: at,
            ended_at: (outcome != StepOutcome::Running).then_some(at),
        }
    }

    pub(crate) fn describe(&mut self, work: Option<&Work>) {
        self.command = work.map(|work| match work {
            Work::Call(call) | Work::Each { call, .. } => call.command.to_string(),
            Work::Task { task } => task.clone(),
        });
        if let Some(Work::Each { items, .. }) = work {
            self.items = Some(ItemsReport { done: 0, total: items.len() });
        }
    }

    pub(crate) fn observe(&mut self, seen: &Observation) {
        self.exit = Some(seen.exit.clone());
        self.stderr_tail = (seen.exit != Exit::Code(0) && !seen.stderr.is_empty()).then(|| {
            let stderr = seen.stderr.to_string();
            stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(LAST_WORDS))..]
                .trim()
                .into()
        });
    }

    pub(crate) fn is_write(&self) -> bool {
        let did_items = self.has_child_writes
            || (self.command.is_some() && self.items.is_some_and(|items| items.done > 0));
        let began = self.command.is_some() && !matches!(self.exit, Some(Exit::NotStarted(_)));
        self.risk > Risk::ReadOnly && (began || did_items)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DecidedBy {
    pub step: String,
    pub attempt: u32,
    pub gate: Digest,
    pub by: String,
    /// Absent for a denial that gave only a name.
    pub strength: Option<Strength>,
    /// The fingerprint of the key that signed.
    pub key: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct ApprovalReport {
    #[serde(flatten)]
    pub who: DecidedBy,
    pub decision: Granted,
    pub reason: Option<String>,
    /// Why the approval was never used.
    pub void: Option<String>,
}

/// A person's word on a manual step, a choice, a doubt or a stop.
#[derive(Clone, Debug, Serialize)]
pub struct ResolutionReport {
    #[serde(flatten)]
    pub who: DecidedBy,
    /// `success`, `failed`, or the label of the option picked.
    pub outcome: String,
    pub reason: Option<String>,
    /// The option picked, counted from 0.
    #[serde(skip)]
    pub option: Option<usize>,
    /// What they gave for the step's captures.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Success => Self::Success,
            Ending::Failed => Self::Failed,
            Ending::Escalated => Self::Escalated,
        }
    }
}

impl From<Ending> for StepOutcome {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Success => Self::Success,
            Ending::Failed => Self::Failed,
            Ending::Escalated => Self::Escalated,
        }
    }
}

keywords! {
    Verdict {
        Permitted = "permitted",
        Denied = "denied",
        /// Not yet: a person has been asked.
        Gated = "gated",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CallReport {
    pub step: String,
    /// The start of it; the journal has more.
    pub call: String,
    pub risk: Risk,
    pub verdict: Verdict,
    pub why: Option<String>,
    pub outcome: Option<CallOutcome>,
    /// The start of what it gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// Who said what became of it, if it was in doubt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_by: Option<String>,
    /// The run that it began, if it is to a runbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip)]
    pub(crate) is_to_a_runbook: bool,
    pub at: Timestamp,
}
