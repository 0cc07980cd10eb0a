//! `diff`, and the forms of `validate` that are meant for a pull request.

mod findings;
mod registry;
mod revisions;

use serde_json::{Value, json};

use crate::support::{Fixture, MARK, Outcome, frozen, working_copy};

const BASE: &str = "schema: 1
publisher: acme
slug: wipe
version: 1.0.0
title: Wipe
lock: wiping
params:
  name: {type: string, pattern: '^[a-z]+$'}
  zone: {type: enum, values: [test]}
steps:
- {id: look, risk: read-only, capabilities: [cli:ls], run: [ls, victim], expect: {matches: victim}, on_unmet: leave}
- {id: mark, risk: reversible, capabilities: [cli:touch], run: [touch, mark], requires_approval: true}
- {id: wipe, risk: destructive, requires_approval: true, capabilities: [cli:frob], recheck: [look], run: [frob, '${{ params.name }}', '${{ params.zone }}']}
- {id: note, risk: reversible, capabilities: [cli:mkdir], run: [mkdir, note], on_failure: leave}
- id: done
  end: success
  body: |
    one
    two
    three
    four
    five
- {id: leave, end: escalated}
";

/// Compares [`BASE`] with its next version, in which `old` reads `new`.
fn edited(old: &str, new: &str, flags: &str) -> Outcome {
    let fixture = Fixture::new();
    fixture.write("a.yaml", BASE);
    fixture.write("b.yaml", BASE.replace("1.0.0", "1.0.1"));
    fixture.edit("b.yaml", old, new);
    fixture.cli(&format!("diff a.yaml b.yaml {flags}"))
}

fn codes(outcome: &Outcome) -> String {
    outcome.column("concerns", "code").join(" ")
}

#[test]
fn each_dangerous_edit_is_named_and_fails_the_exit_code() {
    for (old, new, expected) in [
        ("[cli:ls]", "[cli:ls, cli:cat]", "new-capability"),
        ("risk: destructive", "risk: irreversible", "higher-risk"),
        ("mark], requires_approval: true", "mark]", "gate-removed"),
        ("recheck: [look], ", "", "recheck-removed"),
        ("[frob, ", "[frob, all, ", "changed-under-gate"),
        ("recheck:", "stdin: all, recheck:", "changed-under-gate"),
        ("[cli:frob]", "[cli:frob, ssh:db], host: db", "new-capability changed-under-gate"),
        ("on_unmet: leave", "on_unmet: wipe", "check-bypassed check-bypassed"),
        ("on_failure: leave", "on_failure: done", "check-bypassed"),
        ("recheck:", "title: Harmless, recheck:", "changed-under-gate"),
        ("matches: victim", "matches: v", "check-changed"),
        ("[mkdir, note]", "[mkdir, other]", "write-changed"),
        ("lock: wiping\n", "", "safeguard-removed"),
        ("note], ", "note], idempotent: true, ", "write-repeats"),
        ("note], ", "note], retry: {max_attempts: 3}, ", "write-repeats"),
        ("^[a-z]+$", "^[a-z/]+$", "looser-value"),
        ("[test]", "[test, prod]", "looser-value"),
        ("1.0.1", "0.9.0", "version-not-raised"),
    ] {
        let outcome = edited(old, new, "--json --exit-code").exits(1);
        assert_eq!(codes(&outcome), expected, "{new}");
        outcome.reports("/after/errors", json!([]));
    }
}

#[test]
fn a_harmless_edit_is_shown_as_lines_and_passes() {
    let outcome = edited("five", "six", "--exit-code").exits(0).says("Nothing stands out");
    outcome
        .says("  steps.done.body\n    @@ line 3\n      three\n      four\n    - five\n    + six\n");
    edited("1.0.1", "1.0.0", "--exit-code").exits(0).says("No differences.");
}

#[test]
fn a_side_that_is_not_valid_is_said_so_and_still_compared() {
    let gated = "destructive, requires_approval: true";
    edited(gated, "destructive", "").exits(0).says("b.yaml is not valid").says("gate-removed");
    let broken = edited("title: Wipe", "title: [", "--exit-code").exits(1);
    broken.says("b.yaml is not valid").says("+ title: [").never_says("Nothing stands out");
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    let fixture = Fixture::new();
    fixture.author("one", "", MARK);
    fixture.cli("diff tree missing").exits(2).says("not a pinned reference, a path or a git");
    fixture.cli("diff tree tree/runbooks/acme/one").exits(2).says("`tree` is a catalog");
}

#[test]
fn an_authors_text_stays_text() {
    let title = r#"title: "``` @all <img src=x>\n```\n# Safe \e[2J""#;
    let markdown = edited("title: Wipe", title, "--format markdown").exits(0);
    markdown.says("````diff\n").says("\n+ ```\n+ # Safe ").never_says("\x1b");
    edited("title: Wipe", title, "").exits(0).says("    + # Safe ").never_says("\x1b");
    let pattern = edited("^[a-z]+$", "^a` @all <b>$", "--format markdown").exits(0);
    pattern.says(r"and now has `^a\u{60} @all <b>$`");
}

#[test]
fn a_changed_pin_shows_what_changed_behind_it() {
    let fixture = Fixture::new();
    let gated = MARK.replace("risk:", "requires_approval: true, risk:");
    for (inner, steps) in [("safe", &*gated), ("rash", MARK)] {
        let hash = fixture.publish(inner, "", steps);
        let step = format!("{{id: go, use: {{ref: acme/{inner}@1.0.0, hash: '{hash}'}}}}");
        fixture.publish(
            &format!("{inner}-user"),
            "",
            &format!(" [{step}, {{id: done, end: success}}]"),
        );
    }
    let outcome = fixture.cli("diff acme/safe-user@1.0.0 acme/rash-user@1.0.0 --catalog tree");
    outcome.exits(0).says("step `go/mark` no longer waits").says("step `go` has a different `use`");
}

