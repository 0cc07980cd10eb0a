//! A Runner's agent starting runbooks through the Gateway.

use super::stage::Stage;
use super::stage::call;
use super::stage::done;
use super::stage::has;
use crate::service::Served;
use crate::service::offered::offer;
use crate::service::offered::publish_mark;
use crate::support::wait_for;
use serde_json::Value;
use serde_json::json;

fn system(risk: &str) -> String {
    json!({"name": "ops", "runbooks": {"mark": "acme/mark@1.0.0"}, "scopes": {"fix": {"risk": risk, "tools": ["mark"]}}}).to_string()
}

fn stage(turns: Value) -> Stage {
    let stage = Stage::new(turns);
    publish_mark(&stage.f);
    offer(&stage.f, "");
    stage.f.write("tree/tools/ops.json", system("reversible"));
    stage.declare(json!({"allowedTools": ["gateway:ops.fix"]}));
    stage
}

fn mark(name: &str) -> Value {
    let mut turn = call("ops__mark", json!({"name": name}));
    turn["text"] = "It needs marking.".into();
    turn
}

fn serve(stage: &Stage) -> Served<'_> {
    Served::with(&stage.f, None, |_| stage.command("serve --catalog tree --listen 127.0.0.1:0"))
}

/// Waits for the run's agent to have started a run that is at a gate.
fn called(served: &Served<'_>, run: &str) -> String {
    let find = || {
        served.get(&format!("/runs?caller={run}&state=waiting")).json()["runs"][0]["run"]
            .as_str()
            .map(String::from)
    };
    wait_for("the called run's gate", || find().is_some());
    find().unwrap()
}

#[test]
fn a_scope_may_not_understate_its_runbook() {
    let stage = stage(json!([]));
    stage.f.cli("validate tree").exits(0);
    stage.f.write("tree/tools/ops.json", system("read-only"));
    stage.f.cli("validate tree").exits(1).says("reversible");
}

#[test]
fn at_a_terminal_the_runbooks_gate_is_the_only_one_and_its_result_is_data() {
    let stage = stage(json!([mark("a/b"), mark("a"), done()]));
    let mut terminal = stage.command("runner run probe --catalog tree").on_terminal();
    terminal.expect("It needs marking.").expect("Type \"mark\"").enter("mark").finish().exits(0);
    assert!(stage.f.has("marks/a"));
    let requests = stage.requests();
    let tool = requests[0]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "ops__mark")
        .unwrap();
    assert_eq!(tool["input_schema"]["required"], json!(["name"]));
    has(&stage.results(0)[0], "nothing ran");
    has(&stage.printed(1), "It is marked.");
}

#[test]
fn a_denial_ends_the_runners_run_too() {
    let stage = stage(json!([mark("a"), mark("b"), done()]));
    let served = serve(&stage);
    let run = served.trigger("probe");
    let child = called(&served, &run);
    has(&served.wait_until(&child, "waiting")["description"].to_string(), "It needs marking.");
    served
        .post(
            &format!("/runs/{child}/decisions"),
            json!({"gate": served.gate(&child), "decision": "deny", "reason": "no"}),
        )
        .is(200);
    has(served.wait_until(&run, "ended")["reason"].as_str().unwrap(), "olive denied `mark`: no");
    assert_eq!(stage.requests().len(), 1);
    assert!(!stage.f.has("marks/a"));
}

#[test]
fn stopping_the_runner_stops_what_it_started() {
    let stage = stage(json!([mark("a")]));
    let served = serve(&stage);
    let child = called(&served, &served.trigger("probe"));
    served.post("/runners/probe/stop", json!({})).is(200);
    served.wait_until(&child, "ended");
    assert!(!stage.f.has("marks/a"));

    served.post("/runners/probe/start", json!({})).is(200);
    stage.f.policy(crate::service::POLICY);
    assert_eq!(
        served.post("/runners/probe/runs", json!({})).is(422).json()["refusals"][0]["code"],
        "not-offered"
    );
}

