//! What a registry holds: Runners, the skills and sandboxes that they name, and their governance.

mod amend;
mod declaration;
mod derive;
mod files;
mod governance;
mod guide;
pub(crate) mod read;
mod sandbox;
mod schedule;
mod sight;

use std::collections::BTreeMap;

pub use amend::with_review;
pub use declaration::Declaration;
pub use files::{Keep, MEMORY, REPO, Workspace};
pub use governance::{
    Governance, Maturity, ReviewStatus, SecurityReview, UNBOUND_REVIEW, VOID_REVIEW,
};
pub use guide::Guide;
use jiff::Timestamp;
pub use sandbox::{SandboxProfile, size_in_words};
pub use schedule::Schedule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::alert::Selector;
use crate::document::{Content, Fields, Node, Reader};
use crate::policy::RequireReview;
use crate::signature::AllowedSigners;
use crate::tools::System;
use crate::{
    Capability, Code, Digest, Money, Owner, Period, Problem, Reference, Review, Risk, Runbook,
    schema,
};

crate::keywords! {
    TriggerKind { Manual = "manual", Schedule = "schedule", Webhook = "webhook", Alert = "alert" }
}

crate::keywords! {
    /// The program that talks to the model, inside the Sandbox.
    #[derive(Default)]
    Harness { #[default] Builtin = "builtin", ClaudeCode = "claude-code" }
}

crate::schema_of_keywords!(TriggerKind, Harness, Maturity, ReviewStatus);

/// An autonomous agent, declared as data.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runner {
    /// The name of its folder, in kebab-case.
    #[schemars(pattern(schema::KEBAB))]
    pub name: String,
    /// What it does. With no `prompt` and no `runbook`, this is its task.
    pub description: String,
    /// What starts it.
    pub trigger: TriggerKind,
    /// One of the policy's `models`, or else a model's id.
    pub model: String,
    /// Folders of `skills/`.
    #[serde(default)]
    pub skills: Vec<String>,
    /// All that it may reach beyond the Sandbox, each as `gateway:SYSTEM.SCOPE`.
    #[serde(default)]
    #[schemars(inner(pattern("^gateway:[a-z0-9-]+[.][^ */]+$")))]
    pub allowed_tools: Vec<Capability>,
    /// `qa-no-egress`, or a file of `sandboxes/`.
    pub sandbox_profile: String,
    /// Who answers for it.
    #[schemars(length(min = 1))]
    pub owners: Vec<Owner>,
    /// `stable` needs a passed review.
    #[serde(default)]
    pub maturity: Maturity,
    /// Written by `runbooks review`.
    #[serde(default)]
    pub security_review: SecurityReview,
    /// What the model is told to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// A pinned runbook, whose steps interleave the model with deterministic work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::pin")]
    pub runbook: Option<Pin>,
    /// Values for the runbook, or for `${{ params.NAME }}` in the prompt.
    #[serde(default)]
    #[schemars(schema_with = "schema::params")]
    pub params: BTreeMap<String, Vec<String>>,
    /// When the `schedule` trigger fires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// How the `webhook` trigger knows its caller.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<Webhook>,
    /// The labels of the alerts that the `alert` trigger answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert: Option<Selector>,
    /// How long after a run the same alert starts no other, such as `30m`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cooldown: Option<Period>,
    /// What it may spend.
    #[serde(default)]
    pub budget: Budget,
    /// How many of its runs the service may work on at once, over all nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    /// The program that talks to the model.
    #[serde(default)]
    pub harness: Harness,
    /// A repository to work in, at `repo/` in the work folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Workspace>,
    /// Patterns of the work folder's files to keep with the run, such as `out/**`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// Whether `memory/` in the work folder passes from one successful run to the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub memory: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub hash: Option<Digest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Webhook {
    /// The name of a secret that the operator's policy defines, never its value.
    #[schemars(pattern(schema::NAME))]
    pub secret: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Budget {
    /// Requests to the model, in one run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub turns: Option<u32>,
    /// Tokens, in one run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub tokens: Option<u64>,
    /// Tokens, over all of a day's runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub tokens_per_day: Option<u64>,
    /// Money, in one run. Its model needs a `price` in the policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
    /// Money, over all of a day's runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_per_day: Option<Money>,
    /// How long it may work, such as `30m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Period>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// `SKILL.md`, less its governance, and the text files beside it, by relative path.
    pub files: BTreeMap<String, String>,
}

/// A Runner with all that it names. A run's journal holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub runner: Runner,
    pub skills: Vec<Skill>,
    /// Those that `allowedTools` and `workspace` name.
    pub systems: Vec<System>,
    pub sandbox: SandboxProfile,
    /// What a security review is bound to.
    pub hash: Digest,
    /// The signed reviews of that hash, by anyone at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<Review>,
}

