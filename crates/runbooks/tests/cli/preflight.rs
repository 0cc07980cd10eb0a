//! What is refused before step one, and what a script can rely on.

use serde_json::json;

use crate::support::{Fixture, RUN, WIPE};

const BARE: &str = "run ./runbook.yaml --json";

const TOUCH: &str = "
- {id: first, risk: reversible, capabilities: [cli:touch], run: [touch, ran]}
- {id: done, end: success}";

#[test]
fn one_missing_capability_refuses_the_whole_run() {
    let f = Fixture::new();
    // `cat` is on a route that this run would never take.
    f.runbook(
        "
- {id: first, risk: reversible, capabilities: [cli:touch], run: [touch, ran], on_failure: rare}
- {id: done, end: success}
- {id: rare, risk: read-only, capabilities: [cli:cat], run: [cat, ran]}
- {id: gave_up, end: failed}",
    );
    f.cli(BARE).refused_for(&["capability-missing"; 2]);
    let partly = f.command(BARE).args("--allow cli:touch").output();
    partly.refused_for(&["capability-missing"]).says("add `--allow cli:cat`").took("");
    assert!(!f.has("ran") && f.latest().is_null());
    f.command(BARE).args("--allow cli:touch,cli:cat").output().exits(0);
    assert!(f.has("ran"));
}

#[test]
fn a_profile_above_the_adapters_is_refused() {
    let f = Fixture::new();
    let without_landlock = || f.command(RUN).env("RUNBOOKS_LANDLOCK_ABI", "0").output();
    f.runbook_with("min_runtime_profile: P2", TOUCH);
    without_landlock().exits(0).reports("/profile", "P2");
    std::fs::remove_file(f.path("ran")).unwrap();
    f.runbook_with("min_runtime_profile: P3", TOUCH);
    without_landlock().refused_for(&["profile"]);
    assert!(!f.has("ran"));
}

#[test]
fn only_a_pinned_reference_with_the_expected_hash_runs() {
    let f = Fixture::new();
    let triage = |version: &str| {
        let line = format!("run std/disk-pressure-triage{version} --allow cli:* --json");
        f.command(&line).param("threshold", "101")
    };
    let hash = triage("@1.0.0").output().exits(0).json()["content_hash"].take();
    let hash = hash.as_str().unwrap();
    triage("@1.0.0").arg("--expect-hash").arg(hash).output().exits(0);
    for moving in ["", "@latest", "@1", "@1.0", "@^1.0.0"] {
        triage(moving).output().refused_for(&["unpinned"]).says("triage@1.0.1 ");
    }
    triage("@9.9.9").output().refused_for(&["not-found"]);

    f.runbook(TOUCH);
    f.command(RUN).arg("--expect-hash").arg(hash).output().refused_for(&["hash-mismatch"]);
    assert!(!f.has("ran"));
    let own = f.cli(RUN).exits(0).json()["content_hash"].take();
    let pinned = || f.command(RUN).arg("--expect-hash").arg(own.as_str().unwrap()).output();
    pinned().exits(0);
    f.runbook(&TOUCH.replace("ran", "edited"));
    pinned().refused_for(&["hash-mismatch"]);
    assert!(!f.has("edited"));
}

#[test]
fn a_file_cannot_pose_as_a_catalog_reference() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.write("std/disk-pressure-triage@1.0.0", f.read("runbook.yaml"));
    let plan = |place| f.cli(&format!("plan {place}std/disk-pressure-triage@1.0.0 --json"));
    plan("./").reports("/ref", "test/example@1.0.0");
    plan("").reports("/ref", "std/disk-pressure-triage@1.0.0");
}

#[test]
fn every_cause_is_listed_at_once_with_its_fix() {
    let f = Fixture::new();
    f.policy("{deny: [cli:rm], approval: {min_strength: signed}}");
    let absent =
        "- {id: look, risk: read-only, capabilities: [cli:absent-tool], run: [absent-tool]}";
    f.runbook_with("draft: true\nparams: {slot: {type: string}}", &format!("{absent}{WIPE}"));
    let refused = f.command(BARE).args("--allow cli:touch --param slto=x").output().refused_for(&[
        "capability-missing",
        "capability-denied",
        "trust",
        "program-missing",
        "no-approver",
        "parameter",
        "parameter-missing",
    ]);
    for fix in refused.column("refusals", "fix") {
        assert!(!fix.is_empty() && refused.stderr.contains(&fix), "{refused}");
    }
}

#[test]
fn deny_wins() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.policy("{allow: [cli:touch], deny: ['cli:tou*']}");
    f.cli(RUN).refused_for(&["capability-denied"]);
    assert!(!f.has("ran"));
    f.policy("allow: [cli:touch]");
    f.cli(BARE).exits(0);
}

