//! `runbooks serve`, with its Runners.

mod alerts;
mod api;
mod console;
mod http;
mod limits;
mod nodes;
pub(crate) mod offered;
mod oidc;
mod operations;
mod pools;
mod postgres;
mod remote;
mod revocation;
mod rollouts;
mod served;
mod tables;
mod takeover;
mod triggers;
mod try_alert;

pub(crate) use console::tab::Tab;
pub(crate) use console::tab::node;
pub(crate) use http::{Reply, Request};
pub(crate) use served::{GATED, ONE_STEP, POLICY, Served, declare, fleet, runner};
