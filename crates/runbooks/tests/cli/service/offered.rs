//! The runbooks that the policy offers: who may start and approve them, and from where.

use super::POLICY;
use super::Served;
use super::Tab;
use super::console::tab::field;
use super::console::tab::has;
use super::console::tab::in_chromium;
use super::fleet;
use crate::support::Fixture;
use serde_json::Value;
use serde_json::json;

pub(crate) const SECRET: &str = "dummy-alerts-secret";

/// A [`fleet`] that takes alerts and offers `acme/*`, with more `terms` in that entry.
pub(crate) fn offering(terms: &str) -> Fixture {
    let f = fleet();
    offer(&f, terms);
    f
}

pub(crate) fn offer(f: &Fixture, terms: &str) {
    let secret = f.write("alerts.secret", SECRET);
    f.policy(&format!(
        "{POLICY}secrets: {{alerts: {{file: {secret:?}}}}}
service: {{alerts: alerts, runbooks: [{{match: 'acme/*', {terms}}}]}}"
    ));
}

/// Declares a trigger of `acme/SLUG@1.0.0`.
pub(crate) fn trigger(f: &Fixture, name: &str, slug: &str, mut fields: Value) {
    let least = json!({"name": name, "runbook": format!("acme/{slug}@1.0.0"), "owners": [{"team": "test"}]});
    fields.as_object_mut().unwrap().extend(least.as_object().unwrap().clone());
    f.write(&format!("tree/triggers/{name}.json"), format!("{fields:#}"));
}

/// `acme/mark`, which makes the file `marks/NAME` behind a gate.
pub(crate) fn publish_mark(f: &Fixture) {
    f.write("marks/.keep", "");
    let steps = format!(
        "
- {{id: mark, risk: reversible, requires_approval: true, capabilities: [cli:touch], cwd: {:?},
   run: [touch, --, '${{{{ params.name }}}}']}}
- {{id: done, end: success, body: It is marked.}}",
        f.path("marks")
    );
    f.publish("mark", "params: {name: {type: string, pattern: '[^/]{1,80}'}}", &steps);
}

impl Served<'_> {
    #[track_caller]
    pub(crate) fn start_runbook(&self, slug: &str) -> String {
        let started =
            self.post("/runs", json!({"ref": format!("acme/{slug}@1.0.0")})).is(201).json();
        started["run"].as_str().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn approve(&self, run: &str) {
        self.post(
            &format!("/runs/{run}/decisions"),
            json!({"gate": self.gate(run), "decision": "approve"}),
        )
        .is(200);
    }
}

#[test]
fn nothing_runs_until_the_policy_offers_it_as_the_refusal_says() {
    let f = fleet();
    let served = Served::start(&f);
    let refusal =
        |body: Value| served.post("/runs", body).fails(422, "refused").json()["refusals"][0].take();
    let unoffered = refusal(json!({"ref": "acme/quick@1.0.0"}));
    assert_eq!(
        (&unoffered["code"], &served.get("/runbooks").json()["runbooks"]),
        (&json!("not-offered"), &json!([]))
    );
    let entry =
        unoffered["fix"].as_str().unwrap().split('`').find(|it| it.starts_with('{')).unwrap();
    f.policy(&format!("{POLICY}service: {{runbooks: [{entry}]}}"));
    let report = served.wait_until(&served.start_runbook("quick"), "ended");
    assert_eq!(
        [&report["outcome"], &report["profile"], &report["operator"]],
        ["success", "P3", "olive"]
    );
    assert_eq!(served.get("/runbooks?q=quick").json()["runbooks"][0]["ref"], "acme/quick@1.0.0");

    assert_eq!(refusal(json!({"ref": "acme/gated@1.0.0"}))["code"], "not-offered");
    assert_eq!(refusal(json!({"ref": "acme/quick"}))["fix"], "write `acme/quick@1.0.0`");
    assert_eq!(
        refusal(json!({"ref": "acme/quick@1.0.0", "expect_hash": format!("sha256:{:064}", 0)}))["code"],
        "hash-mismatch"
    );
    assert_eq!(
        refusal(json!({"ref": f.path("tree/runbooks/acme/quick/runbook.yaml")}))["code"],
        "unpinned"
    );
    served
        .post("/runs", json!({"ref": "acme/quick@1.0.0", "allow": ["cli:rm"]}))
        .fails(400, "invalid");
    f.policy(&format!("service: {{runbooks: [{entry}]}}"));
    assert_eq!(refusal(json!({"ref": "acme/quick@1.0.0"}))["code"], "capability-missing");
}

