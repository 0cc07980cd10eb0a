//! From what the operator typed to a verified record, and on to a preflight.

use std::path::Path;

use runbooks_catalog::{Client, Entry};
use runbooks_record::Problem;
use runbooks_record::policy::Policy;
use runbooks_runtime::{Follower, Launch, PROFILE, Runs};
use runbooks_supervisor::preflight::Preflight;
use runbooks_supervisor::report::Report;

use crate::cli::{Catalogs, RunRequest, Wanted};
use crate::failure::Failure;

/// Why a record is not used.
pub(super) struct Refused(pub(super) Vec<Problem>);

impl<E: Into<Failure>> From<E> for Refused {
    fn from(error: E) -> Self {
        Self(vec![error.into().problem])
    }
}

impl Refused {
    pub(super) fn report(self, request: &RunRequest, loaded: Option<&Loaded>) -> Report {
        let mut report = Report::refused(
            request.wanted.reference.clone(),
            request.terms.person.name(),
            PROFILE,
            self.0,
        );
        if let Some(Loaded { found: Found { entry, .. }, .. }) = loaded {
            report.reference = entry.record.runbook().reference().to_string();
            (report.content_hash, report.trust) =
                (Some(entry.record.hash()), Some(entry.standing.trust));
        }
        report
    }
}

pub(super) fn client(catalogs: &Catalogs) -> Result<(Policy, Client), Failure> {
    let home = super::home()?;
    let policy = home.policy()?;
    let client = home.client(&policy, catalogs.catalog.as_deref(), catalogs.offline)?;
    Ok((policy, client))
}

pub(super) struct Found {
    pub(super) entry: Entry,
    pub(super) warnings: Vec<String>,
}

impl Found {
    pub(super) fn new(client: &mut Client, wanted: &Wanted) -> Result<Self, Refused> {
        let entry = client.find(&wanted.reference, wanted.expect_hash).map_err(Refused)?;
        Ok(Self { entry, warnings: client.take_warnings() })
    }
}

pub(super) struct Loaded {
    pub(super) found: Found,
    pub(super) policy: Policy,
    pub(super) runs: Runs,
}

impl Loaded {
    pub(super) fn new(request: &RunRequest) -> Result<Self, Refused> {
        // Each takes a few milliseconds, of which a short run has few.
        std::thread::scope(|scope| {
            let runs = scope.spawn(|| super::open_runs(&request.terms.store));
            let (policy, mut client) = client(&request.wanted.catalogs)?;
            let found = Found::new(&mut client, &request.wanted)?;
            let runs = runs.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(Self { found, policy, runs })
        })
    }

    pub(super) fn preflight(
        &self,
        request: &RunRequest,
        params: &[(String, String)],
        follower: Follower,
    ) -> Result<Preflight, Refused> {
        let launch = Launch {
            trigger: None,
            asked: Default::default(),
            run: None,
            entry: &self.found.entry,
            accept_upstream: request.terms.accept_upstream,
            operator: request.terms.person.name(),
            follower,
            catalog: request.wanted.catalogs.catalog.as_deref().map(Path::new),
            allow: &request.terms.allow,
            params,
            approval_timeout: request.terms.approval_timeout.clone(),
            warnings: self.found.warnings.clone(),
        };
        Ok(self.runs.preflight(&self.policy, launch)?)
    }
}
