//! Reads one step.

use std::collections::BTreeMap;

use super::{embedded, tool, used, value};
use crate::document::{Content, Fields, Node, Reader};
use crate::pattern::Budget;
use crate::template::variable;
use crate::{
    Action, Block, Choice, Condition, Ending, Expect, Items, Name, Pattern, Period, Problem,
    Resolve, Retry, Runbook, Share, Step, Template, limits, template, text,
};

const KINDS: [&str; 10] =
    ["run", "shell", "script", "tool", "manual", "agent", "use", "steps", "choose", "end"];

const PROCESSES: &[&str] = &["run", "shell", "script"];
const REPEATED: &[&str] = &["run", "shell", "script", "tool", "use", "steps"];
const CHECKED: &[&str] = &["run", "shell", "script", "tool", "manual", "agent"];
const TIMED: &[&str] = &["run", "shell", "script", "tool", "manual", "agent", "choose"];
const UNDONE: &[&str] = &["run", "shell", "script", "tool", "manual", "agent", "use"];
const ACTING: &[&str] = &["run", "shell", "script", "tool", "manual", "agent", "use", "steps"];
const ROUTED: &[&str] =
    &["run", "shell", "script", "tool", "manual", "agent", "use", "steps", "choose"];

/// Each field, with the kinds of step that may have it.
const FIELDS: [(&str, &[&str]); 31] = [
    ("id", &KINDS),
    ("title", &KINDS),
    ("body", &KINDS),
    ("untrusted", &KINDS),
    ("risk", UNDONE),
    ("capabilities", UNDONE),
    ("requires_approval", ACTING),
    ("stdin", PROCESSES),
    ("env", PROCESSES),
    ("cwd", PROCESSES),
    ("host", PROCESSES),
    ("files", ACTING),
    ("keeps_running", PROCESSES),
    ("stop_grace", PROCESSES),
    ("next", ACTING),
    ("on_failure", ROUTED),
    ("on_unmet", CHECKED),
    ("expect", CHECKED),
    ("capture", CHECKED),
    ("retry", ACTING),
    ("max_visits", ROUTED),
    ("timeout", TIMED),
    ("approval_timeout", ACTING),
    ("idempotent", CHECKED),
    ("recheck", ACTING),
    ("for_each", REPEATED),
    ("waves", REPEATED),
    ("max_failures", REPEATED),
    ("max_parallel", REPEATED),
    ("delay", REPEATED),
    ("undo", UNDONE),
];

/// Always gives a step, so that positions in the runbook match positions in the document.
pub(super) fn step(
    reader: &mut Reader,
    node: &Node,
    heading: &Runbook,
    resolve: Resolve<'_>,
) -> Step {
    let known: Vec<&str> = KINDS.into_iter().chain(FIELDS.map(|(key, _)| key)).collect();
    let Some(mut fields) = reader.fields(node, "a step", &known) else {
        return bare(String::new(), unreadable());
    };
    fields.required("id", "a_short_name", |reader, node| reader.parse(node, template::identifier));
    let id = node.get("id").and_then(Node::text).unwrap_or_default().to_owned();
    let action = action(&mut fields, heading, resolve);
    let is_asked = !action.is_command();
    let repeats = 1..=limits::REPEATS as u32;
    Step {
        title: fields.optional("title", Reader::prose),
        body: fields.optional("body", Reader::prose),
        risk: fields.optional("risk", Reader::scalar),
        capabilities: fields.list("capabilities", Reader::scalar),
        requires_approval: fields.flag("requires_approval"),
        stdin: fields.optional("stdin", Reader::setting),
        env: fields
            .optional("env", |reader, node| reader.named(node, variable, Reader::scalar))
            .unwrap_or_default(),
        cwd: fields.optional("cwd", Reader::setting),
        host: fields.optional("host", Reader::setting),
        files: fields.list("files", |reader, node| reader.parse(node, embedded::name)),
        keeps_running: fields.flag("keeps_running"),
        stop_grace: fields.optional("stop_grace", Reader::scalar),
        embedded: heading.embedded.clone(),
        next: fields.optional("next", Reader::text),
        on_failure: fields.optional("on_failure", Reader::text),
        on_unmet: fields.optional("on_unmet", Reader::text),
        expect: fields.optional("expect", expect),
        capture: fields
            .optional("capture", |r, node| {
                r.named(node, template::identifier, |r, node| value::capture(r, node, is_asked))
            })
            .unwrap_or_default(),
        retry: fields.optional("retry", retry),
        max_visits: fields.optional("max_visits", |reader, node| reader.number(node, repeats)),
        timeout: fields.optional("timeout", |reader, node| reader.parse(node, Period::timeout)),
        approval_timeout: fields.optional("approval_timeout", |reader, node| {
            reader.parse(node, Period::approval_timeout)
        }),
        idempotent: fields.flag("idempotent"),
        recheck: fields.list("recheck", Reader::text),
        for_each: fields.optional("for_each", items),
        waves: fields.optional("waves", waves).unwrap_or_default(),
        max_failures: fields.optional("max_failures", Reader::scalar),
        max_parallel: fields
            .optional("max_parallel", |reader, node| reader.number(node, 1..=limits::PARALLEL)),
        undo: fields.optional("undo", Reader::text),
        is_undo: false,
        outer_item: None,
        delay: fields.optional("delay", Reader::scalar),
        id,
        action,
    }
}

