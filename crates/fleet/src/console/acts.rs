//! From a form to an action, and on to the page that shows what came of it. A form that is sent
//! twice has its effect once, and both times leads to that page.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use axum::response::Response;
use runbooks_record::runner::Pin;
use runbooks_record::{Code, Digest, ValueSpec};
use runbooks_supervisor::report::{Granted, ResolutionReport};
use runbooks_supervisor::{Answer, Gate, Question, Refusal, Reported, Run, State, preflight};

use super::card::{asked_values, is_resolution};
use super::form::{Check, Fields, Unsent};
use super::visit::Visit;
use super::{reply, runbooks};
use crate::actions;
use crate::fault::Fault;
use crate::trigger::{Fired, Firing};

type Acted = Result<Response, Unsent>;

pub(super) fn decide(visit: &Visit<'_>) -> Acted {
    let (digest, ledger) = (visit.fields.parse("gate")?, visit.service.runs.find(visit.name)?);
    let Some(gate) = ledger.run().open().filter(|gate| gate.digest == digest) else {
        return after_closing(visit, ledger.run(), digest);
    };
    let answer = answer(&visit.fields, ledger.run(), gate)?;
    match actions::decide(visit.service, visit.person(), ledger.id(), digest, answer, None) {
        Ok(_) => to_run(ledger.id()),
        Err(fault) => match visit.service.runs.find(ledger.id())?.into_run() {
            run if run.what_closed(digest).is_some() => after_closing(visit, &run, digest),
            // The supervisor's advice names a flag, and here there is only a form.
            _ if fault.problem.fix.contains("`--") => Err(Fault::new(
                fault.status,
                fault.problem.code,
                fault.problem.message,
                "follow what the gate asks for",
            )
            .into()),
            _ => Err(fault.into()),
        },
    }
}

fn answer(fields: &Fields, run: &Run, gate: &Gate) -> Result<Answer, Unsent> {
    let mut check = Check::new(fields);
    let answer = match fields.get("answer") {
        "approve" => Some(Answer::Approve),
        "deny" => Some(Answer::Deny { reason: check.reason(true) }),
        "pick" => check.choice("option").map(|option| Answer::Pick { option }),
        _ => {
            let (outcome, reason) = (check.choice("outcome"), check.reason(is_resolution(gate)));
            let has_failed = outcome == Some(Reported::Failed);
            for (name, capture) in asked_values(run).filter(|_| !has_failed) {
                let is_needed = capture.spec.default.is_none() && !run.has_captured(name);
                check.value(name, is_needed, |typed| capture.read_typed(typed));
            }
            let values = if has_failed { Default::default() } else { fields.values() };
            outcome.map(|outcome| Answer::Report { outcome, reason, values })
        }
    };
    let is_weighty = answer == Some(Answer::Approve) || is_resolution(gate);
    if is_weighty && fields.get("confirm") != gate.password() {
        check.mark("confirm", "That is not the step's id.");
    }
    check.finish()?;
    let wanted = if matches!(gate.question, Question::Approval { .. }) {
        "an approval or a denial"
    } else {
        "an outcome"
    };
    answer.ok_or_else(|| Refusal::WrongAnswer(wanted).into())
}

/// The gate is no longer open. That is no setback if this very answer is what closed it.
fn after_closing(visit: &Visit<'_>, run: &Run, gate: Digest) -> Acted {
    let (fields, name) = (&visit.fields, &visit.person().name);
    let verb = match fields.get("answer") {
        "approve" => Some(Granted::Approved),
        "deny" => Some(Granted::Denied),
        _ => None,
    };
    let approvals = run.approvals().iter().filter(|it| Some(it.decision) == verb).map(|it| &it.who);
    let (outcome, option) = (fields.get("outcome"), fields.get("option").parse().ok());
    let is_same = |it: &&ResolutionReport| match it.option {
        Some(_) => it.option == option,
        None => it.outcome == outcome && (it.values.is_empty() || it.values == fields.values()),
    };
    let resolutions = run.resolutions().iter().filter(is_same).map(|it| &it.who);
    if approvals.chain(resolutions).any(|who| who.gate == gate && who.by == *name) {
        return to_run(&run.start().run);
    }
    let what = run.what_closed(gate).unwrap_or_default();
    let wrote = fields
        .optional("reason")
        .map(|reason| format!("\nYou wrote: {reason}"))
        .unwrap_or_default();
    let message = format!("that gate is not open, so your answer was not recorded: {what}{wrote}");
    Err(Fault::new(StatusCode::CONFLICT, Code::WrongGate, message, "").into())
}

