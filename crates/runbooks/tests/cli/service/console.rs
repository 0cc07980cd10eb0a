//! The console, without scripts and in Chromium.

mod forms;
mod guards;
pub(super) mod tab;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::tables::Tables;
use super::{GATED, POLICY, Served, declare, fleet, runner};
use crate::support::{Fixture, Owned};
use tab::{Tab, between, field, has, in_chromium};

const APPROVE: &[(&str, &str)] = &[("answer", "approve"), ("confirm", "wipe")];

/// A write that times out, and so is in doubt.
const LOST: &str = "
- {id: push, risk: reversible, capabilities: [cli:sleep], run: [sleep, 600], timeout: 1s}
- {id: done, end: success}";

const ASKING: &str = "
- {id: count, manual: Count the racks., capture: {racks: {type: integer}}}
- {id: which, choose: [{label: Leave them, next: left}, {label: Say so, next: say}]}
- {id: say, risk: read-only, capabilities: [cli:echo], run: [echo, '${{ steps.count.racks }} racks']}
- {id: done, end: success}
- {id: left, end: escalated}";

const TWO_GATES: &str = r#"
- {id: idle, title: Nothing reads from the slot, risk: read-only, capabilities: [cli:echo],
   run: [echo, 'active: false, retained: 212 GB']}
- {id: drop, title: Drop the stale slot, risk: irreversible, requires_approval: true, recheck: [idle],
   capabilities: [cli:cat], run: [cat], stdin: "select pg_drop_replication_slot('reporting')",
   on_failure: leave_it}
- {id: vacuum, risk: destructive, requires_approval: true, capabilities: [cli:sleep],
   shell: 'sleep 1; echo "page $((6 * 7))"; sleep 600', idempotent: true}
- {id: done, end: success}
- {id: leave_it, end: escalated}"#;

const HOSTILE: &str = "
- {id: look, risk: read-only, capabilities: [cli:printf], run: [printf, '%s', '${{ params.text }}']}
- {id: wipe, title: '${{ params.text }}', risk: irreversible, requires_approval: true, recheck: [look],
   capabilities: [cli:echo], run: [echo, '${{ params.text }}'], stdin: '${{ params.text }}'}
- {id: done, end: success}";

#[test]
#[ignore = "needs Chromium"]
fn a_person_approves_denies_and_watches_in_a_browser() {
    let f = fleet();
    runner(&f, "drop-slot", TWO_GATES, json!({}));
    runner(&f, "brief", &GATED.replace("risk:", "approval_timeout: 4s, risk:"), json!({}));
    runner(&f, "lost", LOST, json!({}));
    f.publish("hostile", "params: {text: {type: string}}", HOSTILE);
    declare(&f, "hostile", json!({}));
    in_chromium(&Served::start(&f), "deciding");
}

#[test]
fn a_decision_names_its_gate_and_its_person() {
    let f = fleet();
    let node = Served::start(&f);
    let tab = Tab::sign_in(&node, &node.token);
    let (run, other) = (tab.run("gated"), tab.run("gated"));
    let (gate, others) = (tab.gate(&run), tab.gate(&other));
    tab.decide(&run, &[APPROVE, &[("gate", &others)]].concat()).is(409);
    tab.decide(&run, &[("answer", "approve"), ("confirm", "yes")]).is(400);
    tab.decide(&run, &[("answer", "deny"), ("reason", " ")]).is(400);
    assert_eq!(tab.report(&run)["approvals"], json!([]));

    tab.decide(&run, &[APPROVE, &[("by", "mallory")]].concat()).is(303);
    tab.see(&run, "<title>success");
    let approval = &tab.report(&run)["approvals"][0];
    let who = [&approval["by"], &approval["strength"], &approval["gate"]];
    assert_eq!(who, ["olive", "console", &gate]);
}

