//! Firing scheduled Runners and triggers, once among all nodes.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use runbooks_record::runner::{Schedule, TriggerKind};
use runbooks_store::{Adopted, Due, Error, Occasion, TriggerOutcome, now};
use tracing::error;

use crate::Service;
use crate::trigger::{Fired, Firing};

const TICK: Duration = Duration::from_millis(500);
/// A fire that is this late has no live node that follows its pattern.
const ABANDONED: SignedDuration = SignedDuration::from_mins(1);
const MOST_MISSES_COUNTED: usize = 10_000;

/// The pattern of each scheduled Runner.
type Patterns = BTreeMap<String, String>;

pub(crate) fn keep(service: &Service) {
    let mut seen = None;
    loop {
        match tick(service, seen.as_ref()) {
            Ok(patterns) => seen = Some(patterns),
            Err(why) => error!(error = %why, "cannot keep the schedules"),
        }
        if !service.rest(TICK) {
            return;
        }
    }
}

/// Nodes get a changed tree at different times. Each acts on a difference from the shared schedule
/// only when it is news to that node, so that one which lags does not undo the change.
fn tick(service: &Service, seen: Option<&Patterns>) -> Result<Patterns, Error> {
    let (registry, store, at) = (service.registry(), service.store(), now().wall);
    let (shared, mut patterns) = (store.schedules()?, Patterns::new());
    let mut changes = Vec::new();
    for (runner, declared) in &registry.runners {
        let Some(schedule) = declared.schedule() else { continue };
        let pattern = format!("{} {}", schedule.cron, schedule.timezone);
        let is_news = seen.and_then(|seen| seen.get(runner)) != Some(&pattern);
        match shared.get(runner) {
            Some(known) if known.pattern == pattern && known.due <= at => {
                // One Runner's trouble must not hold up the others.
                if let Err(why) = fire(service, runner, schedule, known, at) {
                    error!(runner, error = %why, "cannot fire a schedule");
                }
            }
            Some(known) if known.pattern == pattern => {}
            Some(known) if !is_news && at.duration_since(known.due) < ABANDONED => {}
            _ => changes.push((
                runner,
                Some(Adopted { pattern: pattern.clone(), since: at, due: next(schedule, at) }),
            )),
        }
        patterns.insert(runner.clone(), pattern);
    }
    let is_gone = |runner: &&String| {
        // A Runner that this node cannot read may well still have its schedule.
        let is_unread = registry.runners.get(*runner).is_some_and(|it| it.declaration.is_none());
        !patterns.contains_key(*runner)
            && registry.is_whole()
            && seen.map_or(!is_unread, |seen| seen.contains_key(*runner))
    };
    changes.extend(shared.keys().filter(is_gone).map(|runner| (runner, None)));
    if !changes.is_empty() {
        store.change_schedules(&changes)?;
    }
    Ok(patterns)
}

fn next(schedule: &Schedule, after: Timestamp) -> Timestamp {
    schedule.next_after(after).unwrap_or(Timestamp::MAX)
}

/// Fires for the latest time that has come, and records the earlier ones as missed.
fn fire(
    service: &Service,
    runner: &str,
    schedule: &Schedule,
    known: &Adopted,
    at: Timestamp,
) -> Result<(), Error> {
    let (store, firing) = (service.store(), Firing::new(runner, TriggerKind::Schedule, "schedule"));
    let later = std::iter::successors(Some(known.due), |last| schedule.next_after(*last)).skip(1);
    let misses = later.take_while(|due| *due <= at).take(MOST_MISSES_COUNTED).count() as i64;
    let detail = format!("no node was there to fire it, from {} on", known.due);
    let missed = (misses > 0).then(|| firing.note(TriggerOutcome::Missed, &detail));
    let due = Due { runner, schedule: known, next: next(schedule, at) };
    let occasion = Occasion::Due(due, missed.as_ref().map(|note| (note, misses)));
    // One bad night must not end the schedule, so a run that a failure has interrupted does not count.
    let unstarted = match store.unfinished(runner)? {
        Some(run) => {
            Some(firing.note(TriggerOutcome::Skipped, &format!("run {run} has not ended")))
        }
        None => match service.try_to_start(&firing, occasion)? {
            None => return Ok(()),
            // One of those nodes fires it.
            Some(Fired::Elsewhere(pool)) if store.has_node(pool.as_deref(), None)? => return Ok(()),
            Some(Fired::Started(_)) => None,
            Some(fired) => Some(firing.note_of(&fired)),
        },
    };
    if let Some(note) = unstarted {
        if !store.note_trigger(&note, 1, occasion)? {
            return Ok(());
        }
        service.announce(&note, 1);
    }
    missed.iter().for_each(|missed| service.announce(missed, misses));
    Ok(())
}
