//! `start_runbook`, here and through a service.

use super::client::Client;
use super::client::Piped;
use super::client::STATELESS;
use crate::service::GATED;
use crate::service::Served;
use crate::service::offered::offering;
use crate::service::offered::publish_mark;
use crate::support::Fixture;
use crate::support::MARK;
use crate::support::wait_for;
use serde_json::json;

#[test]
fn here_it_starts_what_the_policy_and_p1_permit_and_one_at_a_time() {
    let f = Fixture::new();
    f.publish("mark", "", MARK);
    f.publish("wipe", "", GATED);
    let (mut client, mark) =
        (Client::stdio(&f, "--catalog tree", STATELESS), json!({"ref": "acme/mark@1.0.0"}));
    client.fails("start_runbook", mark.clone(), "cli:touch");
    client.fails(
        "start_runbook",
        json!({"ref": "acme/mark@1.0.0", "allow": ["cli:touch"]}),
        "unknown field",
    );
    f.policy("allow: ['cli:*']");
    client.fails("start_runbook", json!({"ref": "acme/wipe@1.0.0"}), "P2");
    client.fails(
        "start_runbook",
        json!({"ref": "tree/runbooks/acme/mark/runbook.yaml"}),
        "refused",
    );

    client.succeeds("start_runbook", mark.clone());
    client.fails("start_runbook", mark.clone(), "under way");
    assert_eq!(client.call("run_step", json!({}))["structuredContent"]["outcome"], "success");
    assert!(f.ran());
    f.cli(&format!("report {} --json", f.latest_id())).reports("/profile", "P1");
    wait_for("the run to be gone", || {
        client.call("current_step", json!({})).to_string().contains("There is no run")
    });
    client.succeeds("start_runbook", mark);
}

#[test]
fn through_a_service_it_waits_for_a_person_even_with_a_token_that_could_approve() {
    let f = offering("");
    publish_mark(&f);
    let served = Served::start(&f);
    let mut client = Client::of(
        Piped::start(served.remote(&served.token, "mcp").into_command()),
        None,
        STATELESS,
    );
    assert!(
        client.succeeds("search_runbooks", json!({"query": "mark"})).contains("acme/mark@1.0.0")
    );
    assert!(client.succeeds("start_runbook", json!({"ref": "acme/quick@1.0.0"})).contains("hello"));
    client.fails("start_runbook", json!({"ref": "std/disk-pressure-triage@1.0.1"}), "offer");

    let said = client
        .succeeds("start_runbook", json!({"ref": "acme/mark@1.0.0", "params": {"name": "a"}}));
    let run = said.split(' ').nth(1).unwrap();
    assert!(
        said.contains(&served.url(&format!("/console/runs/{run}"))) && !f.has("marks/a"),
        "{said}"
    );
    assert_eq!(
        client.tools(),
        [
            "search_runbooks",
            "read_runbook",
            "start_runbook",
            "check_run",
            "current_step",
            "run_step"
        ]
    );
    served.approve(run);
    assert!(client.succeeds("check_run", json!({"run": run})).contains("has succeeded"));
    assert!(f.has("marks/a"));
}
