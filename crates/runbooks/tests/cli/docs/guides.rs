//! The three guides, each followed from top to bottom.

use serde_json::json;

use super::page::repository;
use super::shell::{ANY_PORT, prepare};
use super::{Block, runnable};
use crate::runners::stage::{Stage, bash, done};
use crate::support::{Fixture, wait_for};

/// As if they were pasted into one shell.
fn together(blocks: &[Block]) -> Block {
    let mut all = blocks[0].clone();
    all.text = blocks.iter().map(|block| block.text.as_str()).collect();
    all
}

fn follow_the_first(f: &Fixture, blocks: &[Block]) {
    let mut terminal = together(blocks).typed(f).on_terminal();
    terminal.expect("Type \"remove\"");
    assert!(f.has("ops/spool/mail/1.lock"));
    terminal.enter("remove").expect("published").expect("success at `done`");
    assert!(!f.has("ops/spool/mail/1.lock"));
    terminal
        .expect("a command that fails")
        .enter("test -e spool/paused")
        .expect("No longer a draft");
    terminal
        .expect("Type \"touch_spool\"")
        .enter("touch_spool")
        .finish()
        .exits(0)
        .says("check_it_worked");
}

pub(super) fn a_first_runbook_is_written_run_and_imported(blocks: [Block; 7]) {
    let f = Fixture::new();
    follow_the_first(&f, &blocks);
    assert!(f.has("ops/spool/paused"));
}

pub(super) fn an_alert_leads_to_a_fix([policy, trigger, serve, send, approve]: [Block; 5]) {
    let f = Fixture::new();
    follow_the_first(&f, &runnable::<7>("docs/first-runbook.md"));
    let serve = serve.fill("127.0.0.1:8080", ANY_PORT);
    let _node =
        together(&[policy, trigger, serve]).typed(&f).within(r#"exec "$@" >printed"#).spawn();
    f.wait_for_text("printed", "http://127.0.0.1:");
    let printed = f.read("printed");
    assert!(printed.contains("would start my-team/clear-locks@1.0.0 queue=mail"), "{printed}");
    let address = printed.split("http://").nth(1).unwrap().split(['/', '\n']).next().unwrap();
    send.fill("127.0.0.1:8080", address).succeeds(&f);

    let beside = |line: &str| f.command(line).env("RUNBOOKS_HOME", f.path("ops-service"));
    let run = || beside("runs --json").output().json()[0].clone();
    wait_for("the gate", || run()["state"] == "waiting");
    assert!(f.has("ops/spool/mail/3.lock"));
    let approve = approve.fill("RUN", run()["run"].as_str().unwrap());
    approve
        .typed_with(&f, beside(""))
        .on_terminal()
        .expect("Type \"remove\"")
        .enter("remove")
        .finish()
        .exits(0);
    wait_for("the fix", || run()["outcome"] == "success");
    assert!(!f.has("ops/spool/mail/3.lock"));
}

pub(super) fn a_first_runner_reports([tool, runner, run, report]: [Block; 4]) {
    let log = json!({"calls": [{"name": "git__log", "input": {"limit": 10}}]});
    let stage =
        Stage::new(json!([log, bash("mkdir out; echo All is well. >out/report.md"), done()]));
    let f = &stage.f;
    prepare(f, &format!("{:?} shop", repository("examples/demo/make-history")));
    f.policy("");
    let all = together(&[tool, runner, run.fill("…", "$ANTHROPIC_API_KEY")]);
    all.typed_with(f, stage.command(""))
        .within(r#"cd shop && exec "$@""#)
        .output()
        .exits(0)
        .says("git__log");
    report.fill("RUN", f.latest_id()).succeeds(f).says("All is well.");
}
