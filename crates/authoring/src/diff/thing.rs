//! One part of a side, read as far as it can be.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use runbooks_catalog::registry::{Content, Item, Kind};
use runbooks_catalog::{Entry, files};
use runbooks_record::document::{self, Node, Reader};
use runbooks_record::runner::Runner;
use runbooks_record::{Checked, Digest, text};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Runbook,
    /// A published version, with the key of its working copy.
    Frozen {
        of: String,
    },
    Item(Kind),
    Settings,
    /// A review, a rehearsal or an upstream check.
    Text,
}

pub(super) struct Thing {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) source: String,
    /// What the file says, valid or not. If it cannot even be parsed, its text.
    pub(super) written: Value,
    /// A valid runbook, or the one that a Runner pins.
    pub(super) entry: Option<Entry>,
    pub(super) item: Option<Rc<Item>>,
    pub(super) errors: Vec<String>,
}

impl Thing {
    fn new(name: &str, role: Role, source: String) -> Self {
        let json = |_: &mut Reader, root: &Node| Some(root.to_json(&mut Reader::default()));
        let parsed = match role {
            Role::Text | Role::Item(Kind::Skill | Kind::Agent | Kind::Command) => None,
            Role::Item(_) => document::read_commented(source.as_bytes(), json).value,
            _ => document::read(source.as_bytes(), json).value,
        };
        let written = parsed.filter(Value::is_object).unwrap_or_else(|| source.as_str().into());
        let (name, errors) = (name.into(), Vec::new());
        Self { name, role, source, written, entry: None, item: None, errors }
    }

    pub(super) fn read(name: &str, role: Role, file: &Path) -> Self {
        match text_of(file) {
            Ok(source) => Self::new(name, role, source),
            Err(why) => Self { errors: vec![why], ..Self::new(name, role, String::new()) },
        }
    }

    pub(super) fn of_entry(entry: Entry) -> Self {
        let name = entry.record.runbook().reference().name();
        let errors = entry.standing.open.iter().map(|open| open.message.clone()).collect();
        let (written, blank) =
            (entry.record.hashed().clone(), Self::new(&name, Role::Runbook, String::new()));
        Self { written, entry: Some(entry), errors, ..blank }
    }

    pub(super) fn of_runbook(name: &str, file: &Path, checked: &Checked<Entry>) -> Self {
        let source = shown(file, &checked.source);
        let (entry, errors) = (checked.value.clone(), errors(file, checked));
        Self { entry, errors, ..Self::new(name, Role::Runbook, source) }
    }

    /// A Runner outside any catalog, where nothing that it names can be looked up.
    pub(super) fn of_lone_runner(file: &Path) -> Self {
        let mut thing = Self::read("", Role::Item(Kind::Runner), file);
        let name = thing.written["name"].as_str().unwrap_or_default();
        let checked = document::read_commented(thing.source.as_bytes(), |reader, root| {
            Runner::read(reader, root, name)
        });
        thing.name = format!("runners/{name}");
        thing.errors.extend(errors(file, &checked));
        thing
    }

    pub(super) fn of_item(item: Rc<Item>) -> Self {
        let own = item.reports.first().map(|(file, checked)| shown(file, &checked.source));
        let mut thing =
            Self::new(&item.to_string(), Role::Item(item.kind), own.unwrap_or_default());
        if item.kind == Kind::Skill {
            let folder = item.file.parent().unwrap_or(&item.file);
            let files = item.reports.iter().map(|(file, checked)| {
                let name = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
                (name.into_owned(), checked.source.as_str())
            });
            thing.written = files.collect();
        }
        match item.sound.as_ref().map(|sound| &sound.content) {
            Some(Content::Runner(declared)) => {
                thing.entry = declared.runner.runbook.as_ref().map(|_| declared.entry.clone());
            }
            Some(Content::Trigger(unattended)) => thing.entry = Some(unattended.entry.clone()),
            Some(Content::System(_, sources)) if !sources.is_empty() => {
                let sources = ("source".into(), serde_json::json!(sources));
                thing
                    .written
                    .as_object_mut()
                    .into_iter()
                    .for_each(|it| it.extend([sources.clone()]));
            }
            _ => {}
        }
        thing.errors = item.reports.iter().flat_map(|(file, it)| errors(file, it)).collect();
        Self { item: Some(item), ..thing }
    }

    pub(super) fn hash(&self) -> Option<Digest> {
        match &self.item {
            Some(item) => item.hash(),
            None => self.entry.as_ref().map(|entry| entry.record.hash()),
        }
    }

    /// Those who signed this runbook: the ones who are trusted here, or failing any, all of them.
    pub(super) fn reviewers(&self) -> BTreeSet<&str> {
        let Some(entry) = self.entry.as_ref().filter(|_| self.item.is_none()) else {
            return BTreeSet::new();
        };
        let trusted = &entry.standing.reviews;
        let reviews = if trusted.is_empty() { &entry.remarks.reviews } else { trusted };
        reviews.iter().map(|review| review.reviewer.as_str()).collect()
    }
}

fn errors<T>(file: &Path, checked: &Checked<T>) -> Vec<String> {
    let errors = checked.located().filter(|(_, finding)| finding.is_error());
    errors
        .map(|(line, finding)| format!("{}:{line}: {}", file.display(), finding.message))
        .collect()
}

/// A diff gets published, so a link in a pull request must not bring another file's text into it.
fn shown(file: &Path, source: &str) -> String {
    file.read_link().map_or(source.into(), |target| format!("a link to {}", target.display()))
}

fn text_of(file: &Path) -> Result<String, String> {
    if file.is_symlink() {
        return Ok(shown(file, ""));
    }
    if !file.is_file() {
        return Err(format!("{} is not a file", file.display()));
    }
    let bytes = files::read(file).map_err(|problem| problem.message)?;
    text::decode(&bytes).map_err(|why| format!("{}: {}", file.display(), why.message))
}
