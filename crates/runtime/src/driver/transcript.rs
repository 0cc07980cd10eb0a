//! What a Runner's agent prints, on its way to the journal. The start goes there as it comes, so
//! that no crash loses it, and the end of a long one follows when the agent stops.

use runbooks_record::{limits, password};
use runbooks_supervisor::{Event, Kept};

use super::output::Streams;
use crate::Stream;

const START_BYTES: usize = limits::OUTPUT_KEPT_BYTES / 4;

const LATEST_BYTES: usize = 2 << 10;
const LATEST_LINES: usize = 12;

pub(super) struct Transcript {
    /// It holds no credential of ours, but may come across another.
    passwords: password::Filter,
    unsent: Vec<u8>,
    room: usize,
    rest: Streams,
    /// The end of it.
    latest: Vec<u8>,
}

impl Default for Transcript {
    fn default() -> Self {
        let rest = Streams::new(limits::OUTPUT_KEPT_BYTES / 2, false);
        Self {
            passwords: Default::default(),
            unsent: Vec::new(),
            room: START_BYTES,
            rest,
            latest: Vec::new(),
        }
    }
}

impl Transcript {
    /// Gives what may be shown.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let masked = self.passwords.push(bytes, false);
        self.keep(&masked);
        self.latest.extend(&masked);
        self.latest.drain(..self.latest.len().saturating_sub(LATEST_BYTES));
        masked
    }

    /// What it has said since this was last asked, without the lines that tell of its calls.
    pub(super) fn take_words(&mut self) -> String {
        let latest = String::from_utf8_lossy(&std::mem::take(&mut self.latest)).into_owned();
        let mut said = Vec::from_iter(
            latest
                .lines()
                .filter(|line| !line.starts_with(['>', '<', '✗']) && !line.trim().is_empty()),
        );
        said.drain(..said.len().saturating_sub(LATEST_LINES));
        said.join("\n")
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(self.room));
        self.unsent.extend_from_slice(start);
        self.room -= start.len();
        self.rest.push(Stream::Stdout, rest);
    }

    /// The whole lines that the journal lacks.
    pub(super) fn news(&mut self) -> Option<Event> {
        let end = self.unsent.iter().rposition(|byte| *byte == b'\n')?;
        let head = String::from_utf8_lossy(self.unsent.drain(..=end).as_slice()).into();
        Some(Event::Said { output: Kept { head, ..Kept::default() } })
    }

    pub(super) fn finish(mut self) -> Option<Event> {
        let last = self.passwords.push(&[], true);
        self.keep(&last);
        let mut output = self.rest.kept().0;
        output.head.insert_str(0, &String::from_utf8_lossy(&self.unsent));
        (!output.is_empty()).then_some(Event::Said { output })
    }
}
