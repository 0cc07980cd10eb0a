//! A run's workspace, and the calls that propose its changes.

use std::path::Path;
use std::sync::Arc;

use runbooks_gateway::Workspace;
use runbooks_record::tools::{Changes, PROPOSE};
use runbooks_record::{Code, Problem, Step, ToolName};
use runbooks_store::background;
use runbooks_supervisor::{Call, Command, Run, Start};

use crate::mask::Mask;

pub(crate) fn of(run: &Run, work: &Path) -> Option<Arc<Workspace>> {
    let runner = &run.start().runner.as_ref()?.runner;
    Some(
        Workspace::new(&runner.workspace.as_ref()?.system, work, &runner.name, run.started_at())
            .into(),
    )
}

/// What `call` would push, if it is to `propose`.
pub(crate) fn changes(
    workspace: Option<&Workspace>,
    call: Option<&Call>,
    mask: &Mask,
) -> Result<Option<Box<Changes>>, String> {
    let is_proposal = |workspace: &&Workspace| matches!(call.map(|call| &call.command), Some(Command::Tool { name, .. }) if name.system == workspace.system && name.tool == PROPOSE);
    let Some(workspace) = workspace.filter(is_proposal) else { return Ok(None) };
    let mut changes = background().map_err(|why| why.to_string())?.block_on(workspace.changes())?;
    if mask.alters(changes.diff.as_bytes()) {
        changes.diff = mask.text(&changes.diff);
        changes.cautions.push(
            "it has what looks like a credential, which is pushed as it is and redacted here"
                .into(),
        );
    }
    Ok(Some(changes.into()))
}

/// The `tool` steps that could not propose.
pub(crate) fn obstacles(start: &Start) -> Vec<Problem> {
    let own = start
        .runner
        .as_ref()
        .and_then(|bundle| bundle.runner.workspace.as_ref())
        .map(|it| &it.system);
    let is_git = |name: &ToolName| {
        start.environment.system(&name.system).is_some_and(|system| system.git().is_some())
    };
    let proposal = |step: &Step| {
        step.tool()
            .map(|tool| tool.name.clone())
            .filter(|name| name.tool == PROPOSE && is_git(name))
    };
    let obstacle = |(path, step): (String, &Step)| {
        let inside = step.inner().map(|inner| inner.all_steps()).unwrap_or_default();
        match proposal(step) {
            Some(ToolName { system, .. }) if own != Some(&system) => Some(Code::Workspace.because(
                format!("step `{path}` proposes a workspace's changes, and this run has no workspace of `{system}`"),
                format!(r#"run it as a Runner that has `"workspace": {{"system": "{system}"}}`"#),
            )),
            itself if step.for_each.is_some() && (itself.is_some() || inside.iter().any(|(_, it)| proposal(it).is_some())) => {
                Some(Code::Workspace.because(
                    format!("step `{path}` would propose for each of its items, and they share one workspace"),
                    "propose once, in a step after it",
                ))
            }
            _ => None,
        }
    };
    start.record.all_steps().into_iter().filter_map(obstacle).collect()
}
