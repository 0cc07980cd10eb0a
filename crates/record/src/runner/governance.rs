//! Owners, maturity and the security review, which Runners, skills, agents and commands share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Content, Fields, Node, Reader};
use crate::{Digest, Finding, Owner, read};

pub const VOID_REVIEW: &str = "stale-review";
pub const UNBOUND_REVIEW: &str = "unbound-review";

crate::keywords! {
    #[derive(Default)]
    Maturity { #[default] Experimental = "experimental", Stable = "stable", Deprecated = "deprecated" }
}

crate::keywords! {
    #[derive(Default)]
    ReviewStatus { #[default] None = "none", Requested = "requested", Passed = "passed", Failed = "failed" }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecurityReview {
    pub status: ReviewStatus,
    /// The hash of what was reviewed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_hash: Option<Digest>,
}

#[derive(Clone, Debug)]
pub struct Governance {
    pub owners: Vec<Owner>,
    pub maturity: Maturity,
    pub review: SecurityReview,
}

impl Governance {
    /// None of these changes what an agent can do, so no review's hash covers them.
    pub(super) const KEYS: [&str; 3] = ["owners", "maturity", "securityReview"];

    pub(super) fn read(fields: &mut Fields<'_, '_>) -> Self {
        Self {
            owners: fields.list("owners", owner),
            maturity: fields.optional("maturity", Reader::scalar).unwrap_or_default(),
            review: fields.optional("securityReview", review).unwrap_or_default(),
        }
    }

    /// As [`Self::read`], for `what` must have an owner.
    pub(crate) fn read_owned(fields: &mut Fields<'_, '_>, what: &str) -> Self {
        let root = fields.node;
        if Self::is_unowned(fields.reader, root) {
            let fix = r#"write `"owners": [{"team": "YOUR-TEAM"}]`"#;
            fields.reader.error(
                "missing-owners",
                root.at("owners"),
                format!("{what} needs an owner"),
                fix,
            );
        }
        Self::read(fields)
    }

    /// Whether `root` names nobody. A list that cannot be read has been reported already.
    pub(super) fn is_unowned(reader: &Reader, root: &Node) -> bool {
        match root.get("owners") {
            Some(node) => matches!(&node.content, Content::List(items) if items.is_empty()),
            None => !reader.is_flawed(root, "owners"),
        }
    }

    /// What the review leaves wanting. `hash` is the content's, if it could be worked out, and
    /// `command` is the one that records a review. `writes` is for a Runner or a trigger that does.
    pub fn judge(
        &self,
        root: &Node,
        hash: Option<Digest>,
        writes: bool,
        command: &str,
    ) -> Vec<Finding> {
        let (review, mut reader) = (root.at("securityReview"), Reader::default());
        let has_passed = self.review.status == ReviewStatus::Passed;
        if self.maturity == Maturity::Stable && !has_passed {
            let message = "`stable` needs a `passed` security review";
            let fix = format!("have a reviewer run `{command}`, or write `experimental`");
            reader.error("unreviewed-stable", root.at("maturity"), message, fix);
        }
        match (self.review.content_hash, hash) {
            (Some(reviewed), Some(hash)) if reviewed != hash => reader.error(
                VOID_REVIEW,
                review.at("contentHash"),
                format!(
                    "the review is void: what it covered has changed, and now hashes to {hash}"
                ),
                format!("have a reviewer read the change and run `{command}`, or undo the change"),
            ),
            (None, _) if has_passed && writes => reader.error(
                UNBOUND_REVIEW,
                review.at("status"),
                "it writes, and its review has no `contentHash`, so no change would void it",
                format!("have its reviewer run `{command}`"),
            ),
            (None, _) if has_passed => reader.warning(
                UNBOUND_REVIEW,
                review.at("status"),
                "the review has no `contentHash`, so no change would void it",
                format!("have its reviewer run `{command}`"),
            ),
            _ => {}
        }
        reader.finish()
    }
}

fn owner(reader: &mut Reader, node: &Node) -> Option<Owner> {
    if matches!(&node.content, Content::Map(fields) if fields.is_empty()) {
        let fix = "give it a `name`, `team`, `github` or `email`";
        reader.error("missing-owners", node, "this owner names nobody", fix);
        return None;
    }
    read::owner(reader, node)
}

fn review(reader: &mut Reader, node: &Node) -> Option<SecurityReview> {
    let mut fields = reader.fields(node, "`securityReview`", &["status", "contentHash"])?;
    let content_hash = fields.optional("contentHash", Reader::scalar);
    let status = super::required(&mut fields, "status", r#""none""#, Reader::scalar)?;
    Some(SecurityReview { status, content_hash })
}
