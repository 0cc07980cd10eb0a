//! The flags of the commands that start or follow a run.

use std::path::PathBuf;

use clap::Args;
use runbooks_record::{Grant, Period};

use super::{Format, Person, Store, Wanted, assignment};

#[derive(Args)]
pub(crate) struct RunRequest {
    #[command(flatten)]
    pub(crate) wanted: Wanted,
    #[command(flatten)]
    pub(crate) terms: Terms,
}

/// On what terms the operator starts a run.
#[derive(Args)]
pub(crate) struct Terms {
    #[command(flatten)]
    pub(crate) store: Store,
    #[command(flatten)]
    pub(crate) person: Person,
    /// Allow a capability for this run; repeat it, or separate several with commas
    #[arg(long, value_name = "CAP", value_delimiter = ',')]
    pub(crate) allow: Vec<Grant>,
    /// Set a parameter; repeat it for each item of a list
    #[arg(long = "param", value_name = "K=V", value_parser = assignment)]
    pub(crate) params: Vec<(String, String)>,
    /// Run it even though the document that it was written from has changed or is gone
    #[arg(long)]
    pub(crate) accept_upstream: bool,
    /// How long each gate stays open, such as 30m
    #[arg(long, value_name = "DURATION", value_parser = Period::approval_timeout)]
    pub(crate) approval_timeout: Option<Period>,
}

#[derive(Args)]
pub(crate) struct Following {
    /// Wait for Enter before each step, and before each wave
    #[arg(long)]
    pub(crate) pause: bool,
    /// Sign the decisions that you make at this terminal with this SSH key
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Supervising {
    /// Where to listen for the agent [default: in a private temporary folder]
    #[arg(long, value_name = "PATH")]
    pub(crate) socket: Option<PathBuf>,
    /// Put the agent in a Sandbox, away from the terminal, the keys and the network
    #[arg(long, requires = "agent", conflicts_with_all = ["socket", "hook_timeout"])]
    pub(crate) contain: bool,
    /// How long Claude Code has to start the hook [default: 10m if interactive, else 45s]
    #[arg(long, value_name = "DURATION", value_parser = Period::timeout, requires = "agent")]
    pub(crate) hook_timeout: Option<Period>,
    /// The agent to start, such as claude, codex or gemini. Without one, it only listens
    #[arg(last = true, conflicts_with = "pause")]
    pub(crate) agent: Vec<String>,
}
