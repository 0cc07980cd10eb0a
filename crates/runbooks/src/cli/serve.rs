//! The service's flags.

use std::path::PathBuf;

use clap::Args;
use runbooks_record::Period;

#[derive(Args)]
pub(crate) struct Serving {
    /// A source tree, which is followed as it changes, or a folder that `build` wrote [default: .]
    #[arg(long, value_name = "DIR")]
    pub(crate) catalog: Option<PathBuf>,
    /// Also take the runs of the runbooks that the policy gives to this pool; repeat it for more
    #[arg(long = "pool", value_name = "NAME", value_parser = runbooks_record::runner::slug)]
    pub(crate) pools: Vec<String>,
    /// HOST:PORT; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub(crate) listen: String,
    /// For many nodes: postgres://USER@HOST/DATABASE [default: the home's own journal]
    #[arg(long, value_name = "URL", env = "RUNBOOKS_DATABASE", hide_env_values = true)]
    pub(crate) database: Option<String>,
    /// How many runbooks this node works on at once, and as many Runners. One at a gate does not count
    #[arg(long, value_name = "N", default_value = "16")]
    pub(crate) workers: u16,
    /// How long steps in flight may go on once the node is told to stop
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = Period::timeout)]
    pub(crate) grace: Period,
}
