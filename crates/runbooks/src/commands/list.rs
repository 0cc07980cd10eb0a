//! `runs`, with children folded under their parent.

use std::collections::HashMap;

use runbooks_store::{Filter, Status};
use runbooks_supervisor::State;
use runbooks_supervisor::report::Outcome;
use serde::Serialize;

use super::journal::Journal;
use crate::cli::{Format, Place};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

/// Of the children that did not succeed.
const UNFOLDED: usize = 10;

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    status: Status,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<Listed>,
}

pub(super) fn runs(place: &Place, is_unfolded: bool, format: Format) -> Result<Exit, Failure> {
    let mut by_parent = HashMap::<Option<String>, Vec<Status>>::new();
    let mut width = "STEP".len();
    for status in Journal::open(place)?.list(Filter::default())? {
        width = width.max(status.step.len());
        by_parent.entry(status.parent.clone()).or_default().push(status);
    }
    let (runs, mut page) = (fold(None, &mut by_parent), Page::stdout());
    if format.json {
        ui::print_json(&runs);
    } else if runs.is_empty() {
        page.span(Tone::Plain, "There are no runs yet.").end();
    } else {
        page.span(
            Tone::Faint,
            &format!("{:12}  {:19}  {:11}  {:width$}  RUNBOOK", "RUN", "STARTED", "STATE", "STEP"),
        )
        .end();
        runs.iter().for_each(|run| row(&mut page, run, width, 0, is_unfolded));
    }
    page.print();
    Ok(Exit::Success)
}

fn fold(
    parent: Option<String>,
    by_parent: &mut HashMap<Option<String>, Vec<Status>>,
) -> Vec<Listed> {
    let own = by_parent.remove(&parent).unwrap_or_default();
    let with_children = |status: Status| {
        let mut children = fold(Some(status.run.clone()), by_parent);
        children.reverse();
        Listed { status, children }
    };
    own.into_iter().map(with_children).collect()
}

fn row(
    page: &mut Page,
    Listed { status: run, children }: &Listed,
    width: usize,
    depth: usize,
    is_unfolded: bool,
) {
    let tone = match run.state {
        State::Ended if run.gate.is_none() => Tone::from(run.outcome),
        State::Running => Tone::Plain,
        State::InDoubt | State::Ended => Tone::Bad,
        State::Waiting | State::Interrupted => Tone::Caution,
    };
    let started = ui::local(run.started_at).strftime("%F %T").to_string();
    page.span(Tone::Plain, &format!("{}  {started}  ", run.run))
        .span(tone, &format!("{:11}", run.standing()));
    let subject = match (&run.item, &run.undoes) {
        (Some(item), _) => format!("{}└ {item}", "  ".repeat(depth - 1)),
        (None, Some(undone)) => format!("{}, undoing {undone}", run.reference),
        (None, None) => run.reference.clone(),
    };
    page.span(Tone::Plain, &format!("  {:width$}  {subject}", run.step));

    let has_succeeded = |child: &&Listed| child.status.outcome == Outcome::Success;
    if !children.is_empty() {
        let succeeded = children.iter().filter(has_succeeded).count();
        page.span(
            Tone::Faint,
            &format!(" ({succeeded} of {} succeeded)", ui::count(children.len(), "child run")),
        );
    }
    page.end();
    let shown = children.iter().filter(|child| is_unfolded || !has_succeeded(child));
    shown
        .take(if is_unfolded { usize::MAX } else { UNFOLDED })
        .for_each(|child| row(page, child, width, depth + 1, is_unfolded));
}
