//! What crosses the one socket of a Sandbox: HTTP/1.1 with JSON bodies.
//!
//! Every request carries the current token in [`TOKEN_HEADER`]. A dead token gets 401, and any
//! other refusal has the Messages API's error body. Nothing here approves, resolves or skips.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// These three are in the Gateway's folder. The token's file is replaced as tokens expire.
pub const SOCKET: &str = "socket";
pub const TOKEN: &str = "token";
/// Holds `<name>/SKILL.md` and the files beside it.
pub const SKILLS: &str = "skills";

pub const TOKEN_HEADER: &str = "x-api-key";
/// Tells the door's own refusal from a provider's.
pub const OWN_REFUSAL: &str = "x-runbooks-refusal";

/// GET, giving an [`Assignment`].
pub const ASSIGNMENT: &str = "/assignment";
/// POST: the Messages API. A spent budget is a 403, which is never worth a retry.
pub const MESSAGES: &str = "/v1/messages";
pub const COUNT_TOKENS: &str = "/v1/messages/count_tokens";
/// POST a [`ToolRequest`], giving a [`ToolReply`]. It waits for as long as the call is at a gate.
pub const TOOLS: &str = "/tools";
/// POST an [`OwnCall`] before making it, giving a [`ToolReply`] whose text is its id.
pub const OWN_CALLS: &str = "/own-calls";
/// POST an [`OwnResult`] after making it.
pub const OWN_RESULTS: &str = "/own-results";
/// For a Runner. POST a `Finish`, giving a [`ToolReply`]; once that is no error, exit.
pub const RESULT: &str = "/result";
/// For `supervise --contain`. POST a `Finish`, giving a `Briefing`. GET only looks.
pub const STEP: &str = "/step";

/// The tool with which an agent has the supervisor run `{command}` outside, under `--contain`.
pub const RUN_COMMAND: &str = "run_command";

/// What a Runner's model is told, once, if it stops with no result, and why it has failed after that.
pub const CALL_FINISH: &str = "You have stopped without calling `finish`. Go on, or call it now: \
    with any values if you did the task, or with `failed` and why if you did not.";
pub const NO_FINISH: &str = "the model stopped without calling `finish`, even when asked to";

/// Inside, this leads `PATH`, and holds the interpreter that a script has `env` look for.
pub const INTERPRETERS: &str = "/opt/interpreters";

/// The first argument with which `runbooks` starts inside a Sandbox.
pub const INSIDE: &str = "__inside";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub worker: Worker,
    /// The standing instructions.
    pub system: String,
    /// The first message. What we did not write in it is already delimited.
    pub task: String,
    /// Fixed for the whole run. Whether a call is allowed now is decided when it is made.
    pub tools: Vec<ListedTool>,
    /// The description of each skill.
    pub skills: BTreeMap<String, String>,
    /// The description of each value that the result must give.
    pub values: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worker {
    /// Our own loop, for one attempt of a Runner's step.
    Builtin { model: String },
    /// Claude Code, for one attempt of a Runner's step.
    ClaudeCode { model: String, program: String },
    /// The operator's command, for a whole run. `program` is its path inside.
    Contained { program: String, arguments: Vec<String>, is_claude: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedTool {
    /// As `<system>__<tool>`, which a model's API may not accept as it is.
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ToolRequest {
    pub name: String,
    pub arguments: Value,
}

/// Something that the agent does inside. It is journalled, and needs no capability.
#[derive(Debug, Serialize, Deserialize)]
pub struct OwnCall {
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OwnResult {
    pub id: String,
    pub reply: ToolReply,
}

/// Ready for a model: what an upstream said is already delimited.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
}

pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn forbidden(why: String) -> Self {
        Self(StatusCode::FORBIDDEN, why)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = match self.0.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let body = json!({ "type": "error", "error": { "type": kind, "message": self.1 } });
        (self.0, [(OWN_REFUSAL, "true")], Json(body)).into_response()
    }
}

impl From<Result<String, String>> for ToolReply {
    fn from(result: Result<String, String>) -> Self {
        let is_error = result.is_err();
        Self { text: result.unwrap_or_else(|why| why), is_error }
    }
}
