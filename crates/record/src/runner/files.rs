//! What a Runner's work folder starts with, and what is kept of it.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{required, slug};
use crate::document::{Node, Reader};
use crate::tools::{System, is_branch};
use crate::{Capability, Problem, text};

/// In the work folder.
pub const REPO: &str = "repo";
pub const MEMORY: &str = "memory";

/// A checkout at `repo/` in the work folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    /// A `git` system of `tools/`.
    pub system: String,
    /// A branch, a tag, or a commit's whole id. By default, the repository's own default branch.
    #[serde(default = "head")]
    pub revision: String,
}

impl Workspace {
    pub(super) fn read(reader: &mut Reader, node: &Node) -> Option<Self> {
        let mut fields = reader.fields(node, "`workspace`", &["system", "revision"])?;
        let revision =
            fields.optional("revision", |r, node| r.not_null(node)?.parse(node, revision));
        let system = required(&mut fields, "system", r#""git""#, |r, node| r.parse(node, slug))?;
        Some(Self { system, revision: revision.unwrap_or_else(head) })
    }

    /// What the policy must allow for the checkout: a scope of its system that the steps hold, or else the mildest.
    pub fn right<'c>(
        system: &System,
        mut held: impl Iterator<Item = &'c Capability>,
    ) -> Option<Capability> {
        let is_of_it =
            |tool: &&Capability| super::scope_of(tool).is_some_and(|(name, _)| name == system.name);
        let (mildest, _) = system.scopes.iter().min_by_key(|(_, scope)| scope.risk)?;
        held.find(is_of_it)
            .cloned()
            .or_else(|| format!("gateway:{}.{mildest}", system.name).parse().ok())
    }
}

fn head() -> String {
    "HEAD".into()
}

fn revision(typed: &str) -> Result<String, Problem> {
    if typed.len() <= 200 && is_branch(typed) {
        return Ok(typed.into());
    }
    let message = format!("`{}` is not the name of a revision", text::excerpt(typed));
    Err(Problem::new(message, "write a branch such as `main`, a tag, or a commit's whole id"))
}

/// One pattern of `keep`. A folder that it matches is kept whole.
pub struct Keep(GlobMatcher);

impl Keep {
    pub fn new(typed: &str) -> Result<Self, Problem> {
        let fail = |why: &str| {
            let fix = "write a path from the work folder, such as `report.md` or `out/**`";
            Problem::new(format!("`{}` {why}", text::excerpt(typed)), fix)
        };
        let pattern = typed.strip_prefix("./").unwrap_or(typed).trim_end_matches('/');
        if pattern.len() > 1024 || pattern.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err(fail("is not a path in the work folder"));
        }
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        glob.map(|glob| Self(glob.compile_matcher()))
            .map_err(|why| fail(&format!("is not a pattern: {}", why.kind())))
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|path| path != Path::new("") && self.0.is_match(path))
    }

    /// False if nothing in `folder` can be covered, which spares a walk through a whole repository.
    pub fn may_reach_into(&self, folder: &Path) -> bool {
        let pattern = self.0.glob().glob();
        let literal =
            pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
        let is_deep_enough =
            pattern.contains("**") || folder.iter().count() < pattern.split('/').count();
        self.covers(folder)
            || (is_deep_enough && literal.zip(folder).all(|(part, name)| name == part))
    }
}
