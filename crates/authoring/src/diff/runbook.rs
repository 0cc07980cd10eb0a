//! Two runbooks, step by step. It works on their JSON, so that one that is not valid is still read.

mod step;
mod value;

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Profile, Record, Runbook, limits};
use serde_json::{Value, json};
use step::{Pair, writes};

use super::change::{Change, items, texts};
use super::concern::{Concerns, Topic, quote, quote_all, quote_value};
use super::routes::Routes;
use super::thing::Thing;

#[derive(Clone, Copy)]
pub(super) struct Procedure<'a> {
    /// Null if there is no runbook on this side.
    json: &'a Value,
    runbook: Option<&'a Runbook>,
}

impl<'a> Procedure<'a> {
    pub(super) fn of(record: Option<&'a Record>) -> Self {
        Self {
            json: record.map_or(&Value::Null, Record::hashed),
            runbook: record.map(|record| &**record.runbook()),
        }
    }

    /// Both in their published form, or both as written: never one against the other.
    pub(super) fn pair(old: Option<&'a Thing>, new: Option<&'a Thing>) -> [Self; 2] {
        let are_valid = old.into_iter().chain(new).all(|thing| thing.entry.is_some());
        [old, new].map(|thing| {
            let valid = Self::of(thing.and_then(|thing| Some(&*thing.entry.as_ref()?.record)));
            match thing.filter(|_| !are_valid) {
                Some(thing) => Self { json: &thing.written, ..valid },
                None => valid,
            }
        })
    }

    /// Its steps, unless their ids do not tell them apart.
    fn steps(self) -> Option<&'a [Value]> {
        let steps = items(&self.json["steps"]);
        let ids = BTreeSet::from_iter(steps.iter().filter_map(|step| step["id"].as_str()));
        let is_listed = self.json.is_null() || self.json["steps"].is_array();
        (is_listed && ids.len() == steps.len() && steps.len() <= limits::STEPS).then_some(steps)
    }

    fn used(self, id: &str) -> Self {
        Self::of(self.runbook.and_then(|it| Some(&*it.step(id)?.used()?.record)))
    }

    /// The steps of a block, with nothing around them.
    fn block<'b>(self, step: Option<&Value>, json: &'b mut Value) -> Procedure<'b>
    where
        'a: 'b,
    {
        let steps = step.and_then(|step| step.get("steps"));
        *json = steps.map_or(Value::Null, |steps| json!({ "steps": steps }));
        Procedure {
            json,
            runbook: step
                .zip(self.runbook)
                .and_then(|(step, it)| Some(&**it.step(id(step))?.block()?)),
        }
    }

    fn present(self) -> Option<&'a Value> {
        Some(self.json).filter(|json| !json.is_null())
    }
}

