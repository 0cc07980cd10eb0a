//! Items as child runs: waves, failures, gates, and what is shown of them.

mod gates;
mod views;

use crate::support::Fixture;
use crate::support::Outcome;
use crate::support::RUN;
use crate::support::wait_for;
use crate::support::with_writes;
use serde_json::json;
use std::fs;

/// `drain` has an undo, and `patch` has none.
const ROLL: &str = "
- id: roll
  for_each: [a, b, c, d, e]
  waves: [1, 2]
  steps:
    - {id: drain, <drain ITEM>, undo: undrain}
    - {id: patch, <patch ITEM>}
    - {id: undrain, <undrain ITEM>}
- {id: done, end: success}";

fn fixture(fields: &str, steps: &str) -> Fixture {
    let f = Fixture::new();
    f.policy("allow: ['cli:*']");
    f.runbook_with(fields, &with_writes(steps));
    f.enrol("dana");
    f
}

/// [`ROLL`], with one more field on its block.
fn rolling(field: &str) -> Fixture {
    fixture(
        "outputs: {failed: '${{ steps.roll.failed }}'}",
        &ROLL.replace("  steps:", &format!("  {field}\n  steps:")),
    )
}

/// The items for which `verb` was done, in the order of the alphabet.
fn done(f: &Fixture, verb: &str) -> String {
    f.sorted_lines("log")
        .iter()
        .filter_map(|line| line.strip_prefix(verb)?.strip_prefix(' '))
        .collect()
}

/// Such as `a:succeeded b:failed`.
fn states(outcome: &Outcome) -> String {
    let pairs =
        outcome.column("children", "item").into_iter().zip(outcome.column("children", "state"));
    Vec::from_iter(pairs.map(|(item, state)| format!("{item}:{state}"))).join(" ")
}

fn child(outcome: &Outcome, index: usize) -> String {
    outcome.column("children", "run").remove(index)
}

fn mend(f: &Fixture, file: &str) {
    fs::remove_file(f.path(file)).unwrap();
}

#[test]
fn a_wave_runs_side_by_side_and_ends_before_the_next() {
    let f = rolling("");
    f.write("hold drain b", "");
    let running = f.spawn(RUN);
    f.wait_for_text("log", "patch c");
    wait_for("c to be reported", || {
        f.cli("runs --children --json").stdout.matches("\"success\"").count() == 2
    });
    assert_eq!([done(&f, "drain"), done(&f, "patch")], ["abc", "ac"]);
    mend(&f, "hold drain b");
    let outcome = running.finish().exits(0).reports("/outputs/failed", json!([]));
    assert_eq!(outcome.column("children", "wave"), ["1", "2", "2", "3", "3"]);
    assert!(f.read("log").find("patch b") < f.read("log").find("drain d"));
}

#[test]
fn no_more_than_max_parallel_run_at_once() {
    let f = rolling("max_parallel: 2");
    f.edit("runbook.yaml", "[1, 2]", "[100%]");
    for name in ["hold drain a", "hold drain b", "hold drain c"] {
        f.write(name, "");
    }
    let running = f.spawn(RUN);
    wait_for("two to start", || done(&f, "drain") == "ab");
    mend(&f, "hold drain a");
    f.wait_for_text("log", "drain c");
    assert!(f.read("log").find("patch a") < f.read("log").find("drain c"));
    assert_eq!(done(&f, "drain"), "abc");
    for name in ["hold drain b", "hold drain c"] {
        mend(&f, name);
    }
    running.finish().exits(0);
}

#[test]
fn a_failure_stops_the_rest_until_it_is_mended_or_overruled() {
    let f = rolling("");
    for name in ["break patch a", "break patch c"] {
        f.write(name, "");
    }
    let stopped = f.cli(RUN).exits(4).reports("/not_started", json!(["b", "c", "d", "e"]));
    assert_eq!((states(&stopped).as_str(), f.read("log").as_str()), ("a:failed", "drain a\n"));
    let resume = format!("resume {} --json", f.latest_id());
    f.cli(&format!("resume {}", child(&stopped, 0)))
        .says(&format!("use `runbooks resume {}`", f.latest_id()))
        .never_says("wave 1");

    mend(&f, "break patch a");
    assert_eq!(states(&f.cli(&resume).exits(4)), "a:succeeded b:succeeded c:failed");
    f.cli(&format!(
        "resolve {} --as dana --key dana.key --outcome success --reason later",
        f.latest_gate()
    ))
    .exits(0);
    f.cli(&resume).exits(0).reports("/outputs/failed", json!(["c"])).says("but 1 item failed");
    assert_eq!([done(&f, "drain"), done(&f, "patch")], ["abcde", "abde"]);
}

