//! What an agent's call is taken to be, before it is judged.

use runbooks_record::{Knowledge, Risk};
use runbooks_supervisor::*;
use serde_json::json;

use crate::agents::shell;
use crate::approvals::DROP;
use crate::support::*;

fn assess(tool: Tool, id: &str, step: usize) -> Proposal {
    let call = ToolCall { id: id.into(), tool, cwd: None };
    call.assess(&record(DROP).runbook().steps[step], &Knowledge::default(), "/opt/rb")
}

fn client(name: &str) -> Tool {
    Tool::Client { name: name.into(), input: json!({}) }
}

#[test]
fn only_a_bare_step_is_always_permitted() {
    for command in [
        "runbooks step",
        "/opt/rb step --set a=1 2>&1",
        "runbooks step --set 'note=a; $(b)'",
        "runbooks step --set \"note=it's; done\"",
    ] {
        assert!(shell(command).asks_for_step("/opt/rb"), "{command}");
    }
    for command in [
        "runbooks step; rm x",
        "runbooks step && rm x",
        "runbooks step\nrm x",
        "runbooks step > x",
        "runbooks steps",
        "runbooks step --set \"a=$(rm x)\"",
        "runbooks step 'a",
        "./runbooks step",
        "PATH=. runbooks step",
        "runbooks approve x",
    ] {
        assert!(!shell(command).asks_for_step("/opt/rb"), "{command}");
    }
}

#[test]
fn a_call_is_sorted_by_what_it_would_do() {
    let background = |command: &str| Tool::Shell { command: command.into(), background: true };
    for (tool, kind, write) in [
        (shell("runbooks step"), "Step", None),
        (client("mcp__runbooks__run_step"), "Step", None),
        (shell("echo a"), "Shell", None),
        (client("Read"), "Tool", None),
        (client("Edit"), "Tool", Some(Risk::Reversible)),
        (shell("echo a &"), "Barred", None),
        (background("echo a"), "Barred", None),
    ] {
        let Proposal { kind: found, assessment, text, .. } = assess(tool, "call", 0);
        assert!(format!("{found:?}").starts_with(kind), "{text}: {found:?}");
        assert_eq!(assessment.write.map(|(risk, _)| risk), write, "{text}");
    }
    assert!(matches!(assess(background("runbooks step"), "", 0).kind, Purpose::Barred(_)));
}

#[test]
fn a_call_too_long_for_a_gate_to_show_is_barred_where_it_could_need_one() {
    let (gated, plain, most) = (0, 1, 120 << 10);
    for (length, step, is_barred) in
        [(most, gated, false), (most + 1, gated, true), (most + 1, plain, false)]
    {
        let tool = Tool::Client { name: "Edit".into(), input: "a".repeat(length - 7).into() };
        let proposal = assess(tool, "call", step);
        assert_eq!((proposal.text.len(), proposal.kind != Purpose::Tool), (most, is_barred));
    }
    let ids = [256, 257].map(|length| assess(client("Read"), &"a".repeat(length), plain).id.len());
    assert_eq!(ids, [256, 64]);
}
