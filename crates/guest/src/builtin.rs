//! Our own agent loop, on the Messages API.
//!
//! The API binds a thinking block to everything before it, so `system` and `tools` never change,
//! messages are only appended, and what the model said goes back exactly as it came.

mod bash;
mod files;
mod model;
mod names;
mod stream;
mod toolbox;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use runbooks_record::text;
use runbooks_supervisor::Finish;
use serde_json::{Value, json};

use self::model::Conversation;
use self::stream::Reply;
use self::toolbox::{Toolbox, Turn};
use super::client::Client;
use crate::protocol::{self, Assignment, ToolReply};

/// How often the model is told that its result was not accepted, before the attempt fails.
const REMINDERS: usize = 3;

pub(super) async fn work(client: &Client, assignment: &Assignment, model: &str) -> ExitCode {
    let Err(why) = converse(client, assignment, model).await else { return ExitCode::SUCCESS };
    let failure = Finish { failed: Some(why.clone()), ..Finish::default() };
    match hand_in(client, &failure).await {
        Ok(None) => ExitCode::SUCCESS,
        Ok(Some(unheard)) | Err(unheard) => {
            say(format_args!("{why}\nThat could not be reported: {unheard}"));
            ExitCode::FAILURE
        }
    }
}

/// Goes on until the Gateway has accepted a result. An error is why the attempt has failed.
async fn converse(client: &Client, assignment: &Assignment, model: &str) -> Result<(), String> {
    let toolbox = Toolbox::new(client, assignment);
    let mut conversation = Conversation::new(model, &assignment.system, toolbox.definitions());
    conversation.append("user", vec![prose(&assignment.task)]);
    let (mut reminders, mut was_asked) = (0, false);
    loop {
        let reply = conversation.next(client).await?;
        reply.blocks("text").filter_map(|block| block["text"].as_str()).for_each(say);
        let Turn { mut results, finish } = match next_move(&reply)? {
            Move::Call => toolbox.answer(&reply).await,
            Move::Stop if std::mem::replace(&mut was_asked, true) => {
                return Err(protocol::NO_FINISH.into());
            }
            Move::Stop => Turn { results: vec![prose(protocol::CALL_FINISH)], finish: None },
            Move::Resume => Turn::default(),
        };
        if let Some(finish) = finish {
            let Some(objection) = hand_in(client, &finish).await? else { return Ok(()) };
            reminders += 1;
            if reminders > REMINDERS {
                return Err(format!("the model gave no acceptable result: {objection}"));
            }
            results.push(prose(&format!(
                "Your result was not accepted: {objection}\n\
                 Call `finish` with the values, or with why you have failed."
            )));
        }
        conversation.append("assistant", reply.content);
        conversation.append("user", results);
    }
}

enum Move {
    Call,
    /// It has ended its turn, which does not say whether it did the task.
    Stop,
    /// Send the reply back as it is, for the model to go on.
    Resume,
}

/// Only a reply that ended for the sake of its calls has them made: others may be cut short.
fn next_move(reply: &Reply) -> Result<Move, String> {
    let has_calls = reply.blocks("tool_use").next().is_some();
    Err(match (reply.stop_reason.as_str(), has_calls) {
        ("tool_use", true) => return Ok(Move::Call),
        ("end_turn" | "stop_sequence", false) => return Ok(Move::Stop),
        ("pause_turn", false) => return Ok(Move::Resume),
        ("max_tokens", _) => "the model's reply was cut off at its output limit".into(),
        ("model_context_window_exceeded", _) => "the model's context window is full".into(),
        ("schema_enforcement_failed", _) => "the model's output broke its schema".into(),
        ("refusal", _) => match reply.stop_details["explanation"].as_str() {
            Some(explanation) => {
                format!("the model refused: {}", text::excerpt_of(explanation, 500))
            }
            None => "the model refused".into(),
        },
        (other, true) => {
            format!("the model asked for calls but stopped with `{}`", text::excerpt(other))
        }
        (other, false) => {
            format!("the model stopped with `{}` and no result", text::excerpt(other))
        }
    })
}

/// Gives the Gateway's objection, if it has one.
async fn hand_in(client: &Client, finish: &Finish) -> Result<Option<String>, String> {
    let reply: ToolReply =
        client.post(protocol::RESULT, finish).await.map_err(|why| why.to_string())?;
    Ok(reply.is_error.then_some(reply.text))
}

fn prose(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The operator sees this as the step's output.
fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", text::escape(line.to_string().trim_end()));
}
