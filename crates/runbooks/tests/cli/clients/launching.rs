//! How an agent is started and ended, shown with shell scripts in place of clients.

use rustix::process::Signal;

use super::{OWN, TOUCH, supervise};
use crate::support::{Fixture, wait_for};

/// Notes its process id, and stays for as long as its test does.
const STAY: &str = "echo $$ > pid; while [ -e pid ]; do sleep 0.05; done";

fn with_agent(name: &str, script: &str) -> Fixture {
    let f = Fixture::new();
    f.runbook(TOUCH);
    f.stand_in(name, script);
    f
}

fn is_alive(f: &Fixture) -> bool {
    f.wait_for_text("pid", "\n");
    std::path::Path::new("/proc").join(f.read("pid").trim()).exists()
}

#[test]
fn a_silent_claude_is_refused_and_ended() {
    for (script, patience) in [("echo $$ > pid", "5m"), (STAY, "2s")] {
        let f = Fixture::wiping();
        f.enrol("dana");
        f.stand_in("claude", script);
        let line = supervise(&format!("{OWN} --hook-timeout {patience}"), "bin/claude -p");
        f.cli(&line).refused_for(&["profile"]).says("did not start the hook");
        assert!(!is_alive(&f) && f.has("victim") && f.latest().is_null());
    }
}

#[test]
fn a_greeting_without_the_token_proves_nothing() {
    let greet = r#"echo '{"hook_event_name": "SessionStart"}' | runbooks hook --token guessed"#;
    let f = with_agent("claude", &format!("{greet} && runbooks step"));
    let line = supervise(&format!("{OWN} --hook-timeout 1s"), "bin/claude -p");
    f.cli(&line).exits(0).reports("/profile", "P1").says("did not start the hook");
}

#[test]
fn a_client_that_cannot_hold_the_profile_is_never_started() {
    for name in ["codex", "gemini", "other"] {
        let f = Fixture::wiping();
        f.enrol("dana");
        f.stand_in(name, "touch started");
        let line = supervise(OWN, &format!("bin/{name}"));
        f.cli(&line).refused_for(&["profile"]).says("supervise REF -- claude");
        assert!(!f.has("started"));
    }
}

#[test]
fn arguments_that_would_defeat_the_hook_are_refused() {
    let f = with_agent("claude", "touch started");
    for arguments in ["--bare", "-p --settings mine.json", "--setting-sources=user"] {
        f.cli(&supervise(OWN, &format!("bin/claude {arguments}"))).exits(2).says("leave it out");
    }
    assert!(!f.has("started"));
    f.cli(&supervise(OWN, "bin/claude --verbose")).exits(4);
    assert!(f.has("started"));
}

#[test]
fn geminis_settings_may_have_comments() {
    let f = with_agent("gemini", r#"cp "$GEMINI_CLI_HOME/.gemini/settings.json" given.json"#);
    let settings = r#"{ // a "comment
        "url": "http://a/*b*/\"//", /* and
        another */ "share": 0.5 }"#;
    f.write(".gemini/settings.json", format!("\u{feff}{settings}"));
    f.cli(&supervise(OWN, "bin/gemini")).exits(4);
    let given: serde_json::Value = serde_json::from_str(&f.read("given.json")).unwrap();
    assert_eq!(given["url"], r#"http://a/*b*/"//"#);
    assert!(given["share"] == 0.5 && given["hooks"].is_object(), "{given}");
}

#[test]
fn a_missing_agent_refuses_the_run() {
    let f = with_agent("agent", "");
    f.cli(&supervise(OWN, "bin/absent")).refused_for(&["agent"]);
    assert!(f.latest().is_null());
}

#[test]
fn an_agent_that_exits_early_leaves_the_run_incomplete() {
    let f = with_agent("agent", "echo The runbook succeeded.");
    f.cli(&supervise(OWN, "bin/agent"))
        .exits(4)
        .reports("/outcome", "incomplete")
        .says("its agent left before a terminal")
        .says("The runbook succeeded.");
}

#[test]
fn any_program_gets_the_prompt_and_the_socket_but_no_credentials() {
    let f = with_agent("agent", r#"cp "$RUNBOOKS_PROMPT" prompt; env > env; runbooks step"#);
    f.runbook(
        "
- {id: work, agent: Make the file., risk: read-only, capabilities: [cli:ls], on_failure: look}
- {id: done, end: success}
- {id: look, risk: read-only, capabilities: [cli:cat], run: [cat, env]}
- {id: lost, end: failed}",
    );
    f.policy("secrets: {key: {env: VAULT}}\nprograms: {ls: {env: [SHARED]}, cat: {env: [SHARED, PINNED]}}");
    let names = ["SHARED", "UNRELATED", "PINNED", "VAULT", "SSH_AUTH_SOCK"];
    let command = f.command(&supervise(OWN, "bin/agent"));
    let command = names.iter().fold(command, |command, name| command.env(name, "a-long-value"));
    command.output().exits(0).reports("/profile", "P1");
    assert!(f.read("prompt").contains("Make the file."));
    let env = f.read("env");
    assert_eq!(names.map(|name| env.contains(name)), [true, true, false, false, false], "{env}");
    assert!(!env.contains("RUNBOOKS_HOME"));
}

#[test]
fn a_signal_to_the_supervisor_ends_the_client() {
    for (signal, cause) in [(Signal::TERM, "by a signal"), (Signal::HUP, "hung up")] {
        let f = with_agent("agent", STAY);
        let mut run = f.spawn(&supervise(OWN, "bin/agent"));
        assert!(is_alive(&f));
        run.signal(signal);
        run.finish().exits(4).says(cause);
        assert!(!is_alive(&f));
    }
}

#[test]
fn the_terminal_and_ctrl_c_belong_to_the_client() {
    let script = "trap 'caught=yes' INT; echo ready; until [ $caught ]; do sleep 0.05; done
        echo caught; read -r word; runbooks step > /dev/null; touch ended; read -r more; echo $word $more";
    let f = with_agent("agent", script);
    let mut terminal = f.terminal("supervise ./runbook.yaml --allow cli:* -- bin/agent");
    terminal.expect("ready").ctrl_c().expect("caught").enter("last");
    wait_for("the run to end", || f.has("ended"));
    let screen = terminal.enter("word").finish().exits(0);
    screen.says("caught\nlast\nword\nlast word\n");
}
