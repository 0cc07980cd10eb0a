//! From a question in the Messages API's form to a request for a chat completion.
//!
//! Only what is named here is passed on, so no field can have the provider search or fetch.

use serde_json::{Value, json};

/// `limit` is the server's name for `max_tokens`.
pub(in crate::model) fn request(question: &Value, limit: &str) -> Value {
    let system = texts(&blocks(&question["system"]));
    let mut messages =
        Vec::from_iter((!system.is_empty()).then(|| json!({"role": "system", "content": system})));
    for message in list(&question["messages"]) {
        match message["role"].as_str() {
            Some("assistant") => messages.push(assistant(&blocks(&message["content"]))),
            _ => messages.extend(user(&blocks(&message["content"]))),
        }
    }
    let mut request = json!({"model": question["model"], "messages": messages});
    let same = [("temperature", "temperature"), ("top_p", "top_p"), ("stop_sequences", "stop")];
    for (ours, theirs) in same.into_iter().chain([("max_tokens", limit)]) {
        question.get(ours).into_iter().for_each(|value| request[theirs] = value.clone());
    }
    if question["stream"] == true {
        request["stream"] = true.into();
        request["stream_options"] = json!({"include_usage": true});
    }
    // An empty list is refused.
    if !list(&question["tools"]).is_empty() {
        request["tools"] = list(&question["tools"]).iter().map(tool).collect();
        choice(&question["tool_choice"]).into_iter().for_each(|it| request["tool_choice"] = it);
    }
    request
}

fn tool(tool: &Value) -> Value {
    let description = tool["description"].as_str().unwrap_or_default();
    let function = json!({"name": tool["name"], "description": description, "parameters": tool["input_schema"]});
    json!({"type": "function", "function": function})
}

fn choice(choice: &Value) -> Option<Value> {
    Some(match choice["type"].as_str()? {
        "any" => "required".into(),
        "tool" => json!({"type": "function", "function": {"name": choice["name"]}}),
        same => same.into(),
    })
}

/// Thinking is left out, since only its own provider can read it.
fn assistant(content: &[Value]) -> Value {
    let call = |block: &Value| {
        let function = json!({"name": block["name"], "arguments": block["input"].to_string()});
        json!({"id": block["id"], "type": "function", "function": function})
    };
    let mut message = json!({"role": "assistant", "content": texts(content)});
    if of_type(content, "tool_use").next().is_some() {
        message["tool_calls"] = of_type(content, "tool_use").map(call).collect();
    }
    message
}

/// Each result is a message of its own. It can hold no image, so those follow.
fn user(content: &[Value]) -> Vec<Value> {
    let (mut messages, mut images) =
        (Vec::new(), Vec::from_iter(of_type(content, "image").map(image)));
    for result in of_type(content, "tool_result") {
        let (said, mark) =
            (blocks(&result["content"]), if result["is_error"] == true { "Error: " } else { "" });
        images.extend(of_type(&said, "image").map(image));
        let content = format!("{mark}{}", texts(&said));
        messages.push(
            json!({"role": "tool", "tool_call_id": result["tool_use_id"], "content": content}),
        );
    }
    let text = texts(content);
    if !images.is_empty() {
        images.extend((!text.is_empty()).then(|| json!({"type": "text", "text": text})));
        messages.push(json!({"role": "user", "content": images}));
    } else if !text.is_empty() {
        messages.push(json!({"role": "user", "content": text}));
    }
    messages
}

fn image(block: &Value) -> Value {
    let [kind, data] =
        ["media_type", "data"].map(|key| block["source"][key].as_str().unwrap_or_default());
    json!({"type": "image_url", "image_url": {"url": format!("data:{kind};base64,{data}")}})
}

fn blocks(content: &Value) -> Vec<Value> {
    content
        .as_str()
        .map_or_else(|| list(content).into(), |text| vec![json!({"type": "text", "text": text})])
}

fn texts(blocks: &[Value]) -> String {
    let texts = blocks.iter().filter_map(|block| match block["type"].as_str()? {
        "text" => block["text"].as_str(),
        "document" => Some("[a document was left out, since this model cannot be sent one]"),
        _ => None,
    });
    Vec::from_iter(texts).join("\n\n")
}

fn of_type<'a>(blocks: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    blocks.iter().filter(move |block| block["type"] == kind)
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
