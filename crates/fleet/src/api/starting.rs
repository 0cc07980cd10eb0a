//! Starting a run, of a runbook or of a Runner.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use runbooks_record::runner::Pin;
use runbooks_record::{Code, Digest, Problem, assignments};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::input::{Asked, Named, Sent, unreadable};
use super::{Reply, Shared};
use crate::fault::{Fault, blocking};
use crate::people::Person;
use crate::trigger::{Fired, Firing};
use crate::{Service, actions};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
}

pub(super) async fn offered(State(service): Shared, Asked(Search { q }): Asked<Search>) -> Reply {
    blocking(&service, move |service| {
        let (runbooks, near) = service.offered(&q)?;
        Ok(Json(json!({"runbooks": runbooks, "near": near})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForRunbook {
    #[serde(rename = "ref")]
    reference: String,
    #[serde(default)]
    params: Map<String, Value>,
    expect_hash: Option<Digest>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForRunner {
    #[serde(default)]
    params: Map<String, Value>,
    expect_hash: Option<Digest>,
}

pub(super) async fn runbook(
    State(service): Shared,
    person: Person,
    headers: HeaderMap,
    Sent(asking): Sent<ForRunbook>,
) -> Result<Response, Fault> {
    let ForRunbook { reference, params, expect_hash: hash } = asking;
    let reference = match blocking(&service, move |service| Ok(service.pinned(&reference))).await? {
        Ok(reference) => reference,
        Err(why) => return Ok(refused(&[why])),
    };
    let firing = Firing::by_hand(&reference.name(), &person);
    start(
        &service,
        person,
        &headers,
        Firing { runbook: Some(Pin { reference, hash }), ..firing },
        params,
    )
    .await
}

pub(super) async fn runner(
    State(service): Shared,
    person: Person,
    Named(name): Named,
    headers: HeaderMap,
    Sent(asking): Sent<ForRunner>,
) -> Result<Response, Fault> {
    let firing = Firing { hash: asking.expect_hash, ..Firing::by_hand(&name, &person) };
    start(&service, person, &headers, firing, asking.params).await
}

async fn start(
    service: &Arc<Service>,
    person: Person,
    headers: &HeaderMap,
    firing: Firing,
    params: Map<String, Value>,
) -> Result<Response, Fault> {
    let key = headers.get("idempotency-key").map(|key| match key.to_str() {
        Ok(key) if (1..=256).contains(&key.len()) => Ok(key.to_owned()),
        _ => Err(unreadable("Idempotency-Key", "it must be from 1 to 256 ASCII characters")),
    });
    let (name, firing) = (
        firing.name.clone(),
        Firing { key: key.transpose()?, params: assignments(params)?, ..firing },
    );
    let (status, run) =
        match blocking(service, move |service| actions::start(service, &person, firing)).await? {
            Fired::Started(run) => (StatusCode::CREATED, run),
            Fired::Duplicate(run) => (StatusCode::OK, run),
            Fired::NoSuchRunner => return Err(Fault::no_runner(&name)),
            Fired::Busy => return Err(Fault::busy()),
            unstarted => return Ok(refused(&unstarted.into_run(&name).err().unwrap_or_default())),
        };
    let location = [(header::LOCATION, format!("/api/v1/runs/{run}"))];
    Ok((status, location, Json(json!({"run": run, "duplicate": status == StatusCode::OK})))
        .into_response())
}

fn refused(obstacles: &[Problem]) -> Response {
    let error = Code::Refused.because("the run was refused, and nothing ran", "see `refusals`");
    (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({"error": error, "refusals": obstacles})))
        .into_response()
}
