//! What an agent may ask of its model.

use serde_json::{Map, Value};

/// The least `thinking.budget_tokens` that the API takes.
const LEAST_THINKING: u64 = 1024;
/// The fields through which a message leads to its blocks, and a block to a source or a tool.
const NESTED: [&str; 6] = ["system", "messages", "content", "source", "tool_changes", "tool"];

pub(super) type Question = Map<String, Value>;

/// The provider's own tools and fetches would be a network by another name.
pub(super) fn check_reach(question: &Question) -> Result<(), String> {
    let key = ["mcp_servers", "container"].into_iter().find(|key| question.contains_key(*key));
    let mut tools = question.get("tools").and_then(Value::as_array).into_iter().flatten();
    let found = key.map(|key| format!("`{key}`")).or_else(|| tools.find_map(providers_tool));
    match found.or_else(|| reach_of(question)) {
        Some(what) => Err(format!("{what} would let the model reach past the Gateway")),
        None => Ok(()),
    }
}

fn providers_tool(tool: &Value) -> Option<String> {
    let kind = &tool["type"];
    (!kind.is_null() && kind != "custom").then(|| format!("a tool of type {kind}"))
}

fn reach_of(part: &Map<String, Value>) -> Option<String> {
    if part.get("source").is_some_and(|it| it["type"] == "url" || it["type"] == "file") {
        return Some("a source given by its address".into());
    }
    let nested = NESTED.iter().filter_map(|key| part.get(*key));
    let nested =
        nested.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    // A `tool_addition` block can define a tool in the middle of a conversation.
    let added = part.get("definition").and_then(providers_tool);
    added.or_else(|| nested.filter_map(Value::as_object).find_map(reach_of))
}

/// A Runner has the one model that it declares, with none to fall back on.
pub(super) fn hold_to(question: &mut Question, model: &str) {
    question.insert("model".into(), model.into());
    question.remove("fallbacks");
}

/// Keeps the reply within `allowance` tokens.
pub(super) fn shorten(question: &mut Question, allowance: u64) -> Result<(), String> {
    let is_over = |tokens: &&mut Value| tokens.as_u64().is_none_or(|tokens| tokens > allowance);
    let Some(most) = question.get_mut("max_tokens").filter(is_over) else { return Ok(()) };
    *most = allowance.into();
    // The API wants it below `max_tokens`.
    let thinking = question.get_mut("thinking").and_then(|it| it.get_mut("budget_tokens"));
    match thinking.filter(|tokens| tokens.as_u64() >= Some(allowance)) {
        Some(_) if allowance <= LEAST_THINKING => {
            return Err(format!("the budget has {allowance} tokens left, too few to think with"));
        }
        Some(tokens) => *tokens = (allowance - 1).into(),
        None => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn question(json: Value) -> Question {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn the_provider_fetches_nothing_for_an_agent() {
        let saying = |block| json!({ "messages": [{ "content": [block] }] });
        let image = |kind| {
            let image = json!({ "type": "image", "source": { "type": kind } });
            saying(json!({ "type": "tool_result", "content": [image] }))
        };
        let addition = |kind| {
            let tool = json!({ "type": "tool_definition", "definition": { "type": kind } });
            json!({ "type": "tool_addition", "tool": tool })
        };
        for harmless in [
            image("base64"),
            json!({ "tools": [{ "name": "bash" }, { "type": "custom" }] }),
            saying(addition("custom")),
            saying(json!({ "type": "tool_use", "input": { "source": { "type": "url" } } })),
        ] {
            assert_eq!(check_reach(&question(harmless)), Ok(()));
        }
        let fetch = "web_fetch_20250910";
        for reaching in [
            image("url"),
            json!({ "tools": [{ "type": fetch }] }),
            json!({ "mcp_servers": [] }),
            saying(addition(fetch)),
            saying(json!({ "type": "compaction", "tool_changes": [addition(fetch)] })),
        ] {
            assert!(check_reach(&question(reaching.clone())).is_err(), "{reaching}");
        }
    }

    #[test]
    fn a_runner_gets_no_other_model() {
        let mut asked = question(json!({ "model": "other", "fallbacks": [{ "model": "other" }] }));
        hold_to(&mut asked, "declared");
        assert_eq!(Value::from(asked), json!({ "model": "declared" }));
    }

    #[test]
    fn thinking_stays_below_a_lowered_limit() {
        let asking = |most: u64, thinking: u64| {
            question(json!({ "max_tokens": most, "thinking": { "budget_tokens": thinking } }))
        };
        for (allowance, sent) in [
            (9000, Some(asking(8000, 4000))),
            (5000, Some(asking(5000, 4000))),
            (4000, Some(asking(4000, 3999))),
            (1025, Some(asking(1025, 1024))),
            (1024, None),
        ] {
            let mut asked = asking(8000, 4000);
            assert_eq!(shorten(&mut asked, allowance).ok().map(|()| asked), sent);
        }
    }
}
