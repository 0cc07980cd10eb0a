//! The agent's socket: one line of JSON each way on each connection.
//!
//! [`Request`] is everything that an agent can say. None of it approves, resolves or skips.

mod client;
mod server;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

pub use client::Socket;
use runbooks_record::{json, limits};
use runbooks_supervisor::{Briefing, CallOutcome, Finish, Tool, ToolCall};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use server::Server;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    /// A hook has started. `token` shows that it is the one that `supervise` installed.
    Hello {
        token: String,
    },
    Status,
    /// Whether the run still needs the agent. Unlike `Status`, it does not count as a briefing.
    IsOpen,
    Step(Finish),
    Propose(ToolCall),
    /// `Hello` and then `Propose`, in one round trip.
    Introduce {
        token: String,
        call: ToolCall,
    },
    Ended {
        id: String,
        made: Option<Tool>,
        outcome: CallOutcome,
        said: Option<String>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Yes,
    No(String),
    Briefing(Box<Briefing>),
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = Vec::new();
    BufReader::new(stream.take(limits::MESSAGE_BYTES as u64 + 1)).read_until(b'\n', &mut line)?;
    if line.len() > limits::MESSAGE_BYTES {
        return Err(io::Error::other("the message is past the limit of 32 MiB"));
    }
    Ok(json::read(&line)?)
}
