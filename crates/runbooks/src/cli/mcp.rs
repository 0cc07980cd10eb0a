//! The flags of `mcp`.

use std::path::PathBuf;

use clap::Args;

use super::Catalogs;

#[derive(Args)]
pub(crate) struct McpRequest {
    /// Where `supervise` listens
    #[arg(long, value_name = "PATH", env = "RUNBOOKS_SOCKET", hide_env_values = true)]
    pub(crate) socket: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) catalogs: Catalogs,
    /// Have this service run what the agent asks for, with the token in RUNBOOKS_TOKEN
    #[arg(long, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// Serve HTTP on this loopback HOST:PORT instead of stdio; port 0 picks a free one
    #[arg(long, value_name = "ADDR")]
    pub(crate) listen: Option<String>,
    /// Holds the bearer token for HTTP [default: RUNBOOKS_MCP_TOKEN, or a new one]
    #[arg(long, value_name = "FILE", requires = "listen")]
    pub(crate) token_file: Option<PathBuf>,
}
