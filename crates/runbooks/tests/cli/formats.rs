//! What the first release stored opens whole, and what a later one stores is refused as that.

mod postgres;

use std::fs;
use std::path::{Path, PathBuf};

use runbooks_record::Digest;
use serde_json::{Value, json};

use crate::support::{Fixture, Key, Outcome, Server};

const NOTE: &str = "sha256:3f91f1bbe8d46d27cbebc9b60ae407df463bae485e8da97e83c23b1835be3808";
const TOUR: &str = "sha256:218db3bb890641a059ec6a96d4f38a04de6435421a6005e55454bf21dd62c836";
const CLOSER: &str = "sha256:9254e4126da22ce221442f0098331f4af80f7762891ef103f186406fcff69a81";
const YEARLY: &str = "sha256:9eaf8ed89fe86ee2637b673747e0d695a53036cc34e00eeba215cf45f149f5be";

/// A new migration adds a line. None of these ever changes.
const MIGRATIONS: &str = "\
cec49dcebe619a86b0aee45a8c0143a26132dcd241399810ecb1b01724074b99  0001_journal.sql
444b3d2b09c0718680f15fbc48a1294f55f8f975133912a569c432ece40faa97  0002_service.sql
69e13a48afc93768cfb2db257c2d7c76ab14b864ea56a88d3f7878c8962e4a1e  0003_triggers.sql
7270eee9a9c3fc5530530f61990ef9f1dcf459fdcbb5561dc43d97c42efa8df5  0004_people.sql
0919edf8b81a9fd397a65353b33834d27813d61fcef43cee750a0fa34dea15c7  0005_asking.sql
1c6acb6052822bf6c5fcbd21a34d030474dd7a8d8facceae9a972a4e174b7c0b  0006_leases.sql
33f671cc203e89f4d668919e30daa9ba0cf8b0b041ab6ebbdab7260155d6a07b  0007_families.sql
077a5a3418b15a409bae8b6c06f5281d21782ce4d1b1ab4319985c0a810e83d3  0008_runbooks.sql
db7c78ffe1b3c65832c5b9f6bd79bcc8dff5d30014e0882c7706b59f5dac7e41  0009_runners.sql
";

fn in_this_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A copy of the files where commands start, with those of `home` moved into the home.
fn stored(home: &str) -> Fixture {
    let f = Fixture::new();
    let script = format!(
        r#"cp -R "$FILES"/. . && for it in {home}; do mv "$it" "$RUNBOOKS_HOME" || exit; done"#
    );
    f.command("").env("FILES", in_this_crate("tests/formats/1")).within(&script).output().exits(0);
    f
}

/// Oldest first.
fn run_ids(f: &Fixture) -> [String; 6] {
    let listed = f.cli("runs --json").exits(0).json();
    let ids =
        listed.as_array().unwrap().iter().rev().map(|run| run["run"].as_str().unwrap().into());
    ids.collect::<Vec<_>>().try_into().unwrap()
}

fn report(f: &Fixture, run: &str) -> Outcome {
    f.cli(&format!("report {run} --json")).exits(0)
}

#[test]
fn a_run_of_every_kind_of_step_replays_with_its_signatures() {
    let f = stored("journal.db");
    let [tour, ..] = run_ids(&f);
    let replayed = report(&f, &tour)
        .reports("/outcome", "success")
        .reports("/content_hash", TOUR)
        .reports("/params/names", json!(["one", "two"]))
        .reports("/steps/3/items/done", 2)
        .reports("/steps/13/detail", "The owner said thanks.")
        .took(
            "look:success route:success look:success make:success copy:success notes:success \
             tell/print:success tell/done:success tell:success ask:success ponder:success \
             check:failed pick:success done:success",
        );
    let strengths = ["signed", "signed", "signed", "terminal", "signed"];
    assert_eq!(replayed.column("approvals", "strength"), strengths);
    let voided = replayed.column("approvals", "void").into_iter().map(|why| why != "null");
    assert_eq!(Vec::from_iter(voided), [false, true, true, false, false]);
    assert_eq!(replayed.column("resolutions", "step"), ["ask", "ponder", "check", "pick"]);
    f.cli(&format!("report {tour} --output")).exits(0).says("disk is full").says("nearly done");
}

