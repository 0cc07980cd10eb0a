//! From bytes to an entry: the record, those that it uses, and whether it is the one asked for.

use std::collections::BTreeMap;
use std::sync::Arc;

use runbooks_record::{
    Beside, Checked, Code, Digest, Problem, Record, Reference, limits, nothing_beside,
};

use super::Client;
use crate::source::Folder;
use crate::{Entry, Remarks, format};

impl Client {
    /// The record must be valid, carry its own hash, and be the one that was asked for.
    pub fn verify(
        &mut self,
        bytes: &[u8],
        folder: Option<&Folder>,
        reference: &Reference,
        expected: Option<Digest>,
        origin: &str,
    ) -> Result<Entry, Problem> {
        let entry = self
            .read(bytes, folder, &nothing_beside)?
            .valid(&format!("{reference} from {origin}"))?;
        let (found, hash) = (entry.record.runbook().reference(), entry.record.hash());
        if found != *reference && !entry.record.is_published() && self.takes_working_copies {
            return Err(Code::NotFound.because(
                format!("{origin} has no {reference}"),
                format!("name a version that there is, such as {found}"),
            ));
        }
        let (code, message) = if found != *reference {
            (Code::WrongRecord, format!("{origin} gave {found} when it was asked for {reference}"))
        } else if !entry.record.is_published() && !self.takes_working_copies {
            (Code::HashMismatch, format!("{reference} from {origin} carries no `content_hash`"))
        } else if let Some(expected) = expected.filter(|expected| *expected != hash) {
            (
                Code::HashMismatch,
                format!("{reference} from {origin} has the hash {hash}, not {expected}"),
            )
        } else {
            return Ok(entry);
        };
        Err(code.because(message, "find out from its publisher what changed before you run it"))
    }

    pub(crate) fn read(
        &mut self,
        bytes: &[u8],
        folder: Option<&Folder>,
        beside: Beside<'_>,
    ) -> Result<Checked<Entry>, Problem> {
        if self.reading.is_empty() {
            self.resolved_for_this_record = 0;
        }
        let mut used: BTreeMap<Digest, Arc<Entry>> = BTreeMap::new();
        let Checked { value, findings, source } =
            Record::read_using(bytes, beside, &mut |reference, hash| {
                let entry = self.resolve(reference, hash)?;
                Ok(used.entry(entry.record.hash()).or_insert(entry).record.clone())
            });
        let Some(record) = value else {
            return Ok(Checked::new(None, format::or_newer(findings, &source), source));
        };
        let remarks = folder
            .map_or_else(|| Ok(Remarks::received(&record)), |folder| folder.remarks(&record))?;
        let entry = Entry::judge(
            Arc::new(record),
            remarks,
            used.into_values().collect(),
            &self.signers,
            self.now,
        );
        Ok(Checked { value: Some(entry), findings, source })
    }

    fn resolve(
        &mut self,
        reference: &Reference,
        hash: Option<Digest>,
    ) -> Result<Arc<Entry>, Problem> {
        let key = (reference.clone(), hash);
        if let Some(known) = self.resolved.get(&key) {
            return known.clone();
        }
        self.resolved_for_this_record += 1;
        let refuse = |message: String| {
            Err(Code::Limit.because(message, "write some of the steps out instead"))
        };
        if self.reading.contains(reference) {
            return refuse(format!("{reference} uses itself"));
        } else if self.reading.len() >= limits::USE_DEPTH {
            return refuse("`use` is past the limit of 8 levels".into());
        } else if self.resolved_for_this_record > limits::STEPS {
            return refuse("`use` is past the limit of 1,000 different runbooks".into());
        }
        self.reading.push(reference.clone());
        let entry = self.get(reference, hash).map(Arc::new);
        self.reading.pop();
        // A refusal for depth belongs to this chain, and says nothing about the record elsewhere.
        if entry.is_ok() || self.reading.is_empty() {
            self.resolved.insert(key, entry.clone());
        }
        entry
    }
}
