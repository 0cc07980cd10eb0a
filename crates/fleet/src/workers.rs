//! Taking up the runs that are due, and driving each until it has to wait.

mod watcher;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use runbooks_agent::contain::runner;
use runbooks_runtime::Setup;
use runbooks_store::{Error, Job};
use runbooks_supervisor::report::Report;
use tracing::{error, info, warn};
use watcher::Watcher;

use crate::Service;
use crate::bell::lock;

/// How soon a deadline, or what another process has appended, is noticed.
const POLL: Duration = Duration::from_millis(100);
const AFTER_A_FAULT: Duration = Duration::from_secs(2);
/// A journal that cannot be read stays so until someone mends it.
const AFTER_DAMAGE: Duration = Duration::from_secs(3600);

/// A rollout keeps its threads at a gate, where any other run is put down. This many do not count as work.
const MOST_AT_GATES: usize = 64;

/// Drives offered runbooks if `is_local`, and else Runners. Returns once the node is stopping and has
/// put down every run.
pub(crate) fn work(service: &Service, is_local: bool) {
    let in_hand = Mutex::new(HashSet::new());
    let (mut may_have_mislaid, at_gates) = (false, &AtomicUsize::new(0));
    thread::scope(|scope| {
        while !service.is_stopping() {
            let known = lock(&in_hand).clone();
            let working =
                known.len().saturating_sub(at_gates.load(Ordering::Relaxed).min(MOST_AT_GATES));
            let taken = match service.settings.workers.saturating_sub(working) {
                _ if may_have_mislaid => service.store().jobs_held().map(|mut jobs| {
                    jobs.retain(|job| job.is_local == is_local && !known.contains(&job.run));
                    (jobs, true)
                }),
                0 => Ok((Vec::new(), false)),
                room if is_local => service.store().take_due_here(room),
                room => service.store().take_due(room),
            };
            may_have_mislaid = taken.is_err();
            let (jobs, may_be_more) = taken.unwrap_or_else(|why| {
                error!(error = %why, "cannot take runs from the queue");
                service.rest(AFTER_A_FAULT);
                Default::default()
            });
            if is_local && !jobs.is_empty() {
                // There is room in the queue for more alerts.
                service.work.alerts.ring();
            }
            for job in jobs {
                lock(&in_hand).insert(job.run.clone());
                let (in_hand, kept) = (&in_hand, job.clone());
                let spawned = thread::Builder::new().spawn_scoped(scope, move || {
                    see_through(service, &job, at_gates);
                    lock(in_hand).remove(&job.run);
                    service.work.of(is_local).ring();
                });
                if let Err(why) = spawned {
                    error!(run = kept.run, error = %why, "cannot start a worker");
                    release(service, &kept, Some(AFTER_A_FAULT));
                    lock(in_hand).remove(&kept.run);
                }
            }
            if !may_be_more {
                service.work.of(is_local).answer(POLL);
            }
        }
    });
}

/// Apart from the workers, so that a gate expires on time however busy they are.
pub(crate) fn expire_gates(service: &Service) {
    let mut pause = Duration::ZERO;
    while service.rest(pause) {
        pause = match service.store().expire_gates() {
            Ok(true) => Duration::ZERO,
            Ok(false) => POLL,
            Err(why) => {
                error!(error = %why, "cannot expire gates");
                AFTER_A_FAULT
            }
        };
    }
}

fn see_through(service: &Service, job: &Job, at_gates: &AtomicUsize) {
    let run = &job.run;
    let delay = match catch_unwind(AssertUnwindSafe(|| advance(service, job, at_gates))) {
        Ok(Ok(report)) => {
            let (state, outcome) = (report.state.map(|state| state.word()), report.outcome.word());
            let (runner, step, reason) = (report.runner, report.step, report.reason);
            info!(run, runner, state, step, outcome, reason, "run put down");
            None
        }
        Ok(Err(why @ Error::TakenOver(_))) => {
            warn!(run, "{why}");
            None
        }
        Ok(Err(why)) => {
            error!(run, error = %why, fix = why.fix(), "cannot drive a run");
            let is_lasting = why.is_unreadable();
            Some(if is_lasting { AFTER_DAMAGE } else { AFTER_A_FAULT })
        }
        Err(_) => Some(AFTER_A_FAULT),
    };
    release(service, job, delay);
}

/// No other node takes the run while this one lives, so it must not give up.
fn release(service: &Service, job: &Job, delay: Option<Duration>) {
    while let Err(why) = service.store().release(job, delay) {
        error!(run = job.run, error = %why, "cannot let a run go");
        if !service.rest(AFTER_A_FAULT) {
            break;
        }
    }
}

fn advance(service: &Service, job: &Job, at_gates: &AtomicUsize) -> Result<Report, Error> {
    let runs = if job.is_local { &service.local } else { &service.runs };
    let (policy, mut held) = (service.policy()?, runs.take_up(job)?);
    let agent = match runner::agent(held.run().start(), service.runs.environment()) {
        Ok(agent) => agent,
        Err(why) => held.refuse(why.to_string()).map(|()| None)?,
    };
    let mut watcher = Watcher::new(service, &job.run, at_gates);
    let setup = Setup {
        catalog: Some(&service.settings.catalog),
        ..Setup::new(&policy, &mut watcher, agent)
    };
    runs.advance(held, setup)
}
