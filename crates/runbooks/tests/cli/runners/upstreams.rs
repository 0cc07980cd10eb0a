//! The outcome comes from what the Gateway recorded, and never from the model's last word.

use serde_json::{Value, json};

use super::stage::{Stage, call, done, has, shell, users};
use crate::mcp::official::node_path;
use crate::mcp::python::bank;

const SERVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/tools/mcp/node_modules/.bin/mcp-server-filesystem"
);

fn define_files(stage: &Stage, command: Value) {
    let system = json!({"name": "files", "mcp": {"command": command}, "scopes": {
        "read": {"risk": "read-only", "tools": ["read_text_file"]},
        "write": {"risk": "reversible", "tools": ["write_file"]},
    }});
    stage.f.write("tree/tools/files.json", system.to_string());
}

fn comment(key: &str) -> Value {
    call("jira__add_comment", json!({"key": key, "body": "Shipped."}))
}

fn writer() -> Value {
    json!({"allowedTools": ["gateway:jira.read", "gateway:jira.write"]})
}

#[test]
fn a_real_mcp_server_is_reached_only_within_its_scopes() {
    let data = tempfile::tempdir().unwrap();
    let (old, new) = (data.path().join("old.txt"), data.path().join("new.txt"));
    std::fs::write(&old, "from the host").unwrap();
    let read = call("files__read_text_file", json!({"path": old}));
    let write = call("files__write_file", json!({"path": new, "content": "from the model"}));
    let stage = Stage::new(json!([read, write, done(), write, done()]));
    define_files(&stage, json!([node_path(), SERVER, data.path()]));
    let run = |scope| {
        stage.declare(json!({"allowedTools": [scope]}));
        stage.run().exits(0)
    };

    assert_eq!(run("gateway:files.read").column("calls", "verdict"), ["permitted", "denied"]);
    has(&stage.printed(0), "from the host");
    assert!(!new.exists());

    run("gateway:files.write").reports("/calls/0/outcome", "done");
    assert_eq!(std::fs::read_to_string(new).unwrap(), "from the model");
}

#[test]
fn a_local_mcp_server_cannot_read_the_operators_files() {
    for as_nobody in users() {
        let stage = Stage::new(json!([done(), done()]));
        let (f, home) = (&stage.f, stage.f.home());
        let ssh_key = format!(
            "{}/.ssh/id_ed25519",
            shell(f, "mkdir -p ~/.ssh; echo 1 > ~/.ssh/id_ed25519; printf %s ~")
        );
        let files = [
            f.write("plain", "1"),
            home.join("policy.yaml"),
            home.join("journal.db"),
            f.path("jira.secret"),
            ssh_key.into(),
        ];
        // The last is the environment of each process above it.
        let look = r#"for file; do head -c 1 "$file" > /dev/null 2>&1 && printf 'yes ' || printf 'no '; done > seen
    up=$$; while [ $up -gt 1 ]; do grep -qs ANTHROPIC_API_KEY /proc/$up/environ && printf yes && break; up=$(ps -o ppid= $up | tr -d ' '); done >> seen"#;
        f.write("tree/look", look);
        let paths = files.map(|file| format!("{file:?}")).join(" ");
        define_files(&stage, json!(["sh", "-c", format!("sh ./look {paths}")]));
        stage.declare(json!({"allowedTools": ["gateway:files.read"]})).probe(as_nobody).output();
        assert_eq!(f.read("tree/seen"), "yes no no no no ");
        shell(f, &format!("sh tree/look {paths}"));
        assert_eq!(f.read("seen"), "yes yes yes yes yes yes");
    }
}

#[test]
#[ignore = "needs the Python MCP SDK"]
fn a_write_keeps_its_digits_and_is_in_doubt_if_it_raises() {
    const ACCOUNT: &str = "123456789012345678901234567890";
    let raw = format!(r#"{{"account": {ACCOUNT}, "then": "raise"}}"#);
    let pay = json!({"calls": [{"name": "bank__pay", "raw": raw}]});
    let stage = Stage::new(json!([pay, pay, done()]));
    stage.f.write("tree/tools/bank.json", bank("reversible").to_string());
    let outcome = stage.declare(json!({"allowedTools": ["gateway:bank.write"]})).run().exits(4);
    outcome.took("work:in_doubt").says(ACCOUNT).says("the receipt was not sent");
    assert_eq!(stage.f.read("tree/ledger"), format!("{ACCOUNT}\n"));
}

#[test]
fn a_tool_of_another_step_is_denied_and_reported() {
    let stage = Stage::new(json!([comment("SHOP-101"), done(), comment("SHOP-101"), done()]));
    let steps = "
- {id: look, risk: read-only, capabilities: [gateway:jira.read], agent: Look.}
- {id: tell, risk: reversible, capabilities: [gateway:jira.write], agent: Tell.}
- {id: done, end: success}";
    let outcome = stage.follow(&["gateway:jira.read", "gateway:jira.write"], steps).run().exits(0);
    assert_eq!(outcome.column("calls", "verdict"), ["denied", "permitted"]);
    has(&outcome.column("calls", "why")[0], "gateway:jira.write");
    assert!(stage.results(0)[0].starts_with("error: "));
    assert_eq!(stage.comments(), ["Shipped."]);
}

#[test]
fn a_failed_write_is_no_success() {
    let stage = Stage::new(json!([comment("SHOP-101"), done(), comment("SHOP-999"), done()]));
    stage.declare(writer()).run().exits(0);
    stage.run().exits(1).reports("/calls/0/outcome", "failed").says("All done.");
}

#[test]
fn a_write_whose_reply_is_lost_is_in_doubt_and_is_not_sent_again() {
    let stage = Stage::new(json!([comment("LOST-1"), comment("LOST-1"), done()]));
    let outcome = stage.declare(writer()).run().exits(4).reports("/state", "in_doubt");
    outcome.reports("/calls/0/outcome", "unknown");
    assert_eq!(stage.comments(), ["Shipped."]);
}

#[test]
fn a_read_whose_reply_is_lost_is_an_error_that_the_model_can_work_around() {
    let issue = |key| call("jira__get_issue", json!({"key": key}));
    let stage = Stage::new(json!([issue("LOST-1"), issue("SHOP-101"), done()]));
    stage.declare(writer()).run().exits(0);
    assert!(stage.results(0)[0].starts_with("error: "));
    has(&stage.printed(1), "CSV");
}

#[test]
fn an_mcp_server_that_dies_in_a_write_leaves_it_in_doubt() {
    let stage =
        Stage::new(json!([call("files__write_file", json!({"path": "a", "content": ""})), done()]));
    // The real server, whose input ends at the first call.
    let cut = r#"exec "$@" < <(sed -u '/tools.call/Q')"#;
    let command = json!(["bash", "-c", cut, "bash", node_path(), SERVER, stage.f.path("")]);
    define_files(&stage, command);
    let outcome = stage.declare(json!({"allowedTools": ["gateway:files.write"]})).run();
    outcome.exits(4).reports("/state", "in_doubt").reports("/calls/0/outcome", "unknown");
}

#[test]
fn an_upstream_that_dies_at_once_is_no_success() {
    let stage = Stage::new(json!([call("gone__post", json!({})), done()]));
    let system = json!({"name": "gone", "mcp": {"command": ["false"]},
        "scopes": {"write": {"risk": "reversible", "tools": ["post"]}}});
    stage.f.write("tree/tools/gone.json", system.to_string());
    let outcome = stage.declare(json!({"allowedTools": ["gateway:gone.write"]})).run();
    outcome.exits(1).says("cannot reach `gone`");
    assert!(stage.requests().is_empty());
}
