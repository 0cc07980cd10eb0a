//! Checking a receipt against itself, and against what the verifier knows from elsewhere.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use runbooks_record::signature::{AllowedSigners, SignatureError};
use runbooks_record::{Digest, text};
use runbooks_store::{Entry, Error, Replay, Replayed, Sealed};
use runbooks_supervisor::{Answer, Event, Proof, Question, Run, SIGNATURE_NAMESPACE, State};
use serde::Serialize;

use super::{FILE_BYTES, Flaw, Linked, Receipt, Summary};

/// What the verifier has from somewhere other than the receipt.
#[derive(Default)]
pub struct Expected {
    pub signers: Option<AllowedSigners>,
    pub content_hash: Option<Digest>,
    pub head: Option<Digest>,
    pub sealed_by: Option<String>,
}

/// Only [`Receipt::verify`] makes one.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    pub summary: Summary,
    pub ended: bool,
    /// The verifier's own head or keys vouch for every entry.
    pub anchored: bool,
    pub seal: Option<Signature>,
    /// One for each decision that was signed.
    pub signatures: Vec<Signature>,
    pub unsigned_decisions: usize,
    /// Its children, and the runs that undo it.
    pub linked: Vec<Summary>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Signature {
    pub by: String,
    pub key: String,
}

impl Receipt {
    pub fn verify(self, expected: &Expected) -> Result<Verified, Flaw> {
        let mut family = Family::default();
        family.add(&self.summary, &self.entries)?;
        must_be("summary/content_hash", &self.summary.content_hash, expected.content_hash)?;
        must_be("summary/head", &self.summary.head, expected.head)?;
        for Linked { summary, entries } in &self.linked {
            family.add(summary, entries).map_err(|flaw| flaw.in_run(&summary.run))?;
        }
        if let Some(run) = family.begun.keys().next() {
            return Err(Flaw::new("linked", format!("run {run} is missing")));
        }

        let signers = expected.signers.as_ref();
        let seal = self
            .seal
            .as_ref()
            .map(|it| Ok(Signature { key: it.verify(&self, signers)?, by: it.by.clone() }))
            .transpose()?;
        let sealer = seal.as_ref().filter(|_| signers.is_some()).map(|seal| &seal.by);
        if let Some(name) = expected.sealed_by.as_ref().filter(|name| sealer != Some(name)) {
            return Err(Flaw::new("the seal", format!("the receipt has none by {name}")));
        }
        let anchored = sealer.is_some() || (expected.head.is_some() && !family.has_open_end);

        let mut signatures = Vec::new();
        for decided in &family.decisions {
            let place = |flaw: Flaw| {
                if decided.run == self.summary.run { flaw } else { flaw.in_run(&decided.run) }
            };
            match decided.signature(signers.or(family.signers.as_ref())).map_err(place)? {
                Some(signature) => signatures.push(signature),
                // A forger with no key would strip the signature, and relax the rule that wants it.
                None if signers.is_some() && decided.needs_approver && !anchored => {
                    return Err(place(decided.unsigned()));
                }
                None => {}
            }
        }
        let (ended, unsigned_decisions) =
            (!family.goes_on, family.decisions.len() - signatures.len());
        let linked = self.linked.into_iter().map(|it| it.summary).collect();
        Ok(Verified {
            summary: self.summary,
            ended,
            anchored,
            seal,
            signatures,
            unsigned_decisions,
            linked,
        })
    }
}

/// What the runs of a receipt have shown so far.
#[derive(Default)]
struct Family {
    /// The runs that they began, and that are still to come: each with the digest of its first
    /// entry's event, and its last hash if a parent has recorded that.
    begun: BTreeMap<String, (Digest, Option<String>)>,
    decisions: Vec<Decided>,
    /// The first run's, which all share.
    signers: Option<AllowedSigners>,
    /// The first run's head does not stand for all of some other run.
    has_open_end: bool,
    goes_on: bool,
    bytes: usize,
}

impl Family {
    fn add(&mut self, summary: &Summary, entries: &[Sealed]) -> Result<(), Flaw> {
        let expected = self.begun.remove(&summary.run);
        let replayed = self.replay(&summary.run, entries)?;
        let (stated, found) = (summary.entries, entries.len());
        let counted = |why| format!("{why}: the summary counts {stated} entries");
        match found.cmp(&stated) {
            Ordering::Less => return Err(Flaw::at_entry(found, counted("it is missing"))),
            Ordering::Greater => return Err(Flaw::at_entry(stated, counted("it is one too many"))),
            Ordering::Equal => summary.must_equal(&Summary::of(&replayed, found))?,
        }
        let run = &replayed.run;
        match expected {
            None if self.signers.is_none() => {
                self.signers = Some(run.start().rules.signers.clone())
            }
            None => return Err(Flaw::at_entry(0, "no run of this receipt began it")),
            Some((first, _)) if first != first_event(entries)? => {
                return Err(Flaw::at_entry(0, "it is not what its parent began"));
            }
            Some((_, Some(head))) if entries.iter().all(|entry| entry.hash != head) => {
                return Err(Flaw::new(
                    "summary/head",
                    format!("its parent recorded {head}, which is not among its entries"),
                ));
            }
            Some((_, head)) => self.has_open_end |= head.as_ref() != Some(&replayed.head),
        }
        for child in run.children() {
            self.begun
                .get_mut(&child.run)
                .into_iter()
                .for_each(|(_, head)| head.clone_from(&child.head));
        }
        self.goes_on |= run.state() != State::Ended;
        Ok(())
    }

