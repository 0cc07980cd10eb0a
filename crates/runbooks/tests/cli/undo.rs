//! `undo`, `auto_undo` and `runbooks undo`, in a run with no children.

use crate::support::Fixture;
use crate::support::Outcome;
use crate::support::RUN;
use crate::support::with_writes;
use rustix::process::Signal;
use serde_json::json;
use std::fs;

const MOVE: &str = "
- {id: stop, <stop>, undo: start}
- {id: copy, <copy>, undo: drop_copy}
- {id: switch, <switch>, requires_approval: true}
- {id: tidy, <tidy>}
- {id: done, end: success}
- {id: start, <start>}
- {id: drop_copy, <drop copy>}";

fn fixture(fields: &str, steps: &str) -> Fixture {
    let f = Fixture::new();
    f.policy("allow: ['cli:*']");
    f.runbook_with(fields, &with_writes(steps));
    f.enrol("dana");
    f
}

/// With a `switch` that cannot be taken back.
fn moving(fields: &str) -> Fixture {
    let f = fixture(fields, MOVE);
    f.edit("runbook.yaml", "switch, risk: reversible", "switch, risk: irreversible");
    f
}

fn answering(f: &Fixture, line: &str, verb: &str) -> Outcome {
    let mut run = f.spawn(line);
    f.cli(&format!("{verb} {} --as dana --key dana.key", run.gate())).exits(0);
    run.finish()
}

fn undo(f: &Fixture, run: &str) -> Outcome {
    f.cli(&format!("undo {run} --json"))
}

#[test]
fn a_denied_run_is_undone_newest_first_and_only_once() {
    let f = moving("");
    let denied = answering(&f, RUN, "deny").exits(4).reports("/undoable", json!(["copy", "stop"]));
    let run = f.latest_id();
    denied.says("what `copy`, `stop` did stays until").says(&format!("runbooks undo {run}"));
    assert_eq!(f.read("log"), "stop\ncopy\n");

    undo(&f, &run).exits(0).reports("/undoes", &*run).took("drop_copy:success start:success");
    let undoing = f.latest_id();
    for again in [&run, &undoing] {
        undo(&f, again).exits(3).says(&format!("has been undone, by run {undoing}"));
    }
    assert_eq!(f.read("log"), "stop\ncopy\ndrop copy\nstart\n");
    f.cli(&format!("report {run} --json"))
        .reports("/undone_by", undoing)
        .reports("/undoable", json!([]));
}

#[test]
fn a_success_has_nothing_to_undo() {
    let f = moving("auto_undo: true");
    answering(&f, RUN, "approve").exits(0).reports("/undoable", json!([]));
    undo(&f, &f.latest_id()).exits(3).says("succeeded, so there is nothing to undo");
    assert_eq!(f.read("log"), "stop\ncopy\nswitch\ntidy\n");
}

#[test]
fn nothing_before_a_point_of_no_return_is_undone() {
    let f = moving("");
    f.write("break tidy", "");
    answering(&f, RUN, "approve").exits(4).reports("/undoable", json!([]));
    undo(&f, &f.latest_id()).exits(3).says("`switch` came after it, and cannot be undone");
    assert_eq!(
        (f.read("log").as_str(), &f.latest()["state"]),
        ("stop\ncopy\nswitch\n", &json!("interrupted"))
    );
}

#[test]
fn undoing_past_a_grave_write_that_failed_needs_a_yes() {
    let f = moving("");
    f.write("break switch", "");
    answering(&f, RUN, "approve").exits(4);
    answering(&f, &format!("undo {}", f.latest_id()), "approve")
        .exits(0)
        .says("this undo may do harm");
    assert_eq!(f.read("log"), "stop\ncopy\ndrop copy\nstart\n");
}

#[test]
fn undoing_after_a_later_run_needs_a_yes() {
    let f = moving("");
    answering(&f, RUN, "deny").exits(4);
    let first = f.latest_id();
    answering(&f, RUN, "approve").exits(0);
    let later = f.latest_id();
    answering(&f, &format!("undo {first}"), "deny")
        .exits(4)
        .says(&format!("run {later} of the same runbook has written since"));
    assert!(!f.read("log").contains("drop copy"));
}

