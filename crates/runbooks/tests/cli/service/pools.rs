//! Which node runs an offered runbook.

use super::Served;
use super::Tab;
use super::alerts::alert;
use super::alerts::deliver;
use super::alerts::outcomes;
use super::alerts::run_of;
use super::offered::offer;
use super::offered::offering;
use super::offered::trigger;
use crate::support::Postgres;
use serde_json::json;

/// Only the nodes of the pool have the program `dbtool`, and they have a home of their own.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_pools_runs_are_checked_and_run_by_its_nodes_and_wait_for_them() {
    let (f, postgres) = (offering(""), Postgres::start());
    offer(&f, "pool: db");
    f.stand_in("dbtool", "echo tidied");
    f.publish(
        "tidy",
        "",
        "
- {id: tidy, risk: reversible, requires_approval: true, capabilities: [cli:dbtool], run: [dbtool]}
- {id: done, end: success}",
    );
    trigger(&f, "untidy", "tidy", json!({"alert": {"alertname": "Untidy"}}));
    std::fs::copy(f.home().join("policy.yaml"), f.write("db-home/policy.yaml", "")).unwrap();
    let front = Served::with(&f, Some(&postgres.url()), |serve| serve);
    let in_pool = || {
        Served::with(&f, Some(&postgres.url()), |serve| {
            serve.args("--pool db").with_stand_ins().env("RUNBOOKS_HOME", f.path("db-home"))
        })
    };

    let refused =
        front.post("/runs", json!({"ref": "acme/tidy@1.0.0"})).fails(422, "refused").json();
    assert_eq!(refused["refusals"][0]["fix"], "start one with `runbooks serve --pool db`");
    deliver(&front, &[alert("Untidy", json!({}))]);
    assert!(outcomes(&front)["waiting"].contains("no live node"));

    let mut node = in_pool();
    let (by_alert, by_hand) = (run_of(&front, "Untidy"), front.start_runbook("tidy"));
    front.approve(&by_alert);
    let report = front.wait_until(&by_alert, "ended");
    assert_eq!([&report["outcome"], &report["pool"]], ["success", "db"]);

    front.gate(&by_hand);
    node.signal(rustix::process::Signal::TERM);
    node.exit_code();
    front.approve(&by_hand);
    Tab::sign_in(&front, &front.token).see(&format!("runs/{by_hand}"), "o live node");
    front.local(&format!("report {by_hand}")).output().says("no live node");
    let _back = in_pool();
    assert_eq!(front.wait_until(&by_hand, "ended")["outcome"], "success");
}