#[test]
fn a_gate_is_offered_only_to_those_who_may_decide_it() {
    let f = fleet();
    f.enrol("dana");
    f.policy(&format!("{POLICY}approval: {{two_person: true}}"));
    let node = Served::start(&f);
    let [olive, dana, vic] = [("olive", "operate,approve"), ("dana", "approve"), ("vic", "view")]
        .map(|(name, roles)| Tab::sign_in(&node, &node.token_for(name, roles)));
    let run = olive.run("gated");
    for (tab, why) in [(&olive, "Ask another approver"), (&vic, "Your roles do not")] {
        tab.decide(&run, APPROVE).is(403);
        has(&tab.page(&run), why);
        has(&tab.page(""), "Nothing is waiting for you");
    }
    for path in [&format!("{run}/abort"), "runners/gated/stop"] {
        dana.fill(path, &[("reason", "no")]).send().is(403);
    }
    let key = field(&olive.page("runners/gated"), "key");
    dana.fill("runners/gated/run", &[("key", &key)]).send().is(403);
    has(&dana.page(""), "Approve and run");
    dana.decide(&run, APPROVE).is(303);

    f.policy(&format!("{POLICY}approval: {{min_strength: signed}}"));
    let run = olive.run("gated");
    dana.decide(&run, APPROVE).is(403);
    let page = dana.page("");
    assert!(!page.contains("Approve and run"), "{page}");
    let typed = between(&page, "<code>runbooks ", " --server")[0].to_owned() + " --key dana.key";
    node.remote(&node.token_for("dana", "approve"), &typed).output().exits(0);
    assert_eq!(dana.report(&run)["approvals"][0]["strength"], "signed");
}

#[test]
fn manual_steps_choices_and_doubts_are_answered() {
    let f = fleet();
    runner(&f, "asking", ASKING, json!({}));
    runner(&f, "lost", LOST, json!({}));
    let node = Served::start(&f);
    let tab = Tab::sign_in(&node, &node.token);
    let (asking, lost) = (tab.run("asking"), tab.run("lost"));
    has(&tab.see("", "Count the racks."), "name=\"value.racks\"");
    let done = |racks| [("answer", "report"), ("outcome", "success"), ("value.racks", racks)];
    has(&tab.decide(&asking, &done("many")).is(400).body, "is not an integer");
    tab.decide(&asking, &done("12")).is(303);
    tab.see("", "Leave them");
    tab.decide(&asking, &[("answer", "pick"), ("option", "1")]).is(303);
    tab.see(&asking, "<code>12 racks\n");

    has(&tab.see("doubts", "may or may not have had its effect"), "sleep 600");
    let settle = [("answer", "report"), ("outcome", "success"), ("reason", "It is there.")];
    tab.decide(&lost, &settle).is(400);
    tab.decide(&lost, &[&settle[..], &[("confirm", "push")]].concat()).is(303);
    has(&tab.see(&lost, "<title>success"), "It is there.");
}

