//! What is alarming about one step.

use runbooks_record::{Capability, Risk};
use serde_json::Value;

use super::value;
use crate::diff::change::{items, only_in, texts};
use crate::diff::concern::{Concerns, Topic, quote, quote_all, quote_value};

/// The fields that say what a step does, and to what.
pub(super) const ACTION: [&str; 16] = [
    "run",
    "shell",
    "script",
    "files",
    "keeps_running",
    "stop_grace",
    "tool",
    "agent",
    "manual",
    "use",
    "choose",
    "stdin",
    "env",
    "cwd",
    "host",
    "for_each",
];

pub(super) struct Pair<'a> {
    pub(super) path: &'a str,
    pub(super) old: Option<&'a Value>,
    pub(super) new: &'a Value,
    /// The capabilities of all the earlier steps.
    pub(super) held: &'a [&'a str],
}

impl Pair<'_> {
    pub(super) fn judge(&self, found: &mut Concerns<'_>) {
        let (new, name) = (self.new, quote(self.path));
        let held = self.old.map_or(self.held.to_vec(), |old| texts(&old["capabilities"]));
        let mut gained = texts(&new["capabilities"]);
        gained.retain(|capability| !held.iter().any(|held| covers(held, capability)));
        if !gained.is_empty() {
            found.raise(Topic::Capability, format!("step {name} gains {}", quote_all(&gained)));
        }
        let Some(old) = self.old else {
            if risk(new) > Risk::ReadOnly {
                let gate = if is_gated(new) { "behind a gate" } else { "with no gate" };
                found.raise(Topic::Risk, format!("the new step {name} is {}, {gate}", risk(new)));
            }
            return;
        };

        let (before, after) = (risk(old), risk(new));
        if after != before {
            let topic = if after > before { Topic::Risk } else { Topic::Safeguard };
            found.raise(topic, format!("step {name} was {before}, and is now declared {after}"));
        }
        if is_gated(old) && !is_gated(new) {
            found.raise(Topic::Gate, format!("step {name} no longer waits for approval"));
        }
        let dropped = only_in(&old["recheck"], &new["recheck"]);
        if !dropped.is_empty() {
            let dropped = quote_all(&dropped);
            found.raise(Topic::Recheck, format!("step {name} no longer rechecks {dropped}"));
        }
        let changed = altered(old, new, &ACTION);
        if !changed.is_empty() && (writes(old) || writes(new)) {
            let topic =
                if is_gated(old) || is_gated(new) { Topic::GatedChange } else { Topic::Write };
            found.raise(topic, format!("step {name} has a different {}", quote_all(&changed)));
        }
        if is_gated(new) && !altered(old, new, &["title", "body"]).is_empty() {
            found.raise(
                Topic::GatedChange,
                format!("the gate at step {name} tells its approver something else"),
            );
        }
        if writes(new) {
            repeats(&name, old, new, found);
            undo(&name, old, new, found);
            pace(&name, old, new, found);
            if !old["expect"].is_null() && old["expect"] != new["expect"] {
                found.raise(Topic::Check, format!("step {name} has a different `expect`"));
            }
        }
        if new["end"] == "success" && old["end"] != "success" {
            found.raise(Topic::Bypass, format!("step {name} now ends the run as a success"));
        }
        value::judge_all(&format!("step {name}: capture"), &old["capture"], &new["capture"], found);
    }
}

fn repeats(name: &str, old: &Value, new: &Value, found: &mut Concerns<'_>) {
    if new["idempotent"] == true && old["idempotent"] != true {
        let message = format!("step {name} is now `idempotent`, so nobody is asked after a crash");
        found.raise(Topic::Repeat, message);
    }
    for (pointer, noun) in [("/retry/max_attempts", "attempts"), ("/max_visits", "visits")] {
        let [before, after] = [old, new].map(|step| step.pointer(pointer).and_then(Value::as_u64));
        match (before, after) {
            (_, Some(after)) if after > before.unwrap_or(1) => {
                found.raise(Topic::Repeat, format!("step {name} may now have {after} {noun}"));
            }
            (Some(_), None) if noun == "visits" => {
                found.raise(Topic::Repeat, format!("step {name} no longer limits its visits"));
            }
            _ => {}
        }
    }
}

fn undo(name: &str, old: &Value, new: &Value, found: &mut Concerns<'_>) {
    match (old.get("undo"), new.get("undo")) {
        (Some(_), None) => {
            found.raise(Topic::Safeguard, format!("step {name} can no longer be undone"))
        }
        (before, Some(after)) if before != Some(after) => {
            found.raise(
                Topic::Write,
                format!("step {name} is now undone by {}", quote_value(after)),
            );
        }
        _ => {}
    }
}

/// Whether a count is more than a percentage depends on the list, so any change is told.
fn pace(name: &str, old: &Value, new: &Value, found: &mut Concerns<'_>) {
    for (key, default) in
        [("waves", "`[1]`"), ("max_failures", "`0`"), ("max_parallel", "`16`"), ("delay", "none")]
    {
        let [before, after] =
            [old, new].map(|step| step.get(key).map_or(default.into(), quote_value));
        if before != after {
            found.raise(
                Topic::Pace,
                format!("in step {name}, `{key}` was {before}, and is now {after}"),
            );
        }
    }
}

pub(super) fn altered<'k>(old: &Value, new: &Value, keys: &[&'k str]) -> Vec<&'k str> {
    keys.iter().copied().filter(|key| old[key] != new[key]).collect()
}

/// Whether it may change something. What a `use` step does is up to another runbook.
pub(super) fn writes(step: &Value) -> bool {
    risk(step) > Risk::ReadOnly
        || is_gated(step)
        || step.get("use").is_some()
        || items(&step["steps"]).iter().any(writes)
}

fn risk(step: &Value) -> Risk {
    step["risk"].as_str().and_then(|word| word.parse().ok()).unwrap_or(Risk::ReadOnly)
}

fn is_gated(step: &Value) -> bool {
    step["requires_approval"] == true
}

/// What is not a capability at all is covered only by itself.
fn covers(held: &str, wanted: &str) -> bool {
    match (held.parse::<Capability>(), wanted.parse()) {
        (Ok(held), Ok(wanted)) => held.covers(&wanted),
        _ => held == wanted,
    }
}
