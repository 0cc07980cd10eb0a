//! Signed reviews, stopping every Runner, and exporting runs.

use serde_json::{Value, json};

use super::stage::{has, shell};
use crate::service::{GATED, ONE_STEP, POLICY, Served, Tab, declare, fleet, runner};
use crate::support::Key;

const QUICK: &str = "runner run quick --catalog tree --as olive --json";

#[test]
fn only_a_review_signed_by_an_enrolled_key_counts() {
    let f = fleet();
    let require = |which: &str| f.policy(&format!("{POLICY}runners: {{require_review: {which}}}"));
    let review = |flags: &str| f.cli(&format!("review tree/runners/quick {flags}"));
    let refused = |why: &str| drop(f.cli(QUICK).refused_for(&["review"]).says(why));
    f.enrol("dana");
    require("write");
    f.cli(QUICK).exits(0);
    f.cli(&QUICK.replace("quick", "gated")).refused_for(&["review"]).says("a Runner that writes");

    require("all");
    refused("has not passed");
    review("").exits(0);
    refused("nobody has signed");
    Key::new(&f, "stranger");
    review("--as stranger --key stranger.key").exits(0);
    refused("as stranger is not enrolled");
    f.cli("runner list --catalog tree").says("cannot run: the policy wants a signed review");
    review("--as test --key dana.key").exits(1).says("owners");
    review("--as dana --key dana.key").exits(0).says("runbook acme/quick@1.0.0");
    f.cli(QUICK).exits(0);

    // Anyone can write an unsigned one over a change, or over a verdict.
    let signed = f.read("tree/runners/quick/runner.json");
    declare(&f, "quick", json!({"description": "Does more."}));
    review("").exits(0);
    refused("nobody has signed");
    review("--status failed").exits(0);
    f.write("tree/runners/quick/runner.json", &signed);
    refused("nobody has signed");
}

#[test]
fn a_reviewer_who_loses_their_key_stops_a_run() {
    let f = fleet();
    let (_, erin) = (f.enrol("dana"), f.enrol("erin"));
    f.policy(&format!("{POLICY}runners: {{require_review: write}}"));
    f.cli("review tree/runners/gated --as dana --key dana.key").exits(0);
    let mut run = f.spawn(&QUICK.replace("quick", "gated"));
    let gate = run.gate();
    shell(&f, r#"sed -i.all /^dana/d "$RUNBOOKS_HOME/allowed_signers""#);
    f.approve(&gate, &erin).exits(1).says("is not enrolled here");
    shell(&f, r#"mv "$RUNBOOKS_HOME"/allowed_signers.all "$RUNBOOKS_HOME"/allowed_signers"#);
    f.approve(&gate, &erin).exits(0);
    run.finish().exits(0);
}

#[test]
fn all_are_stopped_at_once_and_a_stop_by_name_outlasts_that() {
    let f = fleet();
    runner(&f, "other", GATED, json!({}));
    let served = Served::start(&f);
    let remote = |line: &str| served.remote(&served.token, line).output();
    let waiting =
        ["gated", "other"].map(|name| served.trigger(name)).map(|run| (served.gate(&run), run));
    let viewer = served.token_for("vic", "view");
    served.remote(&viewer, "runner stop --all").output().exits(1);
    remote("runner stop --all --reason leak").exits(0).says("aborted 2 runs");
    waiting.iter().for_each(|(_, run)| drop(served.wait_until(run, "ended")));
    runner(&f, "later", ONE_STEP, json!({}));
    f.cli(&QUICK.replace("quick", "later"))
        .refused_for(&["stopped"])
        .says("runbooks runner start --all");
    remote("runner start quick").exits(1).says("runner start --all");
    remote("runner list").says("all stopped by olive: leak");
    let tab = Tab::sign_in(&served, &served.token);
    has(&tab.page("runners"), "All are stopped");

    remote("runner stop gated").exits(0);
    tab.fill("runners/*/start", &[]).send().is(303);
    served.wait_until(&served.trigger("quick"), "ended");
    remote("runner run gated").exits(3).says("runbooks runner start gated");
    f.cli("runner stop").exits(2);
}

#[test]
fn runs_are_exported_by_date_as_json_lines() {
    let f = fleet();
    let reports = [(); 3].map(|()| f.cli(QUICK).exits(0).json());
    let served = Served::start(&f);
    let [since, until] = [1, 2].map(|n| reports[n]["started_at"].as_str().unwrap());
    for (flags, expected) in [
        ("--since 2020-01-01", &reports[..]),
        (&format!("--since {since} --until {until}"), &reports[1..2]),
        ("--runner gated", &[]),
    ] {
        let line = format!("export {flags}");
        let printed = f.cli(&line).exits(0).stdout;
        assert_eq!(served.remote(&served.token, &line).output().exits(0).stdout, printed);
        let without_head = |line| {
            let mut report: Value = serde_json::from_str(line).unwrap();
            report.as_object_mut().unwrap().remove("head").map(|_| report).unwrap()
        };
        assert_eq!(Vec::from_iter(printed.lines().map(without_head)), expected);
    }
    f.cli("export --since 2026-01-01 --until 2026-01-01").exits(2).says("give it the next");
    f.cli("export --since yesterday").exits(2).says("2026-01-31");
}

#[test]
fn a_runner_with_memory_has_one_run_at_a_time() {
    let (f, gated) = (fleet(), QUICK.replace("quick", "gated"));
    let mut open = [f.spawn(&gated), f.spawn(&gated)];
    open.iter_mut().for_each(|run| drop(run.gate()));
    drop(open);

    let f = fleet();
    declare(&f, "gated", json!({"memory": true}));
    let mut first = f.spawn(&gated);
    first.gate();
    f.cli(&gated).exits(3).says("memory of gated");
}
