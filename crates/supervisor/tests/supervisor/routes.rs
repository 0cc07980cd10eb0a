use runbooks_supervisor::*;

use crate::support::*;

#[test]
fn no_resolution_buys_another_visit() {
    let mut driver = Driver::of(
        "steps:
  - {id: fix, WRITE, run: [mkdir, a], max_visits: 1}
  - {id: check, READ, run: [echo], on_failure: fix}
  - {id: done, end: success}",
    );
    driver.succeed("");
    driver.execute(Exit::Code(1), "");
    driver.answer(said(Reported::Failed, &[])).unwrap();
    driver.resume().unwrap();
    assert_eq!(driver.standing(), (State::Interrupted, "fix"));
    assert!(!driver.run.can_resume());
}

#[test]
fn a_cycle_that_has_run_out_stops() {
    let mut driver = Driver::of(
        "steps: [{id: again, READ, run: [echo], max_visits: 2, on_failure: again}, {id: done, end: success}]",
    );
    driver.execute(Exit::Code(1), "");
    driver.execute(Exit::Code(1), "");
    assert_eq!(driver.standing(), (State::Interrupted, "again"));
}

#[test]
fn an_error_in_a_condition_takes_no_route_until_a_person_picks_and_resumes() {
    let mut driver = Driver::of(
        "steps:
  - {id: pick, choose: [{when: 1 / 0 > 0, next: act}, {next: done}], on_failure: done}
  - {id: act, WRITE, run: [mkdir, a]}
  - {id: done, end: success}",
    );
    assert_eq!(driver.standing(), (State::Interrupted, "pick"));
    driver.answer(Answer::Pick { option: 0 }).unwrap();
    assert_eq!(driver.standing(), (State::Interrupted, "act"));
    driver.resume().unwrap();
    assert_eq!(driver.succeed(""), "mkdir a");
}

#[test]
fn loops_that_multiply_without_doing_anything_are_stopped() {
    let inner = record("steps: [{id: never, end: failed}]");
    // The limit is met at a different point of the loop if a step comes before it.
    for first in [
        "",
        "- {id: first, choose: [{label: a, when: 'true', next: again}, {label: b, next: again}]}",
    ] {
        let body = format!(
            "steps:
{first}
- {{id: again, use: {{ref: test/case@1.0.0, hash: '{}'}}, retry: {{max_attempts: 10000}},
   max_visits: 6, on_failure: again}}
- {{id: done, end: success}}",
            inner.hash()
        );
        let driver = Driver::running(record_using(&body, Some(&inner)), |_| {});
        assert!(driver.run.reason().unwrap().contains("gone round in circles"));
    }
}
