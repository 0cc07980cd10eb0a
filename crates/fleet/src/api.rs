//! `/api/v1`. `api/openapi.yaml` describes it, and a test holds the two together.

mod events;
mod input;
mod runners;
mod runs;
mod starting;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use runbooks_record::{Code, document};
use runbooks_store::Role;
use serde_json::Value;

use crate::Service;
use crate::fault::Fault;
use crate::limits::{self, Lane, Places};
use crate::people::Person;

const MOST_IN_HAND: usize = 256;
const MOST_STREAMS: usize = 64;
/// Room for a capture of the largest size, escaped.
const BODY_BYTES: usize = 2 << 20;

type Shared = State<Arc<Service>>;
type Reply<T = Value> = Result<Json<T>, Fault>;

pub(crate) fn router(service: &Arc<Service>) -> Router {
    let routes = Router::new()
        .route("/me", get(async |person: Person| Json(person)))
        .route("/openapi.json", get(openapi))
        .route("/events", get(events::of_all))
        .route("/gates", get(runs::gates))
        .route("/runbooks", get(starting::offered))
        .route("/runs", get(runs::list).post(starting::runbook))
        .route("/runs/{run}", get(runs::report))
        .route("/runs/{run}/entries", get(runs::entries))
        .route("/runs/{run}/stored", get(runs::stored))
        .route("/runs/{run}/output", get(runs::output))
        .route("/runs/{run}/files/{*path}", get(runs::file))
        .route("/runs/{run}/events", get(events::of_one))
        .route("/runs/{run}/decisions", post(runs::decide))
        .route("/runs/{run}/abort", post(runs::abort))
        .route("/runs/{run}/resume", post(runs::resume))
        .route("/runs/{run}/undo", post(runs::undo))
        .route("/runners", get(runners::list))
        .route("/runners/{runner}", get(runners::one))
        .route("/runners/{runner}/runs", post(starting::runner))
        .route("/runners/{runner}/stop", post(runners::stop))
        .route("/runners/{runner}/start", post(runners::start))
        .route("/triggers", get(runners::triggers))
        .method_not_allowed_fallback(async || astray(StatusCode::METHOD_NOT_ALLOWED, Code::Method))
        .fallback(async || astray(StatusCode::NOT_FOUND, Code::NoRoute))
        .layer(Extension(Places::new(MOST_STREAMS)));
    // Signing in comes first, so that a stranger takes no place in the lane.
    let routes = routes
        .whole_bodies(BODY_BYTES)
        .at_once(MOST_IN_HAND)
        .layer(from_fn_with_state(service.clone(), sign_in))
        .layer(map_response(with_headers));
    Router::new().nest_service("/api/v1", routes.with_state(service.clone()))
}

async fn sign_in(State(service): Shared, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let person = Person::from_request_parts(&mut parts, &service).await;
    let request = Request::from_parts(parts, body);
    match person.and_then(|person| person.may(Role::View)) {
        Ok(()) => next.run(request).await,
        Err(fault) => limits::turn_away(request, fault),
    }
}

async fn with_headers(response: Response) -> impl IntoResponse {
    ([(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
}

fn astray(status: StatusCode, code: Code) -> Fault {
    Fault::new(status, code, "the API has no such operation", "see /api/v1/openapi.json")
}

async fn openapi() -> Reply {
    let read = document::read(include_bytes!("api/openapi.yaml"), |reader, root| {
        Some(root.to_json(reader))
    });
    read.value.map(Json).ok_or_else(|| Fault::unavailable("the OpenAPI document cannot be read"))
}
