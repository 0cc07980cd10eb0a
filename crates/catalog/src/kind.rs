//! The kinds of thing that a source tree declares beside its runbooks.

use std::path::{Path, PathBuf};

use runbooks_record::Problem;

use crate::files;

runbooks_record::keywords! {
    Kind {
        Runner = "runner",
Trigger = "trigger",
        Skill = "skill",
        Agent = "agent",
        Command = "command",
        Tool = "tool",
        Sandbox = "sandbox",
    }
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Runner,
        Self::Trigger,
        Self::Skill,
        Self::Agent,
        Self::Command,
        Self::Tool,
        Self::Sandbox,
    ];

    /// Whether the service starts runs for one. Those that it does share their names.
    pub fn starts_runs(self) -> bool {
        matches!(self, Self::Runner | Self::Trigger)
    }

    /// As a sentence has it.
    pub fn noun(self) -> &'static str {
        if self == Self::Runner { "Runner" } else { self.word() }
    }

    /// In the source tree and on the site alike.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Runner => "runners",
            Self::Trigger => "triggers",
            Self::Skill => "skills",
            Self::Agent => "agents",
            Self::Command => "commands",
            Self::Tool => "tools",
            Self::Sandbox => "sandboxes",
        }
    }

    pub(crate) fn layout(self) -> Layout {
        match self {
            Self::Runner => Layout::Folder("runner.json"),
            Self::Skill => Layout::Folder("SKILL.md"),
            Self::Agent | Self::Command => Layout::File(".md"),
            Self::Trigger | Self::Tool | Self::Sandbox => Layout::File(".json"),
        }
    }

    /// The item's folder, or its file if it has none.
    pub(crate) fn place(self, root: &Path, name: &str) -> PathBuf {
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

pub(crate) enum Layout {
    /// `NAME/`, with this file in it.
    Folder(&'static str),
    /// `NAME` with this ending.
    File(&'static str),
}
