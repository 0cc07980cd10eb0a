//! A checkout's changes as an archive, from which another node rebuilds it.
//!
//! The first entry lists what to remove, with a NUL after each path. The rest are what has changed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use runbooks_sandbox::{FileKind, Seen, remove_all};
use tar::{Archive, Builder, EntryType, Header};

use super::Workspace;
use super::scan::is_in_git;

const WHOLE: &str = "whole";
const WITHOUT_IGNORED: &str = "without-ignored";
/// What an archive adds to each file, at most.
const OVERHEAD: u64 = 2048;

impl Workspace {
    /// Ignored files, such as installed packages, are left out if the archive would pass `room` with them.
    pub fn save(&self, room: u64) -> io::Result<Vec<u8>> {
        let mut scan = self.scan(true)?;
        let fits = |changed: &[(Seen, bool)]| {
            changed.iter().map(|(seen, _)| seen.bytes + OVERHEAD).fold(0, u64::saturating_add)
                <= room
        };
        let is_whole = fits(&scan.changed);
        if !is_whole {
            scan.changed.retain(|(seen, is_ignored)| !is_ignored || is_in_git(&seen.path));
            if !fits(&scan.changed) {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        let files = scan
            .changed
            .iter()
            .filter(|(seen, _)| seen.kind != FileKind::Folder)
            .map(|(seen, _)| &seen.path);
        let gone = scan
            .removed
            .iter()
            .chain(files)
            .flat_map(|path| path.as_os_str().as_bytes().iter().chain(&[0]));
        let (gone, mut archive) = (Vec::from_iter(gone.copied()), Builder::new(Vec::new()));
        let name = if is_whole { WHOLE } else { WITHOUT_IGNORED };
        archive.append_data(
            &mut header(EntryType::Regular, 0o600, gone.len() as u64, 0),
            name,
            &gone[..],
        )?;
        for (Seen { path, kind, mode, bytes, modified, .. }, _) in &scan.changed {
            let about = |kind, size| header(kind, *mode, size, *modified);
            match kind {
                FileKind::Folder => archive.append_data(
                    &mut header(EntryType::Directory, mode | 0o700, 0, *modified),
                    path,
                    io::empty(),
                ),
                FileKind::Link => archive.append_link(
                    &mut about(EntryType::Symlink, 0),
                    path,
                    scan.tree.link(path)?,
                ),
                _ => archive.append_data(
                    &mut about(EntryType::Regular, *bytes),
                    path,
                    scan.tree.file(path)?,
                ),
            }?;
        }
        archive.into_inner()
    }

    /// Whether it has been rebuilt from an archive that had no room for its ignored files.
    pub fn lacks_ignored_files(&self) -> bool {
        self.own.join(WITHOUT_IGNORED).exists()
    }

    pub(super) fn saved_file(&self) -> PathBuf {
        self.own.join("saved.tar")
    }

    pub(super) fn apply_saved(&self) -> io::Result<()> {
        if !self.saved_file().exists() {
            return Ok(());
        }
        let (mut archive, stamps, mut gone) =
            (Archive::new(File::open(self.saved_file())?), self.stamps()?, Vec::new());
        let mut entries = archive.entries()?;
        let mut first = entries.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        first.read_to_end(&mut gone)?;
        if first.path()? == Path::new(WITHOUT_IGNORED) {
            fs::write(self.own.join(WITHOUT_IGNORED), "")?;
        }
        let gone = BTreeSet::from_iter(
            gone.split(|&byte| byte == 0).map(|path| Path::new(OsStr::from_bytes(path))),
        );
        // Only what this checkout has, so no path leads through a link.
        gone.iter()
            .filter(|path| stamps.contains_key(**path))
            .try_for_each(|path| remove_all(&self.tree.join(path)))?;
        entries.try_for_each(|entry| entry?.unpack_in(&self.tree).map(drop))?;
        self.hand_over(|path| gone.contains(path) || !stamps.contains_key(path))?;
        fs::remove_file(self.saved_file())
    }
}

fn header(kind: EntryType, mode: u32, size: u64, modified: i64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(modified.try_into().unwrap_or(0));
    header
}
