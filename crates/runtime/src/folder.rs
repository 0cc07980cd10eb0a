//! Carrying a Runner's working folder from node to node, through the database.

use std::io::{self, Write};
use std::path::Path;

use runbooks_gateway::Workspace;
use runbooks_record::runner::REPO;
use runbooks_sandbox::{Seen, Untrusted, remove_all};
use runbooks_store::{Error, Folder, Ledger, Store, create_private};
use runbooks_supervisor::Start;

const MOST_BYTES: usize = 64 << 20;

pub(crate) fn travels(store: &Store, start: &Start) -> bool {
    store.file().is_none() && start.is_unattended() && start.asked.offered.is_none()
}

/// Stores the folder as it is now, if another node may be the next to drive the run.
pub(crate) fn save(
    ledger: &Ledger,
    folder: &Path,
    workspace: Option<&Workspace>,
) -> Result<(), Error> {
    if !travels(ledger.store(), ledger.run().start()) {
        return Ok(());
    }
    let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ledger.save_folder(&match (!is_empty).then(|| pack(folder, workspace)) {
        None => Folder::Empty,
        Some(Ok(archive)) => Folder::Packed(archive),
        // The step's result must not be lost to that.
        Some(Err(_)) => Folder::LeftOn(ledger.store().node()?.into()),
    })
}

/// Makes `folder` what was last saved. Gives the reason if the run cannot go on here.
pub(crate) fn restore(store: &Store, run: &str, folder: &Path) -> Result<Option<String>, Error> {
    let saved = store.folder(run)?;
    if let Folder::LeftOn(keeper) = saved {
        return Ok((keeper != store.node()?).then(|| format!(
                "it cannot go on, because its working folder is past the 64 MiB that can follow a run or could not be read, and stayed on the node {keeper}"
)));
    }
    remove(folder);
    create_private(folder)?;
    let Folder::Packed(archive) = saved else { return Ok(None) };
    tar::Archive::new(&archive[..])
        .unpack(folder)
        .map(|()| None)
        .map_err(Error::file("restore", folder))
}

/// Removes this node's copy, unless it is the only one of a run that goes on.
pub(crate) fn clear(store: &Store, run: &str, has_ended: bool, folder: &Path) -> Result<(), Error> {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        if has_ended {
            store.forget_folder(run)?;
        } else if store.is_folder_left(run)? {
            return Ok(());
        }
    }
    remove(folder);
    Ok(())
}

fn remove(folder: &Path) {
    Workspace::remove(folder);
    let _ = remove_all(folder);
}

/// A file with the workspace's changes takes the place of the whole checkout.
fn pack(folder: &Path, workspace: Option<&Workspace>) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Bounded(Vec::new()));
    archive.follow_symlinks(false);
    Untrusted::open(folder)?.walk(&mut |Seen { path, .. }| {
        let is_copied = workspace.is_none() || path != Path::new(REPO);
        is_copied
            .then(|| archive.append_path_with_name(folder.join(path), path))
            .transpose()
            .map(|_| is_copied)
    })?;
    if let Some(workspace) = workspace {
        let changes = workspace
            .save(MOST_BYTES.saturating_sub(archive.get_ref().0.len() + (1 << 20)) as u64)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(changes.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, REPO, &changes[..])?;
    }
    archive.into_inner().map(|Bounded(bytes)| bytes)
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.len() + bytes.len() <= MOST_BYTES {
            true => self.0.write(bytes),
            false => Err(io::ErrorKind::FileTooLarge.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
