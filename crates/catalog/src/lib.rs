//! Where records come from: a source tree, the static files built from it by `authoring`, and the client that
//! reads those without trusting their host.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

pub mod builtin;
pub mod check;
mod client;
mod entry;
pub mod files;
mod format;
mod http;
pub mod index;
mod reviews;

mod kind;
mod refresh;
pub mod registry;
mod search;
pub mod source;
mod stamps;
pub mod systems;
mod upstream;

pub use check::{Findings, check, working_copy};
pub use client::{Client, Location, Options};
pub use entry::{Entry, Remarks, Standing};
pub use http::Peer;
pub use index::Summary;
pub use refresh::{Refreshed, read_upstream, refresh};
pub use search::{Match, Terms};
pub use stamps::Stamps;
pub use upstream::{UpstreamState, UpstreamStatus};
