//! The flags of `approve`, `deny` and `resolve`, and the commands for approvers.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use runbooks_record::Digest;
use runbooks_supervisor::Reported;

use super::{Format, Person, Place, assignment};

#[derive(Args)]
pub(crate) struct Deciding {
    /// The run's id, or the start of it
    pub(crate) run: String,
    #[command(flatten)]
    pub(crate) place: Place,
    #[command(flatten)]
    pub(crate) person: Person,
    /// The gate that you have looked at, or all of a set. Without it, the gate is shown and you are asked
    #[arg(long, value_name = "DIGEST", value_delimiter = ',')]
    pub(crate) gate: Vec<Digest>,
    /// Sign with this SSH key, or with ssh-agent if it is a .pub file
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// Decide nothing; print the text to sign with `ssh-keygen -Y sign -n runbooks-decision`
    #[arg(long, requires = "gate", conflicts_with_all = ["key", "signature", "json"])]
    pub(crate) statement: bool,
    /// A signature of the text that --statement prints
    #[arg(long, value_name = "FILE", requires = "gate", conflicts_with = "key")]
    pub(crate) signature: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Resolution {
    /// What the step did
    #[arg(
        long,
        value_name = "success|failed",
        required_unless_present = "choose",
        requires = "reason"
    )]
    pub(crate) outcome: Option<Reported>,
    /// How you know, for the report
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) reason: Option<String>,
    /// Give a value that the step captures
    #[arg(long, value_name = "K=V", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Pick an option of a `choose` step, by number or label
    #[arg(long, value_name = "OPTION", conflicts_with_all = ["outcome", "set"])]
    pub(crate) choose: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Approver {
    /// Enrol an SSH public key. Runs that have already started do not see it
    #[command(after_help = "Example:\n  runbooks approver add dana ~/.ssh/id_ed25519.pub")]
    Add {
        /// The name that the key's owner gives with --as
        name: String,
        #[arg(value_name = "KEY.pub")]
        key: PathBuf,
    },
}
