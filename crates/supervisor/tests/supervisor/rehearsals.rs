//! Playing a script through the supervisor.

use runbooks_record::rehearsal::{Rehearsal, Rehearsals};
use runbooks_supervisor::rehearse::Stage;

use crate::support::record;

const END: &str = "{id: done, end: success}, {id: bad, end: failed}";
const LOOK: &str = "{id: a, READ, run: [echo, hi], stdin: fed, env: {MODE: dry}}";
const CHECK: &str = "{id: a, READ, run: [echo], expect: {matches: up}, on_unmet: bad, next: done}";
const MAKE: &str = "{id: a, WRITE, run: [mkdir, x], on_failure: bad}";
const DROP: &str = "{id: a, GATED, run: [rm, x], on_failure: bad}";
const TASK: &str = "{id: a, manual: Do it., on_failure: bad}";
const PICK: &str = "{id: a, choose: [{label: left, next: done}, {label: right, next: bad}]}";

fn stage(steps: &str) -> Stage {
    let end = if steps.contains("bad") { END } else { "{id: done, end: success}" };
    let params = "params: {n: {type: integer, default: 1}}";
    Stage::new(record(&format!("{params}\nsteps: [{steps}, {end}]")))
}

fn rehearsal(script: &str, rest: &str) -> Rehearsal {
    let text =
        format!("schema: 1\nrehearsals: [{{name: it, script: [{script}], outcome: {rest}}}]");
    Rehearsals::read(text.as_bytes()).value.unwrap().rehearsals.remove(0)
}

#[test]
fn each_cue_takes_the_run_where_the_real_event_would() {
    let poll =
        "{id: a, READ, run: [echo], expect: {stdout: up}, retry: {max_attempts: 3, delay: 1h}}";
    let odd = "{id: a, READ, run: [echo], expect: {exit: [1, 2]}, on_failure: bad}";
    let quiet = "{id: a, READ, run: [echo], expect: {not_matches: x}, on_unmet: bad}";
    let bare = "{id: a, WRITE, run: [mkdir, '${{ run.dir }}/x']}";
    let timed = "{id: a, manual: Do it., timeout: 1m}";
    let named = "{id: a, READ, run: [echo], capture: {n: {type: integer, from: stdout}}},
        {id: b, READ, run: [echo, '${{ steps.a.n }}']}";
    for (steps, script, outcome) in [
        (LOOK, "{step: a}", "success, at: done"),
        (LOOK, "{step: a, command: echo hi}", "success"),
        (LOOK, "{step: a, command: fed}", "success"),
        (LOOK, "{step: a, command: MODE=dry}", "success"),
        (LOOK, "{step: a, exit: 3}", "incomplete, at: a"),
        (LOOK, "{step: a, exit: 3}, {step: a, outcome: resume}, {step: a}", "success"),
        (LOOK, "{step: a, exit: 3}, {step: a, outcome: success}", "success"),
        (CHECK, "{step: a, stdout: up}", "success"),
        (CHECK, "{step: a, stdout: down}", "failed"),
        (CHECK, "{step: a, outcome: unmet}", "failed"),
        (CHECK, "{step: a, outcome: success}", "success"),
        (quiet, "{step: a, outcome: unmet}", "failed"),
        (poll, "{step: a, outcome: unmet, times: 2}, {step: a, stdout: up}", "success"),
        (odd, "{step: a}", "success"),
        (odd, "{step: a, outcome: failed}", "failed"),
        (named, "{step: a, set: {n: '7'}}, {step: b, command: echo 7}", "success"),
        (MAKE, "{step: a, outcome: failed}", "failed"),
        (MAKE, "{step: a, outcome: unknown}", "incomplete"),
        (MAKE, "{step: a, outcome: unknown}, {step: a, outcome: failed}", "failed"),
        (DROP, "{step: a, gate: approve, command: rm x}, {step: a}", "success"),
        (DROP, "{step: a, gate: deny, times: 1}", "incomplete"),
        (bare, "{step: a, command: mkdir /rehearsal/x}", "success"),
        (bare, "{step: a, outcome: unknown}, {step: a, outcome: failed}, {step: a}", "success"),
        (DROP, "{step: a, gate: expire}", "incomplete"),
        (TASK, "{step: a}", "success"),
        (TASK, "{step: a, outcome: failed}", "failed"),
        (timed, "{step: a, outcome: unknown}", "incomplete"),
        (PICK, "{step: a, choose: left}", "success"),
        (PICK, "{step: a, choose: right}", "failed"),
        (LOOK, "", "refused, params: {n: many}"),
    ] {
        let played = stage(steps).play(&rehearsal(script, outcome));
        assert_eq!(played.map_err(|finding| finding.message), Ok(()), "{script} for {steps}");
    }
}

