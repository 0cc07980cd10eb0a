//! What a pinned runbook would look for in the Sandbox, and not find there.
//!
//! Such a step does not fail plainly: it measures the Sandbox, and takes that for the host.

use std::collections::BTreeSet;

use runbooks_command::Reach;

use super::Runner;
use crate::document::{Node, Reader};
use crate::{Action, Capability, Knowledge, Name, Record, Step, Template, file_name, text};

const FIX: &str =
    "run it with `runbooks run` on the host; a Runner reaches other systems only by `tool` steps";

impl Runner {
    pub(super) fn check_sight(&self, reader: &mut Reader, place: &Node, record: &Record) {
        let (reference, mut told) = (record.runbook().reference(), BTreeSet::new());
        let (mut unseen, own) = (
            Vec::new(),
            BTreeSet::from_iter(record.runbook().written_steps().into_iter().map(|(path, _)| path)),
        );
        for (path, step) in record.all_steps() {
            for (name, reach) in programs(step).filter(|(name, _)| told.insert(name.clone())) {
                if reach == Reach::Machine {
                    unseen.push(format!("`{name}` in step `{path}`"));
                } else if reach == Reach::Unknown {
                    let message = format!(
                        "step `{path}` of {reference} runs `{name}` in the Sandbox, and it is not known whether that needs the host or the network"
                    );
                    reader.warning("unknown-reach", place, message, format!("if it does, {FIX}"));
                }
            }
            let is_own = own.contains(&path);
            let given = step.input_templates().flat_map(Template::names).filter(|_| is_own);
            let values = given.flat_map(|name| self.values_of(name, record));
            let mut words = written_words(step).into_iter().chain(values);
            if opens_files(step)
                && let Some(word) = words.find(|word| Reach::of_path(word) == Reach::Machine)
                && told.insert(word.clone())
            {
                unseen.push(format!("{} in step `{path}`", text::excerpt(&word)));
            }
        }
        if !unseen.is_empty() {
            let message = format!(
                "{reference} looks at the host or the network, which a Runner's Sandbox cannot see: {}",
                unseen.join(", ")
            );
            reader.error("outside-sandbox", place, message, FIX);
        }
    }

    /// What is known now of a parameter's value.
    fn values_of(&self, name: &Name, record: &Record) -> Vec<String> {
        let Name::Param(name) = name else { return Vec::new() };
        let default =
            || Some(vec![record.runbook().params.get(name)?.default.as_ref()?.to_string()]);
        self.params.get(name).cloned().or_else(default).unwrap_or_default()
    }
}

/// Those that it declares, and the verbs of them that its command uses.
fn programs(step: &Step) -> impl Iterator<Item = (String, Reach)> {
    let used = step.analyse(&Knowledge::default()).map(|draft| draft.assessment.capabilities);
    let reach = |capability: Capability| {
        // One that the run has made for itself.
        let path = capability.program().filter(|path| !path.starts_with("./"))?;
        let (program, verb) = (file_name(path), capability.as_str().split(':').nth(2));
        Some(match (Reach::of(program, None), Reach::of(program, verb)) {
            (whole, part) if whole == part => (program.into(), whole),
            (_, part) => (format!("{program} {}", verb?), part),
        })
    };
    step.capabilities.iter().cloned().chain(used.into_iter().flatten()).filter_map(reach)
}

fn opens_files(step: &Step) -> bool {
    let prints = |program: &str| ["echo", "printf"].contains(&program);
    step.action.is_command() && step.tool().is_none() && !step.first_program().is_some_and(prints)
}

/// Its arguments, and the words of its script that are not in quotes or comments.
fn written_words(step: &Step) -> Vec<String> {
    let script = match &step.action {
        Action::Shell(script) => Some(script.as_str()),
        _ => step.script(),
    };
    let lines = script.into_iter().flat_map(str::lines);
    let code = lines.filter(|line| !line.trim_start().starts_with('#'));
    let unquoted = code.flat_map(|line| line.split(['\'', '"']).step_by(2));
    let words =
        unquoted.flat_map(|text| text.split(|c: char| c.is_whitespace() || "<>=;|()".contains(c)));
    step.input_templates().filter_map(Template::literal).chain(words).map(String::from).collect()
}
