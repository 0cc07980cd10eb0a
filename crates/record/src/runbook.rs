//! A runbook as types. Serialising one gives its published form.
//!
//! A field that was left out stays out, so adding an optional field never changes a hash.

mod names;
mod step;
mod tool;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use names::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
pub use step::*;
pub use tool::*;
pub use waves::Share;

use crate::{Capability, Digest, Finding, Name, Reference, Risk, Template, ValueSpec, schema};

crate::keywords! {
    /// How much an adapter enforces.
    Profile {
        /// Nothing.
        P0 = "P0",
        /// It sees some calls.
        P1 = "P1",
        /// It sees every tool call.
        P2 = "P2",
        /// The kernel also enforces which programs start.
        P3 = "P3",
    }
}

crate::keywords! {
    /// How far a record can be trusted. Computed, never declared.
    Trust {
        /// A draft, or it has an open screening finding.
        T0 = "T0",
        /// Valid and screened.
        T1 = "T1",
        /// And a reviewer who is not its author signed its hash.
        T2 = "T2",
        /// And its rehearsals pass and cover every route.
        T3 = "T3",
    }
}

/// The text of each file that a runbook names, by its path from the runbook's folder.
pub type Embedded = Arc<BTreeMap<String, String>>;

/// A procedure, written as data.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Runbook {
    /// The version of this format.
    #[schemars(range(min = 1, max = 1))]
    pub schema: u32,
    /// Who publishes it, in kebab-case.
    #[schemars(pattern(schema::KEBAB))]
    pub publisher: String,
    /// Its name, in kebab-case.
    #[schemars(pattern(schema::KEBAB))]
    pub slug: String,
    /// A semantic version. Once published, its content never changes.
    #[schemars(with = "String")]
    pub version: semver::Version,
    /// What it does, in a line.
    pub title: String,
    /// When to reach for it, and what it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Who answers for it. None of them can review it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Owner>,
    /// Words to find it by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The names of the alerts that it answers, to find it by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    /// Nobody has been through it yet, so it is refused by default.
    #[serde(skip_serializing_if = "is_false")]
    pub draft: bool,
    /// The document that this was written from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Upstream>,
    /// Values that the operator gives, read as `params.NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("propertyNames" = { "pattern": schema::NAME }))]
    pub params: BTreeMap<String, ValueSpec>,
    /// One run at a time holds each name. A list gives a name for each item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Template>,
    /// Values for the report, and for a caller to read as `steps.ID.NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("propertyNames" = { "pattern": schema::NAME }))]
    pub outputs: BTreeMap<String, Template>,
    /// A run that does not succeed is undone at once. Otherwise that is only offered.
    #[serde(skip_serializing_if = "is_false")]
    pub auto_undo: bool,
    /// The union of the steps' capabilities. Derived when left out.
    pub capabilities: BTreeSet<Capability>,
    /// The least that an adapter must enforce. Derived when left out.
    pub min_runtime_profile: Profile,
    /// The run starts at the first.
    pub steps: Vec<Step>,
    /// Text files beside the runbook, to embed. They are under `${{ run.files }}`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The text of each `script` and of `files`. Publishing fills it in.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub embedded: Embedded,
    /// These are the steps of a block, under their runbook's heading.
    #[serde(skip)]
    pub is_block: bool,
    /// Of the values that steps give without capturing them, and of those from around a block.
    #[serde(skip)]
    pub(crate) shapes: BTreeMap<Name, Shape>,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Owner {
    Name(String),
    /// Any of `name`, `team`, `github` and `email`.
    #[schemars(schema_with = "schema::contact")]
    Contact(BTreeMap<String, String>),
}

