//! What authors do to a catalog, and a run never needs: starting one, importing pages, publishing,
//! comparing versions, and building the site.
//!
//! Internal to `runbooks`: nothing here is a stable API.

#![forbid(unsafe_code)]

use runbooks_record::Problem;
mod build;
pub mod diff;
pub mod import;
mod init;
mod publish;
mod scaffold;
pub mod site;
mod spec;

pub use build::{Built, build, render, render_built_in};
pub use init::{HOOKS, Started, init};
pub use publish::{Publication, publish, take_drafts};
pub use scaffold::scaffold;

/// Takes each file: its path from the catalog's root, and its content.
type Emit<'a> = &'a (dyn Fn(&str, &[u8]) -> Result<(), Problem> + Sync);
