//! Getting a pinned record from wherever it is, and believing only what can be checked.

mod cache;
mod find;
mod location;
mod missing;
mod read;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cache::Cache;
use jiff::Timestamp;
pub use location::Location;
pub(crate) use location::read_file;
use runbooks_record::rehearsal::Rehearsals;
use runbooks_record::signature::AllowedSigners;
use runbooks_record::{Checked, Digest, Problem, Reference, Trust, limits};
use semver::Version;

use crate::http::Miss;
use crate::source::{Folder, Selection, Source};
use crate::{Entry, Remarks, builtin, files, index};

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// With a copy in the cache, a catalog that is down must not hold up the run.
pub(crate) const PATIENCE_WITH_COPY: Duration = Duration::from_secs(3);

/// The operator's side of a client.
pub struct Options {
    /// The policy's catalog for each publisher. `*` stands for any but `std`.
    pub catalogs: BTreeMap<String, Location>,
    /// `--catalog`, which comes before the policy's but never supplies `std`.
    pub chosen: Option<Location>,
    pub cache: PathBuf,
    pub offline: bool,
    pub signers: AllowedSigners,
    pub now: Timestamp,
}

pub struct Client {
    pub(crate) catalogs: BTreeMap<String, Location>,
    pub(crate) chosen: Option<Location>,
    /// The source tree that the file being read lies in.
    beside: Option<PathBuf>,
    /// Each host that has failed, with how long it was given and why, so that it is waited for once.
    down: HashMap<String, (Duration, String)>,
    /// An author's client has none, and so no memory: a build depends on its tree alone.
    cache: Option<Cache>,
    /// A working copy stands in for its version, so that a catalog can be checked before `publish`.
    takes_working_copies: bool,
    /// A cached copy stands in only for a built catalog that cannot be reached.
    heeds_withdrawals: bool,
    pub(crate) offline: bool,
    signers: AllowedSigners,
    now: Option<Timestamp>,
    /// What `use` steps have resolved to, and the chain of them being read now.
    resolved: HashMap<(Reference, Option<Digest>), Result<Arc<Entry>, Problem>>,
    reading: Vec<Reference>,
    resolved_for_this_record: usize,
    pub(crate) warnings: Vec<String>,
}

impl Client {
    pub fn new(options: Options) -> Self {
        let Options { catalogs, chosen, cache, offline, signers, now } = options;
        Self {
            catalogs,
            chosen,
            cache: Some(Cache::new(cache)),
            offline,
            signers,
            now: Some(now),
            ..Self::for_author(None)
        }
    }

    /// A client that knows the built-in catalog and one source tree, and trusts that tree's reviewers.
    pub fn for_author(source: Option<&Source>) -> Self {
        Self {
            catalogs: BTreeMap::new(),
            chosen: source.map(|source| Location::Source(source.root().into())),
            beside: None,
            down: HashMap::new(),
            cache: None,
            takes_working_copies: false,
            heeds_withdrawals: false,
            offline: true,
            signers: source.map(|source| source.reviewers().clone()).unwrap_or_default(),
            now: None,
            resolved: HashMap::new(),
            reading: Vec::new(),
            resolved_for_this_record: 0,
            warnings: Vec::new(),
        }
    }