pub(super) fn compare([old, new]: [Procedure<'_>; 2], found: &mut Concerns<'_>) -> Vec<Change> {
    let changes = within("", old, new, found);
    if !changes.is_empty() {
        version(old.json, new.json, found);
    }
    changes
}

/// `outer` is the path of the block or `use` step that these are behind, such as `restart/`.
pub(super) fn within(
    outer: &str,
    old: Procedure<'_>,
    new: Procedure<'_>,
    found: &mut Concerns<'_>,
) -> Vec<Change> {
    let (Some(old_steps), Some(new_steps), Some(_)) = (old.steps(), new.steps(), new.present())
    else {
        return Change::all(old.present(), new.present());
    };
    if old.json == new.json
        && old.runbook.map(|it| &it.embedded) == new.runbook.map(|it| &it.embedded)
    {
        return Vec::new();
    }
    let [old_head, new_head] =
        [old, new].map(|side| side.json.is_object().then(|| without_steps(side.json)));
    let mut changes = Change::all(old_head.as_ref(), new_head.as_ref());
    if old.present().is_some() {
        heading(old.json, new.json, found);
        files(outer, old, new, found);
    }

    let [old_by_id, new_by_id] = [old_steps, new_steps]
        .map(|steps| BTreeMap::from_iter(steps.iter().map(|it| (id(it), it))));
    let held = Vec::from_iter(old_steps.iter().flat_map(|step| texts(&step["capabilities"])));
    for step in new_steps {
        let (id, earlier) = (id(step), old_by_id.get(id(step)).copied());
        let path = format!("{outer}{id}");
        Pair { path: &path, old: earlier, new: step, held: &held }.judge(found);
        if step.get("steps").is_some() && earlier.is_none_or(|it| it.get("steps").is_some()) {
            let (mut before, mut after) = Default::default();
            let inner = within(
                &format!("{path}/"),
                old.block(earlier, &mut before),
                new.block(Some(step), &mut after),
                found,
            );
            changes.extend(Change::below(
                &["steps", id],
                earlier.map(without_steps).as_ref(),
                Some(&without_steps(step)),
            ));
            changes.extend(inner.into_iter().map(|change| change.within(&["steps", id])));
            continue;
        } else if step.get("steps").is_some() {
            within(
                &format!("{path}/"),
                Procedure::of(None),
                new.block(Some(step), &mut Value::Null),
                found,
            );
        }
        changes.extend(Change::below(&["steps", id], earlier, Some(step)));
        if new.used(id).present().is_some() {
            let inner = within(&format!("{path}/"), old.used(id), new.used(id), found);
            changes.extend(inner.into_iter().map(|change| change.within(&["steps", id, "used"])));
        }
    }
    for step in old_steps.iter().filter(|step| !new_by_id.contains_key(id(step))) {
        if has_gate(step) {
            let name = quote(&format!("{outer}{}", id(step)));
            found.raise(Topic::Gate, format!("step {name} is gone, and its gate with it"));
        }
        changes.extend(Change::below(&["steps", id(step)], Some(step), None));
    }
    // The order is the default route, so where a new step stands matters too.
    if old.present().is_some() {
        let [before, after] = [old_steps, new_steps]
            .map(|steps| json!(Vec::from_iter(steps.iter().map(id)).join("\n")));
        changes.extend(Change::below(&["order"], Some(&before), Some(&after)));
    }
    checks(outer, old_steps, new_steps, &new_by_id, found);
    changes
}

fn id(step: &Value) -> &str {
    step["id"].as_str().unwrap_or_default()
}

fn without_steps(holder: &Value) -> Value {
    Value::from_iter(
        holder
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "steps")
            .map(|(key, value)| (key.clone(), value.clone())),
    )
}

fn has_gate(step: &Value) -> bool {
    step["requires_approval"] == true || items(&step["steps"]).iter().any(has_gate)
}

fn heading(old: &Value, new: &Value, found: &mut Concerns<'_>) {
    value::judge_all("parameter", &old["params"], &new["params"], found);
    if !old["lock"].is_null() && old["lock"] != new["lock"] {
        found.raise(
            Topic::Safeguard,
            format!("it no longer takes the lock {}", quote_value(&old["lock"])),
        );
    }
    let profile = |json: &Value| json["min_runtime_profile"].as_str()?.parse::<Profile>().ok();
    if let (Some(before), Some(after)) = (profile(old), profile(new))
        && after < before
    {
        found.raise(
            Topic::Safeguard,
            format!("it needed profile {before}, and now runs at {after}"),
        );
    }
    match [old, new].map(|side| side["auto_undo"] == true) {
        [true, false] => {
            found.raise(Topic::Safeguard, "a run that fails is no longer undone by itself")
        }
        [false, true] => found.raise(Topic::Write, "a run that fails is now undone by itself"),
        _ => {}
    }
    if old["draft"] == true && new["draft"] != true {
        found.raise(Topic::Safeguard, "it is no longer a draft, so it can be run");
    }
}

