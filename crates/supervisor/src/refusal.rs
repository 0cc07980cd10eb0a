//! Why the supervisor did not accept an event. A refused event changes nothing.

use runbooks_record::policy::Strength;
use runbooks_record::{Code, Problem};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the run has ended")]
    Ended,
    #[error("the run is not at a point where that can happen")]
    OutOfTurn,
    #[error("nothing in this run is waiting for a person")]
    NoGate,
    #[error("that gate is not open: it was decided, or it belongs to another attempt or run")]
    WrongGate,
    #[error("the gate's deadline has passed, and a late yes is a no")]
    Late,
    #[error("this gate takes {0}")]
    WrongAnswer(&'static str),
    #[error("this decision must be at least `{needed}`, and it is {given}")]
    TooWeak { needed: Strength, given: &'static str },
    #[error("the policy asks for two people, and this is the operator's own name or key")]
    OwnRun,
    #[error("{}", .0.message)]
    Invalid(Problem),
    #[error("the approval is void: {0}")]
    Void(String),
    #[error("{0}")]
    Blocked(String),
    #[error("a write is in doubt, and nothing more happens until a person says what it did")]
    InDoubt,
    #[error("the step has made a write that worked, and resuming would make it again")]
    WouldRepeat,
    #[error("{}", .0.message)]
    NoUndo(Problem),
}

impl Refusal {
    pub fn fix(&self) -> String {
        match self {
            Self::Ended | Self::Late => "start a new run",
            Self::OutOfTurn | Self::NoGate => "see where it stands with `runbooks report RUN`",
            Self::WrongGate => "look at the run again; a decision is never moved to another gate",
            Self::WrongAnswer(_) => {
                "use `approve` or `deny` for approvals, and `resolve` for the rest"
            }
            Self::TooWeak { needed: Strength::Terminal, .. } => {
                "do it from a terminal, or sign with `--key FILE`"
            }
            Self::TooWeak { needed: Strength::Presence, .. } => {
                "sign with an enrolled FIDO2 key, and touch it"
            }
            Self::TooWeak { .. } => "sign with an enrolled key: `--key FILE`, or one in ssh-agent",
            Self::OwnRun => "ask another approver",
            Self::Invalid(why) | Self::NoUndo(why) => &why.fix,
            Self::Void(_) => "resume the run to be asked again",
            Self::Blocked(_) => "mend the cause, then resume the run",
            Self::InDoubt => "check the system, then use `runbooks resolve`",
            Self::WouldRepeat => "check the system, then use `runbooks resolve`: `--outcome success` goes on to the next step, and `--outcome failed` lets the write be made again",
        }
        .to_owned()
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Code::Run.because(refusal.to_string(), refusal.fix())
    }
}
