//! A valid runbook together with its content hash.

use std::collections::BTreeMap;
use std::sync::Arc;

use runbooks_screen as screen;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::document::{self, Content, Field, Node, Reader};
use crate::read::UNHASHED;
use crate::{
    Action, Amendments, Beside, Checked, Digest, Finding, Problem, Record, Resolve, Risk, Runbook,
    Step, lint, read,
};

/// The files that the working copy in `bytes` would embed.
pub fn files_named(bytes: &[u8]) -> Vec<String> {
    let names = |_: &mut Reader, root: &Node| {
        Some(
            read::places(root)
                .into_iter()
                .filter_map(|(node, _)| Some(node.text()?.trim_start_matches("./").to_owned()))
                .collect(),
        )
    };
    document::read(bytes, names).value.unwrap_or_default()
}

/// For a record that comes from no folder.
pub fn nothing_beside(_: &str) -> Result<Vec<u8>, Problem> {
    Err(Problem::new("the runbook was not read from a folder", "give the path of its file"))
}

impl Record {
    /// Reads and validates a working copy or a published record that uses no other.
    pub fn read(bytes: &[u8]) -> Checked<Self> {
        Self::read_using(bytes, &nothing_beside, &mut |reference, _| {
            Err(Problem::new(format!("there is no catalog to find {reference} in"), "name one"))
        })
    }

    /// Reads, validates and screens a working copy or a published record, in YAML or JSON.
    pub fn read_using(bytes: &[u8], beside: Beside<'_>, resolve: Resolve<'_>) -> Checked<Self> {
        document::read(bytes, |reader, root| {
            let runbook = read::runbook(reader, root, resolve, beside)?;
            lint::check(reader, &runbook, root);
            let procedure = without_unhashed(root);
            let mut record = match root.get("content_hash") {
                // A published record is hashed as it was received, not as we would have written it.
                Some(_) => Self::new(procedure.to_json(reader), runbook).published(reader, root)?,
                None => {
                    refuse_computed_fields(reader, root);
                    Self::new(serde_json::to_value(&runbook).ok()?, runbook)
                }
            };
            screen_all(&procedure, &mut record.catches);
            // A working copy's files are not in its text, so a catch points at the name.
            let mut unscreened = BTreeMap::from_iter(
                record.runbook.embedded.iter().filter(|_| root.get("embedded").is_none()),
            );
            for (name, _) in read::places(root) {
                let typed = name.text().unwrap_or_default();
                if let Some(text) =
                    unscreened.remove(&typed.strip_prefix("./").unwrap_or(typed).to_owned())
                {
                    let content = Content::Scalar { text: text.clone(), plain: false };
                    screen_all(&Node { span: name.span.clone(), content }, &mut record.catches);
                }
            }
            Some(record)
        })
    }

    fn published(mut self, reader: &mut Reader, root: &Node) -> Option<Self> {
        let claim = root.at("content_hash");
        if reader.scalar::<Digest>(claim)? != self.hash {
            reader.error(
                "hash-mismatch",
                claim,
                format!("the record was altered: its content hashes to {}", self.hash),
                "get it again from its publisher; to edit a copy, remove `content_hash`",
            );
        }
        let said = UNHASHED.iter().filter_map(|&key| Some((key, root.get(key)?)));
        self.unhashed =
            said.map(|(key, node)| (key.into(), node.to_json(&mut Reader::default()))).collect();
        Some(self)
    }

    fn new(hashed: Value, runbook: Runbook) -> Self {
        let used = || runbook.uses().map(|used| &used.record);
        let risks = runbook
            .written_steps()
            .into_iter()
            .map(|(_, step)| step.risk())
            .chain(used().map(|used| used.risk));
        Self {
            hash: Digest::of_json(&hashed),
            unhashed: Map::new(),
            catches: Vec::new(),
            depth: used().map(|used| used.depth + 1).max().unwrap_or(0),
            steps_with_used: runbook.steps_with_used(),
            risk: risks.max().unwrap_or(Risk::ReadOnly),
            hashed,
            runbook: runbook.into(),
        }
    }

    pub fn runbook(&self) -> &Arc<Runbook> {
        &self.runbook
    }

    pub fn hash(&self) -> Digest {
        self.hash
    }

    /// The JSON that the hash covers.
    pub fn hashed(&self) -> &Value {
        &self.hashed
    }

    /// That JSON with its hash: what `publish` writes.
    pub fn frozen(&self) -> Value {
        let mut json = self.hashed.clone();
        json["content_hash"] = self.hash.to_string().into();
        json
    }

    /// The top-level fields outside the hash, as they were received. Anyone could have written them.
    pub fn unhashed(&self) -> &Map<String, Value> {
        &self.unhashed
    }

    pub fn is_published(&self) -> bool {
        self.unhashed.contains_key("content_hash")
    }

    /// What screening found. These do not make a record invalid; they lower its trust.
    pub fn catches(&self) -> &[Finding] {
        &self.catches
    }

