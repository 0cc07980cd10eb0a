//! Lays a plan out as the steps of a record, with their ids, routes and values.

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Knowledge, Risk, limits, text};

use super::command::{Command, Form, Variable, Word};
use super::cues::{self, among};
use super::flow::{self, Act, Branch, Flow, Plan};
use super::ids::Ids;
use super::names;
use super::names::name_of;
use super::outline::fenced;
use super::question::Topic;
use super::values::{self, Binding, Names, Scope, Value};
use super::words::{self, Slot};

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
    pub(super) on_failure: Option<Target>,
    is_diagnosis: bool,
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
    pub(super) host: Option<String>,
    pub(super) secrets: BTreeSet<String>,
    pub(super) is_gated: bool,
}

impl Step {
    pub(super) fn is_command(&self) -> bool {
        matches!(self.action, Action::Command(_))
    }

    fn writes(&self) -> bool {
        matches!(&self.action, Action::Command(call) if call.command.risk() > Risk::ReadOnly)
    }

    /// A read whose output no later step needs.
    fn only_looks(&self) -> bool {
        self.is_command() && !self.writes() && self.captures.is_empty()
    }
}

#[derive(Default)]
struct Layout {
    steps: Vec<Step>,
    values: Vec<Value>,
    ids: Ids,
    param_names: Names,
    params: usize,
    scope: Scope,
    /// The variables that the page assigns, and those that it reads.
    assigned: BTreeSet<String>,
    read: BTreeSet<String>,
    /// The words of the commands that have shown the operator something so far.
    shown: BTreeSet<String>,
    depth: usize,
    /// The variables that some line of the page assigns.
    ever_assigned: BTreeSet<String>,
    /// The latest step, if it is a task that every route to the next one takes.
    task: Option<usize>,
}

