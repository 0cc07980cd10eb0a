//! `current_step` and `run_step`.

use runbooks_guest::mcp::{Answer, Step, briefing};
use serde::Deserialize;

use crate::socket::Socket;

pub(super) const NO_RUN: &str = "\
There is no run. Ask for one with `start_runbook`. Or the operator starts one with \
`runbooks supervise REF --socket PATH`, and gives \
the same path to `runbooks mcp --socket PATH`.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {}

pub(super) fn status(socket: Option<&Socket>, _: Status) -> Answer {
    socket.ok_or(NO_RUN)?.status().map(briefing)
}

pub(super) fn step(socket: Option<&Socket>, step: Step) -> Answer {
    socket.ok_or(NO_RUN)?.step(step.into()).map(briefing)
}
