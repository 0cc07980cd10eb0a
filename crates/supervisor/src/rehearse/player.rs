//! One rehearsal: each cue becomes the events that a driver would send.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use runbooks_record::policy::{Policy, Strength};
use runbooks_record::rehearsal::{Conclusion, Cue, Decision as AtGate, Fate, Rehearsal};
use runbooks_record::{
    Assessment, Code, Finding, Knowledge, Problem, Profile, Record, Trust, text,
};

use super::Taken;
use super::family::{Family, at};
use crate::preflight::{Preflight, Request};
use crate::{
    Answer, Decision, Effect, Event, Exit, Gate, ItemState, Moment, Observation, Order, Output,
    Proof, Question, Reading, Refusal, Reported, Rules, Run, RunEnvironment, Snapshot, Start,
};

pub(super) const PERSON: &str = "rehearsal";

pub(super) struct Player {
    pub(super) run: Run,
    pub(super) now: Moment,
    /// Its children that have stopped, and not ended.
    pub(super) resting: Vec<Player>,
    knowledge: Knowledge,
}

impl Player {
    /// Gives the routes that were taken.
    pub(super) fn play(record: &Arc<Record>, rehearsal: &Rehearsal) -> Result<Taken, Finding> {
        let start = match (start(record, rehearsal), rehearsal.outcome) {
            (Err(_), Conclusion::Refused)
                if rehearsal.script.is_empty()
                    && rehearsal
                        .params
                        .keys()
                        .all(|name| record.runbook().params.contains_key(name)) =>
            {
                return Ok(BTreeSet::new());
            }
            (start, _) => start.map_err(at(rehearsal.span.clone()))?,
        };
        let now = Moment { wall: Timestamp::UNIX_EPOCH, steady: None };
        Family::play(Self::begin(start, now).map_err(at(rehearsal.span.clone()))?, rehearsal)
    }

    pub(super) fn begin(start: Start, now: Moment) -> Result<Self, Problem> {
        Ok(Self {
            run: Run::begin(now, start).map_err(invalid)?,
            now,
            resting: Vec::new(),
            knowledge: Knowledge::default(),
        })
    }

    pub(super) fn hear_of(&mut self, child: &Self) -> Result<(), Problem> {
        self.now.wall = self.now.wall.max(child.now.wall);
        let (run, standing) = (child.run.start().run.clone(), child.run.standing().into());
        self.send(&Event::ItemReported { run, head: String::new(), standing })
    }

    pub(super) fn misfit(&self, cue: &Cue) -> Problem {
        let ((step, wanted), why) =
            (self.awaited(), self.run.reason().map(|why| format!(" ({why})")));
        let given = format!("`{}`{}", text::excerpt(&cue.step), of_item(cue.item.as_deref()));
        let message = format!(
            "this cue is for {given}, but at `{step}`{} {wanted}{}",
            of_item(self.item()),
            why.unwrap_or_default()
        );
        Problem::new(message, "mend the runbook, or the script from here on")
    }

    pub(super) fn lacking_cue(&self) -> Problem {
        let (step, wanted) = self.awaited();
        let message = format!("the script ends, but at `{step}`{} {wanted}", of_item(self.item()));
        Problem::new(message, format!("add a cue for `{step}`"))
    }

    fn item(&self) -> Option<&str> {
        self.run.start().parent.as_ref().map(|parent| &*parent.item)
    }

    pub(super) fn take(&mut self, cue: &Cue) -> Result<(), Problem> {
        if self.awaited().0 != cue.step
            || cue.item.as_deref().is_some_and(|item| Some(item) != self.item())
        {
            return Err(self.misfit(cue));
        }
        let plain = Cue {
            step: cue.step.clone(),
            item: cue.item.clone(),
            times: cue.times,
            span: cue.span.clone(),
            ..Cue::default()
        };
        let has_only = |some: Cue| some == *cue;
        let word = Cue { outcome: cue.outcome, set: cue.set.clone(), ..plain.clone() };
        match (self.run.effect(), self.run.open().cloned()) {
            (Effect::Dispatch(order), _) if cue.gate.is_none() && cue.choose.is_none() => {
                self.command(&order.clone(), cue)
            }
            (Effect::Halt, _) if cue.outcome == Some(Fate::Resume) => self.resume(),
            (Effect::Halt, Some(gate)) if cue.outcome.is_some() && has_only(word.clone()) => {
                self.report(&gate, cue)?;
                if self.run.can_resume()
                    && (self.item().is_none() || self.run.standing().state != ItemState::Failed)
                {
                    self.resume()
                } else {
                    Ok(())
                }
            }
            (Effect::Await(_), Some(gate)) => match (&gate.question, cue.gate, &cue.choose) {
                (Question::Approval { work, .. }, Some(decision), _)
                    if has_only(Cue {
                        gate: cue.gate,
                        command: cue.command.clone(),
                        ..plain.clone()
                    }) =>
                {
                    work.call().map_or(Ok(()), |call| check_command(call, cue))?;
                    match decision {
                        AtGate::Approve => self.decide(&gate, Answer::Approve),
                        AtGate::Deny => self.decide(&gate, Answer::Deny { reason: None }),
                        AtGate::Expire => self.expire(&gate),
                    }
                }
                (Question::Choice { options }, None, Some(label)) => {
                    let option = options.iter().position(|option| option == label);
                    let known: Vec<&str> = options.iter().map(String::as_str).collect();
                    self.decide(
                        &gate,
                        Answer::Pick { option: option.ok_or(Problem::not_among(label, &known))? },
                    )
                }
                (Question::Task { .. } | Question::Choice { .. }, ..) if has_only(word.clone()) => {
                    self.report(&gate, cue)
                }
                _ => Err(self.misfit(cue)),
            },
            _ => Err(self.misfit(cue)),
        }
    }

