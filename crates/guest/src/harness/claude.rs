//! Claude Code, headless and with no permission prompts: the Sandbox is what bounds it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use runbooks_sandbox::inside::GATEWAY;
use serde_json::json;

use super::MCP;
use super::hook::{BEFORE_CALL, BEFORE_STOP};
use super::tools::SERVER;
use crate::protocol::{Assignment, SKILLS};

/// The longest timer that JavaScript has, some 24 days. A call may be waiting for a person.
const LONGEST_MS: i32 = i32::MAX;

const VARIABLES: [(&str, &str); 7] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DISABLE_AUTOUPDATER", "1"),
    // Otherwise a call that waits at a gate is set aside, and the agent goes on without it.
    ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
    ("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "0"),
    ("ENABLE_TOOL_SEARCH", "false"),
    ("IS_SANDBOX", "1"),
    ("SHELL", "/bin/bash"),
];

/// There is no web, and no later time at which to be woken.
const WITHHELD: [&str; 5] = ["WebFetch", "WebSearch", "CronCreate", "ScheduleWakeup", "Monitor"];

/// The models that it picks for itself, for asides and subagents.
const OTHER_MODELS: [&str; 4] = [
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
];

/// A Runner has the one model that it declares.
pub(super) fn hold_to(command: &mut Command, model: &str) {
    command.arg(format!("--model={model}")).envs(OTHER_MODELS.map(|name| (name, model)));
}

/// Adds to the operator's options, which ours override. `url` is where we listen.
pub(super) fn equip(
    command: &mut Command,
    assignment: &Assignment,
    url: &str,
    prompt: &Path,
    folder: &Path,
) -> io::Result<()> {
    let system = folder.join("system");
    fs::write(&system, &assignment.system)?;
    let home = std::env::home_dir().ok_or_else(|| io::Error::other("there is no HOME"))?;
    let own = home.join(".claude");
    fs::create_dir_all(&own)?;
    if !assignment.skills.is_empty() {
        symlink(Path::new(GATEWAY).join(SKILLS), own.join("skills"))?;
    }

    let hook = |path: &str| {
        let handler =
            json!({ "type": "http", "url": format!("{url}{path}"), "onFailure": "block" });
        json!([{ "hooks": [handler] }])
    };
    let settings = json!({
        "disableAllHooks": false,
        // A skill's inline commands raise no `PreToolUse`.
        "disableSkillShellExecution": true,
        "hooks": { "PreToolUse": hook(BEFORE_CALL), "Stop": hook(BEFORE_STOP) },
        "permissions": { "deny": WITHHELD },
    });
    let server = json!({ "type": "http", "url": format!("{url}{MCP}"), "timeout": LONGEST_MS });
    command.args(["--print", "--verbose", "--output-format=stream-json"]);
    // Skills are found only with the user's settings on.
    command.args(["--permission-mode=bypassPermissions", "--setting-sources=user"]);
    command.args(["--settings", &settings.to_string(), "--strict-mcp-config"]);
    command.args(["--mcp-config", &json!({ "mcpServers": { SERVER: server } }).to_string()]);
    command.arg("--append-system-prompt-file").arg(system);
    command.envs(VARIABLES).env("MCP_TOOL_TIMEOUT", LONGEST_MS.to_string());
    // A prompt may be longer than an argument can be.
    command.stdin(File::open(prompt)?).stdout(Stdio::piped());
    Ok(())
}
