//! `undo`.

use runbooks_runtime::{Runs, Undo};
use runbooks_supervisor::report::Report;

use super::run::Terminal;
use crate::cli::{Following, Store};
use crate::failure::{Exit, Failure};
use crate::ui;

pub(super) fn undo(
    store: &Store,
    id: &str,
    name: String,
    changed: &[String],
    following: &Following,
) -> Result<Exit, Failure> {
    let runs = super::open_runs(store).map_err(Failure::refused)?;
    let report = drive(&runs, id, name, changed, following).map_err(Failure::refused)?;
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}

/// Gives the report of the run that undoes it. The service's workers drive their own.
pub(super) fn drive(
    runs: &Runs,
    id: &str,
    name: String,
    changed: &[String],
    following: &Following,
) -> Result<Report, Failure> {
    let (terminal, policy) = (Terminal::open(following, name.clone())?, runs.home().policy()?);
    Ok(match runs.undo(id, name, changed)? {
        Undo::Held(held) => terminal.follow(runs, &policy, *held, None),
        Undo::Queued(undo) => runs.find(&undo)?.run().report(),
    })
}
