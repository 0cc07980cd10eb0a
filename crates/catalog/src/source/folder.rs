//! One runbook's folder: its working copy, frozen versions, reviews and upstream checks.

use std::path::{Path, PathBuf};

use runbooks_record::rehearsal::Rehearsals;
use runbooks_record::{Checked, Code, Problem, Record, Reference, Review};
use semver::Version;

use super::{RUNBOOKS, upstream};
use crate::{Remarks, files, reviews};

pub(super) const WORKING_COPY: &str = "runbook.yaml";
const OTHER_SPELLINGS: [&str; 2] = ["runbook.yml", "runbook.json"];
const VERSIONS: &str = "versions";
const REHEARSALS: &str = "rehearsals";

#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    /// The catalog's root and `publisher/slug`, if the folder lies in a catalog.
    place: Option<(PathBuf, String)>,
}

impl Folder {
    pub fn at(root: &Path, name: &str) -> Self {
        Self { path: root.join(RUNBOOKS).join(name), place: Some((root.into(), name.into())) }
    }

    /// The folder whose working copy, or frozen version, `file` is.
    pub fn holding(file: &Path) -> Option<Self> {
        let parent =
            file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let (name, real) = (file.file_name()?.to_str()?, parent.canonicalize().ok()?);
        let (path, real) = match name {
            _ if name == WORKING_COPY || OTHER_SPELLINGS.contains(&name) => (parent, &*real),
            _ if real.ends_with(VERSIONS) => (real.parent()?, real.parent()?),
            _ => return None,
        };
        let place = real.ancestors().nth(2).filter(|above| above.ends_with(RUNBOOKS)).and_then(
            |runbooks| {
                Some((
                    runbooks.parent()?.into(),
                    real.strip_prefix(runbooks).ok()?.to_str()?.into(),
                ))
            },
        );
        Some(Self { path: path.into(), place })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.working_copy().is_file() || self.path.join(VERSIONS).is_dir()
    }

    pub fn catalog_root(&self) -> Option<PathBuf> {
        self.place.as_ref().map(|(root, _)| root.clone())
    }

    pub fn working_copy(&self) -> PathBuf {
        let mut spellings =
            [WORKING_COPY].into_iter().chain(OTHER_SPELLINGS).map(|name| self.path.join(name));
        spellings.find(|file| file.exists()).unwrap_or_else(|| self.path.join(WORKING_COPY))
    }

    pub fn version_file(&self, version: &Version) -> PathBuf {
        self.path.join(VERSIONS).join(format!("{version}.json"))
    }

    /// The published versions, lowest first.
    pub fn versions(&self) -> Result<Vec<Version>, Problem> {
        let folder = self.path.join(VERSIONS);
        let version = |name: &String| {
            name.strip_suffix(".json").and_then(|version| version.parse().ok()).ok_or_else(|| {
                let message = format!("{} is not a published version", folder.join(name).display());
                Code::Catalog.because(message, "move it out; only `runbooks publish` writes here")
            })
        };
        let mut versions =
            files::names_in(&folder)?.iter().map(version).collect::<Result<Vec<Version>, _>>()?;
        versions.sort();
        Ok(versions)
    }

    pub(crate) fn check_frozen(&self, record: &Record, version: &Version) -> Result<(), Problem> {
        self.check_name(&record.runbook().reference())?;
        if record.is_published() && record.runbook().version == *version {
            return Ok(());
        }
        let message =
            format!("{} is not what `publish` wrote", self.version_file(version).display());
        Err(Code::HashMismatch.because(message, "restore it from version control"))
    }

    pub(crate) fn check_name(&self, reference: &Reference) -> Result<(), Problem> {
        match &self.place {
            Some((_, name)) if *name != reference.name() => Err(Code::WrongFolder.because(
                format!("{reference} is in the folder of {name}"),
                format!(
                    "move it to {RUNBOOKS}/{}/, or change its `publisher` and `slug`",
                    reference.name()
                ),
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn remarks(&self, record: &Record) -> Result<Remarks, Problem> {
        // A downloaded record may be saved under a working copy's name, and keeps what came with it.
        let Remarks { mut reviews, upstream: received, withdrawn, .. } = Remarks::received(record);
        reviews.extend(reviews::read(&self.path)?.into_iter().map(|(_, review)| review));
        reviews.retain(|review| review.content_hash == record.hash());
        let checked = upstream::status(self.path(), record.runbook())?;
        let upstream = if checked.checked_at.is_some() { checked } else { received };
        // Without a review they would earn nothing. One that cannot be read does not pass.
        let files = if reviews.is_empty() { Vec::new() } else { self.rehearsals()? };
        let files: Option<Vec<_>> = files.into_iter().map(|(_, checked)| checked.value).collect();
        let own = files.into_iter().flatten().filter(|file| file.is_for(&record.runbook().version));
        Ok(Remarks {
            reviews,
            upstream,
            withdrawn: self.withdrawn()?.remove(&record.runbook().version).or(withdrawn),
            rehearsals: own.flat_map(|file| file.rehearsals).collect(),
        })
    }

    pub fn rehearsals(&self) -> Result<Vec<(PathBuf, Checked<Rehearsals>)>, Problem> {
        let folder = self.path.join(REHEARSALS);
        let is_document =
            |name: &String| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
        let read = |file: PathBuf| files::read(&file).map(|bytes| (file, Rehearsals::read(&bytes)));
        files::names_in(&folder)?
            .into_iter()
            .filter(is_document)
            .map(|name| read(folder.join(name)))
            .collect()
    }

    /// Stores a review, in place of the same reviewer's earlier one of that content.
    pub fn add_review(&self, record: &Record, review: &Review) -> Result<PathBuf, Problem> {
        reviews::add(&self.path, &format!("{}-", record.runbook().version), review)
    }
}
