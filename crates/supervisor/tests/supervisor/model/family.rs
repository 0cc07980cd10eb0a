//! The same for waves and undoing: a parent, its children in any interleaving, and the runs that undo them.

mod contract;
mod plan;
mod subject;

use super::CASES;
use super::CASES_PER_RUNBOOK;
use super::seeds;
use contract::Act;
use contract::Fate;
use contract::Model;
use contract::Round;
use fastrand::Rng;
use plan::Plan;
use runbooks_record::Record;
use runbooks_supervisor::State;
use std::collections::BTreeSet;
use std::sync::Arc;
use subject::Family;

const ACTS_PER_CASE: usize = 60;

const SITUATIONS: &str = "\
    success, denied, a later wave, held by max_parallel, failure allowed, too many failed, item retried, \
    item in doubt, doubt settled, crash, item resumed, overruled, no undo in doubt, nothing to undo, \
    point of no return, caution, undo of failed items only, undo in several waves, undo resumed, undo taken over";

#[test]
fn a_family_agrees_with_the_contract() {
    let (first, cases) = seeds();
    let draw = |seed: u64| Plan::random(&mut Rng::with_seed(!(seed / CASES_PER_RUNBOOK)));
    let (mut seen, mut drawn) = (BTreeSet::new(), draw(first));
    for seed in first..first + cases {
        if seed % CASES_PER_RUNBOOK == 0 {
            drawn = draw(seed);
        }
        let mut story = Story(vec![format!(
            "RUNBOOKS_TEST_SEED={seed} RUNBOOKS_TEST_CASES=1\n{}",
            drawn.0.text()
        )]);
        seen.extend(compare(&drawn.0, drawn.1.clone(), &mut Rng::with_seed(seed), &mut story));
    }
    let missed = Vec::from_iter(SITUATIONS.split(", ").filter(|it| !seen.contains(it)));
    assert!(cases < CASES || missed.is_empty(), "no case came to {missed:?}");
}

/// Told if an assertion fails.
struct Story(Vec<String>);

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.join("\n"));
        }
    }
}

fn compare(
    plan: &Plan,
    record: Arc<Record>,
    rng: &mut Rng,
    story: &mut Story,
) -> BTreeSet<&'static str> {
    let (mut model, mut family) = (Model::begin(plan), Family::of(record));
    for _ in 0..ACTS_PER_CASE {
        assert_eq!(model.outlook(), family.outlook(), "the model, then the supervisor");
        family.assert_no_other_item_starts(plan.items);
        let acts = model.acts(rng);
        let Some(act) = rng.choice(acts) else { break };
        story.0.push(format!("{act:?}"));
        model.apply(act);
        family.apply(act);
    }
    family.assert_replays();
    if family.parent.run.state() != State::Running {
        let rounds = model.undoing();
        assert_eq!(rounds.is_some(), family.parent.run.check_undo().is_ok(), "{rounds:?}");
        if let Some(rounds) = rounds {
            undo(family, rounds, rng, story, &mut model.seen);
        }
    }
    model.seen
}

/// Each undo must be the next of its own item, in the round that is due, and succeed exactly once.
fn undo(
    undone: Family,
    mut rounds: Vec<Round>,
    rng: &mut Rng,
    story: &mut Story,
    seen: &mut BTreeSet<&str>,
) {
    story.0.push(format!("to undo: {rounds:?}"));
    let mut family = undone.undo();
    while family.parent.run.state() != State::Ended {
        let outlook = family.outlook();
        let working = outlook.working.iter().map(|(item, _)| {
            Act::Do(*item, if rng.u8(..6) == 0 { Fate::Fails } else { Fate::Works })
        });
        let acts = Vec::from_iter(working.chain(outlook.due.map(Act::Start)));
        let act = rng.choice(acts).or_else(|| rng.bool().then_some(Act::Resume));
        story.0.push(format!("{act:?}"));
        let Some(act) = act else {
            seen.insert("undo taken over");
            family = family.undo();
            continue;
        };
        if let Act::Do(item, fate) = act {
            let due = rounds[0].get_mut(&item).expect("it is not in this round");
            assert_eq!(due[0], family.undo_due(item), "the model, then the supervisor");
            if fate == Fate::Works {
                due.remove(0);
                rounds[0].retain(|_, due| !due.is_empty());
                rounds.retain(|round| !round.is_empty());
            }
        }
        seen.extend((act == Act::Resume).then_some("undo resumed"));
        family.apply(act);
    }
    assert!(rounds.is_empty() && family.parent.run.check_undo().is_err(), "{rounds:?} are left");
    family.assert_replays();
}
