//! Notices, metrics, logs, retention and backup.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::tables::Tables;
use super::triggers::yearly;
use super::{ONE_STEP, POLICY, Served, fleet, runner};
use crate::support::{Fixture, wait_for};

const FAILING: &str = "
- {id: check, risk: read-only, capabilities: [cli:false], run: ['false'], on_failure: gave_up}
- {id: done, end: success}
- {id: gave_up, end: failed}";

pub(super) fn metrics(node: &Served<'_>) -> String {
    let token = format!("Bearer {}", node.token);
    node.request("GET", "/metrics").header("authorization", &token).send().is(200).body
}

/// Stands in for Slack, and fails its first request. Gives the lines of those that it accepts.
pub(super) fn channel(f: &Fixture) -> Arc<Mutex<Vec<String>>> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url =
        f.write("slack", format!("http://{}/dummy-credential\n", listener.local_addr().unwrap()));
    f.policy(&format!(
        "{POLICY}secrets: {{slack: {{file: {url:?}}}}}\n\
         service: {{url: 'https://example.com/a&b/', notices: slack}}"
    ));
    let lines = Arc::new(Mutex::new(Vec::new()));
    let heard = lines.clone();
    thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let mut stream = BufReader::new(stream.unwrap());
            let head =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let length =
                head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let length = length.last().unwrap();
            let message: Value = serde_json::from_reader(stream.by_ref().take(length)).unwrap();
            let status = if number == 0 { 500 } else { 200 };
            if status == 200 {
                heard
                    .lock()
                    .unwrap()
                    .extend(message["text"].as_str().unwrap().lines().map(String::from));
            }
            let reply = format!("HTTP/1.1 {status} \r\ncontent-length: 0\r\n\r\n");
            stream.get_mut().write_all(reply.as_bytes()).unwrap();
        }
    });
    lines
}

fn notices_are_sent_once(f: &Fixture, tables: &Tables<'_>) {
    runner(f, "failing", FAILING, json!({}));
    runner(f, "late", ONE_STEP, yearly(1));
    let lines = channel(f);
    let first = tables.node();
    tables.wait_for("SELECT COUNT(*) FROM schedules", "1");
    drop(first);
    tables.query("UPDATE schedules SET adopted_at = 0");

    let nodes = tables.nodes();
    let [_, gated, failed] = ["quick", "gated", "failing"].map(|name| nodes[0].trigger(name));
    tables.wait_for("SELECT COUNT(*), COUNT(due_at) FROM notices", "3|0");
    let (details, mut lines): (Vec<_>, Vec<_>) =
        lines.lock().unwrap().iter().cloned().partition(|line| line.starts_with("> "));
    for detail in [
        "> command: echo wiped",
        "> risk: irreversible: this cannot be undone",
        "> if deny: the run ends",
    ] {
        assert!(details.iter().any(|line| line == detail), "{details:?}");
    }
    lines.sort();
    let console = "https://example.com/a&amp;b/console";
    let starts = [
        format!("<{console}/runners|late> is overdue"),
        format!(
            "failing: <{console}/runs/{failed}|run {failed}> has ended at step `gave_up`: failed."
        ),
        format!(
            "gated: <{console}/runs/{gated}|run {gated}> is waiting for a person at step `wipe` until"
        ),
    ];
    assert_eq!(lines.len(), 3, "{lines:#?}");
    assert!(lines.iter().zip(&starts).all(|(line, start)| line.starts_with(start)), "{lines:#?}");
    let logs: String = nodes.iter().map(Served::log).collect();
    assert!(logs.contains("the webhook answered 500") && !logs.contains("dummy-credential"));

    nodes[0].request("GET", "/metrics").send().is(401);
    let metrics = metrics(&nodes[0]);
    for sample in [
        r#"runs_open{runner="gated",state="waiting"} 1"#,
        r#"runs_ended{runner="failing",outcome="failed"} 1"#,
        r#"triggers_total{runner="quick",kind="manual",outcome="started"} 1"#,
        r#"runner_overdue{runner="late"} 1"#,
        r#"runner_overdue{runner="quick"} 0"#,
        r#"runner_last_success_timestamp_seconds{runner="quick"} "#,
        "gates_waiting 1",
        "queue_depth 0",
    ] {
        assert!(metrics.contains(&format!("\nrunbooks_{sample}")), "no {sample} in:\n{metrics}");
    }
}

#[test]
fn a_gate_a_failure_and_an_overdue_runner_are_told_of_and_measured() {
    let f = fleet();
    notices_are_sent_once(&f, &Tables::sqlite(&f));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_notice_is_sent_once_among_nodes() {
    let f = fleet();
    notices_are_sent_once(&f, &Tables::postgres(&f));
}

#[test]
fn a_notice_is_given_up_on_after_its_last_attempt() {
    let f = fleet();
    let (lines, tables) = (channel(&f), Tables::sqlite(&f));
    let node = tables.node();
    tables.query(
        "INSERT INTO notices (id, kind, runner, created_at, attempts, due_at)
         VALUES ('a', 'overdue', 'quick', 0, 7, 0)",
    );
    wait_for("the last attempt", || node.log().contains("notice given up on"));
    assert_eq!(tables.query("SELECT attempts, COUNT(due_at) FROM notices"), "8|0");
    assert!(lines.lock().unwrap().is_empty());
}

#[test]
fn a_webhook_url_in_the_policy_is_refused_and_not_repeated() {
    let f = fleet();
    f.policy("service: {notices: 'https://example.com/dummy-credential'}");
    let refused = f.cli("serve --catalog tree --listen 127.0.0.1:0").exits(1);
    refused.says("policy.yaml:1: this is not the name of a secret").never_says("dummy-credential");
}

#[test]
fn every_line_of_the_log_is_json() {
    let f = fleet();
    let mut node = Served::start(&f);
    let run = node.trigger("quick");
    node.wait_until(&run, "ended");
    node.signal(Signal::TERM);
    assert_eq!(node.exit_code(), Some(0));
    let log = node.log();
    let parse = |line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("{log}"));
    let lines: Vec<Value> = log.lines().map(parse).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()));
    let about = lines.iter().filter(|line| line["run"] == run && line["runner"] == "quick");
    let mut outcomes = Vec::from_iter(about.filter_map(|line| line["outcome"].as_str()));
    outcomes.sort();
    assert_eq!(outcomes, ["started", "success"]);
}

