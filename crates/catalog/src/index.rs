//! What the indexes say of each record.

mod listing;
mod received;

use std::collections::BTreeSet;

pub use listing::Listing;
pub(crate) use received::Received;
use runbooks_record::{Capability, Digest, Profile, Reference, Risk, Trust};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::search::words;
use crate::{Entry, UpstreamState};

pub const INDEX: &str = "v1/index.json";
pub const SEARCH_INDEX: &str = "v1/search-index.json";

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Index")]
pub struct Index<T> {
    #[serde(default)]
    pub schema: u32,
    #[serde(default)]
    pub name: String,
    pub records: Vec<T>,
    /// All that is not a runbook. Only the search index has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Listing>,
}

/// A catalog's own account of a record. It is for finding records, never for trusting them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub content_hash: Digest,
    pub capabilities: BTreeSet<Capability>,
    pub trust: Trust,
    #[serde(default)]
    pub untrusted: bool,
    #[serde(default)]
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default)]
    pub tags: Vec<String>,
    /// The alerts that it answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    pub risk: Option<Risk>,
    pub min_runtime_profile: Option<Profile>,
    pub upstream_state: Option<UpstreamState>,
    /// Why it must not be run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<String>,
    /// The record's address, relative to the catalog's root.
    #[serde(default)]
    pub path: String,
    /// More words to find it by. Only the search index has them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub keywords: String,
}

impl Summary {
    pub fn of(entry: &Entry) -> Self {
        let runbook = entry.record.runbook();
        Self {
            path: record_path(&runbook.reference()),
            reference: runbook.reference(),
            content_hash: entry.record.hash(),
            capabilities: runbook.capabilities.clone(),
            trust: entry.standing.trust,
            untrusted: entry.is_untrusted(),
            title: runbook.title.clone(),
            summary: runbook.summary.clone(),
            tags: runbook.tags.clone(),
            alerts: runbook.alerts.clone(),
            risk: Some(entry.record.risk()),
            min_runtime_profile: Some(runbook.min_runtime_profile),
            upstream_state: Some(entry.remarks.upstream.state),
            withdrawn: entry.remarks.withdrawn.clone(),
            keywords: keywords(entry.record.hashed()),
        }
    }
}

/// The words of a record's step titles, and then of what its steps tell a person.
pub(crate) fn keywords(record: &Value) -> String {
    const MOST: usize = 100;
    fn texts<'a>(holder: &'a Value, key: &'a str) -> Vec<&'a str> {
        let steps = holder["steps"].as_array().into_iter().flatten();
        steps.flat_map(|step| step[key].as_str().into_iter().chain(texts(step, key))).collect()
    }
    let mut seen = BTreeSet::new();
    let all = ["title", "body"].into_iter().flat_map(|key| texts(record, key));
    // Not the names of values, which stand between braces.
    let words = all.flat_map(|text| text.split(['{', '}']).step_by(4)).flat_map(words::split);
    Vec::from_iter(words.filter(|word| word.len() > 2 && seen.insert(word.clone())).take(MOST))
        .join(" ")
}

pub fn record_path(reference: &Reference) -> String {
    format!("v1/runbooks/{}/{}.json", reference.name(), reference.version)
}

pub fn rehearsals_path(reference: &Reference) -> String {
    format!("v1/rehearsals/{}/{}.json", reference.name(), reference.version)
}

pub fn latest_path(name: &str) -> String {
    format!("v1/runbooks/{name}.json")
}

/// The highest release, or the highest pre-release if there is nothing else.
pub fn latest<T>(
    all: impl IntoIterator<Item = T>,
    version: impl Fn(&T) -> semver::Version,
) -> Option<T> {
    all.into_iter().max_by_key(|item| {
        let version = version(item);
        (version.pre.is_empty(), version)
    })
}
