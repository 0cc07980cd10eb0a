//! Running what a catalog serves, without trusting its host.

use std::fs;

use serde_json::json;
use ssh_key::sha2::{Digest, Sha256};

use crate::support::{Fixture, Host, MARK, OUT, frozen, served, working_copy};

const RUN_JOB: &str = "run acme/job@1.0.0 --allow cli:* --json";

fn hosting_job() -> (Fixture, Host) {
    let f = Fixture::new();
    f.publish("job", "", MARK);
    f.build();
    let host = Host::start(&f);
    (f, host)
}

/// The field that says that a runbook was written from `text`.
fn written_from(url: &str, text: &str) -> String {
    let hex: Vec<_> = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("upstream: {{url: '{url}', sha256: '{}'}}", hex.concat())
}

#[test]
#[ignore = "needs python3"]
fn a_host_cannot_alter_swap_or_republish_a_record() {
    let (f, host) = hosting_job();
    let other = f.publish("other", "", MARK);
    f.build();
    let genuine = f.read(&served("job"));
    let mut unhashed = f.read_json(&served("job"));
    unhashed.as_object_mut().unwrap().remove("content_hash");
    let forgeries = [
        (genuine.replace("About job", "About jab"), "hash-mismatch"),
        (f.read(&served("other")), "wrong-record"),
        (f.read(&working_copy("job")), "hash-mismatch"),
        (unhashed.to_string(), "computed-key"),
    ];
    // First with nothing in the cache, and then with the genuine record there.
    for _ in 0..2 {
        for (forgery, code) in &forgeries {
            f.write(&served("job"), forgery);
            f.run_from(&host.catalog, "job").refused_for(&[code]);
            assert!(!f.ran());
        }
        f.write(&served("job"), &genuine);
        f.run_from(&host.catalog, "job").exits(0);
        assert!(f.ran());
    }
    let expecting = format!("{RUN_JOB} --catalog {} --expect-hash {other}", host.catalog);
    f.cli(&expecting).refused_for(&["hash-mismatch"]);

    fs::remove_file(f.path(&frozen("job"))).unwrap();
    f.publish("job", "summary: Written again.", MARK);
    f.build();
    f.run_from(&host.catalog, "job").refused_for(&["republished"]);
    fs::remove_dir_all(f.home().join("cache/v1/records")).unwrap();
    f.run_from(&host.catalog, "job").refused_for(&["republished"]);
    assert!(!f.ran());
    f.forget_cache();
    f.run_from(&host.catalog, "job").exits(0);
}

#[test]
fn a_host_cannot_drop_a_check_by_respelling_it_as_yaml() {
    let f = Fixture::new();
    let look = "\n- {id: look, risk: read-only, capabilities: [cli:echo], run: [echo, busy], \
        expect: {exit: [0], stdout: ''}}";
    f.publish("job", "", &format!("{look}{MARK}"));
    f.build();
    f.run_from(OUT, "job").exits(4).took("look:unmet");
    f.edit(&served("job"), "\"stdout\": \"\"", "\"stdout\": ");
    assert_ne!(f.run_from(OUT, "job").code, 0);
    assert!(!f.ran());
}

#[test]
#[ignore = "needs python3"]
fn a_claimed_trust_level_counts_for_nothing() {
    let (f, host) = hosting_job();
    f.author("sketch", "draft: true", MARK);
    f.cli(&format!("publish {}", working_copy("sketch"))).exits(0);
    f.build();
    for slug in ["job", "sketch"] {
        f.edit_json(&served(slug), |record| {
            record["trust"] = "T3".into();
            record["untrusted"] = false.into();
        });
    }
    f.run_from(&host.catalog, "job").exits(0).reports("/trust", "T1");
    assert!(f.ran());
    f.run_from(&host.catalog, "sketch").refused_for(&["trust"]).says("draft");
    f.policy("min_trust: T2");
    f.run_from(&host.catalog, "job").refused_for(&["trust"]);
    assert!(!f.ran());
}

