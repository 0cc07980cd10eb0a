//! The kinds of item, and where each is kept.

use std::path::{Component, Path, PathBuf};

use crate::source::Source;
use crate::{Problem, files};

runbooks_record::keywords! {
    Kind {
        Runner = "runner",
        Skill = "skill",
        Agent = "agent",
        Command = "command",
        Tool = "tool",
        Sandbox = "sandbox",
    }
}

enum Layout {
    /// `NAME/`, with this file in it.
    Folder(&'static str),
    /// `NAME` with this ending.
    File(&'static str),
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Runner, Self::Skill, Self::Agent, Self::Command, Self::Tool, Self::Sandbox];

    /// In the source tree and on the site alike.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Runner => "runners",
            Self::Skill => "skills",
            Self::Agent => "agents",
            Self::Command => "commands",
            Self::Tool => "tools",
            Self::Sandbox => "sandboxes",
        }
    }

    fn layout(self) -> Layout {
        match self {
            Self::Runner => Layout::Folder("runner.json"),
            Self::Skill => Layout::Folder("SKILL.md"),
            Self::Agent | Self::Command => Layout::File(".md"),
            Self::Tool | Self::Sandbox => Layout::File(".json"),
        }
    }

    /// The item's folder, or its file if it has none.
    pub(super) fn place(self, root: &Path, name: &str) -> PathBuf {
        let folder = root.strip_prefix(".").unwrap_or(root).join(self.folder());
        match self.layout() {
            Layout::Folder(_) => folder.join(name),
            Layout::File(ending) => folder.join(format!("{name}{ending}")),
        }
    }

    pub(crate) fn file(self, root: &Path, name: &str) -> PathBuf {
        match self.layout() {
            Layout::Folder(file) => self.place(root, name).join(file),
            Layout::File(_) => self.place(root, name),
        }
    }

    pub(crate) fn names(self, root: &Path) -> Result<Vec<String>, Problem> {
        let folder = root.join(self.folder());
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let name = |entry: &String| match self.layout() {
            Layout::Folder(_) => folder.join(entry).is_dir().then(|| entry.clone()),
            Layout::File(_) if entry == "README.md" => None,
            Layout::File(ending) => entry.strip_suffix(ending).map(String::from),
        };
        Ok(files::names_in(&folder)?.iter().filter_map(name).collect())
    }
}

/// What a path names in a registry: one item, or with no `name`, all of a kind.
pub struct Target {
    pub root: PathBuf,
    pub kind: Kind,
    pub name: Option<String>,
}

impl Target {
    pub fn of(path: &Path) -> Option<Self> {
        if !path.exists() || Source::holds_runbooks(path) {
            return None;
        }
        let climbs = path.components().any(|part| part == Component::ParentDir);
        let full = if climbs { path.canonicalize() } else { std::path::absolute(path) }.ok()?;
        let here = std::env::current_dir().ok()?;
        let parts: Vec<&str> = full.iter().rev().take(3).map_while(|part| part.to_str()).collect();
        Kind::ALL.into_iter().find_map(|kind| {
            let folder = kind.folder();
            let (name, depth) = match (kind.layout(), &parts[..]) {
                (Layout::Folder(file), &[last, name, above]) if last == file && above == folder => {
                    (Some(name), 3)
                }
                (Layout::Folder(file), &[name, above, ..]) if above == folder => {
                    (Some(full.join(file).exists().then_some(name)?), 2)
                }
                (Layout::File(ending), &[file, above, ..]) if above == folder => {
                    (Some(file.strip_suffix(ending)?), 2)
                }
                (_, &[last, ..]) if last == folder && !Source::is_at(path) => {
                    kind.names(full.parent()?).ok()?.first()?;
                    (None, 1)
                }
                _ => return None,
            };
            let root = full.ancestors().nth(depth)?;
            let root =
                root.strip_prefix(&here).map_or(root.into(), |below| Path::new(".").join(below));
            Some(Self { root, kind, name: name.map(String::from) })
        })
    }
}
