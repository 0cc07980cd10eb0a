//! The memory runbook, against a real server.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use super::{SERVERS, approving};
use crate::support::{Fixture, Key, Owned, Running};

const RUN: &str = "run std/redis-memory-pressure@1.1.1 --allow cli:redis-cli --json";

/// A server that may use 4 MiB, and evicts nothing.
struct Site {
    _server: Owned,
    f: Fixture,
    url: String,
    dana: Key,
}

impl Site {
    fn new() -> Self {
        let f = Fixture::new();
        let port =
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let mut server = Command::new(format!("{SERVERS}/redis-server"));
        server.args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--logfile", "log"]);
        let server =
            Owned::spawn(server.args(["--maxmemory", "4mb"]).env_clear().current_dir(f.path("")));
        f.wait_for_text("log", "Ready to accept connections");
        Self { _server: server, url: format!("redis://127.0.0.1:{port}"), dana: f.enrol("dana"), f }
    }

    fn ask(&self, line: &str) -> String {
        let mut cli = Command::new("redis-cli");
        cli.env_clear().stdin(Stdio::null()).args(["-u", &self.url]).args(line.split(' '));
        String::from_utf8(cli.output().unwrap().stdout).unwrap().trim().into()
    }

    fn fill(&self) {
        self.ask("setrange hoard 4000000 x");
        assert!(self.ask("set order 1").starts_with("OOM"));
    }

    fn run(&self, new_limit_mb: &str) -> Running {
        self.f.command(RUN).param("url", &self.url).param("new_limit_mb", new_limit_mb).spawn()
    }
}

#[test]
#[ignore = "needs Redis"]
fn a_full_server_takes_writes_again() {
    let site = Site::new();
    site.run("16").finish().exits(0).took("measure:success assess:success healthy:success");
    site.fill();
    approving(&site.f, &site.dana, site.run("16"), 1)
        .exits(0)
        .says("hoard")
        .says("was 4194304 bytes");
    assert_eq!(site.ask("set order 1"), "OK");
    assert_eq!(site.ask("strlen hoard"), "4000001");
}

#[test]
#[ignore = "needs Redis"]
fn a_limit_that_would_not_do_is_not_set() {
    let site = Site::new();
    site.fill();
    for (limit, end) in [("0", "short_of_memory"), ("5", "not_enough"), ("9999999", "too_much")] {
        let path =
            format!("measure:success assess:success largest:success weigh:success {end}:escalated");
        site.run(limit).finish().exits(1).took(&path);
    }
    assert_eq!(site.ask("config get maxmemory"), "maxmemory\n4194304");
}

#[test]
#[ignore = "needs Redis"]
fn a_limit_that_someone_else_has_raised_is_not_lowered() {
    let site = Site::new();
    site.fill();
    let mut run = site.run("16");
    let gate = run.gate();
    site.ask("config set maxmemory 32mb");
    site.f.approve(&gate, &site.dana).exits(0);
    run.finish().exits(1).says("Someone else has just changed maxmemory");
    assert_eq!(site.ask("config get maxmemory"), "maxmemory\n33554432");
}

#[test]
#[ignore = "needs Redis"]
fn an_error_from_the_server_is_no_success() {
    let site = Site::new();
    site.fill();
    assert_eq!(site.ask("acl setuser default -config|set"), "OK");
    approving(&site.f, &site.dana, site.run("16"), 1).exits(1).says("not known to be raised");
    assert_eq!(site.ask("acl setuser default -info"), "OK");
    site.run("16").finish().exits(1).took("measure:failed unreachable:escalated");
}

#[test]
#[ignore = "needs Redis"]
fn the_old_limit_is_put_back_only_once_the_data_fits() {
    let site = Site::new();
    site.fill();
    // The data grows while the gate is open, so the new limit is soon not enough.
    let mut run = site.run("16");
    let gate = run.gate();
    for line in ["config set maxmemory 0", "setrange more 12000000 x", "config set maxmemory 4mb"] {
        site.ask(line);
    }
    site.f.approve(&gate, &site.dana).exits(0);
    run.finish().exits(1).reports("/step", "not_recovered");
    site.f.policy("allow: [cli:redis-cli]");
    site.f.cli(&format!("undo {} --json", gate.run)).exits(4).reports("/step", "lower/fits");
    assert_eq!(site.ask("flushall"), "OK");
    site.f.cli(&format!("resume {}", site.f.latest_id())).exits(0);
    assert_eq!(site.ask("config get maxmemory"), "maxmemory\n4194304");
}
