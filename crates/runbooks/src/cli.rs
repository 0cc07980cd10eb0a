//! The commands and their flags. These names are public, and are kept for good.
//!
//! The tests of the docs compile this module too, so it uses nothing else in the crate.

mod catalog;
mod common;
mod decide;
mod groups;
mod history;
mod hook;
mod import;
mod mcp;
mod place;
mod run;
mod runner;
mod serve;
mod token;

use std::path::PathBuf;

pub(crate) use catalog::{
    CatalogCommand, Catalogs, Comparing, DiffFormat, FindingsFormat, Reviewing, Wanted,
};
use clap::{Parser, Subcommand};
use clap_complete::Shell;
pub(crate) use common::{Format, Person};
use common::{assignment, name};
pub(crate) use decide::{Approver, Deciding, Resolution};
pub(crate) use groups::grouped;
pub(crate) use history::{Exporting, ReportLayout, Reporting, Verifying};
pub(crate) use hook::{HookCommand, Hooking, Stepping};
pub(crate) use import::Importing;
pub(crate) use mcp::McpRequest;
pub(crate) use place::{Place, Reach, Service, Store};
pub(crate) use run::{Following, RunRequest, Supervising, Terms};
pub(crate) use runner::{RunnerCommand, Which};
pub(crate) use serve::Serving;
pub(crate) use token::TokenCommand;

const EXIT_CODES: &str = "\
Exit codes of a run:
  0  it ended at `success`
  1  it ended at another terminal
  2  wrong usage
  3  it was refused, and nothing ran
  4  it is incomplete";

/// Runs operational procedures with rights scoped to the current step, and dangerous steps gated
/// on a person.
#[derive(Parser)]
#[command(name = "runbooks", version, max_term_width = 100, after_help = format!("\
Examples:
  runbooks run disk is full
  runbooks import wiki/restart.md --out . --review
  runbooks help run

{EXIT_CODES}"))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a runbook
    #[command(after_help = format!("\
Examples:
  runbooks run std/postgres-drop-stale-replication-slot@1.0.0 --allow cli:psql --param slot=stale
  runbooks run ./runbook.yaml --pause
  runbooks run replication slot inactive
  runbooks run std/postgres-idle-transactions@1.0.1 --server https://runbooks.example.com

At a terminal, words or a name with no version offer what matches.

{EXIT_CODES}"))]
    Run {
        #[command(flatten)]
        request: RunRequest,
        /// More words to search by
        #[arg(value_name = "WORD")]
        words: Vec<String>,
        #[command(flatten)]
        service: Service,
        #[command(flatten)]
        following: Following,
    },

    /// Own a run that an agent works through
    #[command(after_help = format!("\
Examples:
  runbooks supervise ./runbook.yaml --allow cli:kubectl:get -- claude
  runbooks supervise ./runbook.yaml --allow cli:kubectl:get --socket /tmp/run.sock

{EXIT_CODES}"))]
    Supervise {
        #[command(flatten)]
        request: RunRequest,
        #[command(flatten)]
        following: Following,
        #[command(flatten)]
        supervising: Supervising,
    },

    /// Run a declared, autonomous agent
    #[command(subcommand)]
    Runner(RunnerCommand),

    /// Show the preflight and the routes, with nothing run
    #[command(after_help = "\
Examples:
  runbooks plan std/old-logs-reclaim@1.0.0 --allow cli:find --allow cli:rm --param dir=/var/log/app
  runbooks plan triggers/stale-slot.json --payload alert.json

