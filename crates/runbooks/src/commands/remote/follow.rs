//! `run`, `runner run`, `resume` and `undo` with `--server`: the service drives the run, and we watch.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use runbooks_record::{Digest, Problem};
use runbooks_runtime::{Notice, Operator, PROFILE, Stream};
use runbooks_store::Role;
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Effect, Event, Run, State};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Remote, Replica, Started, escaped};
use crate::cli::{Following, Person, RunRequest, Terms};
use crate::commands::choose;
use crate::commands::load::Refused;
use crate::failure::{Exit, Failure};
use crate::ui::{self, Console, Signals, Signing, Tty};

const POLL: Duration = Duration::from_millis(200);
const LOOK_FOR_NODE: Duration = Duration::from_secs(3);

pub(crate) fn run(
    remote: &Remote,
    mut request: RunRequest,
    words: &[String],
    following: &Following,
) -> Result<Exit, Failure> {
    let name = check_terms(remote, &request.terms, following)?;
    forbid("--catalog", request.wanted.catalogs.catalog.is_some())?;
    forbid("--offline", request.wanted.catalogs.offline)?;
    let signals = Signals::watch()?;
    let mut tty =
        Tty::open(&signals).filter(|tty| tty.is_foreground() && std::io::stderr().is_terminal());
    let started = match choose::pin(&mut request, words, tty.as_mut(), Some(remote)) {
        Ok(()) => {
            tty.into_iter()
                .for_each(|mut tty| choose::ask_for_values(&mut request, &mut tty, remote));
            let body =
                json!({"ref": request.wanted.reference, "expect_hash": request.wanted.expect_hash});
            remote.start("/runs", body, &request.terms.params).map_err(unknown)?
        }
        Err(Refused(obstacles)) => Err(obstacles),
    };
    follow_new(
        remote,
        started,
        Report::refused(request.wanted.reference, name, PROFILE, Vec::new()),
        following,
        signals,
    )
}

pub(crate) fn trigger(
    remote: &Remote,
    slug: &str,
    expected: Option<Digest>,
    terms: &Terms,
    following: &Following,
) -> Result<Exit, Failure> {
    let name = check_terms(remote, terms, following)?;
    let path = format!("/runners/{}/runs", escaped(slug));
    let started =
        remote.start(&path, json!({"expect_hash": expected}), &terms.params).map_err(unknown)?;
    let refused = Report {
        runner: Some(slug.into()),
        ..Report::refused(slug.into(), name, PROFILE, Vec::new())
    };
    follow_new(remote, started, refused, following, Signals::watch()?)
}

/// Gives the person's name.
fn check_terms(remote: &Remote, terms: &Terms, following: &Following) -> Result<String, Failure> {
    let name = remote.name(&terms.person)?;
    forbid("--allow", !terms.allow.is_empty())?;
    forbid("--accept-upstream", terms.accept_upstream)?;
    forbid("--approval-timeout", terms.approval_timeout.is_some())?;
    forbid("--pause", following.pause).map(|()| name)
}

fn follow_new(
    remote: &Remote,
    started: Result<String, Vec<Problem>>,
    refused: Report,
    following: &Following,
    signals: Signals,
) -> Result<Exit, Failure> {
    match started {
        Ok(run) => {
            follow(Replica::begin(remote, &run).map_err(unknown)?, remote, following, signals)
        }
        Err(refusals) => {
            ui::summary::print(&Report { refusals, ..refused }, following.format);
            Ok(Exit::Refused)
        }
    }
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
    follow(replica, remote, following, Signals::watch()?)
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
    follow(Replica::begin(remote, &run).map_err(unknown)?, remote, following, Signals::watch()?)
}

fn follow(
    replica: Replica<'_>,
    remote: &Remote,
    following: &Following,
    signals: Signals,
) -> Result<Exit, Failure> {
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
    let (mut shown, mut followed, mut looked, mut no_node) = (None, None, Instant::now(), None);
    while console.interruption().is_none() {
        let run = replica.catch_up(|run, event| narrate(console, run, event)).map_err(unknown)?;
        if looked.elapsed() >= LOOK_FOR_NODE {
            let (before, now) = (no_node.take(), remote.no_node(run).map_err(unknown)?);
            now.iter()
                .filter(|_| before.is_none())
                .for_each(|why| console.tell(run, Notice::Warning(why.clone())));
            (looked, no_node) = (Instant::now(), now);
        }
        // Its gates are the gates. It may have yet to begin, or be refused.
        let called = run
            .agent_calls()
            .last()
            .filter(|call| call.outcome.is_none())
            .and_then(|call| call.run.clone());
        if let Some(called) = called
            .filter(|it| followed.as_ref() != Some(it))
            .and_then(|it| Replica::begin(remote, &it).ok())
        {
            followed = Some(called.id().to_owned());
            console.tell(run, Notice::Advanced);
            console.tell(called.run()?, Notice::Called);
            let report = watch(called, remote, console)?;
            console.tell(run, Notice::Returned(&report));
        }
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
            if !remote.has(Role::Approve) {
                let page = format!("{}/console/runs/{}", remote.url(), run.start().run);
                console.tell(
                    run,
                    Notice::Warning(format!(
                        "your token cannot decide this; send someone whose token can to {page}"
                    )),
                );
            }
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
