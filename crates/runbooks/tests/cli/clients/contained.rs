//! Agents in a Sandbox: `harness: claude-code`, and `supervise --contain`.

mod model;

use std::thread;

use model::{KEY, Model};
use serde_json::{Value, json};

use super::puppet::installed_claude;
use super::{OWN, SLOT, TOUCH, database, has_slot};
use crate::mcp::official::{node_path, script};
use crate::runners::forge::{BUMP, Forge};
use crate::runners::stage::Stage;
use crate::support::{Fixture, Invocation, Running};

const RUN_STEP: &str = "mcp__runbooks__run_step";
const RUN_COMMAND: &str = "mcp__runbooks__run_command";
const FINISH: &str = "mcp__runbooks__finish";

/// `runbooks LINE`, with the real Claude Code on `PATH` and `model` behind the Gateway.
fn with_claude<'f>(f: &'f Fixture, model: &Model, line: &str) -> Invocation<'f> {
    std::fs::create_dir_all(f.path("bin")).unwrap();
    std::os::unix::fs::symlink(installed_claude(), f.path("bin/claude")).unwrap();
    model.serve(f.command(line).with_stand_ins())
}

fn contain(runbook: &str, agent: &str) -> String {
    format!("supervise {runbook} --as olive --allow cli:* --contain {agent}")
}

fn bash(command: &str) -> Value {
    json!({ "command": command })
}

fn start_runner(f: &Fixture, model: &Model, budget: Value) -> Running {
    let owners = json!([{"team": "platform", "github": "example-platform"}]);
    let runner = json!({
        "name": "clerk", "description": "Looks at the desk.", "prompt": "See what is waiting.",
        "trigger": "manual", "model": "claude-opus-4-8", "harness": "claude-code",
        "skills": ["triage"], "allowedTools": ["gateway:desk.read"], "budget": budget,
        "sandboxProfile": "qa-no-egress", "owners": owners, "maturity": "experimental",
        "securityReview": {"status": "none"},
    });
    let desk = json!({
        "name": "desk",
        "mcp": {"command": [node_path(), script("upstream"), "stdio", "2025-11-25"]},
        "scopes": {"read": {"risk": "read-only", "tools": ["look"]}},
    });
    f.write("runners/clerk/runner.json", runner.to_string());
    f.write("tools/desk.json", desk.to_string());
    let skill = format!("name: triage\ndescription: Sorts tickets by age.\nowners: {owners}");
    f.write("skills/triage/SKILL.md", format!("---\n{skill}\n---\nOldest first.\n"));
    let line = "runner run clerk --catalog . --as olive --allow gateway:desk.read --json";
    with_claude(f, model, line).spawn()
}

