//! What a record's withdrawal, upstream state and trust mean for running it.

use jiff::Timestamp;
use runbooks_catalog::{Entry, UpstreamState};
use runbooks_record::{Code, Problem, Trust};

/// The obstacles and the warnings, for the record and every one that it uses.
pub(crate) fn upstream(
    entry: &Entry,
    accepted: bool,
    takes_flags: bool,
    now: Timestamp,
) -> (Vec<Problem>, Vec<String>) {
    let (mut obstacles, mut warnings) = (Vec::from_iter(withdrawn(entry)), Vec::new());
    for entry in entry.with_used() {
        let runbook = entry.record.runbook();
        let url = runbook.upstream.as_ref().map(|upstream| format!(" ({})", upstream.url));
        let source = format!("the upstream of {}{}", runbook.reference(), url.unwrap_or_default());
        let moved = match entry.remarks.upstream.at(now) {
            UpstreamState::None | UpstreamState::Current => continue,
            UpstreamState::Unknown => {
                warnings.push(format!(
                    "{source} is unknown: nobody has checked it in the last 30 days"
                ));
                continue;
            }
            UpstreamState::Changed => format!("{source} has changed since it was written"),
            UpstreamState::Gone => format!("{source} is gone"),
        };
        if accepted {
            warnings.push(format!("{moved}, and the operator accepted that"));
        } else {
            let fix = match takes_flags {
                true => "see whether the procedure still holds, then add `--accept-upstream`",
                false => {
                    "have its author check it against that document, and publish a new version"
                }
            };
            obstacles.push(Code::Upstream.because(moved, fix));
        }
    }
    (obstacles, warnings)
}

/// It may be a runbook that this one uses.
pub(crate) fn withdrawn(entry: &Entry) -> Option<Problem> {
    entry.with_used().into_iter().find_map(|entry| {
        let (reference, reason) =
            (entry.record.runbook().reference(), entry.remarks.withdrawn.as_ref()?);
        let fix =
            format!("use another version; `runbooks show {}` gives the latest", reference.name());
        Some(Code::Withdrawn.because(format!("{reference} has been withdrawn: {reason}"), fix))
    })
}

pub(crate) fn reviewers(entry: &Entry) -> Vec<Vec<String>> {
    let each = entry.with_used().into_iter().map(|entry| entry.standing.reviewers.clone());
    each.filter(|names| !names.is_empty()).collect()
}

/// Why the trust is no higher. It may be the fault of a runbook that this one uses.
pub(crate) fn held_back(entry: &Entry) -> Option<Problem> {
    entry.with_used().into_iter().find_map(|candidate| {
        let (runbook, standing) = (candidate.record.runbook(), &candidate.standing);
        let it = if std::ptr::eq(candidate, entry) { "it".into() } else { runbook.reference().to_string() };
        match (entry.standing.trust, standing.open.first()) {
            (Trust::T0, _) if runbook.draft => {
                Some(Problem::new(format!("{it} is a draft"), "go through it with `runbooks import --review FILE`, which removes `draft: true`"))
            }
            (Trust::T0, Some(catch)) => Some(Problem::new(
                format!("{it} failed screening ({})", catch.message),
                format!("reword it, or have a reviewer in your allowed_signers waive `{}`", catch.code),
            )),
            (Trust::T1, _) if standing.reviewers.is_empty() => Some(Problem::new(
                format!("{it} has no review by anyone whom you trust"),
                "have it signed with `runbooks review`, and enrol the reviewer with `runbooks approver add`",
            )),
            (Trust::T2, _) if standing.trust == Trust::T2 => Some(Problem::new(
                format!("{it} has no rehearsals that all pass and take every route"),
                "its author can see what is missing with `runbooks test`",
            )),
            _ => None,
        }
    })
}
