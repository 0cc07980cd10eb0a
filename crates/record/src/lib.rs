//! The formats that people write, with their hash, signatures and lints. No I/O and no clock.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

pub mod alert;
mod amendment;
mod assessment;
mod capability;
mod condition;
mod digest;
pub mod document;
mod duration;
mod finding;
pub mod json;
pub mod limits;
mod lint;
pub mod markdown;
mod mend;
mod money;
pub mod password;
mod pattern;
pub mod policy;
mod problem;
mod read;
mod record;
mod reference;
pub mod rehearsal;
mod review;
mod risk;
mod runbook;
pub mod runner;
pub mod schema;
pub mod schemas;

pub mod signature;
mod template;
pub mod text;
pub mod tools;
pub mod trigger;
mod value;

pub use amendment::{Amendment, Amendments};
pub use assessment::{Assessment, Draft, Invocation, describe};
pub use capability::{Allowlist, Capability, Grant, Verdict};
pub use condition::Condition;
pub use digest::Digest;
pub use duration::{Period, span};
pub use finding::{Checked, Finding, Severity};
pub use mend::{Lacking, with_capabilities};
pub use money::Money;
pub use pattern::{Matcher, Pattern};
pub use problem::{Code, Problem, did_you_mean};
pub use read::{Beside, Resolve, step_nodes};
pub use record::{files_named, nothing_beside};
pub use reference::Reference;
pub use review::Review;
pub use risk::Risk;
pub use runbook::*;
pub use runbooks_command::{Analysis, Interpreter, Knowledge, hole, recipe};
pub use template::{Name, Part, Template};
pub use text::file_name;
pub use value::{Kind, Value, ValueSpec, assignments};

/// Gives a type with `Display` and `FromStr` the same spelling in JSON.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Declares an enum whose values are spelled by fixed words, ordered as listed.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Problem;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::Problem::not_among(text, Self::WORDS)),
                }
            }
        }
    };
}
