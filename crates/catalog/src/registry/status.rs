//! How an item stands. The site, search, the console, the API and `runner list` all show this.

use std::collections::BTreeSet;

use runbooks_record::runner::{ReviewStatus, UNBOUND_REVIEW, VOID_REVIEW};
use runbooks_record::{Capability, Code, Finding, Problem, Risk};
use serde::Serialize;

use super::item::is_catch;
use super::{Content, Item, UNDEFINED};

runbooks_record::keywords! {
    /// What a security review is worth now.
    Review {
        None = "none",
        Requested = "requested",
        Passed = "passed",
        Failed = "failed",
        /// It was of other content, or of none in particular.
        Void = "void",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Status {
    /// The highest of a Runner's tools and of its runbook's steps.
    pub risk: Option<Risk>,
    /// All that the policy must allow for a Runner to run.
    pub needs: BTreeSet<Capability>,
    /// A Runner's is no better than the worst that has been found of its skills.
    pub review: Option<Review>,
    /// Why no policy lets it run.
    #[serde(skip)]
    pub refusals: Vec<Problem>,
    /// The first of those, or else what screening caught, with no file or line.
    #[serde(skip)]
    pub reason: Option<String>,
    /// It has an error, and is not merely switched off or unfinished.
    #[serde(skip)]
    pub is_broken: bool,
}

impl Status {
    /// Of a Runner that could not even be looked at.
    pub fn unread(why: Problem) -> Self {
        let reason = Some(why.message.clone());
        Self { refusals: vec![why], reason, is_broken: true, ..Self::default() }
    }

    /// Why it cannot run, with the fix.
    pub fn problem(&self) -> Option<String> {
        self.refusals.first().map(|why| why.to_string())
    }
}

impl Item {
    pub fn status(&self) -> Status {
        let mut status = Status { review: self.review(), ..Status::default() };
        match self.sound.as_ref().map(|sound| &sound.content) {
            Some(Content::Runner(declared)) => {
                (status.risk, status.needs) = (Some(declared.risk()), declared.needs())
            }
            Some(Content::Trigger(unattended)) => {
                let record = &unattended.entry.record;
                (status.risk, status.needs) =
                    (Some(record.risk()), record.runbook().capabilities.clone());
            }
            _ => {}
        }
        for part in self.with_needs() {
            for (finding, problem) in part.problems().filter(|(finding, _)| refuses(finding)) {
                status.is_broken |= finding.is_error();
                status.reason.get_or_insert_with(|| finding.message.clone());
                status.refusals.push(problem);
            }
            if part.has_failed() {
                let message = format!("{part} failed its security review");
                let fix = format!("mend what its reviewer found, then `{}`", part.review_command());
                status.reason.get_or_insert_with(|| message.clone());
                status.refusals.push(Code::ReviewFailed.because(message, fix));
            }
        }
        if let Some(catch) = self.catches().next().filter(|_| self.kind.starts_runs()) {
            let caught = || format!("it failed screening, so its trust is T0: {}", catch.message);
            status.reason.get_or_insert_with(caught);
        }
        status
    }

    fn review(&self) -> Option<Review> {
        let voids = |finding: &Finding| {
            finding.is_error() && [VOID_REVIEW, UNBOUND_REVIEW].contains(&finding.code)
        };
        if self.with_needs().any(Self::has_failed) {
            return Some(Review::Failed);
        } else if self.findings().any(voids) {
            return Some(Review::Void);
        }
        Some(match self.governance()?.review.status {
            ReviewStatus::None => Review::None,
            ReviewStatus::Requested => Review::Requested,
            // What is malformed has no hash, so it is not what was reviewed.
            ReviewStatus::Passed if self.sound.is_none() => Review::Void,
            ReviewStatus::Passed => Review::Passed,
            ReviewStatus::Failed => Review::Failed,
        })
    }

    fn has_failed(&self) -> bool {
        self.governance().is_some_and(|it| it.review.status == ReviewStatus::Failed)
    }
}

/// A catch lowers the run's trust instead, which the policy judges.
fn refuses(finding: &Finding) -> bool {
    if finding.is_error() { !is_catch(finding) } else { UNDEFINED.contains(&finding.code) }
}
