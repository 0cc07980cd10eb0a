//! `/api/v1`: who gets in, what they may do, and what they are told.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::alerts::{alert, deliver, run_of};
use super::offered::{offering, trigger};
use super::{GATED, ONE_STEP, POLICY, Request, Served, declare, fleet, runner};
use crate::support::{Postgres, wait_for};

fn approval(gate: &str) -> Value {
    json!({"gate": gate, "decision": "approve"})
}

/// Each event's fields, as a JSON object.
fn events(request: Request) -> impl Iterator<Item = Value> {
    let mut lines = BufReader::new(request.open()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains(" 200 "));
    let block = move || {
        let mut event = json!({});
        loop {
            match lines.next()?.split_once(": ") {
                Some(("data", data)) => event["data"] = serde_json::from_str(data).unwrap(),
                Some((name, value)) => event[name] = value.into(),
                None => return Some(event),
            }
        }
    };
    std::iter::from_fn(block).filter(|event| event.get("data").is_some())
}

#[test]
fn nothing_opens_without_a_good_token() {
    let f = fleet();
    let served = Served::start(&f);
    let hint = "runbooks token create YOUR-NAME --role operate,approve";
    assert!(served.log().contains(hint) && served.log().contains(&served.url("/console/")));
    let dana = served.token_for("dana", "view");
    for (path, status) in
        [("/runs", 200), ("/openapi.json", 200), ("/nothing", 404), ("/", 404), ("", 404)]
    {
        served.api(&dana, "GET", path).send().is(status);
        served.api("rbk_made-up", "GET", path).send().fails(401, "unauthorized");
        let bare = served.request("GET", &format!("/api/v1{path}")).send().is(401);
        assert_eq!(bare.header("www-authenticate"), Some("Bearer"));
    }
    served.request("DELETE", "/api/v1/runs").send().is(401);

    let listed = f.cli("token list --json").exits(0).never_says(&dana).json();
    f.cli(&format!("token revoke {}", listed[1]["id"].as_str().unwrap())).exits(0);
    served.api(&dana, "GET", "/me").send().is(401);
    f.cli("token revoke dana").exits(1);
    f.cli("token list").exits(0).says("revoked");
    for file in ["journal.db", "journal.db-wal"] {
        let stored = std::fs::read(f.home().join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains(&dana));
    }

    let brief = |life| served.token_for(&format!("brief --expires {life}"), "view");
    served.api(&brief("1h"), "GET", "/me").send().is(200);
    served.api(&brief("1ms"), "GET", "/me").send().is(401);
    drop(served);
    assert!(!Served::start(&f).log().contains(hint));
}

#[test]
fn operating_and_approving_are_separate_roles() {
    let f = fleet();
    let served = Served::start(&f);
    let run = served.trigger("gated");
    let gate = approval(&served.gate(&run));
    let [view, operate, approve] =
        ["view", "operate", "approve"].map(|role| served.token_for(role, role));
    let post = |token, path: &str, body: &Value| served.api(token, "POST", path).json(body).send();
    let operations = ["runners/quick/runs", "runners/quick/stop", "runners/quick/start"]
        .map(|path| format!("/{path}"));
    for path in
        operations.iter().chain(&["abort", "resume"].map(|verb| format!("/runs/{run}/{verb}")))
    {
        post(&view, path, &json!({})).fails(403, "forbidden");
        post(&approve, path, &json!({})).fails(403, "forbidden");
    }
    assert_eq!(operations.map(|path| post(&operate, &path, &json!({})).status), [201, 200, 200]);
    let decisions = format!("/runs/{run}/decisions");
    post(&view, &decisions, &gate).fails(403, "forbidden");
    post(&operate, &decisions, &gate).fails(403, "forbidden");
    post(&approve, &decisions, &gate).is(200);
    let report = served.wait_until(&run, "ended");
    assert_eq!(report["outcome"], "success");
    assert_eq!(
        [&report["approvals"][0]["by"], &report["approvals"][0]["strength"]],
        ["approve", "console"]
    );
}

