//! What a person is told of a gate, a doubt or a stop. The terminal, the console, the API and the
//! notices only lay it out.

use runbooks_record::{Risk, keywords, text};
use serde::{Deserialize, Serialize};

use crate::{Command, Work};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub heading: String,
    /// Whether a wrong answer can do lasting harm.
    pub is_grave: bool,
    /// In the order to show them, with what would run near the end, next to the question.
    pub facts: Vec<Fact>,
    pub answers: Vec<Consequence>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub look: Look,
    pub text: String,
}

keywords! {
    Look {
        Plain = "plain",
        /// Every character counts.
        Exact = "exact",
        /// What a command printed.
        Output = "output",
        /// As git prints one.
        Diff = "diff",
        /// What the answer turns on.
        Stress = "stress",
        Caution = "caution",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Consequence {
    pub answer: String,
    pub leads_to: String,
}

impl Description {
    pub(crate) fn new(heading: &'static str, is_grave: bool) -> Self {
        Self { heading: heading.into(), is_grave, facts: Vec::new(), answers: Vec::new() }
    }

    /// A fact with no text is left out.
    pub(crate) fn add(&mut self, label: &str, look: Look, text: impl Into<String>) {
        let text = text.into();
        self.facts.extend((!text.is_empty()).then_some(Fact { label: label.into(), look, text }));
    }

    pub(crate) fn answer(&mut self, answer: impl Into<String>, leads_to: impl Into<String>) {
        self.answers.push(Consequence { answer: answer.into(), leads_to: leads_to.into() });
    }

    /// A line for each program, whose keys are written as `psql.database`.
    pub(crate) fn add_target<'a>(
        &mut self,
        target: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) {
        let mut programs = std::collections::BTreeMap::<&str, Vec<String>>::new();
        for (key, value) in target {
            let (program, name) = key.rsplit_once('.').unwrap_or(("", key));
            programs.entry(program).or_default().push(setting(name, value));
        }
        let lines = programs.iter().map(|(program, settings)| match *program {
            "" => settings.join("  "),
            _ => format!("{}: {}", text::escape_line(program), settings.join("  ")),
        });
        match lines.reduce(|all, line| format!("{all}\n{line}")) {
            Some(lines) => self.add("target", Look::Exact, lines),
            None => self.add("target", Look::Caution, "unknown, since it was not recorded"),
        }
    }

    pub(crate) fn add_work(&mut self, work: &Work) {
        match work {
            Work::Task { task } => self.add("task", Look::Exact, task),
            Work::Each { items, .. } => {
                let lines = Vec::from_iter(items.iter().map(|item| text::shell_word(item)));
                self.add("items", Look::Exact, lines.join("\n"));
                self.add(
                    "",
                    Look::Plain,
                    format!("({} in all; the command runs once for each)", items.len()),
                );
            }
            Work::Call(_) => {}
        }
        let Some(call) = work.call() else { return };
        let env = Vec::from_iter(call.env.iter().map(|(name, value)| setting(name, value)));
        self.add("env", Look::Exact, env.join("\n"));
        let label = if matches!(call.command, Command::Tool { .. }) { "call" } else { "command" };
        self.add(label, Look::Exact, call.command.to_string());
        self.add("stdin", Look::Exact, call.stdin.clone().unwrap_or_default());
    }

    /// `is_checked` if analysis has read all that would run.
    pub(crate) fn add_risk(&mut self, risk: Risk, is_checked: bool) {
        let meaning = match risk {
            Risk::ReadOnly if is_checked => "it changes nothing",
            Risk::ReadOnly => "so its author says",
            Risk::Reversible => "an ordinary command undoes it",
            Risk::Destructive => "recovery means re-creating something",
            Risk::Irreversible => "this cannot be undone",
        };
        self.add("risk", Look::Stress, format!("{risk}: {meaning}"));
    }
}

fn setting(name: &str, value: &str) -> String {
    format!("{}={}", text::escape_line(name), text::shell_word(value))
}
