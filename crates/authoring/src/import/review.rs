//! A draft's open questions, and what each answer changes in its text. Edits go by lines, so that
//! the comments and whatever a person has changed stay as they are.

use std::ops::Range;

use runbooks_record::{Knowledge, Problem, Risk};
use serde_json::Value;

use super::command::{Meaning, Shell};
use super::names;
use super::program::ESCALATE;
use super::question::{MARK, Topic};
use super::yaml::{self, scalar};

pub struct Review {
    lines: Vec<String>,
}

pub struct Question {
    pub topic: Topic,
    pub text: String,
    /// The step or the parameter that it is about, as the draft has it.
    pub item: String,
    /// In the draft, from 1.
    pub line: usize,
    pub page_line: Option<usize>,
    span: Range<usize>,
}

#[derive(Clone)]
pub enum Answer {
    /// It is right as it stands.
    Keep,
    /// None is this machine.
    Host(Option<String>),
    Risk(Risk),
    Default(Option<String>),
    /// A command that succeeds only if the procedure has worked.
    Check(String),
}

impl Review {
    pub fn new(draft: &str) -> Self {
        Self { lines: draft.lines().map(String::from).collect() }
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn is_draft(&self) -> bool {
        self.lines.iter().any(|line| line.starts_with(yaml::DRAFT))
    }

    pub fn questions(&self) -> Vec<Question> {
        let question = |(at, line): (usize, &String)| {
            let text = line.trim_start().strip_prefix(MARK).filter(|_| !self.is_in_text(at))?;
            let span = self.item_at(at);
            let first = self
                .lines
                .iter()
                .position(|line| line == "steps:")
                .filter(|_| Topic::of(text) == Topic::Whole);
            let shown = first.unwrap_or(span.start).min(span.start)..span.end;
            let place = self.lines.get(span.start).and_then(|first| first.rsplit_once("# line "));
            Some(Question {
                topic: Topic::of(text),
                text: text.into(),
                item: self.lines[shown].join("\n"),
                line: at + 1,
                page_line: place.and_then(|(_, number)| number.parse().ok()),
                span,
            })
        };
        self.lines.iter().enumerate().filter_map(question).collect()
    }

    /// Whether a line is in a `|` block, where a page's own "# TODO" is only text.
    fn is_in_text(&self, at: usize) -> bool {
        let mut depth = indent(&self.lines[at]);
        self.lines[..at].iter().rev().filter(|line| !line.trim().is_empty()).any(|line| {
            let is_outer = indent(line) < depth;
            depth = depth.min(indent(line));
            is_outer && (line.ends_with(": |") || line.ends_with(": |2"))
        })
    }

    /// A comment stands before its step or parameter, or further in, inside it.
    fn item_at(&self, at: usize) -> Range<usize> {
        let starts =
            |at: &usize| indent(&self.lines[*at]) <= 2 && !self.lines[*at].trim().is_empty();
        let is_item = |at: &usize| starts(at) && !self.lines[*at].trim_start().starts_with('#');
        let start = match indent(&self.lines[at]) {
            ..=2 => (at..self.lines.len()).find(is_item),
            _ => (0..at).rfind(is_item),
        };
        let start = start.unwrap_or(at);
        let mut end = (start + 1..self.lines.len()).find(starts).unwrap_or(self.lines.len());
        while end > start + 1 && self.lines[end - 1].trim().is_empty() {
            end -= 1;
        }
        start..end
    }

    /// `record` is this draft as it reads now. The result has yet to be validated.
    pub fn answered(
        &self,
        question: &Question,
        answer: &Answer,
        record: &Value,
    ) -> Result<Self, Problem> {
        let mut item = Item(self.lines[question.span.clone()].to_vec());
        let mut lines = self.lines.clone();
        let mut before = Vec::new();
        match answer {
            Answer::Keep => {}
            Answer::Host(host) => item.set_host(host.as_deref(), record),
            Answer::Risk(risk) => {
                item.set("risk", Some(risk.word()));
                item.set("requires_approval", (*risk > Risk::ReadOnly).then_some("true"));
            }
            Answer::Default(default) => {
                item.set("default", default.as_ref().map(|it| scalar(it, false)).as_deref())
            }
            Answer::Check(command) => {
                before = check(command, record)?;
                lines.iter_mut().for_each(lead_to_check);
            }
        }
        let todo = question.line - 1;
        if question.span.contains(&todo) {
            let asked = &self.lines[todo];
            item.0.iter().position(|line| line == asked).map(|at| item.0.remove(at));
        }
        lines.splice(question.span.clone(), before.into_iter().chain(item.0));
        if todo < question.span.start {
            lines.remove(todo);
        }
        let mut review = Self { lines };
        if matches!(answer, Answer::Host(_)) {
            review.drop_unused_parameters(record);
        }
        Ok(review)
    }

    fn drop_unused_parameters(&mut self, record: &Value) {
        for name in record["params"].as_object().into_iter().flat_map(|params| params.keys()) {
            let is_used = self.lines.iter().any(|line| line.contains(&format!("params.{name} ")));
            let declared = self.lines.iter().position(|line| *line == format!("  {name}:"));
            if let Some(at) = declared.filter(|_| !is_used && names::is_for_a_host(name)) {
                self.lines.drain(self.item_at(at));
            }
        }
        let heading = self.lines.iter().position(|line| line == "params:");
        if let Some(at) = heading.filter(|at| self.lines.get(at + 1).is_some_and(String::is_empty))
        {
            self.lines.drain(at..at + 2);
        }
    }

    /// As a runbook that runs.
    pub fn finished(mut self) -> Self {
        self.lines.retain(|line| !line.starts_with(yaml::DRAFT) && !line.starts_with(yaml::HEAD));
        self
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The lines of one step or parameter.
struct Item(Vec<String>);

impl Item {
    fn set(&mut self, key: &str, value: Option<&str>) {
        let start = self.0.iter().position(|line| line.starts_with(&format!("    {key}:")));
        let risk = self.0.iter().position(|line| line.starts_with("    risk:"));
        let at = start.or(risk.map(|at| at + 1)).unwrap_or(self.0.len());
        let length = start.map_or(0, |at| {
            1 + self.0[at + 1..].iter().take_while(|line| indent(line) > 4).count()
        });
        self.0.splice(at..at + length, value.map(|value| format!("    {key}: {value}")));
    }

    fn set_host(&mut self, host: Option<&str>, record: &Value) {
        let id = self.0[0].split_whitespace().nth(2);
        let step =
            record["steps"].as_array().into_iter().flatten().find(|step| step["id"].as_str() == id);
        let held = step
            .and_then(|step| step["capabilities"].as_array())
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let held = held.filter(|name| !name.starts_with("ssh:")).map(String::from);
        let names = host.map(|host| format!("ssh:{host}")).into_iter().chain(held);
        let names = Vec::from_iter(names.map(|name| scalar(&name, true))).join(", ");
        self.set("capabilities", Some(&format!("[{names}]")));
        self.set("host", host.map(|host| scalar(host, false)).as_deref());
    }
}

const CHECK: &str = "check_it_worked";

fn lead_to_check(line: &mut String) {
    if let Some(start) =
        line.strip_suffix(", next: done}").filter(|_| line.starts_with("      - {label: "))
    {
        *line = format!("{start}, next: {CHECK}}}");
    } else if let Some(key) = ["    next: ", "    on_failure: "]
        .iter()
        .find(|key| line.strip_prefix(*key) == Some("done"))
    {
        *line = format!("{key}{CHECK}");
    }
}

fn check(typed: &str, record: &Value) -> Result<Vec<String>, Problem> {
    let refuse = |why: String| {
        Problem::new(why, "give a command that only reads, and fails if the fault is still there")
    };
    let Meaning::Command(command) =
        Shell::default().read(typed, &Knowledge::default()).map_err(refuse)?
    else {
        return Err(refuse("it runs nothing".into()));
    };
    if command.known_risk > Risk::ReadOnly {
        return Err(refuse("it may change something".into()));
    }
    let reading = super::words::Reading::of(typed);
    let names =
        Vec::from_iter(command.capabilities.iter().map(|it| scalar(it.as_str(), true))).join(", ");
    let mut lines = vec![
        format!("  - id: {CHECK}"),
        "    title: It has worked".into(),
        "    risk: read-only".into(),
        format!("    capabilities: [{names}]"),
    ];
    if record["steps"].as_array().into_iter().flatten().any(|step| step["host"].is_string()) {
        lines.insert(0, format!("  {MARK}{}.", Topic::Place.ask("other steps run on a host")));
    }
    let mut env = Vec::new();
    for (variable, slot) in &reading.slots {
        if record["params"].get(slot.name()).is_none() {
            return Err(Problem::new(
                format!("`{}` is no parameter of this runbook", slot.spelling()),
                "write the value out",
            ));
        }
        env.push(format!("      {variable}: '${{{{ params.{} }}}}'", slot.name()));
    }
    env.sort();
    env.dedup();
    lines.extend((!env.is_empty()).then(|| "    env:".into()).into_iter().chain(env));
    lines.extend([
        format!("    shell: {}", scalar(&reading.script, false)),
        format!("    on_failure: {ESCALATE}"),
        String::new(),
    ]);
    Ok(lines)
}
