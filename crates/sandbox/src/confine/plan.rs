//! A step's terms, set against the files as they are now.
//!
//! Rules and mounts attach to files, not to names. A plan records which files those are, so an
//! equal plan means that the confinement built from the earlier one is still right.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags, open};

use super::landlock::{self, ABI_REFER, Execute, ReadFile, Refer, Rights, Ruleset};
use crate::job::Terms;
use crate::{Programs, Role};

/// Writing to these changes no file.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// How the hidden paths are kept from a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hiding {
    /// They are covered in a mount namespace.
    Mounts,
    /// The same, inside a user namespace.
    UserMounts,
    /// Landlock grants everything else. It can only allow, and a right on a folder reaches all
    /// that is beneath it, so the folders above a hidden path can gain or lose no entry.
    Rules,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Inode(u64, u64);

impl From<&Metadata> for Inode {
    fn from(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

#[derive(PartialEq, Eq)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    pub(super) inode: Inode,
    pub(super) is_folder: bool,
    /// The number of a file that has been replaced can be given out again.
    born: Option<SystemTime>,
}

impl Found {
    fn at(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        let (inode, born) = (Inode::from(&metadata), metadata.created().ok());
        Ok(Self { path: path.into(), inode, is_folder: metadata.is_dir(), born })
    }
}

#[derive(PartialEq, Eq)]
pub(super) struct Plan {
    abi: u32,
    pub(super) hiding: Hiding,
    pub(super) programs: Programs,
    /// The file of each listed program, with when it was made.
    pub(super) found: Vec<Option<(Inode, Option<SystemTime>)>>,
    pub(super) uses_landlock: bool,
    pub(super) keeps_running: bool,
    /// Those that exist, by their real paths. None is inside another.
    pub(super) hidden: Vec<Found>,
    pub(super) open: Option<Found>,
    pub(super) readable: Option<Found>,
    pub(super) only_in: Vec<Found>,
    /// With [`Hiding::Rules`], what lies beside the hidden paths and beside the folders above them.
    beside: Vec<(PathBuf, u64)>,
}

impl Plan {
    pub(super) fn new(terms: &Terms, hiding: Hiding, keeps_running: bool) -> io::Result<Self> {
        let abi = landlock::abi()?.min(terms.abi_cap);
        if abi < ABI_REFER {
            return Err(io::Error::other(format!("it takes Landlock {ABI_REFER} or later")));
        }
        let files =
            terms.files.clone().filter(|files| !files.looks_inside || hiding == Hiding::Mounts);
        let files = files.unwrap_or_default();
        let mut paths: Vec<PathBuf> = files.hidden.iter().map(|path| real_path(path)).collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));

