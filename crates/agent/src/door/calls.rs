//! An agent's calls at the door: proposed, then made, then reported.

use std::sync::Arc;

use axum::extract::{Extension, State};
use runbooks_gateway::{Answer, Fate, Route};
use runbooks_guest::protocol::{OwnCall, OwnResult, RUN_COMMAND, ToolReply, ToolRequest, Worker};
use runbooks_record::{Risk, limits, text};
use runbooks_store::random_word;
use runbooks_supervisor::{CallOutcome, CallPermit, Exit, Tool, ToolCall};
use serde_json::{Map, Value};
use tokio::sync::SemaphorePermit;

use super::Shared;
use super::request::{Here, Json, Room};
use crate::result;

pub(super) async fn own(State(shared): Here, Json(call): Json<OwnCall>) -> Json<ToolReply> {
    let noted =
        shared.propose(Tool::Own { text: call.text }).await.map(|permit| permit.id().to_owned());
    shared.own_calls.lock().await.extend(noted.clone());
    Json(noted.into())
}

pub(super) async fn own_ended(
    State(shared): Here,
    Json(ended): Json<OwnResult>,
) -> Json<ToolReply> {
    let OwnResult { id, reply: ToolReply { text, is_error } } = ended;
    // The agent speaks only for what it did inside, and never for a call that went out.
    let is_own = shared.own_calls.lock().await.remove(&id);
    if is_own {
        let outcome = if is_error { CallOutcome::Failed } else { CallOutcome::Done };
        shared.behind.desk.read_ended(id, outcome, result::start(&text).into());
    }
    Json(Ok(String::new()).into())
}

pub(super) async fn tool(
    State(shared): Here,
    Extension(room): Extension<Room>,
    Json(request): Json<ToolRequest>,
) -> Json<ToolReply> {
    // A task of its own, so that a call is seen out even if the agent hangs up.
    let answer = tokio::spawn(async move {
        let _room = room;
        answer(shared, request).await
    })
    .await;
    Json(answer.unwrap_or_else(|why| Err(why.to_string())).into())
}

async fn answer(shared: Arc<Shared>, request: ToolRequest) -> Result<String, String> {
    let ToolRequest { name, arguments } = request;
    let is_contained = matches!(shared.behind.assignment.worker, Worker::Contained { .. });
    match (shared.behind.gateway.route(&name), arguments) {
        (Some(route), Value::Object(arguments)) if route.is_runbook() => {
            run_runbook(&shared, route, &arguments).await
        }
        (Some(route), Value::Object(arguments)) => call(&shared, route, arguments).await,
        (None, arguments) if is_contained && name == RUN_COMMAND => {
            let command = arguments["command"].as_str().ok_or("`command` must be a string")?;
            run_outside(&shared, command.into()).await
        }
        (route, arguments) => {
            let why = match route {
                Some(_) => "a tool's arguments are an object".into(),
                None => format!("the run has no tool `{}`", text::excerpt(&name)),
            };
            shared
                .propose(Tool::Barred { text: format!("{name} {arguments}"), why })
                .await
                .map(|_| String::new())
        }
    }
}

async fn call(
    shared: &Shared,
    route: &Route,
    arguments: Map<String, Value>,
) -> Result<String, String> {
    let writes = route.risk > Risk::ReadOnly;
    let _turn = if writes { Some(shared.writing.lock().await) } else { None };
    let permit = shared.propose(proposal(route, &arguments)).await?;
    let id = permit.id().to_owned();
    let _in_flight = shared.in_flight.read().await;
    // The agent may have gone while its call was at a gate.
    let answer = match shared.tokens.is_closed() {
        true => {
            Answer { text: "its attempt is over".into(), structured: None, fate: Fate::NotMade }
        }
        false => route.answer(permit, arguments).await,
    };
    let (fate, text) = (answer.fate, result::whole(answer));
    let said = result::start(&text).to_owned();
    if writes {
        let ended = move |desk: &runbooks_runtime::Desk| {
            desk.ended(id, None, outcome(fate), Some(said));
            Ok(())
        };
        shared.at_desk(ended).await?;
    } else {
        shared.behind.desk.read_ended(id, outcome(fate), said);
    }
    let text = result::for_model(&route.system, &text);
    if matches!(fate, Fate::Done) { Ok(text) } else { Err(text) }
}

async fn run_runbook(
    shared: &Shared,
    route: &Route,
    arguments: &Map<String, Value>,
) -> Result<String, String> {
    let tool = proposal(route, arguments);
    shared.spend_journal(serde_json::json!(tool).to_string().len())?;
    let (_turn, call) = (shared.writing.lock().await, ToolCall { id: new_id()?, tool, cwd: None });
    let (has_succeeded, account) = shared.at_desk(|desk| desk.run_runbook(call)).await?;
    let text = result::for_model(&route.system, &account);
    if has_succeeded { Ok(text) } else { Err(text) }
}

async fn run_outside(shared: &Shared, command: String) -> Result<String, String> {
    shared.spend_journal(command.len())?;
    let (_turn, id) = (shared.writing.lock().await, new_id()?);
    let seen = shared.at_desk(|desk| desk.carry_out(id, command)).await?;
    let output = result::for_model("output", &format!("{}{}", seen.stdout, seen.stderr));
    match (&seen.exit, &seen.denied[..]) {
        (Exit::Code(0), []) => Ok(output),
        (exit, []) => Err(format!("The command failed: {exit}.\n{output}")),
        (_, denied) => Err(format!(
            "The command tried to start {}, which the step does not declare.\n{output}",
            text::escape_line(&text::shell_line(denied))
        )),
    }
}

impl Shared {
    fn spend_journal(&self, bytes: usize) -> Result<(), String> {
        let room = self
            .journal_room
            .try_acquire_many(1 + (bytes.min(limits::ARGUMENT_BYTES) >> 10) as u32);
        room.map(SemaphorePermit::forget)
            .map_err(|_| "the agent's calls are past the limit of 256 MiB of journal".into())
    }

    async fn propose(&self, tool: Tool) -> Result<CallPermit, String> {
        self.spend_journal(match &tool {
            Tool::Own { text } | Tool::Barred { text, .. } => text.len(),
            tool => serde_json::json!(tool).to_string().len(),
        })?;
        let call = ToolCall { id: new_id()?, tool, cwd: None };

        self.at_desk(|desk| desk.propose_patiently(call)).await
    }
}

fn new_id() -> Result<String, String> {
    random_word(16).map_err(|why| why.to_string())
}

/// A call to `route`, as the supervisor judges it.
pub(crate) fn proposal(route: &Route, arguments: &Map<String, Value>) -> Tool {
    Tool::Gateway {
        system: route.system.clone(),
        scope: route.scope.clone(),
        name: route.name.clone(),
        risk: route.risk,
        max_calls: route.max_calls,
        objection: route.check(arguments).err(),
        // A write is shown, and told from another, by all that it sends.
        arguments: match route.risk {
            runbooks_record::Risk::ReadOnly => arguments.clone().into(),
            _ => route.with_defaults(arguments.clone()).into(),
        },
    }
}

pub(crate) fn outcome(fate: Fate) -> CallOutcome {
    match fate {
        Fate::Done => CallOutcome::Done,
        Fate::Failed => CallOutcome::Failed,
        Fate::NotMade => CallOutcome::NotMade,
        Fate::Unknown => CallOutcome::Unknown,
    }
}
