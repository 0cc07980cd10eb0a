//! Lays a plan out as the steps of a record, with their ids, routes and values.

mod giving;

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Knowledge, Risk, text};

use super::command::{Command, Form, Word};
use super::cues;
use super::flow::{self, Act, Branch, Flow, Plan};
use super::ids::Ids;
use super::names::name_of;
use super::outline::fenced;
use super::question::Topic;
use super::values::{Names, Scope, Value};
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
    /// For its search, finding nothing is an answer.
    pub(super) may_find_nothing: bool,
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
    pub(super) fn uses(&self, value: &Value) -> bool {
        let template = value.template();
        self.steps.iter().any(|step| match &step.action {
            Action::Command(call) => call
                .argv
                .iter()
                .chain(call.env.values())
                .chain(&call.cwd)
                .chain(&call.host)
                .any(|text| text.contains(&template)),
            _ => false,
        })
    }

    pub(super) fn of(plan: Plan, text: &str) -> Self {
        let names = text.split('$').skip(1).filter_map(|rest| {
            rest.trim_start_matches('{')
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
        });
        let read: BTreeSet<String> = names.map(str::to_owned).collect();
        let assigned = text.split('=').filter_map(|before| {
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()
        });
        let ever_assigned = assigned.map(str::to_owned).collect();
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
        if closing.todo.is_empty() && steps.iter().all(|step| step.todo.is_empty()) {
            closing.todo.push(Topic::Whole.ask("read each step against it"));
        }
        if steps.is_empty() || plan.ends_in_advice {
            // A success would say that something had been fixed.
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
                Flow::Setting(..) => {}
                // What an earlier step shows, as a plan does, may change the answer.
                _ => break,
            }
        }
        let (lead, typed) = if shown.is_empty() {
            ("Its first change is", typed)
        } else {
            ("It runs", shown.join("\n"))
        };
        flow::append(&mut body, &format!("{lead}:\n\n{}", fenced("", &typed)));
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
        let states_a_result = cues::says(
            &format!("{title} {body}"),
            "must print|must be|must show|should print|should be|should show|unless|stop|abort|do not continue",
        );
        if command.risk() == Risk::ReadOnly
            && command.captures.is_none()
            && !is_diagnosis
            && states_a_result
        {
            todo.push(
                "the page says what it must show, and only its exit code is checked; add `expect`"
                    .into(),
            );
        }
        if let Some(flag) = command.lacks_consent() {
            todo.push(format!(
                "it asks before it goes on, and a step has no terminal; add `{flag}`"
            ));
        }
        if command.risk() > Risk::ReadOnly
            && command.slots.is_empty()
            && cues::hints_at_example(&body, &typed)
        {
            todo.push("are its values yours? The page may give them only as an example".into());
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
        let is_check = cues::says(&step.title, "make sure|ensure|verify|confirm|must|should")
            || cues::warns(&step.body);
        let goes_on =
            step.only_looks() && !guards && (step.is_diagnosis || !(has_acted || is_check));
        let is_search =
            matches!(&step.action, Action::Command(call) if call.command.ends_in_search());
        let may_find_nothing = goes_on && step.is_diagnosis && is_search && !is_check;
        has_acted |=
            step.writes() || (matches!(step.action, Action::Manual(_)) && step.captures.is_empty());
        steps[at].on_failure = match goes_on {
            true if next < steps.len() => Some(Target::Step(next)),
            _ => (goes_on || step.writes()).then_some(Target::Escalate),
        };
        steps[at].may_find_nothing = may_find_nothing;
    }
}
