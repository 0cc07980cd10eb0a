//! Whether prose is English. The cues are, so other prose may say anything about its commands.

use super::cues::{ACTING, LOOKING, among};

/// Frequent in English, and no word in its neighbours, as `in`, `was` and `service` are.
const COMMON: &str = "the this that these those it its and or of to for with from if when then you your we our \
    are be been has have had not can should must may which what how there they them by at after before \
    all any each via using following below above here first next now again only one every into about \
    see output example step steps meaning impact mitigation diagnosis note warning rollback overview summary prerequisites usage cleanup";
/// Why a person should confirm where a command runs.
pub(super) const UNREAD: &str = "the prose before it is not English, and may name a machine";
/// With fewer words, a paragraph is in the language of its page.
const TELLING: usize = 5;

#[derive(Clone, Copy, Default)]
pub(super) struct Language {
    page_is_english: bool,
}

impl Language {
    pub(super) fn of_page<'a>(prose: impl Iterator<Item = &'a str>) -> Self {
        let count = Count::of(prose.flat_map(|text| text.split("\n\n")).filter(|it| !is_table(it)));
        Self {
            page_is_english: count.common * 8 >= count.words && count.foreign * 10 <= count.words,
        }
    }

    pub(super) fn understands(self, paragraph: &str) -> bool {
        let Count { words, common, foreign } = Count::of([paragraph].into_iter());
        match words {
            0 => true,
            _ if foreign * 4 >= words => false,
            _ if words < TELLING || is_table(paragraph) => self.page_is_english,
            _ if self.page_is_english => common > 0,
            _ => common * 3 >= words,
        }
    }
}

/// Its cells are no sentences.
fn is_table(paragraph: &str) -> bool {
    paragraph.trim_start().starts_with('|')
}

#[derive(Default)]
struct Count {
    words: usize,
    common: usize,
    /// Those with a letter that English does not have.
    foreign: usize,
}

impl Count {
    /// Code, addresses and paths are in no language.
    fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let words = texts
            .flat_map(|text| text.split('`').step_by(2))
            .flat_map(str::split_whitespace)
            .filter(|word| !word.is_ascii() || !word.contains(['/', '_', '=', '@']))
            .map(|word| word.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase())
            .filter(|word| !word.is_empty());
        words.fold(Self::default(), |count, word| Self {
            words: count.words + 1,
            common: count.common
                + usize::from([COMMON, ACTING, LOOKING].iter().any(|list| among(list, &word))),
            foreign: count.foreign
                + usize::from(word.contains(|c: char| c.is_alphabetic() && !c.is_ascii())),
        })
    }
}
