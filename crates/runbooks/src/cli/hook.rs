//! The flags of `hook` and `step`, which an agent's client and the agent run.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use runbooks_agent::hook::Client;

use super::{Format, assignment};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Hooking {
    /// The supervisor's socket [default: $RUNBOOKS_SOCKET]
    #[arg(long, value_name = "PATH")]
    pub(crate) socket: Option<PathBuf>,
    /// Shows `supervise` that the hook which it installed is live
    #[arg(long, hide = true)]
    pub(crate) token: Option<String>,
    #[command(subcommand)]
    pub(crate) command: Option<HookCommand>,
}

#[derive(Subcommand)]
pub(crate) enum HookCommand {
    /// Add the hook to a client's settings. It then denies every call that no supervisor permits
    #[command(after_help = "\
Examples:
  runbooks hook install --settings .claude/settings.local.json
  runbooks hook install --client codex

`runbooks supervise … -- claude` brings its own hook, and needs none of this.")]
    Install {
        /// Whose settings they are
        #[arg(long, value_enum, default_value = "claude")]
        client: ClientName,
        /// The file to add it to [default: your own settings for that client]
        #[arg(long, value_name = "FILE")]
        settings: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ClientName {
    Claude,
    Codex,
    Gemini,
}

impl From<ClientName> for Client {
    fn from(name: ClientName) -> Self {
        match name {
            ClientName::Claude => Self::Claude,
            ClientName::Codex => Self::Codex,
            ClientName::Gemini => Self::Gemini,
        }
    }
}

#[derive(Args)]
pub(crate) struct Stepping {
    /// Give a value that an `agent` step captures; repeat it for each item of a list
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Say that you could not do an `agent` step
    #[arg(long, value_name = "WHY", conflicts_with = "set")]
    pub(crate) failed: Option<String>,
    /// Only show where the run stands
    #[arg(long, conflicts_with_all = ["set", "failed"])]
    pub(crate) status: bool,
    /// In a Sandbox: have the supervisor judge a command of an `agent` step, and run it outside
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["set", "failed", "status", "socket"])]
    pub(crate) run: Option<String>,
    /// The supervisor's socket [default: $RUNBOOKS_SOCKET]
    #[arg(long, value_name = "PATH")]
    pub(crate) socket: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) format: Format,
}
