//! The parts of a request, each refused with a [`Fault`] that says what is wrong with it.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use runbooks_record::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::fault::Fault;

const LONGEST_REASON: usize = 4096;

/// The variable part of the path.
pub(super) struct Named<T = String>(pub(super) T);

pub(super) struct Asked<T>(pub(super) T);

/// JSON, whatever its content type says. An empty body is `{}`.
pub(super) struct Sent<T>(pub(super) T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Named<T> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Fault> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(name)| Self(name)).map_err(|why| unreadable("path", &why.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Asked<T> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Fault> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(asked)| Self(asked)).map_err(|why| unreadable("query", &why.body_text()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Sent<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, state: &S) -> Result<Self, Fault> {
        let bytes = Bytes::from_request(request, state).await;
        let json = text::decode(&bytes.map_err(|why| unreadable("body", &why.body_text()))?)?;
        let sent = runbooks_record::json::read(if json.trim().is_empty() {
            b"{}"
        } else {
            json.as_bytes()
        });
        sent.map(Self).map_err(|why| unreadable("body", &why.to_string()))
    }
}

pub(super) fn unreadable(part: &str, why: &str) -> Fault {
    let message = format!("the {part} cannot be read: {}", text::excerpt_of(why, 300));
    Fault::invalid(message, "see /api/v1/openapi.json")
}

/// The size of a page.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub(super) struct Limit(pub(super) u32);

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<u32> for Limit {
    type Error = &'static str;

    fn try_from(size: u32) -> Result<Self, Self::Error> {
        (1..=1000).contains(&size).then_some(Self(size)).ok_or("a page holds from 1 to 1000")
    }
}

impl Limit {
    /// What to fetch, so as to know whether there is another page.
    pub(super) fn and_one(self) -> u32 {
        self.0 + 1
    }

    /// Cuts `items` to a page. Gives the last that is left, if any were cut.
    pub(super) fn cut<T>(self, items: &mut Vec<T>) -> Option<&T> {
        let has_more = items.len() > self.0 as usize;
        items.truncate(self.0 as usize);
        items.last().filter(|_| has_more)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Why {
    pub(super) reason: Option<Reason>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Reason(String);

impl TryFrom<String> for Reason {
    type Error = String;

    fn try_from(reason: String) -> Result<Self, String> {
        match reason.len() {
            0..=LONGEST_REASON => Ok(Self(reason)),
            _ => Err(format!("a reason is limited to {LONGEST_REASON} bytes")),
        }
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.0
    }
}
