//! The questions that a person is asked, and what their answers mean.

use std::collections::BTreeMap;

use runbooks_record::{Kind, Problem, Step, ValueSpec, password};
use runbooks_supervisor::{Answer, Gate, Question, Reported, Run};

use super::{Tone, Tty, gate, step};
use crate::commands::choose::Offer;

/// Answers a gate a line at a time, so that the run can keep its deadline between lines.
#[derive(Default)]
pub(super) struct Dialog {
    /// The captures given so far, once a task has been reported done.
    values: Option<BTreeMap<String, String>>,
}

impl Dialog {
    pub(super) fn prompt(&self, gate: &Gate) -> String {
        match &gate.question {
            Question::Task { .. } => match self.wanted(gate) {
                Some((name, spec)) => value_prompt(name, spec),
                None => "Type \"done\" when it is done, or \"failed\" and why:".into(),
            },
            Question::Choice { options } => format!("Type a number from 1 to {}:", options.len()),
            _ => format!("Type \"{}\" to approve, or \"no\" to deny:", gate.step),
        }
    }

    fn wanted<'g>(&self, gate: &'g Gate) -> Option<(&'g String, &'g ValueSpec)> {
        let (Question::Task { captures, .. }, Some(values)) = (&gate.question, &self.values) else {
            return None;
        };
        captures.iter().find(|(name, _)| !values.contains_key(*name))
    }

    /// Takes one line. `Ok(None)` asks again, or asks the next thing.
    pub(super) fn hear(
        &mut self,
        step: &Step,
        gate: &Gate,
        line: &str,
    ) -> Result<Option<Answer>, Problem> {
        let line = line.trim();
        match &gate.question {
            Question::Task { .. } => self.hear_task(step, gate, line),
            _ if line.is_empty() => Ok(None),
            Question::Choice { options } => match option(options, line) {
                Some(option) => Ok(Some(Answer::Pick { option })),
                None => Err(Problem::new("that is not one of the options", "")),
            },
            _ if names(gate, line) => Ok(Some(Answer::Approve)),
            _ if is_no(line) => Ok(Some(Answer::Deny { reason: None })),
            _ => Err(Problem::new("only the step's id approves it, and nothing has run", "")),
        }
    }

    fn hear_task(
        &mut self,
        step: &Step,
        gate: &Gate,
        line: &str,
    ) -> Result<Option<Answer>, Problem> {
        if let Some((name, spec)) = self.wanted(gate) {
            let typed = lines_of(spec, line);
            password::refuse(&typed)?;
            step.capture.get(name).map(|capture| capture.read_typed(&typed)).transpose()?;
            self.values.get_or_insert_default().insert(name.clone(), typed);
        } else {
            let (word, rest) = line.split_once([' ', ':', ',']).unwrap_or((line, ""));
            match word.to_lowercase().as_str() {
                "" => return Ok(None),
                "done" | "success" => self.values = Some(BTreeMap::new()),
                "failed" => {
                    let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
                    return Ok(Some(Answer::Report {
                        outcome: Reported::Failed,
                        reason,
                        values: BTreeMap::new(),
                    }));
                }
                _ => return Err(Problem::new("that does not say how it went", "")),
            }
        }
        let values = self.wanted(gate).is_none().then(|| self.values.take()).flatten();
        Ok(values.map(|values| Answer::Report { outcome: Reported::Success, reason: None, values }))
    }
}

/// Inside a used runbook, a step's own id does as well as its whole path.
fn names(gate: &Gate, typed: &str) -> bool {
    typed == gate.step || typed == gate.password()
}

fn is_no(line: &str) -> bool {
    ["n", "no", "deny"].contains(&line.to_lowercase().as_str())
}

/// The option that `typed` names, by number or by label.
pub(crate) fn option(labels: &[String], typed: &str) -> Option<usize> {
    let numbered = typed.parse::<usize>().ok().filter(|n| (1..=labels.len()).contains(n));
    numbered
        .map(|n| n - 1)
        .or_else(|| labels.iter().position(|label| label.eq_ignore_ascii_case(typed)))
}

