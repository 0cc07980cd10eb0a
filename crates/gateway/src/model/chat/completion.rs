//! From a chat completion, streamed or whole, to a reply in the Messages API's form.
//!
//! The pieces of several calls may come mixed, so the reply is gathered first and told at its end.

use futures_util::{StreamExt, stream};
use runbooks_sandbox::random_word;
use serde_json::{Value, json};

use super::request::list;
use crate::model::reply::Pieces;
use crate::model::usage::estimate;

const END: &str = "[DONE]";

#[derive(Default)]
pub(in crate::model) struct Completion {
    /// Whether the agent asked for events. A server may answer either way.
    pub(in crate::model) is_stream: bool,
    model: Value,
    question_bytes: usize,
    text: String,
    refusal: String,
    /// Of reasoning, which is paid for and not passed on.
    thought_bytes: usize,
    calls: Vec<Call>,
    finish_reason: Option<String>,
    usage: Value,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Completion {
    pub(in crate::model) fn for_question(question: &Value, question_bytes: usize) -> Self {
        let (is_stream, model) = (question["stream"] == true, question["model"].clone());
        Self { is_stream, model, question_bytes, ..Self::default() }
    }

    pub(in crate::model) fn translate(self, chunks: Pieces) -> Pieces {
        let start =
            self.is_stream.then(|| Ok(json!({"type": "message_start", "message": self.head()})));
        let next = async |state: Option<(Self, Pieces)>| {
            let (mut completion, mut chunks) = state?;
            let taken = match chunks.next().await {
                Some(Ok(chunk)) if chunk.trim() != END => completion.take(&chunk),
                Some(Err(why)) => Err(why),
                _ if completion.finish_reason.is_some() => return Some((completion.whole(), None)),
                _ => Err("the model's stream ended before its message did".into()),
            };
            Some(match taken {
                // The agent takes a long silence for a dead connection.
                Ok(()) => {
                    let ping = completion.is_stream.then(|| Ok(json!({"type": "ping"})));
                    (Vec::from_iter(ping), Some((completion, chunks)))
                }
                Err(why) => (completion.broken(why), None),
            })
        };
        let rest = stream::unfold(Some((self, chunks)), next).flat_map(stream::iter);
        stream::iter(start).chain(rest).map(|event| event.map(|event| event.to_string())).boxed()
    }

    fn take(&mut self, chunk: &str) -> Result<(), String> {
        let parsed =
            runbooks_record::json::read::<Value>(chunk.as_bytes()).ok().filter(Value::is_object);
        let parsed = parsed.ok_or("the model sent something that is not JSON")?;
        if !parsed["error"].is_null() {
            return Err(format!(
                "the model's reply ended in an error: {}",
                super::error(chunk)["error"]["message"]
            ));
        }
        if parsed["usage"].is_object() {
            self.usage = parsed["usage"].clone();
        }
        let choice = &parsed["choices"][0];
        let said = choice.get("delta").unwrap_or(&choice["message"]);
        self.text += text(&said["content"]);
        self.refusal += text(&said["refusal"]);
        self.thought_bytes +=
            text(&said["reasoning_content"]).len().max(text(&said["reasoning"]).len());
        list(&said["tool_calls"]).iter().try_for_each(|piece| self.add_to_call(piece))?;
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        Ok(())
    }

    /// Some servers number every call 0, or none at all, so a new id also starts a new call.
    fn add_to_call(&mut self, piece: &Value) -> Result<(), String> {
        const MOST_CALLS: usize = 1000;
        let (index, id) = (piece["index"].as_u64(), text(&piece["id"]));
        let name = text(&piece["function"]["name"]);
        let known = self.calls.iter().rposition(|call| call.index == index).filter(|&place| {
            (id.is_empty() || self.calls[place].id == id) && (index.is_some() || name.is_empty())
        });
        if known.is_none() {
            self.calls.push(Call { index, id: id.into(), ..Call::default() });
        }
        let place = known.unwrap_or(self.calls.len() - 1);
        let call = self.calls.get_mut(place).filter(|_| place < MOST_CALLS);
        let call = call.ok_or("the model's reply is past the limit of 1,000 calls")?;
        if !name.is_empty() {
            call.name = name.into();
        }
        match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            more => call.arguments += text(more),
        }
        Ok(())
    }

