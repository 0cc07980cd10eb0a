//! What an agent is told of a run that it has asked for.

use std::collections::VecDeque;

use runbooks_supervisor::{Event, Run};
use serde_json::{Value, json};

/// Together, they fit what a model is given of one result.
const ATTEMPTS: usize = 16;
const BYTES_EACH: usize = 2 << 10;

/// The end of what the latest attempts printed.
#[derive(Default)]
pub struct Account(VecDeque<Value>);

impl Account {
    pub fn note(&mut self, event: &Event) {
        let Event::Finished { attempt, observation } = event else { return };
        let printed = format!("{}{}", observation.stdout, observation.stderr);
        let start = printed.ceil_char_boundary(printed.len().saturating_sub(BYTES_EACH));
        let printed = format!("{}{}", if start > 0 { "…" } else { "" }, &printed[start..]);
        self.0.push_back(
            json!({"step": attempt.step, "exit": observation.exit.to_string(), "printed": printed}),
        );
        self.0.drain(..self.0.len().saturating_sub(ATTEMPTS));
    }

    /// As JSON. All of it is data.
    pub fn text(&self, run: &Run) -> String {
        let report = run.report();
        let writes =
            report.writes.iter().map(|write| json!({"step": write.id, "outcome": write.outcome, "settled_by_a_person": write.resolved_by.is_some()}));
        json!({
                "run": report.run, "ref": report.reference, "state": report.state, "outcome": report.outcome,
                "at": report.step, "ending": run.why(), "outputs": report.outputs,
                "writes": Vec::from_iter(writes), "undone_by": report.undone_by, "steps": self.0,
}).to_string()
    }
}
