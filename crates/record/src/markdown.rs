//! Other people's text in Markdown. It always goes in as code, because no escape stops a forge
//! from turning an address into a link, or a name into a mention.

use crate::text;

/// Renderers disagree about very long runs of backticks, so past this they are spelled out.
const LONGEST_FENCE: usize = 32;

/// A code span, on one line. It is not for a table's cell, where `|` would end it.
pub fn code(raw: &str) -> String {
    let (text, fence) = fenced(&text::escape_line(raw), 1);
    let is_tight = !text.is_empty() && !text.starts_with(['`', ' ']) && !text.ends_with(['`', ' ']);
    let pad = if is_tight { "" } else { " " };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fenced block, with `margin` before each of its lines.
pub fn block(margin: &str, raw: &str) -> String {
    block_of("", margin, raw)
}

/// As [`block`], to be coloured as `language`.
pub fn block_of(language: &str, margin: &str, raw: &str) -> String {
    let (text, fence) = fenced(&text::escape(raw), 3);
    let opening = format!("{fence}{language}");
    let lines = [opening.as_str()].into_iter().chain(text.lines()).chain([fence.as_str()]);
    lines.map(|line| format!("{margin}{line}\n")).collect()
}

/// The text, and a fence that nothing in it can close.
fn fenced(text: &str, shortest: usize) -> (String, String) {
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        LONGEST_FENCE.. => (text.replace('`', "\\x60"), "`".repeat(shortest)),
        longest => (text.into(), "`".repeat(shortest.max(longest + 1))),
    }
}
