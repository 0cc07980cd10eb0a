//! The pages on running a runbook, and deciding its gates.

use std::fs;

use serde_json::json;

use super::Block;
use super::shell::sign_as;
use crate::service::{GATED, POLICY, Served, runner};
use crate::support::{Fixture, MARK, Postgres, RUN, wait_for};

pub(super) fn gates_are_decided([typed, signed, elsewhere]: [Block; 3]) {
    let (f, [approve, deny]) = (Fixture::wiping(), typed.split());
    sign_as(&f, "dana");
    fs::copy(f.path("dana.key.pub"), f.path("dana.pub")).unwrap();

    let mut run = f.spawn(RUN);
    deny.fill("RUN", run.gate().run).succeeds(&f);
    run.finish().exits(4).reports("/approvals/0/decision", "denied");
    assert!(f.has("victim"));

    let mut run = f.spawn(RUN);
    let mut terminal = approve.fill("RUN", run.gate().run).typed(&f).on_terminal();
    terminal.expect("Type \"wipe\"").enter("wipe").finish().exits(0);
    run.finish().exits(0).reports("/approvals/0/strength", "terminal");

    for block in [signed, elsewhere] {
        f.write("victim", "");
        let mut run = f.spawn(RUN);
        let gate = run.gate();
        block.fill("RUN", gate.run).fill("sha256:…", gate.digest).succeeds(&f);
        run.finish().exits(0).reports("/approvals/0/strength", "signed");
    }
}

pub(super) fn a_run_is_resolved_and_a_service_is_used([resolve, remote]: [Block; 2]) {
    let f = Fixture::new();
    f.runbook(
        "- {id: drop, risk: reversible, capabilities: [cli:rmdir], run: [rmdir, slot]}\n\
         - {id: done, end: success}",
    );
    f.cli(RUN).exits(4);
    let mut terminal = resolve.fill("k3f9", f.latest_id()).typed(&f).on_terminal();
    terminal.expect("Type \"drop\"").enter("drop").finish().exits(0).says("success at `done`");

    f.policy(POLICY);
    runner(&f, "release-notes-drafter", GATED, json!({}));
    let node = Served::start(&f);
    let remote = remote.fill("https://runbooks.example.com", node.url(""));
    let [follow, approve] = remote.fill("rbk_…", &node.token).split();
    let mut run = follow.typed(&f).spawn();
    let mut terminal = approve.fill("k3f9", run.gate().run).typed(&f).on_terminal();
    terminal.expect("Type \"wipe\"").enter("wipe").finish().exits(0);
    run.finish().exits(0).says("wiped");
}

pub(super) fn a_supervisor_listens([block]: [Block; 1]) {
    let f = Fixture::new();
    f.runbook(
        "- {id: look, risk: read-only, capabilities: [gateway:jira.read], agent: Read the issue.}\n\
         - {id: done, end: success}",
    );
    let run = block.fill("/tmp/run.sock", "run.sock").typed(&f).spawn();
    wait_for("the socket", || f.has("run.sock"));
    f.cli("step --status --socket run.sock").exits(0).says("Read the issue.");
    f.cli("step --socket run.sock").exits(0);
    run.finish().exits(0);
}

pub(super) fn a_receipt_is_verified([timeline, receipt]: [Block; 2]) {
    let f = Fixture::new();
    f.runbook(MARK);
    f.cli(RUN).exits(0);
    timeline.fill("k3f9", f.latest_id()).succeeds(&f);
    assert!(f.read("timeline.md").contains("touch ran"));

    sign_as(&f, "sam");
    fs::copy(f.home().join("allowed_signers"), f.path("allowed_signers")).unwrap();
    receipt.fill("k3f9", f.latest_id()).succeeds(&f).says("sam");
}

pub(super) fn a_standard_runbook_runs([block]: [Block; 1]) {
    let (f, postgres) = (Fixture::new(), Postgres::start());
    postgres.target(block.typed(&f)).output().exits(0).says("success at `healthy`");
}
