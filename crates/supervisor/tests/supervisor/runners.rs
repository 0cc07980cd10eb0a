//! A Runner's run: its budgets, its agent's shifts, and when it needs a worker.

use std::sync::Arc;

use runbooks_record::Digest;
use runbooks_record::runner::{Bundle, SandboxProfile, TriggerKind};
use runbooks_supervisor::report::Verdict;
use runbooks_supervisor::*;
use serde_json::{Value, json};

use crate::agents::shell;
use crate::approvals::DROP;
use crate::support::*;

const TASKS: &str = "steps:
- {id: first, agent: Make it., WRITE, timeout: 100s}
- {id: second, agent: Make another., WRITE, timeout: 100s}
- {id: done, end: success}";

fn runner(body: &str, budget: Value) -> Driver {
    let runner = json!({
        "name": "maker", "description": "Makes things.", "trigger": "manual", "model": "any",
        "sandboxProfile": "qa-no-egress", "owners": ["dana"], "budget": budget,
    });
    Driver::adjusted(body, |start| {
        start.mode =
            Mode { proposer: Proposer::Runner, runs_in: RunsIn::Sandbox, owner: Owner::Service };
        start.confinement.sandbox = Some("namespaces".into());
        start.trigger = Some(Triggered { kind: TriggerKind::Manual, payload: None });
        start.runner = Some(Arc::new(Bundle {
            reviews: Vec::new(),
            runner: serde_json::from_value(runner).unwrap(),
            skills: Vec::new(),
            systems: Vec::new(),
            sandbox: SandboxProfile::built_in(),
            hash: Digest::of("maker"),
        }));
    })
}

impl Driver {
    pub(crate) fn at(&mut self, seconds: u32) -> &mut Self {
        self.now = moment(seconds.into(), Some(seconds.into()));
        self
    }

    fn seconds_left(&self) -> Option<u64> {
        self.run.task_deadline().map(|deadline| deadline.remaining(self.now).as_secs())
    }
}

#[test]
fn the_model_may_spend_what_the_tightest_budget_leaves() {
    let spent = |what: &str| Err(format!("the budget of {what} is spent"));
    for (budget, left) in [
        (json!({}), Ok(u64::MAX)),
        (json!({"tokens": 50, "turns": 3}), Ok(30)),
        (json!({"tokens": 50, "tokensPerDay": 105}), Ok(5)),
        (json!({"tokens": 20}), spent("20 tokens")),
        (json!({"tokensPerDay": 100}), spent("100 tokens a day")),
        (json!({"turns": 2}), spent("2 turns")),
    ] {
        let mut driver = runner(TASKS, budget.clone());
        let turn = Usage {
            cost: None,
            turns: 1,
            input_tokens: 1,
            output_tokens: 2,
            cache_read_tokens: 3,
            cache_write_tokens: 4,
        };
        driver.send(Event::ModelUsed(turn)).unwrap();
        driver.send(Event::ModelUsed(turn)).unwrap();
        assert_eq!(
            (
                driver.run.usage().tokens(),
                driver
                    .run
                    .allowance(Spending { tokens: 100, ..Spending::default() })
                    .map(|left| left.tokens)
            ),
            (20, left),
            "{budget}"
        );
    }
}

#[test]
fn an_agents_time_counts_from_its_shift_and_against_the_whole_run() {
    let mut driver = runner(TASKS, json!({"duration": "120s"}));
    assert_eq!((driver.seconds_left(), driver.run.is_in_flight()), (None, false));
    driver.at(1000).send(Event::HandedOver).unwrap();
    assert_eq!((driver.seconds_left(), driver.run.is_in_flight()), (Some(100), true));
    assert_eq!(driver.send(Event::HandedOver), Err(Refusal::OutOfTurn));
    driver.at(1070).complete().unwrap();
    driver.at(2000).send(Event::HandedOver).unwrap();
    assert_eq!(driver.seconds_left(), Some(50));
    assert_eq!((driver.run.task(), driver.run.task_number()), (Some("Make another."), Some(1)));
    assert_eq!(driver.at(2049).send(Event::Expired), Err(Refusal::OutOfTurn));
    driver.at(2050).send(Event::Expired).unwrap();
    assert_eq!((driver.run.task_number(), driver.run.is_in_flight()), (None, false));
    assert_eq!(driver.run.reason().unwrap(), "`second` stopped the run: it timed out");
}

