//! `approve`, `deny` and `resolve`: a decision made from outside the run's own process.

use std::collections::{BTreeMap, BTreeSet};

use runbooks_record::{Action, Code, Digest, text};
use runbooks_store::{Filter, Status};
use runbooks_supervisor::{Answer, Decision, Gate, Proof, Proposer, Refusal, Run, State};

use super::journal::Journal;
use crate::cli::{Deciding, Resolution};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Page, Signals, Signing, Tone, Tty};

pub(super) fn decide(
    deciding: &Deciding,
    answer: impl FnOnce(&Run) -> Result<Answer, Failure>,
) -> Result<Exit, Failure> {
    let journal = Journal::open(&deciding.place)?;
    let named = journal.find(&deciding.run)?;
    let asking = asking(&journal, &named, &deciding.gate)?;
    let run = asking.as_ref().unwrap_or(&named);
    let id = &run.start().run;
    let gate = run.open().ok_or_else(|| nothing_open(run))?;
    if !is_named(gate, &deciding.gate) {
        return Err(Refusal::WrongGate.into());
    }
    let mut decision =
        Decision::new(gate.digest, journal.name(&deciding.person)?, answer(run)?, Proof::None);
    gate.takes(&decision.answer)?;
    if deciding.statement {
        ui::print_raw(&decision.statement(id));
        return Ok(Exit::Success);
    }
    let is_signed_in = matches!(journal, Journal::Served(_));
    let signing = Signing { name: decision.by.clone(), key: deciding.key.clone(), is_signed_in };
    prove(deciding, &signing, run, gate, &mut decision)?;
    let decided = journal.decide(id, &decision)?;
    // A child goes on with its parent.
    let mut eldest = None::<Run>;
    while let Some(parent) = &eldest.as_ref().unwrap_or(&decided).start().parent {
        eldest = Some(journal.find(&parent.run)?);
    }
    confirm(deciding, &decided, eldest.as_ref().unwrap_or(&decided), gate, &decision.answer);
    Ok(Exit::Success)
}

/// A set is named by its own digest, or by those of all of its gates.
fn is_named(gate: &Gate, named: &[Digest]) -> bool {
    let members = || BTreeSet::from_iter(gate.gates.iter().map(|member| &member.digest));
    named.is_empty() || named == [gate.digest] || BTreeSet::from_iter(named) == members()
}

