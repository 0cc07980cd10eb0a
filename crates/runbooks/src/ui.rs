//! Everything that a person sees or types. Text reaches a terminal only through [`Page`], which
//! escapes it.

mod console;
pub(crate) mod dialog;
pub(crate) mod diff;
mod findings;
pub(crate) mod gate;
mod items;
mod live;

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
use std::sync::OnceLock;

pub(crate) use console::Console;
pub(crate) use findings::Findings;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
pub(crate) use page::{Page, Tone};
pub(crate) use runbooks_record::span;
use runbooks_record::text;
pub(crate) use signals::Signals;
pub(crate) use signing::Signing;
pub(crate) use tty::Tty;

use crate::failure::Failure;

/// JSON may be read on a terminal too, so it spells out the characters that serde leaves raw.
pub(crate) fn print_json(value: &impl serde::Serialize) {
    print_raw(&runbooks_record::json::pretty(value, text::is_deceptive));
}

/// A reader that has gone away must not turn into a panic.
pub(crate) fn print_raw(text: &str) {
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

/// The flags that lead to the service which this command was pointed at.
pub(crate) static SERVICE_FLAGS: OnceLock<String> = OnceLock::new();

/// A command for a person to type, with those flags before any comment.
pub(crate) fn at_service(line: &str) -> String {
    let (command, comment) = line.split_at(line.find("   # ").unwrap_or(line.len()));
    format!("{command}{}{comment}", SERVICE_FLAGS.get().map_or("", String::as_str))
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

pub(crate) fn print_failure(Failure { problem, .. }: &Failure) {
    let mut page = Page::stderr();
    page.problem(Tone::Bad, "error", &problem.message, &problem.fix);
    page.print();
}
