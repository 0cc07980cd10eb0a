//! `run` and `resume`.

use std::io::IsTerminal;

use runbooks_agent::contain::runner;
use runbooks_record::Code;
use runbooks_record::policy::Policy;
use runbooks_runtime::{Agent, Follower, HeldRun, Runs, Setup};
use runbooks_store::Error;
use runbooks_supervisor::preflight::Preflight;
use runbooks_supervisor::report::Report;
use runbooks_supervisor::{Event, Owner, Refusal};

use super::choose;
use super::load::{Loaded, Refused};
use crate::cli::{Following, RunRequest, Store};
use crate::failure::{Exit, Failure};
use crate::ui::{self, Console, Signals, Signing, Tty};

pub(super) fn run(
    mut request: RunRequest,
    words: &[String],
    following: &Following,
) -> Result<Exit, Failure> {
    let mut terminal = Terminal::open(following, request.terms.person.name())?;
    let chosen = choose::pin(&mut request, words, terminal.tty.as_mut(), None);
    let request = &request;
    let report = match chosen.and_then(|()| Loaded::new(request)) {
        Err(refused) => refused.report(request, None),
        Ok(loaded) => match start(&loaded, request, terminal.tty.as_mut()) {
            Err(refused) => refused.report(request, Some(&loaded)),
            Ok(held) => terminal.follow(&loaded.runs, &loaded.policy, held, None),
        },
    };
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}

pub(super) fn resume(
    store: &Store,
    id: &str,
    name: String,
    changed: &[String],
    following: &Following,
) -> Result<Exit, Failure> {
    let terminal = Terminal::open(following, name.clone())?;
    let policy = super::home().and_then(|home| Ok(home.policy()?)).map_err(refused)?;
    let runs = super::open_runs(store).map_err(refused)?;

    let id = &runs.find_to_resume(id).map_err(refused)?.run;
    let mut ledger = runs.find(id).map_err(refused)?;
    if let Some(undo) = ledger.run().undone_by() {
        let undo = runs.latest_undo(undo).map_err(refused)?;
        return Err(refused(Code::Run.because(
            format!("run {id} has ended, and run {} has taken on its undoing", undo.id()),
            format!("see `runbooks report {}`", undo.id()),
        )));
    }
    if ledger.run().mode().owner == Owner::Service {
        // The service's workers go on with it.
        ledger.record(&Event::Resumed { by: name }).map_err(refused)?;
        ui::summary::print(&ledger.run().report(), following.format);
        return Ok(ledger.run().outcome().into());
    }
    let agent = runner::agent(ledger.run().start(), runs.environment()).map_err(refused)?;
    let report = match runs.resume(id, name, changed) {
        Ok(held) => terminal.follow(&runs, &policy, held, agent),
        Err(Error::Refused(Refusal::InDoubt | Refusal::WouldRepeat)) => {
            runs.find(id)?.run().report()
        }
        Err(error) => {
            if let (true, Ok(ledger)) = (following.format.json, runs.find(id)) {
                ui::print_json(&ledger.run().report());
            }
            return Err(refused(error));
        }
    };
    ui::summary::print(&report, following.format);
    Ok(Exit::of(&report))
}

fn refused(why: impl Into<Failure>) -> Failure {
    why.into().refused()
}

fn start(loaded: &Loaded, request: &RunRequest, tty: Option<&mut Tty>) -> Result<HeldRun, Refused> {
    let mut preflight = loaded.preflight(request, &request.terms.params, Follower::Person)?;
    // Asking is pointless if the run would be refused anyway, and a script must not hang on it.
    if let Some(tty) =
        tty.filter(|_| lacks_only_parameters(&preflight) && std::io::stderr().is_terminal())
    {
        let mut params = request.terms.params.clone();
        for (name, spec) in &loaded.found.entry.record.runbook().params {
            if !preflight.draft().params.contains_key(name) {
                let Some(typed) = ui::dialog::parameter(tty, name, spec) else { break };
                params.push((name.clone(), typed));
            }
        }
        preflight = loaded.preflight(request, &params, Follower::Person)?;
    }
    let start = preflight.pass().map_err(Refused)?;
    Ok(loaded.runs.start(start)?)
}

fn lacks_only_parameters(preflight: &Preflight) -> bool {
    let obstacles = preflight.obstacles();
    !obstacles.is_empty()
        && obstacles.iter().all(|obstacle| obstacle.code == Code::ParameterMissing)
}

/// The operator's terminal, which is opened before anything is started.
pub(super) struct Terminal<'a> {
    following: &'a Following,
    name: String,
    signals: Signals,
    tty: Option<Tty>,
}

impl<'a> Terminal<'a> {
    pub(super) fn open(following: &'a Following, name: String) -> Result<Self, Failure> {
        let signals = Signals::watch()?;
        match Tty::open(&signals) {
            None if following.pause => {
                Err(Failure::usage("`--pause` needs a terminal", "leave it out"))
            }
            tty => Ok(Self { following, name, signals, tty }),
        }
    }

    pub(super) fn follow(
        self,
        runs: &Runs,
        policy: &Policy,
        held: HeldRun,
        agent: Option<Agent>,
    ) -> Report {
        let Self { following, name, signals, tty } = self;
        let signing = Signing { name, key: following.key.clone(), is_signed_in: false };
        let mut console = Console::new(held.run(), tty, signals, signing, following.pause);
        let hidden = Vec::from_iter(following.key.clone());
        runs.drive(held, Setup { hidden, ..Setup::new(policy, &mut console, agent) })
    }
}
