//! Starting an agent's client with the hook, the socket and the opening prompt.

mod arguments;
mod claude;
mod codex;
mod environment;
mod gemini;

use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use arguments::Arguments;
use runbooks_record::policy::Policy;
use runbooks_record::{Problem, Profile, text};
use runbooks_runtime::Adapter;
use runbooks_supervisor::Start;
use serde_json::{Value, json};

use crate::hook::Client;

const INSTEAD: &str = "use `runbooks run`, or `runbooks supervise REF -- claude`";

/// The command that the operator gave after `--`.
pub struct ClientCommand {
    program: String,
    /// Absent for a program that we do not know.
    client: Option<Client>,
    given: Vec<String>,
    arguments: Arguments,
}

/// What a client is given.
pub struct Handover<'a> {
    pub start: &'a Start,
    pub policy: &'a Policy,
    pub opening: &'a str,
    /// An absolute path, since the agent may change folder.
    pub socket: &'a Path,
    pub token: &'a str,
    /// Private and empty. It must outlive the client.
    pub folder: &'a Path,
}

impl ClientCommand {
    /// Knows a client by its program's name, and refuses arguments that would defeat the hook.
    pub fn recognise(program: &str, arguments: &[String]) -> Result<Self, Problem> {
        let given = arguments.into();
        let (client, arguments) = match program.rsplit('/').next() {
            Some("claude") => (Some(Client::Claude), claude::GRAMMAR.read(arguments)?),
            Some("codex") => (Some(Client::Codex), codex::GRAMMAR.read(arguments)?),
            Some("gemini") => (Some(Client::Gemini), gemini::GRAMMAR.read(arguments)?),
            _ => (None, Arguments { options: arguments.into(), ..Arguments::default() }),
        };
        Ok(Self { program: program.into(), client, given, arguments })
    }

    pub fn program(&self) -> &str {
        &self.program
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.client == Some(Client::Claude)
    }

    /// The arguments and the first prompt that it has in a Sandbox, where only Claude Code is equipped.
    pub(crate) fn contained(&self, opening: String) -> (Vec<String>, String) {
        match self.is_claude() {
            true => (self.arguments.options.clone(), self.prompt(&opening)),
            false => (self.given.clone(), opening),
        }
    }

    /// `opening`, and any prompt of the operator's own.
    fn prompt(&self, opening: &str) -> String {
        match self.arguments.prompt.join(" ") {
            own if own.is_empty() => opening.into(),
            own => format!("{opening}\n\nThe operator adds:\n{own}"),
        }
    }

    pub fn has_hook(&self) -> bool {
        self.client.is_some()
    }

    /// Whether the client may put questions to a person before its hook can start.
    pub fn is_interactive(&self) -> bool {
        !self.arguments.is_headless && io::stdin().is_terminal()
    }

    /// The most that this client can hold, provided that its hook proves to be live.
    pub fn at_best(&self) -> Adapter {
        let why = match self.client {
            Some(Client::Claude) => {
                let limit =
                    "the agent is not contained; use `runbooks run` to have every command confined";
                return Adapter { profile: Profile::P2, limit: limit.into() };
            }
            Some(Client::Codex) => {
                "Codex does not show its hook what it types into a running command"
            }
            Some(Client::Gemini) => "Gemini CLI makes a call when its hook times out",
            None => &format!("no hook is known for `{}`, so its calls may go unseen", self.program),
        };
        Adapter { profile: Profile::P1, limit: format!("{why}; {INSTEAD}") }
    }

    /// What it holds if its hook is never heard from.
    pub fn unproven(&self) -> Adapter {
        let limit = format!(
            "`{}` did not start the hook, so its calls may go unseen; update it and check that no managed setting turns hooks off, or use `runbooks run`",
            self.program
        );
        Adapter { profile: Profile::P1, limit }
    }

    /// Fills the handover's folder, and gives the command that starts the client.
    pub fn command(&self, handover: &Handover<'_>) -> io::Result<Command> {
        let Handover { start, policy, opening, socket, token, folder } = *handover;
        let runbooks = env::current_exe()?;
        let mut command = Command::new(&self.program);
        for name in environment::withheld(start, policy) {
            command.env_remove(name);
        }
        let usual = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let path = [offer(&runbooks, folder)?].into_iter().chain(env::split_paths(&usual));
        command.env("PATH", env::join_paths(path).map_err(io::Error::other)?);
        command.env("RUNBOOKS_SOCKET", socket).args(&self.arguments.options);

        // In arguments, because an agent may be able to change its hook's environment.
        let (runbooks, socket) = (runbooks.to_string_lossy(), socket.to_string_lossy());
        let hook = [&runbooks, "hook", "--socket", &socket, "--token", token].map(String::from);
        let prompt = self.prompt(opening);
        match self.client {
            Some(Client::Claude) => claude::equip(&mut command, &hook, &prompt)?,
            Some(Client::Codex) => codex::equip(&mut command, &hook, &prompt, &self.arguments),
            Some(Client::Gemini) => {
                gemini::equip(&mut command, &hook, &prompt, self.is_interactive(), folder)?
            }
            None => {
                fs::write(folder.join("prompt"), prompt + "\n")?;
                command.env("RUNBOOKS_PROMPT", folder.join("prompt"));
            }
        }
        Ok(command)
    }
}

/// Makes a folder that holds `runbooks` alone, so that no other program changes its place on PATH.
fn offer(runbooks: &Path, folder: &Path) -> io::Result<PathBuf> {
    let (bin, runbooks) = (folder.join("bin"), runbooks.to_string_lossy());
    fs::create_dir(&bin)?;
    // A link would resolve to a path outside the folder, which is not off limits to the agent.
    let script = bin.join("runbooks");
    fs::write(&script, format!("#!/bin/sh\nexec {} \"$@\"\n", text::shell_word(&runbooks)))?;
    fs::set_permissions(script, PermissionsExt::from_mode(0o500))?;
    Ok(bin)
}

/// A client's own settings. A file that is missing has none.
fn read_settings(client: Client, file: &Path) -> io::Result<Value> {
    let named =
        |why: &dyn std::fmt::Display| io::Error::other(format!("{}: {why}", file.display()));
    match fs::read(file) {
        Ok(bytes) => {
            let json = client.plain_json(text::decode(&bytes).map_err(|why| named(&why))?);
            serde_json::from_str(&json).map(Value::Object).map_err(|why| named(&why))
        }
        Err(why) if why.kind() == ErrorKind::NotFound => Ok(json!({})),
        Err(why) => Err(named(&why)),
    }
}

/// Objects are merged and lists are joined. Anything else in `over` wins.
fn merge(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                merge(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(under), Value::Array(over)) => under.extend(over),
        (under, over) => *under = over,
    }
}
