//! A standby is promoted behind the same address, and `/readyz` tells how things stand.

use rustix::process::Signal;
use serde_json::json;

use super::{Counter, approve};
use crate::service::{Served, fleet, runner};
use crate::support::{Fixture, Forwarder, PgBouncer, Postgres, RUN, wait_for};

#[track_caller]
fn wait_for_readiness(node: &Served<'_>, status: u16) {
    wait_for(&format!("/readyz to give {status}"), || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        node.request("GET", "/readyz").send().status == status
    });
    node.request("GET", "/healthz").send().is(200);
}

/// A node with one run at a gate, and one whose write has been sent and not yet answered.
struct Busy<'f> {
    node: Served<'f>,
    counter: Counter,
    gated: String,
    writing: String,
}

impl<'f> Busy<'f> {
    fn start(f: &'f Fixture, url: &str) -> Self {
        f.enrol("dana");
        let counter = Counter::start(f, json!({}));
        let node = Served::with(f, Some(url), |serve| serve.args("--grace 1s"));
        wait_for_readiness(&node, 200);
        counter.hold(true);
        let [gated, writing] = ["gated", "count"].map(|runner| node.trigger(runner));
        node.gate(&gated);
        counter.wait_for(1);
        Self { node, counter, gated, writing }
    }

    /// The write is answered when its result cannot be recorded.
    fn notices_the_outage(&self) {
        wait_for_readiness(&self.node, 503);
        self.counter.hold(false);
    }

