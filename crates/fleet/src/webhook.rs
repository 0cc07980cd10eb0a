//! `POST /hooks/<slug>`.

mod body;
mod proof;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use body::Received;
use proof::Proof;
use runbooks_record::Code;
use runbooks_record::limits::MESSAGE_BYTES;
use runbooks_record::policy::{self, Policy};
use runbooks_record::runner::Trigger;
use runbooks_store::{TriggerOutcome, now};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::Service;
use crate::bell::lock;
use crate::fault::{Fault, blocking};
use crate::limits::Places;
use crate::trigger::{Fired, Firing};

const MOST_FIRING: usize = 64;
/// A secret may come from a command, which a stranger must not be able to start at will.
const SECRET_KEPT: Duration = Duration::from_secs(2);
const SEE_TRIGGERS: &str = "the Runner's triggers say why, in the console and in the log";

/// The refusals that are the operator's own word. Any other may pass, as a held lock, a spent budget
/// or a file that is being replaced does, so a kind of obstacle that is not named here is retried.
const DECIDED: [Code; 5] = [
    Code::Stopped,
    Code::CapabilityDenied,
    Code::CapabilityMissing,
    Code::Trust,
    Code::ReviewFailed,
];

type Secret = Result<Arc<str>, String>;

/// What one node's deliveries share.
pub(crate) struct Hooks {
    room: Semaphore,
    firing: Places,
    secrets: Mutex<HashMap<Vec<String>, (Instant, Secret)>>,
}

/// A delivery that never came as far as its Runner.
struct Rejection {
    fault: Fault,
    /// For the trigger's record. The sender is told only the fault.
    why: String,
}

impl Rejection {
    fn unproved(service: &Service, why: String) -> Self {
        let fault = service.bad_tokens.count().err().unwrap_or_else(|| {
            let message = "the signature or token is missing or wrong, or there is no such webhook";
            Fault::new(StatusCode::UNAUTHORIZED, Code::Unauthorized, message, SEE_TRIGGERS)
        });
        Self { fault, why }
    }

    /// Whether the sender is right cannot be told just now.
    fn unchecked(why: String) -> Self {
        let message = "this webhook cannot check a delivery now";
        Self { fault: try_again(Code::Unavailable, message), why }
    }
}

fn try_again(code: Code, message: impl Into<String>) -> Fault {
    let fix = format!("send it again; {SEE_TRIGGERS}");
    Fault::new(StatusCode::SERVICE_UNAVAILABLE, code, message, fix)
}

/// To most clients 408 and 429 mean "later", but Alertmanager sends again only after a 5xx.
fn for_a_sender(fault: Fault) -> Fault {
    match fault.status {
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
            Fault { status: StatusCode::SERVICE_UNAVAILABLE, ..fault }
        }
        _ => fault,
    }
}

impl From<Fault> for Rejection {
    fn from(fault: Fault) -> Self {
        Self { why: fault.problem.message.clone(), fault }
    }
}

impl Default for Hooks {
    fn default() -> Self {
        let (room, firing) = (Semaphore::new(2 * MESSAGE_BYTES), Places::new(MOST_FIRING));
        Self { room, firing, secrets: Mutex::default() }
    }
}

impl Hooks {
    pub(crate) fn secret(&self, service: &Service, policy: &Policy, name: &str) -> Secret {
        let read = || {
            let (home, env) = (service.runs.home(), service.runs.environment());
            runbooks_runtime::secret(policy, home, env, name).map(|value| value.as_str().into())
        };
        let Some(policy::Secret::Command(argv)) = policy.secrets.get(name) else { return read() };
        let mut secrets = lock(&self.secrets);
        secrets.retain(|_, (read, _)| read.elapsed() < SECRET_KEPT);
        let known = secrets.entry(argv.clone()).or_insert_with(|| {
            let secret = read();
            (Instant::now(), secret)
        });
        known.1.clone()
    }
}

pub(crate) fn router(service: &Arc<Service>) -> Router {
    Router::new().route("/hooks/{slug}", post(hook)).with_state(service.clone())
}

