//! `supervise`: owning a run that an agent works through.

mod client;

use std::path::{Path, PathBuf};

use runbooks_agent::contain::Client;
use runbooks_agent::launch::ClientCommand;
use runbooks_agent::socket::Server;
use runbooks_record::{Code, Profile, text};
use runbooks_runtime::{Adapter, Agent, Desk, Follower};
use runbooks_supervisor::report::Report;
use tempfile::TempDir;

use super::load::{Loaded, Refused};
use super::run::Terminal;
use crate::cli::{Following, RunRequest, Supervising};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn supervise(
    request: &RunRequest,
    following: &Following,
    supervising: &Supervising,
) -> Result<Exit, Failure> {
    let agent =
        supervising.agent.split_first().map(|(name, rest)| ClientCommand::recognise(name, rest));
    let agent = agent.transpose().map_err(|why| why.coded(Code::Usage))?;
    let report = match Loaded::new(request) {
        Err(refused) => refused.report(request, None),
        Ok(loaded) => match &agent {
            _ if let Some(command) =
                supervising.agent.split_first().filter(|_| supervising.contain) =>
            {
                contain(&loaded, request, following, command)
            }
            Some(agent) => client::launch(&loaded, request, following, supervising, agent),
            None => listen(&loaded, request, following, supervising.socket.as_deref()),
        }
        .unwrap_or_else(|refused| refused.report(request, Some(&loaded))),
    };
    // No hook has proved anything for a run that never began.
    let profile = if report.run.is_none() { Profile::P1 } else { report.profile };
    let report = Report { profile, ..report };
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}

/// The agent is in a Sandbox, and the terminal stays the operator's.
fn contain(
    loaded: &Loaded,
    request: &RunRequest,
    following: &Following,
    (program, arguments): (&String, &[String]),
) -> Result<Report, Refused> {
    let terminal = Terminal::open(following, request.terms.person.name())?;
    let agent =
        Agent::Contained(Box::new(Client::find(program, arguments, loaded.runs.environment())?));
    let preflight = loaded.preflight(request, &request.terms.params, Follower::Contained)?;
    let held = loaded.runs.start(preflight.pass().map_err(Refused)?)?;
    Ok(terminal.follow(&loaded.runs, &loaded.policy, held, Some(agent)))
}

/// With no client of our own launching, nothing shows that every call reaches us.
pub(super) fn unproven() -> Adapter {
    Adapter {
        profile: Profile::P1,
        limit: "MCP, and a hook that `supervise` did not install, see only some of an agent's calls; use `runbooks run`, or `runbooks supervise REF -- claude`".into(),
    }
}

fn listen(
    loaded: &Loaded,
    request: &RunRequest,
    following: &Following,
    socket: Option<&Path>,
) -> Result<Report, Refused> {
    let terminal = Terminal::open(following, request.terms.person.name())?;
    let start = loaded
        .preflight(request, &request.terms.params, Follower::Agent(unproven()))?
        .pass()
        .map_err(Refused)?;
    let folder = private_folder()?;
    let socket = socket.map_or_else(|| folder.path().join("socket"), PathBuf::from);
    let (desk, inbox) = Desk::new();
    let _server = open(&socket, desk, String::new())?;
    let held = loaded.runs.start(start)?;
    let mut page = Page::stderr();
    page.span(Tone::Strong, "Listening. ");
    page.span(
        Tone::Plain,
        &format!(
            "Start the agent with RUNBOOKS_SOCKET={}",
            text::shell_word(&socket.to_string_lossy())
        ),
    );
    page.blank().blank().print();
    Ok(terminal.follow(
        &loaded.runs,
        &loaded.policy,
        held,
        Some(Agent::Running { inbox, stays: false }),
    ))
}

/// Not under `RUNBOOKS_HOME`, which is off limits to the agent and may be too long for a socket.
pub(super) fn private_folder() -> Result<TempDir, Failure> {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::Builder::new()
        .prefix("runbooks-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir();
    folder.map_err(|why| {
        Failure::new(
            Code::Socket,
            format!("cannot make a folder for the socket: {why}"),
            "check TMPDIR",
        )
    })
}

pub(super) fn open(socket: &Path, desk: Desk, token: String) -> Result<Server, Failure> {
    Server::listen(socket, desk, token).map_err(|why| {
        let fix = "give `--socket` a path that is free, in a folder that exists, and under 100 bytes long";
        Failure::new(Code::Socket, format!("cannot listen at {}: {why}", socket.display()), fix)
    })
}