#[test]
fn only_a_write_with_no_known_outcome_leaves_a_runner_in_doubt() {
    for (call, outcome, state) in [
        ("mkdir a", None, State::InDoubt),
        ("mkdir a", Some(CallOutcome::Done), State::Interrupted),
        ("mkdir a", Some(CallOutcome::Failed), State::Interrupted),
        ("true", None, State::Interrupted),
    ] {
        let mut driver = runner(TASKS, json!({}));
        driver.send(Event::HandedOver).unwrap();
        assert_eq!(driver.propose(call), Verdict::Permitted);
        outcome.into_iter().for_each(|outcome| driver.end_call(call, outcome));
        driver.send(Event::Interrupted { cause: Cause::ExecutorLost }).unwrap();
        assert_eq!((driver.run.state(), driver.run.holds_lock()), (state, call != "true"));
    }
}

#[test]
fn a_permit_is_for_the_very_command_that_was_judged_in_this_attempt() {
    let mut driver = runner(TASKS, json!({}));
    driver.send(Event::HandedOver).unwrap();
    let [other, own, late] = [(); 3].map(|()| driver.at(30).permit("mkdir a"));
    assert!(driver.run.redeem(other, "mkdir b").is_none());
    let order = driver.run.redeem(own, "mkdir a").unwrap().spend();
    assert_eq!((order.call.command.to_string(), order.timeout.as_secs()), ("mkdir a".into(), 70));
    driver.complete().unwrap();
    driver.send(Event::HandedOver).unwrap();
    assert!(driver.run.redeem(late, "mkdir a").is_none());
    assert_eq!(driver.propose_in(Tool::Own { text: "ls".into() }, "main"), Verdict::Permitted);
    assert_eq!(driver.propose_in(shell("ls"), "main"), Verdict::Denied);
}

#[test]
fn a_run_needs_a_worker_unless_it_waits_for_a_person() {
    let second = |seconds| Some(moment(seconds, None).wall);
    assert_eq!(Driver::of(DROP).run.wake_at(), None, "the service did not start it");
    let mut driver =
        runner(&DROP.replace("max_attempts: 2", "max_attempts: 2, delay: 9s"), json!({}));
    assert_eq!(driver.run.wake_at(), second(0));
    driver.open_gate();
    assert_eq!(driver.run.wake_at(), None);
    driver.answer(Answer::Approve).unwrap();
    driver.at(5).execute(Exit::Code(1), "");
    assert_eq!(driver.run.wake_at(), second(14));
    driver.at(14).approve();
    driver.execute(Exit::Lost, "");
    assert_eq!(driver.run.wake_at(), None);
}

#[test]
fn a_run_that_keeps_killing_its_node_is_left_alone() {
    let mut driver = runner(DROP, json!({}));
    for takeovers in 0..=20 {
        driver.send(Event::Interrupted { cause: Cause::ExecutorLost }).unwrap();
        assert_eq!(driver.run.wake_at().is_some(), takeovers < 20);
        driver.resume().unwrap();
    }
    assert!(driver.run.wake_at().is_some());
}

#[test]
fn an_agent_whose_call_is_at_a_gate_still_needs_its_worker() {
    let mut driver =
        runner("steps: [{id: a, agent: Clean., GATED}, {id: b, end: success}]", json!({}));
    driver.send(Event::HandedOver).unwrap();
    assert_eq!(driver.propose("rm stale"), Verdict::Gated);
    driver.open_gate();
    assert_eq!(driver.run.wake_at(), Some(driver.now.wall));
}
