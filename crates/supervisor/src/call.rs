//! A step with its values filled in: exactly what would run.

use std::collections::BTreeMap;
use std::fmt;

use runbooks_record::{
    Action, Analysis, Assessment, Capability, Invocation, Knowledge, Problem, Step, Template,
    ToolName, hole, limits, text,
};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::RunEnvironment;
use crate::values::{Slot, Values};

/// How `item` is shown where one command stands for a whole list.
const EACH_ITEM: &str = "${{ item }}";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Run(Vec<String>),
    Shell(String),
    /// An embedded file and its arguments.
    Script(Vec<String>),
    Tool {
        name: ToolName,
        args: Map<String, Json>,
    },
}

/// As it could be typed into bash. A tool has a line for each argument.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(argv) | Self::Script(argv) => f.write_str(&text::shell_line(argv)),
            Self::Shell(script) => f.write_str(script.trim_end_matches('\n')),
            Self::Tool { name, args } => {
                name.fmt(f)?;
                args.iter().try_for_each(|(key, value)| match value.as_str() {
                    // The bar keeps a line of the text from passing for another argument.
                    Some(text) if text.contains('\n') => {
                        write!(f, "\n{key}:\n| {}", text.replace('\n', "\n| "))
                    }
                    _ => write!(f, "\n{key}: {value}"),
                })
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Call {
    #[serde(flatten)]
    pub command: Command,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Where secrets go. They are found by position, so no value can spell its way to one.
    #[serde(skip)]
    stdin_slots: Vec<Slot>,
    #[serde(skip)]
    env_slots: BTreeMap<String, Vec<Slot>>,
}

/// What one attempt of a step consists of. An approval covers exactly this.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Work {
    Call(Call),
    /// `call` once for each item, shown with `${{ item }}` in the item's place.
    Each {
        #[serde(flatten)]
        call: Call,
        items: Vec<String>,
    },
    Task {
        task: String,
    },
}

impl Work {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) | Self::Each { call, .. } => Some(call),
            Self::Task { .. } => None,
        }
    }

    /// `items` are those still to do, if the step has `for_each`.
    pub(crate) fn render(
        step: &Step,
        values: Values<'_>,
        items: Option<&[String]>,
    ) -> Result<Self, String> {
        match (&step.action, items) {
            (Action::Manual(task) | Action::Agent(task), _) => {
                Ok(Self::Task { task: values.text(task, limits::VALUE_BYTES)? })
            }
            (Action::Use(used), _) => {
                let params = values.params_for(used, |_| true)?;
                let params = params.iter().map(|(name, value)| {
                    format!("\n{name}={}", text::shell_word(&value.to_string()))
                });
                Ok(Self::Task {
                    task: format!("run {}{}", used.reference, params.collect::<String>()),
                })
            }
            (Action::Steps(_), _) => Ok(Self::Task {
                task: format!(
                    "its steps, for {}",
                    text::shell_word(values.item.unwrap_or(EACH_ITEM))
                ),
            }),
            (_, None) => Call::render(step, values).map(Self::Call),
            (_, Some(items)) => {
                // A bad item is found now, and not when half of the list has been done.
                for item in items {
                    Call::render(step, values.with_item(Some(item)))?;
                }
                Ok(Self::Each { call: Call::render_each(step, values)?, items: items.to_vec() })
            }
        }
    }
}

impl Call {
    /// A call that an agent chose.
    pub(crate) fn of_agent(command: Command, cwd: Option<String>) -> Self {
        let (env, env_slots) = Default::default();
        Self { command, stdin: None, env, cwd, host: None, stdin_slots: Vec::new(), env_slots }
    }

    /// The one call that stands for every item of a list.
    pub(crate) fn render_each(step: &Step, values: Values<'_>) -> Result<Self, String> {
        Self::fill(step, values.with_item(Some(EACH_ITEM)))
    }

