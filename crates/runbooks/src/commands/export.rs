//! `export`: many runs' reports, for a log store or an auditor.

use runbooks_record::Code;
use runbooks_store::{Filter, Replayed};
use runbooks_supervisor::report::Report;
use serde::Serialize;

use super::history::print_whole;
use super::journal::Journal;
use crate::cli::Exporting;
use crate::failure::{Exit, Failure};
use crate::ui;

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    report: Report,
    /// The hash of its journal's last entry, which a receipt can be held to.
    head: String,
}

pub(super) fn export(
    Exporting { since, until, runner, place }: &Exporting,
) -> Result<Exit, Failure> {
    if since.zip(*until).is_some_and(|(since, until)| since >= until) {
        let fix = "`--until` is the first moment that is left out, so for one day give it the next";
        return Err(Failure::usage("no time lies between `--since` and `--until`", fix));
    }
    let (journal, mut unread) = (Journal::open(place)?, Vec::new());
    let wanted =
        Filter { since: *since, until: *until, runner: runner.as_deref(), ..Filter::default() };
    let found = journal.list(wanted)?;
    if let Some(name) = runner.as_ref().filter(|_| found.is_empty()) {
        ui::warn(&[format!(
            "no run of `{name}` lies in that time; `runbooks runner list` has the names"
        )]);
    }
    for status in found.iter().rev() {
        match journal.replay(&status.run, |_, _| {}) {
            Ok(Replayed { run, head }) => {
                print_whole(&format!(
                    "{}\n",
                    serde_json::json!(Line { report: run.report(), head })
                ))?;
            }
            // One damaged run must not keep the others from the auditor.
            Err(why) if why.problem.code == Code::Damaged => unread.push(why.problem.message),
            Err(why) => return Err(why),
        }
    }
    ui::warn(&unread);
    Ok(if unread.is_empty() { Exit::Success } else { Exit::Failed })
}
