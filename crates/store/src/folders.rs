//! Working folders, kept for whichever node drives a run next.

use crate::{Error, Ledger, Store};

#[derive(Debug, PartialEq, Eq)]
pub enum Folder {
    Empty,
    Packed(Vec<u8>),
    /// It could not be packed, so only this node has it.
    LeftOn(String),
}

impl Ledger {
    /// Replaces what was saved for the run's family, unless the run has been taken over.
    pub fn save_folder(&self, folder: &Folder) -> Result<(), Error> {
        let (run, node, origin) = (self.id(), self.holder(), self.run().start().origin());
        self.store().database.write(|sql| {
            // It changes nothing, but keeps the row until this commits.
            if sql.run(
                "UPDATE runs SET holder = $2 WHERE id = $1 AND holder = $2",
                cells![run, node],
            )? == 0
            {
                return Err(Error::TakenOver(run.into()));
            }
            sql.run("DELETE FROM folders WHERE run = $1", cells![origin])?;
            let archive = match folder {
                Folder::Empty => return Ok(()),
                Folder::Packed(archive) => Some(&archive[..]),
                Folder::LeftOn(_) => None,
            };
            let insert = "INSERT INTO folders (run, archive, node) VALUES ($1, $2, $3)";
            sql.run(insert, cells![origin, archive, node]).map(drop)
        })
    }
}

impl Store {
    pub fn folder(&self, run: &str) -> Result<Folder, Error> {
        let saved =
            self.database.row("SELECT archive, node FROM folders WHERE run = $1", cells![run])?;
        Ok(saved.map_or(Folder::Empty, |(archive, node)| {
            Option::map_or(archive, Folder::LeftOn(node), Folder::Packed)
        }))
    }

    /// Whether it is [`Folder::LeftOn`], without fetching it if it is not.
    pub fn is_folder_left(&self, run: &str) -> Result<bool, Error> {
        let query = "SELECT node FROM folders WHERE run = $1 AND archive IS NULL";
        Ok(self.database.row::<String>(query, cells![run])?.is_some())
    }

    pub fn forget_folder(&self, run: &str) -> Result<(), Error> {
        self.database.run("DELETE FROM folders WHERE run = $1", cells![run]).map(drop)
    }
}
