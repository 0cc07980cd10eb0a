use runbooks_supervisor::*;

use crate::support::*;

fn gathering(step: &str) -> Driver {
    Driver::of(&format!(
        "steps:
  - {{id: each, {step}, for_each: [a, b, c], capture: {{seen: {{type: list}}}}}}
  - {{id: show, READ, run: [echo, '${{{{ steps.each.seen }}}}']}}
  - {{id: done, end: success}}"
    ))
}

#[test]
fn a_resume_goes_on_at_the_first_unfinished_item_behind_a_new_gate() {
    let mut driver = gathering("GATED, run: [rm, '${{ item }}']");
    driver.approve();
    assert_eq!(driver.succeed("1"), "rm a");
    driver.send(Event::Interrupted { cause: Cause::Signal }).unwrap();
    driver.resume().unwrap();
    driver.approve();
    assert_eq!([driver.succeed("2"), driver.succeed("3")], ["rm b", "rm c"]);
    assert_eq!(driver.succeed(""), "echo 1 2 3");
}

#[test]
fn an_item_that_is_tried_again_is_gathered_once() {
    let mut driver =
        gathering("READ, run: [echo], expect: {not_matches: wait}, retry: {max_attempts: 2}");
    for stdout in ["1", "wait", "2", "3"] {
        driver.succeed(stdout);
    }
    assert_eq!(driver.succeed(""), "echo 1 2 3");
}

#[test]
fn settling_an_item_keeps_what_the_others_gave() {
    let mut driver = gathering("WRITE, run: [mkdir, '${{ item }}']");
    driver.succeed("1");
    driver.execute(Exit::Lost, "");
    driver.answer(said(Reported::Success, &[("seen", "2")])).unwrap();
    driver.resume().unwrap();
    assert_eq!(driver.succeed("3"), "mkdir c");
    assert_eq!(driver.succeed(""), "echo 1 2 3");
}

#[test]
fn a_gathered_list_keeps_to_the_limit_of_one_value() {
    let mut driver = gathering("READ, run: [echo]");
    driver.succeed(&"x".repeat(600_000));
    driver.succeed(&"x".repeat(600_000));
    assert!(driver.run.report().reason.unwrap().contains("limit of 1 MiB"));
}

#[test]
fn overruling_a_stop_between_items_skips_none() {
    let mut driver = gathering("WRITE, run: [mkdir, '${{ item }}'], timeout: 1s");
    let attempt = driver.dispatch("main").unwrap().attempt;
    let observation = Box::new(Observation { millis: 1000, ..Observation::of(Exit::Code(0)) });
    driver.send(Event::Finished { attempt, observation }).unwrap();
    driver.answer(said(Reported::Success, &[("seen", "1")])).unwrap();
    driver.resume().unwrap();
    assert_eq!(driver.succeed("2"), "mkdir b");
}

#[test]
fn one_item_cannot_change_the_approved_command_for_the_next() {
    let mut driver = Driver::of(
        "steps:
  - id: each
    <<: {GATED}
    run: [rm, '${{ steps.each.folder }}/${{ item }}']
    for_each: [a, b]
    capture: {folder: {type: string, default: old}}
  - {id: done, end: success}",
    );
    driver.approve();
    assert_eq!(driver.succeed("live"), "rm old/a");
    assert_eq!(driver.standing(), (State::Interrupted, "each"));
    assert!(driver.run.report().reason.unwrap().contains("approval is void"));
}

#[test]
fn a_recheck_that_changes_the_list_voids_the_approval_until_an_item_is_done() {
    let mut driver = Driver::of(
        "steps:
- {id: find, READ, run: [echo], capture: {names: {type: list}}}
- {id: drop, GATED, run: [rm, '${{ item }}'], for_each: '${{ steps.find.names }}', recheck: [find],
   retry: {max_attempts: 2}}
- {id: done, end: success}",
    );
    driver.succeed("a");
    driver.approve();
    driver.succeed("a\nb");
    assert_eq!(driver.standing(), (State::Interrupted, "drop"));
    driver.resume().unwrap();
    driver.approve();
    driver.succeed("a\nb");
    assert_eq!(driver.succeed(""), "rm a");
    driver.execute(Exit::Code(1), "");
    driver.approve();
    driver.succeed("b");
    assert_eq!(driver.succeed(""), "rm b");
}

#[test]
fn a_gathered_list_may_reach_its_limits_but_not_pass_them() {
    let (lines, bytes) = (|count| "a\n".repeat(count), |count| "a".repeat(count));
    for (first, second, state) in [
        (lines(9998), lines(2), State::Ended),
        (lines(9998), lines(4), State::Interrupted),
        (bytes(1 << 19), bytes(1 << 19), State::Ended),
    ] {
        let mut driver = Driver::of(
            "steps:
- {id: look, READ, run: [echo, '${{ item }}'], for_each: [a, b], capture: {all: {type: list}}}
- {id: done, end: success}",
        );
        driver.succeed(&first);
        driver.succeed(&second);
        assert_eq!(driver.run.state(), state);
    }
}
