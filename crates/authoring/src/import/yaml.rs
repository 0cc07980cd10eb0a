//! Writes a draft as a person would lay it out. A page's text stays text, whatever it holds.

use std::collections::BTreeMap;

use runbooks_record::{Digest, Template, text};

use super::command::Form;
use super::cues::{self, among};
use super::page::Page;
use super::program::{Action, ESCALATE, Invocation, Program, Step, Target};
use super::question::{self, Topic};
use super::values::Value;
use super::{Account, Draft, Fate, Lines, Origin};

pub(super) const HEAD: &str = "# Imported from Markdown. Settle each TODO, as `runbooks import --review` helps to, and remove `draft`.";
pub(super) const DRAFT: &str = "draft: true";
const WIDTH: usize = 100;
/// No space, quote or operator of any language, and no leading `-`.
const PATTERN: &str = "^[A-Za-z0-9_/][A-Za-z0-9_.:/@-]*$";
const SET_ASIDE: &str = "(Text that trips screening is in a comment of the draft.)";

#[derive(Default)]
struct Writer {
    yaml: String,
    decisions: usize,
    screens: bool,
}

/// The draft, and the offset at which each of its steps starts.
pub(super) fn write(
    page: &Page,
    origin: &Origin<'_>,
    digest: Digest,
    program: &Program,
    blocks: Vec<Account>,
    screens: bool,
) -> (Draft, Vec<usize>) {
    let mut writer = Writer { screens, ..Writer::default() };
    writer.head(page, origin, digest);
    let params: Vec<&Value> =
        program.values.iter().filter(|value| value.step.is_none() && program.uses(value)).collect();
    if !params.is_empty() {
        writer.line(0, "\nparams:");
        params.iter().for_each(|param| writer.value(2, param));
    }
    writer.line(0, "\nsteps:");
    let mut starts = Vec::new();
    for step in &program.steps {
        if !starts.is_empty() {
            writer.line(0, "");
        }
        starts.push(writer.yaml.len());
        writer.step(step, program);
    }
    let scripts = program.steps.iter().filter_map(|step| match &step.action {
        Action::Command(call) if let Form::Script { script, .. } = &call.command.form => {
            Some((&script.name, &script.text))
        }
        _ => None,
    });
    for (place, (name, text)) in BTreeMap::from_iter(scripts).into_iter().enumerate() {
        if place == 0 {
            writer.line(0, "\nembedded:");
        }
        writer.field(2, &scalar(name, false), text);
    }
    let gates = program
        .steps
        .iter()
        .filter(|step| matches!(&step.action, Action::Command(call) if call.is_gated));
    let draft = Draft {
        steps: program.steps.len(),
        commands: program.steps.iter().filter(|step| step.is_command()).count(),
        manual: program
            .steps
            .iter()
            .filter(|step| matches!(step.action, Action::Manual(_)))
            .count(),
        hosts: program
            .steps
            .iter()
            .filter(|step| matches!(&step.action, Action::Command(call) if call.host.is_some()))
            .count(),
        gates: gates.count(),
        params: params.len(),
        ..writer.finish(blocks)
    };
    (draft, starts)
}

/// The last resort: a draft that holds the page only as comments.
pub(super) fn in_comments(page: &Page, origin: &Origin<'_>, digest: Digest, text: &str) -> Draft {
    let mut writer = Writer { screens: true, ..Writer::default() };
    writer.head(page, origin, digest);
    writer.line(0, "\nsteps:");
    writer.todo(2, "no valid steps could be made of this page; write them from its text");
    writer.comment(2, text);
    writer.line(
        2,
        "- {id: by_hand, manual: Follow the upstream page.}\n  - {id: done, end: success}",
    );
    let blocks = page.blocks().map(|code| {
        let (line, end_line) = (code.line, code.end_line);
        Account::new(line, end_line, vec![Lines { line, end_line, fate: Fate::Person, why: None }])
    });
    Draft { steps: 2, manual: 1, ..writer.finish(blocks.collect()) }
}

impl Writer {
    fn line(&mut self, indent: usize, text: &str) {
        if !text.is_empty() {
            self.yaml.extend(std::iter::repeat_n(' ', indent));
        }
        self.yaml += text;
        self.yaml.push('\n');
    }

    fn comment(&mut self, indent: usize, text: &str) {
        visible(text).lines().for_each(|line| self.line(indent, format!("# {line}").trim_end()));
    }

    fn todo(&mut self, indent: usize, text: &str) {
        self.decisions += 1;
        self.line(indent, &format!("{}{}.", question::MARK, visible(text).replace('\n', " ")));
    }

    fn field(&mut self, indent: usize, key: &str, value: &str) {
        if !value.contains('\n') && (value.len() < WIDTH || !value.contains('\'')) {
            return self.line(indent, &format!("{key}: {}", scalar(value, false)));
        }
        let indicator = if value.starts_with([' ', '\t', '\n']) { "2" } else { "" };
        self.line(indent, &format!("{key}: |{indicator}"));
        value.lines().for_each(|line| self.line(indent + 2, line));
    }

