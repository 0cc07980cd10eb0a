//! `test`: playing a runbook with scripted results, and the trust that this earns.

use serde_json::json;

use crate::support::{Fixture, OUT, Outcome, RUN};

const PARAMS: &str = "params: {name: {type: string, pattern: '[a-z]+'}}";
const STEPS: &str = "
- {id: look, risk: read-only, capabilities: [cli:cat], run: [cat, state], expect: {stdout: stale},
   retry: {max_attempts: 3, delay: 1ms}, on_unmet: ask}
- {id: wipe, risk: irreversible, requires_approval: true, capabilities: [cli:rm], recheck: [look],
   run: [rm, '${{ params.name }}'], on_failure: help}
- {id: done, end: success}
- {id: ask, choose: [{label: Go on, next: wipe}, {label: Give up, next: help}]}
- {id: help, end: escalated}";

const WELL: &str =
    "{step: look, stdout: stale}, {step: wipe, gate: approve}, {step: look, stdout: stale}";
const FRESH: &str = "{step: look, stdout: fresh, times: 3}";

fn file(rehearsals: &[(String, &str)]) -> String {
    let one = |(script, outcome): &(String, &str)| {
        format!(
            "- {{name: a case, params: {{name: victim}}, script: [{script}], outcome: {outcome}}}\n"
        )
    };
    format!("schema: 1\nrehearsals:\n{}", rehearsals.iter().map(one).collect::<String>())
}

fn covering() -> String {
    file(&[
        (format!("{WELL}, {{step: wipe, command: rm victim}}"), "success"),
        (format!("{WELL}, {{step: wipe, exit: 1}}"), "escalated"),
        (format!("{FRESH}, {{step: ask, choose: Give up}}"), "escalated"),
        (
            format!("{FRESH}, {{step: ask, choose: Go on}}, {{step: wipe, gate: expire}}"),
            "incomplete",
        ),
    ])
}

fn fixture() -> Fixture {
    let f = Fixture::new();
    f.runbook_with(PARAMS, STEPS);
    f.write("victim", "");
    f.write("state", "stale\n");
    f
}

fn test(f: &Fixture, script: &str, outcome: &str) -> Outcome {
    f.write("rehearsals/all.yaml", file(&[(script.into(), outcome)]));
    f.cli("test")
}

#[test]
fn it_runs_nothing_and_lists_the_routes_never_taken() {
    let f = fixture();
    test(&f, &format!("{WELL}, {{step: wipe}}"), "success")
        .exits(0)
        .says("2 of 6 routes")
        .says("never taken: wipe, on_failure → help");
    assert!(f.has("victim"));
    f.cli("test --require-coverage").exits(1);
    f.write("rehearsals/all.yaml", covering());
    f.cli("test . --require-coverage --json").exits(0).reports("/records/0/uncovered", json!([]));
}

#[test]
fn a_script_that_parts_from_the_run_fails_at_its_line() {
    let f = fixture();
    for (script, outcome, says) in [
        ("{step: wipe}".into(), "success", "at `look` the run wants the command's result"),
        ("{step: look, stdout: stale}, {step: wipe}".into(), "success", "waits for `gate`"),
        (WELL.into(), "success", "add a cue for `wipe`"),
        (format!("{WELL}, {{step: wipe, command: rm other}}"), "success", "is not in `rm victim`"),
        (
            format!("{WELL}, {{step: wipe, exit: 1}}"),
            "success",
            "escalated at `help`, and not success",
        ),
        (format!("{WELL}, {{step: wipe, outcome: unknown}}"), "escalated", "in doubt"),
        (format!("{WELL}, {{step: wipe}}, {{step: done}}"), "success", "the run is over"),
        (format!("{FRESH}, {{step: ask, choose: Give in}}"), "escalated", "Give up"),
        ("{step: look, stdout: fresh, outcome: success}".into(), "success", "own checks"),
        ("{step: look, times: 10000}, ".repeat(11), "success", "past the limit"),
        ("{step: look, stdot: x}".into(), "success", "stdout"),
    ] {
        test(&f, &script, outcome).exits(1).says(says).says("all.yaml:3");
    }
}

#[test]
fn a_doubt_can_be_settled_and_a_bad_parameter_refused() {
    let f = fixture();
    let script =
        format!("{WELL}, {{step: wipe, outcome: unknown}}, {{step: wipe, outcome: success}}");
    test(&f, &script, "success").exits(0);
    test(&f, "", "refused").exits(1);
    f.edit("rehearsals/all.yaml", "victim", "'-rf'");
    f.cli("test").exits(0);
}

#[test]
fn a_real_run_becomes_a_rehearsal_that_passes() {
    let f = fixture();
    let dana = f.enrol("dana");
    f.write("state", "\u{1b}[2J \"odd\"\n");
    let mut run = f.command(RUN).param("name", "victim").spawn();
    f.cli(&format!("resolve {} {dana} --choose 1", run.gate())).exits(0);
    let gate = run.gate();
    f.write("state", "stale\n");
    f.approve(&gate, &dana).exits(0);
    run.finish().exits(0);

    let printed =
        f.cli(&format!("test --from {}", gate.run)).exits(0).says("times: 3").never_says("\u{1b}");
    f.write("rehearsals/real.yaml", printed.stdout);
    f.cli("test").exits(0).says("1 passed, 3 of 6 routes");
    f.edit("runbook.yaml", "stdout: stale", "stdout: idle");
    f.cli("test").exits(1);
}

#[test]
fn a_client_plays_the_rehearsals_itself_before_it_believes_t3() {
    let f = Fixture::new();
    let dana = f.enrol("dana");
    f.publish("job", PARAMS, STEPS);
    f.write("tree/runbooks/acme/job/rehearsals/all.yaml", covering());
    let trust = |from: &str| {
        f.cli(&format!("show acme/job@1.0.0 --json {from}")).exits(0).json()["trust"].clone()
    };
    assert_eq!(trust("--catalog tree"), "T1", "rehearsals do not stand in for a review");

    let key = f.read("dana.key.pub");
    f.write("tree/catalog.yaml", format!("reviewers: {{dana: '{}'}}", key.trim()));
    f.cli(&format!("review tree/runbooks/acme/job {dana}")).exits(0);
    f.cli(&format!("build tree --out {OUT}")).exits(0);
    for from in ["--catalog tree", &format!("--catalog {OUT}"), "--offline"] {
        assert_eq!(trust(from), "T3", "{from}");
    }
    f.write(&format!("{OUT}/v1/rehearsals/acme/job/1.0.0.json"), file(&[(WELL.into(), "success")]));
    assert_eq!(trust(&format!("--catalog {OUT}")), "T2");
    f.edit(
        "tree/runbooks/acme/job/rehearsals/all.yaml",
        "exit: 1}], outcome: escalated",
        "exit: 0}], outcome: success",
    );
    assert_eq!(trust("--catalog tree"), "T2");
}
