//! Every name in a template or a condition exists, and can have a value by then.

use std::collections::HashMap;

use super::Subject;
use crate::document::{Node, Reader};
use crate::{Action, FAILED, Items, Kind, Name, SUCCEEDED, Step, Template};

/// Where a name is used.
#[derive(Clone, Copy)]
struct Place<'a> {
    node: &'a Node,
    /// Absent for an output, which comes after every step.
    step: Option<usize>,
    has_item: bool,
    /// `expect` is judged after the step's own captures.
    sees_own_captures: bool,
    /// Only `env` and `stdin` keep a secret out of command lines and reports.
    takes_secrets: bool,
}

struct Names<'a> {
    subject: &'a Subject<'a>,
    /// The steps that can follow each step that gives a value, by the depth of its block and its place there.
    after: HashMap<(usize, usize), Vec<bool>>,
}

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    let mut names = Names { subject, after: HashMap::new() };
    let at = |node| Place {
        node,
        step: None,
        has_item: false,
        sees_own_captures: false,
        takes_secrets: false,
    };
    for name in subject.runbook.lock.iter().flat_map(Template::names) {
        let node = subject.root.at("lock");
        if matches!(name, Name::Param(_) | Name::Group(_)) {
            names.kind(reader, name, at(node));
        } else {
            let message =
                format!("the lock is taken before the run starts, so it cannot use `{name}`");
            reader.error("unknown-name", node, message, "build its name from parameters or groups");
        }
    }
    for (output, template) in &subject.runbook.outputs {
        for name in template.names() {
            names.kind(reader, name, at(subject.root.at("outputs").at(output)));
        }
    }
    for (index, step, node) in subject.steps() {
        let has_item = subject.runbook.constrains_item(step).is_some();
        names.step(reader, step, Place { step: Some(index), has_item, ..at(node) });
    }
}