fn bare(id: String, action: Action) -> Step {
    Step {
        id,
        action,
        title: None,
        body: None,
        risk: None,
        capabilities: Vec::new(),
        requires_approval: false,
        stdin: None,
        env: BTreeMap::new(),
        cwd: None,
        host: None,
        files: Vec::new(),
        keeps_running: false,
        stop_grace: None,
        embedded: Default::default(),
        next: None,
        on_failure: None,
        on_unmet: None,
        expect: None,
        capture: BTreeMap::new(),
        retry: None,
        max_visits: None,
        timeout: None,
        approval_timeout: None,
        idempotent: false,
        recheck: Vec::new(),
        for_each: None,
        waves: Vec::new(),
        max_failures: None,
        max_parallel: None,
        undo: None,
        is_undo: false,
        outer_item: None,
        delay: None,
    }
}

/// Stands in for an action that was reported, and gives the lints nothing more to say.
fn unreadable() -> Action {
    Action::Run(Vec::new())
}

fn action(fields: &mut Fields<'_, '_>, heading: &Runbook, resolve: Resolve<'_>) -> Action {
    let (reader, step) = (&mut *fields.reader, fields.node);
    let kinds: Vec<&str> = KINDS.into_iter().filter(|kind| step.get(kind).is_some()).collect();
    let [kind] = kinds[..] else {
        let message = match kinds.len() {
            0 if KINDS.iter().any(|kind| reader.is_flawed(step, kind)) => return unreadable(),
            0 => "this step does not say what it does".into(),
            _ => format!("this step is of several kinds: {}", kinds.join(", ")),
        };
        reader.error("step-kind", step, message, format!("give it one of {}", KINDS.join(", ")));
        return unreadable();
    };
    for (key, _) in FIELDS.iter().filter(|(_, kinds)| !kinds.contains(&kind)) {
        if let Some(node) = step.get(key) {
            let message = format!("`{key}` means nothing on a step with `{kind}`");
            let is_for_inside = kind == "steps" && *key != "on_unmet";
            let fix = if is_for_inside { "move it to the steps inside" } else { "remove it" };
            reader.error("misplaced-key", node, message, fix);
        }
    }
    if ["run", "shell", "script", "tool", "agent"].contains(&kind)
        && step.get("risk").is_none()
        && !reader.is_flawed(step, "risk")
    {
        let fix = "add `risk:` with read-only, reversible, destructive or irreversible";
        reader.error("missing-key", step, format!("a step with `{kind}` needs `risk`"), fix);
    }
    let node = step.at(kind);
    let action = match kind {
        "run" => arguments(reader, node, kind).map(Action::Run),
        "script" => script(reader, node).map(Action::Script),
        "shell" => reader.prose(node).map(Action::Shell),
        "tool" => tool::tool(reader, node).map(Action::Tool),
        "manual" => task(reader, node).map(Action::Manual),
        "agent" => task(reader, node).map(Action::Agent),
        "use" => used::used(reader, node, resolve).map(Action::Use),
        "steps" => block(reader, node, heading, resolve).map(Action::Steps),
        "choose" => non_empty(reader, node, choice).map(Action::Choose),
        _ => Some(Action::End(reader.scalar(node).unwrap_or(Ending::Failed))),
    };
    action.unwrap_or_else(unreadable)
}

fn block(
    reader: &mut Reader,
    node: &Node,
    heading: &Runbook,
    resolve: Resolve<'_>,
) -> Option<Block> {
    non_empty(reader, node, |_, _| Some(()))?;
    let heading =
        Runbook { is_block: true, lock: None, outputs: BTreeMap::new(), ..heading.clone() };
    super::steps(reader, node, &heading, resolve).map(|block| Block(block.into()))
}

