//! How a run's children look once they have come to rest.

use std::collections::BTreeMap;

use runbooks_record::text;
use runbooks_supervisor::ItemState;
use runbooks_supervisor::report::{ChildReport, Report};

use super::{Page, Tone};

/// `--json` has them all.
const NAMED: usize = 50;
const EXPLAINED: usize = 20;

pub(super) fn look(state: ItemState) -> (Tone, &'static str) {
    match state {
        ItemState::NotStarted => (Tone::Faint, "· not started"),
        ItemState::Running => (Tone::Plain, "… running"),
        ItemState::Succeeded => (Tone::Good, "✓ succeeded"),
        ItemState::Failed => (Tone::Bad, "✗ failed"),
        ItemState::Denied => (Tone::Bad, "✗ denied"),
        ItemState::Aborted => (Tone::Caution, "- aborted"),
        ItemState::InDoubt => (Tone::Bad, "? in doubt"),
        ItemState::Interrupted => (Tone::Caution, "- interrupted"),
    }
}

pub(super) fn some_of<S: AsRef<str>>(items: &[S]) -> String {
    match items.split_at_checked(NAMED) {
        Some((first, rest @ [_, ..])) => {
            format!("{} and {} more", text::shell_line(first), rest.len())
        }
        _ => text::shell_line(items),
    }
}

/// Each step's items, grouped by how they ended. Those that went wrong in the same way share a line.
pub(super) fn by_outcome(page: &mut Page, report: &Report) {
    let steps = Vec::from_iter(report.children.chunk_by(|one, next| one.step == next.step));
    for (number, children) in (1..).zip(&steps) {
        page.field("items", &format!("of `{}`", children[0].step));
        let mut groups = BTreeMap::<_, Vec<&ChildReport>>::new();
        children.iter().for_each(|child| groups.entry(child.state).or_default().push(child));
        for (state, children) in groups {
            line(page, state, &Vec::from_iter(children.iter().map(|child| &child.item)));
            if !matches!(state, ItemState::Succeeded | ItemState::Running) {
                reasons(page, &children);
            }
        }
        if number == steps.len() && !report.not_started.is_empty() {
            line(page, ItemState::NotStarted, &report.not_started);
        }
    }
}

fn line<S: AsRef<str>>(page: &mut Page, state: ItemState, items: &[S]) {
    let (tone, word) = look(state);
    page.trusted("            ").span(tone, &format!("{word} ({})", items.len()));
    page.span(Tone::Plain, &format!("  {}", some_of(items))).end();
}

fn reasons(page: &mut Page, children: &[&ChildReport]) {
    let mut alike = BTreeMap::<_, Vec<&ChildReport>>::new();
    children
        .iter()
        .for_each(|child| alike.entry((&child.at, &child.reason)).or_default().push(child));
    for ((at, reason), children) in alike.into_iter().take(EXPLAINED) {
        let (items, why) = (
            Vec::from_iter(children.iter().map(|child| &child.item)),
            reason.as_deref().unwrap_or_default(),
        );
        page.trusted("              ")
            .span(Tone::Plain, &format!("{} at `{at}`: {why}", some_of(&items)));
        if let [only] = children[..] {
            page.span(Tone::Faint, &format!(" (run {})", only.run));
        }
        page.end();
    }
}
