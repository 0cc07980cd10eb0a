//! The runs that a command works on: in a journal that it opens, or behind a service.

use runbooks_record::{Code, Digest};
use runbooks_runtime::Runs;
use runbooks_store::{Entry, Filter, Replay, Replayed, Sealed, Status};
use runbooks_supervisor::{Decision, KeptFile, Run};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::remote::{Remote, Replica, escaped};
use crate::cli::{Person, Place};
use crate::failure::Failure;

pub(super) enum Journal {
    Direct(Runs),
    Served(Remote),
}

impl Journal {
    pub(super) fn open(place: &Place) -> Result<Self, Failure> {
        match Remote::named(&place.reach, &place.store)? {
            Some(remote) => Ok(Self::Served(remote)),
            None => super::open_runs(&place.store).map(Self::Direct),
        }
    }

    pub(super) fn name(&self, person: &Person) -> Result<String, Failure> {
        match self {
            Self::Direct(_) => Ok(person.name()),
            Self::Served(remote) => remote.name(person),
        }
    }

    /// With children, newest first.
    pub(super) fn list(&self, filter: Filter<'_>) -> Result<Vec<Status>, Failure> {
        match self {
            Self::Direct(runs) => Ok(runs.list(Filter { with_children: true, ..filter })?),
            Self::Served(remote) => remote.list(filter),
        }
    }

    /// The run whose id starts with `id`.
    pub(super) fn find(&self, id: &str) -> Result<Run, Failure> {
        match self {
            Self::Direct(runs) => Ok(runs.find(id)?.into_run()),
            Self::Served(remote) => Replica::begin(remote, id)?.into_latest(),
        }
    }

    /// The whole id of the run whose id starts with `id`.
    pub(super) fn whole_id(&self, id: &str) -> Result<String, Failure> {
        match self {
            Self::Direct(runs) => Ok(runs.find(id)?.id().into()),
            Self::Served(remote) => Ok(Replica::begin(remote, id)?.id().into()),
        }
    }

    /// The run's next few entries as they are stored. `id` is whole.
    pub(super) fn stored(&self, id: &str, from: i64) -> Result<Vec<Sealed>, Failure> {
        #[derive(Deserialize)]
        struct Page {
            entries: Vec<Sealed>,
        }
        match self {
            Self::Direct(runs) => Ok(runs.store().stored(id, from)?),
            Self::Served(remote) => Ok(remote
                .get::<Page>(&format!("/runs/{}/stored?from={from}", escaped(id)))?
                .entries),
        }
    }

    /// The content that the journal names.
    pub(super) fn kept_file(&self, id: &str, file: &KeptFile) -> Result<Vec<u8>, Failure> {
        let content = match self {
            Self::Direct(runs) => runs.store().kept_file(id, file.hash)?,
            Self::Served(remote) => {
                remote.download(&format!("/runs/{}/files/{}", escaped(id), escaped(&file.path)))?
            }
        };
        let changed = || {
            Failure::new(
                Code::HashMismatch,
                format!("{} has changed meanwhile", file.path),
                "try again",
            )
        };
        Some(content).filter(|content| Digest::of(content) == file.hash).ok_or_else(changed)
    }

    /// Why no live node can take the run, if it needs one.
    pub(super) fn no_node(&self, run: &Run) -> Result<Option<String>, Failure> {
        match self {
            Self::Direct(runs) => Ok(runs.no_node(run)?),
            Self::Served(remote) => remote.no_node(run),
        }
    }

    /// `visit` sees each entry but the first, with the run as it was just before. `id` is whole.
    pub(super) fn replay(
        &self,
        id: &str,
        visit: impl FnMut(&Run, &Entry),
    ) -> Result<Replayed, Failure> {
        Replay::all(id, |from| self.stored(id, from), visit)
    }

    pub(super) fn decide(&self, id: &str, decision: &Decision) -> Result<Run, Failure> {
        match self {
            Self::Direct(runs) => {
                // The person may have taken minutes, and the run's executor may have died meanwhile.
                let mut ledger = runs.find(id)?;
                runs.check_decision(ledger.run(), decision, None)?;
                runs.decide(&mut ledger, decision.clone())?;
                Ok(ledger.into_run())
            }
            Self::Served(remote) => remote.decide(id, decision).and_then(|()| self.find(id)),
        }
    }

    pub(super) fn abort(
        &self,
        id: &str,
        person: &Person,
        reason: Option<String>,
    ) -> Result<Run, Failure> {
        match (self, self.name(person)?) {
            (Self::Direct(runs), name) => Ok(runs.abort(id, name, reason)?.into_run()),
            (Self::Served(remote), _) => {
                let path = format!("/runs/{}/abort", escaped(id));
                remote.post(&path, &json!({"reason": reason})).and_then(|IgnoredAny| self.find(id))
            }
        }
    }
}