fn needed_reason(visit: &Visit<'_>) -> Result<Option<String>, Unsent> {
    let mut check = Check::new(&visit.fields);
    let reason = check.reason(true);
    check.finish().map(|()| reason)
}

pub(super) fn abort(visit: &Visit<'_>) -> Acted {
    let aborted = actions::abort(visit.service, visit.person(), visit.name, needed_reason(visit)?);
    let by_them = format!("{} aborted the run", visit.person().name);
    unless_done(visit, aborted, |run| {
        run.is_aborting()
            || (run.state() == State::Ended
                && run.reason().is_some_and(|why| why.starts_with(&by_them)))
    })
}

/// The form says how often the run had been resumed, so that it never restarts a later stop.
pub(super) fn resume(visit: &Visit<'_>) -> Acted {
    let seen = visit.fields.optional("resumes").and_then(|count| count.parse().ok());
    let is_done = |run: &Run| seen.is_some_and(|seen: u32| run.resumes() > seen);
    let run = visit.service.runs.find(visit.name)?.into_run();
    if is_done(&run) {
        return to_run(&run.start().run);
    }
    unless_done(visit, actions::resume(visit.service, visit.person(), visit.name), is_done)
}

/// A second tap finds the undo that the first began, and begins no other.
pub(super) fn undo(visit: &Visit<'_>) -> Acted {
    let begun =
        || Ok::<_, Fault>(visit.service.runs.find(visit.name)?.run().undone_by().map(String::from));
    if let Some(undo) = begun()? {
        return to_run(&undo);
    }
    match actions::undo(visit.service, visit.person(), visit.name) {
        Ok(report) => to_run(&report.run.unwrap_or_default()),
        Err(fault) => {
            to_run(&begun()?.filter(|_| fault.status == StatusCode::CONFLICT).ok_or(fault)?)
        }
    }
}

fn unless_done<T>(
    visit: &Visit<'_>,
    acted: Result<T, Fault>,
    is_done: impl Fn(&Run) -> bool,
) -> Acted {
    let ledger = visit.service.runs.find(visit.name)?;
    match acted {
        Err(fault) if fault.status != StatusCode::CONFLICT || !is_done(ledger.run()) => {
            Err(fault.into())
        }
        _ => to_run(ledger.id()),
    }
}

pub(super) fn run(visit: &Visit<'_>) -> Acted {
    let runner = visit.service.runner(visit.name)?;
    begin(
        visit,
        &runner.map(|runner| runner.params).unwrap_or_default(),
        Firing::by_hand(visit.name, visit.person()),
    )
}

/// What runs is what the form's page showed.
pub(super) fn run_runbook(visit: &Visit<'_>) -> Acted {
    let record = runbooks::entry(visit)?.record;
    let pin =
        Pin { reference: record.runbook().reference(), hash: Some(visit.fields.parse("hash")?) };
    let firing = Firing::by_hand(&pin.reference.name(), visit.person());
    begin(visit, &record.runbook().params, Firing { runbook: Some(pin), ..firing })
}

fn begin(visit: &Visit<'_>, specs: &BTreeMap<String, ValueSpec>, firing: Firing) -> Acted {
    // Each page has a key of its own, so that a second tap starts no second run.
    let key = Some(visit.fields.parse::<Digest>("key")?.to_string());
    let mut check = Check::new(&visit.fields);
    for (name, spec) in specs {
        check.value(name, spec.default.is_none(), |typed| preflight::param(spec, &[typed]));
    }
    check.finish()?;
    let firing = Firing { key, params: Vec::from_iter(visit.fields.values()), ..firing };
    match actions::start(visit.service, visit.person(), firing)? {
        Fired::NoSuchRunner => Err(Fault::no_runner(visit.name).into()),
        Fired::Busy => Err(Fault::busy().into()),
        fired => {
            to_run(&fired.into_run(visit.name).map_err(|obstacles| Fault::refused(&obstacles))?)
        }
    }
}

pub(super) fn stop(visit: &Visit<'_>) -> Acted {
    actions::stop_runner(visit.service, visit.person(), visit.name, needed_reason(visit)?)?;
    to_runner(visit.name)
}

pub(super) fn start(visit: &Visit<'_>) -> Acted {
    actions::start_runner(visit.service, visit.person(), visit.name)?;
    to_runner(visit.name)
}

fn to_run(run: &str) -> Acted {
    Ok(reply::go_to(&format!("/console/runs/{run}"))?)
}

fn to_runner(name: &str) -> Acted {
    Ok(reply::go_to(format!("/console/runners/{name}").trim_end_matches("/*"))?)
}
