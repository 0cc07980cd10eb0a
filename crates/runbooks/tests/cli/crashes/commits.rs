//! A fault at every commit of a run, and of the commands that recover it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::Value;

use super::audit::Audit;
use super::fault::{self, Fault};
use super::on_every_way;
use super::trial::{Trial, Way};

const KILLED: i32 = 128 + 9;

on_every_way!(
    a_kill_before_each_commit,
    a_kill_after_each_commit,
    a_disk_that_fills_at_each_commit
);

/// A write's result is the next commit, so these include a kill between the two.
fn a_kill_before_each_commit(trial: &Trial) {
    assert_eq!(sweep(trial, Fault::KillBefore), ["gated made", "plain made"]);
}

/// A write follows its intent, so these include a kill just before it starts.
fn a_kill_after_each_commit(trial: &Trial) {
    assert_eq!(sweep(trial, Fault::KillAfter), ["gated not made", "plain not made"]);
}

fn a_disk_that_fills_at_each_commit(trial: &Trial) {
    assert_eq!(sweep(trial, Fault::Full), ["gated made", "plain made"]);
}

#[test]
fn a_disk_that_is_full_for_a_moment_costs_no_result() {
    assert_eq!(sweep(&Trial::new(Way::Run), Fault::FullOnce), [""; 0]);
}

#[test]
fn a_sync_that_fails_at_each_commit() {
    sweep(&Trial::new(Way::Run), Fault::SyncFails);
}

/// Has `fault` strike one commit later in each run, until a run ends first. Gives the doubts seen.
fn sweep(trial: &Trial, fault: Fault) -> Vec<String> {
    let (mut doubts, mut newest, mut strikes) = (BTreeSet::new(), trial.latest(), 0);
    let whole = loop {
        println!("{fault:?} at commit {}", strikes + 1);
        fault.arm(&trial.f, strikes + 1);
        let last = trial.follow(trial.start(""));
        if fault::disarm(&trial.f) {
            break last.exits(0);
        }
        strikes += 1;
        let last = match fault {
            Fault::KillBefore | Fault::KillAfter => last.exits(KILLED),
            _ => last.says("the journal cannot be used"),
        };
        let before = std::mem::replace(&mut newest, trial.latest());
        match newest["run"].as_str().filter(|_| newest["run"] != before["run"]) {
            Some(run) => {
                let audit = Audit::after(trial, run, &last);
                doubts.extend(audit.doubt());
                if is_new_ground(trial, &newest) {
                    trial.recover(&audit);
                }
            }
            None => {
                trial.settle();
                assert_eq!((strikes, trial.f.read("log").as_str()), (1, ""), "a run was lost");
            }
        }
    };
    Audit::of(trial, whole.json());
    assert_eq!(trial.f.read("log"), "plain\ngated\n");
    // No commit is without an entry, and the approval was another process's.
    let most_commits = trial.latest()["entries"].as_u64().unwrap() - 1;
    assert!(strikes >= most_commits, "{strikes} faults for {most_commits} entries");
    Vec::from_iter(doubts)
}

/// Many faults leave the same entries and the same writes, from which one recovery is enough.
fn is_new_ground(trial: &Trial, status: &Value) -> bool {
    static RECOVERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let [entries, state] = [&status["entries"], &status["state"]];
    let ground = format!("{:?} {entries} {state} {}", trial.way, trial.f.read("log"));
    RECOVERED.lock().unwrap().insert(ground)
}

#[test]
fn a_kill_while_the_journal_is_being_made() {
    let trial = Trial::new(Way::Run);
    for fault in [Fault::KillBefore, Fault::KillAfter] {
        fault.arm(&trial.f, 1);
        trial.start("").finish().exits(KILLED);
    }
    assert_eq!(trial.latest(), Value::Null);
    trial.follow(trial.start("")).exits(0);
}

#[test]
fn a_kill_on_each_side_of_each_commit_of_the_recovery() {
    let trial = Trial::new(Way::Run);
    trial.start_and_hold("plain").kill();
    trial.release("plain");
    // The second would be refused if the first had left anything.
    let kill_twice = |line: &str| {
        for fault in [Fault::KillBefore, Fault::KillAfter] {
            fault.arm(&trial.f, 1);
            trial.exposed(line).output().exits(KILLED);
        }
    };
    kill_twice("runs");
    let run = trial.latest()["run"].as_str().unwrap().to_owned();
    let report = || Audit::of(&trial, trial.f.cli(&format!("report {run} --json")).json());
    kill_twice(&trial.resolution(&report().is("in_doubt").report));
    kill_twice(&format!("resume {run}"));
    report().is("interrupted");

    let mut resumed = trial.command(&format!("resume {run} --json")).spawn();
    let gate = resumed.gate();
    kill_twice(&format!("approve {gate} {}", trial.dana));
    // While the journal is open elsewhere, SQLite drops a commit whose process did not see it out.
    assert!(!trial.has_made("gated"));
    trial.approve(&gate).exits(0);
    Audit::of(
        &trial,
        resumed.finish().exits(0).took("plain:success gated:success done:success").json(),
    );
}
