//! Whatever goes wrong with the model ends in a retry or an honest outcome.

use serde_json::{Value, json};

use super::stage::{API_KEY, Stage, bash, done};

fn refusal(status: u16) -> Value {
    json!({"status": status, "headers": {"retry-after-ms": "1"}})
}

fn with(mut turn: Value, field: &str, value: Value) -> Value {
    turn[field] = value;
    turn
}

#[test]
fn passing_faults_are_retried_and_their_calls_never_made() {
    let mark = || bash("echo once >> marks; cat marks");
    let stage = Stage::new(json!([
        with(mark(), "cut", json!(true)),
        {"status": 429, "headers": {"retry-after": "0"}},
        refusal(529),
        mark(),
        with(mark(), "error", json!({"type": "overloaded_error", "message": "Overloaded"})),
        {"status": 400, "headers": {"x-should-retry": "true", "retry-after-ms": "1"}},
        done(),
    ]));
    let outcome = stage.run().exits(0).says("Overloaded");
    outcome.says("429: a scripted fault; trying again in 0.0s").reports("/usage/turns", 2);
    let requests = stage.requests();
    assert_eq!(requests.len(), 7);
    assert_eq!((&requests[0], &requests[4]), (&requests[3], &requests[6]));
    assert_eq!(stage.printed(3), "once");
}

#[test]
fn retries_run_out() {
    let stage = Stage::new(json!(vec![refusal(529); 9]));
    stage.run().exits(1).says("after 6 retries");
    assert_eq!(stage.requests().len(), 7);
}

#[test]
fn a_lasting_fault_or_an_early_stop_fails_the_step_with_its_reason() {
    let capped = json!({"type": "rate_limit_error", "message": "spend cap reached",
        "details": {"error_code": "enforced_spend_limit_reached"}});
    let stop = |reason| with(bash("touch ran"), "stop", json!(reason));
    let cases = [
        (refusal(400), "answered 400"),
        (json!({"status": 429, "error": capped}), "spend cap reached"),
        (json!({"error": capped}), "spend cap reached"),
        (json!({"status": 500, "headers": {"x-should-retry": "false"}}), "answered 500"),
        (json!({"status": 429, "headers": {"retry-after": "3600"}}), "a wait of 3600s"),
        (stop("max_tokens"), "its output limit"),
        (stop("model_context_window_exceeded"), "context window is full"),
        (stop("schema_enforcement_failed"), "broke its schema"),
        (with(stop("refusal"), "stop_details", json!({"explanation": "No."})), "refused: No."),
        (stop("end_turn"), "asked for calls but stopped"),
        (json!({"stop": "tool_use"}), "no result"),
        (json!({"stop": "a_new_reason"}), "a_new_reason"),
    ];
    let stage = Stage::new(cases.iter().map(|(turn, _)| turn.clone()).collect());
    for (earlier, (_, reason)) in cases.iter().enumerate() {
        let outcome = stage.run().exits(1).took("work:failed failed:failed");
        assert!(outcome.column("steps", "detail")[0].contains(reason), "{reason}: {outcome}");
        outcome.reports("/calls", json!([]));
        assert_eq!(stage.requests().len(), earlier + 1, "{reason}");
    }
}

#[test]
fn a_paused_turn_is_sent_back_as_it_is() {
    let stage = Stage::new(json!([
        {"text": "Still at it.", "stop": "pause_turn"},
        done(),
    ]));
    stage.run().exits(0);
    let messages = stage.requests()[1]["messages"].clone();
    assert_eq!(messages.as_array().unwrap().len(), 2);
    assert_eq!(messages[1]["content"][2]["text"], "Still at it.");
}

/// Every other test leans on this strictness.
#[test]
fn the_scripted_model_rejects_what_the_api_would() {
    let stage = Stage::new(json!([bash("true"), done(), done()]));
    stage.run().exits(0);
    let objection = |key: &str, request: &Value| {
        stage.f.write("request.json", request.to_string());
        let send = format!(
            r#"curl -s -H 'x-api-key: {key}' -H 'anthropic-version: 2023-06-01' \
               --json @request.json "$ANTHROPIC_BASE_URL/v1/messages""#
        );
        stage.command("").within(&send).output().exits(0);
        stage.log("model.log").pop().unwrap()["objection"].clone()
    };
    let sound = stage.requests().pop().unwrap();
    for (pointer, value, expected) in [
        ("/system/0/text", json!("Other."), "the prefix has changed"),
        ("/tools/0/description", json!("Other."), "the prefix has changed"),
        ("/messages/0/content/0/text", json!("Other."), "the prefix has changed"),
        ("/messages/1/content/0/thinking", json!(""), "a reply was altered"),
        ("/messages/1/content/0/signature", json!("x"), "a signature is missing or altered"),
        (
            "/messages/2/content",
            json!("No result."),
            "each tool_use needs one tool_result, at once",
        ),
        ("/messages/0/role", json!("assistant"), "the user speaks first"),
        ("/tools/0/name", json!("jira.read"), "illegal tool name: jira.read"),
    ] {
        let mut request = sound.clone();
        *request.pointer_mut(pointer).unwrap() = value;
        assert_eq!(objection(API_KEY, &request), expected, "{pointer}");
    }
    assert_eq!(objection("another", &sound), "wrong x-api-key header");
    assert_eq!(objection(API_KEY, &sound), Value::Null);
}
