//! The runbooks that the policy offers, as they are now.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use runbooks_catalog::registry::Pinned;
use runbooks_catalog::{Client, Match, Summary, Terms, registry};
use runbooks_record::policy::Policy;
use runbooks_record::runner::Pin;
use runbooks_record::{Code, Digest, Problem, Reference};
use runbooks_runtime::Grounds;
use runbooks_store::Error;

use crate::Service;
use crate::bell::lock;

type Wanted = (Reference, Option<Digest>);

/// What has been read of them. It goes with the Registry, whenever the tree or the policy changes.
#[derive(Default)]
pub(crate) struct Runbooks {
    found: Mutex<HashMap<Wanted, Arc<Pinned>>>,
    listed: OnceLock<(Vec<Summary>, Terms)>,
}

impl Service {
    fn client(&self) -> Result<Client, Error> {
        Grounds::read(self.runs.home())?.client(self.runs.home(), &self.settings.catalog)
    }

    /// It is read again only if its files have changed.
    pub(crate) fn runbook(&self, pin: &Pin) -> Result<Arc<Pinned>, Error> {
        let (known, key) = (self.registry(), (pin.reference.clone(), pin.hash));
        let found = lock(&known.runbooks.found).get(&key).cloned();
        if let Some(found) = found.filter(|it| known.grounds().is_some() && it.stamps.are_current())
        {
            return Ok(found);
        }
        let found =
            registry::Registry::new(&self.settings.catalog, &mut self.client()?).pinned(pin);
        if found.entry.is_ok() {
            lock(&known.runbooks.found).insert(key, found.clone());
        }
        Ok(found)
    }

    /// The newest offered version of each runbook, best first, and whether all are only near matches.
    pub(crate) fn offered(&self, query: &str) -> Result<(Vec<Summary>, bool), Error> {
        let known = self.current_registry();
        let (all, terms) = match known.runbooks.listed.get() {
            Some(listed) => listed,
            None => {
                let all = self.list_offered(&self.policy()?)?;
                let terms = Terms::of(&all, &[]);
                known.runbooks.listed.get_or_init(|| (all, terms))
            }
        };
        let found = terms.find(query);
        Ok((found.iter().map(|it| all[it.place].clone()).collect(), Match::are_all_near(&found)))
    }

    fn list_offered(&self, policy: &Policy) -> Result<Vec<Summary>, Error> {
        let (mut client, offers) = (self.client()?, &policy.service.runbooks);
        if offers.is_empty() {
            return Ok(Vec::new());
        }
        let (mut all, _) = client.everything()?;
        all.retain(|latest| policy.service.offer(&latest.reference).is_some());
        let pinned = offers.iter().filter_map(|offer| client.get(&offer.pinned()?, None).ok());
        all.extend(pinned.map(|entry| Summary::of(&entry)));
        all.sort_by(|one, other| one.reference.cmp(&other.reference));
        Ok(BTreeMap::from_iter(all.into_iter().map(|it| (it.reference.name(), it)))
            .into_values()
            .collect())
    }

    /// The version that a page means by `publisher/slug`.
    pub(crate) fn latest(&self, name: &str) -> Result<Option<Reference>, Error> {
        let offered =
            self.offered("")?.0.into_iter().map(|it| it.reference).find(|it| it.name() == name);
        Ok(if offered.is_some() { offered } else { self.client()?.latest(name) })
    }

    /// What a request names must be pinned.
    pub(crate) fn pinned(&self, typed: &str) -> Result<Reference, Problem> {
        typed.parse().map_err(|why: Problem| {
            match self.latest(typed.split('@').next().unwrap_or(typed)) {
                Ok(Some(latest)) => {
                    Code::Unpinned.because(why.message, format!("write `{latest}`"))
                }
                _ => why.coded(Code::Unpinned),
            }
        })
    }
}
