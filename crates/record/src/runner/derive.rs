//! The runbook that a Runner runs: one that it pins, or one made from its declaration.

use serde_json::{Map, Value, json};

use super::{Runner, scope_of};
use crate::document::{Node, Reader};
use crate::{Name, Record, Risk, Template};

impl Runner {
    /// The working copy of a runbook with one `agent` step. `risk` is the highest of its tools'.
    pub fn derived_runbook(&self, risk: Risk) -> Value {
        let spec = |values: &[String]| match values {
            [value] => json!({"type": "string", "default": value}),
            values => json!({"type": "list", "default": values}),
        };
        let mut params: Map<String, Value> =
            self.params.iter().map(|(name, values)| (name.clone(), spec(values))).collect();

        // Templates have no escape, but a value is never expanded, so one can stand for `${{`.
        let mut opening = String::from("literal_opening");
        while params.contains_key(&opening) {
            opening.push('_');
        }
        let mut task = String::new();
        let mut pieces = self.task().split(Template::OPEN);
        task.extend(pieces.next());
        for piece in pieces {
            task.push_str(Template::OPEN);
            if !named_in(piece).is_some_and(|name| self.gives(&name)) {
                task.push_str(&format!(" params.{opening} }}}}"));
                let fixed =
                    json!({"type": "enum", "values": [Template::OPEN], "default": Template::OPEN});
                params.insert(opening.clone(), fixed);
            }
            task.push_str(piece);
        }

        let timeout = self.budget.duration.as_ref().map_or("30m".into(), ToString::to_string);
        json!({
            "schema": 1,
            "publisher": "runner",
            "slug": self.name,
            "version": "0.0.0",
            "title": self.name,
            "summary": self.description,
            "params": params,
            "steps": [
                {
                    "id": "work",
                    "agent": task,
                    "risk": risk,
                    "capabilities": self.allowed_tools,
                    "requires_approval": risk.needs_gate(),
                    "timeout": timeout,
                    "next": "done",
                    "on_failure": "failed",
                },
                {"id": "failed", "end": "failed"},
                {"id": "done", "end": "success"},
            ],
        })
    }

    fn task(&self) -> &str {
        self.prompt.as_ref().unwrap_or(&self.description)
    }

    fn gives(&self, name: &Name) -> bool {
        match name {
            Name::Param(name) => self.params.contains_key(name),
            Name::RunId | Name::RunDir | Name::LastSuccessAt => true,
            Name::Captured { .. }
            | Name::Group(_)
            | Name::Item
            | Name::RunFiles
            | Name::Secret(_) => false,
        }
    }

    /// Warns of what looks like a parameter in the task, and will reach the model as it is.
    pub fn check_task(&self, reader: &mut Reader, root: &Node) {
        let node = root.get("prompt").unwrap_or(root.at("description"));
        for name in self.task().split(Template::OPEN).skip(1).filter_map(named_in) {
            if let (Name::Param(param), false) = (&name, self.gives(&name)) {
                let fix = reader.suggest(param, self.params.keys().map(String::as_str));
                let fix = fix.unwrap_or_else(|| format!("add `{param}` under `params`"));
                reader.warning(
                    "unknown-name",
                    node,
                    format!("`{name}` is not set, and stays as text"),
                    fix,
                );
            }
        }
    }

    /// The runbook that it pins stays within its bounds, and gets the parameters that it needs.
    pub fn check_runbook(&self, reader: &mut Reader, root: &Node, record: &Record) {
        let (runbook, place) = (record.runbook(), root.at("runbook"));
        let reference = runbook.reference();
        self.check_sight(reader, place, record);
        for needed in &runbook.capabilities {
            let is_inside = needed.program().is_some_and(|program| program != "sudo");
            if is_inside || self.allowed_tools.contains(needed) {
                continue;
            }
            let (why, fix) = match scope_of(needed) {
                Some(_) => ("`allowedTools` lacks", format!("add `\"{needed}\"` to `allowedTools`")),
                None => (
                    "no Runner can hold",
                    "pin a runbook with only `gateway:SYSTEM.SCOPE` and `cli:` capabilities, and no sudo".into(),
                ),
            };
            reader.error(
                "beyond-bounds",
                place,
                format!("{reference} needs `{needed}`, which {why}"),
                fix,
            );
        }
        for (name, given) in &self.params {
            let node = root.at("params").at(name);
            match runbook.params.get(name).map(|spec| spec.read_all(given)) {
                Some(Ok(_)) => {}
                Some(Err(why)) => reader.error("invalid-value", node, why.message, why.fix),
                None => {
                    let fix = reader.suggest(name, runbook.params.keys().map(String::as_str));
                    let message = format!("{reference} has no parameter `{name}`");
                    reader.error("unknown-name", node, message, fix.unwrap_or("remove it".into()));
                }
            }
        }
        // A person or a webhook can give the rest at the start of a run. A timer cannot.
        let required = runbook.params.iter().filter(|(_, spec)| spec.default.is_none());
        for (name, _) in required.filter(|(name, _)| root.at("params").get(name).is_none()) {
            if self.trigger == super::TriggerKind::Schedule {
                let message =
                    format!("{reference} needs the parameter `{name}`, and a schedule gives none");
                reader.error(
                    "missing-key",
                    place,
                    message,
                    format!("add `\"{name}\": …` under `params`"),
                );
            }
        }
    }
}

/// What a template names, given the text after its opening.
fn named_in(piece: &str) -> Option<Name> {
    piece.split_once("}}")?.0.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Runner;
    use crate::{Action, Name, Part, Record, Risk};

    #[test]
    fn only_its_own_parameters_are_filled_into_a_gated_task() {
        let runner: Runner = serde_json::from_value(json!({
            "name": "tidy", "description": "Tidies.", "trigger": "manual", "model": "m",
            "sandboxProfile": "qa-no-egress", "owners": ["platform"],
            "allowedTools": ["gateway:jira.purge"], "params": {"literal_opening": ["v1"]},
            "prompt": "${{ github.sha }} ${{ secrets.key }} ${{${{ params.literal_opening }} ${{",
        }))
        .unwrap();
        let derived = runner.derived_runbook(Risk::Destructive).to_string();
        let record = Record::read(derived.as_bytes()).value.unwrap();
        let (params, step) = (&record.runbook().params, &record.runbook().steps[0]);
        let Action::Agent(task) = &step.action else { panic!("{step:?}") };
        let filled = task.parts().iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Value(Name::Param(name)) => params[name].default.as_ref().unwrap().to_string(),
            Part::Value(other) => panic!("{other} is filled in"),
        });
        assert_eq!(String::from_iter(filled), "${{ github.sha }} ${{ secrets.key }} ${{v1 ${{");
        assert!(step.is_gated());
    }
}
