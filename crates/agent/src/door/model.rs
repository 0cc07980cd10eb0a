//! An agent's questions to its model, within its budget.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use runbooks_gateway::{Endpoint, ModelReply};
use runbooks_guest::protocol::{Refusal, Worker};
use runbooks_record::policy::Price;
use runbooks_runtime::Desk;
use runbooks_supervisor::{Spending, Usage};
use tokio::sync::{SemaphorePermit, mpsc};

use super::Shared;
use super::question::{Question, check_reach, hold_to, shorten};
use super::request::{Here, Json};

const LAST_WORD_TOKENS: u64 = 4096;

pub(super) async fn messages(
    State(shared): Here,
    headers: HeaderMap,
    Json(question): Json<Question>,
) -> Result<Response, Refusal> {
    ask(shared, Endpoint::Messages, headers, question).await
}

pub(super) async fn count_tokens(
    State(shared): Here,
    headers: HeaderMap,
    Json(question): Json<Question>,
) -> Result<Response, Refusal> {
    ask(shared, Endpoint::CountTokens, headers, question).await
}

async fn ask(
    shared: Arc<Shared>,
    endpoint: Endpoint,
    headers: HeaderMap,
    mut question: Question,
) -> Result<Response, Refusal> {
    let model = shared.behind.model.clone().map_err(Refusal::forbidden)?;
    check_reach(&question).map_err(Refusal::forbidden)?;
    let turn = shared.asking.clone().lock_owned().await;
    let allowance = match shared.at_desk(Desk::allowance).await {
        // A contained client may have its last word once the run is over.
        Err(_)
            if !shared.behind.desk.is_open()
                && shared.last_words.try_acquire().map(SemaphorePermit::forget).is_ok() =>
        {
            Spending { tokens: LAST_WORD_TOKENS, ..Spending::UNLIMITED }
        }
        allowance => allowance.map_err(Refusal::forbidden)?,
    };
    let affordable = model.price.map(|price| price.output_for(allowance.money));
    let most = affordable
        .into_iter()
        .chain(model.max_tokens.map(u64::from))
        .fold(allowance.tokens, Ord::min);
    shorten(&mut question, most).map_err(Refusal::forbidden)?;
    if let Worker::Builtin { model } | Worker::ClaudeCode { model, .. } =
        &shared.behind.assignment.worker
    {
        hold_to(&mut question, model);
    }
    let beta = headers.get("anthropic-beta").and_then(|beta| beta.to_str().ok()).map(str::to_owned);
    let counts = endpoint == Endpoint::Messages;

    let (head, response) = tokio::sync::oneshot::channel();
    // A task of its own, so that what is spent is counted even if the agent hangs up.
    tokio::spawn(async move {
        let (_turn, _in_flight) = (turn, shared.in_flight.read().await);
        let sent = tokio::select! {
            sent = model.send(endpoint, beta.as_deref(), question) => sent,
            () = shared.tokens.closed() => return,
        };
        let mut reply = match sent {
            Ok(reply) => reply,
            Err(why) => return drop(head.send(Err(Refusal(StatusCode::BAD_GATEWAY, why)))),
        };
        let (sender, mut pieces) = mpsc::channel(16);
        let body = futures_util::stream::poll_fn(move |context| pieces.poll_recv(context));
        let _ = head.send(start(&reply, Body::from_stream(body)));
        tokio::select! {
            () = pass_on(&mut reply, &sender) => {}
            () = shared.tokens.closed() => {}
        }
        if counts && reply.status == StatusCode::OK {
            let usage = usage(&reply, model.price);
            let spent = move |desk: &Desk| {
                desk.spent(usage);
                Ok(())
            };
            let _ = shared.at_desk(spent).await;
        }
    });
    response.await.map_err(|why| Refusal(StatusCode::BAD_GATEWAY, why.to_string()))?
}

fn start(reply: &ModelReply, body: Body) -> Result<Response, Refusal> {
    let head = Response::builder().status(reply.status);
    let head = reply.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(body).map_err(|why| Refusal(StatusCode::BAD_GATEWAY, why.to_string()))
}

/// Reads to the end even if the agent has hung up, since that is where the cost is told.
async fn pass_on(reply: &mut ModelReply, to: &mpsc::Sender<io::Result<Vec<u8>>>) {
    while let Some(piece) = reply.next().await.map_err(io::Error::other).transpose() {
        let is_cut = piece.is_err();
        let _ = to.send(piece).await;
        if is_cut {
            return;
        }
    }
}

/// A broken answer may be asked for again without spending a turn.
fn usage(reply: &ModelReply, price: Option<Price>) -> Usage {
    let used = reply.usage();
    Usage {
        turns: (!reply.is_broken()).into(),
        input_tokens: used.input,
        output_tokens: used.output,
        cache_read_tokens: used.cache_read,
        cache_write_tokens: used.cache_write,
        cost: price
            .map(|price| price.of([used.input, used.output, used.cache_read, used.cache_write])),
    }
}
