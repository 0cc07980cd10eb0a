//! Playing a runbook through the supervisor, with scripted results and decisions.

mod family;
mod player;
mod transcript;

use std::collections::BTreeSet;
use std::sync::Arc;

use player::Player;
use runbooks_record::rehearsal::{Cue, Rehearsal};
use runbooks_record::{Action, Finding, Record, Route};
use serde::Serialize;
pub use transcript::Transcript;

/// For all of one runbook's rehearsals, since a client plays those that a host sends it.
const MOST_REHEARSALS: usize = 256;
/// A cue counts once more for each KiB of its output.
const MOST_CUES: usize = 100_000;

/// Each with its step's path. No route stands for the step's `undo`.
type Taken = BTreeSet<(String, Option<Route>)>;

/// A written route that no passing rehearsal has taken.
#[derive(Debug, Serialize)]
pub struct Uncovered {
    pub step: String,
    /// `next`, `on_unmet`, `on_failure`, `undo`, or an option's label.
    pub route: String,
    pub to: String,
}

/// One runbook's rehearsals, and what they have covered so far.
pub struct Stage {
    record: Arc<Record>,
    covered: Taken,
    played: usize,
    cues: usize,
}

impl Stage {
    pub fn new(record: Arc<Record>) -> Self {
        Self { record, covered: BTreeSet::new(), played: 0, cues: 0 }
    }

    /// Whether `rehearsals` earn the record `T3`: there are some, all pass, and they take every route.
    pub fn prove(record: &Arc<Record>, rehearsals: &[Rehearsal]) -> bool {
        let mut stage = Self::new(record.clone());
        !rehearsals.is_empty()
            && rehearsals.iter().all(|rehearsal| stage.play(rehearsal).is_ok())
            && stage.uncovered().is_empty()
    }

    /// The finding is at the cue where the run and the script part.
    pub fn play(&mut self, rehearsal: &Rehearsal) -> Result<(), Finding> {
        let cost = |cue: &Cue| {
            let bytes = cue.stdout.iter().chain(cue.set.values()).map(String::len).sum::<usize>();
            cue.times.unwrap_or(1) as usize * (1 + (bytes >> 10))
        };
        self.played += 1;
        self.cues += rehearsal.script.iter().map(cost).sum::<usize>();
        if self.played > MOST_REHEARSALS || self.cues > MOST_CUES {
            let message = "this is past the limit of 256 rehearsals and 100,000 cues for a runbook";
            return Err(Finding::error("limit", rehearsal.span.clone(), message, "have fewer"));
        }
        let taken = Player::play(&self.record, rehearsal)?;
        self.covered.extend(taken);
        Ok(())
    }

    pub fn route_count(&self) -> usize {
        self.routes().len()
    }

    pub fn uncovered(&self) -> Vec<Uncovered> {
        let is_covered = |route: &Option<Route>, it: &Uncovered| {
            self.covered.contains(&(it.step.clone(), *route))
        };
        self.routes()
            .into_iter()
            .filter(|(route, it)| !is_covered(route, it))
            .map(|(_, it)| it)
            .collect()
    }

    /// Those that the record itself has written, in its blocks too.
    fn routes(&self) -> Vec<(Option<Route>, Uncovered)> {
        let (root, mut all) = (self.record.runbook(), Vec::new());
        for (path, step) in root.written_steps() {
            let routes =
                root.locate(&path).into_iter().flat_map(|(runbook, index)| runbook.routes(index));
            for (route, to) in routes
                .map(|(route, to)| (Some(route), to))
                .chain(step.undo.as_deref().map(|to| (None, to)))
            {
                let word = match (route, &step.action) {
                    (Some(Route::Option(n)), Action::Choose(options)) => options[n].label(),
                    (Some(Route::Next | Route::Option(_)), _) => "next",
                    (Some(Route::Unmet), _) => "on_unmet",
                    (Some(Route::Failure), _) => "on_failure",
                    (None, _) => "undo",
                };
                all.push((
                    route,
                    Uncovered { step: path.clone(), route: word.into(), to: to.into() },
                ));
            }
        }
        all
    }
}
