//! `report --receipt` and `verify`, on a run with an agent, a signed gate, a crash and a doubt.

mod forgery;
mod markdown;

use serde_json::{Value, json};

use crate::service::{Served, fleet};
use crate::support::{Fixture, Key, Outcome, Postgres, RUN, SOCKET};

const EVENTFUL: &str = "
- {id: look, agent: Look around., risk: read-only, capabilities: [cli:cat]}
- {id: greet, risk: read-only, capabilities: [cli:cat], run: [cat], stdin: hello}
- {id: mark, risk: reversible, requires_approval: true, capabilities: [cli:touch], run: [touch, it]}
- {id: write, risk: reversible, capabilities: [cli:sleep], shell: sleep 60, timeout: 100ms}
- {id: done, end: success}";

/// Leaves the keys of dana, who decides, and of sam, and a file `signers` that lists both.
fn eventful() -> Fixture {
    let f = Fixture::wiping();
    let (dana, _) = (f.enrol("dana"), f.enrol("sam"));
    std::fs::copy(f.home().join("allowed_signers"), f.path("signers")).unwrap();
    f.runbook(EVENTFUL);
    let supervising = f.supervise();
    let call = json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "1",
        "tool_name": "Bash", "tool_input": {"command": "rm victim"}});
    f.write("call", call.to_string());
    f.command(&format!("hook --socket {SOCKET}")).within(r#"exec "$@" <call"#).output().exits(2);
    f.cli(&format!("step --socket {SOCKET}")).exits(0);
    supervising.kill();

    let resume = format!("resume {} --as olive --json", f.latest_id());
    let mut resumed = f.spawn(&resume);
    f.approve(&resumed.gate(), &dana).exits(0);
    resumed.finish().exits(4).reports("/state", "in_doubt");
    f.cli(&format!("resolve {} {dana} --outcome success --reason looked", f.latest_gate()))
        .exits(0);
    f.cli(&resume).exits(0);
    f
}

fn receipt(f: &Fixture, flags: &str) -> Value {
    f.command(&format!("report {} --receipt", f.latest_id())).args(flags).output().exits(0).json()
}

/// From a home that does not exist.
fn verify_bytes(f: &Fixture, file: impl AsRef<[u8]>, flags: &str) -> Outcome {
    f.write("receipt.json", file);
    let verify = f.command("verify receipt.json").args(flags);
    let outcome = verify.env("RUNBOOKS_HOME", f.path("nowhere")).output();
    assert!(!f.has("nowhere"));
    outcome
}

fn verify(f: &Fixture, receipt: &Value, flags: &str) -> Outcome {
    verify_bytes(f, receipt.to_string(), flags)
}

