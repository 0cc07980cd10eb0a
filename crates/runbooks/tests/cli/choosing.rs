//! `run` with words, or with a name that has no version.

use crate::support::Fixture;
use crate::support::MARK;

#[test]
fn at_a_terminal_it_shows_the_version_and_the_rights_and_asks_once() {
    let f = Fixture::new();
    f.publish("walrus-feeding", "alerts: [WalrusHungry]", MARK);
    for (typed, answer, ran) in [
        ("WALRUS_HUNGRY at pier 9", "", false),
        ("WALRUS_HUNGRY at pier 9", "1", true),
        ("acme/walrus-feeding", "y", true),
    ] {
        let mut terminal = f.terminal(&format!("run {typed} --catalog tree"));
        terminal
            .expect("1. acme/walrus-feeding@1.0.0")
            .expect("allows cli:touch")
            .expect("to run it")
            .enter(answer);
        terminal.finish().exits(if ran { 0 } else { 3 });
        assert_eq!(f.ran(), ran);
    }
}

#[test]
fn choosing_adds_no_right_that_the_policy_withholds() {
    let f = Fixture::new();
    f.publish("walrus", "", MARK);
    for policy in ["locked: true", "deny: [cli:touch]"] {
        f.policy(policy);
        let refused =
            f.terminal("run walrus --catalog tree").expect("to run it").enter("1").finish();
        refused.exits(3).never_says("choosing it allows");
        assert!(!f.ran());
    }
}

#[test]
fn with_no_terminal_it_gives_a_whole_command() {
    let f = Fixture::new();
    let steps = MARK.replace("ran]", "--, '${{ params.file }}']");
    f.publish("walrus", "params: {file: {type: string}}", &steps);
    let refused =
        f.command("run walruses --catalog tree --json").param("file", "it's ran").output();
    let fix = refused.refused_for(&["unpinned"]).json()["refusals"][0]["fix"].take();
    assert!(!f.has("it's ran"));
    let command = fix.as_str().unwrap().lines().last().unwrap().replacen("runbooks", "\"$@\"", 1);
    f.command("").within(&command).output().exits(0);
    assert!(f.has("it's ran"));
}

#[test]
fn with_no_catalog_it_says_how_to_add_one() {
    let f = Fixture::new();
    f.publish("walrus", "", MARK);
    f.cli("run walrus").exits(3).says("catalogs: {'*': URL}");
    f.policy(&format!("catalogs: {{'*': {:?}}}", f.path("tree")));
    f.cli("run walrus").exits(3).says("runbooks run acme/walrus@1.0.0");
}

#[test]
fn a_near_match_is_called_that_and_gets_no_command() {
    let f = Fixture::new();
    for query in ["PostgresqlDown", "PostgresqlReplicationLag", "etcdNoLeader", "HostOutOfMemory"] {
        f.cli(&format!("run {query}")).exits(3).says("no runbook fits").never_says("runbooks run");
    }
    f.terminal("run etcdNoLeader")
        .expect("Nothing fits well")
        .expect("to run it")
        .enter("")
        .finish()
        .exits(3);
    f.cli("run write /var/lib/docker/tmp/x: no space left on device")
        .says("runbooks run std/disk-pressure-triage@");
}