#[test]
fn failures_within_the_limit_go_on_and_only_they_are_undone() {
    for limit in ["1", "39%"] {
        let f = rolling(&format!("max_failures: {limit}"));
        f.write("break patch b", "");
        f.cli(RUN).exits(0).reports("/outputs/failed", json!(["b"]));
        f.cli(&format!("undo {}", f.latest_id())).exits(0);
        assert_eq!([done(&f, "patch"), done(&f, "undrain")], ["acde", "b"]);

        f.write("break patch c", "");
        f.cli(RUN)
            .exits(4)
            .says("2 of 5 items failed, and only 1 may")
            .reports("/not_started", json!(["d", "e"]));
    }
}

#[test]
fn a_rollout_is_undone_from_its_last_wave_back() {
    let f = rolling("");
    f.write("break drain d", "");
    f.cli(RUN).exits(4).reports("/undoable", json!(["roll/drain"]));
    f.write("log", "");
    let undone = f.cli(&format!("undo {} --json", f.latest_id())).exits(0);
    assert_eq!(undone.column("stays", "step"), ["roll/drain", "roll/patch"]);
    let order = f.read("log").replace("undrain ", "").replace('\n', "");
    assert!(order == "ecba" || order == "ebca", "{order}");
}

#[test]
fn an_item_that_the_undoing_went_on_without_can_be_undone_later() {
    let f = rolling("");
    f.write("break patch c", "");
    f.write("break undrain b", "");
    f.cli(RUN).exits(4);
    let undo = format!("undo {} --json", f.latest_id());
    f.cli(&undo).exits(4);
    let gate = f.latest_gate();
    f.cli(&format!("resolve {gate} --as dana --key dana.key --outcome success --reason dead"))
        .exits(0);
    f.cli(&format!("resume {} --json", gate.run))
        .says("not all undone")
        .reports("/undoable", json!(["roll/drain"]));
    assert_eq!(done(&f, "undrain"), "ac");
    mend(&f, "break undrain b");
    f.cli(&undo).exits(0);
    assert_eq!(done(&f, "undrain"), "abc");
}

#[test]
fn an_item_in_doubt_lets_no_new_wave_start() {
    let f = rolling("max_failures: 100%");
    f.edit("runbook.yaml", "id: drain,", "id: drain, timeout: 3s,");
    f.write("hold drain b", "");
    let stopped = f.cli(RUN).exits(4).reports("/state", "in_doubt");
    assert_eq!(states(&stopped), "a:succeeded b:in_doubt c:succeeded");
    let (parent, doubted) = (f.latest_id(), child(&stopped, 1));
    stopped.says(&format!("runbooks resolve {doubted}"));
    f.cli(&format!("resume {parent}")).exits(4).says(&doubted);
    f.cli(&format!("undo {parent}")).exits(3).says(&doubted);

    let gate = f.cli(&format!("report {doubted} --json")).json()["gate"]["digest"].take();
    f.cli(&format!(
        "resolve {doubted} --gate {} --as dana --key dana.key --outcome success --reason looked",
        gate.as_str().unwrap()
    ))
    .exits(0);
    f.cli(&format!("resume {parent}")).exits(0);
    assert_eq!([done(&f, "drain"), done(&f, "patch")], ["abcde", "abcde"]);
}

#[test]
fn an_abort_reaches_every_child() {
    let f = rolling("");
    for name in ["hold patch b", "hold patch c"] {
        f.write(name, "");
    }
    let running = f.spawn(RUN);
    wait_for("the second wave", || done(&f, "patch") == "abc");
    f.cli(&format!("abort {}", f.latest_id())).exits(0);
    let aborted = running.finish().exits(4).reports("/state", "ended");
    assert_eq!(states(&aborted), "a:succeeded b:in_doubt c:in_doubt");
    assert_eq!(done(&f, "drain"), "abc");
    f.cli("runs --children --json").never_says("running").never_says("interrupted");
}

