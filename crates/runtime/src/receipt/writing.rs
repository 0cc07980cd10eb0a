//! A receipt as a file.

use runbooks_record::{Code, Problem, json};
use runbooks_store::{Error, Sealed};

use super::{Receipt, WRITTEN_BYTES};

impl Receipt {
    /// `page` gives some of a run's entries, from that place on, and none at its end.
    pub fn gather<E: From<Error> + From<Problem>>(
        run: &str,
        mut page: impl FnMut(&str, i64) -> Result<Vec<Sealed>, E>,
    ) -> Result<Self, E> {
        let mut bytes = 0;
        Self::of(run, |id| {
            let mut entries = Vec::new();
            loop {
                let more = page(id, entries.len() as i64)?;
                if more.is_empty() {
                    return Ok(entries);
                }
                // So that a journal which is too large is refused before it is spelled out.
                let width = |c| if is_spelled_out(c) { r"\u0000".len() } else { 1 };
                bytes +=
                    more.iter().flat_map(|sealed| sealed.body.chars()).map(width).sum::<usize>();
                check_size(run, bytes)?;
                entries.extend(more);
            }
        })
    }

    pub fn text(&self) -> Result<String, Problem> {
        let json = json::pretty(self, is_spelled_out);
        check_size(&self.summary.run, json.len()).map(|()| json)
    }
}

/// ASCII survives a shell's code page, and an editor that normalises Unicode.
fn is_spelled_out(c: char) -> bool {
    !matches!(c, ' '..='~')
}

fn check_size(run: &str, bytes: usize) -> Result<(), Problem> {
    if bytes <= WRITTEN_BYTES {
        return Ok(());
    }
    Err(Code::Limit.because(
        format!("the receipt of run {run} is past the limit of {} MiB", WRITTEN_BYTES >> 20),
        "keep a backup of the journal instead, with the head that `runbooks report` shows",
    ))
}