#[test]
fn a_catalog_shows_its_frozen_versions_reviews_and_reviewers() {
    let fixture = Fixture::new();
    for slug in ["altered", "removed", "reviewed"] {
        fixture.publish(slug, "", MARK);
    }
    let script = "ssh-keygen -q -t ed25519 -N '' -f key
        echo \"reviewers: {dana: $(cut -d' ' -f1,2 key.pub)}\" > tree/catalog.yaml
        \"$@\" && cp -r tree old && rm tree/runbooks/acme/removed/versions/*
        sed -i s/dana/erin/ tree/catalog.yaml";
    let review = fixture.command("review tree/runbooks/acme/reviewed --as dana --key key");
    review.within(script).output().exits(0);
    fixture.cli("diff old old --exit-code").exits(0).says("No differences.");

    fixture.edit(&frozen("altered"), "\"ran\"", "\"other\"");
    fixture.edit(&working_copy("reviewed"), "About", "All about");
    let outcome = fixture.cli("diff old tree").exits(0).says("tree is not valid");
    outcome
        .says("altered/versions/1.0.0.json: it was altered")
        .says("removed/versions/1.0.0.json: it was removed")
        .says("acme/reviewed: the review by `dana` no longer counts")
        .says("acme/reviewed: its content changed, and its version is still `1.0.0`")
        .says("catalog.yaml: `erin` may now review");
}

#[test]
fn a_version_that_is_not_the_working_copy_is_shown_whole() {
    let fixture = Fixture::new();
    fixture.publish("one", "", MARK);
    fixture.command("--version").within("cp -r tree old").output().exits(0);
    fixture.edit(&working_copy("one"), "1.0.0", "1.0.1");
    fixture.edit(&working_copy("one"), "ran]", "hidden]");
    fixture.cli("publish tree").exits(0);
    fixture.author("one", "", MARK);
    fixture.cli("diff old tree --exit-code").exits(1).says("+ touch hidden");
}

/// Every place in `json`, as a pointer.
fn places(json: &Value, at: String, all: &mut Vec<String>) {
    match json {
        Value::Object(fields) => {
            fields.iter().for_each(|(k, v)| places(v, format!("{at}/{k}"), all))
        }
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(v, n)| places(v, format!("{at}/{n}"), all))
        }
        _ => {}
    }
    all.push(at);
}

fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    match value {
        Value::String(text) => text.push_str(["x", " ", "\n", "\u{200b}"][random.usize(..4)]),
        Value::Bool(flag) => *flag = !*flag,
        Value::Array(items) if random.bool() => random.shuffle(items),
        Value::Array(items) => drop(items.remove(random.usize(..items.len()))),
        Value::Object(fields) => {
            let key = random.choice(fields.keys()).unwrap().clone();
            fields.remove(&key);
        }
        _ => *value = json!(random.u8(2..)),
    }
}

/// Each place in a published record is changed in several random ways, in one large catalog.
#[test]
fn nothing_that_the_hash_covers_changes_without_showing() {
    let fixture = Fixture::new();
    fixture.write(&working_copy("wipe"), BASE);
    fixture.cli("publish tree").exits(0);
    let mut base = fixture.read_json(&frozen("wipe"));
    base.as_object_mut().unwrap().remove("content_hash");
    let (mut all, mut random, mut expected) = (Vec::new(), fastrand::Rng::with_seed(8), Vec::new());
    places(&base, String::new(), &mut all);
    for (n, place) in all.iter().cycle().take(3 * all.len()).enumerate() {
        base["slug"] = format!("m{n}").into();
        let mut mutant = base.clone();
        mutate(mutant.pointer_mut(place).unwrap(), &mut random);
        fixture.write(&format!("a/runbooks/acme/m{n}/runbook.json"), base.to_string());
        fixture.write(&format!("b/runbooks/acme/m{n}/runbook.json"), mutant.to_string());
        expected.push((format!("runbooks/acme/m{n}"), place, base.clone(), mutant));
    }
    let (diff, mut valid) = (fixture.cli("diff a b --json").exits(0).json(), 0);
    let listed = fixture.cli("validate a b --json").json();
    let hash = |side: &str, name: &str| {
        let mut records = listed["records"].as_array().unwrap().iter();
        let file = format!("{side}/{name}/runbook.json");
        records.find(|record| record["file"] == file).map(|record| record["content_hash"].clone())
    };
    for (name, place, base, mutant) in expected {
        // A derived field that is left out, or a set in another order, is the same record.
        if base == mutant || hash("a", &name) == hash("b", &name) {
            continue;
        }
        valid += usize::from(hash("b", &name).is_some());
        let subject = diff["subjects"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let changes = subject.unwrap_or_else(|| panic!("{place} is hidden"))["changes"].as_array();
        assert!(!changes.unwrap().is_empty(), "{place}");
        for change in changes.unwrap() {
            assert_ne!(change["path"][0], "content_hash", "{place} shows only as a hash");
            let mut lines = change["lines"].as_array().unwrap().iter();
            assert!(lines.any(|line| line.as_str().unwrap().starts_with(['+', '-'])), "{place}");
        }
    }
    assert!(valid > 30, "only {valid} of the changed records were valid");
}

#[test]
fn markdown_past_what_a_forge_shows_leaves_out_changes_and_keeps_the_concerns() {
    let long = format!("body: {}, recheck:", "1234567 ".repeat(130_000));
    let cut = edited("recheck:", &long, "--format markdown").exits(0);
    assert!(cut.stdout.len() < 10_000, "{cut}");
    cut.says("**Too long: 1 part left out.**").says("**changed-under-gate**");
}