fn entries(receipt: &mut Value) -> &mut Vec<Value> {
    receipt["entries"].as_array_mut().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn a_receipt_says_what_it_proves_however_it_was_saved() {
    let f = eventful();
    let receipt = receipt(&f, "");
    let (hash, head) =
        (text(&receipt["summary"]["content_hash"]), text(&receipt["summary"]["head"]));
    f.cli(&format!("report {}", f.latest_id())).says(hash).says(head);
    verify(&f, &receipt, "")
        .exits(0)
        .says("2 decisions signed as dana")
        .says("only the receipt's own")
        .says("That nobody rewrote the entries");
    let known = format!("--signers signers --expect-hash {hash} --expect-head {head} --json");
    let answer = verify(&f, &receipt, &known).exits(0).reports("/anchored", true);
    let answer = answer.reports("/ended", true).reports("/summary/denied_calls", 1);
    assert_eq!(answer.json()["not_proved"].as_array().unwrap().len(), 1, "{answer}");
    for (flag, place) in [("hash", "summary/content_hash"), ("head", "summary/head")] {
        let wrong = format!("--expect-{flag} {} --json", "0".repeat(64));
        verify(&f, &receipt, &wrong)
            .exits(1)
            .reports("/verified", false)
            .reports("/error/place", place);
    }

    let windows = format!("\u{feff}{receipt:#}\n").replace('\n', "\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(verify_bytes(&f, saved, &known).exits(0).stdout, answer.stdout);
    }
}

#[test]
fn any_entry_changed_dropped_added_or_reordered_fails_at_its_place() {
    let f = eventful();
    let mut genuine = receipt(&f, "");
    verify(&f, &genuine, "").exits(0);
    let last = entries(&mut genuine).len() - 1;
    for n in 0..=last {
        let fails_at = |place: &str, change: &dyn Fn(&mut Vec<Value>)| {
            let mut changed = genuine.clone();
            change(entries(&mut changed));
            verify(&f, &changed, "--json").exits(1).reports("/error/place", place);
        };
        let (here, next) = (format!("entry {n}"), format!("entry {}", n + 1));
        let respace =
            |all: &mut Vec<Value>| all[n]["body"] = format!("{} ", text(&all[n]["body"])).into();
        fails_at(&here, &respace);
        fails_at(if n == last { "summary/head" } else { &next }, &|all| {
            respace(all);
            all[n]["hash"] = forgery::hash(text(&all[n]["body"]));
        });
        fails_at(&here, &|all| all[n]["hash"] = forgery::hash(""));
        fails_at(&here, &|all| all[n]["seq"] = json!(n + 1));
        fails_at(&here, &|all| drop(all.remove(n)));
        fails_at(&here, &|all| all.truncate(n));
        fails_at(&next, &|all| all.insert(n, all[n].clone()));
        if n < last {
            fails_at(&here, &|all| all.swap(n, n + 1));
        }
    }
}

/// Each place in `value`, with something else of the same type to put there.
fn alterations(place: &str, value: &Value) -> Vec<(String, Value)> {
    let other = match value {
        Value::Object(fields) => {
            let within =
                fields.iter().flat_map(|(key, it)| alterations(&format!("{place}/{key}"), it));
            return within.collect();
        }
        Value::Array(items) => {
            let within =
                (0..).zip(items).flat_map(|(n, it)| alterations(&format!("{place}/{n}"), it));
            return within.chain([(place.into(), items[1..].into())]).collect();
        }
        Value::String(_) if place.ends_with("at") => json!("2001-01-01T00:00:00Z"),
        Value::String(word) => json!(format!("{word}x")),
        number => json!(number.as_u64().unwrap() + 1),
    };
    vec![(place.into(), other)]
}

#[test]
fn any_change_to_the_summary_fails() {
    let f = eventful();
    let genuine = receipt(&f, "");
    verify(&f, &genuine, "").exits(0);
    for (pointer, other) in alterations("/summary", &genuine["summary"]) {
        let mut changed = genuine.clone();
        *changed.pointer_mut(&pointer).unwrap() = other;
        let place = match &pointer[1..] {
            "summary/run" => "entry 0".into(),
            "summary/entries" => format!("entry {}", genuine["summary"]["entries"]),
            place => place.into(),
        };
        verify(&f, &changed, "--json").exits(1).reports("/error/place", place);
    }
    for (more, why) in [("outcome", "duplicate field"), ("audited", "unknown field")] {
        let added = format!(r#""summary":{{"{more}":"failed","#);
        verify_bytes(&f, genuine.to_string().replace(r#""summary":{"#, &added), "")
            .exits(1)
            .says(why);
    }
}

#[test]
fn a_run_that_has_not_ended_is_marked() {
    let f = Fixture::wiping();
    f.enrol("dana");
    let mut run = f.spawn(RUN);
    run.gate();
    let waiting = receipt(&f, "");
    verify(&f, &waiting, "").exits(0).says("the run has not ended: waiting at `wipe`");
    verify(&f, &waiting, "--json").reports("/ended", false);
    f.cli(&format!("report {} --format markdown", f.latest_id())).says("**not ended**, waiting");
}

#[test]
fn what_is_not_a_receipt_is_named() {
    let f = Fixture::new();
    for (file, why) in [
        (&b""[..], "line 1, column 0: this is not a whole receipt"),
        (br#"{"run": "a report"}"#, "missing field `receipt`"),
        (br#"{"receipt": 2, "other": []}"#, "upgrade runbooks"),
        (b"\xFF\x00\xFF", "not UTF-8"),
        (&[b'['; 100_000], "not a whole receipt"),
    ] {
        verify_bytes(&f, file, "").exits(1).says(why);
    }
    f.cli("verify absent").exits(1).says("cannot be read");
    std::fs::File::create(f.path("huge")).unwrap().set_len(1 << 30).unwrap();
    f.cli("verify huge").exits(1).says("limit of 256 MiB");
}

#[test]
fn the_service_gives_the_same_files_as_its_journal() {
    let f = fleet();
    let served = Served::start(&f);
    let run = served.trigger("quick");
    served.wait_until(&run, "ended");
    for flags in ["--receipt", "--format markdown --output"] {
        let line = format!("report {} {flags}", &run[..6]);
        let remote = served.remote(&served.token, &line).output().exits(0).says("hello");
        assert_eq!(remote.stdout, f.cli(&line).stdout);
    }
    verify(&f, &receipt(&f, ""), "").exits(0);
}

#[test]
fn a_shared_database_gives_a_receipt_and_a_full_disk_does_not() {
    let (f, postgres) = (Fixture::new(), Postgres::start());
    f.runbook("- {id: done, end: success}");
    let shared = |line: &str| f.command(line).arg("--database").arg(postgres.url());
    let ran = shared(RUN).output().exits(0).json();
    let report = |flags| shared(&format!("report {} {flags}", text(&ran["run"])));
    let sealed = report(format!("--receipt {}", Key::new(&f, "sam"))).output().exits(0);
    verify_bytes(&f, sealed.stdout, "").exits(0).says("sealed as sam");
    report("--format markdown".into()).output().exits(0).says("**success**");
    let full = report("--receipt".into()).within(r#"exec "$@" >/dev/full"#);
    full.output().exits(1).says("cannot write");
}

#[test]
fn a_receipt_past_its_limit_is_refused_with_nothing_printed() {
    let f = Fixture::new();
    // A receipt spells each of these bytes out in six.
    f.write("noise", vec![0x7F; 500_000]);
    f.runbook(
        "
- {id: shout, risk: read-only, capabilities: [cli:cat], shell: 'cat noise; cat noise >&2; exit 1',
   retry: {max_attempts: 18}, on_failure: done}
- {id: done, end: success}",
    );
    f.command(RUN).within(r#"exec "$@" 2>/dev/null"#).output().exits(0);
    let refused = f.cli(&format!("report {} --receipt", f.latest_id())).exits(1);
    assert_eq!(refused.says("past the limit of 100 MiB").stdout, "");
}
