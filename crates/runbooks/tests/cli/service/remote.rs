//! The operator's commands with `--server`, from a home that knows nothing.

use serde_json::json;

use super::{POLICY, Served, fleet, runner};

#[test]
fn runner_run_follows_to_the_end_with_a_runs_exit_codes() {
    let f = fleet();
    let failing = "\n- {id: try, risk: read-only, capabilities: ['cli:false'], run: ['false'], on_failure: no_luck}
- {id: done, end: success}\n- {id: no_luck, end: failed}";
    runner(&f, "failing", failing, json!({}));
    let served = Served::start(&f);
    let cli = |line: &str| served.remote(&served.token, line).output();
    let ran = cli("runner run quick --json")
        .exits(0)
        .says("│ hello")
        .reports("/operator", "olive")
        .json();
    cli("runner run failing --json").exits(1).took("try:failed no_luck:failed");
    cli("runner run absent --json").refused_for(&["not-found"]);
    cli(&format!("runner run quick --json --expect-hash {}", "0".repeat(64)))
        .refused_for(&["hash-mismatch"]);
    cli("runner run quick --allow cli:rm").exits(2);
    cli("runner run quick --as dana").exits(2).says("this token is olive's");

    let run = ran["run"].as_str().unwrap();
    assert_eq!(ran, f.cli(&format!("report {run} --json")).json());
    for line in ["runs --json".into(), format!("report {} --output", &run[..6])] {
        let flag = format!(" --server {}", served.url(""));
        assert_eq!(cli(&line).exits(0).stdout.replace(&flag, ""), f.cli(&line).stdout);
    }
    assert!(!f.has("laptop"));
}

#[test]
fn a_gate_is_shown_as_it_is_locally_and_decided_in_the_tokens_name() {
    let f = fleet();
    let served = Served::start(&f);
    let (dana, viewer) = (served.token_for("dana", "approve"), served.token_for("vic", "view"));
    let mut following = served.remote(&served.token, "runner run gated --json").spawn();
    let gate = following.gate();
    assert_eq!(gate, f.latest_gate());
    served.remote(&viewer, &format!("approve {gate}")).output().exits(1).says("the role `approve`");
    served
        .remote(&dana, &format!("approve {} --gate {}", gate.run, "0".repeat(64)))
        .output()
        .exits(1)
        .says("not open");
    served.remote(&dana, &format!("approve {}", gate.run)).output().exits(1).says("no terminal");
    let mut terminal = served.remote(&dana, &format!("approve {}", gate.run)).on_terminal();
    terminal.expect("echo wiped").expect("\"wipe\"").enter("wipe");
    terminal.finish().exits(0);
    following
        .finish()
        .exits(0)
        .reports("/approvals/0/by", "dana")
        .reports("/approvals/0/strength", "console");

    let mut following = served.remote(&served.token, "runner run gated --json").spawn();
    served.remote(&dana, &format!("deny {} --reason no", following.gate())).output().exits(0);
    following.finish().exits(4).reports("/approvals/0/decision", "denied");

    let run = served.trigger("gated");
    let aborted =
        served.remote(&served.token, &format!("abort {run} --reason enough --json")).output();
    aborted.exits(0).reports("/state", "ended").says("enough");
}

#[test]
fn a_stronger_policy_takes_the_persons_own_signature() {
    let f = fleet();
    f.policy(&format!("{POLICY}approval: {{min_strength: signed}}"));
    f.enrol("dana");
    let served = Served::start(&f);
    let (run, dana) = (served.trigger("gated"), served.token_for("dana", "approve"));
    let gate = served.gate(&run);
    let unsigned = json!({"gate": gate, "decision": "approve"});
    served
        .api(&dana, "POST", &format!("/runs/{run}/decisions"))
        .json(&unsigned)
        .send()
        .fails(403, "too-weak");
    let approve = format!("approve {run} --gate {gate} --key dana.key --json");
    served.remote(&served.token, &approve).output().exits(1).says("no key was enrolled for olive");
    served.remote(&dana, &approve).output().exits(0).reports("/approvals/0/strength", "signed");
}

#[test]
fn a_stopped_run_is_resumed_or_resolved() {
    let f = fleet();
    let steps = "\n- {id: try, risk: read-only, capabilities: ['cli:false'], run: ['false']}\n- {id: done, end: success}";
    runner(&f, "stuck", steps, json!({}));
    let served = Served::start(&f);
    let cli = |line: &str| served.remote(&served.token, line).output();
    cli("runner run stuck --json").exits(4).reports("/state", "interrupted");
    let resume = format!("resume {} --json", f.latest_id());
    cli(&resume).exits(4).took("try:failed try:failed");
    let resolve = format!("resolve {} --outcome success --reason fine --json", f.latest_gate());
    cli(&resolve).exits(0).reports("/resolutions/0/strength", "console");
    // A worker goes on with it, some time after the answer.
    assert_eq!(served.wait_until(&f.latest_id(), "ended")["outcome"], "success");
    cli(&resume).exits(3).says("the run has ended");
}

#[test]
fn a_runner_is_stopped_and_started_through_the_service_or_the_journal() {
    let f = fleet();
    let served = Served::start(&f);
    let remote = |line: &str| served.remote(&served.token, line).output();
    let direct = |line: &str| f.cli(line);
    for cli in [&remote as &dyn Fn(&str) -> _, &direct] {
        let run = served.trigger("gated");
        served.gate(&run);
        cli("runner stop gated --as olive --reason looping --json")
            .exits(0)
            .reports("/aborted/0", run.as_str());
        served.wait_until(&run, "ended");
        cli("runner list").exits(0).says("stopped by olive: looping");
        remote("runner run gated --json").refused_for(&["stopped"]);
        cli("runner start gated").exits(0).says("may run again");
        cli("runner list --json").exits(0).reports("/0/stopped", json!(null));
    }
}

#[test]
fn the_token_comes_from_a_variable_or_a_file_and_never_crosses_a_network_in_clear() {
    let f = fleet();
    let served = Served::start(&f);
    let runs = |flags: &str| f.command("runs").args(flags).env("RUNBOOKS_SERVER", served.url("/"));
    f.write("token", format!("\u{feff}{}\r\n", served.token));
    runs("--token-file token").output().exits(0);
    runs("").output().exits(2).says("needs a token");
    runs("")
        .env("RUNBOOKS_TOKEN", "rbk_made-up")
        .output()
        .exits(1)
        .says("unknown, expired or revoked");
    // With no token, nothing could be sent even if this were not refused.
    runs("--server http://ops.invalid").output().exits(2).says("plain http");
    runs("--token-file token")
        .env("RUNBOOKS_DATABASE", "sqlite:other.db")
        .output()
        .exits(2)
        .says("both");
}
