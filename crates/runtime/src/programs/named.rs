//! The files that a step names: scripts for a shell, and instructions for another program.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use runbooks_command::{is_interpreter, recipe};
use runbooks_record::{Assessment, Capability, Code, Invocation, Risk, Step, file_name, limits};

use super::installed::{Installed, is_inert};
use super::script::{Places, Script, Sureness};
use super::search::{self, inode, name_of};
use super::{Fault, Lack};

const SCRIPT_ENDINGS: [&str; 6] = [".py", ".pl", ".rb", ".js", ".mjs", ".php"];

/// A script that is part of the author's text, though it lies in a file.
pub(super) struct Named {
    pub(super) path: PathBuf,
    pub(super) script: Rc<Script>,
}

/// The scripts that `patterns` lead to, and those that they start by path in turn.
pub(super) fn scripts<'p>(
    patterns: impl Iterator<Item = &'p String>,
    places: &Places<'_>,
    installed: &Installed,
    faults: &mut Vec<Fault>,
) -> Vec<Named> {
    let mut pending = Vec::new();
    for pattern in patterns {
        let found = places.sourced(pattern);
        let is_stream = pattern.starts_with("/dev/") || pattern.starts_with("/proc/");
        if found.is_empty() && !pattern.contains('*') && !is_stream {
            faults.push(Fault::missing_script(pattern, &installed.search));
        }
        for path in found.into_iter().filter(|_| !is_stream) {
            match flaw(&path, &installed.search) {
                Some((why, fix)) => faults.push(Fault::new(
                    Code::Script,
                    format!("the script {} {why}", path.display()),
                    fix,
                )),
                None => pending.push((path, 1)),
            }
        }
    }
    let (mut named, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some((path, depth)) = pending.pop() {
        if depth > limits::SCRIPT_DEPTH {
            let why = format!("{} is reached through more than 8 scripts", path.display());
            faults.push(Fault::new(
                Code::Script,
                why,
                "call it from the step, or give the step `exec:any`",
            ));
        } else if seen.insert(inode(&path)) {
            let script = installed.script(&path, true);
            faults.extend(script.windows.as_deref().map(Fault::windows));
            let own = script.starts.iter().filter(|started| {
                let is_installed = installed.search.is_on_path(&started.path);
                started.is_by_path
                    && started.sureness > Sureness::Guessed
                    && !is_installed
                    && installed.image(&started.path).is_shell_script
            });
            pending.extend(own.map(|started| (started.path.clone(), depth + 1)));
            named.push(Named { path, script });
        }
    }
    named
}

fn flaw(path: &Path, search: &search::Search) -> Option<(&'static str, &'static str)> {
    let Some(text) =
        search.can_see(path).then(|| search::read(path, limits::SCRIPT_BYTES)).flatten()
    else {
        return Some(("cannot be read", "check its permissions"));
    };
    if text.contains('\0') {
        Some((
            "is not text that a shell can read",
            "save it as UTF-8; start a compiled program by its path",
        ))
    } else if path.metadata().is_ok_and(|file| file.len() > limits::SCRIPT_BYTES as u64) {
        Some(("is past the limit of 1 MiB", "make it executable, and start it by its path"))
    } else {
        None
    }
}

impl Named {
    /// Its highest known risk, if it writes, and that in words.
    pub(super) fn worst(&self, step: &Step) -> Option<(Risk, String)> {
        let (risk, why) = self.assess(step).write?;
        Some((risk, format!("{} is {risk} ({why})", name_of(&self.path))))
    }

    fn assess(&self, step: &Step) -> Assessment {
        Assessment::of(&self.script.analysis, &Invocation::Script(&self.script.text), step, None)
    }

    /// What it needs that `step` does not declare. `others` are the step's other scripts.
    pub(super) fn check(
        &self,
        step: &Step,
        others: &[Named],
        installed: &Installed,
    ) -> (Vec<Lack>, Option<Fault>) {
        let (shown, script) = (name_of(&self.path), &self.script);
        let assessment = self.assess(step);
        let helpers =
            Vec::from_iter(step.programs().flat_map(|name| installed.helpers(file_name(name))));
        // One that is not installed is in a branch for other machines, or fails as it would anywhere.
        let written = script.starts.iter().filter(|started| started.sureness > Sureness::Guessed);
        let needed = Vec::from_iter(written.map(|started| &started.path).filter(|path| {
            !is_inert(name_of(path))
                && !helpers.contains(path)
                && others.iter().all(|other| inode(&other.path) != inode(path))
        }));
        let is_needed =
            |program: &str| needed.iter().any(|path| name_of(path) == file_name(program));
        let lacking =
            assessment.undeclared(step).filter(|lacking| lacking.program().is_none_or(is_needed));
        let mut lacks = Vec::from_iter(
            lacking.map(|lacking| Lack { capability: lacking.clone(), by: shown.into() }),
        );
        // Analysis gives no capability for a program whose folder is computed.
        let listed = Vec::from_iter(
            assessment
                .capabilities
                .iter()
                .filter_map(Capability::program)
                .chain(step.programs())
                .map(file_name),
        );
        let unlisted = needed
            .iter()
            .map(|path| name_of(path))
            .filter(|name| !listed.contains(name) && !script.analysis.trace.starts.contains(*name));
        lacks.extend(unlisted.filter_map(|name| Lack::of_program(name, shown)));
        let understated = assessment.understated(step).map(|(risk, why)| {
            let gate = if risk.needs_gate() { " and `requires_approval: true`" } else { "" };
            let message =
                format!("{shown} is {risk} ({why}), and the step declares {}", step.risk());
            Fault::new(Code::Analysis, message, format!("give the step `risk: {risk}`{gate}"))
        });
        (lacks, understated)
    }
}

/// What tells a step's interpreters and build tools what to do, each with its file's name. `text` is
/// the step's or a script's, and `places` is where its words lead.
pub(super) fn instructions(
    step: &Step,
    text: &str,
    places: &Places<'_>,
    installed: &Installed,
) -> Vec<(String, String)> {
    let read = |word: &str| {
        if let Some((name, text)) =
            step.embedded.iter().find(|(name, _)| file_name(name) == file_name(word))
        {
            return Some((name.clone(), text.clone()));
        }
        // What is left of `$HERE/tool.py` or `$(dirname $0)/tool.py`.
        let rest = word.split_once('/').map(|(_, rest)| format!("*/{rest}"));
        let mut paths =
            [word].into_iter().chain(rest.as_deref()).flat_map(|pattern| places.files(pattern));
        let path = paths.find(|path| path.is_file() && installed.search.can_see(path))?;
        let text = search::read(&path, limits::SCRIPT_BYTES).filter(|text| !text.contains('\0'))?;
        Some((name_of(&path).to_owned(), text))
    };
    let mut found = Vec::new();
    for command in text.lines().flat_map(|line| line.split(['|', ';', '&'])) {
        let mut words =
            search::words(command).filter(|word| !word.starts_with('-') && !word.contains('*'));
        while let Some(word) = words.next() {
            let name = file_name(word);
            match recipe(name).filter(|recipe| recipe.starts_any.is_some()) {
                Some(recipe) => found.extend(
                    words
                        .by_ref()
                        .chain(recipe.instructions.iter().map(String::as_str))
                        .filter_map(read),
                ),
                // Any later file is data.
                None if is_interpreter(name) => found.extend(words.by_ref().find_map(read)),
                None if SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
                    || step.programs().any(|own| own == word && own != name) =>
                {
                    found.extend(read(word).filter(|(_, text)| is_for_an_interpreter(text)));
                }
                None => {}
            }
        }
    }
    let own = step.script().filter(|text| is_for_an_interpreter(text));
    found.extend(own.map(|text| ("its script".into(), text.into())));
    found
}

fn is_for_an_interpreter(text: &str) -> bool {
    runbooks_command::Interpreter::of(text).is_some_and(|named| !named.is_shell())
}
