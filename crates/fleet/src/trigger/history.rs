//! What is recorded of each trigger.

use std::collections::HashMap;
use std::sync::Mutex;

use runbooks_record::text;
use runbooks_store::{Error, Note, Occasion, TriggerOutcome, TriggerRecord};
use tracing::{error, info, warn};

use super::{Fired, Firing, MOST_QUEUED};
use crate::bell::lock;
use crate::{Service, pools};

const DETAIL_CHARACTERS: usize = 1_000;

/// Requests that were turned away, counted in memory so that none of them costs a commit.
#[derive(Default)]
pub(crate) struct Tally(Mutex<HashMap<Note, i64>>);

impl Tally {
    pub(crate) fn add(&self, note: Note, times: i64) {
        *lock(&self.0).entry(note).or_default() += times;
    }
}

impl Firing {
    pub(crate) fn note(&self, outcome: TriggerOutcome, detail: &str) -> Note {
        let detail = (!detail.is_empty()).then(|| text::excerpt_of(detail, DETAIL_CHARACTERS));
        let (runner, by) = (self.name.clone(), self.by.clone());
        let alert =
            self.alert.as_ref().map(|alert| text::excerpt_of(&alert.line(), DETAIL_CHARACTERS));
        Note { runner, kind: self.kind, by, outcome, run: None, detail, alert }
    }

    pub(crate) fn note_of(&self, fired: &Fired) -> Note {
        let new = |outcome, detail: &str| self.note(outcome, detail);
        let with_run = |outcome, run: &str| Note { run: Some(run.into()), ..new(outcome, "") };
        match fired {
            Fired::Started(run) => with_run(TriggerOutcome::Started, run),
            Fired::Duplicate(run) => with_run(TriggerOutcome::Duplicate, run),
            Fired::Refused(obstacles) => {
                let messages = Vec::from_iter(obstacles.iter().map(|why| why.message.as_str()));
                new(TriggerOutcome::Refused, &messages.join("; "))
            }
            Fired::NoSuchRunner => {
                let detail =
                    format!("there is no Runner or trigger `{}`", text::excerpt(&self.name));
                Note { runner: String::new(), ..new(TriggerOutcome::Refused, &detail) }
            }
            Fired::Busy => new(TriggerOutcome::Busy, &format!("{MOST_QUEUED} runs are queued")),
            Fired::Cooling(until) => new(
                TriggerOutcome::Skipped,
                &format!("its cooldown lasts until {}", until.strftime("%F %T UTC")),
            ),
            Fired::Elsewhere(pool) => {
                new(TriggerOutcome::Refused, &pools::no_node(pool.as_deref()).to_string())
            }
        }
    }
}

impl Service {
    pub(crate) fn triggers(
        &self,
        runner: Option<&str>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<TriggerRecord>, Error> {
        self.record_tally();
        self.store().triggers(runner, after, limit)
    }

    pub(crate) fn record_tally(&self) {
        let counted = std::mem::take(&mut *lock(&self.tally.0));
        for (note, times) in counted {
            match self.store().note_trigger(&note, times, Occasion::Any) {
                Ok(_) => self.announce(&note, times),
                Err(why) => {
                    error!(error = %why, "cannot record a trigger");
                    self.tally.add(note, times);
                }
            }
        }
    }

    /// Logs and counts what has been recorded.
    pub(crate) fn announce(&self, note: &Note, times: i64) {
        self.counters.count_trigger(note, times.unsigned_abs());
        let Note { runner, by, run, detail, alert, .. } = note;
        let (kind, outcome) = (note.kind.word(), note.outcome.word());
        match note.outcome {
            TriggerOutcome::Started | TriggerOutcome::Duplicate | TriggerOutcome::Resolved => {
                info!(runner, kind, by, outcome, run, alert, "trigger");
            }
            _ => warn!(runner, kind, by, outcome, detail, alert, times, "trigger"),
        }
    }
}
