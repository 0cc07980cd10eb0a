//! Runners, and what has triggered them.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::json;

use super::input::{Asked, Limit, Named, Sent, Why};
use super::{Reply, Shared};
use crate::fault::{Fault, blocking};
use crate::people::Person;
use crate::runners::RunnerStatus;
use crate::{Service, actions};

pub(super) async fn list(State(service): Shared) -> Reply {
    let list = |service: &Service| {
        Ok(json!({"runners": service.runners()?, "problem": service.registry_problem()}))
    };
    blocking(&service, list).await.map(Json)
}

pub(super) async fn one(State(service): Shared, Named(name): Named) -> Reply<RunnerStatus> {
    let find =
        move |service: &Service| service.runner(&name)?.ok_or_else(|| Fault::no_runner(&name));
    blocking(&service, find).await.map(Json)
}

pub(super) async fn stop(
    State(service): Shared,
    person: Person,
    Named(runner): Named,
    Sent(why): Sent<Why>,
) -> Reply {
    let stop = move |service: &_| {
        actions::stop_runner(service, &person, &runner, why.reason.map(String::from))
    };
    Ok(Json(json!({"aborted": blocking(&service, stop).await?})))
}

pub(super) async fn start(State(service): Shared, person: Person, Named(runner): Named) -> Reply {
    let start = move |service: &_| actions::start_runner(service, &person, &runner);
    Ok(Json(json!({"was_stopped": blocking(&service, start).await?})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    runner: Option<String>,
    #[serde(default)]
    limit: Limit,
    after: Option<String>,
}

pub(super) async fn triggers(State(service): Shared, Asked(wanted): Asked<Wanted>) -> Reply {
    let Wanted { runner, limit, after } = wanted;
    let list = move |service: &Service| {
        Ok(service.triggers(runner.as_deref(), after.as_deref(), limit.and_one())?)
    };
    let mut triggers = blocking(&service, list).await?;
    let next = limit.cut(&mut triggers).map(|last| last.id.clone());
    Ok(Json(json!({"triggers": triggers, "next": next})))
}
