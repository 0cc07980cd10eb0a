//! Lays a plan out as the steps of a record, with their ids, routes and values.

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Knowledge, Risk, limits};

use super::command::{Command, Form, Variable, Word};
use super::cues::{self, among, name_of};
use super::flow::{self, Act, Branch, Flow, Plan};
use super::outline::fenced;
use super::values::{self, Binding, Names, Scope, Value};
use super::words::{self, Part, Slot};

pub(super) const ESCALATE: &str = "escalate";

pub(super) struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) values: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Step {
    pub(super) id: String,
    pub(super) line: usize,
    pub(super) title: String,
    pub(super) body: String,
    pub(super) todo: Vec<String>,
    pub(super) action: Action,
    /// Positions in [`Program::values`].
    pub(super) captures: Vec<usize>,
    /// A position in [`Program::steps`], if it is not the following one.
    pub(super) next: Option<usize>,
}

#[derive(Default)]
pub(super) enum Action {
    Command(Box<Invocation>),
    Manual(String),
    Choose {
        options: Vec<(String, Target)>,
        is_revisited: bool,
    },
    #[default]
    Done,
    Escalated,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Step(usize),
    Escalate,
}

pub(super) struct Invocation {
    pub(super) command: Command,
    pub(super) argv: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: Option<String>,
    pub(super) secrets: BTreeSet<String>,
    pub(super) is_gated: bool,
}

impl Step {
    pub(super) fn is_command(&self) -> bool {
        matches!(self.action, Action::Command(_))
    }
}

#[derive(Default)]
struct Layout {
    steps: Vec<Step>,
    values: Vec<Value>,
    ids: Names,
    param_names: Names,
    params: usize,
    scope: Scope,
    /// The variables that the page assigns, and those that it reads.
    assigned: BTreeSet<String>,
    read: BTreeSet<String>,
    /// The words of the commands that have shown the operator something so far.
    shown: BTreeSet<String>,
    depth: usize,
}

impl Program {
    pub(super) fn of(plan: Plan, text: &str) -> Self {
        let names = text.split('$').skip(1).filter_map(|rest| {
            rest.trim_start_matches('{')
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
        });
        let mut layout = Layout { read: names.map(str::to_owned).collect(), ..Layout::default() };
        let (done, escalate) = (layout.ids.unique("done"), layout.ids.unique(ESCALATE));
        layout.flows(plan.flows);
        let Layout { mut steps, values, .. } = layout;
        let can_escalate = steps.iter().any(|step| match &step.action {
            Action::Command(call) => call.command.risk() > Risk::ReadOnly,
            Action::Choose { .. } => true,
            _ => false,
        });
        let mut closing = Step { id: done, body: plan.closing, ..Step::default() };
        if can_escalate {
            closing
                .todo
                .push("nothing checks that it worked; add a step with `expect` before this".into());
            steps.push(closing);
            steps.push(Step {
                id: escalate,
                body: plan.escalation,
                action: Action::Escalated,
                ..Step::default()
            });
        } else {
            flow::append(&mut closing.body, &plan.escalation);
            steps.push(closing);
        }
        Self { steps, values }
    }
}

impl Layout {
    fn id(&mut self, from: &str) -> String {
        let mut words = cues::name_words(from);
        words.retain(|word| {
            !among("the a an to of for and is are if you can your in on that this it with", word)
        });
        words.truncate(4);
        let id = super::cues::identifier(words, "step");
        self.ids.unique(if cues::trips_screening(&id) { "step" } else { &id })
    }

    fn flows(&mut self, flows: Vec<Flow>) {
        for flow in flows {
            match flow {
                Flow::Step(step) => self.step(*step),
                Flow::Setting(variable, value) => self.setting(&variable, &value),
                Flow::Offer(branch) => self.offer(branch),
                Flow::Menu { title, body, branches } => self.menu(title, body, branches),
            }
        }
    }

    fn offer(&mut self, branch: Branch) {
        let at = self.steps.len();
        let id = self.id(&format!("decide {}", branch.label));
        let typed =
            flow::find(&branch.flows, &|step| step.may_write).map(|step| fenced("", &step.typed));
        let body = format!("The first thing that it may change:\n\n{}", typed.unwrap_or_default());
        self.steps.push(Step { id, title: branch.label, body, ..Step::default() });
        self.branch(branch.flows);
        let options = vec![
            ("Do this".into(), Target::Step(at + 1)),
            ("Skip it".into(), Target::Step(self.steps.len())),
            ("Escalate".into(), Target::Escalate),
        ];
        self.steps[at].action = Action::Choose { options, is_revisited: false };
    }