#[test]
#[ignore = "needs python3"]
fn a_moved_upstream_refuses_the_run() {
    let (f, host) = hosting_job();
    let page = f.write("www/page.md", "one");
    f.publish("wiki", &written_from(&format!("{}/page.md", host.root), "one"), MARK);
    let refresh = |state: &str| {
        f.cli("upstream tree --json").exits(0).reports("/records/0/upstream_state", state);
        f.build();
        f.run_from(&host.catalog, "wiki")
    };
    refresh("current").exits(0).reports("/warnings", json!([]));
    assert!(f.ran());
    let stale = f.read(&served("wiki"));

    fs::write(&page, "two").unwrap();
    refresh("changed").refused_for(&["upstream"]);
    // A mirror that lags does not undo what this client has heard.
    f.write(&served("wiki"), stale);
    f.run_from(&host.catalog, "wiki").refused_for(&["upstream"]);
    let run = format!("run acme/wiki@1.0.0 --allow cli:* --json --catalog {}", host.catalog);
    f.cli(&format!("{run} --offline")).refused_for(&["upstream"]);
    assert!(!f.ran());
    f.cli(&format!("{run} --accept-upstream")).exits(0).says("the operator accepted");

    fs::write(&page, "one").unwrap();
    refresh("current").exits(0);
    fs::remove_file(&page).unwrap();
    refresh("gone").refused_for(&["upstream"]).says("is gone");
    drop(host);
    f.cli("upstream tree --json").exits(1).reports("/records/0/upstream_state", "gone");
}

#[test]
fn an_upstream_may_be_a_file_and_good_news_ages() {
    let f = Fixture::new();
    f.publish("job", &written_from("../../../page.md", "one\n"), MARK);
    f.run_from("tree", "job").exits(0).says("is unknown");
    f.write("tree/page.md", "one\r\n");
    f.cli("upstream tree").exits(0).says("current");
    f.build();
    f.run_from(OUT, "job").exits(0).never_says("is unknown");
    for checked_at in ["2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"] {
        f.edit_json(&served("job"), |record| record["upstream_checked_at"] = checked_at.into());
        f.run_from(OUT, "job").exits(0).says("is unknown");
        let shown = f.cli(&format!("show acme/job@1.0.0 --catalog {OUT} --json"));
        shown.reports("/upstream_state", "unknown");
    }

    f.write("tree/page.md", "two\n");
    f.cli("upstream tree").exits(0).says("changed");
    f.build();
    f.write("runbook.json", f.read(&served("job")));
    for file in [&working_copy("job"), &frozen("job"), "./runbook.json"] {
        f.cli(&format!("run {file} --allow cli:* --json")).refused_for(&["upstream"]);
    }
}

#[test]
#[ignore = "needs python3"]
fn a_cached_record_runs_with_no_server() {
    let (f, host) = hosting_job();
    let catalog = host.catalog.clone();
    f.cli(RUN_JOB).refused_for(&["not-found"]);
    f.cli(&format!("fetch acme/job@1.0.0 --catalog {catalog}")).exits(0).says("verified");
    assert!(!f.ran());
    drop(host);
    f.run_from(&catalog, "job").exits(0).says("using the cached copy");
    f.cli(RUN_JOB).exits(0).reports("/warnings", json!([]));
    f.cli("show acme/job").exits(0).says("acme/job@1.0.0");
    assert!(f.ran());

    f.edit("../home/cache/v1/records/acme/job/1.0.0.json", "About job", "About jab");
    f.cli(RUN_JOB).refused_for(&["hash-mismatch"]);
    f.forget_cache();
    f.run_from(&catalog, "job").refused_for(&["unreachable"]);
    assert!(!f.ran());
}

#[test]
#[ignore = "needs python3"]
fn an_unpinned_reference_is_refused_with_the_pinned_one() {
    let (f, host) = hosting_job();
    for catalog in [&host.catalog, OUT, "tree"] {
        for typed in ["acme/job", "acme/job@latest", "acme/job@1", "acme/job@^1.0.0"] {
            let run = f.cli(&format!("run {typed} --allow cli:* --json --catalog {catalog}"));
            run.refused_for(&["unpinned"]).says("runbooks run acme/job@1.0.0 ");
        }
    }
    assert!(!f.ran());
    f.run_from(&host.catalog, "job").exits(0);
}

