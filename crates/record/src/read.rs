//! Reads a runbook from the document tree.
//!
//! A part that cannot be read is reported and replaced by something harmless, so that the lints
//! still see the rest. The findings keep such a runbook from ever being used.

mod embedded;
mod step;
mod tool;
mod used;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use embedded::places;

use crate::document::{Content, Node, Reader};
use crate::runbook::{capabilities_of, profile_for};
use crate::{
    Digest, Owner, Problem, Profile, Record, Reference, Runbook, Upstream, limits, reference,
    template,
};

const FIELDS: [&str; 20] = [
    "schema",
    "publisher",
    "slug",
    "version",
    "title",
    "summary",
    "owners",
    "tags",
    "alerts",
    "draft",
    "upstream",
    "params",
    "lock",
    "outputs",
    "auto_undo",
    "capabilities",
    "min_runtime_profile",
    "steps",
    "files",
    "embedded",
];

/// Top-level fields that a catalog adds. They change while the procedure does not.
pub(crate) const UNHASHED: [&str; 7] = [
    "content_hash",
    "trust",
    "untrusted",
    "reviews",
    "upstream_state",
    "upstream_checked_at",
    "withdrawn",
];

pub(crate) fn runbook(
    reader: &mut Reader,
    root: &Node,
    resolve: Resolve<'_>,
    beside: Beside<'_>,
) -> Option<Runbook> {
    if matches!(&root.content, Content::Map(fields) if fields.is_empty()) {
        reader.error("empty", root, "the file holds no runbook", "start with `schema: 1`");
        return None;
    }
    if !within_limits(reader, root) {
        return None;
    }
    let mut fields = reader.fields(root, "a runbook", &[&FIELDS[..], &UNHASHED].concat())?;
    fields.required("schema", "1", |reader, node| reader.parse(node, crate::schema::check_version));
    let mut name = |key, example| {
        fields.required(key, example, |reader, node| reader.parse(node, reference::kebab))
    };
    let (publisher, slug) = (name("publisher", "my-team"), name("slug", "what-it-does"));
    let version = fields.required("version", "1.0.0", |r, node| r.parse(node, reference::version));
    let embedded = embedded::embedded(fields.reader, root, beside);
    let capabilities = fields.optional("capabilities", |r, node| r.list(node, Reader::scalar));
    let profile = fields.optional("min_runtime_profile", Reader::scalar);
    let heading = Runbook {
        schema: 1,
        publisher: publisher.unwrap_or_default(),
        slug: slug.unwrap_or_default(),
        version: version.unwrap_or(semver::Version::new(0, 0, 0)),
        title: fields.required("title", "What it does", Reader::prose).unwrap_or_default(),
        summary: fields.optional("summary", Reader::prose),
        owners: fields.list("owners", owner),
        tags: fields.list("tags", Reader::prose),
        alerts: fields.list("alerts", Reader::prose),
        draft: fields.flag("draft"),
        upstream: fields.optional("upstream", upstream),
        params: fields
            .optional("params", |r, node| r.named(node, template::identifier, value::param))
            .unwrap_or_default(),
        lock: fields.optional("lock", Reader::setting),
        outputs: fields
            .optional("outputs", |r, node| r.named(node, template::identifier, Reader::scalar))
            .unwrap_or_default(),
        auto_undo: fields.flag("auto_undo"),
        capabilities: BTreeSet::new(),
        min_runtime_profile: Profile::P1,
        files: fields.list("files", |reader, node| reader.parse(node, embedded::name)),
        steps: Vec::new(),
        embedded,
        is_block: false,
        shapes: BTreeMap::new(),
    };
    let read = fields.required("steps", "[{id: done, end: success}]", |reader, node| {
        steps(reader, node, &heading, resolve)
    });
    let mut runbook = read.unwrap_or(heading);
    capabilities
        .into_iter()
        .for_each(|written| runbook.capabilities = BTreeSet::from_iter(written));
    runbook.min_runtime_profile = profile.unwrap_or(runbook.min_runtime_profile);
    runbook.link(None);
    Some(runbook)
}

/// `heading` with these steps, and what follows from them.
fn steps(
    reader: &mut Reader,
    node: &Node,
    heading: &Runbook,
    resolve: Resolve<'_>,
) -> Option<Runbook> {
    let steps =
        reader.list(node, |reader, node| Some(step::step(reader, node, heading, resolve)))?;
    let (capabilities, min_runtime_profile) = (capabilities_of(&steps), profile_for(&steps));
    Some(Runbook { steps, capabilities, min_runtime_profile, ..heading.clone() })
}

/// Each step under `holder` as it is written, those in blocks too.
pub fn step_nodes(holder: &Node) -> Vec<&Node> {
    let Some(Content::List(steps)) = holder.get("steps").map(|steps| &steps.content) else {
        return Vec::new();
    };
    steps.iter().flat_map(|step| [step].into_iter().chain(step_nodes(step))).collect()
}

fn within_limits(reader: &mut Reader, root: &Node) -> bool {
    let mut within = true;
    for (key, most, what) in
        [("steps", limits::STEPS, "1,000 steps"), ("params", limits::PARAMETERS, "256 parameters")]
    {
        let count = match root.get(key).map(|node| &node.content) {
            Some(Content::List(_)) if key == "steps" => step_nodes(root).len(),
            Some(Content::List(items)) => items.len(),
            Some(Content::Map(fields)) => fields.len(),
            _ => 0,
        };
        if count > most {
            let message = format!("{count} is past the limit of {what}");
            reader.error("limit", root.at(key), message, "split the runbook");
            within = false;
        }
    }
    within
}

pub(crate) fn owner(reader: &mut Reader, node: &Node) -> Option<Owner> {
    const KEYS: [&str; 4] = ["name", "team", "github", "email"];
    if node.text().is_some() {
        return reader.prose(node).map(Owner::Name);
    }
    let mut fields = reader.fields(node, "an owner", &KEYS)?;
    let known =
        KEYS.iter().filter_map(|&key| Some((key.into(), fields.optional(key, Reader::prose)?)));
    Some(Owner::Contact(known.collect()))
}

fn upstream(reader: &mut Reader, node: &Node) -> Option<Upstream> {
    let mut fields = reader.fields(node, "`upstream`", &["url", "sha256"])?;
    let url = fields.required("url", "https://wiki.example/page", Reader::prose);
    let sha256 = fields.required("sha256", "<the page's SHA-256>", |reader, node| {
        reader.parse(node, |text| text.parse::<Digest>().map(|_| text.to_owned()))
    });
    Some(Upstream { url: url?, sha256: sha256? })
}

/// Finds the record that a `use` step names, given the hash that it expects.
pub type Resolve<'a> =
    &'a mut dyn FnMut(&Reference, Option<Digest>) -> Result<Arc<Record>, Problem>;

/// Fetches a file that lies beside a working copy.
pub type Beside<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, Problem>;
