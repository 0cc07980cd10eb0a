//! A step and its parts.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Embedded, ToolUse, is_false};
use crate::{
    Capability, Condition, Digest, Interpreter, Name, Pattern, Period, Problem, Record, Reference,
    Risk, Runbook, Share, Template, Value, ValueSpec, schema, text,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const DEFAULT_APPROVAL_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// From SIGTERM to SIGKILL, for a read and for a write.
const DEFAULT_STOP_GRACE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(30)];
/// These cannot work with no new privileges.
const RAISE_PRIVILEGE: [&str; 3] = ["sudo", "doas", "su"];

crate::keywords! {
    Ending { Success = "success", Failed = "failed", Escalated = "escalated" }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    /// The name that routes and values know it by.
    #[schemars(pattern(schema::NAME))]
    pub id: String,
    /// What it does, in a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Markdown for the person who is following the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(flatten)]
    pub action: Action,
    /// The worst that it can do. A destructive or irreversible step needs `requires_approval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// The rights that exist while this step is current.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<Capability>,
    /// A person must approve each attempt.
    #[serde(skip_serializing_if = "is_false")]
    pub requires_approval: bool,
    /// The command's input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<Template>,
    /// More variables for the command.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Template>,
    /// The folder that the command starts in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<Template>,
    /// Runs the command there, over ssh. It needs the capability `ssh:HOST`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Template>,
    /// Text files beside the runbook, to embed. They are under `${{ run.files }}`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// Its processes may outlive it.
    #[serde(skip_serializing_if = "is_false")]
    pub keeps_running: bool,
    /// The time between SIGTERM and SIGKILL. Defaults to 30s for a write, and otherwise 2s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_grace: Option<Period>,
    /// Where success leads. Defaults to the following step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Where to go when the step could not be done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<String>,
    /// Where to go when it was done and `expect` is false. Defaults to `on_failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_unmet: Option<String>,
    /// What must be true afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expect>,
    /// Values to keep, read later as `steps.ID.NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("propertyNames" = { "pattern": schema::NAME }))]
    pub capture: BTreeMap<String, Capture>,
    /// Tries again after a failure, or while a read-only step is unmet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// Bounds a cycle. Running out takes `on_failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_visits: Option<u32>,
    /// How long one attempt may run. Defaults to 10m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
    /// How long the gate stays open. Defaults to 15m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_timeout: Option<Period>,
    /// Safe to repeat, so an unknown outcome is a failure and not a doubt.
    #[serde(skip_serializing_if = "is_false")]
    pub idempotent: bool,
    /// Read-only steps that the gate shows, and that run again after the yes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recheck: Vec<String>,
    /// Does the step once for each `item` of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_each: Option<Items>,
    /// How many items each wave has, as counts or percentages. The last repeats. Defaults to `[1]`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<Share>,
    /// How many items may fail, as a count or a percentage. Past it, no further item starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_failures: Option<Share>,
    /// How many items of a wave run at once. Defaults to 16.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_parallel: Option<u32>,
    /// The pause between items, or between waves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Period>,
    /// The step that undoes this one. No route may lead to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
    /// Another step names it as its `undo`.
    #[serde(skip)]
    pub is_undo: bool,
    /// Set if its block, or the step that it undoes, gives it an `item`: whether that is constrained.
    #[serde(skip)]
    pub outer_item: Option<bool>,
    /// Its runbook's files.
    #[serde(skip)]
    pub embedded: Embedded,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A program and its arguments, executed with no shell.
    Run(Vec<Template>),
    /// A bash script, which stops at the first command that fails. Values reach it only through `env`.
    Shell(String),
    /// A file beside the runbook, and its arguments. It is embedded, and runs by its `#!` line.
    Script(Vec<Template>),
    /// One call through the Gateway.
    Tool(ToolUse),
    /// Something that a person does.
    Manual(Template),
    /// A task in prose. With no agent attached it is a manual step.
    Agent(Template),
    /// Another runbook, pinned. Any ending but `success` is this step's failure.
    Use(Use),
    /// A block of steps, which runs for each item of `for_each`.
    #[schemars(schema_with = "schema::block")]
    Steps(Block),
    /// The first option whose `when` holds, or a person's pick if none has one.
    Choose(Vec<Choice>),
    /// Ends the run.
    End(Ending),
}

#[derive(Clone, Debug)]
pub struct Block(pub(crate) Arc<Runbook>);

