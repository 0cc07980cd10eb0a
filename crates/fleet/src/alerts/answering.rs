//! Acting on the alerts that have been taken in: starting a run for each that fires, and telling its
//! run when it resolves.

use std::time::Duration;

use runbooks_record::Code;
use runbooks_store::{DAY, DueAlert, Error, Note, Occasion, TriggerOutcome, now};
use tracing::error;

use super::firing;
use crate::Service;
use crate::trigger::Fired;

const POLL: Duration = Duration::from_millis(100);
const AFTER_A_FAULT: Duration = Duration::from_secs(2);
/// Few enough to be seen to well before their claim runs out.
const AT_ONCE: usize = 16;
/// Between two tries of an alert whose obstacle may pass. It grows with the alert's age.
const RETRY: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];

/// A node starts no more runs than it has workers to spare for, so a storm is shared among nodes,
/// and an alert that resolves while it waits starts nothing.
pub(crate) fn answer(service: &Service) {
    let some = || {
        let room = service.settings.workers.saturating_sub(service.store().due_here()? as usize);
        let claimed = service.store().claim_alerts(AT_ONCE, room.min(AT_ONCE))?;
        // One alert's trouble must not hold up the rest.
        let answered = Vec::from_iter(claimed.iter().map(|due| answer_one(service, due)));
        answered.into_iter().collect::<Result<(), Error>>().map(|()| claimed.is_empty())
    };
    while !service.is_stopping() {
        match some() {
            Ok(true) => service.work.alerts.answer(POLL),
            Ok(false) => {}
            Err(why) => {
                error!(error = %why, "cannot answer alerts");
                service.rest(AFTER_A_FAULT);
            }
        }
    }
}

fn answer_one(service: &Service, due: &DueAlert) -> Result<(), Error> {
    let (store, firing) = (service.store(), firing(&due.name, Some(&due.alert)));
    let age = now().wall.duration_since(due.changed_at).unsigned_abs();
    let going_on = store.tell_of_alert(due)?;
    let (note, again) = match going_on {
        _ if due.alert.resolved_at.is_some() => (None, None),
        Some(run) => (
            Some(firing.note(TriggerOutcome::Skipped, &format!("its run {run} has not ended"))),
            None,
        ),
        None if age > DAY => (
            Some(firing.note(TriggerOutcome::Missed, "it could not start a run within a day")),
            None,
        ),
        None => match service.try_to_start(&firing, Occasion::Alert(due))? {
            Some(Fired::Started(_)) => return Ok(()),
            None => (None, Some((Duration::ZERO, pool_of(service, &due.name)))),
            Some(fired @ Fired::Cooling(until)) => {
                let (note, left) = (
                    firing.note_of(&fired),
                    until.duration_since(now().wall).try_into().unwrap_or_default(),
                );
                let note = Note { outcome: TriggerOutcome::Waiting, ..note };
                (
                    (!due.is_retry).then_some(note),
                    Some((RETRY[1].min(left), pool_of(service, &due.name))),
                )
            }
            Some(fired) if fired.may_pass() => {
                let mut note = firing.note_of(&fired);
                if !matches!(&fired, Fired::Refused(obstacles) if obstacles.iter().any(|it| it.code != Code::Lock))
                {
                    note.outcome = TriggerOutcome::Waiting;
                }
                note.detail.iter_mut().for_each(|detail| {
                    detail.push_str(". It is tried again while the alert fires")
                });
                (
                    (!due.is_retry).then_some(note),
                    Some(((age / 4).clamp(RETRY[0], RETRY[1]), pool_of(service, &due.name))),
                )
            }
            Some(fired) => (Some(firing.note_of(&fired)), None),
        },
    };
    store.settle_alert(
        due,
        again.as_ref().map(|(delay, pool)| (*delay, pool.as_deref())),
        note.as_ref(),
    )?;
    note.iter().for_each(|note| service.announce(note, 1));
    Ok(())
}

/// The policy may have moved its runbook since the alert came.
fn pool_of(service: &Service, name: &str) -> Option<String> {
    service.policy().ok()?.service.offer(service.declared(name)?.runbook()?)?.pool.clone()
}
