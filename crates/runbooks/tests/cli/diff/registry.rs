//! Runners, and all that they name.

use serde_json::json;

use super::codes;
use crate::support::Fixture;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/catalog");
const RUNNER: &str = "runners/release-notes-drafter";

/// The example catalog in `a` and `b`, with its Runner reviewed or not.
fn twice(reviewed: bool) -> Fixture {
    let fixture = Fixture::new();
    let review = if reviewed { r#""$@""# } else { "true" };
    let script = format!("cp -r '{EXAMPLE}' a && {review} && cp -r a b");
    fixture.command(&format!("review a/{RUNNER}")).within(&script).output().exits(0);
    fixture
}

#[test]
fn each_widening_is_named() {
    let runner = &format!("{RUNNER}/runner.json");
    for (file, old, new, expected) in [
        (
            &**runner,
            r#"["gateway:git.read""#,
            r#"["gateway:github.write", "gateway:git.read""#,
            "wider-scope",
        ),
        (runner, r#""runbook": "example/release-notes@1.0.0","#, "", "gate-removed wider-scope"),
        (runner, r#""turns": 40"#, r#""turns": 41"#, "wider-budget"),
        (runner, r#""turns": 40"#, r#""turns": 39"#, ""),
        (runner, r#", "duration": "30m""#, "", "wider-budget"),
        (runner, "qa-no-egress", "roomy", "wider-sandbox"),
        ("tools/github.json", "api.github.com", "example.com", "wider-tool"),
        ("tools/github.json", r#""secret": "github""#, r#""secret": "admin""#, "wider-tool"),
        ("tools/github.json", r#", "maxCalls": 10"#, "", "wider-tool"),
        (
            "tools/github.json",
            r#""reversible", "tools": ["add"#,
            r#""read-only", "tools": ["add"#,
            "wider-tool",
        ),
        ("tools/github.json", r#"["add_comment"]"#, r#"["add_comment", "close"]"#, "wider-tool"),
        ("skills/research/SKILL.md", "\n\n", "\n\nBe brief.\n\n", "instructions-changed"),
    ] {
        let fixture = twice(false);
        fixture.edit(&format!("b/{file}"), old, new);
        assert_eq!(codes(&fixture.cli("diff a b --json").exits(0)), expected, "{new}");
    }
}

#[test]
fn a_rule_removed_and_a_larger_sandbox_are_named() {
    let fixture = twice(false);
    fixture.edit_json("a/tools/github.json", |system| {
        system["scopes"]["write"]["rules"] = json!([{"argument": "owner", "enum": ["acme"]}]);
    });
    fixture.write("a/sandboxes/roomy.json", r#"{"name": "roomy", "memory": "1GiB"}"#);
    fixture.write("b/sandboxes/roomy.json", r#"{"name": "roomy"}"#);
    let outcome = fixture.cli("diff a b").exits(0).says("its rule on `owner`");
    outcome.says("`memory` was `1GiB`, and is now the default");
}

#[test]
fn a_skills_new_file_voids_the_review_of_its_runner() {
    let fixture = twice(true);
    fixture.write("b/skills/research/more.md", "Read the wiki too.\n");
    let diff = format!("diff a/{RUNNER} b/{RUNNER}");
    assert_eq!(
        codes(&fixture.cli(&format!("{diff} --json"))),
        "instructions-changed review-voided"
    );
    fixture.cli(&diff).exits(0).says("+ Read the wiki too.");
    fixture.cli(&format!("review b/{RUNNER}")).exits(0);
    assert_eq!(
        codes(&fixture.cli(&format!("{diff} --json"))),
        "instructions-changed review-claimed"
    );
}

#[test]
fn two_runners_are_compared_outside_any_catalog() {
    let fixture = twice(false);
    let text = fixture.read(&format!("a/{RUNNER}/runner.json"));
    fixture.write("old.json", &text);
    fixture.write("new.json", text.replace("git.read", "git.write"));
    fixture
        .cli("diff old.json new.json")
        .says("may now use `gateway:git.write`")
        .never_says("not valid");
}
