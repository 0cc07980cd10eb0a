//! One decision for the gates of a wave.

use super::done;
use super::rolling;
use super::states;
use crate::support::Fixture;
use crate::support::Gate;
use crate::support::RUN;
use crate::support::Running;
use serde_json::json;

/// At the gates of `patch` for b and c, which are given apart too.
fn at_second_wave(f: &Fixture) -> (Running, Gate, Vec<Gate>) {
    f.edit("runbook.yaml", "id: patch,", "id: patch, requires_approval: true,");
    let mut running = f.spawn(RUN);
    answer(f, "approve", &running.gate());
    let set = running.gate();
    let report = f.cli(&format!("report {} --json", set.run)).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let gates = report["gate"]["gates"].as_array().unwrap().iter();
    (
        running,
        set,
        gates.map(|it| Gate { run: text(&it["run"]), digest: text(&it["digest"]) }).collect(),
    )
}

#[track_caller]
fn answer(f: &Fixture, verb: &str, gate: &Gate) {
    f.cli(&format!("{verb} {gate} --as dana --key dana.key")).exits(0);
}

#[test]
fn one_yes_covers_its_own_wave_and_each_child_keeps_the_proof() {
    let f = rolling("");
    let (mut running, set, each) = at_second_wave(&f);
    assert_eq!((each.len(), done(&f, "patch").as_str()), (2, "a"));
    answer(&f, "approve", &set);
    let last = running.gate();
    assert_eq!(done(&f, "patch"), "abc");
    f.cli(&format!("approve {set} --as dana --key dana.key")).exits(1);
    answer(&f, "approve", &last);
    running.finish().exits(0);
    f.cli(&format!("report {} --json", each[1].run))
        .reports("/approvals/0/gate", &*each[1].digest)
        .reports("/approvals/0/strength", "signed");

    let receipt = f.cli(&format!("report {} --receipt", set.run)).exits(0).json();
    let verify = |receipt: &serde_json::Value| {
        f.write("receipt.json", receipt.to_string());
        f.cli("verify receipt.json")
    };
    verify(&receipt).exits(0).says("signed as dana");
    let mut lacking = receipt.clone();
    lacking["linked"].as_array_mut().unwrap().remove(2);
    verify(&lacking).exits(1).says(&each[1].run);
    let mut swapped = receipt.clone();
    swapped["linked"][2]["entries"] = receipt["linked"][1]["entries"].clone();
    verify(&swapped).exits(1).says(&each[1].run);
}

#[test]
fn a_decision_may_name_each_digest() {
    let f = rolling("");
    let (mut running, set, each) = at_second_wave(&f);
    f.cli(&format!(
        "approve {} --gate {} --gate {} --as dana --key dana.key",
        set.run, each[0].digest, each[1].digest
    ))
    .exits(0);
    answer(&f, "deny", &running.gate());
    running.finish().exits(4);
    assert_eq!(done(&f, "patch"), "abc");
}

#[test]
fn a_gate_answered_apart_leaves_a_new_set_of_the_rest() {
    let f = rolling("");
    let (mut running, set, each) = at_second_wave(&f);
    answer(&f, "approve", &each[0]);
    let rest = running.gate();
    f.cli(&format!("approve {set} --as dana --key dana.key")).exits(1);
    f.cli(&format!("report {} --json", set.run)).reports("/gate/gates/0/item", "c");
    f.wait_for_text("log", "patch b");
    answer(&f, "deny", &rest);
    running.finish().exits(4);
    assert_eq!(done(&f, "patch"), "ab");
}

#[test]
fn a_no_to_one_ends_the_run_whatever_may_fail() {
    let f = rolling("max_failures: 100%");
    let (running, _, each) = at_second_wave(&f);
    answer(&f, "deny", &each[1]);
    let ended = running
        .finish()
        .exits(4)
        .reports("/state", "ended")
        .reports("/not_started", json!(["d", "e"]));
    assert_eq!(
        (states(&ended).as_str(), done(&f, "patch").as_str()),
        ("a:succeeded b:aborted c:denied", "a")
    );
}

#[test]
fn a_set_that_nobody_answers_ends_the_run() {
    let f = rolling("");
    f.edit(
        "runbook.yaml",
        "id: patch,",
        "id: patch, requires_approval: true, approval_timeout: 1s,",
    );
    f.edit("runbook.yaml", "[1, 2]", "[3]");
    f.cli(RUN)
        .exits(4)
        .reports("/state", "ended")
        .says("expired")
        .reports("/undoable", json!(["roll/drain"]));
    assert_eq!([done(&f, "drain"), done(&f, "patch")], ["abc", ""]);
}

#[test]
fn the_gates_of_a_killed_run_are_asked_afresh() {
    let f = rolling("");
    let (running, set, _) = at_second_wave(&f);
    running.kill();
    f.cli(&format!("approve {set} --as dana --key dana.key")).exits(1);
    let mut resumed = f.spawn(&format!("resume {}", set.run));
    for _ in 0..2 {
        answer(&f, "approve", &resumed.gate());
    }
    resumed.finish().exits(0);
    assert_eq!([done(&f, "drain"), done(&f, "patch")], ["abcde", "abcde"]);
}

#[test]
fn a_file_that_all_name_is_bound_until_one_of_them_has_begun() {
    let f = rolling("");
    let (running, set, _) = at_second_wave(&f);
    f.write("log", "changed while the gate was open\n");
    answer(&f, "approve", &set);
    running.finish().exits(4).says("log changed");
    assert_eq!(done(&f, "patch"), "");
}

#[test]
fn a_file_that_only_one_names_stays_bound() {
    let f = rolling("");
    f.write("patch c", "");
    let (running, set, _) = at_second_wave(&f);
    super::mend(&f, "patch c");
    answer(&f, "approve", &set);
    running.finish().exits(4).says("patch c' changed");
    assert_eq!(done(&f, "patch"), "ab");
}

#[test]
fn a_gate_says_so_if_the_step_fails_whatever_the_answer() {
    let f = rolling("");
    f.edit("runbook.yaml", "id: patch,", "id: patch, requires_approval: true,");
    f.write("break drain c", "");
    let mut running = f.spawn(RUN);
    let canary = running.gate();
    f.cli(&format!("report {}", canary.run)).never_says("whatever you answer");
    answer(&f, "approve", &canary);
    answer(&f, "deny", &running.gate());
    running.finish().exits(4).says("`roll` fails after this wave, whatever you answer");
}
