//! What a run's page offers to take away.

use axum::http::header;
use axum::response::IntoResponse;
use runbooks_runtime::Timeline;
use runbooks_runtime::receipt::Receipt;
use runbooks_store::Replay;

use super::reply::Reply;
use super::visit::Visit;
use crate::fault::Fault;

pub(super) fn timeline(visit: &Visit<'_>) -> Reply {
    let (store, mut timeline) = (visit.service.store(), Timeline::new(true));
    let run = store.find(visit.name)?.run;
    let replayed =
        Replay::all(&run, |from| store.stored(&run, from), |run, entry| timeline.note(run, entry))?;
    file(&format!("timeline-{run}.md"), "text/markdown; charset=utf-8", timeline.render(&replayed))
}

pub(super) fn receipt(visit: &Visit<'_>) -> Reply {
    let store = visit.service.store();
    let run = store.find(visit.name)?.run;
    let receipt = Receipt::gather::<Fault>(&run, |run, from| Ok(store.stored(run, from)?))?;
    file(&format!("receipt-{run}.json"), "application/json", receipt.text()?)
}

pub(super) fn kept(visit: &Visit<'_>) -> Reply {
    let (run, path) = visit.name.split_once('/').unwrap_or_default();
    crate::kept::file(visit.service, run, path)
}

fn file(name: &str, kind: &str, text: String) -> Reply {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, text).into_response())
}
