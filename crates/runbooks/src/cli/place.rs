//! The flags that say where the runs are.

use std::path::PathBuf;

use clap::Args;

/// A journal, or a service that has one.
#[derive(Args)]
pub(crate) struct Place {
    #[command(flatten)]
    pub(crate) store: Store,
    #[command(flatten)]
    pub(crate) reach: Reach,
}

#[derive(Args)]
pub(crate) struct Reach {
    /// Work through this service, with the token in RUNBOOKS_TOKEN or --token-file
    #[arg(long, value_name = "URL", env = "RUNBOOKS_SERVER", hide_env_values = true)]
    pub(crate) server: Option<String>,
    /// A file that holds your token for --server
    #[arg(long, value_name = "FILE", requires = "server")]
    pub(crate) token_file: Option<PathBuf>,
}

// As `Reach`, for what must never go to a service because a variable happens to be set.
#[derive(Args)]
pub(crate) struct Service {
    /// Have this service run it, with the token in RUNBOOKS_TOKEN or --token-file
    #[arg(long, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// A file that holds your token for --server
    #[arg(long, value_name = "FILE", requires = "server")]
    pub(crate) token_file: Option<PathBuf>,
}

/// Where runs are kept.
#[derive(Args, Clone, Default)]
pub(crate) struct Store {
    /// A journal that a team shares: postgres://USER@HOST/DATABASE [default: the home's own]
    #[arg(long, value_name = "URL", env = "RUNBOOKS_DATABASE", hide_env_values = true)]
    pub(crate) database: Option<String>,
}
