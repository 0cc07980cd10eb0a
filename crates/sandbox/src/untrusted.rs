//! Reading a folder that a Sandbox has written to, and may be writing to now.
//!
//! Each name is opened from the handle of the folder above it, so no link is followed, not even one
//! that takes a folder's place between two looks.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat, openat, readlinkat, statat};
use rustix::io::Errno;

/// Each level holds a descriptor.
const DEEPEST: usize = 200;
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub struct Untrusted(pub(crate) OwnedFd);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Folder,
    File,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// Something in the folder, as it was when it was looked at.
#[derive(Clone, Debug)]
pub struct Seen {
    /// From the top of the folder.
    pub path: PathBuf,
    pub kind: FileKind,
    pub mode: u32,
    pub bytes: u64,
    /// What it takes of the disk, with a little for its name.
    pub room: u64,
    pub modified: i64,
    /// Its inode, and when that last changed. No program can change the file and keep both.
    pub identity: (u64, i64, i64),
    /// A folder that cannot be entered, so nothing in it is seen.
    pub is_closed: bool,
}

impl Untrusted {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, FOLDER, Mode::empty())?))
    }

    /// Shows `visit` a folder before what is in it. That is passed over if it gives false.
    pub fn walk(&self, visit: &mut dyn FnMut(&Seen) -> io::Result<bool>) -> io::Result<()> {
        walk(&self.0, Path::new(""), visit)
    }

    /// A regular file. Opening a pipe does not wait.
    pub fn file(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.above(path)?;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(folder, name, flags, Mode::empty())?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("it is not a regular file"))
        }
    }

    /// Where a link says that it leads.
    pub fn link(&self, path: &Path) -> io::Result<PathBuf> {
        let (folder, name) = self.above(path)?;
        Ok(OsString::from_vec(readlinkat(folder, name, Vec::new())?.into_bytes()).into())
    }

    fn above<'p>(&self, path: &'p Path) -> io::Result<(OwnedFd, &'p OsStr)> {
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        let (above, name) = path
            .parent()
            .zip(path.file_name())
            .filter(|_| is_plain)
            .ok_or(ErrorKind::InvalidInput)?;
        let enter = |folder: OwnedFd, name| openat(folder, name, FOLDER, Mode::empty());
        Ok((above.iter().try_fold(self.0.try_clone()?, enter)?, name))
    }
}

fn walk(
    folder: &OwnedFd,
    at: &Path,
    visit: &mut dyn FnMut(&Seen) -> io::Result<bool>,
) -> io::Result<()> {
    if at.iter().count() > DEEPEST {
        return Err(io::Error::other(format!("it is past the limit of {DEEPEST} folders deep")));
    }
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let mut seen = match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            _ if name == "." || name == ".." => continue,
            Err(Errno::NOENT) => continue,
            stat => Seen::of(at.join(name), &stat?),
        };
        let enter = || {
            openat(folder, Path::new(name), FOLDER, Mode::empty())
                .and_then(|inner| openat(inner, ".", FOLDER, Mode::empty()))
        };
        let inner = match (seen.kind == FileKind::Folder).then(enter).transpose() {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => continue,
            Err(Errno::ACCESS) => None,
            inner => inner?,
        };
        seen.is_closed = seen.kind == FileKind::Folder && inner.is_none();
        if let (true, Some(inner)) = (visit(&seen)?, inner) {
            walk(&inner, &seen.path, visit)?;
        }
    }
    Ok(())
}

impl Seen {
    #[allow(clippy::unnecessary_cast, reason = "the types differ from one system to another")]
    fn of(path: PathBuf, stat: &Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => FileKind::Folder,
            FileType::RegularFile => FileKind::File,
            FileType::Symlink => FileKind::Link,
            _ => FileKind::Other,
        };
        Self {
            path,
            kind,
            mode: stat.st_mode as u32 & 0o777,
            bytes: stat.st_size as u64,
            room: (stat.st_blocks as u64 + 1) * 512,
            modified: stat.st_mtime as i64,
            identity: (stat.st_ino as u64, stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            is_closed: false,
        }
    }
}

/// Removes whatever is at `path`, though its folders be read-only. Nothing may be at work in it.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            open_up(path)?;
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    };
    removed.or_else(|why| if why.kind() == ErrorKind::NotFound { Ok(()) } else { Err(why) })
}

fn open_up(top: &Path) -> io::Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        let inside = fs::read_dir(folder)?.flatten();
        folders.extend(
            inside.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()),
        );
    }
    Ok(())
}