impl Serialize for Block {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.steps.serialize(serializer)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Use {
    /// `publisher/slug@version`.
    #[serde(rename = "ref")]
    pub reference: Reference,
    /// Its content hash.
    pub hash: Digest,
    /// Values for its parameters.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, Items>,
    #[serde(skip)]
    pub record: Arc<Record>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Choice {
    /// What a person sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// A CEL condition. The last option has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
    /// The step that it leads to.
    pub next: String,
}

impl Choice {
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.next)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Expect {
    /// The accepted exit codes; any other is a failure. Defaults to `[0]`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::exit_codes")]
    pub exit: Vec<u32>,
    /// The output equals this, with both trimmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<Template>,
    /// A regular expression that is found in the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Template>,
    /// A regular expression that is not found in the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_matches: Option<Template>,
    /// A CEL condition, judged after the captures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Capture {
    #[serde(flatten)]
    pub spec: ValueSpec,
    /// `stdout`, the default, or `file:PATH`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Source>,
    /// A JSON Pointer into the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub select: Option<String>,
    /// Its step has no output, so a person is asked for it.
    #[serde(skip)]
    pub is_asked: bool,
}

impl Capture {
    /// Reads the value from what a person typed in the command's stead.
    pub fn read_typed(&self, typed: &str) -> Result<Value, Problem> {
        // On a command the pattern describes the output, and only its group describes the value.
        let compile = if self.is_asked { Pattern::whole } else { Pattern::extracted };
        let matcher = self.spec.pattern.as_ref().map(compile).transpose()?;
        self.spec.read_matching(self.spec.pieces(typed).map(Ok), matcher)
    }

    pub fn file(&self) -> Option<&Template> {
        match &self.from {
            Some(Source::File(path)) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Source {
    Stdout,
    File(Template),
}

impl FromStr for Source {
    type Err = Problem;

    fn from_str(typed: &str) -> Result<Self, Problem> {
        match typed.strip_prefix("file:").map(str::trim) {
            Some(path) if !path.is_empty() => path.parse().map(Self::File),
            _ if typed == "stdout" => Ok(Self::Stdout),
            _ => Err(Problem::new(
                format!("a value cannot be captured from `{}`", text::excerpt(typed)),
                "write `stdout` or `file:PATH`",
            )),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdout => f.write_str("stdout"),
            Self::File(path) => write!(f, "file:{path}"),
        }
    }
}

crate::serde_as_text!(Source);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Retry {
    /// Counts the first attempt too.
    pub max_attempts: u32,
    /// The pause between attempts, such as `30s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Period>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Items {
    /// One value. For `for_each`, it is of type `list`.
    Of(Template),
    Listed(Vec<Template>),
}

impl Items {
    pub fn templates(&self) -> &[Template] {
        match self {
            Self::Of(template) => std::slice::from_ref(template),
            Self::Listed(templates) => templates,
        }
    }
}

impl Action {
    /// The key that names this kind of step.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::Shell(_) => "shell",
            Self::Script(_) => "script",
            Self::Tool(_) => "tool",
            Self::Manual(_) => "manual",
            Self::Agent(_) => "agent",
            Self::Use(_) => "use",
            Self::Steps(_) => "steps",
            Self::Choose(_) => "choose",
            Self::End(_) => "end",
        }
    }

    /// Whether the record says exactly what is done, and the supervisor does it.
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Shell(_) | Self::Script(_) | Self::Tool(_))
    }
}

impl Step {
    pub fn risk(&self) -> Risk {
        self.risk.unwrap_or(Risk::ReadOnly)
    }

    /// Its own risk or, for a block or a `use` step, the highest of the steps inside.
    pub fn highest_risk(&self) -> Risk {
        let inside = self.inner().into_iter().flat_map(|inner| &inner.steps);
        inside.map(Step::highest_risk).fold(self.risk(), Risk::max)
    }

    /// The runbook that this step uses, if it is a `use` step.
    pub fn used(&self) -> Option<&Use> {
        match &self.action {
            Action::Use(used) => Some(used),
            _ => None,
        }
    }

    pub fn block(&self) -> Option<&Arc<Runbook>> {
        match &self.action {
            Action::Steps(block) => Some(&block.0),
            _ => None,
        }
    }

    /// The steps of its block, or of the runbook that it uses.
    pub fn inner(&self) -> Option<&Arc<Runbook>> {
        self.block().or_else(|| Some(self.used()?.record.runbook()))
    }

    pub fn tool(&self) -> Option<&ToolUse> {
        match &self.action {
            Action::Tool(tool) => Some(tool),
            _ => None,
        }
    }

    pub fn writes(&self) -> bool {
        self.risk() > Risk::ReadOnly
    }

    /// The risk counts too, so that a dangerous step is gated even if no lint has seen it.
    pub fn is_gated(&self) -> bool {
        self.requires_approval || self.risk().needs_gate()
    }

