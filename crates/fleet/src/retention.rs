//! Forgetting what has outlived `service.retention`.

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use jiff::Timestamp;
use runbooks_runtime::Runs;
use runbooks_store::{DAY, Error, Leftovers, ago};
use tracing::{error, info, warn};

use crate::Service;

const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// So that runs do not wait for the database.
const BETWEEN_BATCHES: Duration = Duration::from_millis(20);
const MONTH: Duration = Duration::from_secs(30 * DAY.as_secs());

pub(crate) fn enforce(service: &Service) {
    loop {
        if let Err(why) = sweep(service) {
            error!(error = %why, "cannot remove old runs");
        }
        if !service.rest(SWEEP_EVERY) {
            return;
        }
    }
}

fn sweep(service: &Service) -> Result<(), Error> {
    let in_batches = |batch: &dyn Fn() -> Result<u64, Error>| {
        while batch()? > 0 && service.rest(BETWEEN_BATCHES) {}
        Ok::<_, Error>(())
    };
    let delete = |which, age| {
        let before = ago(age);
        in_batches(&|| service.store().remove(which, before))
    };
    // Anyone who can reach the port can add these, so they go whatever the policy says.
    delete(Leftovers::RejectedTriggers, MONTH)?;
    service.store().remove_expired(ago(MONTH))?;
    let Some(kept) = service.policy()?.service.retention.map(|period| period.length()) else {
        return Ok(());
    };
    let before = ago(kept);
    in_batches(&|| remove_runs(service, before))?;
    delete(Leftovers::Triggers, kept)?;
    // A Runner that is still overdue is told of again once its notice has gone.
    delete(Leftovers::Notices, kept.max(DAY))
}

fn remove_runs(service: &Service, before: Timestamp) -> Result<u64, Error> {
    let runs = service.store().remove_runs(before)?;
    for run in &runs {
        let remove = |runs: &Runs| fs::remove_dir_all(runs.home().run_folder(run));
        match remove(&service.runs).or_else(|_| remove(&service.local)) {
            Err(why) if why.kind() != ErrorKind::NotFound => {
                warn!(run, error = %why, "cannot remove a run's folder");
            }
            _ => {}
        }
    }
    if !runs.is_empty() {
        info!(runs = runs.len(), "old runs removed");
    }
    Ok(runs.len() as u64)
}
