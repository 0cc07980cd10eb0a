//! The pages on Runners and the service. The model is scripted, and Jira is a stand-in.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::Block;
use super::page::repository;
use super::readme::try_runner;
use super::shell::{ANY_PORT, prepare};
use crate::runners::stage::{Stage, done};
use crate::service::Served;
use crate::support::{Fixture, Postgres};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

/// The example catalog, in a git repository.
fn example() -> Stage {
    let turns = fs::read(repository("examples/demo/turns.json")).unwrap();
    let stage = Stage::new(serde_json::from_slice(&turns).unwrap());
    prepare(&stage.f, &format!("{:?} tree", repository("examples/demo/make-history")));
    stage
}

/// The folder where commands start is a catalog, with `acme/restart`.
fn catalog() -> Fixture {
    let f = Fixture::new();
    f.cli("new acme/restart").exits(0);
    f.cli("publish .").exits(0);
    f
}

pub(super) fn a_new_runner_runs([block]: [Block; 1]) {
    let stage = Stage::new(json!([done()]));
    let ran = block.typed_with(&stage.f, stage.command("")).output();
    ran.exits(0).says("All done.").says("success");
    assert!(stage.f.read("runners/triage/runner.json").contains("\"passed\""));
}

pub(super) fn the_example_runner_runs([demo]: [Block; 1]) {
    let f = Fixture::new();
    symlink(repository("examples"), f.path("examples")).unwrap();
    try_runner(&f, &demo);
}

pub(super) fn a_runner_is_triggered([block]: [Block; 1]) {
    let stage = example();
    let serve = stage.command("serve --catalog tree --listen").arg(ANY_PORT);
    let node = Served::with(&stage.f, None, |_| serve);
    let reply = block.fill(DEFAULT_ADDRESS, &node.address).succeeds(&stage.f).says("\"run\"");
    let report = node.wait_until(reply.json()["run"].as_str().unwrap(), "waiting");
    assert_eq!(report["step"], "post");
}

pub(super) fn a_runner_is_stopped_and_started([serve, switch]: [Block; 2]) {
    let (f, [stop, start]) = (catalog(), switch.split());
    f.cli("new runner disk-triage").exits(0);
    serve.fill(DEFAULT_ADDRESS, ANY_PORT).serves(&f, "restart");

    let stopped = || f.cli("runner list --json").exits(0).json()[0]["stopped"].to_string();
    stop.succeeds(&f);
    assert!(stopped().contains("it is looping"), "{}", stopped());
    start.succeeds(&f);
    assert_eq!(stopped(), "null");
}

pub(super) fn a_site_is_served([block]: [Block; 1]) {
    block.fill(DEFAULT_ADDRESS, ANY_PORT).serves(&catalog(), "restart");
}

pub(super) fn a_node_starts_on_postgres([role, block]: [Block; 2]) {
    let (f, postgres) = (catalog(), Postgres::start());
    let url = "postgres://runbooks@db.internal/runbooks?sslmode=verify-full";
    postgres.target(role.typed(&f)).output().exits(0);
    let block = block.fill(url, postgres.url_of("runbooks", "runbooks")).fill("/srv/runbooks", ".");
    block.fill("0.0.0.0:8080", ANY_PORT).serves(&f, "restart");
    let owned =
        "select count(*) from pg_shdepend where refobjid = 'runbooks'::regrole and dbid <> 0";
    assert_ne!(postgres.query(owned), "0");
}
