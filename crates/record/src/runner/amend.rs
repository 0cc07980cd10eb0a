//! Writes a review into `runner.json`, and leaves every other byte where its author put it.

use std::ops::Range;

use super::SecurityReview;
use crate::Checked;
use crate::document::{self, Node};

/// A span of the text without its comments, and what to put there.
type Edit = (Range<usize>, String);

/// `written` is decoded text. Nothing, if it is not laid out as JSON.
pub fn with_review(written: &str, review: SecurityReview) -> Option<String> {
    let (status, hash) =
        (format!("\"{}\"", review.status), format!("\"{}\"", review.content_hash?));
    let Checked { value, source: bare, .. } =
        document::read_commented(written.as_bytes(), |_, root| Some(root.clone()));
    let root: Node = value?;
    let mut edits: Vec<Edit> = Vec::new();
    match root.get("securityReview") {
        None => {
            let field =
                format!(r#""securityReview": {{"status": {status}, "contentHash": {hash}}}"#);
            edits.extend(append(&bare, root.at("name"), bare.rfind('}')?, &field));
        }
        Some(old) => {
            edits.push((old.get("status")?.span.clone(), status));
            match old.get("contentHash") {
                Some(node) => edits.push((node.span.clone(), hash)),
                None => {
                    let close = old.span.start + bare.get(old.span.start..)?.find('}')?;
                    let field = format!(r#""contentHash": {hash}"#);
                    edits.extend(append(&bare, old.at("status"), close, &field));
                }
            }
        }
    }
    edits.sort_by_key(|(span, _)| span.start);
    let (mut amended, mut at) = (String::new(), 0);
    for (span, text) in edits {
        amended.push_str(written.get(at..offset_in(written, &bare, span.start))?);
        amended.push_str(&text);
        at = offset_in(written, &bare, span.end);
    }
    Some(amended + written.get(at..)?)
}

/// Adds `field` to the object that ends at `close`, laid out as `sibling` is.
fn append(bare: &str, sibling: &Node, close: usize, field: &str) -> Vec<Edit> {
    let last = bare[..close].trim_end();
    let (end, comma) = (last.len(), if last.ends_with(',') { "" } else { "," });
    if !bare[end..close].contains('\n') {
        return vec![(end..end, format!("{comma} {field}"))];
    }
    let line = &bare[line_start(bare, sibling.span.start)..];
    let indent = &line[..line.len() - line.trim_start().len()];
    let below = line_start(bare, close);
    vec![(end..end, comma.into()), (below..below, format!("{indent}{field}\n"))]
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Taking comments out keeps every line and column.
fn offset_in(written: &str, bare: &str, at: usize) -> usize {
    let lines_above = written.split_inclusive('\n').take(bare[..at].matches('\n').count());
    lines_above.map(str::len).sum::<usize>() + at - line_start(bare, at)
}
