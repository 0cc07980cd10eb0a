//! The way in to every page and every form, so that none can forget a check.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Form};
use runbooks_agent::http::is_same;
use runbooks_record::Code;

use super::browser::Browser;
use super::form::{Fields, Returned, Unsent, page_of};
use super::reply::{self, Reply};
use super::{HOME, sign_in};
use crate::Service;
use crate::fault::{Fault, blocking};
use crate::limits::turn_away;
use crate::people::Person;
use crate::people::session::Session;

/// A request from someone who is signed in.
pub(super) struct Visit<'a> {
    pub(super) service: &'a Service,
    pub(super) browser: &'a Browser,
    pub(super) session: &'a Session,
    /// The run, the Runner or the runbook that the path names.
    pub(super) name: &'a str,
    pub(super) fields: Fields,
    /// Set if this page is shown because one of its forms was not accepted.
    pub(super) returned: Option<Returned>,
}

type Page = fn(&Visit<'_>) -> Reply;
type Act = fn(&Visit<'_>) -> Result<Response, Unsent>;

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
        let (sent, own) = (self.fields.get("form_token"), &self.session.form_token);
        is_same(sent, own).then_some(()).ok_or_else(|| {
            let message = "that form does not belong to this sign-in";
            Fault::new(
                StatusCode::FORBIDDEN,
                Code::CrossSite,
                message,
                "check it, and send it again",
            )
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
    // Whoever sent a form believes that it has been acted on.
    let dropped = (request.method() == Method::POST
        && !request.uri().path().ends_with("/sign-out"))
    .then(|| {
        let message =
            "your session had ended, so what you sent was not done. Sign in, then send it again";
        Fault::new(StatusCode::UNAUTHORIZED, Code::Unauthorized, message, "")
    });
    let Some(secret) = browser.cookie(sign_in::SESSION).map(String::from) else {
        let form = sign_in::form(&browser, back, dropped);
        return turn_away(request, form);
    };
    let policy = browser.policy.clone();
    let found = blocking(&service, move |service| {
        Ok(Session::find(service.store(), policy.service.oidc.as_ref(), &secret)?)
    });
    let refusal = match found.await {
        Ok(Some(session)) => {
            request.extensions_mut().insert(session.person.clone());
            request.extensions_mut().insert((browser, session));
            return next.run(request).await;
        }
        Ok(None) => sign_in::form(&browser, back, dropped),
        Err(fault) => reply::setback(&fault, HOME),
    };
    turn_away(request, refusal)
}

pub(super) fn page(page: Page) -> MethodRouter<Arc<Service>> {
    get(move |service, who, name, fields| {
        serve(move |visit| page(&visit), HOME.into(), service, who, name, fields)
    })
}

/// A form that is not accepted comes back on `page`, as it was typed.
pub(super) fn act(act: Act, page: Page) -> MethodRouter<Arc<Service>> {
    post(move |service, who, name, uri: Uri, fields| {
        let back = page_of(&uri).to_owned();
        let handler = move |visit: Visit<'_>| {
            visit.browser.check_same_origin()?;
            let unsent = match visit.check_form().map_err(Unsent::from).and_then(|()| act(&visit)) {
                Ok(response) => return Ok(response),
                Err(unsent) => unsent,
            };
            let fault = unsent.fault.clone();
            let returned = Some(Returned::new(&uri, visit.fields, unsent));
            let again = page(&Visit { fields: Fields::default(), returned, ..visit });
            again.map(|page| (fault.status, page).into_response()).map_err(|_| fault)
        };
        serve(handler, back, service, who, name, fields)
    })
}

async fn serve(
    handler: impl FnOnce(Visit<'_>) -> Reply + Send + 'static,
    back: String,
    State(service): State<Arc<Service>>,
    Extension((browser, session)): Extension<(Browser, Session)>,
    Path(names): Path<Vec<String>>,
    Form(fields): Form<BTreeMap<String, String>>,
) -> Response {
    let replied = blocking(&service, move |service| {
        let (name, fields) = (&names.join("/"), Fields(fields));
        handler(Visit {
            service,
            browser: &browser,
            session: &session,
            name,
            fields,
            returned: None,
        })
    });
    replied.await.unwrap_or_else(|fault| reply::setback(&fault, &back))
}

pub(super) fn sign_out(visit: &Visit<'_>) -> Reply {
    visit.session.close(visit.service.store())?;
    Ok(visit.browser.clear_cookie(sign_in::SESSION, Redirect::to(HOME)))
}
