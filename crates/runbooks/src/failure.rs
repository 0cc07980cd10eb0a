//! Exit codes, and the errors that end a command.

use runbooks_record::{Code, Problem};
use runbooks_supervisor::report::{Outcome, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    Usage = 2,
    Refused = 3,
    Incomplete = 4,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::Success,
            Outcome::Failed | Outcome::Escalated => Self::Failed,
            Outcome::Refused => Self::Refused,
            Outcome::Incomplete => Self::Incomplete,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) problem: Problem,
}

impl Failure {
    pub(crate) fn new(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { exit: Exit::Failed, problem: code.because(message, fix) }
    }

    pub(crate) fn usage(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { exit: Exit::Usage, ..Self::new(Code::Usage, message, fix) }
    }

    /// For a command that has a run's exit codes, when nothing ran.
    pub(crate) fn refused(self) -> Self {
        if self.exit == Exit::Usage { self } else { Self { exit: Exit::Refused, ..self } }
    }
}

impl<T: Into<Problem>> From<T> for Failure {
    fn from(why: T) -> Self {
        let problem = why.into();
        Self { exit: if problem.code == Code::Usage { Exit::Usage } else { Exit::Failed }, problem }
    }
}

impl Exit {
    /// A success whose failed items could not all be undone is incomplete.
    pub(crate) fn of(report: &Report) -> Self {
        let is_undone = report.undo.as_ref().is_none_or(|undo| undo.outcome == Outcome::Success);
        if is_undone { report.outcome.into() } else { Self::Incomplete }
    }
}
