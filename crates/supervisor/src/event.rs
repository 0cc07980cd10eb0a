//! What can happen to a run. These are the journal's entries, so their JSON is a stored format.

use std::collections::BTreeMap;

use jiff::Timestamp;
use runbooks_record::tools::Download;
use runbooks_record::{Amendments, Assessment, Digest, keywords};
use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, CallOutcome, Change, Decision, Edition, Kept, KeptFile, Member, Observation,
    Proposal, Reported, Snapshot, Standing, Start, Usage,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Started(Box<Start>),
    /// A later release has taken the run up, and its rules judge all that follows.
    Upgraded {
        edition: Edition,
        amendments: Amendments,
    },
    /// The current question was put to a person.
    GateOpened {
        nonce: String,
        #[serde(rename = "scene")]
        snapshot: Snapshot,
    },
    Decided(Decision),
    /// A gate's deadline passed, with or without a yes.
    Expired,
    /// What was approved is no longer what would run.
    Voided {
        why: String,
    },
    /// The next command may not start, or cannot. That takes no route.
    Blocked {
        why: String,
    },
    /// The intent to start a command. It is durable before the command starts.
    Dispatched {
        attempt: AttemptId,
        assessment: Assessment,
        /// The world as seen just before an approved command, or the target of any other write.
        #[serde(default, rename = "scene", skip_serializing_if = "Option::is_none")]
        snapshot: Option<Snapshot>,
    },
    Finished {
        attempt: AttemptId,
        observation: Box<Observation>,
    },
    /// A Runner's agent is about to start on the current attempt, whose time counts from here.
    HandedOver,
    /// The agent wants to make a call. The verdict follows from the state.
    Proposed {
        call: Box<Proposal>,
        /// The world as seen just before an approved call, or the target of any other write.
        #[serde(default, rename = "scene", skip_serializing_if = "Option::is_none")]
        snapshot: Option<Snapshot>,
    },
    CallEnded {
        id: String,
        /// The digest of the call as it really ran, if the adapter can tell.
        made: Option<Digest>,
        outcome: CallOutcome,
        /// The start of what went wrong.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        /// The start of what it gave, if it worked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<String>,
    },
    /// The agent's call to a runbook is this run, which may have yet to begin.
    RunbookCalled {
        id: String,
        run: String,
    },
    /// The alert that started the run has resolved or, with no time, fires again.
    AlertChanged {
        resolved_at: Option<Timestamp>,
    },
    /// More of what a Runner's agent has printed. It changes nothing, and may follow the run's end.
    Said {
        output: Kept,
    },
    /// The agent says that it has finished its step.
    Completed {
        outcome: Reported,
        reason: Option<String>,
        values: BTreeMap<String, String>,
        /// In the first edition, all that a Runner's agent said.
        #[serde(default, skip_serializing_if = "Kept::is_empty")]
        output: Kept,
    },
    /// The Gateway passed on one answer from the model.
    ModelUsed(Usage),
    /// A Runner's work folder has its workspace and its memory, for the first time or on another node.
    FolderSetUp {
        commit: Option<String>,
        memory_from: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
    /// All the files that are kept with the run now. Like the next, it may follow the run's end.
    FilesKept {
        files: Vec<KeptFile>,
    },
    Downloaded {
        downloads: Vec<Download>,
    },
    /// A child begins on this item of the list, or goes on with it. A new one commits with this entry.
    ItemStarted {
        item: usize,
        run: String,
    },
    /// Nobody is driving this child. `head` is the hash of its last entry.
    ItemReported {
        run: String,
        head: String,
        standing: Box<Standing>,
    },
    /// These gates of children are put to a person as one, each with what its child has changed. None closes the set.
    GatesGathered {
        gates: Vec<(Member, Vec<Change>)>,
    },
    /// A child's parent has gone on without it, or has ended.
    Released {
        why: String,
    },
    /// The run that undoes this one commits with this entry. With a `caution`, it starts at a gate.
    UndoStarted {
        run: String,
        by: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        caution: Option<String>,
    },
    /// The executor is leaving. A command in flight still gets its `Finished`.
    Interrupted {
        cause: Cause,
    },
    Resumed {
        by: String,
    },
    /// The run goes on with the agent that waited while its call was in doubt.
    AgentStayed,
    /// The operator says that these variables are meant to differ from before.
    Rebound {
        by: String,
        variables: BTreeMap<String, Digest>,
    },
    Aborted {
        by: String,
        reason: Option<String>,
    },
}

impl Event {
    /// What a Runner's agent printed, if that is what this holds.
    pub fn said(&self) -> Option<&Kept> {
        match self {
            Self::Said { output } | Self::Completed { output, .. } if !output.is_empty() => {
                Some(output)
            }
            _ => None,
        }
    }
}

keywords! {
    /// Why an executor left before the run ended.
    Cause {
        Signal = "signal",
        HangUp = "hang_up",
        /// The operator chose to stop at a prompt.
        Paused = "paused",
        AgentLeft = "agent_left",
        ParentStopped = "parent_stopped",
CalledStopped = "called_stopped",
/// It died without a word; whoever noticed recorded this.
        ExecutorLost = "executor_lost",
JournalFailed = "journal_failed",
    }
}

impl Cause {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Signal => "it was told to stop by a signal",
            Self::HangUp => "its terminal hung up",
            Self::Paused => "the operator stopped it at a prompt",
            Self::AgentLeft => "its agent left before a terminal",
            Self::ParentStopped => "its parent run stopped",
            Self::CalledStopped => {
                "a runbook that its agent started has stopped, and needs a person first"
            }
            Self::ExecutorLost => "its process ended, or lost the use of the journal",
            Self::JournalFailed => "the journal could not be written",
        }
    }
}
