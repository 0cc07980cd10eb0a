//! A run's journal as one file, which anyone can check with nothing else at hand.

mod seal;
mod summary;
mod verify;
mod writing;

use std::collections::VecDeque;

use jiff::Timestamp;
use runbooks_record::text;
use runbooks_store::{Error, Replay, Sealed};
pub use seal::Seal;
use serde::{Deserialize, Serialize};
pub use summary::Summary;
pub use verify::{Expected, Signature, Verified};

const FORMAT: u32 = 1;
/// The most that is written. It is under half of what is read, so that it can be saved as UTF-16.
const WRITTEN_BYTES: usize = 100 << 20;
pub const FILE_BYTES: usize = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    receipt: u32,
    pub summary: Summary,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seal: Option<Seal>,
    /// Each body is a string, so no way of laying the file out changes the bytes that are hashed.
    entries: Vec<Sealed>,
    /// Every child, and every run that undoes it, each after the run that began it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    linked: Vec<Linked>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Linked {
    summary: Summary,
    entries: Vec<Sealed>,
}

/// Where a receipt fails, and why.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Flaw {
    pub place: String,
    pub message: String,
    pub fix: String,
}

impl Receipt {
    /// `stored` gives the entries of any run of the family.
    fn of<E: From<Error>>(
        run: &str,
        mut stored: impl FnMut(&str) -> Result<Vec<Sealed>, E>,
    ) -> Result<Self, E> {
        let mut due = VecDeque::new();
        let mut gather = |run: &str, due: &mut VecDeque<String>| {
            let (entries, mut replay) = (stored(run)?, Replay::new(run));
            entries.iter().try_for_each(|sealed| replay.take(sealed, |_, _| {}))?;
            let replayed = replay.finish()?;
            due.extend(
                replayed
                    .run
                    .children()
                    .map(|child| &*child.run)
                    .chain(replayed.run.undone_by())
                    .map(String::from),
            );
            Ok::<_, E>(Linked { summary: Summary::of(&replayed, entries.len()), entries })
        };
        let (Linked { summary, entries }, mut linked) = (gather(run, &mut due)?, Vec::new());
        while let Some(run) = due.pop_front() {
            linked.push(gather(&run, &mut due)?);
        }
        Ok(Self { receipt: FORMAT, summary, seal: None, entries, linked })
    }

    /// The bytes that a seal signs. They cover the last entry of every run in it.
    pub fn statement(&self, by: &str, at: Timestamp) -> String {
        let linked = self
            .linked
            .iter()
            .map(|it| format!("linked: {} {}\n", it.summary.run, it.summary.head));
        Seal::statement(&self.summary, by, at) + &String::from_iter(linked)
    }

    /// Nothing that it says is believed until [`Receipt::verify`] has passed it.
    pub fn read(bytes: Vec<u8>) -> Result<Self, Flaw> {
        #[derive(Deserialize)]
        struct Versioned {
            receipt: u32,
        }
        let unreadable = |why: &str| {
            Flaw::new("the file", why).with_fix("give what `runbooks report RUN --receipt` printed")
        };
        let misshapen = |why: serde_json::Error| {
            let place = format!("line {}, column {}", why.line(), why.column());
            let why = why.to_string();
            let why = why.rsplit_once(" at line ").map_or(why.as_str(), |(why, _)| why);
            Flaw { place, ..unreadable(&format!("this is not a whole receipt ({why})")) }
        };
        if bytes.len() > FILE_BYTES {
            return Err(unreadable(&format!("it is past the limit of {} MiB", FILE_BYTES >> 20)));
        }
        let json = text::decode(&bytes).map_err(|why| unreadable(&why.message))?;
        drop(bytes);
        match serde_json::from_str(&json).map_err(misshapen)? {
            Versioned { receipt: FORMAT } => serde_json::from_str(&json).map_err(misshapen),
            Versioned { receipt } => {
                let why = format!("it has format {receipt}, and this version reads {FORMAT}");
                Err(Flaw::new("the file", why).with_fix("upgrade runbooks"))
            }
        }
    }
}

impl Flaw {
    fn new(place: impl Into<String>, message: impl AsRef<str>) -> Self {
        Self {
            place: place.into(),
            message: text::excerpt_of(message.as_ref(), 400),
            fix: "do not rely on this receipt; ask for a new one from the run's journal".into(),
        }
    }

    fn at_entry(seq: impl std::fmt::Display, message: impl AsRef<str>) -> Self {
        Self::new(format!("entry {seq}"), message)
    }

    fn with_fix(self, fix: &str) -> Self {
        Self { fix: fix.into(), ..self }
    }
}
