//! Asks the model for its next reply, trying again where that can help.

use std::time::Duration;

use futures_util::StreamExt;
use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use runbooks_gateway::web;
use runbooks_record::text;
use serde::Serialize;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::time::{sleep, timeout};

use super::say;
use super::stream::{Broken, Parser, Reply};
use crate::client::{self, Client};
use crate::protocol;

const API_VERSION: &str = "2023-06-01";
const MAX_TOKENS: u32 = 32_000;
const RETRIES: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// Told to wait for longer than this, we give up: asking any sooner would disobey.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// The API sends pings, so a stream that is silent for this long is dead.
const SILENCE: Duration = Duration::from_secs(300);

/// The body of a request. It can only grow.
#[derive(Serialize)]
pub(super) struct Conversation {
    model: String,
    max_tokens: u32,
    stream: bool,
    /// Here at the top, the mark follows the end of the messages by itself.
    cache_control: Value,
    system: Value,
    tools: Vec<Value>,
    messages: Vec<Value>,
}

struct Setback {
    why: String,
    retry: Retry,
}

#[derive(Debug, PartialEq)]
enum Retry {
    Never,
    WithBackoff,
    After(Duration),
}

impl Conversation {
    pub(super) fn new(model: &str, system: &str, tools: Vec<Value>) -> Self {
        let cached = json!({"type": "ephemeral"});
        Self {
            model: model.into(),
            max_tokens: MAX_TOKENS,
            stream: true,
            // A mark of its own lets a later step or run reuse the tools and instructions.
            system: json!([{"type": "text", "text": system, "cache_control": cached}]),
            cache_control: cached,
            tools,
            messages: Vec::new(),
        }
    }

    /// The API refuses empty text and a message of only white space, even ones that it gave.
    pub(super) fn append(&mut self, role: &str, mut content: Vec<Value>) {
        content.retain(|block| block["type"] != "text" || block["text"] != "");
        let is_blank =
            |block: &Value| block["text"].as_str().is_some_and(|it| it.trim().is_empty());
        if !content.iter().all(is_blank) {
            self.messages.push(json!({"role": role, "content": content}));
        }
    }