#[test]
fn runs_that_were_cut_short_and_a_runners_replay() {
    let f = stored("journal.db");
    let [_, denied, expired, aborted, _, runner] = run_ids(&f);
    // This gate's digest covers a host, and a definition of each other kind of system.
    report(&f, &denied).reports("/approvals/0/decision", "denied").reports("/state", "ended");
    report(&f, &expired).reports("/approvals", json!([])).reports("/state", "ended");
    report(&f, &aborted).took("nap:in_doubt").reports("/state", "ended");
    let worked = report(&f, &runner)
        .took("work:success done:success")
        .reports("/runner_hash", CLOSER)
        .reports("/trigger", "webhook")
        .reports("/usage/turns", 4)
        .reports("/approvals/0/strength", "console");
    let verdicts = ["permitted", "permitted", "denied", "gated", "permitted"];
    assert_eq!(worked.column("calls", "verdict"), verdicts);
}

#[test]
fn a_run_in_doubt_is_settled_and_goes_on_with_its_values_and_signers() {
    let f = stored("journal.db allowed_signers");
    let ([.., stalled, _], dana) = (run_ids(&f), Key::new(&f, "dana"));
    let found = report(&f, &stalled).reports("/state", "in_doubt").reports("/locks/0", "stalled");
    // The digest that was stored, and not one that is worked out now.
    let gate = f.cli("runs --json").json()[1]["gate"].clone();
    found.reports("/gate/digest", gate.clone());
    let gate = gate.as_str().unwrap();
    f.cli(&format!("resolve {stalled} --gate {gate} {dana} --outcome success --reason looked"))
        .exits(0);

    let mut resumed = f.spawn(&format!("resume {stalled} --as olive --json"));
    f.approve(&resumed.gate(), &dana).exits(0);
    let ended = resumed.finish().exits(0).says("│ it remembered");
    ended.took("first:success nap:success last:success done:success");
}

#[test]
fn a_receipt_verifies_and_its_journal_gives_the_same_one() {
    let f = stored("journal.db");
    let verify = "verify receipt.json --signers allowed_signers --expect-seal sam --json";
    let verified = f.cli(&format!("{verify} --expect-hash {TOUR}")).exits(0);
    assert_eq!(verified.reports("/anchored", true).column("signatures", "by"), ["dana"; 8]);

    let [tour, ..] = run_ids(&f);
    let again = f.cli(&format!("report {tour} --receipt")).exits(0).json();
    assert_eq!(again["entries"], f.read_json("receipt.json")["entries"]);
}

#[test]
fn tokens_and_stops_still_hold() {
    let f = stored("journal.db");
    let tokens = f.cli("token list --json").exits(0).reports("/1/name", "sam");
    assert!(tokens.json()[1]["revoked_at"].is_string(), "{tokens}");
    let served = Server::preview(&f, "catalog");
    f.cli(&format!("runner list --json --server {} --token-file token", served.url("")))
        .exits(0)
        .reports("/0/name", "closer")
        .reports("/1/stopped/reason", "unused");
}

#[test]
fn a_source_tree_keeps_its_hashes_reviews_and_checks() {
    let f = stored("");
    // A working copy is hashed as this version writes it, and must still be what was published.
    let valid = f.cli("validate catalog --json").exits(0);
    assert_eq!(valid.column("records", "content_hash"), [NOTE, TOUR]);
    assert_eq!(valid.column("artifacts", "content_hash")[..2], [CLOSER, YEARLY]);

    f.cli("build catalog --out built").exits(0);
    let index = f.read_json("built/v1/search-index.json");
    let column = |list: &str, field: &str| {
        Value::from_iter(index[list].as_array().unwrap().iter().map(|it| it[field].clone()))
    };
    assert_eq!(column("records", "trust"), json!(["T3", "T2"]));
    assert_eq!(column("records", "upstream_state"), json!(["none", "changed"]));
    assert_eq!(column("artifacts", "review").as_array().unwrap()[..5], ["passed"; 5]);
}

