//! Findings, each with its source line and its fix.

mod machine;

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use runbooks_record::{Checked, Digest, Finding, Record, text};
use serde_json::{Value, json};

use self::machine::Placed;
use super::{Page, Tone};
use crate::cli::{FindingsFormat, Format};
use crate::failure::Exit;

/// Bytes of a very long line that are shown on each side of a finding.
const CONTEXT: usize = 200;

pub(crate) struct Findings {
    format: Format,
    layout: FindingsFormat,
    page: Page,
    placed: Vec<Placed>,
    findings: Vec<Value>,
    records: Vec<Value>,
    artifacts: Vec<Value>,
    errors: usize,
}

impl Findings {
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            layout: FindingsFormat::Text,
            page: Page::stdout(),
            placed: Vec::new(),
            findings: Vec::new(),
            records: Vec::new(),
            artifacts: Vec::new(),
            errors: 0,
        }
    }

    pub(crate) fn laid_out(self, layout: FindingsFormat) -> Self {
        Self { layout, ..self }
    }

    fn is_for_a_person(&self) -> bool {
        !self.format.json && self.layout == FindingsFormat::Text
    }

    pub(crate) fn add<T>(&mut self, path: &Path, checked: &Checked<T>) {
        let file = path.to_string_lossy();
        for (line, finding) in checked.located() {
            self.errors += usize::from(finding.is_error());
            self.findings.push(json!({
                "severity": finding.severity,
                "code": finding.code,
                "file": file,
                "line": line,
                "message": finding.message,
                "fix": finding.fix,
            }));
            if self.is_for_a_person() {
                let shown = render(&file, &checked.source, line, finding, self.page.has_colour());
                self.page.trusted(&shown).trusted("\n\n").print();
            } else if !self.format.json {
                self.placed.push(Placed::new(path, &checked.source, line, finding));
            }
        }
    }

    pub(crate) fn valid(&mut self, path: &Path, record: &Record) {
        let (reference, hash) = (record.runbook().reference(), record.hash());
        self.records
            .push(json!({"file": path.to_string_lossy(), "ref": reference, "content_hash": hash}));
        if self.is_for_a_person() {
            self.page
                .span(Tone::Good, "valid")
                .span(Tone::Plain, &format!("  {reference}  {hash}"))
                .end();
        }
    }

    /// As [`Self::valid`], for a Runner or anything else that is not a runbook.
    pub(crate) fn valid_item(&mut self, path: &Path, name: &str, hash: Digest) {
        self.artifacts
            .push(json!({"file": path.to_string_lossy(), "name": name, "content_hash": hash}));
        if self.is_for_a_person() {
            self.page
                .span(Tone::Good, "valid")
                .span(Tone::Plain, &format!("  {name}  {hash}"))
                .end();
        }
    }

    /// Says `words` if nothing at all was found.
    pub(crate) fn all_clear(&mut self, words: &str) {
        if self.findings.is_empty() && self.is_for_a_person() {
            self.page.span(Tone::Plain, words).end();
        }
    }

    pub(crate) fn into_json(self) -> Vec<Value> {
        self.findings
    }

    pub(crate) fn finish(mut self) -> Exit {
        if self.format.json {
            let Self { findings, records, artifacts, .. } = &self;
            super::print_json(
                &json!({"findings": findings, "records": records, "artifacts": artifacts}),
            );
        } else if self.layout == FindingsFormat::Sarif {
            super::print_json(&machine::sarif(&self.placed));
        } else if self.layout == FindingsFormat::Github {
            super::print_raw(&String::from_iter(self.placed.iter().map(machine::annotation)));
        } else if self.errors > 0 {
            self.page.span(Tone::Bad, &super::count(self.errors, "error")).end();
        }
        self.page.print();
        if self.errors > 0 { Exit::Failed } else { Exit::Success }
    }
}

fn render(file: &str, source: &str, line: usize, finding: &Finding, colour: bool) -> String {
    let start = source.floor_char_boundary(finding.span.start);
    let window = source.floor_char_boundary(start.saturating_sub(CONTEXT))
        ..source.ceil_char_boundary(start + CONTEXT);
    let before = source[window.start..start].rsplit('\n').next().unwrap_or_default();
    let rest = source[start..window.end].split('\n').next().unwrap_or_default();
    let (marked, after) = rest.split_at(rest.floor_char_boundary(finding.span.len()));
    let [before, marked, after] = [before, marked, after].map(text::escape);
    let (shown, file) = (format!("{before}{marked}{after}"), text::escape_line(file));
    let level = if finding.is_error() { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(text::escape_line(&finding.message)).id(finding.code);
    let group = if source.is_empty() {
        Group::with_title(title).element(annotate_snippets::Origin::path(file))
    } else {
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        title.element(Snippet::source(&shown).line_start(line).path(file).annotation(mark))
    };
    let group = group.element(Level::HELP.with_name("fix").message(text::escape(&finding.fix)));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
