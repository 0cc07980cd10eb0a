//! What runs inside a Sandbox. It is trusted no more than the agent: the supervisor decides.
//! Here "the Gateway" is all that lies behind the door, which is the one way out.
//!
//! Internal to `runbooks`: nothing here is a stable API.

#![forbid(unsafe_code)]

mod builtin;
mod client;
mod harness;
pub mod mcp;
pub mod protocol;
pub mod step;

use std::env;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use runbooks_sandbox::inside::{GATEWAY, WORK};

use self::client::Client;
use crate::protocol::{Assignment, Worker};

/// Does the Gateway's assignment if this process was started for that, and gives the exit code.
pub fn serve_if_inside() -> Option<ExitCode> {
    (env::args_os().nth(1)? == protocol::INSIDE).then(|| {
        serve().unwrap_or_else(|why| {
            let _ = writeln!(io::stderr(), "error: {why}");
            ExitCode::FAILURE
        })
    })
}

fn serve() -> Result<ExitCode, Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        let client = Client::new()?;
        let assignment: Assignment = client.get(protocol::ASSIGNMENT).await?;
        Ok(match &assignment.worker {
            Worker::Builtin { model } => builtin::work(&client, &assignment, model).await,
            Worker::ClaudeCode { .. } | Worker::Contained { .. } => {
                harness::work(&client, &assignment).await
            }
        })
    });
    // A read of a named pipe that the agent made would otherwise be waited for.
    runtime.shutdown_background();
    ended
}