#[test]
fn a_decision_lands_only_on_the_gate_it_names_and_two_people_means_two() {
    let f = fleet();
    f.policy(&format!("{POLICY}approval: {{two_person: true}}"));
    let again = "\n- {id: first, risk: irreversible, requires_approval: true, capabilities: [cli:echo], run: [echo, a]}";
    runner(&f, "twice", &format!("{again}{GATED}"), json!({}));
    let served = Served::start(&f);
    let (run, dana) = (served.trigger("twice"), served.token_for("dana", "approve"));
    let (first, path) = (served.gate(&run), format!("/runs/{run}/decisions"));
    let as_dana = |body: Value| served.api(&dana, "POST", &path).json(&body).send();
    served.post(&path, approval(&first)).fails(403, "own-run");
    served
        .post(&path, json!({"gate": first, "decision": "approve", "by": "dana"}))
        .fails(400, "invalid");
    as_dana(json!({"decision": "approve"})).fails(400, "invalid");
    as_dana(json!({"gate": first, "decision": "report", "outcome": "success"}))
        .fails(400, "invalid");
    as_dana(approval(&first)).is(200);

    let second = served.gate(&run);
    as_dana(approval(&first)).fails(409, "wrong-gate");
    assert_eq!(served.get("/gates").json()["gates"][0]["gate"]["digest"], second);
    as_dana(json!({"gate": second, "decision": "deny", "reason": "no"})).is(200);
    assert_eq!(served.wait_until(&run, "ended")["writes"].as_array().unwrap().len(), 1);
}

#[test]
fn a_key_starts_one_run_and_pages_hold_each_run_once() {
    let f = fleet();
    f.publish(
        "named",
        "params: {who: {type: string}}",
        &ONE_STEP.replace("hello", "'${{ params.who }}'"),
    );
    declare(&f, "named", json!({}));
    let served = Served::start(&f);
    let keyed = |body: Value| {
        served
            .api(&served.token, "POST", "/runners/named/runs")
            .header("idempotency-key", "k")
            .json(&body)
            .send()
    };
    assert_eq!(
        keyed(json!({})).fails(422, "refused").json()["refusals"][0]["code"],
        "parameter-missing"
    );
    let first = keyed(json!({"params": {"who": "world"}})).is(201).json();
    assert_eq!(keyed(json!({})).is(200).json(), json!({"run": first["run"], "duplicate": true}));
    let named = first["run"].as_str().unwrap();
    served.wait_until(named, "ended");
    assert_eq!(
        served.get(&format!("/runs/{named}/output")).json()["outputs"][0]["stdout"],
        "world\n"
    );

    let started: Vec<String> = (0..4).map(|_| served.trigger("quick")).collect();
    let page = served.get("/runs?runner=quick&limit=2").is(200).json();
    served.trigger("quick");
    let last = served
        .get(&format!("/runs?runner=quick&limit=2&after={}", page["next"].as_str().unwrap()))
        .json();
    let listed = [&page, &last].into_iter().flat_map(|page| page["runs"].as_array().unwrap());
    assert_eq!(Vec::from_iter(listed.rev().map(|run| run["run"].as_str().unwrap())), started);
    assert_eq!(last["next"], Value::Null);
    for query in ["limit=0", "limit=1001", "after=x", "state=odd", "colour=red"] {
        served.get(&format!("/runs?{query}")).fails(400, "invalid");
    }
    served.post("/runners/quikc/stop", json!({})).fails(404, "not-found");
}

#[test]
fn events_cross_nodes_resume_and_end_with_their_token() {
    let (f, postgres) = (fleet(), Postgres::start());
    let node = |flags| Served::with(&f, Some(&postgres.url()), |serve| serve.args(flags));
    let (working, watching) = (node(""), node("--workers 0"));
    let dana = working.token_for("dana", "view");
    let mut all = events(watching.api(&dana, "GET", "/events"));
    let run = working.trigger("gated");
    let waiting = all.find(|event| event["data"]["state"] == "waiting").unwrap();
    assert_eq!(watching.get("/gates").json()["gates"][0]["run"], run);

    let path = format!("/runs/{run}/events");
    let opened = events(watching.api(&dana, "GET", &path))
        .find(|event| event["data"]["event"]["type"] == "gate_opened");
    let seen = opened.unwrap()["id"].as_str().unwrap().to_owned();
    watching
        .post(
            &format!("/runs/{run}/decisions"),
            approval(waiting["data"]["gate"].as_str().unwrap()),
        )
        .is(200);
    let rest: Vec<Value> =
        events(working.api(&dana, "GET", &path).header("last-event-id", &seen)).collect();
    assert_eq!(rest[0]["data"]["event"]["type"], "decided");
    assert_eq!(rest.last().unwrap()["data"]["outcome"], "success");

    let resumed = working
        .api(&dana, "GET", "/events")
        .header("last-event-id", waiting["id"].as_str().unwrap());
    assert_eq!(events(resumed).next().unwrap()["data"]["state"], "ended");
    assert!(all.any(|event| event["data"]["state"] == "ended"));
    working.local("token revoke dana").output().exits(0);
    assert_eq!(all.next(), None);
}

