//! Gives each value a source: a parameter, a secret, a capture, or a step that asks for it.

use std::collections::BTreeMap;

use runbooks_record::{Risk, limits};

use super::super::command::{Command, Variable, Word};
use super::super::cues::among;
use super::super::flow::{self, Act, Branch, Flow};
use super::super::names;
use super::super::values::{self, Binding, Names, Value};
use super::super::words::{self, Slot};
use super::{Action, Layout, Step};

impl Layout {
    /// The values in `flow` that no line of the page gives.
    pub(super) fn given_values(&self, flow: &Flow) -> Vec<Slot> {
        let commands = flow::steps(flow).into_iter().filter_map(|step| match &step.act {
            Act::Command(command) => Some(command),
            Act::Manual(_) => None,
        });
        let is_given = |slot: &&Slot| !matches!(slot, Slot::Variable(name) if self.ever_assigned.contains(name));
        commands.flat_map(|command| command.values()).filter(is_given).cloned().collect()
    }

    /// Whether several options of a menu need a value that the operator knows from the start.
    pub(super) fn is_in_several(&self, slot: &Slot, flow: &Flow) -> bool {
        let Flow::Menu { branches, .. } = flow else { return false };
        let needs = |branch: &&Branch| {
            branch.flows.iter().any(|flow| self.given_values(flow).contains(slot))
        };
        !self.was_listed(slot) && branches.iter().filter(needs).nth(1).is_some()
    }

    fn was_listed(&self, slot: &Slot) -> bool {
        slot.name().rsplit('_').next().is_some_and(|noun| self.shown.contains(noun))
    }

    pub(super) fn add(&mut self, value: Value) -> Binding {
        let template = value.template();
        self.values.push(value);
        Binding { template, value: Some(self.values.len() - 1), is_exported: false }
    }

    fn param(&mut self, slot: &Slot, default: Option<String>) -> Binding {
        self.params += 1;
        let name = self.param_names.unique(&slot.name());
        self.add(Value { name, default, spellings: [slot.spelling()].into(), ..Value::default() })
    }

    pub(super) fn assign(&mut self, variable: &Variable, binding: Binding) {
        self.assigned.insert(variable.name.clone());
        self.scope.insert(
            format!("${}", variable.name),
            Binding { is_exported: variable.is_exported, ..binding },
        );
    }

    pub(super) fn setting(&mut self, variable: &Variable, word: &Word) {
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

    pub(super) fn binding(&mut self, slot: &Slot) -> Binding {
        let binding = self.scope.get(&self.key(slot)).cloned().unwrap_or_else(|| secret(slot));
        if let Some(value) = binding.value {
            self.values[value].spellings.insert(slot.spelling());
        }
        binding
    }

    /// Gives each of `slots` a value: a parameter, or the answer to a step that asks for it.
    /// `body` is what the page says about the command that needs them.
    pub(super) fn provide(&mut self, slots: &[&Slot], body: &str) {
        let mut asked: BTreeMap<String, &Slot> = BTreeMap::new();
        for &slot in slots.iter().filter(|slot| !values::is_secret(slot)) {
            let (key, name) = (self.key(slot), slot.name());
            if self.scope.contains_key(&key) {
                continue;
            }
            // These say where the trouble is, which the operator knows from the start.
            let is_host = names::is_for_a_host(&name);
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

    /// After `get pods`, the operator may only now know which pod is meant.
    pub(super) fn show(&mut self, command: &Command) {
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
}

fn secret(slot: &Slot) -> Binding {
    Binding { template: format!("${{{{ secrets.{} }}}}", slot.name()), ..Binding::default() }
}