    /// `text` as it may stand in a record. What trips screening goes into a comment, for a person
    /// to reword: it is neither lost, nor shown to an agent.
    fn screened(&mut self, indent: usize, text: &str) -> String {
        let text = visible(text).replace(Template::OPEN, "$ {{");
        if !self.screens || !cues::trips_screening(&text) {
            return text;
        }
        let paragraphs = text
            .split("\n\n")
            .map(|paragraph| (paragraph, cues::trips_screening(paragraph)))
            .collect::<Vec<_>>();
        let kept = paragraphs
            .iter()
            .map(|&(paragraph, trips)| if trips { SET_ASIDE } else { paragraph })
            .collect::<Vec<_>>()
            .join("\n\n");
        let is_enough = !cues::trips_screening(&kept);
        self.todo(indent, "this text trips screening; reword it and put it back, or drop it");
        for (paragraph, _) in paragraphs.iter().filter(|(_, trips)| *trips || !is_enough) {
            self.comment(indent, paragraph);
        }
        if is_enough { kept } else { SET_ASIDE.into() }
    }

    fn prose(&mut self, indent: usize, key: &str, text: &str) {
        let text = self.screened(indent, text.trim_end());
        if !text.trim().is_empty() {
            self.field(indent, key, &text);
        }
    }

    fn list(&mut self, key: &str, items: &[String]) {
        let inline = format!(
            "{key}: [{}]",
            items.iter().map(|item| scalar(item, true)).collect::<Vec<_>>().join(", ")
        );
        if inline.len() + 4 <= WIDTH + 20 {
            return self.line(4, &inline);
        }
        self.line(4, &format!("{key}:"));
        items.iter().for_each(|item| self.line(6, &format!("- {}", scalar(item, false))));
    }

    fn head(&mut self, page: &Page, origin: &Origin<'_>, digest: Digest) {
        self.line(0, HEAD);
        self.line(0, "schema: 1");
        self.field(0, "publisher", origin.publisher);
        self.field(0, "slug", origin.slug);
        self.line(0, "version: 0.1.0");
        self.prose(
            0,
            "title",
            page.title.as_deref().filter(|title| !title.trim().is_empty()).unwrap_or(origin.slug),
        );
        if !page.alerts.is_empty() {
            self.line(0, &format!("alerts: [{}]", page.alerts.join(", ")));
        }
        self.line(0, &format!("{DRAFT}\nupstream:"));
        self.line(2, &format!("url: {}", scalar(origin.url, false)));
        self.field(2, "sha256", &digest.hex());
        if !page.front_matter.is_empty() {
            self.comment(
                0,
                &format!("The page's front matter:\n  {}", page.front_matter.replace('\n', "\n  ")),
            );
        }
    }

    fn value(&mut self, indent: usize, value: &Value) {
        if value.default.is_some() {
            self.todo(indent, &Topic::Default.ask("it is the page's, and may be only an example"));
        }
        // A default that is itself code, such as a query, can only be admitted by name.
        let only =
            value.default.as_deref().filter(|text| value.needs_pattern && !fits_pattern(text));
        let mut fields = vec![("type", if only.is_some() { "enum" } else { "string" }.to_owned())];
        fields.extend(
            (value.needs_pattern && only.is_none()).then(|| ("pattern", PATTERN.to_owned())),
        );
        fields.extend(value.default.clone().map(|default| ("default", default)));
        let spellings: Vec<&str> = value.spellings.iter().map(String::as_str).take(8).collect();
        fields.extend(
            (!spellings.is_empty())
                .then(|| ("description", format!("The page's {}", spellings.join(", ")))),
        );
        self.line(indent, &format!("{}:", value.name));
        for (key, text) in fields {
            self.line(indent + 2, &format!("{key}: {}", scalar(&text, false)));
        }
        if let Some(only) = only {
            self.line(indent + 2, &format!("values: [{}]", scalar(only, true)));
        }
    }