/// Checks each reply against its schema, in which a field that is not described is an error.
const CHECK: &str = r#"
import json, jsonschema
document, replies = json.load(open("openapi.json")), json.load(open("replies.json"))
def close(node):
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
        close(child)
    if isinstance(node, dict) and "properties" in node:
        node.setdefault("additionalProperties", False)
close(document)
for schema in document["components"]["schemas"].values():
    jsonschema.Draft202012Validator.check_schema(schema)
for path, method, status, reply in replies:
    responses = document["paths"][path][method]["responses"]
    response = document["components"]["responses"]["Fault"] if status >= 400 else responses[str(status)]
    schema = response["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": document["components"]}).validate(reply)
"#;

#[test]
fn the_openapi_document_describes_every_route_and_reply() {
    let f = offering("");
    trigger(&f, "on-alert", "gated", json!({"alert": {"alertname": "Full"}, "cooldown": "1m"}));
    let served = Served::start(&f);
    deliver(&served, &[alert("Full", json!({}))]);
    let (open, done) = (run_of(&served, "Full"), served.trigger("gated"));
    let decision = approval(&served.gate(&done));
    served.gate(&open);
    let document = served.get("/openapi.json").is(200).json();
    let mut replies = Vec::new();
    let mut ask = |method: &str, route: &str, name: &str, body: &Value, status| {
        let path = route.replace("{run}", name).replace("{runner}", name);
        let reply =
            served.api(&served.token, &method.to_uppercase(), &path).json(body).send().is(status);
        replies.push(json!([route, method, status, reply.json()]));
    };
    let none = json!({});
    ask("post", "/runs/{run}/decisions", &done, &decision, 200);
    wait_for("the run to end", || served.get(&format!("/runs/{done}")).json()["state"] == "ended");
    ask("post", "/runs/{run}/resume", &done, &none, 409);
    ask("post", "/runs/{run}/undo", &done, &none, 409);
    ask("post", "/runners/{runner}/runs", "quick", &none, 201);
    ask("post", "/runs", "", &json!({"ref": "acme/quick@1.0.0"}), 201);
    ask("post", "/runners/{runner}/stop", "quick", &none, 200);
    ask("post", "/runners/{runner}/runs", "quick", &none, 422);
    let paths = document["paths"].as_object().unwrap();
    let reads =
        paths.iter().filter(|(route, item)| item["get"].is_object() && !route.ends_with("/events"));
    for (route, _) in reads {
        let names = if route.contains("{run}") { [&*done, &open] } else { ["quick", "gated"] };
        // A kept file is no JSON, and these runs have none.
        let status = if route.ends_with("{path}") { 404 } else { 200 };
        names.iter().for_each(|name| ask("get", route, name, &none, status));
    }
    ask("post", "/runners/{runner}/start", "quick", &none, 200);
    ask("post", "/runs/{run}/abort", &open, &none, 200);
    for (route, item) in paths.iter().filter(|(route, _)| !route.ends_with("/events")) {
        assert!(replies.iter().any(|reply| reply[0] == *route), "{route} was not tried");
        let other = if item["get"].is_object() { "PUT" } else { "GET" };
        served
            .api(&served.token, other, &route.replace(['{', '}'], ""))
            .send()
            .fails(405, "method");
    }

    // A router cannot be asked for its routes, so they are read where they are declared.
    let source = include_str!("../../../../fleet/src/api.rs");
    let routes = source.split(".route(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let mut routes = Vec::from_iter(routes.map(|route| route.replace("{*", "{")));
    let mut described = Vec::from_iter(paths.keys().map(String::as_str));
    routes.sort_unstable();
    described.sort_unstable();
    assert_eq!(routes, described);

    f.write("openapi.json", document.to_string());
    f.write("replies.json", json!(replies).to_string());
    f.write("check.py", CHECK);
    f.command("").within("python3 check.py").output().exits(0);
}
