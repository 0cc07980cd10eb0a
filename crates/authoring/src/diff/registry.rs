//! Two Runners, triggers, skills, tool definitions or sandboxes.

use std::collections::BTreeSet;

use runbooks_catalog::registry::{Content, Kind};
use runbooks_record::runner::{ReviewStatus, SandboxProfile};
use runbooks_record::{Money, Period, Risk};
use serde_json::Value;

use super::change::{Change, items, only_in, texts};
use super::concern::{Concerns, Topic, quote, quote_all, quote_value};
use super::runbook::{self, Procedure};
use super::thing::Thing;

/// What says when a Runner or a trigger starts a run, and of what.
const STARTING: [&str; 6] = ["runbook", "params", "schedule", "webhook", "alert", "cooldown"];

pub(super) fn compare(
    kind: Kind,
    old: Option<&Thing>,
    new: Option<&Thing>,
    found: &mut Concerns<'_>,
) -> Vec<Change> {
    let mut changes = Change::all(old.map(|old| &old.written), new.map(|new| &new.written));
    let Some(new) = new else { return changes };
    let before = old.map_or(&Value::Null, |old| &old.written);
    let differs = match (old.and_then(Thing::hash), new.hash()) {
        (Some(before), Some(after)) => before != after,
        _ => !changes.is_empty(),
    };
    match kind {
        Kind::Runner | Kind::Trigger => {
            if kind == Kind::Runner {
                runner(before, &new.written, found)
            } else {
                trigger(before, &new.written, found)
            }
            let [before, after] = [old, Some(new)]
                .map(|side| Procedure::of(side.and_then(|it| Some(&*it.entry.as_ref()?.record))));
            let pinned = runbook::within("", before, after, found);
            changes.extend(pinned.into_iter().map(|change| change.within(&["pinned"])));
        }
        Kind::Tool => system(before, &new.written, found),
        Kind::Sandbox => sandbox(old, new, found),
        Kind::Skill | Kind::Agent | Kind::Command if differs => {
            let how = if old.is_some() { "have changed" } else { "are new" };
            found.raise(Topic::Instructions, format!("these instructions to a model {how}"));
        }
        Kind::Skill | Kind::Agent | Kind::Command => {}
    }
    review(old, new, differs, found);
    changes
}

fn runner(old: &Value, new: &Value, found: &mut Concerns<'_>) {
    let gained = only_in(&new["allowedTools"], &old["allowedTools"]);
    if !gained.is_empty() {
        found.raise(Topic::Scope, format!("it may now use {}", quote_all(&gained)));
    }
    let differs = |key: &str| old[key] != new[key];
    if differs("trigger") && new["trigger"] != "manual" {
        found.raise(Topic::Scope, format!("it now starts by {}", quote_value(&new["trigger"])));
    }
    if !old.is_object() {
        return;
    }
    if !old["runbook"].is_null() && new["runbook"].is_null() {
        found.raise(Topic::Gate, "it has no runbook now, so one step holds all of its tools");
    }
    // With neither a prompt nor a runbook, the description is the task.
    let task =
        if new["prompt"].is_null() && new["runbook"].is_null() { "description" } else { "prompt" };
    for (topic, keys) in [
        (Topic::Scope, &STARTING[..]),
        (Topic::Sandbox, &["sandboxProfile", "harness", "workspace", "keep"]),
        (Topic::Instructions, &[task, "skills", "model", "memory"]),
    ] {
        let changed = Vec::from_iter(keys.iter().filter(|key| differs(key)));
        if !changed.is_empty() {
            found.raise(topic, format!("it has a different {}", quote_all(&changed)));
        }
    }
    for key in [
        "budget/turns",
        "budget/tokens",
        "budget/tokensPerDay",
        "budget/cost",
        "budget/costPerDay",
        "budget/duration",
        "concurrency",
    ] {
        let [before, after] = [old, new].map(|runner| runner.pointer(&format!("/{key}")));
        let is_within = amount(before).zip(amount(after)).is_some_and(|(was, is)| is <= was);
        if before != after && !is_within {
            let [was, is] = [before, after].map(|it| it.map_or("the default".into(), quote_value));
            let key = key.replace('/', ".");
            found.raise(Topic::Budget, format!("`{key}` was {was}, and is now {is}"));
        }
    }
}

fn trigger(old: &Value, new: &Value, found: &mut Concerns<'_>) {
    let changed = Vec::from_iter(STARTING.iter().filter(|key| old[key] != new[key]));
    if !old.is_object() {
        let runbook = new["runbook"].get("ref").unwrap_or(&new["runbook"]);
        found.raise(Topic::Scope, format!("it now starts {} unattended", quote_value(runbook)));
    } else if !changed.is_empty() {
        found.raise(Topic::Scope, format!("it has a different {}", quote_all(&changed)));
    }
}