fn retention_spares_what_is_needed(f: &Fixture, tables: &Tables<'_>) {
    runner(f, "failing", FAILING, json!({}));
    let node = tables.node();
    let ended = |name| {
        let run = node.trigger(name);
        node.wait_until(&run, "ended");
        run
    };
    let [old, latest, _, costly, recent] =
        ["quick", "quick", "failing", "failing", "failing"].map(ended);
    let open = node.trigger("gated");
    node.gate(&open);
    node.post("/runners/nobody/runs", json!({})).is(404);
    drop(node);
    let hours_ago = |column| format!("{column} = {column} - 7200000000");
    let (started, changed) = (hours_ago("started_at"), hours_ago("changed_at"));
    tables.query(&format!("UPDATE runs SET {started}, {changed} WHERE id <> '{recent}'"));
    tables.query(&format!("UPDATE runs SET tokens = 5 WHERE id = '{costly}'"));
    tables.query(&format!("UPDATE triggers SET {}", hours_ago("fired_at")));
    let folder = f.home().join("runs").join(&old);
    fs::create_dir_all(folder.join("work")).unwrap();
    f.policy(&format!("{POLICY}service: {{retention: 1h}}"));

    let node = tables.node();
    tables.wait_for("SELECT COUNT(*) FROM triggers", "4");
    let kept = tables.query("SELECT id FROM runs ORDER BY started_at");
    assert_eq!(kept, [&*latest, &costly, &open, &recent].join("\n"));
    for table in ["entries", "notices", "triggers"] {
        let strays = format!("SELECT COUNT(*) FROM {table} WHERE run NOT IN (SELECT id FROM runs)");
        assert_eq!(tables.query(&strays), "0", "{table}");
    }
    node.get(&format!("/runs/{old}")).is(404);
    node.gate(&open);
    assert!(!folder.exists());
}

#[test]
fn retention_spares_open_runs_the_latest_success_and_todays_spending() {
    let f = fleet();
    retention_spares_what_is_needed(&f, &Tables::sqlite(&f));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn retention_works_on_postgres() {
    let f = fleet();
    retention_spares_what_is_needed(&f, &Tables::postgres(&f));
}

#[test]
fn a_backup_of_a_live_service_restores_its_runs_and_gates() {
    let f = fleet();
    f.cli("backup copy.db").exits(1).says("there is no journal");
    let node = Served::start(&f);
    let [done, open] = ["quick", "gated"].map(|name| node.trigger(name));
    let (report, gate) = (node.wait_until(&done, "ended"), node.gate(&open));
    f.cli("backup copy.db").exits(0);
    assert_eq!(f.path("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    f.cli("backup copy.db").exits(1).says("name a new file");
    f.cli("backup other.db --database postgres://db/runbooks").exits(1).says("pg_dump");
    drop(node);

    fs::remove_dir_all(f.home()).unwrap();
    fs::create_dir(f.home()).unwrap();
    fs::copy(f.path("copy.db"), f.home().join("journal.db")).unwrap();
    f.policy(POLICY);
    let node = Served::start(&f);
    assert_eq!(node.wait_until(&done, "ended"), report);
    node.post(&format!("/runs/{open}/decisions"), json!({"gate": gate, "decision": "approve"}))
        .is(200);
    assert_eq!(node.wait_until(&open, "ended")["outcome"], "success");
}

#[test]
fn retention_removes_a_family_whole_or_not_at_all() {
    let (f, roll) = (fleet(), "\n- {id: roll, for_each: [a, b], waves: [2], risk: reversible, capabilities: [cli:true], run: ['true'], undo: back}
- {id: gave_up, end: failed}\n- {id: back, risk: reversible, capabilities: [cli:true], run: ['true']}");
    runner(&f, "roll", roll, json!({}));
    let tables = Tables::sqlite(&f);
    let node = tables.node();
    let [old, lately_undone] = [(); 2].map(|()| {
        let run = node.trigger("roll");
        node.wait_until(&run, "ended");
        let undo = node.post(&format!("/runs/{run}/undo"), json!({})).is(200).json()["run"].take();
        node.wait_until(undo.as_str().unwrap(), "ended");
        run
    });
    drop(node);
    assert_eq!(tables.query("SELECT COUNT(*) FROM runs"), "12");
    tables.query(&format!("UPDATE runs SET started_at = started_at - 7200000000, changed_at = changed_at - 7200000000 WHERE undoes IS NULL OR undoes <> '{lately_undone}'"));
    f.policy(&format!("{POLICY}service: {{retention: 1h}}"));
    let node = tables.node();
    tables.wait_for("SELECT COUNT(*) FROM runs", "6");
    node.get(&format!("/runs/{old}")).is(404);
    node.local(&format!("report {lately_undone} --receipt")).output().exits(0);
}
