//! From a form to an action, and on to the page that shows what came of it.

use axum::http::StatusCode;
use runbooks_record::Digest;
use runbooks_supervisor::{Answer, Refusal};

use super::card::{is_resolution, password};
use super::reply::{self, Reply};
use super::visit::Visit;
use crate::actions::{self, Fault};
use crate::trigger::Fired;

pub(super) fn decide(visit: &Visit<'_>) -> Reply {
    let (fields, ledger) = (&visit.fields, visit.service.runs.find(visit.name)?);
    let digest = fields.parse("gate")?;
    let gate = ledger.run().open().filter(|gate| gate.digest == digest).ok_or_else(|| {
        let fix = "go back, to see where the run stands".into();
        Fault { fix, ..Refusal::WrongGate.into() }
    })?;
    let answer = match fields.get("answer") {
        "approve" => Answer::Approve,
        "deny" => Answer::Deny { reason: Some(fields.needed_reason()?) },
        "pick" => Answer::Pick { option: fields.parse("option")? },
        _ => Answer::Report {
            outcome: fields.parse("outcome")?,
            reason: if is_resolution(gate) {
                Some(fields.needed_reason()?)
            } else {
                fields.reason()?
            },
            values: fields.values(),
        },
    };
    let is_weighty = answer == Answer::Approve || is_resolution(gate);
    if is_weighty && fields.get("confirm") != password(gate) {
        let fix = format!("go back, and type `{}`", password(gate));
        return Err(Fault::invalid("that is not the step's id, so nothing was decided", fix));
    }
    let decided = actions::decide(visit.service, visit.person(), ledger.id(), digest, answer, None);
    decided.map_err(|fault| match fault.fix.contains("`--") {
        // The supervisor's advice names a flag, and here there is only a form.
        true => Fault { fix: "go back, and follow what the gate asks for".into(), ..fault },
        false => fault,
    })?;
    to_run(ledger.id())
}

pub(super) fn abort(visit: &Visit<'_>) -> Reply {
    let reason = Some(visit.fields.needed_reason()?);
    let report = actions::abort(visit.service, visit.person(), visit.name, reason)?;
    to_run(&report.run.unwrap_or_default())
}

pub(super) fn resume(visit: &Visit<'_>) -> Reply {
    to_run(&actions::resume(visit.service, visit.person(), visit.name)?.run.unwrap_or_default())
}

pub(super) fn run(visit: &Visit<'_>) -> Reply {
    // Each page has a key of its own, so that a second tap starts no second run.
    let key = visit.fields.parse::<Digest>("key")?.to_string();
    let params = Vec::from_iter(visit.fields.values());
    match actions::trigger(visit.service, visit.person(), visit.name, &params, Some(&key), None)? {
        Fired::Started(run) | Fired::Duplicate(run) => to_run(&run),
        Fired::NoSuchRunner => Err(Fault::no_runner(visit.name)),
        Fired::Busy => Err(Fault::busy()),
        Fired::Refused(obstacles) => {
            let causes = obstacles.iter().map(|why| format!("\n{}; {}", why.message, why.fix));
            let message = format!("the run was refused:{}", causes.collect::<String>());
            Err(Fault::new(StatusCode::UNPROCESSABLE_ENTITY, "refused", message, ""))
        }
    }
}

pub(super) fn stop(visit: &Visit<'_>) -> Reply {
    let reason = Some(visit.fields.needed_reason()?);
    actions::stop_runner(visit.service, visit.person(), visit.name, reason)?;
    reply::go_to(&format!("/console/runners/{}", visit.name))
}

pub(super) fn start(visit: &Visit<'_>) -> Reply {
    actions::start_runner(visit.service, visit.person(), visit.name)?;
    reply::go_to(&format!("/console/runners/{}", visit.name))
}

fn to_run(run: &str) -> Reply {
    reply::go_to(&format!("/console/runs/{run}"))
}
