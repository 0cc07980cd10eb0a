//! The flags of `report`, `export` and `verify`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use runbooks_record::Digest;

use super::{Format, Place, name};

#[derive(Args)]
pub(crate) struct Reporting {
    /// The run's id, or the start of it
    pub(crate) run: String,
    #[command(flatten)]
    pub(crate) place: Place,
    /// Also show the output that the journal kept
    #[arg(long, conflicts_with = "json")]
    pub(crate) output: bool,
    /// How to lay it out
    #[arg(long = "format", value_name = "FORMAT", default_value = "text", conflicts_with = "json")]
    pub(crate) layout: ReportLayout,
    /// Write the files that a Runner's run has kept, and its memory, into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "receipt")]
    pub(crate) files: Option<PathBuf>,
    /// Print a file for `runbooks verify`. It holds the run's output and environment
    #[arg(long, conflicts_with_all = ["output", "layout"])]
    pub(crate) receipt: bool,
    /// Seal the receipt with this SSH key, or with ssh-agent if it is a .pub file
    #[arg(long, value_name = "FILE", requires = "receipt", conflicts_with_all = ["output", "layout"])]
    pub(crate) key: Option<PathBuf>,
    /// The name on the seal [default: the account's]
    #[arg(long = "as", value_name = "NAME", value_parser = name, requires = "key", conflicts_with_all = ["output", "layout"])]
    pub(crate) name: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ReportLayout {
    Text,
    Markdown,
}

#[derive(Args)]
pub(crate) struct Verifying {
    /// What `report RUN --receipt` printed
    pub(crate) file: PathBuf,
    /// Your own allowed_signers. Every approval must be signed by one of them, or be under their seal
    #[arg(long, value_name = "FILE")]
    pub(crate) signers: Option<PathBuf>,
    /// Fail unless this is the runbook's content hash
    #[arg(long, value_name = "HASH")]
    pub(crate) expect_hash: Option<Digest>,
    /// Fail unless this is the hash of the last entry, as `report` showed it
    #[arg(long, value_name = "HASH")]
    pub(crate) expect_head: Option<Digest>,
    /// Fail unless this one of your signers has sealed it
    #[arg(long, value_name = "NAME", value_parser = name, requires = "signers")]
    pub(crate) expect_seal: Option<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Exporting {
    /// Runs that started at or after this: a date, taken in UTC, or a time such as 2026-01-31T09:00:00+01:00
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub(crate) since: Option<Timestamp>,
    /// Runs that started before this, so a date leaves its own day out
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    pub(crate) until: Option<Timestamp>,
    /// Only the runs of this Runner or trigger
    #[arg(long, value_name = "NAME")]
    pub(crate) runner: Option<String>,
    #[command(flatten)]
    pub(crate) place: Place,
}

fn moment(typed: &str) -> Result<Timestamp, &'static str> {
    let with_time =
        if typed.len() == "2026-01-31".len() { format!("{typed}T00:00:00Z") } else { typed.into() };
    with_time.parse().map_err(|_| "write a date such as 2026-01-31, or a time with its zone, such as 2026-01-31T09:00:00Z")
}
