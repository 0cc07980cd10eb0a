//! From a real run's events to the rehearsal that plays it again.

use runbooks_record::rehearsal::{Conclusion, Cue, Decision as AtGate, Fate, Rehearsal};

use crate::report::{Outcome, StepOutcome};
use crate::{
    Answer, Effect, Event, Exit, Mishap, Moment, Observation, Order, Question, Reading, Refusal,
    Reported, Run,
};

/// Longer output would bury the script, so what was made of it is written instead.
const LONGEST_OUTPUT: usize = 2000;

#[derive(Default)]
pub struct Transcript {
    run: Option<Run>,
    script: Vec<Cue>,
    /// A person has settled a stop, after which a rehearsal goes on by itself.
    is_settled: bool,
}

impl Transcript {
    pub fn hear(&mut self, at: Moment, event: Event) -> Result<(), Refusal> {
        let Some(run) = &mut self.run else {
            let Event::Started(start) = event else { return Err(Refusal::OutOfTurn) };
            return Run::begin(at, *start).map(|run| self.run = Some(run));
        };
        let item = run.start().parent.as_ref().map(|parent| parent.item.clone());
        // A child has its own cue for a gate of a set.
        let cues = if run.open().is_some_and(|gate| !gate.gates.is_empty()) {
            Vec::new()
        } else {
            cues(run, &event, self.is_settled)
        };
        self.is_settled = matches!((run.effect(), &event), (Effect::Halt, Event::Decided(_)));
        let (step, attempts) = (run.position(), run.steps().len());
        drop(run.apply(at, &event)?);
        for mut cue in cues {
            // The Gateway may have known better than the agent.
            let own = run.steps()[..attempts].iter().rev().find(|attempt| attempt.id == step);
            if matches!(event, Event::Completed { .. })
                && cue.gate.is_none()
                && own.is_some_and(|attempt| attempt.outcome == StepOutcome::Failed)
            {
                cue = Cue { step: cue.step, outcome: Some(Fate::Failed), ..Cue::default() };
            }
            cue.item = item.clone();
            match self.script.last_mut() {
                Some(last) if Cue { times: None, ..last.clone() } == cue => {
                    last.times = Some(last.times.unwrap_or(1) + 1);
                }
                _ => self.script.push(cue),
            }
        }
        Ok(())
    }

    /// Adds the cues of a child, or of the undo, at the point where it began.
    pub fn include(&mut self, linked: Self) {
        self.script.extend(linked.script);
    }

    pub fn finish(self) -> Option<Rehearsal> {
        let run = self.run?;
        let texts = |value: &runbooks_record::Value| match value {
            runbooks_record::Value::List(items) => items.clone(),
            value => vec![value.to_string()],
        };
        let specs = &run.start().record.runbook().params;
        let given = run.start().params.iter();
        let given = given.filter(|(name, value)| {
            specs.get(*name).is_some_and(|spec| spec.default.as_ref() != Some(value))
        });
        Some(Rehearsal {
            name: format!("as run {} went", run.start().run),
            params: given.map(|(name, value)| (name.clone(), texts(value))).collect(),
            groups: run.start().groups.clone(),
            script: self.script,
            undoable: None,
            outcome: match run.outcome() {
                Outcome::Success => Conclusion::Success,
                Outcome::Failed => Conclusion::Failed,
                Outcome::Escalated => Conclusion::Escalated,
                Outcome::Refused | Outcome::Incomplete => Conclusion::Incomplete,
            },
            at: Some(run.position()),
            span: 0..0,
        })
    }
}

