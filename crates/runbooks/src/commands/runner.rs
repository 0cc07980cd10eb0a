//! `runner run`.

use std::path::Path;

use runbooks_agent::contain::runner;
use runbooks_catalog::registry;
use runbooks_record::Digest;
use runbooks_runtime::{Grounds, Launch, PROFILE};
use runbooks_supervisor::report::Report;

use super::load::Refused;
use super::run::Terminal;
use crate::cli::{Following, Terms};
use crate::failure::{Exit, Failure};
use crate::ui;

pub(super) fn run(
    slug: &str,
    catalog: &Path,
    expected: Option<Digest>,
    terms: &Terms,
    following: &Following,
) -> Result<Exit, Failure> {
    let terminal = Terminal::open(following, terms.person.name())?;
    let attempt = || -> Result<Report, Refused> {
        let home = super::home()?;
        let grounds = Grounds::read(&home)?;
        let (mut client, policy) = (grounds.client(&home, catalog)?, grounds.policy);
        let runnable = registry::runnable(catalog, slug, &mut client).map_err(Refused)?;
        let launch = Launch {
            accept_upstream: terms.accept_upstream,
            allow: &terms.allow,
            params: &terms.params,
            approval_timeout: terms.approval_timeout.clone(),
            ..runner::launch(&runnable, catalog, terms.person.name(), expected)?
        };
        let runs = super::open_runs(&terms.store)?;
        let start = runner::preflight(&runs, &policy, launch)?.pass().map_err(Refused)?;
        let agent = runner::agent(&start, runs.environment())?;
        Ok(terminal.follow(&runs, &policy, runs.start(start)?, agent))
    };
    let report = attempt().unwrap_or_else(|Refused(obstacles)| Report {
        runner: Some(slug.into()),
        ..Report::refused(slug.into(), terms.person.name(), PROFILE, obstacles)
    });
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}
