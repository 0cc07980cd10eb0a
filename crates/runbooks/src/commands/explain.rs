//! `explain`.

use runbooks_record::{Risk, describe};
use serde_json::json;

use crate::cli::Format;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Tone};

pub(super) fn explain(line: &str, format: Format) -> Result<Exit, Failure> {
    let analysis = super::home()?.policy()?.knowledge.explain(line);
    let word = |risk: Option<Risk>| risk.map_or("unknown", Risk::word);
    let (risk, least) = (analysis.risk().map(Risk::from), Risk::from(analysis.at_least()));
    if format.json {
        let effects = analysis.effects.iter().map(|effect| {
            json!({"program": effect.program, "verbs": effect.verbs, "risk": word(effect.risk.map(Risk::from)), "reason": effect.reason})
        });
        ui::print_json(
            &json!({"risk": word(risk), "at_least": least, "capabilities": analysis.capabilities(), "effects": effects.collect::<Vec<_>>()}),
        );
        return Ok(Exit::Success);
    }
    let tone = |risk: Option<Risk>| risk.map_or(Tone::Caution, Tone::from);
    let mut page = Page::stdout();
    for effect in &analysis.effects {
        let risk = effect.risk.map(Risk::from);
        page.span(tone(risk), &format!("{:14}", word(risk)))
            .span(Tone::Plain, &describe(effect))
            .end();
    }
    let floor = if risk.is_none() && least > Risk::ReadOnly {
        format!(", and at least {least}")
    } else {
        String::new()
    };
    page.blank().field_in(Tone::Strong, "risk", &format!("{}{floor}", word(risk)));
    page.field(
        "needs",
        &match Vec::from_iter(analysis.capabilities()) {
            none if none.is_empty() => "no capability".into(),
            all => all.join(", "),
        },
    );
    page.print();
    Ok(Exit::Success)
}
