//! Every route leads somewhere, every step can be reached, and every run can end.

use std::collections::BTreeSet;

use super::Subject;
use crate::document::Reader;
use crate::{Action, Route, text};

pub(super) fn check(reader: &mut Reader, subject: &Subject<'_>) {
    if subject.runbook.steps.is_empty() {
        if let Some(node) = subject.root.get("steps")
            && !reader.is_flawed(subject.root, "steps")
        {
            let fix = "add steps, and end with `{id: done, end: success}`";
            reader.error("no-terminal", node, "the runbook has no steps", fix);
        }
        return;
    }
    ids(reader, subject);
    let slips = targets(reader, subject);
    reach(reader, subject, slips);
    cycles(reader, subject);
}

fn ids(reader: &mut Reader, subject: &Subject<'_>) {
    for (index, step, node) in subject.steps() {
        if !step.id.is_empty() && subject.graph.index_of(&step.id) != Some(index) {
            let message = format!("an earlier step is also called `{}`", text::excerpt(&step.id));
            reader.error("duplicate-id", node.at("id"), message, "give each step its own id");
        }
    }
}

/// What is already reported about the routes, so that one slip is one finding.
struct Slips {
    /// For each step, whether a route from it is broken.
    broken: Vec<bool>,
    /// The steps that broken routes were probably meant to reach.
    meant: BTreeSet<usize>,
}

/// Reports routes that lead nowhere.
fn targets(reader: &mut Reader, subject: &Subject<'_>) -> Slips {
    let (steps, graph) = (&subject.runbook.steps, &subject.graph);
    let (mut broken, mut meant) = (vec![false; steps.len()], BTreeSet::new());
    for (index, step, node) in subject.steps() {
        let unread = matches!(&step.action, Action::Run(argv) if argv.is_empty());
        if unread
            || ["next", "on_failure", "on_unmet"].iter().any(|key| reader.is_flawed(node, key))
        {
            broken[index] = true;
            let named = node.texts().into_iter().filter_map(|id| graph.index_of(id));
            meant.extend(named.filter(|&other| other != index));
        }
        let routes = subject.runbook.routes(index);
        for &(route, id) in routes.iter().filter(|(_, id)| subject.graph.index_of(id).is_none()) {
            let place = match route {
                Route::Next => node.at("next"),
                Route::Option(n) => node.at("choose").nth(n).at("next"),
                Route::Unmet => node.at("on_unmet"),
                Route::Failure => node.at("on_failure"),
            };
            let (message, fix) = subject.no_such_step(reader, id);
            reader.error("dangling-route", place, message, fix);
            broken[index] = true;
            let guess = reader.guess(id, steps.iter().map(|step| step.id.as_str()));
            meant.extend(guess.and_then(|id| graph.index_of(id)));
        }
        let goes_on = !broken[index]
            && !step.is_undo
            && !subject.runbook.is_block
            && !matches!(step.action, Action::End(_) | Action::Choose(_));
        if goes_on && subject.runbook.next_after(index).is_none() {
            let message =
                format!("nothing follows `{}`, so the run never reaches a terminal", step.id);
            let fix = "add `- {id: done, end: success}` after it, or give it `next`";
            reader.error("no-terminal", node.at("id"), message, fix);
            broken[index] = true;
        }
    }
    Slips { broken, meant }
}

fn reach(reader: &mut Reader, subject: &Subject<'_>, slips: Slips) {
    let Slips { broken: mut ends, meant } = slips;
    // A broken route counts as an ending here: it has its own finding.
    for (index, step, _) in subject.steps() {
        let is_last = !matches!(step.action, Action::Choose(_))
            && subject.runbook.next_after(index).is_none();
        ends[index] |= is_last || matches!(step.action, Action::End(_));
    }
    let mut reachable = subject.graph.after(meant.iter().copied().chain([0]));
    let undos = subject
        .steps()
        .filter(|(index, step, _)| step.is_undo && (*index == 0 || reachable[*index]));
    let mut behind = Vec::new();
    for (index, step, node) in undos {
        let message = format!("`{}` is an undo, and a route leads to it", step.id);
        let fix = "put it after the last `end`, or last in its block, and name it only in `undo`; if the run needs it too, write it twice";
        reader.error("undo-on-route", node.at("id"), message, fix);
        behind.push(index);
    }
    // What stands behind a misplaced undo is not at fault.
    behind.first().into_iter().for_each(|first| reachable[*first..].fill(true));
    let can_end = subject.graph.leading_to(ends);
    for (index, step, node) in subject.steps() {
        if index > 0 && !step.is_undo && !reachable[index] && !meant.contains(&index) {
            let message = format!("no route leads to `{}`", step.id);
            let fix = "name it in a `next`, `on_failure` or `on_unmet`, or remove it";
            reader.error("unreachable-step", node.at("id"), message, fix);
        } else if !can_end[index] {
            let message = format!("no route from `{}` reaches a terminal", step.id);
            let fix = "route it to a step that has `end`, with `next` or `on_failure`";
            reader.error("no-terminal", node.at("id"), message, fix);
        }
    }
}

fn cycles(reader: &mut Reader, subject: &Subject<'_>) {
    let (steps, nodes) = (&subject.runbook.steps, subject.list);
    let bounded = |step: usize| nodes.nth(step).get("max_visits").is_some();
    let spell = |cycle: &[usize]| {
        let ids: Vec<&str> =
            cycle.iter().chain(&cycle[..1]).map(|&n| steps[n].id.as_str()).collect();
        text::excerpt(&ids.join(" → "))
    };
    for cycle in subject.graph.cycles(|from, _| !bounded(from)) {
        let message = format!("the cycle {} has no bound", spell(&cycle));
        let fix = "add `max_visits: 3` to one of its steps";
        reader.error("unbounded-cycle", nodes.nth(cycle[0]).at("id"), message, fix);
    }
    for cycle in subject.graph.cycles(|from, route| !bounded(from) || route == Route::Failure) {
        if let Some(&step) = cycle.iter().find(|&&step| bounded(step)) {
            let message = format!(
                "when `{}` runs out of visits, `on_failure` leads back to it, and the run stops there",
                steps[step].id
            );
            let fix = "put `max_visits` on a step whose `on_failure` leaves the cycle";
            reader.warning("cycle-without-exit", nodes.nth(step).at("max_visits"), message, fix);
        }
    }
}
