//! Reads `runner.json`.
//!
//! A part that cannot be read is reported and left empty, so that the rest is still checked.

use std::collections::BTreeSet;

use super::{
    Budget, Governance, Keep, Pin, Runner, Schedule, Webhook, Workspace, required, scope_of, slug,
};
use crate::alert::Selector;
use crate::document::{Fields, Node, Reader};
use crate::runner::TriggerKind;
use crate::{Capability, Finding, Money, Period, Problem, limits, record, template, text, value};

const FIELDS: [&str; 25] = [
    "name",
    "description",
    "trigger",
    "model",
    "skills",
    "allowedTools",
    "sandboxProfile",
    "owners",
    "maturity",
    "securityReview",
    "prompt",
    "runbook",
    "params",
    "schedule",
    "webhook",
    "alert",
    "cooldown",
    "budget",
    "concurrency",
    "harness",
    "workspace",
    "keep",
    "memory",
    "schema",
    "$schema",
];
const MOST_SKILLS: usize = 32;
const MOST_TOOLS: usize = 256;
const MOST_PATTERNS: usize = 32;

impl Runner {
    /// Checks all that one file can show. The result is sound only if `reader` has no errors.
    pub fn read(reader: &mut Reader, root: &Node, folder: &str) -> Option<Self> {
        let mut fields = reader.fields(root, "a Runner", &FIELDS)?;
        let fields = &mut fields;
        fields.optional("schema", |r, node| r.parse(node, crate::schema::check_version));
        required(fields, "name", &format!("\"{folder}\""), |r, node| name(r, node, folder));
        let Governance { owners, maturity, review } = Governance::read_owned(fields, "a Runner");
        let description = required(fields, "description", r#""What it does.""#, Reader::prose);
        let trigger = required(fields, "trigger", r#""manual""#, Reader::scalar);
        let model = required(fields, "model", r#""claude-opus-4-8""#, |r, n| r.parse(n, model));
        let sandbox = required(fields, "sandboxProfile", r#""qa-no-egress""#, |reader, node| {
            reader.not_null(node)?.parse(node, slug)
        });
        let runner = Self {
            name: folder.into(),
            description: description.unwrap_or_default(),
            trigger: trigger.unwrap_or(TriggerKind::Manual),
            model: model.unwrap_or_default(),
            skills: set(fields, "skills", MOST_SKILLS, |r, node| r.parse(node, slug)),
            allowed_tools: set(fields, "allowedTools", MOST_TOOLS, tool),
            sandbox_profile: sandbox.unwrap_or_default(),
            owners,
            maturity,
            security_review: review,
            prompt: fields.optional("prompt", Reader::prose),
            runbook: fields.optional("runbook", pin),
            params: fields
                .optional("params", |r, node| r.named(node, template::identifier, given))
                .unwrap_or_default(),
            schedule: fields.optional("schedule", Schedule::read),
            webhook: fields.optional("webhook", webhook),
            alert: fields.optional("alert", Selector::read),
            cooldown: fields.optional("cooldown", Reader::scalar),
            budget: fields.optional("budget", budget).unwrap_or_default(),
            concurrency: fields
                .optional("concurrency", |reader, node| reader.number(node, 1..=10_000)),
            harness: fields.optional("harness", Reader::scalar).unwrap_or_default(),
            workspace: fields.optional("workspace", Workspace::read),
            keep: set(fields, "keep", MOST_PATTERNS, |r, node| {
                r.parse(node, |typed| Keep::new(typed).map(|_| typed.to_owned()))
            }),
            memory: fields.flag("memory"),
        };
        trigger.inspect(|&trigger| settings_of(reader, root, trigger));
        Some(runner)
    }

    /// What screening catches in a declaration.
    pub fn screen(root: &Node) -> Vec<Finding> {
        let mut catches = Vec::new();
        record::screen_all(root, &mut catches);
        catches
    }
}

/// `place` is the name of the folder or file that holds the declaration.
pub(crate) fn name(reader: &mut Reader, node: &Node, place: &str) -> Option<String> {
    let name = reader.text(node)?;
    let (shown, is_mendable) = (text::excerpt(&name), slug(place).is_ok());
    let (message, fix) = match slug(&name) {
        Ok(_) if name == place => return Some(name),
        Ok(_) => (
            format!("`{shown}` is kept under the name `{place}`"),
            if is_mendable {
                format!("write `{place}`, or rename `{place}` to `{shown}`")
            } else {
                format!("rename `{place}` to `{shown}`")
            },
        ),
        Err(why) if is_mendable => (why.message, format!("write `{place}`")),
        Err(why) => (why.message, format!("{}; rename `{place}` to match", why.fix)),
    };
    reader.error("invalid-name", node, message, fix);
    None
}

/// A list of up to `most` items, each kept once.
fn set<T: Clone + Ord>(
    fields: &mut Fields<'_, '_>,
    key: &str,
    most: usize,
    item: impl Fn(&mut Reader, &Node) -> Option<T>,
) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let items = fields.list(key, |reader, node| {
        let read = item(reader, node)?;
        if !seen.insert(read.clone()) {
            reader.warning("repeated", node, format!("`{key}` has this twice"), "remove one");
            return None;
        }
        Some(read)
    });
    if items.len() > most {
        let message = format!("`{key}` is past the limit of {most}");
        fields.reader.error("limit", fields.node.at(key), message, "split the Runner");
        return Vec::new();
    }
    items
}

fn tool(reader: &mut Reader, node: &Node) -> Option<Capability> {
    let scoped = |text: &str| text.parse().ok().filter(|tool| scope_of(tool).is_some());
    let typed = reader.text(node)?;
    let tool = scoped(&typed);
    if tool.is_none() {
        let start = typed.trim_end_matches(['*', '.']);
        let guesses = [format!("gateway:{typed}"), format!("{start}.read")];
        let fix = match guesses.iter().find_map(|guess| scoped(guess)) {
            Some(meant) => format!("name one scope of one system, as in `{meant}`"),
            None => "write `gateway:SYSTEM.SCOPE`, or remove it: \
                     inside the Sandbox, commands need no entry"
                .into(),
        };
        let message = format!("`{}` is not a scoped `gateway:` reference", text::excerpt(&typed));
        reader.error("unscoped-tool", node, message, fix);
    }
    tool
}

pub(crate) fn model(typed: &str) -> Result<String, Problem> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:/@[]".contains(c);
    if (1..=256).contains(&typed.len()) && typed.chars().all(is_plain) && typed != "null" {
        return Ok(typed.into());
    }
    let message = format!("`{}` is not a model's id", text::excerpt(typed));
    Err(Problem::new(message, "write one such as `claude-opus-4-8`"))
}

