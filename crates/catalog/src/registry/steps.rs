//! A runbook's `tool` steps, held against the definitions in `tools/`.

use std::path::Path;

use runbooks_record::document::{self, Node, Reader};
use runbooks_record::{Finding, Runbook, Step, step_nodes};

use super::{Content, Kind, Registry, UNDEFINED_TOOL};
use crate::Client;

/// `source` is the text of `runbook`, which lies in the tree at `root`.
pub(crate) fn check_tool_steps(root: &Path, runbook: &Runbook, source: &str) -> Vec<Finding> {
    if runbook.written_steps().iter().all(|(_, step)| step.tool().is_none()) {
        return Vec::new();
    }
    let mut client = Client::for_author(None);
    let mut registry = Registry::new(root, &mut client);
    let mut reader = Reader::default();
    let written = document::read(source.as_bytes(), |_, root| Some(root.clone()));
    for ((_, step), node) in
        runbook.written_steps().into_iter().zip(written.value.iter().flat_map(step_nodes))
    {
        check(&mut registry, &mut reader, step, node);
    }
    reader.finish()
}

pub(super) fn check(registry: &mut Registry<'_>, reader: &mut Reader, step: &Step, node: &Node) {
    let Some(tool) = step.tool() else { return };
    let (name, place) = (&tool.name.system, node.at("tool").at("name"));
    let item = registry.defined(Kind::Tool, name);
    let Some(Content::System(system, _)) =
        item.as_ref().and_then(|item| Some(&item.sound.as_ref()?.content))
    else {
        let message = format!("`{name}` has no valid definition here, so `{}` cannot run", step.id);
        let fix = registry.meant(Kind::Tool, name, format!("write tools/{name}.json"));
        return reader.warning(UNDEFINED_TOOL, place, message, fix);
    };
    let assessment = match tool.assess(system) {
        Ok(assessment) => assessment,
        Err(why) => return reader.error("unknown-tool", place, why.message, why.fix),
    };
    for needed in assessment.undeclared(step) {
        let message =
            format!("`{}` needs `{needed}`, which `{}` does not declare", tool.name, step.id);
        let fix = format!("add `{needed}` to that step's `capabilities`");
        reader.error("undeclared-capability", node.at("capabilities"), message, fix);
    }
    if let Some((risk, _)) = assessment.understated(step) {
        let message =
            format!("`{}` is {risk}, and `{}` declares {}", tool.name, step.id, step.risk());
        reader.error(
            "risk-understated",
            node.at("risk"),
            message,
            format!("write `risk: {risk}` on that step"),
        );
    }
}
