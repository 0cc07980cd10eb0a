//! The read-only runbooks, on pods whose status the test sets.

use serde_json::Value;
use serde_json::json;

use super::OnCall;

fn pod(on_call: &OnCall, name: &str, volumes: Value) {
    on_call.cluster.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
        "spec": {"nodeName": "b", "volumes": volumes, "initContainers": [{"name": "init", "image": "init"}],
                 "containers": [{"name": "app", "image": "app"}]}}));
}

fn set_status(on_call: &OnCall, object: &str, status: Value) {
    on_call.cluster.kubectl(&format!(
        "patch {object} --subresource=status --type=merge -p {}",
        json!({"status": status})
    ));
}

pub(super) fn each_kind_of_crash_is_named(on_call: &OnCall) {
    let cause = || on_call.start("std/kubernetes-crashloop-triage@1.0.0 --param pod=sick").finish();
    cause().exits(1).reports("/step", "unreadable");
    pod(on_call, "sick", json!([]));
    cause().reports("/step", "unscheduled");

    let ended = |reason, code, at: &str| json!({"terminated": {"reason": reason, "exitCode": code, "finishedAt": at}});
    let waiting = |reason| json!({"waiting": {"reason": reason}});
    let (now, old) =
        (&jiff::Timestamp::now().strftime("%FT%TZ").to_string(), "2020-01-01T00:00:00Z");
    let status = |name, ready, state: Value, last: Value| json!([{"name": name, "image": name, "imageID": "", "ready": ready, "restartCount": 3, "state": state, "lastState": last}]);
    for (ready, state, last, step) in [
        (false, waiting("ImagePullBackOff"), json!({}), "no_image"),
        (false, waiting("CrashLoopBackOff"), ended("OOMKilled", 137, old), "out_of_memory"),
        (true, json!({"running": {}}), ended("Error", 2, now), "crashed"),
        (true, json!({"running": {}}), ended("Error", 2, old), "healthy"),
    ] {
        let init = status("init", true, ended("Completed", 0, now), json!({}));
        set_status(
            on_call,
            "pod/sick",
            json!({"initContainerStatuses": init, "containerStatuses": status("app", ready, state, last)}),
        );
        cause().reports("/step", step);
    }
    // An init container that was retried is done with, and a ready sidecar matters less than what is down.
    let retried = status("init", true, ended("Completed", 0, now), ended("Error", 1, now));
    set_status(on_call, "pod/sick", json!({"initContainerStatuses": retried}));
    cause().reports("/step", "healthy");
    let sidecar = status("init", true, json!({"running": {}}), ended("Error", 1, now));
    let app = status("app", false, waiting("CrashLoopBackOff"), ended("OOMKilled", 137, now));
    set_status(
        on_call,
        "pod/sick",
        json!({"initContainerStatuses": sidecar, "containerStatuses": app}),
    );
    cause().says("app was killed for lack of memory");
    set_status(on_call, "pod/sick", json!({"reason": "Evicted", "message": "low#on#memory"}));
    cause().reports("/step", "removed");
}

pub(super) fn a_volume_is_measured_and_its_class_is_read(on_call: &OnCall) {
    const LINE: &str = "run std/kubernetes-volume-filling-triage@1.0.0 --param claim=data --allow cli:kubectl,cli:jq --json";
    let (cluster, f) = (on_call.cluster, &on_call.f);
    cluster.create(&json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"},
        "provisioner": "example.com/none", "allowVolumeExpansion": true}));
    cluster.create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
        "spec": {"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}));
    cluster.target(f.command(LINE)).output().reports("/step", "unbound");
    set_status(on_call, "pvc/data", json!({"phase": "Bound", "capacity": {"storage": "1Gi"}}));
    pod(on_call, "user", json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]));
    set_status(on_call, "pod/user", json!({"phase": "Running"}));
    let unmeasured = cluster.target(f.command(LINE)).output().says("mounted by user on b");
    unmeasured.took("claim:success usage:failed unmeasured:escalated");

    // The API server passes nothing on to a kubelet on loopback, so this part has a script for kubectl.
    let volume = |name, free| json!({"pvcRef": {"name": name, "namespace": "default"}, "capacityBytes": 1000, "availableBytes": free, "inodes": 100, "inodesFree": 90});
    let summary = json!({"pods": [{}, {"volume": [{"name": "token"}, volume("other", 1), volume("data", 595)]}]});
    let class = cluster.kubectl("get storageclass/fast -o jsonpath={.allowVolumeExpansion}");
    let class = format!("allowVolumeExpansion {class}");
    f.write("pods.json", cluster.kubectl("get pods -o json"));
    f.stand_in(
        "kubectl",
        &format!(
            r#"case $2 in
pods) while read -r line; do printf '%s\n' "$line"; done < pods.json ;;
--raw) echo '{summary}' ;;
storageclass/fast) echo '{class}' ;;
*) echo 'phase Bound, class fast, size 1Gi, asked 1Gi,' ;;
esac"#
        ),
    );
    f.command(LINE)
        .with_stand_ins()
        .output()
        .exits(0)
        .says("41% of the space and 10% of the inodes");
    f.command(LINE).param("threshold", "40").with_stand_ins().output().reports("/step", "can_grow");
}
