//! The content of the files that are kept with a run. Its journal names them, by their hashes.

use std::collections::BTreeSet;

use runbooks_record::{Code, Digest};
use runbooks_supervisor::{Event, KeptFile};

use crate::{Error, Ledger, Store};

impl Ledger {
    /// Makes these the run's files. The content is stored first, so that the journal never names any that is not.
    pub fn keep_files(&mut self, files: Vec<(KeptFile, Vec<u8>)>) -> Result<(), Error> {
        let before = &self.run().folder().files;
        if files.iter().map(|(file, _)| file).eq(before) {
            return Ok(());
        }
        let (run, mut unneeded) =
            (self.id().to_owned(), BTreeSet::from_iter(before.iter().map(|file| file.hash)));
        self.store().database.write(|sql| {
            let insert =
                "INSERT INTO files (run, hash, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            let mut new = files.iter().filter(|(file, _)| !unneeded.contains(&file.hash));
            new.try_for_each(|(file, content)| {
                sql.run(insert, cells![&run, file.hash.hex(), &content[..]]).map(drop)
            })
        })?;
        let files = Vec::from_iter(files.into_iter().map(|(file, _)| file));
        unneeded.retain(|hash| files.iter().all(|file| file.hash != *hash));
        self.record(&Event::FilesKept { files })?;
        let delete = "DELETE FROM files WHERE run = $1 AND hash = $2";
        unneeded.iter().try_for_each(|hash| {
            self.store().database.run(delete, cells![&run, hash.hex()]).map(drop)
        })
    }
}

impl Store {
    /// It is checked against its hash.
    pub fn kept_file(&self, run: &str, hash: Digest) -> Result<Vec<u8>, Error> {
        let query = "SELECT content FROM files WHERE run = $1 AND hash = $2";
        match self.database.row::<Vec<u8>>(query, cells![run, hash.hex()])? {
            Some(content) if Digest::of(&content) == hash => Ok(content),
            Some(_) => {
                let message = format!("a file of run {run} no longer has its hash, {hash}");
                Err(Code::Damaged.because(message, "restore the database from a backup").into())
            }
            None => Err(Code::NotFound
                .because(
                    format!("run {run} keeps no file with the hash {hash}"),
                    "see `files` in its report",
                )
                .into()),
        }
    }
}
