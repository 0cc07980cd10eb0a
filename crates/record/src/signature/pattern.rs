//! OpenSSH's pattern lists, described under PATTERNS in `ssh_config(5)`.
use crate::text::glob;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PatternList(String);

impl PatternList {
    /// `None` if any pattern is empty, which is always a slip.
    pub(super) fn new(list: &str) -> Option<Self> {
        list.split(',').all(|pattern| !matches!(pattern, "" | "!")).then(|| Self(list.to_owned()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// A negated match wins wherever it stands, and negations alone match nothing.
    pub(super) fn matches(&self, text: &str) -> bool {
        let mut matched = false;
        for pattern in self.0.split(',') {
            match pattern.strip_prefix('!') {
                Some(negated) if glob(negated, text) => return false,
                Some(_) => {}
                None => matched |= glob(pattern, text),
            }
        }
        matched
    }
}
