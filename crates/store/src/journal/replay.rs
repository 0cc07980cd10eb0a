//! A run rebuilt from its stored entries, away from the journal that holds them.

use runbooks_supervisor::Run;

use super::{Entry, Head, Sealed};
use crate::Error;

/// Holds entries to the same chain and the same supervisor as opening a run does.
pub struct Replay {
    id: String,
    head: Head,
    run: Option<Run>,
}

/// Where a replay ended.
pub struct Replayed {
    pub run: Run,
    /// The hash of the last entry, which stands for all of them.
    pub head: String,
}

impl Replay {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), head: Head::default(), run: None }
    }

    /// Takes every entry. `page` gives some from that place on, and none at the end.
    pub fn all<E: From<Error>>(
        id: &str,
        mut page: impl FnMut(i64) -> Result<Vec<Sealed>, E>,
        mut visit: impl FnMut(&Run, &Entry),
    ) -> Result<Replayed, E> {
        let mut replay = Self::new(id);
        loop {
            let entries = page(replay.head.length)?;
            if entries.is_empty() {
                return Ok(replay.finish()?);
            }
            entries.iter().try_for_each(|sealed| replay.take(sealed, &mut visit))?;
        }
    }

    /// `visit` sees each entry but the first, with the run as it was just before.
    pub fn take(&mut self, sealed: &Sealed, visit: impl FnOnce(&Run, &Entry)) -> Result<(), Error> {
        let before = self.head.clone();
        let entry = self.head.open(&self.id, sealed)?;
        if let Some(run) = &self.run {
            visit(run, &entry);
        }
        let refused = |why| before.damaged(&self.id, format!("the supervisor refuses it: {why}"));
        entry.replay(&mut self.run).map_err(refused)
    }

    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    pub fn finish(self) -> Result<Replayed, Error> {
        let run = self.run.ok_or_else(|| self.head.damaged(&self.id, "it is missing"))?;
        Ok(Replayed { run, head: self.head.hash })
    }
}
