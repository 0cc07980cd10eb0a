//! What waits for a person, a page at a time.

use askama::Template;
use runbooks_store::Waiting;
use runbooks_supervisor::{Question, Run, State};

use super::card::Card;
use super::frame::Frame;
use super::reply::{self, Reply};
use super::visit::Visit;
use crate::fault::Fault;

const CARDS: usize = 10;
/// Each run is replayed to learn whose gate it has, so a page looks at no more than this.
const LOOKED_AT: i64 = 100;

#[derive(Template)]
#[template(path = "gates.html")]
struct Page<'a> {
    frame: &'a Frame<'a>,
    state: State,
    heading: &'static str,
    nothing: &'static str,
    cards: Vec<String>,
    has_others: bool,
    next: Option<String>,
    /// Alerts that have yet to start a run.
    alerts: i64,
    /// Of the runs shown, those that no live node can take.
    stranded: Vec<String>,
}

pub(super) fn waiting(visit: &Visit<'_>) -> Reply {
    let frame = &Frame::new(visit, super::HOME)?;
    list(visit, frame, Waiting::Gates, "Waiting for you", "Nothing is waiting for you.")
}

pub(super) fn in_doubt(visit: &Visit<'_>) -> Reply {
    let frame = &Frame::new(visit, "/console/doubts")?;
    list(
        visit,
        frame,
        Waiting::InDoubt,
        "In doubt",
        "There is no write in doubt for you to settle.",
    )
}

fn list(
    visit: &Visit<'_>,
    frame: &Frame<'_>,
    which: Waiting,
    heading: &'static str,
    nothing: &'static str,
) -> Reply {
    let runs = &visit.service.runs;
    let after = visit.cursor()?.unwrap_or((i64::MIN, ""));
    let queue = runs.store().waiting(which, after, LOOKED_AT + 1)?;
    let state = if which == Waiting::InDoubt { State::InDoubt } else { State::Waiting };
    let (cards, has_others, next, stranded) = Default::default();
    let alerts = runs.store().queued_alerts()?.values().sum();
    let mut page =
        Page { frame, state, heading, nothing, cards, has_others, next, alerts, stranded };
    if !frame.may_approve() && !frame.may_operate() {
        return reply::page(&Page { has_others: !queue.is_empty(), ..page });
    }
    for (looked_at, (due, id)) in (1..).zip(&queue) {
        match runs.find(id) {
            // It has moved on since the query.
            Ok(ledger)
                if ledger
                    .run()
                    .describe()
                    .is_none_or(|_| is_in_doubt(ledger.run()) != (which == Waiting::InDoubt)) => {}
            Ok(ledger) => match Card::of(frame, ledger.run()).filter(Card::is_mine) {
                Some(card) => {
                    page.cards.push(card.render().map_err(Fault::unavailable)?);
                    page.stranded.extend(runs.no_node(ledger.run())?.map(|_| id.clone()));
                }
                None => page.has_others = true,
            },
            // One damaged run must not hide the rest. Its own page names the damage.
            Err(why) if why.is_unreadable() => page.has_others = true,
            Err(error) => return Err(error.into()),
        }
        if page.cards.len() == CARDS || looked_at == LOOKED_AT {
            let is_last = queue.last().is_some_and(|(_, last)| last == id);
            page.next = (!is_last).then(|| format!("{due}.{id}"));
            break;
        }
    }
    reply::page(&page)
}

fn is_in_doubt(run: &Run) -> bool {
    run.open().is_some_and(|gate| matches!(gate.question, Question::Doubt { .. }))
}
