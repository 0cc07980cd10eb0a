//! An agent's token, when the service runs its Runner.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::stage::{Stage, bash};
use crate::service::Served;
use crate::support::wait_for;

const READ_FOR_EVER: &str = r#"while :; do
  curl -s --unix-socket /run/gateway/socket -H "x-api-key: $(cat /run/gateway/token)" http://gateway/tools \
    -d '{"name": "jira__get_issue", "arguments": {"key": "SHOP-101"}}' > /dev/null
  sleep 0.05
done"#;

#[test]
fn it_opens_none_of_the_api_and_ends_when_its_runner_is_stopped() {
    // Reversed, so that no redaction of tokens could make this pass.
    let stage = Stage::new(json!([bash("rev /run/gateway/token"), bash(READ_FOR_EVER)]));
    stage.declare(json!({"allowedTools": ["gateway:jira.read"]}));
    let serve = stage.command("serve --catalog tree --listen 127.0.0.1:0");
    let served = Served::with(&stage.f, None, |_| serve);
    let run = served.trigger("probe");
    wait_for("the token to be in use", || stage.log("jira.log").len() >= 2);
    let token: String = stage.printed(0).trim().chars().rev().collect();
    assert_eq!(token.len(), 52);
    served.api(&token, "GET", "/runs").send().is(401);
    served.api(&token, "POST", "/runners/probe/runs").send().is(401);

    served.remote(&served.token, "runner stop probe").output().exits(0).says("aborted 1 run");
    served.wait_until(&run, "ended");
    // The Gateway makes no call that it has not first journalled.
    let path = format!("/runs/{run}/events");
    let journal = served.get(&path).is(200).body;
    let (before, after) = journal.split_once(r#""type":"aborted""#).unwrap();
    assert!(
        before.contains(r#""type":"proposed""#) && !after.contains(r#""type":"proposed""#),
        "{after}"
    );
}

#[test]
fn the_gateway_refuses_a_stopped_runners_token() {
    let stage = Stage::new(json!([bash("sleep 600"), bash("sleep 600")]));
    let doors = tempfile::tempdir().unwrap();
    let serve = stage.command("serve --catalog tree --listen 127.0.0.1:0");
    let served = Served::with(&stage.f, None, |_| serve.env("TMPDIR", doors.path()));
    let begin = |earlier| {
        let run = served.trigger("probe");
        wait_for("the agent to be at work", || stage.requests().len() > earlier);
        let folders = doors.path().read_dir().unwrap().map(|it| it.unwrap().path().join("gateway"));
        let door: PathBuf = folders.filter(|folder| folder.exists()).last().unwrap();
        (run, std::fs::read_to_string(door.join("token")).unwrap(), door)
    };
    let (run, token, door) = begin(0);
    assert_eq!(ask(&door, &token).unwrap(), "200");

    served.post("/runners/probe/stop", json!({})).is(200);
    served.wait_until(&run, "ended");
    wait_for("its door to go", || !door.exists());
    assert!(ask(&door, &token).is_err());

    served.post("/runners/probe/start", json!({})).is(200);
    let (_, new_token, door) = begin(1);
    assert_eq!([token, new_token].map(|token| ask(&door, &token).unwrap()), ["401", "200"]);
}

/// The status with which the Gateway answers.
fn ask(door: &Path, token: &str) -> io::Result<String> {
    let (mut stream, mut answer) = (UnixStream::connect(door.join("socket"))?, String::new());
    write!(stream, "GET /assignment HTTP/1.0\r\nx-api-key: {token}\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    Ok(answer[9..12].into())
}
