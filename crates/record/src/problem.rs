//! The one form in which anything is said to be wrong: a code, a message, and the fix.

use std::path::Path;
use std::{fmt, io};

use serde::{Serialize, Serializer};

use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub fix: String,
}

macro_rules! codes {
    ($($variant:ident $word:literal,)*) => {
        /// What kind of problem it is. Programs read the words, so none is ever changed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($variant,)*
            /// That of a lint, a screening rule or a newer service.
            Other(&'static str),
        }

        impl Code {
            pub fn named(word: &'static str) -> Self {
                match word {
                    $($word => Self::$variant,)*
                    word => Self::Other(word),
                }
            }

            /// As [`Self::named`], for a word that is not ours to keep.
            fn read(word: &str) -> Self {
                match word {
                    $($word => Self::$variant,)*
                    _ => Self::Refused,
                }
            }

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }
    };
}

codes! {
    Agent "agent", Analysis "analysis", Backup "backup", Budget "budget", Busy "busy",
    CapabilityDenied "capability-denied", CapabilityMissing "capability-missing",
    CapabilityUndeclared "capability-undeclared", Catalog "catalog", Confinement "confinement",
    CrossSite "cross-site", Damaged "damaged", Elsewhere "elsewhere", Empty "empty",
    Encoding "encoding", Ended "ended", Exists "exists", File "file", Flood "flood",
    Forbidden "forbidden", Git "git",
    Group "group", HashMismatch "hash-mismatch", Home "home", Hook "hook",
    Host "host", InDoubt "in-doubt", InUse "in-use", Invalid "invalid", InvalidName "invalid-name",
    Key "key", Late "late", Limit "limit", Link "link", Listen "listen", Lock "lock",
    Locked "locked", Method "method", MissingFile "missing-file", Model "model",
    NewerFormat "newer-format", NoApprover "no-approver",
    NoNode "no-node", NoRoute "no-route",
    NotARunner "not-a-runner", NotFound "not-found", NotImportable "not-importable",
    NotMarkdown "not-markdown",
    NotOffered "not-offered", OutOfTurn "out-of-turn", Output "output", OwnRun "own-run",
    Parameter "parameter", ParameterMissing "parameter-missing", Payload "payload",
    Policy "policy", Profile "profile",
    ProgramMissing "program-missing", Receipt "receipt", Refused "refused", Rehearsal "rehearsal",
    Republished "republished", Review "review", ReviewFailed "review-failed", Revoked "revoked",
    Run "run", Sandbox "sandbox", Script "script", Secret "secret", Server "server",
    Service "service", Signal "signal", Site "site", Socket "socket", Stopped "stopped",
    Syntax "syntax", Token "token", TooLarge "too-large", TooSlow "too-slow", TooWeak "too-weak",
    Tool "tool", Trial "trial", Trigger "trigger", Trust "trust", Unauthorized "unauthorized",
    Unavailable "unavailable",
    Undo "undo", UnknownPublisher "unknown-publisher", Unpinned "unpinned",
    Unreachable "unreachable", Unreadable "unreadable", UnusedSudo "unused-sudo",
    Unwritable "unwritable", Upstream "upstream", Usage "usage", Withdrawn "withdrawn",
    VersionPublished "version-published", Workspace "workspace",
    WouldRepeat "would-repeat", Wrapper "wrapper",
    WrongFolder "wrong-folder", WrongGate "wrong-gate", WrongRecord "wrong-record",
}

impl Code {
    pub fn because(self, message: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem { code: self, message: message.into(), fix: fix.into() }
    }

    pub fn is_of_a_parameter(self) -> bool {
        matches!(self, Self::Parameter | Self::ParameterMissing)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

impl<'de> serde::Deserialize<'de> for Code {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|word| Self::read(&word))
    }
}

impl Problem {
    /// Each with its fix, one on a line.
    pub fn lines(all: &[Self]) -> String {
        Vec::from_iter(all.iter().map(ToString::to_string)).join("\n")
    }

    /// Something is not what its place needs.
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Code::Invalid.because(message, fix)
    }

    /// The same words, as a problem of another kind.
    pub fn coded(self, code: Code) -> Self {
        Self { code, ..self }
    }

    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |why| {
            let message = format!("cannot {action} {}: {why}", path.display());
            Code::Unreadable.because(message, "check the path, its permissions and the free space")
        }
    }

    pub fn not_among(text: &str, words: &[&str]) -> Self {
        const MOST_SHOWN: usize = 20;
        let mut shown: Vec<_> = words.iter().take(MOST_SHOWN).map(|word| excerpt(word)).collect();
        shown.extend((words.len() > MOST_SHOWN).then(|| "…".into()));
        let message = format!("`{}` is not one of {}", excerpt(text), shown.join(", "));
        let fix = did_you_mean(text, words.iter().copied());
        Self::new(message, fix.unwrap_or_else(|| "write one of those".into()))
    }
}

/// Suggests the closest of `known`, if one is close enough to be a slip.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(typed, known).map(|word| format!("did you mean `{word}`?"))
}

pub(crate) fn closest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const LONGEST_SLIP: usize = 80;
    const MOST_COMPARED: usize = 1_000;
    if typed.len() > LONGEST_SLIP {
        return None;
    }
    let typed = typed.to_lowercase();
    let tolerance = typed.len().div_ceil(3);
    known
        .into_iter()
        .take(MOST_COMPARED)
        .filter(|word| word.len().abs_diff(typed.len()) <= tolerance)
        .map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, word)| word)
}
