//! From a request for a run to a run in the queue.

pub(crate) mod admit;
mod history;

pub(crate) use history::Tally;
use jiff::Timestamp;
use runbooks_record::alert::Alert;
use runbooks_record::runner::{Pin, TriggerKind};
use runbooks_record::{Code, Digest, Problem};
use runbooks_store::{Error, Occasion};
use runbooks_supervisor::Caller;
use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::people::Person;
use crate::{Service, pools};

/// Of one Runner or runbook: runs that are in a worker's hands or waiting for one, but not those at gates.
pub(crate) const MOST_QUEUED: i64 = 1_000;

/// The refusals that are the operator's own word, or the sender's own fault. Any other may pass, as a
/// held lock, a spent budget or a file that is being replaced does.
const LASTING: [Code; 7] = [
    Code::Stopped,
    Code::CapabilityDenied,
    Code::CapabilityMissing,
    Code::Trust,
    Code::ReviewFailed,
    Code::NotOffered,
    Code::Payload,
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Firing {
    /// Of a Runner or a trigger, or else of `runbook`.
    pub name: String,
    pub runbook: Option<Pin>,
    pub kind: TriggerKind,
    pub by: String,
    /// A name has one run for each key.
    pub key: Option<String>,
    pub params: Vec<(String, String)>,
    pub payload: Option<String>,
    pub alert: Option<Alert>,
    pub caller: Option<Caller>,
    /// The id that its run must have.
    pub run: Option<String>,
    /// Refuses a Runner or a trigger with any other.
    pub hash: Option<Digest>,
}

impl Firing {
    pub(crate) fn new(name: &str, kind: TriggerKind, by: &str) -> Self {
        let (runbook, key, params, payload, alert, caller, run, hash) = Default::default();
        Self {
            name: name.into(),
            kind,
            by: by.into(),
            runbook,
            key,
            params,
            payload,
            alert,
            caller,
            run,
            hash,
        }
    }

    pub(crate) fn by_hand(name: &str, person: &Person) -> Self {
        Self::new(name, TriggerKind::Manual, &person.name)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Fired {
    Started(String),
    /// With the run that the key started the first time.
    Duplicate(String),
    Refused(Vec<Problem>),
    NoSuchRunner,
    /// Too many of its runs are queued.
    Busy,
    /// It started a run for the same thing too lately, and starts none before this time.
    Cooling(Timestamp),
    /// It is for the nodes of this pool, of which this is not one.
    Elsewhere(Option<String>),
}

impl Fired {
    pub(crate) fn into_run(self, name: &str) -> Result<String, Vec<Problem>> {
        Err(vec![match self {
            Self::Started(run) | Self::Duplicate(run) => return Ok(run),
            Self::Refused(obstacles) => return Err(obstacles),
            Self::NoSuchRunner => Fault::no_runner(name).problem,
            Self::Busy => Fault::busy().problem,
            Self::Cooling(until) => Code::Trigger.because(
                format!("its cooldown lasts until {}", until.strftime("%F %T UTC")),
                "wait, or start its runbook yourself",
            ),
            Self::Elsewhere(pool) => pools::no_node(pool.as_deref()),
        }])
    }

    /// Whether asking again, with nobody's help, could come out otherwise.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            Self::Refused(obstacles) => obstacles.iter().all(|it| !LASTING.contains(&it.code)),
            other => matches!(other, Self::Busy | Self::Elsewhere(_)),
        }
    }
}

impl Service {
    pub(crate) fn fire(&self, firing: &Firing) -> Result<Fired, Error> {
        match self.try_once(firing)? {
            Fired::Elsewhere(pool) if self.store().has_node(pool.as_deref(), None)? => {
                self.pass_on(firing, pool.as_deref())
            }
            fired => self.record(firing, fired),
        }
    }

    /// For a request that another node has passed on.
    pub(crate) fn fire_here(&self, firing: &Firing) -> Result<Fired, Error> {
        self.record(firing, self.try_once(firing)?)
    }

    fn try_once(&self, firing: &Firing) -> Result<Fired, Error> {
        let key = firing.key.as_deref();
        let first =
            || key.map_or(Ok(None), |key| self.store().run_of_key(&firing.name, firing.kind, key));
        if let Some(run) = first()? {
            return Ok(Fired::Duplicate(run));
        }
        match self.try_to_start(firing, key.map_or(Occasion::Any, Occasion::Key))? {
            Some(started @ Fired::Started(_)) => Ok(started),
            // A twin may have overtaken it, and even be the holder of the lock that it wanted.
            other => Ok(first()?.map(Fired::Duplicate).or(other).unwrap_or(Fired::Busy)),
        }
    }

    /// A start has been recorded with its run.
    fn record(&self, firing: &Firing, fired: Fired) -> Result<Fired, Error> {
        if !matches!(fired, Fired::Started(_)) {
            let note = firing.note_of(&fired);
            self.store().note_trigger(&note, 1, Occasion::Any)?;
            self.announce(&note, 1);
        }
        Ok(fired)
    }

    /// Records only a start. Absent if its occasion was taken.
    pub(crate) fn try_to_start(
        &self,
        firing: &Firing,
        occasion: Occasion<'_>,
    ) -> Result<Option<Fired>, Error> {
        let (start, cooldown) = match self.admit(firing) {
            Ok(admitted) => admitted,
            Err(admit::Unstarted::Because(unstarted)) => return Ok(Some(unstarted)),
            Err(admit::Unstarted::Failed(why)) => return Err(why),
        };
        let (started, is_local) =
            (Fired::Started(start.run.clone()), start.asked.offered.is_some());
        let note = firing.note_of(&started);
        match self.store().enqueue(start, &note, occasion, cooldown) {
            Ok(true) => {
                self.work.of(is_local).ring();
                self.announce(&note, 1);
                Ok(Some(started))
            }
            Ok(false) => Ok(self.cooling(firing, cooldown)?),
            Err(held @ Error::Locked { .. }) => Ok(Some(Fired::Refused(vec![held.into()]))),
            Err(why) => Err(why),
        }
    }
}
