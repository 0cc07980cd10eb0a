//! Why a request was not carried out, and what to do about it.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use runbooks_record::{Code, Problem, text};
use runbooks_store::Error;
use runbooks_supervisor::Refusal;
use serde_json::json;

use crate::Service;
use crate::trigger::MOST_QUEUED;

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) status: StatusCode,
    pub(crate) problem: Problem,
}

impl Fault {
    pub(crate) fn new(
        status: StatusCode,
        code: Code,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { status, problem: code.because(message, fix) }
    }

    pub(crate) fn invalid(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, Code::Invalid, message, fix)
    }

    pub(crate) fn no_runner(name: &str) -> Self {
        let message = format!("there is no Runner or trigger `{}`", text::excerpt(name));
        Self::new(
            StatusCode::NOT_FOUND,
            Code::NotFound,
            message,
            "list them with `runbooks runner list`",
        )
    }

    pub(crate) fn busy() -> Self {
        let message = format!("{MOST_QUEUED} of its runs are queued");
        Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            Code::Busy,
            message,
            "try again once some have run",
        )
    }

    pub(crate) fn refused(obstacles: &[Problem]) -> Self {
        let causes = String::from_iter(obstacles.iter().map(|why| format!("\n{why}")));
        Self::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            Code::Refused,
            format!("the run was refused:{causes}"),
            "",
        )
    }

    pub(crate) fn flood() -> Self {
        let (message, fix) = ("there are too many requests like this one", "try again in a second");
        Self::new(StatusCode::TOO_MANY_REQUESTS, Code::Flood, message, fix)
    }

    /// The cause names the node's files and servers, so it goes only to the log.
    pub(crate) fn unavailable(cause: impl std::fmt::Display) -> Self {
        tracing::error!(error = %cause, "cannot answer a request");
        let (message, fix) = ("the service cannot do that now", "try again; its log says why");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, Code::Unavailable, message, fix)
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"error": self.problem}))).into_response();
        let (name, value) = match self.status.as_u16() {
            401 => (header::WWW_AUTHENTICATE, "Bearer"),
            429 | 503 => (header::RETRY_AFTER, "1"),
            408 | 413 => (header::CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::Refused(refusal) => return refusal.into(),
            _ if error.code() == Code::Undo => (StatusCode::CONFLICT, Code::Undo),
            Error::NoSuchRun(_) => (StatusCode::NOT_FOUND, Code::NotFound),
            Error::AmbiguousRun(_) => (StatusCode::BAD_REQUEST, Code::Invalid),
            Error::Locked { .. } | Error::Executing(_) => (StatusCode::CONFLICT, Code::InUse),
            _ if matches!(error.code(), Code::Revoked | Code::Stopped) => {
                (StatusCode::CONFLICT, error.code())
            }
            _ if error.is_unreadable() => (StatusCode::INTERNAL_SERVER_ERROR, Code::Damaged),
            _ => return Self::unavailable(error),
        };
        Self::new(status, code, error.to_string(), error.fix())
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match refusal {
            Refusal::OwnRun => (StatusCode::FORBIDDEN, Code::OwnRun),
            Refusal::TooWeak { .. } => (StatusCode::FORBIDDEN, Code::TooWeak),
            Refusal::Invalid(_) | Refusal::WrongAnswer(_) => {
                (StatusCode::BAD_REQUEST, Code::Invalid)
            }
            Refusal::WrongGate | Refusal::NoGate => (StatusCode::CONFLICT, Code::WrongGate),
            Refusal::Late => (StatusCode::CONFLICT, Code::Late),
            Refusal::Ended => (StatusCode::CONFLICT, Code::Ended),
            Refusal::WouldRepeat => (StatusCode::CONFLICT, Code::WouldRepeat),
            Refusal::NoUndo(_) => (StatusCode::CONFLICT, Code::Undo),
            Refusal::InDoubt => (StatusCode::CONFLICT, Code::InDoubt),
            Refusal::OutOfTurn | Refusal::Void(_) | Refusal::Blocked(_) => {
                (StatusCode::CONFLICT, Code::OutOfTurn)
            }
        };
        Self::new(status, code, refusal.to_string(), refusal.fix())
    }
}

impl From<Problem> for Fault {
    fn from(invalid: Problem) -> Self {
        Self { status: StatusCode::BAD_REQUEST, problem: invalid }
    }
}

/// Does something that uses the database or the disk, off the threads that serve requests.
pub(crate) async fn blocking<T: Send + 'static>(
    service: &Arc<Service>,
    work: impl FnOnce(&Service) -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let service = service.clone();
    tokio::task::spawn_blocking(move || work(&service)).await.map_err(Fault::unavailable)?
}
