//! The Kubernetes runbooks. They share one cluster, which is slow to start.

mod cluster;
mod triage;

use serde_json::json;

use self::cluster::Cluster;
use crate::support::{Fixture, Key, Running};

const ROLLBACK: &str = "std/kubernetes-rollback-deployment@1.0.1 --param deployment=web";
const DRAIN: &str = "std/kubernetes-cordon-and-drain@1.1.1 --param node=a";

struct OnCall<'c> {
    cluster: &'c Cluster,
    f: Fixture,
    dana: Key,
}

impl OnCall<'_> {
    fn start(&self, runbook: &str) -> Running {
        let line = format!("run {runbook} --allow cli:kubectl --json");
        self.cluster.target(self.f.command(&line)).spawn()
    }

    #[track_caller]
    fn approve(&self, run: &mut Running) {
        self.f.approve(&run.gate(), &self.dana).exits(0);
    }

    /// One field of each pod.
    fn pods(&self, field: &str) -> String {
        self.cluster.kubectl(&format!("get pods -o jsonpath={{.items[*].{field}}}"))
    }

    fn is_cordoned(&self) -> bool {
        self.cluster.kubectl("get node a -o jsonpath={.spec.unschedulable}") == "true"
    }
}

#[test]
fn a_deployment_is_rolled_back_and_its_node_is_drained() {
    let (cluster, f) = (Cluster::start(&["a", "b"]), Fixture::new());
    let on_call = OnCall { cluster: &cluster, dana: f.enrol("dana"), f };
    cluster.with_kubelet(|| {
        cluster.kubectl("cordon b");
        deploy(&cluster);
        a_broken_release_is_rolled_back(&on_call);
        on_call.start(DRAIN).finish().exits(1).reports("/step", "no_room");
        cluster.kubectl("uncordon b");
        a_drain_that_a_budget_blocks_offers_to_uncordon(&on_call);
        an_abort_leaves_a_cordon_that_can_be_undone(&on_call);
        a_drain_moves_the_pod(&on_call);
    });
    triage::each_kind_of_crash_is_named(&on_call);
    triage::a_volume_is_measured_and_its_class_is_read(&on_call);
}

fn deploy(cluster: &Cluster) {
    let labels = json!({"app": "web"});
    // With no grace period, a pod goes without a kubelet's word.
    let pod = json!({"terminationGracePeriodSeconds": 0,
                     "containers": [{"name": "web", "image": "good"}]});
    cluster.create(
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"selector": {"matchLabels": labels}, "strategy": {"type": "Recreate"},
                 "template": {"metadata": {"labels": labels}, "spec": pod}}}),
    );
    cluster.kubectl("rollout status deployment/web --timeout=60s");
}

fn a_broken_release_is_rolled_back(on_call: &OnCall) {
    on_call
        .start(ROLLBACK)
        .finish()
        .exits(0)
        .took("inspect:success assess:success healthy:success");
    on_call.cluster.kubectl("set image deployment/web web=broken");
    on_call.cluster.kubectl("wait deployment/web --for=jsonpath={.status.unavailableReplicas}=1");
    assert_eq!(on_call.pods("spec.containers[0].image"), "broken");

    let mut run = on_call.start(ROLLBACK);
    on_call.approve(&mut run);
    run.finish().exits(0).reports("/step", "done");
    assert_eq!(on_call.pods("spec.containers[0].image"), "good");
}

fn a_drain_that_a_budget_blocks_offers_to_uncordon(on_call: &OnCall) {
    on_call.cluster.kubectl("create pdb web --selector=app=web --min-available=1");
    let mut run = on_call.start(&format!("{DRAIN} --param wait=1"));
    on_call.approve(&mut run);
    on_call.approve(&mut run);
    let offer = run.gate();
    assert!(on_call.is_cordoned());
    on_call.f.cli(&format!("resolve {offer} {} --choose 1", on_call.dana)).exits(0);
    on_call.approve(&mut run);
    run.finish().exits(1).says("disruption budget").reports("/step", "uncordoned");
    assert!(!on_call.is_cordoned());
    assert_eq!(on_call.pods("spec.nodeName"), "a");
    on_call.cluster.kubectl("delete pdb web");
}

fn an_abort_leaves_a_cordon_that_can_be_undone(on_call: &OnCall) {
    let mut run = on_call.start(DRAIN);
    on_call.approve(&mut run);
    on_call.f.cli(&format!("abort {}", run.gate().run)).exits(0);
    run.finish()
        .exits(4)
        .says("the node is still cordoned")
        .reports("/writes/0/id", "cordon_until_uncordoned");
    assert!(on_call.is_cordoned());
    on_call.cluster.target(on_call.f.command("undo").arg(on_call.f.latest_id())).output().exits(0);
    assert!(!on_call.is_cordoned());
}

fn a_drain_moves_the_pod(on_call: &OnCall) {
    let mut run = on_call.start(DRAIN);
    on_call.approve(&mut run);
    on_call.approve(&mut run);
    run.finish().exits(0).says("ready: default ReplicaSet/web-").reports("/step", "done");
    assert_eq!(on_call.pods("spec.nodeName"), "b");
    assert!(on_call.is_cordoned());
}
