//! The supervisor against a model of the execution contract, on random runbooks and events.
//!
//! The two must agree on whether each event is accepted, and on what is due after it.
//! `RUNBOOKS_TEST_CASES=1000000` runs more cases, and `RUNBOOKS_TEST_SEED` names the first.

mod contract;
mod family;
mod plan;
mod subject;
mod terms;
mod world;

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use runbooks_record::Record;

use self::contract::Model;
use self::plan::Plan;
use self::subject::Subject;
use self::terms::{Due, Move, Time};
use self::world::World;

const CASES: u64 = 1_000;
/// Reading a runbook costs more than running it.
const CASES_PER_RUNBOOK: u64 = 10;
const EVENTS_PER_CASE: usize = 80;

/// A test that never gets somewhere says nothing about it.
const SITUATIONS: &str = "\
    success, failed, escalated, incomplete, on_failure, on_unmet, no route, retried, polled, \
    out of visits, branched, picked, use succeeded, use failed, missing value, \
    approved, retry approved, signed, denied, expired, voided, blocked, \
    second recheck, recheck failed, value changed, empty list, later item, list resumed, \
    in doubt, task in doubt, doubt settled, idempotent unknown, read unknown, read cut off, \
    write refused a program, write cut short, write left processes, §8.6 would repeat, \
    left in flight, aborted in flight, settled after the end, stop resumed, stop overruled, out of turn, nothing is asked, \
    tool refused, tool write unclear, permitted, gated, call denied, approved call made, task finished, \
    task timed out, call in doubt, call settled, \
    §4.1 not allowed, §7.4 another gate, §7.4 another target, §7.6 not yet expired, \
    §7.7 late answer, §7.7 late at dispatch, §7.9 another's key, §7.9 own run, §7.9 unsigned, \
    §7.9 unproven, §8.5 stopped, §9.1 ended, §10.2 not in flight, §10.2 not the next attempt, \
    §10.3 in doubt, §10.4 not an answer to this, §13.3.2 profile too low";

#[derive(Default)]
struct Tally {
    accepted: u64,
    refused: u64,
    /// How many cases came to each situation.
    situations: BTreeMap<&'static str, u64>,
}

/// Tells the story so far if an assertion fails, or the supervisor panics.
struct Trace<'a> {
    seed: u64,
    plan: &'a Plan,
    moves: Vec<(Time, Move, Result<Due, &'static str>)>,
}

impl Drop for Trace<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        eprintln!("{}\npolicy: {}\n", self.plan.texts.join("---\n"), self.plan.policy());
        for (Time { wall, steady }, next, verdict) in &self.moves {
            let steady = steady.map_or("-".into(), |seconds| seconds.to_string());
            match verdict {
                Ok(due) => eprintln!("{wall:>5} {steady:>5}  {next:?}\n{:15}due: {due:?}", ""),
                Err(why) => eprintln!("{wall:>5} {steady:>5}  ({next:?} is refused: {why})"),
            }
        }
        eprintln!("\nto repeat this case: RUNBOOKS_TEST_SEED={} RUNBOOKS_TEST_CASES=1", self.seed);
    }
}

/// The first, and how many.
fn seeds() -> (u64, u64) {
    let setting =
        |name, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    (setting("RUNBOOKS_TEST_SEED", 0), setting("RUNBOOKS_TEST_CASES", CASES))
}

#[test]
fn the_supervisor_agrees_with_the_contract() {
    let (first, cases) = seeds();
    let draw = |seed: u64| Plan::random(&mut Rng::with_seed(!(seed / CASES_PER_RUNBOOK)));
    let (mut tally, mut drawn) = (Tally::default(), draw(first));
    for seed in first..first + cases {
        if seed % CASES_PER_RUNBOOK == 0 {
            drawn = draw(seed);
        }
        compare(seed, &drawn.0, drawn.1.clone(), &mut tally);
    }
    let Tally { accepted, refused, situations } = tally;
    println!("{cases} cases, {accepted} events accepted, {refused} refused: {situations:#?}");
    let missed = Vec::from_iter(SITUATIONS.split(", ").filter(|s| !situations.contains_key(s)));
    assert!(cases < CASES || missed.is_empty(), "no case came to {missed:?}");
}

fn compare(seed: u64, plan: &Plan, record: Arc<Record>, tally: &mut Tally) {
    let mut trace = Trace { seed, plan, moves: Vec::new() };
    let mut world = World::new(plan, Rng::with_seed(seed));
    let (model, subject) = (Model::begin(plan, world.now), Subject::begin(plan, record, world.now));
    assert_eq!(model.is_ok(), subject.is_some(), "the model's preflight, then the supervisor's");
    let (mut model, mut subject) = match model {
        Ok(model) => (model, subject.unwrap()),
        Err(why) => return *tally.situations.entry(why).or_default() += 1,
    };
    let mut outlook = model.outlook();
    assert_eq!(outlook, subject.outlook(world.now), "the model, then the supervisor");
    for _ in 0..EVENTS_PER_CASE {
        let next = world.next(&outlook, model.gates());
        let verdict = model.apply(world.now, next);
        outlook = model.outlook();
        trace.moves.push((world.now, next, verdict.map(|()| outlook.due.clone())));
        let real = subject.apply(world.now, next);
        assert_eq!(verdict.is_ok(), real.is_ok(), "model: {verdict:?}, supervisor: {real:?}");
        assert_eq!(outlook, subject.outlook(world.now), "the model, then the supervisor");
        *if verdict.is_ok() { &mut tally.accepted } else { &mut tally.refused } += 1;
        model.seen.extend(verdict.err());
        if matches!(outlook.due, Due::Nothing { .. }) && verdict.is_err() && world.one_in(2) {
            break;
        }
    }
    subject.assert_replays();
    model.seen.iter().for_each(|seen| *tally.situations.entry(seen).or_default() += 1);
}
