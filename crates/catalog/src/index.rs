//! What the indexes say of each record.

mod listing;
mod received;

use std::collections::BTreeSet;

pub use listing::Listing;
pub(crate) use received::Received;
use runbooks_record::{Capability, Digest, Profile, Reference, Risk, Trust};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    pub risk: Option<Risk>,
    pub min_runtime_profile: Option<Profile>,
    pub upstream_state: Option<UpstreamState>,
    /// The record's address, relative to the catalog's root.
    #[serde(default)]
    pub path: String,
    /// More words to find it by. Only the search index has them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub keywords: String,
}

impl Summary {
    pub fn of(entry: &Entry) -> Self {
        const MOST_KEYWORDS: usize = 60;
        let runbook = entry.record.runbook();
        let titles =
            runbook.written_steps().into_iter().filter_map(|(_, step)| step.title.as_deref());
        let words = titles.flat_map(|title| title.split(|c: char| !c.is_alphanumeric()));
        let words = words.filter(|word| (3..40).contains(&word.len())).map(str::to_lowercase);
        let keywords: BTreeSet<String> = words.take(MOST_KEYWORDS).collect();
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
            risk: Some(entry.record.risk()),
            min_runtime_profile: Some(runbook.min_runtime_profile),
            upstream_state: Some(entry.remarks.upstream.state),
            keywords: Vec::from_iter(keywords).join(" "),
        }
    }

    /// How well this fits every one of `words`, or nothing if one is missing.
    pub fn score(&self, words: &[String]) -> Option<usize> {
        let capabilities: Vec<&str> = self.capabilities.iter().map(Capability::as_str).collect();
        let fields = [
            format!("{} {}", self.reference, self.title),
            format!("{} {}", self.tags.join(" "), capabilities.join(" ")),
            format!("{} {}", self.summary.as_deref().unwrap_or_default(), self.keywords),
        ];
        score(fields, words)
    }
}

/// A word counts for more in an earlier one of `fields`.
pub(crate) fn score(fields: [String; 3], words: &[String]) -> Option<usize> {
    const WEIGHTS: [usize; 3] = [4, 2, 1];
    let fields = fields.map(|text| text.to_lowercase());
    let weigh = |word: String| fields.iter().position(|text| text.contains(&word));
    let words = words.iter().flat_map(|words| words.split_whitespace());
    words.map(|word| weigh(word.to_lowercase()).map(|field| WEIGHTS[field])).sum()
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
