//! The commands for Runners.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use runbooks_record::Digest;

use super::{EXIT_CODES, Following, Format, Person, Place, Reach, Terms};

#[derive(Subcommand)]
pub(crate) enum RunnerCommand {
    /// Run a Runner once, in its Sandbox and behind the Gateway
    #[command(after_help = format!("\
Example:
  runbooks runner run release-notes-drafter --catalog . --allow 'gateway:*,cli:*,secret:jira'

The model is reached with ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL, which the Sandbox never sees.
With --server, the service runs it, and this follows the run to its end.

{EXIT_CODES}"))]
    Run {
        /// The name of its folder under runners/
        slug: String,
        /// The source tree that declares it
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        /// Refuse unless the Runner, with all that its review covers, has this hash
        #[arg(long, value_name = "HASH")]
        expect_hash: Option<Digest>,
        #[command(flatten)]
        terms: Terms,
        #[command(flatten)]
        reach: Reach,
        #[command(flatten)]
        following: Following,
    },

    /// List Runners and triggers, with each one's risk and review, and whether it can run
    #[command(
        after_help = "Example:\n  runbooks runner list --server https://runbooks.example.com"
    )]
    List {
        /// The source tree that declares them. A service has its own
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },

    /// Abort a Runner's or a trigger's runs, and refuse new ones until it is started
    #[command(after_help = "\
Examples:
  runbooks runner stop release-notes-drafter --reason 'it is looping'
  runbooks runner stop --all --reason 'a key has leaked'")]
    Stop {
        #[command(flatten)]
        which: Which,
        /// The source tree that declares it, for one that has never run
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        /// Why, for the reports and the list
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        person: Person,
        #[command(flatten)]
        format: Format,
    },

    /// Let a stopped Runner or trigger run again
    #[command(after_help = "Example:\n  runbooks runner start release-notes-drafter")]
    Start {
        #[command(flatten)]
        which: Which,
        /// The source tree that declares it, for one that has never run
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Which {
    /// The name of a Runner or a trigger
    pub(crate) slug: Option<String>,
    /// Every Runner and trigger, also those declared later. A stop by name outlasts this
    #[arg(long)]
    pub(crate) all: bool,
}