/// Shows a gate and has the person confirm `answer`. At an approval they may deny instead.
pub(crate) fn confirm(tty: &mut Tty, run: &Run, gate: &Gate, answer: Answer) -> Option<Answer> {
    tty.discard_type_ahead();
    gate::show(&mut tty.page, run);
    let verb = match &answer {
        Answer::Approve => return converse(tty, run, gate),
        Answer::Deny { .. } => "deny it".into(),
        Answer::Report { outcome: Reported::Success, .. } => "record that it succeeded".into(),
        Answer::Report { outcome: Reported::Failed, .. } => "record that it failed".into(),
        Answer::Pick { option } => format!("take option {}", option + 1),
    };
    let typed = tty.ask(&format!("Type \"{}\" to {verb}:", gate.step))?;
    names(gate, typed.trim()).then_some(answer)
}

fn converse(tty: &mut Tty, run: &Run, gate: &Gate) -> Option<Answer> {
    let mut dialog = Dialog::default();
    loop {
        match dialog.hear(run.step(), gate, &tty.ask(&dialog.prompt(gate))?) {
            Ok(Some(answer)) => return Some(answer),
            Ok(None) => {}
            Err(why) => complain(tty, &why),
        }
    }
}

/// Shows each with its version and its rights, and asks once.
pub(crate) fn choose<'o>(tty: &mut Tty, offers: &'o [Offer], is_near: bool) -> Option<&'o Offer> {
    tty.discard_type_ahead();
    if is_near {
        tty.page
            .span(
                Tone::Caution,
                "Nothing fits well. These are the nearest, and may be for another fault:",
            )
            .end();
    }
    for (number, Offer { summary, lacking, .. }) in (1..).zip(offers) {
        let page = tty.page.span(Tone::Strong, &format!("{number}. {}", summary.reference));
        summary
            .risk
            .into_iter()
            .for_each(|risk| _ = page.span(risk.into(), &format!("  [{risk}]")));
        page.blank().span(Tone::Plain, &format!("   {}", summary.title)).end();
        page.span(
            Tone::Faint,
            &format!("   needs {}; trust {}", step::rights(&summary.capabilities), summary.trust),
        )
        .end();
        if !lacking.is_empty() {
            page.span(
                Tone::Caution,
                &format!("   choosing it allows {} for this run", step::rights(lacking)),
            )
            .end();
        }
    }
    let numbers =
        if offers.len() == 1 { "1".into() } else { format!("a number from 1 to {}", offers.len()) };
    let typed = tty.ask(&format!("Type {numbers} to run it, or nothing to leave:"))?;
    match typed.trim().to_lowercase().as_str() {
        "y" | "yes" if offers.len() == 1 => offers.first(),
        number => offers.get(number.parse::<usize>().ok()?.checked_sub(1)?),
    }
}

pub(crate) fn parameter(tty: &mut Tty, name: &str, spec: &ValueSpec) -> Option<String> {
    if !tty.is_foreground() {
        return None;
    }
    loop {
        let typed = lines_of(spec, tty.ask(&value_prompt(name, spec))?.trim());
        match password::refuse(&typed).and_then(|()| spec.read(&typed)) {
            Ok(_) => return Some(typed),
            Err(why) => complain(tty, &why),
        }
    }
}

pub(super) fn complain(tty: &mut Tty, why: &Problem) {
    tty.page.problem(Tone::Caution, "not accepted", &why.message, &why.fix);
}

fn value_prompt(name: &str, spec: &ValueSpec) -> String {
    let how = if spec.kind == Kind::List { ", separated by commas" } else { "" };
    format!("{}{how}:", describe(name, spec))
}

pub(crate) fn describe(name: &str, spec: &ValueSpec) -> String {
    let mut hints: Vec<String> =
        spec.description.iter().map(|text| text.trim().trim_end_matches('.').into()).collect();
    match spec.kind {
        Kind::Enum => hints.push(spec.values.join(", ")),
        Kind::Integer | Kind::Boolean | Kind::List => hints.push(spec.kind.to_string()),
        Kind::String => {}
    }
    hints.extend(spec.default.iter().map(|default| format!("default: {default}")));
    if hints.is_empty() { name.into() } else { format!("{name} ({})", hints.join("; ")) }
}

fn lines_of(spec: &ValueSpec, line: &str) -> String {
    match spec.kind {
        Kind::List => line.split(',').map(str::trim).collect::<Vec<_>>().join("\n"),
        _ => line.into(),
    }
}