fn amount(value: Option<&Value>) -> Option<u128> {
    let length = || Some(value?.as_str()?.parse::<Period>().ok()?.length().as_millis());
    // Counts are on the same scale as money, so that 2 compares with 2.5.
    let number =
        value?.as_str().map_or_else(|| value.map(Value::to_string), |text| Some(text.into()))?;
    let whole = value?.as_u64().map(|count| u128::from(count) * 1_000_000_000);
    whole.or_else(|| Some(number.parse::<Money>().ok()?.0.into())).or_else(length)
}

fn system(old: &Value, new: &Value, found: &mut Concerns<'_>) {
    for (name, scope) in new["scopes"].as_object().into_iter().flatten() {
        let (earlier, name) = (&old["scopes"][name], quote(name));
        let mut widened = |how: String| found.raise(Topic::Tool, format!("scope {name} {how}"));
        let gained = only_in(&scope["tools"], &earlier["tools"]);
        if !gained.is_empty() {
            widened(format!("gains {}", quote_all(&gained)));
        }
        if let Some(most) = earlier["maxCalls"].as_u64() {
            match scope["maxCalls"].as_u64() {
                None => widened(format!("has lost its limit of {most} calls")),
                Some(now) if now > most => widened(format!("allowed {most} calls, and now {now}")),
                Some(_) => {}
            }
        }
        for rule in
            items(&earlier["rules"]).iter().filter(|it| !items(&scope["rules"]).contains(it))
        {
            widened(format!("has lost or altered its rule on {}", quote_value(&rule["argument"])));
        }
        let risk = |scope: &Value| texts(&scope["risk"]).first()?.parse::<Risk>().ok();
        if let Some((was, is)) = risk(earlier).zip(risk(scope)).filter(|(was, is)| was != is) {
            let topic = if is > was { Topic::Risk } else { Topic::Tool };
            found.raise(topic, format!("scope {name} was {was}, and is now declared {is}"));
        }
    }
    let [was, is] = [old, new].map(|system| system["source"].as_object());
    let paths = BTreeSet::from_iter(was.into_iter().chain(is).flat_map(|files| files.keys()));
    let changed =
        Vec::from_iter(paths.into_iter().filter(|it| old["source"][it] != new["source"][it]));
    if !changed.is_empty() {
        found.raise(Topic::Tool, format!("its server's source differs in {}", quote_all(&changed)));
    }
    for key in ["mcp", "http", "git", "packages", "runbooks"] {
        for change in Change::below(&[key], old.get(key), new.get(key)) {
            let (topic, how) = match (&change.keys()[..], &change.before, &change.after) {
                // An operation is reached only through a scope, which is judged above.
                (["http", "operations", _], None, _) | (["http", "operations", _], _, None) => {
                    continue;
                }
                (["http", "operations", .., "description"], Some(Value::String(_)), _) => {
                    (Topic::Instructions, "changed".into())
                }
                (_, _, None) => (Topic::Tool, "was removed".into()),
                (_, _, Some(after)) => (Topic::Tool, format!("is now {}", quote_value(after))),
            };
            found.raise(topic, format!("{} {how}", quote(&change.path.join("."))));
        }
    }
}

fn sandbox(old: Option<&Thing>, new: &Thing, found: &mut Concerns<'_>) {
    let limits = |thing: Option<&Thing>| {
        let profile = match thing.and_then(|it| Some(&it.item.as_ref()?.sound.as_ref()?.content)) {
            Some(Content::Sandbox(profile)) => profile.clone(),
            _ => SandboxProfile::built_in(),
        };
        [
            ("processes", u64::from(profile.processes)),
            ("cpus", u64::from(profile.cpus)),
            ("memory", profile.memory_bytes),
            ("disk", profile.disk_bytes),
            ("output", profile.output_bytes),
            ("tokenLifetime", profile.token_lifetime.length().as_secs()),
        ]
    };
    for ((key, before), (_, after)) in limits(old).into_iter().zip(limits(Some(new))) {
        if after > before {
            let [was, is] = [old, Some(new)].map(|thing| {
                thing.and_then(|it| it.written.get(key)).map_or("the default".into(), quote_value)
            });
            found.raise(Topic::Sandbox, format!("`{key}` was {was}, and is now {is}"));
        }
    }
}

/// A security review is a claim in the file, with no signature, so a new one is a concern too.
fn review(old: Option<&Thing>, new: &Thing, differs: bool, found: &mut Concerns<'_>) {
    let passed = |thing: &Thing| match thing.item.as_ref().and_then(|item| item.governance()) {
        Some(governance) => (governance.review.status == ReviewStatus::Passed)
            .then(|| governance.review.content_hash.map(|hash| hash.to_string())),
        None => {
            let review = &thing.written["securityReview"];
            (review["status"] == "passed").then(|| review["contentHash"].as_str().map(Into::into))
        }
    };
    match (old.and_then(passed), passed(new)) {
        (Some(_), None) => found.raise(Topic::Review, "its security review is no longer `passed`"),
        (before, after) if after.is_some() && before != after => {
            found.raise(Topic::ReviewClaimed, "it claims a new `passed` security review");
        }
        (Some(_), Some(_)) if differs => {
            found.raise(Topic::Review, "its security review was of other content");
        }
        _ => {}
    }
}