async fn hook(
    State(service): State<Arc<Service>>,
    Path(slug): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let Rejection { fault, why } = match deliver(&service, &slug, &headers, body).await {
        Ok(response) => return response,
        Err(rejection) => rejection,
    };
    let runner = if service.registry().runners.contains_key(&slug) { &slug } else { "" };
    service.tally.add(firing(runner).note(TriggerOutcome::Rejected, &why), 1);
    fault.into_response()
}

async fn deliver(
    service: &Arc<Service>,
    slug: &str,
    headers: &HeaderMap,
    body: Body,
) -> Result<Response, Rejection> {
    let secret = secret_of(service, slug).await;
    let mut proof = match &secret {
        Ok(Some(secret)) => Proof::begin(headers, secret, now().wall),
        _ => Err("no Runner has this webhook"),
    };
    let may_be_good = proof.is_ok() || secret.is_err();
    let received = Received::read(body, proof.as_mut().ok(), &service.hooks.room).await;
    let received =
        received.map_err(|fault| if may_be_good { for_a_sender(fault) } else { fault })?;
    secret.map_err(Rejection::unchecked)?;
    let key = proof.and_then(|proof| proof.finish(&received.kept));
    let key = key.map_err(|why| Rejection::unproved(service, why.into()))?;
    if headers.get("x-github-event").is_some_and(|event| event == "ping") {
        service.tally.add(firing(slug).note(TriggerOutcome::Skipped, "GitHub's ping"), 1);
        return Ok(Json(json!({"run": null, "duplicate": false})).into_response());
    }
    let place = service.hooks.firing.take(None).map_err(for_a_sender)?;
    let (runner, payload) = (slug.to_owned(), Some(received.payload()));
    let fired = blocking(service, move |service| {
        let _place = place;
        let firing = Firing { key: Some(&key.text), payload, ..firing(&runner) };
        if let Some(lifetime) = key.lifetime {
            service
                .store()
                .release_key(firing.runner, firing.kind, firing.key.unwrap_or_default(), lifetime)
                .map_err(Fault::unavailable)?;
        }
        answer(&runner, service.fire(firing).map_err(Fault::unavailable)?)
    });
    Ok(fired.await.map_err(for_a_sender).into_response())
}

/// Absent if there is no such webhook, and an error if that or its secret cannot be told now.
async fn secret_of(service: &Arc<Service>, slug: &str) -> Result<Option<Arc<str>>, String> {
    let (service, slug) = (service.clone(), slug.to_owned());
    let read = spawn_blocking(move || {
        let Some(declared) = service.declared(&slug) else { return Ok(None) };
        let name = match declared.webhook_secret() {
            Some(name) => name,
            None if declared.declaration.is_none() => {
                return Err("its Runner cannot be read".into());
            }
            None => return Ok(None),
        };
        service
            .hooks
            .secret(&service, &service.policy().map_err(|why| why.to_string())?, name)
            .map(Some)
    });
    read.await.map_err(|_| "its secret could not be read")?
}

fn firing(runner: &str) -> Firing<'_> {
    Firing::new(runner, Trigger::Webhook, "webhook")
}

fn answer(runner: &str, fired: Fired) -> Result<(StatusCode, Json<Value>), Fault> {
    match fired {
        Fired::Started(run) => {
            Ok((StatusCode::ACCEPTED, Json(json!({"run": run, "duplicate": false}))))
        }
        Fired::Duplicate(run) => Ok((StatusCode::OK, Json(json!({"run": run, "duplicate": true})))),
        // The messages name the operator's files and people, which are not the sender's business.
        Fired::Refused(obstacles) => {
            let codes = Vec::from_iter(obstacles.iter().map(|obstacle| obstacle.code));
            let message = format!(
                "the run was refused: {}",
                Vec::from_iter(codes.iter().map(|code| code.word())).join(", ")
            );
            Err(if codes.iter().any(|code| DECIDED.contains(code)) {
                Fault::new(StatusCode::UNPROCESSABLE_ENTITY, Code::Refused, message, SEE_TRIGGERS)
            } else {
                try_again(Code::Refused, message)
            })
        }
        Fired::NoSuchRunner => Err(Fault::no_runner(runner)),
        Fired::Busy => Err(Fault::busy()),
    }
}