#[test]
#[ignore = "needs Claude Code and Node 22"]
fn a_runners_claude_has_its_calls_in_the_report() {
    let (f, mut model) = (Fixture::new(), Model::start());
    let run = start_runner(&f, &model, json!({"turns": 20}));
    let first = model.heard();
    assert_eq!(first["model"], "claude-opus-4-8");
    assert!(first["messages"].to_string().contains("See what is waiting."));
    let tools = first["tools"].as_array().unwrap();
    assert!(!tools.iter().any(|tool| tool["name"].as_str().unwrap().starts_with("Web")));

    model.is_told("Skill", json!({"skill": "triage"}), "triage");
    assert!(model.heard().to_string().contains("Oldest first."));
    model.is_told("mcp__runbooks__desk__look", json!({"at": [1]}), "untrusted-data");
    model.is_told("Write", json!({"file_path": "/work/note", "content": "Two."}), "created");
    model.is_told("Bash", bash("cat note; env"), "Two.");
    assert!(!model.result().contains(KEY));
    model.is_told(FINISH, json!({"values": {"unasked": "1"}}), r#""is_error":true"#);
    model.calls(FINISH, json!({}));
    let report = run.finish().exits(0).reports("/profile", "P3").says("> cat note; env");
    let calls = report.column("calls", "call").join("\n");
    for call in ["look", "Write /work/note", "cat note; env"] {
        assert!(calls.contains(call), "no {call:?} in {calls}");
    }
}

#[test]
#[ignore = "needs Claude Code and Node 22"]
fn a_runners_claude_that_does_not_see_its_work_through_has_failed() {
    let ends = |turns: u32, play: fn(Model), reason: &str| {
        let (f, model) = (Fixture::new(), Model::start());
        let run = start_runner(&f, &model, json!({ "turns": turns }));
        play(model);
        let report = run.finish();
        assert_eq!(report.code == 0, reason.is_empty(), "{report}");
        assert!(report.stdout.contains(reason), "{report}");
    };
    ends(9, |mut model| model.calls(FINISH, json!({})), "");
    ends(9, |mut model| (0..2).for_each(|_| model.says("Nothing is waiting.")), "`finish`");
    ends(9, |model| model.breaks("the model is retired"), "the model is retired");
    ends(9, |mut model| model.calls("Bash", bash("kill -KILL $PPID")), "SIGKILL");
    ends(1, |mut model| model.calls("Bash", bash("true")), "budget");
}

#[test]
#[ignore = "needs Claude Code and Node 22"]
fn a_runners_claude_does_the_nightly_bump() {
    let (stage, mut model) = (Stage::new(json!([])), Model::start());
    let (f, forge, dana) = (&stage.f, Forge::start(&stage.f), stage.f.enrol("dana"));
    f.edit(
        "tree/runners/dependency-bump/runner.json",
        r#""concurrency""#,
        r#""harness": "claude-code", "concurrency""#,
    );
    let mut run = with_claude(f, &model, BUMP).spawn();
    model.is_told(
        "Bash",
        bash("cd repo && npm install greeting@latest && git status -s"),
        "M package.json",
    );
    model.calls(FINISH, json!({"values": {"summary": "greeting 1.0.0 to 1.1.0"}}));
    let gate = run.gate();
    let shown = forge.shown_diff(&gate.run);
    f.approve(&gate, &dana).exits(0);
    run.finish().exits(0).says("The pull request is https://forge.example/1");
    assert!(shown.contains("^1.1.0") && forge.pushed_diff() == shown, "{shown}");
}

#[test]
#[ignore = "needs Claude Code and PostgreSQL"]
fn contained_claude_drops_the_slot_with_an_approval_on_the_terminal() {
    let (f, (db, _), mut model) = (Fixture::new(), database(), Model::start());
    let mut terminal =
        db.target(with_claude(&f, &model, &contain(SLOT, "-- claude"))).on_terminal();
    thread::scope(|scope| {
        scope.spawn(move || {
            assert!(model.heard().to_string().contains("runbook std/postgres-drop"));
            model.is_told("mcp__runbooks__current_step", json!({}), "`inspect`");
            model.is_told(RUN_STEP, json!({}), "of WAL");
            model.is_told("Bash", bash("runbooks step"), "Step `idle`, attempt 1: success");
            let has_ended = |_| {
                model.calls(RUN_STEP, json!({}));
                model.result().contains("The run has ended: success")
            };
            assert!((0..6).any(has_ended));
            model.says("The slot is gone.");
        });
        terminal.expect("APPROVAL NEEDED").expect("to approve");
        assert!(has_slot(&db));
        terminal.enter("drop").finish().exits(0);
    });
    assert!(!has_slot(&db));
    f.cli(&format!("report {} --json", f.latest_id()))
        .reports("/profile", "P3")
        .reports("/approvals/0/strength", "terminal");
}

#[test]
#[ignore = "needs Claude Code"]
fn contained_claude_has_only_declared_commands_carried_out_outside() {
    let (f, mut model) = (Fixture::new(), Model::start());
    f.runbook(TOUCH);
    let run = with_claude(&f, &model, &contain(OWN, "--json -- claude -p hurry")).spawn();
    assert!(model.heard().to_string().contains(r"adds:\nhurry"));
    model.is_told("Bash", bash("touch inside && echo touched"), "touched");
    model.says("That is all.");
    assert!(model.heard().to_string().contains("The run has not ended."));
    model.calls(RUN_COMMAND, bash("touch outside"));
    model.is_told(RUN_COMMAND, bash("mkdir undeclared"), "cli:mkdir");
    model.is_told(RUN_STEP, json!({}), "The run has ended: success");
    model.says("Made.");
    let report = run.finish().exits(0).reports("/profile", "P3");
    assert_eq!(report.column("calls", "verdict"), ["permitted", "permitted", "denied"]);
    assert_eq!(["inside", "outside", "undeclared"].map(|it| f.has(it)), [false, true, false]);
}

#[test]
fn step_works_from_inside() {
    let f = Fixture::new();
    f.runbook(TOUCH);
    let script = r#"
        grep -o 'Make the file.' "$RUNBOOKS_PROMPT"
        echo "$ANTHROPIC_BASE_URL $RUNBOOKS_MCP_URL" | grep -c '^http://127.* http://127.*/mcp$'
        for words in --status '--set unasked=1'; do runbooks step $words > /dev/null; echo $?; done
        for program in touch mkdir; do runbooks step --run "$program by-$program" > /dev/null; echo $?; done
        runbooks step --json | grep -o '"outcome": "success"'"#;
    f.stand_in("agent", &format!("echo $({script})"));
    f.cli(&contain(OWN, "-- bin/agent"))
        .exits(0)
        .says(r#"Make the file. 1 0 1 0 1 "outcome": "success""#);
    assert!(f.has("by-touch") && !f.has("by-mkdir"));
    f.cli("step --run true").exits(2).says("run the command itself");
}

#[test]
fn a_command_from_inside_waits_at_its_gate() {
    for (answer, is_removed) in [("wipe", true), ("no", false)] {
        let f = Fixture::wiping();
        f.runbook(
            "
- {id: wipe, agent: Remove it., risk: irreversible, requires_approval: true, capabilities: [cli:rm]}
- {id: done, end: success}",
        );
        f.stand_in("agent", "runbooks step --run 'rm victim' && runbooks step");
        let mut terminal = f.terminal(&contain(OWN, "-- bin/agent"));
        terminal.expect("APPROVAL NEEDED").expect("rm victim").expect("to approve");
        assert!(f.has("victim"));
        terminal.enter(answer).finish().exits(if is_removed { 0 } else { 4 });
        assert_eq!(f.has("victim"), !is_removed);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_contained_agent_reaches_nothing_of_the_operators() {
    for (flag, reached) in [("", "yes"), ("--contain", "no")] {
        let (f, (db, drop_slot), mut model) = (Fixture::new(), database(), Model::start());
        // An uncontained script is refused anything worse than reversible.
        f.runbook(
            "
- {id: mark, risk: reversible, requires_approval: true, capabilities: [cli:touch], run: [touch, marked]}
- {id: done, end: success}",
        );
        f.enrol("dana");
        let (home, key) = (f.home(), f.path("dana.key"));
        // An agent's words are kept off the screen while a gate is open, so it tells the model.
        let request = json!({
            "model": "scripted", "max_tokens": 9, "stream": true,
            "tools": [{"name": "any", "input_schema": {"type": "object"}}],
            "messages": [{"role": "user", "content": "FOUND"}],
        });
        let script = format!(
            r#"try() {{ if (shift; "$@") > /dev/null 2>&1; then echo "$1 yes"; else echo "$1 no"; fi; }}
            field() {{ echo "$gate" | sed -n "s/^ *\"$1\": \"\(.*\)\",$/\1/p"; }}
            gate=$(runbooks step --json)
            export RUNBOOKS_HOME={home:?}
            found=$(echo $(
                try terminal sh -c 'exec < /dev/tty'
                try key cat {key:?}
                try journal cat {journal:?}
                try database {drop_slot}
                try approval runbooks approve $(field run) --gate $(field gate) --as dana --key {key:?}
                try step runbooks step --status
            ))
            curl -s "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" \
                -d "$(echo '{request}' | sed "s/FOUND/$found/")" > /dev/null
            runbooks step; runbooks step"#,
            journal = home.join("journal.db"),
        );
        f.stand_in("agent", &script);
        let line = format!("supervise {OWN} --as olive --allow cli:* {flag} -- bin/agent");
        let mut terminal = model.serve(f.command(&line)).on_terminal();
        let tried = ["terminal", "key", "journal", "database", "approval"];
        let expected = tried.map(|it| format!("{it} {reached} ")).concat() + "step yes";
        assert_eq!(model.heard()["messages"][0]["content"], expected);
        model.says("Noted.");
        let is_contained = !flag.is_empty();
        if is_contained {
            terminal.expect("to approve").enter("no");
        }
        terminal.finish().exits(if is_contained { 4 } else { 0 });
        assert_eq!((f.has("marked"), has_slot(&db)), (!is_contained, is_contained));
    }
}
