//! Telling of a Runner that can no longer run, once for each time that it breaks.

use tracing::{error, info};

use super::{Declared, Registry};
use crate::Service;

pub(super) fn report(service: &Service, old: &Registry, new: &Registry) {
    match &new.fault {
        Some(_) if new.fault == old.fault => {}
        Some(why) => {
            error!(
                error = why.message,
                fix = why.fix,
                "the Registry cannot be read, so no Runner runs"
            );
        }
        None => {
            let broken = new.runners.iter().filter(|(_, declared)| declared.ready.is_none());
            if let Err(why) =
                service.store().note_broken(&broken.map(|(runner, _)| runner.clone()).collect())
            {
                error!(error = %why, "cannot leave a notice of a broken Runner");
            }
            log(old, new);
        }
    }
}

fn log(old: &Registry, new: &Registry) {
    for runner in old.runners.keys().filter(|name| !new.runners.contains_key(*name)) {
        info!(runner, "Runner removed");
    }
    for (runner, new) in &new.runners {
        let is_same = |old: &Declared| old.hash() == new.hash() && old.status == new.status;
        match new.status.refusals.first() {
            _ if old.runners.get(runner).is_some_and(|old| is_same(old)) => {}
            None => info!(runner, hash = new.hash().map(|hash| hash.to_string()), "Runner loaded"),
            Some(why) => error!(runner, error = why.message, fix = why.fix, "Runner cannot run"),
        }
    }
}
