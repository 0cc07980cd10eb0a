//! Times, sizes and states, as the pages put them.

use std::borrow::Cow;

use jiff::Timestamp;
use runbooks_record::{Value, text};
use runbooks_store::now;
use runbooks_supervisor::Start;

/// How much of one output a page shows.
pub(super) const OUTPUT_BYTES: usize = 16 << 10;

/// In UTC, as the logs are.
/// A list's items are quoted as for a shell, so that none can pass for two.
pub(super) fn value(value: &Value) -> String {
    match value {
        Value::List(items) => text::excerpt_of(&text::shell_line(items), 400),
        other => text::excerpt_of(&other.to_string(), 400),
    }
}

pub(super) fn time(at: &Timestamp) -> String {
    at.strftime("%F %T UTC").to_string()
}

pub(super) fn from_now(at: &Timestamp) -> String {
    let seconds = at.as_second() - now().wall.as_second();
    let length = length(seconds.unsigned_abs());
    if seconds > 0 { format!("in {length}") } else { format!("{length} ago") }
}

pub(super) fn length(seconds: u64) -> String {
    match seconds {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m {}s", s / 60, s % 60),
        s @ 3600..86400 => format!("{}h {}m", s / 3600, s % 3600 / 60),
        s => format!("{}d {}h", s / 86400, s % 86400 / 3600),
    }
}

pub(super) fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Messages are written to follow `error: `.
pub(super) fn sentence(clause: &str) -> String {
    let mut sentence = clause.to_owned();
    // Any other first word may be a person's name.
    let is_ours = ["the ", "a ", "it ", "that ", "this ", "there ", "no ", "nobody ", "nothing "];
    if is_ours.iter().any(|word| clause.starts_with(word)) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.is_empty() && !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

pub(super) fn tail(output: &str) -> Cow<'_, str> {
    match output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)) {
        0 => output.into(),
        start => format!("[earlier output left out]\n{}", &output[start..]).into(),
    }
}

/// What the run is a run of.
pub(super) fn subject(start: &Start) -> String {
    match &start.runner {
        Some(bundle) => bundle.runner.name.clone(),
        None => start.record.runbook().reference().to_string(),
    }
}

/// Of a diff.
pub(super) fn kind_of_line(line: &str) -> &'static str {
    match line.as_bytes() {
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b'd', ..] => "file",
        _ => "",
    }
}
