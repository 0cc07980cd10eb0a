//! Codex takes its hooks as `--config` overrides, and skips any whose hash it has not been given.

use std::process::Command;

use runbooks_record::Digest;
use serde_json::{Map, Value, json};

use super::arguments::{Arguments, Grammar};
use crate::hook::{self, Client};

pub(super) const GRAMMAR: Grammar = Grammar {
    switches: "e exec -h -V --approve-for-me --dangerously-bypass-approvals-and-sandbox
        --dangerously-bypass-hook-trust --ephemeral --help --ignore-rules --ignore-user-config
        --json --no-alt-screen --no-daemon --oss --search --skip-git-repo-check --strict-config
        --trust --version --worktree --yolo",
    variadic: "-i --image",
    prompts: "",
    headless: "e exec",
    refused: "fork resume review --cloud --remote",
};

pub(super) fn equip(command: &mut Command, hook: &[String], prompt: &str, given: &Arguments) {
    let mut hooks = hook::settings(Client::Codex, hook)["hooks"].take();
    // Trusting these by hash leaves every other hook as untrusted as it was.
    hooks["state"] =
        hooks.as_object().into_iter().flatten().map(trust).collect::<Map<_, _>>().into();
    command.args(["--config", &format!("hooks={}", toml(&hooks)), "--enable", "hooks"]);
    // A login shell would set PATH afresh, and lose `runbooks`.
    command.args(["--config", "allow_login_shell=false", "--disable", "shell_snapshot"]);
    // A shared daemon would run commands in its own environment.
    if !given.is_headless && !given.options.iter().any(|option| option == "--no-daemon") {
        command.arg("--no-daemon");
    }
    command.args(["--", prompt]);
}

/// Codex hashes a hook as JSON, with its keys sorted and its defaults filled in.
fn trust((event, groups): (&String, &Value)) -> (String, Value) {
    let words = event.chars().flat_map(|c| [c.is_uppercase().then_some('_'), Some(c)]);
    let event = words.flatten().skip(1).collect::<String>().to_lowercase();
    let mut identity = json!({ "event_name": event, "hooks": groups[0]["hooks"] });
    identity["hooks"][0]["async"] = false.into();
    identity.sort_all_objects();
    let hash = Digest::of(identity.to_string()).to_string();
    (format!("/<session-flags>/config.toml:{event}:0:0"), json!({ "trusted_hash": hash }))
}

/// JSON's strings, numbers and booleans are TOML's too.
fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(toml)).join(",")),
        Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, value)| format!("{}={}", json!(key), toml(value)));
            format!("{{{}}}", Vec::from_iter(pairs).join(","))
        }
        scalar => scalar.to_string(),
    }
}
