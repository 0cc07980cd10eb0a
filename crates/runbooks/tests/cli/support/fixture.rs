//! A folder to work in, and a `RUNBOOKS_HOME` beside it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::{Gate, Invocation, Key, Outcome, Running, Terminal, WIPE, wait_for};

pub(crate) const HEADER: &str =
    "schema: 1\npublisher: test\nslug: example\nversion: 1.0.0\ntitle: An example\n";

pub(crate) struct Fixture(TempDir);

impl Fixture {
    pub(crate) fn new() -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        fs::create_dir(fixture.home()).unwrap();
        fs::create_dir(fixture.path("")).unwrap();
        fixture
    }

    /// A fixture with the [`WIPE`] runbook, and its victim.
    pub(crate) fn wiping() -> Self {
        let fixture = Self::new();
        fixture.runbook(WIPE);
        fixture.write("victim", "");
        fixture
    }

    pub(super) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// A path in the folder where commands start.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join("work").join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A shell script in place of a program, for [`Invocation::with_stand_ins`].
    pub(crate) fn stand_in(&self, program: &str, script: &str) {
        self.executable(&format!("bin/{program}"), format!("#!/bin/sh\n{script}\n"));
    }

    pub(crate) fn executable(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::set_permissions(self.write(name, contents), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A file that is missing reads as empty.
    pub(crate) fn read(&self, name: &str) -> String {
        match fs::read_to_string(self.path(name)) {
            Err(why) if why.kind() == ErrorKind::NotFound => String::new(),
            read => read.unwrap(),
        }
    }

    /// For a file that steps wrote side by side.
    pub(crate) fn sorted_lines(&self, name: &str) -> Vec<String> {
        let mut lines = Vec::from_iter(self.read(name).lines().map(String::from));
        lines.sort();
        lines
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    #[track_caller]
    pub(crate) fn wait_for_text(&self, name: &str, text: &str) {
        wait_for(&format!("{text:?} in {name}"), || self.read(name).contains(text));
    }

    pub(crate) fn runbook(&self, steps: &str) {
        self.runbook_with("", steps);
    }

    /// A runbook of this step, written on one line, and a successful end.
    pub(crate) fn one_step(&self, step: impl std::fmt::Display) {
        self.runbook(&format!("- {step}\n- {{id: done, end: success}}"));
    }

    /// `fields` are more top-level lines, such as `params`.
    pub(crate) fn runbook_with(&self, fields: &str, steps: &str) {
        self.write("runbook.yaml", format!("{HEADER}{fields}\nsteps:\n{steps}\n"));
    }

    pub(crate) fn policy(&self, yaml: &str) {
        fs::write(self.home().join("policy.yaml"), yaml).unwrap();
    }

    /// `line` is split at spaces, and no shell reads it.
    pub(crate) fn command(&self, line: &str) -> Invocation<'_> {
        Invocation::new(self).args(line)
    }

    /// Runs the binary to its end, with no controlling terminal.
    #[track_caller]
    pub(crate) fn cli(&self, line: &str) -> Outcome {
        self.command(line).output()
    }

    /// Starts the binary in the background, with no controlling terminal.
    pub(crate) fn spawn(&self, line: &str) -> Running {
        self.command(line).spawn()
    }

    pub(crate) fn terminal(&self, line: &str) -> Terminal {
        self.command(line).on_terminal()
    }

    /// Makes a key for `name`, and enrols it.
    pub(crate) fn enrol(&self, name: &str) -> Key {
        let key = Key::new(self, name);
        self.cli(&format!("approver add {name} {name}.key.pub")).exits(0);
        key
    }

    #[track_caller]
    pub(crate) fn approve(&self, gate: &Gate, key: &Key) -> Outcome {
        self.cli(&format!("approve {gate} {key}"))
    }

    /// The newest run, as `runs` lists it, or null.
    pub(crate) fn latest(&self) -> Value {
        self.cli("runs --json").exits(0).json()[0].clone()
    }

    pub(crate) fn latest_id(&self) -> String {
        self.latest()["run"].as_str().unwrap().into()
    }

    /// What awaits a person in the newest run.
    pub(crate) fn latest_gate(&self) -> Gate {
        let latest = self.latest();
        let field = |name| latest[name].as_str().unwrap_or_else(|| panic!("{latest:#}")).into();
        Gate { run: field("run"), digest: field("gate") }
    }
}
