//! OpenAI's chat completions, for an agent that speaks the Messages API.

mod completion;
mod request;

use runbooks_record::text;
use serde_json::{Value, json};

pub(super) use self::completion::Completion;
pub(super) use self::request::request;

/// What has taken the place of `max_tokens` at OpenAI.
pub(super) const NEWER_LIMIT: &str = "max_completion_tokens";

/// An error's body, which may be a proxy's page, in the Messages API's form.
pub(super) fn error(body: &str) -> Value {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let said = [&parsed["error"]["message"], &parsed["error"], &parsed["message"]];
    let message = said.into_iter().find_map(Value::as_str).unwrap_or(body);
    let mut error = json!({"type": "api_error", "message": text::excerpt_of(message.trim(), 2000)});
    // It comes as a 429, and no wait will mend it.
    if parsed["error"]["code"] == "insufficient_quota" {
        error["details"] = json!({"error_code": "enforced_spend_limit_reached"});
    }
    json!({"type": "error", "error": error})
}