impl Names<'_> {
    fn step(&mut self, reader: &mut Reader, step: &Step, place: Place<'_>) {
        let node = place.node;
        let at = |node| Place { node, ..place };
        let mut templates: Vec<(&Template, &Node)> = Vec::new();
        match &step.action {
            Action::Run(argv) | Action::Script(argv) => {
                self.words(reader, argv, at(node.at(step.action.key())))
            }
            Action::Manual(task) | Action::Agent(task) => {
                templates.push((task, node.at(step.action.key())));
            }
            Action::Choose(options) => {
                for (n, option) in options.iter().enumerate() {
                    for name in option.when.iter().flat_map(|when| when.names()) {
                        self.kind(reader, name, at(node.at("choose").nth(n).at("when")));
                    }
                }
            }
            Action::Use(used) => {
                for (name, given) in &used.params {
                    templates.extend(
                        given
                            .templates()
                            .iter()
                            .map(|text| (text, node.at("use").at("params").at(name))),
                    );
                }
            }
            Action::Tool(tool) => {
                let args = node.at("tool").at("args");
                templates.extend(tool.templates().into_iter().map(|text| (text, args)));
            }
            Action::Shell(_) | Action::Steps(_) | Action::End(_) => {}
        }
        templates.extend(step.host.iter().map(|host| (host, node.at("host"))));
        templates.extend(step.cwd.iter().map(|cwd| (cwd, node.at("cwd"))));
        let inputs = step.env.values().map(|value| ("env", value));
        for (key, input) in inputs.chain(step.stdin.iter().map(|stdin| ("stdin", stdin))) {
            for name in input.names() {
                self.kind(reader, name, Place { takes_secrets: true, ..at(node.at(key)) });
            }
        }
        templates
            .extend(step.capture.values().filter_map(|c| Some((c.file()?, node.at("capture")))));
        if let Some(expect) = &step.expect {
            let checks = [
                ("stdout", &expect.stdout),
                ("matches", &expect.matches),
                ("not_matches", &expect.not_matches),
            ];
            templates.extend(
                checks
                    .into_iter()
                    .filter_map(|(key, check)| Some((check.as_ref()?, node.at("expect").at(key)))),
            );
            let place = Place { sees_own_captures: true, ..at(node.at("expect").at("when")) };
            for name in expect.when.iter().flat_map(|when| when.names()) {
                self.kind(reader, name, place);
            }
        }
        for (template, node) in templates {
            for name in template.names() {
                self.kind(reader, name, at(node));
            }
        }
        if let Some(items) = &step.for_each {
            self.items(
                reader,
                items,
                Place { has_item: step.outer_item.is_some(), ..at(node.at("for_each")) },
            );
        }
    }

    fn items(&mut self, reader: &mut Reader, items: &Items, place: Place<'_>) {
        match items {
            Items::Listed(words) => self.words(reader, words, place),
            Items::Of(template) => {
                match template.sole_name().map(|name| self.kind(reader, name, place)) {
                    Some(None | Some(Kind::List)) => {}
                    _ => {
                        let fix = "name one value of type `list`, or write the items as `[a, b]`";
                        reader.error("not-a-list", place.node, "`for_each` needs a list", fix);
                    }
                }
            }
        }
    }

    fn words(&mut self, reader: &mut Reader, words: &[Template], place: Place<'_>) {
        for (n, word) in words.iter().enumerate() {
            let place = Place { node: place.node.nth(n), ..place };
            for name in word.names() {
                if self.kind(reader, name, place) == Some(Kind::List) && word.sole_name().is_none()
                {
                    let message =
                        format!("`{name}` is a list, so it cannot be part of an argument");
                    let fix = "give it an argument of its own, or use `for_each`";
                    reader.error("list-in-argument", place.node, message, fix);
                }
            }
        }
    }

    /// The type of `name`, or nothing once it has been reported.
    fn kind(&mut self, reader: &mut Reader, name: &Name, place: Place<'_>) -> Option<Kind> {
        let root = self.subject.root;
        let found = match name {
            // A map that could not be read has been reported, and declares nothing.
            Name::Param(_)
                if self.subject.runbook.params.is_empty() && reader.is_flawed(root, "params") =>
            {
                return None;
            }
            Name::Param(param) => {
                let params = &self.subject.runbook.params;
                params.get(param).map(|spec| spec.kind).ok_or_else(|| {
                    let declare = || format!("add `{param}: {{type: string}}` under `params`");
                    let fix = reader.suggest(param, params.keys().map(String::as_str));
                    (format!("there is no parameter `{param}`"), fix.unwrap_or_else(declare))
                })
            }
            Name::Captured { step, name } => self.captured(reader, step, name, place),
            Name::Group(_) => Ok(Kind::List),
            Name::Item if !place.has_item => Err((
                "there is no `item` here".into(),
                "use it in a step that has `for_each`, in a block, or in the undo of such a step"
                    .into(),
            )),
            Name::Secret(_) if !place.takes_secrets => Err((
                format!("`{name}` would be exposed here"),
                "pass a secret in `env` or `stdin`".into(),
            )),
            Name::RunFiles if self.subject.runbook.embedded.is_empty() && !reader.has_errors() => {
                Err((
                    "`run.files` would be empty".into(),
                    "name what to embed with `files: [NAME]`".into(),
                ))
            }
            Name::Secret(_)
            | Name::Item
            | Name::RunId
            | Name::RunDir
            | Name::RunFiles
            | Name::LastSuccessAt => Ok(Kind::String),
        };
        found.map_err(|(message, fix)| reader.error("unknown-name", place.node, message, fix)).ok()
    }

    fn captured(
        &mut self,
        reader: &Reader,
        id: &str,
        name: &str,
        place: Place<'_>,
    ) -> Result<Kind, (String, String)> {
        // A step of a block hides one of the same name around it.
        let (mut subject, mut at, mut depth) = (self.subject, place.step, 0);
        let source = loop {
            match (subject.graph.index_of(id), subject.outer) {
                (Some(source), _) => break source,
                (None, Some((outer, block))) => {
                    (subject, at, depth) = (outer, Some(block), depth + 1)
                }
                (None, None) => return Err(self.no_such_step(reader, id)),
            }
        };
        let (runbook, giver) = (subject.runbook, &subject.runbook.steps[source]);
        let shape = runbook.shape(&Name::Captured { step: id.into(), name: name.into() });
        let shape = shape.ok_or_else(|| not_given(reader, giver, name))?;
        let Some(at) = at.filter(|_| shape.default.is_none()) else { return Ok(shape.kind) };

        let after =
            self.after.entry((depth, source)).or_insert_with(|| subject.graph.after([source]));
        let is_own = depth == 0
            && source == at
            && place.sees_own_captures
            && giver.capture.contains_key(name);
        // An undo has the values that there were after its write.
        let mut writes = runbook
            .undone_by(&runbook.steps[at])
            .filter_map(|write| subject.graph.index_of(&write.id));
        let is_undos = writes.any(|write| {
            after[write]
                || (write == source
                    && (giver.for_each.is_none() || ![SUCCEEDED, FAILED].contains(&name)))
        });
        if is_own || is_undos || after[at] {
            return Ok(shape.kind);
        }
        Err((
            format!("`steps.{id}.{name}` has no value yet, because `{id}` cannot run before this"),
            format!("move `{id}` earlier, or give the capture a `default`"),
        ))
    }

    fn no_such_step(&self, reader: &Reader, id: &str) -> (String, String) {
        match self.subject.runbook.written_steps().into_iter().find(|(_, step)| step.id == id) {
            Some((path, _)) => (
                format!("`{path}` is in a block, and has a value for each item"),
                "read it inside the block; a runbook that is used for each item can give `outputs`"
                    .into(),
            ),
            None => self.subject.no_such_step(reader, id),
        }
    }
}

fn not_given(reader: &Reader, step: &Step, name: &str) -> (String, String) {
    let outputs = step.used().into_iter().flat_map(|used| used.record.runbook().outputs.keys());
    let lists = step.for_each.iter().flat_map(|_| [SUCCEEDED, FAILED]);
    let meant =
        reader.suggest(name, step.capture.keys().chain(outputs).map(String::as_str).chain(lists));
    let (message, fix) = match &step.action {
        Action::Use(used) => (
            format!("{} has no output `{name}`", used.reference),
            "name one of its `outputs`".into(),
        ),
        Action::Steps(_) => (
            format!("the block `{}` gives no `{name}`", step.id),
            "read `succeeded` or `failed`".into(),
        ),
        _ => (
            format!("step `{}` captures no `{name}`", step.id),
            format!("add `{name}: {{type: string}}` under its `capture`"),
        ),
    };
    (message, meant.unwrap_or(fix))
}
