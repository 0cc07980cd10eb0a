//! What passes between a run, its children and the run that undoes it. All of it is journalled.

use std::collections::BTreeMap;

use jiff::Timestamp;
use runbooks_record::{Digest, Risk, Value, keywords};
use serde::{Deserialize, Serialize};

use crate::Description;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parent {
    pub run: String,
    pub item: String,
}

/// One step of a runbook, done on its own. A child does one, and an undo does one for each write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// Its path.
    pub step: String,
    pub kind: PieceKind,
    pub values: Frozen,
    /// Why a person must approve it, whatever the step says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PieceKind {
    /// A `for_each` step, for one item.
    Item,
    /// The `undo` of the write at this path.
    Undo(String),
    /// Undoing what the children of a `for_each` step did, by children of its own.
    UndoItems(Vec<OfItem<Piece>>),
}

/// The values that a piece reads, as they were when it was set aside.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frozen {
    /// What `run.id` gives.
    pub run: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub captures: BTreeMap<String, BTreeMap<String, Value>>,
    /// The end of what each step that it rechecks last printed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub printed: BTreeMap<String, String>,
}

/// What belongs to one child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfItem<T> {
    pub item: String,
    pub wave: usize,
    pub run: String,
    pub has_succeeded: bool,
    pub list: Vec<T>,
}

/// Something that a run has done to the world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Write(Write),
    Items { step: String, items: Vec<OfItem<Change>> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub step: String,
    pub made: Made,
    /// It is destructive or irreversible, and has no `undo`.
    pub is_final: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Piece>,
    /// For a `use` step with an `undo`: how many of the changes before it that undoes too.
    #[serde(default)]
    pub covers: usize,
}

keywords! {
    Made {
        Yes = "yes",
        /// It began and did not succeed, so a part of it may have been made.
        Partly = "partly",
        /// A person found that it had no effect.
        No = "no",
    }
}

/// A write that undoing leaves as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stays {
    pub step: String,
    /// Those of the children that made it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    pub why: String,
}

keywords! {
    ItemState {
        NotStarted = "not_started",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        /// One of its gates was denied, or expired.
        Denied = "denied",
        Aborted = "aborted",
        InDoubt = "in_doubt",
        /// It has stopped for a reason that is no failure, and takes no route.
        Interrupted = "interrupted",
    }
}

/// How a child stands when nobody is driving it. A parent knows of it only this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: ItemState,
    pub step: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub has_ended: bool,
    pub can_resume: bool,
    /// What stopped it is a check.
    pub is_unmet: bool,
    /// What its step captured, or the runbook that it used gave.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// If it undoes: what it has yet to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Piece>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<String>,
}

/// A child's gate, as one of a set that its parent shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub run: String,
    pub item: String,
    pub digest: Digest,
    pub step: String,
    pub title: Option<String>,
    pub risk: Risk,
    pub expires_at: Timestamp,
    pub description: Description,
}

/// The gates that one decision answers. Its digest is that of the parent's gate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateSet {
    /// The parent.
    pub run: String,
    pub gates: Vec<Digest>,
    /// Of all that was shown of them.
    pub shown: Digest,
}

impl GateSet {
    pub(crate) fn of(run: &str, members: &[Member]) -> Self {
        let shown = members.iter().map(|member| {
            let facts = member.description.facts.iter().map(|fact| [&*fact.label, &fact.text]);
            serde_json::json!([member.item, member.step, Vec::from_iter(facts)])
        });
        let gates = members.iter().map(|member| member.digest).collect();
        Self { run: run.into(), gates, shown: Digest::of_json(&shown.collect()) }
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of_json(
            &serde_json::json!({ "gates": self.gates, "run": self.run, "shown": self.shown }),
        )
    }
}
