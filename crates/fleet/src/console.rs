//! The pages on which people watch runs and decide gates.

mod acts;
mod browser;
mod card;
mod files;
mod form;
mod frame;
mod gates;
mod grid;
mod reply;
mod run;
mod runbooks;
mod runners;
mod runs;
mod sign_in;
mod visit;
mod words;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use runbooks_authoring::site;
use runbooks_record::Code;
use visit::{act, page};

use crate::Service;
use crate::fault::Fault;
use crate::limits::Lane;

const HOME: &str = "/console/";
/// Room for a value of 1 MiB, which a form's encoding may triple.
const LARGEST_FORM: usize = 4 << 20;
const LARGEST_SIGN_IN: usize = 8 << 10;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

const ASSETS: [(&str, &str, &str); 7] = [
    ("site.css", "text/css", site::STYLE),
    ("icon.svg", "image/svg+xml", site::ICON),
    ("console.css", "text/css", include_str!("../assets/console.css")),
    ("forms.css", "text/css", include_str!("../assets/forms.css")),
    ("console.js", "text/javascript", include_str!("../assets/console.js")),
    ("drafts.js", "text/javascript", include_str!("../assets/drafts.js")),
    ("update.js", "text/javascript", include_str!("../assets/update.js")),
];

pub(crate) fn router(service: &Arc<Service>) -> Router {
    let private = Router::new()
        .route(HOME, page(gates::waiting))
        .route("/console/doubts", page(gates::in_doubt))
        .route("/console/runs", page(runs::list))
        .route("/console/runs/{name}", page(run::show))
        .route("/console/runs/{name}/decide", act(acts::decide, run::show))
        .route("/console/runs/{name}/abort", act(acts::abort, run::show))
        .route("/console/runs/{name}/resume", act(acts::resume, run::show))
        .route("/console/runs/{name}/undo", act(acts::undo, run::show))
        .route("/console/runs/{name}/timeline.md", page(files::timeline))
        .route("/console/runs/{name}/receipt.json", page(files::receipt))
        .route("/console/runs/{name}/files/{*path}", page(files::kept))
        .route("/console/runbooks", page(runbooks::list))
        .route("/console/runbooks/{publisher}/{slug}", page(runbooks::show))
        .route("/console/runbooks/{publisher}/{slug}/run", act(acts::run_runbook, runbooks::show))
        .route("/console/runners", page(runners::list))
        .route("/console/runners/{name}", page(runners::show))
        .route("/console/runners/{name}/run", act(acts::run, runners::show))
        .route("/console/runners/{name}/stop", act(acts::stop, runners::show))
        .route("/console/runners/{name}/start", act(acts::start, runners::show))
        .route("/console/sign-out", act(|visit| Ok(visit::sign_out(visit)?), gates::waiting))
        .route("/console/{*name}", page(|_| Err(no_such_page())));
    let private = private
        .whole_bodies(LARGEST_FORM)
        .at_once(64)
        .layer(from_fn_with_state(service.clone(), visit::identify))
        // Looking a session up costs a query, whether or not there is one.
        .at_once(128);
    // Apart, so that a provider which is down does not keep out those who have a token.
    let by_token = Router::new()
        .route("/console/sign-in", post(sign_in::with_token).get(async || Redirect::to(HOME)));
    let by_provider = Router::new()
        .route("/console/oidc/start", get(sign_in::leave_for_provider))
        .route(sign_in::CALLBACK, get(sign_in::return_from_provider));
    let assets = ASSETS.into_iter().fold(Router::new(), |assets, (name, kind, text)| {
        let file = async move || ([(header::CONTENT_TYPE, kind)], text);
        assets.route(&format!("/console/assets/{name}"), get(file))
    });
    private
        .merge(by_token.at_once(32).whole_bodies(LARGEST_SIGN_IN))
        .merge(by_provider.at_once(16).whole_bodies(0))
        .merge(assets)
        .route("/console", get(async || Redirect::to(HOME)))
        .layer(map_response(with_headers))
        .with_state(service.clone())
}

fn no_such_page() -> Fault {
    Fault::new(StatusCode::NOT_FOUND, Code::NotFound, "there is no such page", "check the address")
}

async fn with_headers(response: Response) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer`, our own forms would be sent with `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, response)
}
