//! A reviewer's signature on a content hash.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::runbook::is_among;
use crate::signature::AllowedSigners;
use crate::{Digest, Record};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// The version of this format.
    pub format: u32,
    pub reviewer: String,
    pub content_hash: Digest,
    pub reviewed_at: Timestamp,
    /// For each screening rule that the reviewer overrules, their reason.
    #[serde(default)]
    pub waivers: BTreeMap<String, String>,
    /// An armoured SSH signature over [`Review::statement`].
    pub signature: String,
}

impl Review {
    pub const FORMAT: u32 = 1;
    pub const NAMESPACE: &str = "runbooks-review";

    /// The bytes that are signed.
    pub fn statement(&self) -> String {
        let Self { format, content_hash, reviewed_at, .. } = self;
        let (reviewer, waivers) =
            (serde_json::json!(self.reviewer), serde_json::json!(self.waivers));
        format!(
            "runbooks review {format}\ncontent_hash: {content_hash}\nreviewer: {reviewer}\n\
             reviewed_at: {reviewed_at:.0}\nwaivers: {waivers}\n"
        )
    }

    /// Whether this is a review of `record` by one of `signers` who is not its author.
    pub fn counts(&self, record: &Record, signers: &AllowedSigners, at: Timestamp) -> bool {
        self.vouches_for(record.hash(), &Vec::from_iter(record.runbook().authors()), signers, at)
    }

    /// The same for any content.
    pub fn vouches_for(
        &self,
        hash: Digest,
        authors: &[&str],
        signers: &AllowedSigners,
        at: Timestamp,
    ) -> bool {
        let is_authors = |fingerprint: &str| {
            let mut keys = signers.keys(Self::NAMESPACE, at);
            keys.any(|key| {
                key.fingerprint() == fingerprint
                    && authors
                        .iter()
                        .any(|name| key.admits(name) || key.admits(&name.to_lowercase()))
            })
        };
        self.format == Self::FORMAT
            && self.content_hash == hash
            && !is_among(&self.reviewer, authors.iter().copied())
            && signers
                .verify(
                    &self.reviewer,
                    Self::NAMESPACE,
                    self.statement().as_bytes(),
                    &self.signature,
                    at,
                )
                .is_ok_and(|verified| !is_authors(verified.fingerprint()))
    }
}
