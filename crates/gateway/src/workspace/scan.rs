//! Finding what has changed in a checkout, without reading the files that have not.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io::{self, Read};
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use runbooks_record::{limits, text};
use runbooks_sandbox::{FileKind, Seen, Untrusted};

use super::Workspace;

/// The [`Seen::identity`] of each file and link as it was checked out. A folder has none.
type Stamps = BTreeMap<PathBuf, Option<(u64, i64, i64)>>;

pub(super) struct Scan {
    pub(super) tree: Untrusted,
    /// What is not as it was checked out, folders first, each with whether git would ignore it.
    pub(super) changed: Vec<(Seen, bool)>,
    /// What has gone, or has changed between being a folder and not. None is inside another.
    pub(super) removed: Vec<PathBuf>,
}

impl Workspace {
    /// Notes how every file is now, and gives the room that they take.
    pub(super) fn stamp(&self) -> io::Result<u64> {
        self.hand_over(|_| true)?;
        let (mut stamps, mut room, mut latest) = (Vec::new(), 0, (0, 0));
        Untrusted::open(&self.tree)?.walk(&mut |seen| {
            room += seen.room;
            latest = latest.max((seen.identity.1, seen.identity.2));
            stamps.push((seen.path.as_os_str().to_owned(), stamp_of(seen)));
            Ok(true)
        })?;
        let (file, bytes) =
            (self.own.join("stamps"), postcard::to_allocvec(&stamps).map_err(io::Error::other)?);
        // A change within the same tick of the file system's clock would leave the same stamp.
        for _ in 0..1000 {
            fs::write(&file, &bytes)?;
            if file.metadata().map(|about| (about.ctime(), about.ctime_nsec()))? > latest {
                break;
            }
            thread::sleep(Duration::from_millis(2));
        }
        Ok(room)
    }

    pub(super) fn stamps(&self) -> io::Result<Stamps> {
        let stamps: Vec<(OsString, _)> =
            postcard::from_bytes(&fs::read(self.own.join("stamps"))?).map_err(io::Error::other)?;
        Ok(stamps.into_iter().map(|(path, stamp)| (path.into(), stamp)).collect())
    }

    /// New folders that are ignored are looked into only `with_ignored`.
    pub(super) fn scan(&self, with_ignored: bool) -> io::Result<Scan> {
        let (tree, stamps, mut changed) =
            (Untrusted::open(&self.tree)?, self.stamps()?, Vec::new());
        let (mut rules, mut unseen) = (Rules::new(&tree, &stamps), stamps.clone());
        tree.walk(&mut |seen| {
            let was = stamps
                .get(&seen.path)
                .filter(|was| was.is_none() == (seen.kind == FileKind::Folder));
            let is_ignored =
                is_in_git(&seen.path) || (was.is_none() && rules.ignore(&seen.path, seen.kind));
            // Its files would seem to have been deleted.
            if seen.is_closed && !is_ignored {
                return Err(io::Error::other(format!(
                    "the folder {} cannot be entered",
                    seen.path.display()
                )));
            } else if seen.kind == FileKind::Other {
                return Ok(false);
            }
            if was.is_some() {
                unseen.remove(&seen.path);
            }
            if was != Some(&stamp_of(seen)) {
                changed.push((seen.clone(), is_ignored));
            }
            Ok(was.is_some() || with_ignored || !is_ignored)
        })?;
        let mut removed = Vec::from_iter(unseen.into_keys());
        removed.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(Scan { tree, changed, removed })
    }
}

fn stamp_of(seen: &Seen) -> Option<(u64, i64, i64)> {
    (seen.kind != FileKind::Folder).then_some(seen.identity)
}

pub(super) fn is_in_git(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

/// The checkout's `.gitignore` files, each read when a new file below it first needs it.
struct Rules<'a> {
    tree: &'a Untrusted,
    stamps: &'a Stamps,
    files: HashMap<PathBuf, Gitignore>,
    /// Whether all that is new in each folder is ignored.
    folders: HashMap<PathBuf, bool>,
}

impl<'a> Rules<'a> {
    fn new(tree: &'a Untrusted, stamps: &'a Stamps) -> Self {
        Self { tree, stamps, files: HashMap::new(), folders: [(PathBuf::new(), false)].into() }
    }

    fn ignore(&mut self, path: &Path, kind: FileKind) -> bool {
        let above = path.parent().unwrap_or(Path::new(""));
        if !self.folders.contains_key(above) {
            let is_ignored = self.is_submodule(above) || self.ignore(above, FileKind::Folder);
            self.folders.insert(above.into(), is_ignored);
        }
        let mut verdict = |folder: &Path| {
            let rules =
                self.files.entry(folder.into()).or_insert_with(|| read_rules(self.tree, folder));
            let matched = rules.matched(path.strip_prefix(folder).ok()?, kind == FileKind::Folder);
            (!matched.is_none()).then(|| matched.is_ignore())
        };
        self.folders[above] || above.ancestors().find_map(&mut verdict).unwrap_or(false)
    }

    /// Git checks out no other empty folder.
    fn is_submodule(&self, folder: &Path) -> bool {
        let mut after = self.stamps.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        self.stamps.get(folder) == Some(&None)
            && after.next().is_none_or(|(next, _)| !next.starts_with(folder))
    }
}

/// As git does, this passes over a link, and a line that is no pattern.
fn read_rules(tree: &Untrusted, folder: &Path) -> Gitignore {
    let (mut rules, mut bytes) = (GitignoreBuilder::new("."), Vec::new());
    let file = tree.file(&folder.join(".gitignore"));
    let _ = file.and_then(|file| file.take(limits::VALUE_BYTES as u64).read_to_end(&mut bytes));
    for line in text::characters(&bytes).lines() {
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}