    fn replay(&mut self, run: &str, entries: &[Sealed]) -> Result<Replayed, Flaw> {
        let (mut replay, mut attempts) = (Replay::new(run), 0);
        for (seq, sealed) in entries.iter().enumerate() {
            runbooks_record::json::check_size(sealed.body.as_bytes())
                .map_err(|why| Flaw::at_entry(seq, why.to_string()))?;
            let taken = replay.take(sealed, |run, entry| {
                self.decisions.extend(Decided::by(run, entry));
                if let Some(start) = run.linked_by(&entry.event) {
                    let id = start.run.clone();
                    self.begun.insert(
                        id,
                        (Digest::of_json(&serde_json::json!(Event::Started(start.into()))), None),
                    );
                }
            });
            taken.map_err(|error| Flaw::of_replay(seq, error))?;
            // A small entry can make the supervisor keep a large command, again and again.
            for step in replay.run().map_or(&[][..], Run::steps).iter().skip(attempts) {
                let texts = step.command.iter().chain(&step.detail).chain([&step.id]);
                self.bytes += size_of_val(step) + texts.map(String::len).sum::<usize>();
                attempts += 1;
            }
            if self.bytes > FILE_BYTES {
                let why = format!("the attempts are past the limit of {} MiB", FILE_BYTES >> 20);
                return Err(Flaw::at_entry(seq, why));
            }
        }
        replay.finish().map_err(|error| Flaw::of_replay(0, error))
    }
}

struct Decided {
    run: String,
    seq: i64,
    at: jiff::Timestamp,
    decision: runbooks_supervisor::Decision,
    /// It passes a gate, settles a doubt or overrules a stop.
    needs_approver: bool,
}

impl Decided {
    fn by(run: &Run, entry: &Entry) -> Option<Self> {
        let Event::Decided(decision) = &entry.event else { return None };
        let needs_approver = !matches!(
            (&decision.answer, &run.open()?.question),
            (Answer::Deny { .. }, _) | (_, Question::Task { .. } | Question::Choice { .. })
        );
        Some(Self {
            run: run.start().run.clone(),
            seq: entry.seq,
            at: entry.at.wall,
            decision: decision.clone(),
            needs_approver,
        })
    }

    fn signature(&self, signers: Option<&AllowedSigners>) -> Result<Option<Signature>, Flaw> {
        let (Proof::Signature(armoured), Some(signers)) = (&self.decision.proof, signers) else {
            return Ok(None);
        };
        let (by, statement) = (&self.decision.by, self.decision.statement(&self.run));
        let verified = signers
            .verify(by, SIGNATURE_NAMESPACE, statement.as_bytes(), armoured, self.at)
            .map_err(|why| Flaw::of_signature(format!("entry {}", self.seq), &why))?;
        Ok(Some(Signature { by: by.clone(), key: verified.fingerprint().into() }))
    }

    fn unsigned(&self) -> Flaw {
        let why = format!(
            "{}'s decision is not signed, so your signers cannot vouch for it",
            self.decision.by
        );
        Flaw::at_entry(self.seq, why)
            .with_fix("ask for a receipt sealed by one of your signers, or give `--expect-head`")
    }
}

impl Flaw {
    fn in_run(self, run: &str) -> Self {
        Self { place: format!("run {}, {}", text::excerpt(run), self.place), ..self }
    }

    fn of_replay(seq: usize, error: Error) -> Self {
        match error {
            Error::Damaged { why, .. } => Self::at_entry(seq, why),
            error => Self::at_entry(seq, error.to_string()).with_fix(&error.fix()),
        }
    }

    pub(super) fn of_signature(place: String, why: &SignatureError) -> Self {
        let flaw = Self::new(place, why.to_string());
        match why {
            SignatureError::NotEnrolled { .. }
            | SignatureError::NamespaceNotAllowed { .. }
            | SignatureError::OutsideValidity { .. } => flaw.with_fix(
                "ask that person whether the key is theirs; only then add it to your `--signers` file",
            ),
            _ => flaw,
        }
    }
}

fn must_be(place: &str, found: &str, expected: Option<Digest>) -> Result<(), Flaw> {
    match expected.filter(|expected| expected.to_string() != found) {
        Some(expected) => {
            Err(Flaw::new(place, format!("it is {found}, and you expected {expected}")))
        }
        None => Ok(()),
    }
}

/// As it is read today, so that it compares with what today's rules derive.
fn first_event(entries: &[Sealed]) -> Result<Digest, Flaw> {
    let first = entries.first().and_then(|first| serde_json::from_str::<Entry>(&first.body).ok());
    first
        .map(|first| Digest::of_json(&serde_json::json!(first.event)))
        .ok_or_else(|| Flaw::at_entry(0, "it is missing"))
}
