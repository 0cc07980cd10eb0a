//! A model's reply, which is parsed and counted before it is passed on as the Messages API has it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::Response;
use runbooks_record::{limits, text};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::time::timeout;

use super::chat::{self, Completion};
use super::usage::{Meter, Usage};
use crate::{Redactor, web};

const IDLE_PATIENCE: Duration = Duration::from_secs(300);
const PASSED_ON: [&str; 4] = ["retry-after", "retry-after-ms", "x-should-retry", "request-id"];
const STREAM: &str = "text/event-stream";

pub struct ModelReply {
    pub status: u16,
    /// Only those that say how to read the reply and when to retry.
    pub headers: Vec<(String, String)>,
    /// The data of each event, or the whole body as one.
    pieces: Pieces,
    is_stream: bool,
    is_complete: bool,
    is_broken: bool,
    meter: Meter,
    redactor: Arc<Redactor>,
}

pub(super) type Pieces = BoxStream<'static, Result<String, String>>;

impl ModelReply {
    pub(super) fn of_messages(response: Response, redactor: Arc<Redactor>) -> Self {
        let (mut reply, is_stream) = (Self::head(&response, redactor), is_stream(&response));
        reply.pieces = pieces(response);
        reply.labelled(is_stream)
    }

    /// A reply that is given here, with no request.
    pub(super) fn of_json(status: u16, body: &Value, redactor: Arc<Redactor>) -> Self {
        Self::new(status, stream::iter([Ok(body.to_string())]).boxed(), redactor).labelled(false)
    }

    /// `completion` says what the question asked for.
    pub(super) async fn of_chat(
        response: Response,
        completion: Completion,
        redactor: Arc<Redactor>,
    ) -> Self {
        let mut reply = Self::head(&response, redactor);
        if !response.status().is_success() {
            let body = pieces(response).try_collect::<String>().await.unwrap_or_else(|why| why);
            let error = chat::error(&reply.redactor.text(&body));
            reply.pieces = stream::iter([Ok(error.to_string())]).boxed();
            return reply.labelled(false);
        }
        let is_stream = completion.is_stream;
        reply.pieces = completion.translate(pieces(response));
        reply.labelled(is_stream)
    }

    fn new(status: u16, pieces: Pieces, redactor: Arc<Redactor>) -> Self {
        let (headers, is_stream, is_complete, is_broken, meter) = Default::default();
        Self { status, headers, pieces, is_stream, is_complete, is_broken, meter, redactor }
    }

    fn head(response: &Response, redactor: Arc<Redactor>) -> Self {
        let passed_on =
            |name: &str| Some((name.into(), redactor.text(web::header(response, name)?)));
        let headers = PASSED_ON.into_iter().filter_map(passed_on).collect();
        Self { headers, ..Self::new(response.status().as_u16(), stream::empty().boxed(), redactor) }
    }

    fn labelled(mut self, is_stream: bool) -> Self {
        let kind = if is_stream { STREAM } else { "application/json" };
        self.headers.push(("content-type".into(), kind.into()));
        Self { is_stream, ..self }
    }

    /// The next whole event, or the whole JSON body. An error means that the reply was cut.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        let next = match self.pieces.next().await {
            next if self.is_stream => self.event(next),
            next => next.map(|body| self.whole(&body?)).transpose(),
        };
        self.is_broken |= next.is_err();
        next.map(|text| text.map(String::into_bytes)).map_err(|why| self.redactor.text(&why))
    }

    /// As far as the reply has been read.
    pub fn usage(&self) -> Usage {
        self.meter.usage()
    }

    /// Whether it was cut, or ended in an `error` event.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    fn event(&mut self, next: Option<Result<String, String>>) -> Result<Option<String>, String> {
        let data = match next {
            Some(Ok(data)) => data,
            _ if self.is_complete => return Ok(None),
            None => return Err("the model's stream ended before its message did".into()),
            Some(Err(why)) => return Err(why),
        };
        let (event, data) = self.parse(&data).ok_or("the model sent an event that is not JSON")?;
        let is_word = |it: &&str| it.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let kind = event["type"].as_str().filter(is_word);
        let kind = kind.ok_or("the model sent an event that has no type")?;
        self.is_complete |= matches!(kind, "message_stop" | "error");
        self.is_broken |= kind == "error";
        Ok(Some(format!("event: {kind}\ndata: {data}\n\n")))
    }

    fn whole(&mut self, body: &str) -> Result<String, String> {
        match self.parse(body) {
            Some((_, text)) => Ok(text),
            None if self.status < 300 => Err("the model's reply is not JSON".into()),
            // A proxy's own error page. Its status still says whether to retry.
            None => {
                let said = text::excerpt(self.redactor.text(body).trim());
                let error = json!({"type": "api_error", "message": said});
                Ok(json!({"type": "error", "error": error}).to_string())
            }
        }
    }

    /// A JSON object, and its text on one line. That is the model's own unless it held the key.
    fn parse(&mut self, text: &str) -> Option<(Value, String)> {
        let mut value =
            runbooks_record::json::read(text.as_bytes()).ok().filter(Value::is_object)?;
        self.meter.note(&value);
        // A repeated key can hide text from the parsed value.
        let held_key = self.redactor.json(&mut value) || self.redactor.text(text) != text;
        let text = if held_key { value.to_string() } else { text.replace(['\r', '\n'], " ") };
        Some((value, text))
    }
}

/// A reply's bytes, within its limits. Nothing follows an error.
fn chunks(response: Response) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let next = async |(mut response, room): (Response, usize)| {
        let chunk = timeout(IDLE_PATIENCE, response.chunk()).await;
        let chunk = chunk.map_err(|_| "the model sent nothing for 5 minutes")?;
        let cut = |why| format!("the model's reply was cut: {}", web::cause(&why));
        let Some(chunk) = chunk.map_err(cut)? else { return Ok::<_, String>(None) };
        let room = room.checked_sub(chunk.len());
        let room = room.ok_or("the model's reply is past the limit of 32 MiB")?;
        Ok(Some((chunk.into(), (response, room))))
    };
    stream::try_unfold((response, limits::MESSAGE_BYTES), next).map_err(io::Error::other)
}

fn events(response: Response) -> Pieces {
    let events = SseStream::from_bytes_stream(chunks(response).map_ok(io::Cursor::new));
    let in_words = |why| match why {
        sse_stream::Error::Body(why) => why.to_string(),
        why => format!("the model's stream is malformed: {why}"),
    };
    events.map_err(in_words).try_filter_map(async |event| Ok(event.data)).boxed()
}

fn is_stream(response: &Response) -> bool {
    web::header(response, "content-type").is_some_and(|it| it.starts_with(STREAM))
}

fn pieces(response: Response) -> Pieces {
    if is_stream(&response) {
        return events(response);
    }
    let whole = async { chunks(response).try_concat().await.map_err(|why| why.to_string()) };
    stream::once(whole).map_ok(|body| String::from_utf8_lossy(&body).into()).boxed()
}
