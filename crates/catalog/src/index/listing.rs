//! What the search index says of all that is not a runbook.
use runbooks_record::runner::{Maturity, ReviewStatus};
use runbooks_record::{Capability, Digest, Risk};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kind::Kind;

/// A catalog's own account of a Runner, trigger, skill, agent, command, tool or sandbox.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    /// Text, so that a client can list a kind that is newer than it is.
    pub kind: String,
    pub name: String,
    /// Its page, relative to the catalog's root.
    pub path: String,
    pub content_hash: Digest,
    #[serde(default)]
    pub summary: String,
    /// All that a Runner needs, or the scopes that a tool defines.
    #[serde(default)]
    pub capabilities: Vec<Capability>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maturity: Option<Maturity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewStatus>,
    /// `review` is then `none`, which a client that is older than this field can read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub review_void: bool,
    /// Why a Runner cannot run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// More words to find it by.
    #[serde(default)]
    pub keywords: String,
}

impl Listing {
    pub fn review_word(&self) -> Option<&'static str> {
        self.review.map(|review| if self.review_void { "void" } else { review.word() })
    }

    pub fn is_runner(&self) -> bool {
        self.kind == Kind::Runner.word()
    }

    pub fn starts_runs(&self) -> bool {
        self.kind.parse().is_ok_and(Kind::starts_runs)
    }
}