#[test]
fn after_a_crash_the_same_call_finds_the_run_that_it_began() {
    let stage = stage(json!([mark("a"), mark("a"), done()]));
    let first = serve(&stage);
    let run = first.trigger("probe");
    let child = called(&first, &run);
    drop(first);
    let served = serve(&stage);
    wait_for("the agent to begin again", || stage.requests().len() == 2);
    served.approve(&child);
    assert_eq!(served.wait_until(&run, "ended")["outcome"], "success");
    assert_eq!(
        served.get(&format!("/runs?caller={run}")).json()["runs"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_runbook_that_was_interrupted_is_resumed_and_no_other_is_begun_before() {
    let stage = stage(json!([mark("a"), mark("b"), mark("a"), done()]));
    let mut terminal = stage.command("runner run probe --catalog tree --json").on_terminal();
    terminal.expect("Type \"mark\"").ctrl_c().finish().exits(4);
    let runs = || stage.f.cli("runs --json").json().as_array().unwrap().clone();
    let parent = runs()[1]["run"].as_str().unwrap().to_owned();
    let mut terminal = stage.command(&format!("resume {parent}")).on_terminal();
    terminal.expect("Type \"mark\"").enter("mark").finish().exits(0);
    has(&stage.requests()[1]["messages"].to_string(), "make the same call");
    has(&stage.results(1)[0], "was begun earlier");
    assert_eq!((runs().len(), stage.f.has("marks/a"), stage.f.has("marks/b")), (2, true, false));
}

#[test]
fn an_agent_hears_nothing_of_a_doubt_until_a_person_has_settled_it() {
    let stage = stage(json!([call("ops__mark", json!({})), done()]));
    stage.f.publish(
        "slow",
        "",
        "
- {id: slow, risk: reversible, capabilities: [cli:sleep], run: [sleep, 60], timeout: 100ms}
- {id: done, end: success}",
    );
    stage.f.edit("tree/tools/ops.json", "acme/mark", "acme/slow");
    let served = serve(&stage);
    let run = served.trigger("probe");
    let doubted = || served.get("/runs?state=in_doubt").json()["runs"][0].clone();
    wait_for("the doubt", || doubted().is_object());
    served.wait_until(&served.start_runbook("slow"), "in_doubt");
    assert_eq!(stage.requests().len(), 1);
    let child = served.get(&format!("/runs?caller={run}")).json()["runs"][0].clone();
    let settled = json!({"gate": child["gate"], "decision": "report", "outcome": "success", "reason": "looked"});
    served.post(&format!("/runs/{}/decisions", child["run"].as_str().unwrap()), settled).is(200);
    assert_eq!(served.wait_until(&run, "ended")["outcome"], "success");
}

/// `acme/undone` makes `marks/made`, and then comes to the step `then`. Its undo waits at a gate if `is_gated`.
fn undoing(then: &str, is_gated: bool) -> Stage {
    let stage = stage(json!([call("ops__mark", json!({})), done()]));
    let made = stage.f.path("marks/made");
    stage.f.publish("undone", "auto_undo: true", &format!("
- {{id: make, risk: reversible, capabilities: [cli:mkdir], run: [mkdir, {made:?}], undo: unmake}}
- {{id: then, risk: read-only, capabilities: [cli:ls], {then}}}
- {{id: done, end: success}}
- {{id: unmake, risk: reversible, requires_approval: {is_gated}, capabilities: [cli:touch], run: [touch, {:?}]}}", stage.f.path("marks/unmade")));
    stage.f.edit("tree/tools/ops.json", "acme/mark", "acme/undone");
    stage
}

#[test]
fn an_agent_waits_for_the_undoing_and_does_not_go_on_if_that_is_left_unfinished() {
    let stage = undoing("run: [ls, absent]", true);
    let served = serve(&stage);
    let run = served.trigger("probe");
    let undo = || served.get("/gates").json()["gates"][0]["run"].as_str().map(String::from);
    wait_for("the undoing's gate", || undo().is_some());
    served.post(&format!("/runs/{}/abort", undo().unwrap()), json!({})).is(200);
    has(served.wait_until(&run, "ended")["reason"].as_str().unwrap(), "did not finish");
    assert_eq!(stage.requests().len(), 1);
}

#[test]
fn aborting_an_interrupted_runner_undoes_its_runbook() {
    let stage = undoing("requires_approval: true, run: [ls]", false);
    let mut terminal = stage.command("runner run probe --catalog tree").on_terminal();
    terminal.expect("Type \"then\"").ctrl_c().finish().exits(4);
    assert!(stage.f.has("marks/made") && !stage.f.has("marks/unmade"));
    let parent = stage.f.cli("runs --json").json()[1]["run"].clone();
    stage.f.command("abort").arg(parent.as_str().unwrap()).output().exits(0);
    assert!(stage.f.has("marks/unmade"));
}
