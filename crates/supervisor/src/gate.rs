//! A question put to a person, and the digest that ties their decision to it.

mod digest;

use std::collections::BTreeMap;

use jiff::Timestamp;
use runbooks_record::policy::Strength;
use runbooks_record::tools::Changes;
use runbooks_record::{Digest, Risk, ValueSpec, text};
use serde::{Deserialize, Serialize};

use crate::{Answer, Deadline, Edition, Member, Refusal, Start, Work};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// May this run?
    Approval { work: Box<Work>, evidence: Vec<Evidence> },
    /// Do this, and say how it went.
    Task { text: String, captures: BTreeMap<String, ValueSpec> },
    /// Which way?
    Choice { options: Vec<String> },
    /// A write's outcome is unknown. What did it do?
    Doubt {
        why: String,
        #[serde(flatten)]
        sent: Sent,
    },
    /// A step stopped the run. Should that be overruled?
    Stop { why: String },
}

/// One call, as it left.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    pub work: Option<Box<Work>>,
    pub sent_at: Timestamp,
    /// Empty if it was not recorded.
    #[serde(skip)]
    pub target: BTreeMap<String, String>,
    /// Its place among the agent's calls, if it is one.
    #[serde(skip)]
    pub call: Option<usize>,
}

/// The last output of a step that is checked again after the yes.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    pub step: String,
    pub title: Option<String>,
    /// Absent if the step has not run.
    pub output: Option<String>,
}

/// What a command would act on, as the driver found it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Host, database, user and the like.
    pub target: BTreeMap<String, String>,
    /// A fingerprint of the program and of each file that the command names.
    pub files: BTreeMap<String, String>,
    /// What analysis could not vouch for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What `propose` would push.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Box<Changes>>,
}

impl Snapshot {
    pub(crate) fn tree(&self) -> Option<&str> {
        self.changes.as_ref().map(|changes| &*changes.tree)
    }

    /// How `now` differs. With `whole` false, files that `now` does not list are not compared.
    pub(crate) fn difference(&self, now: &Snapshot, whole: bool) -> Option<String> {
        let target = self.target.keys().chain(now.target.keys());
        if let Some(key) =
            target.into_iter().find(|key| self.target.get(*key) != now.target.get(*key))
        {
            return Some(format!("the target's {key} changed"));
        }
        if self.tree() != now.tree() {
            return Some("the workspace is no longer as its diff showed".into());
        }
        let files = now.files.keys().chain(self.files.keys().take_while(|_| whole));
        let changed =
            files.into_iter().find(|path| self.files.get(*path) != now.files.get(*path))?;
        Some(format!("{} changed", text::shell_word(changed)))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Gate {
    pub digest: Digest,
    pub step: String,
    pub attempt: u32,
    pub title: Option<String>,
    pub body: Option<String>,
    /// The highest of what is asked about.
    pub risk: Risk,
    #[serde(flatten)]
    pub question: Question,
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// The least strength of an answer.
    pub strength: Strength,
    pub opened_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    #[serde(skip)]
    pub deadline: Option<Deadline>,
    /// The gates of children that it stands for, if any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Member>,
}

impl Gate {
    /// What is typed to pass it: the step's own id, without those of the steps around it.
    pub fn password(&self) -> &str {
        self.step.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it asks about one of an agent's calls, and so for none of the step's values.
    pub fn is_about_a_call(&self) -> bool {
        matches!(self.question, Question::Doubt { sent: Sent { call: Some(_), .. }, .. })
    }

    /// Approvals and outcomes never stand in for each other, so `resolve` cannot pass a gate.
    pub fn takes(&self, answer: &Answer) -> Result<(), Refusal> {
        let is_approval = matches!(answer, Answer::Approve | Answer::Deny { .. });
        match (&self.question, is_approval) {
            (Question::Approval { .. }, true) => Ok(()),
            (Question::Approval { .. }, false) => {
                Err(Refusal::WrongAnswer("an approval or a denial"))
            }
            (_, true) => Err(Refusal::WrongAnswer("an outcome, and approves nothing")),
            (_, false) => Ok(()),
        }
    }

    pub(crate) fn sealed(self, start: &Start, edition: Edition, nonce: &str) -> Self {
        Self { digest: digest::of(&self, start, edition, nonce), ..self }
    }
}
