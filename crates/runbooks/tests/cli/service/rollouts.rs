//! Child runs and undoing under the service: in the API, from another machine, and in the console.

use super::console::tab::in_chromium;
use super::served::Served;
use super::served::fleet;
use super::served::runner;
use crate::support::Fixture;
use crate::support::Postgres;
use crate::support::wait_for;
use serde_json::Value;
use serde_json::json;

/// `check` fails for web3.
const ROLL: &str = "
- id: roll
  for_each: [web1, web2, web3, web4]
  waves: [1, 2]
  steps:
    - {id: drain, risk: reversible, requires_approval: true, capabilities: [cli:echo], run: [echo, 'drained ${{ item }}'], undo: undrain}
    - {id: check, risk: read-only, capabilities: [cli:test], run: [test, '${{ item }}', '!=', web3]}
    - {id: undrain, risk: reversible, capabilities: [cli:echo], run: [echo, 'undrained ${{ item }}']}
- {id: done, end: success}";

fn rolling(fields: &str) -> Fixture {
    let f = fleet();
    runner(&f, "roll", ROLL, json!({}));
    f.publish("tidy", fields, ROLL);
    super::served::declare(&f, "tidy", json!({}));
    f
}

/// Approves the gates of the first two waves, with one request for each.
fn approve_two_waves(node: &Served<'_>, run: &str) {
    for items in [1, 2] {
        let mut gate = Value::Null;
        wait_for("a wave's gates", || {
            gate = node.get(&format!("/runs/{run}")).is(200).json()["gate"].take();
            gate["gates"].as_array().is_some_and(|gates| gates.len() == items)
        });
        node.post(
            &format!("/runs/{run}/decisions"),
            json!({"gate": gate["digest"], "decision": "approve"}),
        )
        .is(200);
    }
}

fn a_stopped_rollout_is_undone(database: Option<&str>) {
    let f = rolling("auto_undo: true");
    let node = Served::with(&f, database, |serve| serve);
    let run = node.trigger("roll");
    approve_two_waves(&node, &run);
    let stopped = node.wait_until(&run, "interrupted");
    assert_eq!(
        [&stopped["undoable"], &stopped["not_started"]],
        [&json!(["roll/drain"]), &json!(["web4"])]
    );
    assert_eq!(node.get("/runs").is(200).json()["runs"].as_array().unwrap().len(), 1);

    let path = format!("/runs/{run}/undo");
    node.api(&node.token_for("vic", "view"), "POST", &path).json(&json!({})).send().is(403);
    let undo = node.post(&path, json!({})).is(200).json();
    let undone = node.wait_until(undo["run"].as_str().unwrap(), "ended");
    assert_eq!([&undone["outcome"], &undone["undoes"]], ["success", &run]);
    assert_eq!(undone["children"].as_array().unwrap().len(), 3);
    node.post(&path, json!({})).is(409);
    node.remote(&node.token, &format!("undo {run}")).output().exits(3).says("has been undone");

    let run = node.trigger("tidy");
    approve_two_waves(&node, &run);
    wait_for("it to undo itself", || {
        node.get(&format!("/runs/{run}")).json()["undo"]["outcome"] == "success"
    });
}

#[test]
fn a_stopped_rollout_is_undone_on_sqlite() {
    a_stopped_rollout_is_undone(None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stopped_rollout_is_undone_on_postgres() {
    a_stopped_rollout_is_undone(Some(&Postgres::start().url()));
}

#[test]
fn a_node_that_is_killed_at_a_waves_gates_asks_again() {
    let f = rolling("");
    let node = Served::start(&f);
    let run = node.trigger("roll");
    let gate = node.gate(&run);
    drop(node);
    let node = Served::start(&f);
    wait_for("a new gate", || {
        node.get(&format!("/runs/{run}")).json()["gate"]["digest"]
            .as_str()
            .is_some_and(|it| it != gate)
    });
    approve_two_waves(&node, &run);
    assert_eq!(node.wait_until(&run, "interrupted")["children"].as_array().unwrap().len(), 3);
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_follows_a_rollout_and_undoes_it_in_a_browser() {
    in_chromium(&Served::start(&rolling("")), "rollout");
}
