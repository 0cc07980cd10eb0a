//! What a run's journal says of a Runner's work folder.

use runbooks_record::Digest;
use serde::{Deserialize, Serialize};

/// What it started with, and what has come of it. It decides nothing.
#[derive(Clone, Debug, Default, Serialize)]
pub struct WorkFolder {
    /// The commit that its workspace is a checkout of.
    pub commit: Option<String>,
    /// The run whose memory it was given.
    pub memory_from: Option<String>,
    /// What `keep` matched, and its memory, after its latest step.
    pub files: Vec<KeptFile>,
    /// Requests to package registries, refused ones too, and their bytes.
    pub downloads: u64,
    pub downloaded_bytes: u64,
    #[serde(skip)]
    pub is_set_up: bool,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptFile {
    /// From the work folder.
    pub path: String,
    pub bytes: u64,
    pub hash: Digest,
}
