//! What surrounds every page of someone who is signed in.

use runbooks_record::Digest;
use runbooks_record::policy::Policy;
use runbooks_store::{Error, Role, Waiting};
use runbooks_supervisor::Run;

use super::form::{Draft, Returned};
use super::visit::Visit;
use super::{HOME, words};
use crate::people::Person;

/// How many of its cards a page may ask after.
const MOST_SHOWN: usize = 50;

pub(super) struct Frame<'a> {
    pub(super) person: &'a Person,
    policy: &'a Policy,
    pub(super) form_token: &'a str,
    pub(super) origin: &'a str,
    pub(super) sections: [Section; 5],
    /// The path of the section that the page is.
    pub(super) current: &'static str,
    pub(super) registry_problem: Option<String>,
    pub(super) policy_problem: Option<&'a str>,
    pub(super) returned: Option<&'a Returned>,
    /// What closed each of the cards that the browser still shows.
    pub(super) closed: Vec<(Digest, String)>,
}

pub(super) struct Section {
    pub(super) name: &'static str,
    pub(super) path: &'static str,
    pub(super) count: i64,
    pub(super) tone: &'static str,
}

impl<'a> Frame<'a> {
    pub(super) fn new(visit: &'a Visit<'_>, current: &'static str) -> Result<Self, Error> {
        let count = |list| visit.service.store().count_waiting(list);
        let section = |name, path, count, tone| Section { name, path, count, tone };
        Ok(Self {
            person: visit.person(),
            policy: &visit.browser.policy,
            form_token: &visit.session.form_token,
            origin: &visit.browser.origin,
            sections: [
                section("Gates", HOME, count(Waiting::Gates)?, "waiting"),
                section("In doubt", "/console/doubts", count(Waiting::InDoubt)?, "in_doubt"),
                section("Runs", "/console/runs", 0, ""),
                section("Runbooks", "/console/runbooks", 0, ""),
                section("Runners", "/console/runners", 0, ""),
            ],
            current,
            policy_problem: visit.browser.policy_problem.as_deref(),
            returned: visit.returned.as_ref(),
            closed: closed(visit),
            registry_problem: visit.service.registry_problem(),
        })
    }

    /// `gate` is the digest that the form carries, if it has one.
    pub(super) fn draft(&self, form: &str, gate: &str) -> Draft<'a> {
        Draft::of(self.returned, form, gate)
    }

    /// Why the form that was sent was not acted on, and what to do.
    pub(super) fn setback(&self) -> Option<(String, String)> {
        self.returned.map(|it| {
            (
                words::sentence(&it.unsent.fault.problem.message),
                words::sentence(&it.unsent.fault.problem.fix),
            )
        })
    }

    /// Why the person may not act on the run in that role.
    pub(super) fn bar(&self, role: Role, run: &Run) -> Option<String> {
        self.person.may_in(role, self.policy, run.start()).err().map(|fault| fault.problem.message)
    }

    pub(super) fn may_operate_on(&self, run: &Run) -> bool {
        self.bar(Role::Operate, run).is_none()
    }

    pub(super) fn may_operate(&self) -> bool {
        self.person.may(Role::Operate).is_ok()
    }

    pub(super) fn may_approve(&self) -> bool {
        self.person.may(Role::Approve).is_ok()
    }
}

/// The browser lists its cards as `RUN.KEY`.
fn closed(visit: &Visit<'_>) -> Vec<(Digest, String)> {
    let what_closed = |shown: &str| {
        let (id, key) = shown.split_once('.')?;
        let (key, runs) = (key.parse().ok()?, &visit.service.runs);
        if runs.store().find(id).ok()?.gate == Some(key) {
            return None;
        }
        let run = runs.find(id).ok()?.into_run();
        let is_open = card_key(&run) == key && run.describe().is_some();
        Some((key, words::sentence(&run.what_closed(key).filter(|_| !is_open)?)))
    };
    visit.fields.get("shown").split(',').take(MOST_SHOWN).filter_map(what_closed).collect()
}

/// Tells the run's card from any that it had before.
pub(super) fn card_key(run: &Run) -> Digest {
    run.open().map_or_else(
        || Digest::of(format!("{} {}", run.start().run, run.resumes())),
        |gate| gate.digest,
    )
}
