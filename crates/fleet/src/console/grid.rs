//! A run's children as a grid: a row for each item, and a column for each step.

use std::collections::HashMap;

use askama::Template;
use runbooks_authoring::site::Mark;
use runbooks_runtime::Runs;
use runbooks_store::{Error, Status};
use runbooks_supervisor::report::ChildReport;
use runbooks_supervisor::{ItemState, Run, State};

use super::run::marks;

/// Each is replayed, whenever any of them has changed.
const ROWS: usize = 100;

#[derive(Template)]
#[template(path = "grid.html")]
pub(super) struct Grid<'a> {
    step: &'a str,
    columns: Vec<String>,
    rows: Vec<Row<'a>>,
    /// How many items stand each way.
    counts: Vec<(&'static str, usize)>,
    total: usize,
    at_rest: usize,
}

struct Row<'a> {
    item: &'a str,
    wave: usize,
    child: Option<&'a ChildReport>,
    standing: &'static str,
    marks: HashMap<String, Mark>,
}

impl<'a> Grid<'a> {
    /// One for each step that has had children.
    pub(super) fn all(runs: &Runs, run: &'a Run, statuses: &[Status]) -> Result<Vec<Self>, Error> {
        let states =
            HashMap::<&str, State>::from_iter(statuses.iter().map(|it| (&*it.run, it.state)));
        let children = Vec::from_iter(run.children());
        let steps = Vec::from_iter(children.chunk_by(|one, next| one.step == next.step));
        let (position, mut grids) = (run.position(), Vec::new());
        for (number, children) in (1..).zip(&steps) {
            let step = &*children[0].step;
            let waiting = run
                .items()
                .filter(|(.., child)| child.is_none() && number == steps.len() && step == position);
            let items = children
                .iter()
                .map(|child| (&*child.item, child.wave, Some(*child)))
                .chain(waiting);
            let rows = items.map(|(item, wave, child)| Row {
                item,
                wave,
                child,
                standing: standing(child, &states),
                marks: HashMap::new(),
            });
            grids.push(Self::of(runs, run, step, rows.collect())?);
        }
        Ok(grids)
    }

    fn of(runs: &Runs, run: &Run, step: &'a str, mut rows: Vec<Row<'a>>) -> Result<Self, Error> {
        let (total, mut counts) = (rows.len(), Vec::<(&str, usize)>::new());
        for row in &rows {
            match counts.iter_mut().find(|(standing, _)| *standing == row.standing) {
                Some((_, count)) => *count += 1,
                None => counts.push((row.standing, 1)),
            }
        }
        let at_rest = rows
            .iter()
            .filter(|row| row.child.is_some_and(|child| child.state != ItemState::Running))
            .count();
        if total > ROWS {
            rows.sort_by_key(|row| {
                (row.child.is_none(), row.child.is_some_and(|it| it.state == ItemState::Succeeded))
            });
            rows.truncate(ROWS);
        }
        for row in &mut rows {
            if let Some(child) = row.child {
                row.marks = marks(runs.store().ledger(&child.run)?.run());
            }
        }
        // The steps that the children do themselves, and of the undo steps those of an undo.
        let is_undo = run.start().undoes.is_some();
        let all = run.start().record.all_steps().into_iter().filter(|(path, it)| {
            let is_inside = path
                .strip_prefix(step)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            let is_shown = it.action.key() != "end"
                && (it.inner().is_none() || it.is_gated())
                && it.is_undo == is_undo;
            (is_inside && is_shown)
                || (it.inner().is_none()
                    && it.action.key() != "end"
                    && rows.iter().any(|row| row.marks.contains_key(path)))
        });
        let mut columns = Vec::from_iter(all.map(|(path, _)| path));
        if is_undo {
            let order = Vec::from_iter(run.undo_order());
            columns.sort_by_key(|path| {
                order.iter().position(|step| step == path).unwrap_or(usize::MAX)
            });
        }
        Ok(Self { step, columns, rows, counts, total, at_rest })
    }
}

fn standing(child: Option<&ChildReport>, states: &HashMap<&str, State>) -> &'static str {
    match child {
        Some(child) if states.get(&*child.run) == Some(&State::Waiting) => State::Waiting.word(),
        child => child.map_or(ItemState::NotStarted, |child| child.state).word(),
    }
}
