//! Looking at the documents that runbooks were written from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use runbooks_record::{Digest, Problem, Reference, limits, text};
use serde::Serialize;

use crate::http::{self, Miss};
use crate::source::Folder;
use crate::source::upstream::{Check, file, load, status};
use crate::{Client, UpstreamStatus, files};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize)]
pub struct Refreshed {
    #[serde(rename = "ref")]
    pub reference: Reference,
    #[serde(flatten)]
    pub status: UpstreamStatus,
    /// Why the document could not be looked at this time.
    pub error: Option<String>,
}

/// Looks at the source of every version in the folder. One that cannot be reached keeps its last
/// result, so an outage never clears a `changed`.
pub fn refresh(
    folder: &Folder,
    client: &mut Client,
    now: Timestamp,
) -> Result<Vec<Refreshed>, Problem> {
    let mut entries = BTreeMap::new();
    if let Some(path) = Some(folder.working_copy()).filter(|path| path.exists()) {
        let entry = client.read_file(&path)?.valid(&path.display().to_string())?;
        entries.insert(entry.record.runbook().version.clone(), entry);
    }
    for version in folder.versions()? {
        entries.insert(version.clone(), folder.published(client, &version)?);
    }
    let runbooks = entries.values().map(|entry| entry.record.runbook());
    let urls: BTreeSet<&String> =
        runbooks.clone().filter_map(|runbook| Some(&runbook.upstream.as_ref()?.url)).collect();
    let (mut checks, mut errors) = (load(folder.path())?, BTreeMap::new());
    for &url in &urls {
        match look(url, folder.path()) {
            Ok(sha256) => {
                drop(checks.sources.insert(url.clone(), Check { checked_at: now, sha256 }))
            }
            Err(why) => drop(errors.insert(url, format!("cannot get {}: {why}", http::shown(url)))),
        }
    }
    if errors.len() < urls.len() {
        files::replace(&file(folder.path()), &files::json(&checks))?;
    }
    let refreshed = runbooks.map(|runbook| {
        let error =
            runbook.upstream.as_ref().and_then(|upstream| errors.get(&upstream.url).cloned());
        Ok(Refreshed {
            reference: runbook.reference(),
            status: status(folder.path(), runbook)?,
            error,
        })
    });
    refreshed.collect()
}

fn look(url: &str, base: &Path) -> Result<BTreeSet<Digest>, String> {
    let Some(bytes) = read_upstream(url, base)? else { return Ok(BTreeSet::new()) };
    // A checkout with other line endings is still the same document.
    Ok(text::decode(&bytes).map(Digest::of).into_iter().chain([Digest::of(bytes)]).collect())
}

/// The document at `url`, which may be a path from `base`, unless it is gone.
pub fn read_upstream(url: &str, base: &Path) -> Result<Option<Vec<u8>>, String> {
    let path = url.strip_prefix("file://").or(url.strip_prefix("file:")).unwrap_or(url);
    let fetched = if http::is_url(url) {
        http::get(url, limits::INDEX_BYTES, PATIENCE)
    } else if path.contains("://") {
        return Err("only https, http and files are supported".into());
    } else {
        read(&base.join(path))
    };
    match fetched {
        Ok(bytes) => Ok(Some(bytes)),
        Err(Miss::Absent) => Ok(None),
        Err(Miss::TooLarge) => Err("it is past the limit of 64 MiB".into()),
        Err(Miss::Unreachable(why)) => Err(why),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Miss> {
    match path.metadata() {
        Err(why) if why.kind() == ErrorKind::NotFound => Err(Miss::Absent),
        Ok(metadata) if !metadata.is_file() => {
            Err(Miss::Unreachable("it is not a regular file".into()))
        }
        _ => crate::client::read_file(path, limits::INDEX_BYTES),
    }
}
