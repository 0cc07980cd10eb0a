//! What a reviewer must not miss.

use runbooks_record::text;
use serde::Serialize;
use serde_json::Value;

runbooks_record::keywords! {
    /// The most serious first.
    Topic {
        Capability = "new-capability",
        Risk = "higher-risk",
        Gate = "gate-removed",
        Recheck = "recheck-removed",
        GatedChange = "changed-under-gate",
        Bypass = "check-bypassed",
        Check = "check-changed",
        Write = "write-changed",
        Safeguard = "safeguard-removed",
        Repeat = "write-repeats",
        Pace = "pace-changed",
Parameter = "looser-value",
        Scope = "wider-scope",
        Tool = "wider-tool",
        Sandbox = "wider-sandbox",
        Budget = "wider-budget",
        Instructions = "instructions-changed",
        Review = "review-voided",
        ReviewClaimed = "review-claimed",
        Reviewers = "reviewers-changed",
        Frozen = "frozen-version",
        Version = "version-not-raised",
    }
}

#[derive(Debug, Serialize)]
pub struct Concern {
    #[serde(rename = "code")]
    pub topic: Topic,
    pub subject: String,
    /// One line, in which an author's words stand only between backticks. So it is safe as Markdown.
    pub message: String,
}

/// Collects those of one subject.
pub(super) struct Concerns<'a> {
    subject: &'a str,
    all: &'a mut Vec<Concern>,
}

impl<'a> Concerns<'a> {
    pub(super) fn about(subject: &'a str, all: &'a mut Vec<Concern>) -> Self {
        Self { subject, all }
    }

    /// Whatever `message` takes from a file must have been through [`quote`].
    pub(super) fn raise(&mut self, topic: Topic, message: impl Into<String>) {
        self.all.push(Concern { topic, subject: self.subject.into(), message: message.into() });
    }
}

/// An author's words, between backticks that they cannot close.
pub(super) fn quote(words: &str) -> String {
    match text::escape_line(&text::excerpt_of(words, 120)).replace('`', r"\u{60}") {
        shown if shown.is_empty() => "`\"\"`".into(),
        shown => format!("`{shown}`"),
    }
}

pub(super) fn quote_value(value: &Value) -> String {
    value.as_str().map_or_else(|| quote(&value.to_string()), quote)
}

pub(super) fn quote_all<S: AsRef<str>>(words: &[S]) -> String {
    const MOST: usize = 8;
    let mut shown = Vec::from_iter(words.iter().take(MOST).map(|word| quote(word.as_ref())));
    shown.extend((words.len() > MOST).then(|| format!("and {} more", words.len() - MOST)));
    shown.join(", ")
}
