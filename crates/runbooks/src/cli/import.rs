//! The flags of `import`.

use std::path::PathBuf;

use clap::Args;

use super::Format;

#[derive(Args)]
pub(crate) struct Importing {
    /// A Markdown file, or a folder of them. With only --review, a draft or a catalog of them
    #[arg(value_name = "FILE.md|DIR")]
    pub(crate) path: PathBuf,
    /// Write each draft into this catalog's source tree. Nothing is ever overwritten
    #[arg(long, value_name = "TREE")]
    pub(crate) out: Option<PathBuf>,
    /// The drafts' publisher
    #[arg(long, value_name = "NAME", default_value = "imported")]
    pub(crate) publisher: String,
    /// Where the page's Markdown is served, or the folder's [default: its path]
    #[arg(long, value_name = "URL", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) url: Option<String>,
    /// Go through each draft's open questions at the terminal, and remove `draft` when none is left
    #[arg(long, conflicts_with = "json")]
    pub(crate) review: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}