impl Bundle {
    /// Why the policy does not let it run unreviewed. `risk` is its runbook's.
    pub fn check_review(
        &self,
        risk: Risk,
        required: RequireReview,
        signers: &AllowedSigners,
        at: Timestamp,
    ) -> Result<(), Problem> {
        let Runner { name, allowed_tools, owners, security_review, .. } = &self.runner;
        let risks = allowed_tools
            .iter()
            .filter_map(scope_of)
            .filter_map(|(system, scope)| Some(self.system(system)?.scopes.get(scope)?.risk));
        let which = match required {
            RequireReview::All => "every Runner",
            RequireReview::Write if risks.fold(risk, Ord::max) > Risk::ReadOnly => {
                "a Runner that writes"
            }
            RequireReview::Write | RequireReview::None => return Ok(()),
        };
        let owners = Vec::from_iter(owners.iter().flat_map(Owner::names));
        let counts = |review: &Review| review.vouches_for(self.hash, &owners, signers, at);
        let lack = match self.reviews.first() {
            _ if security_review.status != ReviewStatus::Passed => {
                format!("the review of `{name}` has not passed")
            }
            _ if self.reviews.iter().any(counts) => return Ok(()),
            None => format!("nobody has signed `{name}` as it is now"),
            Some(review) if crate::is_among(&review.reviewer, owners.iter().copied()) => {
                format!("`{name}` is signed only by an owner")
            }
            Some(review) => format!(
                "the key that signed `{name}` as {} is not enrolled here for that name, or is an owner's too",
                crate::text::excerpt(&review.reviewer)
            ),
        };
        Err(Code::Review.because(
            format!("the policy wants a signed review of {which}, and {lack}"),
            format!("enrol a reviewer who is not its owner with `runbooks approver add NAME KEY.pub`, and have them run `runbooks review runners/{name} --as NAME --key KEY` in its catalog"),
        ))
    }

    /// What the policy must allow for its workspace to be checked out.
    pub fn workspace_right(&self, runbook: &Runbook) -> Option<Capability> {
        Workspace::right(
            self.system(&self.runner.workspace.as_ref()?.system)?,
            runbook.capabilities.iter(),
        )
    }

    pub fn system(&self, name: &str) -> Option<&System> {
        self.systems.iter().find(|system| system.name == name)
    }
}

impl Runner {
    pub fn declaration(&self) -> Declaration {
        let Self {
            description,
            trigger,
            owners,
            maturity,
            security_review,
            schedule,
            webhook,
            alert,
            cooldown,
            budget,
            ..
        } = self.clone();
        let governance = Governance { owners, maturity, review: security_review };
        Declaration { description, trigger, governance, schedule, webhook, alert, cooldown, budget }
    }
}

/// The name of anything in a registry.
pub fn slug(typed: &str) -> Result<String, Problem> {
    crate::reference::kebab(typed)
}

/// The system and the scope of `gateway:SYSTEM.SCOPE`.
pub fn scope_of(tool: &Capability) -> Option<(&str, &str)> {
    let (system, scope) = tool.as_str().strip_prefix("gateway:")?.split_once('.')?;
    (slug(system).is_ok() && !scope.is_empty()).then_some((system, scope))
}

/// The risk of a tool that has no definition, by its name alone.
pub fn presumed_risk(tool: &Capability) -> Risk {
    let reads = [".read", ".list", ".get", ".search"];
    if reads.iter().any(|end| tool.as_str().ends_with(end)) {
        Risk::ReadOnly
    } else {
        Risk::Irreversible
    }
}

/// The digest of a document as it was written, less its layout, comments and governance.
///
/// Our own types are not hashed, so a version that adds a field to them voids no review.
pub fn content_digest(root: &Node) -> Digest {
    let mut content = as_json(root);
    if let Some(fields) = content.as_object_mut() {
        fields.retain(|key, _| key != "$schema" && !Governance::KEYS.contains(&key.as_str()));
    }
    Digest::of_json(&content)
}

fn as_json(node: &Node) -> Value {
    match &node.content {
        Content::List(items) => items.iter().map(as_json).collect(),
        Content::Map(fields) => {
            fields.iter().map(|field| (field.key.clone(), as_json(&field.value))).collect()
        }
        // A number keeps its spelling, since the canonical form would round a long one.
        Content::Scalar { text, plain: true } => text.as_str().into(),
        Content::Scalar { text, plain: false } => format!("\"{text}").into(),
    }
}

/// As [`Fields::required`], with a fix that can be pasted into JSON.
pub(crate) fn required<'n, T>(
    fields: &mut Fields<'_, 'n>,
    key: &str,
    example: &str,
    read: impl FnOnce(&mut Reader, &'n Node) -> Option<T>,
) -> Option<T> {
    if fields.node.get(key).is_none() && !fields.is_flawed(key) {
        let (message, fix) = (format!("`{key}` is missing"), format!("add `\"{key}\": {example}`"));
        fields.reader.error("missing-key", fields.node, message, fix);
    }
    fields.optional(key, read)
}
