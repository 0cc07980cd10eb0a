//! Telling that files have changed since they were read, without reading them again.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::kind::Kind;
use crate::source::{RUNBOOKS, SETTINGS};

/// Deeper than a source tree goes. It also ends a cycle of links.
const DEPTH: usize = 12;
/// Two changes within one tick of a file system's clock may leave the same stamp.
const TICK: Duration = Duration::from_millis(20);
const TICK_OF_WHOLE_SECONDS: Duration = Duration::from_secs(2);

/// Make it before reading. A file may then be added before or after it is read.
#[derive(Clone, Debug)]
pub struct Stamps {
    began: SystemTime,
    /// A file that is absent has no stamp.
    files: Vec<(PathBuf, Option<Stamp>)>,
    parts: Vec<Arc<Self>>,
    /// False if something changed too near the reading for its stamp to be believed.
    is_settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
}

impl Stamp {
    fn of(about: &Metadata) -> Self {
        let seconds = Duration::from_secs(about.ctime().unsigned_abs());
        let changed = seconds + Duration::from_nanos(about.ctime_nsec().unsigned_abs());
        Self { inode: about.ino(), size: about.len(), changed }
    }

    /// Whether it changed between `began` and now, as far as its clock can tell.
    fn is_since(self, began: SystemTime) -> bool {
        let tick = if self.changed.subsec_nanos() == 0 { TICK_OF_WHOLE_SECONDS } else { TICK };
        let age = |at: SystemTime| at.duration_since(UNIX_EPOCH).unwrap_or_default();
        self.changed + tick > age(began) && self.changed < age(SystemTime::now()) + tick
    }
}

impl Stamps {
    pub fn begin() -> Self {
        Self { began: SystemTime::now(), files: Vec::new(), parts: Vec::new(), is_settled: true }
    }

    /// Of all that a build reads in the tree at `root`, but for the sources of its MCP servers.
    pub fn of_tree(root: &Path) -> Self {
        let mut stamps = Self::begin();
        for input in Kind::ALL.map(Kind::folder).into_iter().chain([RUNBOOKS, SETTINGS]) {
            stamps.add_all(root.join(input));
        }
        stamps
    }

    /// A folder's stamp shows what is added to it or removed. Gives whether `path` is one.
    pub fn add(&mut self, path: PathBuf) -> bool {
        let about = fs::metadata(&path).ok();
        let stamp = about.as_ref().map(Stamp::of);
        self.is_settled &= !stamp.is_some_and(|stamp| stamp.is_since(self.began));
        self.files.push((path, stamp));
        about.is_some_and(|about| about.is_dir())
    }

    /// `path`, and all that is below it but hidden files.
    pub(crate) fn add_all(&mut self, path: PathBuf) {
        let mut pending = vec![(path, 0)];
        while let Some((path, depth)) = pending.pop() {
            if self.add(path.clone()) && depth < DEPTH {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let inputs = entries.filter(|entry| {
                    let name = entry.file_name();
                    !name.as_encoded_bytes().starts_with(b".") && name != "node_modules"
                });
                pending.extend(inputs.map(|entry| (entry.path(), depth + 1)));
            }
        }
    }

    pub fn include(&mut self, part: Arc<Self>) {
        self.parts.push(part);
    }

    /// Whether reading again would give the same.
    pub fn are_current(&self) -> bool {
        let is_same = |(path, stamp): &(PathBuf, _)| {
            fs::metadata(path).ok().as_ref().map(Stamp::of) == *stamp
        };
        self.is_settled
            && self.files.iter().all(is_same)
            && self.parts.iter().all(|part| part.are_current())
    }
}
