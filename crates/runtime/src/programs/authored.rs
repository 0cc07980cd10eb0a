//! All that the author has written for one command: its own text, and the files that it names.

use std::path::PathBuf;

use runbooks_command::{Analysis, Interpreter, is_interpreter, recipe};
use runbooks_record::{Action, Step, Template, file_name};
use runbooks_supervisor::{Call, Command};

use super::installed::Installed;
use super::named::{self, Named};
use super::script::{Places, Sureness};
use super::{Fault, search};

/// A command, as far as it is known.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub(crate) step: &'a Step,
    /// Absent before the values that it uses have been captured, or an agent has chosen it.
    pub(crate) call: Option<&'a Call>,
    pub(crate) analysis: &'a Analysis,
}

pub(super) struct Authored<'a> {
    pub(super) asked: Asked<'a>,
    pub(super) text: String,
    pub(super) places: Places<'a>,
    pub(super) named: Vec<Named>,
    /// The text that tells its interpreters and build tools what to do, each with its file's name.
    pub(super) instructions: Vec<(String, String)>,
}

impl Asked<'_> {
    pub(super) fn is_agents(self) -> bool {
        matches!(self.step.action, Action::Agent(_))
    }

    /// Until a captured folder is known, a relative path leads nowhere.
    pub(super) fn is_placed(self) -> bool {
        self.call.is_some() || self.step.cwd.is_none()
    }

    /// All that the step hands to its programs, as one text.
    pub(super) fn text(self) -> String {
        let command = match (self.call.map(|call| &call.command), &self.step.action) {
            (Some(Command::Run(words) | Command::Script(words)), _) => words.join(" "),
            (Some(Command::Shell(script)), _) | (None, Action::Shell(script)) => script.clone(),
            (None, Action::Run(words) | Action::Script(words)) => {
                Vec::from_iter(words.iter().map(Template::as_str)).join(" ")
            }
            _ => String::new(),
        };
        // Input is data, except to an interpreter.
        let is_code = self.step.first_program().is_some_and(|name| is_interpreter(file_name(name)));
        let input = self.call.and_then(|call| call.stdin.as_deref()).filter(|_| is_code);
        let script = self
            .step
            .script()
            .filter(|text| Interpreter::of(text).is_some_and(|named| named.is_shell()));
        [Some(command.as_str()), input, script].map(Option::unwrap_or_default).join("\n")
    }

    /// Whether its programs may make files that its text does not name.
    pub(super) fn makes_files(self) -> bool {
        let is_maker = |name| {
            is_interpreter(name)
                || recipe(name)
                    .is_some_and(|recipe| recipe.makes_files || recipe.starts_any.is_some())
        };
        self.step.declares_exec_any() || self.step.programs().map(file_name).any(is_maker)
    }
}

impl<'a> Authored<'a> {
    /// Adds to `faults` each script that cannot be used.
    pub(super) fn read(
        asked: Asked<'a>,
        installed: &'a Installed,
        faults: &mut Vec<Fault>,
    ) -> Self {
        let (step, trace, text) = (asked.step, &asked.analysis.trace, asked.text());
        let (places, words) =
            (Places::of(&[], trace, &installed.search), Vec::from_iter(search::words(&text)));
        let is_embedded = |pattern: &str| {
            pattern.contains("/files/") && step.embedded.keys().any(|name| pattern.ends_with(name))
        };
        let patterns = trace
            .scripts
            .iter()
            .filter(|pattern| asked.is_placed() && !asked.is_agents() && !is_embedded(pattern));
        let named = named::scripts(patterns, &places, installed, faults);
        // A script may make a file before it reads it, or first look whether it is there.
        let is_its_own = |name: &String| {
            asked.makes_files() || words.iter().filter(|word| file_name(word) == name).count() > 1
        };
        faults.retain(|fault| {
            matches!(step.action, Action::Run(_)) || !fault.missing.as_ref().is_some_and(is_its_own)
        });
        let mut instructions = named::instructions(step, &text, &places, installed);
        for Named { path, script } in &named {
            let places =
                Places::of(std::slice::from_ref(path), &script.analysis.trace, &installed.search);
            instructions.extend(named::instructions(step, &script.text, &places, installed));
        }
        Self { asked, places, named, instructions, text }
    }

    /// Its own text, and that of the shell scripts that it names.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|named| named.script.text.as_str()).chain([self.text.as_str()])
    }

    /// The programs that it reaches by a path, or through a folder that it adds to `PATH`.
    pub(super) fn beyond_path(&self) -> Vec<PathBuf> {
        let trace = &self.asked.analysis.trace;
        let leaves_path =
            !trace.search.is_empty() || trace.starts.iter().any(|word| word.contains('/'));
        let own = if leaves_path { self.places.started() } else { Vec::new() };
        let all = own.iter().chain(self.named.iter().flat_map(|named| &named.script.starts));
        all.filter(|started| started.sureness > Sureness::Guessed)
            .map(|started| started.path.clone())
            .collect()
    }
}
