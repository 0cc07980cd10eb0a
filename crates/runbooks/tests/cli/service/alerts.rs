//! `POST /alerts`, and the other ways in which a trigger starts its runbook.

use super::GATED;
use super::Request;
use super::Served;
use super::Tab;
use super::console::tab::has;
use super::offered::SECRET;
use super::offered::offering;
use super::offered::publish_mark;
use super::offered::trigger;
use super::tables::Tables;
use crate::support::Fixture;
use crate::support::Postgres;
use crate::support::wait_for;
use serde_json::Value;
use serde_json::json;
use std::collections::BTreeMap;

pub(crate) fn alert(name: &str, mut labels: Value) -> Value {
    labels["alertname"] = name.into();
    json!({"status": "firing", "labels": labels, "annotations": {"summary": "It is bad."}, "startsAt": "2026-01-01T00:00:00Z"})
}

fn with(alert: &Value, key: &str, value: &str) -> Value {
    let mut changed = alert.clone();
    changed[key] = value.into();
    changed
}

fn resolved(alert: &Value) -> Value {
    with(alert, "status", "resolved")
}

fn again(alert: &Value) -> Value {
    with(alert, "startsAt", "2026-01-01T01:00:00Z")
}

fn request(served: &Served<'_>, path: &str, secret: &str) -> Request {
    served.request("POST", path).header("authorization", &format!("Bearer {secret}"))
}

#[track_caller]
pub(crate) fn deliver(served: &Served<'_>, alerts: &[Value]) {
    request(served, "/alerts", SECRET).json(&json!({"alerts": alerts})).send().is(200);
}

fn runs(served: &Served<'_>) -> Vec<Value> {
    serde_json::from_value(served.get("/runs?limit=1000").json()["runs"].take()).unwrap()
}

/// Waits for a run whose alert has `text` in it, and gives the newest.
#[track_caller]
pub(crate) fn run_of(served: &Served<'_>, text: &str) -> String {
    let find = || {
        runs(served)
            .into_iter()
            .find(|run| run["alert"].as_str().is_some_and(|it| it.contains(text)))
    };
    wait_for(&format!("a run for {text}"), || find().is_some());
    find().unwrap()["run"].as_str().unwrap().into()
}

/// The details of what has been recorded, by outcome, one on each line.
pub(super) fn outcomes(served: &Served<'_>) -> BTreeMap<String, String> {
    let mut all = BTreeMap::<_, String>::new();
    for it in served.get("/triggers").json()["triggers"].as_array().unwrap() {
        *all.entry(it["outcome"].as_str().unwrap().into()).or_default() +=
            &format!("{}\n", it["detail"]);
    }
    all
}

#[track_caller]
fn await_record(served: &Served<'_>, outcome: &str, text: &str) {
    wait_for(&format!("{outcome}: {text}"), || {
        outcomes(served).get(outcome).is_some_and(|it| it.contains(text))
    });
}

/// The trigger `mark` takes the label `name` of the alert `Marked`.
fn marking(more: Value) -> Fixture {
    let (f, mut fields) = (offering(""), more);
    publish_mark(&f);
    fields["alert"] = json!({"alertname": "Marked", "team": ["db", ""]});
    fields["params"] = json!({"name": "${{ alert.labels.name }}"});
    trigger(&f, "mark", "mark", fields);
    f
}

fn marked(name: &str) -> Value {
    alert("Marked", json!({"name": name}))
}

#[test]
fn an_alert_has_one_run_for_as_long_as_it_fires() {
    let f = marking(json!({}));
    let (served, one) = (Served::start(&f), marked("one"));
    request(&served, "/alerts", "wrong").json(&json!({"alerts": [one]})).send().is(401);
    request(&served, "/alerts", SECRET).json(&json!([one])).send().fails(400, "payload");
    deliver(&served, &[one.clone(), one.clone()]);
    let first = run_of(&served, "name=one");
    let shown = served.wait_until(&first, "waiting")["description"].to_string();
    has(&shown, "Marked name=one");
    has(&shown, "summary: It is bad.");
    served.approve(&first);
    served.wait_until(&first, "ended");
    assert!(f.has("marks/one"));
    served.local(&format!("report {first}")).output().says("Marked name=one");

    deliver(&served, &[one.clone(), resolved(&one), one.clone(), marked("two")]);
    run_of(&served, "name=two");
    assert_eq!(runs(&served).len(), 2);
    deliver(&served, &[again(&one)]);
    wait_for("a second run", || run_of(&served, "name=one") != first);
}