    pub(crate) fn render(step: &Step, values: Values<'_>) -> Result<Self, String> {
        let call = Self::fill(step, values)?;
        let is_declared =
            |needed: Capability| step.capabilities.iter().any(|declared| declared.covers(&needed));
        if let Some(host) =
            call.host.as_ref().filter(|host| !Capability::of_host(host).is_some_and(is_declared))
        {
            let needed = text::excerpt(&format!("ssh:{host}"));
            return Err(format!("it needs `{needed}`, which the step does not declare"));
        }
        Ok(call)
    }

    fn fill(step: &Step, values: Values<'_>) -> Result<Self, String> {
        let values = values.of(step);
        let command = match &step.action {
            Action::Script(words) => Command::Script(values.arguments(words, step)?),
            Action::Run(argv) => Command::Run(values.arguments(argv, step)?),
            Action::Shell(script) => Command::Shell(script.clone()),
            Action::Tool(tool) => {
                Command::Tool { name: tool.name.clone(), args: values.tool_arguments(&tool.args)? }
            }
            _ => return Err(format!("`{}` is not a command", step.id)),
        };
        let word = |template: &Template| values.text(template, limits::ARGUMENT_BYTES);
        let (mut env, mut env_slots) = (BTreeMap::new(), BTreeMap::new());
        for (name, template) in &step.env {
            let (value, slots) = values.input(template, limits::ARGUMENT_BYTES)?;
            env.insert(name.clone(), value);
            env_slots.insert(name.clone(), slots);
        }
        let stdin = step.stdin.as_ref().map(|stdin| values.input(stdin, limits::VALUE_BYTES));
        let (stdin, stdin_slots) = stdin.transpose()?.unzip();
        let host = step.host.as_ref().map(word).transpose()?;
        let cwd = step.cwd.as_ref().map(word).transpose()?;
        Ok(Self {
            command,
            stdin,
            env,
            cwd,
            host,
            stdin_slots: stdin_slots.unwrap_or_default(),
            env_slots,
        })
    }

    /// The variables and the input, with what `secret` gives in each secret's place.
    pub fn reveal(
        &self,
        secret: &dyn Fn(&str) -> String,
    ) -> (BTreeMap<String, String>, Option<String>) {
        let fill = |text: &str, slots: &[Slot]| {
            let mut filled = text.to_owned();
            for slot in slots.iter().rev() {
                filled.replace_range(slot.place.clone(), &secret(&slot.secret));
            }
            filled
        };
        let env = self.env.iter().zip(self.env_slots.values());
        let env = env.map(|((name, value), slots)| (name.clone(), fill(value, slots))).collect();
        (env, self.stdin.as_ref().map(|stdin| fill(stdin, &self.stdin_slots)))
    }

    /// Nothing, for a tool.
    pub fn analyse(&self, step: &Step, knowledge: &Knowledge) -> Option<(Analysis, Assessment)> {
        let invocation = match &self.command {
            Command::Tool { .. } => return None,
            Command::Run(argv) => Invocation::Argv(argv),
            Command::Shell(script) => Invocation::Script(script),
            Command::Script(words) => Invocation::File(words),
        };
        let (env, stdin) = self.reveal(&|_| hole(0));
        let analysis = invocation.analyse(step, knowledge, stdin.as_deref(), &env);
        let assessment = Assessment::of(&analysis, &invocation, step, self.host.as_deref());
        Some((analysis, assessment))
    }

    /// Analyses the call as it would run.
    pub fn assess(
        &self,
        step: &Step,
        knowledge: &Knowledge,
        place: &RunEnvironment,
    ) -> Result<Assessment, Problem> {
        self.analyse(step, knowledge)
            .map_or_else(|| assess_tool(step, place), |(_, assessment)| Ok(assessment))
    }
}

/// A tool's scope and risk do not depend on its arguments.
pub(crate) fn assess_tool(step: &Step, place: &RunEnvironment) -> Result<Assessment, Problem> {
    let Some(tool) = step.tool() else { return Ok(Assessment::default()) };
    let name = &tool.name.system;
    tool.assess(place.system(name).ok_or_else(|| {
        let fix = format!("give `--catalog DIR`, with a folder that has tools/{name}.json");
        Problem::new(format!("the system `{name}` is not defined"), fix)
    })?)
}