#[test]
fn a_locked_policy_takes_no_additions() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.policy("locked: true");
    f.cli(RUN).refused_for(&["locked", "capability-missing"]);
    assert!(!f.has("ran"));
    f.policy("{locked: true, allow: [cli:touch]}");
    f.cli(BARE).exits(0);
}

#[test]
fn a_policy_that_cannot_be_read_refuses() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.policy("denny: [cli:touch]");
    f.cli(RUN).refused_for(&["policy"]).says("policy.yaml:1").says("`deny`");
    assert!(!f.has("ran"));
}

#[test]
fn a_draft_runs_only_if_the_policy_says_so() {
    let f = Fixture::new();
    f.runbook_with("draft: true", TOUCH);
    f.cli(RUN).refused_for(&["trust"]);
    assert!(!f.has("ran"));
    f.policy("min_trust: T0");
    f.cli(RUN).exits(0).reports("/trust", "T0");
}

#[test]
fn a_missing_program_is_found_before_step_one() {
    let f = Fixture::new();
    f.runbook(&TOUCH.replace(
        "- {id: done",
        "- {id: look, risk: read-only, capabilities: [cli:absent-tool], run: [absent-tool]}\n- {id: done",
    ));
    f.cli(RUN).refused_for(&["program-missing"]).says("`absent-tool` was not found");
    assert!(!f.has("ran"));
}

#[test]
fn a_gate_that_nobody_could_approve_is_refused() {
    let f = Fixture::wiping();
    let plan = || f.cli(&RUN.replacen("run", "plan", 1));
    plan().exits(0);
    f.policy("approval: {two_person: true}");
    f.enrol("olive");
    f.cli(RUN).refused_for(&["no-approver"]);
    f.enrol("dana");
    plan().exits(0);
    f.policy("approval: {min_strength: presence}");
    f.cli(RUN).refused_for(&["no-approver"]).says("FIDO2");
}

#[test]
fn plan_runs_nothing() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.cli("plan ./runbook.yaml --allow cli:touch")
        .exits(0)
        .says("$ touch ran")
        .says("success → done");
    f.cli("plan ./runbook.yaml --json")
        .refused_for(&["capability-missing"])
        .reports("/runnable", false);
    assert!(!f.has("ran") && f.latest().is_null());
}

#[test]
fn exit_codes_say_how_a_run_ended() {
    let f = Fixture::new();
    for (ending, code) in [("success", 0), ("failed", 1), ("escalated", 1)] {
        f.runbook(&format!("- {{id: last, end: {ending}}}"));
        f.cli(RUN).exits(code).reports("/outcome", ending);
    }
    for usage in ["--yes", "--param novalue", "--pause", "--approval-timeout 31d"] {
        f.command(RUN).args(usage).output().exits(2);
    }
    f.cli("run ./absent.yaml --json").exits(3).reports("/outcome", "refused");
    f.runbook("- {id: look, risk: read-only, shell: exit 9}\n- {id: done, end: success}");
    f.cli(RUN).exits(4).reports("/outcome", "incomplete");
}

#[test]
fn json_is_one_report_on_stdout_with_progress_on_stderr() {
    let f = Fixture::new();
    f.runbook("- {id: greet, risk: read-only, shell: echo hello}\n- {id: done, end: success}");
    let run = f.cli(RUN).exits(0).took("greet:success done:success");
    assert!(run.stderr.contains("│ hello"), "{run}");
    let (report, listed) = (run.json(), f.latest());
    run.reports("/ref", "test/example@1.0.0")
        .reports("/run", f.latest_id())
        .reports("/steps/0/attempt", 1)
        .reports("/approvals", json!([]));
    let hash = report["content_hash"].as_str().unwrap();
    assert_eq!(hash.strip_prefix("sha256:").map(str::len), Some(64));
    assert_eq!(f.cli(&format!("report {} --json", &f.latest_id()[..4])).json(), report);
    let row = ["ref", "state", "step", "gate"].map(|field| listed.get(field).unwrap());
    assert_eq!(json!(row), json!(["test/example@1.0.0", "ended", "done", null]));
}

#[test]
fn an_invalid_runbook_is_refused_with_what_validate_finds() {
    let f = Fixture::new();
    f.runbook(&WIPE.replace("requires_approval: true, ", "").replace("[touch, routed]", "[cat]"));
    let found = f.cli("validate runbook.yaml --json").exits(1).reports("/findings/0/line", 9);
    assert_eq!(found.column("findings", "code"), ["missing-gate", "undeclared-program"]);
    f.cli(RUN).refused_for(&["missing-gate", "undeclared-program"]);
}
