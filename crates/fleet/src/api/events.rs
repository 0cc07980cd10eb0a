//! Live events. Each stream polls the store, so it sees what any node does, and can be taken up
//! again on any other.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use runbooks_agent::http::bearer;
use runbooks_store::{Change, Error, LiveOutput, now};
use runbooks_supervisor as supervisor;
use serde_json::{Value, json};

use super::input::{Named, unreadable};
use super::{Shared, runs};
use crate::Service;
use crate::fault::{Fault, blocking};
use crate::limits::{Place, Places};
use crate::people::{self, Person};

const POLL: Duration = Duration::from_millis(250);
/// Keeps a proxy from closing a quiet stream, and finds a reader that has gone.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A change bears the time of the node that made it, and commits a little later.
const OVERLAP_MICROS: i64 = 5_000_000;
const CHANGES_AT_ONCE: i64 = 500;

enum Then {
    /// There is more already.
    Hurry,
    Rest,
    End,
}

trait Source: Send + 'static {
    fn poll(&mut self, service: &Service, events: &mut Vec<Event>) -> Result<Then, Error>;
}

/// The status of each run that changes.
struct Changes {
    /// Where a pass over the recent changes has got to, and when it began.
    after: (i64, String),
    began: i64,
    /// For each run that a pass may still meet: its length and its time when it was last told.
    told: HashMap<String, (u64, i64)>,
}

impl Source for Changes {
    fn poll(&mut self, service: &Service, events: &mut Vec<Event>) -> Result<Then, Error> {
        let changed = service.store().changes((self.after.0, &self.after.1), CHANGES_AT_ONCE)?;
        let has_more = changed.len() as i64 == CHANGES_AT_ONCE;
        for Change { run, entries, at } in changed {
            let at = at.as_microsecond();
            if self.told.get(&run).is_none_or(|(told, _)| *told < entries) {
                let status = service.store().find(&run)?;
                self.told.insert(run.clone(), (status.entries, status.changed_at.as_microsecond()));
                events.push(event("run", &json!(status)).id(at.min(self.began).to_string()));
            }
            self.after = (at, run);
        }
        let floor = self.began - OVERLAP_MICROS;
        self.told.retain(|_, (_, at)| *at >= floor);
        if has_more {
            return Ok(Then::Hurry);
        }
        (self.after, self.began) = ((floor, String::new()), now().wall.as_microsecond());
        Ok(Then::Rest)
    }
}

/// The journal of one run, and what its step in flight prints.
struct Entries {
    run: String,
    from: i64,
    live: Option<LiveOutput>,
}

impl Source for Entries {
    fn poll(&mut self, service: &Service, events: &mut Vec<Event>) -> Result<Then, Error> {
        let status = runs::status(service, &self.run)?;
        if self.from.unsigned_abs() < status.entries {
            for entry in service.store().entries(&self.run, self.from)? {
                events.push(event("entry", &json!(entry)).id(entry.seq.to_string()));
                self.from = entry.seq + 1;
            }
            return Ok(Then::Hurry);
        } else if status.state == supervisor::State::Ended {
            events.push(event("end", &json!(status)));
            return Ok(Then::End);
        }
        let live = service.store().live_output(&self.run)?;
        events.extend(
            live.iter().filter(|_| live != self.live).map(|live| event("output", &json!(live))),
        );
        self.live = live;
        Ok(Then::Rest)
    }
}

fn event(name: &str, data: &Value) -> Event {
    Event::default().event(name).data(data.to_string())
}

pub(super) async fn of_all(
    State(service): Shared,
    Extension(streams): Extension<Places>,
    person: Person,
    headers: HeaderMap,
) -> Result<Response, Fault> {
    let began = now().wall.as_microsecond();
    let since = last_seen(&headers)?.map_or(began, |last| last.min(began));
    let source =
        Changes { after: (since - OVERLAP_MICROS, String::new()), began, told: HashMap::new() };
    Ok(serve(service, &headers, streams.take(Some(person.name))?, source))
}

pub(super) async fn of_one(
    State(service): Shared,
    Extension(streams): Extension<Places>,
    person: Person,
    Named(run): Named,
    headers: HeaderMap,
) -> Result<Response, Fault> {
    let from = last_seen(&headers)?.map_or(0, |last| last.saturating_add(1));
    let run = blocking(&service, move |service| Ok(service.store().find(&run)?.run)).await?;
    Ok(serve(
        service,
        &headers,
        streams.take(Some(person.name))?,
        Entries { run, from, live: None },
    ))
}

fn last_seen(headers: &HeaderMap) -> Result<Option<i64>, Fault> {
    let Some(id) = headers.get("last-event-id") else { return Ok(None) };
    let id = id.to_str().ok().and_then(|id| id.parse().ok()).filter(|id| *id >= 0);
    id.map(Some).ok_or_else(|| unreadable("Last-Event-ID", "it is not the id of an event"))
}

struct Reader<S> {
    source: S,
    token: String,
    spoke: Instant,
    _place: Place,
}

impl<S: Source> Reader<S> {
    fn poll(&mut self, service: &Service) -> Result<(Vec<Event>, Then), Error> {
        let mut events = Vec::new();
        if service.is_stopping() || people::by_token(service, &self.token)?.is_none() {
            return Ok((events, Then::End));
        }
        let then = self.source.poll(service, &mut events)?;
        if events.is_empty() && self.spoke.elapsed() >= HEARTBEAT {
            events.push(Event::default().comment(""));
        }
        if !events.is_empty() {
            self.spoke = Instant::now();
        }
        Ok((events, then))
    }
}

/// Any failure ends the stream, and the reader comes back with the last id that it saw.
fn serve(
    service: Arc<Service>,
    headers: &HeaderMap,
    place: Place,
    source: impl Source,
) -> Response {
    let token = bearer(headers).unwrap_or_default().to_owned();
    let reader = Reader { source, token, spoke: Instant::now(), _place: place };
    let batches = stream::unfold((reader, Then::Hurry), move |(mut reader, then)| {
        let service = service.clone();
        async move {
            match then {
                Then::Hurry => {}
                Then::Rest => tokio::time::sleep(POLL).await,
                Then::End => return None,
            }
            let poll = move |service: &Service| Ok((reader.poll(service)?, reader));
            let ((events, then), reader) = blocking(&service, poll).await.ok()?;
            Some((stream::iter(events), (reader, then)))
        }
    });
    let events =
        stream::iter([Event::default().retry(Duration::from_secs(1))]).chain(batches.flatten());
    let unbuffered = [(header::HeaderName::from_static("x-accel-buffering"), "no")];
    (unbuffered, Sse::new(events.map(Ok::<_, Infallible>))).into_response()
}
