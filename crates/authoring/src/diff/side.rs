//! From what was typed to all that one side holds.

use std::collections::BTreeMap;
use std::path::Path;

use runbooks_catalog::registry::{Kind, Registry, Target};
use runbooks_catalog::source::{self, Folder, RUNBOOKS, SETTINGS, Source};
use runbooks_catalog::{Client, files};
use runbooks_record::{Code, Problem, Reference};

use super::Validity;
use super::git::Snapshot;
use super::thing::{Role, Thing};

/// The key of what a side is about, so that two can be compared whatever they are called.
const PRINCIPAL: &str = "";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Record,
    Folder,
    Item(Kind),
    Catalog,
}

impl Shape {
    fn noun(self) -> &'static str {
        match self {
            Self::Record | Self::Folder => "runbook",
            Self::Item(kind) => kind.word(),
            Self::Catalog => "catalog",
        }
    }
}

pub struct Side {
    name: String,
    shape: Shape,
    pub(super) things: BTreeMap<String, Thing>,
    /// Those that belong to no one thing.
    errors: Vec<String>,
}

impl Side {
    /// `typed` is a pinned reference, or else a path, or else `REV` or `REV:path` in git.
    pub fn open(typed: &str, client: &mut Client) -> Result<Self, Problem> {
        let mut side =
            Self { name: typed.into(), shape: Shape::Catalog, things: [].into(), errors: vec![] };
        if let Ok(reference) = typed.parse::<Reference>() {
            side.only(Shape::Record, Thing::of_entry(client.get(&reference, None)?));
        } else if Path::new(typed).exists() {
            side.read(Path::new(typed), client)?;
        } else {
            let snapshot = Snapshot::of(typed)?;
            if let Some(path) = &snapshot.path {
                side.read(path, client).map_err(|problem| Problem {
                    message: snapshot.relabel(&problem.message),
                    ..problem
                })?;
            }
            let of_things = side.things.values_mut().flat_map(|thing| &mut thing.errors);
            of_things.chain(&mut side.errors).for_each(|error| *error = snapshot.relabel(error));
            side.errors.extend(snapshot.unread);
        }
        Ok(side)
    }

    /// Leaves both with what can be compared.
    pub(super) fn align(&mut self, other: &mut Self) -> Result<(), Problem> {
        let (own, others) = (self.shape.noun(), other.shape.noun());
        if own != others {
            let message = format!("`{}` is a {own}, and `{}` is a {others}", self.name, other.name);
            let fix = "compare like with like; one part of a revision is `REV:path`";
            return Err(Code::Usage.because(message, fix));
        }
        if self.shape != other.shape {
            for side in [self, other] {
                side.things.retain(|key, _| key == PRINCIPAL);
            }
        }
        Ok(())
    }

    pub(super) fn into_validity(mut self) -> Validity {
        self.errors.extend(self.things.into_values().flat_map(|thing| thing.errors));
        Validity { name: self.name, errors: self.errors }
    }

    fn only(&mut self, shape: Shape, thing: Thing) {
        self.shape = shape;
        self.things.insert(PRINCIPAL.into(), thing);
    }

    fn read(&mut self, path: &Path, client: &mut Client) -> Result<(), Problem> {
        if let Some(Target { root, kind, name: Some(name) }) = Target::of(path) {
            let mut client = Client::for_author(self.source(&root).as_ref());
            let item = Registry::new(&root, &mut client).item(kind, &name);
            let needs = item.needs.iter().cloned().map(Thing::of_item);
            self.things.extend(needs.map(|need| (need.name.clone(), need)));
            self.only(Shape::Item(kind), Thing::of_item(item));
        } else if !path.is_dir() {
            self.file(path, client);
        } else if Source::is_at(path) {
            self.catalog(path)?;
        } else if path.join("runner.json").is_file() {
            self.only(Shape::Item(Kind::Runner), Thing::of_lone_runner(&path.join("runner.json")));
        } else {
            let folder = Folder::holding(&path.join("runbook.yaml")).filter(Folder::exists);
            let folder = folder.ok_or_else(|| {
                let message = format!("{} is no runbook, Runner or catalog", path.display());
                Code::Usage.because(message, "name the folder of one, or a file")
            })?;
            let source = folder.catalog_root().and_then(|root| self.source(&root));
            self.shape = Shape::Folder;
            self.folder(PRINCIPAL, &folder, source.as_ref())?;
        }
        Ok(())
    }

