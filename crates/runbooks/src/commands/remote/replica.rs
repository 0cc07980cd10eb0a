//! One of the service's runs, replayed here. So a gate is shown, and its digest worked out, by the
//! same code as for a local run, and what is signed is what was shown.

use runbooks_record::Code;
use runbooks_store::Entry;
use runbooks_supervisor::{Event, Refusal, Run};
use serde::Deserialize;

use super::{Remote, escaped};
use crate::failure::Failure;

pub(crate) struct Replica<'r> {
    remote: &'r Remote,
    /// Whole, once the first entry has been read.
    id: String,
    run: Option<Run>,
    length: usize,
}

#[derive(Deserialize)]
struct Excerpt {
    entries: Vec<Entry>,
    next: Option<usize>,
}

impl<'r> Replica<'r> {
    /// The run whose id starts with `id`, as it was when it began.
    pub(crate) fn begin(remote: &'r Remote, id: &str) -> Result<Self, Failure> {
        let mut replica = Self { remote, id: id.into(), run: None, length: 0 };
        replica.take("limit=1", |_, _| {})?;
        let whole = &replica.run()?.start().run;
        if !whole.starts_with(id) {
            return Err(diverged(id, 0, &Refusal::OutOfTurn));
        }
        Ok(Self { id: whole.clone(), ..replica })
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn run(&self) -> Result<&Run, Failure> {
        self.run.as_ref().ok_or_else(|| diverged(&self.id, 0, &Refusal::OutOfTurn))
    }

    /// The run as it is now.
    pub(crate) fn into_latest(mut self) -> Result<Run, Failure> {
        self.catch_up(|_, _| {})?;
        self.into_run()
    }

    pub(crate) fn into_run(self) -> Result<Run, Failure> {
        self.run.ok_or_else(|| diverged(&self.id, 0, &Refusal::OutOfTurn))
    }

    /// Takes in the new entries. `visit` sees each with the run as it was just before.
    pub(crate) fn catch_up(
        &mut self,
        mut visit: impl FnMut(&Run, &Event),
    ) -> Result<&Run, Failure> {
        while self.take(&format!("from={}", self.length), &mut visit)? {}
        self.run()
    }

    /// Replays one page, and says whether there is another.
    fn take(&mut self, query: &str, mut visit: impl FnMut(&Run, &Event)) -> Result<bool, Failure> {
        let path = format!("/runs/{}/entries?{query}", escaped(&self.id));
        let Excerpt { entries, next } = self.remote.get(&path)?;
        let has_more = next.is_some() && !entries.is_empty();
        for entry in entries {
            self.run.iter().for_each(|run| visit(run, &entry.event));
            entry.replay(&mut self.run).map_err(|why| diverged(&self.id, self.length, &why))?;
            self.length += 1;
        }
        Ok(has_more)
    }
}

fn diverged(run: &str, seq: usize, why: &Refusal) -> Failure {
    let message =
        format!("the service's journal of run {run} does not replay at entry {seq}: {why}");
    Failure::new(Code::Server, message, "use the service's version of runbooks")
}