/// `run` is as it was before the event.
fn cues(run: &Run, event: &Event, is_settled: bool) -> Vec<Cue> {
    let cue = Cue { step: run.position(), ..Cue::default() };
    let at_gate = |decision| Cue { gate: Some(decision), ..cue.clone() };
    let said = |outcome: &Reported, set: &_| match outcome {
        Reported::Success => {
            Cue { outcome: Some(Fate::Success), set: Clone::clone(set), ..cue.clone() }
        }
        Reported::Failed => Cue { outcome: Some(Fate::Failed), ..cue.clone() },
    };
    let question = run.open().map(|gate| &gate.question);
    match (event, run.effect()) {
        // In a rehearsal a person does the agent's step, behind one gate and not one for each call.
        (Event::Completed { outcome, values, .. }, _) => {
            let gate = run.step().risk().needs_gate().then(|| at_gate(AtGate::Approve));
            gate.into_iter().chain([said(outcome, values)]).collect()
        }
        // Neither moves the run on.
        (Event::Decided(_), _)
            if run.ended_at().is_some()
                || run.open().is_some_and(|gate| gate.is_about_a_call()) =>
        {
            Vec::new()
        }
        (Event::Decided(decision), _) => match (&decision.answer, question) {
            (Answer::Approve, _) if run.task().is_some() => Vec::new(),
            (Answer::Approve, _) => vec![at_gate(AtGate::Approve)],
            (Answer::Deny { .. }, _) => vec![at_gate(AtGate::Deny)],
            (Answer::Report { outcome, values, .. }, _) => vec![said(outcome, values)],
            (Answer::Pick { option }, Some(Question::Choice { options })) => {
                vec![Cue { choose: options.get(*option).cloned(), ..cue }]
            }
            (Answer::Pick { .. }, _) => Vec::new(),
        },
        (Event::Expired, _) if matches!(question, Some(Question::Approval { .. })) => {
            vec![at_gate(AtGate::Expire)]
        }
        (Event::Expired, _) => vec![Cue { outcome: Some(Fate::Unknown), ..cue }],
        (Event::Resumed { .. }, _) if question.is_some() && !is_settled => {
            vec![Cue { outcome: Some(Fate::Resume), ..cue }]
        }
        // A check that was cut off said nothing, and was made again.
        (Event::Finished { observation, .. }, Effect::Watch(order))
            if !order.step().writes()
                && matches!(observation.exit, Exit::Stopped | Exit::Lost)
                && run.is_interrupted() =>
        {
            Vec::new()
        }
        (Event::Finished { observation, .. }, Effect::Watch(order)) => {
            vec![result(order, observation)]
        }
        _ => Vec::new(),
    }
}

fn result(order: &Order, seen: &Observation) -> Cue {
    let cue = Cue { step: order.attempt.step.clone(), ..Cue::default() };
    let code = match seen.exit {
        _ if !seen.denied.is_empty() || matches!(seen.mishap, Some(Mishap::CutShort(_))) => {
            return Cue { outcome: Some(Fate::Unknown), ..cue };
        }
        Exit::Code(code) if seen.mishap.is_none() => code,
        Exit::Code(_) | Exit::NotStarted(_) | Exit::Rejected => {
            return Cue { outcome: Some(Fate::Failed), ..cue };
        }
        _ => return Cue { outcome: Some(Fate::Unknown), ..cue },
    };
    let cue = Cue { exit: (code != 0).then_some(code.cast_unsigned()), ..cue };
    let (step, stdout) = (order.step(), seen.stdout.to_string());
    let is_whole =
        seen.stdout.omitted == 0 && stdout.len() <= LONGEST_OUTPUT && !stdout.contains('\u{FFFD}');
    let captured = seen
        .captures
        .iter()
        .filter(|(name, _)| !is_whole || order.capture_files.contains_key(*name));
    let set = captured.map(|(name, value)| (name.clone(), value.to_string())).collect();
    match &seen.reading {
        _ if !step.accepts_exit(code) => cue,
        _ if is_whole => Cue {
            stdout: (step.reads_stdout() && !stdout.is_empty()).then_some(stdout),
            set,
            ..cue
        },
        Reading::Met => Cue { outcome: Some(Fate::Success), set, ..cue },
        Reading::Unmet(_) => Cue { outcome: Some(Fate::Unmet), set, ..cue },
        Reading::Failed(_) => Cue { outcome: Some(Fate::Failed), exit: None, ..cue },
    }
}
