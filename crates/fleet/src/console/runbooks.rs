//! The runbooks that are offered, and one runbook with its Run form.

use askama::Template;
use axum::http::StatusCode;
use runbooks_authoring::site;
use runbooks_authoring::site::Flow;
use runbooks_catalog::source::Folder;
use runbooks_catalog::{Entry, Summary, builtin};
use runbooks_record::runner::Pin;
use runbooks_record::{Digest, Runbook};
use runbooks_store::{Filter, Role, Status, random_word};

use super::form::Field;
use super::frame::Frame;
use super::reply::Reply;
use super::visit::Visit;
use super::{no_such_page, reply, words};
use crate::fault::Fault;
use crate::pools;

const LISTED: usize = 100;
const RECENT_RUNS: u32 = 5;

#[derive(Template)]
#[template(path = "runbooks.html")]
struct List<'a> {
    frame: &'a Frame<'a>,
    query: &'a str,
    found: Vec<Summary>,
    is_near: bool,
}

#[derive(Template)]
#[template(path = "runbook.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    entry: &'a Entry,
    runbook: &'a Runbook,
    /// Whether the site has a page for it.
    is_on_site: bool,
    /// Why this person cannot start it now.
    obstacle: Option<String>,
    params: Vec<Field<'a>>,
    key: Digest,
    triggers: Vec<String>,
    runs: Vec<Status>,
}

pub(super) fn list(visit: &Visit<'_>) -> Reply {
    let query = visit.fields.get("q");
    let (found, is_near) = visit.service.offered(query)?;
    reply::page(&List { frame: &Frame::new(visit, "/console/runbooks")?, query, found, is_near })
}

/// The one that the path names, with or without its version.
pub(super) fn entry(visit: &Visit<'_>) -> Result<Entry, Fault> {
    let reference = match visit.name.parse() {
        Ok(reference) => reference,
        Err(_) => visit.service.latest(visit.name)?.ok_or_else(no_such_page)?,
    };
    let found = visit.service.runbook(&Pin { reference, hash: None })?;
    found.entry.clone().map_err(|problem| Fault { status: StatusCode::NOT_FOUND, problem })
}

pub(super) fn show(visit: &Visit<'_>) -> Reply {
    let (service, policy, entry) = (visit.service, &visit.browser.policy, &entry(visit)?);
    let runbook = &**entry.record.runbook();
    let (reference, name) = (runbook.reference(), runbook.reference().name());
    let obstacle =
        match runbooks_runtime::offer(policy, &reference).map(|offer| offer.pool.as_deref()) {
            Ok(pool) if !service.store().has_node(pool, None)? => Some(pools::no_node(pool)),
            Ok(_) => visit
                .person()
                .may_for(Role::Operate, policy, Some(&reference))
                .err()
                .map(|fault| fault.problem),
            Err(why) => Some(why),
        };
    let registry = service.registry();
    let triggers =
        registry.runners.iter().filter(|(_, it)| it.runbook().is_some_and(|it| it.name() == name));
    reply::page(&Page {
        frame: &Frame::new(visit, "")?,
        is_on_site: builtin::get(&reference).is_some()
            || Folder::at(&service.settings.catalog, &name).exists(),
        obstacle: obstacle.map(|why| why.to_string()),
        params: runbook.params.iter().map(|(name, spec)| Field::new(name, spec)).collect(),
        key: Digest::of(random_word(26)?),
        triggers: triggers.map(|(name, _)| name.clone()).collect(),
        runs: service.runs.list(Filter {
            runbook: Some(&name),
            limit: Some(RECENT_RUNS),
            ..Filter::default()
        })?,
        entry,
        runbook,
    })
}
