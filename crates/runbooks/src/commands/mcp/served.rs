//! The runs that an agent asks a service for.

use std::time::{Duration, Instant};

use runbooks_agent::mcp::{Follow, Standing, Started, Starter};
use runbooks_record::{Problem, Reference};
use runbooks_runtime::Account;
use runbooks_supervisor::State;
use serde_json::json;

use crate::commands::remote::{Remote, Replica};
use crate::failure::Failure;

/// MCP clients commonly give up on a call after a minute.
const PATIENCE: Duration = Duration::from_secs(45);
const POLL: Duration = Duration::from_millis(200);

pub(super) struct Served(pub(super) Remote);

impl Starter for Served {
    fn service(&self) -> Option<&dyn Follow> {
        Some(self)
    }

    fn start(
        &self,
        reference: &Reference,
        params: &[(String, String)],
    ) -> Result<Started, Vec<Problem>> {
        match self.0.start("/runs", json!({"ref": reference}), params) {
            Ok(started) => started.map(Started::Served),
            Err(lost) => Ok(Started::Unknown(lost.problem)),
        }
    }
}

impl Follow for Served {
    fn follow(&self, run: &str, is_new: bool) -> Result<Standing, Problem> {
        self.wait(run, is_new).map_err(|why| why.problem)
    }
}

impl Served {
    /// A wait for a person ends it only if the agent has not heard of that one.
    fn wait(&self, id: &str, is_new: bool) -> Result<Standing, Failure> {
        let (mut replica, mut account, began) =
            (Replica::begin(&self.0, id)?, Account::default(), Instant::now());
        let mut has_moved = is_new;
        let mut state = replica.catch_up(|_, event| account.note(event))?.state();
        while state != State::Ended
            && (state == State::Running || !has_moved)
            && began.elapsed() < PATIENCE
        {
            std::thread::sleep(POLL);
            let run = replica.catch_up(|_, event| {
                account.note(event);
                has_moved = true;
            });
            state = run?.state();
        }
        let page = format!("{}/console/runs/{}", self.0.url(), replica.id());
        let run = replica.into_run()?;
        Ok(Standing { account: account.text(&run), no_node: self.0.no_node(&run)?, run, page })
    }
}
