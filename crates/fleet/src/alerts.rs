//! `POST /alerts`. A delivery is only taken in, so that its sender never waits for a preflight.

mod answering;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) use answering::answer;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use runbooks_agent::http::{bearer, is_same};
use runbooks_record::alert::Alert;
use runbooks_record::limits::MESSAGE_BYTES;
use runbooks_record::runner::TriggerKind;
use runbooks_record::{Code, text};
use runbooks_store::{Heard, Hearing, Note, Occasion, TriggerOutcome, now};
use serde_json::{Value, json};

use crate::fault::{Fault, blocking};
use crate::limits::{Places, read_body};
use crate::registry::Registry;
use crate::trigger::Firing;
use crate::webhook::{Rejection, for_a_sender, try_again};
use crate::{Service, pools};

/// Each is held whole.
const MOST_DELIVERIES: usize = 16;
/// Alerts in one commit. Between two, others get their turn at the database.
const BATCH: usize = 100;

/// In a delivery that is no storm.
const FEW: usize = 20;

pub(crate) fn router(service: &Arc<Service>) -> Router {
    Router::new()
        .route("/alerts", post(receive))
        .with_state((service.clone(), Places::new(MOST_DELIVERIES)))
}

fn firing(name: &str, alert: Option<&Alert>) -> Firing {
    Firing { alert: alert.cloned(), ..Firing::new(name, TriggerKind::Alert, "alert") }
}

async fn receive(
    State((service, places)): State<(Arc<Service>, Places)>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    match deliver(&service, &places, &headers, body).await {
        Ok(reply) => Json(reply).into_response(),
        Err(Rejection { fault, why }) => {
            service.tally.add(firing("", None).note(TriggerOutcome::Rejected, &why), 1);
            fault.into_response()
        }
    }
}

async fn deliver(
    service: &Arc<Service>,
    places: &Places,
    headers: &HeaderMap,
    mut body: Body,
) -> Result<Value, Rejection> {
    let secret = blocking(service, |service| {
        let (policy, problem) = service.policy_for_people();
        let secret =
            policy.service.alerts.as_ref().map(|name| service.hooks.secret(service, &policy, name));
        Ok(problem.map(Err).or(secret).transpose())
    });
    let place = match (secret.await?, bearer(headers)) {
        (Ok(Some(secret)), Some(token)) if is_same(token, &secret) => {
            places.take(None).map_err(|it| for_a_sender(it).into())
        }
        (Ok(Some(_)), _) => {
            Err(Rejection::unproved(service, "its bearer token is missing or wrong".into()))
        }
        (Ok(None), _) => {
            Err(Rejection::unproved(service, "the policy has no `service.alerts`".into()))
        }
        (Err(why), _) => Err(Rejection::unchecked(why)),
    };
    // A stranger's body is read too, or the connection would be reset before they had the answer.
    let mut whole = Vec::new();
    let keep = |piece: &[u8]| {
        whole.extend(piece.iter().take_while(|_| place.is_ok()));
        Ok(())
    };
    let read = read_body(&mut body, MESSAGE_BYTES, keep).await;
    let place = place?;
    read.map_err(for_a_sender)?;
    let heard = blocking(service, move |service| {
        let _place = place;
        hear(service, &Alert::read_all(&whole, now().wall)?)
    });
    Ok(heard.await?)
}

fn hear(service: &Service, alerts: &[Alert]) -> Result<Value, Fault> {
    let (registry, policy) = (service.current_registry(), service.policy()?);
    let (mut wanting, mut no_node) = (Vec::new(), HashMap::new());
    for (name, declared) in &registry.runners {
        let Some(selector) = declared.selector() else { continue };
        let pool = declared.runbook().and_then(|it| policy.service.offer(it)?.pool.as_deref());
        wanting.push((name, selector, pool));
    }
    let (mut heard, mut unmatched, mut matched) = (Vec::new(), HashMap::<Note, i64>::new(), 0);
    for alert in alerts {
        let (before, size) = (heard.len(), alert.check_size());
        let wanted = wanting
            .iter()
            .filter(|(_, selector, _)| size.is_ok() && selector.mismatch(alert).is_none());
        heard.extend(wanted.map(|&(name, _, pool)| Heard { name, pool, alert }));
        matched += usize::from(heard.len() > before);
        if heard.len() == before && alert.resolved_at.is_none() {
            let why = size.map_or_else(|why| why.message, |()| why_unmatched(&registry, alert));
            *unmatched
                .entry(record_of("", alert, true, TriggerOutcome::Unmatched, &why))
                .or_default() += 1;
        }
    }
    for pool in BTreeSet::from_iter(heard.iter().map(|it| it.pool)) {
        no_node.insert(
            pool,
            (!service.store().has_node(pool, None)?).then(|| pools::no_node(pool).to_string()),
        );
    }
    // What starts a run, or is refused, is recorded by the node that decides that.
    let note = |Heard { name, pool, alert }: &Heard<'_>, hearing| {
        let (outcome, detail) = match hearing {
            Hearing::Queued => (TriggerOutcome::Waiting, no_node.get(pool)?.as_deref()?),
            Hearing::Known => (TriggerOutcome::Duplicate, "it has been heard before"),
            Hearing::Resolved => (TriggerOutcome::Resolved, ""),
            Hearing::Withdrawn => {
                (TriggerOutcome::Skipped, "it resolved before its run had started")
            }
        };
        Some(record_of(name, alert, alerts.len() > FEW, outcome, detail))
    };
    for some in heard.chunks(BATCH) {
        service
            .store()
            .hear_alerts(some, note)?
            .iter()
            .for_each(|(note, times)| service.announce(note, *times));
        service.work.alerts.ring();
    }
    let is_in_doubt =
        !unmatched.is_empty() && registry.runners.values().any(|it| it.declaration.is_none());
    for (note, times) in unmatched {
        service.store().note_trigger(&note, times, Occasion::Any)?;
        service.announce(&note, times);
    }
    if is_in_doubt || !registry.is_whole() {
        return Err(try_again(
            Code::Unavailable,
            "a trigger that cannot be read may want some of these alerts",
        ));
    }
    Ok(json!({"alerts": alerts.len(), "matched": matched}))
}

/// In a storm its other labels are left out, so that many of one name are one record.
fn record_of(
    name: &str,
    alert: &Alert,
    is_storm: bool,
    outcome: TriggerOutcome,
    detail: &str,
) -> Note {
    let alert = Some(if is_storm {
        text::excerpt(alert.name())
    } else {
        text::excerpt_of(&alert.line(), 200)
    });
    Note { alert, ..firing(name, None).note(outcome, detail) }
}

fn why_unmatched(registry: &Registry, alert: &Alert) -> String {
    let near = registry.runners.iter().find_map(|(name, declared)| {
        let selector =
            declared.selector().filter(|it| it.names().iter().any(|it| it == alert.name()))?;
        Some(format!("`{name}` is for that name, but {}", selector.mismatch(alert)?))
    });
    near.unwrap_or_else(|| "no trigger or Runner is for this alert".into())
}
