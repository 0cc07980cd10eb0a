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
use runbooks_record::runner::TriggerKind;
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
const SEE_TRIGGERS: &str = "its recent triggers say why, in the console and in the log";

type Secret = Result<Arc<str>, String>;

/// What one node's deliveries share.
pub(crate) struct Hooks {
    room: Semaphore,
    pub(crate) firing: Places,
    secrets: Mutex<HashMap<Vec<String>, (Instant, Secret)>>,
}

/// A delivery that never came as far as its Runner.
pub(crate) struct Rejection {
    pub(crate) fault: Fault,
    /// For the trigger's record. The sender is told only the fault.
    pub(crate) why: String,
}

impl Rejection {
    pub(crate) fn unproved(service: &Service, why: String) -> Self {
        let fault = service.bad_tokens.count().err().unwrap_or_else(|| {
            let message = "the signature or token is missing or wrong, or there is no such webhook";
            Fault::new(StatusCode::UNAUTHORIZED, Code::Unauthorized, message, SEE_TRIGGERS)
        });
        Self { fault, why }
    }

    /// Whether the sender is right cannot be told just now.
    pub(crate) fn unchecked(why: String) -> Self {
        let message = "this webhook cannot check a delivery now";
        Self { fault: try_again(Code::Unavailable, message), why }
    }
}

pub(crate) fn try_again(code: Code, message: impl Into<String>) -> Fault {
    let fix = format!("send it again; {SEE_TRIGGERS}");
    Fault::new(StatusCode::SERVICE_UNAVAILABLE, code, message, fix)
}

/// To most clients 408 and 429 mean "later", but Alertmanager sends again only after a 5xx.
pub(crate) fn for_a_sender(fault: Fault) -> Fault {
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
        _ => Err("no Runner or trigger has this webhook"),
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
        if let Some(lifetime) = key.lifetime {
            service
                .store()
                .release_key(&runner, TriggerKind::Webhook, &key.text, lifetime)
                .map_err(Fault::unavailable)?;
        }
        let firing = Firing { key: Some(key.text), payload, ..firing(&runner) };
        answer(&runner, service.fire(&firing).map_err(Fault::unavailable)?)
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
                return Err("its Runner or trigger cannot be read".into());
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

fn firing(runner: &str) -> Firing {
    Firing::new(runner, TriggerKind::Webhook, "webhook")
}

fn answer(runner: &str, fired: Fired) -> Result<(StatusCode, Json<Value>), Fault> {
    let reply = |status, run: Option<String>, is_duplicate| {
        Ok((status, Json(json!({"run": run, "duplicate": is_duplicate}))))
    };
    let may_pass = fired.may_pass();
    match fired {
        Fired::Started(run) => reply(StatusCode::ACCEPTED, Some(run), false),
        Fired::Duplicate(run) => reply(StatusCode::OK, Some(run), true),
        Fired::Cooling(_) => reply(StatusCode::OK, None, false),
        Fired::NoSuchRunner => Err(Fault::no_runner(runner)),
        Fired::Busy => Err(Fault::busy()),
        Fired::Refused(ref obstacles)
            if !may_pass
                && let Some(own) = obstacles.iter().find(|it| it.code == Code::Payload) =>
        {
            Err(Fault { status: StatusCode::UNPROCESSABLE_ENTITY, problem: own.clone() })
        }
        // Other messages name the operator's files and people, which are not the sender's business.
        refused => {
            let obstacles = refused.into_run(runner).err().unwrap_or_default();
            let message = format!(
                "the run was refused: {}",
                Vec::from_iter(obstacles.iter().map(|it| it.code.word())).join(", ")
            );
            Err(match may_pass {
                true => try_again(Code::Refused, message),
                false => Fault::new(
                    StatusCode::UNPROCESSABLE_ENTITY,
                    Code::Refused,
                    message,
                    SEE_TRIGGERS,
                ),
            })
        }
    }
}