#[test]
fn a_plain_step_has_waves_too_and_gathers_in_the_order_of_its_list() {
    let steps = "
- {id: ask, for_each: [x, y, z], waves: [100%], max_failures: 1, risk: read-only, capabilities: [cli:cat],
   run: [cat, 'ITEM'], capture: {said: {type: list}}}
- {id: then, for_each: '${{ steps.ask.succeeded }}', <then ITEM>}
- {id: done, end: success}";
    let f = fixture("outputs: {said: '${{ steps.ask.said }}'}", steps);
    f.write("x", "1\n2");
    f.write("z", "3");
    f.cli(RUN).exits(0).reports("/outputs/said", json!(["1", "2", "3"]));
    assert_eq!(f.read("log"), "then x\nthen z\n");
}

#[test]
fn a_used_runbook_gives_its_outputs_and_brings_its_undo_and_its_lock() {
    let f = fixture("", ROLL);
    let inner = "
- {id: name, risk: read-only, capabilities: [cli:echo], run: [echo, 'v-${{ params.host }}'], capture: {it: {type: string}}}
- {id: set, <set ${{ params.host }}>, undo: unset}
- {id: done, end: success}
- {id: unset, <unset ${{ steps.name.it }}>}";
    let fields = "params: {host: {type: string}}\noutputs: {version: '${{ steps.name.it }}'}\nlock: host/${{ params.host }}";
    let hash = f.publish("inner", fields, &with_writes(inner));
    let using = |host| {
        format!("use: {{ref: acme/inner@1.0.0, hash: '{hash}', params: {{host: '{host}'}}}}")
    };
    let (one, each) = (using("a"), using("ITEM"));
    let outer = format!(
        "\n- {{id: one, {one}}}\n- {{id: each, for_each: [b, c], {each}}}\n- {{id: last, <last>}}\n- {{id: done, end: success}}"
    );
    f.publish(
        "outer",
        "outputs: {one: '${{ steps.one.version }}', each: '${{ steps.each.version }}'}",
        &with_writes(&outer),
    );
    let run = "run acme/outer@1.0.0 --catalog tree --json";
    f.cli(run).exits(0).reports("/outputs", json!({"one": "v-a", "each": ["v-b", "v-c"]}));

    f.write("break last", "");
    f.cli(run).exits(4).reports("/locks", json!(["host/a", "host/b", "host/c"]));
    f.write("log", "");
    f.cli(&format!("undo {} ", f.latest_id())).exits(0);
    assert_eq!(f.read("log"), "unset v-c\nunset v-b\nunset v-a\n");
}

#[test]
fn a_list_in_a_lock_takes_all_of_them_or_none() {
    let steps = "\n- {id: fail, <fail>}\n- {id: done, end: success}";
    let f = fixture("params: {hosts: {type: list}}\nlock: host/${{ params.hosts }}", steps);
    f.write("break fail", "");
    let run = |hosts| f.command(RUN).param("hosts", hosts).output();
    run("a\nb").exits(4).reports("/locks", json!(["host/a", "host/b"]));
    run("c\nb").refused_for(&["lock"]).says("host/b");
    run("c").exits(4).reports("/locks", json!(["host/c"]));
}

#[test]
fn a_list_that_cannot_be_rolled_over_is_refused_before_the_first_step() {
    let steps = format!(
        "\n- {{id: first, <first>}}{}",
        ROLL.replace("[a, b, c, d, e]", "${{ params.hosts }}")
    );
    let f = fixture("params: {hosts: {type: list}}", &steps);
    let run = |hosts: &str| f.command(RUN).param("hosts", hosts).output();
    run(&String::from_iter((0..=10_000).map(|n| format!("{n}\n")))).exits(3).says("10,000");
    run("a\nb\na").exits(3).says("twice");
    assert!(!f.has("log"));
    run("[]").exits(0).reports("/children", json!([]));
    assert_eq!(f.read("log"), "first\n");
}

#[test]
fn validate_refuses_a_wave_of_no_size() {
    for (waves, why) in [
        ("[1, 0]", "no size"),
        ("[0%]", "no size"),
        ("[]", "empty"),
        ("[-1]", "not a count"),
        ("[101%]", "not a count"),
    ] {
        let f = rolling("");
        f.edit("runbook.yaml", "[1, 2]", waves);
        f.cli("validate runbook.yaml").exits(1).says(why);
    }
}
