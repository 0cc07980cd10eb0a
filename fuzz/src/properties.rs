//! What several targets assert.

use runbooks_record::text::is_deceptive;
use runbooks_record::{Analysis, Checked, Finding, Risk};

/// A refusal has a reason, and every finding has a place, a fix and nothing to repaint a terminal.
pub(crate) fn explains_itself<T>(checked: &Checked<T>) {
    assert_eq!(checked.value.is_none(), checked.findings.iter().any(Finding::is_error));
    for (_, finding) in checked.located() {
        assert!(checked.source.get(finding.span.clone()).is_some(), "misplaced: {finding:?}");
        for text in [&finding.message, &finding.fix] {
            assert!(!text.is_empty() && !text.contains(is_deceptive), "{finding:?}");
        }
    }
}

/// What cannot be seen is never called safe, and every effect has a reason.
pub(crate) fn is_sound(analysis: &Analysis) {
    assert!(!analysis.opaque || worst(analysis) == Risk::Irreversible, "{analysis:#?}");
    assert!(analysis.effects.iter().all(|effect| !effect.reason.is_empty()), "{analysis:#?}");
}

/// Unknown counts as irreversible, as it does for an agent's call.
pub(crate) fn worst(analysis: &Analysis) -> Risk {
    analysis.risk().map_or(Risk::Irreversible, Risk::from)
}
