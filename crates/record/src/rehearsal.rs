//! A rehearsal: what each step is to give, and how the run must then end.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use semver::Version;
use serde::Serialize;

use crate::document::{self, Node, Reader};
use crate::{Checked, Problem, limits, template};

/// One file under a runbook's `rehearsals` folder.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rehearsals {
    /// The format's version, which is 1.
    pub schema: u32,
    /// Keeps the file to one version of the runbook. By default it is for all of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub version: Option<Version>,
    pub rehearsals: Vec<Rehearsal>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rehearsal {
    pub name: String,
    /// A text for each parameter, or a list of them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub params: BTreeMap<String, Vec<String>>,
    /// The hosts of each of the policy's groups that the runbook reads.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<String, Vec<String>>,
    /// What happens, in order: one item after another, and then any undoing.
    pub script: Vec<Cue>,
    pub outcome: Conclusion,
    /// The step at which the run must end or stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The writes that must be left to undo after the script, newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoable: Option<Vec<String>>,
    #[serde(skip)]
    pub span: Range<usize>,
}

/// With only `step`, a command succeeds and prints nothing, and a task is done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cue {
    /// Its id, after those of the blocks and `use` steps that lead to it, as in `outer/inner`.
    pub step: String,
    /// The item that its child run must be for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// What a person does at its gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Decision>,
    /// Text that the command, with its input and variables, must hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<u32>,
    /// For what has no exit code, and for a person's word on a step that stopped the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Fate>,
    /// Text for its captures, in place of taking them from its output.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub set: BTreeMap<String, String>,
    /// The label of the option that a person picks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choose: Option<String>,
    /// Repeats this cue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    #[serde(skip)]
    pub span: Range<usize>,
}

crate::keywords! {
    #[derive(JsonSchema)]
    Decision { Approve = "approve", Deny = "deny", Expire = "expire" }
}

crate::keywords! {
    #[derive(JsonSchema)]
    Fate {
        /// For a command, its checks on output are taken to hold.
        Success = "success",
        Failed = "failed",
        /// A check on its output is false.
        Unmet = "unmet",
        /// It timed out, or its reply was lost.
        Unknown = "unknown",
        /// The run has stopped at the step, and a person has it tried again.
        Resume = "resume",
    }
}

crate::keywords! {
    #[derive(JsonSchema)]
    Conclusion {
        Success = "success",
        Failed = "failed",
        Escalated = "escalated",
        Incomplete = "incomplete",
        /// A parameter is refused, so nothing runs.
        Refused = "refused",
    }
}

impl Rehearsals {
    pub fn read(bytes: &[u8]) -> Checked<Self> {
        document::read(bytes, |reader, root| {
            let known = ["schema", "version", "rehearsals"];
            let mut fields = reader.fields(root, "a file of rehearsals", &known)?;
            fields.required("schema", "1", |reader, node| {
                reader.parse(node, crate::schema::check_version)
            });
            let version = fields.optional("version", |reader, node| reader.parse(node, version));
            let example = "[{name: all is well, script: [], outcome: success}]";
            let all = fields.required("rehearsals", example, |r, node| r.list(node, rehearsal))?;
            Some(Self::of(version, all))
        })
    }

    pub fn of(version: Option<Version>, rehearsals: Vec<Rehearsal>) -> Self {
        Self { schema: 1, version, rehearsals }
    }

    pub fn is_for(&self, version: &Version) -> bool {
        self.version.as_ref().is_none_or(|own| own == version)
    }
}

fn version(typed: &str) -> Result<Version, Problem> {
    typed.parse().map_err(|_| Problem::new("that is not a version", "write it as 1.0.0"))
}

fn rehearsal(reader: &mut Reader, node: &Node) -> Option<Rehearsal> {
    let known = ["name", "params", "groups", "script", "outcome", "at", "undoable"];
    let mut fields = reader.fields(node, "a rehearsal", &known)?;
    let name = fields.required("name", "what it shows", Reader::prose);
    let params = fields.optional("params", |r, node| r.named(node, template::identifier, texts));
    let (script, at) = (fields.list("script", cue), fields.optional("at", Reader::text));
    let outcome = fields.required("outcome", "success", Reader::scalar);
    let (params, span) = (params.unwrap_or_default(), node.at("name").span.clone());
    let groups = fields
        .optional("groups", |r, node| r.named(node, template::identifier, texts))
        .unwrap_or_default();
    let undoable = fields.optional("undoable", |reader, node| reader.list(node, Reader::text));
    Some(Rehearsal { name: name?, params, groups, script, outcome: outcome?, at, undoable, span })
}

fn texts(reader: &mut Reader, node: &Node) -> Option<Vec<String>> {
    match node.text() {
        Some(text) => Some(vec![text.into()]),
        None => reader.list(node, Reader::text),
    }
}

fn cue(reader: &mut Reader, node: &Node) -> Option<Cue> {
    let known =
        ["step", "item", "gate", "command", "stdout", "exit", "outcome", "set", "choose", "times"];
    let mut fields = reader.fields(node, "a cue", &known)?;
    let lines =
        |reader: &mut Reader, node: &Node| texts(reader, node).map(|lines| lines.join("\n"));
    let set = fields.optional("set", |r, node| r.named(node, template::identifier, lines));
    Some(Cue {
        item: fields.optional("item", Reader::text),
        gate: fields.optional("gate", Reader::scalar),
        command: fields.optional("command", Reader::text),
        stdout: fields.optional("stdout", lines),
        exit: fields.optional("exit", |reader, node| reader.number(node, 0..=255)),
        outcome: fields.optional("outcome", Reader::scalar),
        set: set.unwrap_or_default(),
        choose: fields.optional("choose", Reader::text),
        times: fields.optional("times", |r, node| r.number(node, 1..=limits::REPEATS as u32)),
        step: fields.required("step", "a_step_id", Reader::text)?,
        span: node.span.clone(),
    })
}
