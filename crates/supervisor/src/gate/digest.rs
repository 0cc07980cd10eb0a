//! What a gate's digest binds. Stored signatures cover it, so every field is spelled out here, and
//! what an edition binds never changes.

use runbooks_record::Digest;
use runbooks_record::tools::Changes;
use serde_json::{Value, json};

use super::{Gate, Question, Snapshot};
use crate::{Call, Command, Edition, Start, Work};

pub(super) fn of(gate: &Gate, start: &Start, edition: Edition, nonce: &str) -> Digest {
    let subject = match &gate.question {
        Question::Approval { work: asked, .. } => json!({ "approval": work(asked) }),
        Question::Task { text, .. } => json!({ "task": text }),
        Question::Choice { options } => json!({ "choice": options }),
        Question::Doubt { .. } => json!("doubt"),
        Question::Stop { .. } => json!("stop"),
    };
    let version = match edition {
        Edition::First => 1,
        Edition::Second => 2,
    };
    Digest::of_json(&json!({
        "gate": version,
        "run": start.run,
        "content_hash": start.record.hash(),
        "step": gate.step,
        "attempt": gate.attempt,
        "subject": subject,
        "environment": start.environment.json(),
        "scene": snapshot(&gate.snapshot),
        "nonce": nonce,
        "expires_at": gate.expires_at,
    }))
}

fn work(work: &Work) -> Value {
    match work {
        Work::Call(one) => call(one),
        Work::Each { call: each, items } => with(call(each), [("items", Some(json!(items)))]),
        Work::Task { task } => json!({ "task": task }),
    }
}

fn call(call: &Call) -> Value {
    let command = match &call.command {
        Command::Run(argv) => json!({ "run": argv }),
        Command::Shell(script) => json!({ "shell": script }),
        Command::Script(words) => json!({ "script": words }),
        Command::Tool { name, args } => json!({ "tool": { "name": name, "args": args } }),
    };
    let text = |text: &Option<String>| text.as_deref().map(Value::from);
    let env = (!call.env.is_empty()).then(|| json!(call.env));
    with(
        command,
        [
            ("stdin", text(&call.stdin)),
            ("env", env),
            ("cwd", text(&call.cwd)),
            ("host", text(&call.host)),
        ],
    )
}

fn snapshot(Snapshot { target, files, warnings, changes }: &Snapshot) -> Value {
    let warnings = (!warnings.is_empty()).then(|| json!(warnings));
    let changes = changes.as_deref().map(|Changes { base, tree, summary, diff, hazards, cautions }| {
        json!({ "base": base, "tree": tree, "summary": summary, "diff": diff, "hazards": hazards, "cautions": cautions })
    });
    with(
        json!({ "target": target, "files": files }),
        [("warnings", warnings), ("changes", changes)],
    )
}

fn with<const N: usize>(mut object: Value, fields: [(&str, Option<Value>); N]) -> Value {
    for (key, value) in fields {
        value.into_iter().for_each(|value| object[key] = value);
    }
    object
}
