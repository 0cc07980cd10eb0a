//! `serve` on SQLite, killed at every commit, and with its clock set back.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::audit::Audit;
use super::clock::DAY;
use super::fault::{self, Fault, set_clock};
use super::trial::{Trial, Way};
use crate::service::{Served, runner};
use crate::support::{Gate, wait_for};

fn serve(trial: &Trial) -> Served<'_> {
    Served::with(&trial.f, None, |_| trial.exposed("serve --catalog tree --listen 127.0.0.1:0"))
}

/// The node that recovers one run is the one that is killed in the next.
#[test]
fn a_kill_before_each_commit() {
    let trial = Trial::new(Way::Served);
    let (mut node, mut doubts, mut runs, mut strikes) = (serve(&trial), BTreeSet::new(), 0, 0);
    let journal = rusqlite::Connection::open(trial.f.home().join("journal.db")).unwrap();
    // A notice is dismissed on a timer of its own, whose commit would shift the count.
    let quiet = "CREATE TRIGGER quiet BEFORE INSERT ON notices BEGIN SELECT RAISE(IGNORE); END";
    journal.execute(quiet, []).unwrap();
    drop(journal);
    loop {
        wait_for("the last run to be let go", || !is_holding(&trial));
        println!("at commit {}", strikes + 1);
        trial.reset();
        let logged = node.log().len();
        Fault::KillBefore.arm(&trial.f, strikes + 1);
        let _trigger =
            node.api(&node.token, "POST", "/runners/writer/runs").json(&json!({})).open();
        if let Some(run) = put_down(&node, logged, "waiting") {
            assert!(!trial.has_made("gated"), "it was made before its gate");
            let digest = trial.latest()["gate"].as_str().unwrap().into();
            trial.approve(&Gate { run, digest }).exits(0);
        }
        put_down(&node, logged, "ended");
        if fault::disarm(&trial.f) {
            break;
        }
        strikes += 1;
        assert_eq!(node.exit_code(), None);
        trial.settle();
        node = serve(&trial);
        let listed = node.get("/runs").is(200).json()["runs"].as_array().unwrap().clone();
        if listed.len() > std::mem::replace(&mut runs, listed.len()) {
            doubts.extend(recover(&trial, &node, listed[0]["run"].as_str().unwrap()));
        } else {
            assert_eq!((strikes, trial.f.read("log").as_str()), (1, ""), "a run was lost");
        }
    }
    assert_eq!(trial.f.read("log"), "plain\ngated\n");
    assert!(strikes >= trial.latest()["entries"].as_u64().unwrap(), "only {strikes} faults");
    assert_eq!(Vec::from_iter(doubts), ["gated made", "plain made"]);
}

fn is_holding(trial: &Trial) -> bool {
    let journal = rusqlite::Connection::open(trial.f.home().join("journal.db")).unwrap();
    journal.prepare("SELECT 1 FROM runs WHERE holder IS NOT NULL").unwrap().exists([]).unwrap()
}

/// Gives the run once the node's log has it in `state`, unless the fault strikes first.
fn put_down(node: &Served<'_>, logged: usize, state: &str) -> Option<String> {
    let mut run = None;
    wait_for(state, || {
        let log = node.log();
        let mut lines = log[logged..].lines().flat_map(serde_json::from_str::<Value>);
        run = lines.find(|line| line["state"] == state).map(|line| line["run"].clone());
        run.is_some() || !fault::is_armed(node.f)
    });
    Some(run?.as_str()?.into())
}

/// The service resumes a run by itself, so a person only approves and resolves. Gives any doubt.
fn recover(trial: &Trial, node: &Served<'_>, run: &str) -> Option<String> {
    let mut doubt = None;
    wait_for("the run to end", || {
        let report = node.get(&format!("/runs/{run}")).is(200).json();
        if report["state"] == "running" || report["state"] == "interrupted" {
            return false;
        }
        let audit = Audit::of(trial, report);
        match (audit.state(), audit.report["gate"]["digest"].as_str()) {
            ("waiting", Some(digest)) => {
                trial.approve(&Gate { run: run.into(), digest: digest.into() }).exits(0);
            }
            ("in_doubt", _) => {
                doubt = Some(audit.doubt().expect("nothing is unknown"));
                trial.command(&trial.resolution(&audit.report)).output().exits(0);
            }
            _ => assert_eq!(audit.report["outcome"], "success"),
        }
        audit.state() == "ended"
    });
    assert_eq!(trial.f.read("log"), "plain\ngated\n");
    doubt
}

#[test]
fn a_jump_back_extends_no_gate_and_stretches_no_delay() {
    const STEPS: [(&str, &str); 2] = [
        ("gate", "requires_approval: true, approval_timeout: 3s"),
        ("delay", "retry: {max_attempts: 2, delay: 3s}, on_failure: done"),
    ];
    let trial = Trial::new(Way::Served);
    for (name, fields) in STEPS {
        let step = "id: look, risk: read-only, capabilities: [cli:false], run: ['false']";
        let steps = format!("\n- {{{step}, {fields}}}\n- {{id: done, end: success}}");
        runner(&trial.f, name, &steps, json!({}));
    }
    let mut node = serve(&trial);
    for (days, is_down_meanwhile) in [(1, false), (2, true)] {
        let runs = STEPS.map(|(name, _)| node.trigger(name));
        let is_put_down = |run: &String| {
            node.log().lines().any(|line| line.contains("run put down") && line.contains(run))
        };
        wait_for("both to be put down", || runs.iter().all(is_put_down));
        if is_down_meanwhile {
            drop(node);
            set_clock(&trial.f, -days * DAY);
            node = serve(&trial);
        } else {
            set_clock(&trial.f, -days * DAY);
        }
        let [gate, delay] = runs.map(|run| node.wait_until(&run, "ended"));
        assert!(gate["reason"].to_string().contains("expired"), "{gate:#}");
        assert_eq!(delay["steps"][1]["attempt"], 2, "{delay:#}");
    }
}