#[test]
fn its_steps_are_confined_and_cannot_read_the_services_secrets() {
    let f = offering("");
    let reads = |file: &str| {
        format!("\n- {{id: read, risk: read-only, capabilities: [cli:cat], run: [cat, {:?}], on_failure: lost}}
- {{id: done, end: success}}\n- {{id: lost, end: failed}}", f.path(file))
    };
    f.write("plain", "plain");
    f.publish("plain", "", &reads("plain"));
    f.publish("secret", "", &reads("alerts.secret"));
    let served = Served::start(&f);
    let outcome = |slug| served.wait_until(&served.start_runbook(slug), "ended")["outcome"].take();
    assert_eq!(["plain", "secret"].map(outcome), ["success", "failed"]);
}

#[test]
fn start_and_approve_narrow_the_roles() {
    let f = offering("start: [olive, viewer], approve: [dana]");
    trigger(&f, "by-hook", "gated", json!({"webhook": {"secret": "alerts"}}));
    let served = Served::start(&f);
    let [dana, viewer] = [("dana", "operate,approve"), ("viewer", "view")]
        .map(|(name, roles)| served.token_for(name, roles));
    let post =
        |token: &str, path: &str, body: &Value| served.api(token, "POST", path).json(body).send();
    for token in [&dana, &viewer] {
        post(token, "/runs", &json!({"ref": "acme/gated@1.0.0"})).fails(403, "forbidden");
        post(token, "/runners/by-hook/runs", &json!({})).fails(403, "forbidden");
    }
    let run = served.start_runbook("gated");
    let (path, yes) = (
        format!("/runs/{run}/decisions"),
        json!({"gate": served.gate(&run), "decision": "approve"}),
    );
    has(&post(&served.token, &path, &yes).fails(403, "forbidden").body, "dana");
    post(&dana, &format!("/runs/{run}/abort"), &json!({})).fails(403, "forbidden");
    let tab = Tab::sign_in(&served, &served.token);
    assert!(!tab.page(&format!("runs/{run}")).contains("Approve and run"));
    has(&Tab::sign_in(&served, &dana).page(&format!("runs/{run}")), "Approve and run");
    post(&dana, &path, &yes).is(200);
    assert_eq!(served.wait_until(&run, "ended")["outcome"], "success");
}

#[test]
fn a_run_cannot_be_approved_once_it_is_no_longer_offered() {
    let f = offering("");
    publish_mark(&f);
    let served = Served::start(&f);
    let start = |name: &str| {
        let started = served
            .post("/runs", json!({"ref": "acme/mark@1.0.0", "params": {"name": name}}))
            .is(201)
            .json();
        started["run"].as_str().unwrap().to_owned()
    };
    let [kept, lost] = ["kept", "lost"].map(start);
    served.approve(&kept);
    served.wait_until(&kept, "ended");
    let yes = json!({"gate": served.gate(&lost), "decision": "approve"});
    f.policy(POLICY);
    served.post(&format!("/runs/{lost}/decisions"), yes).fails(409, "revoked");
    assert_eq!([f.has("marks/kept"), f.has("marks/lost")], [true, false]);
}

#[test]
fn run_goes_to_the_service_only_by_its_flag() {
    let f = offering("");
    publish_mark(&f);
    let served = Served::start(&f);
    let local = f
        .command("run acme/quick@1.0.0 --catalog tree --json")
        .env("RUNBOOKS_SERVER", served.url(""));
    local.output().exits(0).reports("/trigger", Value::Null);
    served
        .remote(&served.token, "run acme/quick@1.0.0 --json")
        .output()
        .exits(0)
        .says("hello")
        .reports("/trigger", "manual");
    served
        .remote(&served.token, "run acme/quick@1.0.0 --allow cli:rm")
        .output()
        .exits(2)
        .says("its own policy");

    let mut terminal = served.remote(&served.token, "run mark").on_terminal();
    terminal
        .expect("acme/mark@1.0.0")
        .expect("to run it")
        .enter("1")
        .expect("name")
        .enter("a")
        .expect("Type \"mark\"")
        .enter("mark");
    terminal.finish().exits(0);
    assert!(f.has("marks/a"));
    served
        .remote(&served.token, "run mark")
        .output()
        .exits(3)
        .says("acme/mark@1.0.0 --param name= --server");
    let mut terminal =
        served.remote(&served.token_for("bot", "operate"), "run acme/gated@1.0.0").on_terminal();
    terminal
        .expect("cannot decide this")
        .ctrl_c()
        .expect("goes on at the service")
        .finish()
        .exits(4);
}

#[test]
fn runs_are_filtered_and_say_why_they_ended_and_offer_their_files() {
    let f = offering("");
    let served = Served::start(&f);
    let (tab, dana) = (Tab::sign_in(&served, &served.token), served.token_for("dana", "operate"));
    served.remote(&dana, "run acme/quick@1.0.0").output().exits(0);
    let [key, hash] = ["key", "hash"].map(|name| field(&tab.page("runbooks/acme/gated"), name));
    let press = || {
        tab.fill("runbooks/acme/gated@1.0.0/run", &[("key", &key), ("hash", &hash)])
            .send()
            .is(303)
            .header("location")
            .unwrap()
            .to_owned()
    };
    let page = press();
    assert_eq!(press(), page);
    let page = page.strip_prefix("/console/").unwrap();
    tab.decide(page, &[("answer", "deny"), ("reason", "not <today>")]).is(303);
    has(&tab.page("runs"), "not &#60;today&#62;");

    let day = |hours| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours))
            .strftime("%F")
            .to_string()
    };
    let [before, today, after] = [-24, 0, 24].map(day);
    for (query, expected) in [
        ("outcome=success".into(), [true, false]),
        ("runbook=acme/gated".into(), [false, true]),
        ("person=dana".into(), [true, false]),
        (format!("from={before}&to={today}"), [true, true]),
        (format!("from={after}"), [false, false]),
    ] {
        let listed = tab.page(&format!("runs?{query}"));
        assert_eq!(
            ["acme/quick@", "acme/gated@"].map(|it| listed.contains(it)),
            expected,
            "{query}"
        );
    }
    tab.get("runs?from=yesterday").is(400);

    has(&tab.page(&format!("{page}/timeline.md")), "olive");
    f.write("receipt.json", tab.page(&format!("{page}/receipt.json")));
    f.cli("verify receipt.json").exits(0);
    served.request("GET", &format!("/console/{page}/receipt.json")).send().is(401);
}

#[test]
#[ignore = "needs Chromium"]
fn the_site_leads_to_a_run_form_and_back() {
    let f = offering("");
    publish_mark(&f);
    in_chromium(&Served::start(&f), "offered");
    assert!(f.has("marks/it's here"));
}