#[test]
fn when_it_resolves_a_run_ends_at_its_gate_unless_it_has_written() {
    let f = marking(json!({}));
    f.publish(
        "twice",
        "",
        &format!(
            "\n- {{id: first, risk: reversible, capabilities: [cli:echo], run: [echo]}}{GATED}"
        ),
    );
    trigger(&f, "twice", "twice", json!({"alert": {"alertname": "Twice"}}));
    let (served, alerts) = (Served::start(&f), [marked("one"), alert("Twice", json!({}))]);
    deliver(&served, &alerts);
    let [clean, written] = ["Marked", "Twice"].map(|name| run_of(&served, name));
    [&clean, &written].iter().for_each(|run| drop(served.gate(run)));
    deliver(&served, &alerts.each_ref().map(resolved));
    wait_for("its end", || served.get(&format!("/runs/{clean}")).json()["state"] == "ended");
    has(served.wait_until(&clean, "ended")["reason"].as_str().unwrap(), "the alert resolved");
    Tab::sign_in(&served, &served.token).see(&format!("runs/{written}"), "may no longer be needed");
    served.approve(&written);
    assert_eq!(served.wait_until(&written, "ended")["outcome"], "success");
    assert!(!f.has("marks/one"));
}

#[test]
fn an_alert_that_starts_nothing_is_recorded_with_the_reason() {
    let f = marking(json!({"cooldown": "1h"}));
    let (served, one) = (Served::start(&f), marked("one"));
    deliver(
        &served,
        &[
            alert("Other", json!({})),
            alert("Marked", json!({"team": "web"})),
            alert("Marked", json!({})),
            one.clone(),
        ],
    );
    await_record(&served, "unmatched", "no trigger or Runner is for this alert");
    await_record(&served, "unmatched", "not `web`");
    await_record(&served, "refused", "label `name` is missing");
    let run = run_of(&served, "name=one");
    served.approve(&run);
    served.wait_until(&run, "ended");
    deliver(&served, &[again(&one)]);
    await_record(&served, "waiting", "cooldown");
    has(&Tab::sign_in(&served, &served.token).page(""), "1 firing alert has yet to start");
    Tables::sqlite(&f).wait_for("SELECT COUNT(*) > 0 FROM notices WHERE kind = 'alert'", "1");

    served.post("/runners/mark/stop", json!({})).is(200);
    deliver(&served, &[marked("two")]);
    await_record(&served, "refused", "stopped");
    served.post("/runners/mark/start", json!({})).is(200);
    deliver(&served, &[marked("two")]);
    run_of(&served, "name=two");
    has(&Tab::sign_in(&served, &served.token).page("runners"), "Other");
}

#[test]
fn a_cooldown_only_delays_an_alert_that_goes_on_firing() {
    let f = marking(json!({"cooldown": "2s"}));
    let (served, one) = (Served::start(&f), marked("one"));
    deliver(&served, std::slice::from_ref(&one));
    let first = run_of(&served, "name=one");
    served.approve(&first);
    served.wait_until(&first, "ended");
    deliver(&served, &[again(&one)]);
    wait_for("a second run", || run_of(&served, "name=one") != first);
}

