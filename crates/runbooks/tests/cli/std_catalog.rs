//! The built-in catalog as a whole, and those of its runbooks that need no server.

mod etcd;
mod git;
mod haproxy;
mod kubernetes;
mod nginx;
mod postgres;
mod redis;
mod switchover;
mod systemd;
mod tls;

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Fixture, Key, Outcome, Running};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../catalog/std");
const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/std.md");
/// Where `scripts/setup` unpacks the servers whose packages would start a system service.
const SERVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/servers/usr/bin");

const TRIAGE: &str =
    "run std/disk-pressure-triage@1.0.1 --allow cli:df,cli:du,cli:sort,cli:tail --json";

fn write_old(f: &Fixture, name: &str) {
    let file = File::open(f.write(name, "old")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(30 * 86400)).unwrap();
}

fn reclaim(f: &Fixture) -> Running {
    f.spawn("run std/old-logs-reclaim@1.0.1 --allow cli:find,cli:rm --param dir=logs --json")
}

/// Says yes at that many gates, and waits for the end.
#[track_caller]
fn approving(f: &Fixture, key: &Key, mut run: Running, gates: usize) -> Outcome {
    for _ in 0..gates {
        f.approve(&run.gate(), key).exits(0);
    }
    run.finish()
}

#[test]
fn every_runbook_is_valid_and_rehearses_every_route() {
    let f = Fixture::new();
    f.command("validate --json").arg(SOURCE).output().exits(0).reports("/findings", json!([]));
    let played = f.command("test --require-coverage --json").arg(SOURCE).output().exits(0);
    let folders = fs::read_dir(format!("{SOURCE}/runbooks/std")).unwrap();
    assert_eq!(played.column("records", "ref").len(), folders.count());
}

#[test]
fn every_runbook_is_built_in_as_written_and_says_how_it_was_tested() {
    let (f, manual) = (Fixture::new(), fs::read_to_string(MANUAL).unwrap());
    for folder in fs::read_dir(format!("{SOURCE}/runbooks/std")).unwrap() {
        let file = folder.unwrap().path().join("runbook.yaml");
        let valid = f.command("validate").arg(file).output().exits(0);
        let said = format!("{}{}", valid.stdout, valid.stderr);
        let [_, reference, hash] = said.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{valid}")
        };
        f.cli(&format!("show {reference} --json"))
            .exits(0)
            .reports("/content_hash", hash)
            .says("Tested ");
        assert!(manual.contains(&format!("`{reference}`")), "docs/std.md lacks {reference}");
    }
}

#[test]
fn disk_pressure_triage_succeeds_when_there_is_room() {
    let run = Fixture::new().command(TRIAGE).param("threshold", "101").output();
    run.exits(0).took("space:success inodes:success assess:success healthy:success");
}

#[test]
fn disk_pressure_triage_escalates_with_the_largest_folders() {
    let f = Fixture::new();
    f.write("my data/big/file", [1; 100_000]);
    let run = f.command(TRIAGE).param("threshold", "0").param("path", "my data").output().exits(1);
    run.took(
        "space:success inodes:success assess:success largest:success short_of_space:escalated",
    )
    .says("my data/big");
    f.command(TRIAGE)
        .param("path", "absent")
        .output()
        .exits(1)
        .took("space:failed unreadable:failed");
}

#[test]
fn old_logs_reclaim_deletes_exactly_the_approved_list() {
    let f = Fixture::new();
    let dana = f.enrol("dana");
    let mut doomed =
        ["a b.log", "-rf", "*", "it's $(x)", "café", " padded ", "${{ item }}", "sub/deep.log"]
            .map(|name| format!("logs/{name}"));
    // Read as lines, the first would name the second.
    let spared = ["logs/two\noutside.log", "outside.log", "logs/padded\r"];
    doomed.iter().map(String::as_str).chain(spared).for_each(|name| write_old(&f, name));
    f.write("logs/fresh.log", "");
    std::os::unix::fs::symlink(f.path(""), f.path("logs/link")).unwrap();

    let mut run = reclaim(&f);
    let gate = run.gate();
    let items =
        f.cli(&format!("report {} --json", gate.run)).json()["gate"]["work"]["items"].take();
    let mut listed: Vec<String> = serde_json::from_value(items).unwrap();
    listed.sort();
    doomed.sort();
    assert_eq!(listed, doomed);
    write_old(&f, "logs/added.log");
    f.approve(&gate, &dana).exits(0);
    run.finish().exits(0).reports("/writes/0/items/done", doomed.len());

    assert!(!doomed.iter().any(|name| f.has(name)));
    for name in spared.into_iter().chain(["logs/fresh.log", "logs/added.log", "logs/link"]) {
        assert!(f.has(name), "{name:?} is gone");
    }
}

#[test]
fn old_logs_reclaim_spares_a_file_that_was_replaced_after_the_listing() {
    let f = Fixture::new();
    let dana = f.enrol("dana");
    write_old(&f, "logs/app.log.1");
    let mut run = reclaim(&f);
    let gate = run.gate();
    fs::rename(f.write("logs/app.log", "fresh"), f.path("logs/app.log.1")).unwrap();
    f.approve(&gate, &dana).exits(0);
    run.finish().exits(4).says("app.log.1 changed");
    assert_eq!(f.read("logs/app.log.1"), "fresh");
}

#[test]
fn old_logs_reclaim_opens_no_gate_when_nothing_is_old() {
    let f = Fixture::new();
    f.write("logs/fresh.log", "");
    reclaim(&f).finish().exits(0).took("list:success any:success nothing_to_do:success");
}
