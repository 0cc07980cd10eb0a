use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::*;

const KEY: &str = "not-a-real-key";
const STREAM: &str = "200 OK\r\ncontent-type: text/event-stream\r\nset-cookie: a=b\r\n\r\n\
    : a comment\n\n\
    event: message_start\n\
    data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":7,\"output_tokens\":1}}}\n\n\
    data: {\"type\":\"message_delta\",\"usage\":{\"output_tokens\":9,\"cache_read_input_tokens\":2}}\n\n";

/// Has a server of its own send `raw`. Gives the reply, all that it passed on, and how it ended.
async fn exchange(raw: String) -> (ModelReply, String, Result<(), String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("http://{}/", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.0 {raw}").unwrap();
        head
    });
    let get =
        |name: &str| Some(if name == "ANTHROPIC_API_KEY" { KEY.into() } else { base.clone() });
    let model = Model::from_variables(get).unwrap();
    let mut reply = model.send(Endpoint::Messages, Some("new"), JsonObject::new()).await.unwrap();
    let head = server.join().unwrap();
    for line in ["POST /v1/messages HTTP/1.1", "x-api-key: not-a-real-key", "anthropic-beta: new"] {
        assert!(head.iter().any(|it| it == line), "{head:?}");
    }
    let mut passed = String::new();
    loop {
        match reply.next().await {
            Ok(Some(bytes)) => passed += str::from_utf8(&bytes).unwrap(),
            end => return (reply, passed, end.map(drop)),
        }
    }
}

#[tokio::test]
async fn a_stream_is_passed_on_in_whole_events_and_counted() {
    let (reply, passed, end) =
        exchange(format!("{STREAM}data: {{\"type\":\"message_stop\"}}\n\n")).await;
    assert_eq!(end, Ok(()));
    assert!(passed.starts_with("event: message_start\ndata: {\"type\""), "{passed}");
    assert!(passed.ends_with("\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"));
    assert_eq!(reply.usage(), Usage { input: 7, output: 9, cache_read: 2, cache_write: 0 });
    assert_eq!(reply.headers, [("content-type".into(), "text/event-stream".into())]);
}

#[tokio::test]
async fn what_cannot_be_parsed_cuts_the_stream() {
    for (rest, says) in
        [("data: {\"type\":\"stray", "ended before"), ("data: stray\n\n", "not JSON")]
    {
        let (reply, passed, end) = exchange(format!("{STREAM}{rest}")).await;
        assert!(end.unwrap_err().contains(says) && !passed.contains("stray"), "{passed}");
        assert_eq!(reply.usage().output, 9);
    }
}

fn stream_of(events: &[&Value]) -> String {
    let events = String::from_iter(events.iter().map(|event| format!("data: {event}\n\n")));
    format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{events}")
}

#[tokio::test]
async fn output_that_was_never_told_is_estimated() {
    let usage = json!({"input_tokens": 7, "output_tokens": 1});
    let start = json!({"type": "message_start", "message": {"usage": usage}});
    let delta = json!({"type": "text_delta", "text": "word ".repeat(600)});
    let said = json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let told = json!({"type": "message_delta", "usage": {"output_tokens": 600}});
    let stop = json!({"type": "message_stop"});
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
    for (events, output, is_broken) in [
        (&[&start, &said, &told, &stop][..], 600, false),
        (&[&start, &said], 1001, true),
        (&[&start, &said, &overloaded], 1001, true),
    ] {
        let (reply, ..) = exchange(stream_of(events)).await;
        assert_eq!(reply.usage(), Usage { input: 7, output, ..Usage::default() });
        assert_eq!(reply.is_broken(), is_broken);
    }
}

#[tokio::test]
async fn a_compaction_is_counted() {
    let part = |kind, input| json!({"type": kind, "input_tokens": input, "output_tokens": 5});
    let mut usage = part("message", 100);
    usage["iterations"] = json!([part("compaction", 9000), part("message", 100)]);
    let (reply, ..) = exchange(format!("200 OK\r\n\r\n{}", json!({"usage": usage}))).await;
    assert_eq!(reply.usage(), Usage { input: 9100, output: 10, ..Usage::default() });
}

#[tokio::test]
async fn an_error_is_passed_on_as_json_without_the_key() {
    for body in [r#"{"error": {"message": "\u006eot-a-real-key?"}}"#, "not-a-real-key?"] {
        let (reply, passed, end) =
            exchange(format!("429 No\r\nretry-after: 3\r\n\r\n{body}")).await;
        assert_eq!((reply.status, end), (429, Ok(())));
        assert!(reply.headers.contains(&("retry-after".into(), "3".into())));
        let passed: Value = serde_json::from_str(&passed).unwrap();
        assert_eq!(passed["error"]["message"], "[redacted]?");
    }
}
