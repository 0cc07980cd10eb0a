//! The places that a catalog can be.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use runbooks_record::{Code, Problem};

use crate::files;
use crate::http::{self, Miss};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Url(String),
    /// The output of `build`.
    Built(PathBuf),
    /// A source tree, of which only the published versions count.
    Source(PathBuf),
}

impl Location {
    /// A relative folder starts from `base`.
    pub fn parse(typed: &str, base: &Path) -> Result<Self, Problem> {
        if http::is_url(typed) {
            return Ok(Self::Url(typed.trim_end_matches('/').into()));
        }
        let path = typed.strip_prefix("file://").unwrap_or(typed);
        if path.contains("://") {
            let message = format!("`{}` is not a catalog's address", http::shown(typed));
            return Err(
                Code::Catalog.because(message, "give an https:// or http:// URL, or a folder")
            );
        }
        let folder = base.join(path);
        Ok(if folder.join("v1").is_dir() { Self::Built(folder) } else { Self::Source(folder) })
    }

    /// Reads a published address. With no `patience`, the network is left alone.
    pub(crate) fn read(
        &self,
        path: &str,
        most: usize,
        patience: Option<Duration>,
    ) -> Result<Vec<u8>, Miss> {
        match (self, patience) {
            (Self::Url(base), Some(patience)) => {
                http::get(&format!("{base}/{path}"), most, patience)
            }
            (Self::Url(_), None) => Err(Miss::Unreachable("`--offline` was given".into())),
            (Self::Built(root) | Self::Source(root), _) => read_file(&root.join(path), most),
        }
    }

    /// Whether anyone on the way could have chosen the first hash that we see.
    pub(super) fn is_open_to_tampering(&self) -> bool {
        let Self::Url(url) = self else { return false };
        let Ok(url) = url.parse::<reqwest::Url>() else { return false };
        url.scheme() == "http" && !url.host_str().is_some_and(http::is_loopback)
    }
}

pub(crate) fn read_file(path: &Path, most: usize) -> Result<Vec<u8>, Miss> {
    match files::read_at_most(path, most) {
        Ok(bytes) if bytes.len() > most => Err(Miss::TooLarge),
        Ok(bytes) => Ok(bytes),
        Err(why) if why.kind() == ErrorKind::NotFound => Err(Miss::Absent),
        Err(why) => Err(Miss::Unreachable(why.to_string())),
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => f.write_str(&http::shown(url)),
            Self::Built(path) | Self::Source(path) => path.display().fmt(f),
        }
    }
}