#[test]
#[ignore = "needs python3"]
fn only_the_policy_can_name_a_catalog_for_std() {
    let (f, host) = hosting_job();
    for slug in ["extra", "old-logs-reclaim"] {
        let text = f.read(&working_copy("job")).replace("acme", "std").replace("job", slug);
        f.write(&format!("tree/runbooks/std/{slug}/runbook.yaml"), text);
    }
    f.cli("publish tree").exits(0);
    f.build();
    let catalog = &host.catalog;
    let cli = |line: &str| f.cli(&format!("{line} --json --catalog {catalog}"));
    f.policy(&format!("catalogs: {{std: '{catalog}'}}"));
    cli("run std/extra@1.0.0 --allow cli:*").exits(0);
    cli("show std/old-logs-reclaim@1.0.0").reports("/steps/0/id", "mark");
    assert!(f.ran());

    // Both are in the cache by now, which must not help them.
    f.policy(&format!("catalogs: {{'*': '{catalog}'}}"));
    cli("run std/extra@1.0.0 --allow cli:*").refused_for(&["not-found"]);
    cli("show std/old-logs-reclaim@1.0.0").exits(0).never_says("cli:touch");
    cli("search").says("acme/job@1.0.0").never_says("std/extra");
    assert!(!f.ran());
}

#[test]
#[ignore = "needs python3"]
fn the_policy_names_a_catalog_for_each_publisher() {
    let (f, host) = hosting_job();
    for (catalogs, code) in [
        (format!("acme: '{}/', '*': nowhere", host.catalog), 0),
        (format!("'*': ../work/{OUT}"), 0),
        ("acme: ../work/tree".into(), 0),
        (format!("acme: nowhere, '*': '{}'", host.catalog), 3),
    ] {
        f.policy(&format!("catalogs: {{{catalogs}}}"));
        f.cli(RUN_JOB).exits(code);
        if f.ran() {
            f.forget_cache();
        }
    }
    f.run_from(&host.catalog, "job").exits(0);
}

#[test]
#[ignore = "needs python3"]
fn search_and_show_tell_what_there_is() {
    let (f, host) = hosting_job();
    let listing = "\n- {id: list, title: Count the widgets, risk: read-only, \
        capabilities: [cli:ls], run: [ls]}";
    let hash = f.publish("pair", "summary: Follows the job.", &format!("{listing}{MARK}"));
    f.build();
    for catalog in [&host.catalog, "tree"] {
        let cli = |line: &str| f.cli(&format!("{line} --catalog {catalog}")).exits(0);
        let found = |words: &str| cli(&format!("search {words} --json")).column("records", "ref");
        let (job, pair) = ("acme/job@1.0.0", "acme/pair@1.0.0");
        f.policy("allow: [cli:touch]");
        assert_eq!(found("acme JOB"), [job, pair]);
        assert_eq!(found("widgets"), [pair]);
        assert_eq!(found("--runnable"), [job]);
        assert_eq!(found("--runnable --allow cli:ls"), [job, pair]);
        f.policy("allow: ['cli:*']\ndeny: [cli:ls]");
        assert_eq!(found("acme --runnable"), [job]);
        cli("search xyzzy").says("No runbook matches");
        cli("show acme/pair").says(&hash).says("untrusted").says("--allow cli:ls");
    }
    f.cli(&format!("search --catalog {}", host.root)).exits(1).says("catalog's root");
    assert!(!f.ran());
}

#[test]
fn an_entry_that_cannot_be_read_does_not_hide_the_others() {
    let f = Fixture::new();
    f.publish("one", "", MARK);
    f.publish("two", "", MARK);
    f.build();
    f.edit_json(&format!("{OUT}/v1/search-index.json"), |index| {
        index["records"][0]["trust"] = "T9".into();
        index["artifacts"] = serde_json::json!([7]);
    });
    f.write(&crate::support::frozen("one"), "{}");
    for (catalog, warning) in [(OUT, "left out: 2 of 3"), ("tree", "one/versions/1.0.0.json:1: ")] {
        let found = f.cli(&format!("search acme --json --catalog {catalog}")).exits(0);
        assert_eq!(found.says(warning).column("records", "ref"), ["acme/two@1.0.0"]);
    }
}

#[test]
fn validate_refuses_another_catalog_for_what_lies_in_a_tree() {
    let f = Fixture::new();
    f.publish("one", "", MARK);
    f.build();
    f.runbook(MARK);
    f.cli(&format!("validate runbook.yaml --catalog {OUT}")).exits(0);
    for path in ["tree", "tree/runbooks/acme/one", "tree/runbooks/acme/one/runbook.yaml"] {
        f.cli(&format!("validate {path} --catalog tree")).exits(0);
        f.cli(&format!("validate {path} --catalog {OUT}")).exits(2).says("does not apply to");
    }
}