    /// Whether a person must do it or choose, even with an agent attached.
    pub fn asks_a_person(&self) -> bool {
        match &self.action {
            Action::Choose(options) => options.iter().all(|option| option.when.is_none()),
            action => matches!(action, Action::Manual(_)),
        }
    }

    pub fn max_attempts(&self) -> u32 {
        self.retry.as_ref().map_or(1, |retry| retry.max_attempts)
    }

    pub fn retry_delay(&self) -> Duration {
        self.retry
            .as_ref()
            .and_then(|retry| retry.delay.as_ref())
            .map_or(Duration::ZERO, Period::length)
    }

    pub fn command_timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(DEFAULT_TIMEOUT, Period::length)
    }

    pub fn time_to_stop(&self) -> Duration {
        self.stop_grace
            .as_ref()
            .map_or(DEFAULT_STOP_GRACE[usize::from(self.writes())], Period::length)
    }

    pub fn gate_timeout(&self) -> Duration {
        self.approval_timeout.as_ref().map_or(DEFAULT_APPROVAL_TIMEOUT, Period::length)
    }

    pub fn accepts_exit(&self, code: i32) -> bool {
        match self.expect.as_ref().map(|expect| &expect.exit[..]) {
            None | Some([]) => code == 0,
            Some(codes) => u32::try_from(code).is_ok_and(|code| codes.contains(&code)),
        }
    }

    /// Whether the author judges the command by what it prints.
    pub fn checks_output(&self) -> bool {
        let judges = |e: &Expect| {
            e.stdout.is_some() || e.matches.is_some() || e.not_matches.is_some() || e.when.is_some()
        };
        self.expect.as_ref().is_some_and(judges) && self.reads_stdout()
    }

    /// Whether anything is checked against, or captured from, the command's output.
    pub fn reads_stdout(&self) -> bool {
        let checks =
            |e: &Expect| e.stdout.is_some() || e.matches.is_some() || e.not_matches.is_some();
        self.expect.as_ref().is_some_and(checks)
            || self.capture.values().any(|capture| capture.file().is_none())
    }

    /// The templates that make up what the step does, as opposed to how it is checked.
    pub fn input_templates(&self) -> impl Iterator<Item = &Template> {
        self.item_templates().chain(self.for_each.iter().flat_map(Items::templates))
    }

    /// Those that it needs for one item.
    pub fn item_templates(&self) -> impl Iterator<Item = &Template> {
        let action = match &self.action {
            Action::Run(argv) | Action::Script(argv) => &argv[..],
            Action::Manual(task) | Action::Agent(task) => std::slice::from_ref(task),
            _ => &[],
        };
        let given = self.used().into_iter().flat_map(|used| used.params.values());

        action
            .iter()
            .chain(self.tool().into_iter().flat_map(ToolUse::templates))
            .chain(&self.stdin)
            .chain(self.env.values())
            .chain(&self.cwd)
            .chain(&self.host)
            .chain(given.flat_map(Items::templates))
    }

    /// The text of its file, if it is a `script` step.
    pub fn script(&self) -> Option<&str> {
        let Action::Script(words) = &self.action else { return None };
        self.embedded.get(words.first()?.as_str()).map(String::as_str)
    }

    /// The embedded files that it may read: all of its runbook's, if it has a way to find them.
    pub fn files_in_use(&self) -> impl Iterator<Item = (&String, &String)> {
        let is_told =
            self.input_templates().flat_map(Template::names).any(|name| *name == Name::RunFiles);
        self.embedded.iter().filter(move |_| is_told || self.script().is_some())
    }

    /// The program that is started for it on this machine.
    pub fn first_program(&self) -> Option<&str> {
        match (&self.host, &self.action) {
            (Some(_), _) => Some("ssh"),
            (None, Action::Run(argv)) => argv.first().and_then(Template::literal),
            (None, Action::Shell(_)) => Some("bash"),
            (None, Action::Script(_)) => Some(Interpreter::of(self.script()?)?.program),
            _ => None,
        }
    }

    /// The programs that the step may start on this machine.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let declared = self.capabilities.iter().filter(|_| self.host.is_none());
        let declared = declared.filter_map(Capability::starts);
        let implied =
            self.first_program().filter(|first| declared.clone().all(|name| name != *first));
        declared.chain(implied)
    }

    pub fn declares_exec_any(&self) -> bool {
        self.capabilities.contains(&Capability::exec_any())
    }

    /// The program by which it would become another user on this machine.
    pub fn raises_privilege(&self) -> Option<&str> {
        self.programs().map(crate::file_name).find(|program| RAISE_PRIVILEGE.contains(program))
    }

    /// The secrets that the step reads.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.input_templates().flat_map(Template::names).filter_map(|name| match name {
            Name::Secret(secret) => Some(secret.as_str()),
            _ => None,
        })
    }
}
