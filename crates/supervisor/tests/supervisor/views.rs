//! What a driver and an operator are told about a run.

use runbooks_supervisor::*;
use serde_json::json;

use crate::support::*;

const LIST: &str = "params: {name: {type: string, default: logs}}
steps:
- {id: look, READ, title: 'Look at ${{ params.name }}', run: [echo]}
- {id: drop, GATED, run: [rm, '${{ item }}'], for_each: [a, b, c], recheck: [look],
   retry: {max_attempts: 3}, timeout: 10s}
- {id: done, end: success}";

fn progress(run: &Run) -> String {
    let calls = Vec::from_iter(run.calls().map(|call| call.command.to_string()));
    let (arrivals, failures, items) = (run.arrivals(), run.failures(), run.item_count());
    format!("{arrivals} {failures} {items:?} {} {calls:?}", run.is_mid_attempt())
}

#[test]
fn progress_through_a_list_can_be_followed() {
    let mut driver = Driver::of(LIST);
    assert_eq!(progress(&driver.run), r#"1 0 None false ["echo"]"#);
    assert_eq!(driver.run.prose("for ${{ params.name }}"), "for logs");
    driver.succeed("quiet");
    driver.open_gate();
    let shown = json!(driver.run.open());
    assert_eq!(shown["evidence"], json!([{"step": "look", "title": "Look at logs", "output": ""}]));
    assert_eq!(shown["work"], json!(driver.run.work()));
    driver.answer(Answer::Approve).unwrap();
    driver.succeed("");
    driver.succeed("");
    assert_eq!(progress(&driver.run), r#"2 0 Some(3) true ["rm b", "rm c"]"#);
    driver.execute(Exit::Code(1), "");
    assert_eq!(progress(&driver.run), r#"2 1 Some(3) false ["rm b", "rm c"]"#);
    assert_eq!(json!(driver.run.steps()[2].items), json!({"done": 1, "total": 3}));
    let rechecks = Vec::from_iter(driver.run.steps().iter().map(|step| step.recheck));
    assert_eq!(rechecks, [false, true, false]);
}

#[test]
fn the_items_of_a_list_share_its_time_and_its_room_for_output() {
    let mut driver = Driver::of(LIST);
    driver.succeed("");
    driver.approve();
    driver.succeed("");
    for (seconds, keep, millis) in [(10, 524_288, 4000), (6, 524_284, 6000)] {
        let order = driver.dispatch("main").unwrap();
        assert_eq!((order.timeout.as_secs(), order.keep), (seconds, keep));
        let kept = |head: &str| Kept { head: head.into(), ..Kept::default() };
        let (stdout, stderr) = (kept("12345"), kept("678"));
        let seen = Observation { millis, stdout, stderr, ..Observation::of(Exit::Code(0)) };
        driver.send(Event::Finished { attempt: order.attempt, observation: seen.into() }).unwrap();
    }
    assert_eq!(driver.run.steps()[2].detail.as_deref(), Some("it timed out between items"));
}

#[test]
fn an_incomplete_run_says_why_and_whether_it_can_go_on() {
    let mut driver =
        Driver::of("steps: [{id: make, WRITE, run: [mkdir, a]}, {id: done, end: success}]");
    let said_of = |run: &Run| {
        let flags = (run.can_resume(), run.is_interrupted(), run.is_in_flight(), run.is_aborting());
        format!("{flags:?} {}", run.reason().unwrap_or_default())
    };
    let mut story = vec![said_of(&driver.run)];
    driver.send(Event::Interrupted { cause: Cause::HangUp }).unwrap();
    story.push(said_of(&driver.run));
    driver.resume().unwrap();
    driver.execute(Exit::Code(3), "");
    story.push(said_of(&driver.run));
    driver.resume().unwrap();
    driver.execute(Exit::TimedOut, "");
    story.push(said_of(&driver.run));
    assert_eq!(json!(driver.run.open())["work"], json!({"run": ["mkdir", "a"]}));
    driver.answer(said(Reported::Failed, &[])).unwrap();
    driver.answer(said(Reported::Success, &[])).unwrap();
    story.push(said_of(&driver.run));
    assert_eq!(
        story,
        [
            "(false, false, false, false) ",
            "(true, true, false, false) the run was interrupted: its terminal hung up",
            "(true, false, false, false) `make` stopped the run: it exited with code 3",
            "(false, false, false, false) `make` is in doubt: it timed out",
            "(true, true, false, false) a person has settled the last step, and the run waits to be resumed",
        ]
    );
    let words = Vec::from_iter(driver.run.report().resolutions.into_iter().map(|r| r.outcome));
    assert_eq!(words, ["failed", "success"]);
}

#[test]
fn an_abort_waits_for_the_command_in_flight() {
    let mut driver = Driver::of(LIST);
    let order = driver.dispatch("main").unwrap();
    driver.send(Event::Aborted { by: "olga".into(), reason: Some("wrong host".into()) }).unwrap();
    assert!(driver.run.is_in_flight() && driver.run.is_aborting());
    assert_eq!(driver.run.report().ended_at, None);
    driver.now = moment(7, Some(7));
    driver.send(finished(&order, Exit::Stopped, "")).unwrap();
    let (run, then) = (&driver.run, driver.now.wall);
    assert_eq!(run.reason().unwrap(), "olga aborted the run: wrong host");
    assert_eq!((run.started_at(), run.changed_at()), (moment(0, None).wall, then));
    assert_eq!(run.report().ended_at, Some(then));
}
