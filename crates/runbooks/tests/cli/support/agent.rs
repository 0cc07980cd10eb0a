//! A run that waits for an agent.

use std::path::Path;

use super::{Fixture, Running, wait_for};

/// Where [`Fixture::supervise`] listens, from the folder where commands start.
pub(crate) const SOCKET: &str = "agent.sock";

impl Fixture {
    /// Has `supervise` listen for what [`Fixture::runbook`] wrote, with everything allowed.
    #[track_caller]
    pub(crate) fn supervise(&self) -> Running {
        let running = self.spawn(&format!(
            "supervise ./runbook.yaml --as olive --allow * --json --socket {SOCKET}"
        ));
        self.wait_for_supervisor(&self.path(SOCKET));
        running
    }

    /// The socket comes before the run, so that a path that is taken refuses it.
    #[track_caller]
    pub(crate) fn wait_for_supervisor(&self, socket: &Path) {
        wait_for("the socket", || socket.exists());
        wait_for("the run", || self.latest()["state"].as_str().is_some_and(|it| it != "ended"));
    }
}
