//! A real control plane on loopback. It has no kubelet, so [`Cluster::with_kubelet`] plays that part.

use std::fs::File;
use std::process::{Command, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use crate::std_catalog::SERVERS;
use crate::support::free_port;
use crate::support::{Fixture, Invocation, Owned, wait_for};

const BIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/kubernetes/bin");

pub(super) struct Cluster {
    servers: Vec<Owned>,
    files: Fixture,
}

impl Cluster {
    pub(super) fn start(nodes: &[&str]) -> Self {
        let mut cluster = Self { servers: Vec::new(), files: Fixture::new() };
        let [store, peer] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let port = free_port();
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": format!("https://127.0.0.1:{port}"),
                          "certificate-authority": "certs/apiserver.crt"}}],
            "users": [{"name": "test", "user": {"token": "dummy"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]});
        cluster.files.write("kubeconfig", config.to_string());
        cluster.files.write("tokens", "dummy,admin,admin,system:masters");
        cluster.prepare("openssl", "ecparam -name prime256v1 -genkey -noout -out accounts.key");
        // A gate hashes any program of up to 64 MiB, which takes a debug build seconds.
        cluster.prepare("cp", &format!("{BIN}/kubectl kubectl"));
        cluster.prepare("truncate", "--size=>65M kubectl");

        cluster.serve(
            "etcd",
            &format!(
            "--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer}
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        ),
        );
        cluster.serve(
            "kube-apiserver",
            &format!(
                "--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
             --secure-port={port} --cert-dir=certs --token-auth-file=tokens
             --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
             --service-account-issuer=test --service-account-key-file=accounts.key
             --service-account-signing-key-file=accounts.key
             --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
            ),
        );
        wait_for("the API server", || {
            std::thread::sleep(Duration::from_millis(250));
            cluster.attempt("get --raw /readyz").status.success()
        });
        let client = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0";
        let controllers = "--controllers=deployment,replicaset,disruption";
        cluster.serve("kube-controller-manager", &format!("{client} {controllers}"));
        cluster.serve("kube-scheduler", client);
        for name in nodes {
            cluster.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
                "status": {"capacity": {"pods": "20"},
                           "conditions": [{"type": "Ready", "status": "True"}]}}));
        }
        cluster
    }

    /// While `work` lasts, each pod on a node becomes ready, unless its image is called `broken`.
    pub(super) fn with_kubelet(&self, work: impl FnOnce()) {
        const WAITING: &str =
            "get pods -o json --field-selector status.phase=Pending,spec.nodeName!=";
        std::thread::scope(|scope| {
            // Dropped on a panic too, which ends the thread.
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let pause = Duration::from_millis(400);
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let pods: Value = serde_json::from_str(&self.kubectl(WAITING)).unwrap();
                    pods["items"].as_array().unwrap().iter().for_each(|pod| self.start_pod(pod));
                }
            });
            work();
        });
    }

    fn start_pod(&self, pod: &Value) {
        let name = pod["metadata"]["name"].as_str().unwrap();
        let ready =
            if pod["spec"]["containers"][0]["image"] == "broken" { "False" } else { "True" };
        let patch = json!({"status": {"phase": "Running",
                                      "conditions": [{"type": "Ready", "status": ready}]}});
        // The pod may have been deleted since it was listed.
        self.attempt(&format!("patch pod {name} --subresource=status -p {patch}"));
    }

    pub(super) fn create(&self, object: &Value) {
        self.files.write("object.json", object.to_string());
        self.kubectl("create --validate=false -f object.json");
    }

    #[track_caller]
    pub(super) fn kubectl(&self, line: &str) -> String {
        let output = self.attempt(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Points a run at this cluster.
    pub(super) fn target<'f>(&self, invocation: Invocation<'f>) -> Invocation<'f> {
        let path = format!("{}:{}", self.files.path("").display(), path());
        invocation.env("PATH", path).env("KUBECONFIG", self.files.path("kubeconfig"))
    }

    fn attempt(&self, line: &str) -> Output {
        self.program("kubectl", &format!("--kubeconfig=kubeconfig {line}")).output().unwrap()
    }

    #[track_caller]
    fn prepare(&self, name: &str, line: &str) {
        assert!(self.program(name, line).status().unwrap().success(), "{name} {line}");
    }

    fn serve(&mut self, name: &str, flags: &str) {
        let log = File::create(self.files.path(&format!("{name}.log"))).unwrap();
        self.servers.push(Owned::spawn(self.program(name, flags).stderr(log)));
    }

    fn program(&self, name: &str, line: &str) -> Command {
        let mut command = Command::new(name);
        command.env_clear().env("PATH", path()).env("HOME", self.files.path(""));
        command.args(line.split_whitespace()).current_dir(self.files.path(""));
        command
    }
}

fn path() -> String {
    format!("{BIN}:{SERVERS}:/usr/bin:/bin")
}
