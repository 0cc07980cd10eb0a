//! The quota alarm runbook, against a real cluster on Unix sockets.

use std::fs::File;
use std::process::{Command, Output};

use serde_json::json;

use super::{SERVERS, approving};
use crate::support::{Fixture, Key, Owned, Running, wait_for};

const RUN: &str = "run std/etcd-quota-alarm@1.0.2 --allow cli:etcdctl,cli:jq --json \
                   --param snapshot=saved.db --param quota_mb=8";

/// Three members, each with a quota of 8 MiB.
struct Cluster {
    members: Vec<Owned>,
    f: Fixture,
    dana: Key,
}

// etcd wants a host and a port even here, and names the socket's file after them.
fn client_url(member: usize) -> String {
    format!("unix://localhost:1{member}")
}

fn peer_url(member: usize) -> String {
    format!("unix://localhost:2{member}")
}

/// Starts member `n` of so many.
fn member(f: &Fixture, n: usize, members: usize, state: &str) -> Owned {
    let peers = Vec::from_iter((0..members).map(|n| format!("m{n}={}", peer_url(n)))).join(",");
    let (client, peer) = (client_url(n), peer_url(n));
    let flags = format!(
        "--name m{n} --initial-cluster {peers} --initial-cluster-state {state} \
         --listen-client-urls {client} --advertise-client-urls {client} \
         --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} \
         --quota-backend-bytes 8388608 --enable-grpc-gateway=false --backend-batch-limit 1"
    );
    let mut etcd = Command::new(format!("{SERVERS}/etcd"));
    etcd.args(flags.split(' ')).env_clear().current_dir(f.path(""));
    Owned::spawn(etcd.stderr(File::create(f.path(&format!("m{n}.log"))).unwrap()))
}

impl Cluster {
    fn start() -> Self {
        let f = Fixture::new();
        let start = |n| member(&f, n, 3, "new");
        let cluster = Self { members: (0..3).map(start).collect(), dana: f.enrol("dana"), f };
        (0..3).for_each(|n| {
            cluster.f.wait_for_text(&format!("m{n}.log"), "ready to serve client requests")
        });
        wait_for("a first write", || cluster.ask(&["put", "kept", "safe"]).status.success());
        cluster
    }

    fn ask(&self, words: &[&str]) -> Output {
        let mut etcdctl = Command::new("etcdctl");
        etcdctl.env_clear().env("ETCDCTL_ENDPOINTS", client_url(0)).current_dir(self.f.path(""));
        etcdctl.args(words).output().unwrap()
    }

    /// Writes to that many keys in turn, until the quota is spent.
    fn fill(&self, keys: usize) {
        let value = "x".repeat(120_000);
        let put = |n| self.ask(&["put", &format!("key{}", n % keys), &value]);
        assert!((0..200).map(put).any(|put| !put.status.success()));
        wait_for("the alarm", || self.has_alarm());
        assert!(!self.takes_writes());
    }

    fn has_alarm(&self) -> bool {
        String::from_utf8_lossy(&self.ask(&["alarm", "list"]).stdout).contains("NOSPACE")
    }

    fn takes_writes(&self) -> bool {
        self.ask(&["put", "order", "1"]).status.success()
    }

    fn run(&self) -> Running {
        self.f.command(RUN).param("endpoint", &client_url(0)).spawn()
    }
}

#[test]
#[ignore = "needs etcd"]
fn a_cluster_full_of_history_takes_writes_again() {
    let cluster = Cluster::start();
    cluster.run().finish().exits(0).took("alarms:unmet why_not:success no_alarm:success");
    cluster.fill(1);
    let run = approving(&cluster.f, &cluster.dana, cluster.run(), 4).exits(0);
    assert_eq!(run.column("writes", "id"), ["snapshot", "compact", "defragment", "disarm"]);
    run.reports("/writes/2/items/done", 3);
    assert!(cluster.takes_writes() && !cluster.has_alarm());
    assert_eq!(cluster.ask(&["get", "kept"]).stdout, b"kept\nsafe\n");
    assert!(cluster.ask(&["snapshot", "status", "saved.db"]).status.success());
}

#[test]
#[ignore = "needs etcd"]
fn a_cluster_full_of_live_keys_keeps_its_alarm_and_its_snapshot() {
    let cluster = Cluster::start();
    cluster.fill(200);
    approving(&cluster.f, &cluster.dana, cluster.run(), 3)
        .exits(1)
        .says("the alarm would soon return");
    assert!(cluster.has_alarm());
    cluster.run().finish().exits(1).says("must be a new file").reports("/writes", json!([]));

    // This time there is no history left to compact.
    std::fs::remove_file(cluster.f.path("saved.db")).unwrap();
    let again = approving(&cluster.f, &cluster.dana, cluster.run(), 3).exits(1);
    again.says("has been compacted").says("the alarm would soon return");
}

#[test]
#[ignore = "needs etcd"]
fn a_learner_is_found_before_any_write_and_promoting_it_lets_the_run_through() {
    let mut cluster = Cluster::start();
    let add = ["member", "add", "m3", "--learner", "--peer-urls", &peer_url(3)];
    wait_for("a learner to be added", || cluster.ask(&add).status.success());
    cluster.members.push(member(&cluster.f, 3, 4, "existing"));
    cluster.f.wait_for_text("m3.log", "ready to serve client requests");
    cluster.fill(1);
    cluster.run().finish().exits(1).says("etcdctl member promote").reports("/writes", json!([]));

    let members = String::from_utf8(cluster.ask(&["member", "list"]).stdout).unwrap();
    let learner = members.lines().find(|line| line.ends_with("true")).unwrap();
    let promote = ["member", "promote", learner.split(',').next().unwrap()];
    wait_for("its promotion", || cluster.ask(&promote).status.success());
    approving(&cluster.f, &cluster.dana, cluster.run(), 4)
        .exits(0)
        .reports("/writes/2/items/done", 4);
    assert!(cluster.takes_writes() && !cluster.has_alarm());
}

#[test]
#[ignore = "needs etcd"]
fn nothing_is_done_once_a_member_is_down() {
    let mut cluster = Cluster::start();
    cluster.fill(1);
    let mut run = cluster.run();
    let gate = run.gate();
    cluster.members.pop();
    cluster.f.approve(&gate, &cluster.dana).exits(0);
    run.finish().exits(1).says("A member did not answer").reports("/writes", json!([]));
    assert!(!cluster.f.has("saved.db"));
}