impl Owner {
    /// Every name that it goes by.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = match self {
            Self::Name(name) => vec![name],
            Self::Contact(contact) => contact.values().collect(),
        };
        names.into_iter().map(|name| name.trim_start_matches('@'))
    }

    /// One name for it, a team's if it has one.
    pub fn name(&self) -> &str {
        match self {
            Self::Name(name) => name,
            Self::Contact(contact) => ["team", "name", "github", "email"]
                .iter()
                .find_map(|key| contact.get(*key))
                .map_or("", String::as_str),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Upstream {
    /// An address, or a path from the runbook's folder.
    pub url: String,
    /// The document's SHA-256 when this was written.
    pub sha256: String,
}

impl Upstream {
    pub fn digest(&self) -> Option<Digest> {
        self.sha256.parse().ok()
    }
}

impl Runbook {
    pub fn reference(&self) -> Reference {
        let (publisher, slug) = (self.publisher.clone(), self.slug.clone());
        Reference { publisher, slug, version: self.version.clone() }
    }

    /// Every name that its author goes by. None of them can review it.
    pub fn authors(&self) -> impl Iterator<Item = &str> {
        self.owners.iter().flat_map(Owner::names).chain([&*self.publisher])
    }

    pub fn is_by(&self, name: &str) -> bool {
        is_among(name, self.authors())
    }

    /// Those in its blocks too.
    pub(crate) fn uses(&self) -> impl Iterator<Item = &Use> {
        self.written_steps().into_iter().filter_map(|(_, step)| step.used())
    }

    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }

    /// The steps that name `undo` as theirs.
    pub fn undone_by<'a>(&'a self, undo: &'a Step) -> impl Iterator<Item = &'a Step> {
        self.steps.iter().filter(|step| step.undo.as_ref() == Some(&undo.id))
    }

    /// Every step, through blocks and `use` too, each with its path such as `outer/inner`.
    pub fn all_steps(&self) -> Vec<(String, &Step)> {
        self.steps_through(Step::inner)
    }

    /// As [`Self::all_steps`], without those of other runbooks.
    pub fn written_steps(&self) -> Vec<(String, &Step)> {
        self.steps_through(Step::block)
    }

    fn steps_through(&self, inner: fn(&Step) -> Option<&Arc<Self>>) -> Vec<(String, &Step)> {
        let mut all = Vec::new();
        for step in &self.steps {
            all.push((step.id.clone(), step));
            let inside = inner(step).into_iter().flat_map(|runbook| runbook.steps_through(inner));
            all.extend(inside.map(|(path, inner)| (format!("{}/{path}", step.id), inner)));
        }
        all
    }

    /// The steps among which `path` ends, and its place there.
    pub fn locate(self: &Arc<Self>, path: &str) -> Option<(&Arc<Self>, usize)> {
        match path.split_once('/') {
            Some((outer, rest)) => self.step(outer)?.inner()?.locate(rest),
            None => Some((self, self.steps.iter().position(|step| step.id == path)?)),
        }
    }

    pub(crate) fn steps_with_used(&self) -> usize {
        self.written_steps().len()
            + self.uses().map(|used| used.record.steps_with_used()).sum::<usize>()
    }

    /// The id of the step that follows when the one at `index` succeeds. A block is over where
    /// only undo steps are left.
    pub fn next_after(&self, index: usize) -> Option<&str> {
        let (step, later) = self.steps.get(index..)?.split_first()?;
        let is_last = step.is_undo || (self.is_block && later.iter().all(|step| step.is_undo));
        step.next.as_deref().or(later.first().filter(|_| !is_last).map(|step| step.id.as_str()))
    }

    /// Every way out of the step at `index`.
    pub fn routes(&self, index: usize) -> Vec<(Route, &str)> {
        let Some(step) = self.steps.get(index) else { return Vec::new() };
        let mut routes = match &step.action {
            Action::End(_) => return Vec::new(),
            Action::Choose(options) => {
                let numbered = options.iter().enumerate();
                numbered.map(|(n, option)| (Route::Option(n), option.next.as_str())).collect()
            }
            _ => Vec::from_iter(self.next_after(index).map(|id| (Route::Next, id))),
        };
        routes.extend(step.on_unmet.as_deref().map(|id| (Route::Unmet, id)));
        routes.extend(step.on_failure.as_deref().map(|id| (Route::Failure, id)));
        routes
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Next,
    Option(usize),
    Unmet,
    Failure,
}

pub(crate) fn capabilities_of(steps: &[Step]) -> BTreeSet<Capability> {
    let used = steps.iter().filter_map(Step::inner).flat_map(|inner| &inner.capabilities);
    steps.iter().flat_map(|step| &step.capabilities).chain(used).cloned().collect()
}

pub(crate) fn profile_for(steps: &[Step]) -> Profile {
    let own =
        if steps.iter().any(|step| step.risk().needs_gate()) { Profile::P2 } else { Profile::P1 };
    let used = steps.iter().filter_map(Step::inner).map(|inner| inner.min_runtime_profile);
    used.fold(own, Profile::max)
}

pub fn is_among<'a>(name: &str, mut authors: impl Iterator<Item = &'a str>) -> bool {
    authors.any(|author| author.eq_ignore_ascii_case(name.trim_start_matches('@')))
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// Only reading makes one, so the hash always belongs to the runbook.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) runbook: Arc<Runbook>,
    pub(crate) hashed: Value,
    pub(crate) hash: Digest,
    pub(crate) unhashed: Map<String, Value>,
    pub(crate) catches: Vec<Finding>,
    // Kept, since working these out through `use` each time could take exponential time.
    pub(crate) depth: usize,
    pub(crate) steps_with_used: usize,
    pub(crate) risk: Risk,
}

crate::schema_of_keywords!(Ending, Profile, Trust);

schema::schema_of_text!(Source = "^(stdout$|file:)",);
