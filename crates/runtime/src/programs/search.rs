//! Looking for files as a step's shell would.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use runbooks_sandbox::inside;

use crate::Environment;
use crate::links::{self, SEEN_INSIDE};

/// It cannot exist.
const NOWHERE: &str = "/dev/null/outside-the-sandbox";

pub(super) struct Search {
    pub(super) env: Environment,
    pub(super) cwd: PathBuf,
    pub(super) path: Vec<PathBuf>,
    /// For a Runner: where its work folder lies on this machine.
    work: Option<PathBuf>,
    listings: Listings,
    /// The folders whose listings this search has checked.
    checked: RefCell<HashMap<PathBuf, Names>>,
}

type Names = Rc<BTreeSet<String>>;

/// What folders held, and when they had last changed. A run keeps these from step to step.
pub(super) type Listings = Rc<RefCell<HashMap<PathBuf, (SystemTime, Names)>>>;

impl Search {
    pub(super) fn new(
        env: Environment,
        cwd: &Path,
        work: Option<&Path>,
        listings: Listings,
    ) -> Self {
        let (mut path, work, mut seen) =
            (env.search_path(), work.map(Path::to_owned), BTreeSet::new());
        // /bin is often a link to /usr/bin.
        path.retain(|folder| seen.insert(inode(folder)));
        let mut search =
            Self { env, cwd: cwd.into(), path, work, listings, checked: RefCell::default() };
        search.cwd = search.file(&cwd.to_string_lossy());
        search
    }

    pub(super) fn is_in_a_sandbox(&self) -> bool {
        self.work.is_some()
    }

    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(name).filter(|value| !value.is_empty())
    }

    /// Where this machine has the file that a step calls `word`.
    pub(super) fn file(&self, word: &str) -> PathBuf {
        let path = match (word.strip_prefix("~/"), &self.work) {
            (Some(rest), _) if let Some(home) = self.variable("HOME") => Path::new(home).join(rest),
            (_, Some(work)) if let Ok(rest) = Path::new(word).strip_prefix(inside::WORK) => {
                work.join(rest)
            }
            _ => self.cwd.join(word).components().collect(),
        };
        let Some(work) = self.work.as_ref().filter(|work| path.starts_with(work)) else {
            return path;
        };
        // A program may go by the name of its link, so that is kept if it leads to the same file here.
        match links::resolve(work, &self.as_seen(path.clone())) {
            Some(real) if inode(&real) == inode(&path) => path,
            real => real.unwrap_or_else(|| NOWHERE.into()),
        }
    }

    /// What the step calls the file at `path`.
    pub(super) fn as_seen(&self, path: PathBuf) -> PathBuf {
        let rest = self.work.as_ref().and_then(|work| path.strip_prefix(work).ok());
        rest.map(|rest| Path::new(inside::WORK).join(rest)).unwrap_or(path)
    }

    /// A Runner's agent must not have us read, for it, a file that is outside its Sandbox.
    pub(super) fn can_see(&self, path: &Path) -> bool {
        self.work.as_ref().is_none_or(|work| {
            let is_seen = |real: PathBuf| {
                work.canonicalize().is_ok_and(|work| real.starts_with(work))
                    || SEEN_INSIDE.iter().any(|folder| real.starts_with(folder))
            };
            path.canonicalize().is_ok_and(is_seen)
        })
    }

    /// A name is looked up in `PATH`, unless it holds a slash.
    pub(super) fn program(&self, name: &str) -> Option<PathBuf> {
        match name.contains('/') {
            true => Some(self.file(name)).filter(|path| is_program(path)),
            false => self.path.iter().map(|folder| folder.join(name)).find(|path| is_program(path)),
        }
    }

    pub(super) fn is_on_path(&self, program: &Path) -> bool {
        let holder = folder_of(program);
        self.path.iter().any(|folder| folder == holder)
            || self.path.iter().any(|folder| inode(folder) == inode(holder))
    }

    /// Every program of that name in `PATH`. For many names, this is quicker than [`Self::program`].
    pub(super) fn programs(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let holders = self.path.iter().filter(move |folder| self.names(folder).contains(name));
        holders.map(move |folder| folder.join(name)).filter(|path| is_program(path))
    }

    /// The files that a recipe means by `pattern`, for a program whose real folder is `folder`.
    pub(super) fn expand(&self, pattern: &str, folder: &Path) -> Vec<PathBuf> {
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let roots = match first {
            "." | ".." => vec![folder.join(first)],
            "~" => Vec::from_iter(self.variable("HOME").map(PathBuf::from)),
            "" => vec!["/".into()],
            _ if let Some(name) = first.strip_prefix('$') => {
                let paths = self.variable(name).into_iter().flat_map(std::env::split_paths);
                paths.map(|path| self.cwd.join(path)).collect()
            }
            _ => return Vec::from_iter(self.program(pattern)),
        };
        roots.iter().flat_map(|root| self.glob(root, rest)).collect()
    }

    /// What exists beneath `root` and matches `pattern`, any part of which may hold a `*`.
    pub(super) fn glob(&self, root: &Path, pattern: &str) -> Vec<PathBuf> {
        let mut found = vec![root.to_owned()];
        for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
            let Some(((start, _), (_, end))) = part.split_once('*').zip(part.rsplit_once('*'))
            else {
                found.iter_mut().for_each(|path| path.push(part));
                continue;
            };
            let matches = |folder: &PathBuf| -> Vec<PathBuf> {
                let names = self.names(folder);
                let starting =
                    names.range(start.to_owned()..).take_while(|name| name.starts_with(start));
                starting.filter(|name| name.ends_with(end)).map(|name| folder.join(name)).collect()
            };
            found = found.iter().flat_map(matches).collect();
        }
        found.retain(|path| path.exists());
        found
    }

    fn names(&self, folder: &Path) -> Names {
        if let Some(names) = self.checked.borrow().get(folder) {
            return names.clone();
        }
        // Two changes within a tick of the clock have the same time.
        let changed = folder.metadata().and_then(|folder| folder.modified()).ok();
        let changed =
            changed.filter(|at| at.elapsed().is_ok_and(|since| since > Duration::from_secs(2)));
        let kept =
            self.listings.borrow().get(folder).filter(|(at, _)| Some(*at) == changed).cloned();
        let names = kept.map(|(_, names)| names).unwrap_or_else(|| {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            Rc::new(entries.flat_map(|entry| entry.file_name().into_string()).collect())
        });
        self.listings.borrow_mut().extend(changed.map(|at| (folder.into(), (at, names.clone()))));
        self.checked.borrow_mut().insert(folder.into(), names.clone());
        names
    }
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

pub(super) fn inode(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The start of a regular file, as text. Anything else could keep a reader waiting.
pub(super) fn read(path: &Path, most: usize) -> Option<String> {
    let bytes =
        path.is_file().then(|| runbooks_catalog::files::read_at_most(path, most).ok())??;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// The pieces of `text` that could each be a file, a verb or a flag.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,[]{}".contains(c))
        .filter(|word| !word.is_empty())
}
