//! The settings that put the hook in a client's tool-call path.

use std::env;
use std::path::{Path, PathBuf};

use runbooks_record::text;
use serde_json::{Map, Value, json};

/// Longer than the hook gives itself, because a client lets a call through when its hook times out.
pub(super) const TIMEOUT_SECONDS: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
}

impl Client {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// Where it keeps the user's own hooks.
    pub fn user_file(self) -> Option<PathBuf> {
        let folder = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let moved = match self {
            Self::Claude => folder("CLAUDE_CONFIG_DIR").map(|it| it.join("settings.json")),
            Self::Codex => folder("CODEX_HOME").map(|it| it.join("hooks.json")),
            Self::Gemini => folder("GEMINI_CLI_HOME").map(|it| it.join(".gemini/settings.json")),
        };
        moved.or_else(|| Some(env::home_dir()?.join(self.project_files()[0])))
    }

    /// The first has the same place in a home as in a project.
    pub(crate) fn project_files(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[".claude/settings.json", ".claude/settings.local.json"],
            Self::Codex => &[".codex/hooks.json"],
            Self::Gemini => &[".gemini/settings.json"],
        }
    }

    pub(super) fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &[
                "PreToolUse",
                "PreSkillShellCommand",
                "PostToolUse",
                "PostToolUseFailure",
                "PostToolBatch",
                "ConfigChange",
                "SessionStart",
                "UserPromptSubmit",
                "Stop",
            ],
            Self::Codex => {
                &["PreToolUse", "PostToolUse", "SessionStart", "UserPromptSubmit", "Stop"]
            }
            Self::Gemini => {
                &["BeforeTool", "AfterTool", "SessionStart", "BeforeAgent", "AfterAgent"]
            }
        }
    }

    /// A settings file's text, without the comments that only Gemini CLI allows.
    pub(crate) fn plain_json(self, text: String) -> String {
        if self == Self::Gemini { without_comments(&text) } else { text }
    }

    /// How many of the units in which it counts a timeout make a second.
    pub(super) fn ticks_per_second(self) -> u64 {
        if self == Self::Gemini { 1000 } else { 1 }
    }
}

/// The settings that have `client` run `command`, a program and its arguments, on every event.
pub fn settings(client: Client, command: &[String]) -> Value {
    // A group without a matcher matches everything.
    let groups = json!([{ "hooks": [handler(client, command)] }]);
    let events = client.events().iter().map(|event| ((*event).to_owned(), groups.clone()));
    json!({ "hooks": Map::from_iter(events) })
}

pub(super) fn handler(client: Client, command: &[String]) -> Value {
    let timeout = TIMEOUT_SECONDS * client.ticks_per_second();
    let mut handler = json!({ "type": "command", "timeout": timeout });
    if let (Client::Claude, [program, arguments @ ..]) = (client, command) {
        handler["command"] = json!(program);
        handler["args"] = json!(arguments);
    } else {
        // The shell turns a missing program into a denial.
        handler["command"] = json!(format!("{} || exit 2", text::shell_line(command)));
    }
    if client != Client::Gemini {
        handler["onFailure"] = json!("block");
    }
    handler
}

/// The program, if `handler` runs `runbooks hook` in either of the forms that we write.
pub(super) fn hook_program(handler: &Value) -> Option<String> {
    let command = handler["command"].as_str()?;
    let program = match handler.get("args") {
        Some(arguments) => (arguments[0] == "hook").then(|| command.to_owned())?,
        None => {
            let line = format!("{command} ");
            let (word, _) = line.split_once(" hook ")?;
            let quoted = word.strip_prefix('\'').and_then(|word| word.strip_suffix('\''));
            let program = quoted.map_or(word.into(), |inner| inner.replace(r"'\''", "'"));
            (text::shell_word(&program) == word).then_some(program)?
        }
    };
    (Path::new(&program).file_name()? == "runbooks").then_some(program)
}

/// Blanks them out, so that an error in the rest keeps its line.
fn without_comments(mut rest: &str) -> String {
    let (mut plain, mut is_quoted) = (String::new(), false);
    loop {
        let comment = match rest.get(..2).filter(|_| !is_quoted) {
            Some("//") => Some(rest.find('\n').unwrap_or(rest.len())),
            Some("/*") => rest[2..].find("*/").map(|inside| inside + "/**/".len()),
            _ => None,
        };
        if let Some((comment, after)) = comment.map(|length| rest.split_at(length)) {
            plain.extend(comment.chars().map(|c| if c == '\n' { c } else { ' ' }));
            rest = after;
            continue;
        }
        let mut chars = rest.chars();
        let Some(next) = chars.next() else { return plain };
        plain.push(next);
        is_quoted ^= next == '"';
        if next == '\\' {
            plain.extend(chars.next());
        }
        rest = chars.as_str();
    }
}
