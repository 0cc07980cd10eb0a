//! Verified records for use offline, and the first hash that was seen for each reference.
//!
//! The two are separate files, so clearing out the copies forgets no hash.

use std::path::PathBuf;

use jiff::Timestamp;
use runbooks_record::{Code, Problem, Reference};
use semver::Version;
use serde_json::Value;

use crate::{Entry, UpstreamState, UpstreamStatus, files};

#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

impl Cache {
    /// The layout's version is its folder's name.
    pub(super) fn new(root: PathBuf) -> Self {
        Self(root.join("v1"))
    }

    fn file(&self, kind: &str, reference: &Reference, extension: &str) -> PathBuf {
        self.0.join(kind).join(reference.name()).join(format!("{}.{extension}", reference.version))
    }

    pub(super) fn copy(&self, reference: &Reference) -> Result<Option<Vec<u8>>, Problem> {
        files::read_if_present(&self.file("records", reference, "json"))
    }

    /// The rehearsals that made the copy `T3`.
    pub(super) fn proof(&self, reference: &Reference) -> Option<Vec<u8>> {
        files::read(&self.file("rehearsals", reference, "json")).ok()
    }

    /// The versions of `publisher/slug` that there are copies of.
    pub(crate) fn versions(&self, name: &str) -> Vec<Version> {
        let names = files::names_in(&self.0.join("records").join(name)).unwrap_or_default();
        names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect()
    }

    /// Returns whether the reference is new here. `copy` is what the cache already holds.
    pub(super) fn keep(&self, entry: &Entry, copy: Option<&[u8]>) -> Result<bool, Problem> {
        let is_new = self.pin(entry)?;
        let reference = entry.record.runbook().reference();
        if let Some(proof) =
            entry.proof().filter(|proof| self.proof(&reference).as_ref() != Some(proof))
        {
            files::replace(&self.file("rehearsals", &reference, "json"), &proof)?;
        }
        let json = entry.to_json().to_string().into_bytes();
        if copy != Some(&json) {
            files::replace(&self.file("records", &reference, "json"), &json)?;
        }
        Ok(is_new)
    }

    /// A withdrawal is for good, so that a mirror which lags cannot take it back.
    pub(super) fn heed_withdrawal(&self, entry: &mut Entry) -> Result<(), Problem> {
        let file = self.file("withdrawn", &entry.record.runbook().reference(), "txt");
        match &entry.remarks.withdrawn {
            Some(reason) => drop(files::create(&file, reason.as_bytes())?),
            None => {
                entry.remarks.withdrawn =
                    files::read_if_present(&file)?.map(|it| String::from_utf8_lossy(&it).into())
            }
        }
        Ok(())
    }

    /// Remembers the hash if it is the first, and refuses it if it is not.
    pub(super) fn pin(&self, entry: &Entry) -> Result<bool, Problem> {
        let (reference, hash) =
            (entry.record.runbook().reference(), entry.record.hash().to_string());
        let pin = self.file("pins", &reference, "txt");
        if !pin.exists() && files::create(&pin, format!("{hash}\n").as_bytes())? {
            return Ok(true);
        }
        let first = String::from_utf8_lossy(&files::read(&pin)?).trim().to_owned();
        if first == hash {
            return Ok(false);
        }
        Err(Code::Republished.because(
            format!(
                "{reference} has the hash {hash}, but it was {first} when it was first seen here"
            ),
            format!(
                "a published version never changes, so ask its publisher; to accept it, delete {}",
                pin.display()
            ),
        ))
    }
}

/// What `copy` says of a moved upstream, if that is later than what `entry` says. A mirror that
/// lags must not take it back.
pub(super) fn later_bad_news(copy: &[u8], entry: &Entry, now: Timestamp) -> Option<UpstreamStatus> {
    let copy: Value = runbooks_record::json::read(copy).ok()?;
    let state = copy["upstream_state"].as_str()?.parse().ok()?;
    let at: Timestamp = copy["upstream_checked_at"].as_str()?.parse().ok()?;
    let stands = matches!(state, UpstreamState::Changed | UpstreamState::Gone)
        && copy["content_hash"] == entry.record.hash().to_string()
        && Some(at) > entry.remarks.upstream.checked_at
        && at <= now;
    stands.then_some(UpstreamStatus { state, checked_at: Some(at) })
}