    /// The step that the next cue must be for, and what the run wants of it.
    fn awaited(&self) -> (String, &'static str) {
        let wanted = match (self.run.effect(), self.run.open().map(|gate| &gate.question)) {
            (Effect::Dispatch(order), _) => {
                let wanted = match order.recheck_for {
                    Some(_) => "the run checks again after a gate, and wants the command's result",
                    None => "the run wants the command's result",
                };
                return (order.attempt.step.clone(), wanted);
            }
            (_, Some(Question::Approval { .. })) => "the run waits for `gate`, in a cue of its own",
            (_, Some(Question::Choice { .. })) => "the run waits for `choose`",
            (_, Some(Question::Task { .. })) => "the run waits for a task's `outcome` and `set`",
            (_, Some(_)) => "the run has stopped, and waits for an `outcome`",
            (_, None) => "the run is over",
        };
        (self.run.position(), wanted)
    }

    fn command(&mut self, order: &Order, cue: &Cue) -> Result<(), Problem> {
        check_command(&order.call, cue)?;
        let step = order.step();
        let assessment = match step.tool() {
            Some(_) => Assessment::default(),
            None => order.call.assess(step, &self.knowledge, &self.run.start().environment)?,
        };
        let (attempt, snapshot) = (order.attempt.clone(), Some(Snapshot::default()));
        self.send(&Event::Dispatched { attempt: attempt.clone(), assessment, snapshot })?;
        self.send(&Event::Finished { attempt, observation: Box::new(observe(order, cue)?) })
    }

    fn report(&mut self, gate: &Gate, cue: &Cue) -> Result<(), Problem> {
        let outcome = match cue.outcome {
            None | Some(Fate::Success) => Reported::Success,
            Some(Fate::Failed) => Reported::Failed,
            Some(Fate::Unknown) if gate.deadline.is_some() => return self.expire(gate),
            Some(fate) => {
                return Err(Problem::new(
                    format!("`{fate}` cannot be said here"),
                    "write `success` or `failed`",
                ));
            }
        };
        self.decide(gate, Answer::Report { outcome, reason: None, values: cue.set.clone() })
    }

    pub(super) fn open_gate(&mut self) -> Result<(), Problem> {
        self.now.wall =
            self.run.pause().map_or(self.now.wall, |pause| pause.wall().max(self.now.wall));
        match self.run.effect() {
            Effect::Ask(_) => self
                .send(&Event::GateOpened { nonce: String::new(), snapshot: Snapshot::default() }),
            _ => Ok(()),
        }
    }

    fn decide(&mut self, gate: &Gate, answer: Answer) -> Result<(), Problem> {
        let (gate, by) = (gate.digest, PERSON.into());
        self.send(&Event::Decided(Decision::new(gate, by, answer, Proof::Terminal)))
    }

    fn expire(&mut self, gate: &Gate) -> Result<(), Problem> {
        self.now.wall = gate.expires_at.unwrap_or(self.now.wall);
        self.send(&Event::Expired)
    }

    pub(super) fn resume(&mut self) -> Result<(), Problem> {
        self.send(&Event::Resumed { by: PERSON.into() })
    }

    pub(super) fn send(&mut self, event: &Event) -> Result<(), Problem> {
        self.run.apply(self.now, event).map(drop).map_err(invalid)
    }

    pub(super) fn check_end(&self, rehearsal: &Rehearsal) -> Result<(), Problem> {
        let (step, outcome) = (self.run.position(), self.run.outcome());
        if outcome.word() == rehearsal.outcome.word()
            && rehearsal.at.as_ref().is_none_or(|at| *at == step)
        {
            return Ok(());
        }
        let why = self.run.reason().map(|why| format!(" ({why})")).unwrap_or_default();
        let at = rehearsal
            .at
            .as_ref()
            .map(|at| format!(" at `{}`", text::excerpt(at)))
            .unwrap_or_default();
        let message = format!(
            "the run's outcome is {outcome} at `{step}`{why}, and not {}{at}",
            rehearsal.outcome
        );
        Err(Problem::new(message, "mend the runbook, or what the rehearsal expects"))
    }
}

