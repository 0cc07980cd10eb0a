//! Everything that can be asked at a door.

use std::sync::Arc;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use runbooks_guest::protocol::{self, Refusal, ToolReply, Worker};
use runbooks_record::limits;
use runbooks_runtime::Desk;
use runbooks_supervisor::Finish;

use super::request::{Here, Json, Room};
use super::{ROOM_KIB, Shared, calls, model};

const MOST_CALLS: usize = 32;

pub(super) fn router(shared: Arc<Shared>) -> Router {
    let router = Router::new()
        .route(protocol::ASSIGNMENT, get(assignment))
        .route(protocol::MESSAGES, post(model::messages))
        .route(protocol::COUNT_TOKENS, post(model::count_tokens))
        .route(protocol::TOOLS, post(calls::tool))
        .route(protocol::OWN_CALLS, post(calls::own))
        .route(protocol::OWN_RESULTS, post(calls::own_ended));
    let router = match shared.behind.assignment.worker {
        Worker::Contained { .. } => router.route(protocol::STEP, get(status).post(step)),
        _ => router.route(protocol::RESULT, post(result)),
    };
    router
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "the Gateway has no such address".into()))
        .layer(DefaultBodyLimit::max(limits::MESSAGE_BYTES))
        .layer(from_fn_with_state(shared.clone(), admit))
        .with_state(shared)
}

async fn admit(State(shared): Here, mut request: Request, next: Next) -> Result<Response, Refusal> {
    let token = request.headers().get(protocol::TOKEN_HEADER);
    if !token.is_some_and(|token| shared.tokens.admits(token.as_bytes().trim_ascii())) {
        let why = "the token has expired, or is not one of this attempt's";
        return Err(Refusal(StatusCode::UNAUTHORIZED, why.into()));
    }
    let kib = request.body().size_hint().upper().map_or(u64::MAX, |bytes| bytes >> 10);
    let kib = kib.clamp((ROOM_KIB / MOST_CALLS) as u64, ROOM_KIB as u64) as u32;
    let room = shared.room.clone().acquire_many_owned(kib).await;
    let room = Room(Arc::new(room.map_err(|why| Refusal::forbidden(why.to_string()))?));
    request.extensions_mut().insert(room.clone());
    Ok(next.run(request).await)
}

async fn assignment(State(shared): Here) -> Response {
    Json(&shared.behind.assignment).into_response()
}

/// The step ends when the agent has exited, so that its files are saved by then.
async fn result(State(shared): Here, Json(finish): Json<Finish>) -> Json<ToolReply> {
    let values = finish.values.clone();
    let checked = match finish.failed {
        None => shared.at_desk(|desk| desk.check_values(values)).await,
        Some(_) => Ok(()),
    };
    let once = |()| shared.result.set(finish).map_err(|_| "there is a result already".into());
    Json(checked.and_then(once).map(|()| "Recorded.".into()).into())
}

async fn status(State(shared): Here) -> Result<Response, Refusal> {
    let briefing = shared.at_desk(Desk::status).await;
    briefing.map(|briefing| Json(briefing).into_response()).map_err(Refusal::forbidden)
}

async fn step(State(shared): Here, Json(finish): Json<Finish>) -> Result<Response, Refusal> {
    // The agent has not finished while one of its commands is running.
    let _turn = shared.writing.lock().await;
    let briefing = shared.at_desk(|desk| desk.step(finish)).await;
    briefing.map(|briefing| Json(briefing).into_response()).map_err(Refusal::forbidden)
}

impl Shared {
    /// A desk's calls block.
    pub(super) async fn at_desk<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Desk) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let desk = self.behind.desk.clone();
        tokio::task::spawn_blocking(move || ask(&desk)).await.map_err(|why| why.to_string())?
    }
}
