//! A copy of the example catalog, with the servers that its Runners talk to.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Fixture, Invocation, Outcome, Owned};

pub(super) const API_KEY: &str = "dummy-model-credential";
pub(super) const JIRA_SECRET: &str = "dummy-jira-credential";

/// The Runner that [`Stage::declare`] wrote.
const PROBE: &str = "runner run probe --catalog tree --as olive --json";

/// The binary is opened first, because its folder may be closed to others.
const DROP_ROOT: &str = r#"chown -R 65534:65534 .. && exec 9<"$1" && shift &&
    exec setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/9 "$@""#;

pub(crate) struct Stage {
    pub(crate) f: Fixture,
    model: Server,
    _jira: Server,
}

pub(super) struct Server {
    pub(super) url: String,
    _process: Owned,
}

impl Stage {
    /// `turns` is the model's script.
    pub(crate) fn new(turns: Value) -> Self {
        let f = Fixture::new();
        shell(&f, &format!("cp -R '{}' tree", example("catalog").display()));
        f.write("script.json", turns.to_string());
        let secret = f.write("jira.secret", jira_login());
        f.policy(&format!(
            "allow: ['gateway:*', 'cli:*', secret:jira]\nsecrets: {{jira: {{file: {secret:?}}}}}"
        ));
        let model = Server::start(&f, &example("scripted_model.py"), &["script.json", "model.log"]);
        let jira = Server::start(&f, &example("stand_in_jira.py"), &["jira.log"]);
        f.edit("tree/tools/jira.json", "https://example.atlassian.net", &jira.url);
        let stage = Self { f, model, _jira: jira };
        stage.declare(json!({}));
        stage
    }

    /// Writes the Runner `probe`, with `fields` over the least that a declaration needs.
    pub(super) fn declare(&self, fields: Value) -> &Self {
        let mut runner = json!({
            "name": "probe", "description": "Tries things.", "trigger": "manual", "model": "scripted",
            "sandboxProfile": "qa-no-egress", "owners": [{"team": "test"}],
        });
        runner.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.f.write("tree/runners/probe/runner.json", runner.to_string());
        self
    }

    /// Has `probe` follow these steps.
    pub(super) fn follow(&self, tools: &[&str], steps: &str) -> &Self {
        self.f.publish("steps", "", steps);
        self.declare(json!({"runbook": "acme/steps@1.0.0", "allowedTools": tools}))
    }

    pub(crate) fn command(&self, line: &str) -> Invocation<'_> {
        self.with_model(self.f.command(line))
    }

    pub(super) fn with_model<'f>(&self, command: Invocation<'f>) -> Invocation<'f> {
        command.env("ANTHROPIC_API_KEY", API_KEY).env("ANTHROPIC_BASE_URL", &self.model.url)
    }

    pub(super) fn probe(&self, as_nobody: bool) -> Invocation<'_> {
        let command = self.command(PROBE);
        if as_nobody { command.within(DROP_ROOT) } else { command }
    }

    #[track_caller]
    pub(super) fn run(&self) -> Outcome {
        self.probe(false).output()
    }

    /// What the model has been sent. It must have objected to none of it.
    #[track_caller]
    pub(crate) fn requests(&self) -> Vec<Value> {
        let request = |entry: &Value| {
            assert_eq!(entry["objection"], Value::Null);
            entry["request"].clone()
        };
        self.log("model.log").iter().map(request).collect()
    }

    /// The answers to the calls of the script's turn number `turn`. An error's starts `error: `.
    #[track_caller]
    pub(super) fn results(&self, turn: usize) -> Vec<String> {
        let requests = self.requests();
        let last = requests[turn + 1]["messages"].as_array().unwrap().last().unwrap();
        let shown = |block: &Value| {
            let mark = if block["is_error"] == true { "error: " } else { "" };
            Some(format!("{mark}{}", block["content"].as_str()?))
        };
        last["content"].as_array().unwrap().iter().filter_map(shown).collect()
    }

    /// The lines inside the delimiters of the only result of `turn`.
    #[track_caller]
    pub(super) fn printed(&self, turn: usize) -> String {
        let [result] = &self.results(turn)[..] else { panic!("turn {turn} has no one result") };
        let lines: Vec<&str> = result.lines().collect();
        assert!(lines[0].starts_with("<untrusted-data"), "{result}");
        lines[1..lines.len() - 1].join("\n")
    }

    /// The body of each comment that reached Jira.
    pub(super) fn comments(&self) -> Vec<String> {
        let body = |entry: &Value| entry["comment"].as_str().map(String::from);
        self.log("jira.log").iter().filter_map(body).collect()
    }

    pub(super) fn log(&self, name: &str) -> Vec<Value> {
        log(&self.f, name)
    }

    pub(super) fn model_url(&self) -> &str {
        &self.model.url
    }
}

impl Server {
    pub(super) fn start(f: &Fixture, script: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("python3");
        command.arg(script).args(arguments).current_dir(f.path("")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("ANTHROPIC_API_KEY", API_KEY).env("JIRA_LOGIN", jira_login());
        let mut process = Owned::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let url = BufReader::new(process.pipes().1).lines().next().unwrap().unwrap();
        Self { url, _process: process }
    }
}

/// The whole lines of a file of JSON Lines.
pub(super) fn log(f: &Fixture, name: &str) -> Vec<Value> {
    let log = f.read(name);
    let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Values of `as_nobody`: whoever runs the tests and, if that is root, an ordinary user.
pub(super) fn users() -> impl Iterator<Item = bool> {
    [false].into_iter().chain(rustix::process::geteuid().is_root().then_some(true))
}

fn jira_login() -> String {
    format!("olive@example.com:{JIRA_SECRET}")
}

pub(super) fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

/// Runs `script` outside any Sandbox, with the credentials that `runbooks` is given.
#[track_caller]
pub(super) fn shell(f: &Fixture, script: &str) -> String {
    f.command("").env("ANTHROPIC_API_KEY", API_KEY).within(script).output().exits(0).stdout
}

/// A turn with one call.
pub(super) fn call(name: &str, input: Value) -> Value {
    json!({"calls": [{"name": name, "input": input}]})
}

pub(crate) fn bash(command: &str) -> Value {
    call("bash", json!({"command": command}))
}

/// A turn that says that the task is done.
pub(crate) fn done() -> Value {
    json!({"text": "All done.", "calls": [{"name": "finish", "input": {}}]})
}

#[track_caller]
pub(super) fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