#[test]
fn nothing_is_undone_while_a_write_is_in_doubt() {
    for (verdict, undone) in [("success", "drop copy\nstart\n"), ("failed", "start\n")] {
        let f = moving("");
        f.write("hold copy", "");
        let running = f.spawn(RUN);
        f.wait_for_text("log", "copy");
        undo(&f, &f.latest_id()).exits(3).says("is still going");
        running.kill();
        let gate = f.latest_gate();
        undo(&f, &gate.run).exits(3).says("is in doubt");
        f.cli(&format!(
            "resolve {gate} --as dana --key dana.key --outcome {verdict} --reason looked"
        ))
        .exits(0);
        undo(&f, &gate.run).exits(0);
        assert_eq!(f.read("log"), format!("stop\ncopy\n{undone}"));
    }
}

#[test]
fn an_undo_that_fails_says_what_is_left_and_can_be_resumed() {
    let f = moving("");
    f.write("break start", "");
    answering(&f, RUN, "deny").exits(4);
    let run = f.latest_id();
    undo(&f, &run).exits(4).says("not all undone").reports("/undoable", json!(["stop"]));
    let resume = format!("resume {}", f.latest_id());
    undo(&f, &run).exits(3).says(&resume);
    fs::remove_file(f.path("break start")).unwrap();
    f.cli(&resume).exits(0);
    assert_eq!(f.read("log"), "stop\ncopy\ndrop copy\nstart\n");
}

#[test]
fn an_undo_that_was_denied_leaves_the_rest_to_another() {
    let f = moving("");
    f.edit("runbook.yaml", "id: start,", "id: start, requires_approval: true,");
    answering(&f, RUN, "deny").exits(4);
    let line = format!("undo {} --json", f.latest_id());
    answering(&f, &line, "deny").exits(4).reports("/undoable", json!(["stop"]));
    answering(&f, &line, "approve").exits(0).took("start:success");
    assert_eq!(f.read("log"), "stop\ncopy\ndrop copy\nstart\n");
}

#[test]
fn each_visit_and_item_is_undone_with_the_values_of_its_time() {
    let steps = "
- {id: count, risk: read-only, capabilities: [cli:wc], run: [wc, -l, log], capture: {n: {type: integer, pattern: '^[0-9]+'}}}
- {id: add, <add ${{ steps.count.n }} ITEM>, for_each: [a, b], undo: take, max_visits: 2, next: count, on_failure: gave_up}
- {id: gave_up, end: failed}
- {id: take, <take ${{ steps.count.n }} ITEM>}";
    let f = fixture("auto_undo: true", steps);
    f.write("log", "");
    f.cli(RUN).exits(1).reports("/outcome", "failed").reports("/undo/outcome", "success");
    assert_eq!(
        f.read("log"),
        "add 0 a\nadd 0 b\nadd 2 a\nadd 2 b\ntake 2 b\ntake 2 a\ntake 0 b\ntake 0 a\n"
    );
}

#[test]
fn auto_undo_keeps_the_lock_until_it_is_done() {
    let f = moving("auto_undo: true\nlock: move");
    f.write("hold start", "");
    let mut running = f.spawn(RUN);
    f.cli(&format!("deny {} --as dana --key dana.key", running.gate())).exits(0);
    f.wait_for_text("log", "start");
    f.cli(RUN).refused_for(&["lock"]);
    fs::remove_file(f.path("hold start")).unwrap();
    running.finish().exits(4).says("will be undone").reports("/undo/outcome", "success");
    answering(&f, RUN, "approve").exits(0);
}

#[test]
fn auto_undo_follows_an_expiry_and_an_abort_but_not_an_interruption() {
    let f = moving("auto_undo: true");
    let whole = "stop\ncopy\ndrop copy\nstart\n";
    f.command(RUN).args("--approval-timeout 100ms").output().exits(4).says("expired");
    assert_eq!(f.read("log"), whole);

    f.write("log", "");
    let mut running = f.spawn(RUN);
    let run = running.gate().run;
    running.signal(Signal::INT);
    running.finish().exits(4).reports("/state", "interrupted");
    assert_eq!(f.read("log"), "stop\ncopy\n");
    f.cli(&format!("abort {run}")).exits(0);
    assert_eq!(f.read("log"), whole);
}