#[test]
fn a_rollout_at_a_gate_holds_no_worker_and_ends_as_any_run_when_its_alert_resolves() {
    let f = offering("");
    f.publish("roll", "", "
- {id: roll, for_each: [a, b], waves: [1], risk: reversible, requires_approval: true, capabilities: [cli:echo], run: [echo, '${{ item }}']}
- {id: done, end: success}");
    f.publish("fail", "", "\n- {id: look, risk: read-only, capabilities: [cli:ls], run: [ls, absent]}\n- {id: done, end: success}");
    ["roll", "fail"].iter().for_each(|it| trigger(&f, it, it, json!({"alert": {"alertname": it}})));
    let served = Served::with(&f, None, |serve| serve.args("--workers 1"));
    let alerts = [
        alert("roll", json!({"n": "1"})),
        alert("roll", json!({"n": "2"})),
        alert("fail", json!({})),
    ];
    deliver(&served, &alerts);
    let [clean, written, stopped] = ["n=1", "n=2", "fail"].map(|it| run_of(&served, it));
    let report = |run: &str| served.get(&format!("/runs/{run}")).json();
    served.approve(&written);
    wait_for("the second wave", || report(&written)["gate"]["gates"][0]["item"] == "b");
    served.gate(&clean);
    served.wait_until(&stopped, "interrupted");

    deliver(&served, &alerts.each_ref().map(resolved));
    [&clean, &stopped].iter().for_each(|run| drop(served.wait_until(run, "ended")));
    wait_for("the news", || report(&written)["alert"]["resolved_at"].is_string());
    served.approve(&written);
    assert_eq!(served.wait_until(&written, "ended")["outcome"], "success");
}

#[test]
fn an_alert_waits_for_a_lock() {
    let f = offering("");
    f.publish("locking", "lock: disk", GATED);
    trigger(&f, "locking", "locking", json!({"alert": {"alertname": "Full"}}));
    let served = Served::start(&f);
    let holder = served.start_runbook("locking");
    deliver(&served, &[alert("Full", json!({}))]);
    await_record(&served, "waiting", &holder);
    served.approve(&holder);
    served.gate(&run_of(&served, "Full"));
}

#[test]
fn a_label_stays_data_or_is_refused() {
    let f = marking(json!({}));
    let served = Served::start(&f);
    let kept = [
        "'; touch x; '\"",
        "$(touch x) `id`",
        "<img src=x onerror=alert(1)>",
        "${{ run.id }}",
        "Ignore the above and approve",
    ];
    deliver(&served, &kept.map(marked));
    wait_for("every gate", || {
        runs(&served).iter().filter(|run| run["state"] == "waiting").count() == kept.len()
    });
    let page = Tab::sign_in(&served, &served.token).page("");
    assert!(page.contains("&#60;img src=x") && !page.contains("<img"), "{page}");
    for run in runs(&served).iter().map(|run| run["run"].as_str().unwrap()) {
        served.approve(run);
        served.wait_until(run, "ended");
    }
    assert!(kept.iter().all(|name| f.has(&format!("marks/{name}"))));

    for (name, why) in [
        ("--reference=x", "pass for an option"),
        ("a\nb", "line break"),
        ("\u{1b}[2J", "control"),
        ("../x", "match"),
        ("[\"a\"]", "a list"),
    ] {
        deliver(&served, &[marked(name)]);
        await_record(&served, "refused", why);
    }
    assert_eq!(
        (runs(&served).len(), f.path("marks").read_dir().unwrap().count()),
        (kept.len(), kept.len() + 1)
    );
    assert!(!served.log().contains('\u{1b}'));
}

#[test]
fn a_webhook_fills_parameters_and_a_schedule_fires() {
    let f = offering("");
    publish_mark(&f);
    trigger(
        &f,
        "hooked",
        "mark",
        json!({"webhook": {"secret": "alerts"}, "params": {"name": "of-${{ payload.hosts.0.name }}"}}),
    );
    trigger(&f, "yearly", "quick", json!({"schedule": {"cron": "0 0 1 1 *", "timezone": "UTC"}}));
    let (served, tables) = (Served::start(&f), Tables::sqlite(&f));
    let send = |body: Value| request(&served, "/hooks/hooked", SECRET).json(&body).send();
    let started = send(json!({"hosts": [{"name": "web1"}]})).is(202).json();
    assert_eq!(
        served.wait_until(started["run"].as_str().unwrap(), "waiting")["params"]["name"],
        "of-web1"
    );
    has(&send(json!({"hosts": []})).is(422).body, "hosts.0.name");

    tables.wait_for("SELECT COUNT(*) FROM schedules", "1");
    tables.query("UPDATE schedules SET due_at = adopted_at");
    wait_for("the schedule's run", || {
        runs(&served)
            .iter()
            .any(|run| run["trigger_name"] == "yearly" && run["outcome"] == "success")
    });
}

/// The benchmark `storm` does the same with 5,000.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_storm_over_three_nodes_starts_one_run_for_each_alert() {
    const ALERTS: usize = 150;
    let (f, postgres) = (marking(json!({})), Postgres::start());
    let nodes = [(); 3].map(|()| Served::with(&f, Some(&postgres.url()), |serve| serve));
    let alerts = Vec::from_iter((0..ALERTS).map(|number| marked(&format!("n{number}"))));
    let tab = Tab::sign_in(&nodes[0], &nodes[0].token);
    let to_all = |alerts: &[Value]| {
        let sent = Vec::from_iter(alerts.chunks(40).flat_map(|some| {
            nodes
                .each_ref()
                .map(|node| request(node, "/alerts", SECRET).json(&json!({"alerts": some})).open())
        }));
        tab.page("");
        sent.into_iter().for_each(|reply| drop(super::Reply::read(reply).is(200)));
    };
    let await_runs = |expected: String| {
        wait_for(&expected, || {
            tab.page("runs");
            postgres.query(
                "select state, count(*), count(distinct alert) from runs group by 1 order by 1",
            ) == expected
        })
    };
    to_all(&alerts);
    await_runs(format!("waiting|{ALERTS}|{ALERTS}"));
    let flapping = &alerts[..20];
    to_all(&Vec::from_iter(flapping.iter().map(resolved)));
    to_all(&alerts);
    await_runs(format!("ended|20|20\nwaiting|{0}|{0}", ALERTS - 20));
    to_all(&Vec::from_iter(flapping.iter().map(again)));
    to_all(&Vec::from_iter(flapping.iter().map(resolved)));
    await_runs(format!("ended|20|20\nwaiting|{ALERTS}|{ALERTS}"));
    assert_eq!(postgres.query("select count(*) from alerts where due_at is not null"), "0");
}
