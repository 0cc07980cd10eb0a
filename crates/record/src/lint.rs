//! Checks that need more than one field at a time.

mod commands;
mod fields;
mod graph;
mod names;
mod rights;
mod routes;
mod undo;
mod uses;

use graph::Graph;

use crate::document::{Node, Reader};
use crate::{Runbook, Step};

/// A runbook beside the document that it was read from, so that findings can point into it.
struct Subject<'a> {
    runbook: &'a Runbook,
    root: &'a Node,
    /// The list of its steps.
    list: &'a Node,
    graph: Graph<'a>,
    /// For a block, the steps around it and its place among them.
    outer: Option<(&'a Subject<'a>, usize)>,
}

impl<'a> Subject<'a> {
    fn steps(&self) -> impl Iterator<Item = (usize, &'a Step, &'a Node)> + use<'a> {
        let nodes = self.list;
        self.runbook.steps.iter().enumerate().map(|(index, step)| (index, step, nodes.nth(index)))
    }

    fn path(&self, step: &Step) -> String {
        let outer = self.outer.map(|(outer, block)| outer.path(&outer.runbook.steps[block]) + "/");
        outer.unwrap_or_default() + &step.id
    }

    fn step_named(&self, id: &str) -> Option<&'a Step> {
        self.runbook.steps.get(self.graph.index_of(id)?)
    }

    fn no_such_step(&self, reader: &Reader, id: &str) -> (String, String) {
        let mut around = std::iter::successors(self.outer, |(outer, _)| outer.outer);
        if around.any(|(outer, _)| outer.step_named(id).is_some()) {
            let fix = "name a step of the same block; `end: failed` there leads to the block's own `on_failure`";
            return (format!("step `{id}` is outside this block"), fix.into());
        }
        let ids = self.runbook.steps.iter().map(|step| step.id.as_str());
        let fix = reader.suggest(id, ids).unwrap_or_else(|| "add it, or name another step".into());
        (format!("there is no step `{}`", crate::text::excerpt(id)), fix)
    }
}

pub(crate) fn check(reader: &mut Reader, runbook: &Runbook, root: &Node) {
    let subject =
        Subject { runbook, root, list: root.at("steps"), graph: Graph::of(runbook), outer: None };
    check_steps(reader, &subject);
    rights::derived_fields(reader, &subject);
    undo::check_whole(reader, &subject);
    uses::check_size(reader, &subject);
}

fn check_steps(reader: &mut Reader, subject: &Subject<'_>) {
    routes::check(reader, subject);
    undo::check(reader, subject);
    names::check(reader, subject);
    rights::check(reader, subject);
    commands::check(reader, subject);
    fields::check(reader, subject);
    uses::check(reader, subject);
    for (index, step, node) in subject.steps() {
        if let Some(runbook) = step.block() {
            let (list, graph, outer) =
                (node.at("steps"), Graph::of(runbook), Some((subject, index)));
            check_steps(reader, &Subject { runbook, root: subject.root, list, graph, outer });
        }
    }
}
