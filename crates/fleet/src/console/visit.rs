//! The way in to every page and every form, so that none can forget a check.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Form};
use runbooks_agent::http::is_same;

use super::browser::Browser;
use super::form::Fields;
use super::reply::{self, Reply};
use super::{HOME, sign_in};
use crate::actions::{Fault, blocking};
use crate::limits::turn_away;
use crate::people::Person;
use crate::people::session::Session;
use crate::service::Service;

/// A request from someone who is signed in.
pub(super) struct Visit<'a> {
    pub(super) service: &'a Service,
    pub(super) browser: &'a Browser,
    pub(super) session: &'a Session,
    /// The run or the Runner that the path names.
    pub(super) name: &'a str,
    pub(super) fields: Fields,
}

type Handler = fn(&Visit<'_>) -> Reply;

impl Visit<'_> {
    pub(super) fn person(&self) -> &Person {
        &self.session.person
    }

    /// Where a list's last page ended: a time, and a run.
    pub(super) fn cursor(&self) -> Result<Option<(i64, &str)>, Fault> {
        let Some(cursor) = self.fields.optional("after") else { return Ok(None) };
        let parts = cursor.split_once('.').and_then(|(at, run)| Some((at.parse().ok()?, run)));
        parts.map(Some).ok_or_else(|| Fault::invalid("that is not a page", "start from the first"))
    }

    fn check_form(&self) -> Result<(), Fault> {
        self.browser.check_same_origin()?;
        let (sent, own) = (self.fields.get("form_token"), &self.session.form_token);
        is_same(sent, own).then_some(()).ok_or_else(|| {
            let message = "that form does not belong to this sign-in";
            Fault::new(StatusCode::FORBIDDEN, "cross-site", message, "reload the page")
        })
    }
}

pub(super) async fn identify(
    State(service): State<Arc<Service>>,
    browser: Browser,
    mut request: Request,
    next: Next,
) -> Response {
    let wanted = request.uri().path_and_query().map_or(HOME, |wanted| wanted.as_str());
    let back = if request.method() == Method::GET { wanted } else { page_of(request.uri()) };
    let Some(secret) = browser.cookie(sign_in::SESSION).map(String::from) else {
        let form = sign_in::form(&browser, back, None);
        return turn_away(request, form);
    };
    let policy = browser.policy.clone();
    let found = blocking(&service, move |service| {
        Ok(Session::find(service.runs.database(), policy.service.oidc.as_ref(), &secret)?)
    });
    let refusal = match found.await {
        Ok(Some(session)) => {
            request.extensions_mut().insert(session.person.clone());
            request.extensions_mut().insert((browser, session));
            return next.run(request).await;
        }
        Ok(None) => sign_in::form(&browser, back, None),
        Err(fault) => reply::setback(&fault, HOME),
    };
    turn_away(request, refusal)
}

pub(super) fn page(handler: Handler) -> MethodRouter<Arc<Service>> {
    get(move |service, who, name, fields| serve(handler, None, service, who, name, fields))
}

pub(super) fn act(handler: Handler) -> MethodRouter<Arc<Service>> {
    post(move |service, who, name, form: Uri, fields| {
        serve(handler, Some(form), service, who, name, fields)
    })
}

/// `form` is where a form was sent, if one was.
async fn serve(
    handler: Handler,
    form: Option<Uri>,
    State(service): State<Arc<Service>>,
    Extension((browser, session)): Extension<(Browser, Session)>,
    name: Option<Path<String>>,
    Form(fields): Form<BTreeMap<String, String>>,
) -> Response {
    let is_form = form.is_some();
    let replied = blocking(&service, move |service| {
        let (name, fields) = (name.as_ref().map_or("", |name| name.as_str()), Fields(fields));
        let visit = Visit { service, browser: &browser, session: &session, name, fields };
        if is_form {
            visit.check_form()?;
        }
        handler(&visit)
    });
    replied
        .await
        .unwrap_or_else(|fault| reply::setback(&fault, form.as_ref().map_or(HOME, page_of)))
}

/// The page that has the form which is sent to `form`.
fn page_of(form: &Uri) -> &str {
    form.path().rsplit_once('/').map_or(HOME, |(page, _)| page)
}