    pub(super) async fn next(&self, client: &Client) -> Result<Reply, String> {
        let mut retries = 0;
        loop {
            let Setback { why, retry } = match self.ask(client).await {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            let wait = match retry {
                Retry::Never => return Err(why),
                _ if retries == RETRIES => return Err(format!("{why}, after {RETRIES} retries")),
                Retry::After(wait) if wait > LONGEST_WAIT => {
                    return Err(format!("{why}, and asks for a wait of {}s", wait.as_secs()));
                }
                Retry::After(wait) => wait,
                Retry::WithBackoff => backoff(retries, fastrand::f64()),
            };
            say(format_args!("{why}; trying again in {:.1}s", wait.as_secs_f64()));
            sleep(wait).await;
            retries += 1;
        }
    }

    async fn ask(&self, client: &Client) -> Result<Reply, Setback> {
        let lasting = |why: String| Setback { why, retry: Retry::Never };
        let passing = |why: &str| Setback { why: why.into(), retry: Retry::WithBackoff };
        let body = serde_json::to_vec(self).map_err(|why| lasting(why.to_string()))?;
        let mut headers = client::json_headers();
        headers.insert("anthropic-version", HeaderValue::from_static(API_VERSION));
        let sent = timeout(SILENCE, client.raw(Method::POST, protocol::MESSAGES, headers, body));
        let response = match sent.await {
            Ok(Ok(response)) => response,
            Ok(Err(why)) => return Err(passing(&why.to_string())),
            Err(_) => return Err(passing("the model did not answer")),
        };
        let status = response.status();
        if !status.is_success() {
            let headers = response.headers().clone();
            let body = response.bytes().await.unwrap_or_default();
            let (code, complaint) = (status.as_u16(), client::complaint(&body));
            return Err(Setback {
                why: match code {
                    _ if headers.contains_key(protocol::OWN_REFUSAL) => complaint,
                    404 => format!(
                        "the model's provider answered 404: {complaint}; check its URL and the model's name"
                    ),
                    _ => format!("the model's provider answered {code}: {complaint}"),
                },
                retry: after_refusal(status, &headers, &body, Timestamp::now()),
            });
        }
        let mut parser = Parser::default();
        let mut events = SseStream::from_bytes_stream(response.bytes_stream());
        while let Ok(Some(Ok(event))) = timeout(SILENCE, events.next()).await {
            let Some(data) = event.data else { continue };
            match parser.feed(&data) {
                Ok(None) => {}
                Ok(Some(reply)) => return Ok(reply),
                Err(Broken::Malformed(why)) => {
                    return Err(passing(&format!("the model's reply is malformed: {why}")));
                }
                Err(Broken::Reported(error)) => {
                    let message = text::excerpt_of(error["message"].as_str().unwrap_or("?"), 500);
                    let why = format!("the model's reply ended in an error: {message}");
                    return Err(if would_recur(&error) { lasting(why) } else { passing(&why) });
                }
            }
        }
        Err(passing("the model's reply was cut short"))
    }
}

fn after_refusal(status: StatusCode, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Retry {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let may_pass =
        matches!(status.as_u16(), 408 | 409 | 429 | 500..) && !is_spend_cap(&body["error"]);
    if !header("x-should-retry").and_then(|word| word.parse().ok()).unwrap_or(may_pass) {
        return Retry::Never;
    }
    let millis = header("retry-after-ms").and_then(|millis| millis.parse::<f64>().ok());
    let asked = millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
    let asked = asked.or_else(|| web::retry_after(header("retry-after")?, now));
    asked.map_or(Retry::WithBackoff, Retry::After)
}

fn is_spend_cap(error: &Value) -> bool {
    error["details"]["error_code"] == "enforced_spend_limit_reached"
}

/// For an `error` event, which has no status to go by.
fn would_recur(error: &Value) -> bool {
    let lasting = [
        "invalid_request_error",
        "authentication_error",
        "billing_error",
        "permission_error",
        "not_found_error",
        "request_too_large",
    ];
    is_spend_cap(error) || lasting.iter().any(|kind| error["type"] == *kind)
}

/// `chance` is from 0 to 1, and keeps Runners that failed together from retrying together.
fn backoff(retries: u32, chance: f64) -> Duration {
    (FIRST_WAIT * (1 << retries)).min(LONGEST_BACKOFF).mul_f64(1.0 - chance / 4.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_whether_and_when_to_try_again() {
        let after = |millis| Retry::After(Duration::from_millis(millis));
        let capped = r#"{"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}"#;
        for (status, headers, body, expected) in [
            (400, &[][..], "", Retry::Never),
            (403, &[("retry-after", "1")], "", Retry::Never),
            (408, &[], "", Retry::WithBackoff),
            (409, &[], "", Retry::WithBackoff),
            (529, &[], "<html>", Retry::WithBackoff),
            (429, &[], capped, Retry::Never),
            (429, &[("retry-after", "2")], "", after(2000)),
            (429, &[("retry-after", "2"), ("retry-after-ms", "250")], "", after(250)),
            (429, &[("retry-after", "Thu, 01 Jan 1970 00:00:07 GMT")], "", after(7000)),
            (429, &[("retry-after", "-1"), ("retry-after-ms", "NaN")], "", Retry::WithBackoff),
            (500, &[("x-should-retry", "false")], "", Retry::Never),
            (400, &[("x-should-retry", "true")], "", Retry::WithBackoff),
        ] {
            let map = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
            let status = StatusCode::from_u16(status).unwrap();
            let retry =
                after_refusal(status, &map.collect(), body.as_bytes(), Timestamp::UNIX_EPOCH);
            assert_eq!(retry, expected, "{status} {headers:?}");
        }
    }

    #[test]
    fn a_blank_message_is_not_sent_back() {
        let text = |text| json!({"type": "text", "text": text});
        let mut conversation = Conversation::new("m", "s", Vec::new());
        conversation.append("assistant", vec![text(""), text("\n\n")]);
        conversation.append("assistant", vec![text(""), text(" "), text("Done.")]);
        let kept = json!({"role": "assistant", "content": [text(" "), text("Done.")]});
        assert_eq!(conversation.messages, [kept]);
    }

    #[test]
    fn the_backoff_doubles_up_to_a_bound() {
        let waits: Vec<_> = (0..RETRIES).map(|retries| backoff(retries, 0.0).as_millis()).collect();
        assert_eq!(waits, [500, 1000, 2000, 4000, 8000, 8000]);
        assert_eq!(backoff(1, 1.0).as_millis(), 750);
    }
}