Exits 0 if the run would start, and 3 if it would be refused.")]
    Plan {
        #[command(flatten)]
        request: RunRequest,
        /// For a trigger: what Alertmanager or a webhook would send
        #[arg(long, value_name = "FILE", conflicts_with_all = ["allow", "params"])]
        payload: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },

    /// Show what a command line does: its programs, verbs and risk
    #[command(
        after_help = "Example:\n  runbooks explain 'kubectl -n prod get pods | grep Evicted'"
    )]
    Explain {
        /// The command, as you would type it into bash. It is never run
        #[arg(value_name = "COMMAND", allow_hyphen_values = true)]
        line: String,
        #[command(flatten)]
        format: Format,
    },

    /// Play a runbook's rehearsals, with no command run, and list the routes never taken
    #[command(
        after_help = "Examples:\n  runbooks test runbooks/acme/restart-web\n  runbooks test --from k3f9 > runbooks/acme/restart-web/rehearsals/outage.yaml"
    )]
    Test {
        /// A runbook's folder, or a whole catalog
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        /// Also fail if a route is never taken
        #[arg(long)]
        require_coverage: bool,
        /// Instead, print this run as a rehearsal
        #[arg(long, value_name = "RUN", conflicts_with_all = ["paths", "require_coverage", "json"])]
        from: Option<String>,
        #[command(flatten)]
        store: Store,
        #[command(flatten)]
        format: Format,
    },

    /// Turn Markdown pages into draft runbooks, with nothing run
    #[command(after_help = "\
Examples:
  runbooks import wiki/disk-full.md > runbook.yaml
  runbooks import wiki --out . --publisher my-team
  runbooks import --review runbooks/my-team/disk-full

A draft is refused by `run` until its questions are settled. `--review` exits 4 if some are left.")]
    Import(Importing),

    /// List runs, newest first
    #[command(after_help = "Example:\n  runbooks runs --json")]
    Runs {
        /// List every child run, and not only those that did not succeed
        #[arg(long)]
        children: bool,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },

    /// Show what a run did
    #[command(after_help = "\
Examples:
  runbooks report k3f9 --output
  runbooks report k3f9 --format markdown > timeline.md
  runbooks report k3f9 --receipt --as dana --key ~/.ssh/id_ed25519 > receipt.json")]
    Report(Reporting),

    /// Print the report of each run in a span of time, as JSON Lines, oldest first
    #[command(
        after_help = "Example:\n  runbooks export --since 2026-01-01 --until 2026-02-01 > january.jsonl"
    )]
    Export(Exporting),

    /// Check a run's receipt offline, and say what it proves
    #[command(after_help = "\
Example:
  runbooks verify receipt.json --signers allowed_signers --expect-seal dana

Exits 1 if the receipt fails a check, whatever the run's own outcome was.")]
    Verify(Verifying),

    /// Go on with an interrupted run, with its recorded values and target
    #[command(after_help = format!("Example:\n  runbooks resume k3f9\n\n{EXIT_CODES}"))]
    Resume(TakingUp),

    /// Undo the writes of a run that did not succeed, newest first
    #[command(after_help = format!("\
Example:
  runbooks undo k3f9

A run that has only stopped is ended first. The undoing is a run of its own.

{EXIT_CODES}"))]
    Undo(TakingUp),
    /// End a run, stopping its command if one is in flight
    #[command(after_help = "Example:\n  runbooks abort k3f9 --reason 'failing over instead'")]
    Abort {
        /// The run's id, or the start of it
        run: String,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        person: Person,
        /// Why, for the report
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        format: Format,
    },

    /// Approve the step that a run is waiting at
    #[command(after_help = "\
Examples:
  runbooks approve k3f9
  runbooks approve k3f9 --as dana --gate sha256:… --key ~/.ssh/id_ed25519")]
    Approve(Deciding),

    /// Deny the step that a run is waiting at, which ends the run
    #[command(after_help = "Example:\n  runbooks deny k3f9 --reason 'the replica is coming back'")]
    Deny {
        #[command(flatten)]
        deciding: Deciding,
        /// Why, for the report
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },

    /// Say how a step went: one in doubt, one that stopped the run, or a manual one
    #[command(after_help = "\
