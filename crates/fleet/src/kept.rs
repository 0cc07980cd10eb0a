//! Handing out a file that a run has kept.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use runbooks_record::{Code, file_name, text};

use crate::Service;
use crate::fault::Fault;

/// A model wrote it, so it is only ever a download, and never a page of ours.
pub(crate) fn file(service: &Service, run: &str, path: &str) -> Result<Response, Fault> {
    let ledger = service.runs.find(run)?;
    let kept =
        ledger.run().folder().files.iter().find(|file| file.path == path).ok_or_else(|| {
            let message = format!("run {} keeps no file `{}`", ledger.id(), text::excerpt(path));
            Fault::new(StatusCode::NOT_FOUND, Code::NotFound, message, "see `files` in its report")
        })?;
    let name = String::from_iter(file_name(path).bytes().map(|byte| format!("%{byte:02X}")));
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, &format!("attachment; filename*=UTF-8''{name}")),
    ];
    Ok((headers, service.store().kept_file(ledger.id(), kept.hash)?).into_response())
}
