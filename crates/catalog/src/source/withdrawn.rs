//! `withdrawn.json`: the published versions that must no longer run, and why.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runbooks_record::{Code, Problem, text};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::Folder;
use crate::{files, format};

/// Of a reason, which is outside the hash and so could be anything.
pub(crate) const MOST_CHARACTERS: usize = 300;

#[derive(Serialize, Deserialize)]
struct Withdrawn {
    format: u32,
    versions: BTreeMap<Version, String>,
}

impl Folder {
    fn withdrawn_file(&self) -> PathBuf {
        self.path().join("withdrawn.json")
    }

    pub(crate) fn withdrawn(&self) -> Result<BTreeMap<Version, String>, Problem> {
        let file: Option<Withdrawn> = files::read_json(&self.withdrawn_file(), "withdraw")?;
        Ok(file.map(|file| file.versions).unwrap_or_default())
    }

    /// The published versions that are not withdrawn, lowest first.
    pub fn standing_versions(&self) -> Result<Vec<Version>, Problem> {
        let withdrawn = self.withdrawn()?;
        Ok(self
            .versions()?
            .into_iter()
            .filter(|version| !withdrawn.contains_key(version))
            .collect())
    }

    /// Gives the file that it wrote.
    pub fn withdraw(&self, version: &Version, reason: &str) -> Result<PathBuf, Problem> {
        let published = self.versions()?;
        if !published.contains(version) {
            let fix = match Vec::from_iter(published.iter().map(Version::to_string)).join(", ") {
                none if none.is_empty() => "check the name, and `--catalog`".into(),
                versions => format!("it has {versions}"),
            };
            return Err(Code::NotFound
                .because(format!("{} has no version {version}", self.path().display()), fix));
        } else if reason.trim().is_empty() || text::excerpt_of(reason, MOST_CHARACTERS) != reason {
            return Err(Code::Usage.because(
                "a reason is one line of up to 300 characters",
                "say what is wrong with that version",
            ));
        }
        let mut versions = self.withdrawn()?;
        versions.insert(version.clone(), reason.into());
        let file = self.withdrawn_file();
        files::replace(&file, &files::json(&Withdrawn { format: format::CURRENT, versions }))
            .map(|()| file)
    }
}
