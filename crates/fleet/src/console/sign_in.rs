//! Signing in and out.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::SignedDuration;
use runbooks_agent::http::is_same;
use runbooks_record::Code;
use runbooks_runtime::secret;
use runbooks_store::random_word;
use tracing::{info, warn};

use super::browser::Browser;
use super::form::Fields;
use super::{HOME, no_such_page, reply, words};
use crate::fault::{Fault, blocking};
use crate::people::oidc::{self, Attempt};
use crate::people::session::{LIFE, Session, Warrant};
use crate::{Service, people};

pub(super) const CALLBACK: &str = "/console/oidc/callback";
/// The cookie of someone who is signed in, and that of someone who is away at the provider.
pub(super) const SESSION: &str = "session";
const ATTEMPT: &str = "sign-in";
const TIME_AT_PROVIDER: SignedDuration = SignedDuration::from_mins(10);
const LONGEST_PATH: usize = 1024;

type Sent = Form<BTreeMap<String, String>>;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    next: &'a str,
    has_provider: bool,
    problem: Option<String>,
}

pub(super) fn form(browser: &Browser, next: &str, fault: Option<Fault>) -> Response {
    let status = fault.as_ref().map_or(StatusCode::UNAUTHORIZED, |fault| fault.status);
    let is_shut = browser.policy_problem.is_some() && browser.policy.service.oidc.is_none();
    let shut = is_shut.then_some(
        "the service's policy cannot be read, so only a token can sign you in until it is mended",
    );
    let problem =
        fault.as_ref().map(|fault| fault.problem.message.as_str()).or(shut).map(words::sentence);
    let has_provider = browser.policy.service.oidc.is_some();
    (status, reply::page(&Page { next: destination(next), has_provider, problem })).into_response()
}

/// Only a page of the console, so that a link to it cannot lead anywhere else.
fn destination(next: &str) -> &str {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/?&=._-@+%".contains(c);
    let is_page = next.starts_with(HOME) && next.chars().all(is_plain) && !next.contains("..");
    if is_page && next.len() <= LONGEST_PATH { next } else { HOME }
}

fn conclude(browser: &Browser, next: &str, opened: Result<String, Fault>) -> Response {
    match opened {
        Ok(secret) => browser.set_cookie(SESSION, &secret, LIFE, Redirect::to(destination(next))),
        Err(fault) => form(browser, next, Some(fault)),
    }
}

pub(super) async fn with_token(
    State(service): State<Arc<Service>>,
    browser: Browser,
    Form(fields): Sent,
) -> Response {
    let fields = Fields(fields);
    let (token, is_ours) = (fields.get("token").to_owned(), browser.check_same_origin());
    let opened = blocking(&service, move |service| {
        is_ours?;
        let (person, hash) = people::sign_in(service, &token)?;
        info!(by = person.name, with = "token", "signed in");
        Ok(Session::open(service.store(), Warrant::Token { hash: &hash })?)
    });
    conclude(&browser, fields.get("next"), opened.await)
}

fn attempt<'a>(browser: &'a Browser, seed: &'a str) -> Result<Attempt<'a>, Fault> {
    let settings = browser.policy.service.oidc.as_ref().ok_or_else(no_such_page)?;
    Ok(Attempt { settings, redirect_uri: format!("{}{CALLBACK}", browser.origin), seed })
}

pub(super) async fn leave_for_provider(browser: Browser, Form(fields): Sent) -> Response {
    let fields = Fields(fields);
    let next = destination(fields.get("next"));
    let left = async {
        let seed = random_word(52)?;
        let begun = attempt(&browser, &seed)?.begin().await;
        let page =
            begun.map_err(|why| Fault { status: StatusCode::BAD_GATEWAY, ..refused(why) })?;
        let cookie = format!("{seed}.{}", URL_SAFE_NO_PAD.encode(next));
        Ok(browser.set_cookie(ATTEMPT, &cookie, TIME_AT_PROVIDER, Redirect::to(&page)))
    };
    left.await.unwrap_or_else(|fault| form(&browser, next, Some(fault)))
}

pub(super) async fn return_from_provider(
    State(service): State<Arc<Service>>,
    browser: Browser,
    Form(fields): Sent,
) -> Response {
    let cookie = browser.cookie(ATTEMPT).and_then(|cookie| cookie.split_once('.'));
    let (seed, next) = cookie.unwrap_or_default();
    let next = URL_SAFE_NO_PAD.decode(next).unwrap_or_default();
    let opened = open_by_provider(&service, &browser, seed, &Fields(fields)).await;
    browser.clear_cookie(ATTEMPT, conclude(&browser, &String::from_utf8_lossy(&next), opened))
}

async fn open_by_provider(
    service: &Arc<Service>,
    browser: &Browser,
    seed: &str,
    answer: &Fields,
) -> Result<String, Fault> {
    let attempt = attempt(browser, seed)?;
    if seed.is_empty() || !is_same(answer.get("state"), &attempt.state()) {
        let origin = &browser.origin;
        let why =
            format!("that sign-in took too long, or did not begin in this browser at {origin}");
        return Err(Fault::new(StatusCode::UNAUTHORIZED, Code::Unauthorized, why, ""));
    }
    let issuer = attempt.settings.issuer.clone();
    if answer.optional("iss").is_some_and(|named| named != issuer) {
        return Err(refused("the answer comes from another provider".into()));
    } else if let Some(error) = answer.optional("error") {
        return Err(refused(oidc::objection(error, answer.optional("error_description"))));
    }
    let (policy, name) = (browser.policy.clone(), attempt.settings.client_secret.clone());
    let client_secret = blocking(service, move |Service { runs, .. }| {
        let read = name.map(|name| secret(&policy, runs.home(), runs.environment(), &name));
        read.transpose().map_err(Fault::unavailable)
    });
    let client_secret = client_secret.await?;
    let finished = attempt.finish(
        answer.get("code"),
        client_secret.as_deref().map(String::as_str),
        &browser.policy.service.runbooks,
    );
    let identity = finished.await.map_err(refused)?;
    info!(by = identity.name, with = "oidc", "signed in");
    let opened = blocking(service, move |service| {
        let warrant = Warrant::Provider { issuer: &issuer, identity: &identity };
        Ok(Session::open(service.store(), warrant)?)
    });
    opened.await
}

fn refused(why: String) -> Fault {
    warn!(reason = why, "sign-in refused");
    Fault::new(StatusCode::UNAUTHORIZED, Code::Unauthorized, why, "")
}