    fn head(&self) -> Value {
        json!({
            "id": format!("msg_{}", random_word(24).unwrap_or_default()),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "usage": {"input_tokens": 0, "output_tokens": 0},
        })
    }

    fn whole(&self) -> Vec<Result<Value, String>> {
        let ending =
            json!({"stop_reason": self.stop_reason(), "stop_details": self.stop_details()});
        let blocks = self.blocks();
        if !self.is_stream {
            let mut message = self.head();
            message["content"] =
                blocks.into_iter().map(|(start, rest)| joined(start, &rest)).collect();
            message["stop_reason"] = ending["stop_reason"].clone();
            message["usage"] = self.usage();
            return vec![Ok(message)];
        }
        let events = blocks.into_iter().enumerate().flat_map(|(index, (start, rest))| {
            [
                json!({"type": "content_block_start", "index": index, "content_block": start}),
                json!({"type": "content_block_delta", "index": index, "delta": rest}),
                json!({"type": "content_block_stop", "index": index}),
            ]
        });
        let end = json!({"type": "message_delta", "delta": ending, "usage": self.usage()});
        events.chain([end, json!({"type": "message_stop"})]).map(Ok).collect()
    }

    /// What came before the break has been paid for.
    fn broken(&self, why: String) -> Vec<Result<Value, String>> {
        let spent = json!({"type": "message_delta", "delta": {}, "usage": self.usage()});
        self.is_stream.then_some(Ok(spent)).into_iter().chain([Err(why)]).collect()
    }

    /// How each block starts, and the rest of it.
    fn blocks(&self) -> Vec<(Value, Value)> {
        let prose = (!self.text.is_empty()).then(|| {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": self.text}))
        });
        let calls = self.calls.iter().map(|Call { id, name, arguments, .. }| {
            let id = if id.is_empty() { random_word(9).unwrap_or_default() } else { id.clone() };
            let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            (start, json!({"type": "input_json_delta", "partial_json": arguments}))
        });
        prose.into_iter().chain(calls).collect()
    }

    fn stop_reason(&self) -> &str {
        match self.finish_reason.as_deref().unwrap_or_default() {
            _ if !self.refusal.is_empty() => "refusal",
            "content_filter" => "refusal",
            "length" => "max_tokens",
            // Some servers say `stop` after calls too.
            "stop" | "tool_calls" if !self.calls.is_empty() => "tool_use",
            "stop" => "end_turn",
            other => other,
        }
    }

    fn stop_details(&self) -> Option<Value> {
        (!self.refusal.is_empty()).then(|| json!({"explanation": self.refusal}))
    }

    /// A server that tells none must not be a way round a budget.
    fn usage(&self) -> Value {
        let calls = self.calls.iter().map(|call| call.name.len() + call.arguments.len());
        let said = self.text.len() + self.thought_bytes + calls.sum::<usize>();
        let told = |name: &str| self.usage[name].as_u64();
        let input =
            told("prompt_tokens").filter(|&it| it > 0).unwrap_or(estimate(self.question_bytes));
        let output = told("completion_tokens").filter(|&it| it > 0).unwrap_or(estimate(said));
        // Here the cached tokens are part of the prompt's, and in the Messages API they are not.
        let cached =
            self.usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0).min(input);
        json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": output})
    }
}

fn joined(mut block: Value, rest: &Value) -> Value {
    match rest["partial_json"].as_str() {
        Some(arguments) => block["input"] = serde_json::from_str(arguments).unwrap_or(json!({})),
        None => block["text"] = rest["text"].clone(),
    }
    block
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
