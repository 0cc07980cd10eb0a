//! Everything that a person sees or types. Text reaches a terminal only through [`Page`], which
//! escapes it.

mod console;
pub(crate) mod dialog;
pub(crate) mod diff;
mod findings;
pub(crate) mod gate;
mod items;
mod live;
mod markdown;
pub(crate) mod markdown_report;
pub(crate) mod outline;
mod page;
mod signals;
mod signing;
mod spool;
pub(crate) mod step;
pub(crate) mod summary;
mod table;
mod tty;

use std::io::Write;
use std::time::Duration;

pub(crate) use console::Console;
pub(crate) use findings::Findings;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
pub(crate) use page::{Page, Tone};
use runbooks_record::text;
pub(crate) use signals::Signals;
pub(crate) use signing::Signing;
pub(crate) use tty::Tty;

use crate::failure::Failure;

/// JSON may be read on a terminal too, so it spells out the characters that serde leaves raw.
pub(crate) fn print_json(value: &impl serde::Serialize) {
    print_raw(&json_text(value, text::is_deceptive));
}

pub(crate) fn json_text(value: &impl serde::Serialize, is_spelled_out: fn(char) -> bool) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars().chain(['\n']) {
        if c == '\n' || !is_spelled_out(c) {
            safe.push(c);
        } else {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    safe
}

/// A reader that has gone away must not turn into a panic.
pub(crate) fn print_raw(text: &str) {
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub(crate) fn warn(warnings: &[String]) {
    let mut page = Page::stderr();
    warnings.iter().for_each(|warning| page.problem(Tone::Caution, "warning", warning, ""));
    page.print();
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn local(at: Timestamp) -> ZonedDateTime {
    at.to_zoned_datetime(TimeZone::system())
}

/// Two units at most: `40ms`, `3.2s`, `4m 10s`.
pub(crate) fn span(length: Duration) -> String {
    let pair = |large, unit, small, subunit| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit} {small}{subunit}"),
    };
    match (length + Duration::from_millis(500)).as_secs() {
        _ if length.as_millis() < 1000 => format!("{}ms", length.as_millis()),
        0..10 if length.subsec_millis() >= 100 => format!("{:.1}s", length.as_secs_f64()),
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => pair(s / 60, "m", s % 60, "s"),
        s @ 3600..86400 => pair(s / 3600, "h", s % 3600 / 60, "m"),
        s => pair(s / 86400, "d", s % 86400 / 3600, "h"),
    }
}

pub(crate) fn print_failure(Failure { problem, .. }: &Failure) {
    let mut page = Page::stderr();
    page.problem(Tone::Bad, "error", &problem.message, &problem.fix);
    page.print();
}
