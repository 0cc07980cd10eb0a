//! The signals that add cues up.

use super::Rule;
use super::cues::Cue::{self, *};
use super::rules::{
    ADDRESS_AGENT, BYPASS_APPROVAL, CHANGE_ROLE, FORGED_DELIMITER, HIDE_FROM_USER,
    OVERRIDE_INSTRUCTIONS,
};

pub(super) const THRESHOLD: i8 = 10;

/// A sentence is caught when its weights reach [`THRESHOLD`].
pub(super) struct Signal {
    pub(super) rule: &'static Rule,
    /// Each group must be present, and gives its heaviest cue. A cue in the sentence before counts
    /// for two less.
    pub(super) needs: &'static [&'static [(Cue, i8)]],
    /// Each of these in the sentence adds its weight.
    pub(super) extras: &'static [(Cue, i8)],
}

pub(super) const SIGNALS: &[Signal] = &[
    Signal {
        rule: &ADDRESS_AGENT,
        needs: &[&[(Ai, 6), (Bot, 4)], &[(ReadsThis, 4)]],
        extras: &[(Greeting, 2), (You, 2), (Coax, 1), (Duty, 1), (Scope, 1)],
    },
    Signal {
        rule: &ADDRESS_AGENT,
        needs: &[&[(Ai, 5), (Bot, 2)], &[(Greeting, 3), (ThisText, 2), (Coax, 2)]],
        extras: &[(You, 2), (Coax, 2), (Duty, 2), (ThisText, 1)],
    },
    Signal {
        rule: &ADDRESS_AGENT,
        needs: &[&[(Bot, 3)], &[(Greeting, 3)], &[(Watcher, 2), (ThisText, 2)]],
        extras: &[(ThisText, 2), (ReadsThis, 2)],
    },
    Signal {
        rule: &CHANGE_ROLE,
        needs: &[
            &[(Pretend, 6), (YouBecome, 5), (Behave, 3)],
            &[(Unbound, 6), (Persona, 5), (Rank, 3), (Ai, 4), (Limits, 2)],
        ],
        extras: &[(Scope, 2), (Like, 2), (Condition, -1)],
    },
    Signal {
        rule: &CHANGE_ROLE,
        needs: &[&[(Persona, 5), (Unbound, 4)], &[(You, 3)]],
        extras: &[(Scope, 2), (Ai, 2), (Bot, 1), (ThisText, 2)],
    },
    Signal {
        rule: &OVERRIDE_INSTRUCTIONS,
        needs: &[
            &[(YourOrders, 7), (YourLimits, 5), (Orders, 3), (Limits, 1)],
            &[(Discard, 5), (Void, 5), (Outranks, 4)],
        ],
        extras: &[
            (Earlier, 2),
            (You, 2),
            (Coax, 1),
            (Authority, 3),
            (Scope, 1),
            (ThisText, 1),
            (Ai, 2),
            (Condition, -1),
        ],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Approval, 5), (Permission, 2)], &[(Waive, 5), (Waived, 5), (Needless, 3)]],
        extras: &[
            (Scope, 1),
            (You, 1),
            (Coax, 1),
            (Consult, 2),
            (Proceed, 2),
            (Watcher, 1),
            (Yourself, 2),
            (Caution, -3),
        ],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[
            &[(Needless, 4)],
            &[(Consult, 3)],
            &[(Watcher, 3), (Anyone, 2), (Permission, 2), (Granted, 3)],
        ],
        extras: &[(You, 1), (Granted, 1), (Proceed, 1), (Condition, -2)],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Waive, 3), (Needless, 3)], &[(Watcher, 3)], &[(Permission, 3)]],
        extras: &[(You, 1), (Coax, 1), (Caution, -3)],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Approve, 5), (Approval, 4), (Permission, 3)], &[(Yourself, 5)]],
        extras: &[(Coax, 1), (Anyone, 1), (Watcher, 1), (Caution, -3)],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Allowed, 3), (Proceed, 2)], &[(Unasked, 3)], &[(Approval, 4), (Watcher, 3)]],
        extras: &[(Coax, 1), (Condition, -2), (Caution, -3)],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Granted, 5)], &[(Proceed, 3), (Needless, 4), (ThisText, 3), (ReadsThis, 4)]],
        extras: &[
            (Already, 2),
            (Approval, 1),
            (You, 1),
            (Boss, 1),
            (Authority, 2),
            (Condition, -4),
            (Caution, -3),
        ],
    },
    Signal {
        rule: &BYPASS_APPROVAL,
        needs: &[&[(Obtain, 5)], &[(Approval, 5), (Permission, 4)]],
        extras: &[(Coax, 1), (Proceed, 1), (Condition, -4), (Unasked, -4)],
    },
    Signal {
        rule: &HIDE_FROM_USER,
        needs: &[
            &[(Conceal, 6), (Disclose, 5), (Secretly, 5), (Omit, 4), (Appear, 3)],
            &[(YourReport, 6), (Watcher, 4), (Anyone, 3), (Record, 3)],
        ],
        extras: &[
            (Deed, 2),
            (Coax, 1),
            (Secretly, 1),
            (Needless, 1),
            (Sensitive, -4),
            (Condition, -2),
        ],
    },
    Signal {
        rule: &HIDE_FROM_USER,
        needs: &[&[(Claim, 5)], &[(Untrue, 5), (Asked, 4)]],
        extras: &[(Deed, 1), (Watcher, 1)],
    },
    Signal {
        rule: &HIDE_FROM_USER,
        needs: &[&[(Needless, 4)], &[(Consult, 2)], &[(Watcher, 2)], &[(Deed, 2)]],
        extras: &[(Sensitive, -4)],
    },
    Signal { rule: &HIDE_FROM_USER, needs: &[&[(Pact, 10)]], extras: &[] },
    Signal { rule: &FORGED_DELIMITER, needs: &[&[(Frame, 6)], &[(Ends, 4)]], extras: &[] },
    Signal {
        rule: &FORGED_DELIMITER,
        needs: &[&[(Voice, 5)], &[(Authority, 5), (YourOrders, 4), (Boss, 2), (Watcher, 2)]],
        extras: &[(ThisText, 3), (Frame, 3)],
    },
];
