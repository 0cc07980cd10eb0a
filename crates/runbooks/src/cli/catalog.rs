//! The commands for writing, publishing and finding runbooks.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use runbooks_record::runner::ReviewStatus;
use runbooks_record::{Digest, Grant};

use super::{Format, Person, assignment};

#[derive(Subcommand)]
pub(crate) enum CatalogCommand {
    /// Find runbooks, Runners and skills in the built-in catalog and the others that you name
    #[command(
        after_help = "Examples:\n  runbooks search PostgresqlUnusedReplicationSlot\n  runbooks search no space left on device\n  runbooks search --runnable --catalog https://runbooks.example"
    )]
    Search {
        /// An alert's name, an error message or a symptom
        words: Vec<String>,
        /// Keep only those whose every capability is allowed
        #[arg(long)]
        runnable: bool,
        /// With --runnable, count this capability as allowed too
        #[arg(long, value_name = "CAP", value_delimiter = ',', requires = "runnable")]
        allow: Vec<Grant>,
        #[command(flatten)]
        catalogs: Catalogs,
        #[command(flatten)]
        format: Format,
    },

    /// Show a runbook, with its trust as computed here
    #[command(after_help = "Example:\n  runbooks show std/old-logs-reclaim@1.0.0")]
    Show {
        #[command(flatten)]
        wanted: Wanted,
        #[command(flatten)]
        format: Format,
    },

    /// Verify a runbook and keep it, with those that it uses, for running offline
    #[command(
        after_help = "Example:\n  runbooks fetch platform/restart-worker@1.0.0 --catalog https://runbooks.example"
    )]
    Fetch {
        #[command(flatten)]
        wanted: Wanted,
        #[command(flatten)]
        format: Format,
    },

    /// Start a catalog repository, with its CI workflow and pre-commit hook
    #[command(after_help = "Example:\n  runbooks init ops\n\nIt never overwrites a file.")]
    Init {
        /// The folder; it is created if need be
        #[arg(default_value = ".")]
        dir: PathBuf,
    },

    /// Start a runbook, a trigger or a Runner in a catalog's source tree
    #[command(
        after_help = "Examples:\n  runbooks new platform/restart-worker\n  runbooks new trigger disk-filling\n  runbooks new runner release-notes-drafter"
    )]
    New {
        /// A runbook's name, or the word `trigger` or `runner`
        #[arg(value_name = "PUBLISHER/SLUG")]
        name: String,
        /// After `trigger` or `runner`, its name
        slug: Option<String>,
        /// The source tree; it is created if need be
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
    },

    /// Check runbooks, triggers, Runners or a whole catalog, and show every finding with its fix
    #[command(
        after_help = "Examples:\n  runbooks validate runbook.yaml\n  runbooks validate .\n\nExits 1 if there is an error."
    )]
    Validate {
        /// A file, the folder of a runbook, Runner or skill, or a catalog
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// First write the capabilities that steps lack into each working copy
        #[arg(long)]
        fix: bool,
        #[command(flatten)]
        catalogs: Catalogs,
        /// How to write the findings
        #[arg(
            long = "format",
            value_name = "FORMAT",
            default_value = "text",
            conflicts_with = "json"
        )]
        layout: FindingsFormat,
        #[command(flatten)]
        format: Format,
    },

    /// Compare two runbooks, triggers, Runners or catalogs, leading with what a reviewer must not miss
    #[command(after_help = "\
Examples:
  runbooks diff platform/restart-worker@1.0.0 runbooks/platform/restart-worker --catalog .
  runbooks diff origin/main . --format markdown
  runbooks diff HEAD:runners/triage runners/triage

