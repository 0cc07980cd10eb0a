//! What an agent's client sends to the hook.

#[allow(dead_code)]
#[path = "../../../crates/agent/src/hook/event.rs"]
mod event;

use runbooks_supervisor::Tool;
use serde_json::{Value, json};

use event::Event;

/// Each event that comes before a call, and the one that comes after it.
const PAIRS: [(&str, &str); 2] = [("PreToolUse", "PostToolUse"), ("BeforeTool", "AfterTool")];

pub(crate) fn seeds() -> Vec<String> {
    let events = ["PreToolUse", "BeforeTool", "PostToolUseFailure", "PostToolBatch", "Stop"];
    let seed = |event, tool| {
        json!({
            "hook_event_name": event, "cwd": "/srv", "tool_name": tool, "tool_use_id": "a",
            "tool_input": {"command": "ls", "dir_path": "logs", "replace_all": false, "n": 1.5},
            "tool_response": {"llmContent": "Exit Code: 1", "interrupted": false},
            "error": "Exit code 1", "tool_calls": [{"tool_use_id": "a"}], "stop_hook_active": false,
        })
        .to_string()
    };
    let tools = ["Bash", "run_shell_command", "Edit", "ExitPlanMode"];
    events.iter().flat_map(|event| tools.map(|tool| seed(event, tool))).collect()
}

pub(crate) fn check(input: &[u8]) -> bool {
    let Ok(event) = Event::parse(input) else { return false };
    // The client reads its own JSON as a whole, and what is judged must be what it will run.
    let Ok(mut said) = serde_json::from_slice::<Value>(input) else { return false };
    let Some((_, after)) = PAIRS.iter().find(|(before, _)| said["hook_event_name"] == *before)
    else {
        return true;
    };
    let Event::Before(call) = event else { panic!("a call went unjudged, as {event:?}") };
    match &call.tool {
        Tool::Shell { command, .. } => assert_eq!(said["tool_input"]["command"], *command),
        Tool::Client { name, .. } => assert_eq!(said["tool_name"], *name),
        other => panic!("a client cannot make {other:?}"),
    }

    // Its end is paired with it.
    let renamed = String::from_utf8_lossy(input).replacen(
        &said["hook_event_name"].take().to_string(),
        &json!(after).to_string(),
        1,
    );
    if let Ok(Event::After { id, made, .. }) = Event::parse(renamed.as_bytes()) {
        assert_eq!((id, made.digest()), (call.id, call.tool.digest()));
    }
    true
}
