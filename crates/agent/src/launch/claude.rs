//! Claude Code reloads its settings files while it runs, so it is given none to read.

use std::io;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::arguments::Grammar;
use super::{merge, read_settings};
use crate::hook::{self, Client};

pub(super) const GRAMMAR: Grammar = Grammar {
    switches: "-c -h -p -v --allow-account-switch --allow-dangerously-skip-permissions
        --ax-screen-reader --brief --chrome --continue --dangerously-skip-permissions
        --disable-slash-commands --exclude-dynamic-system-prompt-sections --fork-session
        --forward-subagent-text --help --ide --include-hook-events --include-partial-messages
        --no-chrome --no-session-persistence --print --replay-user-messages --restricted
        --strict-mcp-config --verbose --version",
    variadic: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools
        --disallowed-tools --file --mcp-config --tools",
    prompts: "",
    headless: "-p --print",
    // A plugin's hook can rewrite a call after ours has judged it.
    refused: "--bare --safe-mode --settings --setting-sources --managed-settings --plugin-dir
        --plugin-url --input-format --bg --background --cloud --desktop --environment --remote
        --teleport --tmux",
};

/// What is kept of the operator's own settings. `env` is not, since arguments are public.
const KEPT: [&str; 5] = ["permissions", "sandbox", "model", "apiKeyHelper", "theme"];

pub(super) fn equip(command: &mut Command, hook: &[String], prompt: &str) -> io::Result<()> {
    let mut settings = operators_settings()?;
    merge(&mut settings, hook::settings(Client::Claude, hook));
    merge(
        &mut settings,
        json!({ "disableAllHooks": false, "permissions": { "allow": ["Bash(runbooks step:*)"] } }),
    );
    command.args(["--settings", &settings.to_string(), "--setting-sources", ""]);
    command.args(["--strict-mcp-config", "--", prompt]);
    // Otherwise a command that outlives its timeout goes on, unseen, into later steps.
    command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    // These are `--bare` and `--safe-mode`.
    command.env_remove("CLAUDE_CODE_SIMPLE").env_remove("CLAUDE_CODE_SAFE_MODE");
    Ok(())
}

/// Read once, now, so that their permissions still bound the agent. A project can only narrow them.
fn operators_settings() -> io::Result<Value> {
    let mut kept = json!({});
    if let Some(file) = Client::Claude.user_file() {
        let own = read_settings(Client::Claude, &file)?;
        for (key, value) in KEPT.iter().filter_map(|&key| Some((key, own.get(key)?))) {
            kept[key] = value.clone();
        }
    }
    for file in Client::Claude.project_files() {
        let project = read_settings(Client::Claude, Path::new(file))?;
        for kind in ["deny", "ask"] {
            if let Some(rules) = project["permissions"][kind].as_array() {
                merge(&mut kept, json!({ "permissions": { kind: rules } }));
            }
        }
    }
    Ok(kept)
}
