//! The policy's `models`: either protocol, any credential, and what it costs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::stage::{API_KEY, Stage, bash, done, has};
use crate::service::{Served, Tab};

const KEY: &str = "dummy-key-of-the-policy";

/// Gives each request the next of `replies`. Yields its address, and each request's head and body.
fn server(replies: Vec<(u16, String)>) -> (String, Receiver<(String, Value)>) {
    let (listener, (sender, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (status, body) in replies {
            let (mut stream, mut head) =
                (BufReader::new(listener.accept().unwrap().0), String::new());
            while !head.ends_with("\r\n\r\n") {
                stream.read_line(&mut head).unwrap();
            }
            let length =
                head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let asked =
                serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            sender.send((head, asked)).unwrap();
            let kind =
                if body.starts_with("data:") { "text/event-stream" } else { "application/json" };
            write!(
                stream.get_mut(),
                "HTTP/1.0 {status} Said\r\ncontent-type: {kind}\r\nretry-after: 0\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    (url, requests)
}

fn define(stage: &Stage, model: Value) {
    stage.f.write("model.key", KEY);
    let secrets = json!({"key": {"file": stage.f.path("model.key")}, "scripted": {"env": "ANTHROPIC_API_KEY"}});
    stage.f.policy(
        &json!({"allow": ["cli:*"], "secrets": secrets, "models": {"scripted": model}}).to_string(),
    );
}

fn stream(deltas: &[Value], end: &[Value]) -> (u16, String) {
    let chunks =
        deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain(end.to_vec());
    (200, chunks.map(|chunk| format!("data: {chunk}\n\n")).collect())
}

fn piece(index: u32, id: Option<&str>, name: Option<&str>, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

#[test]
fn chat_completions_are_translated_both_ways() {
    let calls = [
        json!({"role": "assistant", "reasoning_content": "Hm.", "content": "Looking."}),
        piece(0, Some("one"), Some("bash"), r#"{"command": "#),
        piece(1, Some("two"), Some("bash"), r#"{"command": "exit 3"}"#),
        piece(0, None, None, r#""echo found"}"#),
    ];
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}});
    let end = [
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": usage}),
    ];
    // Whole though a stream was asked for, with `stop` after a call.
    let finish = json!({"choices": [{"finish_reason": "stop", "message": piece(0, Some("three"), Some("finish"), "{}")}], "usage": usage});
    let renamed = json!({"error": {"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}});
    let (url, requests) =
        server(vec![(400, renamed.to_string()), stream(&calls, &end), (200, finish.to_string())]);
    let stage = Stage::new(json!([]));
    let price = json!({"input": 2, "output": "10.00", "cache_read": 0.5});
    define(
        &stage,
        json!({"protocol": "openai", "url": url, "model": "theirs", "key": "key", "max_tokens": 500, "price": price}),
    );
    let outcome =
        stage.run().exits(0).says("Looking.").says("2 turns, 2200 tokens, costing 0.0048");
    assert_eq!(outcome.json()["usage"]["cost"].to_string(), "0.0048");

    let [(head, refused), (_, first), (_, second)] = &Vec::from_iter(requests)[..] else {
        panic!()
    };
    has(head, "POST /v1/chat/completions ");
    has(head, &format!("authorization: Bearer {KEY}"));
    assert!(!head.contains(API_KEY));
    assert_eq!(
        [&refused["max_tokens"], &first["max_completion_tokens"], &first["model"]],
        [&json!(500), &json!(500), &json!("theirs")]
    );
    assert!(
        first["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "bash")
    );
    let [system, _, said, one, two] = &second["messages"].as_array().unwrap()[..] else {
        panic!("{second:#}")
    };
    assert_eq!(
        [&system["role"], &said["content"], &one["tool_call_id"], &two["role"]],
        ["system", "Looking.", "one", "tool"]
    );
    assert_eq!(said["tool_calls"][0]["function"]["arguments"], r#"{"command":"echo found"}"#);
    has(one["content"].as_str().unwrap(), "found");
    has(two["content"].as_str().unwrap(), "Error: Exit status 3");
}

#[test]
fn a_chat_completion_that_did_not_end_well_makes_no_call() {
    let call = [piece(0, Some("one"), Some("bash"), r#"{"command": "true"}"#)];
    let ending = |reason: &str| {
        stream(&call, &[json!({"choices": [{"delta": {}, "finish_reason": reason}]})])
    };
    let quota =
        json!({"error": {"code": "insufficient_quota", "message": format!("{KEY} has no quota")}});
    let (url, _requests) = server(vec![
        stream(&call, &[]),
        ending("length"),
        ending("content_filter"),
        (429, quota.to_string()),
    ]);
    let stage = Stage::new(json!([]));
    define(&stage, json!({"protocol": "openai", "url": format!("{url}/v1"), "key": "key"}));
    for why in ["cut off at its output limit", "the model refused", "429: [redacted] has no quota"]
    {
        let outcome = stage.run().exits(1).says(why).never_says(KEY).reports("/calls", json!([]));
        // No server told any, and a budget must still count them.
        assert_eq!(
            outcome.json()["usage"]["input_tokens"].as_u64() > Some(100),
            !why.starts_with("429")
        );
    }
}

#[test]
fn the_messages_api_takes_a_bearer_token_and_more_headers() {
    let (url, requests) = server(vec![(401, json!({"error": {"message": "no"}}).to_string())]);
    let stage = Stage::new(json!([]));
    let headers = json!({"Authorization": {"secret": "key", "as": "bearer"}, "X-Team": "shop"});
    define(
        &stage,
        json!({"protocol": "anthropic", "url": format!("{url}/proxy"), "headers": headers}),
    );
    stage.run().exits(1);
    let (head, asked) = requests.recv().unwrap();
    for line in
        ["POST /proxy/v1/messages ", &format!("authorization: Bearer {KEY}"), "x-team: shop"]
    {
        has(&head, line);
    }
    assert!(!head.contains("x-api-key") && asked["model"] == "scripted");
}

#[test]
fn money_is_budgeted_and_shown_by_runner_and_owner() {
    let stage = Stage::new(json!([done(), bash("true")]));
    stage.declare(json!({"budget": {"costPerDay": 0.03}, "owners": [{"team": "shop"}, "another"]}));
    stage.run().refused_for(&["model"]).says("no price for `scripted`");
    // Each turn has ten tokens in and ten out, and so costs 0.02.
    let price = json!({"input": 1000, "output": 1000});
    define(
        &stage,
        json!({"protocol": "anthropic", "url": stage.model_url(), "key": "scripted", "price": price}),
    );
    stage.run().exits(0).reports("/owner", "shop");
    stage.run().exits(1).says("the budget of 0.03 in cost a day is spent");
    assert_eq!([0, 1].map(|turn| stage.requests()[turn]["max_tokens"].clone()), [30, 10]);
    stage.run().refused_for(&["budget"]).says("used 0.04").says("budget.costPerDay");

    let served = Served::start(&stage.f);
    let metrics = served
        .request("GET", "/metrics")
        .header("authorization", &format!("Bearer {}", served.token))
        .send();
    has(&metrics.body, r#"runbooks_cost{runner="probe",owner="shop"} 0.04"#);
    let page = Tab::sign_in(&served, &served.token).page("runners");
    has(&page, "<dt>shop</dt><dd>0.04 in 24 hours");
    has(&page, "0.04 in 14 days");
}

#[test]
fn no_other_model_stands_in_for_one_that_was_taken_away() {
    let stage = Stage::new(json!([done()]));
    let model = json!({"protocol": "anthropic", "url": stage.model_url(), "key": "scripted"});
    define(&stage, model.clone());
    let steps = "\n  - {id: wait, risk: read-only, capabilities: [cli:echo], run: [echo], requires_approval: true}
  - {id: work, agent: Work., risk: read-only}\n  - {id: done, end: success}";
    stage.f.enrol("dana");
    let mut run = stage.follow(&[], steps).probe(false).spawn();
    let gate = run.gate();
    stage.f.policy("allow: ['cli:*']");
    let approve = format!("approve {gate} --as dana --key dana.key");
    stage.f.cli(&approve).exits(1).says("the policy's model `scripted` has gone");
    define(&stage, model);
    stage.f.cli(&approve).exits(0);
    run.finish().exits(0);
}