    fn menu(&mut self, title: String, body: String, branches: Vec<Branch>) {
        let at = self.steps.len();
        let id = self.id(&format!("choose {title}"));
        let todo = vec!["these were read as alternatives; join any that belong in sequence".into()];
        self.steps.push(Step { id, title, body, todo, ..Step::default() });
        let mut options = Vec::new();
        for branch in branches {
            let start = self.steps.len();
            self.branch(branch.flows);
            if self.steps.len() > start {
                options.push((branch.label, Target::Step(start)));
                self.lead_back(start, at);
            }
        }
        options.push(("Nothing more is needed here".into(), Target::Step(self.steps.len())));
        options.push(("Escalate".into(), Target::Escalate));
        self.steps[at].action = Action::Choose { options, is_revisited: true };
    }

    /// Sends every route that leaves the steps from `start` on to `menu`.
    fn lead_back(&mut self, start: usize, menu: usize) {
        let end = self.steps.len();
        for (at, step) in self.steps.iter_mut().enumerate().skip(start) {
            if let Action::Choose { options, .. } = &mut step.action {
                let leaving = options
                    .iter_mut()
                    .filter(|(_, to)| matches!(to, Target::Step(to) if *to == end));
                leaving.for_each(|(_, to)| *to = Target::Step(menu));
            } else if at + 1 == end {
                step.next.get_or_insert(menu);
            }
        }
    }

    /// A branch may not be taken, so what its steps learn is unknown after it.
    fn branch(&mut self, flows: Vec<Flow>) {
        let outer = self.scope.clone();
        self.depth += 1;
        self.flows(flows);
        self.depth -= 1;
        let values = &self.values;
        self.scope.retain(|key, binding| match outer.get(key) {
            Some(before) => before == binding,
            None => binding.value.is_none_or(|value| values[value].step.is_none()),
        });
    }

    fn add(&mut self, value: Value) -> Binding {
        let template = value.template();
        self.values.push(value);
        Binding { template, value: Some(self.values.len() - 1), is_exported: false }
    }

    fn param(&mut self, slot: &Slot, default: Option<String>) -> Binding {
        self.params += 1;
        let name = self.param_names.unique(&slot.name());
        self.add(Value { name, default, spellings: [slot.spelling()].into(), ..Value::default() })
    }

    fn assign(&mut self, variable: &Variable, binding: Binding) {
        self.assigned.insert(variable.name.clone());
        self.scope.insert(
            format!("${}", variable.name),
            Binding { is_exported: variable.is_exported, ..binding },
        );
    }

    fn setting(&mut self, variable: &Variable, word: &Word) {
        let own = Slot::Variable(variable.name.clone());
        let slot = word.iter().find_map(|part| match part {
            Part::Slot(slot) => Some(slot),
            Part::Text(_) => None,
        });
        let text = words::filled(word, |_| String::new());
        // `POD=<the pod's name>` only says that `$POD` needs a value, so its first use sees to that.
        if matches!(slot, Some(Slot::Placeholder(_))) && text.is_empty() && !variable.is_exported {
            self.assigned.remove(&variable.name);
            return;
        }
        let binding = match slot {
            _ if values::is_secret(&own) => secret(&own),
            Some(slot) => {
                self.provide(&[slot]);
                let inner = self.binding(slot);
                Binding { template: words::filled(word, |_| inner.template.clone()), ..inner }
            }
            None if self.params < limits::PARAMETERS => {
                self.param(&own, Some(text).filter(|text| !text.is_empty()))
            }
            None => Binding { template: text, ..Binding::default() },
        };
        self.assign(variable, binding);
    }

    /// `$NAMESPACE` and `<namespace>` are one value, unless the page assigns the variable.
    fn key(&self, slot: &Slot) -> String {
        match slot {
            Slot::Variable(name) if self.assigned.contains(name) => slot.spelling(),
            _ => slot.name(),
        }
    }

    fn binding(&mut self, slot: &Slot) -> Binding {
        let binding = self.scope.get(&self.key(slot)).cloned().unwrap_or_else(|| secret(slot));
        if let Some(value) = binding.value {
            self.values[value].spellings.insert(slot.spelling());
        }
        binding
    }

    /// Gives each of `slots` a value: a parameter, or the answer to a step that asks for it.
    fn provide(&mut self, slots: &[&Slot]) {
        let mut asked: BTreeMap<String, &Slot> = BTreeMap::new();
        for &slot in slots.iter().filter(|slot| !values::is_secret(slot)) {
            let (key, name) = (self.key(slot), slot.name());
            if self.scope.contains_key(&key) {
                continue;
            }
            let was_listed = name.rsplit('_').next().is_some_and(|noun| self.shown.contains(noun));
            // These say where the trouble is, which the operator knows from the start.
            let is_setting =
                among("namespace cluster context region zone project environment env", &name);
            if was_listed
                || (self.depth > 0 && !is_setting)
                || key != name
                || self.params >= limits::PARAMETERS
            {
                asked.insert(key, slot);
            } else {
                let binding = self.param(slot, None);
                self.scope.insert(key, binding);
            }
        }
        let Some(first) = asked.values().next() else { return };
        let id = self.id(&format!("ask {}", first.name()));
        let spellings: Vec<String> =
            asked.values().map(|slot| format!("`{}`", slot.spelling())).collect();
        let action =
            Action::Manual(format!("Give {} for the steps that follow.", spellings.join(" and ")));
        let (mut captures, mut names) = (Vec::new(), Names::default());
        for (key, slot) in asked {
            captures.push(self.values.len());
            let binding = self.add(Value {
                name: names.unique(&slot.name()),
                step: Some(id.clone()),
                ..Value::default()
            });
            self.scope.insert(key, binding);
        }
        self.steps.push(Step { id, action, captures, ..Step::default() });
    }

