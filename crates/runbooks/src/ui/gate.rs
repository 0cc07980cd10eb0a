//! How a gate, a doubt or a stop looks in a terminal.

use runbooks_record::text;
use runbooks_store::now;
use runbooks_supervisor::{Look, Run};

use super::{Page, Tone};

const RULE_WIDTH: usize = 78;

/// Nothing, unless the run needs a person's word.
pub(crate) fn show(page: &mut Page, run: &Run) {
    let Some(description) = run.describe() else { return };
    let (start, gate) = (run.start(), run.open());
    let tone = if description.is_grave { Tone::Bad } else { Tone::Caution };
    let heading = description.heading.to_uppercase();
    page.blank()
        .span(tone, &format!("━━ {heading} {}", "━".repeat(RULE_WIDTH - heading.len() - 4)))
        .end();
    let reference = start.record.runbook().reference();
    page.field("run", &format!("{} of {reference}, by {}", start.run, start.rules.operator));
    gate.iter().for_each(|gate| page.field("gate", &gate.digest.to_string()));
    let attempt = gate
        .filter(|gate| gate.attempt > 1 && gate.gates.is_empty())
        .map(|gate| format!(" (attempt {})", gate.attempt));
    let (step, title) = run.asked_about();
    let step = [Some(step), attempt, title.map(|title| format!(": {}", text::escape_line(&title)))];
    page.field_in(Tone::Strong, "step", &String::from_iter(step.into_iter().flatten()));
    for fact in &description.facts {
        match fact.look {
            Look::Plain => page.field(&fact.label, &fact.text),
            Look::Exact => page.field_in(Tone::Strong, &fact.label, &fact.text),
            Look::Stress => page.field_in(tone, &fact.label, &fact.text),
            Look::Caution => page.field_in(Tone::Caution, &fact.label, &fact.text),
            Look::Diff => {
                for (n, line) in fact.text.split('\n').enumerate() {
                    let tone = match line.as_bytes() {
                        [b'+', ..] => Tone::Good,
                        [b'-', ..] => Tone::Bad,
                        [b'd', ..] => Tone::Strong,
                        _ => Tone::Plain,
                    };
                    page.field_in(
                        tone,
                        if n == 0 { &fact.label } else { "" },
                        &format!("│ {line}"),
                    );
                }
            }
            Look::Output => {
                let lines = Vec::from_iter(fact.text.lines().map(|line| format!("│ {line}")));
                page.field(&fact.label, &lines.join("\n"));
            }
        }
    }
    if let Some(deadline) = gate.and_then(|gate| gate.deadline) {
        let (left, at) = (super::span(deadline.remaining(now())), super::local(deadline.wall()));
        page.field("expires", &format!("in {left}, at {}", at.strftime("%F %T %Z")));
    }
    let answers = description.answers.iter().map(|it| format!("{} → {}", it.answer, it.leads_to));
    page.field("answers", &Vec::from_iter(answers).join("\n"));
    page.span(tone, &"━".repeat(RULE_WIDTH)).end();
}
