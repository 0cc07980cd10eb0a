//! What a person can have the service do. The API and the console both come through here.

use axum::http::StatusCode;
use runbooks_record::{Code, Digest};
use runbooks_runtime::Undo;
use runbooks_store::{EVERY_RUNNER, Filter, Ledger, Role};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Answer, Decision, Event, Proof, Start};
use tracing::info;

use crate::Service;
use crate::fault::Fault;
use crate::people::Person;
use crate::trigger::{Fired, Firing};

/// Answers a gate in the person's own name. With no `signature`, it has the strength `console`.
pub(crate) fn decide(
    service: &Service,
    person: &Person,
    run: &str,
    gate: Digest,
    answer: Answer,
    signature: Option<String>,
) -> Result<Report, Fault> {
    let (mut ledger, by) = (find(service, person, Role::Approve, run)?, person.name.clone());
    let proof = signature.map_or(Proof::Console, Proof::Signature);
    let decision = Decision::new(gate, by, answer, proof);
    service.runs.check_decision(ledger.run(), &decision, Some(&service.settings.catalog))?;
    let recorded = service.runs.decide(&mut ledger, decision);
    recorded.map_err(Fault::from).map_err(|mut fault| {
        let closed =
            ledger.run().what_closed(gate).filter(|_| fault.status == StatusCode::CONFLICT);
        fault.problem.message.extend(closed.map(|what| format!("; {what}")));
        fault
    })?;
    service.work.ring();
    info!(run = ledger.id(), by = person.name, %gate, "decided");
    Ok(ledger.run().report())
}

/// Waits a while for a command in flight to be stopped. The report's state says whether it was.
pub(crate) fn abort(
    service: &Service,
    person: &Person,
    run: &str,
    reason: Option<String>,
) -> Result<Report, Fault> {
    find(service, person, Role::Operate, run)?;
    let ledger = service.runs.abort(run, person.name.clone(), reason)?;
    info!(run = ledger.id(), by = person.name, "aborted");
    Ok(ledger.run().report())
}

pub(crate) fn resume(service: &Service, person: &Person, run: &str) -> Result<Report, Fault> {
    let mut ledger = find(service, person, Role::Operate, run)?;
    service.runs.find_to_resume(run)?;
    check_ours(ledger.run().start(), "resume")?;
    ledger.record(&Event::Resumed { by: person.name.clone() })?;
    service.work.ring();
    info!(run = ledger.id(), by = person.name, "resumed");
    Ok(ledger.run().report())
}

/// Gives the report of the run that undoes it.
pub(crate) fn undo(service: &Service, person: &Person, run: &str) -> Result<Report, Fault> {
    let ledger = find(service, person, Role::Operate, run)?;
    check_ours(ledger.run().start(), "undo")?;
    let Undo::Queued(undo) = service.runs.undo(run, person.name.clone(), &[])? else {
        return Err(Fault::unavailable("the undo was not queued"));
    };
    service.work.ring();
    info!(run = ledger.id(), undo, by = person.name, "undoing");
    Ok(service.runs.find(&undo)?.run().report())
}

/// The run, if the person may act on it in that role.
fn find(service: &Service, person: &Person, role: Role, run: &str) -> Result<Ledger, Fault> {
    person.may(role)?;
    let ledger = service.runs.find(run)?;
    person.may_in(role, &service.policy_for_people().0, ledger.run().start()).map(|()| ledger)
}

/// For a Runner, or for a trigger and so for its runbook.
fn check_operator(service: &Service, person: &Person, name: &str) -> Result<(), Fault> {
    if name == EVERY_RUNNER {
        person.may(Role::Operate)?;
        return service
            .current_registry()
            .runners
            .keys()
            .try_for_each(|name| check_operator(service, person, name));
    }
    let declared = service.declared(name);
    person.may_for(
        Role::Operate,
        &service.policy_for_people().0,
        declared.as_ref().and_then(|it| it.runbook()),
    )
}

fn check_ours(start: &Start, verb: &str) -> Result<(), Fault> {
    if start.is_unattended() {
        return Ok(());
    }
    let message = format!("run {} was not started by the service", start.run);
    let fix = format!("{verb} it on {}, without `--server`", start.environment.host);
    Err(Fault::new(StatusCode::CONFLICT, Code::Elsewhere, message, fix))
}

/// Starts a runbook, a Runner or a trigger. Each person has keys of their own, so that nobody can use
/// up another's.
pub(crate) fn start(
    service: &Service,
    person: &Person,
    mut firing: Firing,
) -> Result<Fired, Fault> {
    match &firing.runbook {
        Some(pin) => {
            person.may_for(Role::Operate, &service.policy_for_people().0, Some(&pin.reference))?
        }
        None => check_operator(service, person, &firing.name)?,
    }
    firing.key = firing.key.map(|key| format!("{}\n{key}", person.name));
    Ok(service.fire(&firing)?)
}

/// Gives the runs that it aborted.
pub(crate) fn stop_runner(
    service: &Service,
    person: &Person,
    runner: &str,
    reason: Option<String>,
) -> Result<Vec<String>, Fault> {
    check_operator(service, person, runner)?;
    check_known(service, runner)?;
    let aborted = service.store().stop_runner(runner, &person.name, reason.as_deref())?;
    service.work.ring();
    info!(runner, by = person.name, reason, aborted = aborted.len(), "Runner stopped");
    Ok(aborted)
}

/// False if it was not stopped.
pub(crate) fn start_runner(
    service: &Service,
    person: &Person,
    runner: &str,
) -> Result<bool, Fault> {
    check_operator(service, person, runner)?;
    if !service.store().start_runner(runner)? {
        return check_known(service, runner).map(|()| false);
    }
    info!(runner, by = person.name, "Runner started");
    Ok(true)
}

/// A misspelt name must not pass for a stop. One that has left the Registry may still have runs.
fn check_known(service: &Service, runner: &str) -> Result<(), Fault> {
    let declared = runbooks_catalog::registry::names(&service.settings.catalog).unwrap_or_default();
    let any_run = Filter { runner: Some(runner), limit: Some(1), ..Filter::default() };
    let is_known = runner == EVERY_RUNNER
        || declared.contains_key(runner)
        || service
            .runs
            .list(any_run)?
            .iter()
            .any(|status| status.runner.is_some() || status.trigger_name.is_some());
    if is_known { Ok(()) } else { Err(Fault::no_runner(runner)) }
}
