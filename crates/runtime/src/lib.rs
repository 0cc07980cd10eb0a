//! The driver, which performs what the supervisor decides, and what it needs to know of this machine.
//!
//! Internal to `runbooks`: nothing here is a stable API.
#![forbid(unsafe_code)]

mod account;
mod confinement;
mod desk;
mod driver;
mod environment;
mod folder;
mod follower;
mod groups;
mod home;
mod kept;
mod links;
mod mask;
mod model;
mod operator_command;
mod programs;
pub mod receipt;
mod revocation;
mod runs;
mod secrets;
pub mod signing;
mod snapshot;
mod ssh;
mod standing;
mod target;
mod timeline;
mod variables;
mod withheld;
mod workspace;

pub use account::Account;
pub use confinement::{hidden, ssh_keys};
pub use desk::{Desk, Inbox, Stream, opening, task_text};
pub use driver::{
    Agent, AgentProcess, Doing, Given, Harness, HeldRun, ItemNews, Nobody, Notice, Operator,
    Provisions, RunbookCall, Setup,
};
pub use environment::Environment;
pub use follower::{Adapter, Follower, sandbox_limits};
pub use home::Home;
pub use kept::write as write_kept;
pub use model::model_of_variables;
pub use programs::lacking;
pub use revocation::{Grounds, Scopes, offer};
pub use runs::{Launch, PROFILE, Runs, Undo};
pub use secrets::{credentials, secret};
pub use timeline::Timeline;
