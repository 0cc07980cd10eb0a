//! Ids that say what their steps do. An approver types one, so none is told from another by a number alone.

use std::collections::BTreeSet;

use super::cues::{self, among};
use super::names;

const FILLER: &str = "the a an to of for and is are if you can your in on that this it with by or be has have \
    following command commands run http https www com sudo then rf";

#[derive(Default)]
pub(super) struct Ids(BTreeSet<String>);

impl Ids {
    /// Up to four words of `name`. Words of `more` lengthen one that has a single word, or is taken.
    pub(super) fn new_id(&mut self, name: &str, more: &[&str], line: usize) -> String {
        let words = |text: &str| {
            let mut words = names::name_words(text);
            words.retain(|word| {
                !among(FILLER, word) && word.len() > 1 && word.contains(char::is_alphabetic)
            });
            words
        };
        let mut start = words(name);
        let mut rest = start.split_off(start.len().min(4));
        rest.extend(more.iter().flat_map(|text| words(text)));
        let mut seen = BTreeSet::from_iter(start.clone());
        rest.retain(|word| seen.insert(word.clone()));
        if start.len() < 2 {
            start.extend(rest.drain(..rest.len().min(3 - start.len())));
        }
        let id = names::identifier(start, "step");
        let id = if cues::trips_screening(&id) { "step".into() } else { id };
        let endings = rest.into_iter().filter(|word| word.len() < 20).take(12);
        let last = (line..).map(|line| format!("line_{line}"));
        let mut wanted = [id.clone()]
            .into_iter()
            .chain(endings.chain(["again".into()]).chain(last).map(|end| format!("{id}_{end}")));
        wanted.find(|id| self.0.insert(id.clone())).unwrap_or_default()
    }
}
