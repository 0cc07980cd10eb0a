//! Copying the work folder into a Sandbox, and what changed in it back out.
//!
//! The host's folder is never mounted, so the program cannot fill the host's disk, or leave a device
//! or a setuid file there. A link is copied as its text, and is never followed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::Context;
use super::gauge::within_disk;
use super::layout::path_of;
use super::user::User;
use crate::sandbox::past;
use crate::{Limits, remove_all};

/// In bytes, below the work folder. It leaves room for the host's part of the path.
const LONGEST_PATH: usize = 1024;

/// Folders, regular files and links by their relative paths, so a folder comes before what is in it.
type Listing = BTreeMap<PathBuf, Entry>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Folder {
        mode: u32,
    },
    /// Or a link. Any change to it changes one of these.
    File {
        size: u64,
        mode: u32,
        inode: u64,
        times: [i64; 4],
    },
}

impl From<&Metadata> for Entry {
    fn from(it: &Metadata) -> Self {
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        match it.is_dir() {
            true => Self::Folder { mode: it.mode() },
            false => Self::File { size: it.len(), mode: it.mode(), inode: it.ino(), times },
        }
    }
}

pub(super) struct Work {
    host: Folder,
    inside: Folder,
    limits: Limits,
    /// What the inside held when the program started.
    given: Listing,
}

/// One that is reached by its handle, whatever has become of the mounts above it.
pub(super) struct Folder(OwnedFd);

impl Folder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let folder = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path);
        Ok(Self(folder.context(path.display())?.into()))
    }

    fn path(&self) -> PathBuf {
        path_of(&self.0)
    }
}

impl Work {
    /// What is named `apart` is mounted, and so is left alone.
    pub(super) fn fill(
        host: Folder,
        inside: OwnedFd,
        apart: Option<&OsStr>,
        user: User,
        limits: Limits,
    ) -> io::Result<Self> {
        let inside = Folder(inside);
        let (from, to) = (host.path(), inside.path());
        for (path, entry) in list(&from, apart, limits, |_, _| Ok(())).context("the work folder")? {
            let (from, to) = (from.join(&path), to.join(&path));
            let copied = match entry {
                Entry::Folder { mode } => user.acting(|| make_folder(&to, mode)),
                Entry::File { mode, .. } => copy(&from, &to, mode, Some(user)),
            };
            match copied {
                // A mount has that place.
                Err(why) if why.kind() == ErrorKind::AlreadyExists => {}
                copied => copied.context(format_args!("copying {}", path.display()))?,
            }
        }
        let given = list(&to, None, limits, |_, _| Ok(()))?;
        Ok(Self { host, inside, limits, given })
    }

    /// Everything inside must be dead. Past a limit, nothing is copied and the error says which.
    pub(super) fn copy_back(&self) -> Result<(), String> {
        let left = list(&self.inside.path(), None, self.limits, make_readable);
        left.and_then(|left| self.apply(&left)).map_err(|why| match why.kind() {
            ErrorKind::QuotaExceeded if why.raw_os_error().is_none() => why.to_string(),
            _ => format!("its work folder could not be copied back: {why}"),
        })
    }

    /// What the program did not touch stays as the host has it now.
    fn apply(&self, left: &Listing) -> io::Result<()> {
        let (from, to) = (self.inside.path(), self.host.path());
        // From the top down, so that no later path leads through a link that the host has made.
        for (path, entry) in &self.given {
            let target = to.join(path);
            if !left.contains_key(path)
                || (matches!(entry, Entry::Folder { .. }) && !is_folder(&target))
            {
                remove_all(&target)?;
            }
        }
        for (path, &entry) in left {
            let target = to.join(path);
            match entry {
                Entry::Folder { mode } if !is_folder(&target) => {
                    remove_all(&target).and_then(|()| make_folder(&target, mode))?
                }
                _ if self.given.get(path) == Some(&entry) => {}
                Entry::Folder { mode } => set_folder_mode(&target, mode)?,
                Entry::File { mode, .. } => remove_all(&target)
                    .and_then(|()| copy(&from.join(path), &target, mode, None))?,
            }
        }
        Ok(())
    }
}

/// Counts a file at its full length under each of its names, since that is what a copy takes.
fn list(
    root: &Path,
    apart: Option<&OsStr>,
    limits: Limits,
    prepare: fn(&Path, &Metadata) -> io::Result<()>,
) -> io::Result<Listing> {
    let too_much = |limit| io::Error::new(ErrorKind::QuotaExceeded, limit);
    let top = root.metadata()?;
    prepare(root, &top)?;
    let (mut listing, mut bytes, mut folders) = (Listing::new(), 0_u64, vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
            if Some(path.as_os_str()) == apart {
                continue;
            }
            // An overlay gives its files other device numbers, so only a folder's is telling.
            if metadata.is_dir() && metadata.dev() == top.dev() {
                folders.push(path.clone());
            } else if metadata.is_file() || metadata.is_symlink() {
                bytes = bytes.saturating_add(metadata.len());
            } else {
                continue;
            }
            if path.as_os_str().len() > LONGEST_PATH {
                return Err(too_much(past(&format!("{LONGEST_PATH} bytes in a path"))));
            }
            prepare(&entry.path(), &metadata)?;
            listing.insert(path, Entry::from(&metadata));
            within_disk(limits, bytes, listing.len() as u64).map_err(too_much)?;
        }
    }
    Ok(listing)
}

fn make_readable(path: &Path, metadata: &Metadata) -> io::Result<()> {
    let needed = if metadata.is_dir() { 0o500 } else { 0o400 };
    match metadata.mode() & needed == needed {
        true => Ok(()),
        false => fs::set_permissions(path, Permissions::from_mode(metadata.mode() | needed)),
    }
}

/// Its owner can always read the copy.
fn copy(from: &Path, to: &Path, mode: u32, owner: Option<User>) -> io::Result<()> {
    fn make<T>(owner: Option<User>, act: impl Fn() -> io::Result<T>) -> io::Result<T> {
        owner.map_or_else(&act, |user| user.acting(&act))
    }
    if mode & libc::S_IFMT == libc::S_IFLNK {
        let text = fs::read_link(from)?;
        return make(owner, || symlink(&text, to));
    }
    let mut source = File::options().read(true).custom_flags(libc::O_NOFOLLOW).open(from)?;
    let mut target =
        make(owner, || File::options().write(true).create_new(true).mode(0o600).open(to))?;
    io::copy(&mut source, &mut target)?;
    target.set_permissions(Permissions::from_mode(mode & 0o777 | 0o400))?;
    target.set_modified(source.metadata()?.modified()?)
}

fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    fs::create_dir(path).and_then(|()| set_folder_mode(path, mode))
}

/// Its owner can always use it.
fn set_folder_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o777 | 0o700))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
