//! Another's agent as the worker. It knows nothing of sockets or tokens, so we serve it on loopback.

mod claude;
mod hook;
mod relay;
mod tools;
mod transcript;

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use hook::Duty;
use runbooks_record::{limits, text};
use runbooks_sandbox::inside::PATH;
use runbooks_supervisor::Finish;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tools::Tools;

use super::client::Client;
use crate::protocol::{self, Assignment, INTERPRETERS, ToolReply, Worker};

/// A client wants some key. A token would go stale in its environment, so the relay adds that.
const PLACEHOLDER_KEY: &str = "held-by-the-gateway";
const MCP: &str = "/mcp";

enum Ending {
    /// The Gateway has accepted the result that it gave with `finish`.
    Finished,
    /// With the error that its output reported, if any.
    Exited(ExitStatus, Option<String>),
}

pub(super) async fn work(gateway: &Client, assignment: &Assignment) -> ExitCode {
    let (code, failed) = match attend(gateway, assignment).await {
        Ok(Ending::Finished) => return ExitCode::SUCCESS,
        Ok(Ending::Exited(status, error)) => {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            let code = code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1);
            let error = error.or_else(|| (code != 0).then(|| "it gave no reason".into()));
            (code, error.map(|why| format!("Claude Code stopped ({status}): {why}")))
        }
        Err(why) => {
            let why = format!("cannot start the agent: {why}");
            let _ = writeln!(io::stderr(), "error: {}", text::escape(&why));
            (1, Some(why))
        }
    };
    let is_runner = matches!(assignment.worker, Worker::ClaudeCode { .. });
    if is_runner {
        let finish =
            Finish { failed: failed.or(Some(protocol::NO_FINISH.into())), ..Finish::default() };
        let _ = gateway.post::<ToolReply>(protocol::RESULT, &finish).await;
    }
    code.max(is_runner.into()).into()
}

/// Starts the client, and serves it until it is done.
async fn attend(gateway: &Client, assignment: &Assignment) -> Result<Ending, Box<dyn Error>> {
    let (folder, finished) = (tempfile::tempdir()?, Arc::new(Notify::new()));
    let tools = Tools::new(gateway.clone(), assignment, Arc::clone(&finished));
    let url = listen(gateway, tools, Duty::of(assignment)).await?;
    let command = command(assignment, &url, folder.path())?;
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    let exited = async {
        let error = match child.stdout.take() {
            Some(output) => transcript::follow(output).await.err(),
            None => None,
        };
        Ok(Ending::Exited(child.wait().await?, error))
    };
    tokio::select! {
        ending = exited => ending,
        () = finished.notified() => Ok(Ending::Finished),
    }
}

/// Gives the URL. Only what is in this Sandbox can connect, and that can read the token anyway.
async fn listen(gateway: &Client, tools: Tools, duty: Duty) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let router = Router::new()
        .route(protocol::MESSAGES, post(relay::forward))
        .route(protocol::COUNT_TOKENS, post(relay::forward))
        .route(hook::BEFORE_CALL, post(hook::before_call))
        .route(hook::BEFORE_STOP, post(move |State(it), event| hook::before_stop(it, duty, event)))
        .route_service(MCP, tools.into_service())
        .layer(DefaultBodyLimit::max(limits::MESSAGE_BYTES))
        .with_state(gateway.clone());
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}

fn command(assignment: &Assignment, url: &str, folder: &Path) -> Result<Command, Box<dyn Error>> {
    let Assignment { worker, system, task, .. } = assignment;
    let prompt = folder.join("prompt");
    let base = |program: &str, opening: &str| -> io::Result<Command> {
        fs::write(&prompt, opening)?;
        let mut command = Command::new(program);
        command.env("PATH", format!("{INTERPRETERS}:{PATH}")).stdin(Stdio::null());
        command.env("ANTHROPIC_BASE_URL", url);
        command.env("ANTHROPIC_API_KEY", PLACEHOLDER_KEY);
        Ok(command)
    };
    let mut command;
    match worker {
        Worker::Builtin { .. } => return Err("the assignment names no client".into()),
        Worker::ClaudeCode { model, program } => {
            command = base(program, task)?;
            claude::hold_to(&mut command, model);
        }
        Worker::Contained { program, arguments, is_claude } => {
            if !is_claude {
                command = base(program, &format!("{system}\n\n{task}\n"))?;
                command
                    .env("RUNBOOKS_PROMPT", &prompt)
                    .env("RUNBOOKS_MCP_URL", format!("{url}{MCP}"));
                command.args(arguments);
                return Ok(command);
            }
            command = base(program, task)?;
            command.args(arguments);
        }
    }
    claude::equip(&mut command, assignment, url, &prompt, folder)?;
    Ok(command)
}