/// Only the parameters are judged, since the rest of a preflight is about the machine.
fn start(record: &Arc<Record>, rehearsal: &Rehearsal) -> Result<Start, Problem> {
    if let Some(group) =
        record.runbook().groups().into_iter().find(|group| !rehearsal.groups.contains_key(group))
    {
        return Err(Problem::new(
            format!("the runbook reads the group `{group}`"),
            format!("add `groups: {{{group}: [HOST]}}`"),
        ));
    }
    let given = rehearsal.params.iter();
    let params: Vec<_> = given
        .flat_map(|(name, texts)| texts.iter().map(|text| (name.clone(), text.clone())))
        .collect();
    let preflight = Preflight::of(Request {
        mode: Default::default(),
        run: PERSON.into(),
        record: record.clone(),
        amendments: Default::default(),
        trust: Trust::T1,
        trust_held_back: None,
        profile: Profile::P3,
        confinement: Default::default(),
        policy: &Policy::default(),
        policy_file: "",
        allow: &["*".parse()?],
        params: &params,
        groups: rehearsal.groups.clone(),
        rules: Rules {
            operator: PERSON.into(),
            account: PERSON.into(),
            min_strength: Strength::Terminal,
            two_person: false,
            agent: false,
            console: false,
            signers: Default::default(),
            approval_timeout: None,
        },
        environment: RunEnvironment { run_dir: "/rehearsal".into(), ..RunEnvironment::default() },
        last_success_at: None,
        warnings: Vec::new(),
        runner: None,
        trigger: None,
        now: Timestamp::UNIX_EPOCH,
    });
    let mut obstacles = preflight.obstacles().iter();
    match obstacles
        .find(|obstacle| obstacle.code.is_of_a_parameter() || obstacle.code == Code::Analysis)
    {
        Some(obstacle) => {
            Err(Problem::new(obstacle.message.clone(), "give it a good value under `params`"))
        }
        None => Ok(preflight.draft().clone()),
    }
}

fn check_command(call: &crate::Call, cue: &Cue) -> Result<(), Problem> {
    let env = call.env.iter().map(|(name, value)| format!("{name}={value}"));
    let all: Vec<String> =
        [call.command.to_string()].into_iter().chain(call.stdin.clone()).chain(env).collect();
    match &cue.command {
        Some(wanted) if !all.iter().any(|part| part.contains(wanted)) => {
            let message = format!(
                "`{}` is not in `{}`",
                text::excerpt(wanted),
                text::excerpt_of(&all.join(" "), 400)
            );
            Err(Problem::new(message, "mend the runbook, or `command`"))
        }
        _ => Ok(()),
    }
}

/// The step's own captures and checks read the scripted output, as they would a real one.
fn observe(order: &Order, cue: &Cue) -> Result<Observation, Problem> {
    let step = order.step();
    let accepted = |code: &i32| step.accepts_exit(*code);
    let exit = match (cue.exit, cue.outcome) {
        (_, Some(Fate::Resume)) => {
            return Err(Problem::new("the run has not stopped", "remove this cue"));
        }
        (Some(code), _) => Exit::Code(code.cast_signed()),
        (None, Some(Fate::Unknown)) => Exit::TimedOut,
        (None, Some(Fate::Failed)) => {
            (1..=128).find(|code| !accepted(code)).map_or(Exit::Rejected, Exit::Code)
        }
        (None, _) => Exit::Code((0..=255).find(accepted).unwrap_or(0)),
    };
    let stdout = cue.stdout.clone().unwrap_or_default();
    let mut given = BTreeMap::new();
    for (name, typed) in &cue.set {
        let unknown =
            || Problem::new(format!("`{}` captures no `{name}`", step.id), "leave it out");
        given.insert(name.clone(), step.capture.get(name).ok_or_else(unknown)?.read_typed(typed)?);
    }
    let files = order.capture_files.keys().map(|name| (name.clone(), Ok(Vec::new()))).collect();
    let (captures, reading) = order
        .read_with(&Output { structured: None, stdout: Some(stdout.as_bytes()), files }, given);
    let reading = match (cue.outcome, reading) {
        (Some(Fate::Success | Fate::Unmet), _) if cue.stdout.is_some() => {
            return Err(Problem::new(
                "with `stdout`, the step's own checks give the outcome",
                "remove one of the two",
            ));
        }
        (Some(Fate::Unmet), _) if order.has_checks() => Reading::Unmet("the script says so".into()),
        (Some(Fate::Unmet), _) => {
            let fix = "give the `stdout` or `set` that makes its `when` false";
            return Err(Problem::new(format!("`{}` has no check on its output", step.id), fix));
        }
        (Some(Fate::Success), Reading::Unmet(_)) => Reading::Met,
        (_, reading) => reading,
    };
    Ok(Observation { captures, reading, ..Observation::of(exit) })
}

pub(super) fn invalid(refusal: Refusal) -> Problem {
    Problem::new(refusal.to_string(), refusal.fix())
}

fn of_item(item: Option<&str>) -> String {
    item.map(|item| format!(" for {}", text::excerpt(item))).unwrap_or_default()
}