    fn step(&mut self, step: &Step, program: &Program) {
        step.todo.iter().for_each(|todo| self.todo(2, todo));
        let place = if step.line > 0 { format!("  # line {}", step.line) } else { String::new() };
        self.line(2, &format!("- id: {}{place}", step.id));
        self.prose(4, "title", &step.title);
        // A body that only repeats the title says nothing.
        let is_repeated = !step.body.contains(['\n', '['])
            && cues::lead(&step.body).trim_end_matches([':', '.']) == step.title;
        if !is_repeated {
            self.prose(4, "body", &step.body);
        }
        match &step.action {
            Action::Command(call) => self.call(call),
            Action::Manual(task) => {
                self.prose(4, "manual", if task.trim().is_empty() { "Go on." } else { task })
            }
            Action::Choose { options, is_revisited } => {
                self.choose(options, *is_revisited, program)
            }
            Action::Done => self.line(4, "end: success"),
            Action::Escalated => self.line(4, "end: escalated"),
        }
        if step.may_find_nothing {
            self.line(4, "expect: {exit: [0, 1]}  # 1 is for no match");
        }
        if !step.captures.is_empty() {
            self.line(4, "capture:");
            step.captures.iter().for_each(|&value| self.value(6, &program.values[value]));
        }
        if let Some(next) = step.next {
            self.field(4, "next", &program.steps[next].id);
        }
        if let Some(target) = step.on_failure {
            self.field(4, "on_failure", id_of(target, program));
        }
    }

    fn choose(&mut self, options: &[(String, Target)], is_revisited: bool, program: &Program) {
        self.line(4, "choose:");
        for (label, target) in options {
            let next = id_of(*target, program);
            let label = self.screened(6, if label.trim().is_empty() { next } else { label });
            self.line(6, &format!("- {{label: {}, next: {next}}}", scalar(&label, true)));
        }
        if is_revisited {
            self.line(4, &format!("max_visits: {}", 2 * options.len()));
            self.field(4, "on_failure", ESCALATE);
        }
    }

    fn call(&mut self, call: &Invocation) {
        let command = &call.command;
        self.field(4, "risk", command.risk().word());
        let secrets = call.secrets.iter().map(|name| format!("secret:{name}"));
        let capabilities: Vec<String> = command
            .capabilities
            .iter()
            .map(|capability| capability.as_str().to_owned())
            .chain(secrets)
            .collect();
        if !capabilities.is_empty() {
            self.list("capabilities", &capabilities);
        }
        if call.is_gated {
            self.line(4, "requires_approval: true");
        }
        if let Some(host) = &call.host {
            self.field(4, "host", host);
        }
        if let Some(cwd) = &call.cwd {
            self.line(4, &format!("cwd: {}", scalar(cwd, false)));
        }
        if !call.secrets.is_empty() {
            self.todo(4, "define its secrets in the policy");
        }
        if !call.env.is_empty() {
            self.line(4, "env:");
            call.env.iter().for_each(|(name, value)| {
                self.line(6, &format!("{}: {}", scalar(name, false), scalar(value, false)))
            });
        }
        match &command.form {
            Form::Run(_) => self.list("run", &call.argv),
            Form::Script { .. } => self.list("script", &call.argv),
            Form::Shell(script) => self.field(4, "shell", &format!("{script}\n")),
        }
    }

    fn finish(mut self, blocks: Vec<Account>) -> Draft {
        if !blocks.is_empty() {
            self.line(0, "\n# What became of each code block, by line:");
        }
        for block in &blocks {
            let range = |first: usize, last: usize| {
                if first == last { first.to_string() } else { format!("{first}-{last}") }
            };
            let parts = match &block.parts[..] {
                [only] => vec![only.fate.phrase().to_owned()],
                parts => parts
                    .iter()
                    .map(|part| {
                        format!("{} {}", part.fate.phrase(), range(part.line, part.end_line))
                    })
                    .collect(),
            };
            self.comment(
                0,
                &format!("  {}: {}", range(block.line, block.end_line), parts.join(", ")),
            );
        }
        Draft {
            yaml: self.yaml,
            steps: 0,
            commands: 0,
            manual: 0,
            hosts: 0,
            gates: 0,
            params: 0,
            decisions: self.decisions,
            blocks,
        }
    }
}

fn id_of(target: Target, program: &Program) -> &str {
    match target {
        Target::Step(at) => &program.steps[at].id,
        Target::Escalate => ESCALATE,
    }
}

fn fits_pattern(text: &str) -> bool {
    !text.starts_with(['.', ':', '@', '-'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.:/@-".contains(c))
}

/// With the characters that a terminal or YAML would not take as text spelled out.
fn visible(text: &str) -> String {
    text::escape(text).replace('\u{FFFE}', "\\ufffe").replace('\u{FFFF}', "\\uffff")
}

/// `text` on one line, quoted only if it has to be. `in_flow` is for the inside of `[…]` or `{…}`.
pub(super) fn scalar(text: &str, in_flow: bool) -> String {
    if text.contains(text::is_deceptive) {
        return format!(
            "\"{}\"",
            text::escape_line(&text.replace('\\', "\\\\").replace('"', "\\\""))
        );
    }
    let start = text.trim_start_matches('-');
    let is_plain = start.starts_with(|c: char| c.is_alphanumeric() || "/._".contains(c))
        && !text.starts_with("---")
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(Template::OPEN)
        && !(in_flow && text.contains([',', '[', ']', '{', '}', '?']))
        && !among("null true false", &text.to_lowercase());
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}