    fn goes_on(&self, primary: &Postgres) {
        wait_for_readiness(&self.node, 200);
        approve(&self.node, &self.gated);
        for run in [&self.writing, &self.gated, &self.node.trigger("count")] {
            assert_eq!(self.node.wait_until(run, "ended")["outcome"], "success");
        }
        assert_eq!(Vec::from_iter(self.counter.writes().into_values()), [1, 1]);
        assert_eq!(primary.query("select count(*) from runs where name <> 'command'"), "3");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_result_outwaits_a_long_failover_and_no_live_node_is_taken_for_dead() {
    let (f, mut primary) = (fleet(), Postgres::start());
    let (standby, address) = (primary.standby(), Forwarder::to(&primary));
    // It prints more than a pipe holds, during the outage.
    let steps = "
- {id: talk, risk: reversible, timeout: 15s, capabilities: [cli:sleep, cli:seq],
   shell: 'sleep 5; seq 1000000'}
- {id: done, end: success}";
    runner(&f, "command", steps, json!({}));
    let mut busy = Busy::start(&f, &address.url());
    let other = Served::with(&f, Some(&address.url()), |serve| serve);
    let command = other.trigger("command");
    let intents = format!("select count(*) from entries where run = '{command}' and seq > 0");
    wait_for("the command to start", || primary.query(&intents) != "0");

    primary.quit();
    busy.notices_the_outage();
    address.switch_to(&standby);
    // Until it is promoted it takes no writes, for longer than two statements would wait.
    for times in 1..=2 {
        // The workers of Runners and those of runbooks each say so.
        let given_up = || busy.node.log().matches("cannot take runs").count() / 2;
        wait_for("a statement to be given up", || given_up() >= times);
        other.request("GET", "/readyz").send().is(503);
    }
    assert!(busy.node.log().contains("read-only"), "{}", busy.node.log());
    // The other node is back first, and finds this one long silent.
    busy.node.signal(Signal::STOP);
    standby.promote();
    wait_for_readiness(&other, 200);
    busy.node.signal(Signal::CONT);
    assert_eq!(other.wait_until(&command, "ended")["outcome"], "success");
    busy.goes_on(&standby);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_primary_that_falls_silent_is_left() {
    let (f, primary) = (fleet(), Postgres::start());
    let (standby, address) = (primary.standby(), Forwarder::to(&primary));
    let busy = Busy::start(&f, &address.url());
    address.fall_silent();
    busy.notices_the_outage();
    standby.promote();
    address.switch_to(&standby);
    busy.goes_on(&standby);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_primary_that_has_lost_its_synchronous_standby_is_not_ready() {
    let (f, primary) = (fleet(), Postgres::start());
    let mut standby = primary.standby();
    let busy = Busy::start(&f, &primary.url());
    standby.quit();
    busy.notices_the_outage();
    // Heartbeats that were given up do not pile up behind the one that waits for the standby.
    wait_for("one to be ended", || primary.log().contains("due to statement timeout"));
    standby.restart();
    busy.goes_on(&primary);
}

fn a_demoted_primary_is_left(is_pooled: bool) {
    let (f, primary) = (fleet(), Postgres::start());
    let (standby, address) = (primary.standby(), Forwarder::to(&primary));
    let server = format!("host=127.0.0.1 port={}", address.port);
    let pooler = is_pooled.then(|| PgBouncer::start(&server, ""));
    let url = pooler.as_ref().map_or(address.url(), |pooler| pooler.url_of("admin", "postgres"));
    let busy = Busy::start(&f, &url);
    primary.set("default_transaction_read_only", "on");
    busy.notices_the_outage();
    busy.node.local("runs").output().exits(0).says(&busy.gated);
    standby.promote();
    address.switch_to(&standby);
    busy.goes_on(&standby);
    assert_eq!(primary.query("select count(*) from runs where state = 'ended'"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn connections_to_a_demoted_primary_are_dropped() {
    a_demoted_primary_is_left(false);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_poolers_connections_to_a_demoted_primary_are_dropped_too() {
    a_demoted_primary_is_left(true);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_is_told_to_stop_does_not_wait_for_the_database_for_ever() {
    let (f, mut postgres) = (fleet(), Postgres::start());
    let mut busy = Busy::start(&f, &postgres.url());
    postgres.quit();
    busy.notices_the_outage();
    busy.node.signal(Signal::TERM);
    assert_eq!(busy.node.exit_code(), Some(0));
    assert!(busy.node.log().contains("could not be recorded"), "{}", busy.node.log());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_process_listens_for_a_silent_holder_before_it_takes_it_for_dead() {
    let (f, postgres) = (Fixture::wiping(), Postgres::start());
    f.enrol("dana");
    let command = |line| f.command(line).arg("--database").arg(postgres.url());
    let mut run = command(RUN).spawn();
    run.gate();
    let mut state_once = |it_is: Signal| {
        // How things look just after an outage.
        run.signal(Signal::STOP);
        let paused = postgres.query("select now()");
        postgres.query("update nodes set heard_at = heard_at - 60000000");
        let listing = command("runs --json").spawn();
        let looks = format!(
            "select count(*) from pg_stat_activity
             where backend_start > '{paused}' and query like 'SELECT name FROM nodes%'"
        );
        wait_for("it to look for the holder", || postgres.query(&looks) == "1");
        run.signal(it_is);
        listing.finish().exits(0).json()[0]["state"].clone()
    };
    assert_eq!(state_once(Signal::CONT), "waiting");
    assert_eq!(state_once(Signal::KILL), "interrupted");
}

#[test]
fn a_node_is_ready_by_any_name_and_with_a_broken_policy_until_it_stops() {
    let f = fleet();
    let counter = Counter::start(&f, json!({}));
    let mut node = Served::start(&f);
    counter.hold(true);
    node.trigger("count");
    counter.wait_for(1);
    f.policy("alow: [");
    node.request("GET", "/readyz").header("host", "node-1.example").send().is(200);
    node.signal(Signal::TERM);
    wait_for_readiness(&node, 503);
    assert_eq!(node.request("GET", "/readyz").send().body, "the node is stopping\n");
}

#[test]
fn a_node_is_not_ready_while_its_disk_takes_no_writes() {
    let f = fleet();
    let script = r#"trap '' XFSZ; echo $$ >pid; exec "$@""#;
    let node = Served::with(&f, None, |serve| serve.within(script));
    let limit_files = |bytes: &str| {
        f.command("").within(&format!("prlimit --pid $(<pid) --fsize={bytes}:")).output().exits(0);
    };
    node.request("GET", "/readyz").send().is(200);
    limit_files("16384");
    node.post("/runners/quick/runs", json!({})).is(503);
    node.request("GET", "/readyz").send().is(503);
    limit_files("unlimited");
    wait_for_readiness(&node, 200);
    node.wait_until(&node.trigger("quick"), "ended");
}
