//! One step, in full.

use askama::Template;
use runbooks_catalog::builtin;
use runbooks_record::text::shell_line;
use runbooks_record::{Action, Capture, Items, Runbook, Step, ToolUse};

use super::markdown;
use super::routes::{Way, ways_out};

#[derive(Template)]
#[template(path = "step.html")]
pub(super) struct StepCard<'a> {
    runbook: &'a Runbook,
    step: &'a Step,
    prefix: String,
    ways: Vec<Way<'a>>,
    root: &'a str,
}

impl<'a> StepCard<'a> {
    pub(super) fn of(runbook: &'a Runbook, prefix: &str, index: usize, root: &'a str) -> Self {
        Self {
            runbook,
            step: &runbook.steps[index],
            prefix: prefix.into(),
            ways: ways_out(runbook, prefix, index),
            root,
        }
    }

    fn body(&self) -> Option<String> {
        self.step.body.as_deref().map(markdown::to_html)
    }

    fn stops_on_failure(&self) -> bool {
        self.step.on_failure.is_none()
            && !matches!(self.step.action, Action::End(_) | Action::Choose(_))
    }

    /// `std` is built into the binary, so another catalog has no page for it.
    fn has_pages_of(&self, publisher: &str) -> bool {
        publisher != builtin::PUBLISHER || self.runbook.publisher == builtin::PUBLISHER
    }

    fn files(&self) -> impl Iterator<Item = (&String, &String)> {
        self.step.files_in_use()
    }

    fn limits(&self) -> Vec<String> {
        let step = self.step;
        let retry = step.retry.as_ref().map(|retry| match &retry.delay {
            Some(delay) => format!("up to {} attempts, {delay} apart", retry.max_attempts),
            None => format!("up to {} attempts", retry.max_attempts),
        });
        let limits = [
            step.timeout.as_ref().map(|timeout| format!("times out after {timeout}")),
            retry,
            step.max_visits.map(|visits| format!("up to {visits} visits")),
            step.has_child_runs().then(|| step.pace(None)),
            step.delay.as_ref().map(|delay| {
                format!("{delay} between {}", if step.waves.is_empty() { "items" } else { "waves" })
            }),
            step.approval_timeout
                .as_ref()
                .map(|timeout| format!("the gate closes after {timeout}")),
            step.idempotent.then(|| "safe to repeat".into()),
            step.stop_grace.as_ref().map(|grace| format!("{grace} to stop")),
            step.keeps_running.then(|| "its processes keep running".into()),
        ];
        limits.into_iter().flatten().collect()
    }
}

/// Quoted, so that the borders of the arguments show.
fn words(templates: &[runbooks_record::Template]) -> String {
    shell_line(&Vec::from_iter(templates.iter().map(runbooks_record::Template::as_str)))
}

fn arguments(tool: &ToolUse) -> String {
    format!("{:#}", serde_json::json!(tool.args))
}

fn items(items: &Items) -> String {
    match items {
        Items::Of(template) => template.to_string(),
        Items::Listed(templates) => words(templates),
    }
}

fn source(capture: &Capture) -> String {
    match &capture.from {
        Some(from) => from.to_string(),
        None if capture.is_asked => "a person".into(),
        None => "stdout".into(),
    }
}
