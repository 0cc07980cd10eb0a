//! The wall clock jumps, while a process runs and between processes.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use super::audit::Audit;
use super::fault::set_clock;
use super::on_every_way;
use super::trial::{Trial, Way};
use crate::support::{Invocation, Outcome, wait_for};

pub(super) const DAY: i64 = 24 * 60 * 60;

on_every_way!(
    jumps_harm_no_write_and_no_timely_yes,
    a_jump_expires_a_gate_and_never_extends_it,
    a_late_yes_is_a_no,
    a_resume_cannot_revive_a_gate,
);

/// A day has passed by the time since boot, and the wall clock has been set back as far.
fn set_back_a_day_later<'t>(trial: &'t Trial, line: &str) -> Invocation<'t> {
    let later = format!(r#"exec unshare --map-current-user --time --boottime {DAY} --fork "$@""#);
    trial.command(line).within(&later)
}

#[track_caller]
fn has_expired(trial: &Trial, last: &Outcome) {
    let audit = Audit::latest(trial, last).is("ended");
    assert!(audit.report["reason"].to_string().contains("expired"), "{:#}", audit.report);
    assert_eq!(trial.f.read("log"), "plain\n");
}

/// It also shows that the other tests' gates could have been passed.
fn jumps_harm_no_write_and_no_timely_yes(trial: &Trial) {
    let mut running = trial.start_and_hold("plain");
    set_clock(&trial.f, DAY);
    // Only gives a timeout that went by the wall clock the time to strike.
    sleep(Duration::from_millis(600));
    trial.release("plain");
    let gate = running.gate();
    set_clock(&trial.f, -DAY);
    trial.exposed(&format!("approve {gate} {}", trial.dana)).output().exits(0);
    running.finish().exits(0).took("plain:success gated:success done:success");
    assert_eq!(trial.f.read("log"), "plain\ngated\n");
}

fn a_jump_expires_a_gate_and_never_extends_it(trial: &Trial) {
    for (timeout, jump) in [("1s", -DAY), ("1h", DAY)] {
        set_clock(&trial.f, 0);
        let mut running = trial.start(&format!("--approval-timeout {timeout}"));
        // An agent that is slow to ask may never hear of so short a gate.
        running.next_gate();
        set_clock(&trial.f, jump);
        has_expired(trial, &running.finish().exits(4));
    }
}

/// The run's own process sees no jump, so it is the decision that is judged late.
fn a_late_yes_is_a_no(trial: &Trial) {
    let mut running = trial.start("");
    let approve = format!("approve {} {}", running.gate(), trial.dana);
    set_back_a_day_later(trial, &approve).output().exits(1).says("deadline");
    has_expired(trial, &running.finish().exits(4));
}

fn a_resume_cannot_revive_a_gate(trial: &Trial) {
    for is_set_back in [true, false] {
        let mut running = trial.start("");
        let resume = format!("resume {}", running.gate().run);
        running.signal(Signal::KILL);
        let last = running.finish();
        let resume = match is_set_back {
            true => set_back_a_day_later(trial, &resume),
            false => {
                set_clock(&trial.f, DAY);
                trial.exposed(&resume)
            }
        };
        resume.output().exits(3).says("the run has ended");
        has_expired(trial, &last);
    }
}

#[test]
fn a_jump_back_stretches_no_timeout_and_no_delay() {
    let trial = Trial::new(Way::Run);
    trial.f.runbook(
        "
- {id: hang, risk: read-only, capabilities: [cli:sleep], run: [sleep, 1d], timeout: 500ms,
   retry: {max_attempts: 3, delay: 500ms}, on_failure: gave_up}
- {id: done, end: success}
- {id: gave_up, end: failed}",
    );
    let (mut running, mut jumps) = (trial.start(""), 1..);
    wait_for("the last attempt", || {
        set_clock(&trial.f, -DAY * jumps.next().unwrap());
        running.has_ended()
    });
    running.finish().exits(1).took("hang:failed hang:failed hang:failed gave_up:failed");
}
