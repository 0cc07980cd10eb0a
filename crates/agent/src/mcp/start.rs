//! `start_runbook` and `check_run`. Neither takes a right, a flag or a file.

use std::sync::{Mutex, PoisonError};

use rmcp::model::{JsonObject, Tool};
use runbooks_gateway::delimit;
use runbooks_guest::mcp::{Answer, briefing, reading_tool, schema, success};
use runbooks_record::{Problem, Reference};
use runbooks_supervisor::report::Outcome;
use runbooks_supervisor::{Run, State};
use serde::Deserialize;
use serde_json::json;

use super::untrusted;
use crate::result;
use crate::socket::Socket;

/// Where an agent's runs are started: by a service, or on this machine.
pub trait Starter: Send + Sync {
    fn start(
        &self,
        reference: &Reference,
        params: &[(String, String)],
    ) -> Result<Started, Vec<Problem>>;

    fn service(&self) -> Option<&dyn Follow> {
        None
    }
}

pub trait Follow {
    /// Waits a while for one of the service's runs to need a person or to end.
    fn follow(&self, run: &str, is_new: bool) -> Result<Standing, Problem>;
}

pub struct Standing {
    pub run: Run,
    /// See [`Account`](runbooks_runtime::Account).
    pub account: String,
    /// Its address in the console.
    pub page: String,
    pub no_node: Option<String>,
}

pub enum Started {
    /// The agent works through it at this socket.
    Here(Socket),
    /// The service does, and this is its id.
    Served(String),
    /// The service gave no answer, and may have started it.
    Unknown(Problem),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Start {
    #[serde(rename = "ref")]
    reference: String,
    #[serde(default)]
    params: JsonObject,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    run: String,
}

pub(super) fn tools(starter: &dyn Starter) -> impl Iterator<Item = Tool> + use<> {
    let about = match starter.service().is_some() {
        true => {
            "Ask the service to run a runbook. It may change real systems. A person decides its gates."
        }
        false => {
            "Start a runbook here, with the rights that the operator's policy gives. Then call `run_step`."
        }
    };
    let properties = json!({
        "ref": {"type": "string", "description": "PUBLISHER/SLUG@VERSION."},
        "params": {"type": "object", "description": "A value for each of its parameters that needs one."},
    });
    let check = reading_tool(
        "check_run",
        "Wait up to 45 seconds for a run of the service to move on, and say how it stands.",
        json!({"run": {"type": "string", "description": "The run's id."}}),
        &["run"],
    );
    [Tool::new("start_runbook", about, schema(properties, &["ref"]))]
        .into_iter()
        .chain(starter.service().is_some().then_some(check))
}

pub(super) fn start(starter: &dyn Starter, socket: &Mutex<Option<Socket>>, asked: Start) -> Answer {
    // Held throughout, so that two calls do not both find that there is no run.
    let mut socket = socket.lock().unwrap_or_else(PoisonError::into_inner);
    // A second run would be a way round the rights of the current step.
    if socket.as_ref().is_some_and(|it| it.is_open().is_ok()) {
        return Err("A run is under way here, so no other is started. Call `current_step`.".into());
    }
    let reference = asked.reference.parse().map_err(|why| refused(&[why]))?;
    let params = runbooks_record::assignments(asked.params).map_err(|why| refused(&[why]))?;
    match starter.start(&reference, &params).map_err(|obstacles| refused(&obstacles))? {
        Started::Here(new) => socket.insert(new).status().map(briefing),
        Started::Unknown(why) => Err(format!(
            "The run may have started, so do not start it again. Tell the operator:\n{}",
            delimit("service", &why.to_string())
        )),
        Started::Served(run) => {
            drop(socket);
            follow(starter, &run, true)
                .map_err(|why| format!("Run {run} has started; do not start it again. {why}"))
        }
    }
}

pub(super) fn check(starter: &dyn Starter, Check { run }: Check) -> Answer {
    follow(starter, &run, false)
}

fn follow(starter: &dyn Starter, run: &str, is_new: bool) -> Answer {
    let unread =
        |why: Problem| format!("The run cannot be read:\n{}", delimit("service", &why.to_string()));
    let service = starter.service().ok_or("There is no service. Call `current_step`.")?;
    let Standing { run, account, page, no_node } = service.follow(run, is_new).map_err(unread)?;
    let advice = match run.state() {
        State::Ended if run.outcome() == Outcome::Success => "has succeeded".into(),
        State::Ended => format!("has ended, and not with success: {}", run.outcome()),
        _ if let Some(why) = no_node => format!("cannot go on: {why}. Tell the operator"),
        State::Running => "is still running. Call `check_run` to wait for it".into(),
        _ => format!(
            "is waiting for a person, which you cannot stand in for. Send them to {page}, and call `check_run` to wait"
        ),
    };
    Ok(untrusted(success(format!(
        "Run {} {advice}.\n{}",
        run.start().run,
        result::for_model("run", &account)
    ))))
}

fn refused(obstacles: &[Problem]) -> String {
    let causes = Problem::lines(obstacles);
    format!(
        "The run was refused, and nothing ran. You may mend `ref` and `params`; all else is for the operator.\n{}",
        delimit("supervisor", &causes)
    )
}