    pub fn taking_working_copies(self) -> Self {
        Self { takes_working_copies: true, ..self }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Reads a file. One in a runbook's folder has that folder's reviews and upstream state.
    pub fn read_file(&mut self, path: &Path) -> Result<Checked<Entry>, Problem> {
        self.read_edited(path, &files::read(path)?)
    }

    /// As if the file held `bytes`.
    pub fn read_edited(&mut self, path: &Path, bytes: &[u8]) -> Result<Checked<Entry>, Problem> {
        let folder = Folder::holding(path);
        self.beside = folder.as_ref().and_then(Folder::catalog_root);
        self.read(bytes, folder.as_ref(), &|name| files::beside(path, name))
    }

    /// As [`Self::get`], but a version that its catalog has dropped is not taken from the cache.
    pub(crate) fn get_offered(
        &mut self,
        reference: &Reference,
        expected: Option<Digest>,
    ) -> Result<Entry, Problem> {
        self.heeds_withdrawals = true;
        let entry = self.get(reference, expected);
        self.heeds_withdrawals = false;
        entry
    }

    pub fn get(
        &mut self,
        reference: &Reference,
        expected: Option<Digest>,
    ) -> Result<Entry, Problem> {
        let beside = self.tree_beside(reference);
        let location = beside.clone().or_else(|| self.location(&reference.publisher).cloned());
        if let Some(bytes) =
            builtin::get(reference).filter(|_| location.is_none() || self.cache.is_none())
        {
            return self.verify(bytes, None, reference, expected, "the built-in catalog");
        }
        // The operator never named a file's own tree, so it has no say in what later runs get.
        let cache = self.cache_for(&reference.publisher).filter(|_| beside.is_none()).cloned();
        let copy = cache.as_ref().map(|cache| cache.copy(reference)).transpose()?.flatten();
        let patience = if copy.is_some() { PATIENCE_WITH_COPY } else { PATIENCE };
        let fetched =
            location.as_ref().map(|location| (location, self.fetch(location, reference, patience)));
        let is_withdrawn =
            matches!(fetched, None | Some((Location::Source(_), _) | (_, Err(Miss::Absent))));
        match (fetched, copy.filter(|_| !(is_withdrawn && self.heeds_withdrawals))) {
            (Some((location, Ok((bytes, folder)))), copy) => {
                let origin = location.to_string();
                let mut entry =
                    self.verify(&bytes, folder.as_ref(), reference, expected, &origin)?;
                if folder.is_none() {
                    let allowed = Some(patience).filter(|_| !self.offline);
                    let fetch = || {
                        location
                            .read(&index::rehearsals_path(reference), limits::FILE_BYTES, allowed)
                            .ok()
                    };
                    entry = self
                        .rehearse(entry, || fetch().or_else(|| cache.as_ref()?.proof(reference)));
                }
                if let (Some(copy), Some(now)) = (&copy, self.now)
                    && let Some(moved) = cache::later_bad_news(copy, &entry, now)
                {
                    entry.remarks.upstream = moved;
                }
                if let Some(cache) = cache {
                    cache.heed_withdrawal(&mut entry)?;
                    let is_new = match self.heeds_withdrawals && folder.is_some() {
                        // No copy would ever be used.
                        true => cache.pin(&entry)?,
                        false => cache.keep(&entry, copy.as_deref())?,
                    };
                    if is_new && expected.is_none() && location.is_open_to_tampering() {
                        let advice = "compare its hash with its publisher's";
                        self.warnings.push(format!("{reference} came over plain HTTP; {advice}"));
                    }
                }
                Ok(entry)
            }
            (Some((location, Err(miss @ Miss::TooLarge))), _)
            | (Some((location, Err(miss))), None) => {
                Err(missing::explain(miss, reference, location))
            }
            (missed, Some(copy)) => {
                if let Some((location, Err(miss))) = missed.filter(|_| !self.offline) {
                    let why = missing::explain(miss, reference, location).message;
                    self.warnings.push(format!("{why}; using the cached copy"));
                }
                let entry = self.verify(&copy, None, reference, expected, "the cache")?;
                let mut entry = self.rehearse(entry, || cache.as_ref()?.proof(reference));
                if let Some(cache) = cache {
                    cache.pin(&entry)?;
                    cache.heed_withdrawal(&mut entry)?;
                }
                Ok(entry)
            }
            (None, None) => Err(missing::nowhere(reference)),
        }
    }

    /// Plays the rehearsals of a reviewed record that is said to be `T3`.
    fn rehearse(&self, entry: Entry, proof: impl FnOnce() -> Option<Vec<u8>>) -> Entry {
        let claims =
            entry.record.unhashed().get("trust").is_some_and(|trust| trust == Trust::T3.word());
        let proof = (claims && entry.standing.trust == Trust::T2).then(proof).flatten();
        let Some(file) = proof.and_then(|bytes| Rehearsals::read(&bytes).value) else {
            return entry;
        };
        let remarks = Remarks { rehearsals: file.rehearsals, ..entry.remarks };
        Entry::judge(entry.record, remarks, entry.used, &self.signers, self.now)
    }

    pub(crate) fn location(&self, publisher: &str) -> Option<&Location> {
        let named = self.catalogs.get(publisher);
        if publisher == builtin::PUBLISHER && self.cache.is_some() {
            return named;
        }
        self.chosen.as_ref().or(named).or(self.catalogs.get("*"))
    }

    pub(crate) fn is_down(&self, location: &Location) -> bool {
        self.down.contains_key(&location.to_string())
    }

    /// Nothing that was cached from elsewhere may pass for the built-in catalog.
    pub(crate) fn cache_for(&self, publisher: &str) -> Option<&Cache> {
        let is_built_in = publisher == builtin::PUBLISHER && self.location(publisher).is_none();
        self.cache.as_ref().filter(|_| !is_built_in)
    }

    /// The tree of the file being read, if it has the version and no catalog was chosen.
    fn tree_beside(&self, reference: &Reference) -> Option<Location> {
        let may_supply = self.chosen.is_none() && reference.publisher != builtin::PUBLISHER;
        let root = self.beside.as_ref().filter(|_| may_supply)?;
        let frozen = Folder::at(root, &reference.name()).version_file(&reference.version);
        frozen.exists().then(|| Location::Source(root.clone()))
    }

    fn download(
        &mut self,
        location: &Location,
        reference: &Reference,
        patience: Duration,
    ) -> Result<Vec<u8>, Miss> {
        let host = location.to_string();
        if let Some((_, why)) = self.down.get(&host).filter(|(given, _)| *given >= patience) {
            return Err(Miss::Unreachable(why.clone()));
        }
        let allowed = Some(patience).filter(|_| !self.offline);
        let read = location.read(&index::record_path(reference), limits::FILE_BYTES, allowed);
        if let (Location::Url(_), Err(Miss::Unreachable(why))) = (location, &read) {
            self.down.insert(host, (patience, why.clone()));
        }
        read
    }

    fn fetch(
        &mut self,
        location: &Location,
        reference: &Reference,
        patience: Duration,
    ) -> Result<(Vec<u8>, Option<Folder>), Miss> {
        let Location::Source(root) = location else {
            return Ok((self.download(location, reference, patience)?, None));
        };
        let folder = Folder::at(root, &reference.name());
        let frozen = folder.version_file(&reference.version);
        let file = if frozen.exists() || !self.takes_working_copies {
            frozen
        } else {
            folder.working_copy()
        };
        Ok((read_file(&file, limits::FILE_BYTES)?, Some(folder)))
    }
}

impl Selection {
    pub fn client(&self) -> Client {
        Client::for_author(self.source.as_ref())
    }
}

impl Folder {
    pub fn published(&self, client: &mut Client, version: &Version) -> Result<Entry, Problem> {
        let file = self.version_file(version);
        let entry = client.read_file(&file)?.valid(&file.display().to_string())?;
        self.check_frozen(&entry.record, version)?;
        Ok(entry)
    }
}