    fn step(&mut self, step: flow::Step) {
        let flow::Step { line, title, body, act, mut todo, .. } = step;
        let command = match act {
            Act::Command(command) => *command,
            Act::Manual(task) => {
                let id = self.id(if title.is_empty() { "by hand" } else { &title });
                return self.steps.push(Step {
                    id,
                    line,
                    title,
                    body,
                    todo,
                    action: Action::Manual(task),
                    ..Step::default()
                });
            }
        };
        let in_cwd = command.cwd.iter().flatten().filter_map(|part| match part {
            Part::Slot(slot) => Some(slot),
            Part::Text(_) => None,
        });
        self.provide(&command.slots.iter().map(|(_, slot)| slot).chain(in_cwd).collect::<Vec<_>>());
        let id = self.id(&command.gist());
        if let Some(why) = &command.unknown {
            todo.push(format!("check the risk and the capabilities, since {why}"));
        }
        if command.outline.first().is_some_and(|program| program == "sudo") {
            todo.push(
                "it would run as root on this machine; add `host` if it is for another".into(),
            );
        }
        let call = self.call(command, &body);
        let mut captures = Vec::new();
        if let Some(variable) = &call.command.captures {
            captures.push(self.values.len());
            let binding = self.add(Value {
                name: name_of(&variable.name),
                step: Some(id.clone()),
                ..Value::default()
            });
            self.assign(variable, binding);
        } else {
            self.show(&call.command);
        }
        self.steps.push(Step {
            id,
            line,
            title,
            body,
            todo,
            action: Action::Command(Box::new(call)),
            captures,
            next: None,
        });
    }

    /// After `get pods`, the operator may only now know which pod is meant.
    fn show(&mut self, command: &Command) {
        let nouns = command
            .outline
            .iter()
            .filter(|word| !word.starts_with('-'))
            .flat_map(|word| cues::name_words(word));
        for noun in nouns.filter(|_| command.risk() == Risk::ReadOnly) {
            if among("ps pgrep lsof activity", &noun) {
                self.shown.insert("pid".into());
            }
            self.shown.insert(if noun == "po" {
                "pod".into()
            } else {
                noun.trim_end_matches('s').to_owned()
            });
        }
    }

    fn call(&mut self, command: Command, body: &str) -> Invocation {
        for slot in &command.parsed {
            if let Some(value) = self.binding(slot).value {
                self.values[value].needs_pattern = true;
            }
        }
        // A program may read an exported variable that no command names.
        let knowledge = Knowledge::default();
        let chosen: Vec<String> = command
            .capabilities
            .iter()
            .filter_map(|capability| capability.program())
            .flat_map(|program| knowledge.variables(program))
            .collect();
        let is_chosen = |name: &str| {
            chosen.iter().any(|chosen| {
                chosen.strip_suffix('*').map_or(chosen == name, |start| name.starts_with(start))
            })
        };
        let exported = self
            .scope
            .iter()
            .filter(|(_, binding)| binding.is_exported)
            .filter_map(|(key, binding)| Some((key.strip_prefix('$')?, binding)));
        let inherited = exported.filter(|(name, _)| {
            command.unknown.is_some() || !self.read.contains(*name) || is_chosen(name)
        });
        let mut env: BTreeMap<String, String> = inherited
            .take(32)
            .map(|(name, binding)| (name.to_owned(), binding.template.clone()))
            .collect();
        let mut fill = |word: &Word| words::filled(word, |slot| self.binding(slot).template);
        let cwd = command.cwd.as_ref().map(&mut fill);
        let argv = match &command.form {
            Form::Run(words) => words.iter().map(fill).collect(),
            Form::Shell(_) => {
                env.extend(
                    command
                        .slots
                        .iter()
                        .map(|(name, slot)| (name.clone(), self.binding(slot).template)),
                );
                Vec::new()
            }
        };
        let secrets = env
            .values()
            .filter_map(|value| value.split_once("${{ secrets.")?.1.split(' ').next())
            .map(str::to_owned)
            .collect();
        let risk = command.risk();
        let is_forced =
            command.outline.iter().any(|word| word.trim_start_matches('-').starts_with("force"));
        let is_gated =
            risk.needs_gate() || (risk > Risk::ReadOnly && (is_forced || cues::warns(body)));
        Invocation { command, argv, env, cwd, secrets, is_gated }
    }
}

fn secret(slot: &Slot) -> Binding {
    Binding { template: format!("${{{{ secrets.{} }}}}", slot.name()), ..Binding::default() }
}
