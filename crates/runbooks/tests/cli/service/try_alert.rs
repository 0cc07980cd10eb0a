//! `examples/try-alert`, with a phone's browser at its gate.

use super::console::tab::between;
use super::console::tab::node;
use crate::support::Fixture;

#[track_caller]
fn fix_it(flags: &str, scene: &str) {
    let f = Fixture::new();
    let script = format!(
        "RUNBOOKS=$1 exec {}/../../examples/try-alert {flags} > >(tee said)",
        env!("CARGO_MANIFEST_DIR")
    );
    let mut terminal =
        f.command("").within(&format!("exec bash -c '{script}' bash \"$@\"")).on_terminal();
    f.wait_for_text("said", "rbk_");
    let said = f.read("said");
    let [url, token] = [between(&said, "Open ", "/console/"), between(&said, "Sign in ", "\n")]
        .map(|it| it[0].trim());
    assert!(!said.contains("has resolved"));
    let output = node(&f, "console/browser", &[scene, url, token]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    terminal.expect("the alert has resolved").enter("").finish().exits(0);
}

#[test]
#[ignore = "needs PostgreSQL, Prometheus, Alertmanager and Chromium"]
fn one_approval_resolves_the_alert() {
    fix_it("", "alert");
}

#[test]
#[ignore = "needs PostgreSQL, Prometheus, Alertmanager and Chromium"]
fn so_it_does_when_a_runner_has_chosen_the_runbook() {
    fix_it("--triage", "triage");
}