pub(crate) fn pin(reader: &mut Reader, node: &Node) -> Option<Pin> {
    if node.text().is_some() {
        return Some(Pin { reference: reader.scalar(node)?, hash: None });
    }
    let mut fields = reader.fields(node, "`runbook`", &["ref", "hash"])?;
    let hash = fields.optional("hash", Reader::scalar);
    let reference = required(&mut fields, "ref", r#""publisher/slug@1.0.0""#, Reader::scalar)?;
    Some(Pin { reference, hash })
}

fn given(reader: &mut Reader, node: &Node) -> Option<Vec<String>> {
    let text = |reader: &mut Reader, node: &Node| reader.not_null(node)?.text(node);
    match node.text() {
        Some(_) => text(reader, node).map(|text| vec![text]),
        None => reader.list(node, text),
    }
}

pub(crate) fn webhook(reader: &mut Reader, node: &Node) -> Option<Webhook> {
    // The text is not quoted back, in case it is the secret itself.
    let named = |typed: &str| {
        template::identifier(typed).map_err(|_| {
            let fix = "name one of the policy's `secrets`, as in `deploy_hook`; never its value";
            Problem::new("that is not the name of a secret", fix)
        })
    };
    let mut fields = reader.fields(node, "`webhook`", &["secret"])?;
    let secret = required(&mut fields, "secret", r#""deploy_hook""#, |r, n| r.parse(n, named))?;
    Some(Webhook { secret })
}

fn budget(reader: &mut Reader, node: &Node) -> Option<Budget> {
    let zero = || Problem::new("a budget must be above zero", "raise it, or remove it");
    let tokens = |typed: &str| {
        u64::try_from(value::integer(typed)?).ok().filter(|&count| count > 0).ok_or_else(zero)
    };
    let money =
        |typed: &str| Some(typed.parse::<Money>()?).filter(|amount| amount.0 > 0).ok_or_else(zero);
    let known = ["turns", "tokens", "tokensPerDay", "cost", "costPerDay", "duration"];
    let mut fields = reader.fields(node, "`budget`", &known)?;
    Some(Budget {
        turns: fields.optional("turns", |r, node| r.number(node, 1..=limits::REPEATS as u32)),
        tokens: fields.optional("tokens", |r, node| r.parse(node, tokens)),
        tokens_per_day: fields.optional("tokensPerDay", |r, node| r.parse(node, tokens)),
        cost: fields.optional("cost", |r, node| r.parse(node, money)),
        cost_per_day: fields.optional("costPerDay", |r, node| r.parse(node, money)),
        duration: fields.optional("duration", |r, node| r.parse(node, Period::timeout)),
    })
}

/// A trigger and its settings go together.
fn settings_of(reader: &mut Reader, root: &Node, trigger: TriggerKind) {
    if let Some(node) = root.get("cooldown").filter(|_| trigger != TriggerKind::Alert) {
        reader.error(
            "unused-trigger",
            node,
            "a Runner's `cooldown` is only for alerts",
            "remove it",
        );
    }
    for (kind, example) in [
        (TriggerKind::Schedule, r#"{"cron": "0 9 * * MON", "timezone": "UTC"}"#),
        (TriggerKind::Webhook, r#"{"secret": "deploy_hook"}"#),
        (TriggerKind::Alert, r#"{"alertname": "DiskFull"}"#),
    ] {
        match root.get(kind.word()) {
            None if kind == trigger => reader.warning(
                "unset-trigger",
                root.at("trigger"),
                format!("`{kind}` is the trigger but is not set, so it never fires"),
                format!("add `\"{kind}\": {example}`"),
            ),
            Some(node) if kind != trigger => reader.warning(
                "unused-trigger",
                node,
                format!("`{kind}` has no effect, since the trigger is `{trigger}`"),
                format!("write `\"trigger\": \"{kind}\"`, or remove it"),
            ),
            _ => {}
        }
    }
}