#[test]
fn an_undo_may_be_a_block_that_looks_before_it_acts() {
    let steps = "
- {id: stop, <stop>, undo: restore, next: gave_up}
- {id: gave_up, end: failed}
- id: restore
  steps:
    - {id: safe, risk: read-only, capabilities: [cli:ls], run: [ls, safe]}
    - {id: start, <start>}";
    let f = fixture("auto_undo: true", steps);
    f.cli(RUN)
        .exits(4)
        .reports("/undo/step", "restore/safe")
        .reports("/undo/undoable", json!(["stop"]));
    f.write("safe", "");
    f.cli(&format!("resume {}", f.latest_id())).exits(0);
    assert_eq!(f.read("log"), "stop\nstart\n");
}

#[test]
fn the_rights_of_an_undo_are_checked_before_the_first_step() {
    let f = moving("");
    f.edit(
        "runbook.yaml",
        "id: start, risk: reversible, capabilities: [",
        "id: start, risk: reversible, capabilities: [cli:touch, ",
    );
    f.policy("allow: [cli:sleep]");
    f.cli("run ./runbook.yaml --json")
        .refused_for(&["capability-missing"])
        .says("--allow cli:touch");
    assert!(!f.has("log"));
}

#[test]
fn validate_refuses_an_undo_that_could_run_otherwise() {
    for (old, new, code) in [
        ("id: tidy,", "id: tidy, on_failure: start,", "undo-on-route"),
        ("- {id: done, end: success}\n", "", "undo-on-route"),
        ("id: start,", "id: start, next: done,", "invalid-undo"),
        ("undo: start", "undo: strat", "unknown-name"),
    ] {
        let f = moving("");
        f.cli("validate runbook.yaml").exits(0);
        f.edit("runbook.yaml", old, new);
        f.cli("validate runbook.yaml").exits(1).says(&format!("error[{code}]"));
    }
}

#[test]
fn a_grave_write_that_was_not_seen_to_work_still_puts_a_gate_on_undoing() {
    let f = moving("");
    f.write("hold switch", "");
    let mut running = f.spawn(RUN);
    f.cli(&format!("approve {} --as dana --key dana.key", running.gate())).exits(0);
    f.wait_for_text("log", "switch");
    running.kill();
    let gate = f.latest_gate();
    f.cli(&format!("resolve {gate} --as dana --key dana.key --outcome failed --reason looked"))
        .exits(0);
    answering(&f, &format!("undo {}", gate.run), "deny").exits(4).says("this undo may do harm");
}

#[test]
fn two_used_runbooks_never_restore_each_others_backup() {
    let f = fixture("", MOVE);
    let inner = "
- {id: save, risk: reversible, capabilities: [cli:cp], run: [cp, '${{ params.file }}', '${{ run.dir }}/previous'], undo: restore}
- {id: done, end: success}
- {id: restore, risk: reversible, capabilities: [cli:cp], run: [cp, '${{ run.dir }}/previous', '${{ params.file }}']}";
    let hash = f.publish("inner", "params: {file: {type: string, pattern: '[ab]'}}", inner);
    let using = |file| {
        format!(
            "\n- {{id: {file}, use: {{ref: acme/inner@1.0.0, hash: '{hash}', params: {{file: {file}}}}}}}"
        )
    };
    let steps = format!("{}{}\n- {{id: gave_up, end: failed}}", using("a"), using("b"));
    f.author("outer", "auto_undo: true", &steps);
    f.cli("validate tree").exits(1).says("add `for_each: [once]`");
    f.publish("outer", "auto_undo: true", &steps.replace("id: b,", "id: b, for_each: [once],"));
    f.write("a", "old a");
    f.write("b", "old b");
    f.cli("run acme/outer@1.0.0 --catalog tree --json")
        .exits(1)
        .reports("/undo/outcome", "success");
    assert_eq!([f.read("a"), f.read("b")], ["old a", "old b"]);
}
