//! The runbooks for locks, idle transactions and slow queries, against a real server.

use std::io::Write;
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::json;

use super::approving;
use crate::support::{Fixture, Invocation, Key, Owned, Postgres, SOCKET, wait_for};

const BLOCKING: &str = "run std/postgres-blocking-query@1.0.1";
const IDLE: &str = "run std/postgres-idle-transactions@1.0.1";
const SLOW: &str = "std/postgres-slow-query-triage@1.0.1";

/// A server with the empty table `orders`.
struct Site {
    f: Fixture,
    db: Postgres,
    dana: Key,
}

/// A client that stays connected.
struct Session {
    input: ChildStdin,
    _output: ChildStdout,
    _process: Owned,
}

impl Session {
    fn send(&mut self, sql: &str) {
        writeln!(self.input, "{sql};").unwrap();
    }
}

impl Site {
    fn new() -> Self {
        let (f, db) = (Fixture::new(), Postgres::start());
        db.query("create table orders (id int)");
        Self { dana: f.enrol("dana"), f, db }
    }

    fn command(&self, line: &str) -> Invocation<'_> {
        self.db.target(self.f.command(line).args("--allow cli:psql --json --param seconds=0"))
    }

    /// Connects as the application `name`, and sends `sql`, which must leave it in `state`.
    fn session(&self, name: &str, sql: &str, state: &str) -> Session {
        let mut psql = self.db.client("psql");
        psql.arg("-Xq").env("PGAPPNAME", name).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Owned::spawn(psql.stderr(Stdio::null()));
        let (input, output) = process.pipes();
        let mut session = Session { input, _output: output, _process: process };
        // Sent as one message, so that no state is seen between the statements.
        session.send(&sql.replace(';', r"\;"));
        self.wait_until(name, state);
        session
    }

    fn waiter(&self) -> Session {
        self.session("waiter", "insert into orders values (1)", "active relation")
    }

    /// Its state, and what a running query waits for. Empty once it is gone.
    fn state(&self, name: &str) -> String {
        self.db.query(&format!(
            "select concat_ws(' ', state, nullif(wait_event, 'ClientRead')) \
             from pg_stat_activity where application_name = '{name}'"
        ))
    }

    #[track_caller]
    fn wait_until(&self, name: &str, state: &str) {
        wait_for(&format!("{name} to be {state:?}"), || self.state(name) == state);
    }

    fn orders(&self) -> String {
        self.db.query("select string_agg(id::text, ' ') from orders")
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_blocking_query_is_cancelled_and_keeps_its_session() {
    let site = Site::new();
    let _other = site.session("other", "select pg_sleep(60)", "active PgSleep");
    site.command(BLOCKING).output().exits(0).says("Nothing was changed");

    let _blocker =
        site.session("blocker", "begin; lock orders; select pg_sleep(60)", "active PgSleep");
    let _waiter = site.waiter();
    approving(&site.f, &site.dana, site.command(BLOCKING).spawn(), 1).exits(0).says("(blocker)");
    assert_eq!(site.orders(), "1");
    assert_eq!(site.state("blocker"), "idle in transaction (aborted)");
    assert_eq!(site.state("other"), "active PgSleep");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_blocker_that_outlasts_the_cancel_is_terminated() {
    let site = Site::new();
    // The cancel undoes only what came after the savepoint.
    let sql = "begin; lock orders; savepoint s; select pg_sleep(60)";
    let _blocker = site.session("blocker", sql, "active PgSleep");
    let _waiter = site.waiter();
    let run = approving(&site.f, &site.dana, site.command(BLOCKING).spawn(), 2).exits(0);
    assert_eq!(run.column("writes", "id"), ["cancel", "terminate"]);
    assert_eq!(site.orders(), "1");
    site.wait_until("blocker", "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_transaction_under_the_same_pid_is_not_terminated() {
    let site = Site::new();
    let mut blocker = site.session("blocker", "begin; lock orders", "idle in transaction");
    let mut waiter = site.waiter();
    let mut run = site.command(BLOCKING).spawn();
    let gate = run.gate();

    blocker.send(r"commit\; begin\; lock orders\; select pg_sleep(60)");
    site.wait_until("blocker", "active PgSleep");
    site.wait_until("waiter", "idle");
    waiter.send("insert into orders values (2)");
    site.wait_until("waiter", "active relation");
    site.f.approve(&gate, &site.dana).exits(0);
    run.finish().exits(1).says("still waiting").reports("/writes", json!([]));
    assert_eq!(site.state("blocker"), "active PgSleep");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lock_that_no_transaction_holds_is_escalated() {
    let site = Site::new();
    let _leader = site.session("leader", "select pg_advisory_lock(1)", "idle");
    wait_for("the lock", || site.db.query("select pg_try_advisory_lock(1)") == "f");
    let _standby = site.session("standby", "select pg_advisory_lock(1)", "active advisory");
    let run = site.command(BLOCKING).output().exits(1);
    run.took("access:success find:success assess:success not_a_client:escalated");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_listed_sessions_that_stayed_idle_are_terminated() {
    let site = Site::new();
    let _dump = site.session("pg_dump", "begin", "idle in transaction");
    site.command(IDLE).output().exits(0).took("access:success find:unmet healthy:success");

    let _leak = site.session("leak", "begin; insert into orders values (7)", "idle in transaction");
    let _another = site.session("another", "begin", "idle in transaction");
    let mut woken = site.session("woken", "begin", "idle in transaction");
    let mut run = site.command(IDLE).spawn();
    let gate = run.gate();
    woken.send("select pg_sleep(60)");
    site.wait_until("woken", "active PgSleep");
    site.f.approve(&gate, &site.dana).exits(0);
    run.finish().exits(0).says("HAS UNCOMMITTED WRITES");

    let states = ["leak", "another", "woken", "pg_dump"].map(|name| site.state(name));
    assert_eq!(states, ["", "", "active PgSleep", "idle in transaction"]);
    assert_eq!(site.orders(), "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_cannot_connect_see_or_signal_gets_no_success() {
    let site = Site::new();
    site.db.query("create role app login; create role monitor login in role pg_monitor");
    let _blocker = site.session("blocker", "begin; lock orders", "idle in transaction");
    let _waiter = site.waiter();
    let run_as = |line, role| site.command(line).env("PGUSER", role).spawn();
    for line in [BLOCKING, IDLE, &format!("run {SLOW}")] {
        site.command(line)
            .env("PGUSER", "absent")
            .output()
            .took("access:failed unreachable:escalated");
        site.command(line).env("PGUSER", "app").output().took("access:unmet blind:escalated");
    }
    for line in [BLOCKING, IDLE] {
        approving(&site.f, &site.dana, run_as(line, "monitor"), 1)
            .exits(1)
            .says("pg_signal_backend");
    }
    assert_eq!(site.state("blocker"), "idle in transaction");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn slow_query_triage_lets_its_agent_only_read_and_hands_on_the_finding() {
    let site = Site::new();
    let calm = site.command(&format!("run {SLOW}")).output();
    calm.exits(0).took("access:success slow:unmet healthy:success");

    let _blocker = site.session("blocker", "begin; lock orders", "idle in transaction");
    let _waiter = site.waiter();
    let run = site.command(&format!("supervise {SLOW} --socket {SOCKET}")).spawn();
    wait_for("the socket", || site.f.has(SOCKET));
    let agent = |line| site.f.command(line).env("RUNBOOKS_SOCKET", SOCKET);
    agent("step").output().exits(0);
    agent("step").output().exits(0).says("Lock/relation").says("insert into orders");
    agent("step").output().exits(0).says("n_dead_tup").says("Work out why");

    for (sql, code) in [("explain select * from orders", 0), ("create index on orders (id)", 2)] {
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": sql,
                          "tool_name": "Bash", "tool_input": {"command": format!("psql -Xc '{sql}'")}});
        site.f.write("call", call.to_string());
        agent("hook").within(r#"exec "$@" <call"#).output().exits(code);
    }
    agent("step --set cause=locks --set").arg("finding=An idle session locks orders.").output();
    let report = run.finish().exits(1).reports("/writes", json!([]));
    report
        .says("Run std/postgres-blocking-query")
        .says("not checked: An idle session locks orders.");
}
