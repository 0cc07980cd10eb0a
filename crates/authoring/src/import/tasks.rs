//! Keeps a person from typing "done" for nothing: what is only to be read becomes the body of the
//! step after it, and tasks that follow one another become one.

use super::cues;
use super::flow::{Act, Branch, Flow, Step, append};

/// Gives the background that no step follows.
pub(super) fn gather(flows: &mut Vec<Flow>) -> String {
    let mut background = String::new();
    for mut flow in std::mem::take(flows) {
        match &mut flow {
            Flow::Setting(..) => {}
            Flow::Step(step) if step.is_background => {
                append(&mut background, &text_of(step));
                continue;
            }
            Flow::Step(step) => {
                prepend(&mut step.body, &mut background);
                if let (Some(Flow::Step(last)), Act::Manual(_)) =
                    (flows.iter_mut().rfind(|flow| !matches!(flow, Flow::Setting(..))), &step.act)
                    && matches!(last.act, Act::Manual(_))
                {
                    join(last, step);
                    continue;
                }
            }
            Flow::Offer(branch) => {
                prepend(&mut branch.body, &mut background);
                gather_branch(branch);
            }
            Flow::Menu { body, branches, .. } => {
                prepend(body, &mut background);
                branches.iter_mut().for_each(gather_branch);
            }
        }
        flows.push(flow);
    }
    background
}

/// What is left at the end of a branch is for those who took it.
fn gather_branch(branch: &mut Branch) {
    let rest = gather(&mut branch.flows);
    match branch.flows.last_mut() {
        _ if rest.is_empty() => {}
        Some(Flow::Step(last)) => last.add(&rest),
        _ => branch.flows.push(Flow::Step(Box::new(Step::manual(branch.label.clone(), rest)))),
    }
}

fn prepend(body: &mut String, background: &mut String) {
    append(background, body);
    *body = std::mem::take(background);
}

fn join(last: &mut Step, step: &Step) {
    last.add(&text_of(step));
    last.may_write |= step.may_write;
    if last.line == 0 {
        last.line = step.line;
    }
    let new: Vec<String> =
        step.todo.iter().filter(|todo| !last.todo.contains(todo)).cloned().collect();
    last.todo.extend(new);
}

fn text_of(step: &Step) -> String {
    let mut text = step.body.clone();
    let task = if let Act::Manual(task) = &step.act { task.as_str() } else { "" };
    if !cues::flat(task).contains(&step.title) {
        append(&mut text, &format!("## {}", step.title));
    }
    append(&mut text, task);
    text
}
