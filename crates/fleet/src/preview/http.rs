//! From a request to a file.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use percent_encoding::percent_decode_str;

use super::{Files, Found};
use crate::limits::Lane;

const MOST_READERS: usize = 64;

pub(super) fn router(files: Files) -> Router {
    let files_only = Router::new().route("/", get(file)).route("/{*path}", get(file));
    files_only
        .at_once(MOST_READERS)
        .whole_bodies(0)
        .route("/healthz", get(async || "ok\n"))
        .layer(map_response(with_headers))
        .with_state(Arc::new(files))
}

async fn with_headers(response: Response) -> impl IntoResponse {
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
        // The one directive that a page's own policy cannot carry.
        (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    ];
    (headers, response)
}

async fn file(State(files): State<Arc<Files>>, uri: Uri) -> Response {
    let missing = || (StatusCode::NOT_FOUND, "There is no such file in this catalog.\n");
    let Some(path) = file_path(uri.path()) else { return missing().into_response() };
    let kind = content_type(&path);
    match tokio::task::spawn_blocking(move || files.find(&path)).await {
        Ok(Found::File(bytes)) => ([(header::CONTENT_TYPE, kind)], bytes).into_response(),
        Ok(Found::Folder) if !uri.path().ends_with('/') => {
            // Relative, so that it holds behind a proxy that adds a prefix.
            let name = uri.path().rsplit('/').next().unwrap_or_default();
            let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
            Redirect::temporary(&format!("./{name}/{query}")).into_response()
        }
        Ok(_) => missing().into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// The path from the site's root, unless some part of it is empty, hidden or `..`.
fn file_path(requested: &str) -> Option<String> {
    let mut path = percent_decode_str(requested.strip_prefix('/')?).decode_utf8().ok()?.to_string();
    if requested.ends_with('/') {
        path.push_str("index.html");
    }
    path.split('/').all(|part| !part.is_empty() && !part.starts_with('.')).then_some(path)
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("md") => "text/markdown; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
