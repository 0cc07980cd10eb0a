//! A step's ways out, as both the picture and the text show them.

use runbooks_record::{Action, Expect, Route, Runbook};

pub(super) struct Way<'a> {
    /// `next`, `option`, `unmet`, `failure`, `undo`, or `each` into a block.
    pub(super) kind: &'static str,
    pub(super) label: &'a str,
    /// The step's path.
    pub(super) to: String,
}

impl Way<'_> {
    pub(super) fn is_mishap(&self) -> bool {
        matches!(self.kind, "unmet" | "failure" | "undo")
    }
}

/// The written routes, and the one that `on_unmet` defaults to.
pub(super) fn ways_out<'a>(runbook: &'a Runbook, prefix: &str, index: usize) -> Vec<Way<'a>> {
    let step = &runbook.steps[index];
    let checks = |e: &Expect| {
        e.stdout.is_some() || e.matches.is_some() || e.not_matches.is_some() || e.when.is_some()
    };
    let unmet_is_failure = step.on_unmet.is_none() && step.expect.as_ref().is_some_and(checks);
    let first = step.block().and_then(|block| block.steps.first());
    let mut ways = Vec::from_iter(first.map(|first| Way {
        kind: "each",
        label: "each item",
        to: format!("{prefix}{}/{}", step.id, first.id),
    }));
    for (route, to) in runbook.routes(index) {
        let to = format!("{prefix}{to}");
        let plain = |kind| Way { kind, label: kind, to: to.clone() };
        if route == Route::Failure && unmet_is_failure {
            ways.push(plain("unmet"));
        }
        ways.push(match (route, &step.action) {
            (Route::Option(n), Action::Choose(options)) => {
                Way { kind: "option", label: options[n].label(), to: to.clone() }
            }
            (Route::Next | Route::Option(_), _) => plain("next"),
            (Route::Unmet, _) => plain("unmet"),
            (Route::Failure, _) => plain("failure"),
        });
    }
    ways.extend(step.undo.iter().map(|undo| Way {
        kind: "undo",
        label: "undo",
        to: format!("{prefix}{undo}"),
    }));
    ways
}

/// Each step that the record itself has written, with the steps that it is among and what leads there.
pub(super) fn places(runbook: &Runbook) -> Vec<(&Runbook, String, usize)> {
    let mut all = Vec::new();
    for (index, step) in runbook.steps.iter().enumerate() {
        all.push((runbook, String::new(), index));
        let inside = step.block().into_iter().flat_map(|block| places(block));
        all.extend(
            inside.map(|(block, prefix, index)| (block, format!("{}/{prefix}", step.id), index)),
        );
    }
    all
}
