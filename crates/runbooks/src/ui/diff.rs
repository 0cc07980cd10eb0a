//! A comparison, for a terminal or for a pull request.

use runbooks_authoring::diff::{Change, Diff, Subject, Validity};
use runbooks_record::markdown::{block_of, code};
use runbooks_record::text;

use super::{Page, Tone, count};

/// GitHub drops a job's summary that is past 1 MiB.
const MOST_MARKDOWN: usize = 1_000_000;
const SAME: &str = "No differences.";
const CALM: &str = "Nothing stands out. The changes still need reading.";

pub(crate) fn print(diff: &Diff) {
    let mut page = Page::stdout();
    for side in invalid(diff) {
        page.span(Tone::Bad, &format!("{} is not valid", side.name)).end();
        side.errors.iter().for_each(|error| page.span(Tone::Plain, &format!("  {error}")).end());
        page.blank();
    }
    if !diff.concerns.is_empty() {
        page.span(Tone::Bad, "Do not miss").end();
    } else if let Some(verdict) = verdict(diff) {
        page.span(Tone::Plain, verdict).end();
    }
    let width = diff.concerns.iter().map(|it| it.topic.word().len()).max().unwrap_or(0);
    for concern in &diff.concerns {
        page.span(Tone::Caution, &format!("  {:width$}  ", concern.topic));
        page.span(Tone::Plain, &format!("{}: {}", concern.subject, concern.message)).end();
    }
    for subject in &diff.subjects {
        page.blank().span(Tone::Strong, &format!("{} {}", subject.status, subject.name));
        page.span(Tone::Faint, &hashes(subject)).end();
        for change in &subject.changes {
            if !change.path.is_empty() {
                page.span(Tone::Plain, &format!("  {}", place(change))).end();
            }
            for line in &change.lines {
                let tone = match line.chars().next() {
                    Some('-') => Tone::Bad,
                    Some('+') => Tone::Good,
                    _ => Tone::Faint,
                };
                page.span(tone, &format!("    {line}")).end();
            }
        }
    }
    page.print();
}

/// An author's words stand only in code spans and fences, where no tag, link or mention is live.
pub(crate) fn markdown(diff: &Diff) -> String {
    let mut blocks =
        vec![format!("## {} → {}\n\n", code(&diff.before.name), code(&diff.after.name))];
    for side in invalid(diff) {
        let errors = fenced("text", side.errors.iter().cloned());
        blocks.push(format!("### {} is not valid\n\n{errors}", code(&side.name)));
    }
    if !diff.concerns.is_empty() {
        blocks.push("### Do not miss\n\n".into());
        blocks.extend(diff.concerns.iter().map(|concern| {
            format!("- **{}** in {}: {}\n", concern.topic, code(&concern.subject), concern.message)
        }));
        blocks.push("\n".into());
    } else if let Some(verdict) = verdict(diff) {
        blocks.push(format!("{verdict}\n\n"));
    }
    blocks.extend(diff.subjects.iter().map(|subject| {
        let lines = subject.changes.iter().flat_map(|change| {
            let heading = (!change.path.is_empty()).then(|| format!("@@ {} @@", place(change)));
            heading.into_iter().chain(change.lines.iter().cloned())
        });
        let (name, lines) = (code(&subject.name), fenced("diff", lines));
        format!("### {name} {}{}\n\n{lines}", subject.status, hashes(subject))
    }));

    let (mut page, mut left_out) = (String::new(), 0);
    for block in blocks {
        match page.len() + block.len() <= MOST_MARKDOWN {
            true => page.push_str(&block),
            false => left_out += 1,
        }
    }
    if left_out > 0 {
        let parts = count(left_out, "part");
        page.insert_str(
            0,
            &format!("**Too long: {parts} left out.** `--format text` has all.\n\n"),
        );
    }
    page
}

fn invalid(diff: &Diff) -> impl Iterator<Item = &Validity> {
    [&diff.after, &diff.before].into_iter().filter(|side| !side.errors.is_empty())
}

/// Nothing reassuring is said of what could not be wholly read.
fn verdict(diff: &Diff) -> Option<&'static str> {
    invalid(diff).next().is_none().then_some(if diff.subjects.is_empty() { SAME } else { CALM })
}

fn place(change: &Change) -> String {
    change.path.join(".")
}

fn hashes(subject: &Subject) -> String {
    let known = [subject.hash_before, subject.hash_after].into_iter().flatten();
    let short = Vec::from_iter(known.map(|hash| format!("{:.12}", hash.hex())));
    if short.is_empty() { String::new() } else { format!(" ({})", short.join(" → ")) }
}

fn fenced(language: &str, lines: impl Iterator<Item = String>) -> String {
    let body = String::from_iter(lines.map(|line| format!("{}\n", text::escape_line(&line))));
    block_of(language, "", &body) + "\n"
}