/// An embedded file is part of each step that can reach it.
fn files(outer: &str, old: Procedure<'_>, new: Procedure<'_>, found: &mut Concerns<'_>) {
    let (Some(old), Some(new)) = (old.runbook, new.runbook) else { return };
    for step in &new.steps {
        let changed = step
            .files_in_use()
            .filter(|(name, text)| old.embedded.get(*name).is_some_and(|before| before != *text));
        let changed = Vec::from_iter(changed.map(|(name, _)| name.as_str()));
        let topic = match step {
            _ if changed.is_empty() => continue,
            _ if step.is_gated() => Topic::GatedChange,
            _ if step.writes() => Topic::Write,
            _ => Topic::Check,
        };
        let name = quote(&format!("{outer}{}", step.id));
        found.raise(topic, format!("step {name} has a different {}", quote_all(&changed)));
    }
}

/// A check is a step that a write, or a successful ending, could be reached only by passing.
fn checks(
    outer: &str,
    old: &[Value],
    new: &[Value],
    new_by_id: &BTreeMap<&str, &Value>,
    found: &mut Concerns<'_>,
) {
    let (old_routes, new_routes) = (Routes::of(old), Routes::of(new));
    let was_reached = old_routes.reachable(None);
    let rechecked = BTreeSet::from_iter(old.iter().flat_map(|step| texts(&step["recheck"])));
    let stakes = new.iter().filter(|step| writes(step) || step["end"] == "success").map(id);
    let stakes = Vec::from_iter(stakes.filter(|id| was_reached.contains(id)));
    let mut bypassed = BTreeSet::new();
    for check in old.iter().filter(|step| !writes(step) || step["requires_approval"] == true) {
        let name = quote(&format!("{outer}{}", id(check)));
        let [before, after] = [&old_routes, &new_routes].map(|it| it.reachable(Some(id(check))));
        let guarded = Vec::from_iter(stakes.iter().copied().filter(|id| !before.contains(id)));
        let exposed = Vec::from_iter(guarded.iter().copied().filter(|id| after.contains(id)));
        if !exposed.is_empty() {
            bypassed.insert(id(check));
            let exposed = quote_all(&exposed);
            found.raise(
                Topic::Bypass,
                format!("a route now reaches {exposed} without passing {name}"),
            );
        }
        let Some(now) = new_by_id.get(id(check)).filter(|_| !writes(check)) else { continue };
        let altered =
            step::altered(check, now, &[&step::ACTION[..], &["expect", "capture"]].concat());
        if !altered.is_empty() && (!guarded.is_empty() || rechecked.contains(id(check))) {
            let altered = quote_all(&altered);
            found.raise(Topic::Check, format!("the check {name} has a different {altered}"));
        }
    }
    for (before, after) in old.iter().filter_map(|step| Some((step, *new_by_id.get(id(step))?))) {
        let gives_up = |to: &&str| {
            new_by_id.get(to).is_some_and(|to| to["end"] == "failed" || to["end"] == "escalated")
        };
        let moved = ["on_failure", "on_unmet"].into_iter().filter(|key| before[key] != after[key]);
        let onward = moved.filter_map(|key| after[key].as_str()).find(|to| !gives_up(to));
        if let Some(to) = onward.filter(|_| !bypassed.contains(id(before))) {
            let (name, to) = (quote(&format!("{outer}{}", id(before))), quote(to));
            found.raise(
                Topic::Bypass,
                format!("when step {name} goes wrong, the run now goes on to {to}"),
            );
        }
    }
}

fn version(old: &Value, new: &Value, found: &mut Concerns<'_>) {
    let read = |json: &Value| json["version"].as_str()?.parse::<semver::Version>().ok();
    let (Some(before), Some(after)) = (read(old), read(new)) else { return };
    if ["publisher", "slug"].iter().any(|key| old[key] != new[key]) || after > before {
        return;
    }
    let [was, is] = [&before, &after].map(|version| quote(&version.to_string()));
    let message = match after == before {
        true => format!("its content changed, and its version is still {is}"),
        false => format!("its version went down from {was} to {is}"),
    };
    found.raise(Topic::Version, message);
}