    /// The highest risk of any step, through `use` too.
    pub fn risk(&self) -> Risk {
        self.risk
    }

    pub fn all_steps(&self) -> Vec<(String, &Step)> {
        self.runbook.all_steps()
    }

    /// The same record, whose steps a run holds to more than they say.
    pub fn amended(self: &Arc<Self>, amendments: &Amendments) -> Arc<Self> {
        self.amended_under("", amendments)
    }

    fn amended_under(self: &Arc<Self>, prefix: &str, amendments: &Amendments) -> Arc<Self> {
        if !has_any_under(prefix, amendments) {
            return self.clone();
        }
        let mut record = Self::clone(self);
        amend(&mut record.runbook, prefix, amendments);
        record.into()
    }

    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn steps_with_used(&self) -> usize {
        self.steps_with_used
    }
}

fn has_any_under(prefix: &str, amendments: &Amendments) -> bool {
    amendments.range(prefix.to_owned()..).next().is_some_and(|(path, _)| path.starts_with(prefix))
}

fn amend(runbook: &mut Arc<Runbook>, prefix: &str, amendments: &Amendments) {
    for step in &mut Arc::make_mut(runbook).steps {
        let path = format!("{prefix}{}", step.id);
        match &mut step.action {
            Action::Use(used) => {
                used.record = used.record.amended_under(&format!("{path}/"), amendments)
            }
            Action::Steps(block) => amend(&mut block.0, &format!("{path}/"), amendments),
            _ => {}
        }
        amendments.get(&path).into_iter().for_each(|amendment| amendment.apply(step));
    }
}

/// Screens every text, keys too. One catch of each rule is kept even among very many.
pub(crate) fn screen_all(node: &Node, catches: &mut Vec<Finding>) {
    const MOST: usize = 200;
    let mut screen = |text: &str, span: &std::ops::Range<usize>| {
        for catch in screen::text(text) {
            if catches.len() < MOST || catches.iter().all(|known| known.code != catch.rule.code) {
                catches.push(Finding::caught(catch, span.clone()));
            }
        }
    };
    match &node.content {
        Content::Scalar { text, .. } => screen(text, &node.span),
        Content::List(items) => items.iter().for_each(|item| screen_all(item, catches)),
        Content::Map(fields) => {
            fields.iter().for_each(|field| screen(&field.key, &field.key_span));
            fields.iter().for_each(|field| screen_all(&field.value, catches));
        }
    }
}

fn without_unhashed(root: &Node) -> Node {
    let without = |node: &Node, keys: &[&str]| -> Option<Vec<Field>> {
        let Content::Map(fields) = &node.content else { return None };
        Some(fields.iter().filter(|field| !keys.contains(&field.key.as_str())).cloned().collect())
    };
    let with = |node: &Node, fields: Vec<Field>| Node {
        span: node.span.clone(),
        content: Content::Map(fields.into()),
    };
    let mut fields = without(root, &UNHASHED).unwrap_or_default();
    if let Some(field) = fields.iter_mut().find(|field| field.key == "steps")
        && let Content::List(steps) = &mut field.value.content
    {
        let hashed = |step| with(step, without(step, &["untrusted"]).unwrap_or_default());
        *steps = steps.iter().map(hashed).collect();
    }
    with(root, fields)
}

fn refuse_computed_fields(reader: &mut Reader, root: &Node) {
    let steps = match &root.at("steps").content {
        Content::List(steps) => &steps[..],
        _ => &[],
    };
    let top = UNHASHED.iter().map(|key| (*key, root));
    for (key, holder) in top.chain(steps.iter().map(|step| ("untrusted", step))) {
        if let Some(node) = holder.get(key) {
            let message = format!("`{key}` is computed, never declared");
            reader.error("computed-key", node, message, "remove it");
        }
    }
}

/// A record as a journal holds it: with everything that it uses.
#[derive(Serialize, Deserialize)]
struct Stored<J> {
    json: J,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    used: Vec<Arc<Record>>,
}

impl Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let used: BTreeMap<_, _> =
            self.runbook.uses().map(|used| (used.hash, used.record.clone())).collect();
        Stored { json: &self.hashed, used: used.into_values().collect() }.serialize(serializer)
    }
}

/// The lints are not run again: a run that started must open under stricter ones.
impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored::<Value> { json, used } = Stored::deserialize(deserializer)?;
        let mut reader = Reader::default();
        let runbook = read::runbook(
            &mut reader,
            &Node::from_json(&json),
            &mut |reference, hash| {
                let found = used.iter().find(|record| Some(record.hash) == hash).cloned();
                found.ok_or_else(|| Problem::new(format!("{reference} is missing"), ""))
            },
            &nothing_beside,
        );
        match (runbook, reader.finish().into_iter().find(Finding::is_error)) {
            (Some(runbook), None) => Ok(Self::new(json, runbook)),
            (_, finding) => {
                Err(serde::de::Error::custom(finding.map(|f| f.message).unwrap_or_default()))
            }
        }
    }
}