    fn source(&mut self, root: &Path) -> Option<Source> {
        Source::open(root).map_err(|problem| self.errors.push(problem.message)).ok()
    }

    fn file(&mut self, path: &Path, client: &mut Client) {
        if path.is_file() && path.extension().is_some_and(|ending| ending == "json") {
            let runner = Thing::of_lone_runner(path);
            if ["allowedTools", "sandboxProfile"]
                .iter()
                .any(|key| runner.written.get(key).is_some())
            {
                return self.only(Shape::Item(Kind::Runner), runner);
            }
        }
        runbooks_catalog::check(path, client, &mut |file, checked| {
            let mut thing = Thing::of_runbook("", file, checked);
            thing.name = name_of(&thing);
            self.only(Shape::Record, thing);
        });
    }

    fn catalog(&mut self, root: &Path) -> Result<(), Problem> {
        let source = self.source(root);
        if root.join(SETTINGS).symlink_metadata().is_ok() {
            let settings = Thing::read(SETTINGS, Role::Settings, &root.join(SETTINGS));
            self.things.insert(SETTINGS.into(), settings);
        }
        for folder in source::folders_of(root)? {
            let name = folder.path().strip_prefix(root.join(RUNBOOKS)).unwrap_or(folder.path());
            let key = format!("{RUNBOOKS}/{}", name.display());
            self.folder(&key, &folder, source.as_ref())?;
        }
        let mut client = Client::for_author(source.as_ref());
        let items = Registry::new(root, &mut client).all(&Kind::ALL)?.into_iter();
        self.things.extend(items.map(Thing::of_item).map(|item| (item.name.clone(), item)));
        Ok(())
    }

    fn folder(
        &mut self,
        key: &str,
        folder: &Folder,
        source: Option<&Source>,
    ) -> Result<(), Problem> {
        let mut client = Client::for_author(source).taking_working_copies();
        let versions = folder.versions().unwrap_or_else(|problem| {
            self.errors.push(problem.message);
            Vec::new()
        });
        let file = folder.working_copy();
        let mut copy = match versions.last() {
            Some(latest) if !file.exists() => {
                let entry = folder.published(&mut client, latest).ok();
                Thing { entry, ..Thing::read(key, Role::Runbook, &folder.version_file(latest)) }
            }
            _ => Thing::of_runbook(
                key,
                &file,
                &runbooks_catalog::working_copy(&mut client, source, folder),
            ),
        };
        if copy.entry.is_none() {
            // It may be sound in itself, and only at odds with what is published.
            copy.entry = client.read_file(&file).ok().and_then(|checked| checked.value);
        }
        if key == PRINCIPAL {
            copy.name = name_of(&copy);
        }
        let name = copy.name.clone();
        self.things.insert(key.into(), copy);

        for version in &versions {
            let (place, role) =
                (format!("versions/{version}.json"), Role::Frozen { of: key.into() });
            let mut frozen =
                Thing::read(&format!("{name}/{place}"), role, &folder.path().join(&place));
            match folder.published(&mut client, version) {
                Ok(entry) => frozen.entry = Some(entry),
                Err(problem) => frozen.errors.push(problem.message),
            }
            self.things.insert(format!("{key}/{place}"), frozen);
        }
        let mut places = vec!["upstream.json".to_owned()];
        for inner in ["rehearsals", "reviews"] {
            if folder.path().join(inner).is_symlink() {
                places.push(inner.into());
                continue;
            }
            let names = files::names_in(&folder.path().join(inner))?;
            places.extend(names.iter().map(|name| format!("{inner}/{name}")));
        }
        for place in places {
            let file = folder.path().join(&place);
            if file.is_file() || file.is_symlink() {
                let text = Thing::read(&format!("{name}/{place}"), Role::Text, &file);
                self.things.insert(format!("{key}/{place}"), text);
            }
        }
        Ok(())
    }
}

fn name_of(runbook: &Thing) -> String {
    let json = runbook.entry.as_ref().map_or(&runbook.written, |entry| entry.record.hashed());
    match (json["publisher"].as_str(), json["slug"].as_str()) {
        (Some(publisher), Some(slug)) => format!("{publisher}/{slug}"),
        _ => "the runbook".into(),
    }
}