Examples:
  runbooks resolve k3f9 --outcome success --reason 'the slot is gone'
  runbooks resolve k3f9 --outcome success --reason done --set ticket=OPS-12
  runbooks resolve k3f9 --choose 2")]
    Resolve {
        #[command(flatten)]
        deciding: Deciding,
        #[command(flatten)]
        resolution: Resolution,
    },

    /// For an agent: have the current step carried out, or say that you have finished yours
    #[command(after_help = "\
Examples:
  runbooks step
  runbooks step --set cause='the disk is full'
  runbooks step --failed 'the logs are gone'
  runbooks step --run 'kubectl get pods'

It answers within a minute. Repeat it to go on waiting. `--run` waits until its command has ended,
and exits 1 if that was denied or failed.

Exit codes:
  0  the run goes on, or it ended at `success`
  1  it ended at another terminal, or what you said was not accepted
  2  wrong usage
  3  no supervisor answers
  4  the run is incomplete")]
    Step(Stepping),

    /// For Claude Code, Codex or Gemini CLI: have the supervisor judge a tool call
    #[command(after_help = "\
Example:
  runbooks hook install --settings .claude/settings.local.json

It reads the client's JSON on stdin. It permits with exit 0 and no output, and denies with exit 2
and the reason on stderr. Anything that goes wrong is a denial.")]
    Hook(Hooking),

    /// Manage whose signatures you trust, on decisions and on reviews
    #[command(subcommand)]
    Approver(Approver),

    /// Serve the catalog, a run and a catalog's tools to an MCP client
    #[command(after_help = "\
Examples:
  runbooks mcp --socket /tmp/run.sock
  runbooks mcp --socket /tmp/run.sock --catalog . --listen 127.0.0.1:0

With --catalog DIR, it also starts and proxies the servers in DIR/tools.")]
    Mcp(McpRequest),

    /// Tell what this machine can enforce, and how to get more
    #[command(after_help = "\
Example:
  runbooks doctor

Exits 1 if something would stop a run, or keeps an installed hook from running. A machine that can
only give P2 is not an error.")]
    Doctor(Format),

    #[command(flatten)]
    Catalog(CatalogCommand),

    /// Serve a catalog's site, and run its runbooks and Runners unattended
    #[command(
        after_help = "Examples:\n  runbooks serve --catalog .\n  runbooks serve --catalog . --listen 0.0.0.0:8080 --database postgres://runbooks@db/runbooks"
    )]
    Serve(Serving),

    /// Manage the tokens with which people sign in to the service
    #[command(subcommand)]
    Token(TokenCommand),

    /// Copy the SQLite journal, even while it is in use
    #[command(after_help = "Example:\n  runbooks backup /var/backups/runbooks.db")]
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
        /// sqlite:FILE [default: the home's own journal]
        #[arg(long, value_name = "URL", env = "RUNBOOKS_DATABASE", hide_env_values = true)]
        database: Option<String>,
    },

    /// Print a script that completes commands and flags in your shell
    #[command(after_help = "\
Examples:
  runbooks completions bash > ~/.local/share/bash-completion/completions/runbooks
  runbooks completions fish > ~/.config/fish/completions/runbooks.fish
  runbooks completions zsh > ~/.zfunc/_runbooks")]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },

    /// Print the man page, which has every command
    #[command(after_help = "\
Examples:
  runbooks man | man -l -
  runbooks man > ~/.local/share/man/man1/runbooks.1")]
    Man,
}

// A run that has stopped, to resume or to undo. A doc comment here would go into the help.
#[derive(clap::Args)]
pub(crate) struct TakingUp {
    /// The run's id, or the start of it
    pub(crate) run: String,
    /// A variable that is meant to differ from when the run started, such as a renewed credential
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(crate) changed: Vec<String>,
    #[command(flatten)]
    pub(crate) place: Place,
    #[command(flatten)]
    pub(crate) person: Person,
    #[command(flatten)]
    pub(crate) following: Following,
}
