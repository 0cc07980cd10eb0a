//! What is wrong with a file, where, and how to mend it.

use std::ops::Range;

use crate::text::escape_line;
use crate::{Code, Problem};

crate::keywords! {
    Severity { Error = "error", Warning = "warning" }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    /// Bytes of [`Checked::source`].
    pub span: Range<usize>,
    pub message: String,
    pub fix: String,
    /// The step's path and the capabilities, if the fix is to add those to it.
    pub lacking: Option<Box<(String, Vec<crate::Capability>)>>,
}

impl Finding {
    pub fn error(
        code: &'static str,
        span: Range<usize>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        // Both quote the file, and both are bound for a terminal.
        let shown = |text: String| escape_line(&text).into_owned();
        let (message, fix) = (shown(message.into()), shown(fix.into()));
        Self { severity: Severity::Error, code, span, message, fix, lacking: None }
    }

    /// What screening caught, placed at `span`.
    pub fn caught(catch: runbooks_screen::Catch, span: Range<usize>) -> Self {
        Self {
            severity: if catch.rule.is_error { Severity::Error } else { Severity::Warning },
            ..Self::error(catch.rule.code, span, catch.message, catch.rule.fix)
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The result of reading a file: the value if nothing was an error, and every finding.
#[derive(Debug)]
pub struct Checked<T> {
    pub value: Option<T>,
    pub findings: Vec<Finding>,
    /// The decoded text.
    pub source: String,
}

impl<T> Checked<T> {
    pub fn new(value: Option<T>, mut findings: Vec<Finding>, source: String) -> Self {
        findings.sort_by_key(|finding| finding.span.start);
        let value = value.filter(|_| !findings.iter().any(Finding::is_error));
        Self { value, findings, source }
    }

    /// The value that was read from `place`, or its first error.
    pub fn valid(mut self, place: &str) -> Result<T, Problem> {
        self.value.take().ok_or_else(|| {
            let mut errors = self.located().filter(|(_, finding)| finding.is_error());
            let Some((line, first)) = errors.next() else {
                return Problem::new(format!("{place} cannot be read"), "validate it");
            };
            let more = match errors.count() {
                0 => String::new(),
                count => format!(" (and {count} more)"),
            };
            Code::named(first.code)
                .because(format!("{place}:{line}: {}{more}", first.message), &first.fix)
        })
    }

    /// Each finding with its line number, counted from 1.
    pub fn located(&self) -> impl Iterator<Item = (usize, &Finding)> {
        let (mut line, mut counted) = (1, 0);
        self.findings.iter().map(move |finding| {
            let start = finding.span.start.clamp(counted, self.source.len());
            line += self.source.as_bytes()[counted..start].iter().filter(|&&b| b == b'\n').count();
            counted = start;
            (line, finding)
        })
    }
}