#[test]
fn a_script_that_parts_from_the_run_says_where() {
    let again = "{id: a, READ, run: [echo]}, {id: b, GATED, run: [rm, x], recheck: [a]}";
    let stopped = "{step: a, exit: 1}";
    for (steps, script, outcome, message) in [
        (LOOK, "{step: b}", "success", "for `b`, but at `a` the run wants the command's result"),
        (LOOK, "{step: a, gate: approve}", "success", "wants the command's result"),
        (LOOK, "{step: a, choose: left}", "success", "wants the command's result"),
        (LOOK, "{step: a}, {step: done}", "success", "the run is over"),
        (LOOK, "", "success", "the script ends, but at `a`"),
        (LOOK, "{step: a}", "failed", "is success at `done`, and not failed"),
        (LOOK, "{step: a}", "success, at: a", "and not success at `a`"),
        (LOOK, "{step: a, command: bye}", "success", "`bye` is not in `echo hi fed MODE=dry`"),
        (LOOK, "{step: a, outcome: resume}", "success", "the run has not stopped"),
        (LOOK, "{step: a, outcome: unmet}", "success", "`a` has no check on its output"),
        (LOOK, "{step: a, set: {n: '1'}}", "success", "`a` captures no `n`"),
        (
            LOOK,
            &format!("{stopped}, {{step: a}}"),
            "success",
            "stopped, and waits for an `outcome`",
        ),
        (LOOK, &format!("{stopped}, {{step: a, outcome: success, exit: 0}}"), "success", "stopped"),
        (
            CHECK,
            "{step: a, stdout: up, outcome: success}",
            "success",
            "own checks give the outcome",
        ),
        (DROP, "{step: a}", "success", "waits for `gate`"),
        (DROP, "{step: a, gate: approve, exit: 0}", "success", "in a cue of its own"),
        (DROP, "{step: a, gate: approve, command: rm y}", "success", "`rm y` is not in `rm x`"),
        (again, "{step: a}, {step: b, gate: approve}", "success", "at `a` the run checks again"),
        (TASK, "{step: a, stdout: x}", "success", "waits for a task's `outcome`"),
        (TASK, "{step: a, outcome: unknown}", "success", "`unknown` cannot be said here"),
        (PICK, "{step: a, exit: 0}", "success", "waits for `choose`"),
        (PICK, "{step: a, choose: up}", "success", "`up`"),
        (LOOK, "", "success, params: {n: many}", "`n`"),
        (LOOK, "{step: a}", "refused, params: {n: many}", "`n`"),
        (LOOK, "", "refused, params: {misspelt: '1'}", "`misspelt`"),
    ] {
        let found = stage(steps).play(&rehearsal(script, outcome)).map_err(|it| it.message);
        assert!(found.as_ref().is_err_and(|it| it.contains(message)), "{script}: {found:?}");
    }
}

#[test]
fn only_rehearsals_that_pass_and_take_every_route_are_proof() {
    let left = |stage: &Stage| Vec::from_iter(stage.uncovered().into_iter().map(|it| it.route));
    assert_eq!(left(&stage(PICK)), ["left", "right"]);
    assert_eq!(left(&stage(MAKE)), ["next", "on_failure"]);
    let (up, down) =
        (rehearsal("{step: a, stdout: up}", "success"), rehearsal("{step: a}", "failed"));
    let mut stage = stage(CHECK);
    stage.play(&up).unwrap();
    assert_eq!((stage.route_count(), left(&stage)), (2, vec!["on_unmet".into()]));

    let checked = record(&format!("steps: [{CHECK}, {END}]"));
    assert!(Stage::prove(&checked, &[up.clone(), down.clone()]));
    assert!(!Stage::prove(&checked, std::slice::from_ref(&up)));
    assert!(!Stage::prove(&checked, &[up, down, rehearsal("", "success")]));
    assert!(!Stage::prove(&record("steps: [{id: done, end: success}]"), &[]));
}

#[test]
fn the_limits_count_all_of_a_runbooks_rehearsals_and_their_output() {
    let code = |stage: &mut Stage, it: &Rehearsal| stage.play(it).unwrap_err().code.to_string();
    let (mut many, one) = (stage(LOOK), rehearsal("{step: a}", "success"));
    (0..256).for_each(|_| many.play(&one).unwrap());
    assert_eq!(code(&mut many, &one), "limit");

    // Its cue is for the wrong step, so it is counted and then fails at once.
    let half = format!("{{step: b, times: 10000, stdout: {}}}", "x".repeat(4 << 10));
    let (mut long, half) = (stage(LOOK), rehearsal(&half, "success"));
    assert_eq!([code(&mut long, &half), code(&mut long, &half)], ["rehearsal"; 2]);
    assert_eq!(code(&mut long, &one), "limit");
}
