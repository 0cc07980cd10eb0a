//! `runbooks serve`, with its Runners.

mod api;
mod console;
mod http;
mod limits;
mod nodes;
mod oidc;
mod operations;
mod postgres;
mod remote;
mod revocation;
mod rollouts;
mod served;
mod tables;
mod takeover;
mod triggers;

pub(crate) use console::tab::Tab;
pub(crate) use http::{Reply, Request};
pub(crate) use served::{GATED, ONE_STEP, POLICY, Served, declare, fleet, runner};
