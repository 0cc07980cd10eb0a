//! What the tests share: a fixture, and ways to start the binary in it.

mod agent;
mod catalog;
mod fixture;
mod forwarder;
mod hosts;
mod keys;
mod outcome;
mod pgbouncer;
mod postgres;
mod process;
mod pty;
mod sshd;
mod steps;
mod web;

use std::time::{Duration, Instant};

pub(crate) use agent::SOCKET;
pub(crate) use catalog::{MARK, OUT, frozen, served, working_copy};
pub(crate) use fixture::{Fixture, HEADER};
pub(crate) use forwarder::Forwarder;
pub(crate) use hosts::{Host, Stub};
pub(crate) use keys::{Key, Token};
pub(crate) use outcome::{Gate, Outcome};
pub(crate) use pgbouncer::PgBouncer;
pub(crate) use postgres::Postgres;
pub(crate) use process::{Invocation, Owned, Running};
pub(crate) use pty::Terminal;
pub(crate) use steps::with_writes;
pub(crate) use web::Server;

/// Runs what [`Fixture::runbook`] wrote, with every program allowed.
pub(crate) const RUN: &str = "run ./runbook.yaml --as olive --allow cli:* --json";

/// One gated step, which removes the file `victim`. Its failure would leave the file `routed`.
pub(crate) const WIPE: &str = "
- {id: wipe, risk: irreversible, requires_approval: true, capabilities: [cli:rm],
   run: [rm, victim], on_failure: fallback}
- {id: done, end: success}
- {id: fallback, risk: reversible, capabilities: [cli:touch], run: [touch, routed]}
- {id: gave_up, end: failed}";

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub(crate) fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(poll(|| holds().then_some(())).is_some(), "gave up waiting for {what}");
}

/// For a server that cannot say which port it has picked.
pub(crate) fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(found) = look() {
            return Some(found);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    None
}
