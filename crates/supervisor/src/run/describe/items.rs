//! What a person is told of several children at once.

use runbooks_record::text;

use super::listed;
use crate::run::Run;
use crate::run::alert::is_about_the_start;
use crate::{Description, Fact, Gate, ItemState, Look};

impl Run {
    /// What the gates share is said once. Of the rest, each item's own is shown.
    pub(super) fn set_of_gates(&self, gate: &Gate) -> Description {
        let mut it = Description::new("Approval needed", gate.risk.needs_gate());
        let items = Vec::from_iter(gate.gates.iter().map(|member| &*member.item));
        it.add("items", Look::Exact, text::shell_line(&items));
        it.add("", Look::Plain, self.progress());
        it.add("failed", Look::Caution, self.failures_so_far());

        if self.is_bound_to_fail() {
            let then = if self.undoes_itself() {
                "; if that ends the run, these items are undone too"
            } else {
                ""
            };
            it.add("", Look::Caution, format!("too many have failed, so `{}` fails after this wave, whatever you answer{then}", self.position()));
        }
        // A label may come more than once, so each is known by its number too.
        let mut facts: Vec<(_, Vec<(&str, &Fact)>)> = Vec::new();
        for member in &gate.gates {
            let own = &member.description.facts;
            for (at, fact) in own.iter().enumerate().filter(|(_, fact)| {
                !matches!(&*fact.label, "item" | "since") && !is_about_the_start(&fact.label)
            }) {
                let key = (
                    &*fact.label,
                    own[..at].iter().filter(|earlier| earlier.label == fact.label).count(),
                );
                match facts.iter_mut().find(|(known, _)| *known == key) {
                    Some((_, all)) => all.push((&member.item, fact)),
                    None => facts.push((key, vec![(&member.item, fact)])),
                }
            }
        }
        for ((label, _), all) in facts {
            let first = all[0].1;
            match all.len() == items.len() && all.iter().all(|(_, fact)| fact.text == first.text) {
                true => it.add(label, first.look, &first.text),
                false => it.add(
                    label,
                    first.look,
                    Vec::from_iter(all.iter().map(|(item, fact)| of_item(item, &fact.text)))
                        .join("\n"),
                ),
            }
        }
        it
    }

    pub(super) fn stopped_items(&self, why: &str) -> Description {
        let is_in_doubt = self.children.in_doubt().is_some();
        let mut it = self.heading(if is_in_doubt { "In doubt" } else { "Stopped" }, is_in_doubt);
        it.add("items", Look::Plain, self.progress());
        it.add("failed", Look::Caution, self.failures_so_far());
        it.add("why", Look::Stress, why);
        it
    }

    fn progress(&self) -> String {
        let wave =
            self.items().filter_map(|(_, wave, child)| child.and(Some(wave))).max().unwrap_or(1);
        let waves = self.items().last().map_or(1, |(_, wave, _)| wave);
        let count = |state| {
            self.items()
                .filter(|(.., child)| child.map_or(ItemState::NotStarted, |it| it.state) == state)
                .count()
        };
        let (total, done, left) =
            (self.items().count(), count(ItemState::Succeeded), count(ItemState::NotStarted));
        format!("wave {wave} of {waves}; of {total} items, {done} succeeded and {left} not started")
    }

    fn failures_so_far(&self) -> String {
        let children = self.items().filter_map(|(.., child)| child);
        let failed = children
            .filter(|child| !matches!(child.state, ItemState::Succeeded | ItemState::Running));
        let line = |child: &crate::report::ChildReport| {
            let state = child.state.word().replace('_', " ");
            of_item(&child.item, &format!("{state} at `{}`, in run {}", child.at, child.run))
        };
        listed(failed.map(line).collect())
    }
}

/// The bar keeps a later line of one item's text from passing for another's.
fn of_item(item: &str, text: &str) -> String {
    format!("{}: {}", text::shell_word(item), text.replace('\n', "\n| "))
}
