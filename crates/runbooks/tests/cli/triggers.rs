//! A trigger's file: checked, planned, reviewed, compared and listed.

use crate::service::offered::offering;
use crate::service::offered::publish_mark;
use crate::service::offered::trigger;
use crate::support::Fixture;
use serde_json::Value;
use serde_json::json;

const FILE: &str = "tree/triggers/mark.json";

fn sound() -> Value {
    json!({"alert": {"alertname": "Marked"}, "params": {"name": "${{ alert.labels.name }}"}})
}

fn marking() -> Fixture {
    let f = offering("");
    publish_mark(&f);
    trigger(&f, "mark", "mark", sound());
    f
}

#[test]
fn a_new_one_is_valid() {
    let f = Fixture::new();
    f.cli("new trigger disk").exits(0).says("runbooks plan triggers/disk.json");
    f.cli("validate triggers/disk.json").exits(0);
    f.cli("runner list").exits(0).says("trigger");
}

#[test]
fn each_fault_is_named() {
    let f = marking();
    f.cli("validate tree").exits(0);
    for (key, value, said) in [
        ("params", json!({}), "needs `name`"),
        ("params", json!({"name": "a", "nmae": "a"}), "no parameter `nmae`"),
        ("params", json!({"name": "a/b"}), "match"),
        ("params", json!({"name": "${{ payload.name }}"}), "alert.labels.NAME"),
        ("alert", json!("Marked"), "must name a label"),
        ("params", json!({"name": "{{ $labels.name }}"}), "alert.labels.NAME"),
        ("webhook", json!({"secret": "alerts"}), "exactly one of"),
        ("cooldown", json!("soon"), "soon"),
    ] {
        let mut fields = sound();
        fields[key] = value;
        trigger(&f, "mark", "mark", fields);
        f.cli(&format!("validate {FILE}")).exits(1).says(said).says("mark.json:");
    }
    f.publish(
        "free",
        "params: {name: {type: string}}",
        &crate::service::ONE_STEP.replace("hello", "'${{ params.name }}'"),
    );
    trigger(&f, "mark", "free", sound());
    f.cli("validate tree").exits(1).says("could put anything in `name`");
    trigger(&f, "mark", "mark", sound());
    f.write("tree/triggers/other.yaml", "");
    f.cli("validate tree").exits(1).says("other.yaml is never read");
    std::fs::remove_file(f.path("tree/triggers/other.yaml")).unwrap();
    trigger(&f, "quick", "mark", sound());
    f.cli("validate tree").exits(1).says("quick");
}

#[test]
fn plan_says_what_each_alert_of_a_payload_would_start() {
    let f = marking();
    let labels = [
        json!({"alertname": "Marked", "name": "one"}),
        json!({"alertname": "Other"}),
        json!({"alertname": "Marked", "name": "-x"}),
    ];
    let alerts = labels.map(|labels| json!({"status": "firing", "labels": labels}));
    let plan = |alerts: &[Value]| {
        f.write("sample.json", json!({"alerts": alerts}).to_string());
        f.cli(&format!("plan {FILE} --payload sample.json"))
    };
    plan(&alerts[..2])
        .exits(0)
        .says("would start acme/mark@1.0.0 name=one")
        .says("touch -- one")
        .says("not `Other`");
    plan(&alerts).exits(3).says("could pass for an option");
    f.cli(&format!("plan {FILE}")).exits(2).says("--payload FILE");
    trigger(&f, "hook", "quick", json!({"webhook": {"secret": "nope"}}));
    f.cli("plan tree/triggers/hook.json").exits(3).says("no secret `nope`");
    f.policy(crate::service::POLICY);
    plan(&alerts[..1]).exits(3).says("offer").says("takes no alerts");
    assert_eq!(f.cli("runs --json").json(), json!([]));
}

#[test]
fn a_change_voids_its_review_and_leads_its_diff() {
    let f = marking();
    let review = || {
        f.cli("runner list --catalog tree --json")
            .json()
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == "mark")
            .unwrap()["review"]
            .clone()
    };
    f.cli(&format!("review {FILE} --as dana")).exits(0);
    assert_eq!(review(), "passed");
    f.command("").within("cp -R tree before").output().exits(0);
    f.edit(FILE, "\"Marked\"", "[\"Marked\", \"Anything\"]");
    assert_eq!(review(), "void");
    f.cli("diff before tree --exit-code").exits(1).says("triggers/mark").says("Anything");
    f.cli("search Anything --catalog before").never_says("triggers/mark");
    f.cli("search Marked --catalog before").says("triggers/mark");
}