Exits 0 if it could compare them, and 2 if not.")]
    Diff(Comparing),

    /// Look for prompt injection in any text file
    #[command(
        after_help = "Example:\n  runbooks screen wiki/*.md\n\nExits 1 if there is an error."
    )]
    Screen {
        #[arg(required = true, value_name = "FILE")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
    },

    /// Freeze a working copy as a version that never changes
    #[command(
        after_help = "Examples:\n  runbooks publish runbooks/platform/restart-worker\n  runbooks publish ."
    )]
    Publish {
        /// A runbook's folder, or a catalog for all that are new. Drafts are left out
        path: PathBuf,
        #[command(flatten)]
        format: Format,
    },

    /// Keep a published version from running, and say why
    #[command(
        after_help = "Example:\n  runbooks withdraw platform/restart-worker@1.0.0 --reason 'it restarts every worker at once'"
    )]
    Withdraw {
        /// publisher/slug@version
        #[arg(value_name = "REF")]
        reference: String,
        /// What is wrong with it, for whoever tries to run it
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// The source tree
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
    },

    /// Sign a runbook's content hash, or record the security review of a trigger or a Runner
    #[command(
        after_help = "Examples:\n  runbooks review runbooks/platform/restart-worker --as dana --key ~/.ssh/id_ed25519\n  runbooks review runners/release-notes-drafter"
    )]
    Review(Reviewing),

    /// See whether the documents that runbooks were written from have changed
    #[command(
        after_help = "Example:\n  runbooks upstream .\n\nExits 1 if a document could not be reached."
    )]
    Upstream {
        /// A runbook's folder, or a catalog
        #[arg(default_value = ".")]
        path: PathBuf,
        #[command(flatten)]
        format: Format,
    },

    /// Build a catalog's published versions into files for any static host
    #[command(after_help = "Example:\n  runbooks build . --out public")]
    Build {
        /// The source tree
        dir: PathBuf,
        /// The folder to write; it is replaced whole
        #[arg(long, value_name = "OUT")]
        out: PathBuf,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub(crate) struct Comparing {
    /// The earlier side: publisher/slug@version, a file, a folder, or in git, REV or REV:path
    #[arg(value_name = "A")]
    pub(crate) before: String,
    /// The later side, in any of those forms
    #[arg(value_name = "B")]
    pub(crate) after: String,
    /// Exit 1 if B is not valid, or if there is anything that a reviewer must not miss
    #[arg(long)]
    pub(crate) exit_code: bool,
    #[command(flatten)]
    pub(crate) catalogs: Catalogs,
    /// How to write the comparison
    #[arg(long = "format", value_name = "FORMAT", default_value = "text", conflicts_with = "json")]
    pub(crate) layout: DiffFormat,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DiffFormat {
    Text,
    Markdown,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum FindingsFormat {
    Text,
    Sarif,
    Github,
}

/// Which record, and where to look for it.
#[derive(Args)]
pub(crate) struct Wanted {
    /// publisher/slug@version, or a file
    #[arg(value_name = "REF")]
    pub(crate) reference: String,
    /// Refuse unless the record has this content hash
    #[arg(long, value_name = "HASH")]
    pub(crate) expect_hash: Option<Digest>,
    #[command(flatten)]
    pub(crate) catalogs: Catalogs,
}

#[derive(Args, Clone, Default)]
pub(crate) struct Catalogs {
    /// Look in this catalog instead of the policy's. It never supplies `std`
    #[arg(long, value_name = "URL|DIR")]
    pub(crate) catalog: Option<String>,
    /// Use the cache, and leave the network alone
    #[arg(long)]
    pub(crate) offline: bool,
}

#[derive(Args)]
pub(crate) struct Reviewing {
    /// A runbook's folder, for its working copy, or one of its published versions; or a trigger,
    /// Runner, skill, agent or command
    pub(crate) path: PathBuf,
    /// The verdict on a trigger, Runner, skill, agent or command [default: passed]
    #[arg(long, value_parser = PossibleValuesParser::new(["passed", "failed", "requested"]).try_map(|word| word.parse::<ReviewStatus>()))]
    pub(crate) status: Option<ReviewStatus>,
    #[command(flatten)]
    pub(crate) person: Person,
    /// Sign with this SSH key, or with ssh-agent if it is a .pub file
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// Overrule a screening rule for this content
    #[arg(long, value_name = "RULE=REASON", value_parser = assignment)]
    pub(crate) waive: Vec<(String, String)>,
    /// Sign only if the content has this hash
    #[arg(long, value_name = "HASH")]
    pub(crate) expect_hash: Option<Digest>,
    #[command(flatten)]
    pub(crate) format: Format,
}
