//! Finding records by name or in the indexes.

mod terms;
pub(crate) mod words;

use std::collections::BTreeMap;

use runbooks_record::{Code, Problem, Reference, limits};
pub use terms::{Match, Terms};

use crate::client::{Client, Location, PATIENCE, PATIENCE_WITH_COPY};
use crate::http::Miss;
use crate::index::{self, Listing, Received};
use crate::kind::Kind;
use crate::registry::Registry;
use crate::source::{Folder, Source};
use crate::{Summary, builtin, format};

impl Client {
    /// The latest version of `publisher/slug`, as its catalog tells it, or else the cache.
    pub fn latest(&self, typed: &str) -> Option<Reference> {
        let (publisher, slug) = Reference::split_name(typed)?;
        let name = format!("{publisher}/{slug}");
        let listed = match self.location(publisher) {
            None => builtin::references()
                .filter(|known| known.name() == name)
                .map(|known| known.version)
                .collect(),
            Some(Location::Source(root)) => {
                Folder::at(root, &name).standing_versions().unwrap_or_default()
            }
            Some(location) if self.is_down(location) => Vec::new(),
            Some(location) => Vec::from_iter(self.latest_served(location, &name)),
        };
        let cached = || index::latest(self.cache_for(publisher)?.versions(&name), Clone::clone);
        let version = index::latest(listed, Clone::clone).or_else(cached)?;
        Some(Reference { publisher: publisher.into(), slug: slug.into(), version })
    }

    fn latest_served(&self, location: &Location, name: &str) -> Option<semver::Version> {
        let patience = Some(PATIENCE_WITH_COPY).filter(|_| !self.offline);
        let bytes = location.read(&index::latest_path(name), limits::FILE_BYTES, patience).ok()?;
        let record: serde_json::Value = runbooks_record::json::read(&bytes).ok()?;
        record["version"].as_str().filter(|_| record["withdrawn"].is_null())?.parse().ok()
    }

    /// Whether it knows of any catalog but the built-in one.
    pub fn has_catalogs(&self) -> bool {
        self.chosen.is_some() || !self.catalogs.is_empty()
    }

    /// The latest version of every runbook that this client could get, and what the same catalogs list
    /// beside them.
    pub fn everything(&mut self) -> Result<(Vec<Summary>, Vec<Listing>), Problem> {
        let (mut all, mut listings) = (BTreeMap::new(), Vec::new());
        if self.location(builtin::PUBLISHER).is_none() {
            all.extend(builtin::summaries().into_iter().map(|it| (it.reference.clone(), it)));
        }
        let mut locations: Vec<Location> = Vec::new();
        for location in self.chosen.iter().chain(self.catalogs.values()) {
            if !locations.contains(location) {
                locations.push(location.clone());
            }
        }
        for location in locations {
            match self.index(&location) {
                Ok((listed, artifacts)) => {
                    listings.extend(artifacts);
                    // A catalog may list anything. Only what it would be asked for is shown.
                    let supplied = listed
                        .into_iter()
                        .filter(|s| self.location(&s.reference.publisher) == Some(&location));
                    all.extend(supplied.map(|summary| (summary.reference.clone(), summary)));
                }
                Err(problem) if self.chosen.as_ref() == Some(&location) => return Err(problem),
                Err(problem) => self.warnings.push(problem.message),
            }
        }
        Ok((all.into_values().collect(), listings))
    }

    fn index(&mut self, location: &Location) -> Result<(Vec<Summary>, Vec<Listing>), Problem> {
        if let Location::Source(root) = location {
            let source = Source::open(root)?;
            return Ok((source.summaries(&mut self.warnings)?, source.listings()?));
        }
        let place = format!("the search index of {location}");
        let fail = |why: String| {
            let message = format!("cannot read {place}: {why}");
            Code::Catalog.because(message, "check that this is the catalog's root")
        };
        let patience = Some(PATIENCE).filter(|_| !self.offline);
        let bytes =
            location.read(index::SEARCH_INDEX, limits::INDEX_BYTES, patience).map_err(|miss| {
                match miss {
                    Miss::Absent => fail("there is none".into()),
                    Miss::TooLarge => fail("it is past the limit of 64 MiB".into()),
                    Miss::Unreachable(why) => fail(why),
                }
            })?;
        format::refuse_newer(&bytes, &place)?;
        let Received { records, artifacts } =
            serde_json::from_slice(&bytes).map_err(|why| fail(why.to_string()))?;
        let (listed, unread) =
            (records.read.len() + artifacts.read.len(), records.unread + artifacts.unread);
        if unread > 0 {
            let all = listed + unread;
            self.warnings.push(format!(
                "{place} has entries that cannot be read, and they are left out: {unread} of {all}"
            ));
        }
        Ok((records.read, artifacts.read))
    }
}

impl Source {
    /// The latest version of each runbook. One that cannot be read is a warning.
    fn summaries(&self, warnings: &mut Vec<String>) -> Result<Vec<Summary>, Problem> {
        let (mut client, mut summaries) = (Client::for_author(Some(self)), Vec::new());
        for folder in self.folders()? {
            let latest = folder.standing_versions().and_then(|versions| {
                index::latest(versions, Clone::clone)
                    .map(|version| folder.published(&mut client, &version))
                    .transpose()
            });
            match latest {
                Ok(entry) => summaries.extend(entry.as_ref().map(Summary::of)),
                Err(problem) => warnings.push(problem.message),
            }
        }
        Ok(summaries)
    }

    /// What the registry holds, less what is malformed.
    fn listings(&self) -> Result<Vec<Listing>, Problem> {
        let items =
            Registry::new(self.root(), &mut Client::for_author(Some(self))).all(&Kind::ALL)?;
        Ok(items.iter().filter_map(|item| Listing::of(item)).collect())
    }
}