fn waves(reader: &mut Reader, node: &Node) -> Option<Vec<Share>> {
    non_empty(reader, node, |reader, node| reader.parse(node, Share::wave))
}

/// A list with at least one item, all of them readable.
fn non_empty<T>(
    reader: &mut Reader,
    node: &Node,
    item: fn(&mut Reader, &Node) -> Option<T>,
) -> Option<Vec<T>> {
    let items = reader.list(node, |reader, node| Some(item(reader, node)))?;
    if items.is_empty() {
        reader.error("invalid-value", node, "the list is empty", "give it at least one item");
        return None;
    }
    items.into_iter().collect()
}

fn script(reader: &mut Reader, node: &Node) -> Option<Vec<Template>> {
    let mut words = arguments(reader, node, "script")?;
    words[0] = reader.parse(node.nth(0), |typed| embedded::name(typed)?.parse())?;
    Some(words)
}

fn arguments(reader: &mut Reader, node: &Node, kind: &str) -> Option<Vec<Template>> {
    if let Some(line) = node.text().filter(|line| !line.is_empty()) {
        let words = text::excerpt(&line.split_whitespace().collect::<Vec<_>>().join(", "));
        let fix = format!("write `{kind}: [{words}]`, or use `shell:` for a script");
        reader.error(
            "invalid-value",
            node,
            format!("`{kind}` is a list, because no shell splits it"),
            fix,
        );
        return None;
    }
    non_empty(reader, node, Reader::scalar)
}

fn task(reader: &mut Reader, node: &Node) -> Option<Template> {
    reader.prose(node)?;
    reader.scalar(node)
}

fn choice(reader: &mut Reader, node: &Node) -> Option<Choice> {
    let mut fields = reader.fields(node, "an option", &["label", "when", "next"])?;
    let label = fields.optional("label", Reader::prose);
    let when = match fields.optional("when", condition) {
        None if fields.is_flawed("when") || node.get("when").is_some() => "true".parse().ok(),
        when => when,
    };
    Some(Choice { label, when, next: fields.required("next", "a_step_id", Reader::text)? })
}

fn expect(reader: &mut Reader, node: &Node) -> Option<Expect> {
    let known = ["exit", "stdout", "matches", "not_matches", "when"];
    let mut fields = reader.fields(node, "`expect`", &known)?;
    let code = |reader: &mut Reader, node: &Node| reader.number(node, 0..=255);
    let exit = fields.optional("exit", |reader, node| match node.text() {
        Some(_) => code(reader, node).map(|code| vec![code]),
        None => non_empty(reader, node, code),
    });
    Some(Expect {
        exit: exit.unwrap_or_default(),
        stdout: fields.optional("stdout", Reader::scalar),
        matches: fields
            .optional("matches", |reader, node| reader.not_null(node)?.metered(node, search)),
        not_matches: fields
            .optional("not_matches", |reader, node| reader.not_null(node)?.metered(node, search)),
        when: fields.optional("when", condition),
    })
}

fn condition(reader: &mut Reader, node: &Node) -> Option<Condition> {
    reader.not_null(node)?.metered(node, Condition::read)
}

fn search(typed: &str, budget: &mut Budget) -> Result<Template, Problem> {
    let template: Template = typed.parse()?;
    Pattern::read(&template.with_stand_in("x"), budget)?;
    Ok(template)
}

fn retry(reader: &mut Reader, node: &Node) -> Option<Retry> {
    let mut fields = reader.fields(node, "`retry`", &["max_attempts", "delay"])?;
    let delay = fields.optional("delay", Reader::scalar);
    let max_attempts = fields.required("max_attempts", "3", |reader, node| {
        reader.number(node, 1..=limits::REPEATS as u32)
    })?;
    Some(Retry { max_attempts, delay })
}

fn items(reader: &mut Reader, node: &Node) -> Option<Items> {
    let items = match &node.content {
        Content::Scalar { text, .. } if text.parse::<Name>().is_ok() => {
            format!("${{{{ {text} }}}}").parse().ok().map(Items::Of)
        }
        Content::Scalar { .. } => reader.scalar(node).map(Items::Of),
        _ => non_empty(reader, node, Reader::scalar).map(Items::Listed),
    };
    items.or(Some(Items::Listed(Vec::new())))
}
