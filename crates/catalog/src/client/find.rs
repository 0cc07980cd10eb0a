//! From what an operator typed to a verified record.

use std::path::Path;

use runbooks_record::{Code, Digest, Problem, Reference};

use super::Client;
use crate::source::Folder;
use crate::{Entry, builtin};

impl Client {
    /// Anything shaped like a reference is one, so that no file can pose as `std/…`.
    pub fn find(&mut self, typed: &str, expected: Option<Digest>) -> Result<Entry, Vec<Problem>> {
        match Reference::split_name(typed) {
            Some(_) => self.get_typed(typed, expected).map_err(|problem| vec![problem]),
            None => self.find_file(typed, expected),
        }
    }

    /// Gets what the operator typed, which must be pinned.
    fn get_typed(&mut self, typed: &str, expected: Option<Digest>) -> Result<Entry, Problem> {
        match typed.parse() {
            Ok(reference) => {
                let entry = self.get(&reference, expected)?;
                if let Some(newer) =
                    self.latest(typed).filter(|latest| latest.version > reference.version)
                {
                    self.warnings.push(format!("there is a newer version, {newer}"));
                }
                Ok(entry)
            }
            Err(_) => {
                let name = typed.split('@').next().unwrap_or(typed);
                let pinned = self
                    .latest(typed)
                    .map_or(format!("{name}@VERSION"), |latest| latest.to_string());
                let message = format!("`{typed}` is not pinned to an exact version");
                Err(Code::Unpinned
                    .because(message, format!("write `{pinned}`, or `./{typed}` for a file")))
            }
        }
    }

    fn find_file(&mut self, place: &str, expected: Option<Digest>) -> Result<Entry, Vec<Problem>> {
        let path = Path::new(place);
        let file = Folder::holding(&path.join("runbook.yaml"))
            .filter(|_| path.is_dir())
            .map_or(path.into(), |folder| folder.working_copy());
        let mut checked = self.read_file(&file).map_err(|problem| vec![problem])?;
        let mut errors = Vec::new();
        for (line, finding) in checked.located() {
            let message = format!("{place}:{line}: {}", finding.message);
            if finding.is_error() {
                errors.push(Code::named(finding.code).because(message, &finding.fix));
            } else if finding.code != "risk-unknown" {
                // The preflight warns of that itself, knowing the values and the operator's rules.
                self.warnings.push(message);
            }
        }
        let entry = checked.value.take().ok_or(errors)?;
        let (reference, hash) = (entry.record.runbook().reference(), entry.record.hash());
        if let Some(expected) = expected.filter(|expected| *expected != hash) {
            let message = format!("the record's content hash is {hash}, not {expected}");
            return Err(vec![
                Code::HashMismatch.because(message, "find out what changed before you run it"),
            ]);
        }
        if reference.publisher == builtin::PUBLISHER
            && Self::for_author(None).get(&reference, Some(hash)).is_err()
        {
            self.warnings.push(format!(
                "this file calls itself {reference}, but is not the built-in runbook"
            ));
        }
        Ok(entry)
    }
}