impl Program {
    pub(super) fn of(plan: Plan, text: &str) -> Self {
        let names = text.split('$').skip(1).filter_map(|rest| {
            rest.trim_start_matches('{')
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
        });
        let read: BTreeSet<String> = names.map(str::to_owned).collect();
        let ever_assigned =
            read.iter().filter(|name| text.contains(&format!("{name}="))).cloned().collect();
        let mut layout = Layout { read, ever_assigned, ..Layout::default() };
        let [done, escalate] = ["done", ESCALATE].map(|id| layout.ids.new_id(id, &[], 0));
        layout.flows(plan.flows);
        let Layout { mut steps, values, .. } = layout;
        route_failures(&mut steps);
        let can_escalate = steps.iter().any(|step| {
            matches!(step.on_failure, Some(Target::Escalate))
                || matches!(step.action, Action::Choose { .. })
        });
        let mut closing = Step { id: done, body: plan.closing, ..Step::default() };
        if steps.iter().any(Step::writes) {
            closing.todo.push(Topic::Check.ask("nothing checks that before this ending"));
        }
        if steps.is_empty() {
            // The page has only advice, and a success would say that something had been done.
            flow::append(&mut closing.body, &plan.escalation);
            steps.push(Step { id: escalate, action: Action::Escalated, ..closing });
        } else if can_escalate {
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
    fn flows(&mut self, flows: Vec<Flow>) {
        let used: Vec<Vec<Slot>> = flows.iter().map(|flow| self.given_values(flow)).collect();
        let last_use: BTreeMap<String, usize> = (0..)
            .zip(&used)
            .flat_map(|(at, slots)| slots.iter().map(move |slot| (slot.name(), at)))
            .collect();
        for ((at, flow), used) in flows.into_iter().enumerate().zip(&used) {
            // One disk must not be asked for twice, so what outlasts a branch is settled before it.
            if matches!(flow, Flow::Offer(_) | Flow::Menu { .. }) {
                let shared = used
                    .iter()
                    .filter(|slot| last_use[&slot.name()] > at || self.is_in_several(slot, &flow));
                self.provide(&Vec::from_iter(shared), "");
            }
            match flow {
                Flow::Step(step) => self.step(*step),
                Flow::Setting(variable, value) => self.setting(&variable, &value),
                Flow::Offer(branch) => self.offer(branch),
                Flow::Menu { title, body, branches } => self.menu(title, body, branches),
            }
        }
    }

    /// The values in `flow` that no line of the page gives.
    fn given_values(&self, flow: &Flow) -> Vec<Slot> {
        let commands = flow::steps(flow).into_iter().filter_map(|step| match &step.act {
            Act::Command(command) => Some(command),
            Act::Manual(_) => None,
        });
        let is_given = |slot: &&Slot| !matches!(slot, Slot::Variable(name) if self.ever_assigned.contains(name));
        commands.flat_map(|command| command.values()).filter(is_given).cloned().collect()
    }

    /// Whether several options of a menu need a value that the operator knows from the start.
    fn is_in_several(&self, slot: &Slot, flow: &Flow) -> bool {
        let Flow::Menu { branches, .. } = flow else { return false };
        let needs = |branch: &&Branch| {
            branch.flows.iter().any(|flow| self.given_values(flow).contains(slot))
        };
        !self.was_listed(slot) && branches.iter().filter(needs).nth(1).is_some()
    }

    fn was_listed(&self, slot: &Slot) -> bool {
        slot.name().rsplit('_').next().is_some_and(|noun| self.shown.contains(noun))
    }

    fn offer(&mut self, mut branch: Branch) {
        let at = self.steps.len();
        let first = flow::find(&branch.flows, &|step| step.may_write || step.is_offered);
        let (line, block, typed) =
            first.map_or((0, 0, String::new()), |step| (step.line, step.block, step.typed.clone()));
        let id = self.ids.new_id(&format!("decide {}", branch.label), &[&typed], line);
        // Whoever picks it has seen these, and the page's words for them.
        let (mut body, mut shown) = (std::mem::take(&mut branch.body), Vec::new());
        for flow in &mut branch.flows {
            match flow {
                Flow::Step(step)
                    if step.block == block
                        && step.line >= line
                        && (shown.is_empty() || step.follows_on) =>
                {
                    step.is_asked_for = true;
                    flow::append(&mut body, &step.body);
                    shown.push(step.typed.clone());
                }
                _ if !shown.is_empty() => break,
                _ => {}
            }
        }
        let typed = if shown.is_empty() { typed } else { shown.join("\n") };
        flow::append(&mut body, &format!("It begins with:\n\n{}", fenced("", &typed)));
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
        let id = self.ids.new_id(
            &format!("choose {title}"),
            &[branches.first().map_or("", |it| &it.label)],
            at,
        );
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
        (self.depth, self.task) = (self.depth + 1, None);
        // All that the chosen commands need is known before the first of them changes anything.
        let chosen =
            flows.iter().take_while(|flow| matches!(flow, Flow::Step(step) if step.is_asked_for));
        let needed = Vec::from_iter(chosen.flat_map(|flow| self.given_values(flow)));
        self.provide(&Vec::from_iter(&needed), "");
        self.flows(flows);
        (self.depth, self.task) = (self.depth - 1, None);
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
        let slot = words::slots(word).next();
        let text = words::filled(word, |_| String::new());
        // `POD=<the pod's name>` only says that `$POD` needs a value, so its first use sees to that.
        if matches!(slot, Some(Slot::Placeholder(_))) && text.is_empty() && !variable.is_exported {
            self.assigned.remove(&variable.name);
            return;
        }
        let binding = match slot {
            _ if values::is_secret(&own) => secret(&own),
            Some(slot) => {
                self.provide(&[slot], "");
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
    /// `body` is what the page says about the command that needs them.
    fn provide(&mut self, slots: &[&Slot], body: &str) {
        let mut asked: BTreeMap<String, &Slot> = BTreeMap::new();
        for &slot in slots.iter().filter(|slot| !values::is_secret(slot)) {
            let (key, name) = (self.key(slot), slot.name());
            if self.scope.contains_key(&key) {
                continue;
            }
            // These say where the trouble is, which the operator knows from the start.
            let is_host = name.split('_').any(|word| among("host server machine", word));
            let is_setting = is_host
                || among("namespace cluster context region zone project environment env", &name);
            if (self.was_listed(slot) && !is_host)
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
        let spellings: Vec<String> =
            asked.values().map(|slot| format!("`{}`", slot.spelling())).collect();
        let request = format!("Give {} for the steps that follow.", spellings.join(" and "));
        let at = self.task.unwrap_or_else(|| {
            let id = self.ids.new_id(&format!("ask {}", first.name()), &[], self.steps.len());
            self.steps.push(Step {
                id,
                body: body.into(),
                action: Action::Manual(String::new()),
                ..Step::default()
            });
            self.steps.len() - 1
        });
        if let Action::Manual(task) = &mut self.steps[at].action {
            flow::append(task, &request);
        }
        let id = self.steps[at].id.clone();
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
        self.steps[at].captures = captures;
        self.task = None;
    }

    fn step(&mut self, step: flow::Step) {
        let flow::Step {
            line,
            title,
            mut body,
            act,
            mut todo,
            typed,
            name,
            is_asked_for,
            is_diagnosis,
            ..
        } = step;
        let command = match act {
            Act::Command(command) => *command,
            Act::Manual(task) => {
                let id = self.ids.new_id(&title, &[&typed, &task], line);
                self.task = Some(self.steps.len());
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
        let (steps, gist) = (self.steps.len(), command.gist());
        self.provide(&Vec::from_iter(command.values()), if is_asked_for { "" } else { &body });
        self.task = None;
        let id = match name {
            Some(name) => self.ids.new_id(&name, &[], line),

            None if gist.contains(' ') || cues::instructs(&title) => {
                self.ids.new_id(&gist, &[&title, &typed], line)
            }
            None => self.ids.new_id(&gist, &[&typed, &title], line),
        };
        // Whoever chose it was shown neither its host nor its values.
        let is_gated = command.risk() > Risk::ReadOnly
            && (!is_asked_for || command.host.is_some() || cues::warns(&body));
        if let Some(why) = &command.unknown {
            todo.push(Topic::Risk.ask(&format!("it is taken to be destructive, since {why}")));
        }
        let call = self.call(command, is_gated);
        if (is_asked_for || self.steps.len() > steps) && !call.is_gated {
            body.clear();
        }
        let title = match () {
            () if !title.is_empty() => title,
            () if gist.contains(' ') => gist,
            () => text::excerpt_of(typed.lines().next().unwrap_or_default(), 70),
        };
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
            is_diagnosis,
            ..Step::default()
        });
    }

    /// After `get pods`, the operator may only now know which pod is meant.
    fn show(&mut self, command: &Command) {
        let nouns = command
            .outline
            .iter()
            .filter(|word| !word.starts_with('-'))
            .flat_map(|word| names::name_words(word));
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

    fn call(&mut self, command: Command, is_gated: bool) -> Invocation {
        for slot in
            command.parsed.iter().chain(command.host.iter().flat_map(|host| words::slots(host)))
        {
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
        let (cwd, host) =
            (command.cwd.as_ref().map(&mut fill), command.host.as_ref().map(&mut fill));
        let (argv, given): (Vec<String>, &[_]) = match &command.form {
            Form::Run(words) => (words.iter().map(fill).collect(), &[]),
            Form::Script { script, args, given } => {
                ([script.name.clone()].into_iter().chain(args.iter().map(fill)).collect(), given)
            }
            Form::Shell(_) => (Vec::new(), &command.slots),
        };
        env.extend(given.iter().map(|(name, slot)| (name.clone(), self.binding(slot).template)));
        let secrets = env
            .values()
            .filter_map(|value| value.split_once("${{ secrets.")?.1.split(' ').next())
            .map(str::to_owned)
            .collect();
        let risk = command.risk();
        let is_forced =
            command.outline.iter().any(|word| word.trim_start_matches('-').starts_with("force"));
        let is_gated = is_gated || risk.needs_gate() || (risk > Risk::ReadOnly && is_forced);
        Invocation { command, argv, env, cwd, host, secrets, is_gated }
    }
}

/// A failed write escalates. A failed look goes on to the next, unless it guards a write, checks
/// one, or is the last: then it would be taken for success.
fn route_failures(steps: &mut [Step]) {
    let mut has_acted = false;
    for at in 0..steps.len() {
        let (step, next) = (&steps[at], steps[at].next.unwrap_or(at + 1));
        let is_neutral = |step: &&Step| step.only_looks() || !step.captures.is_empty();
        let guards = steps[next.min(steps.len())..]
            .iter()
            .find(|step| !is_neutral(step))
            .is_some_and(Step::writes);
        let goes_on = step.only_looks() && !guards && (step.is_diagnosis || !has_acted);
        has_acted |=
            step.writes() || (matches!(step.action, Action::Manual(_)) && step.captures.is_empty());
        steps[at].on_failure = match goes_on {
            true if next < steps.len() => Some(Target::Step(next)),
            _ => (goes_on || step.writes()).then_some(Target::Escalate),
        };
    }
}

fn secret(slot: &Slot) -> Binding {
    Binding { template: format!("${{{{ secrets.{} }}}}", slot.name()), ..Binding::default() }
}