/// The run below `run` that the person means, if `run` has no such question of its own.
fn asking(journal: &Journal, run: &Run, named: &[Digest]) -> Result<Option<Run>, Failure> {
    if run.open().is_some_and(|gate| is_named(gate, named)) {
        return Ok(None);
    }
    let children = if run.children().len() > 0 {
        journal.list(Filter { parent: Some(&run.start().run), ..Filter::default() })?
    } else {
        Vec::new()
    };
    let has_more = |child: &Status| {
        child.state != State::Ended || child.gate.is_some() || run.in_doubt() == Some(&child.run)
    };
    let below = children.into_iter().rev().filter(has_more).map(|child| child.run);
    for id in below.chain(run.undone_by().map(String::from)) {
        let child = journal.find(&id)?;
        let is_meant = |gate: &Gate| {
            is_named(gate, named)
                && (!named.is_empty() || child.start().parent.is_none() || child.asks_apart())
        };
        if child.open().is_some_and(is_meant) {
            return Ok(Some(child));
        } else if let Some(found) = asking(journal, &child, named)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn nothing_open(run: &Run) -> Failure {
    let report = run.report();
    let why = report.reason.map(|reason| format!("; {reason}")).unwrap_or_default();
    let id = &run.start().run;
    let fix = match run.state() {
        State::Interrupted => format!("`runbooks resume {id}` goes on, and asks again at any gate"),
        _ => format!("see `runbooks report {id}`"),
    };
    Failure::new(Code::Run, format!("nothing in run {id} is waiting for a person{why}"), fix)
}

fn prove(
    deciding: &Deciding,
    signing: &Signing,
    run: &Run,
    gate: &Gate,
    decision: &mut Decision,
) -> Result<(), Failure> {
    if let Some(file) = &deciding.signature {
        decision.proof = Proof::Signature(text::decode(&runbooks_catalog::files::read(file)?)?);
        return Ok(());
    }
    let mut tty = Tty::open(&Signals::watch()?);
    let denies = |decision: &Decision| matches!(decision.answer, Answer::Deny { .. });
    // Naming the gate and signing is a whole decision; anything less is confirmed by typing.
    if !deciding.gate.is_empty() {
        let is_vouched_for = signing.is_signed_in && signing.needs_no_key(gate);
        if is_vouched_for || (denies(decision) && signing.key.is_none()) {
            return Ok(());
        }
        match signing.sign(run, decision, tty.as_mut()) {
            Err(_) if signing.needs_no_key(gate) => {}
            signed => return signed.map(|proof| decision.proof = proof),
        }
    }
    let Some(tty) = &mut tty else {
        if denies(decision) && signing.key.is_none() {
            return Ok(());
        }
        let key =
            if signing.is_signed_in && signing.needs_no_key(gate) { "" } else { " --key FILE" };
        return Err(Failure::new(
            Code::Run,
            "there is no terminal to show the gate on and ask you, and standard input is never read",
            format!(
                "look at it with `runbooks report {}`, then add `--gate DIGEST{key}`",
                run.start().run
            ),
        ));
    };
    decision.answer = ui::dialog::confirm(tty, run, gate, decision.answer.clone())
        .ok_or_else(|| Failure::new(Code::Run, "nothing was decided", "the gate is as it was"))?;
    decision.proof = signing.prove_typed(run, gate, decision, tty)?;
    Ok(())
}

fn confirm(deciding: &Deciding, decided: &Run, run: &Run, gate: &Gate, answer: &Answer) {
    if deciding.format.json {
        return ui::print_json(&decided.report());
    }
    let id = &run.start().run;
    let verb = match answer {
        Answer::Approve => "Approved",
        Answer::Deny { .. } => "Denied",
        Answer::Report { .. } | Answer::Pick { .. } => "Resolved",
    };
    let items = match (&gate.gates[..], &decided.start().parent) {
        ([], None) => String::new(),
        ([], Some(parent)) => format!(" for {}", text::shell_word(&parent.item)),
        ([only], _) => format!(" for {}", text::shell_word(&only.item)),
        (all, _) => format!(" for {} items", all.len()),
    };
    let mut page = Page::stdout();
    page.span(Tone::Strong, verb)
        .span(Tone::Plain, &format!(" `{}`{items} in run {}.", gate.step, decided.start().run))
        .end();
    if run.can_resume() && run.wake_at().is_none() {
        let has_agent = run.mode().proposer != Proposer::Runner
            && run.agent_calls().iter().any(|call| call.resolved_by.is_some())
            && run.step().action.key() == "agent";
        let unless =
            if has_agent { "   # unless its agent is still running, and goes on" } else { "" };
        page.field("next", &format!("runbooks resume {id}{unless}"));
    } else if (run.open().is_some() || run.in_doubt().is_some())
        && !matches!(answer, Answer::Approve)
    {
        page.field("next", &format!("runbooks report {id}   # it needs another answer"));
    }
    if matches!(answer, Answer::Report { .. } | Answer::Deny { .. })
        && !run.is_in_flight()
        && run.check_undo().is_ok()
        && !(run.undoes_itself() && matches!(answer, Answer::Deny { .. }))
    {
        page.field("undo", &format!("runbooks undo {id}   # {}", run.undoable().join(", ")));
    }
    page.print();
}

pub(super) fn resolution(run: &Run, resolution: Resolution) -> Result<Answer, Failure> {
    if let Some(outcome) = resolution.outcome {
        let values = captured(resolution.set);
        return Ok(Answer::Report { outcome, reason: resolution.reason, values });
    }
    let Action::Choose(options) = &run.step().action else {
        return Err(Failure::usage(
            format!("`{}` has no options", run.step().id),
            "use `--outcome`",
        ));
    };
    let labels: Vec<String> = options.iter().map(|option| run.prose(option.label())).collect();
    let typed = resolution.choose.unwrap_or_default();
    ui::dialog::option(&labels, &typed).map(|option| Answer::Pick { option }).ok_or_else(|| {
        Failure::usage(
            format!("there is no option `{typed}`"),
            format!("give a number from 1 to {}", labels.len()),
        )
    })
}

/// What `--set` gave. A name that is repeated gives the lines of a list.
pub(super) fn captured(set: Vec<(String, String)>) -> BTreeMap<String, String> {
    let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, value) in set {
        values.entry(name).or_default().push(value);
    }
    values.into_iter().map(|(name, lines)| (name, lines.join("\n"))).collect()
}
