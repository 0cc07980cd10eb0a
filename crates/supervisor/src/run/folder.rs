//! Noting what the driver has done to a Runner's work folder.

use super::Run;
use crate::{Event, Refusal, WorkFolder};

impl Run {
    pub fn folder(&self) -> &WorkFolder {
        &self.folder
    }

    pub(super) fn note_folder(&mut self, event: &Event) -> Result<(), Refusal> {
        let folder = &mut self.folder;
        match event {
            // A commit is pinned once.
            Event::FolderSetUp { commit, memory_from, warning }
                if !folder.is_set_up || *commit == folder.commit =>
            {
                folder.is_set_up = true;
                folder.commit.clone_from(commit);
                folder.memory_from = folder.memory_from.take().or(memory_from.clone());
                folder
                    .warnings
                    .extend(warning.clone().filter(|new| !folder.warnings.contains(new)));
            }
            Event::FilesKept { files } => folder.files.clone_from(files),
            Event::Downloaded { downloads } => {
                folder.downloads += downloads.len() as u64;
                folder.downloaded_bytes = downloads
                    .iter()
                    .map(|it| it.bytes)
                    .fold(folder.downloaded_bytes, u64::saturating_add);
            }
            _ => return Err(Refusal::OutOfTurn),
        }
        Ok(())
    }
}
