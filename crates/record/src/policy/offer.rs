//! Which runbooks the service runs, for whom, and where.

use crate::document::{Node, Reader};
use crate::{Problem, Reference, reference, text};

#[derive(Clone, Debug)]
pub struct Offer {
    /// Of `publisher/slug`, or with an `@` of a whole reference.
    pattern: String,
    /// The token names and groups to which the role `operate` is narrowed, if it is.
    pub start: Option<Vec<String>>,
    /// Likewise for `approve`.
    pub approve: Option<Vec<String>>,
    /// Only nodes that were started with this `--pool` run it.
    pub pool: Option<String>,
}

impl Offer {
    pub(super) fn read(reader: &mut Reader, node: &Node) -> Option<Self> {
        let mut fields = reader.fields(
            node,
            "an entry of `runbooks`",
            &["match", "start", "approve", "pool"],
        )?;
        let pattern =
            fields.required("match", "'std/postgres-*'", |r, node| r.parse(node, pattern));
        let mut names = |key| fields.optional(key, |reader, node| reader.list(node, Reader::prose));
        let (start, approve) = (names("start"), names("approve"));
        let pool = fields
            .optional("pool", |reader, node| reader.not_null(node)?.parse(node, reference::kebab));
        Some(Self { pattern: pattern?, start, approve, pool })
    }

    pub(super) fn covers(&self, reference: &Reference) -> bool {
        let named =
            if self.pattern.contains('@') { reference.to_string() } else { reference.name() };
        text::glob(&self.pattern, &named)
    }

    /// The one version that it offers, if it is that exact.
    pub fn pinned(&self) -> Option<Reference> {
        self.pattern.parse().ok()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.start.iter().chain(&self.approve).flatten()
    }
}

fn pattern(typed: &str) -> Result<String, Problem> {
    let (name, _) = typed.split_once('@').unwrap_or((typed, ""));
    match name == "*" || Reference::split_name(&name.replace('*', "x")).is_some() {
        true => Ok(typed.into()),
        false => Err(Problem::new(
            format!("`{}` can match no runbook", text::excerpt(typed)),
            "write PUBLISHER/SLUG, with `*` for any text and `@VERSION` if you like, as in 'std/postgres-*'",
        )),
    }
}
