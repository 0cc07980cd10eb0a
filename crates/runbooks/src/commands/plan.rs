//! `plan`: what a run would do, with nothing run.

mod trigger;

use std::path::Path;

use runbooks_record::{Runbook, Step};
use runbooks_supervisor::preflight::Preflight;
use serde_json::{Value, json};

use super::load::Loaded;
use crate::cli::{Format, RunRequest};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn plan(
    request: &RunRequest,
    payload: Option<&Path>,
    format: Format,
) -> Result<Exit, Failure> {
    match trigger::named(&request.wanted) {
        Some((root, name)) => trigger::plan(&root, &name, request, payload, format),
        None if payload.is_some() => Err(Failure::usage(
            "`--payload` is for a trigger",
            "name one, as in `runbooks plan triggers/NAME.json`",
        )),
        None => Ok(of_runbook(request, format)),
    }
}

fn of_runbook(request: &RunRequest, format: Format) -> Exit {
    let planned = Loaded::new(request).and_then(|loaded| {
        loaded.preflight(request, &request.terms.params, runbooks_runtime::Follower::Person)
    });
    match &planned {
        Ok(preflight) if format.json => ui::print_json(&as_json(preflight)),
        Ok(preflight) => print_text(preflight),
        Err(_) => {}
    }
    match planned {
        Ok(preflight) if preflight.obstacles().is_empty() => Exit::Success,
        Ok(_) => Exit::Refused,
        Err(refused) => {
            ui::summary::print(&refused.report(request, None), format);
            Exit::Refused
        }
    }
}

fn as_json(preflight: &Preflight) -> Value {
    let start = preflight.draft();
    let runbook = preflight.record().runbook();

    json!({
        "ref": runbook.reference(),
        "content_hash": start.record.hash(),
        "profile": start.profile, "confinement": start.confinement,
        "trust": start.trust,
        "capabilities": runbook.capabilities,
        "params": start.params,
        "locks": start.locks,
        "runnable": preflight.obstacles().is_empty(),
        "refusals": preflight.obstacles(),
        "warnings": start.warnings,
        "groups": start.groups,
    "auto_undo": runbook.auto_undo,
    "outputs": runbook.outputs,
    "steps": steps(runbook, Some(preflight)),
    })
}

/// Inside a block, each item has values of its own, so there is no `preflight` to ask.
fn steps(runbook: &Runbook, preflight: Option<&Preflight>) -> Vec<Value> {
    let describe = |(index, step): (usize, &Step)| {
        let routes =
            ui::outline::routes(runbook, index).map(|(when, to)| json!({"when": when, "to": to}));
        let mut json = json!({
            "id": step.id,
            "kind": step.action.key(),
            "risk": step.highest_risk(),
            "capabilities": step.capabilities,
            "requires_approval": step.is_gated(),
            "work": preflight.and_then(|it| it.preview(step)?.ok()),
            "routes": Vec::from_iter(routes),
            "undo": step.undo,
        });
        if step.has_child_runs() {
            let items = preflight.and_then(|it| it.items(step));
            json["waves"] = json!(items.as_deref().map(|items| ui::outline::waves(step, items)));
            json["max_failures"] = json!(items.map(|items| step.failures_allowed(items.len())));
            json["max_parallel"] = step.items_at_once().into();
        }
        step.block().into_iter().for_each(|block| json["steps"] = steps(block, None).into());
        json
    };
    runbook.steps.iter().enumerate().map(describe).collect()
}

fn print_text(preflight: &Preflight) {
    let start = preflight.draft();
    let mut page = Page::stdout();
    ui::step::heading(&mut page, start, "plan");
    ui::outline::steps(&mut page, preflight.record(), Some(preflight));
    page.blank();
    if preflight.obstacles().is_empty() {
        page.span(Tone::Good, "The preflight passes.").span(Tone::Plain, " Nothing was run.").end();
    } else {
        ui::summary::obstacles(&mut page, "This run would be refused.", preflight.obstacles());
    }
    page.print();
}
