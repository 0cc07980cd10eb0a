//! `runner run`, `resume` and `undo` with `--server`: the service drives the run, and we watch.

use std::collections::BTreeMap;
use std::time::Duration;

use runbooks_record::Digest;
use runbooks_runtime::{Notice, Operator, PROFILE, Stream};
use runbooks_store::{Role, random_word};
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Effect, Event, Run, State};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Complaint, OUTAGE, Remote, Replica, escaped};
use crate::cli::{Following, Person, Terms};
use crate::commands::load::Refused;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Console, Signals, Signing, Tty};

const POLL: Duration = Duration::from_millis(200);

pub(crate) fn trigger(
    remote: &Remote,
    slug: &str,
    expected: Option<Digest>,
    terms: &Terms,
    following: &Following,
) -> Result<Exit, Failure> {
    let name = remote.name(&terms.person)?;
    forbid("--allow", !terms.allow.is_empty())?;
    forbid("--accept-upstream", terms.accept_upstream)?;
    forbid("--approval-timeout", terms.approval_timeout.is_some())?;
    forbid("--pause", following.pause)?;
    let mut params = BTreeMap::<_, Vec<_>>::new();
    terms.params.iter().for_each(|(name, value)| params.entry(name).or_default().push(value));
    let body = json!({"params": params, "expect_hash": expected});
    // With a key, asking again after a lost reply starts no second run.
    let (path, key) = (format!("/runners/{}/runs", escaped(slug)), random_word(26)?);
    let reply = remote.ask(&path, Some(&body), Some(&key), OUTAGE).map_err(unknown)?;
    if reply.0 >= 500 {
        return remote.read(reply).map(|IgnoredAny| Exit::Incomplete).map_err(unknown);
    }
    match started(remote, reply) {
        Ok(run) => follow(Replica::begin(remote, &run).map_err(unknown)?, remote, following),
        Err(Refused(obstacles)) => {
            let refused = Report::refused(slug.into(), name, PROFILE, obstacles);
            ui::summary::print(&Report { runner: Some(slug.into()), ..refused }, following.format);
            Ok(Exit::Refused)
        }
    }
}

#[derive(Deserialize)]
struct Started {
    run: String,
}

fn started(remote: &Remote, reply: (u16, Vec<u8>)) -> Result<String, Refused> {
    #[derive(Deserialize)]
    struct Causes {
        refusals: Vec<Complaint>,
    }
    if let Ok(Causes { refusals }) = serde_json::from_slice(&reply.1) {
        return Err(Refused(refusals.into_iter().map(Into::into).collect()));
    }
    Ok(remote.read::<Started>(reply)?.run)
}

pub(crate) fn resume(
    remote: &Remote,
    id: &str,
    person: &Person,
    following: &Following,
) -> Result<Exit, Failure> {
    remote.name(person)?;
    forbid("--pause", following.pause)?;
    let mut replica = Replica::begin(remote, id).map_err(Failure::refused)?;
    while let Some(parent) = &replica.run()?.start().parent {
        replica = Replica::begin(remote, &parent.run).map_err(Failure::refused)?;
    }
    if replica.catch_up(|_, _| {}).map_err(Failure::refused)?.state() != State::InDoubt {
        let path = format!("/runs/{}/resume", escaped(replica.id()));
        let IgnoredAny = remote.post(&path, &json!({})).map_err(Failure::refused)?;
    }
    follow(replica, remote, following)
}

pub(crate) fn undo(
    remote: &Remote,
    id: &str,
    person: &Person,
    following: &Following,
) -> Result<Exit, Failure> {
    remote.name(person)?;
    forbid("--pause", following.pause)?;
    let Started { run } = remote
        .post(&format!("/runs/{}/undo", escaped(id)), &json!({}))
        .map_err(Failure::refused)?;
    follow(Replica::begin(remote, &run).map_err(unknown)?, remote, following)
}

fn follow(replica: Replica<'_>, remote: &Remote, following: &Following) -> Result<Exit, Failure> {
    let signals = Signals::watch()?;
    let tty = Tty::open(&signals).filter(|_| remote.has(Role::Approve));
    let signing =
        Signing { name: remote.me.name.clone(), key: following.key.clone(), is_signed_in: true };
    let mut console = Console::new(replica.run()?, tty, signals, signing, false);
    let report = watch(replica, remote, &mut console)?;
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}

/// Until it needs no worker, and then its `auto_undo`.
fn watch(
    mut replica: Replica<'_>,
    remote: &Remote,
    console: &mut Console,
) -> Result<Report, Failure> {
    let mut shown = None;
    while console.interruption().is_none() {
        let run = replica.catch_up(|run, event| narrate(console, run, event)).map_err(unknown)?;
        let Effect::Await(gate) = run.effect() else {
            shown.take().into_iter().for_each(|_| console.tell(run, Notice::GateClosed));
            console.tell(run, Notice::Advanced);
            if matches!(run.effect(), Effect::Halt) && run.wake_at().is_none() {
                break;
            }
            std::thread::sleep(POLL);
            continue;
        };
        if shown.replace(gate.digest) != Some(gate.digest) {
            console.tell(run, Notice::GateClosed);
            console.tell(run, Notice::Advanced);
            console.tell(run, Notice::GateOpened(gate));
        }
        std::thread::sleep(POLL);
        let decision = console.listen(run, gate);
        if let Some(Err(why)) = decision.map(|decision| remote.decide(&run.start().run, &decision))
        {
            crate::ui::print_failure(&why);
            shown = None;
        }
    }
    if console.interruption().is_some() {
        ui::warn(&["only the following has stopped; the run goes on at the service".into()]);
    }
    let mut report = replica.run()?.report();
    if let Some(undo) = report.undone_by.as_ref().filter(|_| console.interruption().is_none()) {
        let undo = Replica::begin(remote, undo).map_err(unknown)?;
        console.tell(undo.run()?, Notice::Undoing(&report));
        report.undo = Some(watch(undo, remote, console)?.into());
    }
    Ok(report)
}

/// Tells the console what a driver would have told it before this event.
fn narrate(console: &mut Console, run: &Run, event: &Event) {
    match (event, run.effect()) {
        (Event::Dispatched { .. }, Effect::Dispatch(order)) => {
            console.tell(run, Notice::Advanced);
            console.tell(run, Notice::Proposed(order));
        }
        (Event::HandedOver, _) => {
            console.tell(run, Notice::Advanced);
            console.tell(run, Notice::HandedOver);
        }
        (Event::ItemStarted { item, .. }, _) => {
            console.tell(run, Notice::Advanced);
            console.tell(run, Notice::StartingItem(*item));
        }
        (Event::Said { output }, _) => {
            console.tell(run, Notice::Output(Stream::Stdout, output.to_string().as_bytes()))
        }
        (Event::Finished { observation, .. }, _) => {
            for (stream, kept) in
                [(Stream::Stdout, &observation.stdout), (Stream::Stderr, &observation.stderr)]
            {
                console.tell(run, Notice::Output(stream, kept.to_string().as_bytes()));
            }
        }
        _ => {}
    }
}

fn forbid(flag: &str, is_given: bool) -> Result<(), Failure> {
    let message = format!("`{flag}` has no effect on the service, which runs under its own policy");
    if is_given { Err(Failure::usage(message, "leave it out")) } else { Ok(()) }
}

/// The run may well be going on, so this must not look like one that failed or was refused.
fn unknown(failure: Failure) -> Failure {
    Failure { exit: Exit::Incomplete, ..failure }
}
