//! Taking captures from a command's output, and checking it.

use runbooks_supervisor::*;
use serde_json::{Value, json};

use crate::support::*;

fn read(fields: &str, stdout: &str) -> (Value, Reading) {
    let body =
        format!("steps: [{{id: look, READ, run: [echo], {fields}}}, {{id: done, end: success}}]");
    let order = Driver::of(&body).dispatch("main").unwrap();
    let (captures, reading) =
        order.read(&Output { stdout: Some(stdout.as_bytes()), ..Output::default() });
    (json!(captures.get("it")), reading)
}

#[test]
fn a_capture_is_taken_whole_or_not_at_all() {
    for (spec, stdout, value) in [
        ("type: integer, select: /n", r#"{"n": 4}"#, json!(4)),
        ("type: list, select: /n", r#"{"n": ["a", 1]}"#, json!(["a", "1"])),
        ("type: string, select: /n", r#"{"n": [1]}"#, json!("[1]")),
        ("type: string, select: /n, default: none", r#"{"n": null}"#, json!("none")),
        ("type: list, select: /n", r#"{"n": ["a\nb"]}"#, json!(null)),
        ("type: string, pattern: 'v(\\d+)'", "it is v12\n", json!("12")),
        ("type: string, pattern: 'v(\\d+)', default: '0'", "nothing", json!("0")),
        ("type: list, pattern: 'v(\\d+)', default: []", "v1\nnothing\n", json!(null)),
    ] {
        let (found, reading) = read(&format!("capture: {{it: {{{spec}}}}}"), stdout);
        assert_eq!((reading == Reading::Met, found), (!value.is_null(), value), "{spec}");
    }
}

#[test]
fn an_unmet_check_says_what_was_found() {
    for (expect, stdout, why) in [
        ("stdout: idle", "busy\n", "expected `idle`, got `busy`"),
        ("stdout: idle", "", "expected `idle`, got nothing"),
        ("matches: '^$'", "a\n", "the output does not match `^$`"),
        ("not_matches: '^b$'", "a\r\nb\r\n", "the output matches `^b$`"),
    ] {
        assert_eq!(read(&format!("expect: {{{expect}}}"), stdout).1, Reading::Unmet(why.into()));
    }
}

#[test]
fn the_report_keeps_the_last_words_of_a_command_that_failed() {
    let kept =
        |head: &str, omitted, tail: &str| Kept { head: head.into(), omitted, tail: tail.into() };
    for (code, stderr, tail) in [
        (0, kept("noise", 0, ""), None),
        (1, kept("", 0, ""), None),
        (1, kept("no ", 0, "way\n"), Some("no way")),
        (1, kept("", 9, ""), Some("[9 bytes left out]")),
    ] {
        let mut driver =
            Driver::of("steps: [{id: look, READ, run: [echo]}, {id: done, end: success}]");
        let attempt = driver.dispatch("main").unwrap().attempt;
        let observation = Box::new(Observation { stderr, ..Observation::of(Exit::Code(code)) });
        driver.send(Event::Finished { attempt, observation }).unwrap();
        assert_eq!(driver.run.steps()[0].stderr_tail.as_deref(), tail);
    }
}