#[test]
fn a_built_site_is_searched_and_run_from() {
    let f = stored("allowed_signers");
    let found = f.cli("search acme --catalog site --json").exits(0);
    assert_eq!(found.column("records", "content_hash"), [NOTE, TOUR]);
    f.cli("search closer --catalog site --json").reports("/artifacts/0/content_hash", CLOSER);
    let ran = f.run_from("site", "note").exits(0).says("│ all is well");
    ran.reports("/content_hash", NOTE).reports("/trust", "T3");
}

#[test]
fn a_cache_serves_its_records_and_holds_to_its_first_hashes() {
    let f = stored("allowed_signers cache");
    f.cli("show acme/tour@1.0.0 --offline --json")
        .exits(0)
        .reports("/content_hash", TOUR)
        .reports("/reviews/0/reviewer", "sam")
        .reports("/upstream_state", "changed");
    f.cli("run acme/note@1.0.0 --offline --allow cli:echo --json").exits(0).reports("/trust", "T3");

    f.publish("note", "", crate::support::MARK);
    f.run_from("tree", "note").refused_for(&["republished"]).says(NOTE);
}

#[test]
fn a_policy_with_every_key_is_in_force() {
    let f = stored("allowed_signers policy.yaml site");
    f.cli("plan acme/note@1.0.0 --json").exits(0).reports("/trust", "T3");
    let purge = f.command("explain --json").arg("queuectl purge --force --mode all orders");
    purge.output().exits(0).reports("/risk", "irreversible");

    f.runbook(
        "
- {id: wipe, risk: destructive, requires_approval: true, capabilities: [cli:kubectl:delete],
   run: [kubectl, delete, pod, web]}
- {id: done, end: success}",
    );
    f.stand_in("kubectl", "");
    // Leaves no key but the operator's own.
    let signers = f.home().join("allowed_signers");
    fs::write(&signers, fs::read_to_string(&signers).unwrap().lines().next().unwrap()).unwrap();
    let plan = f.command("plan ./runbook.yaml --as dana --allow cli:* --json").with_stand_ins();
    plan.output().refused_for(&["locked", "capability-denied", "trust", "no-approver"]);
}

#[test]
fn a_newer_format_is_refused_as_that_whatever_its_shape() {
    let review = format!("catalog/runbooks/acme/note/reviews/1.0.0-{}-sam.json", &NOTE[7..19]);
    for (file, version, command) in [
        ("site/v1/search-index.json", "schema", "search --catalog site"),
        ("site/v1/runbooks/acme/note/1.0.0.json", "schema", "show acme/note@1.0.0 --catalog site"),
        ("catalog/catalog.yaml", "schema", "build catalog --out built"),
        ("catalog/runbooks/acme/tour/upstream.json", "format", "validate catalog"),
        (&review, "format", "validate catalog"),
        ("catalog/runbooks/acme/note/rehearsals/routes.yaml", "schema", "test catalog"),
        ("catalog/runners/closer/runner.json", "schema", "validate catalog"),
        ("catalog/sandboxes/small.json", "schema", "validate catalog"),
        ("catalog/tools/desk.json", "schema", "validate catalog"),
        ("../home/policy.yaml", "schema", "explain ls"),
        ("receipt.json", "receipt", "verify receipt.json"),
    ] {
        let f = stored("policy.yaml");
        assert!(f.has(file), "{file}");
        f.write(file, json!({"added": [], version: 2}).to_string());
        assert_ne!(f.cli(command).says("upgrade runbooks").code, 0, "{file}");
    }
}

#[test]
fn no_migration_has_been_edited() {
    let files = fs::read_dir(in_this_crate("../store/migrations")).unwrap().flatten();
    let mut lines = Vec::from_iter(files.map(|file| {
        let text = fs::read_to_string(file.path()).unwrap().replace("\r\n", "\n");
        format!("{}  {}\n", Digest::of(text).hex(), file.file_name().display())
    }));
    lines.sort_by(|a, b| a[64..].cmp(&b[64..]));
    assert_eq!(lines.concat(), MIGRATIONS);
}