        let mut hidden = Vec::new();
        for path in &paths {
            match Found::at(path) {
                Ok(found) => hidden.push(found),
                Err(why) if is_out_of_reach(&why) => {}
                Err(why) => return Err(why),
            }
        }
        // A right on a folder would let everything beneath it start.
        let program = |path: &Path| {
            let file = path.metadata().ok().filter(Metadata::is_file)?;
            Some((Inode::from(&file), file.created().ok()))
        };
        let folder = |path: &PathBuf| Found::at(&real_path(path));
        Ok(Self {
            abi,
            hiding,
            found: terms.programs.listed.iter().map(|listed| program(&listed.path)).collect(),
            programs: terms.programs.clone(),
            uses_landlock: terms.files.as_ref().is_some_and(|files| !files.looks_inside),
            keeps_running,
            hidden,
            open: files.open.as_ref().and_then(|path| folder(path).ok()),
            readable: files.readable.as_ref().and_then(|path| folder(path).ok()),
            only_in: files.only_in.iter().map(folder).collect::<io::Result<_>>()?,
            beside: if hiding == Hiding::Rules { beside(&paths)? } else { Vec::new() },
        })
    }

    /// Whether Landlock can be told every file that may be executed, for good.
    pub(super) fn lists_programs(&self) -> bool {
        self.uses_landlock
            && !self.programs.any
            && self.programs.later.is_empty()
            && !self.keeps_running
    }

    /// Whether it would be held to less than its terms if nobody heard its execs.
    pub(super) fn needs_witness(&self) -> bool {
        match self.programs.any {
            true => !self.programs.denied.is_empty(),
            false => !self.lists_programs(),
        }
    }

    /// A process must be let by in each of them.
    pub(super) fn rulesets(&self) -> io::Result<Vec<Ruleset>> {
        let first = self.uses_landlock.then(|| self.ruleset());
        first
            .into_iter()
            .chain((!self.only_in.is_empty()).then(|| self.against_changes()))
            .collect()
    }

    fn ruleset(&self) -> io::Result<Ruleset> {
        let by_rules = !self.beside.is_empty();
        let files = if by_rules { landlock::changes(self.abi) | ReadFile } else { Refer.into() };
        let mut ruleset = Ruleset::forbidding(files | Execute)?;
        let anywhere = if self.lists_programs() { Refer.into() } else { Refer | Execute };
        ruleset.grant(handle(Path::new("/"), OFlags::empty())?, anywhere)?;
        let mut granted = HashSet::new();
        for (program, found) in self.programs.listed.iter().zip(&self.found) {
            if self.lists_programs()
                && program.role != Role::Denied
                && found.is_some_and(|(inode, _)| granted.insert(inode))
            {
                let file = handle(&program.path, OFlags::empty())?;
                if !file.metadata()?.is_dir() {
                    ruleset.grant(file, Execute)?;
                }
            }
        }
        if by_rules {
            self.grant_the_rest(&mut ruleset, files)?;
            if let Some(readable) = &self.readable {
                ruleset.grant(handle(&readable.path, OFlags::NOFOLLOW)?, ReadFile)?;
            }
        }
        Ok(ruleset)
    }

    fn against_changes(&self) -> io::Result<Ruleset> {
        let changes = landlock::changes(self.abi);
        let mut ruleset = Ruleset::forbidding(changes)?;
        for folder in &self.only_in {
            ruleset.grant(handle(&folder.path, OFlags::NOFOLLOW)?, changes)?;
        }
        for device in DEVICES.iter().flat_map(|device| handle(Path::new(device), OFlags::empty())) {
            ruleset.grant(device, changes & landlock::on_files())?;
        }
        Ok(ruleset)
    }

    fn grant_the_rest(&self, ruleset: &mut Ruleset, rights: Rights) -> io::Result<()> {
        let guarded = self.hidden.iter().flat_map(|found| found.path.ancestors());
        let guarded: Vec<Inode> =
            guarded.map(|path| Ok(Found::at(path)?.inode)).collect::<io::Result<_>>()?;
        let open = self.open.iter().map(|found| &found.path);
        for path in self.beside.iter().map(|(path, _)| path).chain(open) {
            // What has gone or cannot be reached needs no right.
            let Ok(file) = handle(path, OFlags::NOFOLLOW) else { continue };
            let Ok(metadata) = file.metadata() else { continue };
            // A hard link or a bind mount may be a guarded file under another name.
            if !metadata.is_symlink() && !guarded.contains(&Inode::from(&metadata)) {
                ruleset.grant(
                    file,
                    if metadata.is_dir() { rights } else { rights & landlock::on_files() },
                )?;
            }
        }
        Ok(())
    }
}

/// Follows the links in as much of `path` as exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.into(),
    })
}

fn beside(hidden: &[PathBuf]) -> io::Result<Vec<(PathBuf, u64)>> {
    let above: BTreeSet<&Path> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let mut beside = Vec::new();
    for folder in &above {
        let entries = match fs::read_dir(folder) {
            Err(why) if is_out_of_reach(&why) => continue,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let path = entry.path();
            if !above.contains(&*path) && !hidden.contains(&path) {
                beside.push((path, entry.ino()));
            }
        }
    }
    if beside.is_empty() && !hidden.is_empty() {
        return Err(io::Error::other("every file would be hidden from it"));
    }
    Ok(beside)
}

fn is_out_of_reach(error: &io::Error) -> bool {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied)
}

fn handle(path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(open(path, OFlags::PATH | OFlags::CLOEXEC | flags, Mode::empty())?.into())
}
