//! The library's run: a driver on its own thread, and a desk to talk to it through.

mod types;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use runbooks_record::{Grant, Profile};
use runbooks_runtime::{
    Adapter, Agent, Desk, Environment, Follower, Home, Inbox, Launch, Nobody, Runs, Setup,
};
use runbooks_supervisor::{CallOutcome, Finish, ToolCall};
pub use types::{Briefing, Call, Error, Options, Outcome, Report};

/// Without [`crate::init`] no command could start, and each step would take its failure route.
pub(crate) static IS_READY: AtomicBool = AtomicBool::new(false);

/// A supervised run. Its methods block, and may be called from several threads.
///
/// Dropping it before a terminal leaves the run incomplete.
pub struct Run {
    desk: Desk,
    opening: Briefing,
    calls: AtomicU64,

    driver: Option<JoinHandle<Option<Report>>>,
}

/// Leave to make one call. Say how it went; a write that is dropped unreported is in doubt.
#[must_use = "make the call, then report it"]
pub struct Permit<'a> {
    desk: &'a Desk,
    id: String,
    outcome: CallOutcome,
}

impl Run {
    /// Starts `runbook`, which is `publisher/slug@version` or a file.
    ///
    /// # Errors
    ///
    /// Every reason for which the preflight refuses it. Nothing has run.
    pub fn start(runbook: &str, options: Options) -> Result<Self, Error> {
        if !IS_READY.load(Ordering::SeqCst) {
            return Err(Error::new(
                "no step could be started; call `runbooks::init()` first in `main`",
            ));
        }
        let ((desk, inbox), (begun, beginning)) = (Desk::new(), mpsc::channel());
        let runbook = runbook.to_owned();
        let driver = thread::Builder::new().spawn(move || {
            drive(&runbook, &options, inbox, &begun)
                .map_err(|error| drop(begun.send(Err(error))))
                .ok()
        });
        let driver = Some(driver.map_err(Error::new)?);
        let opening = beginning.recv().map_err(Error::new)??;
        Ok(Self { desk, opening, calls: AtomicU64::new(0), driver })
    }

    /// The rules and the first step, for the model's first prompt.
    pub fn opening(&self) -> &Briefing {
        &self.opening
    }

    /// Has the supervisor carry out the current step or, in an `agent` step, says that it is
    /// finished, with text for each value that it captures.
    ///
    /// Repeat a name for each item of a list. It answers within a minute; if the step is still
    /// running or at a gate, call it again. Values that are not accepted leave the step current, and
    /// the briefing says why.
    ///
    /// # Errors
    ///
    /// If the supervisor does not answer.
    pub fn step(&self, values: &[(&str, &str)]) -> Result<Briefing, Error> {
        let mut lines: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        values.iter().for_each(|&(name, value)| lines.entry(name).or_default().push(value));
        let values =
            lines.into_iter().map(|(name, lines)| (name.into(), lines.join("\n"))).collect();
        self.desk.step(Finish { values, failed: None }).map(Briefing).map_err(Error::new)
    }

    /// Says that the current `agent` step cannot be done, which takes its failure route.
    ///
    /// # Errors
    ///
    /// If the supervisor does not answer.
    pub fn give_up(&self, why: &str) -> Result<Briefing, Error> {
        self.desk.step(Finish::failed(why)).map(Briefing).map_err(Error::new)
    }

    /// Asks whether the model may make a call now. The verdict is in the journal when this returns.
    ///
    /// # Errors
    ///
    /// The denial, worded for the model: why, which step is current, and what it may do.
    pub fn propose(&self, call: Call) -> Result<Permit<'_>, Error> {
        let id = self.calls.fetch_add(1, Ordering::Relaxed).to_string();
        self.desk
            .propose(ToolCall { id: id.clone(), tool: call.0, cwd: None })
            .map_err(Error::new)?;
        Ok(Permit { desk: &self.desk, id, outcome: CallOutcome::Unknown })
    }

    /// Leaves the run, letting any command in flight finish, and gives its report.
    ///
    /// # Errors
    ///
    /// If the supervisor's thread has failed. The journal still has the run.
    pub fn close(mut self) -> Result<Report, Error> {
        self.leave().ok_or_else(|| Error::new("the supervisor failed; see `runbooks runs`"))
    }

    fn leave(&mut self) -> Option<Report> {
        self.desk.leave(Finish::default());
        self.driver.take()?.join().ok().flatten()
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("id", &self.opening.run()).finish_non_exhaustive()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Permit<'_> {
    /// Reports that the call was made, and whether it succeeded.
    pub fn report(mut self, succeeded: bool) {
        self.outcome = if succeeded { CallOutcome::Done } else { CallOutcome::Failed };
    }
}

impl fmt::Debug for Permit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").finish_non_exhaustive()
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.desk.ended(std::mem::take(&mut self.id), None, self.outcome, None);
    }
}

fn drive(
    runbook: &str,
    options: &Options,
    inbox: Inbox,

    begun: &mpsc::Sender<Result<Briefing, Error>>,
) -> Result<Report, Error> {
    let env = Environment::of_this_process();
    let home = Home::find(&env).map_err(Error::of_store)?;
    let policy = home.policy().map_err(Error::of_store)?;
    let expected =
        options.expect_hash.as_deref().map(str::parse).transpose().map_err(Error::new)?;
    let allow: Vec<Grant> = options
        .allow
        .iter()
        .map(|grant| grant.parse())
        .collect::<Result<_, _>>()
        .map_err(Error::new)?;
    let mut client =
        home.client(&policy, options.catalog.as_deref(), false).map_err(Error::of_store)?;
    let entry = client.find(runbook, expected).map_err(Error::of_all)?;
    let limit = "an embedded supervisor sees only the calls that it is asked about; use `runbooks run`, or `runbooks supervise REF -- claude`";
    let operator =
        options.operator.clone().or_else(runbooks_sandbox::account_name).unwrap_or_default();
    let launch = Launch {
        catalog: options.catalog.as_deref().map(std::path::Path::new),
        allow: &allow,
        params: &options.params,
        warnings: client.take_warnings(),
        ..Launch::new(
            &entry,
            operator,
            Follower::Agent(Adapter { profile: Profile::P1, limit: limit.into() }),
        )
    };
    let runs = Runs::open(home, env, None).map_err(Error::of_store)?;
    let preflight = runs.preflight(&policy, launch).map_err(Error::of_store)?;
    let start = preflight.pass().map_err(Error::of_all)?;
    let opening = runbooks_runtime::opening(&start).map_err(Error::of_store)?;
    let held = runs.start(start).map_err(Error::of_store)?;
    let _ = begun.send(Ok(Briefing(opening)));
    Ok(Report(runs.drive(
        held,
        Setup::new(&policy, &mut Nobody, Some(Agent::Running { inbox, stays: false })),
    )))
}