#[test]
fn a_run_shows_its_agents_calls_and_words() {
    let f = fleet();
    let steps = "\n- {id: look, risk: read-only, agent: Look around.}\n- {id: done, end: success}";
    runner(&f, "curious", steps, json!({}));
    let turns = json!([
        {"calls": [{"name": "bash", "input": {"command": "echo '<b>'"}}]},
        {"calls": [{"name": "jira__delete_issue", "input": {}}]},
        {"text": "All is <i>well.", "calls": [{"name": "finish", "input": {}}]},
    ]);
    f.write("turns.json", turns.to_string());
    let mut model = Command::new("python3");
    model.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/scripted_model.py"));
    model.args(["turns.json", "model.log"]).current_dir(f.path("")).env_clear();
    model.env("PATH", std::env::var_os("PATH").unwrap()).env("ANTHROPIC_API_KEY", "dummy");
    let mut model = Owned::spawn(model.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let url = BufReader::new(model.pipes().1).lines().next().unwrap().unwrap();
    let node = Served::with(&f, None, |serve| {
        serve.env("ANTHROPIC_API_KEY", "dummy").env("ANTHROPIC_BASE_URL", url)
    });
    let tab = Tab::sign_in(&node, &node.token);
    let page = tab.see(&tab.run("curious"), "<title>success");
    let calls = between(&page, "id=\"calls\"", "</section>")[0];
    assert_eq!(between(calls, "class=\"badge ", "\""), ["permitted", "denied"]);
    has(calls, "&#60;b&#62;");
    has(&page, "All is &#60;i&#62;well.");
}

#[test]
fn a_stopped_run_is_resumed() {
    let f = fleet();
    let failing = "\n- {id: try, risk: read-only, capabilities: [cli:false], run: ['false']}";
    runner(&f, "failing", &format!("{failing}\n- {{id: done, end: success}}"), json!({}));
    let node = Served::start(&f);
    let tab = Tab::sign_in(&node, &node.token);
    let run = tab.run("failing");
    tab.see(&run, "Resume at try");
    tab.fill(&format!("{run}/resume"), &[]).send().is(303);
    tab.see(&run, "attempt 2");
}

/// Gives the runs in the order of their deadlines.
fn waiting_runs(tab: &Tab<'_>) -> Vec<String> {
    let start = |runner| Some(tab.run(runner)).inspect(|run| drop(tab.gate(run))).unwrap();
    let mut runs = Vec::from_iter(["gated"; 11].map(start));
    runs.insert(0, start("urgent"));
    runs
}

fn gates_are_paged_by_deadline(f: &Fixture, tables: &Tables<'_>) {
    runner(f, "urgent", &GATED.replace("risk:", "approval_timeout: 5m, risk:"), json!({}));
    let nodes = tables.nodes();
    let tab = Tab::sign_in(&nodes[0], &nodes[0].token);
    let runs = waiting_runs(&tab);
    // Status rows with no entries: more than a page would want to replay, and none that it can.
    tables.query(
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
         INSERT INTO runs (id, name, reference, content_hash, operator, trigger_kind, state, step,
             outcome, tokens, length, head, started_at, changed_at)
         SELECT 'u' || (100000 + i), 'gated', '', '', '', 'manual', 'waiting', '', 'incomplete', 0, 1, '', i, i FROM n",
    );
    let tab = Tab { node: nodes.last().unwrap(), ..tab };
    let listed = |page: &str| between(page, "action=\"/console/runs/", "/").join(" ");
    let expected = |runs: &[String]| {
        Vec::from_iter(runs.iter().flat_map(|run| [&run["runs/".len()..]; 2])).join(" ")
    };
    let first = tab.page("");
    has(&first, ">10012<");
    assert_eq!(listed(&first), expected(&runs[..10]));
    let second = tab.page(between(&first, "rel=\"next\" href=\"", "\"")[0]);
    assert_eq!(listed(&second), expected(&runs[10..]));
    has(&second, "rel=\"next\"");
    tab.get("?after=nonsense").is(400);

    let newest = tab.page("runs?state=waiting");
    assert_eq!(newest.matches("<li id=").count(), 50);
    let older = between(&newest, "rel=\"next\" href=\"", "\"")[0].replace("&#38;", "&");
    assert_eq!(
        between(&tab.page(&format!("runs{older}")), "href=\"/console/runs/", "\"")[0],
        "u109962"
    );
}

#[test]
fn gates_are_paged_on_sqlite() {
    let f = fleet();
    gates_are_paged_by_deadline(&f, &Tables::sqlite(&f));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn gates_are_paged_by_another_node_than_the_one_signed_in_to() {
    let f = fleet();
    gates_are_paged_by_deadline(&f, &Tables::postgres(&f));
}

#[test]
fn runners_show_how_they_stand_and_can_be_stopped() {
    let f = fleet();
    declare(&f, "gated", json!({"trigger": "schedule", "schedule": {"cron": "0 9 1 1 *"}}));
    let (node, tables) = (Served::start(&f), Tables::sqlite(&f));
    let tab = Tab::sign_in(&node, &node.token);
    let key = field(&tab.page("runners/quick"), "key");
    let press = |key| tab.fill("runners/quick/run", &[("key", key)]).send();
    let [first, second] = [(); 2].map(|()| press(&key).is(303));
    assert_eq!(first.header("location"), second.header("location"));
    tab.see("runs", "badge success");
    tables.wait_for("SELECT COUNT(*) FROM schedules", "1");
    tables.query("UPDATE runs SET tokens = 41250");
    tables.query("UPDATE schedules SET adopted_at = 0");
    let page = tab.page("runners");
    for fact in ["team: test", "Next fire", "overdue", "41,250 in 14 days", "height=\"36\""] {
        has(&page, fact);
    }

    tab.fill("runners/quick/stop", &[("reason", "It is noisy.")]).send().is(303);
    let key = format!("sha256:{}", "0".repeat(64));
    has(&press(&key).body, "olive has stopped this Runner: It is noisy.");
    has(&tab.page("runners/quick"), "badge refused");
    tab.fill("runners/quick/start", &[]).send().is(303);
    press(&key).is(303);

    assert!(!tab.page("").contains("The Registry is broken"));
    f.write("tree/runners/quick/runner.json", "{");
    has(&tab.see("", "The Registry is broken"), "runner.json");
}
